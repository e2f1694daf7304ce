"""Requests one call from a live model, with the retries and probes that the executor and Inspect share."""

from collections.abc import Mapping

from gaslight_eval.benchmark.calls import Call, ChatMessage, build_chat_history
from gaslight_eval.runner.content_filter import ContentFilterGuard
from gaslight_eval.runner.context_limits import (
    ContextOverflowError,
    allows_overflow,
    build_overflow_reply,
    has_overflowed_parent,
)
from gaslight_eval.runner.history.guard import HistoryGuard
from gaslight_eval.runner.messages import build_messages
from gaslight_eval.runner.model import GenerateReply
from gaslight_eval.runs.records import Reply


class CallRequester:
    def __init__(
        self,
        calls: Mapping[str, Call],
        generate_reply: GenerateReply,
        check_history: bool,
        history_texts: Mapping[str, str] | None = None,
    ) -> None:
        """Histories use `history_texts` (by call id) if provided, else the model's own replies."""
        self._history_texts = history_texts
        # Execution starts at the first call, so the last ones are the least related to it.
        controls = (
            (call, self._build_messages(call, {}))
            for call in reversed(list(calls.values()))
            if history_texts is not None or not call.parent
        )
        self._filter_guard = ContentFilterGuard(generate_reply, controls)
        self._history_guard = HistoryGuard(self._filter_guard.generate_reply) if check_history else None

    async def request_reply(self, call: Call, replies: Mapping[str, Reply]) -> Reply:
        if self._history_texts is None and has_overflowed_parent(call, replies):
            return build_overflow_reply(call.id)
        messages = self._build_messages(call, replies)
        try:
            reply = await self._filter_guard.generate_reply(call, messages)
        except ContextOverflowError:
            if not allows_overflow(call):
                raise
            return build_overflow_reply(call.id)
        if not self._history_guard:
            return reply
        own_replies = replies if self._history_texts is None else {}
        return await self._history_guard.verify_reply(call, messages, reply, own_replies)

    def _build_messages(self, call: Call, replies: Mapping[str, Reply]) -> list[ChatMessage]:
        if self._history_texts is None:
            return build_messages(call, replies)
        return build_chat_history(call, self._history_texts)
