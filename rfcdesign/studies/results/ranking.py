"""Ranking optimisers over all problems of a study, and testing each pair of them."""

import math
from itertools import combinations, pairwise
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, one_of
from rfcdesign.studies.results.run_table import LABELS, RUN

Criterion: TypeAlias = Literal["area", "best"]
Block: TypeAlias = Literal["problems", "instances", "runs"]

_TESTS = ["first", "second", "wins", "ties", "losses", "effect", "p"]
_TAIL = 0.025
_DRAWS = 4000
_AREA_DIGITS = 11
SAME_VALUE = 1e-9  # standard deviations, within which two best values tie
_ROUNDING = 1e-13  # of a value: closer ones differ by the rounding errors of the function
_VIOLATION_STEP = 1e-9  # less than any area, so that violations only order the areas of 0


class Scores:
    """Each optimiser's score in each block, on the runs that all optimisers have finished.

    In `table`, which has a row for each block and a column for each optimiser, more is better. An
    optimiser that failed in every run has no column, since nothing is known of how it searches.
    """

    def __init__(self, runs: pd.DataFrame, by: Criterion | None, over: Block | None) -> None:
        has_targets = runs["target"].notna().any()
        several = _blocks(runs, "instances").nunique() > 1
        self.by = one_of("measure", by or ("area" if has_targets else "best"), get_args(Criterion))
        self.over = one_of("block", over or ("instances" if several else "runs"), get_args(Block))
        if self.by == "area" and not has_targets:
            raise RfcError('the study has no targets, so there is no area: rank with by="best"')
        run_scores = run_areas(runs) if self.by == "area" else _best(runs)
        scored = runs.drop_duplicates(RUN).assign(score=run_scores.to_numpy())
        failed = (scored["status"] != "ok").groupby(scored["optimiser"], sort=False)
        self._failed = failed.sum()
        names = self._failed.index[~failed.all()]
        if len(runs) and names.empty:
            raise RfcError(f"every run failed, so there is no ranking: {runs['error'].iloc[0]}")
        shared = _finished_by_all(scored[scored["optimiser"].isin(names)], len(names))
        if shared.empty:
            raise RfcError("no run is finished by all optimisers: run the study again")
        shared = shared.assign(block=_blocks(shared, self.over)).fillna({"violation": math.inf})
        if self.by == "area":
            self._scores = _area_scores(shared)[names]
            self._areas = self._scores.clip(lower=0).mean()
        else:
            self._scores = _value_ranks(shared)[names]
            self._areas = math.nan
        self.table = self._scores.groupby("block").mean()

    def ranking(self) -> pd.DataFrame:
        """The optimisers by their mean rank over the blocks, from the best."""
        ranks = self._rounded(self.table).rank(axis=1, ascending=False)
        low, high = _rank_intervals(ranks.to_numpy(float))
        columns = {
            "place": ranks.mean().rank(method="min").astype("Int64"),
            "mean_rank": ranks.mean(),
            "mean_rank_low": low,
            "mean_rank_high": high,
            "area": self._areas,
            "blocks": len(ranks),
        }
        table = pd.DataFrame(columns).reindex(self._failed.index).assign(failed=self._failed)
        table["blocks"] = table["blocks"].fillna(0).astype(int)
        return table.reset_index().sort_values("place", kind="stable", ignore_index=True)

    def tests(self) -> pd.DataFrame:
        """One row for each pair, with the better ranked first."""
        from scipy import stats

        rows = []
        ranked = self.ranking().dropna(subset="place")["optimiser"]
        for first, second in combinations(ranked, 2):
            gaps = self._gaps(first, second)
            ties, gaps = int((gaps == 0).sum()), gaps[gaps != 0]
            wins, effect, p = int((gaps > 0).sum()), 0.0, 1.0
            if len(gaps) and self.by == "area":
                weights = stats.rankdata(np.abs(gaps))
                effect, p = np.average(np.sign(gaps), weights=weights), stats.wilcoxon(gaps).pvalue
            elif len(gaps):  # the values of different problems have different units
                effect, p = np.sign(gaps).mean(), stats.binomtest(wins, len(gaps)).pvalue
            rows.append((first, second, wins, ties, len(gaps) - wins, effect, p))
        table = pd.DataFrame(rows, columns=_TESTS)
        return table.assign(p_holm=holm(table["p"].to_numpy(float)))

    def _gaps(self, first: str, second: str) -> Floats:
        """Each block's lead of `first`: in area, or in the number of functions on which it wins."""
        gaps = self._scores[first] - self._scores[second]
        if self.by == "best":
            gaps = gaps.apply(np.sign).groupby("block").sum()
        return np.asarray(self._rounded(gaps))

    def _rounded(self, scores: Any) -> Any:
        """Areas come from logarithms of counts, whose ties would be lost to rounding errors."""
        return scores.round(_AREA_DIGITS) if self.by == "area" else scores


def _numbers(table: pd.DataFrame, labels: list[str]) -> pd.Series:
    """For each row, the number of its combination of labels."""
    return table.groupby(labels, sort=False, dropna=False).ngroup()


def _blocks(runs: pd.DataFrame, over: str) -> pd.Series:
    """For each run, the number of its block: an independent observation of all optimisers.

    An instance has the same seed at every value of a sweep, even where the dimension moves with
    the value. The whole sweep is therefore one problem, and each of its instances counts once.
    """
    if over == "runs":
        return _numbers(runs, [*LABELS, "repeat"])
    unswept = runs.assign(value=0, dimension=runs["dimension"].mask(runs["value"].notna()))
    return _numbers(unswept, LABELS if over == "instances" else LABELS[:-1])


def _area_scores(runs: pd.DataFrame) -> pd.DataFrame:
    """The mean areas in each block. Infeasible optimisers lie just below 0, by their violation."""
    cells = runs.groupby(["block", "optimiser"])
    areas, violations = cells["score"].mean().unstack(), cells["violation"].median().unstack()
    infeasible = (areas == 0) & (violations > 0)
    return areas.mask(infeasible, -_VIOLATION_STEP * violations.rank(axis=1, method="dense"))


def _value_ranks(runs: pd.DataFrame) -> pd.DataFrame:
    """The ranks of the median values on each function of a block, since their units may differ."""
    functions = ["block", _numbers(runs, LABELS)]
    cells = runs.groupby([*functions, "optimiser"])
    values, violations = cells["score"].median().unstack(), cells["violation"].median().unstack()
    tolerances = SAME_VALUE * runs.groupby(functions)["sd"].first()
    values.loc[:] = list(map(_with_ties, values.to_numpy(float), tolerances))
    order = values.rank(axis=1).mask(values == -math.inf, -violations.rank(axis=1))
    return order.rank(axis=1)


def _finished_by_all(runs: pd.DataFrame, optimisers: int) -> pd.DataFrame:
    finishers = runs.groupby(_blocks(runs, "runs"))["score"].transform("size")
    return runs[finishers == optimisers]


def _per_run(scores: pd.Series, runs: pd.DataFrame) -> pd.Series:
    return scores.groupby(_numbers(runs, RUN)).mean()


def run_areas(runs: pd.DataFrame) -> pd.Series:
    """For each run, the share of its budget, on a log scale, for which a target stood reached."""
    spent = np.log(runs["first_hit"].astype(float)) / np.log(runs["budget"] + 1)
    return _per_run((1 - spent).fillna(0.0), runs)


def solved_runs(runs: pd.DataFrame) -> pd.Series:
    """For each run, whether it met the last target, and so was stopped."""
    return _per_run(runs["success"].astype(float), runs) == 1


def _best(runs: pd.DataFrame) -> pd.Series:
    """For each run, minus its best value. Those that were stopped at the last target tie."""
    solved = solved_runs(runs).to_numpy()
    runs = runs.drop_duplicates(RUN)
    level = runs["best"].where(solved).groupby(_numbers(runs, LABELS)).transform("max")
    return -runs["best"].mask(solved, level).fillna(math.inf)


def _with_ties(scores: Floats, tolerance: float) -> Floats:
    """Scores within the tolerance of a better one take its value, and so tie with it."""
    tied = scores.copy()
    for better, worse in pairwise(np.argsort(-scores)):
        if math.isclose(tied[better], tied[worse], rel_tol=_ROUNDING, abs_tol=tolerance):
            tied[worse] = tied[better]
    return tied


def _rank_intervals(ranks: Floats) -> tuple[Floats, Floats]:
    """A Bayesian bootstrap. Each limit allows for one unseen block, won or lost outright."""
    rng = streams.generator(0, "ranking")
    patterns, counts = np.unique(ranks, axis=0, return_counts=True)
    unseen = rng.standard_exponential((_DRAWS, 1))
    sums, weights = np.zeros((_DRAWS, ranks.shape[1])), unseen.copy()
    for pattern, count in zip(patterns, counts, strict=True):
        weight = rng.standard_gamma(count, (_DRAWS, 1))
        sums += weight * pattern
        weights += weight
    low = np.quantile((sums + unseen) / weights, _TAIL, axis=0)
    high = np.quantile((sums + unseen * ranks.shape[1]) / weights, 1 - _TAIL, axis=0)
    return low, high


def holm(p: Floats) -> Floats:
    """Holm's step-down correction."""
    order = np.argsort(p, kind="stable")
    adjusted = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)[np.argsort(order)]
