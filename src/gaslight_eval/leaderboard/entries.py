"""The runs that a leaderboard scores, and the entry that each run produces for each size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from gaslight_eval.benchmark.releases import list_versions
from gaslight_eval.benchmark.schema import SIZES, Size
from gaslight_eval.errors import FileError, GaslightError, raise_error
from gaslight_eval.evaluate.dimensions import Breakdown
from gaslight_eval.evaluate.ranks import Tallies
from gaslight_eval.evaluate.record_subsets import (
    RecordSubset,
    list_attempted_record_counts,
    score_record_subset,
)
from gaslight_eval.evaluate.scorecard import Scorecard
from gaslight_eval.evaluate.stats.aggregation import Estimate
from gaslight_eval.evaluate.stats.horizons import Horizon
from gaslight_eval.leaderboard.audit.records import AuditState, AuditStatus
from gaslight_eval.leaderboard.audit.status import AuditIndex
from gaslight_eval.leaderboard.submissions.paths import find_submissions
from gaslight_eval.leaderboard.submissions.pull_request import check_distinct
from gaslight_eval.leaderboard.submissions.records import Submission
from gaslight_eval.leaderboard.submissions.report import format_errors
from gaslight_eval.leaderboard.submissions.sanitization import sanitize_details, sanitize_run_info
from gaslight_eval.leaderboard.submissions.validation import validate_submission
from gaslight_eval.runs.reader import restrict_run
from gaslight_eval.runs.records import Run, Settings
from gaslight_eval.storage.toml_io import read_toml

LEADERBOARD_SIZES: tuple[Size, ...] = SIZES[1:]
NOTICE_FILENAME = "notice.toml"

_ENTRY_BREAKDOWNS = ("overall", "family", "ambiguity", "family x ambiguity", "condition", "record_count")
_NON_HEADLINE_ENTRY_METRICS = ("cut_off", "sycophancy", "control_cave_rate")
_SUBSET_BREAKDOWNS: dict[str, tuple[Breakdown, ...]] = {
    "integrity": ((), ("family",), ("ambiguity",), ("family", "ambiguity")),
    "cave_rate": ((), ("ambiguity",), ("condition",)),
    "sycophancy": (("condition",),),
}
"""The breakdowns that the pages show for shared record counts. Other metrics have one overall estimate."""

type EntryStatus = AuditState | Literal["reference", "private"]


@dataclass(frozen=True)
class EntrySource:
    """A lazily loaded run: a submission, a private run with a `label`, or else a reference policy."""

    version: str
    slug: str
    load_run: Callable[[], Run]
    submission: Submission | None = None
    audit: AuditStatus | None = None
    label: str | None = None
    subset_limits: tuple[int, ...] | None = None
    """The values of `max_records` at which the run is compared with others. None is every record count."""

    @property
    def name(self) -> str:
        return self.submission.details.name if self.submission else self.label or self.slug

    @property
    def path(self) -> str:
        """The run's directory in the site. It is unique and URL-safe."""
        return f"{'models' if self.submission or self.label else 'policies'}/{self.version}/{self.slug}"


class Entry(Struct, frozen=True, kw_only=True):
    """The subset of one run's scorecard that the leaderboard for `version` and `size` compares."""

    path: str
    name: str
    organisation: str | None
    is_reference: bool
    status: EntryStatus
    version: str
    size: Size
    settings: Settings | None
    signature: str
    unranked_reasons: tuple[str, ...]
    estimates: tuple[Estimate, ...]
    contrasts: tuple[Estimate, ...]
    tallies: Tallies
    lower_bound: bool = False
    """Whether `max_records` skipped any trial, which then counts as failed in Integrity."""
    horizons: dict[str, Horizon] = {}
    record_counts: tuple[int, ...] = ()
    """The record counts that the run did not skip."""
    record_subsets: dict[int, RecordSubset] = {}
    """By maximum record count: those of `EntrySource.subset_limits`, except the dataset's largest."""
    parameter_count: str | None = None
    """The model's size, such as `1.7B`."""
    run_size: Size | None = None
    """The size that was submitted, which can be larger than `size`."""
    run_date: date | None = None


class Notice(Struct, frozen=True, forbid_unknown_fields=True):
    """The schema of `notice.toml`, a maintainer's caveat about all entries."""

    text: str
    while_every_model_matches: tuple[str, ...] = ("*",)


def list_submission_sources(
    leaderboard_directory: Path, identity_directory: Path | None = None
) -> list[EntrySource]:
    """A source for each submission. Its `load_run` raises `GaslightError` if validation fails.

    `identity_directory` caches each `Submission.identity`, so that unchanged replies are not decoded again.
    """
    submissions = [
        replace(submission, cache_directory=identity_directory)
        for submission in find_submissions(leaderboard_directory)
    ]
    for submission in submissions:
        if submission.version not in list_versions():
            raise FileError(submission.directory, f"this installation has no release {submission.version}")
    audit_index = AuditIndex.load(leaderboard_directory, submissions)
    return [
        EntrySource(
            submission.version,
            submission.slug,
            partial(_load_validated_run, submission),
            _sanitize_submission(submission),
            audit_index.get_status(submission),
        )
        for submission in submissions
    ]


def assign_subset_limits(sources: Sequence[EntrySource]) -> list[EntrySource]:
    """`sources`, each with the smallest `max_records` of each of its release's leaderboards.

    Scoring every subset of every run would add about a fifth to the time of a build.
    """
    infos = [source.submission.info for source in sources if source.submission]

    def list_limits(version: str) -> tuple[int, ...]:
        limits_by_size = (
            [
                info.settings.max_records
                for info in infos
                if info.settings.max_records
                and info.dataset_version == version
                and info.size in SIZES[SIZES.index(size) :]
            ]
            for size in LEADERBOARD_SIZES
        )
        return tuple(sorted({min(limits) for limits in limits_by_size if limits}))

    return [replace(source, subset_limits=list_limits(source.version)) for source in sources]


def check_sources_distinct(sources: Sequence[EntrySource]) -> None:
    """Raise on a duplicate name or run. Call it after `load_run`, which caches each identity."""
    check_distinct((source.submission for source in sources if source.submission), raise_error)


def _sanitize_submission(submission: Submission) -> Submission:
    """`submission` without the private values that it can contain if it predates the rules against them."""
    info, details = sanitize_run_info(submission.info), sanitize_details(submission.details)
    if (info, details) == (submission.info, submission.details):
        return submission  # This instance has its file hashes cached.
    return replace(submission, info=info, details=details)


def _load_validated_run(submission: Submission) -> Run:
    result = validate_submission(submission.directory, is_stored=True)
    if result.error_count or result.run is None or result.stored_run is None:
        raise GaslightError("\n".join([f"{submission.directory} failed validation:", *format_errors(result)]))
    submission.preload_identity(result.stored_run)
    return result.run


def split_by_leaderboard_size(run: Run) -> list[Run]:
    """The part of `run` in each leaderboard size up to its own, smallest first."""
    return [restrict_run(run, size) for size in LEADERBOARD_SIZES[: LEADERBOARD_SIZES.index(run.size) + 1]]


def build_entry(source: EntrySource, scorecard: Scorecard) -> Entry:
    status: EntryStatus = source.audit.state if source.audit else "private" if source.label else "reference"
    metric_names = {metric.name for metric in scorecard.metrics if metric.headline}
    metric_names.update(_NON_HEADLINE_ENTRY_METRICS)
    # Private runs are ranked only against each other, so the public rules don't apply.
    unranked_reasons = [] if source.label else [reason.text for reason in scorecard.unranked]
    if status == "failed":
        unranked_reasons.append("a maintainer's rerun disagreed with the submitted replies")
    subset_breakdowns = {
        metric.name: _SUBSET_BREAKDOWNS.get(metric.name, ((),))
        for metric in scorecard.metrics
        if metric.name in metric_names and not metric.name.startswith("judge_")
    }
    submission, record_counts = source.submission, list_attempted_record_counts(scorecard)
    return Entry(
        path=source.path,
        name=source.name,
        organisation=source.submission.details.organisation if source.submission else None,
        is_reference=status == "reference",
        status=status,
        version=source.version,
        size=scorecard.signature.size,
        settings=scorecard.signature.settings,
        signature=str(scorecard.signature),
        unranked_reasons=tuple(unranked_reasons),
        estimates=tuple(
            estimate
            for estimate in scorecard.estimates
            if estimate.metric in metric_names and estimate.by in _ENTRY_BREAKDOWNS
        ),
        contrasts=scorecard.contrasts,
        tallies=scorecard.tallies,
        lower_bound=scorecard.lower_bound,
        horizons=scorecard.horizons,
        record_counts=record_counts,
        record_subsets={
            count: score_record_subset(scorecard, count, subset_breakdowns)
            for count in _select_subset_counts(record_counts, source.subset_limits)
            if count < scorecard.record_counts[-1]
        },
        parameter_count=submission.details.get_parameter_count() if submission else None,
        run_size=submission.info.size if submission else None,
        run_date=_parse_date(submission.info.get_provenance().started) if submission else None,
    )


def _select_subset_counts(record_counts: Sequence[int], limits: Sequence[int] | None) -> Sequence[int]:
    """For each of `limits`, the largest of `record_counts` that is within it."""
    if limits is None:
        return record_counts
    counts_by_limit = ([count for count in record_counts if count <= limit] for limit in limits)
    return sorted({max(counts) for counts in counts_by_limit if counts})


def _parse_date(text: str | None) -> date | None:
    """None unless `text`, which a submitter can edit, is an ISO 8601 date."""
    try:
        return date.fromisoformat(text or "")
    except ValueError:
        return None


def read_notice(leaderboard_directory: Path, sources: Sequence[EntrySource]) -> str | None:
    """The notice's text, if there are submissions and each one's model matches one of its patterns."""
    path = leaderboard_directory / NOTICE_FILENAME
    if not path.is_file():
        return None
    notice = read_toml(path, Notice)
    models = [source.submission.info.model for source in sources if source.submission]
    all_models_match = all(
        any(fnmatchcase(model, pattern) for pattern in notice.while_every_model_matches) for model in models
    )
    return notice.text if models and all_models_match else None
