"""The one way from recipes to a finished problem.

    recipes -> `draw` -> components -> moments -> `weigh` -> `measure` -> `define` -> problem

`design` and `represent` take every step. `compose` and `deceptive` have their weights already.
`design_system` takes the steps for each response, and mixes the weights before it measures.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from rfcdesign.components.component import Component, Terms
from rfcdesign.components.shape import Recipe
from rfcdesign.core import progress, streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes, subsets_of
from rfcdesign.problems.definition import Definition
from rfcdesign.problems.evaluation import Evaluator
from rfcdesign.problems.optimum.certificate import certify, least_sum
from rfcdesign.sensitivity.sampling.estimators import estimate
from rfcdesign.sensitivity.sampling.statistics import RESOLVED_ORDER
from rfcdesign.synthesis.moments.exact import Moments, exact_moments
from rfcdesign.synthesis.weights import solve_weights
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import Variables

PRECISION = 0.002  # of indices that have to be estimated
BUDGET = 10_000_000

_DRAWS = 12
_UNRELATED = 0.06  # a correlation between two shapes on one subset


@dataclass(frozen=True, eq=False)
class Measured:
    """A weighted sum of components, with the moments that it has."""

    variables: Variables
    components: Sequence[Component]
    weights: Floats
    indices: Indices
    mean: float
    variance: float

    @property
    def terms(self) -> Terms:
        return list(zip(self.weights.tolist(), self.components, strict=True))


class KnownMinimum(NamedTuple):
    """Coordinates (n,) at which a sum of terms should be least, and a bound that it is above."""

    point: Floats
    floor: float


def draw(recipes: Sequence[Recipe], seed: int, point: Floats | None = None) -> list[Component]:
    """A component for each recipe, planted on `point` if one is given.

    Where shapes meet on a subset, a draw that follows or cancels an earlier shape is drawn again.
    Each shape then keeps about its share, and the solver allows for what correlation is left.
    """
    components: list[Component] = []
    earlier: dict[Axes, list[tuple[int, Component]]] = defaultdict(list)
    with progress.task("Drawing components", len(recipes)) as advance:
        for recipe in recipes:
            tried, others = [], [own for rank, own in earlier[recipe.axes] if rank != recipe.rank]
            for attempt in range(_DRAWS):
                key = streams.derive(seed, "again", attempt) if attempt else seed
                own = recipe.draw_beside(key, others) if point is None else recipe.plant(key, point)
                tried.append((max((_overlap(own, o) for o in others), default=0.0), attempt, own))
                if tried[-1][0] < _UNRELATED:
                    break
            components.append(min(tried)[2])
            earlier[recipe.axes].append((recipe.rank, components[-1]))
            advance(1)
    return components


def _overlap(a: Component, b: Component) -> float:
    """The size of the correlation of two components. Cancelling counts as worse."""
    moments, left = exact_moments([a, b])
    if left:
        return 0.0
    correlation = moments.listed[0, 1].get(a.axes, 0.0) / math.sqrt(math.prod(moments.variances(2)))
    return max(correlation, -2 * correlation)


def weigh(recipes: Sequence[Recipe], moments: Moments, target: Mapping[Axes, float]) -> Floats:
    """The weights with which the recipes' components come closest to the target."""
    subsets = [None if recipe.pinned else recipe.axes for recipe in recipes]
    return solve_weights(moments, target, subsets, [recipe.share for recipe in recipes])


def measure(
    variables: Variables,
    components: Sequence[Component],
    weights: Floats,
    exact: Moments | None,
    seed: int,
    subsets: Sequence[Axes] | None = None,
    known: Mapping[Axes, float] | None = None,
) -> Measured:
    """From `exact` moments, or else estimated on fresh points.

    The estimate resolves `subsets`, by default all those of the components of low order. The
    shares of the `known` variances rest on the estimate of the total variance alone.
    """
    if exact is not None:
        return Measured(variables, components, weights, *exact.indices(weights, variables.names))
    if subsets is None:
        low = (own.axes for own in components if len(own.axes) <= RESOLVED_ORDER)
        subsets = sorted({subset for axes in low for subset in subsets_of(axes)})
    function = Evaluator(variables, list(zip(weights.tolist(), components, strict=True))).values
    seed = streams.derive(seed, "realised")
    found = estimate(function, variables, subsets, precision=PRECISION, budget=BUDGET, seed=seed)
    return Measured(
        variables, components, weights, found.indices(known), found.mean, found.variance
    )


def known_minimum(point: Floats, together: Terms, each: Terms) -> KnownMinimum:
    """For terms whose sum is least at `point`, and terms that should each be least there."""
    values = (weight * float(own.values(point[None, own.axes])[0]) for weight, own in together)
    return KnownMinimum(point, math.fsum([*values, least_sum(each)]))


def define(
    measured: Measured,
    provenance: Mapping[str, Any],
    mean: float,
    variance: float,
    target: Target | None = None,
    minimum: KnownMinimum | None = None,
) -> Definition:
    """The sum with this mean and variance. A known minimum is checked, and stored."""
    factor = math.sqrt(variance) / math.sqrt(measured.variance)
    weights, components = zip(*((factor * w, c) for w, c in measured.terms if w), strict=True)
    definition = Definition(
        measured.variables,
        components,
        weights,
        mean - factor * measured.mean,
        measured.indices,
        mean,
        variance,
        target,
        provenance={**provenance, "rfcdesign": version("rfcdesign")},
    )
    if minimum is None:
        return definition
    x = measured.variables.points_at(minimum.point[None])[0]
    return replace(definition, optimum=certify(definition, x, factor * minimum.floor))


def checked_moments(mean: object, variance: object) -> tuple[float, float]:
    """A prescribed mean and variance that doubles can carry."""
    centre, spread = finite_number("mean", mean), finite_number("variance", variance)
    if not 1e-200 <= spread <= 1e200:
        raise RfcError(f"variance is {variance!r}: give a positive number from 1e-200 to 1e200")
    if np.spacing(abs(centre)) > 1e-5 * math.sqrt(spread):
        raise RfcError(
            f"with mean {centre:g} and variance {spread:g} the variation would be lost to "
            "rounding: give a smaller mean or a larger variance"
        )
    return centre, spread
