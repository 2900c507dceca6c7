"""What problems, systems and their noisy forms share: m responses of the same variables.

A problem has one response, named "value", which is its objective. Code that keeps to this
interface therefore need not tell one response from several.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.problems.definition import JointDefinition
from rfcdesign.problems.points import PointsLike
from rfcdesign.variables.variables import Variables


class ResponseFunction(ABC):
    """A function of named variables, with responses that are objectives or constraints."""

    __slots__ = ()

    @property
    @abstractmethod
    def joint(self) -> JointDefinition:
        # Internal: each response's definition, with the objectives and the limits.
        ...

    @abstractmethod
    def __call__(self, x: PointsLike) -> Any: ...

    def response_values(self, x: PointsLike) -> Floats:
        """The values of a call, with a last axis for the responses even if there is only one.

        Args:
            x: One point (n,) or many (N, n).

        Returns:
            Shape (m,) or (N, m), in the order of `responses`.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.design({"x1": 1}).response_values([[0.2], [0.7]]).shape
            (2, 1)
        """
        values = np.asarray(self(x))
        return values if self.value_shape else values[..., None]

    def violation(self, x: PointsLike) -> Any:
        """How far the responses lie past their limits, each in its standard deviations, summed.

        Args:
            x: One point (n,) or many (N, n).

        Returns:
            A float, or an array (N,). It is 0 just where a point is feasible. A noisy function
            judges its noisy values, and so draws the next noise of its sequence.

        Examples:
            >>> import rfcdesign as rfc
            >>> targets = {"mass": {"x1": 1}, "stress": {"x1": 0.5, "x2": 0.5}}
            >>> system = rfc.design_system(targets, constraints={"stress": (None, 0)})
            >>> system.violation(system.optimum().x)
            0.0
        """
        return self.violation_of(self.response_values(x))

    def violation_of(self, values: ArrayLike) -> Any:
        """`violation` for responses that are already computed.

        Args:
            values: Shape (m,) or (N, m).

        Returns:
            A float, or an array (N,).

        Examples:
            >>> import rfcdesign as rfc
            >>> targets = {"mass": {"x1": 1}, "stress": {"x1": 0.5, "x2": 0.5}}
            >>> rfc.design_system(targets, constraints={"stress": (None, 0)}).violation_of([9, 2])
            2.0
        """
        given, m = np.asarray(values, dtype=float), len(self.responses)
        if given.ndim not in (1, 2) or given.shape[-1] != m:
            raise RfcError(f"the values have shape {given.shape}: give ({m},) or (N, {m})")
        violation = self.joint.violation(given)
        return violation if violation.ndim else float(violation)

    @property
    @abstractmethod
    def value_shape(self) -> tuple[int, ...]:
        """The shape of a call's result at one point: () for a problem, and (m,) for a system."""

    @property
    def responses(self) -> tuple[str, ...]:
        """The responses' names, in the order of the values' columns. A problem's is "value"."""
        return tuple(self.joint.responses)

    @property
    def objectives(self) -> tuple[str, ...]:
        """The responses that are to be minimised."""
        return self.joint.objectives

    @property
    def limits(self) -> Mapping[str, tuple[float, float]]:
        """Each constraint's `(low, high)`, ends included, and infinite where there is none."""
        return MappingProxyType(dict(self.joint.limits))

    @property
    def variables(self) -> Variables:
        """The inputs, to build another library's search space from.

        Its `names`, `kinds`, `bounds` and `levels` each have one entry for each variable. A kind
        is "continuous", "integer", "discrete" (listed numbers) or "categorical". A continuous
        variable has None for its levels. A categorical one has its categories' names, and an
        array of points holds their places, from 0, which its bounds span.

        Examples:
            >>> import rfcdesign as rfc
            >>> metal = {"distribution": "categorical", "levels": ["steel", "brass"]}
            >>> inputs = {"gap": (1, 5), "metal": metal}
            >>> variables = rfc.design({"gap": 0.5, "metal": 0.5}, variables=inputs).variables
            >>> variables.kinds, variables.levels
            (('continuous', 'categorical'), (None, ('steel', 'brass')))
            >>> variables.bounds.tolist()
            [[1.0, 5.0], [0.0, 1.0]]
        """
        return self.joint.variables

    @property
    def names(self) -> tuple[str, ...]:
        """The variables, in the order of a point's columns."""
        return self.variables.names

    @property
    def dimension(self) -> int:
        """The number of variables, n."""
        return len(self.variables)

    @property
    def bounds(self) -> Floats:
        """Shape (n, 2); infinite for an unbounded input."""
        return self.variables.bounds

    @property
    def integrality(self) -> NDArray[np.bool_]:
        """Whether each variable takes every whole number in its bounds (n,), as SciPy means it."""
        return self.variables.integrality
