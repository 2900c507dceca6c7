"""A component as a sum of products with one function per axis. Its integrals are then exact."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rfcdesign.components.bases import Basis
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.spreads import Spread

_BLOCK_SIZE = 2**21  # numbers in an intermediate result


@dataclass(frozen=True, eq=False)
class Factored:
    """Coefficient k belongs to the product of the functions `rows[k]`, one of each basis.

    Without `rows` there is a coefficient for every product, with the last axis varying fastest.
    Complex products come with their conjugates, so that the sum is real.

    A part with too many coefficients to sum is given as `scatter`: its expected variance per
    subset. It is taken to be uncorrelated with all else, with the relative standard `error`.
    """

    bases: tuple[Basis, ...]
    coefficients: Any
    rows: Ints | None = None
    scatter: Spread | None = None
    error: float = 0.0

    @property
    def mean(self) -> float:
        return float(self.averaged([False] * len(self.bases)).coefficients.sum().real)

    @property
    def columns(self) -> Ints:
        """For each axis, the function that each listed product takes of its basis."""
        return np.asarray(self.listed().rows).T

    def listed(self) -> "Factored":
        """The same with `rows`."""
        if self.rows is not None:
            return self
        places = np.flatnonzero(self.coefficients)
        strides = np.cumprod([1, *(basis.size for basis in self.bases[:0:-1])])[::-1]
        rows = places[:, None] // strides % [basis.size for basis in self.bases]
        return replace(self, coefficients=self.coefficients[places], rows=rows)

    def averaged(self, kept: Sequence[bool]) -> "Factored":
        """What is left when the axes that are not kept are integrated out."""
        table, before = self.coefficients, 1
        for axis, basis in enumerate(self.bases):
            if kept[axis]:
                before *= basis.size
            elif self.rows is None:
                table = (basis.means @ table.reshape(before, basis.size, -1)).ravel()
            else:
                table = table * basis.means[self.rows[:, axis]]
        bases = tuple(basis for basis, keep in zip(self.bases, kept, strict=True) if keep)
        return Factored(bases, table, None if self.rows is None else self.rows[:, list(kept)])

    def on_grid(self, points: Sequence[Floats]) -> Floats:
        """The values at every combination of one of the coordinates `points` per axis."""
        shape = [len(u) for u in points]
        tables = [basis.at(u) for basis, u in zip(self.bases, points, strict=True)]
        if self.rows is None:
            values = self.coefficients
            for table in tables:
                values = values.reshape(table.shape[1], -1).T @ table.T
            return np.asarray(values).reshape(shape)
        # The products over the leading axes and over the others meet in one product of matrices.
        factors = [table[:, rows] for table, rows in zip(tables, self.rows.T, strict=True)]
        cut = even_cut(shape)
        left = _products(self.coefficients, factors[:cut])
        right = _products(np.ones(len(self.coefficients)), factors[cut:])
        if np.iscomplexobj(left) and np.iscomplexobj(right):  # only the real part is wanted
            left, right = np.hstack([left.real, -left.imag]), np.hstack([right.real, right.imag])
        return np.asarray((left.real @ right.real.T).reshape(shape))

    def contract(self, tables: Sequence[Any]) -> Any:
        """The sums (N,) in which a row of `tables[d]` (N, size) stands for the basis of axis d."""
        step = max(1, _BLOCK_SIZE // max(len(self.coefficients), 1))
        starts = range(0, len(tables[0]), step)
        return np.concatenate([self._contract([t[i : i + step] for t in tables]) for i in starts])

    def _contract(self, tables: Sequence[Any]) -> Any:
        if self.rows is not None:
            products = tables[0][:, self.rows[:, 0]]
            for table, rows in zip(tables[1:], self.rows.T[1:], strict=True):
                products = products * table[:, rows]
            return products @ self.coefficients
        rest = tables[0] @ self.coefficients.reshape(tables[0].shape[1], -1)
        for table in tables[1:]:
            rest = np.einsum("ns,nsr->nr", table, rest.reshape(*table.shape, -1))
        return rest[:, 0]


def even_cut(shape: Sequence[int]) -> int:
    """How many leading axes of a grid have about as many points together as the others."""
    return min(range(len(shape)), key=lambda k: math.prod(shape[:k]) + math.prod(shape[k:]))


def _products(coefficients: Any, factors: Sequence[Any]) -> Any:
    """A row for each combination of one row of every factor (points, K), times the coefficients."""
    products = coefficients[None]
    for factor in factors:
        products = (products[:, None] * factor).reshape(-1, len(coefficients))
    return products
