"""Executes calls concurrently against a model, appending each reply to a journal as it arrives."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from gaslight_eval.benchmark.calls import Call
from gaslight_eval.errors import GaslightError
from gaslight_eval.runner.async_utils import run_coroutine
from gaslight_eval.runner.checks import ModelChangedError, ReplyMonitor
from gaslight_eval.runner.history.token_counts import DroppedHistoryError, find_suspect_replies
from gaslight_eval.runner.journal import Journal, OversizedReplyError, open_journal, read_journal
from gaslight_eval.runner.model import CallFailed, Model
from gaslight_eval.runner.options import DEFAULT_OPTIONS, ExecutionOptions
from gaslight_eval.runner.progress import track_progress
from gaslight_eval.runner.quarantine import (
    Cause,
    Quarantine,
    quarantine_history_suspects,
    quarantine_subtrees,
)
from gaslight_eval.runner.requester import CallRequester
from gaslight_eval.runner.scheduler import CallScheduler
from gaslight_eval.runs.provenance import Provenance
from gaslight_eval.runs.records import Reply

_MIN_CONSECUTIVE_FAILURES_TO_ABORT = 20
_DRAIN_WARNING_DELAY_SECONDS = 3.0

logger = logging.getLogger(__name__)


def execute_calls(
    calls: Mapping[str, Call],
    model: Model,
    journal_path: Path,
    options: ExecutionOptions = DEFAULT_OPTIONS,
    history_texts: Mapping[str, str] | None = None,
) -> dict[str, Reply]:
    """Return a reply for each of `calls`, executing those missing from `journal_path`. Closes `model`.

    Histories use `history_texts` (by call id) if provided, else the model's own replies. Truncated replies
    never abort execution. Use one journal per model.
    """
    with open_journal(journal_path) as journal:
        CallExecutor(calls, model, journal, replace(options, allow_cut_off=True), history_texts).execute()
        replies = read_journal(journal_path)
    return {call_id: replies[call_id] for call_id in calls}


@dataclass
class CallExecutor:
    """Executes the `calls` missing from `journal`, at most `options.concurrency` at a time."""

    calls: Mapping[str, Call]
    model: Model
    journal: Journal
    options: ExecutionOptions
    history_texts: Mapping[str, str] | None = None
    before_append: Callable[[Reply], None] = lambda reply: None
    served_model: str | None = None
    """The served model of stored replies that don't record theirs."""
    _new_call_ids: set[str] = field(default_factory=set, init=False)
    _failures: list[GaslightError] = field(default_factory=list, init=False)
    _consecutive_failures: int = field(default=0, init=False)
    _fatal_error: Exception | None = field(default=None, init=False)
    """The first exception from the model other than `CallFailed`."""

    def __post_init__(self) -> None:
        options, max_tokens = self.options, self.model.settings.max_tokens
        # An in-process model reports truncation exactly, and never drops history.
        self._is_remote = Provenance.from_entries(self.model.provenance).is_remote
        self._requester = CallRequester(
            self.calls,
            self.model.generate_reply,
            options.check_history and self._is_remote,
            self.history_texts,
        )
        self._monitor = ReplyMonitor(
            self.journal.replies.values(), max_tokens, options.allow_model_change, self.served_model
        )
        self._quarantine = Quarantine(self.journal, options, max_tokens)

    def execute(self) -> None:
        """Execute the calls and close the model. Raises if any call is left without a reply."""
        try:
            run_coroutine(self._dispatch_calls())
        except DroppedHistoryError as error:
            suspect_ids = find_suspect_replies(
                self.calls, self.journal.replies, self._new_call_ids, self.history_texts
            )
            raise quarantine_history_suspects(error, self.journal, suspect_ids, self.calls) from None
        quarantine_subtrees(self.journal, self._monitor.faulty_ids, self.calls, Cause.FAULT)
        if self._fatal_error:
            raise self._fatal_error
        self._monitor.check_faults()
        if missing_count := sum(call_id not in self.journal.replies for call_id in self.calls):
            if not self.options.allow_cut_off:
                self._monitor.check_truncation_rate()
            raise GaslightError(
                t"{self._failures[-1]}. With {len(self._failures):,} failed, {missing_count:,} of "
                t"{len(self.calls):,} calls have no reply; rerun the same command to retry only those"
            )

    async def _dispatch_calls(self) -> None:
        concurrency = self.options.concurrency or self.model.concurrency
        pending_calls = [call for call in self.calls.values() if call.id not in self.journal.replies]
        completed_count = len(self.calls) - len(pending_calls)
        scheduler = CallScheduler(pending_calls, concurrency)
        in_flight_tasks: set[asyncio.Task[None]] = set()
        completed_tasks: asyncio.Queue[asyncio.Task[None]] = asyncio.Queue()
        try:
            with track_progress(len(self.calls), completed_count, self.options.quiet) as advance_progress:
                while True:
                    # After a stop condition, start no tasks but await those in flight, which are billed.
                    while (
                        scheduler and len(in_flight_tasks) < concurrency and not self._must_stop(concurrency)
                    ):
                        task = asyncio.create_task(self._process_call(scheduler.pop_ready_call(), scheduler))
                        task.add_done_callback(completed_tasks.put_nowait)
                        in_flight_tasks.add(task)
                    if not in_flight_tasks:
                        return
                    task = await completed_tasks.get()
                    in_flight_tasks.remove(task)
                    task.result()
                    if self._fatal_error:
                        await _drain_in_flight_tasks(in_flight_tasks)
                        return
                    advance_progress()
        finally:
            for task in in_flight_tasks:
                task.cancel()
            await asyncio.gather(*in_flight_tasks, return_exceptions=True)
            await self.model.close()

    async def _process_call(self, call: Call, scheduler: CallScheduler) -> None:
        try:
            reply = self._quarantine.find_restorable_reply(call) or await self._request_reply(call)
        except DroppedHistoryError:
            raise
        except CallFailed as error:
            self._record_failure(GaslightError(t"call {call.id} failed: {error}"))
            return
        except Exception as error:
            self._fatal_error = self._fatal_error or error
            return
        self.before_append(reply)
        try:
            self.journal.append(reply)
        except OversizedReplyError as error:
            self._record_failure(error)
            return
        self._monitor.record_reply(reply, self.journal.replies[call.id].text or "")
        # A refusal that already stopped the run once is accepted, or the run could never complete.
        if not (reply.refusal_confirmed and self._quarantine.count_withdrawals(call.id, Cause.FAULT)):
            self._monitor.record_refusal_streak(reply)
        self._consecutive_failures = 0
        self._new_call_ids.add(call.id)
        scheduler.mark_completed(call, defer_children=self.journal.visible_replies.is_undecided(call.id))

    async def _request_reply(self, call: Call) -> Reply:
        reply = await self._requester.request_reply(call, self.journal.replies)
        if self._is_remote:
            reply = self._monitor.normalize_reply(reply)
        try:
            self._monitor.check_served_model(reply)
        except ModelChangedError:
            self.journal.append_to_quarantine(reply, Cause.SERVED_MODEL)
            raise
        return reply

    def _record_failure(self, error: GaslightError) -> None:
        self._failures.append(error)
        self._consecutive_failures += 1

    def _must_stop(self, concurrency: int) -> bool:
        max_failures = max(_MIN_CONSECUTIVE_FAILURES_TO_ABORT, concurrency)
        is_limit_too_low = self._monitor.is_mostly_truncated and not self.options.allow_cut_off
        return self._consecutive_failures >= max_failures or is_limit_too_low or bool(self._monitor.fault)


async def _drain_in_flight_tasks(tasks: set[asyncio.Task[None]]) -> None:
    if tasks:
        _, slow_tasks = await asyncio.wait(tasks, timeout=_DRAIN_WARNING_DELAY_SECONDS)
        if slow_tasks:
            logger.warning(
                "Stopping after %d in-flight calls complete; Ctrl-C cancels them.", len(slow_tasks)
            )
    await asyncio.gather(*tasks)
