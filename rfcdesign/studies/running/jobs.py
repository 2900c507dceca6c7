"""One run of a study, as a worker does it."""

import pickle
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices_json import plain_json
from rfcdesign.studies.objectives.bounded import BoundedFunction
from rfcdesign.studies.optimisers.methods import METHODS
from rfcdesign.studies.optimisers.optimiser import Optimiser, optimise, recorder_for
from rfcdesign.studies.running.sampling import NoisyFunction, check_best_value
from rfcdesign.studies.running.time_limit import TimeIsUp, TimeLimit, call_within
from rfcdesign.studies.running.workers import Lost
from rfcdesign.studies.storage.records import FrontValues, RunRecord, Status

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
        reference = np.array(self.reference) if self.reference else None
        problem, optimiser = self.problem().replacing(reference=reference), self.optimiser()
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
            front=finite_rows(recorder.front) if self.reference else (),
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
        stored_end = stored.evaluations or 0
        end = min(stored_end, self.cut_at or self.budget)
        # A shortened run under noise makes no recommendation after its last evaluation.
        last = end - 1 if end < stored_end and self.problem().noisy else end
        counts, scores = _steps_until(stored, last)
        replayed_counts, replayed_scores = _steps_until(replay, last)
        if replay.evaluations != end or not np.array_equal(counts, replayed_counts):
            return False
        rounding = _ROUNDING * np.nanmax(np.abs(scores), initial=0)
        return bool(np.allclose(scores, replayed_scores, rtol=0, atol=rounding, equal_nan=True))


def _steps_until(run: RunRecord, last: int) -> Floats:
    """The numbers of the evaluations that changed the score, and the scores, as two rows."""
    steps = np.array(run.trace, dtype=float)
    return steps[:, steps[0] <= last]


def _describe(error: BaseException) -> str:
    """With its cause, since a library may wrap the error that explains the failure."""
    text = f"{type(error).__name__}: {error}"
    if isinstance(error, pickle.PicklingError):
        return (
            f"{text}. A pool of processes takes only functions from an imported module, and "
            "cannot call the objective: evaluate several points as one batch (N, n)"
        )
    return f"{text} ({error.__cause__})" if isinstance(error.__cause__, RfcError) else text


def finite_rows(values: Floats) -> FrontValues:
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
