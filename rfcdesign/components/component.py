"""What the rest of the project may ask of a term of a problem.

Other code asks what a component can do, never what kind it is.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray

from rfcdesign.components.factored import Factored
from rfcdesign.components.kernels.chain import Step
from rfcdesign.components.kernels.driver import add_values
from rfcdesign.components.plane_waves import PlaneWaves
from rfcdesign.components.profiles import Profile
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.lazy import uncached
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.variables import Variables

Terms = Sequence[tuple[float, "Component"]]  # components, each with its weight
Totals = NDArray[np.complex128]  # sums as in `kernels.driver`: the rounded value, and the rest

KINDS: dict[str, type["Component"]] = {}  # filled by `registry`


class Component(ABC):
    """A function of the coordinates of some variables. A frozen dataclass.

    Only `values`, `saved` and `restored` are required. Without one of the other abilities, an
    answer is weaker but never wrong.
    """

    kind: ClassVar[str]  # its name in a saved file
    runs_user_code: ClassVar[bool] = False
    axes: Axes

    @abstractmethod
    def values(self, u: Floats) -> Floats:
        """The values (N,) at the coordinates (N, order) of its own variables."""

    def gradient(self, u: Floats) -> Floats:
        """The derivatives (N, order) of `values`."""
        raise RfcError(
            "this problem has a component without a gradient, such as a base function: "
            "use finite differences"
        )

    @abstractmethod
    def saved(self) -> dict[str, Any]:
        """Its resolved parameters as JSON, without kind, axes or weight."""

    @classmethod
    @abstractmethod
    def restored(
        cls, axes: Axes, saved: Mapping[str, Any], measures: Sequence[Measure]
    ) -> "Component":
        """The inverse of `saved`, given the measure of each of its axes."""

    @classmethod
    def summed(cls, terms: Terms, variables: Variables) -> "Sum":
        """One evaluator for all of a problem's components of this kind."""
        return Sum(terms, variables)

    def on(self, axes: Axes) -> Self:
        """The same function of other columns, taken in the same order."""
        return cast(Self, replace(cast(Any, self), axes=axes))

    @property
    def pure(self) -> bool:
        """Whether it is known to average to zero along each of its axes."""
        return False

    @property
    def confined(self) -> bool:
        """Whether all its variance is known to lie in the subset of its own axes."""
        return self.pure or len(self.axes) == 1

    @property
    def support(self) -> float:
        """A bound on the probability of the points at which it is not zero."""
        return 1.0

    def factored(self) -> Factored | None:
        """The form that makes its moments and terms exact, if it has one."""
        return None

    def covariance(self, other: "Component") -> float | None:
        """Of a pure component with one on the same or more axes, if it has a way of its own."""
        return None

    def plane_waves(self) -> PlaneWaves:
        """The form that makes its moments and Shapley values exact under a copula."""
        raise RfcError(f"a component of kind {self.kind!r} has no closed forms under a copula")

    def value_range(self) -> tuple[float, float] | None:
        """Bounds on its values, if any are known."""
        return None

    def profiles(self) -> tuple[Profile, ...] | None:
        """How it can vary along each axis, which with `value_range` bounds the optimum."""
        return None

    def hessian_range(self) -> tuple[Floats, Floats] | None:
        """Its second derivatives (order, order) as a middle and how far they stray from that."""
        return None

    @property
    def rounding(self) -> float:
        """The most that a computed value is off, in last bits of the largest value."""
        return 128.0

    def __getstate__(self) -> dict[str, Any]:
        return uncached(type(self), vars(self))


class Sum:
    """Weighted components of one kind, as a function of a problem's points (N, n).

    All arrays hold doubles, and are contiguous. This sum asks each component in turn, and takes
    the points to be valid. The methods of one that `checks` them give False if they are not.
    """

    checks = False
    work = 0  # the cost of a point, in values along one axis; with 0, no threads are started

    def __init__(self, terms: Terms, variables: Variables) -> None:
        self.terms, self.variables = terms, variables

    def step(self) -> Step:
        """Its kernel for one point. Only if the sum `checks`."""
        raise NotImplementedError

    def fill(self, x: Floats, parts: Floats) -> bool:
        """Write each component's own values to a row of `parts`."""
        u = self.variables.coordinates(x)
        for row, (_, term) in zip(parts, self.terms, strict=True):
            row[:] = term.values(u[:, term.axes])
        return True

    def add(self, x: Floats, total: Totals) -> bool:
        """Add the sum to `total` (N,)."""
        parts = np.empty((len(self.terms), len(x)))
        self.fill(x, parts)
        for row, (weight, _) in zip(parts, self.terms, strict=True):
            add_values(total, float(weight), row)
        return True

    def add_gradient(self, x: Floats, gradient: Floats) -> bool:
        """Add the sum's gradient to `gradient` (N, n)."""
        u, by_coordinate = self.variables.coordinates(x), np.zeros(x.shape)
        for weight, term in self.terms:
            by_coordinate[:, term.axes] += weight * term.gradient(u[:, term.axes])
        gradient += by_coordinate * self.variables.density(x)
        return True

    def values(self, x: Floats) -> Floats:
        """The sum (N,) at valid points."""
        total = np.zeros(len(x), complex)
        _require(self.add(np.ascontiguousarray(x, float), total))
        return total.real.copy()

    def gradient(self, x: Floats) -> Floats:
        """The gradient (N, n) at valid points."""
        gradient = np.zeros(x.shape)
        _require(self.add_gradient(np.ascontiguousarray(x, float), gradient))
        return gradient


def _require(valid: bool) -> None:
    if not valid:
        raise ValueError("a point outside the bounds reached a kernel")
