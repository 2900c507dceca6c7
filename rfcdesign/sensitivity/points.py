"""Points at which a user asks for a fit's predictions."""

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.files.cells import is_words
from rfcdesign.files.tables import frame_table
from rfcdesign.variables.discrete import Discrete
from rfcdesign.variables.variables import Variables

_REACH = 0.1  # of its range: a fit says nothing of points farther outside an input's bounds


def as_points(given: object, variables: Variables) -> Floats:
    """Points (N, n) from one point, an array, or named columns."""
    single = isinstance(given, list | tuple | np.ndarray) and np.ndim(np.array(given, object)) == 1
    table = frame_table([given] if single and len(variables) > 1 else given, "X")
    if table.names is None and table.width != len(variables):
        raise RfcError(
            f"X has {table.width} columns, and the fit has {len(variables)} inputs: give a column "
            f"for each of {', '.join(variables.names)}"
        )
    x = np.empty((len(table), len(variables)))
    for axis, (name, marginal) in enumerate(zip(variables.names, variables.marginals, strict=True)):
        place = table.place(name if table.names else axis)
        labels = marginal.labels if isinstance(marginal, Discrete) else None
        cells = table.cells(place) if labels else []
        by_name = labels and (
            any(map(is_words, cells)) or (table.names and set(cells) & set(labels))
        )
        values = variables.encode(axis, cells) if by_name else table.numbers(place)
        low, high = marginal.bounds
        # Bounds that were taken from the runs leave out some fresh points.
        slack = _REACH * (high - low) if np.isfinite(high - low) else 0.0
        allowed = (low - slack <= values) & (values <= high + slack)
        rule = f"a number from {low:g} to {high:g}"
        if isinstance(marginal, Discrete):
            allowed, rule = marginal.nearest(values) == values, marginal.rule
        for row in np.flatnonzero(~allowed).tolist():
            raise RfcError(f"{name} is {values[row]:g} in {table.row_name(row)}: give {rule}")
        x[:, axis] = values
    return x
