"""Wider intervals where a few rows hold the variance.

The spread between replicates is a sound measure of error only if each has met the values that
matter. With kurtosis K, about one row in K does. A small sample, a rare event or a heavy tail
leaves too few such rows, and then the replicates agree with each other, but not with the truth.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes
from rfcdesign.sensitivity.sampling.contrasts import Contrast
from rfcdesign.sensitivity.sampling.estimators import ContrastEstimator, WalshEstimator
from rfcdesign.sensitivity.sampling.replicates import Estimator
from rfcdesign.sensitivity.sampling.statistics import Statistic

_SOUND_ROWS = 100  # of the rows that matter; from here on, intervals are not stretched
_ORDINARY_KURTOSIS = 10  # up to this, no value is so rare that all replicates can miss it
_UNSEEN_ROWS = 4  # so many of the rows that matter may be missing by chance


class Cautious(Estimator):
    """Keeps the kurtosis of the values, and the rows behind each statistic."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._power_sums = np.zeros(4)
        self._rows_of: Counter[Contrast] = Counter()

    def _values(self, x: Floats) -> Floats:
        y = super()._values(x)
        squares = y * y
        self._power_sums += y.sum(), squares.sum(), squares @ y, squares @ squares
        return y

    def _add(self, statistics: Sequence[Statistic], rows: int) -> bool:
        contrasts = {statistic.contrast for statistic in statistics}
        self._rows_of.update(dict.fromkeys(contrasts, rows * self.replicates))
        return super()._add(statistics, rows)

    def rows(self, statistic: Statistic) -> int:
        """A share that is known, and so not sampled, rests on the variance's rows."""
        return self._rows_of[statistic.contrast] or max(self._rows_of.values())

    @property
    def kurtosis(self) -> float:
        m1, m2, m3, m4 = (self._power_sums / self.evaluations).tolist()
        return float((m4 - 4 * m3 * m1 + 6 * m2 * m1**2 - 3 * m1**4) / (m2 - m1**2) ** 2)

    @property
    def spiky(self) -> bool:
        """Whether rare values hold the variance, and even the largest sample has few of them."""
        rows = max(self.rows(Statistic("subset", axes)) for axes in self._subsets())
        return bool(self._unseen(rows) > 0)

    def _unseen(self, rows: Any) -> Any:
        """The share that values not yet met may hold. A product needs two: one row in K^2."""
        kurtosis = self.kurtosis
        excess = (kurtosis - _ORDINARY_KURTOSIS) / rows - 1 / max(_SOUND_ROWS, kurtosis)
        return np.clip(_UNSEEN_ROWS * excess, 0, 1)

    def widened(self, statistics: Sequence[Statistic], ends: Any) -> Floats:
        """Intervals (N, 2), stretched for a skewed error and extended for values not yet met."""
        rows = np.array([self.rows(s) for s in statistics])
        stretch = np.clip((_SOUND_ROWS * self.kurtosis / rows) ** 0.25, 1, 2)
        more = (stretch - 1) * np.diff(ends)[:, 0] / 2 + self._unseen(rows)
        return np.asarray(ends + np.outer(more, (-1, 1)))

    def indices(self, known: Mapping[Axes, float] | None = None) -> Indices:
        plain = super().indices(known)
        subsets = [Statistic("subset", axes) for axes in plain.intervals]
        totals = [Statistic("total", (axis,)) for axis in range(len(plain.names))]
        ends = self.widened(subsets, np.array([*plain.intervals.values()]))
        rest = self.widened([min(subsets, key=self.rows)], np.array([plain.remainder_interval]))
        return Indices(
            plain.names,
            plain.shares,
            complete=plain.complete,
            intervals=dict(zip(plain.intervals, ends.tolist(), strict=True)),
            total=plain.total,
            total_interval=self.widened(totals, plain.total_interval),
            remainder_interval=None if plain.complete else rest[0].tolist(),
        )


class CautiousWalsh(Cautious, WalshEstimator):
    def rows(self, statistic: Statistic) -> int:
        """Every row serves every statistic."""
        return self._rows * self.replicates


class CautiousContrasts(Cautious, ContrastEstimator):
    pass
