"""Everything that makes up a system, as plain data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.caches import uncached
from rfcdesign.core.errors import RfcError, as_list, finite_number
from rfcdesign.problems.definition import Definition, Optimum
from rfcdesign.variables.variables import Variables


@dataclass(frozen=True, eq=False, repr=False)
class ConstrainedOptimum(Optimum):
    """The least feasible value found, and a bound that no feasible value lies below.

    Attributes:
        x: The point (n,). If none that is feasible was found, the one that violates least.
        value: The objective at `x`, or infinity if `x` is not feasible.
        lower_bound: Infinity if it is proved that no point is feasible.
        certified: Whether the bound is within 1e-9 standard deviations of the value.
        values: All the responses at `x`, shape (m,).
        active: The constraints that lie on a limit at `x`, to 1e-7 standard deviations.
    """

    values: Floats
    active: tuple[str, ...]

    @property
    def feasible(self) -> bool:
        """Whether a feasible point was found."""
        return self.value < math.inf

    def __repr__(self) -> str:
        if not self.feasible:
            proved = "none exists" if self.lower_bound == math.inf else "none was found"
            return f"Optimum(no feasible point: {proved})"
        return f"{super().__repr__()[:-1]}, active: {', '.join(self.active) or 'none'})"


@dataclass(frozen=True, eq=False)
class SystemDefinition:
    """Responses whose definitions share components: the very same objects, with other weights."""

    responses: Mapping[str, Definition]
    correlation: Floats
    objectives: tuple[str, ...] = ()
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    feasible: float = 1.0
    optimum: ConstrainedOptimum | None = None
    provenance: Mapping[str, Any] = field(default_factory=dict)

    @property
    def variables(self) -> Variables:
        return next(iter(self.responses.values())).variables

    @cached_property
    def components(self) -> tuple[Component, ...]:
        """Each once, in the order of first use."""
        every = (own for response in self.responses.values() for own in response.components)
        return tuple({id(own): own for own in every}.values())

    @cached_property
    def places(self) -> list[list[int]]:
        """For each response, where its components are in `components`."""
        place = {id(own): k for k, own in enumerate(self.components)}
        return [[place[id(own)] for own in each.components] for each in self.responses.values()]

    @cached_property
    def deviations(self) -> Floats:
        """The responses' standard deviations."""
        return frozen([math.sqrt(response.variance) for response in self.responses.values()])

    @cached_property
    def ends(self) -> Floats:
        """The lower and the upper limits (2, m), infinite where there are none."""
        return frozen([self.limits.get(name, (-math.inf, math.inf)) for name in self.responses]).T

    def violation(self, values: Floats) -> Floats:
        """How far responses (..., m) lie past their limits in all, in standard deviations."""
        low, high = self.ends
        with np.errstate(invalid="ignore"):
            past = np.maximum(low - values, values - high)
        past = np.where((low <= values) & (values <= high), 0.0, past)
        return np.asarray((past / self.deviations).sum(axis=-1))

    def __getstate__(self) -> dict[str, Any]:
        return uncached(type(self), vars(self))


def checked_limits(name: str, given: object) -> tuple[float, float]:
    """A user's (low, high) for a response, with None for no limit."""
    if isinstance(given, set | Mapping) or len(ends := as_list(given)) != 2:
        raise RfcError(
            f"the limits of {name} are {given!r:.60}: give (low, high), with None for no limit"
        )
    low, high = (
        far if end is None or end == far else finite_number(f"a limit of {name}", end)
        for end, far in zip(ends, (-math.inf, math.inf), strict=True)
    )
    if not low < high:
        raise RfcError(
            f"the limits of {name} are ({low:g}, {high:g}), which leave nothing: put low below "
            "high, and give an equality a tolerance"
        )
    return low, high
