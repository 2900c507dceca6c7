"""The runs that the chaos route makes of an expensive function."""

import math

import numpy as np

from rfcdesign.core import progress, streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, whole_number
from rfcdesign.sensitivity.black_box import TRIAL_POINTS, BlackBox
from rfcdesign.sensitivity.runs.cleaning import LEAST_RUNS
from rfcdesign.sensitivity.runs.dependence import DependenceTest
from rfcdesign.sensitivity.runs.distributions import categorical_axes
from rfcdesign.sensitivity.runs.tables import MAX_CELLS, MAX_INPUTS, MAX_RUNS
from rfcdesign.variables.discrete import Discrete
from rfcdesign.variables.variables import Variables

CHAOS_BUDGET = 300
_RUNS_PER_LEVEL = 5  # expected; a Latin hypercube then has at least four


def designed_runs(
    box: BlackBox, variables: Variables, budget: int | None, seed: int
) -> tuple[Floats, Floats, int]:
    """A Latin hypercube, its values and the evaluations spent. What can be refused is, first."""
    from scipy.stats import qmc

    n = whole_number("the number of variables for the chaos route", len(variables), 1, MAX_INPUTS)
    least, most = max(LEAST_RUNS, n + 2) + TRIAL_POINTS, min(MAX_RUNS, MAX_CELLS // n)
    budget = min(max(CHAOS_BUDGET, 10 * n), most) if budget is None else budget
    budget = whole_number("the budget of the chaos route", budget, least, most)
    _check_levels(variables, budget)
    engine = qmc.LatinHypercube(n, rng=streams.generator(seed, "chaos design"))
    x = variables.from_unit(engine.random(budget))
    # Up to one design in a thousand looks dependent by chance, and would be refused once run.
    while DependenceTest(x, categorical_axes(variables)).links().any():
        x = variables.from_unit(engine.random(budget))
    values = [box.start(x)]
    x = x[: budget - box.evaluations + len(values[0])]
    size = max(len(x) // 20, TRIAL_POINTS + 1) if box.vectorized else 1
    with progress.task("Running the function", len(x) - len(values[0])) as advance:
        for first in range(len(values[0]), len(x), size):
            values.append(box.values(x[first : first + size]))
            advance(len(values[-1]))
    return x, np.concatenate(values), budget


def _check_levels(variables: Variables, budget: int) -> None:
    """Each category needs runs, and an ordered input needs some off its commonest level."""
    for name, marginal in zip(variables.names, variables.marginals, strict=True):
        if isinstance(marginal, Discrete):
            chances = marginal.probabilities
            rarest = 1 - max(chances) if marginal.ordered else min(chances)
            if budget < (needed := math.ceil(_RUNS_PER_LEVEL / rarest)):
                raise RfcError(
                    f"a budget of {budget:,} leaves too few runs at some levels of {name}: "
                    f"give at least {needed:,}"
                )
