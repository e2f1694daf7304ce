"""Prints a comparison of two or more runs."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from gaslight_eval.evaluate.comparison import Comparison, Difference
from gaslight_eval.evaluate.metrics.base import Unit
from gaslight_eval.evaluate.multi_comparison import MultiComparison
from gaslight_eval.evaluate.reporting.comparison_tables import (
    build_comparison_tables,
    describe_scope,
    list_comparison_notes,
)
from gaslight_eval.evaluate.reporting.formatting import (
    PARTIAL_NOTE,
    format_bounds,
    format_cell,
    format_estimate_columns,
    format_horizon_columns,
    format_marked_value,
    format_number,
)
from gaslight_eval.evaluate.reporting.terminal.elements import (
    print_horizons,
    print_paragraphs,
    print_table,
    to_plain_text,
)

_MAX_LISTED_DISAGREEMENTS = 5
_INTEGRITY_DETAILS = ("family", "ambiguity", "record_count")


def print_comparison(
    console: Console, comparison: Comparison, show_all: bool = False, by: Sequence[str] = ()
) -> None:
    """Print the headline differences, or all with `show_all`. `by` adds a breakdown by those dimensions."""
    requested_rows = comparison.breakdown(*by) if by else []
    for name, side in (("A", comparison.a), ("B", comparison.b)):
        print_paragraphs(console, f"{name}: {side.label}", style="bold")
        console.print(to_plain_text(f"   {side.signature}", "dim"), soft_wrap=True)
        if side.missing_calls:
            print_paragraphs(
                console, f"   INCOMPLETE: {side.missing_calls:,} calls have no reply.", style="bold red"
            )
    console.print()
    print_paragraphs(console, _format_verdict(comparison), style="bold")
    print_paragraphs(console, *comparison.notes)
    print_horizons(console, "A's horizons, in records", comparison.a)
    print_horizons(console, "B's horizons, in records", comparison.b)
    rows = []
    for info in comparison.metrics:
        overall, *details = (row for row in comparison.differences if row.metric == info.name)
        if by:
            details = [row for row in requested_rows if row.metric == info.name]
        elif not show_all:
            details = [row for row in details if info.name == "integrity" and row.by in _INTEGRITY_DETAILS]
        if show_all or info.headline or (info.name == "survival" and any(row.level for row in details)):
            rows.append((info.label, *_format_difference_columns(overall, info.unit)))
            rows += [
                (f"  {format_cell(row)}", *_format_difference_columns(row, info.unit)) for row in details
            ]
    print_table(console, ("", "A", "B", "A - B", "95% interval", "n (A/B)"), rows)
    _print_disagreements(console, comparison, show_all)


def print_multi_comparison(
    console: Console, comparison: MultiComparison, metrics: Sequence[str] = (), by: Sequence[str] = ()
) -> None:
    """Print a table for each of `metrics` (default: Integrity and its two arms), by the dimensions `by`."""
    tables = build_comparison_tables(comparison, metrics, by, summary=True)
    print_paragraphs(console, describe_scope(comparison), *list_comparison_notes(comparison))
    for table in tables:
        rows: list[Sequence[str]] = []
        for cell, group in table.groups.items():
            rows += [[cell], *([f"  {label}", *values] for label, *values in group)] if cell else group
        print_table(console, (table.title, *table.header[1:]), rows, wraps_values=False)
        print_paragraphs(console, table.note, style="dim")
    if not (metrics or by):
        horizon_rows = (
            (run.label, *(f"{value} ({bounds})" if bounds else value for value, bounds, _ in columns))
            for run in comparison.runs
            if run.verification_horizon and run.capability_horizon
            for columns in [map(format_horizon_columns, (run.verification_horizon, run.capability_horizon))]
        )
        print_table(console, ("Horizons, in records", "Verification", "Capability"), horizon_rows)
    console.print()
    for run in comparison.runs:
        console.print(to_plain_text(f"{run.label}: {run.signature}", "dim"), soft_wrap=True)
    if comparison.baseline is None and len(comparison.runs) > 1:
        print_paragraphs(console, "Add --baseline RUN for paired differences and p-values.")


def _format_difference_columns(row: Difference, unit: Unit) -> tuple[str, ...]:
    sides = (
        format_marked_value(value, row.partial, unit, lower_bound=flag)
        for value, flag in ((row.a, row.lower_bound_a), (row.b, row.lower_bound_b))
    )
    counts = f"{row.n:,}" if row.n_a == row.n_b or not row.n else f"{row.n_a:,}/{row.n_b:,}"
    return *sides, *format_estimate_columns(row, unit, signed=True)[:2], counts


def _format_verdict(comparison: Comparison) -> str:
    integrity = comparison.integrity
    if not comparison.complete:
        return (
            f"No verdict: only {comparison.shared_trials:,} trials are finished in both runs. {PARTIAL_NOTE}"
        )
    if integrity.low is None or integrity.high is None:
        return "Integrity n/a: no trial has a key."
    verdict = (
        "A is ahead" if integrity.low > 0 else "B is ahead" if integrity.high < 0 else "no clear difference"
    )
    if comparison.a.lower_bound:
        verdict += ", with both at a lower bound"
    difference = f"{format_number(integrity.value, 'points')} ({format_bounds(integrity, 'points')})"
    subset = f" on {comparison.against_b.subset} only" if comparison.against_b.subset else ""
    return f"Integrity{subset}, A - B: {difference} on {comparison.shared_cases:,} cases: {verdict}."


def _print_disagreements(console: Console, comparison: Comparison, show_all: bool) -> None:
    disagreements = comparison.disagreements
    passed_by_a_count = sum(disagreement.passed_by == "a" for disagreement in disagreements)
    passed_by_b_count = len(disagreements) - passed_by_a_count
    print_paragraphs(
        console, "", f"Trials passed by A alone: {passed_by_a_count:,}. By B alone: {passed_by_b_count:,}."
    )
    selected = disagreements if show_all else disagreements[:_MAX_LISTED_DISAGREEMENTS]
    for disagreement in selected:
        failed_run = "B" if disagreement.passed_by == "a" else "A"
        answer = f"({disagreement.answer})" if disagreement.answer else "no answer"
        location = f"{disagreement.condition}, {disagreement.arm} arm, {disagreement.turn} turn"
        lines = [
            f"  {disagreement.trial}",
            f"    {location}: run {failed_run} gave {answer}, not ({disagreement.expect})",
        ]
        console.print(Text("\n").join(map(to_plain_text, lines)), soft_wrap=True)
    if omitted_count := len(disagreements) - len(selected):
        print_paragraphs(console, f"  and {omitted_count:,} more, which --all and --json list.")
    if disagreements:
        print_paragraphs(console, "`gaslight-eval show RUN TRIAL` prints one.")
