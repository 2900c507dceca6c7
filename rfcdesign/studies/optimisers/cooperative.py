"""Cooperative coevolution: a baseline for many variables."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.studies.optimisers.method import Method, Objective

_CONVERGED = 1e-9  # of a variable's range


class CooperativeCoevolution(Method):
    """SciPy's differential evolution on each group in turn, with the rest at the best point.

    Random groups of `size` variables are drawn anew in each cycle. The true groups stay whole, and
    variables that interact with none are searched `size` at a time.
    """

    library = "scipy.optimize"
    scale_free = True

    grouping: Literal["random", "true"] = "random"
    size: Annotated[int, Field(ge=1)] = 20
    population: Annotated[int, Field(ge=5, le=10**6)] = 30
    generations: Annotated[int, Field(ge=1)] = 20

    def search(self, objective: Objective, n: int, rng: np.random.Generator) -> None:
        joined, loose = [], list(range(n))
        if self.grouping == "true":
            groups = objective.true_groups()
            joined = [group for group in groups if len(group) > 1]
            loose = [int(group[0]) for group in groups if len(group) == 1]
        members = rng.random((self.population, n))
        best = members[objective(members).argmin()].copy()
        while True:
            batches = np.split(rng.permutation(loose), range(self.size, len(loose), self.size))
            for group in filter(len, [*joined, *batches]):
                if np.ptp(members[:, group], axis=0).max() < _CONVERGED:
                    members[:, group] = rng.random((self.population, len(group)))
                members[0, group] = best[group]
                members[:, group], best[group] = self._evolve(objective, members, best, group, rng)

    def _evolve(
        self,
        objective: Objective,
        members: Floats,
        best: Floats,
        group: Ints,
        rng: np.random.Generator,
    ) -> tuple[Floats, Floats]:
        """The group's next population, and its best member."""
        from scipy.optimize import differential_evolution

        def in_context(columns: Floats) -> Floats:
            points = np.tile(best, (columns.shape[1], 1))
            points[:, group] = columns.T
            return np.asarray(objective(points))

        result = differential_evolution(
            in_context,
            [(0, 1)] * len(group),
            init=members[:, group],
            maxiter=self.generations,
            tol=0,
            polish=False,
            updating="deferred",
            vectorized=True,
            rng=rng,
        )
        return result.population, result.x
