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
from rfcdesign.sensitivity.runs.intervals import IndexSum
from rfcdesign.sensitivity.sampling.statistics import Statistic

_LEAST_BLOCKS = 8
_ALIASING = 1.25  # Sobol' rows can resonate with a rough function, and err more than random ones
_SKEW_ALLOWANCE = 1.5  # an interval is wider by this over the root of the number of base rows


@dataclass(frozen=True, eq=False)
class SaltelliDesign:
    """Each row's block, counted from 0, and the rows of A and B in the blocks that have both."""

    blocks: Ints  # shape (N,)
    ends: Ints  # shape (base rows, 2)

    def among(self, numbers: Ints, kept: Ints) -> "SaltelliDesign | None":
        """What is left if, of the rows with these rising `numbers`, only the `kept` ones count."""
        ends = numbers[self.ends]
        ends = np.searchsorted(kept, ends[np.isin(ends, kept).all(axis=1)])
        blocks = np.unique(self.blocks[np.isin(numbers, kept)], return_inverse=True)[1]
        return SaltelliDesign(blocks, ends) if len(ends) > 1 else None


def find_design(x: Floats) -> SaltelliDesign | None:
    """The Saltelli design that the points (N, n) form, if any.

    Some rows may be missing. Any order of them will do, unless values recur between blocks.
    """
    distinct = np.array([len(np.unique(column)) for column in x.T])
    continuous = distinct >= 0.8 * distinct.max()
    if continuous.sum() < 2 or not 2 * _LEAST_BLOCKS <= distinct.max() <= 0.75 * len(x):
        return None
    for blocks in _possible_blocks(x, continuous):
        members = _rows_by_block(blocks)
        if not _LEAST_BLOCKS <= len(members) <= len(x) / 3:
            continue
        if all(_two_valued(x[rows]) for rows in members):
            ends = [rows[pair] for rows in members if (pair := _ends(x[rows], continuous))]
            if len(ends) >= max(_LEAST_BLOCKS, len(members) / 2):
                return SaltelliDesign(blocks, np.array(ends))
    return None


def _possible_blocks(x: Floats, continuous: np.ndarray) -> Iterator[Ints]:
    """Rows that share values; then consecutive rows, as SALib has them, or stacked matrices."""
    runs, n = x.shape
    sources = [
        first[which]
        for column in x.T[continuous]
        for _, first, which in [np.unique(column, return_index=True, return_inverse=True)]
    ]
    links = np.tile(np.arange(runs), len(sources)), np.concatenate(sources)
    graph = sparse.coo_array((np.ones(len(links[0]), bool), links), shape=(runs, runs))
    yield sparse.csgraph.connected_components(graph, directed=False)[1]
    for size in (size for size in range(2 * n + 2, 3, -1) if runs % size == 0):
        for blocks in (np.arange(runs) // size, np.arange(runs) % (runs // size)):
            if all(_two_valued(x[blocks == block]) for block in range(_LEAST_BLOCKS)):
                yield blocks
    # Where rows are missing, a block ends before the row that gives an input its third value.
    blocks, start = np.zeros(runs, np.int64), 0
    for row in range(runs):
        if row - start == 2 * n + 2 or not _two_valued(x[start : row + 1]):
            blocks[row], start = 1, row
    yield blocks.cumsum()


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

    A failed run has NaN in `y`. Each estimate uses the base rows that have the runs it needs.
    """

    def __init__(self, design: SaltelliDesign, x: Floats, y: Floats) -> None:
        ends = design.ends[np.isfinite(y[design.ends]).all(axis=1)]
        self.base_rows, self._dimension = len(ends), x.shape[1]
        self.draws = x[design.ends.ravel()]  # the independent points
        self.mean, self.variance = float(np.nanmean(y)), float(np.nanvar(y))
        if len(ends):
            self.mean, self.variance = float(y[ends].mean()), float(y[ends].var(ddof=1))
        standard = (y - self.mean) / (math.sqrt(self.variance) or 1.0)
        self._a, self._b = standard[ends].T
        self._apart = x[ends[:, 0]] != x[ends[:, 1]]
        members = _rows_by_block(design.blocks)
        # Per base row, the outputs by which inputs were taken from B.
        self._outputs = [
            dict(zip(map(bytes, np.packbits(x[rows] != x[a], axis=1)), standard[rows], strict=True))
            for a in ends[:, 0]
            for rows in [members[design.blocks[a]]]
        ]
        sizes = np.array([len(members[block]) for block in design.blocks[ends[:, 0]]])
        points = np.array(list(map(len, self._outputs)))
        self._fullest = (sizes == sizes.max(initial=0)) | (points == points.max(initial=0))
        self._mixes: dict[tuple[Axes, bool], Floats] = {}

    def estimate(self, sums: Sequence[IndexSum], level: float) -> Floats:
        """Each sum with the ends of an interval that misses with chance `level`; shape (sums, 3).

        A sum that the design cannot estimate is NaN, between 0 and 1.
        """
        return np.array([self._estimate(one, level) for one in sums]).clip(0, 1)

    @cached_property
    def _variances(self) -> Floats:
        return np.asarray((self._a**2 + self._b**2) / 2)

    def _estimate(self, wanted: IndexSum, level: float) -> tuple[float, float, float]:
        parts = np.sum([sign * self._parts(statistic) for sign, statistic in wanted.terms], axis=0)
        known = np.isfinite(parts)
        count = int(known.sum())
        if count < max(_LEAST_BLOCKS, self.base_rows / 2) or not self._variances[known].any():
            return math.nan, 0.0, 1.0
        parts, variances = parts[known], self._variances[known]
        ratio = float(parts.sum() / variances.sum())
        # The jackknife, which allows for one base row holding much of the variance.
        rest = (parts.sum() - parts) / np.maximum(variances.sum() - variances, 1e-12)
        z = -special.stdtrit(count - 1, level / 2)
        margin = z * rest.std() * math.sqrt(count - 1) * (1 + z * _SKEW_ALLOWANCE / count**0.5 / 2)
        margin *= _ALIASING
        # A mean of squares is skewed: a low estimate comes with a low standard error.
        above = ratio * math.expm1(min(margin / ratio, 50)) if parts.min() >= 0 < ratio else margin
        share = wanted.constant + ratio
        return share, share - margin, share + above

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
            found = [known.get(key) for known, key in zip(self._outputs, keys, strict=True)]
            # Equal levels in A and B make a mix turn up by chance, in rows that are not typical.
            # A mix that belongs to the design is in every block that has lost no run.
            planned = all(found[row] is not None for row in np.flatnonzero(self._fullest))
            self._mixes[axes, from_b] = np.array(found if planned else [None] * len(found), float)
        return self._mixes[axes, from_b]


def _either(one: Floats, other: Floats) -> Floats:
    """The mean of two estimates, or the one that exists."""
    return np.where(np.isnan(one), other, np.where(np.isnan(other), one, (one + other) / 2))
