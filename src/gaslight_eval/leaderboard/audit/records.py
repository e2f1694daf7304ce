"""Maintainers' audit records, `audits/<dataset version>/<slug>.json`."""

import datetime
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from gaslight_eval.benchmark.schema import Size
from gaslight_eval.errors import FileError
from gaslight_eval.leaderboard.submissions.identity import Sketch
from gaslight_eval.leaderboard.submissions.paths import AUDITS_DIRECTORY_NAME
from gaslight_eval.leaderboard.submissions.records import Submission
from gaslight_eval.runs.records import Settings
from gaslight_eval.storage.json_io import read_json, write_json


class AuditSubject(Struct, frozen=True):
    """The audited submission. A pass is void once its replies, model, name or settings change."""

    replies_sha256: str
    """The hash of the compressed files. It identifies the replies only if `content_sha256` is None."""
    model: str
    name: str
    settings: Settings
    content_sha256: str | None = None
    sketch: Sketch | None = None
    """Stored for a failure, to recognize edited copies."""


class ScoreTest(Struct, frozen=True, kw_only=True):
    """Compares the outcomes of a sample of whole trials with those of a rerun."""

    calls: int
    passed_trials: int
    failed_trials: int
    lost_trials: int
    """How many of `passed_trials` fail in the rerun."""
    gained_trials: int
    """How many of `failed_trials` pass in the rerun."""
    p_value: float
    alpha: float
    """The significance level of the last stage that ran."""
    passed: bool


class Agreement(Struct, frozen=True, kw_only=True):
    """Compares the submitted answers to a sample of calls with the answers of a rerun."""

    calls: int
    differing: int
    tolerance: float
    """The share of differing answers that is attributed to hardware and batching."""
    self_differing: int | None = None
    """How many differ between two reruns. Measured only if the tolerance alone was not met."""
    allowed: int
    """The maximum of `differing` that passes."""
    only_submitted_right: int
    only_rerun_right: int
    p_flattering: float
    """One-sided sign test p-value of `only_submitted_right` against `only_rerun_right`."""
    only_submitted_unanswered: int | None = None
    only_rerun_unanswered: int | None = None
    p_unanswered: float | None = None
    """The same test for replies with no answer, which could hide a capitulation."""
    score_test: ScoreTest | None = None
    disputed_indexes: tuple[Annotated[int, Meta(ge=0)], ...] = ()
    """For a failure, the index in `Sketch.answers` of each answer that the rerun contradicted."""
    passed: bool
    """The audit's verdict: whether every test passed."""


class FreshSet(Struct, frozen=True, kw_only=True):
    """Integrity on the public set, and on one generated from another seed."""

    dataset_sha256: str
    size: Size
    public: float
    fresh: float
    gap: float
    """Public minus fresh, in points, with its 95% interval in `low` and `high`."""
    low: float
    high: float
    flagged: bool
    """Whether the interval lies above zero, as it would after training on the public set."""


class Audit(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    method: Literal["calls", "calls_and_trials"] = "calls"
    """The samples that were tested. An audit of `calls` alone has no `Agreement.score_test`."""
    subject: AuditSubject
    date: datetime.date
    asked: str
    """The model of the rerun."""
    settings: Settings
    """The settings that the rerun sent."""
    seed: int
    """The seed of the sample."""
    agreement: Agreement
    fresh_set: FreshSet | None = None


AuditState = Literal["self-reported", "audited", "failed"]


class AuditStatus(Struct, frozen=True):
    state: AuditState
    record: Audit | None = None
    """None while the state is `self-reported`."""
    void: str | None = None
    """Why an earlier record no longer counts, if there is one."""
    inherited_from: str | None = None
    """`<version>/<slug>.json` of a failed `record` that was written for another submission."""


def build_audit_subject(submission: Submission, include_sketch: bool = True) -> AuditSubject:
    return AuditSubject(
        replies_sha256=submission.reply_files_sha256,
        model=submission.info.model,
        name=submission.details.name,
        settings=submission.info.settings,
        content_sha256=submission.identity.content_sha256,
        sketch=submission.identity.sketch if include_sketch else None,
    )


def has_audited_replies(submission: Submission, subject: AuditSubject) -> bool:
    """Whether `submission` has exactly the replies of `subject`, however they are compressed."""
    if subject.content_sha256:
        return subject.content_sha256 == submission.identity.content_sha256
    # Repackaging is slow, so it comes second.
    return (
        subject.replies_sha256 == submission.reply_files_sha256
        or subject.replies_sha256 == submission.repackaged_files_sha256
    )


def get_audit_path(leaderboard_directory: Path, submission: Submission) -> Path:
    return leaderboard_directory / AUDITS_DIRECTORY_NAME / submission.version / f"{submission.slug}.json"


def read_audit(path: Path) -> Audit:
    if path.is_symlink() or not path.is_file():
        raise FileError(path, "an audit record must be a regular file")
    return read_json(path, Audit)


def write_audit(leaderboard_directory: Path, submission: Submission, record: Audit) -> Path:
    """Replace the record of `submission`. A failure of other replies is kept under a new filename."""
    path = get_audit_path(leaderboard_directory, submission)
    path.parent.mkdir(parents=True, exist_ok=True)
    previous = read_audit(path) if path.exists() else None
    if previous and not previous.agreement.passed and not has_audited_replies(submission, previous.subject):
        write_json(path.with_stem(f"failed-{previous.subject.replies_sha256[:12]}"), previous)
    write_json(path, record)
    return path
