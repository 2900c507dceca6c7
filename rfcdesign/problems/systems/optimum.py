"""The constrained minimum of a system: a search from above, and multipliers from below."""

import math
from collections.abc import Sequence

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.problems.optimum.budget import DEFAULT_BUDGET
from rfcdesign.problems.systems.definition import ConstrainedOptimum, SystemDefinition
from rfcdesign.problems.systems.lagrangian import ACTIVE, conclude, relax
from rfcdesign.problems.systems.search import Archive

_ROUNDS = 12  # of multipliers
_GENERATIONS, _PARENTS, _DESCENTS = 60, 48, 4
_MOST_MULTIPLIER = 1e4  # in standard deviations of the objective per one of a constraint
_STALLED = 1e-4  # standard deviations that better multipliers could still gain


def find_constrained_optimum(
    archive: Archive, objective: Floats, budget: int | None
) -> ConstrainedOptimum:
    """The least `objective @ responses` within the limits. Each round has a part of the budget."""
    system, multipliers, bound = archive.system, np.zeros(len(objective)), -math.inf
    scale, total = float(np.abs(objective) @ system.deviations), budget or DEFAULT_BUDGET
    cuts = [archive.values[np.unique(_extremes(archive.values))]]

    def relaxed(multipliers: Floats, budget: int) -> float:
        size = max(scale, float(np.abs(multipliers) @ system.deviations) / 10)
        found = relax(system, objective + multipliers, size, max(budget, 1))
        cuts.append(archive.add(found.x[None]))
        return found.bound(multipliers, system.ends)

    def best() -> ConstrainedOptimum:
        first = archive.ranking(objective)[0]
        return conclude(system, objective, archive.x[first], archive.values[first], bound)

    bound = relaxed(multipliers, total // 2 if system.limits else total)
    if best().certified or (not system.limits and bound > -math.inf):
        return best()
    for _ in range(_ROUNDS if bound > -math.inf else 0):
        multipliers, hope = _best_multipliers(system, objective, np.concatenate(cuts))
        if hope - bound < _STALLED * scale:
            break
        bound = max(bound, relaxed(multipliers, total // 2 // _ROUNDS))
    starts = list(archive.x[-2:]) if len(cuts) > 2 else []
    archive.evolve(lambda: archive.ranking(objective)[:_PARENTS], _GENERATIONS)
    for start in [*starts, *archive.x[archive.ranking(objective)[:_DESCENTS]]]:
        archive.descend(start, objective)
    if (found := best()).feasible and found.active and bound > -math.inf:
        bound = max(bound, relaxed(_stationary(archive, objective, found), total // 4))
    elif not found.feasible and bound > -relax(system, -objective, scale, total // 8 + 1).floor:
        bound = math.inf  # a feasible point would lie above the objective's greatest value
    return best()


def _extremes(values: Floats) -> Sequence[int]:
    return [*values.argmin(axis=0), *values.argmax(axis=0)]


def _best_multipliers(
    system: SystemDefinition, objective: Floats, values: Floats
) -> tuple[Floats, float]:
    """Kelley's cutting planes: the multipliers that would bound best if no other point existed.

    Also gives that bound, which the true one cannot exceed.
    """
    from scipy.optimize import linprog

    side, limited = np.nonzero(np.isfinite(system.ends))
    scale, signs = (
        np.abs(objective) @ system.deviations,
        (2 * side - 1) / system.deviations[limited],
    )
    past, heights = signs * (values[:, limited] - system.ends[side, limited]), values @ objective
    found = linprog(
        np.r_[-1.0, np.full(len(side), 1e-9)],  # the least multipliers that do as well
        np.column_stack([np.ones(len(values)), -past]),
        (heights - heights.min()) / scale,
        bounds=[(None, None)] + [(0, _MOST_MULTIPLIER)] * len(side),
    )
    multipliers = np.bincount(limited, scale * signs * found.x[1:].clip(0), len(objective))
    return multipliers.astype(float), float(heights.min() + scale * found.x[0])


def _stationary(archive: Archive, objective: Floats, found: ConstrainedOptimum) -> Floats:
    """The multipliers that come closest to meeting the Karush-Kuhn-Tucker conditions."""
    from scipy.optimize import nnls

    system = archive.system
    side, limited = np.nonzero(np.abs(system.ends - found.values) <= ACTIVE * system.deviations)
    u = system.variables.coordinates(found.x[None])[0]
    inner = ~system.variables.discrete & (u > 1e-9) & (u < 1 - 1e-9)
    if not inner.any():
        return np.zeros(len(objective))
    slopes, signs = archive.slopes(u, inner)[1], 2 * side - 1
    sizes = nnls((signs[:, None] * slopes[limited]).T, -objective @ slopes)[0]
    return np.bincount(limited, signs * sizes, len(objective)).astype(float)
