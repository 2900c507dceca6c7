"""From a target to a problem."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

from rfcdesign.components.component import Component
from rfcdesign.components.fields.options import FieldOptions, Recipe
from rfcdesign.components.user_function import Base
from rfcdesign.core import progress, streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, UnreachableTarget, abridged, one_of, positive_number
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes, label
from rfcdesign.problems.definition import Definition
from rfcdesign.problems.problem import Problem
from rfcdesign.synthesis.base_function import (
    base_share,
    check_base_fits,
    check_settled,
    known_variances,
)
from rfcdesign.synthesis.landscape import laid_out
from rfcdesign.synthesis.moments.exact import Moments, exact_moments, overlapping
from rfcdesign.synthesis.moments.saltelli import NARROW, sampled_moments
from rfcdesign.synthesis.pipeline import assembled, checked_moments, rescaled
from rfcdesign.synthesis.planting import check_plantable, drawn_point, plant, planted_optimum
from rfcdesign.synthesis.weights import solve_weights
from rfcdesign.targets.target import Target, as_target
from rfcdesign.variables.variables import Variables, as_variables

_DRAWS = 5
_MISPLACED_FACTOR = 4  # many small errors may together move this multiple of the tolerance


def design(
    target: Any,
    *,
    variables: Any = None,
    seed: int = 0,
    method: str = "auto",
    fields: FieldOptions | Mapping[Any, FieldOptions] | None = None,
    mean: float = 0.0,
    variance: float = 1.0,
    base: Callable[[Floats], Any] | None = None,
    base_share: float | None = None,
    optimum: str = "natural",
    normalize: bool = False,
    tolerance: float = 0.005,
) -> Problem:
    """A function whose variance is shared among its variables as `target` says.

    target: a mapping from subset to share, or a `Target`. `normalize` scales a mapping to sum 1.
    variables: a count, names, or a mapping from name to `(low, high)` or to a distribution.
    method: where the components' moments come from. "exact" integrates, "saltelli" samples, and
        "auto" integrates what it can.
    fields: one `FieldOptions`, or a mapping from subset to one, with "*" for all others.
    base: a function of points (N, n) to enrich. It is scaled to hold as much of the variance as
        the target allows, or the smaller `base_share`.
    optimum: "natural" leaves the minimum where the draws put it. "planted" lines all fields up on
        one random point, so that it is known at any size; that makes the problem easier.
    tolerance: the largest error of an index. Past it, `UnreachableTarget` is raised.
    """
    given = None if variables is None else as_variables(variables)
    seed = streams.checked_seed(seed)
    target = as_target(target, given.names if given else None, normalize, seed)
    inputs = given or as_variables(target.names)
    shares = target.on(inputs.columns)
    mean, variance = checked_moments(mean, variance)
    planted = one_of("optimum", optimum, ("natural", "planted")) == "planted"
    job = _Job(
        inputs,
        shares,
        laid_out(fields, shares, inputs),
        one_of("method", method, ("auto", "saltelli", "exact")),
        None if base is None else Base(tuple(range(len(inputs))), base, inputs),
        None if base_share is None else positive_number("base_share", base_share, most=1),
        positive_number("tolerance", tolerance, most=1),
        drawn_point(inputs, seed) if planted else None,
    )
    job.check(seed)
    misses = []
    for draw in range(_DRAWS):
        definition = job.attempt(streams.derive(seed, "design", draw), draw)
        misses.append((job.miss(definition.indices), draw, definition.indices))
        if misses[-1][0] <= job.tolerance:
            named = {inputs.named(axes): share for axes, share in shares.items()}
            made = {"made_by": "design", "seed": seed, "method": method, "draw": draw}
            definition = rescaled(definition, mean, variance)
            if job.planted is not None:
                definition = replace(definition, optimum=planted_optimum(definition, job.planted))
                made["optimum"] = optimum
            return Problem(
                replace(
                    definition,
                    target=Target(
                        named,
                        names=inputs.names,
                        notes=target.notes,
                        adjustments=target.adjustments,
                    ),
                    provenance=made | {"rfcdesign": version("rfcdesign")},
                )
            )
    miss, _, indices = min(misses)
    raise UnreachableTarget(job.refusal(indices, miss))


@dataclass(frozen=True)
class _Job:
    variables: Variables
    target: Mapping[Axes, float]
    recipes: Sequence[Recipe]
    method: str
    base: Base | None
    base_share: float | None
    tolerance: float
    planted: Floats | None  # where the optimum is to be

    def check(self, seed: int) -> None:
        """Refuse what no draw could make work."""
        if self.base is None and self.base_share is not None:
            raise RfcError("base_share is given without a base: give base, or leave both out")
        if self.planted is not None:
            check_plantable(self.recipes, self.base is not None)
        for recipe in self.recipes if self.method == "saltelli" else ():
            if recipe.form == "raw" and len(recipe.axes) > NARROW:
                raise RfcError(
                    f"sampling cannot split the raw field of {recipe.subset} among its subsets "
                    f"(the limit is order {NARROW}): use pure fields, or method 'exact'"
                )
        if self.base is not None:
            if not callable(self.base.function):
                raise RfcError(f"base is {self.base.function!r:.60}: give a function of points")
            if self.method == "exact":
                raise RfcError("a base function has no exact moments: use method 'auto'")
            check_base_fits(self.base, self.target, seed)

    def attempt(self, seed: int, draw: int) -> Definition:
        """One draw of the fields, with the best weights for it."""
        components: list[Component] = []
        unit = None if self.planted is None else self.variables.to_unit(self.planted[None])[0]
        with progress.task("Drawing fields", len(self.recipes)) as advance:
            for recipe in self.recipes:
                field = recipe.draw(seed, lattice_seed=seed)
                components.append(field if unit is None else plant(field, unit))
                advance(1)
        subsets: list[Axes | None] = [recipe.axes for recipe in self.recipes]
        shares = [recipe.share for recipe in self.recipes]
        components += [self.base] if self.base else []
        exact, unfactored = exact_moments(components)
        moments, pairs = replace(exact, listed=dict(exact.listed)), unfactored
        if self.method == "saltelli":
            moments, pairs = Moments(), overlapping(components, trust_purity=False)
        n, effort = len(self.variables), 2 ** min(draw, 2)
        moments.listed |= sampled_moments(components, pairs, n, seed, effort)
        if self.base:
            own = moments.listed[len(subsets), len(subsets)]
            subsets.append(None)
            shares.append(base_share(own, self.target, self.base_share, self.tolerance))
        weights = solve_weights(moments, self.target, subsets, shares)
        # Sampled moments would flatter the weights that were fitted to them.
        if not unfactored:
            return assembled(self.variables, components, weights, exact, (), seed)
        known = known_variances(exact, moments, weights)
        sampled = [axes for axes in self.target if axes not in known]
        definition = assembled(self.variables, components, weights, None, sampled, seed, known)
        check_settled(definition.indices, self.target, self.tolerance)
        return definition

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
        if any(recipe.form == "raw" and len(recipe.axes) > 1 for recipe in self.recipes):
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
