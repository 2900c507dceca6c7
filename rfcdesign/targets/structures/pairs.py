"""Second-order estimates given apart from the others: a mapping or a matrix."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number
from rfcdesign.core.subsets import Axes, axes_of, label


def given_pairs(second: Any, names: Sequence[str]) -> dict[Axes, float]:
    """The estimates in a mapping from pairs, or in either triangle of an (n, n) matrix."""
    n = len(names)
    columns = {name: column for column, name in enumerate(names)}
    if isinstance(second, Mapping):
        pairs: dict[Axes, float] = {}
        for subset, value in second.items():
            axes = axes_of(subset, columns)
            shown = label(names[axis] for axis in axes)
            if len(axes) != 2 or axes in pairs:
                raise RfcError(f"second has an entry for {shown}: give pairs only, and each once")
            pairs[axes] = finite_number(f"the second-order index of {shown}", value)
        return pairs
    if hasattr(second, "reindex") and set(second.index) == set(second.columns) == set(names):
        second = second.reindex(index=names, columns=names)
    try:
        matrix = float_array(second)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.shape != (n, n) or np.isinf(matrix).any():
        raise RfcError(
            f"second is not a {n} by {n} matrix of numbers or NaN: "
            "give one, or a mapping such as {'x1,x2': 0.1}"
        )
    rows, others = np.triu_indices(n, 1)
    upper, lower = matrix[rows, others], matrix[others, rows]
    if not np.nan_to_num(upper).any() and np.nan_to_num(lower).any():
        upper, lower = lower, upper
    clash = (abs(upper - lower) > 1e-9) & (lower != 0)
    if clash.any():
        i = int(clash.argmax())
        raise RfcError(
            f"the second-order matrix has both {upper[i]:g} and {lower[i]:g} for "
            f"{names[rows[i]]},{names[others[i]]}: fill one triangle, or both alike"
        )
    # Zeros in the lower triangle only fill the matrix up, unless the upper one is empty.
    values = np.where(np.isnan(upper) & ((lower != 0) | np.isnan(upper).all()), lower, upper)
    entries = zip(rows.tolist(), others.tolist(), values.tolist(), strict=True)
    return {(i, j): value for i, j, value in entries if not math.isnan(value)}


def float_array(given: Any) -> Floats:
    """Numbers as floats, with NaN for the missing values of pandas' nullable types."""
    if hasattr(given, "notna"):
        given = given.astype(object).where(given.notna(), np.nan)
    return np.array(given, dtype=float)
