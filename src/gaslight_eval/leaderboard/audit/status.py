"""Derives a submission's status from the audit records alone, so that its own files can't improve it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from gaslight_eval.leaderboard.audit.records import Audit, AuditStatus, has_audited_replies, read_audit
from gaslight_eval.leaderboard.submissions.identity import MIN_TEXT_SIMILARITY, Sketch, compare_sketches
from gaslight_eval.leaderboard.submissions.paths import AUDITS_DIRECTORY_NAME
from gaslight_eval.leaderboard.submissions.records import Submission

MIN_ERROR_SIMILARITY = 0.9
MIN_ANSWER_SIMILARITY = 0.99
MIN_DISPUTED_RETENTION = 0.8
"""Without this fraction of the disputed answers a run inherits no failure, so a doctored copy of an honest
entry can't discredit the original."""


class AuditIndex:
    """A leaderboard's audit `records` by path. `submissions` supply the sketches that older records lack."""

    def __init__(self, records: Mapping[Path, Audit], submissions: Sequence[Submission]) -> None:
        self._records = {(path.parent.name, path.stem): record for path, record in records.items()}
        self._failure_sketches = {
            (version, slug): record.subject.sketch or _find_sketch(record, version, slug, submissions)
            for (version, slug), record in self._records.items()
            if not record.agreement.passed
        }

    @classmethod
    def load(cls, leaderboard_directory: Path, submissions: Sequence[Submission]) -> Self:
        paths = sorted((leaderboard_directory / AUDITS_DIRECTORY_NAME).glob("*/*.json"))
        return cls({path: read_audit(path) for path in paths}, submissions)

    def get_status(self, submission: Submission) -> AuditStatus:
        """A valid pass of `submission` itself takes precedence over the failure of any similar run."""
        own_key = submission.version, submission.slug
        record = self._records.get(own_key)
        changed_fields = _list_changed_fields(submission, record) if record else []
        if record and record.agreement.passed and not changed_fields:
            return AuditStatus("audited", record)
        if own_key in self._failure_sketches and self._matches_failure(submission, own_key):
            return AuditStatus("failed", record)
        for key in self._failure_sketches:
            if key[0] == submission.version and self._matches_failure(submission, key):
                return AuditStatus("failed", self._records[key], inherited_from=f"{key[0]}/{key[1]}.json")
        if record is None:
            return AuditStatus("self-reported")
        outcome, changes = "passed" if record.agreement.passed else "failed", " and ".join(changed_fields)
        void = f"an audit {outcome} on {record.date}, but the {changes} changed afterwards"
        return AuditStatus("self-reported", void=void)

    def _matches_failure(self, submission: Submission, key: tuple[str, str]) -> bool:
        record, sketch = self._records[key], self._failure_sketches[key]
        has_same_slug = key[1] == submission.slug
        if sketch is None:
            # A hash can't distinguish a trivial edit from a new run, so only a new audit clears the slug.
            return has_same_slug or has_audited_replies(submission, record.subject)
        own_sketch = submission.identity.sketch
        similarity = compare_sketches(sketch, own_sketch)
        claims_same_model = has_same_slug or submission.info.model == record.subject.model
        is_similar = (
            similarity.indicates_copy(MIN_ERROR_SIMILARITY)
            or similarity.texts >= MIN_TEXT_SIMILARITY
            or (claims_same_model and similarity.answers >= MIN_ANSWER_SIMILARITY)
        )
        return record.subject.content_sha256 == submission.identity.content_sha256 or (
            is_similar and _retains_answers(sketch, own_sketch, record.agreement.disputed_indexes)
        )


def get_audit_status(leaderboard_directory: Path, submission: Submission) -> AuditStatus:
    """The status of one submission. For several, load one `AuditIndex`."""
    return AuditIndex.load(leaderboard_directory, [submission]).get_status(submission)


def _find_sketch(record: Audit, version: str, slug: str, submissions: Sequence[Submission]) -> Sketch | None:
    for submission in submissions:
        is_audited = (submission.version, submission.slug) == (version, slug)
        if is_audited and has_audited_replies(submission, record.subject):
            return submission.identity.sketch
    return None


def _retains_answers(audited: Sketch, candidate: Sketch, indexes: Sequence[int]) -> bool:
    pairs = list(zip(bytes.fromhex(audited.answers), bytes.fromhex(candidate.answers), strict=False))
    is_retained = [pairs[index][0] == pairs[index][1] for index in indexes if index < len(pairs)]
    return sum(is_retained) >= MIN_DISPUTED_RETENTION * len(is_retained)


def _list_changed_fields(submission: Submission, record: Audit) -> list[str]:
    is_unchanged = {
        "replies": has_audited_replies(submission, record.subject),
        "model": submission.info.model == record.subject.model,
        "name": submission.details.name == record.subject.name,
        "settings": submission.info.settings == record.subject.settings,
    }
    return [field for field, unchanged in is_unchanged.items() if not unchanged]
