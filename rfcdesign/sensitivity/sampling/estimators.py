"""The two estimators of a black box's Sobol indices, and the choice between them."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.functions import Function
from rfcdesign.core.subsets import Axes
from rfcdesign.sensitivity.sampling.contrasts import Contrast, Contrasts
from rfcdesign.sensitivity.sampling.high_order import Bound, products
from rfcdesign.sensitivity.sampling.replicates import FIRST_ROWS, HELD_VALUES, Estimator
from rfcdesign.sensitivity.sampling.sequences import Stream, power_of_two
from rfcdesign.sensitivity.sampling.statistics import (
    RESOLVED_ORDER,
    Quantity,
    Statistic,
    contrast_of,
    first_and_total,
    interval,
    mixes_needed,
)
from rfcdesign.sensitivity.sampling.walsh_hadamard import from_walsh, walsh
from rfcdesign.variables.variables import Variables

REPLICATES = 32

_WALSH_VARIABLES = 12


def _per_replicate(values: Floats, covered: slice) -> Floats:
    """Sums along the last axis, one for each replicate that a block covers."""
    count = covered.stop - covered.start
    return np.asarray(values.reshape(*values.shape[:-1], count, values.shape[-1] // count).sum(-1))


class WalshEstimator(Estimator):
    """Evaluates all 2^n mixes of A and B, which gives every subset at once."""

    def __init__(
        self, function: Function, variables: Variables, seed: int, replicates: int
    ) -> None:
        super().__init__(function, variables, seed, replicates)
        self._masks = np.arange(2 ** len(self.variables))
        self._powers = np.zeros((len(self._masks), self.replicates))
        self._terms = self._powers
        self._sum, self._rows = 0.0, 0

    def cost(self, statistics: Sequence[Quantity], rows: int) -> int:
        return len(self._masks) * rows * self.replicates

    def rows(self, statistic: Quantity) -> int:
        """Every row serves every statistic."""
        return self._rows * self.replicates

    def _sample(self, statistics: Sequence[Quantity], rows: int) -> None:
        for covered, a, b in self._pairs(rows, len(self._masks)):
            transform = walsh(self._values, a, b)
            self._sum += float(transform[0].sum())
            self._powers[:, covered] += _per_replicate(transform**2, covered)
        self._rows += rows
        self._terms = from_walsh(self._powers / self._rows)
        self._terms[0] = 0

    def _numerator(self, statistic: Quantity) -> Floats:
        mask = sum(1 << axis for axis in statistic.axes)
        if statistic.kind == "subset":
            return np.asarray(self._terms[mask])
        common = self._masks & mask
        counted = common == self._masks if statistic.kind == "closed" else common > 0
        return np.asarray(self._terms[counted].sum(axis=0))

    def _moments(self) -> tuple[float, Floats]:
        return self._sum / (self._rows * self.replicates), self._terms.sum(axis=0)

    def _subsets(self) -> list[Axes]:
        axes = range(len(self.variables))
        return [tuple(a for a in axes if mask >> a & 1) for mask in range(1, len(self._masks))]


class ContrastEstimator(Estimator):
    """Evaluates only the mixes that the statistics need, so each can have its own sample size."""

    def __init__(
        self, function: Function, variables: Variables, seed: int, replicates: int
    ) -> None:
        super().__init__(function, variables, seed, replicates)
        # Per contrast and replicate: the number of rows, and sums of products and of squares.
        self._sums: dict[Contrast, Floats] = {}
        self._bounds: dict[Bound, Floats] = {}  # the same, without the squares
        self._plain = Stream(len(variables), replicates, seed, "verification variance")
        self._plain_sums = np.zeros((3, replicates))

    @staticmethod
    def _plain_rows(mixes: int, rows: int) -> int:
        """The variance divides every index, so it gets about a tenth of the evaluations."""
        return rows * power_of_two(max(mixes / 6, 2))

    @classmethod
    def row_cost(cls, mixes: int) -> int:
        return mixes + cls._plain_rows(mixes, 1)

    def cost(self, statistics: Sequence[Quantity], rows: int) -> int:
        bounds = sum(s.cost(rows) for s in set(statistics) if isinstance(s, Bound))
        return (self.row_cost(mixes_needed(statistics)) * rows + bounds) * self.replicates

    def rows(self, statistic: Quantity) -> int:
        """A share that is known, and so not sampled, rests on the variance's rows."""
        if isinstance(statistic, Bound):
            return int(self._bounds[statistic][0, 0]) * self.replicates
        return int(self._sums.get(contrast_of(statistic), self._plain_sums)[0, 0]) * self.replicates

    def _sample(self, statistics: Sequence[Quantity], rows: int) -> None:
        plan = Contrasts(contrast_of(s) for s in statistics if isinstance(s, Statistic))
        bounds = [s for s in dict.fromkeys(statistics) if isinstance(s, Bound)]
        mixes = 2 * len(plan.swaps)
        for covered, u in self._plain.blocks(self._plain_rows(mixes, rows), HELD_VALUES):
            y = self._values(self.variables.from_unit(u))
            self._points += len(y)
            self._plain_sums[:, covered] += _per_replicate(np.array([y**0, y, y**2]), covered)
        sums = np.zeros((len(plan.contrasts), 3, self.replicates))
        sums[:, 0] = rows
        for covered, a, b in self._pairs(rows, max(mixes, 1)):
            for bound in bounds:
                self._add_bound(bound, rows // bound.rows(rows), covered, a, b)
            left, right = plan.sides(self._values, a, b)
            sums[:, 1, covered] += _per_replicate(left * right, covered)
            sums[:, 2, covered] += _per_replicate((left**2 + right**2) / 2, covered)
        for contrast, added in zip(plan.contrasts, sums, strict=True):
            self._sums[contrast] = self._sums.get(contrast, 0) + added

    def _add_bound(self, bound: Bound, step: int, covered: slice, a: Floats, b: Floats) -> None:
        """From one row in `step`: the first ones of each replicate, which are evenly spread."""
        shape = covered.stop - covered.start, step, -1, len(self.variables)
        a, b = (x.reshape(shape)[:, 0].reshape(shape[2:]) for x in (a, b))
        values = products(bound, self._values, self.variables, a, b, self._generator)
        sums = self._bounds.setdefault(bound, np.zeros((2, self.replicates)))
        sums[:, covered] += _per_replicate(np.array([np.ones(len(values)), values]), covered)

    def _numerator(self, statistic: Quantity) -> Floats:
        if isinstance(statistic, Bound):
            return np.asarray(self._bounds[statistic][1] / self._bounds[statistic][0])
        rows, crossed, squares = self._sums[contrast_of(statistic)]
        return np.asarray((crossed if statistic.kind in ("subset", "closed") else squares) / rows)

    def _moments(self) -> tuple[float, Floats]:
        count, first, second = self._plain_sums
        means = first / count
        mean = float(means.mean())
        bias = means.var(ddof=1) / len(means)  # from using the sample's own mean
        return mean, second / count - 2 * mean * means + mean**2 + bias

    def _subsets(self) -> list[Axes]:
        return [axes for axes, grouped in self._sums if not grouped]


def prefers_walsh(n: int, subsets: Iterable[Axes]) -> bool:
    """Whether all 2^n mixes cost little more than those of these subsets alone."""
    if n > _WALSH_VARIABLES:
        return False
    statistics = first_and_total(n) + [Statistic("subset", axes) for axes in subsets]
    return bool(2**n <= max(64, 2 * mixes_needed(statistics)))


def estimate(
    function: Function,
    variables: Variables,
    subsets: Sequence[Axes],
    *,
    precision: float,
    budget: int,
    seed: int,
) -> Estimator:
    """Sample until the intervals of these subsets and of each variable are within `precision`."""
    subsets = [axes for axes in subsets if len(axes) <= RESOLVED_ORDER]
    kind = WalshEstimator if prefers_walsh(len(variables), subsets) else ContrastEstimator
    estimator = kind(function, variables, seed, REPLICATES)
    wanted = first_and_total(len(variables))
    wanted += [Statistic("subset", axes) for axes in subsets]

    def too_wide(estimator: Estimator) -> list[Statistic]:
        low, high = interval(estimator.samples(wanted))
        return list(compress(wanted, high - low > 2 * precision))

    estimator.refine(wanted, too_wide, max(budget, estimator.cost(wanted, FIRST_ROWS[0])))
    return estimator
