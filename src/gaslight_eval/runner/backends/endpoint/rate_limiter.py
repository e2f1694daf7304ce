"""Adaptive concurrency limit: multiplicative decrease on a rate limit, additive increase on success."""

import asyncio
import math
from collections import deque
from contextlib import suppress
from time import monotonic

from gaslight_eval.runner.model import CallFailed

_LIMIT_INCREMENT = 0.1
"""Added per success: about 10% per window of `limit` requests, so a halved limit recovers in 7 windows."""


class RateLimiter:
    def __init__(self) -> None:
        self.limit = math.inf
        self._active_count = 0
        self._waiters: deque[asyncio.Future[None]] = deque()
        self._paused_until = self._last_decrease_time = -math.inf
        self._closed = asyncio.Event()

    async def acquire_slot(self) -> float:
        """Wait for a free slot and return the time of acquisition. Pair it with `release_slot`."""
        while not self._closed.is_set():
            if (pause_seconds := self._paused_until - monotonic()) > 0:
                await self.sleep_unless_closed(pause_seconds)
            elif self._active_count + 1 > self.limit:
                self._waiters.append(waiter := asyncio.get_running_loop().create_future())
                await waiter
            else:
                self._active_count += 1
                return monotonic()
        raise CallFailed("the run is stopping")

    async def sleep_unless_closed(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._closed.wait(), seconds)

    def close(self) -> None:
        """Make every current and future `acquire_slot` raise CallFailed."""
        self._closed.set()
        self.limit = math.inf
        self._notify_waiters()

    def release_slot(self) -> None:
        self._active_count -= 1
        self._notify_waiters()

    def _notify_waiters(self) -> None:
        free_slot_count = self.limit - self._active_count
        while self._waiters and free_slot_count >= 1:
            if not (waiter := self._waiters.popleft()).done():
                waiter.set_result(None)
                free_slot_count -= 1

    def record_success(self) -> None:
        self.limit += _LIMIT_INCREMENT

    def record_rate_limit(self, acquired_at: float, pause_seconds: float) -> None:
        """Halve `limit` once per burst of rate limit errors, and delay all requests by `pause_seconds`."""
        now = monotonic()
        if acquired_at > self._last_decrease_time:
            self._last_decrease_time = now
            self.limit = max(1.0, min(self.limit, self._active_count) / 2)
        self._paused_until = max(self._paused_until, now + pause_seconds)
