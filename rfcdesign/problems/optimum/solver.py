"""The minimum of a problem, as the sum of the minima of its independent parts."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from rfcdesign.components.component import Component, Terms
from rfcdesign.core import progress
from rfcdesign.core.subsets import connected
from rfcdesign.problems.definition import Definition, Optimum
from rfcdesign.problems.optimum.bounding import Bracket, profiles_by_axis, tighten
from rfcdesign.problems.optimum.budget import DEFAULT_BUDGET, Budget
from rfcdesign.problems.optimum.certificate import CERTIFIED_GAP, certify, least_sum
from rfcdesign.problems.optimum.convex import close_if_convex
from rfcdesign.problems.optimum.parts import Part
from rfcdesign.problems.optimum.pieces import variable_value
from rfcdesign.problems.optimum.search import search
from rfcdesign.variables.marginals import Marginal

_AIM = 0.25  # of the certified gap; the rest is left for rounding
_SEARCH = 0.1  # of the budget, kept for the parts that are not certified


def find_optimum(definition: Definition, budget: int | None) -> Optimum:
    """The optimum, and at least as good a point and bound as the definition already stores."""
    variables, total = definition.variables, budget or DEFAULT_BUDGET
    parts = sorted(independent_parts(definition.terms, len(variables)), key=lambda part: part.work)
    aim = _AIM * CERTIFIED_GAP * math.sqrt(definition.variance)
    gaps = [aim * len(part.axes) / len(variables) for part in parts]
    marginals = [[variables.marginals[axis] for axis in part.axes] for part in parts]
    brackets = list(map(_first_bracket, parts, marginals))
    with progress.task("Finding the optimum", total) as advance:
        proving = Budget((1 - _SEARCH) * total, advance)
        for part, its_marginals, bracket, gap in zip(parts, marginals, brackets, gaps, strict=True):
            if not (close_if_convex(bracket, part, its_marginals, gap, proving) or part.opaque):
                tighten(bracket, part, its_marginals, gap, proving)
        unproved = [
            k for k, bracket in enumerate(brackets) if bracket.value - bracket.floor > gaps[k]
        ]
        share = _SEARCH * total / max(sum(parts[k].work for k in unproved), 1)
        for k in unproved:
            search(brackets[k], parts[k], marginals[k], Budget(share * parts[k].work, advance))
    x = variables.medians  # inert variables stay here
    for part, bracket in zip(parts, brackets, strict=True):
        for axis, u, profiles in zip(part.axes, bracket.u, profiles_by_axis(part), strict=True):
            x[axis] = variable_value(u, profiles, variables.marginals[axis])
    floor = math.fsum(bracket.floor for bracket in brackets)
    if (stored := definition.optimum) is None:
        return certify(definition, x, floor)
    floor = max(floor, stored.lower_bound - definition.constant)
    optima = [certify(definition, point, floor) for point in (x, stored.x)]
    return min(optima, key=lambda optimum: optimum.value)


def independent_parts(terms: Terms, dimension: int) -> list[Part]:
    """The terms, grouped so that no two groups share a variable."""
    terms = [term for term in terms if term[0]]
    groups = connected(dimension, [term.axes for _, term in terms])
    first = {axis: group[0] for group in groups for axis in group}
    members: dict[int, list[tuple[float, Component]]] = defaultdict(list)
    for term in terms:
        members[first[term[1].axes[0]]].append(term)
    return [Part(group) for group in members.values()]


def _first_bracket(part: Part, marginals: Sequence[Marginal]) -> Bracket:
    middle = np.concatenate([marginal.measure.quantile(np.full(1, 0.5)) for marginal in marginals])
    return Bracket(middle, float(part.values(middle[None])[0]), least_sum(part.terms))
