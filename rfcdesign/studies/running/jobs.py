"""What a worker does: one run, or one search for an optimum."""

import math
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from rfcdesign.problems.problem import Problem
from rfcdesign.studies.objectives.bounded import Bounded, variables_of
from rfcdesign.studies.optimisers.methods import METHODS
from rfcdesign.studies.optimisers.optimiser import Optimiser, optimise, recorder_for
from rfcdesign.studies.running.sampling import NoisyFunction, check_best_value, runs_user_code
from rfcdesign.studies.running.time_limit import TimeIsUp, TimeLimit, call_within
from rfcdesign.studies.running.workers import Lost
from rfcdesign.studies.storage.records import KnownOptimum, RunRecord, Status

_LONGEST_ERROR = 400
_ROUNDING = 1e-9  # of a trace's largest value


@dataclass(frozen=True)
class RunJob:
    """One run. With `cut_at`, it is ended after so many evaluations, whatever its budget."""

    problem: Callable[[], Bounded]
    optimiser: Callable[[], Optimiser]
    name: str
    seed: int
    budget: int
    stop_at: float | None
    time_limit: TimeLimit
    code: str
    cut_at: int | None = None

    def __call__(self) -> RunRecord:
        problem, optimiser = self.problem(), self.optimiser()
        _warm_up(problem, optimiser)
        recorder = recorder_for(optimiser, problem, self.cut_at or self.budget, self.stop_at)

        def run() -> None:
            optimise(optimiser, recorder, self.budget, self.seed)
            if runs_user_code(problem):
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
            status, cause = "error", f"{type(error).__name__}: {error}"[:_LONGEST_ERROR]
        trace = recorder.trace
        return RunRecord(
            seed=self.seed,
            status=status,
            error=cause,
            evaluations=recorder.evaluations,
            trace=(tuple(trace.evaluations), tuple(trace.values)),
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
        counts = tuple(count for count in stored.trace[0] if count <= end)
        values = np.array(stored.trace[1][: len(counts)])
        return (replay.evaluations, replay.trace[0]) == (end, counts) and bool(
            np.allclose(replay.trace[1], values, rtol=0, atol=_ROUNDING * abs(values).max())
        )


def find_optimum(problem: Problem) -> KnownOptimum:
    found = problem.optimum()
    bound = found.lower_bound if math.isfinite(found.lower_bound) else None
    return KnownOptimum(optimum=found.value, lower_bound=bound, certified=bool(found.certified))


def _warm_up(problem: Bounded, optimiser: Optimiser) -> None:
    """Load libraries and kernels, which must not count against the time of a worker's first run."""
    if isinstance(optimiser.method, str):
        import_module(METHODS[optimiser.method].library)
    if not runs_user_code(problem):
        corner = variables_of(problem).bounds[:, 0].copy()
        problem(corner)
        problem(corner[None])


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
