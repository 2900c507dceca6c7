"""`analyze`: the Sobol indices of any function, by the route and within the budget asked for."""

import logging
import math
import time
from dataclasses import replace
from typing import Literal, cast

import numpy as np

from rfcdesign.core import progress, streams
from rfcdesign.core.errors import (
    RfcError,
    finite_number,
    one_of,
    positive_number,
    true_or_false,
    whole_number,
)
from rfcdesign.core.functions import Function, on_variables
from rfcdesign.core.indices import Indices
from rfcdesign.problems.noise import Noisy
from rfcdesign.problems.problem import Problem
from rfcdesign.problems.systems.system import System
from rfcdesign.sensitivity.black_box import TRIAL_POINTS, BlackBox, refuse_noisy
from rfcdesign.sensitivity.claims import as_claimed
from rfcdesign.sensitivity.groups import Groups, GroupsLike, as_groups
from rfcdesign.sensitivity.report import Report
from rfcdesign.sensitivity.sampling import estimation, verification
from rfcdesign.sensitivity.sampling.interactions import Search
from rfcdesign.sensitivity.sampling.replicates import SAMPLING, own_indices
from rfcdesign.targets.target import Target, TargetLike, as_target
from rfcdesign.variables.variables import Variables, VariablesLike, as_variables

BUDGET = 20_000_000
ONE_POINT_BUDGET = 500_000
_TRIAL_EVALUATIONS = 3 * TRIAL_POINTS - 1  # in both forms, and all but one point again
_MOST_REPEATS = 256
_LEAST_STEPS = 16  # of rounding, in a standard deviation; rounding then has 0.0003 of the variance
_LEAST_TIMED_SECONDS = 0.1
_LONG_SECONDS = 600


def analyze(
    function: Function,
    variables: "VariablesLike | None" = None,
    *,
    target: "TargetLike | None" = None,
    groups: GroupsLike | None = None,
    seed: int = 0,
    budget: float | None = None,
    method: Literal["sampling", "chaos"] = "sampling",
    vectorized: bool | None = None,
    interactions: bool = True,
    precision: float = 0.002,
    tolerance: float = 0.01,
) -> Report:
    """Estimate a function's first-order and total indices, and the interactions that matter.

    Args:
        function: A `Problem`, or a function that takes points (N, n) and returns N values. One
            that takes one point (n,) is called point by point. A categorical variable arrives as
            the place of its level, from 0. Or a `Program` with one output.
        variables: A count, names, bounds (n, 2), distributions, or a SALib problem or parameter
            file. A `Problem` has its own.
        target: Shares to give a verdict on, as in `verify`. Sampling then stops when the verdict
            is clear.
        groups: A mapping from each group's name to its variables. Groups may overlap. By default
            those of the SALib problem in `variables`, if it has any.
        seed: The seed of the sample. The report depends on the arguments alone.
        budget: The most evaluations to spend. By default 20,000,000, or 500,000 for a function of
            one point, or a few hundred with `method="chaos"`.
        method: "sampling", or "chaos" to fit a polynomial to `budget` runs of a smooth function
            that is expensive or noisy. There, NaN or infinity marks a failed run.
        vectorized: True if the function takes points (N, n), and False if it takes one point.
            None tries them in that order.
        interactions: Whether to search for interactions.
        precision: Sampling stops when every 95% interval is this close to its estimate. With 0 it
            spends the budget.
        tolerance: How far a share may be from the `target`, above 0 and at most 0.5.

    Returns:
        A `Report`. `indices` has the estimates with their intervals, `groups` the first-order and
        total index of each group, and `unchecked` what the sample could have missed.

    Raises:
        RfcError: If an argument is not valid, the budget is too small, or the function is
            constant, random or not finite. The function's own exceptions pass unchanged.

    Examples:
        >>> import rfcdesign as rfc
        >>> def model(x):
        ...     return x[:, 0] + 3 * x[:, 1] * x[:, 2]
        >>> bounds = {"a": (-1, 1), "b": (-1, 1), "c": (-1, 1)}
        >>> report = rfc.analyze(model, bounds, groups={"load": ["a"], "shape": ["b", "c"]})
        >>> report.indices.total.round(2).tolist(), round(report.indices["b", "c"], 2)
        ([0.25, 0.75, 0.75], 0.75)
        >>> round(report.groups["shape"], 2)
        0.75
        >>> rfc.analyze(model, bounds, target={"a": 0.25, "b,c": 0.75}).verdict
        'pass'
    """
    inputs = _inputs(function.exact if isinstance(function, Noisy) else function, variables)
    grouped, seed = as_groups(groups, inputs), streams.checked_seed(seed)
    one_of("method", method, ("sampling", "chaos"))
    if method == "sampling":
        refuse_noisy(function, 'analyze(noisy.exact), or method="chaos", which allows for noise')
    tolerance = positive_number("tolerance", tolerance, most=0.5)
    if not 0 <= finite_number("precision", precision) <= 0.5:
        raise RfcError(f"precision is {precision!r}: give a number from 0 to 0.5")
    interactions = true_or_false("interactions", interactions)
    vectorized = None if vectorized is None else true_or_false("vectorized", vectorized)
    budget = None if budget is None else whole_number("budget", budget, least=1)
    wanted = None if target is None else as_target(target, inputs.names)
    claimed = None if wanted is None else as_claimed(wanted, inputs)
    function = on_variables(function, inputs)
    box = BlackBox(function, inputs, vectorized, may_fail=method == "chaos")
    notes: list[str] = []
    if method == "chaos":
        report = _by_chaos(box, inputs, wanted, grouped, tolerance, budget, seed)
        budget = report.evaluations
    else:
        route = estimation if claimed is None else verification
        least = route.least_budget(len(inputs), len(grouped))
        budget, notes = _prepare(box, function, inputs, budget, least, seed)
        called, left = function if box.vectorized else box, budget - box.evaluations
        with progress.task(SAMPLING, left):
            if claimed is None:
                report = estimation.estimate_indices(
                    called, inputs, grouped, interactions, precision, left, seed
                )
            else:
                report = _verify(
                    called, inputs, claimed, grouped, interactions, tolerance, left, seed
                )
        notes += wanted.notes if wanted else ()
        _check_resolution(report)
        settings = {**report.settings, "interactions": str(interactions)}
        report = replace(estimation.add_evaluations(report, box.evaluations), settings=settings)
    if vectorized is None and not box.vectorized:
        notes.append("The function does not take an array of points, so it got one at a time.")
    return replace(
        report,
        realised=own_indices(function, inputs),
        notes=(*report.notes, *notes),
        settings={**report.settings, "budget": budget, "vectorized": str(vectorized)},
    )


def _inputs(function: object, variables: "VariablesLike | None") -> Variables:
    if not callable(function):
        raise RfcError(
            f"analyze was given {function!r:.60}: give a function or a Problem; "
            "for a table of runs use analyze_runs(X, y), and for a saved problem load(path)"
        )
    if isinstance(function, System):
        raise RfcError(
            f"analyze takes one response, as in system[{function.responses[0]!r}]: "
            "to check the whole system use verify"
        )
    if not isinstance(function, Problem):
        if variables is None:
            raise RfcError(
                "analyze needs the function's variables: give a count, or bounds such as "
                "{'a': (0, 1), 'b': (-5, 5)}"
            )
        return as_variables(variables, "analyze")
    own = as_variables(function.variables, "analyze")
    given = own if variables is None else as_variables(variables)
    if len(given) != len(own):
        raise RfcError(f"the problem has {len(own)} variables, not {len(given)}: leave them out")
    # A count, or the problem's own names, say nothing against its distributions.
    unstated = isinstance(variables, int) or (
        isinstance(variables, list | tuple) and tuple(map(str, variables)) == own.names
    )
    return own if unstated else given


def _prepare(
    box: BlackBox, function: object, variables: Variables, budget: int | None, least: int, seed: int
) -> tuple[int, list[str]]:
    """Try the function, and settle the budget. `least` is what the estimators need."""
    n, minimum = len(variables), least + _TRIAL_EVALUATIONS
    if budget is not None and budget < minimum:
        raise RfcError(
            f"budget is {budget:,}: sampling {n} variable{'s' * (n > 1)} takes at least "
            f'{minimum:,} evaluations; for an expensive function use method="chaos"'
        )
    if isinstance(function, Problem):
        box.vectorized = True
        return budget or max(BUDGET, 4 * least), []
    u = streams.generator(seed, "trial").random((TRIAL_POINTS + _MOST_REPEATS, n))
    x = variables.from_unit(u.clip(2.0**-53))
    y = box.start(x)
    notes, given = [], budget is not None
    if budget is None:
        budget = max(BUDGET if box.vectorized else ONE_POINT_BUDGET, 4 * least)
        if not box.vectorized:
            notes.append(f"The default budget for a function of one point is {budget:,}.")
    # Noise may be rare, or lie in one corner. Up to 1% of the budget looks for it.
    repeats = min((budget - minimum) // 200, _MOST_REPEATS)
    trials = [(x[: len(y)], y), *([(x[-repeats:], None)] if repeats > 1 else [])]
    quiet = given
    for points, known in trials:
        began, before = time.perf_counter(), box.evaluations
        box.check_repeatable(points, known)
        quiet = quiet or _warn_if_slow(
            time.perf_counter() - began, box.evaluations - before, budget
        )
    return budget, notes


def _warn_if_slow(seconds: float, evaluations: int, budget: int) -> bool:
    """Log a default budget that would take long. The clock has no other effect."""
    expected = seconds / evaluations * budget
    if seconds < _LEAST_TIMED_SECONDS or expected < _LONG_SECONDS:
        return False
    logging.getLogger("rfcdesign").warning(
        f"The default budget of {budget:,} evaluations may take {expected / 60:,.0f} minutes with "
        'this function: give a smaller budget, or use method="chaos", which needs a few hundred.'
    )
    return True


def _verify(
    function: Function,
    variables: Variables,
    target: Indices,
    groups: Groups,
    interactions: bool,
    tolerance: float,
    budget: int,
    seed: int,
) -> Report:
    """The verdict, and with it the interactions that the target does not name."""
    if verification.covers_every_subset(target, budget):
        search = Search((), 0, ())
    elif not interactions:
        search = estimation.NO_SEARCH
    else:
        spare = min(budget // 2, budget - verification.least_budget(len(variables), len(groups)))
        search = estimation.search_within(function, variables, len(groups), spare, seed)
    left = budget - search.evaluations
    report = verification.verify_function(
        function, variables, target, tolerance, left, seed, groups, search.subsets
    )
    unchecked = search.unsearched + report.unchecked
    return replace(estimation.add_evaluations(report, search.evaluations), unchecked=unchecked)


def _check_resolution(report: Report) -> None:
    step = float(np.spacing(abs(report.mean)))
    if 0 < math.sqrt(report.variance) < _LEAST_STEPS * step:
        raise RfcError(
            f"the function stays within a few rounding steps of {report.mean!r}, so its indices "
            "would be those of the rounding: remove the offset, or check its inputs and bounds"
        )


def _by_chaos(
    box: BlackBox,
    variables: Variables,
    target: Target | None,
    groups: Groups,
    tolerance: float,
    budget: int | None,
    seed: int,
) -> Report:
    from rfcdesign.sensitivity.runs.analysis import analyze_runs
    from rfcdesign.sensitivity.runs.latin_hypercube import designed_runs, keeping_runs

    x, y, spent = designed_runs(box, variables, budget, seed)
    grouped = replace(variables, groups=tuple(groups.items()))
    # No value is taken for a code of failure, since a refusal would lose the runs.
    with keeping_runs(x, y):
        report = analyze_runs(
            x, y, variables=grouped, failed=(), target=target, tolerance=tolerance, seed=seed
        )
    return replace(cast(Report, report), evaluations=spent)
