"""The points that a run would hand in if it ended now, and the history of their score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.problems.systems.front import hypervolume
from rfcdesign.studies.extras import require
from rfcdesign.studies.objectives.bounded import BoundedFunction


@dataclass(frozen=True)
class Trace:
    """Each new score of a run, and the number of its evaluation, from 1.

    Without noise the scores only fall. With it they may rise again, even to infinity.
    """

    evaluations: Sequence[int] = ()
    values: Sequence[float] = ()

    def held(self) -> list[tuple[int, float]]:
        """The falling steps of the level that the score never rose above afterwards."""
        levels = np.maximum.accumulate(np.array(self.values[::-1], dtype=float))[::-1].tolist()
        steps = zip(self.evaluations, levels, [math.inf, *levels], strict=False)
        return [(number, level) for number, level, before in steps if level < before]

    def first_hit(self, value: float) -> int | None:
        """The number of the evaluation from which the score stayed at most `value`, if it did."""
        hit = None
        for number, score in zip(reversed(self.evaluations), reversed(self.values), strict=True):
            if not score <= value:
                break
            hit = number
        return hit

    def best(self, within: float = math.inf) -> float:
        """The score after `within` evaluations; infinite if there was none."""
        steps = zip(reversed(self.evaluations), reversed(self.values), strict=True)
        return next((score for number, score in steps if number <= within), math.inf)


class Incumbent:
    """The feasible points that no other beats, as the optimiser saw them.

    Their score is the true value of the one objective, or minus the true hypervolume of several.
    """

    def __init__(self, problem: BoundedFunction, reference: Floats | None) -> None:
        self._problem, self._reference = problem, reference
        self._recommended = False
        self.x: list[Floats] = []
        self.seen: Floats = np.empty((0, problem.n_objectives))
        self.true = self.seen  # infinite for a point that only seemed feasible
        self.score = math.inf
        self.value_to_beat = math.inf  # of a single objective
        self._least_violation = math.inf  # as seen, while no point seemed feasible
        self._least_violating: list[Floats] = []
        self._counts: list[int] = []
        self._scores: list[float] = []

    @property
    def trace(self) -> Trace:
        return Trace(tuple(self._counts[: len(self._scores)]), tuple(self._scores))

    def may_change(self, f: list[float], g: list[float]) -> bool:
        """A quick test of whether one point is worth an `offer`."""
        if g and max(g) > 0:
            return not self.x  # it may still be the nearest to the limits
        return f[0] < self.value_to_beat

    def offer(self, before: int, points: Floats, f: Floats, g: Floats) -> None:
        """Take in evaluated points, of which the first has the number `before` + 1."""
        if self._recommended:
            return
        if not self.x and g.size:
            violations = self._violations(g)
            if (least := float(violations.min())) < self._least_violation:
                self._least_violation = least
                self._least_violating = [points[violations.argmin()].copy()]
        f = _feasible_only(f, g)
        to_beat: Floats | float = math.inf
        if f.shape[1] == 1:  # The loop then visits only the rows that beat all before them.
            to_beat = np.minimum.accumulate(np.append(self.value_to_beat, f[:-1, 0]))
        for row in np.flatnonzero(f[:, 0] < to_beat).tolist():
            if not (self.seen <= f[row]).all(axis=1).any():
                self._add(before + row + 1, points[row].copy(), f[row])

    def recommend(self, number: int, points: Floats) -> None:
        """From now on only the optimiser's own choice counts."""
        if not (self._recommended and np.array_equal(points, self.x)):
            self.true = self._true_objectives(points)
            self._recommended, self.x = True, list(points.copy())
            self.seen = np.full_like(self.true, math.nan)
            self._note(number, self._whole_score())

    def violation(self) -> float:
        """The true violation of the points handed in, or else of the one that seemed nearest."""
        if self.score < math.inf:
            return 0.0
        points = self.x or self._least_violating
        if not (self._problem.noisy and self._problem.n_constraints and points):
            return self._least_violation
        _, g = self._problem.responses.split(self._problem.values(np.array(points), True))
        return float(self._violations(g).min())

    def _violations(self, g: Floats) -> Floats:
        return np.asarray((np.maximum(g, 0) / self._problem.violation_units).sum(axis=1))

    def _add(self, number: int, point: Floats, seen: Floats) -> None:
        earlier = self.seen
        unbeaten = ~np.all(seen <= earlier, axis=1)
        true = self._true_objectives(point[None]) if self._problem.noisy else seen
        self.x = [*compress(self.x, unbeaten.tolist()), point]
        self.seen = np.vstack([earlier[unbeaten], seen])
        self.true = np.vstack([self.true[unbeaten], true])
        if len(seen) == 1:
            self.value_to_beat = float(seen[0])
        if self._reference is None or self._problem.noisy or not len(earlier):
            self._note(number, self._whole_score())
        else:  # what the point adds is its own box, less the part that was covered
            covered = hypervolume(np.maximum(earlier, seen), self._reference)
            gain = float(np.prod(np.maximum(self._reference - seen, 0))) - covered
            self._note(number, self.score - max(gain, 0.0))

    def _true_objectives(self, points: Floats) -> Floats:
        return _feasible_only(*self._problem.responses.split(self._problem.values(points, True)))

    def _whole_score(self) -> float:
        if self._reference is None or not np.isfinite(self.true).any():
            return float(self.true[0, 0])
        return 0.0 - hypervolume(self.true, self._reference)

    def _note(self, number: int, score: float) -> None:
        if score != self.score:
            self.score = score
            self._counts.append(number)
            self._scores.append(score)


def require_hypervolumes() -> None:
    require("moocore", "pymoo")


def _feasible_only(f: Floats, g: Floats) -> Floats:
    return np.where((g <= 0).all(axis=1, keepdims=True), f, math.inf)
