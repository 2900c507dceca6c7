"""The distribution of one input. Components act on its CDF, which is uniform on [0, 1]."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number

_LEAST_DOUBLES = 500_000  # between an input's quartiles: 100 to a cell at the highest resolution


class Marginal(ABC):
    """A continuous distribution. Immutable and picklable."""

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float]:
        """The ends of the support; infinite where it has none."""

    @abstractmethod
    def cdf(self, x: Floats) -> Floats:
        """Probabilities in [0, 1] of points inside the bounds."""

    @abstractmethod
    def ppf(self, u: Floats) -> Floats:
        """Finite points inside the bounds with the probabilities `u`."""

    @abstractmethod
    def pdf(self, x: Floats) -> Floats:
        """The derivative of `cdf`."""

    @abstractmethod
    def saved(self) -> dict[str, Any]:
        """The JSON form, which `as_marginal` reads back."""


@dataclass(frozen=True)
class Uniform(Marginal):
    """The uniform distribution between two bounds."""

    low: float = 0.0
    high: float = 1.0

    @property
    def bounds(self) -> tuple[float, float]:
        return self.low, self.high

    def cdf(self, x: Floats) -> Floats:
        return (x - self.low) / (self.high - self.low)

    def ppf(self, u: Floats) -> Floats:
        return np.clip(self.low + u * (self.high - self.low), self.low, self.high)

    def pdf(self, x: Floats) -> Floats:
        return np.full_like(x, 1 / (self.high - self.low))

    def saved(self) -> dict[str, Any]:
        return {"distribution": "uniform", "low": self.low, "high": self.high}

    def __str__(self) -> str:
        return f"uniform on [{self.low:g}, {self.high:g}]"


def off_infinite_ends(u: Floats, bounds: tuple[float, float]) -> Floats:
    """`u`, with 0 and 1 moved inward by one rounding step where their quantile is infinite."""
    step = 2.0**-53
    return np.clip(u, step * math.isinf(bounds[0]), 1 - step * math.isinf(bounds[1]))


def uniform(low: object, high: object) -> Uniform:
    """The uniform distribution between a user's bounds."""
    start, end = finite_number("the lower bound", low), finite_number("the upper bound", high)
    if not 0 < end - start < math.inf:
        raise RfcError(f"the bounds are ({start:g}, {end:g}): give low below high")
    return Uniform(start, end)


def comes_from(library: str, given: object) -> bool:
    """Whether `given` is of one of a library's classes, told without importing the library."""
    return any(kind.__module__.startswith(f"{library}.") for kind in type(given).__mro__)


def as_marginal(name: str, given: Any) -> Marginal:
    """The marginal of the variable `name`, from bounds, a distribution or a saved form."""
    try:
        return _resolvable(given if isinstance(given, Marginal) else _converted(given))
    except RfcError as error:
        raise RfcError(f"variable {name!r}: {error}") from error.__cause__


def _converted(given: Any) -> Marginal:
    # The other kinds build on this module and load SciPy, so they are imported on use.
    if isinstance(given, tuple | list | np.ndarray) and getattr(given, "ndim", 1) == 1:
        if len(given) != 2:
            raise RfcError(f"{given!r:.60} is not a pair: give (low, high) or a distribution")
        return uniform(*given)
    if isinstance(given, Mapping):
        from rfcdesign.variables.named import from_mapping

        return from_mapping(given)
    from rfcdesign.variables.foreign import from_library

    return from_library(given)


def _resolvable(marginal: Marginal) -> Marginal:
    """On too few doubles an input is discrete, and the indices are not those of its density."""
    low, high = marginal.ppf(np.array([0.25, 0.75])).tolist()
    if high - low < _LEAST_DOUBLES * math.ulp(max(abs(low), abs(high))):
        raise RfcError(
            f"it varies too little about {low:g} for floating-point numbers to resolve it: "
            "subtract that offset, or give a wider range"
        )
    return marginal
