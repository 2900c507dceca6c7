"""Messages, and the output of users' code, on standard error."""

import ctypes
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import typer

from rfcdesign.core.errors import RfcError, visible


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
