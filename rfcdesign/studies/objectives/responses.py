"""Which of a function's responses are minimised, and which must keep within limits."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged, whole_number
from rfcdesign.core.functions import real_array
from rfcdesign.problems.systems.definition import checked_limits

MAX_OBJECTIVES = 6  # the cost of a hypervolume grows exponentially with their number
_MAX_CONSTRAINTS = 100_000

# A count, or names.
Objectives: TypeAlias = int | str | Sequence[str]
# A count or names, which must be at most 0; or for each name (low, high), with None for no limit.
Constraints: TypeAlias = Objectives | Mapping[str, tuple[float | None, float | None]]
# The objectives and the inequalities at one point.
Parts: TypeAlias = tuple[list[float], list[float]]


class Responses:
    """The columns of a function's values, and their roles."""

    def __init__(
        self,
        names: Sequence[str],
        objectives: Sequence[str],
        limits: Mapping[str, tuple[float, float]],
    ) -> None:
        if not 1 <= len(objectives) <= MAX_OBJECTIVES:
            raise RfcError(
                f"there are {len(objectives)} objectives: name 1 to {MAX_OBJECTIVES} of the "
                "responses as objectives"
            )
        self.names = tuple(names)
        column = {name: place for place, name in enumerate(names)}
        self.objectives = np.array([column[name] for name in objectives])
        # One inequality for each finite limit: sign * (value - limit) <= 0.
        self._sides = [
            (column[name], sign, limit)
            for name, ends in limits.items()
            for sign, limit in zip((-1.0, 1.0), ends, strict=True)
            if math.isfinite(limit)
        ]
        columns, self._signs, self._limits = np.reshape(self._sides, (-1, 3)).T
        self.constraints = columns.astype(int)
        self._objective_columns: list[int] = self.objectives.tolist()

    def split(self, values: Floats) -> tuple[Floats, Floats]:
        """From (N, m): the objectives (N, k), and the inequalities g <= 0 (N, c).

        All are infinite in a row that has failed, which is one with any value that is not finite.
        """
        f = values[:, self.objectives]
        g = self._signs * (values[:, self.constraints] - self._limits)
        failed = ~np.isfinite(values).all(axis=1)
        f[failed] = g[failed] = math.inf
        return f, g

    def split_point(self, row: Floats) -> Parts:
        """`split` for one point, where arrays would cost more than the function does."""
        values = row.tolist()
        if not all(map(math.isfinite, values)):
            return [math.inf] * len(self.objectives), [math.inf] * len(self.constraints)
        f, g = [], []
        for column in self._objective_columns:
            f.append(values[column])
        for column, sign, limit in self._sides:
            g.append(sign * (values[column] - limit))
        return f, g

    def read(self, result: Any, count: int) -> Floats:
        """What a user's function returned for `count` points, as an array (count, m)."""
        m = len(self.names)
        values = real_array(result if m == 1 else self._stack_columns(result, count))
        if values.shape == (count, m) or (m == 1 and values.shape == (count,)):
            return np.asarray(values.astype(np.float64).reshape(count, m))
        if m == 1:
            rule = "one value per row; give a Case with objectives and constraints for several"
        else:
            rule = f"for each row {m} values: {abridged(self.names)}"
        raise RfcError(
            f"the function returned shape {values.shape} for {count} points: it must return {rule}"
        )

    def _stack_columns(self, result: Any, count: int) -> Any:
        """A mapping or tuple of columns as one array. Any other result stays as it is."""
        if isinstance(result, list):
            raise RfcError(
                "the function returned a list, which may hold rows or columns: return an array "
                "(N, m), a tuple of columns, or a mapping from name to column"
            )
        if hasattr(result, "keys"):
            if missing := [name for name in self.names if name not in result]:
                raise RfcError(f"the function returned no {abridged(missing)}: check the names")
            result = tuple(result[name] for name in self.names)
        if isinstance(result, tuple):
            parts = [np.atleast_1d(real_array(part)) for part in result]
            if parts and all(len(part) == count and part.ndim <= 2 for part in parts):
                return np.column_stack(parts)
        return result


def as_responses(objectives: Objectives = 1, constraints: Constraints = 0) -> Responses:
    """Those of a plain function: the objectives, and then the constraints."""
    minimised = _names("objectives", objectives, "f")
    limited = _names("constraints", constraints, "g")
    for name in set(minimised) & set(limited):
        raise RfcError(f"{name} is both an objective and a constraint: give it one role")
    given = constraints if isinstance(constraints, Mapping) else dict.fromkeys(limited, (None, 0))
    limits = {name: checked_limits(name, ends) for name, ends in given.items()}
    return Responses([*minimised, *limited], minimised, limits)


def _names(what: str, given: Any, letter: str) -> list[str]:
    if not isinstance(given, Iterable):
        return [f"{letter}{k + 1}" for k in range(whole_number(what, given, 0, _MAX_CONSTRAINTS))]
    names = [given] if isinstance(given, str) else list(given)
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise RfcError(f"{what} is {given!r:.60}: give a count, or names that differ")
    return names
