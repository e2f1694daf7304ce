"""Handles requests that exceed a model's limits, on datasets whose prompts are designed to reach them."""

from collections.abc import Mapping

from gaslight_eval.benchmark.calls import Call
from gaslight_eval.runner.model import CallFailed
from gaslight_eval.runs.finish_reasons import FinishReason
from gaslight_eval.runs.records import Reply

MIN_TOKEN_LIMIT = 256
"""A prompt that leaves no room for this many output tokens overflows the context."""


class ContextOverflowError(CallFailed):
    """The prompt exceeds the model's context length."""


def allows_overflow(call: Call) -> bool:
    """Whether `call` is from row format 2, where an overflow is a result. In format 1 it fails the call."""
    return call.row is not None and call.row.answer_format is not None


def build_overflow_reply(call_id: str) -> Reply:
    return Reply(call_id, None, finish_reason=FinishReason.CONTEXT_OVERFLOW.value)


def is_overflow(reply: Reply | None) -> bool:
    return reply is not None and reply.finish_reason == FinishReason.CONTEXT_OVERFLOW


def has_overflowed_parent(call: Call, replies: Mapping[str, Reply]) -> bool:
    return is_overflow(replies.get(call.parent or ""))


def halve_token_limit(token_limit: int | None) -> int | None:
    """The `max_tokens` to try after a server rejected `token_limit`, or None if none is left."""
    return max(token_limit // 2, MIN_TOKEN_LIMIT) if token_limit and token_limit > MIN_TOKEN_LIMIT else None


class TokenLimitSelector:
    """Lowers `max_tokens` for the prompts that are at least as long as one that a server rejected."""

    def __init__(self, max_tokens: int | None) -> None:
        self._max_tokens = max_tokens
        self._shortest_rejected: dict[int | None, int] = {}
        """The prompt's length in characters, by token limit."""

    def select_limit(self, prompt_length: int) -> int | None:
        limit = self._max_tokens
        while prompt_length >= self._shortest_rejected.get(limit, prompt_length + 1):
            limit = halve_token_limit(limit)
        return limit

    def record_rejection(self, prompt_length: int, token_limit: int | None) -> bool:
        """Return whether a limit below `token_limit` is left to try."""
        if not halve_token_limit(token_limit):
            return False
        shortest_length = self._shortest_rejected.get(token_limit, prompt_length)
        self._shortest_rejected[token_limit] = min(shortest_length, prompt_length)
        return True
