"""The finished test function."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats
from rfcdesign.core.indices import Indices
from rfcdesign.files.access import PathLike
from rfcdesign.problems import storage
from rfcdesign.problems.definition import Definition, Optimum
from rfcdesign.problems.evaluation import Evaluator, real_points
from rfcdesign.problems.optimum.budget import checked_budget
from rfcdesign.problems.optimum.solver import find_optimum
from rfcdesign.problems.structure import interaction_matrix, separable_groups
from rfcdesign.targets.target import Target

_FLOAT = np.dtype(np.float64)
_ARRAY = np.ndarray


class Problem:
    """An immutable, picklable function with known Sobol indices.

    Get one from `design`, `compose` or `load`. Call it with a point of shape (n,) for a float,
    or with points of shape (N, n) for an array of shape (N,).
    """

    __slots__ = ("_constant", "_definition", "_evaluator", "_one_value", "_optima")

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._constant = definition.constant
        self._evaluator = Evaluator(definition.variables, definition.terms)
        guarded = self._evaluator.guarded
        self._one_value: Callable[[Floats], float] = guarded.value if guarded else _declined
        self._optima: dict[int | None, Optimum] = {}

    @overload
    def __call__(self, x: list[float] | tuple[float, ...]) -> float: ...
    @overload
    def __call__(self, x: ArrayLike) -> Any: ...
    def __call__(self, x: Any) -> Any:
        if type(x) is not _ARRAY or x.dtype is not _FLOAT:
            x = real_points(x, self._definition.variables)
        if x.ndim == 1:
            value = self._one_value(x)
            if value == value:
                return value + self._constant
        x = real_points(x, self._definition.variables)
        values = self._evaluator.values(x if x.ndim == 2 else x[None])
        values += self._constant
        return values if x.ndim == 2 else float(values[0])

    def gradient(self, x: ArrayLike) -> Floats:
        """The analytic gradient, in the shape of `x`. On a cell's edge a field adds 0 to it."""
        points = real_points(x, self._definition.variables)
        guarded = self._evaluator.guarded
        if points.ndim == 1 and guarded and (gradient := guarded.gradient(points)) is not None:
            return gradient
        return self._evaluator.gradient(np.atleast_2d(points)).reshape(points.shape)

    def optimum(self, budget: int | None = None) -> Optimum:
        """The global minimum if it can be certified, and else the best point with a lower bound.

        `budget` limits the work, in values of one component along one axis. A stored optimum is
        returned as it is, unless it is not certified and a budget is given to improve it.
        """
        budget = None if budget is None else checked_budget(budget)
        stored = self._definition.optimum
        if stored is not None and (stored.certified or budget is None):
            return stored
        if budget not in self._optima:
            self._optima[budget] = find_optimum(self._definition, budget)
        return self._optima[budget]

    def with_optimum(self, budget: int | None = None) -> "Problem":
        """The same problem with `optimum(budget)` stored, so that saving or pickling keeps it."""
        return Problem(replace(self._definition, optimum=self.optimum(budget)))

    @property
    def definition(self) -> Definition:
        """The constant, the weighted components and all else that `save` writes."""
        return self._definition

    @property
    def names(self) -> tuple[str, ...]:
        return self._definition.variables.names

    @property
    def dimension(self) -> int:
        return len(self._definition.variables)

    @property
    def bounds(self) -> Floats:
        """Shape (n, 2); infinite for an unbounded input."""
        return self._definition.variables.bounds

    @property
    def target(self) -> Target | None:
        """What was asked for; None for a composed problem."""
        return self._definition.target

    @property
    def indices(self) -> Indices:
        """The indices that the function has."""
        return self._definition.indices

    @property
    def mean(self) -> float:
        return self._definition.mean

    @property
    def variance(self) -> float:
        return self._definition.variance

    @property
    def interactions(self) -> Any:
        """A boolean matrix (n, n): whether two variables interact. The diagonal: has any effect."""
        return interaction_matrix(self._definition)

    @property
    def groups(self) -> tuple[tuple[str, ...], ...]:
        """The finest partition of the variables over which the function is a sum."""
        return tuple(map(self._definition.variables.named, separable_groups(self._definition)))

    def save(self, path: PathLike) -> None:
        """Write the problem as JSON. An existing file is replaced whole or not at all."""
        storage.save(self._definition, path)

    def __reduce__(self) -> tuple[type["Problem"], tuple[Definition]]:
        return Problem, (self._definition,)

    def __repr__(self) -> str:
        return f"Problem({self.dimension} variables, {self.indices})"


def _declined(x: Floats) -> float:
    return math.nan


def load(
    path: PathLike, *, base: Callable[[Floats], Any] | None = None, allow_import: bool = False
) -> Problem:
    """The problem saved at `path`.

    One that was designed on a base function needs it again: hand it over as `base`, or set
    `allow_import` to import, and so run, the module that the file names.
    """
    return Problem(storage.load(path, base, allow_import))
