"""Users' points, as arrays in the order of the variables."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.files.frames import as_pandas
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
        x = _by_label(x if isinstance(x, Mapping) else as_pandas(x), variables)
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
    exact = set(labels)
    folded = {str(label).strip().casefold(): label for label in labels}
    keys = [name if name in exact else folded.get(name.casefold()) for name in variables.names]
    if not any(keys) and not isinstance(x, Mapping):
        return _without_nullable_types(x)
    if None in keys or len(set(keys)) < len(keys):
        missing = [name for name in variables.names if name not in exact]
        raise RfcError(
            f"the points are labelled, but have no {abridged(missing)}: rename, or add it"
        )
    if isinstance(x, Mapping) and len({np.shape(x[key]) for key in keys}) > 1:
        raise RfcError("the variables differ in length: give each one value, or equally many")
    if all(marginal.measure.ordered for marginal in variables.marginals):
        if isinstance(x, Mapping):
            return np.transpose([x[key] for key in keys])
        return _without_nullable_types(x[keys])
    columns = [
        variables.encode(axis, np.atleast_1d(x[key]).tolist()) for axis, key in enumerate(keys)
    ]
    is_batch = np.ndim(x[keys[0]]) > 0
    return np.column_stack(columns) if is_batch else np.concatenate(columns)


def _without_nullable_types(frame: Any) -> Any:
    """A data frame or series of numbers as floats, where NumPy would make objects of them.

    That is so for pandas' nullable types, and for one row of a frame that also has text.
    """
    values = np.asarray(frame)
    if values.dtype != object:
        return values
    values = frame.to_numpy(dtype=object, na_value=np.nan)
    all_numbers = all(issubclass(kind, Real | np.bool_) for kind in set(map(type, values.flat)))
    return values.astype(_FLOAT) if all_numbers else values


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
