"""The Sobol indices that a user asks for."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, cast

from numpy.typing import ArrayLike

from rfcdesign.core.errors import RfcError, abridged, finite_number
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes, Subset, axes_of, graded, label
from rfcdesign.files.access import PathLike
from rfcdesign.targets.adjustments import Adjustment
from rfcdesign.targets.decomposition import ASSUMED, Decomposition
from rfcdesign.targets.estimates import reading
from rfcdesign.targets.shares import check_size, checked_sum, parse_shares
from rfcdesign.targets.structures import families, graphs, totals
from rfcdesign.targets.structures.families import Sharing
from rfcdesign.variables.variables import Variables, checked_names, default_names, numbered

if TYPE_CHECKING:
    import pandas as pd


class HasIndices(Protocol):
    """A result that holds indices, such as a `Report`."""

    @property
    def indices(self) -> Indices: ...


class HasReports(Protocol):
    """The reports on several outputs."""

    @property
    def reports(self) -> Mapping[str, HasIndices]: ...


class ScipyResult(Protocol):
    """What `scipy.stats.sobol_indices` returns."""

    first_order: Any
    total_order: Any


class Graph(Protocol):
    """A graph as NetworkX makes it."""

    nodes: Iterable[object]
    edges: Iterable[Sequence[object]]


# Keys are subsets. They are `Any` because a mapping's key type must match exactly.
SharesLike: TypeAlias = Mapping[Any, float]
PerVariable: TypeAlias = ArrayLike | Mapping[str, float]
PairsLike: TypeAlias = ArrayLike | SharesLike
EdgesLike: TypeAlias = Iterable[Subset] | ArrayLike | Graph
SalibResult: TypeAlias = Mapping[str, object]
IndexSource: TypeAlias = (
    "PathLike | pd.DataFrame | Sequence[pd.DataFrame] | SalibResult | Indices | HasIndices"
    " | HasReports | ScipyResult"
)
TargetLike: TypeAlias = "Target | SharesLike | IndexSource"


class Target(Mapping[tuple[str, ...], float]):
    """A share of the variance for each subset of the variables.

    It is a read-only mapping from tuples of names to shares. A subset may be looked up in any
    order, or as text such as `"x1,x3"`, and one that was not named has the share 0.

    Args:
        shares: A share of 0 or more for each subset. The shares must sum to 1; a sum that
            misses by rounding is scaled.
        normalize: Whether to scale any other sum to 1 too.
        names: The n variables in column order. The default is x1..xn up to the highest one
            mentioned, or else the mentioned names, sorted.
        notes: Sentences on how the target came about.
        adjustments: The estimates that were moved to reach it.
        variables: The bounds or distributions that the indices were computed for.

    Raises:
        RfcError: If a share is negative, a subset is given twice, or the sum is not 1.

    Examples:
        >>> import rfcdesign as rfc
        >>> target = rfc.Target({"x1": 0.4, "x2": 0.25, "x1,x3": 0.35})
        >>> target["x3", "x1"], target["x3"]
        (0.35, 0.0)
        >>> target.indices.total.tolist()
        [0.75, 0.25, 0.35]
    """

    def __init__(
        self,
        shares: SharesLike,
        *,
        normalize: bool = False,
        names: Iterable[str] | None = None,
        notes: Iterable[str] = (),
        adjustments: Iterable[Adjustment] = (),
        variables: Variables | None = None,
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
        self._variables = variables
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
        """Main effects alone, with the share of `x_i` proportional to `(i / n)^k` (eq. 9).

        Args:
            n: The number of variables, which are named x1..xn.
            k: 0 gives equal shares, and larger values give the last variables more.

        Returns:
            A target of n main effects.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.Target.power_law(4, 1)
            Target(x1: 0.1, x2: 0.2, x3: 0.3, x4: 0.4)
        """
        names = numbered(n)
        if finite_number("k", k) < 0:
            raise RfcError(f"k is {k}: give 0 for equal shares, or more for skewed ones")
        shares = {name: (i / n) ** k for i, name in enumerate(names, 1)}
        return cls(shares, normalize=True, names=names)

    @classmethod
    def by_order(cls, n: int, shares: Sequence[float], *, normalize: bool = False) -> "Target":
        """A share for each order, spread evenly over all the subsets of that order.

        Args:
            n: The number of variables, which are named x1..xn.
            shares: `shares[q - 1]` is the share of order q; shape (at most n,).
            normalize: Whether to scale shares that do not sum to 1.

        Returns:
            A target with every subset of each order that has a share.

        Raises:
            RfcError: If that is more subsets than the limit.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.Target.by_order(2, [0.8, 0.2])
            Target(x1: 0.4, x2: 0.4, x1,x2: 0.2)
        """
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
        first: PerVariable,
        total: PerVariable,
        *,
        second: PairsLike | None = None,
        pinned: SharesLike | None = None,
        max_order: int | None = None,
        names: Iterable[str] | None = None,
        seed: int = 0,
    ) -> "Target":
        """A target of the lowest order that has exactly these first-order and total indices.

        They do not say which variables interact, so the structure is an assumption.

        Args:
            first: First-order indices, shape (n,), or a mapping from names.
            total: Total indices, in the same form.
            second: Second-order estimates: a mapping from pairs, or an (n, n) matrix with either
                triangle filled and NaN for unknown. They are met as nearly as the totals allow:
                by least squares, at a low order whose squared misfit is within 10% of the least.
            pinned: Interactions that get exactly the given share; 0 rules one out.
            max_order: The highest order allowed.
            names: The n names, for arrays. The default is x1..xn.
            seed: Picks among the structures that fit.

        Returns:
            A target with these indices to 1e-9.

        Raises:
            RfcError: If no function has these indices. The message names the broken condition.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.Target.from_totals([0.3, 0.45, 0], [0.55, 0.45, 0.25])
            Target(x1: 0.3, x2: 0.45, x1,x3: 0.25)
        """
        return cls._of(totals.from_totals(first, total, second, pinned, max_order, names, seed))

    @classmethod
    def read(
        cls,
        path: IndexSource,
        *,
        second: PathLike | PairsLike | None = None,
        output: str | None = None,
        seed: int = 0,
        max_order: int | None = None,
        normalize: bool = False,
    ) -> "Target":
        """The target nearest to estimated or rounded indices.

        Estimates move only as far as is needed for a function to have them, and stay inside
        their confidence intervals where they can. A width (half a 95% interval) above 0.1 gets a
        note, and one of 0.5 or more is refused.

        Missing widths follow the way sampling errors grow: as the total for a total index, as its
        root for a first-order index, and as the root sum of squares of two first-order widths for
        a pair. The widths in a FAST result object are no confidence intervals and count as missing.

        Args:
            path: A text table, workbook or printout of indices; a data frame, or a list of them;
                a SALib result or analysed `ProblemSpec`; SciPy's `SobolResult`; or a `Report` or
                `Indices`, or the CSV or JSON file of one.
            second: Second-order estimates given apart: a mapping from pairs, an (n, n) array, or a
                file that holds a table of pairs or a matrix, with or without names.
            output: Which output to use, if there are several.
            seed: Picks among the structures that fit, where the estimates leave that open.
            max_order: The highest order allowed.
            normalize: Whether to scale a plain table of shares that do not sum to 1.

        Returns:
            A target whose `adjustments` list what had to move, and whose `variables` are those
            of the result, if it holds any.

        Raises:
            RfcError: If the indices cannot be read, are incomplete or have not converged.

        Notes:
            Also refused are a shortened printout, a missing index, shares without totals that leave
            variance open, an index that would move 0.25 beyond its width, and results that hold no
            shares of variance, such as those of Morris or PAWN.

            A table may mark rows as groups, for example by `group` in a column `kind`. They are
            left out with a note if it also has rows for single variables.

        Examples:
            >>> import rfcdesign as rfc
            >>> target = rfc.Target.read({"S1": [0.7, 0.34], "S1_conf": [0.05, 0.05]})
            >>> target
            Target(x1: 0.68, x2: 0.32)
            >>> len(target.adjustments)
            2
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
        imbalance: float | None = None,
        shuffle: bool = False,
        seed: int = 0,
    ) -> "Target":
        """Groups of variables that interact within each group. Those left over are separable.

        Args:
            n: The number of variables, which are named x1..xn.
            size: The size of every group, or a list with the size of each.
            count: The number of groups, for one `size`. The default is as many as fit.
            overlap: How many variables each group shares with the next.
            within: What interacts in a group: all "pairs", the "whole" as one subset, or a
                "chain" of neighbours.
            main: The share of all main effects together. Every variable has one, unless this is 0.
            skew: The powers of ten between the largest and the smallest share; 0 makes them equal.
                This largely averages out over a group.
            imbalance: How many times more variance the heaviest group has than the lightest, with
                its variables' main effects. The groups between rise in geometric steps, in a
                random order. `skew` then spreads only the main effects within each group.
            shuffle: Whether to deal the variables at random, so that position gives nothing away.
            seed: Decides the random draws, which stay the same across releases.

        Returns:
            A target in which the groups share what the main effects leave.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.Target.groups(5, 3, overlap=1, within="whole", main=0)
            Target(x1,x2,x3: 0.5, x3,x4,x5: 0.5)
        """
        sharing = Sharing(main, skew, seed)
        layout = n, size, count, overlap, within, shuffle
        return cls._of(families.groups(*layout, imbalance, sharing))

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
        """An interaction for each run of neighbouring variables.

        Args:
            n: The number of variables, which are named x1..xn.
            order: The number of variables in each interaction.
            main: The share of all main effects together. Every variable has one, unless this is 0.
            skew: The powers of ten between the largest and the smallest share; 0 makes them equal.
            shuffle: Whether to deal the variables at random, so that position gives nothing away.
            seed: Decides the random draws, which stay the same across releases.

        Returns:
            A target with `n - order + 1` interactions.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.Target.chain(3)
            Target(x1: 0.1, x2: 0.1, x3: 0.1, x1,x2: 0.35, x2,x3: 0.35)
        """
        return cls._of(families.chain(n, order, shuffle, Sharing(main, skew, seed)))

    @classmethod
    def graph(
        cls,
        edges: EdgesLike,
        *,
        names: Iterable[str] | None = None,
        main: float = 0.3,
        skew: float = 0,
        seed: int = 0,
    ) -> "Target":
        """An interaction for each edge of a graph. Direction, loops and weights are ignored.

        Args:
            edges: A list of subsets, an (n, n) matrix of 0 and 1 (dense or sparse), or a NetworkX
                graph.
            names: The n variables in column order. The default is the names in the graph, or
                x1..xn if its nodes are not text.
            main: The share of all main effects together. Every variable has one, unless this is 0.
            skew: The powers of ten between the largest and the smallest share; 0 makes them equal.
            seed: Decides the random draws, which stay the same across releases.

        Returns:
            A target in which the edges share what the main effects leave.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.Target.graph([["a", "b"], ["b", "c", "d"]], main=0)
            Target(a,b: 0.5, b,c,d: 0.5)
        """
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
        """Distinct interactions, drawn at random.

        Args:
            n: The number of variables, which are named x1..xn.
            interactions: How many to draw.
            order: Their order, or a list of orders among which they are divided evenly.
            main: The share of all main effects together. Every variable has one, unless this is 0.
            skew: The powers of ten between the largest and the smallest share; 0 makes them equal.
            seed: Decides the random draws, which stay the same across releases.

        Returns:
            A target in which the interactions share what the main effects leave.

        Examples:
            >>> import rfcdesign as rfc
            >>> target = rfc.Target.sparse(100, 20, order=[2, 3])
            >>> len(target), target.indices.by_order[:3].round(2).tolist()
            (120, [0.3, 0.35, 0.35])
        """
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
            variables=decomposition.variables,
        )

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the variables, in column order."""
        return self._names

    @property
    def variables(self) -> Variables | None:
        """The inputs of the result that this was read from, which `design` uses by default."""
        return self._variables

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
        """The shares by column numbers.

        Args:
            columns: The column of each variable, from 0.

        Returns:
            The share of each subset, as a sorted tuple of columns, listed by order.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.Target({"a": 0.75, "a,b": 0.25}).on({"b": 0, "a": 1})
            {(1,): 0.75, (0, 1): 0.25}
        """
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
    given: TargetLike, names: Iterable[str] | None = None, normalize: bool = False, seed: int = 0
) -> Target:
    """A `Target` from what `design` and `verify` accept as one, for the variables `names`."""
    if isinstance(given, Target):
        return given
    if reading.is_readable(given):
        return Target._of(reading.read(given, None, None, seed, None, names), normalize)
    return Target(cast(SharesLike, given), names=names, normalize=normalize)
