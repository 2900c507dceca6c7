"""What a study learns of a user's function outside its runs: its values, and any noise."""

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.studies.objectives.bounded import BoundedFunction
from rfcdesign.studies.objectives.recorder import Recorder

_CHECK_POINTS = 8
_SAME_CALL = 1e-12  # relative rounding between two equal calls
_OTHER_BATCH = 1e-5  # between a row of a batch and the point alone, also in single precision


class NoisyFunction(RfcError):
    """It ends the whole study, and not only the run that showed it."""


def check_values(problem: BoundedFunction, name: str) -> list[list[float]]:
    """The values at a few fixed points, by which a function is known. They must repeat."""
    known: list[list[float]] = []
    has_noise_and_exact = problem.noisy and problem.exact is not None
    for true in (False, True) if has_noise_and_exact else (False,):
        values, again = (problem.at_fixed_points(_CHECK_POINTS, true) for _ in range(2))
        _refuse_noise(problem, name, values, again, _SAME_CALL * _sizes(values))
        known += values.tolist()
    return known


def check_best_value(recorder: Recorder, name: str) -> None:
    """Noise that is rare, or only near the optimum, shows at a run's best point."""
    if recorder.best_x is None or recorder.problem.noisy:
        return
    problem, point = recorder.problem, np.atleast_2d(recorder.best_x)[-1:]
    first, second = problem.values(point), problem.values(point)
    scale = recorder.trace.values[0] if recorder.reference is None else recorder.reference
    size = max(np.abs(scale).max(), np.abs(recorder.front).max())
    _refuse_noise(problem, name, first, second, _SAME_CALL * np.maximum(size, np.abs(first)))
    f, g = problem.responses.split(first)
    _refuse_noise(problem, name, recorder.front[-1:], f, _OTHER_BATCH * size)
    if (g > 0).any():  # although the run saw the point as feasible
        sizes = _sizes(problem.at_fixed_points(_CHECK_POINTS))[problem.responses.constraints]
        if (np.isfinite(g) & (g > _OTHER_BATCH * sizes)).any():
            raise _noisy(problem, name, "a point met its limits, and then did not")


def _refuse_noise(
    problem: BoundedFunction, name: str, first: Floats, second: Floats, rounding: Floats | float
) -> None:
    """An evaluation that fails only at times is no noise, since it is never a success."""
    one, other = (np.where(np.isfinite(values), values, np.nan) for values in (first, second))
    differ = np.abs(one - other) > rounding
    if differ.any():
        values = f"{float(one[differ][0])!r} and then {float(other[differ][0])!r}"
        raise _noisy(problem, name, f"it gave {values} at one point")


def _noisy(problem: BoundedFunction, name: str, sign: str) -> NoisyFunction:
    remedy = (
        "from one seed; draw all its noise from rng, and let exact have none"
        if problem.noisy and not problem.designed
        else "so lucky draws would count as successes; declare it as a Case with noisy=True "
        "and exact=, or study the function without its noise"
    )
    return NoisyFunction(f"{name} is noisy: {sign}, {remedy}")


def _sizes(values: Floats) -> Floats:
    """Each column's largest finite value, without its sign."""
    return np.asarray(np.abs(values).max(axis=0, where=np.isfinite(values), initial=0))
