"""From a target for each response to a system."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from numbers import Real
from typing import Any

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.components.fields.options import FieldOptions
from rfcdesign.components.fields.rugged import Rugged
from rfcdesign.components.shape import Recipe
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, UnreachableTarget, finite_number, whole_number
from rfcdesign.core.limits import MAX_RESPONSES
from rfcdesign.core.subsets import Axes
from rfcdesign.problems.systems.definition import SystemDefinition
from rfcdesign.problems.systems.system import System
from rfcdesign.synthesis import pipeline
from rfcdesign.synthesis.design import target_and_variables
from rfcdesign.synthesis.landscape import LandscapeLike, as_landscape, check_size, plan_recipes
from rfcdesign.synthesis.moments.exact import exact_moments
from rfcdesign.synthesis.systems import correlation as mixing
from rfcdesign.synthesis.systems import limits as limiting
from rfcdesign.targets.target import Target, TargetLike, as_target
from rfcdesign.variables.variables import (
    Variables,
    VariablesLike,
    as_variables,
    checked_names,
    default_names,
)

_DRAWS = 30
_CORRELATION_DRAWS = 6
_NOVELTY = 0.03, 1e-8  # of a term that others may take: in the first draws, and in the rest
_FEASIBLE, _ACTIVE = 0.1, 2


def design_system(
    targets: Mapping[str, TargetLike],
    *,
    correlation: mixing.CorrelationLike = None,
    objectives: str | Iterable[str] | None = None,
    constraints: limiting.ConstraintsLike = None,
    feasible: float | None = None,
    active: int | None = None,
    variables: "VariablesLike | None" = None,
    landscape: LandscapeLike | Mapping[str, LandscapeLike] = "rugged",
    fields: FieldOptions | Mapping[str, FieldOptions] | None = None,
    mean: float | Mapping[str, float] = 0.0,
    variance: float | Mapping[str, float] = 1.0,
    normalize: bool = False,
    seed: int = 0,
) -> System:
    """Several responses of the same variables, each with its own Sobol indices, and correlated.

    `landscape`, `fields`, `mean` and `variance` are as in `design`. Each holds for all responses,
    or is a mapping from response to value, which leaves the others at the default.

    Args:
        targets: Each response's name with its target, as `design` takes one.
        correlation: A mapping from pairs of names to their correlation, or a matrix (m, m). Pairs
            that are not named, or NaN, are free. Of two correlated responses, the more rugged or
            else the later one takes on some of the other's shape.
        objectives: The responses to minimise. By default all that are not constraints.
        constraints: A list of names, whose upper limits are then chosen so that the optimum is
            certified and the free one is cut off. Or a mapping from name to `(low, high)`, with
            None for no limit.
        feasible: The share of the domain that chosen limits leave, to within a factor of 2.
            Default 0.1.
        active: How many chosen limits the optimum lies on. Default 2, or 1 if there is only one
            constraint or variable.
        variables: As in `design`. By default those that the targets name.
        landscape: The shapes of the responses.
        fields: How their rugged fields look. These must be pure.
        mean: The responses' means.
        variance: Their variances.
        normalize: Whether to scale each target's shares to a sum of 1.
        seed: Fixes every random draw.

    Returns:
        The system. Its indices and the correlations asked for are exact.

    Raises:
        UnreachableTarget: If the targets do not allow the correlations, or no limits fit.

    Examples:
        >>> import rfcdesign as rfc
        >>> system = rfc.design_system(
        ...     {"mass": {"x1": 0.6, "x2": 0.4}, "stress": {"x1": 0.4, "x2": 0.3, "x1,x2": 0.3}},
        ...     correlation={("mass", "stress"): -0.6},
        ...     constraints=["stress"],
        ...     feasible=0.05,
        ... )
        >>> float(system.correlation[0, 1].round(9)), system.optimum().certified
        (-0.6, True)
    """
    seed, names = streams.checked_seed(seed), _response_names(targets)
    minimised, limited, limits = limiting.checked_roles(objectives, constraints, names)
    feasible, active = _checked_choices(feasible, active, () if limits else limited)
    inputs, asked = _targets(list(targets.values()), variables, normalize, seed)
    active = min(_ACTIVE, len(limited), len(inputs)) if active is None else active
    options = (
        _per_response("landscape", landscape, "rugged", names),
        _per_response("fields", fields, None, names),
        _per_response("mean", mean, 0.0, names),
        _per_response("variance", variance, 1.0, names),
    )
    responses = [_Response(*own) for own in zip(names, asked, *options, strict=True)]
    if fields is not None and not any(own.ruggedness[0] for own in responses):
        raise RfcError("fields describes rugged fields, and no response has any: leave it out")
    wanted = mixing.as_correlation(correlation, names)
    mixing.check_possible(wanted, {own.name: own.target.on(inputs.columns) for own in responses})
    errors: list[float] = []
    for draw in range(_DRAWS):
        key = streams.derive(seed, "system", draw)
        made = {"made_by": "design_system", "seed": seed, "draw": draw}
        system = _correlated(responses, inputs, wanted, key, made, _NOVELTY[len(errors) >= 2])
        if (error := np.nanmax(np.abs(system.correlation - wanted), initial=0)) > mixing.MET:
            errors.append(error)
            if len(errors) == draw + 1 == _CORRELATION_DRAWS:
                break
            continue
        system = replace(system, objectives=minimised, limits=limits)
        chosen = (
            system
            if limits or not limited
            else limiting.choose_limits(system, limited, feasible, active, key)
        )
        if chosen is not None:
            return _checked(System(replace(chosen, feasible=limiting.feasible_share(chosen, key))))
    if len(errors) > draw:
        raise UnreachableTarget(
            f"the best of {len(errors)} draws misses a correlation by {min(errors):.2g}. Each pair "
            "is within its own bound, but the subsets that they share cannot give all of them, as "
            "when variables have few levels: give smaller correlations, or leave some pairs free"
        )
    raise UnreachableTarget(
        f"in {_DRAWS} draws, no limits left about {feasible:g} of the domain with {active} active "
        "at the optimum. That happens when constraints fall together with the objective, or have "
        "few values: give them a negative correlation with it, or change feasible or active"
    )


@dataclass(frozen=True)
class _Response:
    name: str
    target: Target
    landscape: LandscapeLike
    fields: FieldOptions | None
    mean: float
    variance: float

    @property
    def ruggedness(self) -> tuple[float, float]:
        """Responses that are less rugged, and then those with more funnel, are mixed first."""
        shapes = as_landscape(self.landscape)
        rugged = sum(part for shape, part in shapes if isinstance(shape, Rugged))
        return rugged, -sum(part for shape, part in shapes if shape.rigid)

    def recipes(self, variables: Variables, seed: int) -> list[Recipe]:
        """Rugged fields share their cells with the other responses'. A funnel is its own."""
        shapes = [
            (replace(shape, shared=True) if isinstance(shape, Rugged) else shape, part)
            for shape, part in as_landscape(
                self.landscape, self.fields if self.ruggedness[0] else None
            )
        ]
        own_seed = streams.derive(seed, self.name)
        recipes = plan_recipes(shapes, self.target.on(variables.columns), variables, seed, own_seed)
        if any(recipe.leaks for recipe in recipes):
            raise RfcError("a system's fields must be pure from order 2: leave out pure = false")
        return recipes


def _correlated(
    responses: Sequence[_Response],
    variables: Variables,
    wanted: Floats,
    seed: int,
    made: Mapping[str, Any],
    novelty: float,
) -> SystemDefinition:
    """Draw and weigh each response on its own, and then mix those that are to be correlated."""
    plans = [own.recipes(variables, seed) for own in responses]
    check_size(recipe for plan in plans for recipe in plan)
    components: list[Component] = []
    starts = np.cumsum([0, *map(len, plans)])
    for own, plan in zip(responses, plans, strict=True):
        components += pipeline.draw(plan, streams.derive(seed, own.name))
    moments, unfactored = exact_moments(components)
    if unfactored:
        raise RfcError("a system needs shapes with exact moments: choose another landscape")
    weights = np.zeros((len(responses), len(components)))
    for j, (own, plan) in enumerate(zip(responses, plans, strict=True)):
        places = range(starts[j], starts[j + 1])
        shares = own.target.on(variables.columns)
        weights[j, places] = pipeline.weigh(plan, moments.among(places), shares)
    covariance = moments.covariance(len(components))
    named = [j for j in range(len(responses)) if not np.isnan(wanted[j]).all()]
    if named:
        order = sorted(named, key=lambda j: responses[j].ruggedness)
        weights[order] = _mix(
            weights[order], components, covariance, wanted[np.ix_(order, order)], novelty
        )
    definitions = {}
    for own, row in zip(responses, weights, strict=True):
        used = np.flatnonzero(row).tolist()
        parts = [components[k] for k in used]
        measured = pipeline.measure(variables, parts, row[used], moments.among(used), seed)
        level = pipeline.checked_moments(own.mean, own.variance)
        definitions[own.name] = pipeline.define(
            measured, {**made, "response": own.name}, *level, own.target
        )
    together = weights @ (covariance @ weights.T)
    sizes = np.sqrt(together.diagonal())
    found = ((together + together.T) / 2 / np.outer(sizes, sizes)).clip(-1, 1)
    np.fill_diagonal(found, 1.0)
    return SystemDefinition(
        definitions, found, provenance={**made, "rfcdesign": version("rfcdesign")}
    )


def _mix(
    weights: Floats,
    components: Sequence[Component],
    covariance: Any,
    wanted: Floats,
    novelty: float,
) -> Floats:
    """The weights (responses, components) after mixing within each subset."""
    places: dict[Axes, list[int]] = defaultdict(list)
    for k in np.flatnonzero(weights.any(axis=0)).tolist():
        places[components[k].axes].append(k)
    subsets = []
    for own in places.values():
        members = np.flatnonzero(weights[:, own].any(axis=1))
        terms = weights[members[:, None], own]
        gram = terms @ covariance[own][:, own].toarray() @ terms.T
        roots = np.sqrt(gram.diagonal())
        subsets.append(mixing.SubsetTerms(members, roots, gram / np.outer(roots, roots)))
    mixed = weights.copy()
    for own, subset, matrix in zip(
        places.values(), subsets, mixing.mix(subsets, wanted, novelty)[0], strict=True
    ):
        block = subset.members[:, None], own
        mixed[block] = (subset.roots[:, None] * matrix / subset.roots) @ weights[block]
    return mixed


def _response_names(targets: object) -> tuple[str, ...]:
    if not isinstance(targets, Mapping) or any(isinstance(own, Real) for own in targets.values()):
        raise RfcError(
            f"targets is {targets!r:.60}: give each response's name with its target, as in "
            "{'mass': {'x1': 1}, 'stress': {'x1,x2': 1}}"
        )
    whole_number("the number of responses", len(targets), 1, MAX_RESPONSES)
    return checked_names(targets)


def _targets(
    given: Sequence[TargetLike], variables: "VariablesLike | None", normalize: bool, seed: int
) -> tuple[Variables, list[Target]]:
    """The variables that all targets share, and each target over them."""
    if variables is None:
        given = read = [as_target(own, None, normalize, seed) for own in given]
        names = [own.names for own in read]
        widest = max(names, key=len)
        named = widest if {*widest} == {*sum(names, ())} else default_names(sum(names, ()))
        variables = next((own.variables for own in read if own.variables), named)
    inputs = as_variables(variables)
    return inputs, [target_and_variables(own, inputs, normalize, seed)[0] for own in given]


def _per_response(what: str, given: Any, default: Any, names: Sequence[str]) -> list[Any]:
    """A mapping is by response, unless it is a landscape of shapes with their shares."""
    shares = (
        what == "landscape"
        and isinstance(given, Mapping)
        and all(isinstance(own, Real) for own in given.values())
    )
    if shares or not isinstance(given, Mapping):
        return [given] * len(names)
    own = dict(zip(limiting.checked_responses(what, given, names), given.values(), strict=True))
    return [own.get(name, default) for name in names]


def _checked_choices(
    feasible: float | None, active: int | None, chosen: Sequence[str]
) -> tuple[float, int | None]:
    if not chosen and (feasible, active) != (None, None):
        raise RfcError(
            "feasible and active are for limits that are chosen here: give constraints as a list "
            "of names, or leave them out"
        )
    share = _FEASIBLE if feasible is None else finite_number("feasible", feasible)
    if not limiting.LEAST_FEASIBLE <= share < 1:
        raise RfcError(
            f"feasible is {feasible!r}: give from {limiting.LEAST_FEASIBLE:g} to below 1"
        )
    return share, None if active is None else whole_number("active", active, 1, len(chosen))


def _checked(system: System) -> System:
    """Refuse limits that are proved to leave nothing."""
    if not system.feasible:
        probe = replace(system.definition, objectives=system.responses[:1])
        if System(probe).optimum().lower_bound == math.inf:
            raise RfcError(
                "the limits leave nothing: no point meets them all. Widen them, mind each "
                "response's mean and variance, or give the constraints' names alone"
            )
    return system
