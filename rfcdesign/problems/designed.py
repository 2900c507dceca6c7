"""What a problem and a system both do: evaluate, differentiate, sample and find the optimum."""

import struct
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError, finite_number, whole_number
from rfcdesign.core.limits import MAX_SAMPLE_VALUES
from rfcdesign.files.access import PathLike
from rfcdesign.problems.definition import JointDefinition, Optimum
from rfcdesign.problems.evaluation import Evaluator
from rfcdesign.problems.export.source import export
from rfcdesign.problems.noise import NoiseLike, Noisy, sd_per_response
from rfcdesign.problems.optimum.budget import checked_budget
from rfcdesign.problems.points import PointsLike, real_points
from rfcdesign.problems.responses import ResponseFunction

if TYPE_CHECKING:
    from rfcdesign.problems.problem import Problem
    from rfcdesign.problems.systems.front import Front

_MOST_SUMS = 1000  # of a front

# A call at one point is so short that looking these up in NumPy would show.
_FLOAT, _ARRAY, _from_bytes = np.dtype(np.float64), np.ndarray, np.frombuffer


class DesignedFunction(ResponseFunction):
    """An immutable, picklable function whose responses have known Sobol indices."""

    __slots__ = ("_at_point", "_definition", "_evaluator", "_fronts", "_joint", "_optima", "_pack")

    def __init__(self, definition: Any, joint: JointDefinition, evaluator: Evaluator) -> None:
        self._definition = definition
        self._joint = joint
        self._evaluator = evaluator
        self._at_point: Callable[[Floats], Any] | None = None  # compiled on first use
        self._pack = struct.Struct(f"{len(joint.variables)}d").pack
        self._optima: dict[int | None, Optimum] = {}
        self._fronts: dict[tuple[int, int | None], Front] = {}

    def __call__(self, x: Any) -> Any:
        """The function's value. It is the same to the last bit alone and in any batch.

        Args:
            x: One point (n,) or many (N, n). An array holds a category's place, from 0. A data
                frame or a mapping is matched by name, and holds the category's name.

        Returns:
            A problem gives a float for one point, and an array (N,) for many. A system gives
            shape (m,) or (N, m), in the order of `responses`.

        Raises:
            RfcError: If a value is not finite, outside its bounds, or not one of its levels.

        Examples:
            >>> import rfcdesign as rfc
            >>> problem = rfc.design({"x1": 0.4, "x1,x2": 0.6})
            >>> problem([0.2, 0.7]) == problem({"x2": 0.7, "x1": 0.2})
            True
            >>> system = rfc.design_system({"a": {"x1": 1}, "b": {"x1": 0.5, "x2": 0.5}})
            >>> system([[0.2, 0.7], [0.5, 0.5], [1.0, 0.0]]).shape
            (3, 2)
        """
        if type(x) is not _ARRAY or x.dtype is not _FLOAT:
            try:  # Packing a list of numbers takes a third of the time that NumPy does.
                x = _from_bytes(self._pack(*x)) if type(x) is list else self._points(x)
            except struct.error:
                x = self._points(x)
        at_point = self._at_point
        if at_point and x.ndim == 1 and (value := at_point(x)) is not None:
            return value
        # The general way, which also says what is wrong with a point that `at_point` refused.
        x = self._points(x)
        if x.ndim == 2:
            return self._evaluator.values(x)
        self._at_point = self._evaluator.at_point
        value = self._evaluator.values(x[None])[0]
        return value if value.ndim else float(value)

    def _points(self, x: PointsLike) -> Floats:
        return real_points(x, self._joint.variables)

    @abstractmethod
    def __getitem__(self, name: str) -> "Problem":
        """One response as an ordinary problem, without the limits."""

    __iter__ = None  # a name, not a place, picks a response

    def jacobian(self, x: PointsLike) -> Floats:
        """The analytic gradient of each response.

        Args:
            x: One point (n,) or many (N, n).

        Returns:
            Shape (m, n) or (N, m, n).

        Examples:
            >>> import rfcdesign as rfc
            >>> system = rfc.design_system({"a": {"x1": 1}, "b": {"x1": 0.5, "x2": 0.5}})
            >>> system.jacobian([0.2, 0.7]).astype(bool).tolist()
            [[True, False], [True, True]]
        """
        points = self._points(x)
        return np.stack([self[name].gradient(points) for name in self.responses], axis=-2)

    def sample(self, size: int, seed: int = 0, noise: float = 0) -> tuple[Floats, Floats]:
        """Random points from the joint distribution of the inputs, with their values.

        Args:
            size: The number of points, N.
            seed: Fixes the points and the noise. The points do not depend on `noise`.
            noise: The standard deviation of Gaussian noise that is added to the values, in
                standard deviations of each response.

        Returns:
            The points (N, n), and their values: (N,) of a problem and (N, m) of a system.

        Examples:
            >>> import rfcdesign as rfc
            >>> X, y = rfc.design({"x1": 0.4, "x1,x2": 0.6}).sample(500, noise=0.1)
            >>> X.shape, y.shape
            ((500, 2), (500,))
        """
        size = whole_number("size", size, 1, MAX_SAMPLE_VALUES // self.dimension)
        if finite_number("noise", noise) < 0:
            raise RfcError(f"noise is {noise!r}: give 0, or a number of standard deviations")
        rng = streams.generator(streams.checked_seed(seed), "sample")
        x = self.variables.from_independent(rng.random((size, self.dimension)))
        values = self(x)
        return x, values + noise * self._joint.deviations * rng.standard_normal(values.shape)

    def noisy(self, sd: NoiseLike, seed: int = 0, distribution: str = "normal") -> Noisy:
        """The same function with seeded noise. Studies score it on the true values.

        Args:
            sd: The standard deviation of the noise that is added, in the responses' units: one
                number, or a mapping from response to number that leaves the others exact.
            seed: Fixes the sequence of the noise. A study gives each run a separate sequence.
            distribution: "normal", or with heavy tails "student" (3 degrees of freedom) or
                "cauchy". That has no variance, and `sd` is its median size.

        Returns:
            A function of the same points, whose `exact` is this one.

        Examples:
            >>> import rfcdesign as rfc
            >>> noisy = rfc.design({"x1": 1}).noisy(0.1, distribution="student")
            >>> noisy([0.5]) == noisy([0.5])
            False
            >>> system = rfc.design_system({"a": {"x1": 1}, "b": {"x1": 1}})
            >>> (system.noisy({"a": 0.1})([0.5]) == system([0.5])).tolist()
            [False, True]
        """
        deviations = sd_per_response(sd, self.responses)
        shaped = deviations if self.value_shape else deviations.item()
        return Noisy(self, shaped, seed, distribution)

    def optimum(self, budget: int | None = None) -> Optimum:
        """The least feasible value of the objective: certified, or else with a lower bound.

        Args:
            budget: The most work, in values of one component along one axis; 1e10 by default.
                A stored optimum is returned as it is, unless it is not certified and a budget is
                given to improve it.

        Returns:
            An `Optimum`. If it is not `certified`, its `obstacle` says why.

        Raises:
            RfcError: If a system has no objective, or several.

        Examples:
            >>> import rfcdesign as rfc
            >>> problem = rfc.design({"x1": 0.4, "x1,x2": 0.6})
            >>> best = problem.optimum()
            >>> best.certified, problem(best.x) == best.value
            (True, True)
        """
        if len(self.objectives) != 1:
            raise RfcError(
                f"the system has {len(self.objectives)} objectives, so no one optimum: use front() "
                "for several, or system[name].optimum() for a response without the limits"
            )
        budget = checked_budget(budget)
        stored: Optimum | None = self._definition.optimum
        if stored is not None and (stored.certified or budget is None):
            return stored
        if budget not in self._optima:
            self._optima[budget] = self._find_optimum(budget)
        return self._optima[budget]

    @abstractmethod
    def _find_optimum(self, budget: int | None) -> Optimum: ...

    def with_optimum(self, budget: int | None = None) -> Self:
        """The same function with its optimum stored, so that saving or pickling keeps it.

        Args:
            budget: As in `optimum`.

        Returns:
            A new problem or system.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.design({"x1": 1}).with_optimum().optimum(budget=1).certified
            True
        """
        return self._replaced(optimum=self.optimum(budget))

    def front(self, points: int = 32, budget: int | None = None) -> "Front":
        """Pareto points of the objectives within the limits, and a bracket on the best hypervolume.

        Args:
            points: The most weighted sums of the objectives to minimise. Each can certify a point,
                and lowers the upper end of the bracket. A search fills the gaps between them.
            budget: For each sum, as in `Problem.optimum`.

        Returns:
            A `Front`, with `x`, `values`, `certified`, `ideal`, `reference` and `hypervolume`.

        Raises:
            RfcError: If there are fewer than two objectives, or no feasible point is found.

        Examples:
            >>> import rfcdesign as rfc
            >>> target = {"x1": 0.5, "x2": 0.5}
            >>> front = rfc.design_system({"a": target, "b": target}, landscape="smooth").front()
            >>> low, high = front.hypervolume
            >>> bool(front.certified.any()), low <= high
            (True, True)
        """
        if len(self.objectives) < 2:
            raise RfcError("a front needs two objectives or more: use optimum() for one")
        key = whole_number("points", points, 1, _MOST_SUMS), checked_budget(budget)
        if key not in self._fronts:
            self._fronts[key] = self._find_front(*key)
        return self._fronts[key]

    def _find_front(self, points: int, budget: int | None) -> "Front":
        raise NotImplementedError  # only a system has several objectives

    def export(self, path: PathLike, *, force: bool = False) -> None:
        """Write the function as one source file that runs without rfcdesign.

        The file's head describes the problem and says how to call it. That includes the optimum,
        which is sought now unless one is stored: call `with_optimum(budget)` first to limit that.

        Args:
            path: The file, whose suffix chooses the language. `name.c` is C99 and C++, with
                `name_evaluate(x, y)` and `name_check()`. `name.m` is the function `name(X)` of
                MATLAB and Octave. `name.py` needs only NumPy, and has `evaluate(X)` and `check()`.
            force: Also replace a file that is not an exported problem.

        Raises:
            RfcError: If there is a base function, which is Python code.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.design({"x1": 0.4, "x1,x2": 0.6}).export("problem.c")
        """
        export(self, path, force)

    def with_provenance(self, provenance: Mapping[str, Any]) -> Self:
        # Internal: the same function with another record of how it was made.
        return self._replaced(provenance=provenance)

    def _replaced(self, **changes: Any) -> Self:
        face: Callable[..., Self] = type(self)
        return face(replace(self._definition, **changes))

    @property
    def definition(self) -> Any:
        # Internal: all that `save` writes.
        return self._definition

    @property
    def joint(self) -> JointDefinition:
        return self._joint

    @property
    def exact(self) -> Self:
        """The function without noise, which is this one."""
        return self

    @property
    def value_shape(self) -> tuple[int, ...]:
        return self._evaluator.shape

    @property
    def feasible(self) -> float:
        """The probability that a point is feasible, estimated on fresh points; 1 without limits."""
        return self._joint.feasible

    @property
    def correlation(self) -> Floats:
        """The correlations of the responses under the inputs' distribution, shape (m, m)."""
        return frozen(self._joint.correlation)

    def __reduce__(self) -> tuple[type[Self], tuple[Any]]:
        return type(self), (self._definition,)
