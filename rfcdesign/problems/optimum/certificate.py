"""What may be claimed of a point and a bound, once rounding is allowed for."""

import math
from dataclasses import replace

import numpy as np

from rfcdesign.components.component import Terms
from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.problems.definition import Definition, Optimum
from rfcdesign.problems.evaluation import Evaluator

CERTIFIED_GAP = 1e-9  # standard deviations


def _ranges(terms: Terms) -> Floats:
    """Bounds (len(terms), 2) on the weighted terms, in either order."""
    unknown = -math.inf, math.inf
    ends = [[w * end for end in term.value_range() or unknown] for w, term in terms if w]
    return np.array(ends).reshape(-1, 2)


def least_sum(terms: Terms) -> float:
    """The bound that holds if every term takes its least value at once."""
    return math.fsum(_ranges(terms).min(axis=1))


def rounding(terms: Terms) -> float:
    """An allowance for the error of the kernels, and of the search's plain sums of terms."""
    bits = np.array([term.rounding for w, term in terms if w]) + 4 * math.sqrt(len(terms))
    return 2.0**-52 * float(bits @ np.abs(_ranges(terms)).max(axis=1))


def certify(definition: Definition, x: Floats, floor: float) -> Optimum:
    """The optimum at `x`, given that the sum of the terms never lies below `floor`.

    The value is the one that the problem returns, so nothing lost on the way to `x` is hidden.
    """
    evaluator = Evaluator(definition.variables, definition.terms, definition.constant)
    value = float(evaluator.values(np.array([x]))[0])
    bound = math.nextafter(floor - rounding(definition.terms) + definition.constant, -math.inf)
    if not bound <= value:
        raise ArithmeticError(f"the bound {bound!r} lies above the value {value!r}: report this")
    certified = value - bound <= CERTIFIED_GAP * math.sqrt(definition.variance)
    return explained(definition, Optimum(frozen(x), value, bound, certified))


def explained(definition: Definition, optimum: Optimum) -> Optimum:
    """The optimum with its `obstacle`, if it has no certificate."""
    if optimum.certified:
        return optimum
    gap = optimum.value - optimum.lower_bound
    if math.isinf(gap):
        obstacle = "A base function gives no lower bound."
    elif any(component.profiles() is None for component in definition.components):
        obstacle = (
            "Some terms, such as those under a copula, have no bound but their range. The value is "
            "the least that a search found, and a larger budget (--budget) may lower it."
        )
    elif gap <= 4 * math.ulp(optimum.value):
        obstacle = "The mean is so large that rounding exceeds 1e-9 standard deviations."
    elif gap <= 4 * rounding(definition.terms):
        obstacle = "The terms reach so far that their rounding exceeds 1e-9 standard deviations."
    else:
        obstacle = (
            f"The bound is {gap / math.sqrt(definition.variance):.2g} standard deviations below "
            "the value. A larger budget (--budget) may close that gap. If too many variables "
            "interact for that, design the problem with a lattice or a planted optimum."
        )
    return replace(optimum, obstacle=obstacle)
