"""Black-box verification of a function against a target."""

import math
from collections.abc import Sequence
from typing import overload

from rfcdesign.core import progress
from rfcdesign.core.errors import RfcError, positive_number, whole_number
from rfcdesign.core.functions import Function
from rfcdesign.core.indices import Indices
from rfcdesign.core.streams import checked_seed
from rfcdesign.core.subsets import Axes
from rfcdesign.problems.problem import Problem
from rfcdesign.problems.systems.system import System
from rfcdesign.sensitivity.black_box import BlackBox, refuse_noisy
from rfcdesign.sensitivity.claims import as_claimed, large_variables, plan_claims
from rfcdesign.sensitivity.groups import Groups
from rfcdesign.sensitivity.report import Check, MultiReport, Report
from rfcdesign.sensitivity.sampling import dependent
from rfcdesign.sensitivity.sampling.checks import LEAST_ROWS, Checker, Sampled, affordable_subsets
from rfcdesign.sensitivity.sampling.estimators import (
    REPLICATES,
    ContrastEstimator,
    WalshEstimator,
    prefers_walsh,
)
from rfcdesign.sensitivity.sampling.high_order import Brackets
from rfcdesign.sensitivity.sampling.replicates import SAMPLING, Schedule, stated_indices
from rfcdesign.sensitivity.sampling.salib_check import MOST_VARIABLES, salib_check, salib_rows
from rfcdesign.sensitivity.sampling.statistics import (
    Statistic,
    first_and_total,
    of_groups,
    resolvable,
)
from rfcdesign.sensitivity.sampling.systems import verify_jointly
from rfcdesign.sensitivity.shapley_claims import claimed_effects
from rfcdesign.sensitivity.verdict import FAIL_LEVEL, overall
from rfcdesign.targets.target import TargetLike, as_target
from rfcdesign.variables.variables import Variables

BUDGET = 400_000_000
# Corrected for thousands of checks, Student's interval is an eighth narrower with so many.
_MANY_REPLICATES = 128
_SCHEDULE = Schedule(growth=0.5, screened=2**21)


@overload
def verify(
    problem: Problem,
    *,
    target: "TargetLike | None" = ...,
    tolerance: float = ...,
    budget: int = ...,
    seed: int = ...,
) -> Report: ...
@overload
def verify(
    problem: System, *, tolerance: float = ..., budget: int = ..., seed: int = ...
) -> MultiReport: ...
def verify(
    problem: Problem | System,
    *,
    target: "TargetLike | None" = None,
    tolerance: float = 0.01,
    budget: int = BUDGET,
    seed: int = 0,
) -> Report | MultiReport:
    """Check a problem's or a system's Sobol indices by sampling it as a black box.

    The sample grows until the verdict is "pass" or "fail". A "pass" bounds the share of every
    subset, listed or not, to within `tolerance` of the target. What cannot be bounded within the
    budget is "inconclusive". Under a copula, the verdict is on each input's Shapley effect.

    Of a system, each response is checked in that way. One more sample, of all responses together,
    checks the correlations and the feasible share that it states, to within `tolerance`; a small
    share to within 25 tolerances of itself, which is a quarter by default.

    Args:
        problem: A problem or system, as from `design`, `design_system` or `load`. For any other
            function, use `analyze` with a `target`.
        target: The shares to check against: a `Target`, or a mapping from subsets to shares. By
            default the problem's own target or, if it has none, the indices that it reports. A
            system takes none.
        tolerance: How far a share may be from its target, above 0 and at most 0.5.
        budget: The most evaluations to spend: of a system, on each response and on all together.
        seed: The seed of the sample. The report depends on the arguments alone.

    Returns:
        A `Report`. Its `verdict` is "pass", "fail" or "inconclusive", `checks` has each estimate
        with its interval, and `unchecked` says what the verdict does not cover. For a system, a
        `MultiReport` with such a report for each response, and a `verdict` on everything.

    Raises:
        RfcError: If an argument is not valid, or the budget is below the least for a verdict.

    Examples:
        >>> import rfcdesign as rfc
        >>> problem = rfc.design({"x1": 0.6, "x1,x2": 0.4})
        >>> rfc.verify(problem).verdict
        'pass'
        >>> report = rfc.verify(problem, target={"x1": 0.5, "x1,x2": 0.5})
        >>> report.verdict, report.checks[0].label, round(report.checks[0].estimate, 2)
        ('fail', 'x1', 0.6)
        >>> system = rfc.design_system({"a": {"x1": 1}, "b": {"x1": 1}}, correlation={"a,b": 0.5})
        >>> report = rfc.verify(system, budget=500_000)
        >>> report.verdict, report["a"].verdict, round(report.checks[0].estimate, 1)
        ('pass', 'pass', 0.5)
    """
    refuse_noisy(problem, "verify(noisy.exact)")
    if isinstance(problem, System):
        if target is not None:
            raise RfcError(
                "a system has a target for each response: leave out target, or check one "
                "response against it, as in verify(system[name], target=...)"
            )
        reports = {}
        with progress.task("Verifying", len(problem.responses) + 1) as advance:
            for name in problem.responses:
                reports[name] = verify(problem[name], tolerance=tolerance, budget=budget, seed=seed)
                advance(1)
            seed = checked_seed(seed)
            return verify_jointly(problem, reports, float(tolerance), int(budget), seed)
    if not isinstance(problem, Problem):
        raise RfcError(
            f"verify was given a {type(problem).__name__}: give a Problem or a System; "
            "for any other function use analyze(function, variables, target=...)"
        )
    variables = problem.definition.variables
    tolerance, seed = positive_number("tolerance", tolerance, most=0.5), checked_seed(seed)
    if variables.copula:
        return _verify_dependent(problem, target, tolerance, budget, seed)
    claimed = problem.indices if problem.target is None else problem.target.indices
    if target is not None and (given := as_target(target, variables.names)) != problem.target:
        claimed = as_claimed(given, variables)
    budget = whole_number("budget", budget, least=least_budget(len(variables), 0))
    with progress.task(SAMPLING, budget):
        return verify_function(problem, variables, claimed, tolerance, budget, seed, {})


def _verify_dependent(
    problem: Problem, target: "TargetLike | None", tolerance: float, budget: int, seed: int
) -> Report:
    variables = problem.definition.variables
    wanted = problem.target if target is None else as_target(target, variables.names)
    claimed = problem.indices if wanted is None else claimed_effects(wanted, variables, problem)
    budget = whole_number("budget", budget, least=dependent.least_budget(variables))
    box = BlackBox(problem, variables, vectorized=True)
    box.trust()
    return dependent.DependentSampling(box, variables, {}, budget, seed).judge(claimed, tolerance)


def least_budget(n: int, groups: int) -> int:
    """The fewest evaluations with which a verdict on n variables is attempted."""
    return 4 * REPLICATES * (2 * (n + groups) + 4)


def covers_every_subset(target: Indices, budget: int) -> bool:
    """Whether a verdict on this target estimates all subsets, named or not."""
    n, most_mixes = len(target.names), budget // (LEAST_ROWS * REPLICATES)
    if 2**n > max(most_mixes, 2 * n + 2):
        return False
    brackets = Brackets(target.shares, target.total, 1.0)
    high = target.shares.keys() - resolvable(target.shares)
    return not any(map(brackets, high)) and prefers_walsh(n, target.shares)


def verify_function(
    function: Function,
    variables: Variables,
    target: Indices,
    tolerance: float,
    budget: int,
    seed: int,
    groups: Groups,
    also: Sequence[Axes] = (),
) -> Report:
    """The report on any function of points (N, n).

    The `groups`, and the subsets in `also`, are estimated but not judged.
    """
    n = len(variables)
    salib_cost = salib_rows(n) * (n + 2)
    with_salib = n <= MOST_VARIABLES and 4 * salib_cost <= budget
    everything = covers_every_subset(target, budget)
    kind = WalshEstimator if everything else ContrastEstimator
    # Where the totals bound every share, subsets count only in sums, for which few rows do.
    replicates, schedule = REPLICATES, _SCHEDULE
    if not large_variables(target, tolerance):
        many = budget >= _MANY_REPLICATES * least_budget(n, len(groups))
        replicates = _MANY_REPLICATES if many else REPLICATES
        schedule = _SCHEDULE._replace(first_rows=1 if many else 2)
    estimator = kind(function, variables, seed, replicates)
    sampled: Sampled = dict.fromkeys(target.shares)
    if not everything:
        sampled = affordable_subsets(target, tolerance, budget // (LEAST_ROWS * REPLICATES))
    high = [axes for axes, bracket in sampled.items() if bracket]
    claims, unchecked = plan_claims(target, tolerance, sampled, high)
    checker = Checker(claims, target, sampled)
    shown = first_and_total(n) + [Statistic("subset", axes) for axes in also]
    first = [*shown, *of_groups(groups.values()), *checker.quantities]
    estimator.refine(first, checker.undecided, budget - with_salib * salib_cost, schedule)
    realised, indices = stated_indices(function, variables), estimator.indices()
    checks = checker.checks(estimator, realised)
    notes = estimator.notes()
    if overall(check.verdict for check in checks) == "inconclusive":
        notes.append("The budget ran out first: raise the budget or the tolerance.")
    for check, note in _unbounded(target, sampled, tolerance):
        checks.append(check)
        notes.append(note)
    salib = None
    if with_salib:
        salib = salib_check(function, variables, indices, tolerance, FAIL_LEVEL, seed)
    if salib is None:
        limit = f"it runs on up to {MOST_VARIABLES} variables, with a quarter of the budget at most"
        unchecked.append(f"SALib gave no second opinion: {limit}.")
    disagreements = salib.disagreements if salib else ()
    return Report(
        method="sampling",
        variables=variables,
        indices=indices,
        groups=estimator.group_indices(groups),
        mean=estimator.mean,
        variance=estimator.variance,
        evaluations=estimator.evaluations + with_salib * salib_cost,
        seed=seed,
        verdict="fail" if disagreements else overall(check.verdict for check in checks),
        target=target,
        realised=realised,
        checks=tuple(checks),
        salib=salib,
        stages=tuple(estimator.stages),
        unchecked=(*unchecked, estimator.missed_region()),
        notes=(*disagreements, *notes),
        settings={"tolerance": tolerance, "budget": budget},
    )


def _unbounded(target: Indices, sampled: Sampled, tolerance: float) -> list[tuple[Check, str]]:
    """An inconclusive check, with its note, for claimed shares that no other check bounds."""
    large, found = large_variables(target, tolerance), []
    left_out = [u for u in target.shares if u not in sampled and not large.isdisjoint(u)]
    if left_out:
        text, share = f"{len(left_out):,} subsets not sampled", sum(map(target.share, left_out))
        found.append((text, share, "Some subsets did not fit the budget: raise it."))
    if spreads := [spread for spread in target.spreads if not large.isdisjoint(spread.axes)]:
        note = (
            "A raw field of high order spreads its variance over all the subsets of its variables, "
            "and no budget can bound each of their shares."
        )
        found.append(("subsets of raw fields", sum(spread.sum() for spread in spreads), note))
    return [
        (Check("outside", (), text, share, tolerance, math.nan, 0.0, 1.0, "inconclusive"), note)
        for text, share, note in found
    ]
