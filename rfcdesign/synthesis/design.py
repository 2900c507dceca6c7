"""From a target to a problem."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.components.fields.rugged import FieldsLike
from rfcdesign.components.shape import Recipe, random_point
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, UnreachableTarget, abridged, one_of, positive_number
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes, label
from rfcdesign.problems.problem import Problem
from rfcdesign.synthesis import dependence, pipeline
from rfcdesign.synthesis.base_function import Base, checked_base, known_variances
from rfcdesign.synthesis.landscape import (
    LandscapeLike,
    as_landscape,
    known_coordinates,
    plan_recipes,
)
from rfcdesign.synthesis.moments.exact import Moments, exact_moments, overlapping
from rfcdesign.synthesis.moments.saltelli import NARROW, sampled_moments
from rfcdesign.synthesis.pipeline import KnownMinimum, Measured, Miss
from rfcdesign.targets.target import Target, TargetLike, as_target
from rfcdesign.variables.copula import CopulaLike
from rfcdesign.variables.variables import Variables, VariablesLike, joint_variables

_TOLERANCE = 0.005
_DRAWS = 5
_MISPLACED_FACTOR = 4  # many small errors may together move this multiple of the tolerance


def design(
    target: TargetLike,
    *,
    variables: "VariablesLike | None" = None,
    copula: "CopulaLike | None" = None,
    landscape: LandscapeLike | None = None,
    seed: int = 0,
    method: str = "auto",
    fields: FieldsLike = None,
    mean: float = 0.0,
    variance: float = 1.0,
    base: Callable[[Floats], Any] | None = None,
    base_share: float | None = None,
    optimum: str = "natural",
    normalize: bool = False,
    tolerance: float | None = None,
) -> Problem:
    """A function whose variance is shared among its variables as `target` says.

    Args:
        target: A mapping from subset to share, a `Target`, or a result that holds indices.
        variables: A count, a list of names, or a mapping from name to `(low, high)` or to a
            distribution. By default the target's variables, or its names, each uniform on [0, 1].
        copula: The correlations of the inputs' normal scores: a matrix, or a mapping from pairs of
            names, with 0 for the rest. The problem then has a term for each of the target's
            subsets, and the target's Shapley effects. chaospy's `MvNormal` and `Nataf` as
            `variables` bring their own.
        landscape: One shape, or a mapping from shapes to their shares of the variance. A shape is
            "rugged", "smooth", "funnel", "ripples" or "multiplicative", or with options a `Smooth`,
            a `Funnel`, `Ripples` or a `Multiplicative`.
            The default is "rugged". With a copula it is "smooth", the only shape that it allows.
        seed: Fixes every random draw.
        method: Where the components' moments come from. "exact" integrates, "saltelli" samples,
            and "auto" integrates what it can.
        fields: How the rugged fields look: one `FieldOptions`, or a mapping from subset to one,
            with "*" for all others.
        mean: The function's mean.
        variance: The function's variance.
        base: A function of points (N, n) to enrich. It is scaled to hold as much of the variance
            as the target allows.
        base_share: A smaller share of the variance for `base`.
        optimum: "natural" leaves the minimum where the draws put it. "planted" lines all fields up
            on one random point, or on the funnel's minimum, so that it is known at any size. That
            makes the problem easier.
        normalize: Whether to scale a mapping's shares to a sum of 1, whatever their sum.
        tolerance: The largest error of an index: by default 0.005, or 1e-9 for dependent inputs.

    Returns:
        The problem. Its `indices` are those that it has. They never come from a sample that
        it was fitted to.

    Raises:
        UnreachableTarget: If the shapes cannot meet the target within `tolerance`.

    Notes:
        In a mixture of shapes, a smooth part gets its share, and a rugged or rippled part gets
        about its share. A monotone or multiplicative part, or one on few levels, may get more or
        less.

        Planting is refused with smooth fields, a base or a given `shift`, for a raw field without
        negative values, and where the least value is so rare that one cell of it would upset the
        indices. A pure field of high order comes in mirrored cells, so alone it can have many equal
        minima.

        Planting a multiplicative problem gives every term the sign that makes it least in one
        corner, which reverses its skew. It cannot go with a funnel or ripples.

    Examples:
        >>> import rfcdesign as rfc
        >>> target = {"x1": 0.40, "x2": 0.25, ("x1", "x3"): 0.35}
        >>> problem = rfc.design(target, landscape={"smooth": 0.9, "rugged": 0.1})
        >>> problem.indices.total.round(9).tolist()
        [0.75, 0.25, 0.35]
        >>> rfc.design(target, copula={("x1", "x2"): 0.6}).indices.shapley.round(9).tolist()
        [0.575, 0.25, 0.175]
    """
    seed = streams.checked_seed(seed)
    target, inputs = target_and_variables(target, variables, normalize, seed)
    inputs = inputs.with_copula(copula)
    shares = target.on(inputs.columns)
    mean, variance = pipeline.checked_moments(mean, variance)
    planted = one_of("optimum", optimum, ("natural", "planted")) == "planted"
    method = one_of("method", method, ("auto", "saltelli", "exact"))
    if tolerance is None:
        tolerance = dependence.TOLERANCE if inputs.copula else _TOLERANCE
    tolerance = positive_number("tolerance", tolerance, most=1)
    on_scores = copula is not None or inputs.copula is not None
    if landscape is None:
        landscape = "smooth" if on_scores else "rugged"
    shapes = as_landscape(landscape, fields)
    if on_scores:
        dependence.check_arguments(method, base is not None or base_share is not None, planted)
    job: _Job | dependence.DependentJob
    if inputs.copula:
        job = dependence.DependentJob(inputs, shares, shapes, tolerance)
    else:
        # The identity gives the terms that a weak copula would, and every subset its share.
        shapes = [(shape.on_scores() if on_scores else shape, part) for shape, part in shapes]
        shapes = [(shape.for_planting() if planted else shape, part) for shape, part in shapes]
        job = _Job(
            variables=inputs,
            shares=shares,
            recipes=plan_recipes(shapes, shares, inputs, seed),
            method=method,
            base=checked_base(base, base_share, inputs),
            tolerance=tolerance,
            planted=planted,
        )
        job.check(seed)
    measured, minimum, draw = pipeline.first_success(job.attempt, seed, "design")
    provenance = {"made_by": "design", "seed": seed, "method": method, "draw": draw}
    if planted:
        provenance["optimum"] = optimum
    return Problem(pipeline.define(measured, provenance, mean, variance, target, minimum))


def target_and_variables(
    target: TargetLike, variables: "VariablesLike | None", normalize: bool, seed: int
) -> tuple[Target, Variables]:
    """The variables as given or as the target has them, and the target over just those."""
    given = None if variables is None else joint_variables(variables)
    asked = as_target(target, given.names if given else None, normalize, seed)
    inputs = given or asked.variables or joint_variables(asked.names)
    named = {inputs.named(axes): share for axes, share in asked.on(inputs.columns).items()}
    target = Target(named, names=inputs.names, notes=asked.notes, adjustments=asked.adjustments)
    return target, inputs


@dataclass(frozen=True)
class _Job:
    """The checked arguments of `design`, and how one draw is made and judged."""

    variables: Variables
    shares: Mapping[Axes, float]
    recipes: Sequence[Recipe]
    method: str
    base: Base | None
    tolerance: float
    planted: bool

    def check(self, seed: int) -> None:
        """Refuse what no draw could make work."""
        for recipe in self.recipes:
            if self.method == "saltelli" and recipe.leaks and len(recipe.axes) > NARROW:
                raise RfcError(
                    f"sampling cannot split the raw field of "
                    f"{label(self.variables.named(recipe.axes))} among its subsets "
                    f"(the limit is order {NARROW}): use pure fields, or method 'exact'"
                )
        if self.base is None:
            return
        if self.method == "exact":
            raise RfcError("a base function has no exact moments: use method 'auto'")
        if self.planted or any(recipe.pinned for recipe in self.recipes):
            raise RfcError(
                "a planted optimum or a funnel cannot go with a base function, whose values are "
                "not known: leave out base, or use optimum 'natural' and other shapes"
            )
        self.base.check_fits(self.shares, seed)

    def attempt(
        self, seed: int, misses: Sequence[Miss]
    ) -> tuple[Measured, KnownMinimum | None, int] | Miss:
        """One draw with the best weights for it, its minimum if that is known, and its number."""
        point = self._lowest_point(seed)
        components = pipeline.draw(self.recipes, seed, point if self.planted else None)
        effort = 2 ** min(len(misses), 2)  # after a miss, sampling takes more points
        if self.base:
            measured = self._weighed_with_base(self.base, components, seed, effort)
        else:
            measured = self._weighed(components, seed, effort)
        if (miss := self._miss(measured.indices)) > self.tolerance:
            return Miss(_DRAWS, miss, partial(self._refusal, measured.indices, miss))
        minimum = None if point is None else self._minimum(point, measured)
        return measured, minimum, len(misses)

    def _weighed(self, components: list[Component], seed: int, effort: int) -> Measured:
        exact, unfactored = exact_moments(components)
        moments = self._moments(components, exact, unfactored, seed, effort)
        weights = pipeline.weigh(self.recipes, moments, self.shares)
        if unfactored:
            return self._estimated(components, weights, {}, seed)
        # Sampled moments would flatter the weights that were fitted to them.
        return pipeline.measure(self.variables, components, weights, exact, seed)

    def _weighed_with_base(
        self, base: Base, drawn: list[Component], seed: int, effort: int
    ) -> Measured:
        components = [*drawn, base.component]
        exact, unfactored = exact_moments(components)
        moments = self._moments(components, exact, unfactored, seed, effort)
        base_variances = moments.listed[len(drawn), len(drawn)]
        recipes = [*self.recipes, base.recipe(base_variances, self.shares, self.tolerance)]
        weights = pipeline.weigh(recipes, moments, self.shares)
        known = known_variances(exact, base_variances, weights)
        return self._estimated(components, weights, known, seed)

    def _moments(
        self,
        components: list[Component],
        exact: Moments,
        unfactored: list[tuple[int, int]],
        seed: int,
        effort: int,
    ) -> Moments:
        """The moments to fit the weights to. `method` says which of the exact ones are kept."""
        kept, pairs = exact, unfactored
        if self.method == "saltelli":
            # Pinned components keep their proportions, which sampled variances would upset.
            is_pinned = {k for k, recipe in enumerate(self.recipes) if recipe.pinned}.issuperset
            kept = Moments({pair: exact.listed[pair] for pair in filter(is_pinned, exact.listed)})
            pairs = [pair for pair in overlapping(components, False) if not is_pinned(pair)]
        sampled = sampled_moments(components, pairs, self.variables, seed, effort)
        return replace(kept, listed=kept.listed | sampled)

    def _estimated(
        self, components: list[Component], weights: Floats, known: dict[Axes, float], seed: int
    ) -> Measured:
        """The weighted sum with indices from fresh points, but for the `known` variances."""
        unknown = [axes for axes in self.shares if axes not in known]
        measured = pipeline.measure(self.variables, components, weights, None, seed, unknown, known)
        _check_settled(measured.indices, self.shares, self.tolerance)
        return measured

    def _minimum(self, point: Floats, measured: Measured) -> KnownMinimum:
        """A funnel's terms are least at `point` together, and each planted field alone."""
        drawn = list(zip(self.recipes, measured.terms, strict=True))
        together = [term for recipe, term in drawn if recipe.minimum]
        each = [term for recipe, term in drawn if not recipe.minimum]
        return pipeline.known_minimum(point, together, each)

    def _lowest_point(self, seed: int) -> Floats | None:
        """The coordinates of the optimum, if it is planted or all recipes know it."""
        if self.base or not (self.planted or all(recipe.minimum for recipe in self.recipes)):
            return None
        measures = self.variables.measures(range(len(self.variables)))
        point = np.concatenate([measure.quantile(np.full(1, 0.5)) for measure in measures])
        active = sorted({axis for recipe in self.recipes for axis in recipe.axes})
        point[active] = random_point(measures, streams.derive(seed, "planted"))[active]
        minimum = known_coordinates(self.recipes)
        point[list(minimum)] = list(minimum.values())
        return point

    def _errors(self, indices: Indices) -> dict[Axes, float]:
        """How far each resolved subset is from its target, beyond its sampling error."""
        errors = {}
        for axes in indices.shares.keys() | self.shares.keys():
            if not math.isnan(share := indices.share(axes)):
                low, high = indices.intervals.get(axes, (0.0, 0.0))
                errors[axes] = max(abs(share - self.shares.get(axes, 0.0)) - (high - low), 0.0)
        return errors

    def _miss(self, indices: Indices) -> float:
        """The least tolerance that these indices meet."""
        errors = self._errors(indices)
        outside = sum(error for axes, error in errors.items() if axes not in self.shares)
        if indices.complete:
            for spread in indices.spreads:  # add what lies in subsets that are not listed
                outside += spread.sum() - sum(map(spread.share, errors))
        inside = sum(errors.get(axes, 0.0) for axes in self.shares)
        return max(*errors.values(), outside, (inside + outside) / 2 / _MISPLACED_FACTOR)

    def _refusal(self, indices: Indices, miss: float) -> str:
        errors = self._errors(indices)
        worst = sorted(errors, key=lambda axes: (-errors[axes], axes))[:3]
        examples = [
            f"{label(self.variables.named(axes))} has {indices.share(axes):.4g} "
            f"for a target of {self.shares.get(axes, 0):.4g}"
            for axes in worst
        ]
        if any(recipe.leaks for recipe in self.recipes):
            cause = (
                "Raw fields leak variance into their lower-order subsets, which no weights "
                "remove: use pure fields (pure = true) or a higher resolution"
            )
        elif self.base:
            cause = "The base's moments are too noisy to sample: give a smaller base_share"
        else:
            cause = "Sampled moments are too noisy for these fields: use method 'exact'"
        return (
            f"the best of {_DRAWS} draws misses the target by {miss:.3g}: {abridged(examples)}. "
            f"{cause}, or raise tolerance from {self.tolerance:g}"
        )


def _check_settled(indices: Indices, target: Mapping[Axes, float], tolerance: float) -> None:
    """Refuse estimates too uncertain to show whether the target was met."""
    widths = {u: (high - low) / 2 for u, (low, high) in indices.intervals.items() if u in target}
    worst = max(widths, key=widths.__getitem__)
    if widths[worst] > 2 * tolerance:
        subset = label(indices.names[axis] for axis in worst)
        raise UnreachableTarget(
            f"sampling leaves the share of {subset} uncertain "
            f"by {widths[worst]:.2g}, as happens when a base has heavy tails: transform the base "
            f"(by its logarithm, say), truncate its inputs, or raise tolerance from {tolerance:g}"
        )
