"""The set from which a field's cells take their values (S in eq. 1)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, one_of, unknown

# The hash gives a normal value 32 bits for its radius, which bounds it.
_NORMAL_REACH = math.sqrt(2 * 33 * math.log(2))
_PARAMETERS = {"uniform": {"low": -1.0, "high": 1.0}, "normal": {"mean": 0.0, "sd": 1.0}}


@dataclass(frozen=True)
class ValueSet:
    """`numbers` are (low, high) if uniform, (mean, sd) if normal, and else the rising values."""

    family: str = "uniform"
    numbers: tuple[float, ...] = (-1.0, 1.0)
    probabilities: tuple[float, ...] = ()

    @cached_property
    def mean(self) -> float:
        if self.family == "finite":
            return math.fsum(v * p for v, p in zip(self.numbers, self.probabilities, strict=True))
        return self.numbers[0] if self.family == "normal" else sum(self.numbers) / 2

    def _central(self, power: int) -> float:
        return float(np.dot((np.array(self.numbers) - self.mean) ** power, self.probabilities))

    @property
    def variance(self) -> float:
        if self.family == "finite":
            return self._central(2)
        first, second = self.numbers
        return second**2 if self.family == "normal" else (second - first) ** 2 / 12

    @property
    def kurtosis(self) -> float:
        if self.family == "finite":
            return self._central(4) / self.variance**2 if self.variance else 1.0
        return 3.0 if self.family == "normal" else 1.8

    @property
    def range(self) -> tuple[float, float]:
        if self.family == "normal":
            reach = _NORMAL_REACH * self.numbers[1]
            return self.mean - reach, self.mean + reach
        return self.numbers[0], self.numbers[-1]

    def centred(self) -> "ValueSet":
        """The set less its mean, mirrored if need be so that its low end is the further out."""
        if self.family == "normal":
            return ValueSet("normal", (0.0, self.numbers[1]))
        numbers = tuple(number - self.mean for number in self.numbers)
        if self.family == "finite" and numbers[-1] > -numbers[0]:
            return ValueSet("finite", tuple(-v for v in numbers[::-1]), self.probabilities[::-1])
        return ValueSet(self.family, numbers, self.probabilities)

    def packed(self) -> Floats:
        """The numbers as the kernel reads them."""
        if self.family == "uniform":
            return np.array([self.numbers[0], self.numbers[1] - self.numbers[0]])
        return np.concatenate([self.numbers, np.cumsum(self.probabilities).clip(max=1.0)])

    def saved(self) -> dict[str, Any]:
        """The JSON form, which `as_value_set` reads back."""
        if self.family == "finite":
            return {"set": list(self.numbers), "probabilities": list(self.probabilities)}
        names = _PARAMETERS[self.family]
        return {"distribution": self.family} | dict(zip(names, self.numbers, strict=True))


def as_value_set(given: Any) -> ValueSet:
    """A value set from a family's name, a list of values, or a mapping that describes either."""
    values = _parsed(given)
    if values.range[0] < values.range[1] and abs(values.mean) > 1e3 * math.sqrt(values.variance):
        raise RfcError(
            f"the values vary too little about their mean of {values.mean:g} for exact moments: "
            "bring them nearer to 0, and set the problem's mean instead"
        )
    return values


def _parsed(given: Any) -> ValueSet:
    if isinstance(given, ValueSet):
        return given
    if isinstance(given, str):
        given = {"distribution": given}
    if not isinstance(given, Mapping):
        return _finite(given, None)
    if given and not any(isinstance(key, str) for key in given):
        return _finite(list(given), list(given.values()))
    given = {str(key).casefold(): value for key, value in given.items()}
    if "set" in given:
        _only(given, ["set", "probabilities"])
        return _finite(given["set"], given.get("probabilities"))
    name = str(given.get("distribution", "uniform")).casefold()
    defaults = _PARAMETERS[one_of("value set", name, list(_PARAMETERS))]
    _only(given, ["distribution", *defaults, *(() if "distribution" in given else ["set"])])
    first, second = (_value(key, given.get(key, default)) for key, default in defaults.items())
    if second <= (first if name == "uniform" else 0):
        rule = "low below high" if name == "uniform" else "an sd above 0"
        raise RfcError(f"the {name} values are ({first:g}, {second:g}): give {rule}")
    return ValueSet(name, (first, second))


def _only(given: Mapping[str, Any], keys: Sequence[str]) -> None:
    for key in given:
        if key not in keys:
            raise unknown("key of values", key, keys)


def _value(what: str, given: object) -> float:
    value = finite_number(f"{what} in values", given)
    if value and not 1e-20 <= abs(value) <= 1e20:
        raise RfcError(f"{what} in values is {value:g}: give 0, or a size from 1e-20 to 1e20")
    return value


def _finite(values: Any, probabilities: Any) -> ValueSet:
    lists = (list, tuple, range, np.ndarray)
    if not isinstance(values, lists) or not len(values):
        raise RfcError(f"values is {values!r}: give 'uniform', 'normal' or a list of numbers")
    if probabilities is None:
        probabilities = [1 / len(values)] * len(values)
    if not isinstance(probabilities, lists) or len(probabilities) != len(values):
        raise RfcError(f"probabilities is {probabilities!r}: give one for each of the values")
    chances = [finite_number("a probability", chance) for chance in probabilities]
    total = math.fsum(chances)
    if min(chances) < 0 or abs(total - 1) > 1e-3:
        raise RfcError(f"probabilities is {chances}: give numbers from 0 up that sum to 1")
    total = 1.0 if abs(total - 1) < 1e-12 else total  # so that a saved set reads back unchanged
    pairs = zip((_value("a number", value) for value in values), chances, strict=True)
    numbers, kept = zip(*sorted((v, p / total) for v, p in pairs if p > 0), strict=True)
    return ValueSet("finite", numbers, kept)
