"""A study's finished runs, each with the optimum that its targets are measured from."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from rfcdesign.problems.systems.front import hypervolume
from rfcdesign.studies.objectives.incumbent import require_hypervolumes
from rfcdesign.studies.objectives.scales import robust_deviation
from rfcdesign.studies.planning.settings import Settings
from rfcdesign.studies.storage.records import Manifest, ProblemRecord, RunRecord, Slot


@dataclass(frozen=True)
class Goal:
    """What a problem's targets are measured from."""

    optimum: float
    certified: bool
    beaten: bool  # a run went below the optimum that was known beforehand


@dataclass(frozen=True)
class Run:
    slot: Slot
    record: RunRecord
    goal: Goal
    sd: float  # of its problem

    @property
    def spent(self) -> int:
        """The evaluations charged to the run. One that failed is charged its whole budget."""
        if self.record.ok and self.record.evaluations:
            return self.record.evaluations
        return self.slot.problem.budget


def finished_runs(manifest: Manifest, records: Mapping[str, RunRecord]) -> Iterator[Run]:
    """By problem, then optimiser, then repeat."""
    finished = ((slot, records[key]) for key, slot in manifest.slots() if key in records)
    for _, group in groupby(finished, lambda run: run[0].problem.labels):
        slots, logged = zip(*group, strict=True)
        problem = slots[0].problem
        goal = _goal(problem, logged, manifest.settings)
        sd = _standard_deviation(problem, logged, manifest.settings)
        yield from (Run(slot, record, goal, sd) for slot, record in zip(slots, logged, strict=True))


def best_score(problem: ProblemRecord, records: Sequence[RunRecord]) -> float:
    """Of all runs on a problem. For several objectives, that of all their fronts together."""
    best = min((record.best for record in records), default=math.inf)
    if points := [point for record in records for point in record.front]:
        require_hypervolumes()
        best = min(best, -hypervolume([*problem.front, *points], problem.reference))
    return best


def _standard_deviation(
    problem: ProblemRecord, records: Sequence[RunRecord], settings: Settings
) -> float:
    """Versions 1 and 2 stored it only as the unit of targets. Else the runs' starts show it."""
    if problem.sd is not None:
        return problem.sd
    if settings.targets and settings.unit == "sd":
        return problem.scale
    starts = [score for record in records for score in record.improvements.values[:1]]
    return robust_deviation(np.array(starts))


def _goal(problem: ProblemRecord, records: Sequence[RunRecord], settings: Settings) -> Goal:
    known = problem.optimum
    if known is not None and problem.front and problem.suite_version:
        return Goal(known, False, False)  # the suite's targets are the same in every study
    best = best_score(problem, records)
    if known is None:
        return Goal(best if settings.targets and best < math.inf else math.nan, False, False)
    refuted = problem.undercuts(best, problem.lower_bound, settings)
    if problem.is_certified(settings) and not refuted:
        return Goal(known, True, False)
    # Runs together are expected to add to a front that was known only in part.
    beaten = problem.undercuts(best, known, settings) and not problem.front
    return Goal(min(known, best), False, beaten)
