"""Progress of long work. The library announces tasks, and one line on standard error shows them.

By default the line appears only in a terminal or a notebook. `shown` also writes it to a log.
"""

import multiprocessing
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from rfcdesign.core.errors import visible

Advance = Callable[[float], None]
Listener = Callable[[str, float], AbstractContextManager[Advance]]

_REDRAW_SECONDS = 0.5  # work that ends sooner shows nothing
_LOG_SECONDS = 15.0  # between lines, where standard error is a file
# The first steps bear the start of workers and compilers, so they cannot foretell the time left.
_TELLING_STEPS, _TELLING_SHARE = 30, 0.1  # either is enough

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)
_thread = threading.local()  # its `tasks` are those in progress, from the outermost


def task(description: str, total: float) -> AbstractContextManager[Advance]:
    """Announce `total` units of work. The context gives a function to call with units done."""
    listener = _listener.get() or (_show if _is_watched() else _ignore)
    return listener(description, total)


def shown(wanted: bool = True) -> AbstractContextManager[None]:
    """Show the tasks inside this context wherever standard error goes, or not even by default."""
    return listening(_show if wanted else _listener.get() or _ignore)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the tasks announced inside this context to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def _is_watched() -> bool:
    """Workers stay silent, since their lines would overwrite each other."""
    in_main_process = multiprocessing.current_process().name == "MainProcess"
    return (
        in_main_process and threading.current_thread() is threading.main_thread() and _is_screen()
    )


def _is_screen() -> bool:
    """Whether standard error is a terminal or a notebook's cell, where a line can be redrawn."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


def _ignore(description: str, total: float) -> AbstractContextManager[Advance]:
    return nullcontext(lambda units: None)


@contextmanager
def _show(description: str, total: float) -> Iterator[Advance]:
    """Only the outermost task has a line, so that the figure on it never starts again."""
    open_tasks: list[_Task] = vars(_thread).setdefault("tasks", [])
    line, depth = _Line(description), len(open_tasks)
    if open_tasks:
        open_tasks.append(open_tasks[-1].part(description, total))
    else:
        open_tasks.append(_Task(description, total, line.show))
    try:
        yield open_tasks[-1].advance
    finally:
        del open_tasks[depth:]
        line.erase()


class _Task:
    """Counts units of work, and reports the share that is done, which never falls."""

    def __init__(self, description: str, total: float, report: Callable[[float], None]) -> None:
        self._description, self._total, self._report = description, total, report
        self._units = self._share = 0.0

    def advance(self, units: float) -> None:
        self._units += units
        self._reach(self._units)

    def part(self, description: str, total: float) -> "_Task":
        """A task within this one. Under the same description it counts the same units.

        Under another, it is taken for the work behind this task's next unit.
        """
        if description == self._description:
            return self
        return _Task(description, total, lambda share: self._reach(self._units + share))

    def _reach(self, units: float) -> None:
        self._share = max(self._share, units / self._total if units < self._total else 1)
        self._report(self._share)


class _Line:
    """The share of a task that is done, and the time left."""

    def __init__(self, description: str) -> None:
        self._description = visible(description)
        self._started = self._written = time.monotonic()
        self._on_screen = _is_screen()
        self._length = self._steps = 0

    def show(self, share: float) -> None:
        now = time.monotonic()
        self._steps += 1
        if now - self._written < (_REDRAW_SECONDS if self._on_screen else _LOG_SECONDS):
            return
        self._written = now
        text = f"{self._description}: {share:.0%}"
        if share >= _TELLING_SHARE or (share and self._steps >= _TELLING_STEPS):
            text += f", about {_duration((now - self._started) * (1 / share - 1))} left"
        if self._on_screen:
            text = text.ljust(self._length)[: shutil.get_terminal_size().columns - 1]
            self._length = len(text)
            print(f"\r{text}", end="", file=sys.stderr, flush=True)
        else:
            print(text, file=sys.stderr)

    def erase(self) -> None:
        if self._length:
            print(f"\r{' ' * self._length}\r", end="", file=sys.stderr, flush=True)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
