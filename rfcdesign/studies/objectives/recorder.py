"""Counting an optimiser's evaluations, whichever responses it reads."""

import hashlib
import math
import mmap
import os
import threading
from collections import OrderedDict
from dataclasses import dataclass
from itertools import count
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, positive_number, whole_number
from rfcdesign.problems.points import as_points
from rfcdesign.problems.problem import Problem
from rfcdesign.studies.objectives.bounded import Bounds, Function, as_bounded, shaped
from rfcdesign.studies.objectives.incumbent import Incumbent, Trace, require_hypervolumes
from rfcdesign.studies.objectives.scales import refuse_penalty

_REMEMBERED = 100_000  # points, whose other responses can be read at no cost
# How often each constraint of a point can be read for free, until some new point is evaluated.
# With no limit, a search could go round old points and never spend its budget.
_READINGS = 10
_OBJECTIVES, _CONSTRAINTS = 0, 1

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


@dataclass(slots=True)
class _Evaluation:
    parts: tuple[Floats, Floats]  # the objectives and the constraints
    readings: list[int]  # how often each may still be read
    renewed: int  # the number of distinct points when its readings of constraints were granted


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
        self.problem = own = as_bounded(problem, bounds)
        self.variables, self.bounds, self.integrality = own.variables, own.bounds, own.integrality
        self.n_objectives, self.n_constraints = own.n_objectives, own.n_constraints
        if own.n_objectives > 1:
            require_hypervolumes()
        self.reference = own.reference_point()
        self.evaluations = self.failures = 0
        self._budget = math.inf if budget is None else whole_number("budget", budget, 1)
        self._stop_at = -math.inf if stop_at is None else finite_number("stop_at", stop_at)
        self._incumbent = Incumbent(own, self.reference)
        self._recent: OrderedDict[bytes, _Evaluation] = OrderedDict()
        self._distinct = 0
        self._penalties: Floats | None = None  # (c, k)
        if constraint_penalty is not None and own.n_constraints:
            weight = positive_number("constraint_penalty", constraint_penalty)
            for column in () if own.designed else own.responses.constraints:
                name = f"the constraint {own.responses.names[column]}"
                refuse_penalty(name, own.sample[:, column])
            sd = np.where(own.deviations() > 0, own.deviations(), 1.0)
            units = sd[own.responses.constraints, None]
            self._penalties = weight * sd[own.responses.objectives] / units
        self._lock = threading.Lock()
        self._process, self._thread = os.getpid(), threading.get_ident()
        self._mark = self._process << 32 | next(_SERIALS)

    @property
    def done(self) -> bool:
        """Whether the run has ended: the budget is spent, or `stop_at` is reached."""
        reached = self._incumbent.score <= self._stop_at
        return self.evaluations >= self._budget or reached or self.forked

    @property
    def best_value(self) -> float:
        """The least feasible value seen of a single objective, or infinity."""
        seen = self._incumbent.seen
        return float(seen[0, 0]) if seen.shape == (1, 1) else math.inf

    @property
    def best_x(self) -> Floats | None:
        """Its point (n,); for several objectives, the points (K, n) of `front`; or None."""
        points = np.array(self._incumbent.x)
        return None if not len(points) else points[0] if self.n_objectives == 1 else points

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
        if points.ndim == 1 and isinstance(self.problem.function, Problem):
            return self._evaluate_one(points)
        if self._penalties is None:
            return shaped(self._read(np.atleast_2d(points), _OBJECTIVES), points)
        with self._lock:
            f, g = self._evaluate(np.atleast_2d(points))
        return shaped(f + np.maximum(g, 0) @ self._penalties, points)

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
        rows = np.atleast_2d(points)
        g = self._read(rows, _CONSTRAINTS) if self.n_constraints else rows[:, :0]
        return g if points.ndim == 2 else np.asarray(g[0])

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
            f, g = self._evaluate(np.atleast_2d(points))
        return shaped(f, points), g if points.ndim == 2 else g[0]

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

    def _points(self, x: ArrayLike) -> Floats:
        if os.getpid() != self._process:
            _FORKED[0] = self._mark
            raise RfcError(_OTHER_PROCESS)
        return as_points(x, self.variables)

    def _read(self, points: Floats, part: int) -> Floats:
        """The objectives or the constraints. Only points with no reading left are evaluated."""
        with self._lock:
            if not self.n_constraints or not len(points):
                return self._evaluate(points)[part]
            keys = [hashlib.blake2b(row.tobytes(), digest_size=16).digest() for row in points]
            found: dict[int, Floats] = {}
            for row, key in enumerate(keys):
                if (known := self._recent.get(key)) and known.renewed < self._distinct:
                    known.readings[_CONSTRAINTS] = _READINGS * self.n_constraints
                    known.renewed = self._distinct
                if known and known.readings[part]:
                    known.readings[part] -= 1
                    found[row] = known.parts[part]
            if new := [row for row in range(len(keys)) if row not in found]:
                for row, f, g in zip(new, *self._evaluate(points[new]), strict=True):
                    known = self._recent.pop(keys[row], None)
                    unread = known.readings[_OBJECTIVES] if known else 0
                    readings = [unread + (part == _CONSTRAINTS), _READINGS * self.n_constraints]
                    self._distinct += known is None
                    self._recent[keys[row]] = _Evaluation((f, g), readings, self._distinct)
                    found[row] = (f, g)[part]
                while len(self._recent) > max(_REMEMBERED, len(points)):
                    self._recent.popitem(last=False)
            return np.array([found[row] for row in range(len(keys))])

    def _evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        if self.done:
            self._finish()
        fitting = points[: int(min(len(points), max(self._budget - self.evaluations, 0)))]
        try:
            f, g = self.problem.responses.split(self.problem.values(fitting))
        except RfcError as error:
            self._explain(error, fitting)
        self._incumbent.offer(self.evaluations, fitting, f, g)
        self.evaluations += len(fitting)
        self.failures += int(np.isinf(f[:, 0]).sum())
        if len(fitting) < len(points):
            self._finish()
        return f, g

    def _evaluate_one(self, point: Floats) -> float:
        """The same for one point of a `Problem`, where arrays would cost more than the value."""
        with self._lock:
            if self.done:
                self._finish()
            try:
                value: float = self.problem.function(point)
            except RfcError as error:
                self._explain(error, point)
            if value < self._incumbent.score:
                self._incumbent.offer(
                    self.evaluations, point[None], np.array([[value]]), point[None, :0]
                )
            self.evaluations += 1
            return value

    def _explain(self, error: RfcError, points: Floats) -> NoReturn:
        if np.array_equal(self.nearest(np.clip(points, *self.bounds.T)), points, equal_nan=True):
            raise error
        raise RfcError(f'{error}; or give the optimiser outside = "penalise"') from None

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
