"""The constrained minimum of a system: a search from above, and multipliers from below."""

import math

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.problems.optimum.budget import DEFAULT_BUDGET
from rfcdesign.problems.systems.definition import ConstrainedOptimum, SystemDefinition
from rfcdesign.problems.systems.lagrangian import ACTIVE, conclude, relax
from rfcdesign.problems.systems.multistart import multistart
from rfcdesign.problems.systems.search import Archive

_ROUNDS = 12  # of multipliers
_SEARCH = 0.03  # of the budget
_WORK_PER_VARIABLE = 20  # of drawing and mutating a point, in values of a component along an axis
_GENERATIONS, _PARENTS = 60, 48
_DESCENTS, _POLISHED = 16, 2  # local descents from the chains' ends, and from the best points
_MOST_MULTIPLIER = 1e4  # in standard deviations of the objective per one of a constraint
_STALLED = 1e-4  # standard deviations that better multipliers could still gain


def find_constrained_optimum(
    archive: Archive, objective: Floats, budget: int | None, searches: int = 1
) -> ConstrainedOptimum:
    """The least `objective @ responses` within the limits.

    So many `searches` as a front needs share the evaluations that one would get.
    """
    system, total = archive.system, budget or DEFAULT_BUDGET
    dual = _Dual(archive, objective)
    dual.offer(np.zeros(len(objective)), total // 2 if system.limits else total)
    has_bound = dual.bound > -math.inf
    if dual.best().certified or (has_bound and not system.limits):
        return dual.best()
    starts = dual.ascend(total // 2) if has_bound else []
    if dual.best().certified:
        return dual.best()

    evaluations = _search_evaluations(system, total) // searches
    starts += list(multistart(archive, objective, evaluations)[: max(_DESCENTS // searches, 1)])
    archive.evolve(lambda: archive.ranking(objective)[:_PARENTS], _GENERATIONS)
    for start in [*starts, *archive.x[archive.ranking(objective)[:_POLISHED]]]:
        archive.descend(start, objective)

    best = dual.best()
    if best.feasible and best.active and has_bound:
        dual.offer(_stationary(archive, objective, best), total // 4)
    elif not best.feasible:
        greatest = -relax(system, -objective, dual.scale, total // 8 + 1).floor
        if dual.bound > greatest:  # a feasible point would lie above every value there is
            dual.bound = math.inf
    return dual.best()


def _search_evaluations(system: SystemDefinition, budget: int) -> int:
    """What a share of the budget pays for, at a cost per variable and per component's axis."""
    work = _WORK_PER_VARIABLE * len(system.variables)
    work += sum(len(component.axes) for component in system.components)
    return int(_SEARCH * budget / work)


class _Dual:
    """The greatest lower `bound` that any multipliers have given so far."""

    def __init__(self, archive: Archive, objective: Floats) -> None:
        self._archive, self._objective, self._system = archive, objective, archive.system
        self.scale = float(np.abs(objective) @ archive.system.deviations)
        self.bound = -math.inf
        extremes = np.unique([archive.values.argmin(axis=0), archive.values.argmax(axis=0)])
        self._cuts = [archive.values[extremes]]

    def offer(self, multipliers: Floats, budget: int) -> Floats:
        """Try these multipliers. Gives the point at which their weighted sum is least."""
        size = max(self.scale, float(np.abs(multipliers) @ self._system.deviations) / 10)
        relaxed = relax(self._system, self._objective + multipliers, size, max(budget, 1))
        self._cuts.append(self._archive.add(relaxed.x[None]))
        self.bound = max(self.bound, relaxed.bound(multipliers, self._system.ends))
        return relaxed.x

    def ascend(self, budget: int) -> list[Floats]:
        """Improve the multipliers. Gives their last two points, which tend to flank a limit."""
        points = []
        for _ in range(_ROUNDS):
            cuts = np.concatenate(self._cuts)
            multipliers, hope = _best_multipliers(self._system, self._objective, cuts)
            if hope - self.bound < _STALLED * self.scale:
                break
            points.append(self.offer(multipliers, budget // _ROUNDS))
        return points[-2:]

    def best(self) -> ConstrainedOptimum:
        """The archive's best point, with the bound."""
        archive = self._archive
        first = archive.ranking(self._objective)[0]
        x, values = archive.x[first], archive.values[first]
        return conclude(self._system, self._objective, x, values, self.bound)


def _best_multipliers(
    system: SystemDefinition, objective: Floats, values: Floats
) -> tuple[Floats, float]:
    """Kelley's cutting planes: the multipliers that would bound best if no other point existed.

    Also gives that bound, which the true one cannot exceed.
    """
    from scipy.optimize import linprog

    side, limited = np.nonzero(np.isfinite(system.ends))
    scale = np.abs(objective) @ system.deviations
    signs = (2 * side - 1) / system.deviations[limited]
    past = signs * (values[:, limited] - system.ends[side, limited])
    heights = values @ objective
    solution = linprog(
        np.r_[-1.0, np.full(len(side), 1e-9)],  # the least multipliers that do as well
        np.column_stack([np.ones(len(values)), -past]),
        (heights - heights.min()) / scale,
        bounds=[(None, None)] + [(0, _MOST_MULTIPLIER)] * len(side),
    )
    multipliers = np.bincount(limited, scale * signs * solution.x[1:].clip(0), len(objective))
    return multipliers.astype(float), float(heights.min() + scale * solution.x[0])


def _stationary(archive: Archive, objective: Floats, best: ConstrainedOptimum) -> Floats:
    """The multipliers that come closest to meeting the Karush-Kuhn-Tucker conditions."""
    from scipy.optimize import nnls

    system = archive.system
    side, limited = np.nonzero(np.abs(system.ends - best.values) <= ACTIVE * system.deviations)
    u = system.variables.coordinates(best.x[None])[0]
    inner = ~system.variables.discrete & (u > 1e-9) & (u < 1 - 1e-9)
    if not inner.any():
        return np.zeros(len(objective))
    slopes, signs = archive.slopes(u, inner)[1], 2 * side - 1
    sizes = nnls((signs[:, None] * slopes[limited]).T, -objective @ slopes)[0]
    return np.bincount(limited, signs * sizes, len(objective)).astype(float)
