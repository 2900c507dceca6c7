"""A sum of products of centred functions, one of each axis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.components.component import Sum, Terms
from rfcdesign.components.factored import Factored
from rfcdesign.components.kernel_sum import CompiledComponent, KernelSum
from rfcdesign.components.polynomials import kernel
from rfcdesign.components.polynomials.bases import Legendre, Tabulated
from rfcdesign.components.profiles import Profile
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, whole_number
from rfcdesign.core.limits import MAX_DEGREE
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.variables import Variables


@dataclass(frozen=True)
class Polynomial(CompiledComponent):
    """One row of `degrees` per coefficient. Every degree is at least 1, which makes it pure.

    On a continuous axis, degree k is the orthonormal Legendre polynomial. A discrete axis has one
    of the `tables`, and degree k is its k-th function.
    """

    kind = "polynomial"

    axes: Axes
    degrees: tuple[tuple[int, ...], ...]
    coefficients: tuple[float, ...]
    tables: tuple[Tabulated | None, ...] = ()  # one per axis, or none at all

    @property
    def pure(self) -> bool:
        return True

    @cached_property
    def _bases(self) -> tuple[Legendre | Tabulated, ...]:
        highest = np.max(self.degrees, axis=0).tolist()
        tables = self.tables or (None,) * len(highest)
        return tuple(table or Legendre(top) for table, top in zip(tables, highest, strict=True))

    def factored(self) -> Factored:
        return Factored(self._bases, np.array(self.coefficients), np.array(self.degrees) - 1)

    @cached_property
    def _peaks(self) -> Floats:
        """The largest size of each product, with its coefficient."""
        along = zip(self._bases, np.transpose(self.degrees), strict=True)
        peaks = np.prod([basis.peaks[degrees - 1] for basis, degrees in along], axis=0)
        return np.asarray(np.abs(self.coefficients) * peaks)

    def value_range(self) -> tuple[float, float]:
        reach = float(self._peaks.sum())
        return -reach, reach

    @property
    def rounding(self) -> float:
        return super().rounding + max(sum(degree**2 for degree in row) for row in self.degrees)

    def profiles(self) -> tuple[Profile, ...]:
        shares = self._peaks / (self.value_range()[1] or 1.0)
        along = zip(self._bases, np.transpose(self.degrees), strict=True)
        return tuple(
            b.profile(np.bincount(degrees - 1, shares, b.size).astype(float))
            for b, degrees in along
        )

    def hessian_range(self) -> tuple[Floats, Floats] | None:
        if any(self.tables):
            return None
        if len(self.axes) == 1:
            return _curvature_range(self.degrees, self.coefficients)
        middle, radius = np.zeros((2, len(self.axes), len(self.axes)))
        for degrees, coefficient in zip(self.degrees, self.coefficients, strict=True):
            if degrees == (1, 1):
                middle += coefficient * _largest_second_derivatives(degrees)
            else:
                radius += abs(coefficient) * _largest_second_derivatives(degrees)
        return middle, radius

    @classmethod
    def summed(cls, terms: Terms, variables: Variables) -> Sum:
        """Polynomials share the rows that hold the functions of an axis."""
        polynomials = cast(Sequence[tuple[float, Polynomial]], terms)
        sizes: dict[tuple[int, Tabulated | None], int] = {}
        for _, term in polynomials:
            for key, basis in zip(term._keys, term._bases, strict=True):
                sizes[key] = max(sizes.get(key, 0), basis.size)
        body: list[ArrayLike] = [[len(sizes)]]
        first, rows = {}, len(variables)
        for (axis, table), size in sizes.items():
            body.append([axis, rows, size, table.measure.levels if table else 0])
            body.append(table.array.ravel() if table else kernel.recurrence(size))
            first[axis, table], rows = rows, rows + size
        for weight, term in polynomials:
            places = np.array(term.degrees) - 1 + [first[key] for key in term._keys]
            body.append([weight, len(term.axes), len(term.degrees), *term.axes])
            body.append(np.column_stack([term.coefficients, places]).ravel())
        kernels = kernel.one_polynomial_point, kernel.many_polynomial_points
        return KernelSum(terms, variables, kernels, body, rows)

    @property
    def _keys(self) -> list[tuple[int, Tabulated | None]]:
        return list(zip(self.axes, self.tables or [None] * len(self.axes), strict=True))

    def saved(self) -> dict[str, Any]:
        tables = {"tables": [table and table.table for table in self.tables]} if self.tables else {}
        return {"degrees": self.degrees, "coefficients": self.coefficients} | tables

    @classmethod
    def restored(cls, axes: Axes, saved: Mapping[str, Any], measures: Sequence[Measure]) -> Self:
        tables = tuple(
            Tabulated(measure, tuple(tuple(map(float, row)) for row in rows)) if rows else None
            for measure, rows in zip(measures, saved.get("tables", ()), strict=False)
        )
        per_axis = tables or (None,) * len(axes)
        highest = [table.size if table else MAX_DEGREE for table in per_axis]
        degrees = tuple(
            tuple(whole_number("a degree", k, 1, top) for k, top in zip(row, highest, strict=True))
            for row in saved["degrees"]
        )
        coefficients = tuple(finite_number("a coefficient", c) for c in saved["coefficients"])
        widths = [table.array.shape[1] if table else 0 for table in per_axis]
        levels = [measure.levels for measure in measures]
        if widths != levels or not 0 < len(degrees) == len(coefficients):
            raise RfcError("a polynomial's degrees do not fit its variables and coefficients")
        return cls(axes, degrees, coefficients, tables)


@lru_cache(maxsize=1024)
def _largest_second_derivatives(degrees: tuple[int, ...]) -> Floats:
    """Of a product of Legendre polynomials, which has them all where its coordinates are 1."""
    k = np.array(degrees)
    slopes = k * (k + 1.0)
    relative = np.outer(slopes, slopes)
    np.fill_diagonal(relative, (k - 1) * slopes * (k + 2) / 2)
    return np.asarray(relative * np.sqrt(2 * k + 1.0).prod())


def _curvature_range(
    degrees: Sequence[tuple[int, ...]], coefficients: Sequence[float]
) -> tuple[Floats, Floats]:
    """The middle and the radius (1, 1) of the second derivative of a polynomial in one variable."""
    k = np.ravel(degrees)
    series = np.bincount(k, coefficients * np.sqrt(2 * k + 1.0))
    curvature = np.polynomial.Legendre(series, domain=(0, 1)).deriv(2)
    turns = curvature.deriv().roots().real.clip(0, 1)
    values = curvature(np.r_[0.0, 1.0, turns])
    least, greatest = values.min(), values.max()
    return np.full((1, 1), (least + greatest) / 2), np.full((1, 1), (greatest - least) / 2)
