"""The distribution of one input, and the map to the coordinate on which components act."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number
from rfcdesign.variables.measure import CONTINUOUS, Measure

# The first two are affine: "linear" for a uniform variable, and "whole" for an integer one.
FORMULAS = ("linear", "whole", "normal", "lognormal", "loguniform", "triangle", "weibull", "gumbel")


class Formula(NamedTuple):
    """A coordinate as one of `FORMULAS` of `(x - location) / scale`, which kernels can compute.

    `first` and `second` are shape parameters. `formulas.coordinate` says what each one means.
    """

    name: str
    location: float
    scale: float
    first: float = 0.0
    second: float = 0.0

    @property
    def numbers(self) -> tuple[float, ...]:
        """The arguments of `formulas.coordinate`."""
        return float(FORMULAS.index(self.name)), *map(float, self[1:])


class Marginal(ABC):
    """The distribution of one variable. Immutable and picklable."""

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

    @property
    def levels(self) -> Floats | None:
        """The values that a discrete variable takes; None for a continuous one."""
        return None

    @property
    def measure(self) -> Measure:
        """How its coordinate is distributed."""
        return CONTINUOUS

    @property
    def formula(self) -> Formula | None:
        """`coordinate` in a form that kernels compute, if it has one."""
        return None

    def coordinate(self, x: Floats) -> Floats:
        """The places in [0, 1] of these values."""
        return self.cdf(x)

    def value_at(self, u: Floats) -> Floats:
        """The inverse of `coordinate`."""
        return self.ppf(u)


@dataclass(frozen=True)
class Uniform(Marginal):
    """The uniform distribution between two bounds."""

    low: float = 0.0
    high: float = 1.0

    @property
    def bounds(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def formula(self) -> Formula:
        return Formula("linear", self.low, self.high - self.low)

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
