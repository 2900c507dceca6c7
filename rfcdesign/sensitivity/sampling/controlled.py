"""One output's Sobol indices from a pick-freeze sample, with a control variate."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes
from rfcdesign.sensitivity.claims import Statistic
from rfcdesign.sensitivity.sampling import heavy_tails
from rfcdesign.sensitivity.sampling.control_variates import Control, Effort, fit_control
from rfcdesign.sensitivity.sampling.pick_freeze import Sample
from rfcdesign.sensitivity.sampling.statistics import LEAST_VARIANCE, interval, of_groups, ratios

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BLOCKS = 32  # consecutive ones of the sequence, whose spread gives the intervals

_FOLDS = 4
_MOST_FITTED_NUMBERS = 2**22  # points times inputs, in one fit
_ALIASING = 1.25  # a frequency that the whole sequence misses is missed by all its blocks alike


class Folds:
    """For the rows of one output's sample, control variates that have not seen them."""

    def __init__(self, sample: Sample, output: int, effort: Effort) -> None:
        plain, mixed = sample.plain[..., output], sample.mixed[..., output]
        self.origin = float(plain[0, 0])
        self.unit = float(np.abs(plain - self.origin).max()) or 1.0
        most = min(effort.points, _MOST_FITTED_NUMBERS // len(sample.variables))
        # Plain points teach the most, and mixes fill up what they leave.
        rows = min(len(plain), most)
        mixed_rows = min(len(mixed), 2 * (most - rows) // max(len(sample.swaps), 1))
        count = 2 if 2 * rows + mixed_rows * len(sample.swaps) > most else _FOLDS
        self.saturated = rows == most  # a larger sample would give the same fits
        # The rows with mixes end here now, and at these doublings as the sample grows.
        self._ends = [0, *_doublings(len(mixed) or BLOCKS, below=rows), rows]
        folds = np.empty(rows, int)
        for fold, start, stop in _dealt(self._ends, count):
            folds[start:stop] = fold
        a, b = sample.points(0, rows)
        plain, mixed = self.scaled(plain[:rows]), self.scaled(mixed[:mixed_rows])
        self.controls = []
        for fold in range(count):
            seen = np.flatnonzero(folds != fold)
            self.controls.append(
                fit_control(
                    sample.variables,
                    a[seen],
                    b[seen],
                    plain[seen],
                    sample.swaps,
                    mixed[seen[seen < mixed_rows]],
                    effort,
                )
            )

    def scaled(self, values: Floats) -> Floats:
        """Shifted and scaled, so that no square overflows or loses digits."""
        return (values - self.origin) / self.unit

    def spans(self, rows: int, mixed_rows: int) -> Iterator[tuple[int, int, int]]:
        """The number of a control variate, and the start and stop of rows that it serves.

        Each serves as large a share of the rows with mixes as of all rows. Otherwise an index would
        add one variate's exact part to another's residual, and be biased.
        """
        unseen = sorted(end for end in {mixed_rows, rows} if end > self._ends[-1])
        return _dealt([*self._ends, *unseen], len(self.controls))


def _doublings(number: int, below: int) -> Iterator[int]:
    while number < below:
        yield number
        number *= 2


def _dealt(ends: Sequence[int], count: int) -> Iterator[tuple[int, int, int]]:
    """Each stretch of rows between `ends` in equal parts, as a part's number, start and stop."""
    for first, last in pairwise(ends):
        edges = np.linspace(first, last, count + 1).astype(int).tolist()
        for number, (start, stop) in enumerate(pairwise(edges)):
            if start < stop:
                yield number, start, stop


class Controlled:
    """Estimates of the closed and total index of each swap, and of the shares of `subsets`.

    Each is held as one value for each block of the sequence. A subset's share lacks the residual's
    part, which `hidden` bounds.
    """

    def __init__(
        self, sample: Sample, output: int, folds: Folds, subsets: Sequence[Axes] = ()
    ) -> None:
        self.folds, self.subsets, self._swaps = folds, subsets, sample.swaps
        self.rows, self.mixed_rows = len(sample.plain), len(sample.mixed)
        self.blocks = min(BLOCKS, self.mixed_rows or self.rows)
        self._paired = 2 * len(sample.swaps)
        statistics = [*of_groups(sample.swaps), *(Statistic("subset", axes) for axes in subsets)]
        # From plain points: each statistic's exact part and cross term, the variance and the mean.
        self._by_plain = np.zeros((len(statistics) + 2, self.blocks))
        # From mixes: the exact part and cross term once more, and the residual's part.
        self._by_mixes = np.zeros((2, self._paired, self.blocks))
        self.residuals = heavy_tails.PowerSums()
        weights = [control.weights(statistics) for control in folds.controls]
        for fold, start, stop in folds.spans(self.rows, self.mixed_rows):
            for rows, a, b in sample.blocks(start, stop):
                plain = folds.scaled(sample.plain[rows, :, output])
                mixed = folds.scaled(sample.mixed[rows, :, output])
                self._add(folds.controls[fold], weights[fold], rows.start, (a, b), plain, mixed)

    def _add(
        self,
        control: Control,
        weights: "csr_array",
        first: int,
        points: tuple[Floats, Floats],
        plain: Floats,
        mixed: Floats,
    ) -> None:
        """Add the rows from `first` on, with their A and B and the function's values."""
        g, exact = control.expansion, (weights**2).sum(axis=1)[:, None]
        ends = [control.at(x) for x in points]
        terms = [factors.values(g.terms) for factors in ends]
        fitted = np.array([g.coefficients @ values for values in terms])  # without g's mean
        residuals = plain.T - g.mean - fitted
        self.residuals.add(residuals.ravel())
        crossed = weights @ (terms[0] * residuals[0] + terms[1] * residuals[1])
        variance = g.variance + (2 * fitted * residuals + residuals**2).mean(axis=0)
        mean = g.mean + residuals.mean(axis=0)
        by_plain = np.vstack([exact + crossed, variance, mean])
        self._by_plain += self._per_block(by_plain, first, self.rows)
        if not (count := len(mixed)):
            return
        at_a, at_b = (factors.at(slice(count)) for factors in ends)
        g_changes = control.changes(at_a, at_b, terms[0][:, :count], self._swaps)
        r_changes = mixed.T - plain[:count, 0] - g_changes
        g_at_b, r_at_b = fitted[1, :count], residuals[1, :count]
        crossed, residual = parts = np.empty((2, self._paired, count))
        # Saltelli's estimator (2010) of the closed index, and Jansen's (1999) of the total one.
        crossed[::2], residual[::2] = g_at_b * r_changes + r_at_b * g_changes, r_at_b * r_changes
        crossed[1::2], residual[1::2] = g_changes * r_changes, r_changes**2 / 2
        crossed += exact[: self._paired]
        self._by_mixes += self._per_block(parts, first, self.mixed_rows)

    def _per_block(self, values: Floats, first: int, rows: int) -> Floats:
        """What the rows from `first` on, along the last axis, add to each block's mean."""
        blocks = np.arange(first, first + values.shape[-1]) * self.blocks // rows
        sizes = np.diff(np.ceil(np.arange(self.blocks + 1) * rows / self.blocks))
        present, starts = np.unique(blocks, return_index=True)
        means = np.zeros((*values.shape[:-1], self.blocks))
        means[..., present] = np.add.reduceat(values, starts, axis=-1) / sizes[present]
        return means

    @property
    def variances(self) -> Floats:
        """Of the scaled values, by each block."""
        return np.asarray(self._by_plain[-2] - self.residuals.mean**2)

    @property
    def varies(self) -> bool:
        return bool(self.variances.mean() > LEAST_VARIANCE)

    @property
    def mean(self) -> float:
        return self.folds.origin + self.folds.unit * float(self._by_plain[-1].mean())

    @property
    def variance(self) -> float:
        return self.folds.unit * (self.folds.unit * float(self.variances.mean()))

    @property
    def unexplained(self) -> float:
        """The residual's share of the variance."""
        return min(1.0, self.residuals.variance / self.variances.mean()) if self.varies else 1.0

    def as_shares(self, variances: Floats) -> Floats:
        """Scaled variances (N, blocks) as shares of the output's."""
        return ratios(variances, self.variances)

    @cached_property
    def of_swaps(self) -> Floats:
        """The closed and the total index of each swap in turn, shape (2 swaps, blocks).

        Plain points and mixes each estimate the cross term. This is their least noisy average.
        """
        crossed, residual = self._by_mixes
        by_plain = self.as_shares(self._by_plain[: self._paired] + residual)
        gap = self.as_shares(crossed + residual) - by_plain
        centred = gap - gap.mean(axis=1, keepdims=True)
        weight = -(centred * by_plain).sum(axis=1) / (centred**2).sum(axis=1).clip(1e-300)
        return np.asarray(by_plain + weight.clip(0, 1)[:, None] * gap)

    @property
    def of_subsets(self) -> Floats:
        """Shape (subsets, blocks)."""
        return self.as_shares(self._by_plain[self._paired : -2])

    @cached_property
    def hidden(self) -> Floats:
        """For each swap, the share of the residual's interactions with it: estimate, low, high."""
        residual = self._by_mixes[1]
        return self.estimates((residual[1::2] - residual[::2]) / self.variances.mean())

    @property
    def unseen(self) -> float:
        """The share of the variance that rare residuals, which no row has met, may hold."""
        rare = heavy_tails.unseen_share(self.residuals.kurtosis, self.mixed_rows)
        return self.unexplained * float(rare)

    def estimates(self, samples: Floats, level: float = 0.05) -> Floats:
        """The mean and the interval of each row of `samples` (N, blocks); shape (N, 3)."""
        kurtosis, means = self.residuals.kurtosis, samples.mean(axis=1, keepdims=True)
        least = max(_ALIASING, float(heavy_tails.stretch(kurtosis, self.mixed_rows)))
        stretch = heavy_tails.outlier_stretch(kurtosis, samples).clip(least)
        low, high = interval(means + stretch[:, None] * (samples - means), level)
        return np.column_stack([means, low - self.unseen, high + self.unseen])
