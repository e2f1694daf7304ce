"""The run directory: locks the journal, withdraws stale replies and keeps `run.json` accurate."""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from gaslight_eval.benchmark.calls import Call, QualifiedIds
from gaslight_eval.benchmark.releases import list_versions
from gaslight_eval.benchmark.schema import SIZES, Size
from gaslight_eval.errors import GaslightError
from gaslight_eval.runner.checks import ModelChangedError
from gaslight_eval.runner.compatibility import (
    NEW_DIRECTORY_ADVICE,
    check_model_and_dataset,
    read_stored_info,
    reconcile_settings,
)
from gaslight_eval.runner.context_limits import build_overflow_reply, is_overflow
from gaslight_eval.runner.journal import Journal, open_journal, read_journal
from gaslight_eval.runner.model_identity import check_same_model
from gaslight_eval.runner.quarantine import Cause, include_descendants, quarantine_subtrees
from gaslight_eval.runner.run_spec import RunSpec, mask_settings, select_run_calls
from gaslight_eval.runner.stale_replies import find_faulty_ids
from gaslight_eval.runs.call_selection import select_calls
from gaslight_eval.runs.provenance import Provenance, merge_provenance
from gaslight_eval.runs.reader import get_epoch_limit, iter_replies
from gaslight_eval.runs.records import (
    REPLIES_FILENAME,
    RUN_INFO_FILENAME,
    Reply,
    RunInfo,
    Settings,
)
from gaslight_eval.runs.reply_faults import is_majority
from gaslight_eval.runs.scope import Scope, merge_scopes
from gaslight_eval.storage.json_io import read_json, write_json
from gaslight_eval.text import format_count, slugify_text

BATCH_JOB_PATH = Path("batch", "job.json")
"""Relative to a run directory. Exists while a Batch API job is pending."""
BATCH_PLAN_PATH = BATCH_JOB_PATH.with_name("plan.json")

_MAX_DIRECTORY_NAME_LENGTH = 120

logger = logging.getLogger(__name__)


@dataclass
class RunDirectory:
    """A locked run directory, created by `open_run_directory`."""

    spec: RunSpec
    journal: Journal
    settings: Settings
    """`spec.settings` with the adaptations that a server forced earlier in this run."""
    info: RunInfo
    stored_provenance: Provenance
    """That of the replies in the journal and its quarantine file, when the directory was opened."""

    def count_missing_calls(self) -> int:
        return len(self.spec.calls.keys() - self.journal.replies.keys())

    def get_all_calls(self) -> Mapping[str, Call]:
        """Every call that the journal may have a reply to: the whole dataset, in each recorded epoch."""
        scope = Scope(epochs=get_epoch_limit(self.info))
        return select_calls(self.spec.dataset, "full", None, scope, self.settings.system_prompt or None)

    def quarantine_subtrees(self, call_ids: Collection[str], cause: Cause) -> None:
        """Withdraw the replies to `call_ids` and to their descendants, including those outside `spec`."""
        if call_ids:
            quarantine_subtrees(self.journal, call_ids, self.get_all_calls(), cause)

    def warn_if_incomplete(self) -> None:
        """Call this when `spec` is complete. `run.json` has the widest size, subset and epochs requested."""
        info = self.info
        calls = select_run_calls(self.spec.dataset, info.size, info.get_scope(), info.settings)
        if missing_count := len(calls.keys() - self.journal.replies.keys()):
            logger.warning(
                "With its earlier commands, %s spans %s, %s, %s, and lacks %s of those calls. "
                "Scoring it as a whole needs them.",
                self.spec.path,
                info.size,
                info.get_scope().describe_subset(),
                format_count(get_epoch_limit(info), "epoch"),
                f"{missing_count:,}",
            )

    def check_identity(self, current: Provenance, allow_model_change: bool) -> None:
        """Raise if `current` identifies a different server or weights from those of the stored replies."""
        # An interrupted run of an earlier version has no `served_model`, and could resume on another port.
        ignore_port = not self.stored_provenance.served_model and bool(self.count_missing_calls())
        try:
            if not allow_model_change:
                check_same_model(self.stored_provenance, current, ignore_port and bool(self.journal.replies))
        except ModelChangedError as error:
            if self.journal.replies:
                raise GaslightError(t"{self.spec.path}: {error}") from None
            self.journal.archive_quarantine()

    def quarantine_faulty_replies(self) -> None:
        """Withdraw the stored replies that are due to a server fault, to execute their calls again."""
        replies: Mapping[str, Reply] = self.journal.replies
        # The journal omits hidden reasoning, which distinguishes a fault from an empty reply.
        if is_majority(sum(not reply.text for reply in replies.values()), len(replies)):
            replies = read_journal(self.journal.path)
        faulty_ids = find_faulty_ids(replies) & self.spec.calls.keys()
        self.quarantine_subtrees(faulty_ids, Cause.FAULT)

    def find_overflowed_ids(self) -> set[str]:
        return {call_id for call_id in self.spec.calls if is_overflow(self.journal.replies.get(call_id))}

    @contextmanager
    def withdraw_overflowed_replies(self) -> Iterator[None]:
        """Execute the overflowed calls again within the block, because the context may have been enlarged.

        They are restored if the block stores no reply, so an unreachable server leaves a run complete.
        """
        call_ids, journal = self.find_overflowed_ids(), self.journal
        self.quarantine_subtrees(call_ids, Cause.CONTEXT_OVERFLOW)
        initial_count = len(journal.replies)
        try:
            yield
        finally:
            if len(journal.replies) == initial_count:
                for call_id in self.spec.calls:
                    if call_id in call_ids and call_id not in journal.replies:
                        journal.append(build_overflow_reply(call_id))

    def check_no_pending_batch(self) -> None:
        _check_no_pending_batch(self.spec.path)

    def update_info(self, settings: Settings, provenance: Provenance) -> None:
        """Write `run.json`. Call this before appending a reply whose `settings` or `provenance` are new."""
        has_replies = bool(self.journal.replies)
        if has_replies and settings.temperature != self.info.settings.temperature:
            raise GaslightError(
                t"the server now rejects the temperature of the replies in {self.spec.path}; "
                t"{NEW_DIRECTORY_ADVICE}"
            )
        entries = merge_provenance(self.info.provenance, provenance, keep_earlier=has_replies)
        self.info = replace(self.info, settings=mask_settings(settings), provenance=entries)
        write_json(self.spec.path / RUN_INFO_FILENAME, self.info)


@contextmanager
def open_run_directory(spec: RunSpec) -> Iterator[RunDirectory]:
    """Lock the directory at `spec.path`, and check that any run in it can be resumed as `spec`."""
    read_stored_info(spec)
    with open_journal(spec.path / REPLIES_FILENAME, QualifiedIds(spec.dataset.get_calls())) as journal:
        # Read again, because another process may have written before the lock was acquired.
        if journal.replies and (stored_info := read_stored_info(spec)):
            yield _resume_run(spec, journal, stored_info)
        else:
            yield _start_run(spec, journal)


def get_default_run_path(name: str) -> Path:
    return Path("runs", slugify_text(name, "._").strip("-.")[-_MAX_DIRECTORY_NAME_LENGTH:] or "model")


class _PlannedDataset(Struct):
    dataset: str | None = None


def find_recorded_release(path: Path) -> str | None:
    """The release of the run or batch plan in `path`. It has priority over the newest release."""
    with suppress(GaslightError, OSError):
        if (path / REPLIES_FILENAME).is_file() and (path / REPLIES_FILENAME).stat().st_size:
            version = read_json(path / RUN_INFO_FILENAME, RunInfo).dataset_version
        else:
            version = read_json(path / BATCH_PLAN_PATH, _PlannedDataset).dataset or ""
        return version if version in list_versions() else None
    return None


def find_smaller_stored_size(spec: RunSpec) -> Size | None:
    """The size of the stored run, if `spec.size` adds calls to it."""
    info = read_stored_info(spec)
    return (
        info.size
        if info and len(spec.dataset.get_calls(info.size)) < len(spec.dataset.get_calls(spec.size))
        else None
    )


def read_completed_replies(spec: RunSpec) -> dict[str, Reply]:
    """The replies, without reasoning, that resuming as `spec` would keep. Locks and writes nothing."""
    if not (stored_info := read_stored_info(spec)):
        return {}
    records = iter_replies(spec.path / REPLIES_FILENAME, lambda error: None)
    replies = {reply.call: reply.strip_reasoning() for _, reply in records}
    _, truncated_ids = reconcile_settings(spec, stored_info, replies)
    stale_ids = (
        truncated_ids | find_faulty_ids(replies) | {key for key in replies if is_overflow(replies[key])}
    )
    return {key: replies[key] for key in replies.keys() - include_descendants(stale_ids, spec.calls)}


def _build_run_info(spec: RunSpec) -> RunInfo:
    provenance = Provenance(
        package_version=version("gaslight-eval"),
        started=f"{datetime.now(UTC):%F}",
        model_id=None if spec.model_id == spec.name else spec.model_id,
    )
    return RunInfo(
        model=spec.name,
        dataset_version=spec.dataset.manifest.version,
        dataset_sha256=spec.dataset.manifest.sha256,
        size=spec.size,
        scope=spec.scope,
        settings=mask_settings(spec.settings),
        provenance=provenance.to_entries(),
    )


def _check_no_pending_batch(path: Path) -> None:
    if (job_path := path / BATCH_JOB_PATH).exists():
        raise GaslightError(
            f"{path} has a pending batch job, whose calls would be billed twice. Collect it "
            f"with `gaslight-eval batch run`, or delete {job_path} to abandon it"
        )


def _start_run(spec: RunSpec, journal: Journal) -> RunDirectory:
    """A run with no replies accepts any `spec`, but restores quarantined replies only for the same one."""
    stored_provenance = Provenance()
    try:
        stored_info = read_json(spec.path / RUN_INFO_FILENAME, RunInfo)
        check_model_and_dataset(spec, stored_info)
        reconcile_settings(spec, stored_info, {})
        stored_provenance = stored_info.get_provenance()
    except GaslightError, FileNotFoundError:
        journal.archive_quarantine()
    return RunDirectory(spec, journal, spec.settings, _build_run_info(spec), stored_provenance)


def _resume_run(spec: RunSpec, journal: Journal, stored_info: RunInfo) -> RunDirectory:
    settings, stale_ids = reconcile_settings(spec, stored_info, journal.replies)
    info = replace(
        stored_info,
        dataset_version=spec.dataset.manifest.version,
        size=max(stored_info.size, spec.size, key=SIZES.index),
        scope=merge_scopes(spec.dataset, stored_info.get_scope(), spec.scope),
        settings=mask_settings(settings),
    )
    directory = RunDirectory(spec, journal, settings, info, stored_info.get_provenance())
    if stale_ids:
        directory.check_no_pending_batch()
        directory.quarantine_subtrees(stale_ids, Cause.TRUNCATED)
    # A wider run is recorded with its first reply, so that a failed start leaves a complete run complete.
    if stale_ids or (info != stored_info and not directory.count_missing_calls()):
        write_json(spec.path / RUN_INFO_FILENAME, info)
    return directory
