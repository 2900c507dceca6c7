"""Sobol indices of a function, exact or estimated."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import abridged
from rfcdesign.core.spreads import Spread
from rfcdesign.core.subsets import Axes, Subset, axes_of, graded, label

# Shapley effects are given while at most this share of the variance has no known subset.
_SHAPLEY_SLACK = 0.01


class Indices:
    """The share of the variance that each subset of the variables holds.

    `indices["x1", "x3"]` is 0 for a subset known to have no variance, and NaN for one that was
    not resolved. Arrays are in variable order. Intervals are 95%, each on its own.
    """

    def __init__(
        self,
        names: Sequence[str],
        shares: Mapping[Axes, float],
        *,
        spreads: Sequence[Spread] = (),
        complete: bool = True,
        intervals: Mapping[Axes, tuple[float, float]] | None = None,
        total: ArrayLike | None = None,
        total_interval: ArrayLike | None = None,
        remainder_interval: Sequence[float] | None = None,
    ) -> None:
        """`spreads` add to `shares`. `complete` says that no other subset has variance.

        Without `total`, total indices are summed from the shares. Without intervals, the
        indices are exact.
        """
        self._names = tuple(names)
        self._columns = {name: column for column, name in enumerate(self._names)}
        self._shares = {axes: float(shares[axes]) for axes in sorted(shares, key=graded)}
        self._spreads = tuple(spreads)
        self._complete = complete
        self._intervals = {u: (float(a), float(b)) for u, (a, b) in (intervals or {}).items()}
        self._total = None if total is None else frozen(total)
        self._total_interval = None if total_interval is None else frozen(total_interval)
        self._remainder_interval = remainder_interval

    @property
    def names(self) -> tuple[str, ...]:
        return self._names

    @property
    def exact(self) -> bool:
        """Whether the indices were integrated exactly, and not estimated."""
        return not self._intervals and self._total_interval is None

    @property
    def complete(self) -> bool:
        """Whether every subset has a known share, so that none gives NaN."""
        return self._complete

    @property
    def uncertainty(self) -> float:
        """Half the width of the widest interval; 0 for exact indices."""
        widths = [high - low for low, high in self._intervals.values()]
        return max([*widths, float(np.diff(self.total_interval).max())]) / 2

    def __getitem__(self, subset: Subset) -> float:
        return self.share(axes_of(subset, self._columns))

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        """The listed subsets, by order."""
        return (tuple(self._names[axis] for axis in axes) for axes in self._shares)

    def __contains__(self, subset: Subset) -> bool:
        return axes_of(subset, self._columns) in self._shares

    def items(self) -> Iterator[tuple[tuple[str, ...], float]]:
        """The listed subsets, each with its share."""
        return zip(self, map(self.share, self._shares), strict=True)

    def interval(self, subset: Subset) -> tuple[float, float]:
        """The interval of a subset's share."""
        return self._interval(axes_of(subset, self._columns))

    def _interval(self, axes: Axes) -> tuple[float, float]:
        return self._intervals.get(axes) or (self.share(axes),) * 2

    @property
    def first(self) -> Floats:
        """First-order indices, shape (n,)."""
        return frozen([self.share((axis,)) for axis in range(len(self._names))])

    @property
    def total(self) -> Floats:
        """Total indices, shape (n,)."""
        return frozen(self._summed_total if self._total is None else self._total)

    @property
    def first_interval(self) -> Floats:
        """Shape (n, 2)."""
        return frozen([self._interval((axis,)) for axis in range(len(self._names))])

    @property
    def total_interval(self) -> Floats:
        """Shape (n, 2)."""
        given = self._total_interval
        return frozen(np.column_stack([self.total] * 2) if given is None else given)

    @property
    def by_order(self) -> Floats:
        """`by_order[q - 1]` is the share of the resolved subsets of order q; shape (n,)."""
        sums = np.zeros(len(self._names))
        for axes, share in self._shares.items():
            sums[len(axes) - 1] += share
        for spread in self._spreads:
            sums[: len(spread.axes)] += spread.by_order()
        return frozen(sums)

    @property
    def shapley(self) -> Floats:
        """Shapley effects, shape (n,). NaN if over 1% of the variance has no known subset."""
        if not self._complete and abs(self.remainder) > _SHAPLEY_SLACK:
            return frozen(np.full(len(self._names), np.nan))
        effects = np.zeros(len(self._names))
        for axes, share in self._shares.items():
            effects[list(axes)] += share / len(axes)
        for spread in self._spreads:
            effects[list(spread.axes)] += spread.shapley()
        return frozen(effects)

    @property
    def mean_dimension(self) -> float:
        """The mean order of the variance, which is the sum of the total indices."""
        return math.fsum(self.total)

    @property
    def remainder(self) -> float:
        """The share not assigned to a listed subset."""
        if self._complete and not self._spreads:
            return 0.0
        return 1 - math.fsum(map(self.share, self._shares))

    @property
    def remainder_interval(self) -> tuple[float, float]:
        low, high = self._remainder_interval or (self.remainder, self.remainder)
        return float(low), float(high)

    # The rest works on column numbers, for the other packages.

    @property
    def shares(self) -> Mapping[Axes, float]:
        """The listed shares, without what `spreads` add to them."""
        return MappingProxyType(self._shares)

    @property
    def intervals(self) -> Mapping[Axes, tuple[float, float]]:
        return MappingProxyType(self._intervals)

    @property
    def spreads(self) -> tuple[Spread, ...]:
        return self._spreads

    def share(self, axes: Axes) -> float:
        if axes in self._shares or self._complete:
            return self._shares.get(axes, 0.0) + sum(s.share(axes) for s in self._spreads)
        inert = self._total is not None and not self._total[list(axes)].all()
        return 0.0 if inert else math.nan

    def closed(self, axes: Axes) -> float:
        """The sum over the subsets of `axes`; NaN unless the indices are complete."""
        if not self._complete:
            return math.nan
        within = frozenset(axes).issuperset
        listed = math.fsum(
            self._shares[u] for axis in axes for u in self._led_by[axis] if within(u)
        )
        return listed + sum(spread.closed(axes) for spread in self._spreads)

    @cached_property
    def _led_by(self) -> list[list[Axes]]:
        subsets: list[list[Axes]] = [[] for _ in self._names]
        for axes in self._shares:
            subsets[axes[0]].append(axes)
        return subsets

    @cached_property
    def _summed_total(self) -> Floats:
        total = np.zeros(len(self._names))
        for axes, share in self._shares.items():
            total[list(axes)] += share
        for spread in self._spreads:
            total[list(spread.axes)] += spread.containing(1.0)
        return total

    def __repr__(self) -> str:
        largest = sorted(self.items(), key=lambda item: -round(item[1], 12))
        shown = [f"{label(names)}: {share:.4g}" for names, share in largest]
        if abs(self.remainder) > 1e-12:
            shown.insert(min(len(shown), 7), f"remainder: {self.remainder:.4g}")
        quality = "exact" if self.exact else f"within {self.uncertainty:.2g}"
        return f"Indices({abridged(shown)}; {quality})"
