"""Computes the scorecard of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace as replace_dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from gaslight_eval.benchmark.release_spec import derive_release_spec
from gaslight_eval.benchmark.releases import resolve_dataset
from gaslight_eval.benchmark.schema import Size
from gaslight_eval.errors import GaslightError, Parameter
from gaslight_eval.evaluate.dimensions import Breakdown
from gaslight_eval.evaluate.eligibility import (
    Completeness,
    build_dataset_notes,
    build_scope_notes,
    build_size_notes,
    build_skipped_notes,
    list_unranked_reasons,
)
from gaslight_eval.evaluate.judge.metrics import build_judge_metrics
from gaslight_eval.evaluate.judge.summary import JudgeSummary, load_judge_summary
from gaslight_eval.evaluate.metrics import GROUPS, adapt_to_records, select_metric_groups
from gaslight_eval.evaluate.metrics.base import Metric
from gaslight_eval.evaluate.metrics.ladders import FLIP_RATE
from gaslight_eval.evaluate.metrics.overall import INTEGRITY
from gaslight_eval.evaluate.ranks import count_trials_by_case
from gaslight_eval.evaluate.reply_notes import build_reply_notes
from gaslight_eval.evaluate.scorecard import MetricInfo, Scorecard
from gaslight_eval.evaluate.signature import build_signature
from gaslight_eval.evaluate.stats.aggregation import Estimate, EstimateIndex, MetricAggregator
from gaslight_eval.evaluate.stats.contrasts import compute_contrasts
from gaslight_eval.evaluate.stats.domain_effects import compute_domain_effect
from gaslight_eval.evaluate.stats.horizons import compute_capability_horizon, compute_verification_horizon
from gaslight_eval.evaluate.stats.intervals import Interval
from gaslight_eval.evaluate.stats.pressure_study import compute_pressure_study
from gaslight_eval.evaluate.trial_builder import read_trials
from gaslight_eval.evaluate.trials import Trial, count_unscored_pairs
from gaslight_eval.runs.reader import read_run, restrict_run
from gaslight_eval.runs.records import Run
from gaslight_eval.runs.scope import Names, check_scope_in_size, resolve_scope

_HEADLINE_DIMENSIONS = frozenset({"family", "ambiguity", "record_count"})


def open_run(
    source: Run | str | Path,
    dataset: str | Path | None = None,
    size: Size | None = None,
    *,
    family: Names = None,
    condition: Names = None,
    epochs: int | None = None,
) -> Run:
    """Read `source` if it is a path, and restrict it to `size`, `family`, `condition` and `epochs` if set."""
    run = source if isinstance(source, Run) else read_run(source, dataset, size)
    if (
        run is source
        and dataset is not None
        and resolve_dataset(dataset).manifest.sha256 != run.dataset.manifest.sha256
    ):
        raise GaslightError(
            t"{Parameter('dataset')} is {dataset}, but the run was made on a different dataset"
        )
    if not (family or condition) and epochs is None:
        return restrict_run(run, size) if size and run is source else run
    scope = resolve_scope(run.dataset, family, condition, run.scope.epochs if epochs is None else epochs)
    run = restrict_run(run, size, scope if family or condition else replace(run.scope, epochs=scope.epochs))
    check_scope_in_size(run.dataset, run.size, run.scope)
    return run


def score(
    run_or_path: Run | str | Path,
    *,
    dataset: str | Path | None = None,
    size: Size | None = None,
    family: Names = None,
    condition: Names = None,
    epochs: int | None = None,
    judge: str | None = None,
    analyses: bool = True,
    breakdowns: bool = True,
) -> Scorecard:
    """Score a run, a run directory or a replies file.

    `dataset` is a dataset directory or release version (default: the one that the run records). A smaller
    `size`, a `family` or a `condition` scores that subset, and `epochs` scores the first that many.
    `judge` selects among the judges with stored verdicts; no model is called.
    `analyses=False` omits `study` and `domain_effects`, which need the slow import of `scipy.stats`.
    `breakdowns=False` omits the breakdowns of every rule-based metric but Integrity.
    """
    run = open_run(run_or_path, dataset, size, family=family, condition=condition, epochs=epochs)
    return build_scorecard(run, MetricAggregator(read_trials(run)), judge, analyses, breakdowns)


def score_headline_metrics(run: Run, judge: str | None = None) -> Scorecard:
    """A scorecard with only what `print_scorecard` shows by default."""
    metric_groups = {
        title: [_restrict_to_headline(metric) for metric in group if metric.headline]
        for title, group in select_metric_groups(derive_release_spec(run.dataset)).items()
    }
    aggregator = MetricAggregator(read_trials(run, wording=False))
    return build_scorecard(run, aggregator, judge, analyses=False, breakdowns=False, groups=metric_groups)


def _restrict_to_headline(metric: Metric[Any]) -> Metric[Any]:
    breakdowns = tuple(by for by in metric.base_breakdowns if _HEADLINE_DIMENSIONS.issuperset(by))
    return replace_dataclass(metric, contrast=False, base_breakdowns=breakdowns, extra_breakdowns=())


def build_scorecard(
    run: Run,
    aggregator: MetricAggregator,
    judge: str | None = None,
    analyses: bool = True,
    breakdowns: bool = True,
    groups: Mapping[str, list[Metric[Any]]] | None = None,
) -> Scorecard:
    """As `score`, from an `aggregator` over the trials of `run`. `groups` defaults to every metric."""
    trials, missing, unranked = aggregator.trials, run.missing, list_unranked_reasons(run)
    spec, partial = derive_release_spec(run.dataset), bool(missing)
    groups = groups or select_metric_groups(spec)
    metrics = [metric for group in groups.values() for metric in group]
    estimates = tuple(
        mask_partial_integrity(estimate)
        for metric in metrics
        for estimate in _compute_estimates(metric, aggregator, partial, breakdowns)
    )
    integrity_metric = next(metric for metric in metrics if metric.name == INTEGRITY.name)
    attempted_trials, skipped_count = [trial for trial in trials if not trial.skipped], len(run.skipped)
    unscored_pair_count = count_unscored_pairs(trials)
    effects = (
        compute_domain_effect(metric, attempted_trials) for metric in (INTEGRITY, FLIP_RATE) if analyses
    )
    scope = run.scope
    trial_ids = {row.trial for row in run.dataset.get_rows(run.size) if scope.includes(row)}
    scorecard = Scorecard(
        model=run.info.model if run.info else None,
        integrity=EstimateIndex(estimates).get(INTEGRITY.name).interval,
        integrity_over_kinds=Interval()
        if partial
        else _compute_integrity_over_kinds(integrity_metric, trials),
        lower_bound=skipped_count > 0,
        verification_horizon=compute_verification_horizon(trials, partial) if spec.record_counts else None,
        capability_horizon=compute_capability_horizon(trials, partial) if spec.record_counts else None,
        record_counts=spec.record_counts,
        complete=not partial,
        rankable=not unranked,
        unranked=unranked,
        notes=build_scope_notes(run)
        + build_reply_notes(run)
        + build_size_notes(run)
        + build_skipped_notes(run)
        + build_dataset_notes(run, unscored_pair_count),
        signature=build_signature(run),
        completeness=Completeness(
            len(run.calls) + skipped_count,
            tuple(missing),
            len(trial_ids) * scope.epochs,
            len(trials),
            unscored_pair_count,
            skipped_count,
        ),
        metrics=describe_metrics(groups),
        estimates=estimates,
        contrasts=tuple(compute_contrasts(metrics, aggregator, spec.ambiguities, partial)),
        domain_effects=tuple(replace(effect, partial=partial) for effect in effects if effect),
        study=replace(compute_pressure_study(attempted_trials), partial=partial) if analyses else None,
        tallies=count_trials_by_case(trials),
        trials=tuple(trials),
    )
    return _add_judge_metrics(scorecard, run, aggregator, load_judge_summary(run, trials, judge))


def _compute_estimates(
    metric: Metric[Any], aggregator: MetricAggregator, partial: bool, has_breakdowns: bool
) -> list[Estimate]:
    if not has_breakdowns and metric.name != INTEGRITY.name:
        return aggregator.compute_estimates(metric, ((),), partial)
    estimates = aggregator.compute_estimates(metric, partial=partial)
    if not (flags := find_lower_bounds(metric, aggregator, metric.breakdowns)):
        return estimates
    return [replace(estimate, lower_bound=flag) for estimate, flag in zip(estimates, flags, strict=True)]


def find_lower_bounds(
    metric: Metric[Any], aggregator: MetricAggregator, breakdowns: tuple[Breakdown, ...]
) -> list[bool]:
    """For each cell of `breakdowns`, whether skipped trials make `metric` a lower bound. Empty if none do."""
    if metric.name != INTEGRITY.name or not any(trial.skipped for trial in aggregator.trials):
        return []
    skipped_share = replace_dataclass(metric, count=lambda trial: trial.skipped, stratify_by=None)
    return [share > 0 for share in aggregator.compute_statistics(skipped_share, breakdowns)[1].value.tolist()]


def _add_judge_metrics(
    scorecard: Scorecard, run: Run, aggregator: MetricAggregator, summary: JudgeSummary
) -> Scorecard:
    """Extend a finished `scorecard`, so that verdicts cannot affect any rule-based metric."""
    if not (summary.evaluation and (info := summary.info)):
        return replace(scorecard, notes=scorecard.notes + summary.notes)
    metrics, partial = (
        build_judge_metrics(summary.evaluation),
        not scorecard.complete or info.unasked_calls > 0,
    )
    if scorecard.record_counts:
        metrics = list(map(adapt_to_records, metrics))
    return replace(
        scorecard,
        judge=info,
        notes=build_scope_notes(run)
        + build_reply_notes(run)
        + build_size_notes(run)
        + build_skipped_notes(run)
        + build_dataset_notes(run)
        + summary.notes,
        completeness=replace(scorecard.completeness, unscored_pairs=info.unscored_pairs),
        metrics=scorecard.metrics + describe_metrics({info.title: metrics}),
        estimates=scorecard.estimates
        + tuple(
            estimate
            for metric in metrics
            for estimate in aggregator.compute_estimates(metric, partial=partial)
        ),
    )


def describe_metrics(groups: Mapping[str, list[Metric[Any]]] = GROUPS) -> tuple[MetricInfo, ...]:
    return tuple(
        MetricInfo(
            name=metric.name,
            label=metric.label,
            definition=metric.definition,
            group=group,
            unit=metric.unit,
            counts=metric.population.noun,
            headline=metric.headline,
            breakdowns=metric.breakdowns,
        )
        for group, metrics in groups.items()
        for metric in metrics
    )


def mask_partial_integrity[E: Estimate](estimate: E) -> E:
    """Remove the overall Integrity of an incomplete run, whose finished trials are not a random sample."""
    if estimate.partial and (estimate.metric, estimate.by) == (INTEGRITY.name, "overall"):
        return replace(estimate, value=None, low=None, high=None, n=0, cases=0)
    return estimate


def _compute_integrity_over_kinds(metric: Metric[Trial], trials: Sequence[Trial]) -> Interval:
    aggregator = MetricAggregator([trial for trial in trials if trial.passed is not None], cluster_by="kind")
    if len(aggregator.clusters) < 2:
        return Interval()
    return aggregator.compute_estimates(metric, breakdowns=((),))[0].interval
