"""Numbers and lists as text, the same in tables, sentences and plots."""

import math
from collections.abc import Sequence

UNRESOLVED = "n/a"
DECIMALS = 3  # of a share


def share(value: float, decimals: int = DECIMALS) -> str:
    """A share of the variance."""
    return UNRESOLVED if math.isnan(value) else f"{value:z.{decimals}f}"


def decimals_for(scale: float) -> int:
    """The decimals of shares on this scale: three, or more to give it two significant digits."""
    if not scale > 0:
        return DECIMALS
    return max(DECIMALS, 1 - math.floor(math.log10(scale)))


def _supported_decimals(low: float, high: float, most: int) -> int:
    """The decimals that give an interval's half-width one digit, or two if the first is 1 or 2."""
    half = (high - low) / 2
    if not 0 < half < math.inf:
        return most
    return max(1, min(most, -math.floor(math.log10(half / 3))))


def estimate(value: float, low: float, high: float, *, most: int = DECIMALS) -> str:
    """An estimate and its interval, which is left out if it is too narrow to show in the decimals.

    An interval that is centred on the estimate is given as a half-width, and any other by its ends.
    """
    if math.isnan(value):
        return UNRESOLVED
    decimals = _supported_decimals(low, high, most)
    shown, rounding = share(value, decimals), 0.5 * 10.0**-decimals
    below, above = value - low, high - value
    reach = max(below, above)
    if reach < rounding:
        return shown
    if abs(above - below) < rounding:
        return f"{shown} ±{share(reach, decimals)}"
    return f"{shown} [{share(low, decimals)}, {share(high, decimals)}]"


def rough_share(value: float, low: float, high: float) -> str:
    """An estimate within a sentence, where it has a decimal fewer than in a table."""
    return share(value, _supported_decimals(low, high, decimals_for(value) - 1))


def within_spread(value: float, spread: float) -> str:
    """Four significant digits, and more if the value is far from zero beside its spread."""
    ratio = abs(value) / spread if spread else 0.0
    further = min(int(math.log10(ratio)), 13) if 1 < ratio < math.inf else 0
    return f"{value:.{4 + further}g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], most: int = 8) -> str:
    """As in a sentence: "a, b and c", or "a, b and 7 more"."""
    shown = list(items[:most])
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
