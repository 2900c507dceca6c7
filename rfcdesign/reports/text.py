"""Numbers and lists as text, the same in tables, sentences and plots."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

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


def estimates(values: ArrayLike, intervals: ArrayLike, most: int = DECIMALS) -> list[str]:
    """A column of estimates (N,) with their intervals (N, 2), all written in the same way.

    The intervals are left out if none would show in the decimals. They are given as half-widths if
    all are centred on their estimates, and otherwise by their ends.
    """
    centres = np.asarray(values, dtype=float)
    low, high = np.asarray(intervals, dtype=float).reshape(-1, 2).T
    decimals = [_supported_decimals(*ends, most) for ends in zip(low, high, strict=True)]
    rounding = 0.5 * 0.1 ** np.array(decimals)
    below, above = centres - low, high - centres
    reach = np.maximum(below, above)
    if not (reach >= rounding).any():
        pattern = "{value}"
    elif not (abs(above - below) >= rounding).any():
        pattern = "{value} ±{reach}"
    else:
        pattern = "{value} [{low}, {high}]"
    cells = []
    for row, places in enumerate(decimals):
        numbers = {"value": centres[row], "reach": reach[row], "low": low[row], "high": high[row]}
        cell = pattern.format(**{name: share(number, places) for name, number in numbers.items()})
        cells.append(UNRESOLVED if math.isnan(centres[row]) else cell)
    return cells


def rough_share(value: float, low: float, high: float) -> str:
    """An estimate within a sentence, where it has a decimal fewer than in a table."""
    return share(value, _supported_decimals(low, high, decimals_for(value) - 1))


def within_spread(value: float, spread: float) -> str:
    """Four significant digits, and more if the value is far from zero beside its spread."""
    ratio = abs(value) / spread if spread else 0.0
    further = min(int(math.log10(ratio)), 13) if 1 < ratio < math.inf else 0
    return f"{value:.{4 + further}g}"


def span(values: Iterable[float], written: Callable[[float], str] = share) -> str:
    """From the least to the most, or one number if they look the same."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys([written(ordered[0]), written(ordered[-1])]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], most: int = 8) -> str:
    """As in a sentence: "a, b and c", or "a, b and 7 more"."""
    shown = list(items[:most])
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def by_kind(sentences: Mapping[str, Sequence[str]]) -> list[dict[str, str]]:
    """Gather the sentences of several outputs that differ only in their figures or output's name.

    For each kind, this gives the sentence of each output that has one.
    """
    kinds: dict[str, dict[str, str]] = {}
    for output, its_sentences in sentences.items():
        for sentence in its_sentences:
            without_name = re.sub(rf"(?<!\w){re.escape(output)}(?!\w)", "", sentence)
            kind = re.sub(r"(?<!\w)-?\d[\d,.]*(e[-+]?\d+)?", "", without_name)
            kinds.setdefault(kind, {}).setdefault(output, sentence)
    return list(kinds.values())


def gathered(kind: Mapping[str, str]) -> str:
    """One sentence of a kind, after the outputs that it concerns."""
    first, sentence = next(iter(kind.items()))
    example = f" (as for {first})" if len(set(kind.values())) > 1 else ""
    return f"{listed(list(kind), most=5)}{example}: {sentence}"
