"""Messages and progress bars, on standard error."""

import ctypes
import os
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stdout

import typer

from rfcdesign.core import progress
from rfcdesign.core.errors import RfcError, visible

_QUIET_SECONDS = 0.5  # work that ends sooner gets no bar
_LOG_SECONDS = 15.0  # between lines, where standard error is a file and cannot hold a bar


def say(message: str) -> None:
    """One line. A control character from a user's file is shown, not obeyed."""
    print(visible(message), file=sys.stderr)


@contextmanager
def users_code() -> Iterator[None]:
    """While a user's code may run, all that it prints, and its traceback, go to standard error."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    except RfcError:
        raise
    except (Exception, SystemExit):  # status 1 would read as a verdict, and 0 as success
        traceback.print_exc()
        raise typer.Exit(2) from None
    finally:
        sys.stdout.flush()
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)


def progress_bars() -> AbstractContextManager[None]:
    """Show the library's long tasks while inside this context."""
    return progress.listening(_bar if sys.stderr.isatty() else _lines)


@contextmanager
def _bar(description: str, total: float) -> Iterator[progress.Advance]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, start = bar.add_task(escape(description), total=total), time.monotonic()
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
            say(f"{description}: {finished / total:.0%}, about {left:.0f} s left")

    yield advance
