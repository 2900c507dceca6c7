"""From a target for each response to a system."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from rfcdesign.components.fields.options import FieldOptions
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, whole_number
from rfcdesign.core.limits import MAX_RESPONSES
from rfcdesign.problems.systems.definition import SystemDefinition
from rfcdesign.problems.systems.system import System
from rfcdesign.synthesis import pipeline
from rfcdesign.synthesis.design import target_and_variables
from rfcdesign.synthesis.landscape import LandscapeLike
from rfcdesign.synthesis.pipeline import Miss
from rfcdesign.synthesis.systems import correlation as mixing
from rfcdesign.synthesis.systems import limits as limiting
from rfcdesign.synthesis.systems.funnels import correlation_range
from rfcdesign.synthesis.systems.responses import Response, correlated
from rfcdesign.targets.target import Target, TargetLike, as_target
from rfcdesign.variables.variables import (
    Variables,
    VariablesLike,
    as_variables,
    checked_names,
    default_names,
)

_CORRELATION_DRAWS = 6
_LIMIT_DRAWS = 30
# The share of a term's variance that must be new for other responses to take the term on. After
# `_CHOOSY_DRAWS` draws have missed the correlations, nearly any term will do.
_NOVELTY, _LEAST_NOVELTY = 0.03, 1e-8
_CHOOSY_DRAWS = 2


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
            else the later one takes on some of the other's shape. A funnel never does, and stays
            convex: two funnels are correlated by where their minima lie.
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

    Notes:
        A strongly negative correlation puts the minima of two funnels on opposite bounds. Funnels
        with interactions have less freedom, and the error then gives the range that they can reach.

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
    inputs, asked = _targets(list(targets.values()), variables, normalize, seed)
    choice = limiting.checked_choice(() if limits else limited, feasible, active, len(inputs))
    options = zip(
        names,
        asked,
        _per_response("landscape", landscape, "rugged", names),
        _per_response("fields", fields, None, names),
        _per_response("mean", mean, 0.0, names),
        _per_response("variance", variance, 1.0, names),
        strict=True,
    )
    responses = [Response(inputs, *arguments) for arguments in options]
    if fields is not None and not any(response.rugged_part for response in responses):
        raise RfcError("fields describes rugged fields, and no response has any: leave it out")
    wanted = mixing.as_correlation(correlation, names)
    mixing.check_possible(wanted, {response.name: response.shares for response in responses})
    job = _Job(responses, inputs, wanted, minimised, limits, choice, seed)
    return _checked(System(pipeline.first_success(job.attempt, seed, "system")))


@dataclass(frozen=True)
class _Job:
    """The checked arguments of `design_system`, and how one draw is made and judged."""

    responses: Sequence[Response]
    variables: Variables
    wanted: Floats
    objectives: tuple[str, ...]
    limits: limiting.Limits
    choice: limiting.Choice | None
    seed: int

    def attempt(self, seed: int, misses: Sequence[Miss]) -> SystemDefinition | Miss:
        provenance = {"made_by": "design_system", "seed": self.seed, "draw": len(misses)}
        uncorrelated = sum(miss.draws == _CORRELATION_DRAWS for miss in misses)
        novelty = _NOVELTY if uncorrelated < _CHOOSY_DRAWS else _LEAST_NOVELTY
        system = correlated(self.responses, self.variables, self.wanted, seed, provenance, novelty)
        errors = np.nan_to_num(np.abs(system.correlation - self.wanted))
        if errors.max() > mixing.MET:
            return Miss(_CORRELATION_DRAWS, errors.max(), partial(self._refusal, errors, seed))
        system = replace(system, objectives=self.objectives, limits=self.limits)
        if self.choice:
            limited = limiting.choose_limits(system, self.choice, seed)
            if limited is None:
                return Miss(_LIMIT_DRAWS, 0.0, partial(_no_limits_fit, self.choice))
            system = limited
        return replace(system, feasible=limiting.feasible_share(system, seed))

    def _refusal(self, errors: Floats, seed: int) -> str:
        j, k = divmod(int(errors.argmax()), len(errors))
        first, second = self.responses[j], self.responses[k]
        missed = (
            f"in {_CORRELATION_DRAWS} draws, {first.name} and {second.name} did not reach their "
            f"correlation of {self.wanted[j, k]:g}"
        )
        funnels = [funnel for funnel in (first.funnel, second.funnel) if funnel and funnel.whole]
        if len(funnels) == 2:
            low, high = correlation_range(funnels, self.variables, seed)
            return (
                f"{missed}. As convex funnels, the two alone reach from {low:g} to {high:g}: give "
                "a correlation in that range, leave other pairs free, or give one another shape"
            )
        return (
            f"{missed}, and stayed {errors.max():.2g} from it. Each pair is within its bound, but "
            "the subsets that they share cannot give all of them, as when variables have few "
            "levels: give smaller correlations, or leave some pairs free"
        )


def _no_limits_fit(choice: limiting.Choice) -> str:
    return (
        f"in {_LIMIT_DRAWS} draws, no limits left about {choice.feasible:g} of the domain with "
        f"{choice.active} active at the optimum. That happens when constraints fall together with "
        "the objective, or have few values: give them a negative correlation with it, or change "
        "feasible or active"
    )


def _response_names(targets: object) -> tuple[str, ...]:
    if not isinstance(targets, Mapping) or any(
        isinstance(target, Real) for target in targets.values()
    ):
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
        given = read = [as_target(target, None, normalize, seed) for target in given]
        names = [target.names for target in read]
        widest = max(names, key=len)
        named = widest if {*widest} == {*sum(names, ())} else default_names(sum(names, ()))
        variables = next((target.variables for target in read if target.variables), named)
    inputs = as_variables(variables, "a system")
    return inputs, [target_and_variables(target, inputs, normalize, seed)[0] for target in given]


def _per_response(what: str, given: Any, default: Any, names: Sequence[str]) -> list[Any]:
    """A mapping is by response, unless it is a landscape of shapes with their shares."""
    if not isinstance(given, Mapping):
        return [given] * len(names)
    if what == "landscape" and all(isinstance(share, Real) for share in given.values()):
        return [given] * len(names)
    named = limiting.checked_responses(what, given, names)
    by_name = dict(zip(named, given.values(), strict=True))
    return [by_name.get(name, default) for name in names]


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
