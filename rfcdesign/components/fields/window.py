"""The windows on a grid's cells (eq. 3): as a basis to integrate, and as a profile to bound."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from rfcdesign.components.bases import Basis, matrix
from rfcdesign.components.fields.grid import Grid, place
from rfcdesign.components.kernels.elementary import exp2, log2, sin_pi
from rfcdesign.components.kernels.elementary import window as compiled_window
from rfcdesign.components.profiles import Profile, Variation
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.compiled import compiled, inlined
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
    return np.array([np.bincount(cells, row, grid.cells) for row in masses])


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

    def at(self, u: Floats) -> Floats:
        numbers = *self.grid.numbers, self.grid.beyond, float(self.exponent)
        return _values(np.array(u, dtype=float), self.labels, self.factors, self.size, *numbers)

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


@compiled
def _values(
    u: Floats,
    labels: Ints,
    factors: Floats,
    size: int,
    end: float,
    b: float,
    a: float,
    c: float,
    beyond: int,
    p: float,
) -> Floats:
    table = np.zeros((len(u), size))
    for i in range(len(u)):
        t = place(u[i], end, b, a, c)
        cell, height = int(t) if t < len(labels) else beyond, compiled_window(t - np.floor(t))
        table[i, labels[cell]] = factors[cell] * (height if p == 1.0 else height**p)
    return table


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
        grid = self.grid
        return Variation(
            *_variation(
                np.array(low), np.array(high), float(self.exponent), grid.resolution, *grid.numbers
            )
        )


@compiled
def _variation(
    low: Floats, high: Floats, p: float, r: int, end: float, b: float, a: float, c: float
) -> Floats:
    """The peak, swing and bend (3, pieces) of c^p on the pieces [low, high].

    With s = sin(pi t)^2, the second derivative of c^p in t is

        c''(0) p c^(p-1) exp(-2s) (1 - 6s + 4s^2 + (p-1) 4s(1-s) / expm1(2s))

    whose parts are monotone but for the parabola, which turns at s = 3/4.
    """
    bounds = np.empty((3, len(low)))
    for i in range(len(low)):
        start, stop = place(low[i], end, b, a, c), place(high[i], end, b, a, c)
        first, second = abs(start - np.rint(start)), abs(stop - np.rint(stop))  # from an edge
        s0, s1 = _sine_squared(min(first, second)), _sine_squared(max(first, second))
        e0, e1 = math.expm1(-2 * s0), math.expm1(-2 * s1)
        c0, c1 = compiled_window(min(first, second)), compiled_window(max(first, second))
        least, peak = (c0, c1) if p == 1.0 else (c0**p, c1**p)
        swing, step = abs(peak - least), stop - start
        q0, q1 = 1 - 6 * s0 + 4 * s0 * s0, 1 - 6 * s1 + 4 * s1 * s1
        dip = -1.25 if s0 < 0.75 < s1 else min(q0, q1)
        r0, r1 = (
            (1 - p) * 4 * s0 * (1 - s0) * (1 + e0) / e0,
            (1 - p) * 4 * s1 * (1 - s1) * (1 + e1) / e1,
        )
        bracket = max(max(q0, q1) + max(r0, r1), -dip - min(r0, r1))
        steepest = c1 if p > 1 else c0  # the end at which c^(p-1) is largest
        power = 1.0 if p == 1.0 else steepest ** (p - 1)
        curvature = _EDGE_CURVATURE * p * power * (1 + e0) * bracket
        # How far t strays from a straight line in u, by rounding and by the grid's bend.
        stray = 2.0**-50 * (r + 1) + abs(b) * (high[i] - low[i]) ** 2 / 4
        bend = step * step / 8 * curvature + swing * stray / step
        bounds[0, i], bounds[1, i], bounds[2, i] = peak, swing, bend if bend < swing else swing
    return bounds


@inlined
def _sine_squared(t: float) -> float:
    return max(sin_pi(t) ** 2, 1e-300)
