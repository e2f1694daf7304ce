"""The interface that every backend implements."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from gaslight_eval.benchmark.calls import Call, ChatMessage
from gaslight_eval.errors import GaslightError
from gaslight_eval.runs.records import Reply, Settings

type GenerateReply = Callable[[Call, list[ChatMessage]], Awaitable[Reply]]


class CallFailed(GaslightError):
    """One call produced no reply. The run continues, and resuming it retries the call."""

    def __init__(self, message: object = "") -> None:
        super().__init__(t"{message}")


class Model(Protocol):
    """A backend. It raises `CallFailed` to fail one call, and `GaslightError` to abort the run."""

    @property
    def concurrency(self) -> int:
        """The default maximum number of in-flight calls."""

    @property
    def settings(self) -> Settings:
        """The effective settings, which change when a server rejects a request field."""

    @property
    def provenance(self) -> dict[str, str]:
        """The `Provenance` entries needed to reproduce the run. Never a secret or a local path."""

    async def generate_reply(self, call: Call, messages: list[ChatMessage]) -> Reply: ...

    async def close(self) -> None: ...
