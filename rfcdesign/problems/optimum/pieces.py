"""The stretches of one variable in which the minimum may still lie.

All is in coordinates, and exact to the last bit: a cell's edge lies between two doubles, and
each belongs to the piece on its own side.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rfcdesign.components.profiles import Profile, Variation
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.compiled import compiled
from rfcdesign.variables.marginals import Marginal, Uniform

_ZERO = 2.0**-48  # a window below this is zero, within the allowance for rounding
_FEW_LEVELS = 16  # that are simply all tried
_SIGN = np.uint64(2**63)
_LARGEST = float(np.finfo(float).max)


@dataclass(frozen=True, eq=False)
class Pieces:
    """The closed intervals [low, high], in rising order. One may be a single point.

    On a variable with so many `levels`, a piece holds only these, and both its ends are levels.
    """

    low: Floats
    high: Floats
    levels: int = 0

    @cached_property
    def points(self) -> Floats:
        """The distinct ends."""
        both = np.sort(np.concatenate([self.low, self.high]))
        return np.asarray(both[np.concatenate([[True], both[1:] > both[:-1]])])

    @cached_property
    def ends(self) -> Ints:
        """Where each piece's ends are in `points`, shape (2, pieces)."""
        return self.points.searchsorted((self.low, self.high))

    def kept(self, which: NDArray[np.bool_]) -> Self:
        if which.all():
            return self
        return type(self)(self.low[which], self.high[which], self.levels)

    def split(self, counts: Ints) -> Self:
        """Each piece cut evenly into its count of pieces."""
        low, high = _split(np.array(self.low), np.array(self.high), counts)
        return type(self)(low, high).on_levels(self.levels)

    def on_levels(self, levels: int) -> Self:
        """The pieces shrunk to the levels that they hold, if any."""
        if not levels:
            return self
        first = np.ceil(self.low * levels - 0.5 - 1e-9)
        last = np.floor(self.high * levels - 0.5 + 1e-9)
        ends = (np.unique([first, last], axis=1) + 0.5) / levels
        return type(self)(ends[0], ends[1], levels).kept(ends[0] <= ends[1])

    def slack(self, terms: Mapping[Profile, tuple[float, Variation]]) -> Floats:
        """How far a sum of terms of these sizes can dip on each piece below its lower end.

        It stays near its chord. It also follows any one monotone profile, up to the swing of all
        the others: that leaves nothing on a lattice, and little at a cusp.
        """
        chord, swing, leading = np.zeros((3, len(self.low)))
        for profile, (size, variation) in terms.items():
            _add_term(
                chord, swing, leading, size, variation.bend, variation.swing, profile.monotone
            )
        following = self.low + 1.5 / self.levels if self.levels else np.nextafter(self.low, 2)
        return np.where(following < self.high, np.minimum(chord, swing), 0.0)


@compiled
def _add_term(
    chord: Floats,
    swing: Floats,
    leading: Floats,
    size: float,
    bends: Floats,
    swings: Floats,
    monotone: bool,
) -> None:
    for i in range(len(chord)):
        chord[i] += size * bends[i]
        if monotone:  # the largest monotone swing so far leads, and is left out of the sum
            swing[i] += min(leading[i], size * swings[i])
            leading[i] = max(leading[i], size * swings[i])
        else:
            swing[i] += size * swings[i]


@compiled
def _split(low: Floats, high: Floats, counts: Ints) -> Floats:
    ends, at = np.empty((2, counts.sum())), 0
    for k in range(len(low)):
        start = low[k]
        for j in range(1, counts[k] + 1):
            stop = min(low[k] + j / counts[k] * (high[k] - low[k]), high[k])
            ends[0, at], ends[1, at] = start, stop if j < counts[k] else high[k]
            start, at = stop, at + 1
    return ends


def covering(profiles: Collection[Profile], marginal: Marginal) -> Pieces:
    """Pieces that hold a minimiser, whatever the other variables are."""
    measure = marginal.measure
    if measure.levels and (measure.levels <= _FEW_LEVELS or not measure.ordered):
        return Pieces(measure.nodes, measure.nodes, measure.levels)
    cells = _cells(profiles, np.concatenate([profile.turns() for profile in profiles]))
    if measure.levels:
        owner = cells.low.searchsorted(measure.nodes, "right")
        starts = np.flatnonzero(np.diff(owner, prepend=0))
        last = np.append(starts[1:], measure.levels) - 1
        return Pieces(measure.nodes[starts], measure.nodes[last], measure.levels)
    sharp = any(profile.sharp for profile in profiles)
    if sharp and isinstance(marginal, Uniform):
        # Its CDF never falls, even as rounded, so doubles that it skips can be left out.
        low = marginal.cdf(_reaching(marginal, cells.low, above=True))
        high = marginal.cdf(_reaching(marginal, cells.high, above=False))
        cells = Pieces(low, high).kept(low <= high)
    if all(profile.flat for profile in profiles):
        middles = (cells.low + cells.high) / 2
        return Pieces(middles, middles)
    # On one lattice, each term is least at its cells' peaks or on an edge, where it is zero.
    first, *others = profiles
    if not others and (peaks := first.lattice()) is not None:
        zeros = cells.points[first.variation(cells.points, cells.points).peak <= _ZERO]
        if len(zeros):
            missed = marginal.cdf(marginal.ppf(zeros)) != zeros
            points = np.sort(np.append(peaks, zeros[missed.argmin()]))
            return Pieces(points, points)
    return cells


def _cells(profiles: Collection[Profile], turns: Floats) -> Pieces:
    edges = np.concatenate([profile.edges() for profile in profiles])
    low = np.unique(np.concatenate([[0.0], edges, turns[turns < 1]]))
    high = np.where(np.isin(low[1:], edges), np.nextafter(low[1:], 0), low[1:])
    return Pieces(low, np.append(high, 1.0))


def variable_value(u: float, profiles: Collection[Profile], marginal: Marginal) -> float:
    """The variable's value at the coordinate `u`, on the same side of every edge if any is."""
    wanted = np.array([u])
    x = marginal.value_at(wanted)
    if (
        marginal.levels is not None
        or marginal.cdf(x)[0] == u
        or not any(profile.sharp for profile in profiles)
    ):
        return float(x[0])
    x = np.concatenate([x, *(_reaching(marginal, wanted, above) for above in (True, False))])
    edges, reached = np.sort(np.concatenate([p.edges() for p in profiles])), marginal.cdf(x)
    crossed = edges.searchsorted(reached, "right") != edges.searchsorted(u, "right")
    return float(x[np.lexsort((np.abs(x) == _LARGEST, np.abs(reached - u), crossed))[0]])


def _reaching(marginal: Marginal, u: Floats, above: bool) -> Floats:
    """The least x whose CDF is at least `u`, or the largest whose CDF is at most `u`."""
    x = marginal.ppf(u)
    if (marginal.cdf(x) == u).all():
        return x
    bounds = np.clip(marginal.bounds, -_LARGEST, _LARGEST).view(np.uint64)
    ranks = np.where(bounds & _SIGN, ~bounds, bounds | _SIGN)  # integers in the doubles' order
    low, high = np.repeat(ranks[:, None], len(u), axis=1)
    with np.errstate(all="ignore"):
        for _ in range(64):
            middle = low + (high - low) // 2 if above else high - (high - low) // 2
            reached = marginal.cdf(_unranked(middle))
            if above:
                enough = (reached >= u) | (middle == high)
                low, high = np.where(enough, low, middle + 1), np.where(enough, middle, high)
            else:
                enough = (reached <= u) | (middle == low)
                low, high = np.where(enough, middle, low), np.where(enough, high, middle - 1)
    return _unranked(low)


def _unranked(ranks: NDArray[np.uint64]) -> Floats:
    return np.where(ranks & _SIGN, ranks ^ _SIGN, ~ranks).view(np.float64)
