"""The steps that check a variable's value, and map it to its coordinate."""

import math

import numpy as np

from rfcdesign.core.errors import RfcError
from rfcdesign.problems.export.fractions import beta_cdf, gamma_cdf
from rfcdesign.problems.export.steps import LARGEST, Slot, Steps, Term
from rfcdesign.variables.families import Beta, Gamma
from rfcdesign.variables.marginals import Formula, Marginal
from rfcdesign.variables.quantiles import QuantileTable


def coordinate(steps: Steps, column: int, marginal: Marginal) -> Slot:
    """The coordinate of the variable in this column."""
    low, high = np.clip(marginal.bounds, -LARGEST, LARGEST)
    x = steps.add("require", [column, column], [low, high])
    if marginal.levels is not None:
        level = steps.add("rank", [x], marginal.levels[1:])
        gap = steps.sum([Term(1.0, (x,)), Term(-1.0, (steps.entry(level, marginal.levels),))])
        steps.add("require", [gap, column], [0, 0])
        return steps.affine(level, -0.5, len(marginal.levels))
    if marginal.formula:
        return _by_formula(steps, x, marginal.formula)
    if isinstance(marginal, QuantileTable):
        return _interpolated(steps, x, marginal)
    if isinstance(marginal, Beta):
        z = steps.affine(x, marginal.low, marginal.high - marginal.low)
        return beta_cdf(steps, z, marginal.alpha, marginal.beta)
    if isinstance(marginal, Gamma):
        return gamma_cdf(steps, steps.affine(x, marginal.shift, marginal.scale), marginal.shape)
    raise RfcError(f"the distribution {marginal} cannot be exported: give its quantile_table")


def _by_formula(steps: Steps, x: Slot, formula: Formula) -> Slot:
    """`variables.formulas.coordinate`, with the same roundings."""
    z = steps.affine(x, formula.location, formula.scale)
    match formula.name:
        case "linear":
            return z
        case "normal":
            u = steps.affine(_normal_cdf(steps, z), formula.first, formula.second)
        case "lognormal":
            logarithm = steps.apply("log", z)
            u = _normal_cdf(steps, steps.affine(logarithm, formula.first, formula.second))
        case "loguniform":
            u = steps.affine(steps.apply("log", z), 0, formula.first)
        case "triangle":
            u = steps.apply("triangle", z, formula.first)
        case "weibull":
            hazard = steps.apply("power", z, formula.first)
            u = steps.negated(steps.apply("expm1", steps.negated(hazard)))
        case "gumbel":
            u = steps.apply("exp", steps.negated(steps.apply("exp", steps.negated(z))))
        case _:
            raise RfcError(f"a {formula.name} distribution cannot be exported: give another")
    return steps.clip(u, 0, 1)


def _normal_cdf(steps: Steps, z: Slot) -> Slot:
    argument = steps.sum([Term(-math.sqrt(0.5), (steps.clip(z),))])  # a sum takes no infinity
    return steps.affine(steps.apply("erfc", argument), 0, 2)


def _interpolated(steps: Steps, x: Slot, table: QuantileTable) -> Slot:
    """A line between the knots, and an exponential tail beyond an end that has one."""
    chances, knots = np.array(table.probabilities), np.array(table.values)
    slopes = np.diff(chances) / np.diff(knots)
    stretch = steps.add("rank", [x], knots[1:-1])
    inside = steps.clip(x, knots[0], knots[-1])
    offset = steps.sum([Term(1.0, (inside,)), Term(-1.0, (steps.entry(stretch, knots),))])
    terms = [
        Term(1.0, (steps.entry(stretch, chances),)),
        Term(1.0, (steps.entry(stretch, slopes), offset)),
    ]
    # Each tail's mass has the sign of the way in which it leads the CDF from that knot.
    for end, mass in ((0, -chances[0]), (-1, 1 - chances[-1])):
        if mass:
            exponent = steps.clip(steps.affine(x, knots[end], -mass / slopes[end]), high=0)
            terms.append(Term(-mass, (steps.apply("expm1", exponent),)))
    return steps.clip(steps.sum(terms), 0, 1)
