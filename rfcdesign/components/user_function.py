"""A user's own function as a component. Nothing is known of it but its values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rfcdesign.components.component import Component, Sum
from rfcdesign.core.arrays import Floats
from rfcdesign.core.functions import checked_values, reference_to
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.variables import Variables


@dataclass(frozen=True)
class Base(Component):
    """`function` takes points (N, n) of all the `variables`, in their own units."""

    kind = "base"

    axes: Axes
    function: Callable[[Floats], Any]
    variables: Variables

    def on(self, axes: Axes) -> Self:
        return replace(self, axes=axes)

    @classmethod
    def summed(cls, terms: Sequence[tuple[float, Self]], variables: Variables) -> Sum:
        return _BaseSum(terms)

    def values(self, u: Floats) -> Floats:
        return checked_values(self.function, self.variables.from_unit(u), self.variables.names)

    def saved(self) -> dict[str, Any]:
        return {"function": reference_to(self.function)}

    @classmethod
    def restored(cls, axes: Axes, saved: dict[str, Any]) -> Self:
        """The loader puts the function itself, and the variables, into `saved`."""
        return cls(axes, saved["function"], saved["variables"])


class _BaseSum(Sum):
    def __init__(self, terms: Sequence[tuple[float, Base]]) -> None:
        self._terms = terms

    def values(self, x: Floats) -> Floats:
        total = np.zeros(len(x))
        for weight, base in self._terms:
            total += weight * checked_values(base.function, x, base.variables.names)
        return total
