"""From noisy estimates to the nearest target, or to the reason why they say too little."""

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import takewhile

import numpy as np

from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.core.subsets import Axes, label
from rfcdesign.targets.adjustments import Adjustment, Kind, largest_first, summary
from rfcdesign.targets.decomposition import ASSUMED, Decomposition
from rfcdesign.targets.estimates.estimates import Estimates
from rfcdesign.targets.structures.linear_programme import arrange_interactions, variable_sums
from rfcdesign.targets.structures.projection import Estimate, Projection, orders_left, project
from rfcdesign.targets.structures.systematic_sampling import (
    SLACK,
    interactions_exist,
    sample_interactions,
)

_WARN_WIDTH = 0.1
_REFUSE_WIDTH = 0.5
_REFUSE_MOVE = 0.25  # beyond the width
_WIDTH_RANGE = 1e7  # the widest over the narrowest that the solver resolves
_ASSUMED_WIDTH = 0.01  # of an index near 1, in a table without widths
_MANY = 100  # estimates of one order, above which their scatter shows the size of the noise
_MOST_OPEN = 0.1  # of the variance, in a table without total indices
_SLIVER = 1e-6  # of a variable's total index
_RESAMPLE = "run the analysis again with more samples"


def denoise(given: Estimates, max_order: int, key: int) -> Decomposition:
    """The target nearest to the estimates, of at most the given order."""
    _check_usable(given)
    notes = [*given.notes, *_convergence(given)]
    n = len(given.names)
    floor = _half_digit(given)
    shares, totals = _with_widths(given, floor)
    widths_given = any(not math.isnan(e.width) for _, _, e in _each(given))
    noise = _noise(shares, totals)
    orders = orders_left(shares, n, max_order) if totals else range(0)
    signal = {u: e for u, e in shares.items() if u not in noise}
    if high := [u for u in signal if len(u) > max_order and not totals]:
        raise RfcError(f"{given.source} lists {_label(given, high[0])}: raise max_order")
    shares = {u: e for u, e in shares.items() if len(u) <= max_order}
    signal = {u: e for u, e in signal.items() if u in shares}
    fit = _as_given(n, signal, totals, orders) or _sparse_fit(n, shares, signal, totals, orders)
    used = _complete_shares(fit, given, max_order, key)
    moved = largest_first(list(_adjustments(given, used, floor)))
    _check_moves(given, moved, max_order)
    if moved and not widths_given:
        notes.append("No confidence widths were given, so larger indices were let move further.")
    notes += summary(moved)
    if any(len(u) > 1 and u not in given.shares for u in used):
        notes.append(ASSUMED)
    return Decomposition(given.names, used, tuple(notes), moved, variables=given.variables)


def _each(given: Estimates) -> Iterator[tuple[Kind, Axes, Estimate]]:
    for axes, estimate in given.shares.items():
        yield "first" if len(axes) == 1 else "interaction", axes, estimate
    for axis, estimate in given.totals.items():
        yield "total", (axis,), estimate


def _label(given: Estimates, axes: Axes) -> str:
    return label(given.names[axis] for axis in axes)


def _check_usable(given: Estimates) -> None:
    values = np.array([estimate.value for _, _, estimate in _each(given)])
    if not np.nan_to_num(values).any():
        raise RfcError(
            f"every index in {given.source} is {'NaN' if np.isnan(values).all() else '0 or NaN'}: "
            "the analysis failed; look for NaN, infinite or constant model outputs, and rerun it"
        )
    if given.totals:
        first = {axes[0]: estimate for axes, estimate in given.shares.items() if len(axes) == 1}
        _check_all_listed(given, "first-order", first)
        _check_all_listed(given, "total", given.totals)
    for _, axes, (value, width, _) in _each(given):
        if math.isnan(value) or width < 0:
            fault = "a negative width" if width < 0 else "no value"
            raise RfcError(f"{given.source} has {fault} for {_label(given, axes)}: correct it")


def _check_all_listed(given: Estimates, kind: str, estimates: Mapping[int, Estimate]) -> None:
    listed = {axis for axis, estimate in estimates.items() if not math.isnan(estimate.value)}
    if absent := [name for axis, name in enumerate(given.names) if axis not in listed]:
        raise RfcError(
            f"{given.source} has no {kind} index for {abridged(absent)}: "
            "give each variable a first-order and a total index"
        )


def _convergence(given: Estimates) -> list[str]:
    """Refuse estimates that mean nothing, and warn of those that mean little."""
    width, axes = max((0.0 if math.isnan(e.width) else e.width, u) for _, u, e in _each(given))
    widest = f"the widest confidence width, for {_label(given, axes)}, is {width:.2g}"
    size, axes = max((abs(e.value), u) for _, u, e in _each(given))
    if size > 2 and size > width:
        raise RfcError(
            f"an index of {_label(given, axes)} in {given.source} has size {size:g}, far outside "
            f"0 to 1: write percentages with a % sign, or {_RESAMPLE}"
        )
    if width >= _REFUSE_WIDTH:
        raise RfcError(
            f"the estimates in {given.source} have not converged, as {widest} "
            f"(the limit is {_REFUSE_WIDTH}): {_RESAMPLE}"
        )
    if not given.totals:
        total = math.fsum(e.value for e in given.shares.values())
        doubt = math.hypot(*(e.width for e in given.shares.values() if e.width > 0))
        if total < 1 - min(max(doubt, 0.01), _MOST_OPEN) - SLACK:
            raise RfcError(
                f"the indices in {given.source} sum to {total:.4g}, and nothing says where the "
                "rest lies: add a column ST of total indices, or rows for the interactions"
            )
    if width > _WARN_WIDTH:
        return [f"The estimates are poorly converged: {widest}. More samples would help."]
    return []


def _half_digit(given: Estimates) -> float:
    """Half the last digit of the table. A spreadsheet drops zeros, so the finest one counts."""
    digits = (Decimal(f"{e.value:.12g}").normalize().as_tuple().exponent for *_, e in _each(given))
    return max(10.0 ** min(-2, *map(int, digits)) / 2, SLACK)


def _with_widths(
    given: Estimates, floor: float
) -> tuple[dict[Axes, Estimate], dict[int, Estimate]]:
    """The estimates, each with a width above 0. An assumed width has the offset NaN."""
    n = len(given.names)
    sizes = variable_sums({u: abs(e.value) for u, e in given.shares.items()}, n)
    for axis, estimate in given.totals.items():
        sizes[axis] = abs(estimate.value)
    sizes = np.maximum(sizes, floor)
    # Sampling errors grow as the root of the total for a first-order index, and as the total
    # itself for a total index. A pair inherits the errors of its two first-order indices.
    first = np.array([given.shares.get((i,), Estimate(0, math.nan)).width for i in range(n)])
    total = np.array([given.totals.get(i, Estimate(0, math.nan)).width for i in range(n)])
    ratios = np.r_[first / np.sqrt(sizes), total / sizes]
    scale = np.median(ratios[ratios > 0]) if (ratios > 0).any() else _ASSUMED_WIDTH
    first = np.where(np.isnan(first), scale * np.sqrt(sizes), first)
    total = np.where(np.isnan(total), scale * sizes, total)
    floor = max(floor, max(first.max(), total.max()) / _WIDTH_RANGE)

    def widen(estimate: Estimate, assumed: float) -> Estimate:
        if math.isnan(estimate.width):
            return Estimate(estimate.value, max(assumed, floor), math.nan)
        return estimate._replace(width=max(estimate.width, floor))

    shares = {}
    for axes, estimate in given.shares.items():
        shares[axes] = widen(estimate, math.hypot(*first[list(axes)]))
    totals = {i: widen(e, total[i]) for i, e in sorted(given.totals.items())}
    return shares, totals


def _noise(shares: Mapping[Axes, Estimate], totals: Mapping[int, Estimate]) -> set[Axes]:
    """The subsets whose estimates cannot be told from 0.

    No share is negative, so a negative estimate is all error. An estimate is noise if a negative
    one of its order is as large. Widths alone cannot decide, as they are often far too wide.
    """
    inert = {axis for axis, estimate in totals.items() if estimate.value <= 0}
    noise = {u for u, e in shares.items() if e.value <= 0 or (inert & {*u} and not _excludes(e, 0))}
    for order in set(map(len, shares)):
        alike = {u: e for u, e in shares.items() if len(u) == order and not math.isnan(e.offset)}
        if len(alike) > _MANY:
            size = -min(e.value for e in alike.values())
            # Among many intervals, some miss 0 by chance. Those below 0 show by how far.
            score = max(1, -min((e.value + e.offset) / e.width for e in alike.values()))
            noise |= {
                u
                for u, e in alike.items()
                if e.value <= size and e.value + e.offset <= score * e.width
            }
    return noise


def _excludes(estimate: Estimate, index: float) -> bool:
    """Whether an estimate has an interval, and the index lies outside it."""
    return abs(index - estimate.value - estimate.offset) > estimate.width * (1 + 1e-6)


def _intervals_missed(
    fit: Projection, shares: Mapping[Axes, Estimate], totals: Mapping[int, Estimate]
) -> int:
    """The number of estimates whose intervals do not hold the fitted index."""
    reached = variable_sums(fit.shares, len(fit.extra)) + fit.extra
    missed = sum(_excludes(e, fit.shares.get(axes, 0.0)) for axes, e in shares.items())
    return missed + sum(_excludes(e, reached[axis]) for axis, e in totals.items())


def _project(
    n: int, shares: Mapping[Axes, Estimate], totals: Mapping[int, Estimate], orders: range
) -> Projection | None:
    """The least-squares projection, held inside the intervals if that keeps more of them."""
    fit = project(n, shares, totals, orders)
    beyond_reach = sum(e.value + e.offset + e.width < 0 for e in shares.values())
    if fit and (missed := _intervals_missed(fit, shares, totals)) > beyond_reach:
        inside = project(n, shares, totals, orders, keep_intervals=True)
        return inside if inside and _intervals_missed(inside, shares, totals) < missed else fit
    return fit


def _as_given(
    n: int, shares: Mapping[Axes, Estimate], totals: Mapping[int, Estimate], orders: range
) -> Projection | None:
    """The estimates themselves, if a function has them."""
    values = {axes: estimate.value for axes, estimate in shares.items()}
    rest = 1 - math.fsum(values.values())
    extra = np.zeros(n)
    if totals:
        extra = np.array([e.value for e in totals.values()]) - variable_sums(values, n)
    fits = (
        interactions_exist(extra, rest, orders.stop - 1)
        and extra.sum() >= orders.start * rest - SLACK
    )
    return Projection(values, extra, rest, 0.0) if fits else None


def _sparse_fit(
    n: int,
    shares: Mapping[Axes, Estimate],
    signal: Mapping[Axes, Estimate],
    totals: Mapping[int, Estimate],
    orders: range,
) -> Projection:
    """The projection with noise held at 0, unless the other estimates need it to be more.

    They need that where many small main effects are each lost in noise, but their totals are well
    known. Subsets are then freed in stages, until the fit is about as good as with all of them.
    """
    zeroed = dict(shares)
    for axes, (value, width, offset) in shares.items():
        if axes not in signal and value > 0:
            zeroed[axes] = Estimate(0, width, min(value + offset, width))
    best = _project(n, zeroed, totals, orders)
    if best is None:
        raise RfcError("no indices near these estimates were found: check them, or raise max_order")
    if len(shares) <= _MANY:
        return best
    pairs = [u for u in shares if u not in signal and len(u) > 1]
    pairs.sort(key=lambda u: -shares[u].value / shares[u].width)
    mains: list[Axes] = [u for u in shares if u not in signal and len(u) == 1]
    counts = takewhile(lambda count: count < len(pairs), (n * 4**k for k in range(20)))
    # Free pairs could absorb the chance error of every total, which costs about 1/4 each.
    allowed = best.cost + 1 + (n / 4 if pairs else 0)
    stages: list[list[Axes]] = [[], mains, *(mains + pairs[:count] for count in counts)]
    for freed in stages:
        kept = {u: zeroed[u] for u in (*signal, *freed)}
        if 0 < len(kept) < len(shares) and (fit := _project(n, kept, totals, orders)):
            held = sum((e.value / e.width) ** 2 for u, e in zeroed.items() if u not in kept)
            inside = _intervals_missed(fit, zeroed, totals) <= _intervals_missed(
                best, zeroed, totals
            )
            if inside and fit.cost + held <= allowed:
                return fit
    return best


def _complete_shares(
    fit: Projection, given: Estimates, max_order: int, key: int
) -> dict[Axes, float]:
    """Every share: the listed ones, and interactions that make up the totals."""
    n = len(given.names)
    used = {axes: share for axes, share in fit.shares.items() if share > 0}
    free = sample_interactions(fit.extra, fit.rest, max_order, key)
    if fit.cost:
        totals = variable_sums(used, n) + fit.extra
        free = {u: s for u, s in free.items() if s > _SLIVER * totals[list(u)].min()}
    if any(axes in given.shares for axes in free):
        wanted = {u: used.pop(u, 0.0) for u in given.shares if 1 < len(u) <= max_order}
        extra = variable_sums(wanted, n) + variable_sums(free, n)
        free = arrange_interactions(
            extra, math.fsum([*wanted.values(), *free.values()]), max_order, key, wanted
        )
    return used | free


def _adjustments(given: Estimates, used: dict[Axes, float], floor: float) -> Iterator[Adjustment]:
    whole = math.fsum(used.values())
    totals = variable_sums(used, len(given.names))
    for kind, axes, (value, width, _) in _each(given):
        share = float(totals[axes] if kind == "total" else used.get(axes, 0.0)) / whole
        known = None if math.isnan(width) else max(width, floor)
        if abs(share - value) > max(1e-9, 1e-5 * abs(value), 1e-4 * (known or 0)):
            yield Adjustment(kind, tuple(given.names[i] for i in axes), value, share, known)


def _check_moves(given: Estimates, moved: tuple[Adjustment, ...], max_order: int) -> None:
    """Refuse a projection that would have little to do with the estimates."""
    remedy = f"check that it is complete and from one output, or {_RESAMPLE}"
    if max_order < len(given.names):
        remedy = f"raise max_order, {remedy}"
    start = f"no function has indices near those in {given.source}"
    for one in moved:
        if abs(one.used - one.given) - (one.width or 0) >= _REFUSE_MOVE:
            raise RfcError(f"{start}, as the nearest moves {one}: {remedy}")
    summands = [a for a in moved if a.kind == "total" or not given.totals]
    shift = math.fsum(a.used - a.given for a in summands)
    if abs(shift) - math.fsum(a.width or 0 for a in summands) >= _REFUSE_MOVE:
        what = "total indices" if given.totals else "indices"
        raise RfcError(f"{start}, as the sum of the {what} would change by {shift:+.2g}: {remedy}")
