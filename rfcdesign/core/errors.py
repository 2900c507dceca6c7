"""The two exceptions, and the checks of plain arguments that raise them."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, cast


class RfcError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class UnreachableTarget(RfcError):
    """A valid target that the chosen components could not meet."""


def abridged(items: Sequence[str], most: int = 8) -> str:
    """The first few items, joined for a message."""
    shown = ", ".join(items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def visible(text: str) -> str:
    """Users' text with each control character spelled out, so that it is shown and not obeyed."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def unknown(what: str, name: object, known: Iterable[str]) -> RfcError:
    """The error for a name that is not among `known`, with the likely spelling."""
    choices = list(known)
    folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(str(name).casefold(), folded, n=1)
    remedy = f"did you mean {folded[close[0]]!r}?" if close else f"use one of {abridged(choices)}"
    return RfcError(f"unknown {what} {name!r}: {remedy}")


def as_list(given: object) -> list[Any]:
    """An argument that may be one item or several. A string is one."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def one_of(what: str, value: object, choices: Sequence[str]) -> str:
    """`value`, which must be one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise unknown(what, value, choices)
    return value


def true_or_false(what: str, value: object) -> bool:
    """`value`, which must be a bool."""
    if not isinstance(value, bool):
        raise RfcError(f"{what} is {value!r:.60}: give True or False")
    return value


def whole_number(what: str, value: object, least: int = 0, most: int | None = None) -> int:
    """`value` as an int, which must lie in the given range."""
    whole = isinstance(value, float) and value.is_integer()  # as in 1e6
    if whole or (isinstance(value, Integral) and not isinstance(value, bool)):
        number = int(cast(float, value))
        if least <= number and (most is None or number <= most):
            return number
    span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise RfcError(f"{what} is {value!r:.60}: give a whole number {span}")


def finite_number(what: str, value: object) -> float:
    """`value` as a float, which must be finite."""
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            if math.isfinite(value):
                return float(value)
    raise RfcError(f"{what} is {value!r:.60}: give a finite number")


def positive_number(what: str, value: object, most: float = math.inf) -> float:
    """`value` as a float, which must be above 0 and at most `most`."""
    number = finite_number(what, value)
    if not 0 < number <= most:
        cap = "" if most == math.inf else f" and at most {most:g}"
        raise RfcError(f"{what} is {value!r:.60}: give a number above 0{cap}")
    return number
