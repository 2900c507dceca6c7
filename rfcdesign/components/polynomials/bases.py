"""The functions along one axis of a polynomial: Legendre's, or a table over a variable's levels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from rfcdesign.components.bases import Basis, everywhere
from rfcdesign.components.profiles import Curved, Profile, Variation
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.variables.measure import CONTINUOUS, Measure


@dataclass(frozen=True)
class Legendre(Basis):
    """The orthonormal Legendre polynomials of the degrees from 1 to `highest`."""

    highest: int

    @property
    def measure(self) -> Measure:
        return CONTINUOUS

    @property
    def size(self) -> int:
        return self.highest

    @property
    def breaks(self) -> Floats:
        return np.linspace(0, 1, self.highest // 4 + 2)

    @property
    def peaks(self) -> Floats:
        """The largest size of each function."""
        return np.sqrt(2.0 * np.arange(1, self.highest + 1) + 1)

    def local(self, u: Floats) -> tuple[Ints, Floats]:
        values = np.polynomial.legendre.legvander(2 * u - 1, self.highest)[..., 1:]
        return everywhere(values * self.peaks)

    @cached_property
    def means(self) -> Floats:
        return np.zeros(self.size)

    def gram(self, other: Basis) -> Any:
        return np.eye(self.size, other.size) if isinstance(other, Legendre) else super().gram(other)

    def profile(self, shares: Floats) -> Profile:
        """Of a sum in which each function holds this share of the largest size."""
        return Degrees((0.0, *shares.tolist()))


@dataclass(frozen=True)
class Tabulated(Basis):
    """Functions of a discrete variable, each with a row of `table` and a mean of zero."""

    levels: Measure
    table: tuple[tuple[float, ...], ...]

    @classmethod
    def of(cls, measure: Measure, values: Floats) -> Self:
        """The rows of `values` (functions, levels), each less its mean."""
        centred = values - (values * measure.probabilities).sum(axis=1, keepdims=True)
        return cls(measure, tuple(map(tuple, centred.tolist())))

    @property
    def measure(self) -> Measure:
        return self.levels

    @property
    def size(self) -> int:
        return len(self.table)

    @cached_property
    def array(self) -> Floats:
        return np.array(self.table)

    @property
    def peaks(self) -> Floats:
        return np.asarray(np.abs(self.array).max(axis=1))

    def local(self, u: Floats) -> tuple[Ints, Floats]:
        count = self.levels.levels
        return everywhere(self.array.T[np.minimum(u * count, count - 1).astype(np.int64)])

    def profile(self, shares: Floats) -> Profile:
        """From level to level, by the differences of the table."""
        scaled, count = self.array / np.maximum(self.peaks, 1e-300)[:, None], self.levels.levels
        steps = (np.abs(np.diff(scaled, k)).max(axis=1, initial=0) * count**k for k in (1, 2))
        return Curved(*(float(shares @ step) for step in steps))


@dataclass(frozen=True)
class Degrees(Profile):
    """Legendre polynomials, where those of degree k hold `shares[k]` of the coefficients' size."""

    shares: tuple[float, ...]

    def turns(self) -> Floats:
        return np.linspace(0, 1, 2 * len(self.shares) - 2)

    def variation(self, low: Floats, high: Floats) -> Variation:
        """In z = 2u - 1: the derivatives' values at z = 1, or Bernstein's inequality if less."""
        k = np.arange(len(self.shares))[:, None]
        room = np.maximum(4 * np.minimum(low * (1 - low), high * (1 - high)), 1e-100)  # 1 - z^2
        slope = np.minimum(k * (k + 1) / 2, k / np.sqrt(room))
        by_equation = (2 * slope + k * (k + 1)) / room  # (1 - z^2) P'' = 2z P' - k (k + 1) P
        curvature = np.minimum((k - 1) * k * (k + 1) * (k + 2) / 8, by_equation)
        step, shares = 2 * (high - low), np.array(self.shares)
        return Variation(np.ones(len(low)), shares @ slope * step, shares @ curvature * step**2 / 8)
