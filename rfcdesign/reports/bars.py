"""Progress and the time left, on standard error."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from rfcdesign.core import progress

_QUIET_SECONDS = 0.5  # work that ends sooner gets no bar
_LOG_SECONDS = 15.0  # between lines, where standard error is a file and cannot hold a bar


def progress_bars() -> AbstractContextManager[None]:
    """Show the library's long tasks while inside this context."""
    return progress.listening(_bar if sys.stderr.isatty() else _lines)


@contextmanager
def _bar(description: str, total: float) -> Iterator[progress.Advance]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=math.inf,
    )
    task, start = bar.add_task(escape(description), total=total), time.monotonic()
    bar.advance(task, 0)  # so that the first step already gives a time left
    with ExitStack() as shown:

        def advance(done: float) -> None:
            bar.advance(task, done)
            if not bar.live.is_started and time.monotonic() - start > _QUIET_SECONDS:
                shown.enter_context(bar)

        yield advance


@contextmanager
def _lines(description: str, total: float) -> Iterator[progress.Advance]:
    start = last = time.monotonic()
    finished = 0.0

    def advance(done: float) -> None:
        nonlocal last, finished
        finished += done
        if finished and time.monotonic() - last > _LOG_SECONDS:
            last = time.monotonic()
            left = (last - start) * (total / finished - 1)
            print(
                f"{description}: {finished / total:.0%}, about {left:.0f} s left", file=sys.stderr
            )

    yield advance
