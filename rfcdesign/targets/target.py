"""The Sobol indices that a user asks for."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from rfcdesign.core.errors import RfcError, abridged, finite_number
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes, Subset, axes_of, graded, label
from rfcdesign.targets.adjustments import Adjustment
from rfcdesign.targets.decomposition import ASSUMED, Decomposition
from rfcdesign.targets.estimates import reading
from rfcdesign.targets.estimates.salib_results import is_result
from rfcdesign.targets.shares import check_size, checked_sum, parse_shares
from rfcdesign.targets.structures import families, graphs, totals
from rfcdesign.targets.structures.families import Sharing
from rfcdesign.variables.variables import checked_names, default_names, numbered


class Target(Mapping[tuple[str, ...], float]):
    """A share of the variance per subset of variables. Subsets that are not named get none.

    Shares that miss a sum of 1 by rounding are scaled to it; `normalize` allows any sum.
    `names` fixes the variables and their order, and `notes` says how the target came about.
    """

    def __init__(
        self,
        shares: Mapping[Any, float],
        *,
        normalize: bool = False,
        names: Iterable[str] | None = None,
        notes: Iterable[str] = (),
        adjustments: Iterable[Adjustment] = (),
    ) -> None:
        if not isinstance(shares, Mapping):
            raise RfcError(
                f"the target is a {type(shares).__name__}: give a mapping such as "
                "{'x1': 0.6, ('x1', 'x2'): 0.4}, or a Target"
            )
        known = () if names is None else checked_names(names)
        given = parse_shares(shares, set(known))
        total = checked_sum(given.values(), normalize)
        self._names = known or checked_names(default_names(n for u in given for n in u))
        self._columns = {name: column for column, name in enumerate(self._names)}
        self._notes = tuple(notes)
        self._adjustments = tuple(adjustments)
        if abs(total - 1) <= 1e-12:
            total = 1.0
        elif not normalize:
            self._notes += (f"The shares summed to {total:.6g} and were scaled to 1.",)
        placed = {axes_of(subset, self._columns): s / total for subset, s in given.items()}
        self._shares = {
            tuple(self._names[axis] for axis in axes): placed[axes]
            for axes in sorted(placed, key=graded)
            if placed[axes] > 0
        }

    @classmethod
    def power_law(cls, n: int, k: float) -> "Target":
        """Main effects alone, with the share of `x_i` proportional to `(i / n)^k` (eq. 9)."""
        names = numbered(n)
        if finite_number("k", k) < 0:
            raise RfcError(f"k is {k}: give 0 for equal shares, or more for skewed ones")
        shares = {name: (i / n) ** k for i, name in enumerate(names, 1)}
        return cls(shares, normalize=True, names=names)

    @classmethod
    def by_order(cls, n: int, shares: Sequence[float], *, normalize: bool = False) -> "Target":
        """`shares[q - 1]` spread evenly over all the subsets of order q."""
        names = numbered(n)
        if isinstance(shares, str | Mapping) or not isinstance(shares, Iterable):
            raise RfcError(f"shares is {shares!r}: give a list with one share per order")
        sums = {q: finite_number(f"the share of order {q}", s) for q, s in enumerate(shares, 1)}
        for order, share in sums.items():
            if share < 0:
                raise RfcError(f"the share of order {order} is {share}: give 0 or more")
            if share > 0 and order > n:
                raise RfcError(f"{n} variables have no subset of order {order}: give fewer shares")
        total = checked_sum(sums.values(), normalize)
        counts: dict[int, int] = {}
        for order in (q for q in sums if sums[q] > 0):
            counts[order] = math.comb(n, order)
            check_size(sum(counts.values()), sum(q * count for q, count in counts.items()))
        each = {order: sums[order] / total / count for order, count in counts.items()}
        return cls({u: each[q] for q in each for u in combinations(names, q)}, names=names)

    @classmethod
    def from_totals(
        cls,
        first: Any,
        total: Any,
        *,
        second: Any = None,
        pinned: Mapping[Any, float] | None = None,
        max_order: int | None = None,
        names: Iterable[str] | None = None,
        seed: int = 0,
    ) -> "Target":
        """A target of low order with exactly these indices, each (n,) or a mapping from names.

        `pinned` subsets get exactly their share. `second`, an (n, n) matrix or a mapping from
        pairs, is met as nearly as the totals allow. `seed` picks among the structures that fit.
        """
        return cls._of(totals.from_totals(first, total, second, pinned, max_order, names, seed))

    @classmethod
    def read(
        cls,
        path: Any,
        *,
        second: Any = None,
        output: str | None = None,
        seed: int = 0,
        max_order: int | None = None,
        normalize: bool = False,
    ) -> "Target":
        """The target nearest to the indices in a file, a data frame or a SALib result.

        `second` adds second-order estimates, and `output` picks one of several outputs.
        `adjustments` lists what had to move. `normalize` is for a plain table of shares.
        """
        return cls._of(reading.read(path, second, output, seed, max_order), normalize)

    @classmethod
    def groups(
        cls,
        n: int,
        size: int | Sequence[int],
        *,
        count: int | None = None,
        overlap: int = 0,
        within: str = "pairs",
        main: float = 0.3,
        skew: float = 0,
        shuffle: bool = False,
        seed: int = 0,
    ) -> "Target":
        """`count` groups (or as many as fit), each sharing `overlap` variables with the next.

        `within` a group interact all "pairs", the "whole" as one subset, or a "chain".
        Main effects hold `main`. Shares span `skew` powers of ten; 0 makes them equal.
        """
        sharing = Sharing(main, skew, seed)
        return cls._of(families.groups(n, size, count, overlap, within, shuffle, sharing))

    @classmethod
    def chain(
        cls,
        n: int,
        *,
        order: int = 2,
        main: float = 0.3,
        skew: float = 0,
        shuffle: bool = False,
        seed: int = 0,
    ) -> "Target":
        """An interaction for each run of `order` neighbours. `main` and `skew` as in `groups`."""
        return cls._of(families.chain(n, order, shuffle, Sharing(main, skew, seed)))

    @classmethod
    def graph(
        cls,
        edges: Any,
        *,
        names: Iterable[str] | None = None,
        main: float = 0.3,
        skew: float = 0,
        seed: int = 0,
    ) -> "Target":
        """An interaction for each edge: of a list of subsets, a 0/1 matrix or a NetworkX graph."""
        return cls._of(graphs.graph(edges, names, Sharing(main, skew, seed)))

    @classmethod
    def sparse(
        cls,
        n: int,
        interactions: int,
        *,
        order: int | Sequence[int] = 2,
        main: float = 0.3,
        skew: float = 0,
        seed: int = 0,
    ) -> "Target":
        """So many distinct random `interactions`, divided evenly if several orders are given."""
        return cls._of(families.sparse(n, interactions, order, Sharing(main, skew, seed)))

    @classmethod
    def _of(cls, decomposition: Decomposition, normalize: bool = False) -> "Target":
        shares = {
            tuple(decomposition.names[axis] for axis in axes): share
            for axes, share in decomposition.shares.items()
            if decomposition.stated or share > 0
        }
        return cls(
            shares,
            normalize=normalize or not decomposition.stated,
            names=decomposition.names,
            notes=decomposition.notes,
            adjustments=decomposition.adjustments,
        )

    @property
    def names(self) -> tuple[str, ...]:
        """The variables that `design` uses unless it is given others."""
        return self._names

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed or changed in making this target."""
        return self._notes

    @property
    def assumed(self) -> bool:
        """Whether its interactions were chosen to fit first-order and total indices."""
        return ASSUMED in self._notes

    @property
    def adjustments(self) -> tuple[Adjustment, ...]:
        """The estimates that were moved to make this target, the largest move first."""
        return self._adjustments

    @property
    def indices(self) -> Indices:
        """The indices of a function that meets this target."""
        return Indices(self._names, self.on(self._columns))

    def on(self, columns: Mapping[str, int]) -> dict[Axes, float]:
        """The shares by column numbers, listed by order."""
        placed = {axes_of(subset, columns): share for subset, share in self._shares.items()}
        return {axes: placed[axes] for axes in sorted(placed, key=graded)}

    def _key(self, subset: object) -> tuple[str, ...]:
        return tuple(self._names[axis] for axis in axes_of(subset, self._columns))

    def __getitem__(self, subset: Subset) -> float:
        return self._shares.get(self._key(subset), 0.0)

    def __contains__(self, subset: object) -> bool:
        try:
            return self._key(subset) in self._shares
        except RfcError:
            return False

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        return iter(self._shares)

    def __len__(self) -> int:
        return len(self._shares)

    def __repr__(self) -> str:
        shown = [f"{label(subset)}: {share:.4g}" for subset, share in self._shares.items()]
        return f"Target({abridged(shown)})"


def as_target(
    given: Any, names: Iterable[str] | None = None, normalize: bool = False, seed: int = 0
) -> Target:
    """A `Target` from what `design` and `verify` accept as one, for the variables `names`."""
    if is_result(given) or isinstance(given, os.PathLike):
        return Target._of(reading.read(given, None, None, seed, None, names), normalize)
    return given if isinstance(given, Target) else Target(given, names=names, normalize=normalize)
