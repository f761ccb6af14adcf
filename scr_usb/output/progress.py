"""What a command shows: its progress on standard error, and its result on standard output."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from scr_usb.output.markup import terminal_lines

_SECONDS_BETWEEN_LINES = 60
_seconds_in_closed_bars = 0.0
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_tick = ContextVar[Callable[[float], None] | None]("tick", default=None)
"""While an outer bar stands for those inside, it is told each share of theirs that is done."""


def say(message: str) -> None:
    _console.print(terminal_lines(message))


def detail(message: str) -> None:
    """Left out while an outer bar stands for the whole."""
    if not _tick.get():
        say(message)


def show(result: object) -> None:
    """What a command has found. It alone goes to standard output."""
    print(terminal_lines(str(result)))


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


@contextmanager
def bar(title: str, total: int, done: int = 0) -> Iterator[Callable[[float], None]]:
    """Yield `advance(amount)`. In a log file, where a bar cannot redraw, print a line a minute."""
    if tick := _tick.get():
        yield lambda amount: tick(amount / max(total, 1))
        return
    global _seconds_in_closed_bars
    started, gained = _clock(), 0.0

    def advance(amount: float) -> None:
        nonlocal gained
        gained += amount
        # From the mean pace: rich's own estimate is wild when work arrives in batches.
        left = (_clock() - started) * (total - done - gained) / max(gained, 1)
        draw(title, (done + gained) / max(total, 1), left)

    with _display(title if total else None) as draw:
        yield advance
    _seconds_in_closed_bars += _clock() - started


def _clock() -> float:
    """Other work inside a bar, such as a teacher's in mid-training, says nothing of its pace."""
    return time.monotonic() - _seconds_in_closed_bars


@contextmanager
def parts(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """One bar in place of one for each part. Yield `begin(size)`, to be called for each part."""
    size = left = 0.0

    def tick(share: float) -> None:
        nonlocal left
        amount = min(left, share * size)
        left -= amount
        advance(amount)

    def begin(next_size: int) -> None:
        nonlocal size, left
        tick(1)
        size = left = next_size

    with bar(title, total) as advance, _tick.set(tick):
        yield begin
        tick(1)


@contextmanager
def stages(estimates: Sequence[float]) -> Iterator[Callable[[str], None]]:
    """One bar in place of all those inside. Yield `begin(title)`, to be called for each stage.

    The estimates are in seconds, and a stage that runs over corrects those after it.
    """
    starts: list[float] = []
    titles: list[str] = []
    share, drawn_at = 0.0, time.monotonic()

    def tick(_: float = 0) -> None:
        nonlocal share, drawn_at
        now, at = time.monotonic(), len(starts) - 1
        pace = max(0.5, (starts[-1] - starts[0]) / sum(estimates[:at])) if at else 1
        here = max(0, pace * estimates[at] - (now - starts[-1]))
        pace = max(pace, (now - starts[0]) / sum(estimates[: at + 1]))
        left = here + pace * sum(estimates[at + 1 :])
        # The rest of the bar stands for the time left, so a new estimate never moves it back.
        share += (1 - share) * (now - drawn_at) / (now - drawn_at + left + 1e-9)
        drawn_at = now
        draw(titles[-1], share, left)

    def begin(title: str) -> None:
        starts.append(time.monotonic())
        titles.append(f"{len(starts)}/{len(estimates)} {title}")
        if not _console.is_terminal:
            say(titles[-1])
        tick()

    with _display("") as draw, _tick.set(tick):
        yield begin


@contextmanager
def _display(title: str | None) -> Iterator[Callable[[str, float, float], None]]:
    """Yield `draw(title, share done, seconds left)`. Without a title, no bar is shown."""
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), "{task.fields[status]}")
    display = Progress(*columns, console=_console, refresh_per_second=2)
    task, last_line = display.add_task(title or "", total=1, status=""), time.monotonic()

    def draw(title: str, share: float, left: float) -> None:
        nonlocal last_line
        status = f"{share:.0%}, {duration(left)} left"
        display.update(task, completed=share, description=title, status=status)
        if not _console.is_terminal and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            say(f"{title}: {status}")
            last_line = time.monotonic()

    with display if _console.is_terminal and title is not None else nullcontext():
        yield draw


@contextmanager
def counter(what: str) -> Iterator[Callable[[int], None]]:
    """As `bar`, for work whose size is not known."""
    count, last_line = 0, time.monotonic()

    def advance(amount: int) -> None:
        nonlocal count, last_line
        count += amount
        status.update(f"{count:,} {what}")
        if not _console.is_terminal and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            say(f"{count:,} {what}")
            last_line = time.monotonic()

    with _console.status(f"0 {what}") as status:
        yield advance
