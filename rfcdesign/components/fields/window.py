"""The windows on a grid's cells (eq. 3): as a basis to integrate, and as a profile to bound."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from rfcdesign.components.bases import Basis, matrix
from rfcdesign.components.fields.grid import Grid
from rfcdesign.components.kernels.elementary import exp2, log2
from rfcdesign.components.kernels.elementary import window as compiled_window
from rfcdesign.components.profiles import Profile, Variation
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.compiled import compiled
from rfcdesign.variables.measure import NODES, WEIGHTS, Measure

_EDGE_CURVATURE = -4 * math.pi**2 / math.expm1(-2)  # c''(0)


def window(t: Floats) -> Floats:
    """c(t) of eq. 3, in a form without cancellation."""
    return np.asarray(np.expm1(-2 * np.sin(np.pi * (t - np.rint(t))) ** 2) / math.expm1(-2))


@lru_cache(maxsize=2048)
def cell_masses(grid: Grid, exponent: float) -> Floats:
    """The integrals (2, cells) over each cell of `c^exponent` and of its square."""
    if grid.measure.levels:
        t = grid.places(grid.measure.nodes)
        cells, values = grid.cell(t), window(t) ** exponent
        masses = np.array([values, values**2]) * grid.measure.probabilities
    else:
        masses = _integrals(grid.resolution, grid.shift, *grid.numbers[1:], float(exponent))
        if grid.cells > grid.resolution:
            return masses
        cells = grid.cell(np.arange(grid.resolution + 1))
    return np.array([np.bincount(cells, own, grid.cells) for own in masses])


@compiled
def _integrals(r: int, shift: float, b: float, a: float, c: float, exponent: float) -> Floats:
    """By tanh-sinh quadrature in t, with the kernel's own window, so the same on any machine."""
    masses, values, weights = np.zeros((2, r + 1)), np.empty(len(NODES)), np.empty(len(NODES))
    for cell in range(r + 1):
        start, end = shift if cell == 0 else 0.0, shift if cell == r else 1.0
        for i in range(len(NODES)):
            t = start + (end - start) * NODES[i]
            values[i] = exp2(exponent * log2(compiled_window(t)))
            weights[i] = (end - start) * WEIGHTS[i] / math.sqrt(a * a + 4 * b * (cell + t - c))
        first = second = 0.0
        for i in range(len(NODES)):
            first += weights[i] * values[i]
            second += weights[i] * values[i] * values[i]
        masses[0, cell], masses[1, cell] = first, second
    return masses


@dataclass(frozen=True, eq=False)
class Cells(Basis):
    """Windowed cells. Cell j belongs to function `labels[j]`, with the factor `factors[j]`."""

    grid: Grid
    exponent: float
    labels: Ints
    factors: Floats

    @property
    def measure(self) -> Measure:
        return self.grid.measure

    @cached_property
    def size(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def breaks(self) -> Floats:
        return np.unique(np.concatenate([[0.0, 1.0], self.grid.edges()]))

    def local(self, u: Floats) -> tuple[Ints, Floats]:
        t = self.grid.places(u)
        cells = self.grid.cell(t[:, t.shape[1] // 2])
        values = self.factors[cells, None] * window(t) ** self.exponent
        return self.labels[cells, None], values[:, None, :]

    @cached_property
    def means(self) -> Floats:
        masses = cell_masses(self.grid, self.exponent)[0]
        return np.bincount(self.labels, self.factors * masses).astype(float)

    @cached_property
    def squares(self) -> Floats:
        """The integral of each function's square."""
        masses = cell_masses(self.grid, self.exponent)[1]
        return np.bincount(self.labels, self.factors**2 * masses).astype(float)

    def gram(self, other: Basis) -> Any:
        if not (isinstance(other, Cells) and (other.grid, other.exponent) == self._windows):
            return super().gram(other)
        products = self.factors * other.factors * cell_masses(*self._windows)[1]
        return matrix(self.labels * other.size + other.labels, products, self.size, other.size)

    @property
    def _windows(self) -> tuple[Grid, float]:
        return self.grid, self.exponent


@dataclass(frozen=True)
class Window(Profile):
    """`c(t)^exponent` in each cell of a grid."""

    grid: Grid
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
        return self.grid.edges()

    def turns(self) -> Floats:
        centres = self.grid.centres()
        return centres[:0] if self.flat else centres

    def lattice(self) -> Floats | None:
        return None if self.flat else self.turns()

    def variation(self, low: Floats, high: Floats) -> Variation:
        p, size = self.exponent, len(low)
        t = self.grid.places(np.concatenate([low, high]))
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
            # How far t strays from a straight line in u, by rounding and by the grid's bend.
            r = self.grid.resolution
            stray = 4 * np.spacing(r + 1.0) + abs(self.grid.bend) * r * (high - low) ** 2 / 4
            bend = np.fmin(swing, step**2 / 8 * curvature + swing * stray / step)
        return Variation(peak, swing, bend)
