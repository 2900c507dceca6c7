"""A constant plus weighted components, evaluated at users' points."""

import operator
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.variables.variables import Variables

_PIECE = 2**20  # numbers in the pieces of a batch that cannot be taken whole
_FLOAT = np.dtype(np.float64)


def as_points(x: Any, variables: Variables) -> Floats:
    """`x` as a float array of shape (n,) or (N, n)."""
    return real_points(x, variables).astype(_FLOAT, copy=False)


def real_points(x: Any, variables: Variables) -> Floats:
    """Like `as_points`, but a batch keeps its type of number, so that it need not be copied."""
    if type(x) is not list and (hasattr(x, "columns") or hasattr(x, "keys")):
        x = _by_label(x, variables)
    n = len(variables.names)
    try:
        points = np.asarray(x)
    except ValueError:
        raise RfcError(f"the points differ in length: give {n} coordinates for each") from None
    if points.dtype.kind not in "fiub":
        raise RfcError(f"the points are of type {points.dtype}: give real numbers")
    if points.ndim not in (1, 2) or points.shape[-1] != n:
        hint = "; transpose them" if points.ndim == 2 and len(points) == n else ""
        raise RfcError(
            f"the points have shape {points.shape}: give ({n},) for one point, "
            f"or (N, {n}) for many{hint}"
        )
    return points if points.dtype is _FLOAT or points.ndim == 2 else points.astype(_FLOAT)


def _by_label(x: Any, variables: Variables) -> Any:
    """A data frame, series or mapping in variable order, if any of its labels names a variable."""
    labels = list(x.columns if hasattr(x, "columns") else x.keys())
    folded = {str(key).strip().casefold(): key for key in labels}
    exact = set(labels)
    found = [name if name in exact else folded.get(name.casefold()) for name in variables.names]
    if not any(found) and not isinstance(x, Mapping):
        return x
    if None in found or len(set(found)) < len(found):
        missing = [name for name in variables.names if name not in exact]
        raise RfcError(
            f"the points are labelled, but have no {abridged(missing)}: rename, or add it"
        )
    return [x[key] for key in found] if isinstance(x, Mapping) else x[found]


def check_inside(x: Floats, variables: Variables, first_row: int = 0) -> None:
    """Refuse points (N, n) with a coordinate that is not finite or not inside its bounds."""
    low, high = variables.bounds.T
    inside = (low <= x) & (x <= high) & np.isfinite(x)
    if not inside.all():
        row, column = divmod(int(np.argmin(inside)), len(variables))
        where = f" in point {first_row + row + 1}" if len(x) > 1 or first_row else ""
        raise RfcError(
            f"{variables.names[column]} is {float(x[row, column])!r}{where}: give a finite number "
            f"within its bounds [{float(low[column])!r}, {float(high[column])!r}]"
        )


class Evaluator:
    """Runs one compiled sum per kind of component."""

    def __init__(self, variables: Variables, terms: Sequence[tuple[float, Component]]) -> None:
        kinds: dict[type[Component], list[tuple[float, Component]]] = {}
        for term in terms:
            kinds.setdefault(type(term[1]), []).append(term)
        self._variables = variables
        self._rows = max(1, _PIECE // len(variables))
        self._sums = [kind.summed(own, variables) for kind, own in kinds.items()]
        guards = [guard for kind in self._sums if (guard := kind.guarded())]
        self.guarded = reduce(operator.add, guards) if 0 < len(guards) == len(kinds) else None

    def values(self, x: Floats) -> Floats:
        """The sum of the terms at points (N, n) of any real type."""
        return self._evaluate("values", self.guarded and self.guarded.values, x, x.shape[:1])

    def gradient(self, x: Floats) -> Floats:
        return self._evaluate("gradient", self.guarded and self.guarded.gradients, x, x.shape)

    def _evaluate(self, ability: str, guarded: Any, x: Floats, shape: tuple[int, ...]) -> Floats:
        """Only one kernel on doubles needs no memory of its own, and can take any batch whole."""
        whole = guarded and x.dtype == _FLOAT and (len(self._sums) == 1 or len(x) <= self._rows)
        result: Floats | None = guarded(x) if whole else None
        if result is not None:
            return result
        out = np.zeros(shape)
        for first in range(0, len(x), self._rows):
            rows = slice(first, first + self._rows)
            piece = np.ascontiguousarray(x[rows], _FLOAT)
            if guarded and (result := guarded(piece)) is not None:
                out[rows] = result
                continue
            check_inside(piece, self._variables, first)
            for kind in self._sums:
                out[rows] += getattr(kind, ability)(piece)
        return out
