"""Counting an optimiser's evaluations, and noting each improvement."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, whole_number
from rfcdesign.problems.evaluation import as_points
from rfcdesign.studies.objectives.bounded import Function, boxed, variables_of


class Finished(BaseException):
    """Ends a run from inside its objective. An optimiser's `except Exception` lets it pass."""


@dataclass(frozen=True)
class Trace:
    """Each value that was below all before it, and the number of its evaluation, from 1."""

    evaluations: Sequence[int] = ()
    values: Sequence[float] = ()

    def first_hit(self, value: float) -> int | None:
        """The number of the first evaluation that gave at most `value`, if any did."""
        steps = zip(self.evaluations, self.values, strict=True)
        return next((count for count, found in steps if found <= value), None)

    def best(self, within: float = math.inf) -> float:
        """The least value among the first `within` evaluations; infinite if there were none."""
        steps = zip(self.evaluations, self.values, strict=True)
        return min((found for count, found in steps if count <= within), default=math.inf)


class Recorder:
    """An objective that counts its evaluations and keeps to a budget. Call it as the problem.

    problem: a `Problem`, or a plain function of points (N, n) with its `bounds`.
    budget: the most evaluations. Of a batch that does not fit, only the first rows are evaluated.
    stop_at: a value that ends the run once it is reached.

    A call that asks for more than is left raises `Finished`, which `with Recorder(...)` absorbs.
    """

    def __init__(
        self,
        problem: Function,
        bounds: ArrayLike | None = None,
        *,
        budget: int | None = None,
        stop_at: float | None = None,
    ) -> None:
        self._problem = boxed(problem, bounds)
        self._variables = variables_of(self._problem)
        self._budget = math.inf if budget is None else whole_number("budget", budget, 1)
        self._stop_at = -math.inf if stop_at is None else finite_number("stop_at", stop_at)
        self._counts: list[int] = []
        self._values: list[float] = []
        self._lock = threading.Lock()
        self.bounds: Floats = self._problem.bounds
        self.evaluations = 0
        self.best_value = math.inf
        self.best_x: Floats | None = None

    @property
    def done(self) -> bool:
        """Whether the budget is spent or `stop_at` is reached."""
        return self.evaluations >= self._budget or self.best_value <= self._stop_at

    def first_hit(self, value: float) -> int | None:
        """The number of the first evaluation that gave at most `value`. Rows count in order."""
        return self.trace.first_hit(value)

    def best_at(self, evaluations: int) -> float:
        """The least value among the first so many evaluations."""
        return self.trace.best(evaluations)

    @property
    def trace(self) -> Trace:
        return Trace(tuple(self._counts), tuple(self._values))

    def __call__(self, x: ArrayLike) -> Any:
        points = as_points(x, self._variables)
        with self._lock:
            if self.done:
                self._finish()
            if points.ndim == 2:
                return self._batch(points)
            value = self._problem(points)
            self.evaluations += 1
            if value < self.best_value:
                self._note(self.evaluations, value, points)
            return value

    def _batch(self, points: Floats) -> Floats:
        fitting = int(min(len(points), self._budget - self.evaluations))
        values: Floats = self._problem(points[:fitting])
        if fitting and values.min() < self.best_value:
            before = np.minimum.accumulate(np.append(self.best_value, values[:-1]))
            for row in np.flatnonzero(values < before).tolist():
                self._note(self.evaluations + row + 1, values[row], points[row])
        self.evaluations += fitting
        if fitting < len(points):
            self._finish()
        return values

    def _note(self, count: int, value: float, point: Floats) -> None:
        self.best_value, self.best_x = float(value), point.astype(np.float64)
        self._counts.append(count)
        self._values.append(self.best_value)

    def _finish(self) -> NoReturn:
        raise Finished(
            f"the run ended after {self.evaluations} evaluations: "
            "run the optimiser inside `with recorder:`, or check recorder.done"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        return isinstance(error, Finished)

    def __deepcopy__(self, memo: object) -> Self:
        """Libraries copy their objective. A true copy would count on its own."""
        return self

    def __reduce__(self) -> NoReturn:
        raise RfcError(
            "a recorder cannot count evaluations in another process: run the optimiser in one"
        )
