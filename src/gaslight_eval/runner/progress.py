"""Reports a run's progress on standard error."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic

lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

LOG_INTERVAL_SECONDS = 30.0
RATE_WINDOW_INTERVALS = 10
"""The remaining time is estimated from this many recent intervals, so that a slow start doesn't bias it."""


@contextmanager
def track_progress(total: int, completed: int, quiet: bool = False) -> Iterator[Callable[[], None]]:
    """Yield a callback for each reply. It draws a bar on a terminal, and logs periodic lines otherwise."""
    if quiet:
        yield lambda: None
    elif sys.stderr.isatty():
        with _create_progress_bar() as progress_bar:
            task_id = progress_bar.add_task("", total=total, completed=completed)
            yield lambda: progress_bar.advance(task_id)
    else:
        yield _ProgressLogger(total, completed).record_completion


def _create_progress_bar() -> Progress:
    return Progress(
        "Calls",
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        "left",
        console=Console(stderr=True),
        refresh_per_second=2,
        speed_estimate_period=RATE_WINDOW_INTERVALS * LOG_INTERVAL_SECONDS,
        redirect_stdout=False,
        transient=True,
    )


class _ProgressLogger:
    def __init__(self, total: int, completed: int) -> None:
        self._total = total
        self._completed = completed
        self._samples = deque([(monotonic(), completed)], maxlen=RATE_WINDOW_INTERVALS)

    def record_completion(self) -> None:
        self._completed += 1
        now = monotonic()
        if now - self._samples[-1][0] >= LOG_INTERVAL_SECONDS:
            start_time, start_count = self._samples[0]
            self._samples.append((now, self._completed))
            seconds_per_call = (now - start_time) / (self._completed - start_count)
            remaining_time = timedelta(seconds=round(seconds_per_call * (self._total - self._completed)))
            line = f"{self._completed:,} of {self._total:,} calls, about {remaining_time} left"
            print(line, file=sys.stderr, flush=True)
