"""Rounds: in each, some candidates run on one instance from one seed, and are ranked."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.studies.running.executors import gather
from rfcdesign.studies.running.fingerprints import digest
from rfcdesign.studies.running.schedule import Schedule
from rfcdesign.studies.running.workers import Execute, Job
from rfcdesign.studies.storage.records import RunRecord

TASK = "Racing optimisers"


@dataclass(frozen=True)
class Round:
    """The runs of one round, by the candidates' names.

    Attributes:
        runs: It grows as candidates run.
        tolerance: The distance from the best value within which runs count as having converged.
        unit: What differences of value are divided by when they are shown.
    """

    runs: dict[str, RunRecord]
    tolerance: float
    unit: float

    def best(self, name: str) -> float:
        """The value that a candidate ended on: infinite if it failed or found no feasible point."""
        run = self.runs[name]
        return run.best if run.ok else math.inf

    def ranks(self, names: Sequence[str]) -> Floats:
        """From 1 for the best. Of those within the tolerance of it, the sooner is the better.

        Runs with no feasible point follow, by how near they came, and failed runs come last.
        """
        level = min(map(self.best, names)) + self.tolerance
        keys = [self._sort_key(name, level) for name in names]
        _, places = np.unique(keys, axis=0, return_inverse=True)
        return np.asarray(stats.rankdata(places.ravel()))

    def _sort_key(self, name: str, level: float) -> tuple[float, ...]:
        run = self.runs[name]
        if not run.ok:
            return 3, 0
        if run.best == math.inf:
            return 2, math.inf if run.violation is None else run.violation
        hit = run.improvements.first_hit(level)
        return (1, run.best) if hit is None else (0, hit)

    def behind(self, name: str, winner: str) -> float:
        """How far a candidate ended above the winner."""
        if self.best(name) == self.best(winner):  # also if both are infinite
            return 0.0
        return (self.best(name) - self.best(winner)) / self.unit


class Arena:
    """Runs candidates in rounds. The schedule has one problem for each round, in their order."""

    def __init__(
        self, schedule: Schedule, execute: Execute, tolerance: float, common_unit: bool
    ) -> None:
        self._execute = execute
        self.rounds = []
        for problem in schedule.problems:
            sd = problem.record.sd or 1.0
            self.rounds.append(Round({}, tolerance * sd, 1.0 if common_unit else sd))
        self._jobs = {}
        for slot, job in schedule.runs.values():
            # With one seed, candidates start alike, so the luck of the start mostly cancels.
            number = slot.problem.instance
            seed = 1 + streams.derive(schedule.settings.seed, "round", number) % (2**31 - 1)
            self._jobs[number, slot.optimiser.name] = replace(job, seed=seed)

    def play(self, numbers: range, names: Iterable[str]) -> list[Round]:
        """These rounds, after the runs that they lack of these candidates."""
        missing: Mapping[str, tuple[int, str]] = {
            digest(number, name): (number, name)
            for name in names
            for number in numbers
            if name not in self.rounds[number].runs
        }
        jobs = {key: Job(self._jobs[place]) for key, place in missing.items()}
        for key, outcome in gather(TASK, jobs, self._execute):
            number, name = missing[key]
            self.rounds[number].runs[name] = self._jobs[number, name].record(outcome)
        return [self.rounds[number] for number in numbers]
