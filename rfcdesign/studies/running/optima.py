"""The optima that a study measures from: found before its runs, and checked against them."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices_json import plain_json
from rfcdesign.problems.designed import DesignedFunction
from rfcdesign.problems.systems.front import hypervolume
from rfcdesign.studies.objectives.bounded import BoundedFunction
from rfcdesign.studies.running.executors import gather
from rfcdesign.studies.running.fingerprints import digest
from rfcdesign.studies.running.jobs import finite_rows
from rfcdesign.studies.running.schedule import Schedule
from rfcdesign.studies.running.workers import Execute, Job, Lost
from rfcdesign.studies.storage.folder import Store
from rfcdesign.studies.storage.records import KnownOptimum, OptimumRecord, RunRecord
from rfcdesign.studies.storage.runs import best_score


def with_optima(schedule: Schedule, store: Store, execute: Execute) -> Schedule:
    """The schedule with the optimum of each designed problem. The store keeps those it sought."""
    budget = schedule.settings.optimum_budget
    optima: dict[int, KnownOptimum] = {}
    keys: dict[int, str] = {}
    names, jobs = {}, {}
    for place, packed in enumerate(schedule.problems):
        problem, name = packed.function, packed.record.problem
        if not problem.designed:
            continue
        find = partial(_find_optimum, packed.unpack, name, budget)
        if problem.designed.definition.optimum and problem.n_objectives == 1 and budget is None:
            optima[place] = find()  # which only reads it
            continue
        # A front is needed even without targets, for its reference point.
        if not schedule.settings.targets and problem.n_objectives == 1:
            continue
        keys[place] = key = digest("optimum", packed.record.fingerprint, packed.code, budget)
        if key not in store.optima:
            names[key], jobs[key] = name, Job(find)
    for key, outcome in gather("Finding optima", jobs, execute):
        if isinstance(outcome, Lost):
            raise RfcError(
                f"the process that sought the optimum of {names[key]} died: "
                "run the study again, with fewer workers if memory is short"
            )
        store.add({key: OptimumRecord(found=outcome)})
    optima |= {place: store.optima[key] for place, key in keys.items()}
    return schedule.revised({place: dict(optimum) for place, optimum in optima.items()})


def with_depths(schedule: Schedule) -> Schedule:
    """The schedule with each problem's depth as the unit of its targets, if that was asked for."""
    if schedule.settings.unit != "depth" or not schedule.settings.targets:
        return schedule
    scales = {}
    for place, packed in enumerate(schedule.problems):
        mean, optimum = packed.record.mean, packed.record.optimum
        if mean is None or optimum is None or optimum >= mean:
            raise RfcError(
                f"{packed.record.problem} has no depth, which needs one objective with a known "
                'optimum below its mean: give a Case its optimum, or use the unit "sd"'
            )
        scales[place] = {"scale": mean - optimum}
    return schedule.revised(scales)


def without_refuted_optima(schedule: Schedule, store: Store) -> Schedule:
    """The schedule in which no run stops early at a lower bound that some run has undercut."""
    settings, refuted = schedule.settings, {}
    for place, runs in enumerate(_runs_by_problem(schedule, store)):
        problem = schedule.problems[place].record
        if problem.stop_at(settings) is None:
            continue
        if problem.undercuts(best_score(problem, runs), problem.lower_bound, settings):
            refuted[place] = {"lower_bound": None, "certified": False}
    return schedule.revised(refuted) if refuted else schedule


def refuse_unreached_references(schedule: Schedule, store: Store) -> None:
    """A user's reference point that no run dominates would make every run look as good as any."""
    for packed, runs in zip(schedule.problems, _runs_by_problem(schedule, store), strict=True):
        problem = packed.record
        only_runs_tell = packed.function.reference is not None and problem.optimum is None
        if only_runs_tell and best_score(problem, runs) == 0:
            points = [point for run in runs for point in run.front]
            raise _unreached_reference(problem.problem, problem.reference, points)


def _runs_by_problem(schedule: Schedule, store: Store) -> list[list[RunRecord]]:
    runs = defaultdict(list)
    for key, (slot, _) in schedule.runs.items():
        if key in store.runs:
            runs[slot.problem.labels].append(store.runs[key])
    return [runs[packed.record.labels] for packed in schedule.problems]


def _find_optimum(
    unpack: Callable[[], BoundedFunction], name: str, budget: int | None
) -> KnownOptimum:
    problem = unpack()
    assert problem.designed is not None
    if problem.n_objectives > 1:
        return _find_front(problem.designed, problem.reference, name, budget)
    best = problem.designed.optimum(budget)
    if best.lower_bound == math.inf:
        raise RfcError(f"the limits of {name} leave no feasible point: widen them")
    return KnownOptimum(
        optimum=plain_json(best.value),
        lower_bound=plain_json(best.lower_bound),
        certified=bool(best.certified),
    )


def _find_front(
    system: DesignedFunction, reference: Floats | None, name: str, budget: int | None
) -> KnownOptimum:
    try:
        front = system.front(budget=budget)
    except RfcError as error:
        raise RfcError(f"{name}: {error}") from error
    if reference is None:
        reference = front.reference
        reached, upper_bound = front.hypervolume
    else:
        reached, upper_bound = hypervolume(front.values, reference), math.inf
        if not reached:
            raise _unreached_reference(name, reference.tolist(), front.values)
    return KnownOptimum(
        optimum=-reached,
        lower_bound=plain_json(-upper_bound),
        certified=True,  # as far as the bound is near enough
        reference=tuple(reference.tolist()),
        front=finite_rows(front.values),
    )


def _unreached_reference(name: str, reference: Sequence[float], front: ArrayLike) -> RfcError:
    """The error for a reference point from which every hypervolume is 0."""
    least, most = (
        ", ".join(f"{value:.3g}" for value in end(front, axis=0)) for end in (np.min, np.max)
    )
    return RfcError(
        f"no point dominates the reference {list(reference)} of {name}, so every hypervolume is "
        f"0. The best points known lie between [{least}] and [{most}]: give a reference above "
        "them. All objectives are minimised, so one to maximise needs a minus sign"
    )
