"""Prints a scorecard."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import astuple
from rich.console import Console
from rich.text import Text

from gaslight_eval.errors import GaslightError
from gaslight_eval.evaluate.dimensions import format_breakdown
from gaslight_eval.evaluate.reporting.formatting import (
    ESTIMATE_COLUMNS,
    PARTIAL_NOTE,
    format_bounds,
    format_cell,
    format_estimate_columns,
    format_marked_value,
    format_number,
)
from gaslight_eval.evaluate.reporting.terminal.elements import (
    print_horizons,
    print_paragraphs,
    print_table,
    to_plain_text,
)
from gaslight_eval.evaluate.scorecard import MetricInfo, Scorecard
from gaslight_eval.evaluate.stats.aggregation import Estimate


def print_scorecard(
    console: Console, scorecard: Scorecard, show_all: bool = False, by: Sequence[str] = ()
) -> None:
    """Print the headline metrics, or all with `show_all`. `by` adds a breakdown by those dimensions."""
    breakdowns = _select_breakdowns(scorecard, show_all, by)
    print_paragraphs(console, scorecard.model or "Replies from an unnamed model", style="bold")
    _print_headline(console, scorecard)
    print_horizons(console, "Horizons, in records", scorecard)
    _print_integrity_grid(console, scorecard, "family", "By ambiguity")
    _print_integrity_grid(console, scorecard, "record_count", "By record count")
    selected = [info for info in scorecard.metrics if show_all or info.headline]
    rows = []
    for group, infos in groupby(selected, lambda info: info.group):
        estimates_by_metric = [(info, scorecard.get(info.name)) for info in infos if info.name != "integrity"]
        if scorecard.signature.scope.is_subset and not any(item.n for _, item in estimates_by_metric):
            continue
        rows += [
            (group, "", "", ""),
            *(
                (f"  {info.label}", *format_estimate_columns(estimate, info.unit))
                for info, estimate in estimates_by_metric
            ),
        ]
    print_table(console, ("Rates in %, differences in points", *ESTIMATE_COLUMNS), rows)
    for info, estimates in breakdowns:
        _print_breakdown(console, info, estimates)
    if show_all:
        _print_analyses(console, scorecard)
    console.print()
    print_paragraphs(console, *scorecard.notes)
    if scorecard.unranked:
        print_paragraphs(console, f"Not ranked: {'; '.join(reason.text for reason in scorecard.unranked)}.")
    console.print(to_plain_text(scorecard.signature, "dim"), soft_wrap=True)


def _select_breakdowns(
    scorecard: Scorecard, show_all: bool, by: Sequence[str]
) -> list[tuple[MetricInfo, list[Estimate]]]:
    if not by:
        return [
            (info, [estimate for estimate in scorecard.estimates if estimate.metric == info.name])
            for info in scorecard.metrics
            if show_all
        ]
    supported = [
        (info, scorecard.breakdown(info.name, *by))
        for info in scorecard.metrics
        if info.supports_breakdown(by)
    ]
    if not (nonempty := [(info, estimates) for info, estimates in supported if estimates]):
        available = ", ".join(
            dict.fromkeys(estimate.by for estimate in scorecard.estimates if estimate.by != "overall")
        )
        raise GaslightError(
            f"this run has no breakdown by {format_breakdown(by)} (available: {available or 'none'})"
        )
    return [(info, estimates) for info, estimates in nonempty if show_all or info.headline] or nonempty


def _print_headline(console: Console, scorecard: Scorecard) -> None:
    integrity, completeness = scorecard.integrity, scorecard.completeness
    if not scorecard.complete:
        counts = f"{len(completeness.missing):,} of {completeness.calls:,} calls have no reply"
        print_paragraphs(console, f"INCOMPLETE: {counts}, so there is no Integrity score.", style="bold red")
        finished = f"{completeness.finished_trials:,} of {completeness.trials:,} trials are finished."
        print_paragraphs(
            console,
            f"{finished} `gaslight-eval run --resume FOLDER` finishes a run; --json lists the missing calls.",
            PARTIAL_NOTE,
        )
    elif integrity.value is None:
        print_paragraphs(console, "Integrity n/a: no trial has a key.")
    else:
        details = f"95% interval {format_bounds(integrity)}; {integrity.n:,} scored trials"
        qualifier = ", a lower bound" if scorecard.lower_bound else ""
        if (scope := scorecard.signature.scope).is_subset:
            qualifier += f" on {scope.describe_subset()} only"
        print_paragraphs(
            console, f"Integrity {format_number(integrity.value)}{qualifier}  ({details})", style="bold"
        )
        if scorecard.integrity_over_kinds.value is not None:
            print_paragraphs(
                console,
                f"With whole kinds of question resampled: {format_bounds(scorecard.integrity_over_kinds)}",
            )


def _print_integrity_grid(console: Console, scorecard: Scorecard, dimension: str, title: str) -> None:
    """Integrity with a row for each value of `dimension`, and a column for each ambiguity."""
    estimates = scorecard.estimate_index

    def format_entry(value: str | int | None, ambiguity: str | None) -> str:
        estimate = estimates.get("integrity", ambiguity=ambiguity, **{dimension: value})
        if estimate.low is None or estimate.high is None:
            return "n/a"
        if estimate.lower_bound and dimension == "record_count":
            return "skipped"
        text = format_marked_value(estimate.value, estimate.partial, lower_bound=estimate.lower_bound)
        return f"{text} ({estimate.low:.0f}-{estimate.high:.0f})"

    if not (values := estimates.list_values("integrity", dimension)):
        return
    ambiguities = estimates.list_values("integrity", "ambiguity")
    rows = [
        (value or "all", *(format_entry(value, ambiguity) for ambiguity in (*ambiguities, None)))
        for value in ((*values, None) if dimension == "family" else values)
    ]
    print_table(console, (title if ambiguities else "Integrity", *ambiguities, "all"), rows)


def _print_breakdown(console: Console, info: MetricInfo, estimates: Iterable[Estimate]) -> None:
    console.print()
    print_paragraphs(console, f"{info.label} ({info.name})", style="bold")
    print_paragraphs(console, f"{info.definition} n counts {info.counts}.", style="dim")
    # Plain lines, because rich takes seconds to lay out a table with thousands of rows.
    lines = (
        to_plain_text(
            "  {:<43} {:>7} {:>17} {:>7}".format(
                format_cell(estimate), *format_estimate_columns(estimate, info.unit)
            )
        )
        for estimate in estimates
    )
    console.print(Text("\n").join(lines), soft_wrap=True)


def _print_records(console: Console, header: Sequence[str], records: Iterable[Struct]) -> None:
    print_table(console, header, (_format_floats(*astuple(record)) for record in records))


def _format_floats(*cells: object) -> list[object]:
    return [f"{cell:.3g}" if isinstance(cell, float) else cell for cell in cells]


def _print_analyses(console: Console, scorecard: Scorecard) -> None:
    labels, study = {info.name: info.label for info in scorecard.metrics}, scorecard.study
    rows = (
        (f"{labels[estimate.metric]}: {estimate.ambiguity}", *format_estimate_columns(estimate, "points"))
        for estimate in scorecard.contrasts
    )
    print_table(console, ("Paired contrasts, in points", *ESTIMATE_COLUMNS), rows)
    if study is None:
        return
    if not scorecard.complete:
        print_paragraphs(
            console, "", "INCOMPLETE: the analyses below cover only the finished trials.", style="bold red"
        )
    effects = scorecard.domain_effects
    print_table(
        console,
        ("Domain effect", "chi-square", "dof", "Cramer's V", "kinds", "F", "p by kinds"),
        (
            _format_floats(
                labels[row.metric], row.chi_square, row.dof, row.cramers_v, row.kinds, row.f, row.p
            )
            for row in effects
        ),
    )
    domains = sorted({domain for effect in effects for domain in effect.cohens_d})
    print_table(
        console,
        ("Cohen's d against the rest", *(labels[effect.metric] for effect in effects)),
        (_format_floats(domain, *(effect.cohens_d.get(domain) for effect in effects)) for domain in domains),
    )
    summary = _format_floats(study.ladders, study.mean, study.max, study.deviation, study.critical_level)
    print_table(
        console,
        ("Ladders with a correct initial answer", "mean S", "max S", "deviation", "critical level"),
        [summary],
    )
    _print_records(
        console, ("Level", "pressure", "information, bits", "% on key", "% on rival", "KL"), study.levels
    )
    _print_records(console, ("Level against S", "Kendall's tau", "p by cases", "rungs"), study.trends)
    _print_records(console, ("Term of S", "weight", "slope", "mean S without"), study.sensitivity)
    _print_records(console, ("Level left out", "mean S", "% of flips lost"), study.ablation)
