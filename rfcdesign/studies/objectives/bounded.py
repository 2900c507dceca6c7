"""What optimisers are run on: a function with finite bounds, and a penalty for points outside."""

import copy
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError, positive_number
from rfcdesign.problems.noise import Noisy
from rfcdesign.problems.points import as_points, check_inside
from rfcdesign.problems.problem import Problem
from rfcdesign.problems.systems.system import System
from rfcdesign.studies.objectives.responses import Responses, as_responses
from rfcdesign.studies.objectives.scales import refuse_penalty
from rfcdesign.variables.variables import Variables, as_variables

# A `Problem` or `System`, with or without noise; a `Case`; or a plain function of points (N, n).
Function: TypeAlias = Callable[..., Any]
# One pair (low, high) per variable; or variables as `design` takes them, in a list or by name.
Bounds: TypeAlias = ArrayLike | Sequence[object] | Mapping[str, object] | Variables

DRAWS = 32  # whose mean stands in for a true value that is not known
_SAMPLE = 1024
_FEWEST_FEASIBLE = 32  # of the sample, to show where the feasible values lie


class UsersNoise:
    """A user's noisy function of points and a generator, with the interface of `Noisy`."""

    def __init__(self, function: Function, exact: Function | None, seed: int = 0) -> None:
        try:
            inspect.signature(function).bind("x", rng=None)
        except (TypeError, ValueError):
            raise RfcError(
                "a noisy function must take (x, rng), and draw its noise from that NumPy "
                "generator, so that the study repeats"
            ) from None
        self.function, self.exact, self.seed = function, exact, seed
        self._rng, self._spare = (streams.generator(seed, use) for use in ("noise", "score"))

    def __call__(self, x: Floats) -> Any:
        return self.function(x, rng=self._rng)

    def unseen(self, x: Floats) -> Any:
        """Draws that the optimiser's own do not depend on."""
        return self.function(x, rng=self._spare)

    def reseeded(self, seed: int) -> "UsersNoise":
        return UsersNoise(self.function, self.exact, seed)


class BoundedFunction:
    """Any function with its variables and the roles of its responses, called as a problem is.

    `designed` is the problem or system behind it, without noise, or None for a plain function.
    `reference` is the point that hypervolumes are measured from, if the user gave one.
    """

    def __init__(
        self, function: Function, bounds: Bounds | None, responses: Responses | None = None
    ) -> None:
        if not callable(function):
            raise RfcError(f"{function!r:.60} is not a problem: give a Problem or a function")
        exact = function.exact if isinstance(function, Noisy) else function
        self.function: Any = function
        self.noise = function if isinstance(function, Noisy | UsersNoise) else None
        self.designed = exact if isinstance(exact, Problem | System) else None
        self.variables: Variables = (
            self.designed.definition.variables if self.designed else _read_bounds(bounds)
        )
        self.bounds = _check_finite(self.variables.bounds)
        self.integrality = self.variables.integrality
        if isinstance(exact, System):
            responses = Responses(exact.responses, exact.objectives, exact.limits)
        self.responses = responses or as_responses()
        self.n_objectives = len(self.responses.objectives)
        self.n_constraints = len(self.responses.constraints)
        self.reference: Floats | None = None
        self.violation_units: Floats = np.ones(self.n_constraints)

    @property
    def noisy(self) -> bool:
        return self.noise is not None

    @property
    def estimated(self) -> bool:
        """Whether its true values are not known."""
        return self.noise is not None and self.noise.exact is None

    @property
    def runs_user_code(self) -> bool:
        return not self.designed or any(
            c.runs_user_code for c in self.designed.definition.components
        )

    def __call__(self, x: ArrayLike) -> Any:
        points = as_points(x, self.variables)
        return shaped(self.values(np.atleast_2d(points)), points)

    def values(self, x: Floats, true: bool = False) -> Floats:
        """All responses (N, m) at points (N, n); if `true`, without their noise."""
        if not (true and self.noise):
            return self._call(self.function, x)
        if self.noise.exact is not None:
            return self._call(self.noise.exact, x)
        draws = self._call(self.function.unseen, np.repeat(x, DRAWS, axis=0))
        means = np.ma.masked_invalid(draws.reshape(len(x), DRAWS, -1)).mean(axis=1)
        return np.asarray(means.filled(math.nan))

    def _call(self, function: Function, x: Floats) -> Floats:
        if self.designed:
            return np.reshape(function(x), (len(x), len(self.responses.names)))
        if not len(x):  # SciPy asks for the objective at no points when none is feasible
            return np.empty((0, len(self.responses.names)))
        check_inside(x, self.variables)
        return self.responses.read(function(x.copy()), len(x))

    def reseeded(self, seed: int) -> Self:
        """With noise of its own, for one run."""
        if self.noise is None:
            return self
        own = copy.copy(self)
        own.function = self.function.reseeded(streams.derive(seed, "noise", self.noise.seed))
        own.noise = getattr(own.function, "noise", own.function)
        return own

    def at_fixed_points(self, size: int, true: bool = False) -> Floats:
        """The responses (size, m) at points that are the same in every study."""
        unit = streams.uniforms(streams.derive(0, "study"), size * len(self.variables))
        return self.reseeded(0).values(self.variables.from_unit(unit.reshape(size, -1)), true)

    @cached_property
    def sample(self) -> Floats:
        """The responses at those of many fixed points where the function does not fail."""
        values = self.at_fixed_points(_SAMPLE, not self.estimated)
        values = values[np.isfinite(values).all(axis=1)]
        if len(values) < 2:
            raise RfcError(
                f"the function fails at nearly all of {_SAMPLE} points: fix it or its bounds"
            )
        for column in () if self.designed else self.responses.objectives:
            refuse_penalty(f"the objective {self.responses.names[column]}", values[:, column])
        return values

    def deviations(self) -> Floats:
        """Each response's standard deviation (m,). A plain function's are estimated."""
        if isinstance(self.designed, System):
            return self.designed.definition.deviations
        if self.designed:
            return np.sqrt([self.designed.variance])
        return np.where(np.ptp(self.sample, axis=0), self.sample.std(axis=0, ddof=1), 0.0)

    def reference_point(self) -> Floats | None:
        """For several objectives: the user's, or else the worst of each in the feasible sample."""
        if self.reference is not None or self.n_objectives == 1:
            return self.reference
        f, g = self.responses.split(self.sample)
        feasible = f[(g <= 0).all(axis=1)]
        return np.asarray((feasible if len(feasible) >= _FEWEST_FEASIBLE else f).max(axis=0))


class Penalised(BoundedFunction):
    """A problem that takes any point, for optimisers that leave the bounds or the levels.

    A point outside the bounds has the value of the nearest point inside, plus `weight` times its
    distance from it: the sum over the variables, each in widths of its bounds. So it is worse than
    that point, and the minimum stays where it was. A discrete variable is rounded to its nearest
    level, at no cost.

    Args:
        problem: A `Problem`, `System` or `Case`, or a plain function from points (N, n) to values
            (N,). Of several responses, the objectives are penalised.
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
        vars(self).update(vars(inner), function=inner)
        if weight is not None or not inner.designed:
            self.weight: Any = positive_number("weight", 1.0 if weight is None else weight)
        else:
            self.weight = inner.deviations()[inner.responses.objectives]

    def values(self, x: Floats, true: bool = False) -> Floats:
        low, high = self.bounds.T
        clipped = np.clip(x, low, high)
        values: Floats = self.function.values(self.variables.nearest(clipped), true).copy()
        inside = values[:, self.responses.objectives]
        distance = (np.abs(x - clipped) / (high - low)).sum(axis=1, keepdims=True)
        # A tiny penalty would be lost to rounding.
        outside = (x != clipped).any(axis=1, keepdims=True) & np.isfinite(inside)
        least = np.where(outside, np.nextafter(inside, math.inf), inside)
        values[:, self.responses.objectives] = np.maximum(inside + self.weight * distance, least)
        return values


def as_bounded(function: Function, bounds: Bounds | None = None) -> BoundedFunction:
    """What optimisers are run on. Only a plain function needs `bounds`."""
    own = getattr(function, "bounded", function)  # that of a `Case`
    if not isinstance(own, BoundedFunction):
        own = BoundedFunction(function, bounds)
    if bounds is not None and not np.array_equal(_read_bounds(bounds).bounds, own.bounds):
        raise RfcError("bounds differs from the problem's own bounds: leave it out")
    return own


def shaped(values: Floats, points: Floats) -> Any:
    """Values (N, k) without the axis of a single column, or that of a single point (n,)."""
    values = values[:, 0] if values.shape[1] == 1 else values
    return values if points.ndim == 2 else values[0] if values.ndim == 2 else float(values[0])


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
