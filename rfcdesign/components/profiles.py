"""How much a component can vary along one of its axes, between two points at which it is known.

A component with profiles is a sum of products with one function per axis. Each function lies in
[-1, 1], and the coefficients that count at any point add up in size to at most the largest size
in the component's `value_range`. The bounds hold at every double, as the kernels round it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from rfcdesign.core.arrays import Floats

_NONE: Floats = np.empty(0)


class Variation(NamedTuple):
    """Bounds on a function over each of some pieces."""

    peak: Floats  # its size
    swing: Floats  # its largest value less its least
    bend: Floats  # its distance from the chord between the piece's ends


class Profile(ABC):
    """Hashable, so that components with the same profile can be treated together."""

    @property
    def sharp(self) -> bool:
        """Whether it has a jump or a cusp, at which the last bit of a point matters."""
        return False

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
        """The peak of each cell within [0, 1], if each holds one function that rises to it."""
        return None

    @abstractmethod
    def variation(self, low: Floats, high: Floats) -> Variation:
        """The bounds on the pieces [low, high], none of which crosses an edge or a turn."""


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
class Curved(Profile):
    """Functions whose first and second derivatives are at most `slope` and `curvature` in size."""

    slope: float
    curvature: float

    def turns(self) -> Floats:
        return np.linspace(0, 1, 3 + int(min(self.curvature**0.5, 1000)))

    def variation(self, low: Floats, high: Floats) -> Variation:
        step = high - low
        return Variation(np.ones(len(low)), self.slope * step, self.curvature * step**2 / 8)


@dataclass(frozen=True)
class Kinked(Profile):
    """Functions whose slope is at most `slope` in size, and may jump anywhere."""

    slope: float

    def turns(self) -> Floats:
        return np.linspace(0, 1, 3 + int(min(self.slope, 1000)))

    def variation(self, low: Floats, high: Floats) -> Variation:
        swing = self.slope * (high - low)
        return Variation(np.ones(len(low)), swing, swing / 2)
