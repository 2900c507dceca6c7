"""Carrying out jobs on local processes. A job that crashes or hangs costs only its own result."""

import math
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager
from enum import Enum
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

_ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
_GRACE_SECONDS = 3.0  # for a job to end by itself after its time is up

_parent: Connection | None = None  # in a worker: where it announces deadlines

Result = TypeVar("Result")


class Lost(Enum):
    """Why a job has no result."""

    DIED = "its process died"
    HUNG = "it was killed for passing its time limit"


class Job(NamedTuple, Generic[Result]):
    call: Callable[[], Result]
    fresh: bool = False  # whether it needs a process that has done nothing else


class Execute(Protocol):
    """Gives each job's number and result as it ends."""

    def __call__(
        self, jobs: Sequence[Job[Result]], /
    ) -> Generator[tuple[int, Result | Lost], None, None]: ...


def announce_deadline(seconds_left: float) -> None:
    """From a job: have its worker killed if it is still running then. Infinity cancels that."""
    if _parent is not None:
        _parent.send(seconds_left)


def in_this_process(jobs: Sequence[Job[Result]]) -> Generator[tuple[int, Result], None, None]:
    return ((number, job.call()) for number, job in enumerate(jobs))


@contextmanager
def local_workers(count: int) -> Iterator[Execute]:
    workers = [Worker() for _ in range(count)]
    free: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        free.put(worker)

    def run(number: int, job: Job[Result]) -> tuple[int, Result | Lost]:
        worker = free.get()
        try:
            return number, worker.run(job)
        finally:
            free.put(worker)

    def execute(jobs: Sequence[Job[Result]]) -> Generator[tuple[int, Result | Lost], None, None]:
        threads = ThreadPoolExecutor(count)
        try:
            futures: list[Any] = [threads.submit(partial(run, *job)) for job in enumerate(jobs)]
            for future in as_completed(futures):
                yield future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    try:
        yield execute
    finally:
        for worker in workers:
            worker.close()


class Worker:
    """A pool of one process. In a shared pool, one death would break every job in flight."""

    def __init__(self, idle_seconds: float | None = None) -> None:
        self._idle_seconds = idle_seconds
        self._pool: Any = None
        self._closed = False
        self._lock = threading.RLock()

    def run(self, job: Job[Result]) -> Result | Lost:
        from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

        with self._lock:
            if self._closed:
                return Lost.DIED
            if job.fresh:
                self._kill()
            if self._pool is None:
                self._seconds_left, sender = multiprocessing.Pipe(duplex=False)
                self._pool = ProcessPoolExecutor(
                    1,
                    timeout=self._idle_seconds,
                    initializer=_start_worker,
                    initargs=(os.getpid(), sender),
                    env=_ONE_THREAD,
                )
                self._sender = sender  # so that the pipe stays open
            future = self._pool.submit(job.call)
        deadline = math.inf
        while True:
            done = wait([future], timeout=0.2).done
            while self._seconds_left.poll():
                deadline = time.monotonic() + self._seconds_left.recv() + _GRACE_SECONDS
            if done:
                break
            if time.monotonic() > deadline:
                self._kill()
                return Lost.HUNG
        try:
            result: Result = future.result()
        except BrokenProcessPool:
            self._kill()
            return Lost.DIED
        return result

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._kill()

    def _kill(self) -> None:
        with self._lock:
            if self._pool is not None:
                self._pool.shutdown(kill_workers=True)
            self._pool = None


def _start_worker(parent: int, seconds_left: Connection) -> None:
    """Leave Ctrl-C and standard output to the parent, and do not outlive it."""
    global _parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    _parent = seconds_left

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
