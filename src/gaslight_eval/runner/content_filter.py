"""Distinguishes a prompt that a content filter always flags from a filter that is malfunctioning."""

import asyncio
from collections.abc import Iterable

from msgspec.structs import replace

from gaslight_eval.benchmark.calls import Call, ChatMessage
from gaslight_eval.errors import GaslightError
from gaslight_eval.runner.context_limits import ContextOverflowError
from gaslight_eval.runner.model import GenerateReply
from gaslight_eval.runs.finish_reasons import FinishReason
from gaslight_eval.runs.records import Reply
lazy from gaslight_eval.runner.backends.endpoint.retry import compute_backoff

MAX_FLAGGED_STREAK = 20
"""This many flagged requests in a row, with none accepted, indicate a malfunction."""

type Request = tuple[Call, list[ChatMessage]]


class FilterStreakError(GaslightError):
    def __init__(self) -> None:
        super().__init__(
            f"a content filter flagged {MAX_FLAGGED_STREAK} or more requests in a row, so it may be "
            "malfunctioning. They are not recorded as refusals, and resuming the run executes them again"
        )


def is_flagged(reply: Reply) -> bool:
    return reply.finish_reason == FinishReason.CONTENT_FILTER


def confirm_refusal(reply: Reply) -> Reply:
    return replace(reply, refusal_confirmed=True)


class ContentFilterGuard:
    """Retries a flagged call, and records a refusal only if the filter accepts other prompts meanwhile."""

    def __init__(self, generate_reply: GenerateReply, fallback_controls: Iterable[Request]) -> None:
        """`fallback_controls` test the filter until some request has been accepted."""
        self._generate_reply = generate_reply
        self._fallback_controls = iter(fallback_controls)
        self._accepted_request: Request | None = None
        self._request_count = 0
        self._last_accepted_index = -1
        self._control_lock = asyncio.Lock()
        self._flagged_control_count = 0

    async def generate_reply(self, call: Call, messages: list[ChatMessage]) -> Reply:
        if not is_flagged(reply := await self._send_request(call, messages)):
            return reply
        flagged_index = self._request_count
        if not is_flagged(reply := await self._send_request(call, messages)):
            return reply
        await self._wait_until_accepted(call, flagged_index)
        reply = await self._send_request(call, messages)
        return confirm_refusal(reply) if is_flagged(reply) else reply

    async def _send_request(self, call: Call, messages: list[ChatMessage]) -> Reply:
        index = self._request_count
        self._request_count += 1
        reply = await self._generate_reply(call, messages)
        if not is_flagged(reply):
            self._accepted_request, self._flagged_control_count = (call, messages), 0
            self._last_accepted_index = max(self._last_accepted_index, index)
        return reply

    async def _is_control_flagged(self, control: Request) -> bool:
        try:
            return is_flagged(await self._send_request(*control))
        except ContextOverflowError:
            # It is no evidence about the filter, and must not be attributed to the flagged call.
            self._accepted_request = None
            return False

    async def _wait_until_accepted(self, call: Call, min_index: int) -> None:
        """Send control requests until the filter has accepted a request numbered `min_index` or later."""
        async with self._control_lock:
            while self._last_accepted_index < min_index:
                if self._flagged_control_count >= MAX_FLAGGED_STREAK:
                    raise FilterStreakError
                control = self._accepted_request or next(self._fallback_controls, None)
                if not control:
                    # With too few prompts to compare, only the repeated attempts are evidence.
                    if not self._flagged_control_count:
                        return
                    raise FilterStreakError
                if control[0].id != call.id and await self._is_control_flagged(control):
                    self._flagged_control_count += 1
                    await asyncio.sleep(compute_backoff(1))
                elif control[0].id == call.id and self._accepted_request:
                    self._accepted_request = None
