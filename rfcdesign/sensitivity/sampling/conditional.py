"""Shapley effects, and first-order and total indices, of dependent inputs by conditional sampling.

A row has two independent points x and x'. For a coalition u of inputs, the point x_u keeps those
inputs of x, and draws the others given them, with the randomness of x'. With V the variance:

    first-order index of u       E[(f(x) - mean) (f(x_u) - f(x'))] / V
    variance left by u, L(u)     E[(f(x) - f(x_u))^2] / 2
    total index of u             L(all but u) / V

These are the indices of Kucherenko, Tarantola and Annoni (2012). An input's Shapley effect is the
mean fall in L / V when it joins those before it, over all orders of the inputs (Song, Nelson and
Staum, 2016). Few inputs have all their coalitions evaluated. Of more, each row walks through one
random order, as Goda (2021) does for independent inputs, and through its reverse.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, Ints, frozen
from rfcdesign.core.subsets import Axes
from rfcdesign.sensitivity.sampling import heavy_tails
from rfcdesign.sensitivity.sampling.laws import GaussianLaw, Law
from rfcdesign.sensitivity.sampling.replicates import HELD_VALUES
from rfcdesign.sensitivity.sampling.sequences import Stream
from rfcdesign.sensitivity.sampling.statistics import interval, ratios

# A replicate's error is skewed at any size, since it comes mostly from the scores' far tails.
# Student's interval holds only for the mean of many.
REPLICATES = 128
LEAST_ROWS = 2  # per replicate
_MOST_ENUMERATED = 7  # inputs; their 128 coalitions cost under five times as much as the walks
_NUMBERS_PER_CALL = 2**18  # few rows go together, since each call has a cost of its own


class Estimates(NamedTuple):
    """Rows of an estimate and the ends of its interval."""

    first: Floats  # of each subset
    total: Floats
    shapley: Floats  # of each input; NaN unless the law is Gaussian


def row_cost(law: Law, subsets: int) -> int:
    """The most evaluations that a row takes, for the indices of so many subsets."""
    if not isinstance(law, GaussianLaw):
        return 2 + 2 * subsets
    return int(2**law.size) if law.size <= _MOST_ENUMERATED else 2 * (law.size + subsets)


class ConditionalSample:
    """Sums over a growing sample, in independent replicates, of a function with m outputs.

    `function` takes points (N, n) and returns (N, `width`). The `subsets` get first-order and
    total indices. Under a Gaussian law, the inputs also get Shapley effects.
    """

    def __init__(
        self,
        function: Callable[[Floats], Floats],
        width: int,
        law: Law,
        subsets: Sequence[Axes],
        seed: int,
        replicates: int = REPLICATES,
    ) -> None:
        n = law.size
        self.rows = 0  # per replicate
        self.replicates = replicates
        self.evaluations = 0
        self.row_cost = row_cost(law, len(subsets))
        self._function, self._law = function, law
        self._stream = Stream(2 * n, replicates, seed, "conditional sampling")
        self._generator = streams.generator(seed, "orders of the inputs")
        self._enumerated = isinstance(law, GaussianLaw) and n <= _MOST_ENUMERATED

        others = [tuple(sorted(set(range(n)) - set(axes))) for axes in subsets]
        coalitions = [tuple(range(n)), (), *subsets, *others]
        if self._enumerated:
            coalitions += [u for size in range(n) for u in combinations(range(n), size)]
        self._places = {u: place for place, u in enumerate(dict.fromkeys(coalitions))}
        self._subsets = [self._places[axes] for axes in subsets]
        self._others = [self._places[axes] for axes in others]

        self._origin, self._unit = np.zeros(width), np.ones(width)
        self._powers = [heavy_tails.PowerSums() for _ in range(width)]
        self._products = np.zeros((width, width))
        # For each replicate, coalition or input, and output.
        self._left = np.zeros((replicates, len(self._places), width))
        self._changes = np.zeros((replicates, len(subsets), width))
        self._covariances = np.zeros((replicates, len(subsets), width))
        self._falls = np.zeros((replicates, n, width))

    def grow(self, rows: int) -> None:
        """Add `rows`, a power of two, to each replicate."""
        law, n = self._law, self._law.size
        held = self.row_cost * len(self._origin)
        if isinstance(law, GaussianLaw):
            held = max(held, n * law.largest_block)
        for covered, u in self._stream.blocks(rows, HELD_VALUES // held):
            self._add(covered, law.draw(u[:, :n]), law.draw(u[:, n:]))
        self.rows += rows

    def _add(self, covered: slice, states: Floats, fresh: Floats) -> None:
        def sums(terms: Floats) -> Floats:
            by_replicate = terms.reshape(covered.stop - covered.start, -1, *terms.shape[1:])
            return np.asarray(by_replicate.sum(axis=1))

        law = self._law
        mixes = (law.conditional(states, fresh, kept) for kept in self._places)
        values = self._evaluated(mixes, len(states))
        kept_all, kept_none = values[:, :1], values[:, 1:2]
        left = (kept_all - values) ** 2 / 2
        changes = values[:, self._subsets] - kept_none
        self._left[covered] += sums(left)
        self._changes[covered] += sums(changes)
        self._covariances[covered] += sums(kept_all * changes)
        if isinstance(law, GaussianLaw) and not self._enumerated:
            orders = np.argsort(self._generator.random(states.shape), axis=1)
            for walk in (orders, orders[:, ::-1]):
                falls = self._walked(law, states, fresh, walk, kept_all, left[:, 1:2])
                self._falls[covered] += sums(falls) / 2
        plain = values[:, :2].reshape(-1, len(self._origin))
        self._products += plain.T @ plain
        for powers, output in zip(self._powers, plain.T, strict=True):
            powers.add(output)

    def _walked(
        self, law: GaussianLaw, states: Floats, fresh: Floats, orders: Ints, y: Floats, left: Floats
    ) -> Floats:
        """What each input takes from the variance `left` when its turn comes, shape (N, n, m)."""
        steps = (y - self._evaluated(law.walk(states, fresh, orders), len(states))) ** 2 / 2
        falls = -np.diff(steps, axis=1, prepend=left, append=0)
        return np.take_along_axis(falls, np.argsort(orders, axis=1)[:, :, None], axis=1)

    def _evaluated(self, mixes: Iterator[Floats], rows: int) -> Floats:
        """The values (rows, k, m) at k arrays of states."""
        together = max(_NUMBERS_PER_CALL // (rows * self._law.size), 1)
        values = []
        while batch := list(islice(mixes, together)):
            values.append(self._values(np.vstack(batch)).reshape(len(batch), rows, -1))
        return np.concatenate(values).swapaxes(0, 1)

    def _values(self, states: Floats) -> Floats:
        """The function, shifted and scaled so that no square overflows or loses digits."""
        y = self._function(self._law.points(states))
        if not self.evaluations:
            spread = np.ptp(y, axis=0)
            self._origin, self._unit = y[0].copy(), np.where(spread, spread, 1.0)
        self.evaluations += len(y)
        return np.asarray((y - self._origin) / self._unit)

    def _shapley_sums(self, output: int) -> Floats:
        """Shape (replicates, n)."""
        n = self._law.size
        if not isinstance(self._law, GaussianLaw):
            return np.full((self.replicates, n), np.nan)
        if not self._enumerated:
            return self._falls[..., output]
        left, sums = self._left[..., output], np.zeros((self.replicates, n))
        for coalition, place in self._places.items():
            for axis in coalition:
                before = self._places[tuple(member for member in coalition if member != axis)]
                chance = 1 / (n * math.comb(n - 1, len(coalition) - 1))
                sums[:, axis] += chance * (left[:, before] - left[:, place])
        return sums

    def shares(self, output: int = 0) -> Floats:
        """Each replicate's first-order indices, total indices and Shapley effects, as a column."""
        left = self._left[..., output]
        first = (
            self._covariances[..., output] - self._powers[output].mean * self._changes[..., output]
        )
        numerators = np.hstack([first, left[:, self._others], self._shapley_sums(output)])
        return ratios(numerators.T, left[:, 1])

    def table(self, output: int = 0, level: float = 0.05) -> Floats:
        """The rows of `shares`, with intervals that miss with chance `level`; shape (rows, 3)."""
        shares, kurtosis = self.shares(output), self.kurtosis(output)
        rows = self.rows * self.replicates
        means = shares.mean(axis=1, keepdims=True)
        stretch = np.maximum(
            heavy_tails.stretch(kurtosis, rows), heavy_tails.outlier_stretch(kurtosis, shares)
        )
        low, high = interval(means + stretch[:, None] * (shares - means), level)
        return np.column_stack([means, low - self.unseen(output), high + self.unseen(output)])

    def split(self, table: Floats) -> Estimates:
        """The parts of a `table`."""
        count = len(self._subsets)
        return Estimates(*np.split(table, [count, 2 * count]))

    def varies(self, output: int = 0) -> bool:
        return bool(self._left[:, 1, output].any())

    def kurtosis(self, output: int = 0) -> float:
        return self._powers[output].kurtosis

    def unseen(self, output: int = 0) -> float:
        """The share of the variance that rare values, which no row has met, may hold."""
        return float(heavy_tails.unseen_share(self.kurtosis(output), self.rows * self.replicates))

    def mean(self, output: int = 0) -> float:
        return float(self._origin[output] + self._unit[output] * self._powers[output].mean)

    def variance(self, output: int = 0) -> float:
        unit = float(self._unit[output])
        return unit * (unit * self._powers[output].variance)

    def correlation(self, outputs: Sequence[int]) -> Floats:
        """Pearson's correlations of some outputs that vary."""
        means = np.array([powers.mean for powers in self._powers])
        covariance = self._products / self._powers[0].count - np.outer(means, means)
        covariance = covariance[np.ix_(outputs, outputs)]
        deviations = np.sqrt(covariance.diagonal())
        return frozen(covariance / np.outer(deviations, deviations))
