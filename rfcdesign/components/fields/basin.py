"""A basin that pulls a trend down to a known minimum, and leaves it as it is everywhere else."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from rfcdesign.components.bases import Basis, JoinedBasis, ProductBasis
from rfcdesign.components.component import Sum, Terms
from rfcdesign.components.factored import Factored
from rfcdesign.components.fields.field import RandomField
from rfcdesign.components.fields.grid import Grid
from rfcdesign.components.fields.program import field_sum
from rfcdesign.components.fields.window import Cells
from rfcdesign.components.kernel_sum import CompiledComponent
from rfcdesign.core.errors import finite_number
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.variables import Variables


@dataclass(frozen=True)
class Basin(CompiledComponent):
    """`W * (bottom - trend)`, where W is the window of the `needle`.

    With the trend added, that is `(1 - W) * trend + W * bottom`. If the trend lies above `bottom`,
    the sum is least where W is 1. The axes of the needle and the trend are places in `axes`.
    """

    kind = "basin"

    axes: Axes
    needle: RandomField
    trend: tuple[tuple[float, RandomField], ...]
    bottom: float

    @classmethod
    def summed(cls, terms: Terms, variables: Variables) -> Sum:
        fields = []
        for weight, basin in cast(Sequence[tuple[float, Basin]], terms):
            gate = basin.needle.layout()._replace(axes=basin.axes, gated=len(basin.trend))
            fields.append((-weight * basin.bottom, gate))
            for trend_weight, field in basin.trend:
                columns = tuple(basin.axes[place] for place in field.axes)
                fields.append((weight * trend_weight, field.layout()._replace(axes=columns)))
        return field_sum(terms, fields, variables)

    @property
    def support(self) -> float:
        return self.needle.support

    def value_range(self) -> tuple[float, float]:
        reach = math.fsum(abs(w) * max(map(abs, field.value_range())) for w, field in self.trend)
        return -abs(self.bottom) - reach, abs(self.bottom) + reach

    @property
    def rounding(self) -> float:
        return self.needle.rounding

    def factored(self) -> Factored | None:
        """Each axis has the needle's window, alone and times each cell of the trend."""
        windows, order = self.needle.factored().bases, len(self.axes)
        ones = (Grid(1, measure=window.measure) for window in windows)
        along: list[list[Basis]] = [[Cells(g, 0.0, np.zeros(1, int), np.ones(1))] for g in ones]
        coefficients, rows = [np.full(1, self.bottom)], [np.zeros((1, order), np.int64)]
        for weight, field in self.trend:
            if (form := field.factored()).scatter:
                return None
            form = form.listed()
            products, touches = np.zeros((len(form.coefficients), order), np.int64), True
            for place, basis, cells in zip(field.axes, form.bases, form.columns, strict=True):
                products[:, place] = cells + sum(earlier.size for earlier in along[place])
                along[place].append(basis)
                touches &= ProductBasis((windows[place], basis)).means[cells] != 0
            coefficients.append(-weight * form.coefficients[touches])
            rows.append(products[touches])
        joined = (JoinedBasis(tuple(members)) for members in along)
        bases = tuple(map(ProductBasis, zip(windows, joined, strict=True)))
        return Factored(bases, np.concatenate(coefficients), np.concatenate(rows))

    def saved(self) -> dict[str, Any]:
        trend = [{"places": list(f.axes), "weight": w} | f.saved() for w, f in self.trend]
        return {"bottom": self.bottom, "needle": self.needle.saved(), "trend": trend}

    @classmethod
    def restored(cls, axes: Axes, saved: Mapping[str, Any], measures: Sequence[Measure]) -> Self:
        def field(places: Sequence[int], entry: Mapping[str, Any]) -> RandomField:
            places = tuple(range(len(axes))[int(place)] for place in places)
            return RandomField.restored(places, entry, [measures[place] for place in places])

        trend = tuple(
            (float(part["weight"]), field(part["places"], part)) for part in saved["trend"]
        )
        bottom = finite_number("bottom", saved["bottom"])
        return cls(axes, field(range(len(axes)), saved["needle"]), trend, bottom)
