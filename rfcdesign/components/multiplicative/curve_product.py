"""A product of curves, one of each axis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.components.component import Sum, Terms
from rfcdesign.components.factored import Factored
from rfcdesign.components.kernel_sum import CompiledComponent, KernelSum
from rfcdesign.components.multiplicative import kernel
from rfcdesign.components.multiplicative.curves import FORMS, TABLE, Curve
from rfcdesign.core.errors import RfcError
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.variables import Variables


@dataclass(frozen=True)
class CurveProduct(CompiledComponent):
    """`sign` times the product of the `curves`. It is pure, and has a variance of 1."""

    kind = "multiplicative"

    axes: Axes
    curves: tuple[Curve, ...]
    sign: float = 1.0

    @property
    def pure(self) -> bool:
        return True

    def factored(self) -> Factored:
        return Factored(self.curves, np.array([self.sign]), np.zeros((1, len(self.axes)), np.int64))

    def value_range(self) -> tuple[float, float]:
        low = high = self.sign
        for curve in self.curves:
            corners = [end * extreme for end in (low, high) for extreme in curve.extremes[1]]
            low, high = float(min(corners)), float(max(corners))
        return low, high

    @property
    def rounding(self) -> float:
        return super().rounding + 16 * len(self.axes)

    def profiles(self) -> tuple[Curve, ...]:
        return self.curves

    @classmethod
    def summed(cls, terms: Terms, variables: Variables) -> Sum:
        """Products share the row that holds a curve."""
        rows: dict[tuple[int, Curve], int] = {}
        products: list[ArrayLike] = []
        for weight, term in cast(Sequence[tuple[float, CurveProduct]], terms):
            keys = zip(term.axes, term.curves, strict=True)
            places = [rows.setdefault(key, len(variables) + len(rows)) for key in keys]
            products.append([weight, term.sign, len(term.axes), *term.axes, *places])
        body: list[ArrayLike] = [[len(rows)]]
        for (axis, curve), row in rows.items():
            body.append([axis, row, [*FORMS, TABLE].index(curve.form), curve.parameter])
            body.append([curve.mirrored, curve.mean, curve.deviation])
            body.append([len(curve.table), *curve.table])
        kernels = kernel.one_multiplicative_point, kernel.many_multiplicative_points
        return KernelSum(terms, variables, kernels, body + products, len(variables) + len(rows))

    def saved(self) -> dict[str, Any]:
        return {"sign": self.sign, "curves": [curve.saved() for curve in self.curves]}

    @classmethod
    def restored(cls, axes: Axes, saved: Mapping[str, Any], measures: Sequence[Measure]) -> Self:
        if len(saved["curves"]) != len(axes) or saved["sign"] not in (-1, 1):
            raise RfcError("a multiplicative term needs a sign, and one curve for each variable")
        curves = tuple(map(Curve.restored, saved["curves"], measures))
        return cls(axes, curves, float(saved["sign"]))
