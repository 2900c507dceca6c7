"""Local searches with restarts: baselines that each rely on one property of a problem."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from rfcdesign.core.arrays import Floats
from rfcdesign.studies.optimisers.method import Method, Objective

_LINE_TOLERANCE = 1e-5  # of a variable's range
_PROGRESS = 1e-5  # of all that a start has gained; a sweep that gains less has stalled
_DIFFERENCE = 1e-8  # SciPy's step


class CoordinateSearch(Method):
    """Searches the whole range of one variable at a time, so it relies on separability.

    A line is scanned at `points` places, and the best of them is refined by Brent's method. The
    search starts again after `patience` sweeps in a row that gain next to nothing.
    """

    library = "scipy.optimize"
    scale_free = True

    points: Annotated[int, Field(ge=2, le=10**6)] = 20
    patience: Annotated[int, Field(ge=1)] = 5

    def search(self, objective: Objective, n: int, rng: np.random.Generator) -> None:
        while True:
            x, stalled = rng.random(n), 0
            first = value = objective(x)
            while stalled < self.patience:
                before = value
                for axis in rng.permutation(n):
                    least, place = self._line_search(objective, x.copy(), axis, rng)
                    if least <= value:
                        value, x[axis] = least, place
                stalled = 0 if before - value > _PROGRESS * (first - value) else stalled + 1

    def _line_search(
        self, objective: Objective, x: Floats, axis: int, rng: np.random.Generator
    ) -> tuple[float, float]:
        """The least value found along the axis, and its place."""
        from scipy.optimize import minimize_scalar

        def along(place: float) -> float:
            x[axis] = place
            return float(objective(x))

        scan = np.tile(x, (self.points, 1))
        scan[:, axis] = (np.arange(self.points) + rng.random()) / self.points
        values = objective(scan)
        best = scan[values.argmin(), axis]
        bounds = max(best - 1 / self.points, 0), min(best + 1 / self.points, 1)
        refined = minimize_scalar(along, bounds=bounds, options={"xatol": _LINE_TOLERANCE})
        return min((values.min(), best), (refined.fun, refined.x))


class LBfgsB(Method):
    """SciPy's names and defaults. Each gradient costs n more evaluations, asked for as a batch."""

    library = "scipy.optimize"

    maxcor: Annotated[int, Field(ge=1, le=1000)] = 10
    ftol: Annotated[float, Field(ge=0)] = 2.220446049250313e-09
    gtol: Annotated[float, Field(ge=0)] = 1e-5

    def search(self, objective: Objective, n: int, rng: np.random.Generator) -> None:
        from scipy.optimize import Bounds, minimize

        def with_gradient(x: Floats) -> tuple[float, Floats]:
            steps = inward(x, _DIFFERENCE)
            values = objective(np.vstack([x, x + np.diag(steps)]))
            return values[0], (values[1:] - values[0]) / steps

        while True:
            minimize(
                with_gradient,
                rng.random(n),
                method="L-BFGS-B",
                jac=True,
                bounds=Bounds(0, 1),
                options=self.model_dump(),
            )


class NelderMead(Method):
    """SciPy's, with its names for the tolerances. `size` is the edge of each first simplex."""

    library = "scipy.optimize"

    size: Annotated[float, Field(gt=0, le=0.5)] = 0.25
    xatol: Annotated[float, Field(gt=0)] = 1e-4
    fatol: Annotated[float, Field(gt=0)] = 1e-4
    adaptive: bool = True

    def search(self, objective: Objective, n: int, rng: np.random.Generator) -> None:
        from scipy.optimize import Bounds, minimize

        options = self.model_dump(exclude={"size"})
        # In one variable, the adaptive rule would shrink the simplex to a point.
        options.update(maxiter=math.inf, adaptive=self.adaptive and n > 1)
        while True:
            x = rng.random(n)
            options["initial_simplex"] = np.vstack([x, x + np.diag(inward(x, self.size))])
            minimize(objective, x, method="Nelder-Mead", bounds=Bounds(0, 1), options=options)


def inward(x: Floats, step: float) -> Floats:
    """A step along each axis that stays in the unit cube."""
    return np.where(x + step > 1, -step, step)
