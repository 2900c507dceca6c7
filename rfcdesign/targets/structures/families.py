"""Structured families of targets. Their draws come from the frozen hash, and must not change."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, count, pairwise

import numpy as np

from rfcdesign.core.errors import RfcError, as_list, finite_number, one_of, whole_number
from rfcdesign.core.streams import checked_seed, derive, permutation, words
from rfcdesign.core.subsets import Axes
from rfcdesign.targets.decomposition import Decomposition
from rfcdesign.targets.shares import check_size
from rfcdesign.variables.variables import numbered

MAX_SKEW = 12
MAX_IMBALANCE = 1e12


@dataclass(frozen=True)
class Sharing:
    """How a family shares out the variance: `main` to main effects, over `skew` decades."""

    main: float
    skew: float
    seed: int

    def __post_init__(self) -> None:
        if not 0 <= finite_number("main", self.main) <= 1:
            raise RfcError(f"main is {self.main}: give the main effects a share from 0 to 1")
        if not 0 <= finite_number("skew", self.skew) <= MAX_SKEW:
            raise RfcError(f"skew is {self.skew}: give 0 for equal shares, or up to {MAX_SKEW}")
        object.__setattr__(self, "seed", checked_seed(self.seed))

    def _split(self, share: float, parts: int, purpose: str) -> list[float]:
        ranks = permutation(derive(self.seed, "skew", purpose), parts).tolist()
        weights = [10.0 ** (-self.skew * rank / max(parts - 1, 1)) for rank in ranks]
        total = math.fsum(weights)
        return [share * weight / total for weight in weights]

    def _by_group(
        self, n: int, units: Sequence[Sequence[Axes]], imbalance: float
    ) -> tuple[list[float], list[float]]:
        """Shares of the main effects and the units, if each unit's variables go with it."""
        if not 1 <= finite_number("imbalance", imbalance) <= MAX_IMBALANCE:
            raise RfcError(f"imbalance is {imbalance}: give a ratio from 1 to {MAX_IMBALANCE:g}")
        weights = replace(self, skew=math.log10(imbalance))._split(1.0, len(units), "groups")
        members = [sorted({axis for subset in unit for axis in subset}) for unit in units]
        separable = sorted({*range(n)}.difference(*members))
        fraction = len(separable) / n
        holders = [(group, (1 - fraction) * w) for group, w in zip(members, weights, strict=True)]
        mains = np.zeros(n)
        for number, (group, weight) in enumerate([*holders, (separable, fraction)]):
            mains[group] += self._split(self.main * weight, len(group), f"main {number}")
        return mains.tolist(), [(1 - self.main) * weight for weight in weights]

    def decomposition(
        self,
        names: tuple[str, ...],
        units: Sequence[Sequence[Axes]],
        shuffle: bool = False,
        imbalance: float | None = None,
    ) -> Decomposition:
        """A main effect per variable, and a share per unit, spread evenly over its subsets."""
        if not isinstance(shuffle, bool):
            raise RfcError(f"shuffle is {shuffle!r}: give true or false")
        n = len(names)
        places = permutation(derive(self.seed, "shuffle"), n).tolist() if shuffle else range(n)
        if imbalance is None:
            mains = self._split(self.main, n, "main")
            parts = self._split(1 - self.main, len(units), "interactions")
        else:
            mains, parts = self._by_group(n, units, imbalance)
        shares: dict[Axes, float] = {}
        if self.main:
            shares = {(place,): share for place, share in zip(places, mains, strict=True)}
        for unit, share in zip(units, parts, strict=True):
            for subset in unit:
                axes = tuple(sorted(places[axis] for axis in subset))
                shares[axes] = shares.get(axes, 0.0) + share / len(unit)
        return Decomposition(names, shares)

    def check_size(self, n: int, subsets: int, entries: int, remedy: str) -> None:
        mains = n if self.main else 0
        check_size(mains + subsets, mains + entries, remedy)


def _numbers(what: str, given: object, least: int, most: int) -> list[int]:
    numbers = [whole_number(what, one, least, most) for one in as_list(given)]
    if not numbers:
        raise RfcError(f"{what} is empty: give a whole number, or a list of them")
    return numbers


def _variable_names(n: int) -> tuple[str, ...]:
    names = numbered(n)
    if len(names) < 2:
        raise RfcError("n is 1: interactions need at least 2 variables")
    return names


def groups(
    n: int,
    size: int | Sequence[int],
    number: int | None,
    overlap: int,
    within: str,
    shuffle: bool,
    imbalance: float | None,
    sharing: Sharing,
) -> Decomposition:
    names = _variable_names(n)
    n = len(names)
    sizes = _numbers("size", size, 2, n)
    overlap = whole_number("overlap", overlap, 0, min(sizes) - 1)
    one_of("within", within, ["pairs", "whole", "chain"])
    if not isinstance(size, Iterable):
        fitting = (n - overlap) // (sizes[0] - overlap)
        sizes *= fitting if number is None else whole_number("count", number, 1, n)
    elif number is not None:
        raise RfcError("size is a list, which sets the number of groups: leave out count")
    needed = sum(sizes) - overlap * (len(sizes) - 1)
    if needed > n:
        raise RfcError(f"the groups need {needed} variables, but n is {n}: raise n or the overlap")
    if within == "whole":
        sharing.check_size(n, len(sizes), sum(sizes), "use smaller groups, or less overlap")
    else:
        shared, *inside = (
            math.comb(k, 2) if within == "pairs" else max(k - 1, 0) for k in (overlap, *sizes)
        )
        pairs = sum(inside) - shared * (len(sizes) - 1)
        remedy = "use within='whole' or 'chain', smaller groups, or less overlap"
        sharing.check_size(n, pairs, 2 * sum(inside), remedy)
    starts = np.cumsum([0, *(k - overlap for k in sizes[:-1])]).tolist()
    members = [tuple(range(start, start + k)) for start, k in zip(starts, sizes, strict=True)]
    if within == "whole":
        return sharing.decomposition(names, [[group] for group in members], shuffle, imbalance)
    units = [list(combinations(g, 2) if within == "pairs" else pairwise(g)) for g in members]
    return sharing.decomposition(names, units, shuffle, imbalance)


def chain(n: int, order: int, shuffle: bool, sharing: Sharing) -> Decomposition:
    names = _variable_names(n)
    order = whole_number("order", order, 2, len(names))
    links = len(names) - order + 1
    sharing.check_size(len(names), links, links * order, "use a lower order, or Target.groups")
    return sharing.decomposition(
        names, [[tuple(range(i, i + order))] for i in range(links)], shuffle
    )


def sparse(
    n: int, interactions: int, order: int | Sequence[int], sharing: Sharing
) -> Decomposition:
    names = _variable_names(n)
    n = len(names)
    interactions = whole_number("interactions", interactions, 1)
    orders = sorted(set(_numbers("order", order, 2, n)))
    each, spare = divmod(interactions, len(orders))
    counts = {q: each + (i < spare) for i, q in enumerate(orders)}
    entries = sum(q * wanted for q, wanted in counts.items())
    sharing.check_size(n, interactions, entries, "ask for fewer interactions, or a lower order")
    subsets: list[Axes] = []
    for q, wanted in counts.items():
        if wanted and wanted > math.comb(n, q):
            raise RfcError(
                f"{n} variables have {math.comb(n, q)} subsets of order {q}, not {wanted}: "
                "ask for fewer interactions"
            )
        if wanted:
            subsets += _draw_subsets(n, q, wanted, derive(sharing.seed, "sparse", q))
    return sharing.decomposition(names, [[subset] for subset in subsets])


def _draw_subsets(n: int, order: int, wanted: int, key: int) -> list[Axes]:
    """Distinct subsets of one order, each as likely as any other."""
    if math.comb(n, order) <= 2 * wanted:
        every = list(combinations(range(n), order))
        return [every[i] for i in permutation(key, len(every))[:wanted]]
    subsets: dict[Axes, None] = {}
    batches = (words(derive(key, batch), wanted * order) for batch in count())
    rows = (row for batch in batches for row in batch.reshape(wanted, order).tolist())
    while len(subsets) < wanted:
        chosen: set[int] = set()
        for top, word in enumerate(next(rows), n - order):  # Floyd's sampling
            pick = word % (top + 1)
            chosen.add(top if pick in chosen else pick)
        subsets[tuple(sorted(chosen))] = None
    return list(subsets)
