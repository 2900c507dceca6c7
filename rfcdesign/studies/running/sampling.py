"""What a study learns of a user's function outside its runs: values, spread and noise."""

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.problems.problem import Problem
from rfcdesign.studies.objectives.bounded import Bounded, variables_of
from rfcdesign.studies.objectives.recorder import Recorder
from rfcdesign.studies.running.fingerprints import user_functions

_CHECK_POINTS = 8
_SD_POINTS = 1024
_SAME_CALL = 1e-12  # relative rounding between two equal calls
_OTHER_BATCH = 1e-5  # between a row of a batch and the point alone, also in single precision


class NoisyFunction(RfcError):
    """It ends the whole study, and not only the run that showed it."""


def runs_user_code(problem: Bounded) -> bool:
    return not isinstance(problem, Problem) or bool(user_functions(problem))


def check_values(problem: Bounded, name: str) -> list[float]:
    """The values at a few fixed points, by which a function is known. They must repeat."""
    values = _sample(problem, _CHECK_POINTS)
    _refuse_noise(name, values, _sample(problem, _CHECK_POINTS), _SAME_CALL * abs(values).max())
    return list(values.tolist())


def check_best_value(recorder: Recorder, name: str) -> None:
    """Noise that is rare, or only near the optimum, shows in a run's best value."""
    if recorder.best_x is None:
        return
    first, second = recorder.problem(recorder.best_x), recorder.problem(recorder.best_x)
    size = max(abs(recorder.trace.values[0]), abs(recorder.best_value))
    _refuse_noise(name, first, second, _SAME_CALL * size)
    _refuse_noise(name, recorder.best_value, first, _OTHER_BATCH * size)


def standard_deviation(problem: Bounded, name: str) -> float:
    """A problem's own. That of a plain function is estimated from fixed points."""
    if isinstance(problem, Problem):
        return float(np.sqrt(problem.variance))
    values = _sample(problem, _SD_POINTS)
    if not np.ptp(values):
        raise RfcError(f"{name} seems constant: give its targets with unit 'absolute'")
    return float(values.std(ddof=1))


def _sample(problem: Bounded, size: int) -> Floats:
    variables = variables_of(problem)
    unit = streams.uniforms(streams.derive(0, "study"), size * len(variables))
    return np.asarray(problem(variables.from_unit(unit.reshape(size, -1))))


def _refuse_noise(name: str, first: ArrayLike, second: ArrayLike, rounding: float) -> None:
    for one, other in zip(np.ravel(first).tolist(), np.ravel(second).tolist(), strict=True):
        if abs(one - other) > rounding:
            raise NoisyFunction(
                f"{name} is noisy: it gave {one!r} and then {other!r} at one point, so lucky draws "
                "would count as successes; study the function without its noise"
            )
