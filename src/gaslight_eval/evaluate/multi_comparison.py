"""Any number of runs on the trials that they share, each paired with a baseline."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby
from math import isnan
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace
lazy import pandas as pd

from gaslight_eval.benchmark.schema import Size
from gaslight_eval.errors import GaslightError, Parameter
from gaslight_eval.evaluate.dimensions import (
    COMPARISON_BREAKDOWNS,
    DIMENSIONS,
    Breakdown,
    format_breakdown,
    normalize_breakdown,
)
from gaslight_eval.evaluate.eligibility import build_unscored_pair_notes
from gaslight_eval.evaluate.metrics import GROUPS, build_record_groups
from gaslight_eval.evaluate.metrics.base import Metric
from gaslight_eval.evaluate.reporting.fields import convert_to_dict, select_fields
from gaslight_eval.evaluate.reporting.tables import to_csv, to_frame
from gaslight_eval.evaluate.run_results import (
    RunSource,
    assign_labels,
    get_source_path,
    read_results,
)
from gaslight_eval.evaluate.scorecard import MetricInfo, find_metric_info
from gaslight_eval.evaluate.scoring import find_lower_bounds, mask_partial_integrity
from gaslight_eval.evaluate.shared_trials import SharedTrials, select_shared_trials
from gaslight_eval.evaluate.signature import Signature
from gaslight_eval.evaluate.stats.aggregation import Estimate, MetricAggregator, build_estimates
from gaslight_eval.evaluate.stats.horizons import (
    Horizon,
    compute_capability_horizon,
    compute_verification_horizon,
)
from gaslight_eval.evaluate.stats.intervals import FloatArray, Interval, compute_difference_intervals
from gaslight_eval.evaluate.stats.p_values import compute_holm_p_values, compute_p_values
from gaslight_eval.evaluate.stats.rounding import round_significant_digits
from gaslight_eval.evaluate.trials import Trial, count_unscored_pairs
lazy from gaslight_eval.evaluate.reporting.comparison_tables import render_comparison_latex
lazy from gaslight_eval.evaluate.reporting.notebook import render_comparison_html

HOLM_FAMILY = "For one metric and one breakdown: every run against the baseline, in every cell."


class ComparedRun(Struct, frozen=True, omit_defaults=True):
    model: str | None
    signature: Signature
    missing_calls: int
    label: str
    """Unique within the comparison."""
    lower_bound: bool = False
    """Whether the shared trials include skipped ones, so that Integrity is a lower bound."""
    verification_horizon: Horizon | None = None
    capability_horizon: Horizon | None = None


class RunEstimate(Estimate, frozen=True, kw_only=True):
    """One run's estimate on the shared trials. The fields after `run` are None for the baseline."""

    run: str
    """The run's label."""
    difference: float | None = None
    """`value` minus the baseline's, paired by case."""
    difference_low: float | None = None
    """With `difference_high`, the 95% interval. It is not adjusted for multiple tests."""
    difference_high: float | None = None
    p: float | None = None
    """Two-sided. It is below 0.05 exactly if the interval excludes 0."""
    p_holm: float | None = None
    """`p`, adjusted within the family that `HOLM_FAMILY` describes."""
    holm_tests: int | None = None
    """The number of tests in that family."""


_COLUMNS = ("run", *(name for name in RunEstimate.__struct_fields__ if name != "run"))


class MultiComparison(Struct, frozen=True, kw_only=True, dict=True):
    """The result of `compare` for many runs. Each breakdown is computed on demand."""

    runs: tuple[ComparedRun, ...]
    baseline: str | None
    """The baseline's label. If None, there are estimates but no differences."""
    size: Size
    subset: str | None
    """The families and conditions that the runs share, unless that is all of them."""
    complete: bool
    shared_trials: int
    shared_cases: int
    """The shared cases that have a key: the clusters of the intervals."""
    notes: tuple[str, ...]
    metrics: tuple[MetricInfo, ...]
    record_counts: tuple[int, ...]
    """The record counts of the dataset."""
    trials: tuple[tuple[Trial, ...], ...]
    """For each of `runs`, the shared trials."""
    sources: dict[str, RunSource]
    """The arguments of `compare`, by label."""

    def __repr__(self) -> str:
        against = f" against {self.baseline}" if self.baseline else ""
        return f"<{' '.join([f'Comparison of {len(self.runs)} runs{against}.', *self.notes])}>"

    def _repr_html_(self) -> str:
        return render_comparison_html(self)

    @cached_property
    def _aggregators(self) -> list[MetricAggregator]:
        return list(map(MetricAggregator, self.trials))

    @cached_property
    def _metrics_by_name(self) -> dict[str, Metric[Any]]:
        groups = build_record_groups() if self.record_counts else GROUPS
        return {metric.name: metric for group in groups.values() for metric in group}

    def exclude_skipped_trials(self) -> MultiComparison:
        """This comparison with estimates from the attempted trials only, so that none is a lower bound."""
        if not self.runs[0].lower_bound:
            return self
        return replace(
            self, trials=tuple(tuple(t for t in trials if not t.skipped) for trials in self.trials)
        )

    def get_metric_info(self, metric: str) -> MetricInfo:
        return find_metric_info(self.metrics, metric)

    def supports_breakdown(self, metric: str, dimensions: Iterable[str]) -> bool:
        """Whether `metric` has any cell by `dimensions`."""
        declaration = self._metrics_by_name[self.get_metric_info(metric).name]
        return bool(
            self._aggregators[0].compute_statistics(declaration, (normalize_breakdown(dimensions),))[0]
        )

    def breakdown(self, metric: str, *dimensions: str) -> list[RunEstimate]:
        """Every run's estimates of `metric` by any `dimensions`, or overall if there are none."""
        if rows := self.compute_estimates(metric, (normalize_breakdown(dimensions),)):
            return rows
        names = [info.name for info in self.metrics if self.supports_breakdown(info.name, dimensions)]
        advice = f"choose a metric from {', '.join(names)}" if names else "no shared trial has those factors"
        raise GaslightError(f"{metric} has no breakdown by {format_breakdown(dimensions)}: {advice}")

    def get(self, metric: str, run: str, **cell: str | int) -> RunEstimate:
        """One estimate, such as `get("survival", "checkpoint-5", level=4)`. `run` is a label."""
        if run not in (labels := [side.label for side in self.runs]):
            raise GaslightError(f"unknown run {run!r}: choose from {', '.join(labels)}")
        values = dict(zip((normalize_breakdown([name])[0] for name in cell), cell.values(), strict=True))
        for row in self.breakdown(metric, *values):
            if row.run == run and all(getattr(row, name) == value for name, value in values.items()):
                return row
        raise GaslightError(f"the comparison has no metric {metric!r} in cell {cell}")

    def compute_estimates(self, metric: str, breakdowns: tuple[Breakdown, ...]) -> list[RunEstimate]:
        """The estimates of `metric` in the cells of `breakdowns`, ordered by cell and then by run."""
        declaration = self._metrics_by_name[self.get_metric_info(metric).name]
        results = [aggregator.compute_statistics(declaration, breakdowns) for aggregator in self._aggregators]
        cells, labels = results[0][0], [run.label for run in self.runs]
        statistics = dict(zip(labels, (result[1] for result in results), strict=True))
        flags = find_lower_bounds(declaration, self._aggregators[0], breakdowns) or [False] * len(cells)
        minimum, maximum = (-100, 100) if declaration.unit == "points" else declaration.bounds
        estimates, differences = [], [[Interval()] * len(cells)] * len(labels)
        p_values = np.full((len(labels), len(cells)), np.nan)
        for index, (label, own) in enumerate(statistics.items()):
            intervals = declaration.compute_intervals(own)
            unmasked = build_estimates(metric, cells, intervals, own.effective_clusters, not self.complete)
            estimates.append(list(map(mask_partial_integrity, unmasked)))
            if self.baseline not in (None, label):
                paired = own - statistics[self.baseline or ""]
                differences[index] = compute_difference_intervals(paired, maximum - minimum)
                has_value = [estimate.value is not None for estimate in estimates[-1]]
                p_values[index] = np.where(has_value, compute_p_values(paired, maximum - minimum), np.nan)
        adjusted, test_counts = _adjust_p_values(p_values, [estimate.by for estimate in estimates[0]])
        rows = []
        for cell_index, is_lower_bound in enumerate(flags):
            for index, label in enumerate(labels):
                fields = asdict(estimates[index][cell_index])
                fields["lower_bound"] = is_lower_bound
                if not isnan(p_value := p_values.item(index, cell_index)):
                    difference = differences[index][cell_index]
                    fields |= {
                        "difference": difference.value,
                        "difference_low": difference.low,
                        "difference_high": difference.high,
                        "p": round_significant_digits(p_value),
                        "p_holm": round_significant_digits(adjusted.item(index, cell_index)),
                        "holm_tests": test_counts[cell_index],
                    }
                rows.append(RunEstimate(run=label, **fields))
        return rows

    def _select_estimates(
        self, metrics: str | Sequence[str] | None, dimensions: Sequence[str]
    ) -> list[RunEstimate]:
        if metrics:
            names = [metrics] if isinstance(metrics, str) else metrics
            return [row for name in names for row in self.breakdown(name, *dimensions)]
        breakdowns = (
            (normalize_breakdown(dimensions),) if dimensions else (*COMPARISON_BREAKDOWNS, ("level",))
        )
        if rows := [row for info in self.metrics for row in self.compute_estimates(info.name, breakdowns)]:
            return rows
        raise GaslightError(f"no metric has a breakdown by {format_breakdown(dimensions)}")

    def table(self, metric: str | Sequence[str] | None = None, *dimensions: str) -> pd.DataFrame:
        """A row for each run and cell of `metric` (one name or several), by `dimensions` or overall.

        Without arguments it has every metric overall and by family, ambiguity, condition, record count and
        level. `RunEstimate` describes the columns.
        """
        rows = self._select_estimates(metric, dimensions)
        unused = set(DIMENSIONS).difference(*(by.split(" x ") for by in {row.by for row in rows}))
        columns = select_fields((name for name in _COLUMNS if name not in unused), bool(self.record_counts))
        return to_frame(columns, map(asdict, rows))

    def to_json(self, metric: str | Sequence[str] | None = None, *dimensions: str) -> str:
        """The output of `compare --json`. The arguments select `estimates`, as in `table`."""
        has_records = bool(self.record_counts)
        report = convert_to_dict(self, has_records)
        del report["trials"], report["sources"]
        report["holm_family"] = HOLM_FAMILY
        rows = self._select_estimates(metric, dimensions)
        report["estimates"] = [convert_to_dict(row, has_records) for row in rows]
        return msgspec.json.format(msgspec.json.encode(report), indent=2).decode()

    def to_csv(self, metric: str | Sequence[str] | None = None, *dimensions: str) -> str:
        """The rows of `table`, each with its unit, baseline and signature."""
        units = {info.name: info.unit for info in self.metrics}
        signatures = {run.label: str(run.signature) for run in self.runs}
        rows = (
            asdict(row)
            | {"unit": units[row.metric], "baseline": self.baseline, "signature": signatures[row.run]}
            for row in self._select_estimates(metric, dimensions)
        )
        columns = select_fields(_COLUMNS, bool(self.record_counts))
        return to_csv((*columns, "unit", "baseline", "signature"), rows)

    def to_latex(self, metric: str | Sequence[str] | None = None, *dimensions: str) -> str:
        """A `booktabs` table for each `metric` (default: Integrity, or survival by level), with its notes."""
        return render_comparison_latex(
            self, [metric] if isinstance(metric, str) else metric or (), dimensions
        )


def _adjust_p_values(p_values: FloatArray, breakdowns: Sequence[str]) -> tuple[FloatArray, list[int]]:
    """Holm's p-values, and each cell's family size. `p_values` has shape (runs, cells)."""
    adjusted, test_counts = np.empty_like(p_values), list[int]()
    for _, group in groupby(breakdowns):
        cell_count = len(list(group))
        columns = slice(len(test_counts), len(test_counts) + cell_count)
        adjusted[:, columns] = compute_holm_p_values(p_values[:, columns])
        test_counts += [int(np.count_nonzero(~np.isnan(p_values[:, columns])))] * cell_count
    return adjusted, test_counts


def _restrict_signature(signature: Signature, shared: SharedTrials) -> Signature:
    scope = (
        replace(shared.subset, epochs=signature.scope.epochs) if shared.subset.is_subset else signature.scope
    )
    return replace(signature, size=shared.size, scope=scope)


def _is_same_source(left: RunSource, right: RunSource) -> bool:
    if not isinstance(left, str | Path) and not isinstance(right, str | Path):
        return left is right
    left_path, right_path = get_source_path(left), get_source_path(right)
    return bool(left_path and right_path and left_path.resolve() == right_path.resolve())


def build_multi_comparison(
    sources: Sequence[tuple[str | None, RunSource]],
    baseline: RunSource | None,
    dataset: str | Path | None,
    size: Size | None,
) -> MultiComparison:
    """`baseline` is one of `sources`, its label, or another source, which then comes first."""
    results = [read_results(source, dataset, size) for _, source in sources]
    labels = assign_labels(sources, [result.model for result in results])
    baseline_label = None
    if isinstance(baseline, str) and baseline in labels:
        baseline_label = baseline
    elif baseline is not None:
        matches = [index for index, (_, source) in enumerate(sources) if _is_same_source(source, baseline)]
        if not matches:
            if isinstance(baseline, str | Path) and not Path(baseline).exists():
                choices = ", ".join(labels)
                raise GaslightError(
                    t"{Parameter('baseline')} is {baseline}, which is not a path or one of {choices}"
                )
            sources, results = [(None, baseline), *sources], [read_results(baseline, dataset, size), *results]
            labels = assign_labels(sources, [result.model for result in results])
        baseline_label = labels[matches[0] if matches else 0]
    shared = select_shared_trials(dict(zip(labels, results, strict=True)))
    missing_counts = [result.missing_counts[shared.size] for result in results]
    partial, record_counts = any(missing_counts), results[0].record_counts
    runs = (
        ComparedRun(
            result.model,
            _restrict_signature(result.signature, shared),
            missing_count,
            label,
            lower_bound=any(trial.skipped for trial in trials),
            verification_horizon=compute_verification_horizon(trials, partial) if record_counts else None,
            capability_horizon=compute_capability_horizon(trials, partial) if record_counts else None,
        )
        for label, result, missing_count, trials in zip(
            labels, results, missing_counts, shared.trials, strict=True
        )
    )
    return MultiComparison(
        runs=tuple(runs),
        baseline=baseline_label,
        size=shared.size,
        subset=shared.subset.describe_subset() if shared.subset.is_subset else None,
        complete=not partial,
        shared_trials=len({trial.id for trial in shared.trials[0]}),
        shared_cases=len({trial.case for trial in shared.trials[0] if trial.passed is not None}),
        notes=(
            *shared.notes,
            *dict.fromkeys(note for result in results for note in result.notes),
            *build_unscored_pair_notes(
                count_unscored_pairs([trial for trial in shared.trials[0] if trial.epoch == 1])
            ),
        ),
        metrics=results[0].metrics,
        record_counts=record_counts,
        trials=shared.trials,
        sources={label: source for label, (_, source) in zip(labels, sources, strict=True)},
    )
