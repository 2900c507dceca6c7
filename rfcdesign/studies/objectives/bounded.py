"""The box that an optimiser searches, and what becomes of points outside it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError, positive_number
from rfcdesign.core.functions import checked_values
from rfcdesign.problems.evaluation import as_points, check_inside
from rfcdesign.problems.problem import Problem
from rfcdesign.variables.variables import Variables, as_variables

Function = Callable[[Floats], Any]


def finite_bounds(bounds: ArrayLike | None) -> Floats:
    """`bounds` as an array of shape (n, 2) that an optimiser can search."""
    try:
        box = frozen(math.nan if bounds is None else bounds)
    except (TypeError, ValueError):
        box = frozen(math.nan)
    if box.ndim != 2 or box.shape[1] != 2 or not len(box):
        raise RfcError(f"bounds is {bounds!r:.60}: give one pair (low, high) for each variable")
    for number, (low, high) in enumerate(box.tolist(), 1):
        if not 0 < high - low < math.inf:
            raise RfcError(
                f"variable {number} has the bounds ({low:g}, {high:g}): an optimiser needs finite "
                "bounds, with low below high; truncate a distribution that has none"
            )
    return box


class Boxed:
    """A plain function of points (N, n) and its bounds, called and checked as a `Problem` is."""

    def __init__(self, function: Function, bounds: ArrayLike | None) -> None:
        if not callable(function):
            raise RfcError(f"{function!r:.60} is not a problem: give a Problem or a function")
        self.function = function
        self.bounds = finite_bounds(bounds)
        self.variables = as_variables([tuple(pair) for pair in self.bounds.tolist()])

    def __call__(self, x: ArrayLike) -> Any:
        points = as_points(x, self.variables)
        values = self._values(np.atleast_2d(points))
        return values if points.ndim == 2 else float(values[0])

    def _values(self, x: Floats) -> Floats:
        check_inside(x, self.variables)
        return checked_values(self.function, x, self.variables.names)


def boxed(function: Function, bounds: ArrayLike | None = None) -> Problem | Boxed:
    """What optimisers are run on. Only a plain function needs `bounds`."""
    if not isinstance(function, Problem | Boxed):
        return Boxed(function, bounds)
    if bounds is not None and not np.array_equal(bounds, function.bounds):
        raise RfcError("bounds differs from the problem's own bounds: leave it out")
    finite_bounds(function.bounds)
    return function


def variables_of(problem: Problem | Boxed) -> Variables:
    """By which labelled points are put in order."""
    return problem.definition.variables if isinstance(problem, Problem) else problem.variables


class Penalised(Boxed):
    """A problem that takes points outside its bounds too.

    Such a point has the value of the nearest point inside, plus `weight` times its distance from
    it: the sum over the variables, each in widths of its bounds. So it is worse than that point,
    and the minimum stays where it was. The default weight is a problem's standard deviation, and
    1 for a plain function of points (N, n), which needs `bounds`.
    """

    def __init__(
        self, problem: Function, bounds: ArrayLike | None = None, *, weight: float | None = None
    ) -> None:
        inner = boxed(problem, bounds)
        super().__init__(inner, inner.bounds)
        self.variables = variables_of(inner)
        if weight is None:
            weight = math.sqrt(inner.variance) if isinstance(inner, Problem) else 1.0
        self.weight = positive_number("weight", weight)

    def _values(self, x: Floats) -> Floats:
        low, high = self.bounds.T
        nearest = np.clip(x, low, high)
        inside = self.function(nearest)
        values = inside + self.weight * (np.abs(x - nearest) / (high - low)).sum(axis=1)
        # A tiny penalty would be lost to rounding.
        least = np.where((x != nearest).any(axis=1), np.nextafter(inside, math.inf), inside)
        return np.asarray(np.maximum(values, least))
