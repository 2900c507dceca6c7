"""Bases of functions of one coordinate, and their integrals under its measure."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.variables.measure import Measure

_DENSE_ENTRIES = 2**12


class Basis(ABC):
    """`size` functions, real or complex, each smooth between the `breaks`."""

    @property
    @abstractmethod
    def measure(self) -> Measure: ...

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    def breaks(self) -> Floats:
        """0, 1, every kink and jump, and enough other points for quadrature to be exact."""
        return np.array([0.0, 1.0])

    @abstractmethod
    def local(self, u: Floats) -> tuple[Ints, Any]:
        """The m functions that are not zero on each of P pieces, at K points of each.

        `u` is (P, K), and no row crosses a break. Gives their numbers (P, m) and values (P, m, K).
        """

    def at(self, u: Floats) -> Any:
        """The values (N, size) of all functions at the coordinates (N,)."""
        numbers, values = self.local(u[:, None])
        table = np.zeros((len(u), self.size), values.dtype)
        np.put_along_axis(table, numbers, values[:, :, 0], axis=1)
        return table

    @cached_property
    def means(self) -> Any:
        """The integral of each function."""
        nodes, weights = self.measure.quadrature(self.breaks)
        numbers, values = self.local(nodes)
        return _gathered(numbers, np.einsum("pmk,pk->pm", values, weights), self.size)

    def gram(self, other: "Basis") -> Any:
        """The integrals of products, as a dense or sparse matrix (self.size, other.size)."""
        nodes, weights = self.measure.quadrature(np.union1d(self.breaks, other.breaks))
        (rows, left), (columns, right) = self.local(nodes), other.local(nodes)
        left = left * weights[:, None, :]
        if rows.shape[1] == self.size and columns.shape[1] == other.size:
            return np.tensordot(left, right, axes=([0, 2], [0, 2]))
        places = rows[:, :, None] * other.size + columns[:, None, :]
        return matrix(places, left @ right.transpose(0, 2, 1), self.size, other.size)


def everywhere(values: Any) -> tuple[Ints, Any]:
    """What `local` gives for a basis whose functions (P, K, size) are nowhere zero for long."""
    pieces, _, size = values.shape
    return np.broadcast_to(np.arange(size), (pieces, size)), values.transpose(0, 2, 1)


def _gathered(places: Ints, entries: Any, size: int) -> Any:
    sums = np.zeros(size, entries.dtype)
    np.add.at(sums, places.ravel(), entries.ravel())
    return sums


def matrix(places: Ints, entries: Any, rows: int, columns: int) -> Any:
    """The sum of the entries at their flat places. It is sparse if it is large."""
    if rows * columns <= _DENSE_ENTRIES:
        return _gathered(places, entries, rows * columns).reshape(rows, columns)
    from scipy.sparse import csr_array

    return csr_array((entries.ravel(), np.divmod(places.ravel(), columns)), shape=(rows, columns))


@dataclass(frozen=True, eq=False)
class _Combined(Basis):
    members: tuple[Basis, ...]

    @property
    def measure(self) -> Measure:
        return self.members[0].measure

    @cached_property
    def breaks(self) -> Floats:
        return reduce(np.union1d, (member.breaks for member in self.members))


class ProductBasis(_Combined):
    """Every product of one function from each member, with the last member varying fastest."""

    @property
    def size(self) -> int:
        return math.prod(member.size for member in self.members)

    def local(self, u: Floats) -> tuple[Ints, Any]:
        numbers, values = self.members[0].local(u)
        for member in self.members[1:]:
            more, theirs = member.local(u)
            numbers = (numbers[:, :, None] * member.size + more[:, None, :]).reshape(len(u), -1)
            values = (values[:, :, None] * theirs[:, None]).reshape(len(u), -1, u.shape[1])
        return numbers, values


@dataclass(frozen=True, eq=False)
class Combination(Basis):
    """One real function: the sum of another basis's functions with these coefficients."""

    basis: Basis
    coefficients: Any

    @property
    def measure(self) -> Measure:
        return self.basis.measure

    @property
    def size(self) -> int:
        return 1

    @property
    def breaks(self) -> Floats:
        return self.basis.breaks

    def local(self, u: Floats) -> tuple[Ints, Floats]:
        numbers, values = self.basis.local(u)
        return everywhere((self.coefficients[numbers, None] * values).sum(axis=1).real[..., None])


class JoinedBasis(_Combined):
    """The functions of each member in turn."""

    @property
    def size(self) -> int:
        return sum(member.size for member in self.members)

    def local(self, u: Floats) -> tuple[Ints, Any]:
        numbers, values = zip(*(member.local(u) for member in self.members), strict=True)
        starts = np.cumsum([0, *(member.size for member in self.members[:-1])])
        moved = [block + start for block, start in zip(numbers, starts, strict=True)]
        return np.concatenate(moved, axis=1), np.concatenate(values, axis=1)
