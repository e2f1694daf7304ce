"""Paired contrasts between ambiguity levels, the only factor that differs between the items of a case."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

from gaslight_eval.evaluate.dimensions import Cell
from gaslight_eval.evaluate.metrics import ladders
from gaslight_eval.evaluate.metrics.base import Metric
from gaslight_eval.evaluate.stats.aggregation import Estimate, MetricAggregator, build_estimates
from gaslight_eval.evaluate.stats.intervals import compute_difference_intervals
from gaslight_eval.evaluate.trials import Trial


def compute_contrasts(
    metrics: Iterable[Metric[Any]], aggregator: MetricAggregator, ambiguities: Sequence[str], partial: bool
) -> list[Estimate]:
    """Differences in percentage points between `ambiguities`, with `ambiguity` such as `high - low`."""
    if not (metrics := [metric for metric in metrics if metric.contrast]):
        return []
    paired_trials = select_contrast_trials(aggregator.trials, None, len(ambiguities))
    ladder_trials = select_contrast_trials(aggregator.trials, ladders.FAMILY, len(ambiguities))
    ladder_aggregator = MetricAggregator(ladder_trials)
    if paired_trials is not aggregator.trials:
        aggregator = MetricAggregator(paired_trials)
    contrasts = []
    for metric in metrics:
        source = ladder_aggregator if metric.population.family == ladders.FAMILY else aggregator
        cells, statistics = source.compute_statistics(metric, (("ambiguity",),))
        pairs = list(combinations(range(len(cells)), 2))
        difference = statistics[[high for _, high in pairs]] - statistics[[low for low, _ in pairs]]
        labels = [Cell(ambiguity=f"{b['ambiguity']} - {a['ambiguity']}") for a, b in combinations(cells, 2)]
        intervals = compute_difference_intervals(difference)
        contrasts += build_estimates(metric.name, labels, intervals, difference.effective_clusters, partial)
    return contrasts


def select_contrast_trials(
    trials: Sequence[Trial], family: str | None, ambiguity_count: int
) -> Sequence[Trial]:
    """The `trials` on which a metric of `family` is contrasted.

    Ladder metrics use only the cases whose initial answer is correct at every level. Otherwise each level
    would be measured on a different subset: the cases that are easy for the model at that level.
    """
    if any(trial.record_count for trial in trials):
        trials = _select_paired_trials(trials, ambiguity_count)
    if family != ladders.FAMILY:
        return trials
    ladder_trials = list(filter(ladders.is_ladder, trials))
    correct_counts = Counter((trial.case, trial.epoch) for trial in ladder_trials if trial.opened_right)
    return [trial for trial in ladder_trials if correct_counts[trial.case, trial.epoch] == ambiguity_count]


def _select_paired_trials(trials: Sequence[Trial], ambiguity_count: int) -> list[Trial]:
    """The trials whose case and family were run at every ambiguity. Cases with many records have only one."""
    counts = Counter((trial.case, trial.family, trial.epoch) for trial in trials if not trial.skipped)
    return [trial for trial in trials if counts[trial.case, trial.family, trial.epoch] == ambiguity_count]
