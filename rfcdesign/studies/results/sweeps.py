"""What a swept parameter did: to the problems, and to each optimiser's results."""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.studies.results.outcomes import finest_scale, value_scale
from rfcdesign.studies.results.ranking import SAME_VALUE, holm, run_areas, solved_runs

FEATURES = ["depth", "slope", "kurtosis", "sd"]

_TESTS = ["sweep", "parameter", "optimiser", "measure", "instances", "first_value", "last_value"]
_TESTS += ["first", "last", "change", "change_low", "change_high", "p", "p_holm"]
_PERMUTED_AT_ONCE = 2**21


class Series(NamedTuple):
    """The rows of a problem that comes in several sizes, and the column that they run `along`."""

    title: str
    along: str
    rows: pd.DataFrame

    @property
    def parameter(self) -> str:
        return str(self.rows["parameter"].iloc[0]) if self.along == "value" else self.along

    @property
    def places(self) -> list[float | str]:
        """Numbers from the least, or names as they were given."""
        places = list(dict.fromkeys(self.rows[self.along]))
        return places if any(isinstance(place, str) for place in places) else sorted(places)


class _Measure(NamedTuple):
    """Each run's score, and the least that it might as well be."""

    name: str
    scores: Floats
    floors: Floats


def series_in(table: pd.DataFrame) -> list[Series]:
    """Each sweep, and each other problem that comes in several dimensions."""
    series = []
    for (name, parameter), rows in table.groupby(["problem", "parameter"], sort=False):
        if rows["value"].nunique() < 2:
            if rows["dimension"].nunique() > 1:
                series.append(Series(name, "dimension", rows))
        elif rows.groupby("value", sort=False)["dimension"].nunique().max() == 1:
            series.append(Series(name, "value", rows))
        elif parameter:
            for dimension, part in rows.groupby("dimension"):
                series.append(Series(f"{name}, n = {dimension}", "value", part))
    return series


def _sweeps(outcomes: pd.DataFrame) -> list[Series]:
    return [one for one in series_in(outcomes) if one.along == "value" and len(one.places) > 1]


def feature_table(outcomes: pd.DataFrame) -> pd.DataFrame:
    """One row per sweep and value, with the median of each feature over the instances."""
    rows = []
    for sweep in _sweeps(outcomes):
        instances = sweep.rows.drop_duplicates(["value", "instance"])
        medians = instances.groupby("value", sort=False)[FEATURES].median()
        rows += [(sweep.title, sweep.parameter, at, *medians.loc[at]) for at in sweep.places]
    return pd.DataFrame(rows, columns=["sweep", "parameter", "value", *FEATURES])


def effect_table(outcomes: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """One row per sweep, measure and optimiser. Holm's correction is within each sweep."""
    outcomes = outcomes.assign(solved=solved_runs(runs).to_numpy())
    if runs["target"].notna().any():
        outcomes = outcomes.assign(area=run_areas(runs).to_numpy())
    rows = []
    for sweep in _sweeps(outcomes):
        effects = []
        ends = sweep.places[0], sweep.places[-1]
        for measure in _measures(sweep.rows):
            for optimiser, scores, floors in _paired(sweep, measure):
                first, last = scores[:, [0, -1]].mean(axis=0)
                labels = sweep.title, sweep.parameter, optimiser, measure.name, len(scores), *ends
                effects.append((*labels, first, last, *_change(scores), _friedman(scores, floors)))
        corrected = holm(np.array([effect[-1] for effect in effects]))
        rows += [(*effect, p) for effect, p in zip(effects, corrected, strict=True)]
    return pd.DataFrame(rows, columns=_TESTS)


def _measures(outcomes: pd.DataFrame) -> Iterator[_Measure]:
    """How near each run came to the optimum, if that is known; and how low it came.

    A run that was stopped at its last target might have gone on down to the optimum.
    """
    best = outcomes["best"].to_numpy(float)
    if "area" in outcomes:
        areas = outcomes["area"].to_numpy(float)
        yield _Measure("area", areas, areas)
    elif (distance := finest_scale(outcomes)).origin == "optimum":
        logarithms = np.log10(distance.of(best, outcomes))
        yield _Measure(f"log10 {distance.label}", logarithms, logarithms)
    reachable = np.where(outcomes["solved"], np.minimum(outcomes["optimum"], best), best)
    floors = reachable - SAME_VALUE * outcomes["sd"].to_numpy(float)
    scale = value_scale(outcomes)
    yield _Measure(scale.label, scale.of(best, outcomes), scale.of(floors, outcomes))


def _paired(sweep: Series, measure: _Measure) -> Iterator[tuple[str, Floats, Floats]]:
    """Each optimiser's mean scores and floors (instances, values), on the complete instances."""
    measured = sweep.rows.assign(score=measure.scores, floor=measure.floors)
    for optimiser, rows in measured.groupby("optimiser", sort=False):
        cells = rows.groupby(["instance", "value"], sort=False)
        scores, floors = (
            cells[column].agg(_plain_mean).unstack().reindex(columns=sweep.places).dropna()
            for column in ("score", "floor")
        )
        if len(scores):
            yield optimiser, scores.to_numpy(float), floors.to_numpy(float)


def _plain_mean(scores: pd.Series) -> float:
    """Pandas' compensated sum makes NaN of several infinite scores."""
    return float(scores.to_numpy().mean())


def _change(paired: Floats) -> tuple[float, float, float]:
    """The mean change from the first value to the last, with Student's 95% interval."""
    from scipy import stats

    if not np.isfinite(paired[:, [0, -1]]).all():
        return math.nan, math.nan, math.nan
    changes = paired[:, -1] - paired[:, 0]
    mean, size = float(changes.mean()), len(changes)
    if size == 1:
        return mean, math.nan, math.nan
    reach = float(stats.t.ppf(0.975, size - 1) * changes.std(ddof=1) / math.sqrt(size))
    return mean, mean - reach, mean + reach


def least_instances(values: int, level: float) -> int:
    """The fewest instances that give a p below `level`, if they all order the values alike."""
    return next(n for n in count(2) if math.factorial(values) ** (n - 1) > 1 / level)


def _friedman(scores: Floats, floors: Floats) -> float:
    """Friedman's test. Its p comes from permutations, which holds for few instances and ties.

    The ranks are Gehan's: a score is above another only if its floor is.
    """
    from scipy import stats

    if len(scores) == 1:
        return 1.0
    is_above = floors[:, :, None] > scores[:, None, :]
    centred_ranks = is_above.sum(axis=2) - is_above.sum(axis=1)

    def spread_of_rank_sums(*ranks: Floats, axis: int) -> Floats:
        return np.asarray(sum(column.sum(axis=axis) ** 2 for column in ranks))

    test = stats.permutation_test(
        centred_ranks.T,
        spread_of_rank_sums,
        permutation_type="samples",
        alternative="greater",
        batch=1 + _PERMUTED_AT_ONCE // scores.size,
        rng=streams.generator(0, "sweep"),
    )
    return float(test.pvalue)
