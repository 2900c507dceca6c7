"""Running the optimisers on a problem, or on what stands in for it, and keeping the results."""

import json
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

import rfcdesign as rfc
from rfcdesign.studies import Case, Optimiser

from . import problems
from .gaussian_process import gaussian_process

# COBYQA is left out to save time: it is slower still than COBYLA, which takes half of the total.
OPTIMISERS = (
    Optimiser("slsqp", step=1e-6, name="SQP, step 1e-6"),
    Optimiser("slsqp", step=1e-3, name="SQP, step 0.001"),
    Optimiser("slsqp", step=0.05, name="SQP, step 0.05"),
    Optimiser("cobyla", name="COBYLA"),
    Optimiser("cma-es", name="CMA-ES"),
    Optimiser("cma-es", sigma=0.1, name="CMA-ES, sigma 0.1"),
    Optimiser("de", popsize=2, updating="deferred", name="DE, best1bin"),
    Optimiser("de", popsize=5, strategy="rand1bin", updating="deferred", name="DE, rand1bin"),
    Optimiser("ga", population=20, constraint_penalty=10, name="GA"),
    Optimiser("nelder-mead", constraint_penalty=10, name="Nelder-Mead"),
    Optimiser("dual-annealing", constraint_penalty=10, name="dual annealing"),
    Optimiser("random-search", name="random search"),
)


@dataclass(frozen=True)
class Trial:
    """Each optimiser, run `rounds` times with `budget` evaluations per input.

    The `arm` says on what: the instances of `represent` ("represented"), a Gaussian process per
    output ("process"), or else the problem itself. Every arm has its own seeds.
    """

    arm: str
    problem: str
    rounds: int
    budget: int

    def path(self, folder):
        return Path(folder, self.arm, f"{self.problem}_{self.rounds}x{self.budget}.json")

    def load(self, folder):
        result = json.loads(self.path(folder).read_text())
        if result["optimisers"] != [optimiser.name for optimiser in OPTIMISERS]:
            raise SystemExit(f"{self.path(folder)} is of other optimisers: use a new folder")
        return result


def as_case(simulator):
    if not simulator.limits:
        return Case(simulator.function, simulator.variables)
    roles = {"objectives": simulator.objective, "constraints": simulator.limits}
    return Case(simulator.function, simulator.variables, **roles)


def represent(simulator):
    points, outputs = simulator.planned_runs()
    options = {"variables": simulator.variables, "failed": []}
    if not simulator.limits:
        return rfc.represent(points, outputs[:, 0], **options)
    columns = dict(zip(simulator.outputs, outputs.T, strict=True))
    return rfc.represent(points, columns, constraints=simulator.limits, **options)


def surrogate(simulator):
    points, outputs = simulator.planned_runs()
    means = [gaussian_process(points, column) for column in outputs.T]
    return replace(simulator, function=lambda x: np.column_stack([mean(x) for mean in means]))


def gaps(case, budget, seeds):
    """How far each optimiser ends above the best of them, in the objective's standard deviations.

    The gap is infinite for one that found no feasible point.
    """
    runs = [
        optimiser.run(case, budget=budget * case.dimension, seed=int(seed))
        for optimiser, seed in zip(OPTIMISERS, seeds, strict=True)
    ]
    best = np.array([run.best_value for run in runs])
    least = best.min() if np.isfinite(best).any() else 0.0
    return (best - least) / runs[0].problem.deviations([0])[0]


def run_trial(trial):
    """The gaps of each round and, for `represent`, what it says of its own fit."""
    start, simulator = time.process_time(), problems.simulator(trial.problem)
    result = {"optimisers": [optimiser.name for optimiser in OPTIMISERS]}
    if trial.arm == "represented":
        like = represent(simulator)
        cases = [Case(like.instance(number + 1)) for number in range(trial.rounds)]
        outputs = [like[name] for name in like.responses] if simulator.limits else [like]
        result["least_q2"] = min(output.fit.q2 for output in outputs)
        result["trust"] = asdict(like.trust)
    elif trial.arm == "process":
        cases = [as_case(surrogate(simulator))] * trial.rounds
    else:
        cases = [as_case(simulator)] * trial.rounds
    rng = np.random.default_rng(list(f"{trial.problem}, {trial.arm}".encode()))
    result["gaps"] = [
        gaps(case, trial.budget, rng.integers(2**31, size=len(OPTIMISERS))).tolist()
        for case in cases
    ]
    result["cpu_seconds"] = time.process_time() - start
    return result


def run_and_keep(trial, folder):
    result, path = run_trial(trial), trial.path(folder)
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    unfinished.write_text(json.dumps(result))
    unfinished.replace(path)
    return f"{trial.problem}, {trial.arm}: {result['cpu_seconds']:.0f} s of CPU"


def run_missing(trials, folder, workers):
    """Run the trials that the folder lacks, the largest first. Yields a line as each one ends."""
    missing = [trial for trial in dict.fromkeys(trials) if not trial.path(folder).exists()]
    missing.sort(key=lambda trial: -len(problems.simulator(trial.problem).bounds))
    pool = Parallel(workers, batch_size=1, return_as="generator_unordered")
    yield from pool(delayed(run_and_keep)(trial, folder) for trial in missing)
