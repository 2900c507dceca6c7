"""Ending a run that takes too long. Nothing else in a study reads the clock.

A thread watches the run and interrupts it. Code that cannot be interrupted holds up that thread
too, so it also tells the parent process how long is left, and the parent kills what stays on.
"""

import math
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from rfcdesign.studies.objectives.recorder import Recorder
from rfcdesign.studies.running.workers import announce_deadline

IDLE_SECONDS = 3600.0


class TimeIsUp(BaseException):
    """Interrupts a run. An optimiser's `except Exception` lets it pass."""


@dataclass(frozen=True)
class TimeLimit:
    seconds: float
    since_last_evaluation: bool  # and else since the start of the run

    @classmethod
    def from_setting(cls, seconds: float | None) -> "TimeLimit":
        """By default a run may take any time, as long as it goes on evaluating."""
        return cls(IDLE_SECONDS, True) if seconds is None else cls(seconds, False)

    @property
    def cause(self) -> str:
        what = "finished no evaluation for" if self.since_last_evaluation else "took more than"
        return f"it {what} {self.seconds:g} s: if it is only slow, give a larger time_limit"


def call_within(limit: TimeLimit, recorder: Recorder, run: Callable[[], None]) -> None:
    """Call `run`. Raises `TimeIsUp` if it passes the limit, even if it swallows that."""
    ended, expired = threading.Event(), threading.Event()
    thread = threading.main_thread()
    can_interrupt = hasattr(signal, "pthread_kill") and threading.current_thread() is thread

    def interrupt(*_: object) -> None:
        if not ended.is_set():
            raise TimeIsUp

    def watch() -> None:
        seen, deadline = 0, time.monotonic() + limit.seconds
        while not ended.wait(min(limit.seconds / 10, 1.0)):
            if limit.since_last_evaluation and recorder.evaluations > seen:
                seen, deadline = recorder.evaluations, time.monotonic() + limit.seconds
                announce_deadline(limit.seconds)
            # After a forked process has failed, the optimiser may wait for it for ever.
            if time.monotonic() > deadline or recorder.forked:
                expired.set()
                recorder.stop()
                if can_interrupt and thread.ident:
                    signal.pthread_kill(thread.ident, signal.SIGUSR2)

    watcher = threading.Thread(target=watch, daemon=True)
    with ExitStack() as cleanup:
        if can_interrupt:
            previous = signal.signal(signal.SIGUSR2, interrupt)
            cleanup.callback(signal.signal, signal.SIGUSR2, previous or signal.SIG_DFL)
        announce_deadline(limit.seconds)
        cleanup.callback(announce_deadline, math.inf)
        watcher.start()
        cleanup.callback(watcher.join)
        cleanup.callback(ended.set)
        try:
            run()
        finally:
            ended.set()
    if expired.is_set():
        raise TimeIsUp
