"""Designs under a copula, which meet the target's Shapley effects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes
from rfcdesign.synthesis import pipeline
from rfcdesign.synthesis.landscape import Landscape, plan_recipes
from rfcdesign.synthesis.moments.dependent import dependent_moments
from rfcdesign.synthesis.pipeline import Measured, Miss
from rfcdesign.synthesis.weights import solve_effects
from rfcdesign.variables.variables import Variables

TOLERANCE = 1e-9  # of a Shapley effect, by default

_DRAWS = 5
_SHOWN = 12  # effects in a refusal


def check_arguments(method: str, has_base: bool, planted: bool) -> None:
    """Refuse the arguments of `design` that have no closed forms under a copula."""
    if has_base:
        raise RfcError("a base function has no exact Shapley effects under a copula: leave it out")
    if method == "saltelli":
        raise RfcError("method 'saltelli' needs independent inputs: with a copula use 'auto'")
    if planted:
        raise RfcError("no optimum can be planted under a copula: use optimum 'natural'")


@dataclass(frozen=True)
class DependentJob:
    """The checked arguments of `design`, and how one draw is made and judged."""

    variables: Variables
    shares: Mapping[Axes, float]
    landscape: Landscape
    tolerance: float

    def attempt(self, seed: int, misses: Sequence[Miss]) -> tuple[Measured, None, int] | Miss:
        """One draw with the best weights for it, no known minimum, and the draw's number."""
        shapes = [(shape.on_scores(len(misses)), part) for shape, part in self.landscape]
        recipes = plan_recipes(shapes, self.shares, self.variables, seed)
        components = pipeline.draw(recipes, seed)
        moments = dependent_moments(components, self.variables)
        wanted = Indices(self.variables.names, self.shares).shapley
        subsets, shares = [recipe.axes for recipe in recipes], [recipe.share for recipe in recipes]
        weights = solve_effects(moments, wanted, subsets, shares)
        measured = pipeline.measure(self.variables, components, weights, moments, seed)
        effects = measured.indices.shapley
        if (miss := float(np.abs(effects - wanted).max())) > self.tolerance:
            return Miss(_DRAWS, miss, partial(self._refusal, wanted, effects, miss))
        return measured, None, len(misses)

    def _refusal(self, wanted: Floats, effects: Floats, miss: float) -> str:
        worst = np.argsort(-np.abs(effects - wanted), kind="stable")
        nearest = [
            f"{self.variables.names[axis]} {effects[axis]:.4g} (for {wanted[axis]:.4g})"
            for axis in worst
        ]
        return (
            f"under this copula, the nearest Shapley effects of {_DRAWS} draws are "
            f"{abridged(nearest, _SHOWN)}. An input is credited with part of the effect of those "
            "that it is correlated with. Give correlated inputs more even shares, weaken the "
            "copula, or ask for shorter waves with landscape=Smooth(length=...). "
            f"To accept these effects, give tolerance={_rounded_up(miss):.2g}"
        )


def _rounded_up(number: float) -> float:
    """To two significant digits."""
    unit = 10 ** (np.floor(np.log10(number)) - 1)
    return float(np.ceil(number / unit) * unit)
