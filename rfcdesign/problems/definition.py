"""Everything that makes up a problem or several responses, as plain data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rfcdesign.components.component import Component, Terms
from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.indices import Indices
from rfcdesign.core.lazy import uncached
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import Variables


@dataclass(frozen=True, eq=False)
class Optimum:
    """The least feasible value found, and a bound that no feasible value lies below.

    Attributes:
        x: The point (n,). A variable without an effect is at its median. If no feasible point was
            found, it is the one that violates the limits least.
        value: Exactly the objective at `x`, or infinity if `x` is not feasible.
        lower_bound: Minus infinity with a base function, and infinity if it is proved that no
            point is feasible.
        certified: Whether the bound is within 1e-9 standard deviations of the value.
        obstacle: Why there is no certificate, and what may give one. None if it is certified.
        active: The constraints that lie on a limit at `x`, to 1e-7 standard deviations.
    """

    x: Floats
    value: float
    lower_bound: float
    certified: bool
    obstacle: str | None = field(default=None, kw_only=True)
    active: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def feasible(self) -> bool:
        """Whether a feasible point was found."""
        return self.value < math.inf

    def __setstate__(self, state: dict[str, Any]) -> None:
        for key, item in state.items():
            vars(self)[key] = frozen(item) if isinstance(item, np.ndarray) else item

    def __repr__(self) -> str:
        if not self.feasible:
            outcome = "none exists" if self.lower_bound == math.inf else "none was found"
            return f"Optimum(no feasible point: {outcome})"
        shown = [f"{self.value:.12g}", "certified" if self.certified else "not certified"]
        if not self.certified:
            shown.append(f"bound {self.lower_bound:.12g}")
        if self.active:
            shown.append(f"active: {', '.join(self.active)}")
        if self.obstacle:
            shown.append(f"obstacle={self.obstacle!r}")
        return f"Optimum({', '.join(shown)})"


@dataclass(frozen=True, eq=False)
class Definition:
    """The function `constant + sum of weight * component`, and what is known of it."""

    variables: Variables
    components: tuple[Component, ...]
    weights: tuple[float, ...]
    constant: float
    indices: Indices
    mean: float
    variance: float
    target: Target | None = None
    optimum: Optimum | None = None
    provenance: Mapping[str, Any] = field(default_factory=dict)  # JSON: how it was made

    @property
    def terms(self) -> Terms:
        return tuple(zip(self.weights, self.components, strict=True))


@dataclass(frozen=True, eq=False)
class JointDefinition:
    """Responses whose definitions share components: the very same objects, with other weights."""

    responses: Mapping[str, Definition]
    correlation: Floats
    objectives: tuple[str, ...] = ()
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    feasible: float = 1.0

    @cached_property
    def variables(self) -> Variables:
        return next(iter(self.responses.values())).variables

    @cached_property
    def components(self) -> tuple[Component, ...]:
        """Each once, in the order of first use."""
        every = (part for response in self.responses.values() for part in response.components)
        return tuple({id(component): component for component in every}.values())

    @cached_property
    def places(self) -> list[list[int]]:
        """For each response, where its components are in `components`."""
        place = {id(component): k for k, component in enumerate(self.components)}
        return [
            [place[id(component)] for component in response.components]
            for response in self.responses.values()
        ]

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
