"""What the rest of the project may ask of a term of a problem.

Other code asks what a component can do, never what kind it is.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from rfcdesign.components.bases import Basis
from rfcdesign.components.profiles import Profile
from rfcdesign.core.arrays import Floats
from rfcdesign.core.caches import uncached
from rfcdesign.core.errors import RfcError
from rfcdesign.core.spreads import Spread
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.variables import Variables, as_variables


@dataclass(frozen=True, eq=False)
class Factored:
    """A component as coefficients times one basis per axis, which makes its moments exact.

    A part with too many coefficients to sum is given as `scatter`: its expected variance per
    subset. It is taken to be uncorrelated with all else, with the relative standard `error`.
    """

    bases: tuple[Basis, ...]
    coefficients: Floats  # flat, with the last axis varying fastest
    scatter: Spread | None = None
    error: float = 0.0


class Sum(ABC):
    """A weighted sum of components of one kind, as a function of the problem's own variables."""

    @abstractmethod
    def values(self, x: Floats) -> Floats:
        """The values (N,) at points (N, n) that lie inside the bounds."""

    def gradient(self, x: Floats) -> Floats:
        """The gradients (N, n) at points (N, n) that lie inside the bounds."""
        raise RfcError(
            "this problem has a component without a gradient, such as a base function: "
            "use finite differences"
        )

    def guarded(self) -> "Guarded | None":
        """A faster way in, if the kernel can check the points itself."""
        return None


@dataclass(frozen=True)
class Guarded:
    """Kernels that take unchecked points, and give NaN or None if one is not inside the bounds.

    The first two take one point (n,), and the others points (N, n).
    """

    value: Callable[[Floats], float]
    gradient: Callable[[Floats], Floats | None]
    values: Callable[[Floats], Floats | None]
    gradients: Callable[[Floats], Floats | None]

    def __add__(self, other: "Guarded") -> "Guarded":
        return Guarded(*map(_added, vars(self).values(), vars(other).values()))


def _added(first: Callable[[Floats], Any], second: Callable[[Floats], Any]) -> Any:
    """Both check the same bounds, so they decline the same points."""

    def both(x: Floats) -> Any:
        result = first(x)
        return None if result is None else result + second(x)

    return both


class Component(ABC):
    """A function of the CDF values of some variables. Immutable and picklable."""

    kind: ClassVar[str]
    axes: Axes

    @property
    def pure(self) -> bool:
        """Whether it is known to average to zero along each of its axes."""
        return False

    @property
    def confined(self) -> bool:
        """Whether all its variance is known to lie in the subset of its own axes."""
        return self.pure or len(self.axes) == 1

    @classmethod
    @abstractmethod
    def summed(cls, terms: Sequence[tuple[float, Self]], variables: Variables) -> Sum:
        """The evaluator of these weighted components."""

    @abstractmethod
    def on(self, axes: Axes) -> Self:
        """The same function of other columns, taken in the same order."""

    def values(self, u: Floats) -> Floats:
        """The values (N,) at the CDF values (N, order) of its own variables."""
        return self._alone.values(np.ascontiguousarray(u))

    def gradient(self, u: Floats) -> Floats:
        """The derivatives (N, order) of `values`; an `RfcError` if it has none."""
        return self._alone.gradient(np.ascontiguousarray(u))

    @cached_property
    def _alone(self) -> Sum:
        order = len(self.axes)
        return self.summed([(1.0, self.on(tuple(range(order))))], as_variables(order))

    def factored(self) -> Factored | None:
        """The factored form, if it has one."""
        return None

    def value_range(self) -> tuple[float, float] | None:
        """Bounds on its values, if any are known."""
        return None

    @property
    def rounding(self) -> float:
        """The most that a computed value is off, in last bits of the largest value."""
        return 128.0

    def profiles(self) -> tuple[Profile, ...] | None:
        """How it can vary along each axis, if that and its `value_range` are known."""
        return None

    @abstractmethod
    def saved(self) -> dict[str, Any]:
        """Its resolved parameters as JSON, without kind, axes or weight."""

    @classmethod
    @abstractmethod
    def restored(cls, axes: Axes, saved: dict[str, Any]) -> Self:
        """The inverse of `saved`."""

    def __getstate__(self) -> dict[str, Any]:
        return uncached(type(self), vars(self))
