"""The finished test function."""

import struct
from collections.abc import Callable
from dataclasses import replace
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, whole_number
from rfcdesign.core.indices import Indices
from rfcdesign.core.limits import MAX_SAMPLE_VALUES
from rfcdesign.core.subsets import Subset
from rfcdesign.files.access import PathLike
from rfcdesign.problems import decomposition, storage
from rfcdesign.problems.definition import Definition, Optimum
from rfcdesign.problems.evaluation import Evaluator
from rfcdesign.problems.noise import Noisy, checked_sd
from rfcdesign.problems.optimum.budget import checked_budget
from rfcdesign.problems.optimum.solver import find_optimum
from rfcdesign.problems.points import PointsLike, as_points, real_points
from rfcdesign.problems.structure import interaction_matrix, separable_groups
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import Variables

_FLOAT = np.dtype(np.float64)
_ARRAY, _from_bytes = np.ndarray, np.frombuffer


class Problem:
    """An immutable, picklable function with known Sobol indices.

    Get one from `design`, `compose`, `deceptive`, `suite`, `represent` or `load`. Calls are safe
    from threads, and in forked or spawned processes.

    Examples:
        >>> import rfcdesign as rfc
        >>> problem = rfc.design({"x1": 0.4, "x1,x2": 0.6}, mean=5)
        >>> problem.names, problem.mean, round(problem.indices["x1,x2"], 9)
        (('x1', 'x2'), 5.0, 0.6)
    """

    __slots__ = ("_constant", "_definition", "_evaluator", "_n", "_optima", "_pack", "_steps")

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._constant = complex(definition.constant)
        self._evaluator = Evaluator(definition.variables, definition.terms, definition.constant)
        self._steps: tuple[Callable[[Floats, complex], complex], ...] = ()  # compiled on use
        self._pack = struct.Struct(f"{len(definition.variables)}d").pack
        self._n = len(definition.variables)
        self._optima: dict[int | None, Optimum] = {}

    @overload
    def __call__(self, x: list[float] | tuple[float, ...]) -> float: ...
    @overload
    def __call__(self, x: PointsLike) -> Any: ...
    def __call__(self, x: Any) -> Any:
        """The function's value. It is the same to the last bit alone and in any batch.

        Args:
            x: One point (n,) or many (N, n). An array holds a category's place, from 0. A data
                frame or a mapping is matched by name, and holds the category's name.

        Returns:
            A float for one point, and an array (N,) for many.

        Raises:
            RfcError: If a value is not finite, outside its bounds, or not one of its levels.

        Examples:
            >>> import rfcdesign as rfc
            >>> problem = rfc.design({"x1": 0.4, "x1,x2": 0.6})
            >>> problem([0.2, 0.7]) == problem({"x2": 0.7, "x1": 0.2})
            True
            >>> problem([[0.2, 0.7], [0.5, 0.5], [1.0, 0.0]]).shape
            (3,)
        """
        if type(x) is not _ARRAY or x.dtype is not _FLOAT:
            try:  # a list of numbers, in a third of the time that NumPy takes
                x = (
                    _from_bytes(self._pack(*x))
                    if type(x) is list and len(x) == self._n
                    else self._converted(x)
                )
            except struct.error:
                x = self._converted(x)
        if x.ndim == 1 and self._steps:
            total = self._constant
            for step in self._steps:
                total = step(x, total)
            if (value := total.real) == value:
                return value
        x = self._converted(x)
        if x.ndim == 2:
            return self._evaluator.values(x)
        self._steps = self._evaluator.steps
        return float(self._evaluator.values(x[None])[0])

    def _converted(self, x: PointsLike) -> Floats:
        return real_points(x, self._definition.variables)

    def gradient(self, x: PointsLike) -> Floats:
        """The analytic gradient. It is 0 along a discrete variable, and for a field on its edge.

        Args:
            x: One point (n,) or many (N, n).

        Returns:
            The gradients, in the shape of `x`.

        Raises:
            RfcError: If the problem has a base function.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.design({"x2": 1}).gradient([0.3, 0.6]).astype(bool).tolist()
            [False, True]
        """
        points = self._converted(x)
        if points.ndim == 1:
            return np.asarray(self._evaluator.gradient(points[None])[0])
        return self._evaluator.gradient(points)

    def term(self, subset: Subset) -> Callable[[PointsLike], Any]:
        """One term of the function's ANOVA decomposition. The terms and the mean add up to it.

        Args:
            subset: A name, a tuple of names, or one string with commas.

        Returns:
            A function of the problem's own points, (n,) or (N, n). It is zero for a subset
            without variance.

        Raises:
            RfcError: If the problem's moments are not exact sums, as with a base function.

        Examples:
            >>> import rfcdesign as rfc
            >>> problem, x = rfc.design({"x1": 0.4, "x1,x2": 0.6}), [0.2, 0.7]
            >>> abs(problem.term("x1")(x) + problem.term("x1,x2")(x) - problem(x)) < 1e-12
            True
        """
        return decomposition.Term(self._definition, self._definition.variables.axes(subset))

    def attributions(self, x: PointsLike) -> Floats:
        """The exact Shapley values of each point, against the distribution of the inputs.

        Args:
            x: One point (n,) or many (N, n).

        Returns:
            The values, in the shape of `x`. A row sums to the function's value less its mean.

        Raises:
            RfcError: If the problem's moments are not exact sums, as with a base function.

        Examples:
            >>> import rfcdesign as rfc
            >>> problem, x = rfc.design({"x1": 0.4, "x1,x2": 0.6}), [0.2, 0.7]
            >>> bool(abs(problem.attributions(x).sum() - problem(x)) < 1e-12)
            True
        """
        points = as_points(x, self._definition.variables)
        shares = decomposition.attributions(self._definition, np.atleast_2d(points))
        return shares.reshape(points.shape)

    def sample(self, size: int, seed: int = 0, noise: float = 0) -> tuple[Floats, Floats]:
        """Independent points from the distribution of the inputs, with their values.

        Args:
            size: The number of points, N.
            seed: Fixes the points and the noise. The points do not depend on `noise`.
            noise: The standard deviation of Gaussian noise that is added to the values, in
                standard deviations of the function.

        Returns:
            The points (N, n) and their values (N,).

        Examples:
            >>> import rfcdesign as rfc
            >>> X, y = rfc.design({"x1": 0.4, "x1,x2": 0.6}).sample(500, noise=0.1)
            >>> X.shape, y.shape
            ((500, 2), (500,))
        """
        variables = self._definition.variables
        return draw_sample(self, variables, self.variance**0.5, size, seed, noise)

    def noisy(self, sd: float, seed: int = 0, distribution: str = "normal") -> Noisy:
        """The same function with seeded noise. Studies score it on the true values.

        Args:
            sd: The standard deviation of the noise that is added, in the function's own units.
            seed: Fixes the sequence of the noise. A study gives each run a sequence of its own.
            distribution: "normal", or with heavy tails "student" (3 degrees of freedom) or
                "cauchy". That has no variance, and `sd` is its median size.

        Returns:
            A function of the same points, whose `exact` is this problem.

        Examples:
            >>> import rfcdesign as rfc
            >>> noisy = rfc.design({"x1": 1}).noisy(0.1, distribution="student")
            >>> noisy([0.5]) == noisy([0.5])
            False
        """
        return Noisy(self, checked_sd(sd), seed, distribution)

    def optimum(self, budget: int | None = None) -> Optimum:
        """The global minimum if it can be certified, and else the best point with a lower bound.

        Args:
            budget: The most work, in values of one component along one axis; 1e10 by default.
                A stored optimum is returned as it is, unless it is not certified and a budget is
                given to improve it.

        Returns:
            An `Optimum`, with `x`, `value`, `lower_bound` and `certified`.

        Examples:
            >>> import rfcdesign as rfc
            >>> problem = rfc.design({"x1": 0.4, "x1,x2": 0.6})
            >>> best = problem.optimum()
            >>> best.certified, problem(best.x) == best.value
            (True, True)
        """
        budget, stored = checked_budget(budget), self._definition.optimum
        if stored is not None and (stored.certified or budget is None):
            return stored
        if budget not in self._optima:
            self._optima[budget] = find_optimum(self._definition, budget)
        return self._optima[budget]

    def with_optimum(self, budget: int | None = None) -> "Problem":
        """The same problem with its optimum stored, so that saving or pickling keeps it.

        Args:
            budget: As in `optimum`.

        Returns:
            A new problem.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.design({"x1": 1}).with_optimum().save("solved.json")
            >>> rfc.load("solved.json").optimum(budget=1).certified
            True
        """
        return Problem(replace(self._definition, optimum=self.optimum(budget)))

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the problem as JSON. An existing file is replaced whole or not at all.

        Args:
            path: The file to write.
            force: Also replace a file that is not a saved problem or system.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.design({"x1": 1}).save("problem.json")
        """
        storage.save(self._definition, path, force)

    @property
    def definition(self) -> Definition:
        # Internal: the components, the weights and all else that `save` writes.
        return self._definition

    @property
    def names(self) -> tuple[str, ...]:
        """The variables, in the order of a point's columns."""
        return self._definition.variables.names

    @property
    def dimension(self) -> int:
        """The number of variables, n."""
        return len(self._definition.variables)

    @property
    def bounds(self) -> Floats:
        """Shape (n, 2); infinite for an unbounded input."""
        return self._definition.variables.bounds

    @property
    def integrality(self) -> NDArray[np.bool_]:
        """Whether each variable takes every whole number in its bounds (n,), as SciPy means it."""
        return self._definition.variables.integrality

    @property
    def target(self) -> Target | None:
        """What was asked for; None for a composed or deceptive problem."""
        return self._definition.target

    @property
    def indices(self) -> Indices:
        """The Sobol indices that the function has."""
        return self._definition.indices

    @property
    def mean(self) -> float:
        """The function's mean under the distribution of the inputs."""
        return self._definition.mean

    @property
    def variance(self) -> float:
        """Its variance."""
        return self._definition.variance

    @property
    def interactions(self) -> NDArray[np.bool_]:
        """Whether two variables interact (n, n). The diagonal: whether one has any effect."""
        return interaction_matrix(self._definition)

    @property
    def groups(self) -> tuple[tuple[str, ...], ...]:
        """The finest partition of the variables over which the function is a sum."""
        return tuple(map(self._definition.variables.named, separable_groups(self._definition)))

    def __reduce__(self) -> tuple[type["Problem"], tuple[Definition]]:
        return Problem, (self._definition,)

    def __repr__(self) -> str:
        return f"Problem({self.dimension} variables, {self.indices})"


def draw_sample(
    function: Callable[[Floats], Floats],
    variables: Variables,
    deviations: float | Floats,
    size: int,
    seed: int,
    noise: float,
) -> tuple[Floats, Floats]:
    """What `sample` gives, for a function with these standard deviations."""
    size = whole_number("size", size, 1, MAX_SAMPLE_VALUES // len(variables))
    if finite_number("noise", noise) < 0:
        raise RfcError(f"noise is {noise!r}: give 0, or a number of standard deviations")
    rng = streams.generator(streams.checked_seed(seed), "sample")
    x = variables.from_unit(rng.random((size, len(variables))))
    values = function(x)
    return x, values + noise * deviations * rng.standard_normal(values.shape)
