"""A marginal from any form that users give one in."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from rfcdesign.core.errors import RfcError
from rfcdesign.variables.foreign import from_library
from rfcdesign.variables.marginals import Marginal, uniform
from rfcdesign.variables.named import from_mapping

_LEAST_DOUBLES = 500_000  # between an input's quartiles: 100 to a cell at the highest resolution


def as_marginal(name: str, given: Any) -> Marginal:
    """The marginal of the variable `name`, from bounds, a distribution or a saved form."""
    try:
        marginal = given if isinstance(given, Marginal) else _convert(given)
        if marginal.levels is None:
            _check_resolvable(marginal)
    except RfcError as error:
        raise RfcError(f"variable {name!r}: {error}") from error.__cause__
    return marginal


def _convert(given: Any) -> Marginal:
    if isinstance(given, tuple | list | np.ndarray) and getattr(given, "ndim", 1) == 1:
        if any(isinstance(entry, str) for entry in given):
            raise RfcError(
                f"{given!r:.60} holds text: give numbers as (low, high), or levels as "
                "{'distribution': 'categorical', 'levels': [...]}"
            )
        if len(given) != 2:
            raise RfcError(f"{given!r:.60} is not a pair: give (low, high) or a distribution")
        return uniform(*given)
    return from_mapping(given) if isinstance(given, Mapping) else from_library(given)


def _check_resolvable(marginal: Marginal) -> None:
    """On too few doubles an input is discrete, and the indices are not those of its density."""
    low, high = marginal.ppf(np.array([0.25, 0.75])).tolist()
    if high - low < _LEAST_DOUBLES * math.ulp(max(abs(low), abs(high))):
        raise RfcError(
            f"it varies too little about {low:g} for floating-point numbers to resolve it: "
            "subtract that offset, or give a wider range"
        )
