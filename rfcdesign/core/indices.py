"""Sobol indices of a function, exact or estimated."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.core.spreads import Spread
from rfcdesign.core.subsets import (
    Axes,
    GroupsLike,
    Subset,
    axes_of,
    graded,
    group_axes,
    label,
    overlap,
)

if TYPE_CHECKING:
    import pandas as pd

# Shapley effects are given while at most this share of the variance has no known subset.
_SHAPLEY_SLACK = 0.01


def _optional(values: ArrayLike | None) -> Floats | None:
    return None if values is None else frozen(values)


class Indices:
    """The share of the variance that each subset of the variables holds.

    Problems, targets and reports have theirs as `.indices`. `indices["x1", "x3"]` is 0 for a
    subset known to have no variance, and NaN for one that was not resolved. Arrays are in
    variable order. Intervals are 95%, each on its own; those of exact indices have no width.

    Dependent inputs have `shapley`, and Kucherenko's `first` and `total`. Their variance does not
    divide among subsets, so every share is NaN, as are the sums of shares.

    Args:
        names: The names of the n variables.
        shares: The share of each listed subset, by its sorted column numbers.
        spreads: Variance over more subsets than can be listed. It adds to `shares`.
        complete: Whether every other subset is known to have no variance.
        intervals: The (low, high) of each estimated share. Without any, the indices are exact.
        total: The total indices, shape (n,). By default they are summed from the shares.
        total_interval: Their intervals, shape (n, 2).
        remainder_interval: The (low, high) of the share outside the listed subsets.
        overlapping: Whether the names stand for groups that have variables in common. Their shares
            then count some variance twice, so `remainder`, `by_order`, `shapley` and
            `mean_dimension` are NaN.
        shapley: The Shapley effects, shape (n,). By default they are summed from the shares.
        shapley_interval: Their intervals, shape (n, 2).
        first: The first-order indices of dependent inputs, shape (n,). Giving them says that the
            inputs are dependent. `shares` is then empty, and `total` and `shapley` are given too.
        first_interval: Their intervals, shape (n, 2).

    Examples:
        >>> import rfcdesign as rfc
        >>> indices = rfc.Target({"a": 0.5, "b": 0.25, "a,b": 0.25}).indices
        >>> indices["a", "b"]
        0.25
        >>> indices.first.tolist(), indices.total.tolist()
        ([0.5, 0.25], [0.75, 0.5])
        >>> indices.shapley.tolist(), indices.by_order.tolist(), indices.mean_dimension
        ([0.625, 0.375], [0.75, 0.25], 1.25)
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
        overlapping: bool = False,
        shapley: ArrayLike | None = None,
        shapley_interval: ArrayLike | None = None,
        first: ArrayLike | None = None,
        first_interval: ArrayLike | None = None,
    ) -> None:
        if first is not None and (shares or spreads or total is None or shapley is None):
            raise RfcError("first is for dependent inputs: give total and shapley, and no shares")
        self._names = tuple(names)
        self._columns = {name: column for column, name in enumerate(self._names)}
        self._shares = {axes: float(shares[axes]) for axes in sorted(shares, key=graded)}
        self._spreads = tuple(spreads)
        self._complete = complete and first is None
        self._intervals = {u: (float(a), float(b)) for u, (a, b) in (intervals or {}).items()}
        self._total = _optional(total)
        self._total_interval = _optional(total_interval)
        self._shapley = _optional(shapley)
        self._shapley_interval = _optional(shapley_interval)
        self._first = _optional(first)
        self._first_interval = _optional(first_interval)
        self._remainder_interval = remainder_interval
        self._overlapping = overlapping

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the variables, in column order."""
        return self._names

    @property
    def exact(self) -> bool:
        """Whether the indices were integrated exactly, and not estimated."""
        given = self._first_interval, self._total_interval, self._shapley_interval
        return not self._intervals and all(intervals is None for intervals in given)

    @property
    def dependent(self) -> bool:
        """Whether the inputs are dependent, so that no subset has a share."""
        return self._first is not None

    @property
    def complete(self) -> bool:
        """Whether every subset has a known share, so that none gives NaN."""
        return self._complete

    @property
    def overlapping(self) -> bool:
        """Whether these are the indices of groups that have variables in common."""
        return self._overlapping

    @property
    def uncertainty(self) -> float:
        """Half the width of the widest interval; 0 for exact indices."""
        widths = [high - low for low, high in self._intervals.values()]
        widths += np.diff(self.total_interval).ravel().tolist()
        if self.dependent:
            widths += np.diff([self.first_interval, self.shapley_interval]).ravel().tolist()
        return max((width for width in widths if not math.isnan(width)), default=0.0) / 2

    def __getitem__(self, subset: Subset) -> float:
        return self.share(axes_of(subset, self._columns))

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        """The listed subsets, by order."""
        return (tuple(self._names[axis] for axis in axes) for axes in self._shares)

    def __contains__(self, subset: Subset) -> bool:
        return axes_of(subset, self._columns) in self._shares

    def items(self) -> Iterator[tuple[tuple[str, ...], float]]:
        """The listed subsets, by order.

        Returns:
            Pairs of a subset's names and its share.

        Examples:
            >>> import rfcdesign as rfc
            >>> dict(rfc.Target({"a": 0.75, "a,b": 0.25}).indices.items())["a", "b"]
            0.25
        """
        return zip(self, map(self.share, self._shares), strict=True)

    def interval(self, subset: Subset) -> tuple[float, float]:
        """The 95% interval of a subset's share.

        Args:
            subset: Names of variables, as a tuple or joined by commas.

        Returns:
            The low and the high end. Both are NaN for a subset that was not resolved.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.Indices(["a"], {(0,): 0.5}, intervals={(0,): (0.4, 0.6)}).interval("a")
            (0.4, 0.6)
        """
        return self._interval(axes_of(subset, self._columns))

    def _interval(self, axes: Axes) -> tuple[float, float]:
        return self._intervals.get(axes) or (self.share(axes),) * 2

    @property
    def first(self) -> Floats:
        """First-order indices, shape (n,): the share of the variance that one input explains."""
        if self._first is not None:
            return frozen(self._first)
        return frozen([self.share((axis,)) for axis in range(len(self._names))])

    @property
    def total(self) -> Floats:
        """Total indices, shape (n,): the share that is left when all other inputs are known."""
        return frozen(self._summed_total if self._total is None else self._total)

    @property
    def first_interval(self) -> Floats:
        """The intervals of the first-order indices, shape (n, 2)."""
        if self._first_interval is not None:
            return frozen(self._first_interval)
        if self._first is not None:
            return frozen(np.column_stack([self._first] * 2))
        return frozen([self._interval((axis,)) for axis in range(len(self._names))])

    @property
    def total_interval(self) -> Floats:
        """The intervals of the total indices, shape (n, 2)."""
        given = self._total_interval
        return frozen(np.column_stack([self.total] * 2) if given is None else given)

    @property
    def by_order(self) -> Floats:
        """`by_order[q - 1]` is the share of the resolved subsets of order q; shape (n,)."""
        if self._overlapping or self.dependent:
            return frozen(np.full(len(self._names), np.nan))
        sums = np.zeros(len(self._names))
        for axes, share in self._shares.items():
            sums[len(axes) - 1] += share
        for spread in self._spreads:
            sums[: len(spread.axes)] += spread.by_order()
        return frozen(sums)

    @property
    def shapley(self) -> Floats:
        """Shapley effects, shape (n,). They sum to 1, whether or not the inputs are dependent.

        Those that are summed from the shares are NaN if over 1% of the variance has no known
        subset.
        """
        if self._shapley is not None:
            return frozen(self._shapley)
        unresolved = not self._complete and abs(self.remainder) > _SHAPLEY_SLACK
        if unresolved or self._overlapping:
            return frozen(np.full(len(self._names), np.nan))
        effects = np.zeros(len(self._names))
        for axes, share in self._shares.items():
            effects[list(axes)] += share / len(axes)
        for spread in self._spreads:
            effects[list(spread.axes)] += spread.shapley()
        return frozen(effects)

    @property
    def shapley_interval(self) -> Floats:
        """The intervals of the Shapley effects, shape (n, 2).

        For independent inputs they are bounds that follow from the other intervals. They hold also
        where `shapley` is NaN: what a total index has beyond the listed subsets belongs to subsets
        of 2 to n inputs.
        """
        if self._shapley_interval is not None:
            return frozen(self._shapley_interval)
        if self.exact:
            return frozen(np.column_stack([self.shapley] * 2))
        n = len(self._names)
        if self._overlapping or self.dependent:
            return frozen(np.full((n, 2), np.nan))
        low = self.total_interval[:, 0].clip(0) / n
        high = (self.total_interval[:, 1] + self.first_interval[:, 1]) / 2
        for axes in self._shares:
            least = max(self._interval(axes)[0], 0.0)
            low[list(axes)] += least * (1 / len(axes) - 1 / n)
            high[list(axes)] -= least * max(1 / 2 - 1 / len(axes), 0)
        # Separate estimates need not agree with each other, so the bounds can cross.
        ends = np.array([low, high, np.where(np.isnan(self.shapley), low, self.shapley)])
        return frozen(np.column_stack([ends.min(axis=0), ends.max(axis=0)]))

    @property
    def mean_dimension(self) -> float:
        """The mean order of the variance, which is the sum of the total indices."""
        return math.nan if self._overlapping or self.dependent else math.fsum(self.total)

    @property
    def remainder(self) -> float:
        """The share not assigned to a listed subset."""
        if self._overlapping or self.dependent:
            return math.nan
        if self._complete and not self._spreads:
            return 0.0
        return 1 - math.fsum(map(self.share, self._shares))

    @property
    def remainder_interval(self) -> tuple[float, float]:
        """The interval of `remainder`."""
        low, high = self._remainder_interval or (self.remainder, self.remainder)
        return float(low), float(high)

    def grouped(self, groups: GroupsLike) -> "Indices":
        """The exact first-order and total indices of groups of variables.

        Args:
            groups: A mapping from each group's name to its variables. Groups may overlap.

        Returns:
            Indices over the groups' names. A group's first-order index is the share of the
            subsets within it, and its total index the share of those that meet it.

        Raises:
            RfcError: If these indices are estimates, whose sums would lack intervals.

        Examples:
            >>> import rfcdesign as rfc
            >>> indices = rfc.Target({"a": 0.5, "a,b": 0.25, "b,c": 0.25}).indices
            >>> groups = indices.grouped({"shape": ["a", "b"], "load": ["c"]})
            >>> groups.first.tolist(), groups.total.tolist()
            ([0.75, 0.0], [1.0, 0.25])
        """
        if self.dependent:
            raise RfcError(
                "dependent inputs have no shares to sum over groups: add up the Shapley effects"
            )
        if not (self.exact and self._complete):
            raise RfcError(
                "only exact indices of every subset can be summed over groups: "
                "give groups= to analyze or analyze_runs, which estimate them with intervals"
            )
        members = group_axes(groups, self._columns)
        if not members:
            raise RfcError("groups is empty: name at least one group")
        everything = tuple(range(len(self._names)))
        others = [tuple(sorted(set(everything) - set(axes))) for axes in members.values()]
        return Indices(
            tuple(members),
            {(place,): self.closed(axes) for place, axes in enumerate(members.values())},
            complete=False,
            total=self.closed(everything) - np.array([self.closed(axes) for axes in others]),
            overlapping=overlap(members.values()),
        )

    def to_frame(self) -> "pd.DataFrame":
        """The indices as a tidy data frame.

        Returns:
            The columns `kind`, `name`, `value`, `low` and `high`. Each variable has a row of kind
            "first" and one of kind "total". Each listed subset of several has one of kind
            "interaction", with its names joined by commas. The last row is the "remainder".
            Dependent inputs have rows of kind "shapley" in place of those last two kinds.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.Target({"a": 0.5, "b": 0.25, "a,b": 0.25}).indices.to_frame()
                      kind name  value   low  high
            0        first    a   0.50  0.50  0.50
            1        first    b   0.25  0.25  0.25
            2        total    a   0.75  0.75  0.75
            3        total    b   0.50  0.50  0.50
            4  interaction  a,b   0.25  0.25  0.25
            5    remainder        0.00  0.00  0.00
        """
        import pandas as pd

        rows = [(kind, ",".join(names), *numbers) for kind, names, *numbers in self.rows()]
        return pd.DataFrame(rows, columns=["kind", "name", "value", "low", "high"])

    # The members below serve the other packages, which know a subset by its column numbers.

    def rows(self) -> Iterator[tuple[str, tuple[str, ...], float, float, float]]:
        """The rows of `to_frame`, with each subset as a tuple of names.

        Yields:
            The kind, the names, the value, and the ends of its interval.

        Examples:
            >>> import rfcdesign as rfc
            >>> indices = rfc.Target({"a": 0.5, "b": 0.25, "a,b": 0.25}).indices
            >>> next(indices.rows())[:2]
            ('first', ('a',))
        """
        kinds = [
            ("first", self.first, self.first_interval),
            ("total", self.total, self.total_interval),
        ]
        if self.dependent:
            kinds.append(("shapley", self.shapley, self.shapley_interval))
        for kind, values, ends in kinds:
            for name, value, (low, high) in zip(self._names, values, ends, strict=True):
                yield kind, (name,), value, low, high
        for axes, (names, share) in zip(self._shares, self.items(), strict=True):
            if len(axes) > 1:
                yield "interaction", names, share, *self._interval(axes)
        if not self.dependent:
            yield "remainder", (), self.remainder, *self.remainder_interval

    @property
    def shares(self) -> Mapping[Axes, float]:
        """The listed shares, without what `spreads` add to them."""
        return MappingProxyType(self._shares)

    @property
    def intervals(self) -> Mapping[Axes, tuple[float, float]]:
        """The intervals of the estimated shares."""
        return MappingProxyType(self._intervals)

    @property
    def spreads(self) -> tuple[Spread, ...]:
        """The variance over subsets that are not listed."""
        return self._spreads

    def share(self, axes: Axes) -> float:
        """The share of the subset with these sorted column numbers.

        Args:
            axes: The sorted column numbers of a subset.

        Returns:
            What `indices[subset]` gives.

        Examples:
            >>> import rfcdesign as rfc
            >>> indices = rfc.Target({"a": 0.5, "b": 0.25, "a,b": 0.25}).indices
            >>> indices.share((0, 1))
            0.25
        """
        if self.dependent:
            return math.nan
        if axes in self._shares or self._complete:
            return self._shares.get(axes, 0.0) + sum(s.share(axes) for s in self._spreads)
        inert = self._total is not None and not self._total[list(axes)].all()
        return 0.0 if inert else math.nan

    def closed(self, axes: Axes) -> float:
        """The sum over the subsets of `axes`; NaN unless the indices are complete.

        Args:
            axes: The sorted column numbers of a subset.

        Returns:
            The closed index.

        Examples:
            >>> import rfcdesign as rfc
            >>> indices = rfc.Target({"a": 0.5, "b": 0.25, "a,b": 0.25}).indices
            >>> indices.closed((0, 1))
            1.0
        """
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
        entries = list(self.items())
        if self.dependent:
            entries = [
                ((name,), effect) for name, effect in zip(self._names, self.shapley, strict=True)
            ]
        largest = sorted(entries, key=lambda item: -round(item[1], 12))
        shown = [f"{label(names)}: {share:.4g}" for names, share in largest]
        if abs(self.remainder) > 1e-12:
            shown.insert(min(len(shown), 7), f"remainder: {self.remainder:.4g}")
        quality = "exact" if self.exact else f"within {self.uncertainty:.2g}"
        kind = "Shapley effects " if self.dependent else ""
        return f"Indices({kind}{abridged(shown)}; {quality})"
