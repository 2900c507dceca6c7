"""Sobol indices of a black box by sampling, with intervals from independent replicates."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from rfcdesign.core import progress
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.functions import checked_values
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes
from rfcdesign.core.variables import Variables
from rfcdesign.problems.problem import Problem
from rfcdesign.sensitivity.contrasts import Contrast, Contrasts, swaps
from rfcdesign.sensitivity.report import Stage
from rfcdesign.sensitivity.sampling import Stream, from_walsh, power_of_two, walsh

REPLICATES = 32
RESOLVED_ORDER = 6  # above this, a subset's 2^(q + 1) evaluations per row are too many

_WALSH_VARIABLES = 12
_RESOLVED_SHARES = dict.fromkeys(range(1, 5), math.inf) | {5: 0.25, RESOLVED_ORDER: 0.1}
_HELD_VALUES = 2**22
_LEAST_VARIANCE = 1e-14  # of the rescaled values; below it, only rounding is left
_FIRST_EVALUATIONS = 2**21
_FIRST_ROWS = (8, 1024)  # per replicate: the least, and enough for a scramble's error to be normal


class Statistic(NamedTuple):
    """The share of the subsets that equal, contain, lie within, or meet `axes`."""

    kind: Literal["subset", "superset", "closed", "total"]
    axes: Axes

    @property
    def contrast(self) -> Contrast:
        return self.axes, self.kind in ("closed", "total") and len(self.axes) > 1


def first_and_total(n: int) -> list[Statistic]:
    return [Statistic(kind, (axis,)) for axis in range(n) for kind in ("subset", "total")]


def mixes_needed(statistics: Iterable[Statistic]) -> int:
    """The evaluations per row that these statistics take by contrasts."""
    return 2 * len({swap for statistic in statistics for swap, _ in swaps(statistic.contrast)})


def interval(samples: Floats, level: float = 0.05) -> tuple[Any, Any]:
    """Student's interval of the mean along the last axis, which misses with chance `level`."""
    from scipy.special import stdtrit

    count = samples.shape[-1]
    width = -stdtrit(count - 1, level / 2) * samples.std(axis=-1, ddof=1) / math.sqrt(count)
    return samples.mean(axis=-1) - width, samples.mean(axis=-1) + width


class Estimator(ABC):
    """Sums over a growing sample. It sees nothing of the function but its values."""

    def __init__(
        self, function: Callable[[Floats], Any], variables: Variables, seed: int, replicates: int
    ) -> None:
        self.variables = variables
        self.replicates = replicates
        self.evaluations = 0
        self.stages: list[Stage] = []
        self._function = function
        self._stream = Stream(2 * len(variables), replicates, seed, "verification")
        self._origin, self._unit = 0.0, 0.0
        self._advance: progress.Advance = lambda done: None

    @abstractmethod
    def cost(self, statistics: Sequence[Statistic], rows: int) -> int:
        """The most evaluations that `sample` would take."""

    @abstractmethod
    def _sample(self, statistics: Sequence[Statistic], rows: int) -> None: ...

    @abstractmethod
    def _numerator(self, statistic: Statistic) -> Floats:
        """Per replicate, the statistic as a variance."""

    @abstractmethod
    def _moments(self) -> tuple[float, Floats]:
        """The mean, and per replicate the variance, of the rescaled values."""

    @abstractmethod
    def _subsets(self) -> list[Axes]:
        """The subsets whose own share is estimated."""

    def _values(self, x: Floats) -> Floats:
        """The function, shifted and scaled so that no square overflows or loses digits."""
        function = self._function
        trusted = isinstance(function, Problem)  # checks itself, and leaves its argument alone
        y = function(x) if trusted else checked_values(function, x, self.variables.names)
        self._advance(len(x))
        if not self.evaluations:
            self._origin = float(y[0])
        self.evaluations += len(x)
        y = y - self._origin
        self._unit = self._unit or float(np.abs(y).max())
        return np.asarray(y / (self._unit or 1.0))

    def _pairs(self, rows: int, mixes: int) -> Iterable[tuple[slice, Floats, Floats]]:
        n = len(self.variables)
        for covered, u in self._stream.blocks(rows, max(_HELD_VALUES // mixes, 64)):
            yield covered, self.variables.from_unit(u[:, :n]), self.variables.from_unit(u[:, n:])

    def _add(self, statistics: Sequence[Statistic], rows: int) -> bool:
        """Add `rows` (a power of two) to each replicate; whether there is a variance to share."""
        with progress.task("Sampling", self.cost(statistics, rows)) as self._advance:
            self._sample(statistics, rows)
        return bool(self._moments()[1].mean() > _LEAST_VARIANCE)

    def _record(self) -> None:
        indices = self.indices()
        stage = Stage(self.evaluations, indices.first, indices.total, indices.uncertainty)
        self.stages.append(stage)

    def sample(self, statistics: Sequence[Statistic], rows: int) -> None:
        """Add `rows` (a power of two) to each replicate of these statistics."""
        varies = self._add(statistics, rows)
        if not self._unit:
            raise RfcError(
                f"the function is {self._origin!r} at all {self.evaluations:,} points sampled: "
                "a constant has no Sobol indices; check its inputs and bounds"
            )
        if not varies:
            raise RfcError(
                f"the function is {self.mean:g} at nearly all {self.evaluations:,} points sampled, "
                "so its variance is unknown: raise the budget, or narrow the bounds"
            )

    def refine(
        self, undecided: Callable[[], Sequence[Statistic]], budget: int, early_stages: int = 0
    ) -> None:
        """Keep doubling the sample of the undecided statistics while the budget lasts.

        The first call must name the first-order and total indices, for the record of stages.
        `early_stages` are recorded on the way to the first sample that is large enough to judge.
        """
        statistics = undecided()
        left = budget - self.evaluations
        afford = min(_FIRST_EVALUATIONS, left) / self.cost(statistics, 1)
        rows = min(max(power_of_two(afford), _FIRST_ROWS[0]), _FIRST_ROWS[1])
        done = 0
        if early_stages:
            first = min(rows, power_of_two(left / self.cost(statistics, 1)))
            rows = max(first >> early_stages, 1)
            while done + rows < first:
                if self._add(statistics, rows):
                    self._record()
                rows = done = done + rows
        while statistics:
            while rows and self.evaluations + self.cost(statistics, rows) > budget:
                rows //= 2
            if not rows or rows < done // 4:
                break
            self.sample(statistics, rows)
            self._record()
            rows, done = power_of_two(done + rows), done + rows
            statistics = undecided()

    def samples(self, statistics: Sequence[Statistic]) -> Floats:
        """One estimate per statistic and replicate. Sums of rows estimate sums of statistics.

        The ratio to the variance is linearised, so that the spread includes the variance's error.
        """
        variance = self._moments()[1]
        numerators = np.array([self._numerator(s) for s in statistics]).reshape(-1, len(variance))
        ratios = numerators.mean(axis=1, keepdims=True) / variance.mean()
        return np.asarray(ratios + (numerators - ratios * variance) / variance.mean())

    @property
    def mean(self) -> float:
        return self._origin + self._unit * self._moments()[0]

    @property
    def variance(self) -> float:
        return self._unit * (self._unit * float(self._moments()[1].mean()))

    def indices(self, known: Mapping[Axes, float] | None = None) -> Indices:
        """The estimates so far, with 95% intervals. `known` variances replace estimated ones."""
        known, n = known or {}, len(self.variables)
        subsets = [axes for axes in self._subsets() if axes not in known]
        shares = self.samples([Statistic("subset", axes) for axes in subsets])
        variance = self._moments()[1]
        inverse = (2 - variance / variance.mean()) / self.variance
        shares = np.vstack([shares, np.outer([*known.values()], inverse)])
        subsets += known
        total = self.samples([Statistic("total", (axis,)) for axis in range(n)])
        complete = len(subsets) == 2**n - 1
        return Indices(
            self.variables.names,
            dict(zip(subsets, shares.mean(axis=1), strict=True)),
            complete=complete,
            intervals=dict(zip(subsets, zip(*interval(shares), strict=True), strict=True)),
            total=total.mean(axis=1),
            total_interval=np.column_stack(interval(total)),
            remainder_interval=None if complete else interval(1 - shares.sum(axis=0)),
        )


def _per_replicate(values: Floats, covered: slice) -> Floats:
    """Sums along the last axis, one for each replicate that a block covers."""
    return np.asarray(values.reshape(*values.shape[:-1], covered.stop - covered.start, -1).sum(-1))


class WalshEstimator(Estimator):
    """Evaluates all 2^n mixes of A and B, which gives every subset at once."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._masks = np.arange(2 ** len(self.variables))
        self._powers = np.zeros((len(self._masks), self.replicates))
        self._terms = self._powers
        self._sum, self._rows = 0.0, 0

    def cost(self, statistics: Sequence[Statistic], rows: int) -> int:
        return len(self._masks) * rows * self.replicates

    def _sample(self, statistics: Sequence[Statistic], rows: int) -> None:
        for covered, a, b in self._pairs(rows, len(self._masks)):
            transform = walsh(self._values, a, b)
            self._sum += float(transform[0].sum())
            self._powers[:, covered] += _per_replicate(transform**2, covered)
        self._rows += rows
        self._terms = from_walsh(self._powers / self._rows)
        self._terms[0] = 0

    def _numerator(self, statistic: Statistic) -> Floats:
        mask = sum(1 << axis for axis in statistic.axes)
        if statistic.kind == "subset":
            return np.asarray(self._terms[mask])
        common = self._masks & mask
        counted = {"superset": common == mask, "closed": common == self._masks, "total": common > 0}
        return np.asarray(self._terms[counted[statistic.kind]].sum(axis=0))

    def _moments(self) -> tuple[float, Floats]:
        return self._sum / (self._rows * self.replicates), self._terms.sum(axis=0)

    def _subsets(self) -> list[Axes]:
        axes = range(len(self.variables))
        return [tuple(a for a in axes if mask >> a & 1) for mask in range(1, len(self._masks))]


class ContrastEstimator(Estimator):
    """Evaluates only the mixes that the statistics need, so each can have its own sample size."""

    def __init__(
        self, function: Callable[[Floats], Any], variables: Variables, seed: int, replicates: int
    ) -> None:
        super().__init__(function, variables, seed, replicates)
        # Per contrast and replicate: the number of rows, and sums of products and of squares.
        self._sums: dict[Contrast, Floats] = {}
        self._plain = Stream(len(variables), replicates, seed, "verification variance")
        self._plain_sums = np.zeros((3, replicates))

    @staticmethod
    def _plain_rows(mixes: int, rows: int) -> int:
        """The variance divides every index, so it gets about a tenth of the evaluations."""
        return rows * power_of_two(max(mixes / 6, 2))

    @classmethod
    def row_cost(cls, mixes: int) -> int:
        return mixes + cls._plain_rows(mixes, 1)

    def cost(self, statistics: Sequence[Statistic], rows: int) -> int:
        return self.row_cost(mixes_needed(statistics)) * rows * self.replicates

    def _sample(self, statistics: Sequence[Statistic], rows: int) -> None:
        plan = Contrasts(statistic.contrast for statistic in statistics)
        mixes = 2 * len(plan.swaps)
        for covered, u in self._plain.blocks(self._plain_rows(mixes, rows), _HELD_VALUES):
            y = self._values(self.variables.from_unit(u))
            self._plain_sums[:, covered] += _per_replicate(np.array([y**0, y, y**2]), covered)
        sums = np.zeros((len(plan.contrasts), 3, self.replicates))
        sums[:, 0] = rows
        for covered, a, b in self._pairs(rows, mixes):
            left, right = plan.sides(self._values, a, b)
            sums[:, 1, covered] += _per_replicate(left * right, covered)
            sums[:, 2, covered] += _per_replicate((left**2 + right**2) / 2, covered)
        for contrast, added in zip(plan.contrasts, sums, strict=True):
            self._sums[contrast] = self._sums.get(contrast, 0) + added

    def _numerator(self, statistic: Statistic) -> Floats:
        rows, products, squares = self._sums[statistic.contrast]
        return np.asarray((products if statistic.kind in ("subset", "closed") else squares) / rows)

    def _moments(self) -> tuple[float, Floats]:
        count, first, second = self._plain_sums
        means = first / count
        mean = float(means.mean())
        bias = means.var(ddof=1) / len(means)  # from using the sample's own mean
        return mean, second / count - 2 * mean * means + mean**2 + bias

    def _subsets(self) -> list[Axes]:
        return [axes for axes, grouped in self._sums if not grouped]


def resolvable(shares: Mapping[Axes, float]) -> list[Axes]:
    """The subsets whose own share sampling can pin down to 0.01.

    A contrast's tails grow heavier with each order, and its error grows with the share.
    """
    return [u for u, share in shares.items() if share <= _RESOLVED_SHARES.get(len(u), -1)]


def prefers_walsh(n: int, subsets: Iterable[Axes]) -> bool:
    """Whether all 2^n mixes cost little more than those of these subsets alone."""
    if n > _WALSH_VARIABLES:
        return False
    statistics = first_and_total(n) + [Statistic("subset", axes) for axes in subsets]
    return bool(2**n <= max(64, 2 * mixes_needed(statistics)))


def estimate(
    function: Callable[[Floats], Any],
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

    def undecided() -> list[Statistic]:
        if not estimator.evaluations:
            return wanted
        low, high = interval(estimator.samples(wanted))
        return [s for s, width in zip(wanted, high - low, strict=True) if width > 2 * precision]

    estimator.refine(undecided, max(budget, estimator.cost(wanted, _FIRST_ROWS[0])))
    return estimator
