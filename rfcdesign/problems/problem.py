"""The finished test function."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import unknown
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Subset
from rfcdesign.files.access import PathLike
from rfcdesign.problems import decomposition, storage
from rfcdesign.problems.definition import Definition, JointDefinition, Optimum
from rfcdesign.problems.designed import DesignedFunction
from rfcdesign.problems.evaluation import Evaluator
from rfcdesign.problems.optimum.solver import find_optimum
from rfcdesign.problems.points import PointsLike, as_points
from rfcdesign.targets.target import Target

RESPONSE = "value"  # the name of a problem's one response


class Problem(DesignedFunction):
    """An immutable, picklable function with known Sobol indices.

    Get one from `design`, `compose`, `deceptive`, `suite`, `represent` or `load`. Calls are safe
    from threads, and in forked or spawned processes.

    Examples:
        >>> import rfcdesign as rfc
        >>> problem = rfc.design({"x1": 0.4, "x1,x2": 0.6}, mean=5)
        >>> problem.names, problem.mean, round(problem.indices["x1,x2"], 9)
        (('x1', 'x2'), 5.0, 0.6)
    """

    __slots__ = ()
    _definition: Definition

    def __init__(self, definition: Definition) -> None:
        joint = JointDefinition({RESPONSE: definition}, np.ones((1, 1)), objectives=(RESPONSE,))
        evaluator = Evaluator(definition.variables, definition.terms, definition.constant)
        super().__init__(definition, joint, evaluator)

    def __getitem__(self, name: str) -> "Problem":
        if not isinstance(name, str) or name != RESPONSE:
            raise unknown("response", name, self.responses)
        return self

    def _find_optimum(self, budget: int | None) -> Optimum:
        return find_optimum(self._definition, budget)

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
        points = self._points(x)
        if points.ndim == 1:
            return np.asarray(self._evaluator.gradient(points[None])[0])
        return self._evaluator.gradient(points)

    def term(self, subset: Subset) -> Callable[[PointsLike], Any]:
        """One term of the function's ANOVA decomposition. The terms and the mean add up to it.

        Args:
            subset: A name, a tuple of names, or one string with commas.

        Returns:
            A function of the problem's points, (n,) or (N, n). It is zero for a subset
            without variance.

        Raises:
            RfcError: If the problem's moments are not exact sums, as with a base function, or if
                its inputs are dependent.

        Examples:
            >>> import rfcdesign as rfc
            >>> problem, x = rfc.design({"x1": 0.4, "x1,x2": 0.6}), [0.2, 0.7]
            >>> abs(problem.term("x1")(x) + problem.term("x1,x2")(x) - problem(x)) < 1e-12
            True
        """
        return decomposition.Term(self._definition, self._definition.variables.axes(subset))

    def attributions(self, x: PointsLike) -> Floats:
        """The exact Shapley values of each point, against the distribution of the inputs.

        Under a copula they are conditional: some inputs are worth the function's mean given them.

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
    def target(self) -> Target | None:
        """What was asked for; None for a composed or deceptive problem."""
        return self._definition.target

    @property
    def indices(self) -> Indices:
        """The Sobol indices that the function has."""
        return self._definition.indices

    @property
    def copula(self) -> Floats:
        """The correlations (n, n) of the inputs' normal scores; the identity if independent."""
        copula = self.variables.copula
        return copula.matrix if copula else frozen(np.eye(self.dimension))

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
        return decomposition.interaction_matrix(self._definition)

    @property
    def groups(self) -> tuple[tuple[str, ...], ...]:
        """The finest partition of the variables over which the function is a sum."""
        groups = decomposition.separable_groups(self._definition)
        return tuple(map(self.variables.named, groups))

    def __repr__(self) -> str:
        return f"Problem({self.dimension} variables, {self.indices})"
