"""Progress of long work. The library announces tasks; whoever listens decides how to show them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Listener = Callable[[str, float], AbstractContextManager[Advance]]

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


def task(description: str, total: float) -> AbstractContextManager[Advance]:
    """Announce `total` units of work. The context gives a function to call with units done."""
    listener = _listener.get()
    return listener(description, total) if listener else nullcontext(lambda done: None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the tasks announced inside this context to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
