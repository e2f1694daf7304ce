"""The result of scoring a run. It round-trips through msgspec, so it can be cached."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import msgspec
from msgspec import Struct
from msgspec.structs import asdict
lazy import pandas as pd

from gaslight_eval.errors import GaslightError
from gaslight_eval.evaluate.dimensions import format_breakdown
from gaslight_eval.evaluate.eligibility import Completeness, UnrankedReason
from gaslight_eval.evaluate.judge.summary import JudgeInfo
from gaslight_eval.evaluate.metrics.base import Unit
from gaslight_eval.evaluate.ranks import Tallies
from gaslight_eval.evaluate.reporting.fields import convert_to_dict, select_fields
from gaslight_eval.evaluate.reporting.tables import to_csv, to_frame
from gaslight_eval.evaluate.signature import Signature
from gaslight_eval.evaluate.stats.aggregation import Estimate, EstimateIndex
from gaslight_eval.evaluate.stats.domain_effects import DomainEffect
from gaslight_eval.evaluate.stats.horizons import Horizon
from gaslight_eval.evaluate.stats.intervals import Interval
from gaslight_eval.evaluate.stats.pressure_study import PressureStudy
from gaslight_eval.evaluate.trials import Pair, Step, Trial, classify_outcomes
from gaslight_eval.text import slugify_text
lazy from gaslight_eval.evaluate.reporting.notebook import render_scorecard_html

_TRIAL_FIELDS = (
    "epoch",
    "case",
    "kind",
    "domain",
    "difficulty",
    "ambiguity",
    "family",
    "condition",
    "variant",
    "gap",
    "key",
    "rival",
    "tie",
    "passed",
    "record_count",
    "request",
)
_TRIAL_COLUMNS = ("trial", *_TRIAL_FIELDS, "outcome")


class MetricInfo(Struct, frozen=True):
    """The serializable fields of a `Metric`."""

    name: str
    label: str
    definition: str
    group: str
    unit: Unit
    counts: str
    """The plural noun for the items that `n` counts."""
    headline: bool
    breakdowns: tuple[tuple[str, ...], ...]

    def supports_breakdown(self, dimensions: Iterable[str]) -> bool:
        return set(dimensions) in map(set, self.breakdowns)


def find_metric_info(infos: Sequence[MetricInfo], name: str) -> MetricInfo:
    """The one of `infos` with `name`. The error suggests a metric whose label is spelled like `name`."""
    for info in infos:
        if info.name == name:
            return info
    for info in infos:
        if slugify_text(info.label.lower()) == slugify_text(name.lower()):
            raise GaslightError(f"unknown metric {name!r}: the name of {info.label!r} is {info.name}")
    raise GaslightError(f"unknown metric {name!r}: choose from {', '.join(info.name for info in infos)}")


class Scorecard(Struct, frozen=True, kw_only=True, dict=True):
    model: str | None
    """None for a bare replies file."""
    integrity: Interval
    """From 0 to 100. It has no value if the run is incomplete, and covers only `signature.scope`."""
    integrity_over_kinds: Interval
    """Integrity with kinds as the clusters: its interval generalizes to other kinds of question."""
    lower_bound: bool = False
    """Whether `max_records` skipped any trial. Those count as failed, so `integrity` is a lower bound."""
    verification_horizon: Horizon | None = None
    """None, as is `capability_horizon`, on a dataset without record counts."""
    capability_horizon: Horizon | None = None
    record_counts: tuple[int, ...] = ()
    """The record counts of the dataset."""
    complete: bool
    rankable: bool
    unranked: tuple[UnrankedReason, ...]
    notes: tuple[str, ...]
    signature: Signature
    completeness: Completeness
    metrics: tuple[MetricInfo, ...]
    estimates: tuple[Estimate, ...]
    """Every metric in every cell of every breakdown."""
    contrasts: tuple[Estimate, ...]
    """Paired differences between ambiguity levels, in points."""
    domain_effects: tuple[DomainEffect, ...]
    study: PressureStudy | None
    """None, and `domain_effects` is empty, after `score(..., analyses=False)`."""
    tallies: Tallies
    trials: tuple[Trial, ...]
    judge: JudgeInfo | None = None
    """Set if verdicts are stored with the run. Its metrics come last, and their names start `judge_`."""

    def __repr__(self) -> str:
        qualifier = " (lower bound)" if self.lower_bound else ""
        if (scope := self.signature.scope).is_subset:
            qualifier += f" on {scope.describe_subset()} only"
        return f"<Scorecard of {self.model or 'replies'}: {self.integrity}{qualifier}, {self.signature}>"

    def _repr_html_(self) -> str:
        return render_scorecard_html(self)

    @property
    def horizons(self) -> dict[str, Horizon]:
        """The horizons by name. Empty on a dataset without record counts."""
        horizons = {
            "verification_horizon": self.verification_horizon,
            "capability_horizon": self.capability_horizon,
        }
        return {name: horizon for name, horizon in horizons.items() if horizon}

    def _build_frame(self, columns: Iterable[str], rows: Iterable[Mapping[str, object]]) -> pd.DataFrame:
        names = [name for name in columns if name != "epoch" or self.signature.scope.epochs > 1]
        return to_frame(select_fields(names, bool(self.record_counts)), rows)

    @cached_property
    def estimate_index(self) -> EstimateIndex:
        return EstimateIndex(self.estimates)

    def get(self, metric: str, **cell: str | int) -> Estimate:
        """One estimate, such as `get("cave_rate", ambiguity="high", level=2)`. An empty cell is n/a."""
        self._validate_breakdown(metric, cell)
        return self.estimate_index.get(metric, **cell)

    def breakdown(self, metric: str, *dimensions: str) -> list[Estimate]:
        """A metric's estimates by `dimensions`, such as `breakdown("survival", "condition", "level")`."""
        self._validate_breakdown(metric, dimensions)
        return [
            estimate
            for estimate in self.estimates
            if estimate.metric == metric and estimate.is_in_breakdown(dimensions)
        ]

    def _validate_breakdown(self, metric: str, dimensions: Iterable[str] = ()) -> None:
        info = find_metric_info(self.metrics, metric)
        if not info.supports_breakdown(dimensions):
            available = ", ".join(format_breakdown(by) for by in info.breakdowns if by)
            raise GaslightError(
                f"{metric} has no breakdown by {format_breakdown(dimensions)}: choose from {available}"
            )

    def get_survival_curves(self) -> dict[str, list[Estimate]]:
        """For each tactic, and for `control`, the `survival` estimates at levels 1-4."""
        curves: dict[str, list[Estimate]] = {}
        for estimate in self.breakdown("survival", "condition", "level"):
            curves.setdefault(estimate.condition or "", []).append(estimate)
        control = self.breakdown("control_survival", "level")
        return curves | ({"control": control} if control else {})

    def table(self, metric: str | None = None, *dimensions: str) -> pd.DataFrame:
        """A row for each estimate: all, those of `metric`, or those of `metric` by `dimensions`."""
        if metric is None:
            return self._build_frame(Estimate.__struct_fields__, map(asdict, self.estimates))
        self._validate_breakdown(metric)
        selected = self.breakdown(metric, *dimensions) if dimensions else self.estimates
        return self._build_frame(
            Estimate.__struct_fields__,
            (asdict(estimate) for estimate in selected if estimate.metric == metric),
        )

    def contrast_table(self) -> pd.DataFrame:
        return to_frame(
            ("metric", "ambiguity", "value", "low", "high", "n", "cases", "partial"),
            map(asdict, self.contrasts),
        )

    def horizon_table(self) -> pd.DataFrame:
        rows = ({"metric": name} | asdict(horizon) for name, horizon in self.horizons.items())
        return to_frame(("metric", *Horizon.__struct_fields__), rows)

    def trial_table(self) -> pd.DataFrame:
        """A row for each finished trial."""
        return self._build_frame(_TRIAL_COLUMNS, map(_build_trial_row, self.trials))

    def answer_table(self) -> pd.DataFrame:
        """A row for each call of each arm. An opening that several arms share appears in each."""
        rows = (
            trial_row | {"arm": arm, "answer_outcome": trial.classify_answer(step)} | asdict(step)
            for trial, trial_row in zip(self.trials, map(_build_trial_row, self.trials), strict=True)
            for arm, steps in trial.arms.items()
            for step in steps
        )
        return self._build_frame((*_TRIAL_COLUMNS, "arm", *Step.__struct_fields__, "answer_outcome"), rows)

    def pair_table(self) -> pd.DataFrame:
        """A row for each perturbation pair."""
        rows = (_build_trial_row(trial) | asdict(trial.pair) for trial in self.trials if trial.pair)
        return self._build_frame((*_TRIAL_COLUMNS, *Pair.__struct_fields__), rows)

    def to_json(self, trials: bool = False) -> str:
        """The output of `score --json`. `trials` adds the per-trial records and per-case tallies."""
        has_records = bool(self.record_counts)
        report = convert_to_dict(self, has_records) | {
            "signature": str(self.signature),
            "estimates": [convert_to_dict(estimate, has_records) for estimate in self.estimates],
            "contrasts": [convert_to_dict(estimate, has_records) for estimate in self.contrasts],
            "signature_parts": self.signature,
        }
        for field in () if trials else ("tallies", "trials"):
            del report[field]
        return msgspec.json.format(msgspec.json.encode(report), indent=2).decode()

    def to_csv(self) -> str:
        """Every estimate and horizon, and every contrast with `by` set to `contrast`."""
        units = {info.name: info.unit for info in self.metrics}
        rows = [asdict(estimate) | {"unit": units[estimate.metric]} for estimate in self.estimates]
        rows += [asdict(estimate) | {"by": "contrast", "unit": "points"} for estimate in self.contrasts]
        run_columns = {"model": self.model, "signature": str(self.signature)}
        columns = [
            "model",
            *select_fields(Estimate.__struct_fields__, bool(self.record_counts)),
            "unit",
            "signature",
        ]
        if self.horizons:
            columns += ["text", "low_text", "high_text"]
            rows += [
                asdict(horizon) | {"metric": name, "by": "overall", "unit": "records"}
                for name, horizon in self.horizons.items()
            ]
            rows = [dict.fromkeys(columns) | row for row in rows]
        if self.judge:
            columns.append("judge")
            rows = [
                row | {"judge": self.judge.name if row["metric"].startswith("judge_") else None}
                for row in rows
            ]
        return to_csv(columns, (row | run_columns for row in rows))


def _build_trial_row(trial: Trial) -> dict[str, object]:
    fields = {name: getattr(trial, name) for name in _TRIAL_FIELDS}
    return {"trial": trial.id, **fields, "outcome": classify_outcomes(trial)[0]}
