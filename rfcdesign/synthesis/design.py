"""From a target to a problem."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rfcdesign.components.fields.rugged import FieldsLike
from rfcdesign.components.shape import Pinned, Recipe, random_point
from rfcdesign.components.user_function import UserFunction
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, UnreachableTarget, abridged, one_of, positive_number
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes, label
from rfcdesign.problems.problem import Problem
from rfcdesign.synthesis import base_function, pipeline
from rfcdesign.synthesis.landscape import LandscapeLike, as_landscape, plan_recipes
from rfcdesign.synthesis.moments.exact import Moments, exact_moments, overlapping
from rfcdesign.synthesis.moments.saltelli import NARROW, sampled_moments
from rfcdesign.synthesis.pipeline import KnownMinimum, Measured
from rfcdesign.targets.target import Target, TargetLike, as_target
from rfcdesign.variables.variables import Variables, VariablesLike, as_variables

_DRAWS = 5
_MISPLACED_FACTOR = 4  # many small errors may together move this multiple of the tolerance


def design(
    target: TargetLike,
    *,
    variables: "VariablesLike | None" = None,
    landscape: LandscapeLike = "rugged",
    seed: int = 0,
    method: str = "auto",
    fields: FieldsLike = None,
    mean: float = 0.0,
    variance: float = 1.0,
    base: Callable[[Floats], Any] | None = None,
    base_share: float | None = None,
    optimum: str = "natural",
    normalize: bool = False,
    tolerance: float = 0.005,
) -> Problem:
    """A function whose variance is shared among its variables as `target` says.

    Args:
        target: A mapping from subset to share, a `Target`, or a result that holds indices.
        variables: A count, a list of names, or a mapping from name to `(low, high)` or to a
            distribution. By default the target's own, or its names, each uniform on [0, 1].
        landscape: One shape, or a mapping from shapes to their shares of the variance. A shape is
            "rugged", "smooth", "funnel", a `Smooth` or a `Funnel`.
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
        tolerance: The largest error of an index.

    Returns:
        The problem. Its `indices` are those that it has, found apart from any sample it was
        fitted to.

    Raises:
        UnreachableTarget: If the shapes cannot meet the target within `tolerance`.

    Examples:
        >>> import rfcdesign as rfc
        >>> target = {"x1": 0.40, "x2": 0.25, ("x1", "x3"): 0.35}
        >>> problem = rfc.design(target, landscape={"smooth": 0.9, "rugged": 0.1})
        >>> problem.indices.total.round(9).tolist()
        [0.75, 0.25, 0.35]
    """
    seed = streams.checked_seed(seed)
    target, inputs = target_and_variables(target, variables, normalize, seed)
    shares = target.on(inputs.columns)
    mean, variance = pipeline.checked_moments(mean, variance)
    planted = one_of("optimum", optimum, ("natural", "planted")) == "planted"
    shapes = as_landscape(landscape, fields)
    shapes = [(shape.for_planting() if planted else shape, part) for shape, part in shapes]
    recipes = plan_recipes(shapes, shares, inputs, seed)
    job = _Job(
        inputs,
        shares,
        recipes,
        one_of("method", method, ("auto", "saltelli", "exact")),
        None if base is None else UserFunction(tuple(range(len(inputs))), base, inputs),
        None if base_share is None else positive_number("base_share", base_share, most=1),
        positive_number("tolerance", tolerance, most=1),
        planted,
    )
    job.check(seed)
    misses = []
    for draw in range(_DRAWS):
        measured, minimum = job.attempt(streams.derive(seed, "design", draw), draw)
        misses.append((job.miss(measured.indices), draw, measured.indices))
        if misses[-1][0] <= job.tolerance:
            made = {"made_by": "design", "seed": seed, "method": method, "draw": draw}
            made |= {"optimum": optimum} if planted else {}
            return Problem(pipeline.define(measured, made, mean, variance, target, minimum))
    miss, _, indices = min(misses)
    raise UnreachableTarget(job.refusal(indices, miss))


def target_and_variables(
    target: TargetLike, variables: "VariablesLike | None", normalize: bool, seed: int
) -> tuple[Target, Variables]:
    """The variables as given or as the target has them, and the target over just those."""
    given = None if variables is None else as_variables(variables)
    asked = as_target(target, given.names if given else None, normalize, seed)
    inputs = given or asked.variables or as_variables(asked.names)
    named = {inputs.named(axes): share for axes, share in asked.on(inputs.columns).items()}
    return Target(
        named, names=inputs.names, notes=asked.notes, adjustments=asked.adjustments
    ), inputs


@dataclass(frozen=True)
class _Job:
    variables: Variables
    target: Mapping[Axes, float]
    recipes: Sequence[Recipe]
    method: str
    base: UserFunction | None
    base_share: float | None
    tolerance: float
    planted: bool

    def check(self, seed: int) -> None:
        """Refuse what no draw could make work."""
        if self.base is None and self.base_share is not None:
            raise RfcError("base_share is given without a base: give base, or leave both out")
        for recipe in self.recipes if self.method == "saltelli" else ():
            if recipe.leaks and len(recipe.axes) > NARROW:
                raise RfcError(
                    f"sampling cannot split the raw field of "
                    f"{label(self.variables.named(recipe.axes))} among its subsets "
                    f"(the limit is order {NARROW}): use pure fields, or method 'exact'"
                )
        if self.base is None:
            return
        if not callable(self.base.function):
            raise RfcError(f"base is {self.base.function!r:.60}: give a function of points")
        if self.method == "exact":
            raise RfcError("a base function has no exact moments: use method 'auto'")
        if self.planted or any(recipe.pinned for recipe in self.recipes):
            raise RfcError(
                "a planted optimum or a funnel cannot go with a base function, whose values are "
                "not known: leave out base, or use optimum 'natural' and other shapes"
            )
        base_function.check_base_fits(self.base, self.target, seed)

    def attempt(self, seed: int, draw: int) -> tuple[Measured, KnownMinimum | None]:
        """One draw of the components, with the best weights for it."""
        variables, recipes, point = self.variables, list(self.recipes), self._lowest_point(seed)
        components = pipeline.draw(recipes, seed, point if self.planted else None)
        components += [self.base] if self.base else []
        exact, unfactored = exact_moments(components)
        moments, pairs = replace(exact, listed=dict(exact.listed)), unfactored
        if self.method == "saltelli":
            # Pinned components keep their proportions, which sampled variances would upset.
            pinned = {k for k, recipe in enumerate(recipes) if recipe.pinned}
            moments = Moments({p: own for p, own in exact.listed.items() if pinned.issuperset(p)})
            pairs = [p for p in overlapping(components, False) if not pinned.issuperset(p)]
        moments.listed |= sampled_moments(components, pairs, variables, seed, 2 ** min(draw, 2))
        if self.base:
            own = moments.listed[len(recipes), len(recipes)]
            share = base_function.base_share(own, self.target, self.base_share, self.tolerance)
            recipes.append(Pinned(self.base.axes, share, self.base))
        weights = pipeline.weigh(recipes, moments, self.target)
        if not unfactored:  # sampled moments would flatter the weights that were fitted to them
            measured = pipeline.measure(variables, components, weights, exact, seed)
        else:
            known = base_function.known_variances(exact, moments, weights) if self.base else {}
            sampled = [axes for axes in self.target if axes not in known]
            measured = pipeline.measure(variables, components, weights, None, seed, sampled, known)
            base_function.check_settled(measured.indices, self.target, self.tolerance)
        if point is None:
            return measured, None
        drawn = list(zip(recipes, measured.terms, strict=True))
        together = [term for recipe, term in drawn if recipe.minimum]
        each = [term for recipe, term in drawn if not recipe.minimum]
        return measured, pipeline.known_minimum(point, together, each)

    def _lowest_point(self, seed: int) -> Floats | None:
        """The coordinates of the optimum, if it is planted or all recipes know it."""
        if not (self.planted or all(recipe.minimum for recipe in self.recipes)):
            return None
        measures = self.variables.measures(range(len(self.variables)))
        point = np.concatenate([own.quantile(np.full(1, 0.5)) for own in measures])
        active = sorted({axis for recipe in self.recipes for axis in recipe.axes})
        point[active] = random_point(measures, streams.derive(seed, "planted"))[active]
        minimum = next((recipe.minimum for recipe in self.recipes if recipe.minimum), {})
        point[list(minimum)] = list(minimum.values())
        return point

    def _errors(self, indices: Indices) -> dict[Axes, float]:
        """How far each resolved subset is from its target, beyond its sampling error."""
        errors = {}
        for axes in indices.shares.keys() | self.target.keys():
            if (share := indices.share(axes)) == share:
                low, high = indices.intervals.get(axes, (0.0, 0.0))
                errors[axes] = max(abs(share - self.target.get(axes, 0.0)) - (high - low), 0.0)
        return errors

    def miss(self, indices: Indices) -> float:
        """The least tolerance that these indices meet."""
        errors = self._errors(indices)
        outside = sum(error for axes, error in errors.items() if axes not in self.target)
        if indices.complete:
            outside += sum(s.sum() - sum(map(s.share, errors)) for s in indices.spreads)
        inside = sum(errors.get(axes, 0.0) for axes in self.target)
        return max(*errors.values(), outside, (inside + outside) / 2 / _MISPLACED_FACTOR)

    def refusal(self, indices: Indices, miss: float) -> str:
        errors = self._errors(indices)
        worst = sorted(errors, key=lambda axes: (-errors[axes], axes))[:3]
        found = [
            f"{label(self.variables.named(axes))} has {indices.share(axes):.4g} "
            f"for a target of {self.target.get(axes, 0):.4g}"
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
            f"the best of {_DRAWS} draws misses the target by {miss:.3g}: {abridged(found)}. "
            f"{cause}, or raise tolerance from {self.tolerance:g}"
        )
