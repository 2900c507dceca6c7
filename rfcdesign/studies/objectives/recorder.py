"""Counting an optimiser's evaluations, whichever responses it reads."""

import math
import mmap
import os
import threading
from itertools import count
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, positive_number, whole_number
from rfcdesign.problems.points import as_points
from rfcdesign.studies.objectives.bounded import (
    BoundedFunction,
    Bounds,
    Function,
    as_bounded,
    shaped,
)
from rfcdesign.studies.objectives.incumbent import Incumbent, Trace, require_hypervolumes
from rfcdesign.studies.objectives.readings import CONSTRAINTS, OBJECTIVES, Readings
from rfcdesign.studies.objectives.responses import Parts

_ARRAY, _FLOAT = np.ndarray, np.dtype(np.float64)

# Memory that forked processes share. A recorder that is called in one writes its mark here.
_FORKED = memoryview(mmap.mmap(-1, 8)).cast("Q")
_SERIALS = count(1)
_process = os.getpid()  # kept here, since asking the system in each call would be slow
_OTHER_PROCESS = (
    "a recorder cannot count evaluations in another process: let the optimiser evaluate in its "
    "own process, with several points as one batch (N, n)"
)


def _note_fork() -> None:
    global _process
    _process = os.getpid()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


class Finished(BaseException):
    """Ends a run from inside its objective. An optimiser's `except Exception` lets it pass."""


class _FinishedInThread(Finished, Exception):
    """A pool of threads hands on only an `Exception`, and would wait for ever after another."""


class Recorder:
    """An objective that counts its evaluations and keeps to a budget.

    Call it on one point (n,) or many (N, n). It returns the objective, or a row of several, and
    infinity where an evaluation failed. A call that asks for more than is left ends the `with`
    block of the recorder. Threads may share a recorder. A call from another process is an error,
    since it could not be counted.

    A run's score is the least feasible value, or for several objectives minus the hypervolume of
    the feasible points. Under noise it is the true score of the points that seemed best.

    Args:
        problem: A `Problem`, `System` or `Case`, or a plain function from points (N, n) to
            values (N,).
        bounds: For a plain function: pairs (low, high) of shape (n, 2), or variables as `design`
            takes them.
        budget: The most evaluations. Of a batch that does not fit, only the first rows are
            evaluated.
        stop_at: A score that ends the run once it is reached.
        constraint_penalty: A call then adds this many of the objective's standard deviations for
            each standard deviation by which a constraint is violated.

    Attributes:
        problem: What is evaluated.
        bounds: Shape (n, 2).
        integrality: Shape (n,): whether each variable takes only whole numbers.
        n_objectives: The number of objectives, k.
        n_constraints: The number of inequalities, c: one for each finite limit.
        reference: For several objectives, the point (k,) that hypervolumes are measured from.
        evaluations: The number of points evaluated so far.
        failures: How many of them failed.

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
        constraint_penalty: float | None = None,
    ) -> None:
        self.problem = bounded = as_bounded(problem, bounds)
        self.variables = bounded.variables
        self.bounds = bounded.bounds
        self.integrality = bounded.integrality
        self.n_objectives = bounded.n_objectives
        self.n_constraints = bounded.n_constraints
        if bounded.n_objectives > 1:
            require_hypervolumes()
        self.reference = bounded.reference_point()
        self.evaluations = self.failures = 0
        self._budget = math.inf if budget is None else whole_number("budget", budget, 1)
        self._stop_at = -math.inf if stop_at is None else finite_number("stop_at", stop_at)
        self._penalties = _penalties(bounded, constraint_penalty)
        self._incumbent = Incumbent(bounded, self.reference)
        self._readings = Readings(len(self.bounds), self.n_constraints)
        self._point_shape = (len(self.bounds),)
        # A designed function takes one point much faster than a batch of one.
        direct = bounded.designed is not None and bounded.weight is None
        self._gives_float = direct and not bounded.function.value_shape
        gives_row = direct and not self._gives_float
        self._call = bounded.function.__call__
        self._responses_at = self._call if gives_row else self._batch_of_one
        self._lock = threading.Lock()
        self._process, self._thread = _process, threading.get_ident()
        self._mark = self._process << 32 | next(_SERIALS)

    @property
    def done(self) -> bool:
        """Whether the run has ended: the budget is spent, or `stop_at` is reached."""
        return self.evaluations >= self._budget or self.forked

    @property
    def best_value(self) -> float:
        """The least feasible value seen of a single objective, or infinity."""
        seen = self._incumbent.seen
        return float(seen[0, 0]) if seen.shape == (1, 1) else math.inf

    @property
    def best_x(self) -> Floats | None:
        """Its point (n,); for several objectives, the points (K, n) of `front`; or None."""
        points = np.array(self._incumbent.x)
        if not len(points):
            return None
        return points[0] if self.n_objectives == 1 else points

    @property
    def front(self) -> Floats:
        """The true objectives (K, k) of the feasible points that no other was seen to beat."""
        return self._incumbent.true.copy()

    @property
    def violation(self) -> float:
        """How near the run came to its limits: 0 once a point is feasible, infinity before any.

        It is the least sum, over a point's constraints, of the amounts by which they are violated.
        In a study each is measured in its standard deviations.
        """
        return self._incumbent.violation()

    @property
    def forked(self) -> bool:
        """Whether a forked process has tried to evaluate a point, which fails the run."""
        return _FORKED[0] == self._mark

    @property
    def trace(self) -> Trace:
        """Each new score so far: the numbers of their `evaluations`, and their `values`."""
        return self._incumbent.trace

    def first_hit(self, value: float) -> int | None:
        """When a score was reached, and kept from then on.

        Args:
            value: The score to reach or undercut.

        Returns:
            The number of the first evaluation that did, from 1, or None. Rows count in order.

        Examples:
            >>> from rfcdesign.studies import Recorder
            >>> objective = Recorder(lambda x: x[:, 0], [(0, 10)])
            >>> values = objective([[7], [4], [1]])
            >>> objective.first_hit(5), objective.first_hit(0)
            (2, None)
        """
        return self.trace.first_hit(value)

    def best_at(self, evaluations: int) -> float:
        """The result at a fixed budget.

        Args:
            evaluations: How many evaluations count, from the first.

        Returns:
            The score after them.

        Examples:
            >>> from rfcdesign.studies import Recorder
            >>> objective = Recorder(lambda x: x[:, 0], [(0, 10)])
            >>> values = objective([[7], [4], [1]])
            >>> objective.best_at(2)
            4.0
        """
        return self.trace.best(evaluations)

    def nearest(self, x: ArrayLike) -> Floats:
        """Round each discrete variable to its nearest level.

        Args:
            x: One point (n,), or points (N, n).

        Returns:
            A copy in the same shape.

        Examples:
            >>> from rfcdesign.studies import Recorder
            >>> whole = {"distribution": "integer", "low": 0, "high": 9}
            >>> Recorder(lambda x: x[:, 0], [whole, (0, 9)]).nearest([2.7, 2.7]).tolist()
            [3.0, 2.7]
        """
        return self.variables.nearest(as_points(x, self.variables))

    def stop(self) -> None:
        """End the run, as if the budget were spent.

        Examples:
            >>> from rfcdesign.studies import Recorder
            >>> objective = Recorder(lambda x: x[:, 0], [(0, 10)])
            >>> objective.stop()
            >>> objective.done
            True
        """
        self._budget = 0

    def __call__(self, x: ArrayLike) -> Any:
        """Evaluate points, and count them.

        Args:
            x: One point (n,), or points (N, n).

        Returns:
            A float or an array (N,); for several objectives, shape (k,) or (N, k).

        Examples:
            >>> from rfcdesign.studies import Recorder
            >>> objective = Recorder(lambda x: x[:, 0], [(0, 10)])
            >>> objective([[7], [4]]).tolist(), objective.evaluations
            ([7.0, 4.0], 2)
        """
        points = self._points(x)
        with self._lock:
            if points.ndim == 1 and self._gives_float:
                return self._evaluate_float(points)
            if self._penalties is not None:
                _, (f, g) = self._evaluate(np.atleast_2d(points))
                return shaped(f + np.maximum(g, 0) @ self._penalties, points)
            if points.ndim == 2:
                return shaped(self._read(points, OBJECTIVES), points)
            objectives = self._read_point(points, OBJECTIVES)
            return objectives[0] if self.n_objectives == 1 else np.array(objectives)

    def constraints(self, x: ArrayLike) -> Floats:
        """The inequalities, which are all at most 0 just where a point is feasible.

        Reading a point's objectives and its constraints, in either order, is one evaluation.

        Args:
            x: One point (n,), or points (N, n).

        Returns:
            Shape (c,) or (N, c): for each limit in turn, `low - value` or `value - high`.

        Examples:
            >>> import rfcdesign as rfc
            >>> from rfcdesign.studies import Case, Recorder
            >>> case = Case(lambda x: (x[:, 0], 3 - x[:, 0]), [(0, 9)], constraints=1)
            >>> objective = Recorder(case)
            >>> objective.constraints([1]), objective([1]), objective.evaluations
            (array([2.]), 1.0, 1)
        """
        points = self._points(x)
        if not self.n_constraints:
            return points[..., :0]
        with self._lock:
            if points.ndim == 2:
                return self._read(points, CONSTRAINTS)
            return np.array(self._read_point(points, CONSTRAINTS))

    def evaluate(self, x: ArrayLike) -> tuple[Any, Floats]:
        """The objectives and the constraints together. Each point is a new evaluation.

        Args:
            x: One point (n,), or points (N, n).

        Returns:
            What a call returns, without any penalty, and what `constraints` returns.

        Examples:
            >>> from rfcdesign.studies import Case, Recorder
            >>> case = Case(lambda x: (x[:, 0], 3 - x[:, 0]), [(0, 9)], constraints=1)
            >>> Recorder(case).evaluate([4])
            (4.0, array([-1.]))
        """
        points = self._points(x)
        with self._lock:
            if points.ndim == 2:
                _, (f, g) = self._evaluate(points)
                return shaped(f, points), g
            _, (objectives, constraints) = self._evaluate_point(points)
        value = objectives[0] if self.n_objectives == 1 else np.array(objectives)
        return value, np.array(constraints)

    def recommend(self, x: ArrayLike) -> None:
        """Under noise, be scored on this from now on, and not on what seemed best.

        It costs no evaluation and tells nothing. Without noise it has no effect.

        Args:
            x: One point (n,); for several objectives, also points (K, n).

        Examples:
            >>> import rfcdesign as rfc
            >>> from rfcdesign.studies import Recorder
            >>> problem = rfc.design({"x1": 1})
            >>> objective = Recorder(problem.noisy(0.5))
            >>> objective.recommend([0.3])
            >>> objective.best_at(1) == problem([0.3])
            True
        """
        points = np.atleast_2d(self._points(x))
        if not len(points) or (len(points) > 1 and self.n_objectives == 1):
            raise RfcError(f"{len(points)} points are recommended: give one")
        if self.problem.noisy:
            with self._lock:
                self._incumbent.recommend(max(self.evaluations, 1), points)
                self._stop_if_reached()

    def _points(self, x: ArrayLike) -> Floats:
        if _process != self._process:
            _FORKED[0] = self._mark
            raise RfcError(_OTHER_PROCESS)
        if type(x) is _ARRAY and x.shape == self._point_shape and x.dtype is _FLOAT:
            return x
        return as_points(x, self.variables)

    def _read(self, points: Floats, part: int) -> Floats:
        """The objectives or the constraints. Only points with no free reading are evaluated."""
        if not self.n_constraints or not len(points):
            return self._evaluate(points)[1][part]
        self._readings.make_room(len(points))
        keys = [point.tobytes() for point in points]
        rows = [self._readings.read(key, part) for key in keys]
        if new := [place for place, row in enumerate(rows) if row is None]:
            values, _ = self._evaluate(points[new])
            for place, row in zip(new, values, strict=True):
                self._readings.add(keys[place], row, part)
                rows[place] = row
        return self.problem.responses.split(np.array(rows))[part]

    def _evaluate(self, points: Floats) -> tuple[Floats, tuple[Floats, Floats]]:
        """The responses, and the objectives and constraints that follow from them."""
        if self.done:
            self._finish()
        fitting = points[: int(min(len(points), max(self._budget - self.evaluations, 0)))]
        try:
            values = self.problem.values(fitting)
        except RfcError as error:
            self._explain(error, fitting)
        f, g = self.problem.responses.split(values)
        self._offer(fitting, f, g)
        self.evaluations += len(fitting)
        self.failures += int(np.isinf(f[:, 0]).sum())
        if len(fitting) < len(points):
            self._finish()
        return values, (f, g)

    # The next three methods do the same for one point in Python's floats, since operations on
    # arrays would cost many times as much as a designed function does.

    def _read_point(self, point: Floats, part: int) -> list[float]:
        if not self.n_constraints:
            return self._evaluate_point(point)[1][part]
        key = point.tobytes()
        if (values := self._readings.read(key, part)) is not None:
            return self.problem.responses.split_point(values)[part]
        values, parts = self._evaluate_point(point)
        self._readings.add(key, values, part)
        return parts[part]

    def _evaluate_point(self, point: Floats) -> tuple[Floats, Parts]:
        if self.evaluations >= self._budget:
            self._finish()
        try:
            values = self._responses_at(point)
        except RfcError as error:
            self._explain(error, point)
        f, g = parts = self.problem.responses.split_point(values)
        if self._incumbent.may_change(f, g):
            self._offer(point[None], np.array([f]), np.array([g]))
        self.evaluations += 1
        if f[0] == math.inf:
            self.failures += 1
        return values, parts

    def _evaluate_float(self, point: Floats) -> float:
        """Of a designed problem, whose one response never fails."""
        if self.evaluations >= self._budget:
            self._finish()
        try:
            value: float = self._call(point)
        except RfcError as error:
            self._explain(error, point)
        if value < self._incumbent.value_to_beat:
            self._offer(point[None], np.array([[value]]), point[None, :0])
        self.evaluations += 1
        return value

    def _batch_of_one(self, point: Floats) -> Any:
        return self.problem.values(point[None])[0]

    def _offer(self, points: Floats, f: Floats, g: Floats) -> None:
        self._incumbent.offer(self.evaluations, points, f, g)
        self._stop_if_reached()

    def _stop_if_reached(self) -> None:
        if self._incumbent.score <= self._stop_at:
            self.stop()

    def _explain(self, error: RfcError, points: Floats) -> NoReturn:
        if np.array_equal(self.nearest(np.clip(points, *self.bounds.T)), points, equal_nan=True):
            raise error
        raise RfcError(f'{error}; or give the optimiser outside = "penalise"') from None

    def _finish(self) -> NoReturn:
        kind = Finished if threading.get_ident() == self._thread else _FinishedInThread
        raise kind(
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


def _penalties(problem: BoundedFunction, weight: float | None) -> Floats | None:
    """For each constraint and objective (c, k), what a violation of 1 adds to the objective."""
    if weight is None or not problem.n_constraints:
        return None
    weight = positive_number("constraint_penalty", weight)
    objective_sd = problem.deviations(problem.responses.objectives)
    constraint_sd = problem.deviations(problem.responses.constraints)
    objective_sd[objective_sd == 0] = constraint_sd[constraint_sd == 0] = 1.0
    return weight * objective_sd / constraint_sd[:, None]
