"""Ending a run's processes, even if the process that started them is killed.

A killed process cannot clean up, but its pipes close. So each process that starts runs tells a
guard through a pipe which of them are in progress, and the guard ends those when the pipe closes.
The guard is this file, run as a script.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import psutil


def end_processes(leader: int) -> None:
    """Kill all that belongs to the session of this process, and all that those have started."""
    members = _members(leader)
    doomed = []
    for pid in members:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            doomed += [process, *process.children(recursive=True)]
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()
    if members and os.name == "posix":
        with suppress(OSError):
            os.killpg(leader, 9)  # for those that were started meanwhile


def is_at_work(leader: int) -> bool:
    """Whether a process in the session of this one is computing, or waiting for a disk."""
    for pid in _members(leader):
        with suppress(psutil.Error):
            if psutil.Process(pid).status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                return True
    return False


def _members(leader: int) -> list[int]:
    return [pid for pid in psutil.pids() if _session_of(pid) == leader]


def _session_of(pid: int) -> int | None:
    try:
        return os.getsid(pid) if os.name == "posix" else pid
    except OSError:
        return None


class Guard:
    """The pipe to a guard. Windows has none."""

    def __init__(self) -> None:
        self._pipe = None
        if os.name == "posix":
            reading, self._pipe = os.pipe()
            self._starter = subprocess.Popen(
                [sys.executable, "-P", __file__],
                stdin=reading,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            os.close(reading)
            self._starter.wait()

    @contextmanager
    def watching(self, leader: int, folder: str | None) -> Iterator[None]:
        """End a run's processes after this context. If it is never left, also remove `folder`."""
        self._tell([leader, True, folder])
        try:
            yield
        finally:
            end_processes(leader)
            self._tell([leader, False, None])

    def _tell(self, message: list[object]) -> None:
        if self._pipe is not None:
            with suppress(BrokenPipeError):  # a guard that was killed must not cost any runs
                os.write(self._pipe, f"{json.dumps(message)}\n".encode())


@cache
def guard_of(pid: int) -> Guard:
    """One for each process, so that a forked one has its own."""
    return Guard()


def _watch() -> None:
    if os.fork():  # As no one's child, it is spared when a worker is killed with all its children.
        return
    folders: dict[int, str | None] = {}
    for leader, in_progress, folder in map(json.loads, sys.stdin):
        if in_progress:
            folders[leader] = folder
        else:
            del folders[leader]
    for leader, folder in folders.items():
        end_processes(leader)
        if folder:
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch()
