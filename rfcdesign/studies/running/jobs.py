"""What a worker does: one run, or one search for an optimum."""

import copy
import math
import pickle
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices_json import plain_json
from rfcdesign.problems.systems.front import hypervolume
from rfcdesign.problems.systems.system import System
from rfcdesign.studies.objectives.bounded import BoundedFunction
from rfcdesign.studies.optimisers.methods import METHODS
from rfcdesign.studies.optimisers.optimiser import Optimiser, optimise, recorder_for
from rfcdesign.studies.running.sampling import NoisyFunction, check_best_value
from rfcdesign.studies.running.time_limit import TimeIsUp, TimeLimit, call_within
from rfcdesign.studies.running.workers import Lost
from rfcdesign.studies.storage.records import FrontValues, KnownOptimum, RunRecord, Status

_LONGEST_ERROR = 400
_ROUNDING = 1e-9  # of a trace's largest value


@dataclass(frozen=True)
class RunJob:
    """One run. With `cut_at`, it is ended after so many evaluations, whatever its budget."""

    problem: Callable[[], BoundedFunction]
    optimiser: Callable[[], Optimiser]
    name: str
    seed: int
    budget: int
    stop_at: float | None
    time_limit: TimeLimit
    code: str
    reference: tuple[float, ...] = ()
    cut_at: int | None = None

    def __call__(self) -> RunRecord:
        problem, optimiser = copy.copy(self.problem()), self.optimiser()
        problem.reference = np.array(self.reference) if self.reference else None
        _warm_up(problem, optimiser)
        budget = self.cut_at or self.budget
        recorder = recorder_for(optimiser, problem, budget, self.seed, self.stop_at)

        def run() -> None:
            try:
                optimise(optimiser, recorder, self.budget, self.seed)
            finally:  # the values of a failed run count too
                if problem.runs_user_code and not isinstance(sys.exception(), KeyboardInterrupt):
                    check_best_value(recorder, self.name)

        status: Status = "ok"
        cause = ""
        try:
            with _seeded_global_generators(self.seed):
                call_within(self.time_limit, recorder, run)
        except (KeyboardInterrupt, NoisyFunction):
            raise
        except TimeIsUp:
            status, cause = "timeout", self.time_limit.cause
        except BaseException as error:
            status, cause = "error", _describe(error)[:_LONGEST_ERROR]
        trace = recorder.trace
        return RunRecord(
            seed=self.seed,
            status=status,
            error=cause,
            evaluations=recorder.evaluations,
            trace=(tuple(trace.evaluations), tuple(map(plain_json, trace.values))),
            failures=recorder.failures,
            violation=plain_json(recorder.violation),
            front=_rows(recorder.front) if self.reference else (),
            code=self.code,
        )

    def record(self, outcome: RunRecord | Lost) -> RunRecord:
        """The record of the run, also if its process was lost."""
        if isinstance(outcome, RunRecord):
            return outcome
        return RunRecord(
            seed=self.seed,
            status="timeout" if outcome is Lost.HUNG else "killed",
            error=self.time_limit.cause if outcome is Lost.HUNG else outcome.value,
            evaluations=None,
            trace=((), ()),
        )

    def reproduces(self, stored: RunRecord, replay: RunRecord | Lost) -> bool:
        """Whether this job's outcome is the stored run over again, as far as it goes."""
        if isinstance(replay, Lost) or not replay.ok:
            return False
        end = min(stored.evaluations or 0, self.cut_at or self.budget)
        # A recommendation after the last evaluation of a shortened run would not be made.
        last = end - (end < (stored.evaluations or 0) and self.problem().noisy)
        steps = [np.array(run.trace, dtype=float) for run in (stored, replay)]
        ours, theirs = (own[:, own[0] <= last] for own in steps)
        if replay.evaluations != end or not np.array_equal(ours[0], theirs[0]):
            return False
        size = np.nanmax(np.abs(ours[1]), initial=0)
        return bool(np.allclose(ours[1], theirs[1], 0, _ROUNDING * size, equal_nan=True))


def find_optimum(unpack: Callable[[], BoundedFunction], name: str) -> KnownOptimum:
    """Of a designed problem or system."""
    problem = unpack()
    designed = problem.designed
    assert designed is not None
    if isinstance(designed, System) and problem.n_objectives > 1:
        try:
            front = designed.front()
        except RfcError as error:
            raise RfcError(f"{name}: {error}") from error
        reference, (low, high) = front.reference, front.hypervolume
        if problem.reference is not None:  # for which there is no bound
            reference = problem.reference
            low, high = hypervolume(front.values, reference), math.inf
            if not low:
                raise unreached_reference(name, reference.tolist(), front.values)
        return KnownOptimum(
            optimum=-low,
            lower_bound=plain_json(-high),
            certified=True,  # as far as the bound is near enough
            reference=tuple(reference.tolist()),
            front=_rows(front.values),
        )
    found = designed.optimum()
    if found.lower_bound == math.inf:
        raise RfcError(f"the limits of {name} leave no feasible point: widen them")
    return KnownOptimum(
        optimum=plain_json(found.value),
        lower_bound=plain_json(found.lower_bound),
        certified=bool(found.certified),
    )


def unreached_reference(name: str, reference: Sequence[float], front: ArrayLike) -> RfcError:
    """The error for a reference point from which every hypervolume is 0."""
    least, most = (
        ", ".join(f"{value:.3g}" for value in end(front, axis=0)) for end in (np.min, np.max)
    )
    return RfcError(
        f"no point dominates the reference {list(reference)} of {name}, so every hypervolume is "
        f"0. The best points known lie between [{least}] and [{most}]: give a reference above "
        "them. All objectives are minimised, so one to maximise needs a minus sign"
    )


def _describe(error: BaseException) -> str:
    """With its cause, since a library may wrap the error that explains the failure."""
    text = f"{type(error).__name__}: {error}"
    if isinstance(error, pickle.PicklingError):
        return (
            f"{text}. A pool of processes takes only functions from an imported module, and "
            "cannot call the objective: evaluate several points as one batch (N, n)"
        )
    return f"{text} ({error.__cause__})" if isinstance(error.__cause__, RfcError) else text


def _rows(values: Floats) -> FrontValues:
    return tuple(map(tuple, values[np.isfinite(values).all(axis=1)].tolist()))


def _warm_up(problem: BoundedFunction, optimiser: Optimiser) -> None:
    """Load libraries and kernels, which must not count against the time of a worker's first run."""
    if isinstance(optimiser.method, str):
        import_module(METHODS[optimiser.method].library)
    if problem.designed and not problem.runs_user_code:
        corner = problem.bounds[:, 0].copy()
        problem.designed(corner)
        problem.designed(corner[None])


@contextmanager
def _seeded_global_generators(seed: int) -> Iterator[None]:
    """Users' optimisers often draw on these. Seeded, such a run does not depend on earlier ones."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
