"""The indices of a black box when no target says where to look, within a budget."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes
from rfcdesign.sensitivity.report import Report
from rfcdesign.sensitivity.sampling.estimators import ContrastEstimator, prefers_walsh
from rfcdesign.sensitivity.sampling.heavy_tails import Cautious, CautiousContrasts, CautiousWalsh
from rfcdesign.sensitivity.sampling.interactions import Search, find_interactions
from rfcdesign.sensitivity.sampling.sequences import power_of_two
from rfcdesign.sensitivity.sampling.statistics import Statistic, first_and_total, interval
from rfcdesign.variables.variables import Variables

NO_SEARCH = Search((), 0, ("Interactions were not searched for.",))

_LEAST_REPLICATES = 16
_SOUND_ROWS = 256  # over all replicates; with fewer, the estimates are of little use
_WALSH_ROWS = 2**14  # with fewer, the mixes of subsets that do not matter are too costly
_SEARCH_SHARE = 4  # the search gets at most one part in so many of the budget
_EARLY_STAGES = 3
_MANY_VARIABLES = 50


def _row_cost(variables: Variables) -> int:
    """The evaluations per row of the first-order and total indices."""
    n = len(variables)
    return int(min(2**n, ContrastEstimator.row_cost(2 * n + 2)))


def least_budget(variables: Variables) -> int:
    """The evaluations that give each replicate one row."""
    return _LEAST_REPLICATES * _row_cost(variables)


def search_within(
    function: Callable[[Floats], Any], variables: Variables, budget: int, seed: int
) -> Search:
    """Search with part of the budget, for as many subsets as the rest can estimate."""
    share = min(budget // _SEARCH_SHARE, budget - 4 * least_budget(variables))
    per_row, cost = (budget - share) // _SOUND_ROWS, _row_cost(variables)
    most_mixes = max(per_row // 2 - cost, min(per_row, cost))
    return find_interactions(function, variables, share, most_mixes, seed)


def estimate_indices(
    function: Callable[[Floats], Any],
    variables: Variables,
    *,
    interactions: bool,
    precision: float,
    budget: int,
    seed: int,
) -> Report:
    """Find the interactions, then sample until the intervals are within `precision`."""
    n = len(variables)

    def all_subsets(subsets: Sequence[Axes], left: int) -> bool:
        affordable = prefers_walsh(n, subsets) and 2**n * _WALSH_ROWS <= left
        return 2**n == _row_cost(variables) or (interactions and affordable)

    if not interactions:
        search = NO_SEARCH
    elif all_subsets((), budget):
        search = Search((), 0, ())
    else:
        search = search_within(function, variables, budget, seed)
    left = budget - search.evaluations
    everything = all_subsets(search.subsets, left)
    kind = CautiousWalsh if everything else CautiousContrasts
    wanted = first_and_total(n) + [Statistic("subset", axes) for axes in search.subsets]
    # Sobol' points come in powers of two, so the number of replicates takes up the rest.
    rows = left // kind(function, variables, seed, 1).cost(wanted, 1)
    estimator = kind(function, variables, seed, rows // power_of_two(rows / _LEAST_REPLICATES))

    def undecided() -> list[Statistic]:
        if not estimator.evaluations:
            return wanted
        listed = [Statistic("subset", axes) for axes in estimator.indices().shares]
        return _wide(estimator, list(dict.fromkeys(wanted + listed)), precision)

    estimator.refine(undecided, left, _EARLY_STAGES)
    notes = []
    if estimator.spiky:
        notes.append(
            f"Rare extreme values hold the variance (kurtosis {estimator.kurtosis:,.0f} in this "
            "sample), and the sample has few of them, so the intervals were widened. Raise the "
            "budget; if the kurtosis keeps growing, the variance may be infinite and the indices "
            "undefined: narrow the bounds, or analyse the logarithm."
        )
    elif rows < _SOUND_ROWS:
        enough = (search.evaluations + left * _SOUND_ROWS // rows) // 100 * 100 + 100
        other = ', or for a smooth function use method="chaos"' if n <= _MANY_VARIABLES else ""
        notes.append(
            f"With only {rows} rows per index the estimates are rough: give a budget of about "
            f"{enough:,} or more{other}."
        )
    elif precision and undecided():
        notes.append(
            f"The budget ran out before the intervals reached the precision of {precision:g}."
        )
    report = Report(
        method="sampling",
        variables=variables,
        indices=estimator.indices(),
        mean=estimator.mean,
        variance=estimator.variance,
        evaluations=estimator.evaluations,
        seed=seed,
        stages=tuple(estimator.stages),
        unchecked=() if everything else search.unsearched,
        notes=tuple(notes),
        settings={"precision": precision},
    )
    return after(report, search.evaluations)


def after(report: Report, evaluations: int) -> Report:
    """The report, with evaluations that were spent before it counted in."""
    stages = tuple(replace(s, evaluations=s.evaluations + evaluations) for s in report.stages)
    return replace(report, evaluations=report.evaluations + evaluations, stages=stages)


def _wide(estimator: Cautious, statistics: list[Statistic], precision: float) -> list[Statistic]:
    """Among many variables, a small index must be known to a tenth of its variables' totals."""
    ends = np.column_stack(interval(estimator.samples(statistics)))
    low, high = estimator.widened(statistics, ends).T
    floor = precision * min(1, _MANY_VARIABLES / len(estimator.variables))
    total = estimator.indices().total.tolist()
    scale = np.array([min(total[axis] for axis in axes) for _, axes in statistics])
    allowed = np.clip(scale / 10, floor, precision)
    wide = (high - low > 2 * allowed) | (precision == 0)
    return [statistic for statistic, is_wide in zip(statistics, wide, strict=True) if is_wide]
