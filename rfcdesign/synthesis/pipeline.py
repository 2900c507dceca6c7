"""The one way from recipes to a finished problem.

    recipes -> `draw` -> components -> moments -> `weigh` -> `measure` -> `define` -> problem

`design` takes every step. `design_system` takes them for each response, and mixes the weights
before it measures. Both repeat them in `first_success` until a draw meets what was asked.
`compose` and `deceptive` have their weights already.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rfcdesign.components.component import Component, Terms
from rfcdesign.components.shape import Recipe
from rfcdesign.core import progress, streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, UnreachableTarget, finite_number
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes, subsets_of
from rfcdesign.problems.definition import Definition
from rfcdesign.problems.evaluation import Evaluator
from rfcdesign.problems.optimum.certificate import certify, least_sum
from rfcdesign.sensitivity.sampling.estimators import estimate
from rfcdesign.sensitivity.sampling.statistics import RESOLVED_ORDER
from rfcdesign.synthesis.moments.dependent import DependentMoments
from rfcdesign.synthesis.moments.exact import Moments, exact_moments
from rfcdesign.synthesis.weights import solve_weights
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import Variables

PRECISION = 0.002  # of indices that have to be estimated
BUDGET = 10_000_000

_REDRAWS = 12  # of one component
_UNRELATED = 0.06  # a correlation between two shapes on one subset

_Result = TypeVar("_Result")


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


@dataclass(frozen=True)
class Miss:
    """A draw that did not meet what was asked.

    Attributes:
        draws: How many draws in all a miss of this kind is worth.
        size: How far it was off, beside others of its kind.
        refusal: Writes what the user is told if no draw does better.
    """

    draws: int
    size: float
    refusal: Callable[[], str]


def first_success(
    attempt: Callable[[int, Sequence[Miss]], _Result | Miss], seed: int, stream: str
) -> _Result:
    """The first result of `attempt` that is no miss. It gets a fresh seed and the misses so far."""
    misses: list[Miss] = []
    while True:
        outcome = attempt(streams.derive(seed, stream, len(misses)), misses)
        if not isinstance(outcome, Miss):
            return outcome
        misses.append(outcome)
        nearest = min(misses, key=lambda miss: (-miss.draws, miss.size))
        if len(misses) >= nearest.draws:
            raise UnreachableTarget(nearest.refusal())


def draw(recipes: Sequence[Recipe], seed: int, point: Floats | None = None) -> list[Component]:
    """A component for each recipe, planted on `point` if one is given.

    Where shapes meet on a subset, a draw that follows or cancels an earlier shape is drawn again.
    Each shape then keeps about its share, and the solver allows for what correlation is left.
    """
    components: list[Component] = []
    earlier: dict[Axes, list[tuple[int, Component]]] = defaultdict(list)
    with progress.task("Drawing components", len(recipes)) as advance:
        for recipe in recipes:
            others = [other for rank, other in earlier[recipe.axes] if rank != recipe.rank]
            components.append(_unrelated_draw(recipe, others, seed, point))
            earlier[recipe.axes].append((recipe.rank, components[-1]))
            advance(1)
    return components


def _unrelated_draw(
    recipe: Recipe, others: Sequence[Component], seed: int, point: Floats | None
) -> Component:
    """The first draw that is hardly correlated with `others`, or else the least correlated."""
    tried: list[tuple[float, int, Component]] = []
    for attempt in range(_REDRAWS):
        key = streams.derive(seed, "again", attempt) if attempt else seed
        component = recipe.draw_beside(key, others) if point is None else recipe.plant(key, point)
        if tried and component == tried[0][2]:  # the seed makes no difference to it
            break
        overlap = max((_overlap(component, other) for other in others), default=0.0)
        if overlap < _UNRELATED:
            return component
        tried.append((overlap, attempt, component))
    return min(tried)[2]


def _overlap(a: Component, b: Component) -> float:
    """The size of the correlation of two components. Cancelling counts as worse."""
    moments, unfactored = exact_moments([a, b])
    if unfactored:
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
    exact: Moments | DependentMoments | None,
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
        low = (component.axes for component in components if len(component.axes) <= RESOLVED_ORDER)
        subsets = sorted({subset for axes in low for subset in subsets_of(axes)})
    function = Evaluator(variables, list(zip(weights.tolist(), components, strict=True))).values
    seed = streams.derive(seed, "realised")
    sampled = estimate(function, variables, subsets, precision=PRECISION, budget=BUDGET, seed=seed)
    return Measured(
        variables, components, weights, sampled.indices(known), sampled.mean, sampled.variance
    )


def known_minimum(point: Floats, together: Terms, each: Terms) -> KnownMinimum:
    """For terms whose sum is least at `point`, and terms that should each be least there."""
    values = (weight * float(term.values(point[None, term.axes])[0]) for weight, term in together)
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
