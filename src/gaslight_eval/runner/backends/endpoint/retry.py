"""The retry policy for endpoint requests: exponential backoff with jitter, and a timeout on rate limits."""

import logging
import random
from dataclasses import dataclass
from time import monotonic

from gaslight_eval.errors import GaslightError
from gaslight_eval.runner.backends.endpoint.errors import RATE_LIMIT_ERROR_TYPES, ErrorType, RequestError

MAX_ATTEMPTS = 5
"""Per call, for transient errors. Rate limit errors don't count toward it."""
INITIAL_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 30.0
RATE_LIMIT_TIMEOUT_SECONDS = 900.0
"""Abort after this many seconds of continuous rate limiting, which indicates a daily quota."""
QUOTA_TIMEOUT_SECONDS = 75.0
"""The same for `QUOTA_OR_RATE_LIMIT`: a per-minute limit has reset by then."""
MAX_CONSECUTIVE_UNUSABLE_RESPONSES = 2
"""Abort at this count, since each is billed. A single one fails only its call."""

logger = logging.getLogger(__name__)


def compute_backoff(error_count: int) -> float:
    exponential_delay = INITIAL_BACKOFF_SECONDS * 2.0 ** min(error_count - 1, 16)
    return min(MAX_BACKOFF_SECONDS, exponential_delay) * random.uniform(0.75, 1)


@dataclass
class RetryState:
    """The errors that one call has received."""

    transient_count: int = 0
    rate_limit_count: int = 0

    def get_retry_delay(self, error: RequestError) -> float | None:
        """Count `error` and return the seconds to wait before a retry, or None not to retry."""
        if error.error_type in RATE_LIMIT_ERROR_TYPES:
            self.rate_limit_count += 1
            # The rate limiter applies `retry_after` to all calls.
            return 0 if error.retry_after else compute_backoff(self.rate_limit_count)
        if error.error_type in (ErrorType.TRANSIENT, ErrorType.TIMEOUT):
            self.transient_count += 1
            return compute_backoff(self.transient_count) if self.transient_count < MAX_ATTEMPTS else None
        return None


@dataclass
class RateLimitTimer:
    """Measures for how long every response from `host` has been a rate limit error."""

    host: str
    started_at: float | None = None

    def record_success(self) -> None:
        self.started_at = None

    def check_timeout(self, error: RequestError) -> None:
        now, retry_after = monotonic(), error.retry_after or 0
        if self.started_at is None:
            self.started_at = now
            if 10 <= retry_after <= RATE_LIMIT_TIMEOUT_SECONDS:
                logger.warning("Rate limited: waiting %.0f s, as Retry-After requests.", retry_after)
        if (
            error.error_type is ErrorType.QUOTA_OR_RATE_LIMIT
            and now - self.started_at > QUOTA_TIMEOUT_SECONDS
        ):
            raise GaslightError(f"{self.host} reports that the account has no quota left ({error.message})")
        if now - self.started_at + retry_after > RATE_LIMIT_TIMEOUT_SECONDS:
            raise GaslightError(
                f"{self.host} is rate limiting for over {RATE_LIMIT_TIMEOUT_SECONDS / 60:.0f} minutes; "
                f"the same command resumes later ({error.message})"
            )
