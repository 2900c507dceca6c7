"""Any other continuous distribution, as a table of quantiles."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError, finite_number
from rfcdesign.variables.marginals import Marginal, off_infinite_ends

MAX_KNOTS = 20_000
_ACCURACY = 1e-6  # of the CDF
_TAIL_ACCURACY = 1e-3  # of the probability that lies further out
_TAIL = 1e-11  # the probability beyond the last quantile of an unbounded side


@dataclass(frozen=True)
class QuantileTable(Marginal):
    """A CDF that is linear between the knots.

    An end whose probability is not 0 or 1 goes on as an exponential tail of the same density.
    """

    probabilities: tuple[float, ...] = field(repr=False)
    values: tuple[float, ...] = field(repr=False)

    @cached_property
    def _knots(self) -> tuple[Floats, Floats, Floats]:
        p, v = frozen(self.probabilities), frozen(self.values)
        return p, v, np.diff(p) / np.diff(v)

    @property
    def bounds(self) -> tuple[float, float]:
        low = self.values[0] if self.probabilities[0] == 0 else -math.inf
        return low, self.values[-1] if self.probabilities[-1] == 1 else math.inf

    def _tails(self, x: Floats) -> tuple[Floats, Floats]:
        """How far the density has decayed below the first knot, and above the last."""
        p, v, slopes = self._knots
        if not ((x < v[0]) | (x > v[-1])).any():
            return np.ones(x.shape), np.ones(x.shape)
        with np.errstate(all="ignore"):
            below = np.where(x < v[0], np.exp((x - v[0]) * slopes[0] / p[0]), 1.0)
            above = np.where(x > v[-1], np.exp((v[-1] - x) * slopes[-1] / (1 - p[-1])), 1.0)
        return np.nan_to_num(below), np.nan_to_num(above)

    def cdf(self, x: Floats) -> Floats:
        p, v, _ = self._knots
        below, above = self._tails(x)
        return np.asarray(np.interp(x, v, p) * below + (1 - p[-1]) * (1 - above))

    def ppf(self, u: Floats) -> Floats:
        p, v, slopes = self._knots
        u = off_infinite_ends(u, self.bounds)
        x = np.interp(u, p, v)
        if p[0] > 0:
            x = x + p[0] / slopes[0] * np.log(np.minimum(u / p[0], 1))
        if p[-1] < 1:
            x = x - (1 - p[-1]) / slopes[-1] * np.log(np.minimum((1 - u) / (1 - p[-1]), 1))
        return np.asarray(np.clip(x, *self.bounds))

    def pdf(self, x: Floats) -> Floats:
        _, v, slopes = self._knots
        below, above = self._tails(x)
        return np.asarray(slopes[np.searchsorted(v[1:-1], x, side="right")] * below * above)

    def saved(self) -> dict[str, Any]:
        knots = {"probabilities": list(self.probabilities), "values": list(self.values)}
        return {"distribution": "quantile_table", **knots}

    def __str__(self) -> str:
        low, median, high = self.ppf(np.array([0.05, 0.5, 0.95]))
        return f"quantile table (median {median:.4g}, 90% within [{low:.4g}, {high:.4g}])"


def checked_table(probabilities: object, values: object) -> QuantileTable:
    """A table from a user's or a saved file's two lists."""
    columns = []
    for what, given in (("probabilities", probabilities), ("values", values)):
        if not isinstance(given, list | tuple | np.ndarray) or not 2 <= len(given) <= MAX_KNOTS:
            raise RfcError(f"{what} is {given!r:.40}: give a list of 2 to {MAX_KNOTS:,} numbers")
        columns.append(tuple(finite_number(f"one of the {what}", entry) for entry in given))
    p, v = columns
    if len(p) != len(v):
        raise RfcError(f"there are {len(p)} probabilities and {len(v)} values: give them in pairs")
    has_flat_tail = p[0] == p[1] > 0 or p[-2] == p[-1] < 1  # a tail needs a density to go on with
    if p[0] < 0 or p[-1] > 1 or np.diff(p).min() < 0 or has_flat_tail:
        raise RfcError("the probabilities are out of order: let them rise within [0, 1]")
    if v[-1] - v[0] == math.inf or np.diff(v).min() <= 0:
        raise RfcError("the values repeat or fall: let them rise, as for a continuous distribution")
    return QuantileTable(p, v)


def tabulated(
    cdf: Callable[[Floats], Floats], ppf: Callable[[Floats], Floats], bounds: tuple[float, float]
) -> QuantileTable:
    """A table that follows `cdf`: stretches are halved until a straight line is close enough."""
    tail = np.geomspace(_TAIL, 0.01, 19)
    levels = np.r_[tail, np.linspace(0.02, 0.98, 49), 1 - tail[::-1]]
    quantiles = ppf(levels)
    if not (np.abs(cdf(quantiles) - levels) <= _ACCURACY).all():
        raise _inaccurate("its CDF is not the inverse of its quantile function")
    v = np.unique(np.clip(np.r_[bounds, quantiles], *bounds))
    v = v[np.isfinite(v)]
    p = np.where(v == bounds[0], 0.0, np.where(v == bounds[1], 1.0, cdf(v)))
    fractions = np.array([[0.25], [0.5], [0.75]])
    pending = np.arange(len(v) - 1)
    while pending.size:
        left, right, start, end = v[pending], v[pending + 1], p[pending], p[pending + 1]
        probes = left + fractions * (right - left)
        truth = cdf(probes.ravel()).reshape(probes.shape)
        error = np.abs(start + (probes - left) / (right - left) * (end - start) - truth).max(axis=0)
        outer = np.minimum(truth[1], 1 - truth[1])
        divisible = (left < probes[1]) & (probes[1] < right)
        if np.isnan(error).any() or (~divisible & (end - start > _ACCURACY)).any():
            raise _inaccurate("its CDF jumps")
        split = divisible & (error > np.clip(_TAIL_ACCURACY * outer, _TAIL, _ACCURACY / 2))
        places = pending[split]
        v, p = np.insert(v, places + 1, probes[1, split]), np.insert(p, places + 1, truth[1, split])
        if len(v) > MAX_KNOTS:
            raise _inaccurate(f"it needs more than {MAX_KNOTS:,} quantiles")
        halves = places + np.arange(len(places))
        pending = np.column_stack([halves, halves + 1]).ravel()
    rising = np.clip(np.maximum.accumulate(p), 0, 1)
    if np.abs(rising - p).max() > _ACCURACY:
        raise _inaccurate("its CDF falls or leaves [0, 1]")
    # Flat stretches at an unbounded end are cut off, since its tail needs a density above 0.
    first = int(np.searchsorted(rising, rising[0], side="right")) - 1 if rising[0] else 0
    last = int(np.searchsorted(rising, rising[-1])) + 1 if rising[-1] < 1 else len(v)
    return checked_table(rising[first:last], v[first:last])


def _inaccurate(cause: str) -> RfcError:
    return RfcError(
        f"no quantile table follows this distribution to {_ACCURACY:g}, because {cause}: "
        "give a continuous distribution, or one of the named families"
    )
