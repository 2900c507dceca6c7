"""Functions with finite bounds, as optimisers need them, and a penalty for points outside."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError, positive_number
from rfcdesign.core.functions import checked_values
from rfcdesign.problems.points import as_points, check_inside
from rfcdesign.problems.problem import Problem
from rfcdesign.variables.variables import Variables, as_variables

# A `Problem`, or a plain function from points (N, n) to values (N,).
Function: TypeAlias = Callable[[Floats], Any]
# One pair (low, high) per variable; or variables as `design` takes them, in a list or by name.
Bounds: TypeAlias = ArrayLike | Sequence[object] | Mapping[str, object] | Variables


class BoundedFunction:
    """A plain function of points (N, n) with its variables, called and checked as a problem is."""

    def __init__(self, function: Function, bounds: Bounds | None) -> None:
        if not callable(function):
            raise RfcError(f"{function!r:.60} is not a problem: give a Problem or a function")
        self.function = function
        self.variables = _read_bounds(bounds)
        self.bounds = _check_finite(self.variables.bounds)
        self.integrality = self.variables.integrality

    def __call__(self, x: ArrayLike) -> Any:
        points = as_points(x, self.variables)
        values = self._values(np.atleast_2d(points))
        return values if points.ndim == 2 else float(values[0])

    def _values(self, x: Floats) -> Floats:
        check_inside(x, self.variables)
        if self.variables.discrete.any():
            for row, column in np.argwhere(self.variables.nearest(x) != x)[:1]:
                name, value = self.variables.names[column], float(x[row, column])
                raise RfcError(f"{name} is {value!r}: give one of its levels")
        return checked_values(self.function, x, self.variables.names)


Bounded: TypeAlias = Problem | BoundedFunction


class Penalised(BoundedFunction):
    """A problem that takes any point, for optimisers that leave the bounds or the levels.

    A point outside the bounds has the value of the nearest point inside, plus `weight` times its
    distance from it: the sum over the variables, each in widths of its bounds. So it is worse than
    that point, and the minimum stays where it was. A discrete variable is rounded to its nearest
    level, at no cost.

    Args:
        problem: A `Problem`, or a plain function from points (N, n) to values (N,).
        bounds: For a plain function: pairs (low, high) of shape (n, 2), or variables as `design`
            takes them.
        weight: The penalty per width. The default is a problem's standard deviation, and 1 for a
            plain function.

    Examples:
        >>> import rfcdesign as rfc
        >>> from rfcdesign.studies import Penalised
        >>> line = Penalised(lambda x: x[:, 0], [(0, 10)], weight=4)
        >>> line([5.0]), line([-5.0])
        (5.0, 2.0)
    """

    def __init__(
        self, problem: Function, bounds: Bounds | None = None, *, weight: float | None = None
    ) -> None:
        inner = as_bounded(problem, bounds)
        super().__init__(inner, variables_of(inner))
        if weight is None:
            weight = math.sqrt(inner.variance) if isinstance(inner, Problem) else 1.0
        self.weight = positive_number("weight", weight)

    def _values(self, x: Floats) -> Floats:
        low, high = self.bounds.T
        clipped = np.clip(x, low, high)
        inside = self.function(self.variables.nearest(clipped))
        values = inside + self.weight * (np.abs(x - clipped) / (high - low)).sum(axis=1)
        # A tiny penalty would be lost to rounding.
        least = np.where((x != clipped).any(axis=1), np.nextafter(inside, math.inf), inside)
        return np.asarray(np.maximum(values, least))


def as_bounded(function: Function, bounds: Bounds | None = None) -> Bounded:
    """What optimisers are run on. Only a plain function needs `bounds`."""
    if not isinstance(function, Problem | BoundedFunction):
        return BoundedFunction(function, bounds)
    if bounds is not None and not np.array_equal(_read_bounds(bounds).bounds, function.bounds):
        raise RfcError("bounds differs from the problem's own bounds: leave it out")
    _check_finite(function.bounds)
    return function


def variables_of(problem: Bounded) -> Variables:
    return problem.definition.variables if isinstance(problem, Problem) else problem.variables


def _read_bounds(bounds: Any) -> Variables:
    try:
        box = frozen(math.nan if bounds is None else bounds)
    except (TypeError, ValueError):  # no array of numbers, so it may describe the variables
        if not isinstance(bounds, str):
            return as_variables(bounds)
        box = frozen(math.nan)
    if box.ndim != 2 or box.shape[1] != 2 or not len(box):
        raise RfcError(f"bounds is {bounds!r:.60}: give one pair (low, high) for each variable")
    return as_variables([tuple(pair) for pair in _check_finite(box).tolist()])


def _check_finite(box: Floats) -> Floats:
    for number, (low, high) in enumerate(box.tolist(), 1):
        if not 0 < high - low < math.inf:
            raise RfcError(
                f"variable {number} has the bounds ({low:g}, {high:g}): an optimiser needs finite "
                "bounds, with low below high; truncate a distribution that has none"
            )
    return box
