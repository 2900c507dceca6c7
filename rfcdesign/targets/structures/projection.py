"""The nearest indices that a function can have: a weighted least-squares projection."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes
from rfcdesign.targets.structures.linear_programme import incidence

_NOISE = 1e-5  # in widths: an interior-point solver stops short of a bound by less than this
_LEAVING_COST = 1e4  # per width outside an interval


class Estimate(NamedTuple):
    """An index with half its 95% interval, whose middle lies `offset` above the value."""

    value: float
    width: float
    offset: float = 0.0


@dataclass(frozen=True)
class Projection:
    """`shares` of the listed subsets. The others hold `rest`, and add `extra` to the totals."""

    shares: dict[Axes, float]
    extra: Floats
    rest: float
    cost: float


def orders_left(listed: Collection[Axes], n: int, max_order: int) -> range:
    """The orders that interactions can have besides the `listed` subsets."""
    pairs = sum(len(axes) == 2 for axes in listed)
    return range(3 if pairs == math.comb(n, 2) else 2, max_order + 1)


def project(
    n: int,
    shares: Mapping[Axes, Estimate],
    totals: Mapping[int, Estimate],
    orders: range,
    whole: float = 1.0,
    keep_intervals: bool = False,
) -> Projection | None:
    """Minimise the sum of `((index - value) / width)^2` over shares that add up to `whole`.

    Subsets that are not listed may have the given `orders`. They need no unknowns of their own:
    they exist when `0 <= extra <= rest` and `sum(extra) / rest` lies among the orders.
    With `keep_intervals`, an index leaves its interval only where the others force it to; one
    whose offset is NaN has no interval. The result is None if the solver finds no solution.
    """
    import clarabel  # type: ignore[import-untyped, unused-ignore]
    from scipy import sparse

    m, k = len(shares), len(totals)
    values, widths, offsets = np.array([*shares.values(), *totals.values()]).T
    free = n if orders else 0
    # Unknowns: the shares, the totals, then `extra` and `rest`.
    size = m + k + free + bool(free)
    share, total, extra, rest = (
        sparse.eye_array(count, size, k=start, format="csr")
        for start, count in [(0, m), (m, k), (m + k, free), (size - 1, 1)]
    )
    summed, everything = incidence(shares, n) @ share, sparse.csr_array(np.ones((1, m))) @ share
    positive = [share]
    if free:
        summed, everything = summed + extra, everything + rest
        mean = sparse.csr_array(np.ones((1, n))) @ extra
        spread = sparse.csr_array(np.ones((n, 1))) @ rest
        positive += [extra, spread - extra, mean - orders[0] * rest, orders[-1] * rest - mean]
    rows = sparse.vstack([everything, summed.tocsr()[list(totals)] - total, *positive]).tocsr()

    # Solve for the moves in widths, since these differ by many orders of magnitude.
    origin = np.r_[values, np.zeros(size - m - k)]
    unit = np.r_[widths, np.full(size - m - k, widths.max())]
    if free:
        unit[m + k + np.array(list(totals), dtype=int)] = widths[m:]
    gaps = rows @ origin
    gaps[0] -= whole
    rows = rows @ sparse.diags_array(unit)
    norms = 1 / np.maximum(abs(rows).max(axis=1).toarray().ravel(), widths.min())
    matrix, limits = -sparse.diags_array(norms) @ rows, norms * gaps
    kept = np.flatnonzero(~np.isnan(offsets) & keep_intervals)
    if len(kept):  # one more unknown each: how far it lies outside its interval
        moves, excess = sparse.eye_array(size, format="csr")[kept], -sparse.eye_array(len(kept))
        blocks = [[matrix, None], [moves, excess], [-moves, excess], [None, excess]]
        middles, reach = offsets[kept] / widths[kept], 1 - 10 * _NOISE
        matrix = sparse.block_array(blocks)
        limits = np.r_[limits, reach + middles, reach - middles, np.zeros(len(kept))]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_threads = 1
    settings.tol_gap_abs = settings.tol_gap_rel = 1e-12
    settings.tol_feas = 1e-9
    settings.tol_infeas_abs = settings.tol_infeas_rel = 0.0
    solution = clarabel.DefaultSolver(
        sparse.diags_array(1.0 * (np.arange(size + len(kept)) < m + k), format="csc"),
        np.r_[np.zeros(size), np.full(len(kept), _LEAVING_COST)],
        matrix.tocsc(),
        limits,
        [clarabel.ZeroConeT(1 + k), clarabel.NonnegativeConeT(len(limits) - 1 - k)],
        settings,
    ).solve()
    if "Solved" not in str(solution.status):
        return None
    steps = np.array(solution.x)[:size]
    x = origin + unit * steps
    if totals:  # a share is noise only if it is so to each of its totals too
        unit[:m] = np.minimum(unit[:m], [min(totals[i].width for i in axes) for axes in shares])
    x[x < _NOISE * unit] = 0
    return Projection(
        dict(zip(shares, x[:m].tolist(), strict=True)),
        x[m + k : -1] if free else np.zeros(n),
        float(x[-1]) if free else 0.0,
        float(np.square(steps[: m + k]).sum()),
    )
