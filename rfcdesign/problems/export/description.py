"""What the head of an exported file says about its problem, as lines of plain text."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from rfcdesign.core.indices import Indices
from rfcdesign.problems.definition import JointDefinition, Optimum
from rfcdesign.variables.variables import Variables

_LISTED_SUBSETS = 50


def description(
    joint: JointDefinition, optimum: Optimum | None, provenance: Mapping[str, Any]
) -> Iterator[str]:
    if "suite_class" in provenance:
        yield (
            f"Instance {provenance['instance']} of the class {provenance['suite_class']}, "
            f"in version {provenance['suite_version']} of the standard suite."
        )
        yield ""
    yield from _variables(joint.variables)
    for number, (name, response) in enumerate(joint.responses.items(), 1):
        yield ""
        yield f"Response {number}, {name}: {_role(joint, name)}."
        yield f"Its mean is {response.mean:.12g}, and its variance is {response.variance:.12g}."
        yield from _indices(response.indices)
    if optimum is not None:
        yield ""
        yield from _optimum(optimum, joint.variables)


def _variables(variables: Variables) -> Iterator[str]:
    yield "The variables, in the order of a point's entries:"
    for axis, (name, marginal) in enumerate(zip(variables.names, variables.marginals, strict=True)):
        low, high = map(float, marginal.bounds)
        yield f"  {name}: from {low!r} to {high!r}; {marginal}"
        kind, levels = variables.kinds[axis], variables.levels[axis] or ()
        if kind == "categorical":
            yield from (f"    {place} stands for {label}" for place, label in enumerate(levels))
        elif kind == "discrete":
            yield f"    one of {', '.join(map(repr, levels))}"
    if variables.copula:
        yield "The indices hold for these correlations of the normal scores (a Gaussian copula):"
        for one, other, correlation in variables.copula.saved(variables.names):
            yield f"  {one} and {other}: {correlation:.12g}"


def _role(joint: JointDefinition, name: str) -> str:
    roles = ["to be minimised"] if name in joint.objectives else []
    low, high = map(float, joint.limits.get(name, (-math.inf, math.inf)))
    if math.isfinite(low):
        roles.append(f"must be at least {low!r}")
    if math.isfinite(high):
        roles.append(f"must be at most {high!r}")
    return "; ".join(roles) or "neither an objective nor a constraint"


def _indices(indices: Indices) -> Iterator[str]:
    estimated = "" if indices.exact else " (estimated)"
    yield f"Each variable's first-order and total index{estimated}:"
    for name, first, total in zip(indices.names, indices.first, indices.total, strict=True):
        yield f"  {first:.6f}  {total:.6f}  {name}"
    if indices.dependent:
        yield "Shapley effects:"
        for name, effect in zip(indices.names, indices.shapley, strict=True):
            yield f"  {effect:.6f}  {name}"
        return
    shares = sorted(indices.items(), key=lambda item: -item[1])
    yield f"The subsets with the largest Sobol indices{estimated}:"
    for subset, share in shares[:_LISTED_SUBSETS]:
        yield f"  {share:.6f}  {', '.join(subset)}"
    if len(shares) > _LISTED_SUBSETS:
        yield f"  and {len(shares) - _LISTED_SUBSETS:,} more"


def _optimum(optimum: Optimum, variables: Variables) -> Iterator[str]:
    if not optimum.feasible:
        yield "No feasible point is known."
        return
    if optimum.certified:
        yield f"The certified optimum is {float(optimum.value)!r}, at"
    else:
        yield f"The optimum is not certified. It is at least {float(optimum.lower_bound)!r}."
        yield f"The best known value is {float(optimum.value)!r}, at"
    for name, value in zip(variables.names, optimum.x.tolist(), strict=True):
        yield f"  {name} = {value!r}"
