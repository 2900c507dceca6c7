"""A growing sample of a black box in independent replicates, which give the intervals."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from rfcdesign.core import progress
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.functions import checked_values
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes
from rfcdesign.problems.problem import Problem
from rfcdesign.sensitivity.report import Stage
from rfcdesign.sensitivity.sampling.sequences import Stream, power_of_two
from rfcdesign.sensitivity.sampling.statistics import Statistic, interval
from rfcdesign.variables.variables import Variables

HELD_VALUES = 2**22
_LEAST_VARIANCE = 1e-14  # of the rescaled values; below it, only rounding is left
_FIRST_EVALUATIONS = 2**21
FIRST_ROWS = (8, 1024)  # per replicate: the least, and enough for a scramble's error to be normal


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
        for covered, u in self._stream.blocks(rows, max(HELD_VALUES // mixes, 64)):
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
        rows = min(max(power_of_two(afford), FIRST_ROWS[0]), FIRST_ROWS[1])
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
