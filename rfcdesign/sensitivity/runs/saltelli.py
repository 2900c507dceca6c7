"""Saltelli designs in a table of runs: recognising them, and their direct estimators.

Such a design has two independent points A and B per base row, and mixes of the two that take some
inputs from one and the rest from the other. A base row's points form a block.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.subsets import Axes
from rfcdesign.sensitivity.runs.controlled import TableSample
from rfcdesign.sensitivity.runs.intervals import IndexSum
from rfcdesign.sensitivity.sampling.statistics import Statistic
from rfcdesign.variables.variables import Variables

_LEAST_BLOCKS = 8
_MOST_LOST = 0.25  # of the base rows
_ALIASING = 1.25  # Sobol' rows can resonate with a rough function, and err more than random ones
_SKEW_ALLOWANCE = 1.5  # an interval is wider by this over the root of the number of base rows


@dataclass(frozen=True, eq=False)
class SaltelliDesign:
    """Each row's block, counted from 0, and the rows of A and B in the blocks that have both."""

    blocks: Ints  # shape (N,)
    ends: Ints  # shape (base rows, 2)
    planned_blocks: int  # with those that have lost some or all of their runs

    def among(self, rows: Ints, kept: Ints) -> "SaltelliDesign | None":
        """What is left if, of the design's rows with these rising numbers, only some are `kept`."""
        ends = rows[self.ends]
        ends = np.searchsorted(kept, ends[np.isin(ends, kept).all(axis=1)])
        blocks = np.unique(self.blocks[np.isin(rows, kept)], return_inverse=True)[1]
        return SaltelliDesign(blocks, ends, self.planned_blocks) if len(ends) > 1 else None

    def inseparable(self, x: Floats) -> np.ndarray:
        """For each pair of columns, whether one never changes within a block without the other."""
        first_rows = np.unique(self.blocks, return_index=True)[1]
        changed = (x != x[first_rows[self.blocks]]).astype(np.float32)
        never_alone = changed.T @ (1 - changed) == 0
        return np.asarray(never_alone | never_alone.T)


def find_design(x: Floats) -> SaltelliDesign | None:
    """The Saltelli design that the points (N, n) form, if any.

    Some rows may be missing. Any order of them will do, unless values recur between blocks.
    """
    value_counts = np.array([len(np.unique(column)) for column in x.T])
    continuous = value_counts >= 0.8 * value_counts.max()
    values_recur = 2 * _LEAST_BLOCKS <= value_counts.max() <= 0.75 * len(x)
    if continuous.sum() < 2 or not values_recur:
        return None
    for blocks in _possible_blocks(x, continuous):
        members = _rows_by_block(blocks)
        if not _LEAST_BLOCKS <= len(members) <= len(x) / 3:
            continue
        if all(_two_valued(x[rows]) for rows in members):
            ends = [rows[pair] for rows in members if (pair := _ends(x[rows], continuous))]
            if len(ends) >= max(_LEAST_BLOCKS, len(members) / 2):
                return SaltelliDesign(blocks, np.array(ends), len(members))
    return None


def _possible_blocks(x: Floats, continuous: np.ndarray) -> Iterator[Ints]:
    """Each way in which the rows might form blocks, as the number of every row's block."""
    yield _blocks_by_shared_values(x[:, continuous])
    runs, largest_block = len(x), 2 * x.shape[1] + 2
    for size in range(largest_block, 3, -1):
        if runs % size:
            continue
        consecutive = np.arange(runs) // size  # as SALib has them
        stacked = np.arange(runs) % (runs // size)  # one matrix under another
        for blocks in (consecutive, stacked):
            if all(_two_valued(x[blocks == block]) for block in range(_LEAST_BLOCKS)):
                yield blocks
    yield _consecutive_blocks_with_gaps(x, largest_block)


def _blocks_by_shared_values(x: Floats) -> Ints:
    """Rows belong together if a chain of equal values links them."""
    runs, first_with_value = len(x), []
    for column in x.T:
        _, first_rows, value_of_row = np.unique(column, return_index=True, return_inverse=True)
        first_with_value.append(first_rows[value_of_row])
    links = np.tile(np.arange(runs), x.shape[1]), np.concatenate(first_with_value)
    graph = sparse.coo_array((np.ones(x.size, bool), links), shape=(runs, runs))
    return np.asarray(sparse.csgraph.connected_components(graph, directed=False)[1])


def _consecutive_blocks_with_gaps(x: Floats, largest_block: int) -> Ints:
    """Where rows are missing, a block ends before the row that gives an input its third value."""
    starts_block, start = np.zeros(len(x), np.int64), 0
    for row in range(len(x)):
        if row - start == largest_block or not _two_valued(x[start : row + 1]):
            starts_block[row] = 1
            start = row
    return starts_block.cumsum()


def _rows_by_block(blocks: Ints) -> list[Ints]:
    return np.split(np.argsort(blocks, kind="stable"), np.cumsum(np.bincount(blocks))[:-1])


def _two_valued(block: Floats) -> bool:
    least, most = block.min(axis=0, initial=np.inf), block.max(axis=0, initial=-np.inf)
    return bool(((block == least) | (block == most)).all())


def _ends(block: Floats, continuous: np.ndarray) -> list[int] | None:
    """The rows of A and B: they share no continuous value, and the others lie closest to A."""
    signs = np.where(block == block[0], 1.0, -1.0)
    distances = (block.shape[1] - signs @ signs.T) / 2
    agreement = signs[:, continuous] @ signs[:, continuous].T / continuous.sum()
    opposite = agreement == -1
    closeness = (1 / np.where(distances, distances, np.inf) ** 2).sum(axis=1).round(9)
    a = int(np.argmax(closeness * opposite.any(axis=1)))
    b = int(np.argmax(distances[a] * opposite[a]))
    # Two points that were each run at two levels of a switch have no mix of continuous values.
    return [a, b] if opposite[a, b] and (np.abs(agreement[a]) < 1).any() else None


class DirectShares:
    """The estimators of Saltelli (2010) and Jansen (1999), from points `x` and outputs `y`.

    A failed run has NaN in `y`. Each estimate uses the base rows that have the runs it needs. Runs
    seldom fail at random, so leaving out the others biases it. Each end of its interval therefore
    moves out by the share of the base rows that were lost. Past a quarter, there is no estimate.
    """

    def __init__(self, design: SaltelliDesign, x: Floats, y: Floats) -> None:
        ends = design.ends[np.isfinite(y[design.ends]).all(axis=1)]
        self.base_rows, self._dimension = len(ends), x.shape[1]
        self._planned_blocks = design.planned_blocks
        self.draws = x[design.ends.ravel()]  # the independent points
        self.mean, self.variance = float(np.nanmean(y)), float(np.nanvar(y))
        if len(ends):
            self.mean, self.variance = float(y[ends].mean()), float(y[ends].var(ddof=1))
        standard = (y - self.mean) / (math.sqrt(self.variance) or 1.0)
        self._a, self._b = standard[ends].T
        self._apart = x[ends[:, 0]] != x[ends[:, 1]]
        members = _rows_by_block(design.blocks)
        # Per base row, the outputs by which inputs were taken from B.
        self._outputs: list[dict[bytes, float]] = []
        block_sizes = []
        for a in ends[:, 0]:
            rows = members[design.blocks[a]]
            keys = map(bytes, np.packbits(x[rows] != x[a], axis=1))
            self._outputs.append(dict(zip(keys, standard[rows], strict=True)))
            block_sizes.append(len(rows))
        sizes, points = np.array(block_sizes), np.array(list(map(len, self._outputs)))
        self._fullest = (sizes == sizes.max(initial=0)) | (points == points.max(initial=0))
        self._mixes: dict[tuple[Axes, bool], Floats] = {}

    def estimate(self, sums: Sequence[IndexSum], level: float) -> Floats:
        """Each sum with the ends of an interval that misses with chance `level`; shape (sums, 3).

        A sum that the design cannot estimate is NaN, between 0 and 1.
        """
        return np.array([self._estimate(one, level) for one in sums]).clip(0, 1)

    def whole_sample(self, variables: Variables) -> TableSample | None:
        """The design as `analyze` would have sampled it; None if any run of that is missing."""
        if self.base_rows < self._planned_blocks:
            return None
        mixed = np.column_stack([self._mix((axis,), True) for axis in range(self._dimension)])
        if np.isnan(mixed).any():
            return None
        a, b = self.draws[::2], self.draws[1::2]
        return TableSample(variables, a, b, np.column_stack([self._a, self._b]), mixed)

    @cached_property
    def _variances(self) -> Floats:
        return np.asarray((self._a**2 + self._b**2) / 2)

    def _estimate(self, wanted: IndexSum, level: float) -> tuple[float, float, float]:
        parts = np.sum([sign * self._parts(statistic) for sign, statistic in wanted.terms], axis=0)
        known = np.isfinite(parts)
        count = int(known.sum())
        lost = 1 - count / self._planned_blocks
        if count < _LEAST_BLOCKS or lost > _MOST_LOST or not self._variances[known].any():
            return math.nan, 0.0, 1.0
        parts, variances = parts[known], self._variances[known]
        ratio = float(parts.sum() / variances.sum())
        # The jackknife, which allows for one base row holding much of the variance.
        rest = (parts.sum() - parts) / np.maximum(variances.sum() - variances, 1e-12)
        z = -special.stdtrit(count - 1, level / 2)
        margin = z * rest.std() * math.sqrt(count - 1) * (1 + z * _SKEW_ALLOWANCE / count**0.5 / 2)
        margin *= _ALIASING
        above = margin
        if ratio > 0 and parts.min() >= 0:
            # A mean of squares is skewed: a low estimate comes with a low standard error.
            above = ratio * math.expm1(min(margin / ratio, 50))
        share = wanted.constant + ratio
        return share, share - margin - lost, share + above + lost

    def _parts(self, statistic: Statistic) -> Floats:
        """Per base row, an estimate of the statistic's variance; NaN where it has none."""
        kind, axes = statistic
        a, b, from_b, from_a = self._a, self._b, self._mix(axes, True), self._mix(axes, False)
        if kind == "total":
            return _either((a - from_b) ** 2 / 2, (b - from_a) ** 2 / 2)
        if kind == "closed" or len(axes) == 1:
            closed = _either(b * (from_b - a), a * (from_a - b))
            if len(axes) != 2 or np.isfinite(closed).mean() > 0.5:
                return closed
            i, j = axes[:1], axes[1:]
            shared = (self._mix(u, False) * self._mix(v, True) for u, v in ((i, j), (j, i)))
            return np.asarray(_either(*shared) - a * b)
        if kind == "subset" and len(axes) == 2:
            pair, first, second = (Statistic("closed", u) for u in (axes, axes[:1], axes[1:]))
            return np.asarray(self._parts(pair) - self._parts(first) - self._parts(second))
        return np.full(self.base_rows, np.nan)

    def _mix(self, axes: Axes, from_b: bool) -> Floats:
        """The outputs where `axes` come from B and the other inputs from A, or the reverse."""
        if (axes, from_b) not in self._mixes:
            taken = np.isin(np.arange(self._dimension), axes) == from_b
            keys = map(bytes, np.packbits(self._apart & taken, axis=1))
            mixed = [block.get(key) for block, key in zip(self._outputs, keys, strict=True)]
            # Equal levels in A and B make a mix turn up by chance, in rows that are not typical.
            # A mix that belongs to the design is in every block that has lost no run.
            if any(mixed[row] is None for row in np.flatnonzero(self._fullest)):
                mixed = [None] * len(mixed)
            self._mixes[axes, from_b] = np.array(mixed, float)
        return self._mixes[axes, from_b]


def _either(one: Floats, other: Floats) -> Floats:
    """The mean of two estimates, or the one that exists."""
    mean = (one + other) / 2
    return np.where(np.isnan(mean), np.fmax(one, other), mean)
