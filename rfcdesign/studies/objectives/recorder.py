"""Counting an optimiser's evaluations, and noting each improvement."""

import math
import mmap
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, whole_number
from rfcdesign.problems.points import as_points
from rfcdesign.studies.objectives.bounded import Bounds, Function, as_bounded, variables_of

# Memory that forked processes share. A recorder that is called in one writes its mark here.
_FORKED = memoryview(mmap.mmap(-1, 8)).cast("Q")
_SERIALS = count(1)
_OTHER_PROCESS = (
    "a recorder cannot count evaluations in another process: let the optimiser evaluate in its "
    "own process, with several points as one batch (N, n)"
)


class Finished(BaseException):
    """Ends a run from inside its objective. An optimiser's `except Exception` lets it pass."""


class _FinishedInThread(Finished, Exception):
    """A pool of threads hands on only an `Exception`, and would wait for ever after another."""


@dataclass(frozen=True)
class Trace:
    """Each value that was below all before it, and the number of its evaluation, from 1."""

    evaluations: Sequence[int] = ()
    values: Sequence[float] = ()

    def first_hit(self, value: float) -> int | None:
        """The number of the first evaluation that gave at most `value`, if any did."""
        steps = zip(self.evaluations, self.values, strict=True)
        return next((number for number, found in steps if found <= value), None)

    def best(self, within: float = math.inf) -> float:
        """The least value among the first `within` evaluations; infinite if there were none."""
        steps = zip(self.evaluations, self.values, strict=True)
        return min((found for number, found in steps if number <= within), default=math.inf)


class Recorder:
    """An objective that counts its evaluations and keeps to a budget. Call it as the problem.

    A call that asks for more than is left ends the `with` block of the recorder. Threads may share
    a recorder. A call from another process is an error, since it could not be counted.

    Args:
        problem: A `Problem`, or a plain function from points (N, n) to values (N,).
        bounds: For a plain function: pairs (low, high) of shape (n, 2), or variables as `design`
            takes them.
        budget: The most evaluations. Of a batch that does not fit, only the first rows are
            evaluated.
        stop_at: A value that ends the run once it is reached.

    Attributes:
        problem: What is evaluated.
        bounds: Shape (n, 2).
        integrality: Shape (n,): whether each variable takes only whole numbers.
        evaluations: The number of points evaluated so far.
        best_value: The least value so far, or infinity.
        best_x: Its point, of shape (n,), or None.

    Examples:
        >>> import rfcdesign as rfc
        >>> from rfcdesign.studies import Recorder
        >>> with Recorder(lambda x: x[:, 0], [(0, 10)], budget=3) as objective:
        ...     for x in (7, 4, 5, 1):
        ...         value = objective([x])
        >>> objective.evaluations, objective.best_value, objective.first_hit(5)
        (3, 4.0, 2)
    """

    def __init__(
        self,
        problem: Function,
        bounds: Bounds | None = None,
        *,
        budget: int | None = None,
        stop_at: float | None = None,
    ) -> None:
        self.problem = as_bounded(problem, bounds)
        self.variables = variables_of(self.problem)
        self.bounds: Floats = self.problem.bounds
        self.integrality = self.variables.integrality
        self.evaluations = 0
        self.best_value = math.inf
        self.best_x: Floats | None = None
        self._budget = math.inf if budget is None else whole_number("budget", budget, 1)
        self._stop_at = -math.inf if stop_at is None else finite_number("stop_at", stop_at)
        self._counts: list[int] = []
        self._values: list[float] = []
        self._lock = threading.Lock()
        self._process, self._thread = os.getpid(), threading.get_ident()
        self._mark = self._process << 32 | next(_SERIALS)

    @property
    def done(self) -> bool:
        """Whether the run has ended: the budget is spent, or `stop_at` is reached."""
        return self.evaluations >= self._budget or self.best_value <= self._stop_at or self.forked

    @property
    def forked(self) -> bool:
        """Whether a forked process has tried to evaluate a point, which fails the run."""
        return _FORKED[0] == self._mark

    @property
    def trace(self) -> Trace:
        """The improvements so far: the numbers of their `evaluations`, and their `values`."""
        return Trace(tuple(self._counts[: len(self._values)]), tuple(self._values))

    def first_hit(self, value: float) -> int | None:
        """When a value was reached.

        Args:
            value: The value to reach or undercut.

        Returns:
            The number of the first evaluation that did, from 1, or None. Rows count in order.
        """
        return self.trace.first_hit(value)

    def best_at(self, evaluations: int) -> float:
        """The result at a fixed budget.

        Args:
            evaluations: How many evaluations count, from the first.

        Returns:
            The least value among them.
        """
        return self.trace.best(evaluations)

    def nearest(self, x: ArrayLike) -> Floats:
        """Round each discrete variable to its nearest level.

        Args:
            x: One point (n,), or points (N, n).

        Returns:
            A copy in the same shape.
        """
        return self.variables.nearest(as_points(x, self.variables))

    def stop(self) -> None:
        """End the run, as if the budget were spent."""
        self._budget = 0

    def __call__(self, x: ArrayLike) -> Any:
        if os.getpid() != self._process:
            _FORKED[0] = self._mark
            raise RfcError(_OTHER_PROCESS)
        points = as_points(x, self.variables)
        with self._lock:
            if self.done:
                self._finish()
            try:
                if points.ndim == 2:
                    return self._batch(points)
                value = self.problem(points)
            except RfcError as error:
                allowed = self.nearest(np.clip(points, *self.bounds.T))
                if np.array_equal(allowed, points, equal_nan=True):
                    raise
                raise RfcError(f'{error}; or give the optimiser outside = "penalise"') from None
            self.evaluations += 1
            if value < self.best_value:
                self._note(self.evaluations, value, points)
            return value

    def _batch(self, points: Floats) -> Floats:
        fitting = int(min(len(points), max(self._budget - self.evaluations, 0)))
        values: Floats = self.problem(points[:fitting])
        if fitting and values.min() < self.best_value:
            before = np.minimum.accumulate(np.append(self.best_value, values[:-1]))
            for row in np.flatnonzero(values < before).tolist():
                self._note(self.evaluations + row + 1, values[row], points[row])
        self.evaluations += fitting
        if fitting < len(points):
            self._finish()
        return values

    def _note(self, number: int, value: float, point: Floats) -> None:
        self.best_value, self.best_x = float(value), point.astype(np.float64)
        self._counts.append(number)
        self._values.append(self.best_value)

    def _finish(self) -> NoReturn:
        raise (Finished if threading.get_ident() == self._thread else _FinishedInThread)(
            f"the run ended after {self.evaluations} evaluations: "
            "run the optimiser inside `with recorder:`, or check recorder.done"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        if self.forked and not isinstance(error, KeyboardInterrupt):
            raise RfcError(_OTHER_PROCESS)
        return isinstance(error, Finished)

    def __deepcopy__(self, memo: object) -> Self:
        """Libraries copy their objective. A true copy would count on its own."""
        return self

    def __reduce__(self) -> NoReturn:
        raise RfcError(_OTHER_PROCESS)
