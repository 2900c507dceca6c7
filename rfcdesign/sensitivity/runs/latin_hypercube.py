"""The runs that the chaos route makes of an expensive function."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rfcdesign.core import progress
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, whole_number
from rfcdesign.sensitivity.black_box import TRIAL_POINTS, BlackBox
from rfcdesign.sensitivity.runs.cleaning import LEAST_RUNS
from rfcdesign.sensitivity.runs.space_filling import new_design
from rfcdesign.sensitivity.runs.tables import MAX_CELLS, MAX_INPUTS, MAX_RUNS
from rfcdesign.variables.discrete import Discrete
from rfcdesign.variables.marginals import Marginal
from rfcdesign.variables.variables import Variables

CHAOS_BUDGET = 300
_BATCHES = 20  # of a vectorized function, so that progress can be shown
RUNS_PER_LEVEL = 5  # expected; a Latin hypercube then has at least four


def designed_runs(
    box: BlackBox, variables: Variables, budget: int | None, seed: int, paired: bool = False
) -> tuple[Floats, Floats, int]:
    """A Latin hypercube, the function's values there, and the number of evaluations spent.

    The budget and the design are checked before the function is first called. `paired` asks for
    some runs in close pairs.
    """
    budget = _checked_budget(budget, len(variables))
    _check_levels(variables, budget)
    x = new_design(variables, budget, seed, paired)
    trial_values = box.start(x)
    wasted = box.evaluations - len(trial_values)  # on a call in a form that the function lacks
    x, values = x[: budget - wasted], [trial_values]
    batch = max(len(x) // _BATCHES, TRIAL_POINTS + 1) if box.vectorized else 1
    with progress.task("Running the function", len(x) - len(trial_values)) as advance:
        for first in range(len(trial_values), len(x), batch):
            try:
                values.append(box(x[first : first + batch]))
            except BaseException as error:  # also an interruption
                _hand_over(error, x[:first], box.joined(values))
                raise
            advance(len(values[-1]))
    return x, box.joined(values), budget


@contextmanager
def keeping_runs(x: Floats, y: Floats) -> Iterator[None]:
    """If the analysis of these runs ends in an error, hand them over with it: they were costly."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, RfcError) and (
            failed := np.count_nonzero(~np.isfinite(y).reshape(len(y), -1).all(axis=1))
        ):
            error.args = (f"{error} ({failed:,} of {len(y):,} runs failed)",)
        _hand_over(error, x, y)
        raise


def _hand_over(error: BaseException, x: Floats, y: Floats) -> None:
    vars(error)["runs"] = x, y
    error.add_note(f"In Python, this error's `runs` holds the {len(y):,} runs as X and y.")


def most_runs(inputs: int) -> int:
    """The most runs of so many inputs that the emulator takes."""
    return min(MAX_RUNS, MAX_CELLS // inputs)


def _checked_budget(budget: int | None, inputs: int) -> int:
    whole_number("the number of variables for the chaos route", inputs, 1, MAX_INPUTS)
    least = max(LEAST_RUNS, inputs + 2) + TRIAL_POINTS
    most = most_runs(inputs)
    if budget is None:
        budget = min(max(CHAOS_BUDGET, 10 * inputs), most)
    return whole_number("the budget of the chaos route", budget, least, most)


def _check_levels(variables: Variables, budget: int) -> None:
    for name, marginal in zip(variables.names, variables.marginals, strict=True):
        if budget < (needed := _runs_for_levels(marginal)):
            raise RfcError(
                f"a budget of {budget:,} leaves too few runs at some levels of {name}: "
                f"give at least {needed:,}"
            )


def _runs_for_levels(marginal: Marginal) -> int:
    """Each category needs runs, and an ordered input needs some off its commonest level."""
    if not isinstance(marginal, Discrete):
        return 0
    chances = marginal.probabilities
    return math.ceil(RUNS_PER_LEVEL / (1 - max(chances) if marginal.ordered else min(chances)))
