"""Points at which a user asks for a fit's predictions."""

from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.files.frames import as_pandas
from rfcdesign.problems.points import as_points
from rfcdesign.variables.discrete import Discrete
from rfcdesign.variables.variables import Variables

_REACH = 0.1  # of its range: a fit says nothing of points farther outside an input's bounds
_ROUNDING = 1e-6  # of the least distance between two levels


def points_within_reach(given: Any, variables: Variables) -> Floats:
    """A user's points as an array (N, n). Each must lie where the fit can say something."""
    given = as_pandas(given)
    if any(isinstance(name, str) for name in getattr(given, "columns", ())):
        given = dict(given.items())  # unlike a frame, a mapping is never taken by place
    elif len(variables) == 1 and np.ndim(given) == 1:
        given = np.reshape(given, (-1, 1))
    x = np.array(as_points(given, variables), ndmin=2)
    for name, marginal, values in zip(variables.names, variables.marginals, x.T, strict=True):
        if isinstance(marginal, Discrete):
            levels = marginal.nearest(values)
            allowed = np.abs(levels - values) <= _ROUNDING * np.diff(marginal.levels).min()
            values[allowed] = levels[allowed]
            rule = marginal.rule
        else:
            # Bounds that were taken from the runs leave out some fresh points.
            low, high = marginal.bounds
            slack = _REACH * (high - low) if np.isfinite(high - low) else 0.0
            allowed = (low - slack <= values) & (values <= high + slack) & np.isfinite(values)
            rule = f"a number from {low:g} to {high:g}"
        if not allowed.all():
            row = int(np.argmin(allowed))
            raise RfcError(f"{name} is {values[row]:g} in point {row + 1}: give {rule}")
    return x
