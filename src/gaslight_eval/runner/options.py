"""Options that control how calls are executed. The CLI imports this module at start-up, so keep it light."""

import math
from dataclasses import dataclass

from gaslight_eval.errors import GaslightError, Parameter

DEFAULT_TIMEOUT_SECONDS = 600.0
MAX_BATCH_REQUESTS = 50_000
"""The OpenAI Batch API's limit on requests per input file."""


@dataclass(frozen=True, kw_only=True)
class ExecutionOptions:
    """How to reach a model and check its replies. Unlike `Settings`, these never change a request body."""

    base_url: str | None = None
    api_key_env: str | None = None
    """The environment variable that holds the API key. None selects OPENAI_API_KEY."""
    concurrency: int | None = None
    """The maximum number of in-flight calls. None selects the backend's default."""
    timeout: float = DEFAULT_TIMEOUT_SECONDS
    allow_cut_off: bool = False
    """Continue even if most replies are truncated at `max_tokens`."""
    check_history: bool = True
    """Abort if token counts show that the server dropped messages."""
    allow_model_change: bool = False
    """Continue a run although its server, served model or weights have changed."""
    quiet: bool = False

    def __post_init__(self) -> None:
        if self.concurrency is not None and self.concurrency < 1:
            raise GaslightError(t"{Parameter('concurrency')} must be >= 1, got {self.concurrency}")
        if not 0 < self.timeout < math.inf:
            raise GaslightError(t"{Parameter('timeout')} must be finite and > 0 seconds, got {self.timeout}")


DEFAULT_OPTIONS = ExecutionOptions()
