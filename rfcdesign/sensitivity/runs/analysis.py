"""`analyze_runs`: the Sobol indices of a table of runs, and the verdict on a target."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from rfcdesign.core import parallel
from rfcdesign.core.arrays import frozen
from rfcdesign.core.errors import RfcError, abridged, positive_number
from rfcdesign.core.indices import Indices
from rfcdesign.core.streams import checked_seed
from rfcdesign.emulator.emulator import fit_emulator, independent_runs
from rfcdesign.sensitivity.claims import Claim, Implied, as_claimed, plan_claims
from rfcdesign.sensitivity.groups import Groups, GroupsLike, as_groups
from rfcdesign.sensitivity.report import Check, Fit, MultiReport, Predictions, Report, Verdict
from rfcdesign.sensitivity.runs.dependent_estimates import DependentEstimates
from rfcdesign.sensitivity.runs.estimates import RunEstimates
from rfcdesign.sensitivity.runs.failures import FailureCodes
from rfcdesign.sensitivity.runs.intervals import IndexSum
from rfcdesign.sensitivity.runs.preparation import (
    Runs,
    RunTable,
    UnusableOutputError,
    prepare_table,
)
from rfcdesign.sensitivity.runs.tables import TableLike
from rfcdesign.sensitivity.shapley_claims import ONLY_SHAPLEY, claimed_effects, shapley_checks
from rfcdesign.sensitivity.verdict import decide, overall
from rfcdesign.targets.target import Target, TargetLike, as_target
from rfcdesign.variables.variables import VariablesLike

_WORTH_WORKERS = 50_000  # runs times inputs, over all outputs
_TOO_WIDE = "The intervals are too wide to decide: add runs, or raise the tolerance."

_Result = TypeVar("_Result")


def analyze_runs(
    X: TableLike,
    y: TableLike,
    *,
    variables: VariablesLike | None = None,
    groups: GroupsLike | None = None,
    failed: FailureCodes = None,
    target: TargetLike | None = None,
    tolerance: float = 0.01,
    allow_dependent: bool = False,
    seed: int = 0,
) -> Report | MultiReport:
    """Estimate Sobol indices from runs that you already have, by an emulator.

    The emulator averages a sparse polynomial and a Gaussian process.

    A Saltelli design is recognised, and gets the direct estimators where they are more precise.

    Dependent inputs fall into independent blocks, whose indices are in the report's `groups`.
    Where a Gaussian copula fits the runs, each input also gets its Shapley effect.

    Args:
        X: The inputs (N, n): an array, a data frame, or a mapping from name to column. A column
            of text is a categorical input.
        y: One output (N,), or several (N, m) in any form that `X` may have. NaN, an empty cell or
            a word marks a failed run.
        variables: Bounds or distributions, matched to named columns by name and to others by
            place. An input without one has the levels of its runs, as often as each was run, if
            they are few. Otherwise it is uniform on the range of its runs.
        groups: A mapping from each group's name to its variables. By default those of the SALib
            problem in `variables`, if it has any.
        failed: The numbers that stand for a failed run, such as -1; or [] if none does.
            Unless this is [], an output that seems to hold another such code is refused.
        target: Shares to give a verdict on, for one output.
        tolerance: How far a share may be from the `target`, above 0 and at most 0.5.
        allow_dependent: Whether to take dependent inputs as independent, which gives no verdict.
        seed: Picks the folds of the cross-validation.

    Returns:
        For one output a `Report`: `fit` says how well the runs are predicted, and `notes` what
        was assumed and left out. For several a `MultiReport`, with a report for each by its name.

    Raises:
        RfcError: If the runs are too few or lie outside `variables`, a category has under two runs,
            an output seems to hold a code for failed runs, or `read_runs` had to guess the inputs
            and some are dependent.

    Notes:
        With under 19 runs, noise can reach a Q2 of 0.8 by luck, so a usable fit needs more: 0.97 at
        10 runs. A subset without a term gives NaN, or 0 if one of its inputs has no term at all.

        `steel` and `STEEL` are one level, but symbols such as `CO` and `Co` are two. Levels that
        differ only in the seventh digit or later are one. A continuous input that was run at 7
        levels or fewer gives no verdict, because anything can lie between them.

        Repeated points are not merged if every combination of levels was run. Where 16 or more
        points were each run at several levels of the other inputs, such as every geometry in every
        material, a point's runs stay in one fold.

        A number seems to be a code for failed runs if it is round or often repeated, and its gap to
        the other values is wider than the stretch that holds the next 20 of them.

        A Saltelli design needs two continuous inputs to be recognised. If its values recur between
        base rows (unscrambled, or coarsely rounded), it must be in order. About 5,000 of its runs
        are fitted, with each base row in one fold. The intervals of Saltelli's and Jansen's
        estimators come from the jackknife, and each end moves out by the share of base rows that
        failed runs spoil. Past a quarter, only the fit is used.

        A correlation that a Sobol', Halton or Latin hypercube design can have by chance gets a
        note. The verdict is then inconclusive, unless you state those inputs' distributions and
        the runs fill them as evenly as such a design does.

        For dependent inputs, the intervals allow for the fitted correlations and distributions, by
        a bootstrap of the runs, and for the variance that the emulator misses. The bootstrap also
        lets all inputs that have an effect correlate weakly, since the runs cannot rule that out.
        Of an input without a stated distribution, `report.variables` holds only the range, although
        it is spread as in the runs. The notes list these inputs.

    Examples:
        >>> import numpy as np, rfcdesign as rfc
        >>> X = np.random.default_rng(0).random((50, 2))
        >>> report = rfc.analyze_runs(X, X[:, 0] + 2 * X[:, 1], variables=[(0, 1), (0, 1)])
        >>> report.indices.first.round(3).tolist(), report.fit.usable
        ([0.2, 0.8], True)
        >>> both = rfc.analyze_runs(X, {"sum": X.sum(axis=1), "gap": X[:, 0]}, variables=2)
        >>> both["sum"].indices.first.round(3).tolist()
        [0.5, 0.5]
    """
    seed, tolerance = checked_seed(seed), positive_number("tolerance", tolerance, most=0.5)
    table = prepare_table(
        X, y, variables=variables, failed=failed, allow_dependent=allow_dependent, in_blocks=True
    )
    return analyze_table(table, groups, target, tolerance, seed, allow_dependent)


def analyze_table(
    table: RunTable,
    groups: GroupsLike | None,
    target: TargetLike | None,
    tolerance: float,
    seed: int,
    allow_dependent: bool = False,
) -> Report | MultiReport:
    """`analyze_runs` of a prepared table."""
    settings: dict[str, float | str] = {"allow_dependent": str(allow_dependent)}
    if table.codes is not None:
        settings["failed"] = ",".join(f"{code:.15g}" for code in table.codes) or "none"
    if len(table.outputs) == 1:
        wanted = None if target is None else as_target(target, table.variables.names)
        return _report(table.runs(), groups, tolerance, seed, settings, wanted)
    if target is not None:
        raise RfcError(f"a target is for one output, and y has {len(table.outputs)}: choose one")
    analyse = partial(_report, groups=groups, tolerance=tolerance, seed=seed, settings=settings)
    reports, refused = for_each_output(analyse, table, "analysed")
    places = [place for place, name in enumerate(table.outputs) if name in reports]
    return MultiReport(reports, frozen(table.correlation[np.ix_(places, places)]), refused)


def for_each_output(
    function: Callable[[Runs], _Result], table: RunTable, done: str, shared_variables: bool = False
) -> tuple[dict[str, _Result], dict[str, str]]:
    """`function` of each output's runs by name, and the cause for each output that is unusable.

    The work goes to all cores if it outweighs starting the workers. `done` says what is done to
    an output, for the error that none could be.
    """
    names, refused, usable = list(map(str, table.outputs)), {}, {}
    for place, name in enumerate(names):
        try:
            usable[name] = table.runs(place, shared_variables=shared_variables)
        except UnusableOutputError as error:
            refused[name] = str(error)
    heavy = table.x.size * len(usable) > _WORTH_WORKERS
    attempt = partial(_attempt, function)
    outcomes = parallel.each(attempt, list(usable.values()), "Fitting the outputs", spread=heavy)
    results = {}
    for name, outcome in zip(usable, outcomes, strict=True):
        if isinstance(outcome, UnusableOutputError):
            refused[name] = str(outcome)
        else:
            results[name] = outcome
    if not results:
        raise RfcError(f"none of the outputs can be {done}; for {names[0]}, {refused[names[0]]}")
    return results, refused


def _attempt(function: Callable[[Runs], _Result], runs: Runs) -> _Result | UnusableOutputError:
    try:
        return function(runs)
    except UnusableOutputError as error:
        return error


def _report(
    runs: Runs,
    groups: GroupsLike | None,
    tolerance: float,
    seed: int,
    settings: dict[str, float | str],
    target: Target | None = None,
) -> Report:
    grouped = as_groups(groups, runs.variables)
    settings = settings | ({"output": runs.output} if runs.output else {})
    if target is not None:
        settings["tolerance"] = tolerance
    report_on = _dependent_report if runs.linked else _independent_report
    return replace(report_on(runs, grouped, target, tolerance, seed), settings=settings)


def _independent_report(
    runs: Runs, grouped: Groups, target: Target | None, tolerance: float, seed: int
) -> Report:
    claimed = None if target is None else as_claimed(target, runs.variables)
    emulator = fit_emulator(runs.variables, runs.x, runs.y, seed, runs.blocks)
    estimates = RunEstimates(runs, emulator, grouped)
    direct = estimates.direct
    notes = [estimates.note, *runs.notes, *(target.notes if target else ())]
    checks: tuple[Check, ...] = ()
    unchecked: list[str] = []
    verdict: Verdict | None = None
    if claimed is not None:
        claims, unchecked = plan_claims(claimed, tolerance, None)
        checks = tuple(_checks(estimates, claims, claimed))
        verdict = overall(check.verdict for check in checks)
        if estimates.obstacle:
            unchecked = [f"The target could not be judged, because {estimates.obstacle}."]
        elif verdict == "inconclusive":
            notes.append(_TOO_WIDE)
    unchecked += _beyond_runs(estimates.independent_runs, estimates.open_tails)
    return Report(
        method="saltelli" if direct else "chaos",
        variables=runs.variables,
        indices=estimates.indices,
        mean=direct.mean if direct else emulator.mean,
        variance=direct.variance if direct else emulator.variance,
        evaluations=runs.rows - runs.left_out if direct else len(runs.y),
        seed=seed,
        verdict=verdict,
        target=claimed,
        groups=estimates.group_indices,
        checks=checks,
        fit=estimates.fit,
        main_effects=estimates.main_effects,
        predictions=Predictions(runs.y, frozen(runs.y - emulator.residuals)),
        unchecked=tuple(unchecked),
        notes=tuple(notes),
    )


def _dependent_report(
    runs: Runs, grouped: Groups, target: Target | None, tolerance: float, seed: int
) -> Report:
    claimed = None if target is None else claimed_effects(target, runs.variables)
    emulator = fit_emulator(runs.variables, runs.x, runs.y, seed, runs.blocks)
    estimates = DependentEstimates(runs, emulator, grouped, seed)
    notes, unchecked = [*estimates.notes, *runs.notes], []
    checks: tuple[Check, ...] = ()
    verdict: Verdict | None = None
    if claimed is not None:
        checks = shapley_checks(claimed, tolerance, lambda level: estimates.estimate(level).shapley)
        unchecked = [ONLY_SHAPLEY]
        if estimates.obstacle:
            checks = tuple(replace(check, verdict="inconclusive") for check in checks)
            unchecked = [f"The target could not be judged, because {estimates.obstacle}."]
        verdict = overall(check.verdict for check in checks)
        if verdict == "inconclusive" and not estimates.obstacle:
            notes.append(_TOO_WIDE)
    return Report(
        method="chaos",
        variables=estimates.variables,
        indices=estimates.indices,
        mean=estimates.mean,
        variance=estimates.variance,
        evaluations=len(runs.y),
        seed=seed,
        verdict=verdict,
        target=claimed,
        groups=estimates.group_indices,
        checks=checks,
        fit=Fit.of(emulator),
        predictions=Predictions(runs.y, frozen(runs.y - emulator.residuals)),
        unchecked=(*unchecked, *_beyond_runs(independent_runs(runs.blocks), estimates.open_tails)),
        notes=tuple(notes),
    )


def _beyond_runs(independent: int, open_tails: Sequence[str]) -> Iterator[str]:
    """What so many independent runs cannot show."""
    yield (
        f"A region with a probability below {3 / independent:.2g} may hold no "
        "run. An effect that shows only there is in none of the estimates."
    )
    if open_tails:
        yield (
            f"The tail of {abridged(open_tails)} lies far beyond the runs. An effect "
            "that is faint at the runs could hold most of the variance there."
        )


def _checks(estimates: RunEstimates, claims: Sequence[Claim], claimed: Indices) -> Iterator[Check]:
    """The claims that `verify` would check, held against the runs."""
    sums = [IndexSum(claim.constant, claim.terms) for claim in claims]
    goals, tolerances = list(map(Implied(claimed), claims)), [claim.tolerance for claim in claims]
    decisions = decide(goals, tolerances, lambda level: estimates.estimate(sums, level)[:, 1:])
    shares = estimates.estimate(sums)[:, 0].tolist()
    for claim, goal, share, decision in zip(claims, goals, shares, decisions, strict=True):
        if estimates.obstacle:
            decision = decision._replace(verdict="inconclusive")
        subset = estimates.runs.variables.named(claim.axes)
        yield Check(claim.kind, subset, claim.label, goal, claim.tolerance, share, *decision)
