"""How much a component can vary along one of its axes, between two points at which it is known.

A component with profiles is a sum of products with one function per axis. Each function lies in
[-1, 1], and the coefficients that count at any point add up in size to at most the largest size
in the component's `value_range`. The bounds hold at every double, as the kernels round it.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from rfcdesign.components.bases import window
from rfcdesign.components.kernels.elementary import fma
from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import compiled

_EDGE_CURVATURE = -4 * math.pi**2 / math.expm1(-2)  # c''(0)
_NONE: Floats = np.empty(0)


class Variation(NamedTuple):
    """Bounds on a function over each of some pieces."""

    peak: Floats  # its size
    swing: Floats  # its largest value less its least
    bend: Floats  # its distance from the chord between the piece's ends


class Profile(ABC):
    """Hashable, so that components with the same profile can be treated together."""

    @property
    @abstractmethod
    def sharp(self) -> bool:
        """Whether it has a jump or a cusp, at which the last bit of a point matters."""

    @property
    def flat(self) -> bool:
        """Whether it is constant on every piece."""
        return False

    @property
    def monotone(self) -> bool:
        """Whether on a piece all its functions are multiples of one that never turns."""
        return False

    def edges(self) -> Floats:
        """The first double of each cell but the first. No piece holds it and the one before."""
        return _NONE

    @abstractmethod
    def turns(self) -> Floats:
        """Other points at which pieces meet."""

    def lattice(self) -> Floats | None:
        """The peak of each cell, if each cell holds one function that rises from 0 to it."""
        return None

    @abstractmethod
    def variation(self, low: Floats, high: Floats) -> Variation:
        """The bounds on the pieces [low, high], none of which crosses an edge or a turn."""


@compiled
def _places(u: Floats, resolution: float, shift: float) -> Floats:
    """`t` of eq. 3, rounded as the field kernel rounds it."""
    t = np.empty(u.size)
    for i in range(u.size):
        t[i] = fma(resolution, u[i], shift)
    return t


@compiled
def _edges(resolution: float, shift: float) -> Floats:
    """The least double at which `t` reaches each whole number, by bisection."""
    edges = np.empty(int(fma(resolution, 1.0, shift)))
    for j in range(edges.size):
        low, middle, high = 0.0, 0.5, 1.0
        while low < middle < high:
            if fma(resolution, middle, shift) < j + 1:
                low = middle
            else:
                high = middle
            middle = (low + high) / 2
        edges[j] = high
    return edges


@dataclass(frozen=True)
class Window(Profile):
    """`c(t)^exponent` in each cell of a field."""

    resolution: int
    shift: float
    exponent: float

    @property
    def sharp(self) -> bool:
        return self.exponent < 0.5

    @property
    def flat(self) -> bool:
        return not self.exponent

    @property
    def monotone(self) -> bool:
        return True

    def edges(self) -> Floats:
        return _edges(float(self.resolution), self.shift)

    def turns(self) -> Floats:
        centres = (np.arange(self.resolution) + 0.5 - self.shift) / self.resolution % 1
        return _NONE if self.flat else centres

    def lattice(self) -> Floats | None:
        return None if self.flat else self.turns()

    def variation(self, low: Floats, high: Floats) -> Variation:
        p, size = self.exponent, len(low)
        t = _places(np.concatenate([low, high]), float(self.resolution), self.shift)
        inward = np.abs(t - np.rint(t)).reshape(2, size)  # from the nearest edge, without rounding
        inward.sort(axis=0)
        c = window(inward)
        least, peak = c**p
        swing, step = np.abs(peak - least), t[size:] - t[:size]
        with np.errstate(all="ignore"):
            # With s = sin(pi t)^2, the second derivative of c^p is
            # c''(0) p c^(p-1) exp(-2s) (1 - 6s + 4s^2 + (p-1) 4s(1-s) / expm1(2s)),
            # whose parts are monotone but for the parabola, which turns at s = 3/4.
            s = np.maximum(np.sin(np.pi * inward) ** 2, 1e-300)
            parabola = 1 - 6 * s + 4 * s**2
            dip = np.where((s[0] < 0.75) & (s[1] > 0.75), -1.25, parabola.min(axis=0))
            rest = (p - 1) * 4 * s * (1 - s) / np.expm1(2 * s)
            bracket = np.maximum(parabola.max(axis=0) + rest.max(axis=0), -dip - rest.min(axis=0))
            curvature = _EDGE_CURVATURE * p * c[int(p > 1)] ** (p - 1) * np.exp(-2 * s[0]) * bracket
            jitter = 2 * np.spacing(self.resolution + 1.0) / step  # of a point along the chord
            bend = np.fmin(swing, step**2 / 8 * curvature + swing * jitter)
        return Variation(peak, swing, bend)


@dataclass(frozen=True)
class Multiplied(Profile):
    """The product of one function from each factor."""

    factors: tuple[Profile, ...]

    @property
    def sharp(self) -> bool:
        return any(factor.sharp for factor in self.factors)

    @property
    def flat(self) -> bool:
        return all(factor.flat for factor in self.factors)

    def edges(self) -> Floats:
        return np.concatenate([factor.edges() for factor in self.factors])

    def turns(self) -> Floats:
        return np.concatenate([factor.turns() for factor in self.factors])

    def lattice(self) -> Floats | None:
        return self.factors[0].lattice() if len(set(self.factors)) == 1 else None

    def variation(self, low: Floats, high: Floats) -> Variation:
        return reduce(_times, (factor.variation(low, high) for factor in self.factors))


def _times(f: Variation, g: Variation) -> Variation:
    return Variation(
        f.peak * g.peak,
        f.swing * g.peak + g.swing * f.peak,
        f.bend * g.peak + g.bend * f.peak + f.swing * g.swing / 4,
    )


@dataclass(frozen=True)
class Degrees(Profile):
    """Legendre polynomials, where those of degree k hold `shares[k]` of the coefficients' size."""

    shares: tuple[float, ...]

    @property
    def sharp(self) -> bool:
        return False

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
