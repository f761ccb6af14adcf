"""What a long command shows while it works. All of it goes to standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import Progress, TextColumn, TimeElapsedColumn

_SECONDS_BETWEEN_LINES = 60
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    _console.print(message)


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


@contextmanager
def bar(title: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield `advance(amount)`. In a log file, where a bar cannot redraw, print a line a minute."""
    columns = (*Progress.get_default_columns(), TextColumn("left, after"), TimeElapsedColumn())
    display = Progress(
        *columns,
        console=_console,
        disable=not _console.is_terminal,
        refresh_per_second=2,
        speed_estimate_period=600,
    )
    task = display.add_task(title, total=total, completed=done)
    last_line = time.monotonic()

    def advance(amount: int) -> None:
        nonlocal last_line
        display.advance(task, amount)
        state = display.tasks[0]
        due = time.monotonic() - last_line > _SECONDS_BETWEEN_LINES
        if display.disable and due and state.time_remaining:
            say(f"{title}: {state.percentage:.0f}%, {duration(state.time_remaining)} left")
            last_line = time.monotonic()

    display.start()
    try:
        yield advance
    finally:
        display.live.stop()
