"""Good feasible points of a system: mutation of the best ones so far, and local descent."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.problems.systems.definition import SystemDefinition
from rfcdesign.problems.systems.evaluation import SystemEvaluator

_FIRST, _CHILDREN = 4096, 1024
_DESCENT_STEPS = 150
_MOST_DESCENDED = 300  # variables; SLSQP's steps cost their cube
_MARGIN = 1e-11  # standard deviations inside a limit, so that the end is feasible as computed


def mutated(parents: Floats, partners: Floats, rng: np.random.Generator) -> Floats:
    """A child of each parent's coordinates (N, n).

    Some of its variables come from its partner, or are drawn afresh, or (half the time) are moved.
    How many, and how far, varies from child to child over all scales.
    """
    count, n = parents.shape
    rates = np.exp(rng.uniform(-np.log(n), 0, (count, 1)))
    steps = 10 ** rng.uniform(-4, -0.5, (count, 1)) * rng.standard_normal(parents.shape)
    way = rng.integers(4, size=(count, 1))
    changed = np.select(
        [way == 0, way == 1], [partners, rng.random(parents.shape)], parents + steps
    )
    return np.where(rng.random(parents.shape) < rates, changed, parents).clip(0, 1)


@dataclass
class Archive:
    """Points `x` (K, n) and their responses (K, m)."""

    system: SystemDefinition
    evaluator: SystemEvaluator
    x: Floats
    values: Floats

    @classmethod
    def sampled(cls, system: SystemDefinition, evaluator: SystemEvaluator) -> "Archive":
        n = len(system.variables)
        u = streams.uniforms(streams.derive(0, "archive"), _FIRST * n).reshape(_FIRST, n)
        x = system.variables.from_unit(u)
        return cls(system, evaluator, x, evaluator.values(x))

    def add(self, x: Floats) -> Floats:
        """Keep these points, and give their responses."""
        values = self.evaluator.values(x)
        self.x, self.values = np.concatenate([self.x, x]), np.concatenate([self.values, values])
        return values

    def ranking(self, objective: Floats) -> Ints:
        """The points from best to worst: by violation, and then by `objective @ responses`."""
        return np.lexsort((self.values @ objective, self.system.violation(self.values)))

    def evolve(self, select: Callable[[], Ints], generations: int) -> None:
        """Keep the points that `select` names, and add children of theirs, again and again."""
        variables, rng = self.system.variables, streams.generator(0, "evolve")
        for _ in range(generations):
            kept = select()
            self.x, self.values = self.x[kept], self.values[kept]
            couples = rng.integers(len(kept), size=(2, _CHILDREN))
            parents, partners = variables.coordinates(self.x)[couples]
            self.add(variables.points_at(mutated(parents, partners, rng)))

    def slopes(self, u: Floats, free: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """At the coordinates (n,): the responses (m,), and their central differences (m, free)."""
        up, down = ((u + step * np.eye(len(u))[free]).clip(0, 1) for step in (1e-6, -1e-6))
        values = self.evaluator.values(self.system.variables.points_at(np.vstack([u, up, down])))
        return values[0], np.subtract(*np.split(values[1:], 2)).T / (up - down).sum(axis=1)

    def descend(self, start: Floats, objective: Floats) -> None:
        """Add the end of SLSQP from `start`, over the continuous variables' coordinates."""
        from scipy.optimize import minimize

        system, variables = self.system, self.system.variables
        free = ~variables.discrete
        if not 0 < free.sum() <= _MOST_DESCENDED:
            return
        side, limited = np.nonzero(np.isfinite(system.ends))
        signs = (1 - 2 * side) / system.deviations[limited]
        objective = objective / (np.abs(objective) @ system.deviations)
        origin = variables.coordinates(start[None])[0]

        def placed(z: Floats) -> Floats:
            u = origin.copy()
            u[free] = np.nan_to_num(z, nan=0.5).clip(0, 1)
            return np.asarray(u)

        last = lru_cache(1)(lambda z: self.slopes(placed(np.frombuffer(z)), free))

        def at(z: Floats) -> tuple[Floats, Floats]:
            return last(z.tobytes())

        level = at(origin[free])[0]
        inside = {
            "type": "ineq",
            "fun": lambda z: signs * (at(z)[0][limited] - system.ends[side, limited]) - _MARGIN,
            "jac": lambda z: signs[:, None] * at(z)[1][limited],
        }
        end = minimize(
            lambda z: (objective @ (at(z)[0] - level), objective @ at(z)[1]),
            origin[free],
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * int(free.sum()),
            constraints=[inside] if len(limited) else [],
            options={"maxiter": _DESCENT_STEPS, "ftol": 1e-14},
        )
        self.add(variables.points_at(placed(end.x)[None]))
