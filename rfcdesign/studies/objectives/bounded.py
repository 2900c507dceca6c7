"""What optimisers are run on: a function with finite bounds, and a penalty for points outside."""

import copy
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, Ints, frozen
from rfcdesign.core.errors import RfcError, positive_number
from rfcdesign.core.functions import on_variables
from rfcdesign.problems.noise import Noisy
from rfcdesign.problems.points import as_points, check_inside
from rfcdesign.problems.problem import Problem
from rfcdesign.problems.responses import ResponseFunction
from rfcdesign.problems.systems.system import System
from rfcdesign.studies.objectives.responses import Responses, as_responses
from rfcdesign.studies.objectives.scales import refuse_penalty
from rfcdesign.variables.variables import Variables, as_variables, joint_variables

# A `Problem` or `System`, with or without noise; a `Case`; or a plain function of points (N, n).
Function: TypeAlias = Callable[..., Any]
# One pair (low, high) per variable; or variables as `design` takes them, in a list or by name.
Bounds: TypeAlias = ArrayLike | Sequence[object] | Mapping[str, object] | Variables

DRAWS = 32  # whose mean stands in for a true value that is not known
_SAMPLE = 1024
_FEWEST_FEASIBLE = 32  # of the sample, to show where the feasible values lie


class BoundedFunction:
    """Any function, with all that a run must know of it. It is called as a problem is.

    Attributes:
        function: What is evaluated. A plain function that is noisy is called with `rng`.
        exact: The function without its noise, or None if that is not known.
        designed: The problem or system behind it, without noise; None for a plain function.
        reference: The point that hypervolumes are measured from, if one has been chosen.
        violation_units: What each constraint's violation is divided by before they are summed.
        weight: The penalty for points outside the bounds, or None if they are an error.
    """

    def __init__(
        self,
        function: Function,
        bounds: Bounds | None,
        responses: Responses | None = None,
        *,
        noisy: bool = False,
        exact: Function | None = None,
    ) -> None:
        if not callable(function):
            raise RfcError(f"{function!r:.60} is not a problem: give a Problem or a function")
        if isinstance(function, Noisy):
            noisy, exact = True, function.exact
        elif noisy:
            _require_rng_parameter(function)
        self.noisy = noisy
        self.exact = exact if noisy else function
        self.designed: Problem | System | None = None
        if isinstance(function, ResponseFunction):
            self.designed = cast(Problem | System, self.exact)
            responses = Responses(function.responses, function.objectives, function.limits)
        self.variables = self.designed.variables if self.designed else _read_bounds(bounds)
        self.bounds = _check_finite(self.variables.bounds)
        self.integrality = self.variables.integrality
        self.responses = responses or as_responses()
        self.function: Any = on_variables(function, self.variables, self.responses.names)
        if self.exact is not None:
            self.exact = on_variables(self.exact, self.variables, self.responses.names)
        self.n_objectives = len(self.responses.objectives)
        self.n_constraints = len(self.responses.constraints)
        self.reference: Floats | None = None
        self.violation_units: Floats = np.ones(self.n_constraints)
        self.weight: float | Floats | None = None
        self._generators = _noise_generators(0) if noisy else {}

    @property
    def provenance(self) -> Mapping[str, Any]:
        """How a designed problem was made. It names the class and instance of one of the suite."""
        return self.designed.definition.provenance if self.designed else {}

    @property
    def runs_user_code(self) -> bool:
        if not self.designed:
            return True
        return any(component.runs_user_code for component in self.designed.joint.components)

    def __call__(self, x: ArrayLike) -> Any:
        points = as_points(x, self.variables)
        return shaped(self.values(np.atleast_2d(points)), points)

    def values(self, x: Floats, true: bool = False) -> Floats:
        """All responses (N, m) at points (N, n); if `true`, without their noise."""
        if self.weight is None:
            return self._values_inside(x, true)
        low, high = self.bounds.T
        clipped = np.clip(x, low, high)
        values = self._values_inside(self.variables.nearest(clipped), true).copy()
        inside = values[:, self.responses.objectives]
        distance = (np.abs(x - clipped) / (high - low)).sum(axis=1, keepdims=True)
        # A point outside is worse by at least one last bit, since a tiny penalty is rounded away.
        outside = (x != clipped).any(axis=1, keepdims=True) & np.isfinite(inside)
        least = np.where(outside, np.nextafter(inside, math.inf), inside)
        values[:, self.responses.objectives] = np.maximum(inside + self.weight * distance, least)
        return values

    def _values_inside(self, x: Floats, true: bool) -> Floats:
        if self.designed:
            function = self.designed if true else self.function
            return np.reshape(function(x), (len(x), len(self.responses.names)))
        if not self.noisy:
            return self._call_plain(self.function, x)
        if not true:
            return self._call_plain(self.function, x, rng=self._generators["noise"])
        if self.exact is not None:
            return self._call_plain(self.exact, x)
        repeated = np.repeat(x, DRAWS, axis=0)
        draws = self._call_plain(self.function, repeated, rng=self._generators["score"])
        means = np.ma.masked_invalid(draws.reshape(len(x), DRAWS, -1)).mean(axis=1)
        return np.asarray(means.filled(math.nan))

    def _call_plain(self, function: Function, x: Floats, **keywords: object) -> Floats:
        if not len(x):  # SciPy asks for the objective at no points when none is feasible
            return np.empty((0, len(self.responses.names)))
        check_inside(x, self.variables)
        return self.responses.read(function(x.copy(), **keywords), len(x))

    def identity(self) -> tuple[object, ...]:
        """All that decides a run on it, without the state of its noise."""
        if self.designed:
            return self.function, self.reference
        roles = self.variables, self.responses, self.reference
        return self.function, self.noisy, self.exact, self.weight, *roles

    def replacing(self, **attributes: object) -> Self:
        """A copy with other values for some attributes."""
        changed = copy.copy(self)
        vars(changed).update(attributes)
        return changed

    def reseeded(self, seed: int) -> Self:
        """A copy whose noise follows from the seed, for one run."""
        if not self.noisy:
            return self
        if self.designed:
            noise_seed = streams.derive(seed, "noise", self.function.seed)
            return self.replacing(function=self.function.reseeded(noise_seed))
        return self.replacing(_generators=_noise_generators(streams.derive(seed, "noise", 0)))

    def at_fixed_points(self, size: int, true: bool = False) -> Floats:
        """The responses (size, m) at points that are the same in every study."""
        unit = streams.uniforms(streams.derive(0, "study"), size * len(self.variables))
        points = self.variables.from_independent(unit.reshape(size, -1))
        return self.reseeded(0).values(points, true)

    @cached_property
    def sample(self) -> Floats:
        """The responses at those of many fixed points where the function does not fail."""
        values = self.at_fixed_points(_SAMPLE, true=self.exact is not None)
        values = values[np.isfinite(values).all(axis=1)]
        if len(values) < 2:
            raise RfcError(
                f"the function fails at nearly all of {_SAMPLE} points: fix it or its bounds"
            )
        return values

    def deviations(self, columns: Ints) -> Floats:
        """The standard deviations of some responses. A plain function's are estimated."""
        if self.designed:
            return self.designed.joint.deviations[columns]
        for column in columns:
            refuse_penalty(self.responses.names[column], self.sample[:, column])
        return np.where(np.ptp(self.sample, axis=0), self.sample.std(axis=0, ddof=1), 0.0)[columns]

    def true_interactions(self) -> NDArray[np.bool_]:
        """Whether two variables interact in any response (n, n)."""
        if not self.designed:
            raise RfcError("the true groups of a plain function are not known")
        matrices = [self.designed[name].interactions for name in self.responses.names]
        return np.asarray(np.any(matrices, axis=0))

    def true_groups(self) -> list[Ints]:
        """The columns of each part of the finest partition that divides no interaction."""
        from scipy.sparse.csgraph import connected_components

        count, parts = connected_components(self.true_interactions())
        return [np.flatnonzero(parts == part) for part in range(count)]

    def reference_point(self) -> Floats | None:
        """For several objectives: the user's, or else the worst of each in the feasible sample."""
        if self.reference is not None or self.n_objectives == 1:
            return self.reference
        f, g = self.responses.split(self.sample)
        if (feasible := (g <= 0).all(axis=1)).sum() >= _FEWEST_FEASIBLE:
            f = f[feasible]
        if not self.designed:
            for column, values in zip(self.responses.objectives, f.T, strict=True):
                refuse_penalty(self.responses.names[column], values)
        return np.asarray(f.max(axis=0))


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
        vars(self).update(vars(as_bounded(problem, bounds)))
        if weight is None and self.designed:
            self.weight = self.deviations(self.responses.objectives)
        else:
            self.weight = positive_number("weight", 1.0 if weight is None else weight)


def as_bounded(function: Function, bounds: Bounds | None = None) -> BoundedFunction:
    """What optimisers are run on. Only a plain function needs `bounds`."""
    bounded = getattr(function, "bounded", function)  # that of a `Case`
    if not isinstance(bounded, BoundedFunction):
        bounded = BoundedFunction(function, bounds)
    if bounds is not None and not np.array_equal(_read_bounds(bounds).bounds, bounded.bounds):
        raise RfcError("bounds differs from the problem's own bounds: leave it out")
    return bounded


def shaped(values: Floats, points: Floats) -> Any:
    """Values (N, k) without the axis of a single column, or that of a single point (n,)."""
    if points.ndim == 2:
        return values[:, 0] if values.shape[1] == 1 else values
    return float(values[0, 0]) if values.shape[1] == 1 else values[0]


def _noise_generators(seed: int) -> dict[str, np.random.Generator]:
    """Scores have draws of their own, so that scoring does not change what the optimiser sees."""
    return {use: streams.generator(seed, use) for use in ("noise", "score")}


def _require_rng_parameter(function: Function) -> None:
    try:
        inspect.signature(function).bind("x", rng=None)
    except (TypeError, ValueError):
        raise RfcError(
            "a noisy function must take (x, rng), and draw its noise from that NumPy "
            "generator, so that the study repeats"
        ) from None


def _read_bounds(bounds: Any) -> Variables:
    try:
        box = frozen(math.nan if bounds is None else bounds)
    except (TypeError, ValueError):  # no array of numbers, so it may describe the variables
        if not isinstance(bounds, str):
            return joint_variables(bounds)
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
