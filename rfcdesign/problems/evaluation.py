"""A constant plus weighted components, evaluated at users' points."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.core.variables import Variables

# Kinds without a guarded kernel get a batch in pieces of about this many numbers.
_PIECE = 2**20


def as_points(x: Any, variables: Variables) -> Floats:
    """`x` as a float array of shape (n,) or (N, n)."""
    if hasattr(x, "columns") or hasattr(x, "keys"):
        x = _by_label(x, variables)
    n = len(variables)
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
    return points.astype(np.float64, copy=False)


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
        self._sums = [kind.summed(own, variables) for kind, own in kinds.items()]
        self.guarded = self._sums[0].guarded() if len(self._sums) == 1 else None

    def values(self, x: Floats) -> Floats:
        """The sum of the terms at points (N, n)."""
        values = self.guarded.values(x) if self.guarded else None
        return self._checked("values", x, np.zeros(len(x))) if values is None else values

    def gradient(self, x: Floats) -> Floats:
        gradient = self.guarded.gradients(x) if self.guarded else None
        return self._checked("gradient", x, np.zeros(x.shape)) if gradient is None else gradient

    def _checked(self, ability: str, x: Floats, out: Floats) -> Floats:
        rows = max(1, _PIECE // x.shape[1])
        for first in range(0, len(x), rows):
            piece = np.ascontiguousarray(x[first : first + rows])
            check_inside(piece, self._variables, first)
            for kind in self._sums:
                out[first : first + rows] += getattr(kind, ability)(piece)
        return out
