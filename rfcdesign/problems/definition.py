"""Everything that makes up a problem, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rfcdesign.components.component import Component, Terms
from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.indices import Indices
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import Variables


@dataclass(frozen=True, eq=False)
class Optimum:
    """The least value found, and a bound that no value lies below.

    Attributes:
        x: The point (n,). A variable without an effect is at its median.
        value: Exactly `problem(x)`.
        lower_bound: No point has a value below this. Minus infinity with a base function.
        certified: Whether the bound is within 1e-9 standard deviations of the value.
    """

    x: Floats
    value: float
    lower_bound: float
    certified: bool

    def __setstate__(self, state: dict[str, Any]) -> None:
        arrays = {key: frozen(own) for key, own in state.items() if isinstance(own, np.ndarray)}
        vars(self).update(state | arrays)

    def __repr__(self) -> str:
        claim = "certified" if self.certified else f"not certified, bound {self.lower_bound:.12g}"
        return f"Optimum({self.value:.12g}, {claim})"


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
