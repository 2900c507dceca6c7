"""What makes a problem hard besides the parameter that a study sweeps."""

import math
from typing import Any

import numpy as np

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.studies.objectives.bounded import BoundedFunction

POINTS = 4096
_STEP = 1e-3  # of each coordinate: below any usual cell, yet it meets jumps and changes of level


def features_of(problem: BoundedFunction, sampled: bool, swept: bool) -> dict[str, Any]:
    """The objective's mean, and in a sweep its kurtosis and slope, as far as they come cheaply.

    A user's function may be slow, so it is not called for these. If the study has `sampled` it
    anyway, that sample gives its mean and kurtosis.
    """
    if problem.n_objectives > 1 or not (problem.designed or sampled):
        return {}
    (column,) = problem.responses.objectives
    if not problem.designed:
        values = problem.sample[:, column]
        return {"mean": float(values.mean()), **_kurtosis(values)}
    objective = problem.designed[problem.responses.names[column]]
    if problem.runs_user_code or not swept:
        return {"mean": objective.mean}
    rng = streams.generator(0, "features")
    starts = rng.uniform(_STEP, 1 - _STEP, (POINTS, len(problem.bounds)))
    ends = starts + rng.choice([-_STEP, _STEP], starts.shape)
    values, moved = (objective(problem.variables.from_unit(unit)) for unit in (starts, ends))
    # With independent signs, a step's mean square is that of the gradient's length.
    slope = math.sqrt(np.mean((moved - values) ** 2) / objective.variance) / _STEP
    return {"mean": objective.mean, "slope": slope, **_kurtosis(values)}


def _kurtosis(values: Floats) -> dict[str, float]:
    """It is 3 for a normal distribution. Values that are all the same have none."""
    if not np.ptp(values):
        return {}
    return {"kurtosis": float(np.mean(((values - values.mean()) / values.std()) ** 4))}
