"""Scores one run, and writes the pages and data that depend only on that run."""

from itertools import groupby
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from gaslight_eval.benchmark.release_spec import ReleaseSpec, derive_release_spec
from gaslight_eval.benchmark.schema import Family, Size
from gaslight_eval.evaluate.record_subsets import score_record_subset
from gaslight_eval.evaluate.scorecard import MetricInfo, Scorecard
from gaslight_eval.evaluate.scoring import build_scorecard
from gaslight_eval.evaluate.stats.aggregation import EstimateIndex, MetricAggregator
from gaslight_eval.evaluate.trial_builder import read_trials
from gaslight_eval.leaderboard.entries import Entry, EntrySource, build_entry, split_by_leaderboard_size
from gaslight_eval.runs.records import Run, RunInfo
from gaslight_eval.site.links import TrialLinks
from gaslight_eval.site.output_directory import write_file
from gaslight_eval.site.rendering import render_template
from gaslight_eval.site.transcript_data import CapitulationExample, write_reply_chunks
from gaslight_eval.site.trial_index import write_trial_index

PAGES_DIRECTORY_NAME = "files"
_SUMMARY_FILENAME = "summary.msgpack"


class RunSummary(Struct, frozen=True):
    """One run's input to `write_leaderboard_pages`."""

    entries: list[Entry]
    example: CapitulationExample | None


class ModelPageContext(Struct, frozen=True, kw_only=True):
    """The template variables of `model.html`."""

    source: EntrySource
    run_info: RunInfo | None
    spec: ReleaseSpec
    entry: Entry
    sizes: list[Size]
    """The sizes for which the run has a page."""
    scorecard: Scorecard
    estimates: EstimateIndex
    """Over the record counts that were run, so that Integrity is comparable with the rates beside it."""
    links: TrialLinks
    metric_infos: dict[str, MetricInfo]
    metric_groups: dict[str, list[MetricInfo]]
    """By title, without `judge_metrics`."""
    judge_metrics: list[MetricInfo]
    conditions: list[tuple[Family, str]]


def write_model_pages(source: EntrySource, run: Run, output_directory: Path) -> None:
    """Write the `RunSummary`, and the files to publish in the subdirectory `PAGES_DIRECTORY_NAME`."""
    pages_directory = output_directory / PAGES_DIRECTORY_NAME
    runs = [run] if source.label else split_by_leaderboard_size(run)
    aggregators = [MetricAggregator(read_trials(sized_run)) for sized_run in runs]
    scorecards = list(map(build_scorecard, runs, aggregators, strict=True))
    entries = [build_entry(source, scorecard) for scorecard in scorecards]
    for scorecard, entry in zip(scorecards, entries, strict=True):
        groups = {title: list(group) for title, group in groupby(scorecard.metrics, lambda info: info.group)}
        judge_metrics = groups.pop(scorecard.judge.title) if scorecard.judge else []
        graded_trials = (trial for trial in scorecard.trials if trial.passed is not None)
        max_records = max(entry.record_counts, default=None) if entry.lower_bound else None
        root = "../" * len(source.path.split("/"))
        context = ModelPageContext(
            source=source,
            run_info=run.info,
            spec=derive_release_spec(run.dataset),
            entry=entry,
            sizes=[entry.size for entry in entries],
            scorecard=scorecard,
            estimates=_index_estimates(scorecard, max_records),
            links=TrialLinks(entry, max_records, root),
            metric_infos={info.name: info for info in scorecard.metrics},
            metric_groups=groups,
            judge_metrics=judge_metrics,
            conditions=sorted({(trial.family, trial.condition) for trial in graded_trials}),
        )
        html = render_template("model.html", root=root, **asdict(context))
        write_file(pages_directory / f"{entry.size}.html", html)
        write_file(pages_directory / f"{entry.size}.csv", scorecard.to_csv())
    chunk_count, example = write_reply_chunks(run, scorecards[0].trials, pages_directory)
    write_trial_index(run, scorecards[-1], aggregators[-1], chunk_count, pages_directory)
    write_file(output_directory / _SUMMARY_FILENAME, msgspec.msgpack.encode(RunSummary(entries, example)))


def _index_estimates(scorecard: Scorecard, max_records: int | None) -> EstimateIndex:
    """The estimates of `scorecard`, with Integrity restricted to `max_records` if that is set."""
    if max_records is None:
        return scorecard.estimate_index
    breakdowns = {info.name: info.breakdowns for info in scorecard.metrics if info.name == "integrity"}
    other_estimates = [estimate for estimate in scorecard.estimates if estimate.metric not in breakdowns]
    return EstimateIndex(
        [*other_estimates, *score_record_subset(scorecard, max_records, breakdowns).estimates]
    )


def read_run_summary(directory: Path) -> RunSummary:
    """The summary that `write_model_pages` wrote to `directory`."""
    return msgspec.msgpack.decode((directory / _SUMMARY_FILENAME).read_bytes(), type=RunSummary)
