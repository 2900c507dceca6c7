"""The rules that the shares of a target obey."""

import math
from collections.abc import Collection, Container, Mapping
from decimal import Decimal
from typing import Any

from rfcdesign.core.errors import RfcError, finite_number
from rfcdesign.core.limits import MAX_SUBSET_ENTRIES, MAX_SUBSETS
from rfcdesign.core.subsets import label, names_in

Shares = dict[tuple[str, ...], float]


def check_size(
    subsets: int, entries: int = 0, remedy: str = "use a sparse structure, such as Target.sparse"
) -> None:
    """Refuse a target of too many `subsets`, or whose orders add up to too many `entries`."""
    if subsets > MAX_SUBSETS:
        excess = f"has more than the limit of {MAX_SUBSETS:,} subsets"
    elif entries > MAX_SUBSET_ENTRIES:
        excess = f"has subsets whose orders add up to more than {MAX_SUBSET_ENTRIES:,}"
    else:
        return
    raise RfcError(f"the target {excess}: {remedy}")


def parse_shares(given: Mapping[Any, Any], known: Container[str] = ()) -> Shares:
    """The shares with each subset as a tuple of names, none twice and none negative."""
    check_size(len(given))
    shares: Shares = {}
    seen = set()
    for subset, value in given.items():
        names = names_in(subset, known)
        if frozenset(names) in seen:
            raise RfcError(f"the subset {label(names)} is given twice: keep one share for it")
        seen.add(frozenset(names))
        shares[names] = finite_number(f"the share of {label(names)}", value)
        if shares[names] < 0:
            raise RfcError(
                f"the share of {label(names)} is {value}: a share cannot be negative; "
                "for noisy estimates use Target.read"
            )
    check_size(len(shares), sum(map(len, shares)))
    return shares


def checked_sum(shares: Collection[float], normalize: bool) -> float:
    """The sum to divide the shares by. Unless `normalize`, only rounding may keep it from 1."""
    if not any(shares):
        raise RfcError("the target has no share above 0: give at least one")
    total = math.fsum(shares) if max(shares) < 1e300 else math.inf
    if total == math.inf:
        raise RfcError("the shares are too large to add up: give fractions of 1")
    if normalize or abs(total - 1) <= 1e-3 + 1e-12:
        return total
    last_digit = 10.0 ** min(int(Decimal(repr(s)).as_tuple().exponent) for s in shares)
    if abs(total - 1) < min(len(shares) * last_digit / 2 - 1e-12, 0.01 + 1e-12):
        return total
    verb = "raise" if total < 1 else "lower"
    raise RfcError(
        f"indices sum to {total:.6g}, not 1: {verb} one of them, or set normalize = true"
    )
