"""Carrying out jobs on a Dask cluster.

Each thread of a Dask worker hands its jobs to a process of its own. So runs share no global random
generator, and one that crashes or hangs does no harm to the cluster.
"""

import multiprocessing
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import islice
from typing import Any

from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.studies.extras import require
from rfcdesign.studies.running.workers import Execute, Job, Lost, Result, Worker

_WINDOW = 2000  # jobs on the scheduler at one time
_IDLE_SECONDS = 300  # after which a process ends that a lost client has left behind

_workers: dict[str, dict[int, Worker]] = {}  # on a Dask worker: by client, then by thread


@contextmanager
def cluster_workers(address: str) -> Iterator[Execute]:
    require("distributed", "dask")
    from distributed import Client

    if not isinstance(address, str) or not address.strip():
        raise RfcError(f"scheduler is {address!r}: give an address such as tcp://host:8786")
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RfcError(
            f"cannot reach a Dask scheduler at {address} ({error}): start one, or check the address"
        ) from error
    with client:
        _require_package(client, address)
        try:
            yield lambda jobs: _execute(client, jobs)
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise RfcError(
                f"the Dask scheduler at {address} was lost, or cancelled the runs: start it again. "
                "Runs that were written to a folder are kept"
            ) from error
        finally:
            if client.status == "running":
                client.run(_close_workers, client.id, on_error="ignore")


def _require_package(client: Any, address: str) -> None:
    """The scheduler unpickles the jobs too, so it needs rfcdesign as the workers do."""

    def is_installed() -> bool:  # A local function travels by value, and needs no import.
        return find_spec("rfcdesign") is not None

    installed = {"the scheduler": client.run_on_scheduler(is_installed), **client.run(is_installed)}
    if lacking := [place for place, has_it in installed.items() if not has_it]:
        raise RfcError(
            f"the Dask cluster at {address} lacks rfcdesign on {abridged(lacking)}: install it "
            "for the scheduler and for every worker"
        )


def _execute(
    client: Any, jobs: Sequence[Job[Result]]
) -> Generator[tuple[int, Result | Lost], None, None]:
    from distributed import KilledWorker, as_completed

    def submit(number: int) -> Any:
        future = client.submit(_run, client.id, *jobs[number], pure=False)
        numbers[future.key] = number
        return future

    numbers: dict[str, int] = {}
    waiting = iter(range(len(jobs)))
    running = as_completed(map(submit, islice(waiting, _WINDOW)), loop=client.loop)
    for future in running:
        try:
            yield numbers[future.key], future.result()
        except KilledWorker:  # Dask has lost several workers with this job, as to a lack of memory
            yield numbers[future.key], Lost.DIED
        running.update(list(map(submit, islice(waiting, 1))))


def _run(client: str, call: Any, fresh: bool) -> object:
    # Dask starts its workers as daemons, which may have no children. Ours end with their parent.
    multiprocessing.current_process().daemon = False
    worker = _workers.setdefault(client, {}).setdefault(
        threading.get_ident(), Worker(_IDLE_SECONDS)
    )
    return worker.run(Job(call, fresh))


def _close_workers(client: str) -> None:
    for worker in _workers.pop(client, {}).values():
        worker.close()
