"""A sum of products of orthonormal Legendre polynomials, all on one subset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rfcdesign.components.bases import Legendre
from rfcdesign.components.component import Component, Factored, Sum
from rfcdesign.components.kernels.kernel_sum import KernelSum
from rfcdesign.components.profiles import Degrees
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.compiled import compiled
from rfcdesign.core.errors import RfcError, finite_number, whole_number
from rfcdesign.core.limits import MAX_DEGREE
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.variables import Variables

_BLOCK = 64  # points that go through each product together, so that its loops vectorise


@dataclass(frozen=True)
class Polynomial(Component):
    """One row of `degrees` per coefficient. Every degree is at least 1, which makes it pure."""

    kind = "polynomial"

    axes: Axes
    degrees: tuple[tuple[int, ...], ...]
    coefficients: tuple[float, ...]

    @property
    def pure(self) -> bool:
        return True

    def on(self, axes: Axes) -> Self:
        return replace(self, axes=axes)

    @classmethod
    def summed(cls, terms: Sequence[tuple[float, Self]], variables: Variables) -> Sum:
        return _PolynomialSum(terms, variables)

    def factored(self) -> Factored:
        used = [np.unique(column, return_inverse=True) for column in np.transpose(self.degrees)]
        table = np.zeros([len(degrees) for degrees, _ in used])
        np.add.at(table, tuple(places for _, places in used), self.coefficients)
        return Factored(tuple(Legendre(tuple(d.tolist())) for d, _ in used), table.ravel())

    def _peaks(self) -> Floats:
        """The largest size of each product, with its coefficient."""
        norms = np.sqrt(2 * np.array(self.degrees) + 1).prod(axis=1)
        return np.asarray(np.abs(self.coefficients) * norms)

    def value_range(self) -> tuple[float, float]:
        reach = float(self._peaks().sum())
        return -reach, reach

    @property
    def rounding(self) -> float:
        return super().rounding + max(sum(degree**2 for degree in row) for row in self.degrees)

    def profiles(self) -> tuple[Degrees, ...]:
        shares = self._peaks() / (self.value_range()[1] or 1.0)
        columns = np.transpose(self.degrees)
        return tuple(Degrees(tuple(np.bincount(column, shares).tolist())) for column in columns)

    def saved(self) -> dict[str, Any]:
        return {"degrees": self.degrees, "coefficients": self.coefficients}

    @classmethod
    def restored(cls, axes: Axes, saved: dict[str, Any]) -> Self:
        degrees = tuple(
            tuple(whole_number("a degree", degree, 1, MAX_DEGREE) for degree in row)
            for row in saved["degrees"]
        )
        coefficients = tuple(finite_number("a coefficient", c) for c in saved["coefficients"])
        if {len(row) for row in degrees} != {len(axes)} or len(degrees) != len(coefficients):
            raise RfcError("a polynomial's degrees do not fit its variables and coefficients")
        return cls(axes, degrees, coefficients)


class _PolynomialSum(KernelSum):
    def __init__(self, terms: Sequence[tuple[float, Polynomial]], variables: Variables) -> None:
        rows = [(term.axes, row) for _, term in terms for row in term.degrees]
        coefficients = np.array([w * c for w, term in terms for c in term.coefficients])
        ends = np.cumsum([0, *(len(axes) for axes, _ in rows)])
        factors = np.array([pair for row in rows for pair in zip(*row, strict=True)])
        highest = np.zeros(len(variables), np.int64)
        np.maximum.at(highest, *factors.T)
        super().__init__(variables, len(factors) + len(highest))
        self._program = np.array(self._box), coefficients, ends, factors, highest

    def _kernel(self, x: Floats, out: Floats, gradient: Floats) -> bool:
        return _values(x, *self._program, out, gradient)


@compiled
def _values(
    x: Floats,
    box: Floats,
    coefficients: Floats,
    ends: Ints,
    factors: Ints,
    highest: Ints,
    out: Floats,
    gradient: Floats,
) -> bool:
    """Product k has the factors `ends[k]` to `ends[k + 1]`, each a column and a degree.

    False if a point is not inside `box`.
    """
    if x.shape[1] != len(box):
        return False
    top, block = highest.max() + 1, max(1, min(len(x), _BLOCK))
    norms = np.sqrt(2.0 * np.arange(top) + 1.0)
    value, slope = np.empty((len(box), top, block)), np.empty((len(box), top, block))
    products = np.empty(block)
    for start in range(0, len(x), block):
        count = min(block, len(x) - start)
        for i in range(count):
            for d in range(len(box)):
                if not box[d, 0] <= x[start + i, d] <= box[d, 1]:
                    return False
                width = box[d, 1] - box[d, 0]
                z = 2.0 * ((x[start + i, d] - box[d, 0]) / width) - 1.0
                before, now, rise = 0.0, 1.0, 0.0
                for k in range(1, highest[d] + 1):  # Bonnet's recursion
                    rise = z * rise + k * now
                    before, now = now, ((2 * k - 1) * z * now - (k - 1) * before) / k
                    value[d, k, i], slope[d, k, i] = norms[k] * now, 2.0 * norms[k] * rise / width
        totals = out[start : start + count]
        totals[:] = 0.0
        for k in range(len(coefficients) if out.size else 0):
            if count == 1:  # the same operations, without the cost of starting loops
                product = coefficients[k]
                for f in range(ends[k], ends[k + 1]):
                    product *= value[factors[f, 0], factors[f, 1], 0]
                totals[0] += product
                continue
            products[:] = coefficients[k]
            for f in range(ends[k], ends[k + 1]):
                d, degree = factors[f, 0], factors[f, 1]
                for i in range(count):
                    products[i] *= value[d, degree, i]
            for i in range(count):
                totals[i] += products[i]
        for k in range(len(coefficients) if gradient.size else 0):
            for g in range(ends[k], ends[k + 1]):
                for i in range(count):
                    product = coefficients[k] * slope[factors[g, 0], factors[g, 1], i]
                    for f in range(ends[k], ends[k + 1]):
                        product *= 1.0 if f == g else value[factors[f, 0], factors[f, 1], i]
                    gradient[start + i, factors[g, 0]] += product
    return True
