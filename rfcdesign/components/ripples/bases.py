"""A wave's profile, of period 1 and mean 0, and the bases in which waves are integrated."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from rfcdesign.components.bases import Basis, everywhere
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.variables.measure import CONTINUOUS, Measure

COSINE, CUSP = PROFILES = "cosine", "cusp"

_CYCLES_PER_PIECE = 8  # that the quadrature integrates to the last bits


def profile_values(profile: str, phase: Floats) -> Floats:
    """Both profiles are least at the whole numbers, and greatest half-way between them."""
    if profile == COSINE:
        return np.asarray(-np.cos(2 * np.pi * phase))
    return np.asarray(np.abs(np.sin(np.pi * phase)) - 2 / np.pi)


def cusp_series(count: int) -> Floats:
    """The coefficients of `cos(2 pi m phase)` in the cusp, for m from 1 to `count`."""
    return np.asarray(-4 / np.pi / (4 * np.arange(1, count + 1) ** 2 - 1))


@dataclass(frozen=True)
class AxisWave(Basis):
    """The one function `profile(cycles (u - centre))`."""

    profile: str
    cycles: int
    centre: float

    @property
    def measure(self) -> Measure:
        return CONTINUOUS

    @property
    def size(self) -> int:
        return 1

    @property
    def breaks(self) -> Floats:
        troughs = (self.centre + np.arange(abs(self.cycles)) / self.cycles) % 1
        return np.union1d([0.0, 1.0], troughs)

    def local(self, u: Floats) -> tuple[Ints, Floats]:
        return everywhere(profile_values(self.profile, self.cycles * (u[..., None] - self.centre)))


@dataclass(frozen=True)
class Fourier(Basis):
    """Function `highest + n` is `exp(2 pi i n u)`, for n from `-highest` to `highest`."""

    highest: int

    @property
    def measure(self) -> Measure:
        return CONTINUOUS

    @property
    def size(self) -> int:
        return 2 * self.highest + 1

    @property
    def breaks(self) -> Floats:
        return np.linspace(0, 1, 2 + self.highest // _CYCLES_PER_PIECE)

    def local(self, u: Floats) -> tuple[Ints, Any]:
        numbers = np.arange(-self.highest, self.highest + 1)
        return everywhere(np.exp(2j * np.pi * u[..., None] * numbers))

    @cached_property
    def means(self) -> Floats:
        return np.asarray(np.eye(1, self.size, self.highest)[0])

    def gram(self, other: Basis) -> Any:
        return _transform(self, other)


@lru_cache(maxsize=32)
def _transform(fourier: Fourier, other: Basis) -> Any:
    """The integrals of all harmonics times the other basis's functions.

    Each harmonic is a coarse one times a fine one, so that few exponentials are needed.
    """
    nodes, weights = CONTINUOUS.quadrature(np.union1d(fourier.breaks, other.breaks))
    numbers, values = other.local(nodes)
    stride = math.isqrt(fourier.size) + 1
    steps = np.arange(stride)
    integrals = np.zeros((other.size, stride**2), complex)
    for u, weight, functions, table in zip(nodes, weights, numbers, values, strict=True):
        coarse = np.exp(2j * np.pi * np.outer(stride * steps - fourier.highest, u))
        fine = np.exp(2j * np.pi * np.outer(u, steps))
        products = ((table * weight)[:, None] * coarse) @ fine
        np.add.at(integrals, functions, products.reshape(len(functions), -1))
    return integrals.T[: fourier.size]
