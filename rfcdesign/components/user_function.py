"""A user's own base function as a component. Nothing is known of it but its values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from rfcdesign.components.component import Component, Sum, Terms
from rfcdesign.core.arrays import Floats
from rfcdesign.core.functions import checked_values, reference_to
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.variables import Variables


@dataclass(frozen=True)
class UserFunction(Component):
    """`function` takes points (N, n) of all the `variables`, in their own units."""

    kind = "base"
    runs_user_code = True

    axes: Axes
    function: Callable[[Floats], Any]
    variables: Variables

    @classmethod
    def summed(cls, terms: Terms, variables: Variables) -> Sum:
        """A problem's own points reach the function as they are, and not by way of coordinates."""
        direct = all(isinstance(term, cls) and term.variables is variables for _, term in terms)
        return (_DirectSum if direct else Sum)(terms, variables)

    def values(self, u: Floats) -> Floats:
        return checked_values(self.function, self.variables.points_at(u), self.variables.names)

    def saved(self) -> dict[str, Any]:
        return {"function": reference_to(self.function)}

    @classmethod
    def restored(cls, axes: Axes, saved: Mapping[str, Any], measures: Sequence[Measure]) -> Self:
        """The loader puts the function itself, and the variables, into `saved`."""
        return cls(axes, saved["function"], saved["inputs"])


class _DirectSum(Sum):
    terms: Sequence[tuple[float, UserFunction]]

    def fill(self, x: Floats, parts: Floats) -> bool:
        for row, (_, term) in zip(parts, self.terms, strict=True):
            row[:] = checked_values(term.function, x, self.variables.names)
        return True
