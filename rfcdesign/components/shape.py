"""A shape turns shares of the variance into recipes, and a recipe draws a component."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from rfcdesign.components.component import Component, Terms
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.variables import Variables

# The largest share of an axis that a planted cell may hold. A pure interaction averages to zero
# along each axis, so with half of it or more, the cell cannot be lower than all others.
HEAVIEST = 0.47
MARGIN = 0.1  # of a continuous coordinate, between a random minimum and the bounds


@dataclass(frozen=True)
class Recipe(ABC):
    """One component on `axes`, with all decided but the random draws.

    `share` is the part of the whole variance that it is meant to have. The solver scales the
    recipes of a subset together, but for those that are `pinned`.
    """

    axes: Axes
    share: float
    rank: int = field(default=0, kw_only=True)  # of its shape in the landscape

    pinned: ClassVar[bool] = False

    @abstractmethod
    def draw(self, seed: int) -> Component:
        """The component for this seed."""

    def draw_beside(self, seed: int, others: Sequence[Component]) -> Component:
        """The component for this seed, uncorrelated with `others` on its subset if it can be."""
        return self.draw(seed)

    def plant(self, seed: int, point: Floats) -> Component:
        """The component for this seed, with its least value at the coordinates `point` (n,)."""
        raise RfcError(
            "only rugged fields, funnels and ripples have a lowest point that can be planted "
            "anywhere: leave out the other shapes, or use optimum 'natural'"
        )

    @property
    def minimum(self) -> Mapping[int, float] | None:
        """Its coordinates of the point where its shape's components are least, if that is known."""
        return None

    @property
    def leaks(self) -> bool:
        """Whether the component has variance in the subsets of its subset."""
        return False

    @property
    def stored(self) -> int:
        """How many numbers the component holds in memory."""
        return 0


@dataclass(frozen=True)
class Given(Recipe):
    """A component that is already drawn."""

    component: Component

    def draw(self, seed: int) -> Component:
        return self.component


@dataclass(frozen=True)
class Pinned(Given):
    """A drawn component that keeps exactly its share. `lowest` is where it is least, if known."""

    lowest: Mapping[int, float] | None = None

    pinned = True

    def plant(self, seed: int, point: Floats) -> Component:
        return super().plant(seed, point) if self.lowest is None else self.component

    @property
    def minimum(self) -> Mapping[int, float] | None:
        return self.lowest


@dataclass(frozen=True)
class Drawn:
    """Weighted components, and the coordinates at which their sum is least, if that is known."""

    terms: Terms
    minimum: Mapping[int, float] | None = None


def random_point(measures: Sequence[Measure], key: int, planted: bool = True) -> Floats:
    """Random coordinates for a minimum.

    If fields will be `planted` on it, it avoids levels whose probability is above `HEAVIEST`.
    """
    point = streams.uniforms(key, len(measures))
    for axis, measure in enumerate(measures):
        if measure.levels:
            chances = np.array(measure.probabilities)
            light = measure.nodes[chances <= max(HEAVIEST if planted else 1, chances.min())]
            point[axis] = light[int(point[axis] * len(light))]
    return point


class Shape(ABC):
    """A kind of landscape, with its options as the fields of a frozen dataclass."""

    name: ClassVar[str]  # in `landscape=` and in specs
    # A rigid shape cannot have just any shares. It chooses first, and the others fill the rest.
    rigid: ClassVar[bool] = False
    # The fields of a joint shape belong together in a composition, unless they are given seeds.
    joint: ClassVar[bool] = False

    @abstractmethod
    def recipes(
        self, shares: Mapping[Axes, float], part: float, variables: Variables, seed: int
    ) -> list[Recipe]:
        """Recipes whose shares add up to `part` of these, and exceed none of them."""

    def for_planting(self) -> "Shape":
        """The shape to use in a design with a planted optimum."""
        return self

    def beside(self, minimum: Mapping[int, float]) -> "Shape":
        """The shape to use beside a rigid one, which is least at these coordinates."""
        return self

    def on_scores(self, misses: int = 0) -> "Shape":
        """The shape to use in a design with a copula, after so many draws that missed."""
        raise RfcError(
            f"the landscape {self.name!r} has no closed forms under a copula: use 'smooth'"
        )

    def compose(
        self, axes: Axes, variables: Variables, seed: int, shared_seed: int, point: Floats | None
    ) -> Drawn:
        """The components of a `Field` of this shape, with their minimum at `point` if it is given.

        `shared_seed` is the same for all fields of a composition.
        """
        recipes = self.recipes({axes: 1.0}, 1.0, variables, shared_seed)
        drawn = (r.draw(seed) if point is None else r.plant(seed, point) for r in recipes)
        terms = [(math.sqrt(r.share), term) for r, term in zip(recipes, drawn, strict=True)]
        return Drawn(terms)
