"""`analyze`: the Sobol indices of any function, by the route and within the budget asked for."""

import logging
import time
from dataclasses import replace
from typing import Any, Literal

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
from rfcdesign.problems.designed import DesignedFunction
from rfcdesign.problems.noise import Noisy
from rfcdesign.sensitivity import routes
from rfcdesign.sensitivity.black_box import TRIAL_POINTS, BlackBox, refuse_noisy
from rfcdesign.sensitivity.groups import GroupsLike, as_groups
from rfcdesign.sensitivity.report import Report
from rfcdesign.sensitivity.routes import Request
from rfcdesign.sensitivity.runs.latin_hypercube import most_runs
from rfcdesign.sensitivity.sampling.replicates import SAMPLING, stated_indices
from rfcdesign.targets.target import TargetLike, as_target
from rfcdesign.variables.copula import CopulaLike
from rfcdesign.variables.variables import Variables, VariablesLike, joint_variables

BUDGET = 20_000_000
ONE_POINT_BUDGET = 500_000
_TRIAL_EVALUATIONS = 3 * TRIAL_POINTS - 1  # in both forms, and all but one point again
_MOST_REPEATS = 256
_LEAST_TIMED_SECONDS = 0.1
_LONG_SECONDS = 600


def analyze(
    function: Function,
    variables: "VariablesLike | None" = None,
    *,
    copula: "CopulaLike | None" = None,
    target: "TargetLike | None" = None,
    groups: GroupsLike | None = None,
    seed: int = 0,
    budget: float | None = None,
    method: Literal["auto", "sampling", "chaos"] = "auto",
    vectorized: bool | None = None,
    interactions: bool = True,
    precision: float = 0.002,
    tolerance: float = 0.01,
) -> Any:
    """Estimate a function's first-order and total indices, and the interactions that matter.

    Args:
        function: A problem, a system, a `Program`, or a function that takes points (N, n) and
            returns N values. Several outputs come as an array (N, m), a mapping or a data frame. A
            function that takes one point (n,) is called point by point. A categorical variable
            arrives as the place of its level, from 0.
        variables: A count, names, bounds (n, 2), distributions, or a SALib problem or parameter
            file. A `Problem` has its own.
        copula: The correlations of the inputs' normal scores, as in `design`. The report then has
            Shapley effects in place of interactions, and a `target` gives each input's effect.
        target: Shares to give a verdict on, as in `verify`. Sampling then stops when the verdict
            is clear.
        groups: A mapping from each group's name to its variables. Groups may overlap. By default
            those of the SALib problem in `variables`, if it has any.
        seed: The seed of the sample. The report depends on the arguments alone.
        budget: The most evaluations to spend. By default 20,000,000 divided by the number of
            outputs, at most 500,000 for a function of one point, or a few hundred with "chaos".
        method: "auto" samples the function, or uses the emulator alone where a small budget is
            better spent so. "sampling" always samples. "chaos" always fits the emulator to
            `budget` runs, which allows for noise, and takes NaN or infinity for a failed run.
        vectorized: True if the function takes points (N, n), and False if it takes one point.
            None tries them in that order.
        interactions: Whether to search for interactions.
        precision: Sampling stops when every 95% interval is this close to its estimate. With 0 it
            spends the budget.
        tolerance: How far a share may be from the `target`, above 0 and at most 0.5.

    Returns:
        A `Report`. `indices` has the estimates with their intervals, `groups` the first-order and
        total index of each group, and `unchecked` what the sample could have missed. For several
        outputs it is a `MultiReport`, whose `aggregate` has the indices of all of them together.

    Raises:
        RfcError: If an argument is not valid, the budget is too small, or the function is
            constant, random or not finite. The function's own exceptions pass unchanged.

    Notes:
        Interactions are searched for only if there is one output, and only where the total indices
        show some that the fitted polynomial lacks. The search goes up to order 6, and down to
        shares of 0.001, or of 0.1 / n if that is less.

        The function gets a copy of the points, so it may change them. Only in the first call does
        an `IndexError`, `TypeError` or `ValueError` from it lead to a try with one point. Up to 256
        points are repeated to see whether it is random, so noise in a smaller corner can escape.

        Under a copula, some inputs are drawn given the others. Up to 7 inputs, this is done for
        every subset. With more, each row of the sample takes the inputs in a random order and in
        its reverse, at 4n evaluations. A budget too small for 256 rows goes to the emulator.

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
    inputs = inputs.with_copula(copula)
    one_of("method", method, ("auto", "sampling", "chaos"))
    if not 0 <= finite_number("precision", precision) <= 0.5:
        raise RfcError(f"precision is {precision!r}: give a number from 0 to 0.5")
    request = Request(
        function=function,
        variables=inputs,
        groups=as_groups(groups, inputs),
        target=None if target is None else as_target(target, inputs.names),
        seed=streams.checked_seed(seed),
        interactions=true_or_false("interactions", interactions),
        precision=precision,
        tolerance=positive_number("tolerance", tolerance, most=0.5),
    )
    vectorized = None if vectorized is None else true_or_false("vectorized", vectorized)
    budget = None if budget is None else whole_number("budget", budget, least=1)
    least = request.least_budget + _TRIAL_EVALUATIONS
    too_small = budget is not None and budget < least
    if too_small and method == "sampling":
        raise RfcError(
            f"budget is {budget:,}: sampling takes at least {least:,} evaluations here; leave out "
            "method, so that the emulator can stand in"
        )
    emulated = too_small or method == "chaos" or (method == "auto" and isinstance(function, Noisy))
    function = on_variables(function, inputs)
    box = BlackBox(function, inputs, vectorized, may_fail=emulated)
    notes = []
    if emulated:
        if budget and method == "auto" and too_small:
            budget = min(budget, most_runs(len(inputs)))
            notes.append(
                f"Sampling would take at least {least:,} evaluations, so the indices come from "
                "the emulator alone."
            )
        result, budget = routes.by_emulator(box, request, budget)
    else:
        refuse_noisy(
            function, "analyze(noisy.exact), or the default method, which allows for noise"
        )
        budget, notes = _try(box, function, request, budget)
        with progress.task(SAMPLING, budget - box.evaluations) as advance:
            if inputs.copula:
                result = routes.under_copula(box, request, budget)
            elif request.target is None:
                result = routes.by_sampling(box, request, budget, advance, method == "auto")
            else:
                result = routes.with_verdict(box, request, budget)
    if vectorized is None and not box.vectorized:
        notes.append("The function does not take an array of points, so it got one at a time.")

    def finished(report: Report) -> Report:
        return replace(
            report,
            realised=stated_indices(function, inputs),
            notes=(*report.notes, *notes),
            settings={**report.settings, "budget": budget, "vectorized": str(vectorized)},
        )

    return result.map(finished)


def _inputs(function: object, variables: "VariablesLike | None") -> Variables:
    if not callable(function):
        raise RfcError(
            f"analyze was given {function!r:.60}: give a function or a Problem; "
            "for a table of runs use analyze_runs(X, y), and for a saved problem load(path)"
        )
    if not isinstance(function, DesignedFunction):
        if variables is None:
            raise RfcError(
                "analyze needs the function's variables: give a count, or bounds such as "
                "{'a': (0, 1), 'b': (-5, 5)}"
            )
        return joint_variables(variables)
    stated = joint_variables(function.variables)
    given = stated if variables is None else joint_variables(variables)
    if len(given) != len(stated):
        raise RfcError(f"the problem has {len(stated)} variables, not {len(given)}: leave them out")
    # A count, or the problem's own names, say nothing against its distributions.
    unstated = isinstance(variables, int) or (
        isinstance(variables, list | tuple) and tuple(map(str, variables)) == stated.names
    )
    return stated if unstated else given


def _try(
    box: BlackBox, function: object, request: Request, budget: int | None
) -> tuple[int, list[str]]:
    """Try the function's form and whether its values repeat, and settle the budget."""
    variables, least, seed = request.variables, request.least_budget, request.seed
    n, minimum = len(variables), least + _TRIAL_EVALUATIONS
    if isinstance(function, DesignedFunction):
        box.trust()
        return budget or max(BUDGET // box.width, 4 * least), []
    u = streams.generator(seed, "trial").random((TRIAL_POINTS + _MOST_REPEATS, n))
    x = variables.from_independent(u.clip(2.0**-53))
    y = box.start(x)
    notes, given = [], budget is not None
    if budget is None:
        budget = max(
            min(BUDGET // box.width, BUDGET if box.vectorized else ONE_POINT_BUDGET), 4 * least
        )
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
        "this function: give a smaller budget. A few hundred do for a smooth function."
    )
    return True
