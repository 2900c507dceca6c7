"""Weighted sums of a system's responses, whose minima bound the constrained optimum.

For multipliers of the right sign, the least value of `objective + multipliers . (responses -
limits)` lies below every feasible value of the objective. If the point that has it is feasible,
with every multiplied constraint on its limit, it is the optimum (Everett, 1963).
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.indices import Indices
from rfcdesign.problems.definition import Definition
from rfcdesign.problems.optimum.certificate import CERTIFIED_GAP, rounding
from rfcdesign.problems.optimum.solver import find_optimum
from rfcdesign.problems.systems.definition import ConstrainedOptimum, SystemDefinition

ACTIVE = 1e-7  # standard deviations from a limit


class Relaxation(NamedTuple):
    """`factors @ responses` is nowhere below `floor`. At `x` it is least, if `certified`."""

    factors: Floats
    x: Floats
    floor: float
    certified: bool

    def bound(self, multipliers: Floats, ends: Floats) -> float:
        """On the feasible values of the sum without these multipliers, given the limits (2, m)."""
        used = np.flatnonzero(multipliers)
        limits = ends[(multipliers[used] > 0).astype(int), used] * multipliers[used]
        return math.fsum([self.floor, *-limits, *(-4 * np.spacing(np.abs(limits)))])


def relax(
    system: SystemDefinition, factors: Floats, scale: float, budget: int | None
) -> Relaxation:
    """Minimise `factors @ responses`, to within 1e-9 times `scale`."""
    weights, constants, allowance = np.zeros(len(system.components)), [], 0.0
    for factor, response, places in zip(
        factors, system.responses.values(), system.places, strict=True
    ):
        if factor:
            weights[places] += factor * np.array(response.weights)
            constants.append(factor * response.constant)
            allowance += abs(factor) * rounding(response.terms) / 8 + 2 * math.ulp(constants[-1])
    used = np.flatnonzero(weights)
    if not len(used):  # the responses cancel
        middle = system.variables.medians
        return Relaxation(factors, middle, math.fsum(constants) - allowance, True)
    components, unknown = tuple(system.components[k] for k in used), Indices((), {}, complete=False)
    summed = Definition(system.variables, components, tuple(weights[used]), 0, unknown, 0, scale**2)
    optimum = find_optimum(summed, budget)
    floor = math.fsum([optimum.lower_bound, *constants, -allowance])
    return Relaxation(factors, optimum.x, floor, optimum.certified)


def conclude(
    system: SystemDefinition, objective: Floats, x: Floats, values: Floats, bound: float
) -> ConstrainedOptimum:
    """What may be claimed of a point, its responses and a bound on `objective @ responses`."""
    value = math.inf if system.violation(values) else float(objective @ values)
    if not bound <= value:
        raise ArithmeticError(f"the bound {bound!r} lies above the value {value!r}: report this")
    near = np.abs(system.ends - values).min(axis=0) <= ACTIVE * system.deviations
    active = tuple(name for name, on in zip(system.responses, near, strict=True) if on)
    scale = float(np.abs(objective) @ system.deviations)
    certified = value < math.inf and value - bound <= CERTIFIED_GAP * scale
    best = ConstrainedOptimum(frozen(x), value, bound, certified, frozen(values), active=active)
    return explained(best)


def explained(optimum: ConstrainedOptimum) -> ConstrainedOptimum:
    """The optimum with its `obstacle`, if it has no certificate."""
    if optimum.certified:
        return optimum
    if optimum.feasible:
        obstacle = (
            f"The bound is {optimum.value - optimum.lower_bound:.2g} below the value. A larger "
            "budget (--budget) may raise it, but under limits that were given a gap often remains."
        )
    else:
        outcome = "exists" if optimum.lower_bound == math.inf else "was found"
        obstacle = f"No feasible point {outcome}. This one violates the limits least: widen them."
    return replace(optimum, obstacle=obstacle)
