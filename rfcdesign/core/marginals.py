"""The distribution of one input. Components act on its CDF, which is uniform on [0, 1]."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number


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
        """Points inside the bounds with the probabilities `u`."""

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


def as_marginal(name: str, given: Any) -> Marginal:
    """The marginal of the variable `name`, from bounds, a distribution or a saved form."""
    if isinstance(given, Marginal):
        return given
    if isinstance(given, Mapping):
        given = given["low"], given["high"]
    if not isinstance(given, tuple | list | np.ndarray) or len(given) != 2:
        raise RfcError(f"variable {name!r} is {given!r}: give (low, high) or a distribution")
    low, high = (finite_number(f"a bound of {name!r}", bound) for bound in given)
    if not 0 < high - low < math.inf:
        raise RfcError(f"the bounds of {name!r} are ({low:g}, {high:g}): give low below high")
    return Uniform(low, high)
