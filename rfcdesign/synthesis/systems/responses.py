"""One draw of a system's responses: each is drawn and weighed alone, and then they are mixed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.components.fields.options import FieldOptions
from rfcdesign.components.fields.rugged import Rugged
from rfcdesign.components.polynomials.funnel import Funnel
from rfcdesign.components.shape import Recipe
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.subsets import Axes
from rfcdesign.problems.definition import Definition
from rfcdesign.problems.systems.definition import SystemDefinition
from rfcdesign.synthesis import pipeline
from rfcdesign.synthesis.landscape import (
    Landscape,
    LandscapeLike,
    as_landscape,
    check_size,
    plan_recipes,
)
from rfcdesign.synthesis.moments.exact import Moments, exact_moments
from rfcdesign.synthesis.systems.correlation import SubsetTerms, mix
from rfcdesign.synthesis.systems.funnels import PlacedFunnel, ResponseFunnel, place_funnels
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import Variables


@dataclass(frozen=True)
class Response:
    """What is asked of one response."""

    variables: Variables
    name: str
    target: Target
    landscape: LandscapeLike
    fields: FieldOptions | None
    mean: float
    variance: float

    @cached_property
    def shares(self) -> Mapping[Axes, float]:
        return self.target.on(self.variables.columns)

    @cached_property
    def rugged_part(self) -> float:
        shapes = as_landscape(self.landscape)
        return sum(part for shape, part in shapes if isinstance(shape, Rugged))

    @cached_property
    def funnel(self) -> ResponseFunnel | None:
        shape, part = as_landscape(self.landscape)[0]  # a funnel comes first
        return ResponseFunnel(shape, self.shares, part) if isinstance(shape, Funnel) else None

    @property
    def mixing_rank(self) -> tuple[float, float]:
        """Responses that are less rugged, and then those with more funnel, are mixed first."""
        return self.rugged_part, -self.funnel.part if self.funnel else 0.0

    def keeps(self, axes: Axes) -> bool:
        """Whether mixing must leave its term in this subset alone, lest a funnel lose convexity.

        A main effect on two levels is a line, which may be turned round.
        """
        is_line = [measure.levels for measure in self.variables.measures(axes)] == [2]
        return self.funnel is not None and self.funnel.whole and not is_line

    def recipes(self, seed: int, placed: PlacedFunnel | None = None) -> list[Recipe]:
        """Rugged fields share their cells with the other responses'. A funnel is drawn apart."""
        shapes: Landscape = []
        for shape, part in as_landscape(self.landscape, self.fields if self.rugged_part else None):
            if isinstance(shape, Rugged):
                shapes.append((replace(shape, shared=True), part))
            elif placed and isinstance(shape, Funnel):
                shapes.append((placed, part))
            else:
                shapes.append((shape, part))
        funnel_seed = streams.derive(seed, self.name)
        recipes = plan_recipes(shapes, self.shares, self.variables, seed, funnel_seed)
        if any(recipe.leaks for recipe in recipes):
            raise RfcError("a system's fields must be pure from order 2: leave out pure = false")
        return recipes

    def define(
        self,
        components: Sequence[Component],
        weights: Floats,
        moments: Moments,
        provenance: Mapping[str, Any],
    ) -> Definition:
        """From its weights on all the system's components."""
        used = np.flatnonzero(weights).tolist()
        parts = [components[k] for k in used]
        measured = pipeline.measure(self.variables, parts, weights[used], moments.among(used), 0)
        mean, variance = pipeline.checked_moments(self.mean, self.variance)
        named = {**provenance, "response": self.name}
        return pipeline.define(measured, named, mean, variance, self.target)


def correlated(
    responses: Sequence[Response],
    variables: Variables,
    wanted: Floats,
    seed: int,
    provenance: Mapping[str, Any],
    novelty: float,
) -> SystemDefinition:
    """The responses of one draw, with correlations as near to `wanted` as it allows."""
    plans = _plans(responses, variables, wanted, seed)
    components: list[Component] = []
    places = []  # of each response's components
    for response, plan in zip(responses, plans, strict=True):
        places.append(range(len(components), len(components) + len(plan)))
        components += pipeline.draw(plan, streams.derive(seed, response.name))
    moments, unfactored = exact_moments(components)
    if unfactored:
        raise RfcError("a system needs shapes with exact moments: choose another landscape")
    weights = np.zeros((len(responses), len(components)))
    for j, response in enumerate(responses):
        weights[j, places[j]] = pipeline.weigh(plans[j], moments.among(places[j]), response.shares)

    covariance = moments.covariance(len(components))
    paired = [j for j in range(len(responses)) if not np.isnan(wanted[j]).all()]
    if order := sorted(paired, key=lambda j: responses[j].mixing_rank):
        ranked = [responses[j] for j in order]
        aims = wanted[np.ix_(order, order)]
        weights[order] = _mixed(ranked, weights[order], components, covariance, aims, novelty)

    definitions = {
        response.name: response.define(components, row, moments, provenance)
        for response, row in zip(responses, weights, strict=True)
    }
    correlation = _correlation(weights @ (covariance @ weights.T))
    provenance = {**provenance, "rfcdesign": version("rfcdesign")}
    return SystemDefinition(definitions, correlation, provenance=provenance)


def _plans(
    responses: Sequence[Response], variables: Variables, wanted: Floats, seed: int
) -> list[list[Recipe]]:
    """Each response's recipes. Funnels that are to be correlated are then placed afresh."""
    plans = [response.recipes(seed) for response in responses]
    check_size(recipe for plan in plans for recipe in plan)
    funnels = {j: response.funnel for j, response in enumerate(responses) if response.funnel}
    for j, placed in place_funnels(funnels, wanted, variables, seed).items():
        plans[j] = responses[j].recipes(seed, placed)
    return plans


def _mixed(
    responses: Sequence[Response],
    weights: Floats,
    components: Sequence[Component],
    covariance: Any,
    wanted: Floats,
    novelty: float,
) -> Floats:
    """The weights (responses, components) after mixing within each subset."""
    by_subset: dict[Axes, list[int]] = defaultdict(list)
    for k in np.flatnonzero(weights.any(axis=0)).tolist():
        by_subset[components[k].axes].append(k)
    subsets = []
    for axes, columns in by_subset.items():
        members = np.flatnonzero(weights[:, columns].any(axis=1))
        terms = weights[members[:, None], columns]
        gram = terms @ covariance[columns][:, columns].toarray() @ terms.T
        roots = np.sqrt(gram.diagonal())
        kept = np.array([responses[j].keeps(axes) for j in members.tolist()])
        subsets.append(SubsetTerms(members, roots, gram / np.outer(roots, roots), kept))
    matrices, _ = mix(subsets, wanted, novelty)
    mixed = weights.copy()
    for columns, subset, matrix in zip(by_subset.values(), subsets, matrices, strict=True):
        block = subset.members[:, None], columns
        mixed[block] = (subset.roots[:, None] * matrix / subset.roots) @ weights[block]
    return mixed


def _correlation(covariance: Floats) -> Floats:
    """Symmetric and within [-1, 1], whatever the rounding."""
    deviations = np.sqrt(covariance.diagonal())
    correlation = ((covariance + covariance.T) / 2 / np.outer(deviations, deviations)).clip(-1, 1)
    np.fill_diagonal(correlation, 1.0)
    return np.asarray(correlation)
