"""One output of a growing pick-freeze sample: its indices, its interactions and its report."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes, graded, subsets_of
from rfcdesign.sensitivity.groups import Groups, group_indices
from rfcdesign.sensitivity.report import Report, Stage
from rfcdesign.sensitivity.sampling import heavy_tails
from rfcdesign.sensitivity.sampling.contrasts import Contrasts
from rfcdesign.sensitivity.sampling.control_variates import Effort
from rfcdesign.sensitivity.sampling.controlled import Controlled, Folds
from rfcdesign.sensitivity.sampling.interactions import NO_SEARCH, find_interactions, threshold
from rfcdesign.sensitivity.sampling.pick_freeze import PickFreeze
from rfcdesign.sensitivity.sampling.sequences import Stream, power_of_two
from rfcdesign.sensitivity.verdict import missed_region

_MANY_VARIABLES = 50
_ALL_SUBSETS = 6  # variables, up to which every subset is listed
_DETERMINED = 3  # variables, up to which the first-order and total indices fix every subset's share
_SOUND_ROWS = 256  # with fewer, a subset's own contrast is of little use
_ROUGH = 0.1  # half the width of an interval
_HELD_VALUES = 2**22


class _Share(NamedTuple):
    """A subset's share by each block, and its estimate with an interval."""

    blocks: Floats
    estimate: float
    low: float
    high: float
    hidden: float = 0.0  # the most that the blocks lack, which `high` includes

    @property
    def width(self) -> float:
        return self.high - self.low


class SampledOutput:
    """The output at `place`. `update` brings it up to date with the sample."""

    latest: Controlled

    def __init__(
        self,
        sample: PickFreeze,
        place: int,
        groups: Groups,
        interactions: bool,
        precision: float,
        effort: Effort,
        stated_variance: float,
    ) -> None:
        self.place, self._sample, self._groups = place, sample, groups
        self._interactions, self._precision = interactions, precision
        self._effort, self._stated_variance = effort, stated_variance
        self._n = len(sample.variables)
        self._folds: Folds | None = None
        self._stages: list[Stage] = []
        self._contrasted: dict[Axes, Floats] = {}  # per block, the share of each searched subset
        self._unsearched: tuple[str, ...] | None = None
        self.searching = 0  # evaluations

    def update(self, refit: bool) -> None:
        if self._folds is None or (refit and not self._folds.saturated):
            self._folds = Folds(self._sample, self.place, self._effort)
        subsets = self._fitted_subsets(self._folds) if self._interactions else ()
        self.latest = Controlled(self._sample, self.place, self._folds, subsets)
        if self.latest.mixed_rows and self.latest.varies:
            self._record()

    def _record(self) -> None:
        indices, evaluations = self._indices(), self._sample.evaluations + self.searching
        widest = float(np.diff([indices.first_interval, indices.total_interval]).max())
        self._stages.append(Stage(evaluations, indices.first, indices.total, widest / 2))

    def _fitted_subsets(self, folds: Folds) -> list[Axes]:
        """The interactions that matter in the control variates; all of them if they are few."""
        if self._n <= _ALL_SUBSETS:
            return [axes for axes in subsets_of(tuple(range(self._n))) if len(axes) > 1]
        shares: dict[Axes, float] = defaultdict(float)
        for g in (control.expansion for control in folds.controls):
            for axes, variance in g.variances.items():
                shares[axes] += variance / g.variance / len(folds.controls)
        least = threshold(self._n)
        return sorted((u for u, share in shares.items() if u[1:] and share > least), key=graded)

    @property
    def is_determined(self) -> bool:
        """Whether every subset is wanted, and follows from the first-order and total indices."""
        return self._interactions and self._n <= _DETERMINED

    @property
    def interacting(self) -> list[int]:
        """The inputs whose totals show interactions that the control variates lack."""
        share, low, _ = self.latest.hidden[: self._n].T
        return np.flatnonzero((share > threshold(self._n)) & (low > 0)).tolist()

    @property
    def excess(self) -> float:
        """How many times too wide the worst interval is.

        Among many variables, a small index must be known to a tenth of its total index.
        """
        if not self._precision:
            return math.inf
        _, low, high = self._estimates(self.latest.of_swaps).T
        totals = np.repeat(self.latest.of_swaps[1::2].mean(axis=1), 2)
        floor = self._precision * min(1, _MANY_VARIABLES / self._n)
        excess = float(((high - low) / 2 / np.clip(totals / 10, floor, self._precision)).max())
        if self.is_determined:
            return max(excess, self._indices().uncertainty / self._precision)
        return excess

    @property
    def _missing(self) -> float:
        """The share of the variance that a problem states, and that the sample lacks."""
        latest, unit = self.latest, self.latest.folds.unit
        stated = self._stated_variance / unit / unit
        return heavy_tails.missing_share(latest.variances, 0, stated, math.inf)

    def _estimates(self, samples: Floats) -> Floats:
        return self.latest.estimates(samples) + np.multiply([0, -1, 1], self._missing)

    def search(self, budget: int) -> None:
        """Find the residual's interactions with half of `budget`, and estimate them afresh."""
        latest, variables = self.latest, self._sample.variables
        # A fit's chance terms in an idle input would be interactions of the residual.
        control = latest.folds.controls[-1].without(self._idle_inputs())
        search = find_interactions(
            lambda x: self._values(x) - control(x),
            variables,
            budget // 2,
            self._sample.seed,
            self.interacting,
            latest.unexplained,
        )
        left = budget - self.searching
        subsets, self._unsearched = search.choose(left // _SOUND_ROWS - 2)  # a row has A and B
        if subsets:
            self._contrast(subsets, left)
        self._record()

    def _idle_inputs(self) -> Axes:
        """Those whose total index, by Jansen's estimator without any fit, does not matter."""
        latest, sample = self.latest, self._sample
        mixed = latest.folds.scaled(sample.mixed[:, : self._n, self.place])
        changes = mixed - latest.folds.scaled(sample.plain[: len(mixed), :1, self.place])
        totals = np.mean(changes**2, axis=0) / 2 / latest.variances.mean()
        return tuple(np.flatnonzero(totals < threshold(self._n)).tolist())

    def _values(self, x: Floats) -> Floats:
        self.searching += len(x)
        return self.latest.folds.scaled(self._sample.function(x)[:, self.place])

    def _contrast(self, subsets: Sequence[Axes], budget: int) -> None:
        """Each share is the control variate's, plus the sampled difference of the two contrasts."""
        latest, variables = self.latest, self._sample.variables
        control, plan = latest.folds.controls[-1], Contrasts((axes, False) for axes in subsets)
        exact = np.array([[control.expansion.variances.get(axes, 0.0)] for axes in subsets])
        stream = Stream(2 * self._n, latest.blocks, self._sample.seed, "contrasts")
        affordable = budget // (2 * len(plan.swaps) * latest.blocks)  # rows in each block
        sums, done = np.zeros((len(subsets), latest.blocks)), 0
        while (rows := min(max(done, 32), affordable - done)) > done // 8:
            rows = power_of_two(rows)
            for covered, u in stream.blocks(rows, max(_HELD_VALUES // len(plan.swaps), 64)):
                a, b = (variables.from_unit(half) for half in np.hsplit(u, 2))
                products = np.multiply(*plan.sides(self._values, a, b))
                products -= np.multiply(*plan.sides(control, a, b))
                shape = len(subsets), covered.stop - covered.start, -1
                sums[:, covered] += products.reshape(shape).sum(axis=2)
            done += rows
            shares = latest.as_shares(exact + sums / done)
            self._contrasted = dict(zip(subsets, shares, strict=True))
            if np.diff(self._estimates(shares)[:, 1:]).max() <= 2 * self._precision:
                break

    def _subset_shares(self) -> dict[Axes, _Share]:
        """The narrowest estimate of each subset that is listed.

        Those that the swaps determine are all listed. Another is listed if the sample shows that it
        is there, or that it is small.
        """
        latest, n = self.latest, self._n
        first, total = latest.of_swaps[: 2 * n : 2], latest.of_swaps[1 : 2 * n : 2]
        singles: dict[Axes, Floats] = {(axis,): row for axis, row in enumerate(first)}
        determined = _with_interactions(singles, total) if self.is_determined else singles
        shares = self._shares(determined)
        small = max(threshold(n), 2 * self._precision)
        others = self._fitted_shares(small) | self._shares(self._contrasted)
        for axes, share in others.items():
            is_clear = share.low >= 0 or share.high <= small
            if is_clear and (axes not in shares or share.width < shares[axes].width):
                shares[axes] = share
        return shares

    def _shares(self, samples: dict[Axes, Floats]) -> dict[Axes, _Share]:
        blocks = np.reshape(list(samples.values()), (-1, self.latest.blocks))
        return dict(zip(samples, map(_Share, blocks, *self._estimates(blocks).T), strict=True))

    def _fitted_shares(self, small: float) -> dict[Axes, _Share]:
        """Those of the control variates, where the residual can add less than they hold."""
        latest, shares = self.latest, {}
        most_hidden = latest.hidden[:, 2].clip(0)
        fitted = self._shares(dict(zip(latest.subsets, latest.of_subsets, strict=True)))
        for axes, share in fitted.items():
            hidden = float(most_hidden[list(axes)].min())
            if hidden < max(share.estimate, small):
                shares[axes] = share._replace(high=share.high + hidden, hidden=hidden)
        return shares

    def _indices(self) -> Indices:
        n, shares = self._n, self._subset_shares()
        totals = self._estimates(self.latest.of_swaps[1 : 2 * n : 2])
        remainder = 1 - np.sum([share.blocks for share in shares.values()], axis=0)
        _, low, high = self._estimates(remainder[None])[0]
        low -= sum(share.hidden for share in shares.values())
        complete = len(shares) == 2**n - 1
        return Indices(
            self._sample.variables.names,
            {axes: share.estimate for axes, share in shares.items()},
            complete=complete,
            intervals={axes: (share.low, share.high) for axes, share in shares.items()},
            total=totals[:, 0],
            total_interval=totals[:, 1:],
            remainder_interval=None if complete else (low, high),
        )

    def report(self) -> Report:
        latest, indices = self.latest, self._indices()
        of_groups = self._estimates(latest.of_swaps[2 * self._n :])
        groups = self._groups
        return Report(
            method="sampling",
            variables=self._sample.variables,
            indices=indices,
            groups=group_indices(groups, of_groups[::2], of_groups[1::2]) if groups else None,
            mean=latest.mean,
            variance=latest.variance,
            evaluations=self._sample.evaluations + self.searching,
            seed=self._sample.seed,
            stages=tuple(self._stages),
            unchecked=(*self._unchecked(), missed_region(2 * latest.rows)),
            notes=tuple(self._notes(indices)),
            settings={"precision": self._precision},
        )

    def _unchecked(self) -> tuple[str, ...]:
        if self._unsearched is not None:
            return self._unsearched
        if not self._interactions:
            return NO_SEARCH.unsearched
        if not self.is_determined and self.latest.hidden[: self._n, 2].max() > threshold(self._n):
            return ("Only the interactions that a fitted polynomial shows were estimated.",)
        return ()

    def _notes(self, indices: Indices) -> list[str]:
        """Why the intervals are wider than was asked, if they are."""
        latest = self.latest
        if self._missing:
            return [heavy_tails.shortfall_note(latest.variance / self._stated_variance)]
        if latest.unseen > indices.uncertainty / 4 and latest.unseen > threshold(1):
            return [heavy_tails.rare_values_note(latest.residuals.kurtosis)]
        if indices.uncertainty > _ROUGH:
            return [
                f"With only {latest.mixed_rows:,} rows the estimates are rough: raise the budget."
            ]
        if self._precision and self.excess > 1:
            return [
                "The budget ran out before the intervals reached the precision of "
                f"{self._precision:g}."
            ]
        return []


def _with_interactions(singles: dict[Axes, Floats], total: Floats) -> dict[Axes, Floats]:
    """Every subset's share of up to three inputs, from their first-order and total indices.

    The closed index of all inputs but one is 1 less that one's total index. A subset's share is its
    closed index less the shares of its parts.
    """
    inputs, shares = tuple(range(len(singles))), dict(singles)
    for axes in subsets_of(inputs):
        if axes not in shares:
            closed = 1 - np.delete(total, axes, axis=0).sum(axis=0)
            shares[axes] = closed - sum(shares[part] for part in subsets_of(axes) if part != axes)
    return shares
