"""Black-box verification of a function against a target."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, positive_number, whole_number
from rfcdesign.core.indices import Indices
from rfcdesign.core.streams import checked_seed
from rfcdesign.core.subsets import Axes
from rfcdesign.problems.problem import Problem
from rfcdesign.sensitivity.claims import Claim, Implied, as_claimed, plan_claims
from rfcdesign.sensitivity.report import Check, Report, Verdict
from rfcdesign.sensitivity.sampling.estimators import REPLICATES, prefers_walsh
from rfcdesign.sensitivity.sampling.heavy_tails import Cautious, CautiousContrasts, CautiousWalsh
from rfcdesign.sensitivity.sampling.salib_check import MOST_VARIABLES, salib_check, salib_rows
from rfcdesign.sensitivity.sampling.statistics import (
    Statistic,
    first_and_total,
    interval,
    resolvable,
)
from rfcdesign.sensitivity.verdict import FAIL_LEVEL, decide, overall
from rfcdesign.targets.target import as_target
from rfcdesign.variables.variables import Variables

BUDGET = 100_000_000
# A statistic is worth starting on only if the budget has this many rows for it per replicate.
_LEAST_ROWS = 32


def verify(
    problem: Problem,
    *,
    target: Any = None,
    tolerance: float = 0.01,
    budget: int = BUDGET,
    seed: int = 0,
) -> Report:
    """Check a problem's indices by sampling alone, against its own target or another.

    A composed problem has no target, and is held to the indices that it reports. The sample
    doubles until the verdict is "pass" or "fail", or until `budget` evaluations are spent.
    """
    if not isinstance(problem, Problem):
        raise RfcError(
            f"verify was given a {type(problem).__name__}: give a Problem, from design or load; "
            "for any other function use analyze(function, variables, target=...)"
        )
    variables = problem.definition.variables
    claimed = problem.indices if problem.target is None else problem.target.indices
    if target is not None and (target := as_target(target, variables.names)) != problem.target:
        claimed = as_claimed(target, variables)
    return verdict_on(problem, variables, claimed, problem.indices, tolerance, budget, seed)


def least_budget(n: int) -> int:
    """The fewest evaluations with which a verdict on n variables is attempted."""
    return 4 * REPLICATES * (2 * n + 4)


def covers_every_subset(target: Indices, budget: int) -> bool:
    """Whether a verdict on this target estimates all subsets, named or not."""
    n, most_mixes = len(target.names), budget // (_LEAST_ROWS * REPLICATES)
    return prefers_walsh(n, resolvable(target.shares)) and 2**n <= max(most_mixes, 2 * n + 2)


def verdict_on(
    function: Callable[[Floats], Any],
    variables: Variables,
    target: Indices,
    realised: Indices | None,
    tolerance: float,
    budget: int,
    seed: int,
    also: Sequence[Axes] = (),
) -> Report:
    """The report on any function of points (N, n). `realised` is only copied into it.

    The subsets in `also` are estimated but not judged.
    """
    n, seed = len(variables), checked_seed(seed)
    tolerance = positive_number("tolerance", tolerance, most=0.5)
    budget = whole_number("budget", budget, least=least_budget(n))
    salib_cost = salib_rows(n) * (n + 2)
    with_salib = n <= MOST_VARIABLES and 4 * salib_cost <= budget
    most_mixes = budget // (_LEAST_ROWS * REPLICATES)
    everything = covers_every_subset(target, budget)
    kind = CautiousWalsh if everything else CautiousContrasts
    estimator = kind(function, variables, seed, REPLICATES)
    direct = resolvable(target.shares)
    claims, unchecked = plan_claims(target, tolerance, None if everything else most_mixes, direct)
    targets = list(map(Implied(target), claims))

    def undecided() -> list[Statistic]:
        if not estimator.evaluations:
            shown = first_and_total(n) + [Statistic("subset", axes) for axes in also]
            return shown + [s for claim in claims for s in claim.statistics]
        verdicts = _judge(estimator, claims, targets)[-1]
        pending = (c for c, v in zip(claims, verdicts, strict=True) if v == "inconclusive")
        return [] if "fail" in verdicts else [s for claim in pending for s in claim.statistics]

    estimator.refine(undecided, budget - with_salib * salib_cost)
    estimates, lows, highs, verdicts = _judge(estimator, claims, targets)
    own = map(Implied(realised), claims) if realised is not None else [math.nan] * len(claims)
    checks = tuple(
        Check(c.kind, variables.named(c.axes), c.label, wanted, c.tolerance, *found)
        for c, wanted, *found in zip(
            claims, targets, estimates, lows, highs, verdicts, own, strict=True
        )
    )
    indices = estimator.indices()
    salib = None
    if with_salib:
        salib = salib_check(function, variables, indices, tolerance, FAIL_LEVEL, seed)
    if salib is None:
        limit = f"it runs on up to {MOST_VARIABLES} variables, with a quarter of the budget at most"
        unchecked.append(f"SALib gave no second opinion: {limit}.")
    verdict = "fail" if salib and salib.disagreements else overall(verdicts)
    notes = salib.disagreements if salib else ()
    if verdict == "inconclusive":
        notes += ("The budget ran out first: raise the budget or the tolerance.",)
    return Report(
        method="sampling",
        variables=variables,
        indices=indices,
        mean=estimator.mean,
        variance=estimator.variance,
        evaluations=estimator.evaluations + with_salib * salib_cost,
        seed=seed,
        verdict=verdict,
        target=target,
        realised=realised,
        checks=checks,
        salib=salib,
        stages=tuple(estimator.stages),
        unchecked=tuple(unchecked),
        notes=notes,
        settings={"tolerance": tolerance, "budget": budget},
    )


def _judge(
    estimator: Cautious, claims: Sequence[Claim], targets: Sequence[float]
) -> tuple[list[float], list[float], list[float], list[Verdict]]:
    """Per claim: the estimate, the ends of its interval, and the verdict."""
    statistics = list(dict.fromkeys(s for claim in claims for s in claim.statistics))
    rows = dict(zip(statistics, estimator.samples(statistics), strict=True))
    samples = np.array([c.of_sum(sum(rows[s] for s in c.statistics)) for c in claims])
    weakest = [min(claim.statistics, key=estimator.rows) for claim in claims]
    decisions = decide(
        targets,
        [claim.tolerance for claim in claims],
        lambda level: estimator.widened(weakest, np.column_stack(interval(samples, level))),
    )
    lows, highs, verdicts = map(list, zip(*decisions, strict=True))
    return samples.mean(axis=1).tolist(), lows, highs, verdicts
