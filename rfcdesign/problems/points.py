"""Users' points, as arrays in the order of the variables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.variables.discrete import Discrete
from rfcdesign.variables.variables import Variables

# One point (n,) or many (N, n). A data frame or mapping is matched by name, and names categories.
PointsLike = ArrayLike | Mapping[str, Any]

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
    if isinstance(x, Mapping) and len({np.shape(x[key]) for key in found}) > 1:
        raise RfcError("the variables differ in length: give each one value, or equally many")
    if all(marginal.measure.ordered for marginal in variables.marginals):
        return np.transpose([x[key] for key in found]) if isinstance(x, Mapping) else x[found]
    columns = [variables.encode(d, np.atleast_1d(x[key]).tolist()) for d, key in enumerate(found)]
    return np.column_stack(columns) if np.ndim(x[found[0]]) else np.concatenate(columns)


def check_inside(x: Floats, variables: Variables, first_row: int = 0) -> None:
    """Refuse points (N, n) with a value that is not finite, outside its bounds, or not a level."""
    low, high = variables.bounds.T
    inside = (low <= x) & (x <= high) & np.isfinite(x)
    if variables.discrete.any():
        inside &= variables.nearest(x) == x
    if not inside.all():
        row, column = divmod(int(np.argmin(inside)), len(variables))
        where = f" in point {first_row + row + 1}" if len(x) > 1 or first_row else ""
        marginal, ends = variables.marginals[column], [float(low[column]), float(high[column])]
        finite = f"a finite number within its bounds {ends}"
        rule = marginal.rule if isinstance(marginal, Discrete) else finite
        raise RfcError(
            f"{variables.names[column]} is {float(x[row, column])!r}{where}: give {rule}"
        )
