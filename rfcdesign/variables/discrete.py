"""Variables that take only some levels: whole numbers, listed numbers, or categories."""

import math
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError, abridged, finite_number, unknown, visible
from rfcdesign.core.limits import MAX_CATEGORIES, MAX_LEVELS
from rfcdesign.variables.marginals import Formula, Marginal
from rfcdesign.variables.measure import Measure

_LARGEST_WHOLE = 10**15  # doubles still hold its halves


@dataclass(frozen=True)
class Discrete(Marginal):
    """Rising `values` with their probabilities. A categorical's values number its `labels`."""

    values: tuple[float, ...]
    probabilities: tuple[float, ...]
    labels: tuple[str, ...] | None = None

    @property
    def ordered(self) -> bool:
        return self.labels is None

    @cached_property
    def levels(self) -> Floats:
        return frozen(self.values)

    @cached_property
    def measure(self) -> Measure:
        return Measure(self.probabilities, self.ordered)

    @property
    def bounds(self) -> tuple[float, float]:
        return self.values[0], self.values[-1]

    @cached_property
    def consecutive(self) -> bool:
        """Whether the levels are all the whole numbers between the bounds."""
        return bool((self.levels == math.floor(self.values[0]) + np.arange(len(self.values))).all())

    @property
    def formula(self) -> Formula | None:
        whole = Formula("whole", self.values[0] - 0.5, len(self.values))
        return whole if self.consecutive else None

    def _place(self, x: Floats) -> Any:
        return np.searchsorted(self.levels[:-1] / 2 + self.levels[1:] / 2, x)

    def nearest(self, x: Floats) -> Floats:
        """The nearest levels. What is not a number stays so."""
        return np.where(np.isnan(x), x, self.levels[self._place(x)])

    def cdf(self, x: Floats) -> Floats:
        """The middle of each level's stretch of [0, 1]."""
        middles = np.cumsum(self.probabilities) - np.array(self.probabilities) / 2
        return np.asarray(middles[self._place(x)])

    def ppf(self, u: Floats) -> Floats:
        return self.levels[self.measure.level(u)]

    def pdf(self, x: Floats) -> Floats:
        return np.zeros(np.shape(x))

    def coordinate(self, x: Floats) -> Floats:
        return np.asarray(self.measure.nodes[self._place(x)])

    def value_at(self, u: Floats) -> Floats:
        count = len(self.values)
        return self.levels[np.minimum(u * count, count - 1).astype(np.int64)]

    def encode(self, cells: Iterable[Any]) -> Floats:
        """The values that a table's cells stand for. Categories are given by name."""
        if self.labels is None:
            x = np.array(list(cells), dtype=float)
            if len(wrong := x[self.nearest(x) != x]):
                raise RfcError(f"{float(wrong[0])!r} is not a level: give {self.rule}")
            return x
        places = {label: place for place, label in enumerate(self.labels)}
        folded = {label.casefold(): place for label, place in places.items()}
        if len(folded) == len(places):
            places = folded | places
        labels = [level_name(cell) for cell in cells]
        for label in dict.fromkeys(labels):
            # A name may differ in letter case, or be a whole number that was written as a float.
            spellings = label, label.casefold(), label.casefold().removesuffix(".0")
            matches = [places[spelling] for spelling in spellings if spelling in places]
            if not matches:
                raise unknown("level", label, self.labels)
            places[label] = matches[0]
        return np.array([places[label] for label in labels], dtype=float)

    @property
    def rule(self) -> str:
        """Which numbers an array may hold, for messages."""
        if self.labels is not None:
            return f"a level's place from 0 to {len(self.labels) - 1} ({self._listed})"
        if self.consecutive:
            return f"a whole number from {self.values[0]:.0f} to {self.values[-1]:.0f}"
        return f"one of {self._listed}"

    @property
    def _listed(self) -> str:
        return abridged([visible(level) for level in self.labels or map(level_name, self.values)])

    def saved(self) -> dict[str, Any]:
        chances = {} if self._even else {"probabilities": list(self.probabilities)}
        if self.labels is not None:
            return {"distribution": "categorical", "levels": list(self.labels), **chances}
        if self.consecutive:
            low, high = map(int, self.bounds)
            return {"distribution": "integer", "low": low, "high": high, **chances}
        return {"distribution": "discrete", "values": list(self.values), **chances}

    @property
    def _even(self) -> bool:
        return set(self.probabilities) == {1 / len(self.values)}

    def __str__(self) -> str:
        uneven = "" if self._even else ", with unequal probabilities"
        if self.labels is None and self.consecutive:
            return f"integer from {self.values[0]:.0f} to {self.values[-1]:.0f}{uneven}"
        return f"{'discrete' if self.ordered else 'categorical'} ({self._listed}){uneven}"


def level_name(cell: object) -> str:
    """A level as text: without stray spaces, with accents in one form, and 2.0 as 2."""
    if isinstance(cell, Real) and not isinstance(cell, bool):
        return repr(float(cell)).removesuffix(".0")
    return unicodedata.normalize("NFC", " ".join(str(cell).split()))


def integer(low: object, high: object, probabilities: object = None) -> Discrete:
    """The whole numbers from `low` to `high`, both included."""
    first, last = finite_number("low", low), finite_number("high", high)
    for what, end in (("low", first), ("high", last)):
        if end % 1 or abs(end) > _LARGEST_WHOLE:
            raise RfcError(f"{what} is {end!r}: give a whole number, up to 1e15 in size")
    if not 0 < last - first < MAX_LEVELS:
        raise RfcError(
            f"the bounds are ({first:.0f}, {last:.0f}): give low below high and at most "
            f"{MAX_LEVELS:,} levels; treat a wider range as continuous"
        )
    return numeric(np.arange(first, last + 1), probabilities)


def numeric(values: object, probabilities: object = None) -> Discrete:
    """Listed numbers, in any order."""
    levels = [finite_number("a value", value) for value in _levels("values", values, MAX_LEVELS)]
    _check_distinct(levels)
    pairs = sorted(zip(levels, _probabilities(probabilities, len(levels)), strict=True))
    return Discrete(*map(tuple, zip(*pairs, strict=True)))


def categorical(levels: object, probabilities: object = None) -> Discrete:
    """Named levels without an order. Arrays hold their places in this list."""
    labels = tuple(map(level_name, _levels("levels", levels, MAX_CATEGORIES)))
    if "" in labels:
        raise RfcError("a level has no name: name each")
    _check_distinct(labels)
    places = tuple(map(float, range(len(labels))))
    return Discrete(places, _probabilities(probabilities, len(labels)), labels)


def _levels(what: str, given: object, most: int) -> list[Any]:
    if not isinstance(given, list | tuple | range | np.ndarray):
        raise RfcError(f"{what} is {given!r:.60}: give a list")
    if not 2 <= len(given) <= most:
        raise RfcError(f"{what} has {len(given):,} entries: give from 2 to {most:,} levels")
    return list(given)


def _check_distinct(levels: Iterable[object]) -> None:
    seen = set()
    for level in levels:
        if level in seen:
            raise RfcError(f"the level {level!r} is given twice: list each once")
        seen.add(level)


def _probabilities(given: object, count: int) -> tuple[float, ...]:
    if given is None:
        return (1 / count,) * count
    if not isinstance(given, list | tuple | np.ndarray) or len(given) != count:
        raise RfcError(f"probabilities is {given!r:.60}: give one for each of the {count} levels")
    chances = [finite_number("a probability", chance) for chance in given]
    total = math.fsum(chances)
    if min(chances) <= 0 or abs(total - 1) > 0.011:  # as in 0.33, 0.33, 0.33
        raise RfcError(
            f"probabilities is {given!r:.60}: give numbers above 0 that sum to 1, "
            "and leave out a level that never occurs"
        )
    if max(chances) - min(chances) < 1e-14:
        return (1 / count,) * count
    total = 1.0 if abs(total - 1) < 1e-12 else total  # so that a saved list reads back unchanged
    return tuple(chance / total for chance in chances)
