"""A growing sample of a black box in independent replicates, which give the intervals."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from rfcdesign.core import progress, streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.functions import Function, checked_values
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes
from rfcdesign.problems.problem import Problem
from rfcdesign.sensitivity.groups import Groups, group_indices
from rfcdesign.sensitivity.report import Stage
from rfcdesign.sensitivity.sampling import heavy_tails
from rfcdesign.sensitivity.sampling.sequences import Stream, power_of_two
from rfcdesign.sensitivity.sampling.statistics import (
    LEAST_VARIANCE,
    Quantity,
    Statistic,
    interval,
    of_groups,
    ratios,
)
from rfcdesign.sensitivity.verdict import missed_region
from rfcdesign.variables.variables import Variables

HELD_VALUES = 2**22
_SCREENED_NUMBERS = 2**25  # points times variables, so that screening takes about the same time
_SCREENED_BLOCK = 2**17
_FIRST_EVALUATIONS = 2**21
FIRST_ROWS = (8, 1024)  # per replicate: the least, and enough for a scramble's error to be normal


class Schedule(NamedTuple):
    """How a sample grows."""

    first_rows: int | None = None  # per replicate; by default, by the cost of a row
    early_stages: int = 0  # are recorded on the way to the first sample large enough to judge
    growth: float = 1.0  # each stage adds up to this multiple of the rows so far
    screened: int = 0  # so many points must have been seen before sampling stops early


DOUBLING = Schedule()
# Every round of sampling is part of one task of this name, whose total is the budget.
SAMPLING = "Sampling (may end early)"


def stated_indices(function: object, variables: Variables) -> Indices | None:
    """What a problem says of itself, which holds only under its own distributions."""
    if isinstance(function, Problem) and variables == function.definition.variables:
        return function.indices
    return None


def without_variance(value: float, evaluations: int, constant: bool) -> RfcError:
    if constant:
        return RfcError(
            f"the function is {value!r} at all {evaluations:,} points sampled: "
            "a constant has no Sobol indices; check its inputs and bounds"
        )
    return RfcError(
        f"the function is {value:g} at nearly all {evaluations:,} points sampled, "
        "so its variance is unknown: raise the budget, or narrow the bounds"
    )


class Estimator(ABC):
    """Sums over a growing sample. Its estimates rest on the function's values alone."""

    def __init__(
        self, function: Function, variables: Variables, seed: int, replicates: int
    ) -> None:
        self.variables = variables
        self.replicates = replicates
        self.evaluations = 0
        self.stages: list[Stage] = []
        self._function = function
        self._stream = Stream(2 * len(variables), replicates, seed, "verification")
        self._origin, self._unit = 0.0, 0.0
        self._advance: progress.Advance = lambda done: None
        self._generator = streams.generator(seed, "screening and lines")
        self._sampled, self._screened = heavy_tails.PowerSums(), heavy_tails.PowerSums()
        self._points = 0  # independent ones: not the mixes
        self._stated_variance = 0.0
        if (stated := stated_indices(function, variables)) is not None and stated.exact:
            self._stated_variance = cast(Problem, function).variance

    @abstractmethod
    def cost(self, statistics: Sequence[Quantity], rows: int) -> int:
        """The most evaluations that `sample` would take."""

    @abstractmethod
    def rows(self, statistic: Quantity) -> int:
        """The rows behind a statistic, over all replicates."""

    @abstractmethod
    def _sample(self, statistics: Sequence[Quantity], rows: int) -> None: ...

    @abstractmethod
    def _numerator(self, statistic: Quantity) -> Floats:
        """Per replicate, the statistic as a variance."""

    @abstractmethod
    def _moments(self) -> tuple[float, Floats]:
        """The mean, and per replicate the variance, of the rescaled values."""

    @abstractmethod
    def _subsets(self) -> list[Axes]:
        """The subsets whose own share is estimated."""

    def _values(self, x: Floats, sums: heavy_tails.PowerSums | None = None) -> Floats:
        """The function, shifted and scaled so that no square overflows or loses digits."""
        if isinstance(self._function, Problem):  # checks itself, and leaves its argument alone
            y: Floats = self._function(x)
        else:
            y = checked_values(self._function, x, self.variables.names)
        self._advance(len(x))
        if not self.evaluations:
            self._origin = float(y[0])
        self.evaluations += len(x)
        y = y - self._origin
        self._unit = self._unit or float(np.abs(y).max())
        y /= self._unit or 1.0
        (sums or self._sampled).add(y)
        return y

    def _pairs(self, rows: int, mixes: int) -> Iterable[tuple[slice, Floats, Floats]]:
        n = len(self.variables)
        for covered, u in self._stream.blocks(rows, max(HELD_VALUES // mixes, 64)):
            self._points += 2 * len(u)
            yield covered, self.variables.from_unit(u[:, :n]), self.variables.from_unit(u[:, n:])

    def _add(self, statistics: Sequence[Quantity], rows: int) -> bool:
        """Add `rows` (a power of two) to each replicate; whether there is a variance to share."""
        with progress.task(SAMPLING, self.cost(statistics, rows)) as self._advance:
            self._sample(statistics, rows)
        return bool(self._moments()[1].mean() > LEAST_VARIANCE)

    def _record(self) -> None:
        indices = self.indices()
        stage = Stage(self.evaluations, indices.first, indices.total, indices.uncertainty)
        self.stages.append(stage)

    def sample(self, statistics: Sequence[Quantity], rows: int) -> None:
        """Add `rows` (a power of two) to each replicate of these statistics."""
        varies = self._add(statistics, rows)
        if not varies:
            raise without_variance(self.mean, self.evaluations, constant=not self._unit)

    def _screen(self, points: int, left: int) -> bool:
        """Look for rare values at plain points, up to `points` in all and half of what is left."""
        n = len(self.variables)
        count = min(min(points, _SCREENED_NUMBERS // n) - self._points, left // 2)
        if count <= 0 or self._screened.count:
            return False
        block = max(_SCREENED_BLOCK // n, 256)
        with progress.task(SAMPLING, count) as self._advance:
            for done in range(0, count, block):
                u = self._generator.random((min(block, count - done), n)).clip(2.0**-53)
                self._values(self.variables.from_unit(u), self._screened)
        self._points += count
        self._record()
        return True

    def refine(
        self,
        statistics: Sequence[Quantity],
        undecided: Callable[["Estimator"], Sequence[Quantity]],
        budget: int,
        schedule: Schedule = DOUBLING,
    ) -> None:
        """Sample `statistics`, and then those that are `undecided`, while the budget lasts.

        `statistics` must include the first-order and total indices, for the record of stages.
        """
        left = budget - self.evaluations
        afford = (
            min(_FIRST_EVALUATIONS, left) * FIRST_ROWS[1] / self.cost(statistics, FIRST_ROWS[1])
        )
        rows = schedule.first_rows or min(max(power_of_two(afford), FIRST_ROWS[0]), FIRST_ROWS[1])
        done = 0
        if schedule.early_stages:
            first = min(rows, power_of_two(left / self.cost(statistics, 1)))
            rows = max(first >> schedule.early_stages, 1)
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
            rows, done = power_of_two(schedule.growth * (done + rows)), done + rows
            statistics = undecided(self)
            if not statistics and self._screen(schedule.screened, budget - self.evaluations):
                statistics = undecided(self)

    def numerators(self, statistics: Sequence[Quantity]) -> Floats:
        """Each statistic as a variance of the rescaled values, shape (N, replicates)."""
        return np.array([self._numerator(s) for s in statistics]).reshape(-1, self.replicates)

    def samples(self, statistics: Sequence[Quantity]) -> Floats:
        """One estimate per statistic and replicate. Sums of rows estimate sums of statistics."""
        return ratios(self.numerators(statistics), self._moments()[1])

    @property
    def kurtosis(self) -> float:
        return max(self._sampled.kurtosis, self._screened.kurtosis)

    def _missing(self, reference: float, points: float) -> float:
        variances = self._moments()[1]
        return heavy_tails.missing_share(variances, self._sampled.kurtosis, reference, points)

    def _missing_shares(self) -> tuple[float, float]:
        """The sample's shortfall against the screened points, and against a problem's variance."""
        screened = self._missing(self._screened.variance, self._screened.count or math.inf)
        stated = self._missing(self._stated_variance / self._unit / self._unit, math.inf)
        return screened, stated if stated and self._can_hide() else 0.0

    def _can_hide(self) -> bool:
        points = (self._points - self._screened.count) / 2  # at least these are behind the variance
        problem, shown = cast(Problem, self._function), self.variance / self._stated_variance
        return heavy_tails.can_hide(problem.definition, shown, points)

    def stretch(self, samples: Floats, rows: Sequence[int]) -> Floats:
        """Estimates (N, replicates) from so many rows each, spread out where those are few."""
        means = samples.mean(axis=1, keepdims=True)
        factors = np.maximum(
            heavy_tails.stretch(self.kurtosis, rows),
            heavy_tails.outlier_stretch(self.kurtosis, samples),
        )
        return np.asarray(means + factors[:, None] * (samples - means))

    def unseen(self, rows: Sequence[int]) -> Floats:
        """The share of the variance that so many rows may have missed, shape (N,)."""
        return np.maximum(
            heavy_tails.unseen_share(self.kurtosis, rows), max(self._missing_shares())
        )

    def _widened(self, samples: Floats, rows: Sequence[int]) -> Floats:
        low, high = interval(self.stretch(samples, rows))
        return np.column_stack([low - self.unseen(rows), high + self.unseen(rows)])

    def intervals(self, statistics: Sequence[Quantity]) -> Floats:
        """The 95% intervals, shape (N, 2), widened for what the sample may miss."""
        return self._widened(self.samples(statistics), list(map(self.rows, statistics)))

    def notes(self) -> list[str]:
        """Why the intervals are wide, if even the largest sample has too few rows that matter."""
        rows = max(self.rows(Statistic("subset", axes)) for axes in self._subsets())
        screened, stated = self._missing_shares()
        if screened or heavy_tails.unseen_share(self.kurtosis, rows):
            return [heavy_tails.rare_values_note(self.kurtosis)]
        if stated:
            return [heavy_tails.shortfall_note(self.variance / self._stated_variance)]
        if self._missing(self._stated_variance / self._unit / self._unit, math.inf):
            return [
                f"The sample shows {self.variance / self._stated_variance:.1%} of the variance "
                "that the problem states, and the range of its terms leaves no room for peaks that "
                "hold the rest: the problem is wrong about its variance."
            ]
        return []

    def missed_region(self) -> str:
        return missed_region(self._points)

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
        rows = [self.rows(Statistic("subset", axes)) for axes in subsets]
        ends = self._widened(shares, rows)
        rest = self._widened(1 - shares.sum(axis=0, keepdims=True), [min(rows)])
        totals = [Statistic("total", (axis,)) for axis in range(n)]
        complete = len(subsets) == 2**n - 1
        return Indices(
            self.variables.names,
            dict(zip(subsets, shares.mean(axis=1), strict=True)),
            complete=complete,
            intervals=dict(zip(subsets, ends.tolist(), strict=True)),
            total=self.samples(totals).mean(axis=1),
            total_interval=self.intervals(totals),
            remainder_interval=None if complete else rest[0].tolist(),
        )

    def group_indices(self, groups: Groups) -> Indices | None:
        """The first-order and total index of each group, which must have been sampled."""
        if not groups:
            return None
        statistics = of_groups(groups.values())
        rows = np.column_stack([self.samples(statistics).mean(axis=1), self.intervals(statistics)])
        return group_indices(groups, rows[::2], rows[1::2])
