"""Bases of functions of one variable on [0, 1], and the integrals between them."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats, Ints


def _tanh_sinh(count: int, reach: float) -> tuple[Floats, Floats]:
    """Nodes and weights on [0, 1]. Unlike Gauss's, they cope with `t^(2p)` at a cell's edge."""
    steps, step = np.linspace(-reach, reach, count, retstep=True)
    inner = np.pi / 2 * np.sinh(steps)
    return 1 / (1 + np.exp(-2 * inner)), step * np.pi / 4 * np.cosh(steps) / np.cosh(inner) ** 2


_NODES, _WEIGHTS = _tanh_sinh(201, 3.2)
_DENSE_ENTRIES = 2**12


def window(t: Floats) -> Floats:
    """c(t) of eq. 3, in a form without cancellation."""
    return np.asarray(np.expm1(-2 * np.sin(np.pi * t) ** 2) / math.expm1(-2))


@lru_cache(maxsize=1024)
def window_moment(power: float) -> float:
    """The integral of `c^power` over a cell."""
    return float(window(_NODES) ** power @ _WEIGHTS) if power else 1.0


class Basis(ABC):
    """`size` functions, each smooth between the `breaks`."""

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    @abstractmethod
    def breaks(self) -> Floats:
        """Where a function of the basis may have a kink or a jump, with 0 and 1."""

    @abstractmethod
    def local(self, u: Floats) -> tuple[Ints, Floats]:
        """The m functions that are not zero on each of P pieces, at K points of each.

        `u` is (P, K), and no row crosses a break. Gives their numbers (P, m) and values (P, m, K).
        """

    @cached_property
    def means(self) -> Floats:
        """The integral of each function."""
        nodes, weights = _quadrature(self.breaks)
        numbers, values = self.local(nodes)
        integrals = np.einsum("pmk,pk->pm", values, weights)
        return np.bincount(numbers.ravel(), integrals.ravel(), self.size).astype(float)

    def gram(self, other: "Basis") -> Any:
        """The integrals of products, as a dense or sparse matrix (self.size, other.size)."""
        nodes, weights = _quadrature(np.union1d(self.breaks, other.breaks))
        (rows, left), (columns, right) = self.local(nodes), other.local(nodes)
        integrals = (left * weights[:, None, :]) @ right.transpose(0, 2, 1)
        places = rows[:, :, None] * other.size + columns[:, None, :]
        return _matrix(places.ravel(), integrals.ravel(), self.size, other.size)


def _quadrature(breaks: Floats) -> tuple[Floats, Floats]:
    widths = np.diff(breaks)[:, None]
    return breaks[:-1, None] + widths * _NODES, widths * _WEIGHTS


def _matrix(places: Ints, entries: Floats, rows: int, columns: int) -> Any:
    if rows * columns <= _DENSE_ENTRIES:
        return np.bincount(places, entries, rows * columns).reshape(rows, columns)
    from scipy.sparse import csr_array

    return csr_array((entries, np.divmod(places, columns)), shape=(rows, columns))


@dataclass(frozen=True, eq=False)
class Cells(Basis):
    """Windowed cells. Cell j belongs to function `labels[j]`, with the factor `signs[j]`."""

    shift: float
    exponent: float
    labels: Ints
    signs: Floats

    @property
    def resolution(self) -> int:
        return len(self.labels)

    @cached_property
    def size(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def breaks(self) -> Floats:
        edges = (np.arange(self.resolution + 2) - self.shift) / self.resolution
        return np.unique(edges.clip(0, 1))

    def local(self, u: Floats) -> tuple[Ints, Floats]:
        t = self.resolution * u + self.shift
        cells = np.floor(t[:, t.shape[1] // 2]).astype(np.int64) % self.resolution
        values = self.signs[cells, None] * window(t) ** self.exponent
        return self.labels[cells, None], values[:, None, :]

    @cached_property
    def means(self) -> Floats:
        mass = window_moment(self.exponent) / self.resolution
        return np.bincount(self.labels, self.signs * mass).astype(float)

    def gram(self, other: Basis) -> Any:
        if other is not self:
            return super().gram(other)
        squares = self.signs**2 * (window_moment(2 * self.exponent) / self.resolution)
        return _matrix(self.labels * (self.size + 1), squares, self.size, self.size)


@dataclass(frozen=True, eq=False)
class Products(Basis):
    """Every product of one function from each factor, with the last factor varying fastest."""

    factors: tuple[Basis, ...]

    @property
    def size(self) -> int:
        return math.prod(factor.size for factor in self.factors)

    @cached_property
    def breaks(self) -> Floats:
        return reduce(np.union1d, (factor.breaks for factor in self.factors))

    def local(self, u: Floats) -> tuple[Ints, Floats]:
        numbers, values = self.factors[0].local(u)
        for factor in self.factors[1:]:
            more, theirs = factor.local(u)
            numbers = (numbers[:, :, None] * factor.size + more[:, None, :]).reshape(len(u), -1)
            values = (values[:, :, None] * theirs[:, None]).reshape(len(u), -1, u.shape[1])
        return numbers, values


@dataclass(frozen=True)
class Legendre(Basis):
    """The orthonormal Legendre polynomials of these degrees, all above 0."""

    degrees: tuple[int, ...]

    @property
    def size(self) -> int:
        return len(self.degrees)

    @property
    def breaks(self) -> Floats:
        """More than smoothness needs, so that quadrature stays exact at a high degree."""
        return np.linspace(0, 1, max(self.degrees) // 4 + 2)

    def local(self, u: Floats) -> tuple[Ints, Floats]:
        degrees = np.array(self.degrees)
        values = np.polynomial.legendre.legvander(2 * u - 1, degrees.max())[..., degrees]
        numbers = np.broadcast_to(np.arange(self.size), (len(u), self.size))
        return numbers, (values * np.sqrt(2 * degrees + 1)).transpose(0, 2, 1)

    @cached_property
    def means(self) -> Floats:
        return np.zeros(self.size)

    def gram(self, other: Basis) -> Any:
        return np.eye(self.size) if other == self else super().gram(other)
