"""A warp that keeps the outputs' indices, distributions, correlations and feasible share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.synthesis.represent.instances import LIFT, SAMPLE, Response, sample_coordinates
from rfcdesign.synthesis.represent.series import Series
from rfcdesign.synthesis.represent.warping import Warp
from rfcdesign.variables.variables import Variables

_ATTEMPTS = 24  # over which the bends fall to none
_LEAN, _SWING = 0.55, 0.4
_LEAN_IN_VALLEYS = 0.3  # more would turn a straight valley into a curved one

# How far an instance may be from the fit.
_INDEX, _CORRELATION = 0.03, 0.05
_MEAN, _SPREAD = 0.15, 0.1  # in standard deviations
_SKEW = 0.15  # and a tenth of the skew itself
_RANGE = 0.15  # of the distance from the mean to each end
_FEASIBLE = 1.4  # as a factor
_FEASIBLE_POINTS = 256


def statistics(values: Floats) -> Floats:
    """Mean, standard deviation, skew, least and greatest value, along the last axis."""
    mean, deviation = values.mean(axis=-1, keepdims=True), values.std(axis=-1, keepdims=True)
    standard = (values - mean) / np.where(deviation, deviation, 1)
    skew = (standard * standard * standard).mean(axis=-1)
    return np.stack([mean[..., 0], deviation[..., 0], skew, values.min(-1), values.max(-1)], -1)


@dataclass(frozen=True, eq=False)
class Warper:
    """Finds the warped series of `responses`, whose lower and upper limits are `ends` (2, m)."""

    responses: Sequence[Response]
    ends: Floats

    @classmethod
    def alone(cls, response: Response) -> "Warper":
        return cls([response], np.array([[-math.inf], [math.inf]]))

    @property
    def _variables(self) -> Variables:
        return self.responses[0].model.variables

    @cached_property
    def _restores_shares(self) -> bool:
        """Each subset is scaled back to its share where that harms no valley and moves no limit."""
        first, *others = self.responses
        return not (others or first.limited or not first.model.transform.plain or first.has_valley)

    @cached_property
    def _values(self) -> Floats:
        u = sample_coordinates(self._variables)
        return np.array([own.values(u) for own in self.responses])

    @cached_property
    def _feasible_points(self) -> Floats:
        """Coordinates at which the fits are feasible, or else most nearly so."""
        u, past = sample_coordinates(self._variables, 4 * SAMPLE), np.zeros(4 * SAMPLE)
        for own, (low, high) in zip(self.responses, self.ends.T, strict=True):
            if own.limited:
                y = own.values(u)
                past += np.maximum(low - y, y - high).clip(0) / (y.std() or 1.0)
        count = (
            _FEASIBLE_POINTS
            if (past == 0).sum() >= _FEASIBLE_POINTS
            else max((past == 0).sum(), 16)
        )
        return np.asarray(u[np.argsort(past, kind="stable")[:count]])

    def draw(self, key: int) -> list[Series]:
        """With the first of ever gentler warps that keeps what an instance must keep."""
        free, lone = self._restores_shares, len(self.responses) == 1
        lean = _LEAN_IN_VALLEYS if lone and not free and self.responses[0].has_valley else _LEAN
        for attempt in range(_ATTEMPTS + 1):
            size = 1 - attempt / _ATTEMPTS
            warp = Warp.draw(self._variables, key, attempt, size * lean, size * _SWING * free)
            if size and not self._keeps_distribution(warp):
                continue
            # One output's mean is worth a few more draws.
            lift = math.inf if not size else 0.0 if lone and size > 0.7 else LIFT
            if (found := self._warp_all(warp, _INDEX if size else math.inf, lift)) is not None:
                return found
        raise AssertionError("a warp without bends is always kept")

    def _keeps_distribution(self, warp: Warp) -> bool:
        if np.isfinite(self.ends).any():
            ratio = warp.density(self._feasible_points).mean()
            if not 1 / _FEASIBLE <= ratio <= _FEASIBLE:
                return False
        u, warped = warp.unmirrored()(sample_coordinates(self._variables)), []
        for own, before in zip(self.responses, self._values, strict=True):
            if before.std():
                warped.append(own.values(u))
                if not _alike(before, warped[-1], own.limited or not own.model.transform.plain):
                    return False
        if len(warped) < 2:
            return True
        gaps = np.corrcoef(warped) - np.corrcoef(self._values[self._values.std(axis=1) > 0])
        return bool(np.abs(gaps).max() <= _CORRELATION)

    def _warp_all(self, warp: Warp, index_gap: float, most_lift: float) -> list[Series] | None:
        found = []
        for own in self.responses:
            fit = own.series
            series = warp.apply(fit, own.slack(not self._restores_shares))
            if self._restores_shares:
                series = series.with_shares(fit.shares, fit.variance)
            elif np.abs(series.first_and_total - fit.first_and_total).max() > index_gap:
                return None
            if own.model.transform.plain and not own.limited:
                series = series.with_moments(fit.mean, fit.variance)
            if (lift := own.lift(series)) > most_lift * math.sqrt(own.inner_variance):
                return None
            found.append(replace(series, mean=series.mean + lift) if lift else series)
        return found


def _alike(before: Floats, after: Floats, unscaled: bool) -> bool:
    """Whether two samples have the same shape, and if `unscaled` also the same mean and spread."""
    (mean, deviation, skew, *ends), (moved, spread, new_skew, *new_ends) = map(
        statistics, (before, after)
    )
    if not spread or abs(new_skew - skew) > _SKEW + abs(skew) / 10:
        return False
    if unscaled:
        return bool(
            abs(moved - mean) <= _MEAN * deviation and abs(spread / deviation - 1) <= _SPREAD
        )
    reach, new_reach = (np.array(ends) - mean) / deviation, (np.array(new_ends) - moved) / spread
    return bool(np.abs(new_reach / reach - 1).max() <= _RANGE)
