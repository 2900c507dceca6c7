"""`analyze`: the Sobol indices of any function, by the route and within the budget asked for."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, one_of, positive_number, whole_number
from rfcdesign.core.indices import Indices
from rfcdesign.problems.problem import Problem
from rfcdesign.sensitivity.black_box import TRIAL_POINTS, BlackBox
from rfcdesign.sensitivity.claims import as_claimed
from rfcdesign.sensitivity.report import Report
from rfcdesign.sensitivity.sampling import estimation, verification
from rfcdesign.sensitivity.sampling.interactions import Search
from rfcdesign.targets.target import as_target
from rfcdesign.variables.variables import Variables, as_variables

BUDGET = 20_000_000
SLOW_BUDGET = 500_000  # for a function of one point, or one that is as slow
_SLOW_SECONDS = 5e-5  # per point, for up to 500 variables
_PATIENCE_SECONDS = 600  # a default budget that would take longer has to be asked for
_TRIAL_EVALUATIONS = 3 * TRIAL_POINTS - 1  # in both forms, and all but one point again
_MOST_REPEATS = 256
_TRIAL_SECONDS = 5
_LEAST_STEPS = 16  # of rounding, in a standard deviation; rounding then has 0.0003 of the variance


def analyze(
    function: Callable[[Floats], Any],
    variables: Any = None,
    *,
    target: Any = None,
    seed: int = 0,
    budget: float | None = None,
    method: str = "sampling",
    vectorized: bool | None = None,
    interactions: bool = True,
    precision: float = 0.002,
    tolerance: float = 0.01,
) -> Report:
    """First-order and total indices of a function, and the interactions that matter.

    `function` takes points (N, n) and returns N values. One that cannot is called point by
    point; `vectorized` says which it is in advance. `variables` may be left out for a `Problem`.

    Sampling stops when every 95% interval is within `precision` of its estimate (0 for never),
    or with a `target` when the verdict at `tolerance` is clear, and never passes `budget`
    evaluations. `interactions=False` leaves out the search. For a smooth but expensive function,
    `method="chaos"` fits a polynomial to `budget` runs instead.
    """
    inputs = _inputs(function, variables)
    method, seed = one_of("method", method, ("sampling", "chaos")), streams.checked_seed(seed)
    tolerance = positive_number("tolerance", tolerance, most=0.5)
    if not 0 <= finite_number("precision", precision) <= 0.5:
        raise RfcError(f"precision is {precision!r}: give a number from 0 to 0.5")
    for name, flag in (("vectorized", vectorized or False), ("interactions", interactions)):
        if not isinstance(flag, bool):
            raise RfcError(f"{name} is {flag!r}: give True or False")
    budget = None if budget is None else whole_number("budget", budget, least=1)
    claimed = None
    if target is not None:
        target = as_target(target, inputs.names)
        claimed = as_claimed(target, inputs)
    box = BlackBox(function, inputs, vectorized)
    notes: list[str] = []
    if method == "chaos":
        report = _by_chaos(box, inputs, target, tolerance, budget, seed)
        budget = report.evaluations
    else:
        least = estimation.least_budget(inputs)
        least = verification.least_budget(len(inputs)) if target is not None else least
        budget, notes = _prepare(box, function, inputs, budget, least, seed)
        left = budget - box.evaluations
        called = function if box.vectorized else box
        if claimed is None:
            options: dict[str, Any] = {"interactions": interactions, "precision": precision}
            report = estimation.estimate_indices(called, inputs, budget=left, seed=seed, **options)
        else:
            report = _judged(called, inputs, claimed, interactions, tolerance, left, seed)
        notes += target.notes if target else ()
        _check_resolution(report)
        settings = {**report.settings, "interactions": str(interactions)}
        report = replace(estimation.after(report, box.evaluations), settings=settings)
    if vectorized is None and not box.vectorized:
        notes.append("The function does not take an array of points, so it got one at a time.")
    return replace(
        report,
        realised=_realised(function, inputs),
        notes=(*report.notes, *notes),
        settings={**report.settings, "budget": budget, "vectorized": str(vectorized)},
    )


def _inputs(function: object, variables: Any) -> Variables:
    if not callable(function):
        raise RfcError(
            f"analyze was given {function!r:.60}: give a function or a Problem; "
            "for a table of runs use analyze_runs(X, y), and for a saved problem load(path)"
        )
    if variables is None and not isinstance(function, Problem):
        raise RfcError(
            "analyze needs the function's variables: give a count, or bounds such as "
            "{'a': (0, 1), 'b': (-5, 5)}"
        )
    if not isinstance(function, Problem):
        return as_variables(variables)
    own = function.definition.variables
    given = own if variables is None else as_variables(variables)
    if len(given) != len(own):
        raise RfcError(f"the problem has {len(own)} variables, not {len(given)}: leave them out")
    # A count, or the problem's own names, say nothing against its distributions.
    unstated = isinstance(variables, int) or (
        isinstance(variables, list | tuple) and tuple(map(str, variables)) == own.names
    )
    return own if unstated else given


def _realised(function: object, variables: Variables) -> Indices | None:
    """What a problem says of itself, which holds only under its own distributions."""
    if isinstance(function, Problem) and variables == function.definition.variables:
        return function.indices
    return None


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
    box.check_repeatable(x[: len(y)], y)
    slow_budget = max(SLOW_BUDGET, 4 * least)
    # Noise may be rare, or lie in one corner. Up to 1% of the budget looks for it, and times the
    # function better than the first few points could.
    repeats = min(((budget or slow_budget) - minimum) // 200, _MOST_REPEATS)
    if budget is None and box.seconds * repeats > _TRIAL_SECONDS:
        repeats = int(_TRIAL_SECONDS / box.seconds)
    if repeats > 1:
        box.check_repeatable(x[-repeats:])
    if budget is None and box.seconds * slow_budget > _PATIENCE_SECONDS:
        raise RfcError(
            f"the function takes {box.seconds:.2g} s per point, so the default of {slow_budget:,} "
            f"evaluations would take {box.seconds * slow_budget / 60:,.0f} minutes: give a budget "
            f'of at least {minimum:,}, or use method="chaos", which needs a few hundred runs'
        )
    if budget is not None:
        return budget, []
    if box.vectorized and box.seconds < _SLOW_SECONDS * max(1, n / 500):
        return max(BUDGET, 4 * least), []
    cause = "is slow" if box.vectorized else "takes one point at a time"
    return slow_budget, [f"The function {cause}, so the default budget is {slow_budget:,}."]


def _judged(
    function: Callable[[Floats], Any],
    variables: Variables,
    target: Indices,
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
        spare = min(budget // 2, budget - verification.least_budget(len(variables)))
        search = estimation.search_within(function, variables, spare, seed)
    realised, left = _realised(function, variables), budget - search.evaluations
    report = verification.verdict_on(
        function, variables, target, realised, tolerance, left, seed, search.subsets
    )
    unchecked = report.unchecked + search.unsearched
    return replace(estimation.after(report, search.evaluations), unchecked=unchecked)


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
    target: Any,
    tolerance: float,
    budget: int | None,
    seed: int,
) -> Report:
    from rfcdesign.sensitivity.runs.analysis import analyze_runs
    from rfcdesign.sensitivity.runs.latin_hypercube import designed_runs

    x, y, spent = designed_runs(box, variables, budget, seed)
    report = analyze_runs(x, y, variables=variables, target=target, tolerance=tolerance, seed=seed)
    return replace(report, evaluations=spent)
