"""Carrying out jobs on local processes or a Dask cluster. A job that kills its process is lost."""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import partial
from itertools import islice
from queue import SimpleQueue
from typing import Any

from rfcdesign.core.errors import RfcError, whole_number
from rfcdesign.studies.extras import require
from rfcdesign.studies.fingerprints import in_library

Job = Callable[[], Any]
# Gives each job's number and result as it ends. The result is None if its process died.
Execute = Callable[[Sequence[Job]], Generator[tuple[int, Any], None, None]]

_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
_MOST_WORKERS = 1024
_DASK_WINDOW = 2000  # jobs on the scheduler at one time
_CONNECT_SECONDS = 10


class Parcel:
    """An object for jobs to use. If it `travels` it is pickled once, and each job gets a copy."""

    def __init__(self, content: Any, label: str, travels: bool) -> None:
        import cloudpickle

        self._label, self._travels = label, travels
        self._folders = [path for path in sys.path if path and not in_library(path)]
        try:
            self._content = cloudpickle.dumps(content) if travels else content
        except Exception as error:
            raise RfcError(
                f"{label} cannot be sent to another process ({error}): make what cannot be "
                "pickled inside the function, or run in this process with workers 0"
            ) from error

    def opened(self) -> Any:
        if not self._travels:
            return self._content
        sys.path.extend(folder for folder in self._folders if folder not in sys.path)
        try:
            return pickle.loads(self._content)
        except Exception as error:
            raise RfcError(
                f"a worker cannot load {self._label} ({error}): install what it imports there"
            ) from error


@contextmanager
def executor(workers: int | None, scheduler: str | None) -> Iterator[Execute]:
    """All cores by default; this process alone for 0 workers; or the cluster at `scheduler`."""
    if scheduler is not None:
        if workers is not None:
            raise RfcError("both workers and scheduler are given: a cluster has its own workers")
        with _connected(scheduler) as client:
            try:
                yield partial(_on_cluster, client)
            except Exception as error:
                if client.status == "running" and not isinstance(error, CancelledError):
                    raise
                raise RfcError(
                    f"the Dask scheduler at {scheduler} was lost, or cancelled the runs: start "
                    "it again; a study that has a folder resumes from its finished runs"
                ) from error
    elif workers is not None and whole_number("workers", workers, 0, _MOST_WORKERS) == 0:
        yield lambda jobs: ((number, job()) for number, job in enumerate(jobs))
    else:
        from joblib import cpu_count

        lanes = [_Lane() for _ in range(workers or cpu_count())]
        try:
            yield partial(_on_lanes, lanes)
        finally:
            for lane in lanes:
                lane.close()


class _Lane:
    """A pool of one process. In a shared pool, one death would break every job in flight."""

    def __init__(self) -> None:
        self._pool: Any = None
        self._closed = False
        self._lock = threading.Lock()

    def run(self, job: Job) -> Any:
        from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

        with self._lock:
            if self._closed:
                return None
            self._pool = self._pool or ProcessPoolExecutor(
                1, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD
            )
            future = self._pool.submit(job)
        try:
            return future.result()
        except BrokenProcessPool:
            with self._lock:
                self._pool = None
            return None

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._pool:
                self._pool.shutdown(kill_workers=True)


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C and standard output to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    sys.stdout = sys.stderr

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def _on_lanes(lanes: list[_Lane], jobs: Sequence[Job]) -> Generator[tuple[int, Any], None, None]:
    free: SimpleQueue[_Lane] = SimpleQueue()
    for lane in lanes:
        free.put(lane)

    def run(number: int) -> tuple[int, Any]:
        lane = free.get()
        try:
            return number, lane.run(jobs[number])
        finally:
            free.put(lane)

    threads = ThreadPoolExecutor(len(lanes))
    try:
        for future in as_completed([threads.submit(run, number) for number in range(len(jobs))]):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _connected(address: str) -> Any:
    require("distributed", "dask")
    from distributed import Client

    if not isinstance(address, str) or not address.strip():
        raise RfcError(f"scheduler is {address!r}: give an address such as tcp://host:8786")
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RfcError(
            f"cannot reach a Dask scheduler at {address} ({error}): start one, or check the address"
        ) from error


def _on_cluster(client: Any, jobs: Sequence[Job]) -> Generator[tuple[int, Any], None, None]:
    from distributed import KilledWorker, as_completed

    def submitted(number: int) -> Any:
        future = client.submit(jobs[number], pure=False)
        numbers[future.key] = number
        return future

    numbers: dict[str, int] = {}
    waiting = iter(range(len(jobs)))
    running = as_completed(map(submitted, islice(waiting, _DASK_WINDOW)), loop=client.loop)
    suspects = []
    for future in running:
        try:
            yield numbers[future.key], future.result()
        except KilledWorker:
            suspects.append(numbers[future.key])
        running.update(list(map(submitted, islice(waiting, 1))))
    # Dask blames every job that a dying worker held. Alone, the innocent ones finish.
    for number in suspects:
        try:
            yield number, submitted(number).result()
        except KilledWorker:
            yield number, None
