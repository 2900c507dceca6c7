"""The product of several fields."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import numpy as np

from rfcdesign.components.bases import Basis, Products
from rfcdesign.components.component import Component, Factored, Sum
from rfcdesign.components.fields.field import RandomField, summable
from rfcdesign.components.profiles import Multiplied, Profile
from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.variables import Variables


@dataclass(frozen=True)
class Product(Component):
    """The factors' own axes are places in `axes`."""

    kind = "product"

    axes: Axes
    factors: tuple[RandomField, ...]

    @classmethod
    def of(cls, fields: Sequence[RandomField]) -> Self:
        axes = tuple(sorted({axis for field in fields for axis in field.axes}))
        return cls(axes, tuple(field.on(tuple(map(axes.index, field.axes))) for field in fields))

    @property
    def pure(self) -> bool:
        disjoint = sum(len(factor.axes) for factor in self.factors) == len(self.axes)
        return disjoint and all(factor.pure for factor in self.factors)

    def on(self, axes: Axes) -> Self:
        return replace(self, axes=axes)

    @classmethod
    def summed(cls, terms: Sequence[tuple[float, Self]], variables: Variables) -> Sum:
        return _ProductSum(terms, variables)

    def factored(self) -> Factored | None:
        forms = [factor.factored() for factor in self.factors]
        places = [place for factor in self.factors for place in factor.axes]
        bases = [basis for form in forms for basis in form.bases]
        merged: list[Basis] = []
        for place in range(len(self.axes)):
            here = tuple(basis for at, basis in zip(places, bases, strict=True) if at == place)
            merged.append(Products(here) if len(here) > 1 else here[0])
        if any(form.scatter for form in forms) or not summable([basis.size for basis in merged]):
            return None
        table = reduce(np.multiply.outer, (form.coefficients for form in forms))
        table = table.reshape([basis.size for basis in bases])
        return Factored(tuple(merged), table.transpose(np.argsort(places, kind="stable")).ravel())

    def value_range(self) -> tuple[float, float]:
        low = high = 1.0
        for factor in self.factors:
            corners = np.outer((low, high), factor.value_range())
            low, high = float(corners.min()), float(corners.max())
        return low, high

    @property
    def rounding(self) -> float:
        return sum(factor.rounding for factor in self.factors)

    def profiles(self) -> tuple[Profile, ...]:
        along: list[list[Profile]] = [[] for _ in self.axes]
        for factor in self.factors:
            for place, profile in zip(factor.axes, factor.profiles(), strict=True):
                along[place].append(profile)
        return tuple(Multiplied(tuple(own)) if len(own) > 1 else own[0] for own in along)

    def saved(self) -> dict[str, Any]:
        return {"factors": [{"places": list(f.axes)} | f.saved() for f in self.factors]}

    @classmethod
    def restored(cls, axes: Axes, saved: dict[str, Any]) -> Self:
        factors = (RandomField.restored(tuple(map(int, f["places"])), f) for f in saved["factors"])
        return cls(axes, tuple(factors))


class _ProductSum(Sum):
    def __init__(self, terms: Sequence[tuple[float, Product]], variables: Variables) -> None:
        self._variables = variables
        self._terms = terms

    def values(self, x: Floats) -> Floats:
        u, total = self._variables.to_unit(x), np.zeros(len(x))
        for weight, product in self._terms:
            own = u[:, product.axes]
            total += math.prod((f.values(own[:, f.axes]) for f in product.factors), start=weight)
        return total

    def gradient(self, x: Floats) -> Floats:
        u, total = self._variables.to_unit(x), np.zeros(x.shape)
        for weight, product in self._terms:
            columns = [[product.axes[place] for place in f.axes] for f in product.factors]
            factors = list(zip(product.factors, columns, strict=True))
            values = [factor.values(u[:, own]) for factor, own in factors]
            for i, (factor, own) in enumerate(factors):
                others = math.prod(values[:i] + values[i + 1 :], start=np.full(len(x), weight))
                total[:, own] += others[:, None] * factor.gradient(u[:, own])
        return total * self._variables.density(x)
