"""Choosing where jobs run, and collecting their results. Nothing here is particular to studies."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, nullcontext

from rfcdesign.core import progress
from rfcdesign.core.errors import RfcError, whole_number
from rfcdesign.studies.running.cluster import cluster_workers
from rfcdesign.studies.running.workers import (
    Execute,
    Job,
    Lost,
    Result,
    in_this_process,
    local_workers,
)

_MOST_WORKERS = 1024


def start_workers(workers: int | None, scheduler: str | None) -> AbstractContextManager[Execute]:
    """A Dask cluster, or local processes: one per core by default, and with 0 only this one."""
    from joblib import cpu_count

    if scheduler is not None:
        if workers is not None:
            raise RfcError("both workers and scheduler are given: a cluster has its own workers")
        return cluster_workers(scheduler)
    count = cpu_count() if workers is None else whole_number("workers", workers, 0, _MOST_WORKERS)
    return local_workers(count) if count else nullcontext(in_this_process)


def gather(
    description: str, jobs: Mapping[str, Job[Result]], execute: Execute
) -> Iterator[tuple[str, Result | Lost]]:
    """Each job's key and result as it ends, with the progress announced."""
    if not jobs:
        return
    # Keys that are digests mix slow and quick jobs, so that the time left can be foretold.
    keys = sorted(jobs)
    finished = execute([jobs[key] for key in keys])
    with progress.task(description, len(keys)) as advance, closing(finished):
        for number, result in finished:
            yield keys[number], result
            advance(1)
