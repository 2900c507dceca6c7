"""A user's function of many points or of one, tried on a few points before it is trusted."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, whole_number
from rfcdesign.core.functions import Function, describe_point, real_array, require_finite
from rfcdesign.problems.noise import Noisy
from rfcdesign.problems.systems.system import System
from rfcdesign.variables.variables import Variables, checked_names

TRIAL_POINTS = 3
MOST_OUTPUTS = 1000
_NOISE = 1e-3  # of the standard deviation: such noise holds a millionth of the variance
# What code raises on an unexpected shape. A subclass comes from the user, and passes at once.
_WRONG_SHAPE = (IndexError, TypeError, ValueError, np.exceptions.AxisError)
_FORMS = (
    "A function takes points (N, n) and returns N values, or several outputs as a mapping or as "
    "np.column_stack(outputs). Or it takes one point (n,), with vectorized=False. Wrap one that "
    "takes (n, N), as in SciPy, as lambda x: f(x.T)"
)


def refuse_noisy(function: object, remedy: str) -> None:
    if isinstance(function, Noisy):
        raise RfcError(
            "the function is noisy, and sampling would take its noise for interactions: "
            f"use {remedy}"
        )


class BlackBox:
    """A function of points (N, n), whichever form the user's function has.

    `start` comes first. It sets `outputs`: the names of several outputs, or None for a lone one.
    `evaluations` counts the points of `start` and `check_repeatable`. A value that is not finite
    is an error, unless runs `may_fail`. A lone NaN then stands for all outputs, however many they
    turn out to be.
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
        self.outputs: tuple[str, ...] | None = None
        self.function = function
        self._names = variables.names
        self._may_fail = may_fail
        self.width = 0  # the number of outputs, once it is known
        self._headings = function.responses if isinstance(function, System) else None

    def __call__(self, x: Floats) -> Floats:
        """The values (N,) of a lone output, or (N, m)."""
        values = self.columns(x)
        return values if self.outputs else values[:, 0]

    def columns(self, x: Floats) -> Floats:
        """The values (N, m), also of a lone output."""
        if self.vectorized:
            return self._checked(self._as_array(self.function(x.copy())), x)
        results = [self.function(point) for point in x.copy()]
        if all(isinstance(result, float) for result in results):
            return self._checked(np.array(results), x)
        rows = [self._as_array(result).ravel() for result in results]
        if len({len(row) for row in rows if not self._failed(row)}) > 1:
            raise RfcError("the function's number of outputs changes: return equally many always")
        return self._checked(np.array(np.broadcast_arrays(*rows)), x)

    def joined(self, parts: Sequence[Floats]) -> Floats:
        """The values of several calls, of which the first may have had only failed runs."""
        columns = (part.reshape(len(part), -1) for part in parts)
        values = np.vstack([np.broadcast_to(c, (len(c), self.width or 1)) for c in columns])
        return values if self.outputs else values[:, 0]

    def _failed(self, values: Floats) -> bool:
        """Whether each run gave a lone NaN."""
        return self._may_fail and values.shape[-1] == 1 and bool(np.isnan(values).all())

    def trust(self) -> None:
        """In place of `start`, for a problem or a system, whose form is known."""
        self.vectorized, self.width = True, len(self._headings or [None])
        self.outputs = self._headings if self.width > 1 else None

    def named(self, y: Floats) -> Floats | dict[str, Floats]:
        """Values as `analyze_runs` takes them."""
        return dict(zip(self.outputs, y.T, strict=True)) if self.outputs else y

    def _as_array(self, result: Any) -> Any:
        """A mapping or a data frame has a column, or a number, for each output's name."""
        if not hasattr(result, "keys") or np.ndim(result) == 1:
            return real_array(result)
        keys = {str(key): key for key in result.keys()}  # noqa: SIM118
        self._headings = self._headings or tuple(keys)
        if keys.keys() != set(self._headings):
            raise RfcError("the names of the function's outputs change: return the same always")
        return np.moveaxis(real_array([result[keys[name]] for name in self._headings]), 0, -1)

    def _checked(self, values: Any, x: Floats) -> Floats:
        if values.ndim == 1:
            values = values[:, None]
        if values.shape == (len(x), 1) and self._failed(values):
            return np.full((len(x), self.width or 1), np.nan)
        if values.ndim != 2 or values.shape != (len(x), self.width or values.shape[1] or 1):
            raise RfcError(
                f"the function returned shape {values.shape} for points of shape {x.shape}: it "
                "must return one row per point, and equally many outputs always"
            )
        if not self.width:
            self.width = whole_number("the number of outputs", values.shape[1], 1, MOST_OUTPUTS)
            numbered = (f"y{place + 1}" for place in range(self.width))
            self.outputs = checked_names(self._headings or numbered) if self.width > 1 else None
        if not self._may_fail:
            require_finite(values, x, self._names)
        return np.asarray(values, dtype=float)

    def _trial(self, x: Floats) -> Floats:
        self.evaluations += len(x)
        return self(x)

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
            result = self.function(x.copy())
        except _WRONG_SHAPE as error:
            if type(error) not in _WRONG_SHAPE:
                raise
            error.add_note(f"rfcdesign passed points of shape {x.shape}. {_FORMS}.")
            return error
        values = self._as_array(result)
        if isinstance(result, tuple) and values.ndim > 1 and values.shape[1:] != (1,):
            return RfcError(f"the function returned a tuple of arrays. {_FORMS}")
        if values.ndim in (1, 2) and len(values) == len(x):
            columns = self._checked(values, x)
            return columns if self.outputs else columns[:, 0]
        cause = f"the function returned shape {values.shape} for points of shape {x.shape}"
        return RfcError(f"{cause}. {_FORMS}")

    def check_repeatable(self, x: Floats, y: Floats | None = None) -> None:
        """Refuse a function whose values change. `y` are the values at `x`, if they are known.

        The points are evaluated again, in reverse order and without the first. That also shows a
        function whose value at a point depends on the other points of the call.
        """
        y = (self._trial(x) if y is None else y).reshape(len(x), -1)
        again = self._trial(x[:0:-1])[::-1].reshape(len(x) - 1, -1)
        allowed = _NOISE * np.abs(y - y[0]).mean(axis=0) + 16 * np.spacing(np.abs(y[1:]))
        excess = np.abs(again - y[1:]) - allowed
        worst, output = np.unravel_index(np.argmax(excess), excess.shape)
        if excess[worst, output] > 0:
            before, after = y[worst + 1, output].item(), again[worst, output].item()
            mixed = ", or mixes up the points of one call" if self.vectorized else ""
            raise RfcError(
                f"the function gave {before!r} and then {after!r} at "
                f"{describe_point(x[worst + 1], self._names)}: it is random{mixed}, and that "
                "would pass for interactions; make each value depend on its own point alone, or "
                'for a noisy function use method="chaos"'
            )
