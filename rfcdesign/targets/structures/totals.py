"""Targets from exact first-order and total indices.

`extra[i]` is variable i's total index less its first-order index, and `rest` is the share that
all interactions hold together.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged, finite_number, unknown, whole_number
from rfcdesign.core.streams import checked_seed, derive
from rfcdesign.core.subsets import Axes, axes_of, label
from rfcdesign.targets.adjustments import Adjustment, largest_first, summary
from rfcdesign.targets.decomposition import ASSUMED, Decomposition
from rfcdesign.targets.shares import parse_shares
from rfcdesign.targets.structures.linear_programme import arrange_interactions, variable_sums
from rfcdesign.targets.structures.pairs import given_pairs
from rfcdesign.targets.structures.projection import Estimate, orders_left, project
from rfcdesign.targets.structures.systematic_sampling import SLACK, interactions_exist
from rfcdesign.variables.variables import checked_names, numbered

_REMEDY = "correct them, or use Target.read for rounded or noisy estimates"
_LOW_ORDER_PRICE = 1.1  # the factor on the squared misfit that a lower order is worth
_STIFF = 1e-4  # the width of a total index, against 1 for a second-order estimate


def highest_order(max_order: object, n: int) -> int:
    return n if max_order is None else min(n, whole_number("max_order", max_order, 1))


def from_totals(
    first: Any,
    total: Any,
    second: Any,
    pinned: Mapping[Any, float] | None,
    max_order: int | None,
    names: Iterable[str] | None,
    seed: int,
) -> Decomposition:
    key = derive(checked_seed(seed), "structure")
    first, total = _as_list("first", first), _as_list("total", total)
    if names is None:
        named = next((given for given in (first, total) if isinstance(given, dict)), None)
        names = numbered(len(first)) if named is None else named
    elif isinstance(names, str) or not isinstance(names, Iterable):
        raise RfcError(f"names is {names!r}: give a list of names")
    names = checked_names(names)
    n, highest = len(names), highest_order(max_order, len(names))
    main, totals = _in_name_order("first", first, names), _in_name_order("total", total, names)
    _check_first(names, main, totals)
    extra, rest = totals - main, 1 - math.fsum(main)
    _check_interactions(names, extra, rest, highest, "")
    fixed = _pinned_shares(pinned, names, main, highest)
    extra, rest = extra - variable_sums(fixed, n), rest - math.fsum(fixed.values())
    _check_pinned(names, fixed, extra, rest)
    _check_interactions(names, extra, rest, highest, "beside the pinned subsets, ")

    given = {} if second is None else given_pairs(second, names)
    given = {axes: value for axes, value in given.items() if axes not in fixed}
    wanted = _fit_pairs(given, fixed, extra, rest, highest)
    interactions = arrange_interactions(extra, rest, highest, key, wanted, fixed)
    if forced := [label(names[i] for i in u) for u in fixed if interactions.get(u, 0) > SLACK]:
        raise RfcError(
            f"these totals need more than the pinned share in {abridged(forced)}: "
            "raise it, pin fewer subsets, or allow a higher order"
        )
    moved = largest_first(
        [
            Adjustment(
                "interaction", tuple(names[i] for i in u), value, interactions.get(u, 0.0), None
            )
            for u, value in given.items()
            if abs(interactions.get(u, 0.0) - value) > 1e-9
        ]
    )
    assumed = (ASSUMED,) if any(u not in given for u in interactions) else ()
    shares = {(i,): share for i, share in enumerate(main.tolist())} | interactions | fixed
    return Decomposition(names, shares, (*summary(moved), *assumed), moved)


def _as_list(what: str, given: Any) -> dict[str, Any] | list[Any]:
    if hasattr(given, "items") and all(isinstance(name, str) for name, _ in given.items()):
        items = list(given.items())
        return dict(zip(checked_names(n for n, _ in items), (v for _, v in items), strict=True))
    if isinstance(given, str | Mapping | set) or not isinstance(given, Iterable):
        raise RfcError(f"{what} is {given!r}: give a list of indices, or a mapping from names")
    return list(given)


def _in_name_order(what: str, given: dict[str, Any] | list[Any], names: Sequence[str]) -> Floats:
    if isinstance(given, dict):
        known = set(names)
        if stray := [name for name in given if name not in known]:
            raise RfcError(f"{what}: {unknown('variable', stray[0], names)}")
        if missing := [name for name in names if name not in given]:
            raise RfcError(f"{what} lacks {abridged(missing)}: give an index for each variable")
        given = [given[name] for name in names]
    if len(given) != len(names):
        raise RfcError(f"{what} has {len(given)} indices for {len(names)} variables: give one each")
    pairs = zip(names, given, strict=True)
    return np.array([finite_number(f"{what}[{name!r}]", value) for name, value in pairs])


def _check_first(names: Sequence[str], main: Floats, totals: Floats) -> None:
    for name, first, total in zip(names, main, totals, strict=True):
        if first < -SLACK:
            fault = f"the first-order index of {name} is {first:.10g}, below 0"
        elif total < first - SLACK:
            fault = (
                f"the total index of {name}, {total:.10g}, is below its first-order {first:.10g}"
            )
        elif total > 1 + SLACK:
            fault = f"the total index of {name} is {total:.10g}, above 1"
        else:
            continue
        raise RfcError(f"no function has these indices, as {fault}: {_REMEDY}")
    if main.sum() > 1 + SLACK:
        raise RfcError(f"the first-order indices sum to {main.sum():.10g}, above 1: {_REMEDY}")


def _check_interactions(
    names: Sequence[str], extra: Floats, rest: float, highest: int, where: str
) -> None:
    held = f"{where}interactions hold {max(rest, 0):.10g} of the variance"
    if extra.max() > rest + SLACK:
        raise RfcError(
            f"{held}, but the total index of {names[int(extra.argmax())]} needs {extra.max():.10g} "
            f"from them: {_REMEDY}"
        )
    if extra.sum() < 2 * rest - SLACK:
        involved = [names[i] for i in np.argsort(-extra, kind="stable") if extra[i] > SLACK]
        raise RfcError(
            f"{held} and each counts in at least two totals, so the totals must take at least "
            f"{2 * rest:.10g} from them, not {extra.sum():.10g} "
            f"({abridged(involved) or 'no variable'}): {_REMEDY}"
        )
    if rest > SLACK and extra.sum() > highest * rest + SLACK:
        raise RfcError(
            f"{held} with a mean order of {extra.sum() / rest:.10g}, above max_order = {highest}: "
            f"raise it to {math.ceil(extra.sum() / rest - SLACK)}"
        )


def _pinned_shares(
    pinned: Any, names: Sequence[str], main: Floats, highest: int
) -> dict[Axes, float]:
    """The pinned interactions by column numbers."""
    if pinned is None:
        return {}
    if not isinstance(pinned, Mapping):
        raise RfcError(f"pinned is {pinned!r}: give a mapping such as {{'x1,x2': 0.1}}")
    columns = {name: column for column, name in enumerate(names)}
    fixed = {}
    for subset, share in parse_shares(pinned, columns).items():
        axes = axes_of(subset, columns)
        if share and len(axes) > highest:
            raise RfcError(f"{label(subset)} is pinned, but max_order is {highest}: raise it")
        if len(axes) > 1:
            fixed[axes] = share
        elif abs(share - main[axes]) > SLACK:
            raise RfcError(
                f"{subset[0]} is pinned at {share:.10g}, but its first-order index is "
                f"{main[axes]:.10g}: pin interactions only"
            )
    return fixed


def _check_pinned(
    names: Sequence[str], fixed: Mapping[Axes, float], extra: Floats, rest: float
) -> None:
    if extra.min() < -SLACK:
        raise RfcError(
            f"the pinned subsets with {names[int(extra.argmin())]} hold {-extra.min():.10g} "
            "more than its total less its first-order index: lower them"
        )
    if rest < -SLACK:
        raise RfcError(
            f"the pinned subsets hold {math.fsum(fixed.values()):.10g}, which is {-rest:.10g} more "
            "than the first-order indices leave: lower them"
        )


def _fit_pairs(
    given: dict[Axes, float], fixed: Mapping[Axes, float], extra: Floats, rest: float, highest: int
) -> dict[Axes, float]:
    """The second-order shares nearest to those given, among those that the totals allow."""
    if not given or rest <= SLACK:
        return dict.fromkeys(given, 0.0)
    n = len(extra)
    orders = orders_left([*given, *fixed], n, highest)
    clipped = {axes: max(value, 0.0) for axes, value in given.items()}
    left, room = extra - variable_sums(clipped, n), rest - math.fsum(clipped.values())
    if interactions_exist(left, room, highest) and left.sum() >= orders.start * room - SLACK:
        return clipped
    shares = {axes: Estimate(value, 1.0) for axes, value in given.items()}
    totals = {i: Estimate(value, _STIFF) for i, value in enumerate(extra.tolist())}
    best = project(n, shares, totals, orders, rest)
    if best is None:
        return clipped  # `arrange_interactions` then fits them by absolute differences
    # Pairs that soak up noise leave the totals to a few subsets of very high order.
    reached = best.extra.sum() / best.rest if best.rest else 0
    cap = max(orders.start, math.ceil(extra.sum() / rest))
    while cap < min(reached, highest):
        fit = project(n, shares, totals, range(orders.start, cap + 1), rest)
        if fit and fit.cost <= _LOW_ORDER_PRICE * best.cost:
            return fit.shares
        cap += 1 + cap // 4
    return best.shares
