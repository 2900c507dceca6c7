"""Carrying out a schedule: every optimiser on every problem, each finished run stored at once."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby

from rfcdesign.core.errors import RfcError
from rfcdesign.studies.exports.ioh_logs import remove_logs
from rfcdesign.studies.running.executors import gather
from rfcdesign.studies.running.fingerprints import digest
from rfcdesign.studies.running.jobs import RunJob, find_optimum, unreached_reference
from rfcdesign.studies.running.resume import Changed, settle_stored_runs
from rfcdesign.studies.running.schedule import PlannedRun, Schedule
from rfcdesign.studies.running.workers import Execute, Job, Lost
from rfcdesign.studies.storage.folder import IOH, Store
from rfcdesign.studies.storage.records import (
    KnownOptimum,
    Manifest,
    OptimumRecord,
    ProblemRecord,
    RunRecord,
    Withdrawal,
)
from rfcdesign.studies.storage.runs import best_score

_LEAST_CHECKED = 100  # evaluations of the run that shows whether an optimiser repeats


def carry_out(schedule: Schedule, store: Store, execute: Execute, changed: Changed) -> int:
    """Do the runs that the store lacks, and return the number that it had."""
    _add_optima(schedule, store, execute)
    _recall_findings(schedule, store.manifest)
    done: set[str] = set()
    while True:  # once, and again whenever a run refutes an optimum
        runs = schedule.runs()
        settle_stored_runs({k: runs[k] for k in runs if k not in done}, store, execute, changed)
        if _drop_refuted_optima(schedule, runs, store):
            continue
        missing = {k for k in runs.keys() - done if k not in store.runs or not store.runs[k].ok}
        _describe(schedule, runs, store, runs_change=bool(missing))
        _run({key: runs[key].job for key in missing}, store, execute)
        _check_repeats(schedule, runs, missing, store, execute)
        done |= missing
        if not _drop_refuted_optima(schedule, runs, store):
            _describe(schedule, runs, store, runs_change=False)
            _refuse_unreached_references(schedule, runs, store)
            return len(runs.keys() - done)


def _refuse_unreached_references(
    schedule: Schedule, runs: Mapping[str, PlannedRun], store: Store
) -> None:
    for packed in schedule.problems:
        problem = packed.record
        if packed.case.reference is not None and problem.optimum is None:
            records = [store.runs[key] for key in runs if runs[key].slot.problem is problem]
            if best_score(problem, records) == 0:
                points = [point for record in records for point in record.front]
                raise unreached_reference(problem.problem, problem.reference, points)


def _recall_findings(schedule: Schedule, earlier: Manifest | None) -> None:
    """What an earlier start found out, and the stored runs would not show again."""
    if earlier is None:
        return
    erratic = {(one.name, one.fingerprint) for one in earlier.optimisers if not one.repeats}
    for optimiser in (packed.record for packed in schedule.optimisers):
        optimiser.repeats = (optimiser.name, optimiser.fingerprint) not in erratic
    if earlier.version == 1:  # where the runs that refuted an optimum can no longer be found
        refuted = {(one.labels, one.optimum) for one in earlier.problems if one.lower_bound is None}
        for problem in (packed.record for packed in schedule.problems):
            if (problem.labels, problem.optimum) in refuted:
                problem.lower_bound, problem.certified = None, False


def _describe(
    schedule: Schedule, runs: Mapping[str, PlannedRun], store: Store, runs_change: bool
) -> None:
    if store.describe(schedule.manifest(runs), runs_change) and store.folder:
        remove_logs(store.folder / IOH)


def _run(runs: Mapping[str, RunJob], store: Store, execute: Execute, fresh: bool = False) -> None:
    jobs = {key: Job(job, fresh) for key, job in runs.items()}
    for key, outcome in gather("Running optimisers", jobs, execute):
        store.add({key: runs[key].record(outcome)})


def _add_optima(schedule: Schedule, store: Store, execute: Execute) -> None:
    sought: list[tuple[str, ProblemRecord]] = []
    jobs: dict[str, Job[KnownOptimum]] = {}
    for packed in schedule.problems:
        problem, record = packed.case.bounded, packed.record
        # A front is needed even without targets, for its reference point.
        if not problem.designed or not (schedule.settings.targets or problem.n_objectives > 1):
            continue
        find = partial(find_optimum, packed.unpack, record.problem)
        if problem.designed.definition.optimum and problem.n_objectives == 1:
            record.learn(find())
            continue
        key = digest("optimum", record.fingerprint, packed.code)
        sought.append((key, record))
        if key not in store.optima:
            jobs[key] = Job(find)
    for key, found in gather("Finding optima", jobs, execute):
        if isinstance(found, Lost):
            raise RfcError(
                f"the process that sought the optimum of {dict(sought)[key].problem} died: "
                "run the study again, with fewer workers if memory is short"
            )
        store.add({key: OptimumRecord(found=found)})
    for key, record in sought:
        record.learn(store.optima[key])


def _drop_refuted_optima(schedule: Schedule, runs: Mapping[str, PlannedRun], store: Store) -> bool:
    """Runs that stopped at a false optimum stopped too soon. With new keys they go to the end."""
    refuted = False
    stored = (key for key in runs if key in store.runs and runs[key].job.stop_at is not None)
    for _, group in groupby(stored, lambda key: runs[key].slot.problem.labels):
        keys = list(group)
        problem = runs[keys[0]].slot.problem
        best = best_score(problem, [store.runs[key] for key in keys])
        if problem.undercuts(best, problem.lower_bound, schedule.settings):
            problem.lower_bound, problem.certified, refuted = None, False, True
    return refuted


def _check_repeats(
    schedule: Schedule,
    runs: Mapping[str, PlannedRun],
    new: Collection[str],
    store: Store,
    execute: Execute,
) -> None:
    """Find users' optimisers that keep state in a module, and give each of their runs a process.

    The start of an optimiser's earliest run is done again in a process that has run it before. If
    that differs, and in a new process it does not, the cause is such state.
    """
    earliest: dict[str, str] = {}
    later: dict[str, list[str]] = {}
    for key, stored in store.runs.items():
        if key in runs and (optimiser := runs[key].slot.optimiser).method == "function":
            if optimiser.name not in earliest and stored.ok and not stored.kept:
                earliest[optimiser.name] = key
            elif key in new:
                later.setdefault(optimiser.name, []).append(key)
    starts = {}
    for key in (earliest[name] for name in earliest.keys() & later.keys()):
        job = runs[key].job
        starts[key] = replace(job, cut_at=min(job.budget, max(_LEAST_CHECKED, job.budget // 4)))
    jobs = {key: Job(partial(_second_of_two, start)) for key, start in starts.items()}
    for key, again in list(gather("Checking that runs repeat", jobs, execute)):
        start, stored, optimiser = starts[key], store.runs[key], runs[key].slot.optimiser
        optimiser.repeats = start.reproduces(stored, again)
        if not optimiser.repeats and not schedule.in_process:
            ((_, alone),) = execute([Job(start, fresh=True)])
            optimiser.repeats = start.reproduces(stored, alone)
            if optimiser.repeats:
                store.add(dict.fromkeys(later[optimiser.name], Withdrawal(withdrawn=True)))
                _run({k: runs[k].job for k in later[optimiser.name]}, store, execute, fresh=True)


def _second_of_two(job: RunJob) -> RunRecord:
    job()
    return job()
