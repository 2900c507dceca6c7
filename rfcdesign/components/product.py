"""The product of several components."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any, Self

import numpy as np

from rfcdesign.components.bases import Basis, Combination, ProductBasis
from rfcdesign.components.component import KINDS, Component
from rfcdesign.components.covariances import LISTED_ORDER, covariances
from rfcdesign.components.factored import Factored
from rfcdesign.components.fields.forms import summable
from rfcdesign.components.profiles import Multiplied, Profile
from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.measure import Measure

_MOST_LISTED = 2**11  # products, or functions along one axis, in a factored form with `rows`


@dataclass(frozen=True)
class Product(Component):
    """Each factor's axes are places in the product's `axes`, and not columns of the problem."""

    kind = "product"

    axes: Axes
    factors: tuple[Component, ...]

    @classmethod
    def of(cls, factors: Sequence[Component]) -> Self:
        axes = tuple(sorted({axis for factor in factors for axis in factor.axes}))
        return cls(axes, tuple(part.on(tuple(map(axes.index, part.axes))) for part in factors))

    @property
    def pure(self) -> bool:
        disjoint = sum(len(factor.axes) for factor in self.factors) == len(self.axes)
        return disjoint and all(factor.pure for factor in self.factors)

    def values(self, u: Floats) -> Floats:
        return reduce(np.multiply, (factor.values(u[:, factor.axes]) for factor in self.factors))

    def gradient(self, u: Floats) -> Floats:
        values, total = [part.values(u[:, part.axes]) for part in self.factors], np.zeros(u.shape)
        for i, factor in enumerate(self.factors):
            others = math.prod(values[:i] + values[i + 1 :], start=np.ones(len(u)))
            total[:, factor.axes] += others[:, None] * factor.gradient(u[:, factor.axes])
        return total

    def factored(self) -> Factored | None:
        """The factors' forms multiplied out; None if one has none, or the result is too large."""
        forms = [
            form for factor in self.factors if (form := factor.factored()) and not form.scatter
        ]
        if len(forms) < len(self.factors):
            return None
        if any(form.rows is not None for form in forms):
            forms = list(map(_collapsed, forms))
        places = [place for factor in self.factors for place in factor.axes]
        bases = [basis for form in forms for basis in form.bases]
        merged: list[Basis] = []
        for place in range(len(self.axes)):
            here = tuple(basis for at, basis in zip(places, bases, strict=True) if at == place)
            merged.append(ProductBasis(here) if len(here) > 1 else here[0])
        if all(form.rows is None for form in forms):
            if not summable([basis.size for basis in merged]):
                return None
            table = reduce(np.multiply.outer, (form.coefficients for form in forms))
            table = table.reshape([basis.size for basis in bases])
            return Factored(tuple(merged), table.transpose(np.argsort(places, stable=True)).ravel())
        sizes = math.prod(len(form.coefficients) for form in forms), *(b.size for b in merged)
        # Past the listed order, a product that leaks has its variance as one spread or not at all.
        too_wide = len(self.axes) > LISTED_ORDER and not self.pure and sizes[0] > 1
        if max(sizes) > _MOST_LISTED or too_wide:
            return None
        coefficients, rows = np.ones(1), np.zeros((1, len(self.axes)), np.int64)
        for factor, form in zip(self.factors, map(Factored.listed, forms), strict=True):
            rows = np.repeat(rows, len(form.coefficients), axis=0)
            rows[:, factor.axes] *= [basis.size for basis in form.bases]
            rows[:, factor.axes] += np.tile(form.columns.T, (len(coefficients), 1))
            coefficients = np.outer(coefficients, form.coefficients).ravel()
        return Factored(tuple(merged), coefficients, rows)

    def covariance(self, other: Component) -> float | None:
        """Two pure products whose factors have the same axes: the product of theirs."""
        if not (isinstance(other, Product) and self.pure and other.pure):
            return None
        partners = {factor.axes: factor for factor in other.factors}
        if partners.keys() != {factor.axes for factor in self.factors}:
            return None
        product = 1.0
        for factor in self.factors:
            covariance = _covariance(_alone(factor), _alone(partners[factor.axes]))
            if covariance is None:
                return None
            product *= covariance
        return product

    def value_range(self) -> tuple[float, float] | None:
        if any(factor.value_range() is None for factor in self.factors):
            return None
        low = high = 1.0
        for factor in self.factors:
            corners = np.outer((low, high), factor.value_range() or ())
            low, high = float(corners.min()), float(corners.max())
        return low, high

    @property
    def rounding(self) -> float:
        return sum(factor.rounding for factor in self.factors)

    def profiles(self) -> tuple[Profile, ...] | None:
        if any(factor.profiles() is None for factor in self.factors):
            return None
        along: list[list[Profile]] = [[] for _ in self.axes]
        for factor in self.factors:
            for place, profile in zip(factor.axes, factor.profiles() or (), strict=True):
                along[place].append(profile)
        return tuple(
            Multiplied(tuple(profiles)) if len(profiles) > 1 else profiles[0] for profiles in along
        )

    def saved(self) -> dict[str, Any]:
        """A field is saved without its kind, which is the default."""
        entries = []
        for factor in self.factors:
            kind = {} if factor.kind == "field" else {"kind": factor.kind}
            entries.append(kind | {"places": list(factor.axes)} | factor.saved())
        return {"factors": entries}

    @classmethod
    def restored(cls, axes: Axes, saved: Mapping[str, Any], measures: Sequence[Measure]) -> Self:
        factors = []
        for entry in saved["factors"]:
            places = tuple(map(int, entry["places"]))
            kind = KINDS[entry.get("kind", "field")]
            factors.append(kind.restored(places, entry, [measures[place] for place in places]))
        return cls(axes, tuple(factors))


def _collapsed(form: Factored) -> Factored:
    """A form along one axis as a single function, so that products of many stay short."""
    if len(form.bases) > 1:
        return form
    (basis,), listed = form.bases, form.listed()
    coefficients = np.zeros(basis.size, listed.coefficients.dtype)
    np.add.at(coefficients, listed.columns[0], listed.coefficients)
    return Factored((Combination(basis, coefficients),), np.ones(1), np.zeros((1, 1), np.int64))


def _alone(factor: Component) -> Component:
    return factor.on(tuple(range(len(factor.axes))))


@lru_cache(maxsize=256)
def _covariance(a: Component, b: Component) -> float | None:
    """Of two pure components on the same axes, if it is exact. Many products share a factor."""
    if (direct := a.covariance(b)) is not None:
        return direct
    first, second = a.factored(), b.factored()
    if not first or not second or first.scatter or second.scatter:
        return None
    return covariances(first, a.axes, second, b.axes, pure=True)[0].get(a.axes, 0.0)
