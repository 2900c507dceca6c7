"""Carrying out a schedule: every optimiser on every problem, each finished run stored at once."""

from collections import defaultdict
from collections.abc import Collection, Set
from dataclasses import replace
from functools import partial

from rfcdesign.studies.exports.ioh_logs import remove_logs
from rfcdesign.studies.running.executors import gather
from rfcdesign.studies.running.jobs import RunJob
from rfcdesign.studies.running.optima import (
    refuse_unreached_references,
    with_depths,
    with_optima,
    without_refuted_optima,
)
from rfcdesign.studies.running.resume import Changed, settle_stored_runs
from rfcdesign.studies.running.schedule import Schedule
from rfcdesign.studies.running.workers import Execute, Job
from rfcdesign.studies.storage.folder import IOH, Store
from rfcdesign.studies.storage.records import RunRecord, Withdrawal

_LEAST_CHECKED = 100  # evaluations of the run that shows whether an optimiser repeats


def carry_out(schedule: Schedule, store: Store, execute: Execute, changed: Changed) -> int:
    """Do the runs that the store lacks, and return the number that it had."""
    planned = with_depths(with_optima(schedule, store, execute))
    new = _complete(planned, planned.runs.keys(), store, execute, changed)
    # Runs that stopped at a false optimum stopped too soon. They get new keys, and go to the end.
    final = without_refuted_optima(planned, store)
    new |= _complete(final, final.runs.keys() - planned.runs.keys(), store, execute, changed)
    _describe(final, store, _known_erratic(final, store), runs_change=False)
    refuse_unreached_references(final, store)
    return len(final.runs.keys() - new)


def _complete(
    schedule: Schedule, keys: Set[str], store: Store, execute: Execute, changed: Changed
) -> set[str]:
    """Do those runs of `keys` that are not stored, failed or are outdated, and say which."""
    runs = {key: run for key, run in schedule.runs.items() if key in keys}
    settle_stored_runs(runs, store, execute, changed)
    missing = {key for key in keys if key not in store.runs or not store.runs[key].ok}
    if missing:
        erratic = _known_erratic(schedule, store)
        _describe(schedule, store, erratic, runs_change=True)
        _run(schedule, missing, store, execute)
        repeats = _check_repeats(schedule, missing, store, execute)
        erratic = (erratic - repeats.keys()) | {name for name in repeats if not repeats[name]}
        _describe(schedule, store, erratic, runs_change=False)
    return missing


def _known_erratic(schedule: Schedule, store: Store) -> set[str]:
    """The optimisers that the store knows not to repeat, which their stored runs would not show."""
    present = {(packed.record.name, packed.record.fingerprint) for packed in schedule.optimisers}
    stored = store.manifest.optimisers if store.manifest else []
    return {
        one.name for one in stored if not one.repeats and (one.name, one.fingerprint) in present
    }


def _describe(schedule: Schedule, store: Store, erratic: Set[str], runs_change: bool) -> None:
    if store.describe(schedule.manifest(erratic), runs_change) and store.folder:
        remove_logs(store.folder / IOH)


def _run(
    schedule: Schedule, keys: Collection[str], store: Store, execute: Execute, fresh: bool = False
) -> None:
    jobs = {key: Job(schedule.runs[key].job, fresh) for key in keys}
    for key, outcome in gather("Running optimisers", jobs, execute):
        store.add({key: schedule.runs[key].job.record(outcome)})


def _check_repeats(
    schedule: Schedule, new: Set[str], store: Store, execute: Execute
) -> dict[str, bool]:
    """Whether each user's optimiser with new runs repeats. Runs that shared state are redone.

    The start of an optimiser's earliest run is done again in a process that has run it before. If
    that differs, and in a new process it does not, the optimiser keeps state in a module. Each of
    its later runs then gets a process to itself.
    """
    earliest: dict[str, str] = {}
    later: defaultdict[str, list[str]] = defaultdict(list)
    for key, stored in store.runs.items():  # in the order in which they ended
        if key not in schedule.runs or schedule.runs[key].slot.optimiser.method != "function":
            continue
        name = schedule.runs[key].slot.optimiser.name
        if name not in earliest and stored.ok and not stored.kept:
            earliest[name] = key
        elif key in new:
            later[name].append(key)
    starts = {
        name: _start_of(schedule.runs[earliest[name]].job) for name in earliest if later[name]
    }
    jobs = {name: Job(partial(_second_of_two, start)) for name, start in starts.items()}
    repeats = {}
    for name, again in list(gather("Checking that runs repeat", jobs, execute)):
        start, stored = starts[name], store.runs[earliest[name]]
        repeats[name] = start.reproduces(stored, again)
        if not repeats[name] and not schedule.in_process:
            ((_, alone),) = execute([Job(start, fresh=True)])
            repeats[name] = start.reproduces(stored, alone)
            if repeats[name]:
                store.add(dict.fromkeys(later[name], Withdrawal(withdrawn=True)))
                _run(schedule, later[name], store, execute, fresh=True)
    return repeats


def _start_of(job: RunJob) -> RunJob:
    return replace(job, cut_at=min(job.budget, max(_LEAST_CHECKED, job.budget // 4)))


def _second_of_two(job: RunJob) -> RunRecord:
    job()
    return job()
