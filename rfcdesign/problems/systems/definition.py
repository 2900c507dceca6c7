"""Everything that makes up a system, as plain data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, as_list, finite_number
from rfcdesign.problems.definition import JointDefinition, Optimum


@dataclass(frozen=True, eq=False, repr=False)
class ConstrainedOptimum(Optimum):
    """A system's optimum.

    Attributes:
        values: All the responses at `x`, shape (m,).
    """

    values: Floats


@dataclass(frozen=True, eq=False)
class SystemDefinition(JointDefinition):
    """The responses, with the optimum if it is known, and how they were made."""

    optimum: ConstrainedOptimum | None = None
    provenance: Mapping[str, Any] = field(default_factory=dict)


def checked_limits(name: str, given: object) -> tuple[float, float]:
    """A user's (low, high) for a response, with None for no limit."""
    if isinstance(given, set | Mapping) or len(ends := as_list(given)) != 2:
        raise RfcError(
            f"the limits of {name} are {given!r:.60}: give (low, high), with None for no limit"
        )
    low, high = (
        far if end is None or end == far else finite_number(f"a limit of {name}", end)
        for end, far in zip(ends, (-math.inf, math.inf), strict=True)
    )
    if not low < high:
        raise RfcError(
            f"the limits of {name} are ({low:g}, {high:g}), which leave nothing: put low below "
            "high, and give an equality a tolerance"
        )
    return low, high
