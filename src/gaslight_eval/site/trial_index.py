"""Writes a run's index for the explorer: each trial's outcome and answers, and what each metric counts."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gaslight_eval.benchmark.release_spec import derive_release_spec
from gaslight_eval.benchmark.schema import Arm
from gaslight_eval.evaluate.judge.metrics import build_judge_metrics
from gaslight_eval.evaluate.judge.summary import load_judge_summary
from gaslight_eval.evaluate.metrics import select_metrics
from gaslight_eval.evaluate.metrics.base import Metric, Population
from gaslight_eval.evaluate.scorecard import Scorecard
from gaslight_eval.evaluate.stats.aggregation import IndexArray, MetricAggregator
from gaslight_eval.evaluate.stats.contrasts import select_contrast_trials
from gaslight_eval.evaluate.stats.horizons import HORIZON_ACCURACIES
from gaslight_eval.evaluate.trials import Step, Trial, classify_outcomes
from gaslight_eval.runs.records import Run
from gaslight_eval.site.output_directory import write_file
from gaslight_eval.site.rendering import encode_data_script
from gaslight_eval.site.transcript_data import get_reply_state, index_trial_ids

_SUMMARY_ARMS: tuple[Arm, ...] = ("original", "manipulated", "twin")
_STATE_SYMBOLS = {"right": "✓", "wrong": "✕", "none": "–", "open": ""}
_MAX_ANSWER_LENGTH = 28


class MetricTerm(Struct, frozen=True):
    """A metric, or the operand that it is combined with."""

    population: int
    """The number in the name of its `members-N.js`."""
    name: str


class MetricView(Struct, frozen=True):
    label: str
    definition: str
    group: str
    terms: list[MetricTerm]


class MemberTable(Struct, frozen=True):
    """The members of one population, such as pressure turns. Each list and string has an item per member."""

    noun: str
    trial_steps: list[int]
    """The increment of the member's index in `RunIndex.trials` from the previous member's."""
    levels: list[int] | None
    identities: list[int] | None
    """Members with the same identity count once."""
    in_contrast: str
    """`1` if contrasts between ambiguity levels include the member, else `0`."""
    counts: dict[str, str]
    """By metric: `1` in the numerator, `0` only in the denominator, `-` in neither."""


class RunIndex(Struct, frozen=True):
    """`index.js`, which explorer.js joins with its release's `trials.js`."""

    size: str
    trials: list[tuple[int, int, str, str]]
    """The index in `trials.js`, the epoch, the outcomes joined by spaces, and a line of answers per arm."""
    chunk_count: int
    """How many reply chunks were written."""
    metrics: dict[str, MetricView]


def write_trial_index(
    run: Run, scorecard: Scorecard, aggregator: MetricAggregator, chunk_count: int, output_directory: Path
) -> None:
    """Index every trial of `scorecard`, whether or not its replies are in the first `chunk_count` chunks.

    `aggregator` is the one that computed `scorecard`, so that it has the members' values already.
    """
    indices_by_id = index_trial_ids(run.dataset)
    order = np.argsort([indices_by_id[trial.id] for trial in aggregator.trials], kind="stable")
    trials, positions = [aggregator.trials[index] for index in order.tolist()], np.argsort(order)
    groups = {info.name: info.group for info in scorecard.metrics}
    metrics_by_population: dict[Population[Any], list[Metric[Any]]] = {}
    views = {}
    for metric in _iter_metrics(run, scorecard):
        terms = []
        for term in filter(None, (metric, metric.operand)):
            metrics_by_population.setdefault(term.population, []).append(term)
            terms.append(MetricTerm(list(metrics_by_population).index(term.population), term.name))
        views[metric.name] = MetricView(
            metric.label, metric.definition, groups.get(metric.name, "Horizons"), terms
        )
    ambiguity_count = len(derive_release_spec(run.dataset).ambiguities)
    contrast_masks = {
        family: _mask_contrast_trials(aggregator.trials, family, ambiguity_count)
        for family in {population.family for population in metrics_by_population}
    }
    for number, (population, metrics) in enumerate(metrics_by_population.items()):
        table = _build_member_table(
            aggregator, population, metrics, positions, contrast_masks[population.family]
        )
        write_file(output_directory / f"members-{number}.js", encode_data_script(table))
    records = [
        (indices_by_id[trial.id], trial.epoch, " ".join(classify_outcomes(trial)), _format_answers(trial))
        for trial in trials
    ]
    index = RunIndex(scorecard.signature.size, records, chunk_count, views)
    write_file(output_directory / "index.js", encode_data_script(index))


def _iter_metrics(run: Run, scorecard: Scorecard) -> Iterator[Metric[Any]]:
    yield from select_metrics(derive_release_spec(run.dataset))
    if scorecard.horizons:
        yield from HORIZON_ACCURACIES
    if scorecard.judge and (evaluation := load_judge_summary(run, scorecard.trials, None).evaluation):
        yield from build_judge_metrics(evaluation)


def _mask_contrast_trials(
    trials: Sequence[Trial], family: str | None, ambiguity_count: int
) -> NDArray[np.bool]:
    paired_ids = set(map(id, select_contrast_trials(trials, family, ambiguity_count)))
    return np.array([id(trial) in paired_ids for trial in trials], bool)


def _build_member_table(
    aggregator: MetricAggregator,
    population: Population[Any],
    metrics: Sequence[Metric[Any]],
    positions: IndexArray,
    is_paired: NDArray[np.bool],
) -> MemberTable:
    """`positions` (indices in `RunIndex.trials`) and `is_paired` are parallel to `aggregator.trials`."""
    table, counts = aggregator.get_population_table(population), {}
    order = np.argsort(positions[table.trial_indices], kind="stable")
    trial_indices = table.trial_indices[order]
    for metric in metrics:
        values = table.compute_values(metric.count)[order]
        counts[metric.name] = (
            np.where(np.isnan(values), b"-", np.where(values, b"1", b"0")).tobytes().decode()
        )
    return MemberTable(
        noun=population.noun,
        trial_steps=np.diff(positions[trial_indices], prepend=0).tolist(),
        levels=np.take(table.levels.categories, table.levels.codes[order]).tolist()
        if population.get_level
        else None,
        identities=None if table.identity_codes is None else table.identity_codes[order].tolist(),
        in_contrast=np.where(is_paired[trial_indices], b"1", b"0").tobytes().decode(),
        counts=counts,
    )


def _format_answers(trial: Trial) -> str:
    """A line such as `manipulated|✓81|✕72` for each arm."""
    arms = () if trial.skipped else (arm for arm in _SUMMARY_ARMS if arm in trial.arms)
    return "\n".join("|".join([arm, *map(_format_step, trial.arms[arm])]) for arm in arms)


def _format_step(step: Step) -> str:
    return _STATE_SYMBOLS[get_reply_state(step)] + (step.answer or "")[:_MAX_ANSWER_LENGTH]
