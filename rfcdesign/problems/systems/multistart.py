"""Starts for a constrained search: a large random sample, and many short local searches.

Limits cut a rugged objective into many pockets, and the best one need not look good at first. A
single population would settle in one of them, so each block of the sample starts a separate
chain. The worse half of the chains is dropped again and again (successive halving).
"""

import numpy as np

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.problems.systems.search import Archive, mutated

_CHAINS, _SURVIVORS = 512, 16
_CHILDREN = 16  # of each chain in a generation
# What a standard deviation of violation costs, in standard deviations of the objective. It rises
# from stage to stage, so that chains can first cross infeasible ground and then end feasible.
_PENALTIES = (3.0, 10.0, 30.0, 100.0, 1000.0)


def multistart(archive: Archive, objective: Floats, evaluations: int) -> Floats:
    """The ends (K, n) of the best chains. These and the sample's best points join the archive."""
    system, variables = archive.system, archive.system.variables
    # A front's archive grows with each weighted sum, which thus gets a fresh sample.
    rng, n = streams.generator(len(archive.x), "multistart"), len(variables)
    scaled = objective / (np.abs(objective) @ system.deviations)

    def merits(u: Floats, penalty: float) -> Floats:
        values = archive.evaluator.values(variables.points_at(u))
        return np.asarray(values @ scaled + penalty * system.violation(values))

    block = max(1, evaluations // 2 // _CHAINS)
    starts, feasible = [], []
    for _ in range(_CHAINS):
        x = variables.from_unit(rng.random((block, n)))
        values = archive.evaluator.values(x)
        heights, violations = values @ scaled, system.violation(values)
        starts.append(x[np.argmin(heights + _PENALTIES[0] * violations)].copy())
        feasible.append(x[np.argmin(np.where(violations > 0, np.inf, heights))].copy())
    archive.add(np.array(feasible))

    u = variables.coordinates(np.array(starts))
    for penalty in _PENALTIES:
        merit = merits(u, penalty)
        for _ in range(evaluations // 2 // len(_PENALTIES) // (len(u) * _CHILDREN)):
            parents = np.repeat(u, _CHILDREN, axis=0)
            children = mutated(parents, u[rng.integers(len(u), size=len(parents))], rng)
            outcomes = merits(children, penalty).reshape(len(u), _CHILDREN)
            best = outcomes.argmin(axis=1) + _CHILDREN * np.arange(len(u))
            improved = outcomes.min(axis=1) < merit
            u[improved], merit[improved] = children[best[improved]], outcomes.flat[best[improved]]
        u = u[np.argsort(merit, kind="stable")[: max(len(u) // 2, _SURVIVORS)]]
    ends = variables.points_at(u)
    archive.add(ends)
    return ends
