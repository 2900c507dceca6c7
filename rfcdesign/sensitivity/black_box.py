"""A user's function of many points or of one, tried on a few points before it is trusted."""

import math
from collections.abc import Sized

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.functions import Function, checked_values, describe_point, real_array
from rfcdesign.problems.noise import Noisy
from rfcdesign.variables.variables import Variables

TRIAL_POINTS = 3
_NOISE = 1e-3  # of the standard deviation: such noise holds a millionth of the variance
# What code raises on an unexpected shape. A subclass comes from the user, and passes at once.
_WRONG_SHAPE = (IndexError, TypeError, ValueError, np.exceptions.AxisError)
_FORMS = (
    "A function takes points (N, n) and returns N values, or takes one point (n,) with "
    "vectorized=False; wrap one that takes (n, N), as in SciPy, as lambda x: f(x.T)"
)


def refuse_noisy(function: object, remedy: str) -> None:
    if isinstance(function, Noisy):
        raise RfcError(
            "the function is noisy, and sampling would take its noise for interactions: "
            f"use {remedy}"
        )


class BlackBox:
    """A function of points (N, n), whichever form the user's function has.

    `start` comes first. `evaluations` counts the points of `start` and `check_repeatable`.
    A value that is not finite is an error, unless runs `may_fail`.
    """

    def __init__(
        self,
        function: Function,
        variables: Variables,
        vectorized: bool | None,
        may_fail: bool = False,
    ) -> None:
        self.vectorized = vectorized
        self.evaluations = 0
        self._function = function
        self._names = variables.names
        self._may_fail = may_fail

    def __call__(self, x: Floats) -> ArrayLike:
        if not self.vectorized:
            return [self._value(point) for point in x]
        result = self._function(x)
        if isinstance(result, tuple | list) and len(result) != len(x):
            raise _several_outputs(result)
        return result

    def values(self, x: Floats) -> Floats:
        return self._checked(self, x)

    def _checked(self, function: Function, x: Floats) -> Floats:
        return checked_values(function, x, self._names, self._may_fail)

    def _value(self, point: Floats) -> float:
        result = self._function(point.copy())
        if isinstance(result, float) and math.isfinite(result):
            return result
        values = real_array(result)
        if values.size != 1:
            raise RfcError(
                f"the function returned shape {values.shape} for one point: it must return one "
                "number; of several outputs, pick one, as in lambda x: f(x)[0]"
            )
        return float(self._checked(lambda x: values.reshape(1), point[None])[0])

    def _trial(self, x: Floats) -> Floats:
        self.evaluations += len(x)
        return self.values(x)

    def start(self, x: Floats) -> Floats:
        """The values at the first two or three of these points, which settle the function's form.

        Their number is never n, so that a function of one point cannot pass by its shape.
        The function first gets all the points, and if that fails, one at a time. If both forms
        fail, both errors are shown. The second is raised unless it is an `IndexError`, which is
        what a function of many points raises when it is given one.
        """
        count = TRIAL_POINTS - 1 if len(self._names) == TRIAL_POINTS else TRIAL_POINTS
        x = x[:count]
        if self.vectorized is False:
            return self._trial(x)
        outcome = self._try_all_at_once(x)
        if not isinstance(outcome, Exception):
            self.vectorized = True
            return outcome
        if self.vectorized is None:
            try:
                return self._trial(x)
            except _WRONG_SHAPE as error:
                if not isinstance(error, IndexError):
                    error.add_note(f"Given points of shape {x.shape} first: {outcome!r}.")
                    raise
                outcome.add_note(f"Given one point instead, the function raised {error!r}.")
        raise outcome

    def _try_all_at_once(self, x: Floats) -> Floats | Exception:
        """The values, or the error which suggests that the function takes only one point."""
        self.evaluations += len(x)
        try:
            result = self._function(x.copy())
        except _WRONG_SHAPE as error:
            if type(error) not in _WRONG_SHAPE:
                raise
            error.add_note(f"rfcdesign passed points of shape {x.shape}. {_FORMS}.")
            return error
        shape = real_array(result).shape
        if isinstance(result, tuple) and len(shape) > 1 and shape[1:] != (1,):
            raise _several_outputs(result)
        if shape in ((len(x),), (len(x), 1)):
            return self._checked(lambda x: result, x)
        cause = f"the function returned shape {shape} for points of shape {x.shape}"
        if len(shape) > 1 and len(x) in shape:
            pick = "f(x)[:, 0]" if shape[0] == len(x) else "f(x)[0]"
            raise RfcError(f"{cause}: of several outputs, pick one, as in lambda x: {pick}")
        return RfcError(f"{cause}. {_FORMS}")

    def check_repeatable(self, x: Floats, y: Floats | None = None) -> None:
        """Refuse a function whose values change. `y` are the values at `x`, if they are known.

        The points are evaluated again, in reverse order and without the first. That also shows a
        function whose value at a point depends on the other points of the call.
        """
        y = self._trial(x) if y is None else y
        again = self._trial(x[:0:-1])[::-1]
        allowed = _NOISE * np.abs(y - y[0]).mean() + 16 * np.spacing(np.abs(y[1:]))
        worst = int(np.argmax(np.abs(again - y[1:]) - allowed))
        if abs(again[worst] - y[worst + 1]) > allowed[worst]:
            mixed = ", or mixes up the points of one call" if self.vectorized else ""
            raise RfcError(
                f"the function gave {y[worst + 1].item()!r} and then {again[worst].item()!r} at "
                f"{describe_point(x[worst + 1], self._names)}: it is random{mixed}, and that "
                "would pass for interactions; make each value depend on its own point alone, or "
                'for a noisy function use method="chaos"'
            )


def _several_outputs(result: Sized) -> RfcError:
    return RfcError(
        f"the function returned a {type(result).__name__} of {len(result)}: it must return one "
        "number per point; of several outputs, pick one, as in lambda x: f(x)[0]"
    )
