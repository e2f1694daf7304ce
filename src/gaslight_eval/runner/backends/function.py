"""The backend for a Python function that maps chat messages to reply text."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from gaslight_eval.benchmark.calls import Call, ChatMessage
from gaslight_eval.errors import GaslightError
from gaslight_eval.runs.provenance import Provenance
from gaslight_eval.runs.records import Reply, Settings
from gaslight_eval.text import replace_lone_surrogates

ModelFunction = Callable[[list[ChatMessage]], str | Awaitable[str | None] | None]

# Threads start on demand, so `concurrency` is the effective limit.
_MAX_THREADS = 1024


class FunctionModel:
    def __init__(self, function: ModelFunction, settings: Settings) -> None:
        self._function = function
        self._is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        self._threads: ThreadPoolExecutor | None = None
        self.settings = settings
        self.provenance = Provenance(backend="function").to_entries()
        # A synchronous function may not be thread-safe.
        self.concurrency = 16 if self._is_async else 1

    async def generate_reply(self, call: Call, messages: list[ChatMessage]) -> Reply:
        if self._is_async:
            text = self._function(messages)
        else:
            self._threads = self._threads or ThreadPoolExecutor(_MAX_THREADS)
            text = await asyncio.get_running_loop().run_in_executor(self._threads, self._function, messages)
        if inspect.isawaitable(text):
            text = await text
        if not isinstance(text, str | None):
            raise GaslightError(
                f"the model function must return the reply's text, not a {type(text).__name__}"
            )
        return Reply(call.id, None if text is None else replace_lone_surrogates(str(text)))

    async def close(self) -> None:
        if self._threads:
            self._threads.shutdown(wait=False, cancel_futures=True)
            self._threads = None
