"""The indices of a black box when no target says where to look, within a budget."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rfcdesign.core.functions import Function
from rfcdesign.core.subsets import Axes
from rfcdesign.sensitivity.groups import Groups
from rfcdesign.sensitivity.report import Report
from rfcdesign.sensitivity.sampling.estimators import (
    ContrastEstimator,
    WalshEstimator,
    prefers_walsh,
)
from rfcdesign.sensitivity.sampling.interactions import Search, find_interactions
from rfcdesign.sensitivity.sampling.replicates import Estimator, Schedule
from rfcdesign.sensitivity.sampling.sequences import power_of_two
from rfcdesign.sensitivity.sampling.statistics import Statistic, first_and_total, of_groups
from rfcdesign.variables.variables import Variables

NO_SEARCH = Search((), 0, ("Interactions were not searched for.",))

_LEAST_REPLICATES = 16
_SOUND_ROWS = 256  # over all replicates; with fewer, the estimates are of little use
_WALSH_ROWS = 2**14  # with fewer, the mixes of subsets that do not matter are too costly
_SEARCH_SHARE = 4  # the search gets at most one part in so many of the budget
_MANY_VARIABLES = 50
_SCHEDULE = Schedule(early_stages=3, screened=2**20)


def _row_cost(n: int, groups: int) -> int:
    """The evaluations per row of the first-order and total indices of variables and groups."""
    return int(min(2**n, ContrastEstimator.row_cost(2 * (n + groups) + 2)))


def least_budget(n: int, groups: int) -> int:
    """The evaluations that give each replicate one row."""
    return _LEAST_REPLICATES * _row_cost(n, groups)


def search_within(
    function: Function, variables: Variables, groups: int, budget: int, seed: int
) -> Search:
    """Search with part of the budget, for as many subsets as the rest can estimate."""
    share = min(budget // _SEARCH_SHARE, budget - 4 * least_budget(len(variables), groups))
    per_row, cost = (budget - share) // _SOUND_ROWS, _row_cost(len(variables), groups)
    most_mixes = max(per_row // 2 - cost, min(per_row, cost))
    return find_interactions(function, variables, share, most_mixes, seed)


def estimate_indices(
    function: Function,
    variables: Variables,
    groups: Groups,
    interactions: bool,
    precision: float,
    budget: int,
    seed: int,
) -> Report:
    """Find the interactions, then sample until the intervals are within `precision`."""
    n = len(variables)

    def all_subsets(subsets: Sequence[Axes], left: int) -> bool:
        affordable = prefers_walsh(n, subsets) and 2**n * _WALSH_ROWS <= left
        return 2**n == _row_cost(n, len(groups)) or (interactions and affordable)

    if not interactions:
        search = NO_SEARCH
    elif all_subsets((), budget):
        search = Search((), 0, ())
    else:
        search = search_within(function, variables, len(groups), budget, seed)
    left = budget - search.evaluations
    everything = all_subsets(search.subsets, left)
    kind = WalshEstimator if everything else ContrastEstimator
    wanted = first_and_total(n) + [Statistic("subset", axes) for axes in search.subsets]
    wanted += of_groups(groups.values())
    # Sobol' points come in powers of two, so the number of replicates takes up the rest.
    rows = left // kind(function, variables, seed, 1).cost(wanted, 1)
    estimator = kind(function, variables, seed, rows // power_of_two(rows / _LEAST_REPLICATES))

    def undecided() -> list[Statistic]:
        if not estimator.evaluations:
            return wanted
        listed = [Statistic("subset", axes) for axes in estimator.indices().shares]
        return _wide(estimator, list(dict.fromkeys(wanted + listed)), precision)

    estimator.refine(undecided, left, _SCHEDULE)
    notes = estimator.notes()
    if not notes and rows < _SOUND_ROWS:
        enough = (search.evaluations + left * _SOUND_ROWS // rows) // 100 * 100 + 100
        other = ', or for a smooth function use method="chaos"' if n <= _MANY_VARIABLES else ""
        notes.append(
            f"With only {rows} rows per index the estimates are rough: give a budget of about "
            f"{enough:,} or more{other}."
        )
    elif not notes and precision and undecided():
        notes.append(
            f"The budget ran out before the intervals reached the precision of {precision:g}."
        )
    report = Report(
        method="sampling",
        variables=variables,
        indices=estimator.indices(),
        groups=estimator.group_indices(groups),
        mean=estimator.mean,
        variance=estimator.variance,
        evaluations=estimator.evaluations,
        seed=seed,
        stages=tuple(estimator.stages),
        unchecked=(*(() if everything else search.unsearched), estimator.missed_region()),
        notes=tuple(notes),
        settings={"precision": precision},
    )
    return add_evaluations(report, search.evaluations)


def add_evaluations(report: Report, evaluations: int) -> Report:
    """The report, with evaluations that were spent before it counted in."""
    stages = tuple(replace(s, evaluations=s.evaluations + evaluations) for s in report.stages)
    return replace(report, evaluations=report.evaluations + evaluations, stages=stages)


def _wide(estimator: Estimator, statistics: list[Statistic], precision: float) -> list[Statistic]:
    """Among many variables, a small index must be known to a tenth of its variables' totals."""
    low, high = estimator.intervals(statistics).T
    floor = precision * min(1, _MANY_VARIABLES / len(estimator.variables))
    total = estimator.indices().total.tolist()
    scale = np.array([min(total[axis] for axis in axes) for _, axes in statistics])
    allowed = np.clip(scale / 10, floor, precision)
    wide = (high - low > 2 * allowed) | (precision == 0)
    return [statistic for statistic, is_wide in zip(statistics, wide, strict=True) if is_wide]
