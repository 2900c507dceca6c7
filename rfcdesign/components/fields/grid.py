"""Where the cells of a field lie along one axis."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

import numpy as np

from rfcdesign.components.kernels.intrinsics import fma
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.compiled import compiled, inlined
from rfcdesign.variables.measure import CONTINUOUS, Measure

MOST_BEND = 0.4  # the widest cell is then about twice the narrowest
LEAST_SHIFT = 1e-9  # of a bent grid, whose t is rounded at the ends of the axis


@dataclass(frozen=True, slots=True)
class Grid:
    """Cell j holds the coordinates u at which `j <= t < j + 1`, where

        t = resolution * (u - bend * u * (1 - u)) + shift

    The bend makes the cells uneven. With a shift, the axis begins and ends in part of a cell.
    These are two cells, unless the grid `wraps`, as in files of format version 1.
    """

    resolution: int
    shift: float = 0.0
    bend: float = 0.0
    measure: Measure = field(default=CONTINUOUS, hash=False)  # its hash would cost the most
    wraps: bool = False

    @property
    def cells(self) -> int:
        return self.resolution + (self.shift > 0 and not self.wraps)

    @property
    def beyond(self) -> int:
        """The cell that holds a t of `cells` or more."""
        return 0 if self.wraps else self.cells - 1

    @property
    def numbers(self) -> tuple[float, float, float, float]:
        """The arguments of `place`. They expand t about the end at which it is flattest."""
        r, end = self.resolution, float(self.bend < 0)
        return end, r * self.bend, r * (1.0 - abs(self.bend)), r * end + self.shift

    def places(self, u: Floats) -> Floats:
        """t at the coordinates `u`, rounded as the kernel rounds it."""
        return _places(np.array(u, dtype=float).ravel(), *self.numbers).reshape(np.shape(u))

    def cell(self, t: Floats | Ints) -> Ints:
        whole = np.floor(t).astype(np.int64)
        return np.where(whole < self.cells, whole, self.beyond)

    def edges(self) -> Floats:
        """The first double of each cell but the first."""
        return _cached_edges(self.numbers)

    def centres(self) -> Floats:
        """Where each cell's window is highest. In part of a cell, that can be the axis's end."""
        end, b, a, c = self.numbers
        t = np.arange(self.resolution + 1) + 0.5
        t = t[(self.shift <= t) & (t < self.resolution + self.shift)] if self.wraps else t
        rise = t[: self.cells].clip(self.shift, self.resolution + self.shift) - c
        return np.asarray((end + 2 * rise / (a + np.sqrt(a * a + 4 * b * rise))).clip(0, 1))

    def centred_on(self, u: float) -> tuple[Self, int]:
        """The grid shifted so that `u` is the centre of a cell, and that cell."""
        t = self.resolution * (u - self.bend * u * (1 - u))
        shift = min(max((0.5 - t) % 1, LEAST_SHIFT), 1 - LEAST_SHIFT)
        if self.measure.levels == self.resolution:
            shift = 0.0
        return replace(self, shift=shift), math.floor(t + shift)


@inlined
def place(u: float, end: float, b: float, a: float, c: float) -> float:
    """t of eq. 3. Both factors are monotone in u and keep their signs, so t never falls."""
    v = u - end
    return fma(fma(b, v, a), v, c)


@compiled
def _places(u: Floats, end: float, b: float, a: float, c: float) -> Floats:
    for i in range(u.size):
        u[i] = place(u[i], end, b, a, c)
    return u


@lru_cache(maxsize=2048)
def _cached_edges(numbers: tuple[float, float, float, float]) -> Floats:
    return _edges(*numbers)


@compiled
def _edges(end: float, b: float, a: float, c: float) -> Floats:
    """The least double at which t reaches each whole number, by bisection."""
    edges = np.empty(int(place(1.0, end, b, a, c)))
    for j in range(edges.size):
        low, middle, high = 0.0, 0.5, 1.0
        while low < middle < high:
            if place(middle, end, b, a, c) < j + 1:
                low = middle
            else:
                high = middle
            middle = (low + high) / 2
        edges[j] = high
    return edges
