"""Runs a coroutine from synchronous code, even if an event loop is already running, as in a notebook."""

import asyncio
import signal
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any


def run_coroutine[T](coroutine: Coroutine[Any, Any, T]) -> T:
    """Run `coroutine` to completion. Ctrl-C cancels it, awaits its cleanup, and raises KeyboardInterrupt."""
    if not _is_event_loop_running():
        return asyncio.run(coroutine)
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)

    async def await_task() -> T:
        return await task

    def run_loop() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(await_task())

    with ThreadPoolExecutor(1) as thread_pool, _use_default_sigint_handler():
        try:
            future = thread_pool.submit(run_loop)
            # On Windows, a wait with no timeout can't be interrupted.
            while not wait([future], timeout=0.2).done:
                pass
        except BaseException:
            with suppress(RuntimeError):  # The loop has just closed.
                loop.call_soon_threadsafe(task.cancel)
            raise
        return future.result()


def _is_event_loop_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


@contextmanager
def _use_default_sigint_handler() -> Iterator[None]:
    """asyncio and Jupyter route SIGINT to their event loop, which can't handle it while it is blocked."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
