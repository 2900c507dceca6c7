"""Running a study: every optimiser on every problem, each finished run stored at once."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, nullcontext
from dataclasses import fields
from functools import partial
from importlib.metadata import version
from itertools import compress, product
from typing import Any

from rfcdesign.core import streams
from rfcdesign.core.errors import RfcError, unknown
from rfcdesign.core.progress import task
from rfcdesign.files.access import PathLike
from rfcdesign.problems.definition import Optimum
from rfcdesign.problems.problem import Problem
from rfcdesign.reports.bars import progress_bars
from rfcdesign.studies.fingerprints import code_digest, digest
from rfcdesign.studies.objectives.cases import Case, as_cases
from rfcdesign.studies.objectives.recorder import Trace
from rfcdesign.studies.optimisers.methods import METHODS
from rfcdesign.studies.optimisers.optimiser import Optimiser
from rfcdesign.studies.planning.plan import Plan, Settings, as_optimisers
from rfcdesign.studies.planning.study_file import read_study
from rfcdesign.studies.results.results import Results
from rfcdesign.studies.results.run_table import is_certified, is_refuted
from rfcdesign.studies.running.executors import Execute, Job, Parcel, executor
from rfcdesign.studies.storage.folder import Record, Store

_KILLED: Record = {
    "status": "killed",
    "error": "its process died",
    "evaluations": None,
    "trace": [[], []],
}
_LONGEST_ERROR = 300


def study(
    problems: Any,
    optimisers: Any = None,
    *,
    out: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> Results:
    """Run optimisers on problems, and count their evaluations to targets above the optimum.

    problems: the path of a study file; or `Problem`s and `Case`s, as a list or as a mapping from
        a name to one or to a list of its instances.
    optimisers: a list of built-in names, `Optimiser`s, pairs (name, options) or functions.
    out: the folder for the results. A study that is run into it again resumes.
    workers: local processes. The default is one per core, and 0 runs all in this process.
    scheduler: the address of a Dask scheduler, in place of `workers`.
    progress: whether a long study shows its progress and time left, on standard error.

    The settings, which replace those of a study file:
    budget or budget_per_variable: the most evaluations in one run.
    targets: distances above the optimum. A run ends at the least. With none, all use their budget.
    unit: of the targets: "sd", each problem's standard deviation, or "absolute".
    repeats: runs per instance and optimiser.
    seed: with a run's labels, it gives the run's own seed.
    """
    known = [field.name for field in fields(Settings)]
    for key in settings.keys() - known:
        raise unknown("setting", key, known)
    store = Store(out)
    with progress_bars() if progress else nullcontext(), executor(workers, scheduler) as execute:
        if not isinstance(problems, str | os.PathLike):
            checked = Settings(**settings)
            plan = Plan(as_cases(problems), as_optimisers(optimisers), checked)
        elif optimisers is None:
            plan = read_study(problems, **settings)
        else:
            raise RfcError("a study file names its own optimisers: leave optimisers out")
        reused = _carry_out(plan, store, execute, travels=workers != 0)
    results = Results(store, reused)
    if out is not None:
        results.write_tables(out)
    return results


def _carry_out(plan: Plan, store: Store, execute: Execute, travels: bool) -> int:
    """Do the runs that the store lacks, and give the number that it had."""
    settings = plan.settings
    problems = [_problem_record(case, settings) for case in plan.cases]
    methods = [_optimiser_record(optimiser) for optimiser in plan.optimisers]
    cases = [Parcel(case.problem, f"the problem {case.name}", travels) for case in plan.cases]
    optimisers = [Parcel(one, f"the optimiser {one.name}", travels) for one in plan.optimisers]
    store.claim()
    if travels:
        users = [not case.is_built_in for case in plan.cases]
        users += [callable(optimiser.method) for optimiser in plan.optimisers]
        sent = zip(problems + methods, cases + optimisers, strict=True)
        _add_workers_code(list(compress(sent, users)), execute)
    if settings.targets:
        _add_optima(plan, problems, cases, store, execute)
    content = {"settings": vars(settings), "problems": problems, "optimisers": methods}
    had = {key for key, record in store.records.items() if record["status"] == "ok"}
    tried = set(had)
    while True:
        runs = [
            list(_runs(problem, case, zip(methods, optimisers, strict=True), settings))
            for problem, case in zip(problems, cases, strict=True)
        ]
        keys = [key for own in runs for key, _ in own]
        jobs = {key: job for own in runs for key, job in own if key not in tried}
        store.begin(content | {"runs": keys}, complete=not jobs)
        _gather("Running optimisers", jobs, store, execute)
        tried.update(jobs)
        refuted = False
        for problem, own in zip(problems, runs, strict=True):
            best = min(Trace(*store.records[key]["trace"]).best() for key, _ in own)
            if settings.targets and is_refuted(problem, best, settings.targets):
                # Its runs stopped too soon, at a false optimum. They are done again, to the end.
                problem |= {"lower_bound": None, "certified": False}
                refuted = True
        if not refuted:
            return sum(key in had for key in keys)


def _add_workers_code(sent: list[tuple[Record, Parcel]], execute: Execute) -> None:
    """Workers import a user's modules themselves, and may find other code than is loaded here."""
    with closing(execute([partial(_code, parcel) for _, parcel in sent])) as finished:
        for number, there in finished:
            record, parcel = sent[number]
            if there != _code(parcel):
                record["fingerprint"] = digest(record["fingerprint"], there)


def _code(parcel: Parcel) -> str:
    return code_digest(parcel.opened())


def _runs(
    problem: Record, case: Parcel, optimisers: Iterable[tuple[Record, Parcel]], settings: Settings
) -> Iterator[tuple[str, tuple[Job, Record]]]:
    """Each run on one problem: its key, its job, and its record in case its process dies."""
    labels = [str(problem[key]) for key in ("problem", "dimension", "value", "instance")]
    for (method, optimiser), repeat in product(optimisers, range(1, settings.repeats + 1)):
        drawn = streams.derive(settings.seed, "run", *labels, method["name"], repeat)
        seed = 1 + drawn % (2**31 - 1)  # every library takes that, and none reads it as "no seed"
        terms = seed, problem["budget"], _stop_at(problem, settings)
        key = digest(problem["fingerprint"], method["fingerprint"], *terms)
        yield key, (partial(_run, case, optimiser, *terms), {"seed": seed} | _KILLED)


def _gather(
    description: str, jobs: Mapping[str, tuple[Job, Record]], store: Store, execute: Execute
) -> None:
    """Store each job's record under its key, or the record beside it if its process dies."""
    # In the order of the keys, slow and quick jobs mix, and the time left can be foretold.
    keys = sorted(jobs)
    with (
        task(description, len(keys)) as advance,
        closing(execute([jobs[key][0] for key in keys])) as finished,
    ):
        for number, record in finished:
            store.add(keys[number], record or jobs[keys[number]][1])
            advance(1)


def _problem_record(case: Case, settings: Settings) -> Record:
    needs_sd = settings.targets and settings.unit == "sd"
    return case.labels | {
        "fingerprint": case.fingerprint(),
        "budget": settings.budget_for(case.dimension),
        "scale": case.standard_deviation() if needs_sd else 1.0,
        "optimum": case.optimum,
        "lower_bound": case.optimum,
        "certified": case.optimum is not None,
    }


def _optimiser_record(optimiser: Optimiser) -> Record:
    method = optimiser.method
    libraries = {"rfcdesign", "numpy", *([METHODS[method][1]] if isinstance(method, str) else [])}
    versions = {library: version(library) for library in sorted(libraries)}
    return {
        "name": optimiser.name,
        "method": method if isinstance(method, str) else "function",
        "options": {key: f"{value!r:.200}" for key, value in optimiser.options.items()},
        "versions": versions,
        "fingerprint": digest(
            code_digest((method, optimiser.options)), optimiser.outside, versions
        ),
    }


def _add_optima(
    plan: Plan, problems: list[Record], cases: list[Parcel], store: Store, execute: Execute
) -> None:
    release = version("rfcdesign")
    wanted = []
    for case, problem, parcel in zip(plan.cases, problems, cases, strict=True):
        if isinstance(case.problem, Problem):
            if stored := case.problem.definition.optimum:
                problem |= _optimum_record(stored)
            else:
                wanted.append((digest("optimum", problem["fingerprint"], release), problem, parcel))
    jobs: dict[str, tuple[Job, Record]] = {
        key: (partial(_optimum, parcel), {"status": "killed"})
        for key, _, parcel in wanted
        if store.records.get(key, {}).get("status") != "ok"
    }
    _gather("Finding optima", jobs, store, execute)
    for key, problem, _ in wanted:
        if store.records[key]["status"] != "ok":
            raise RfcError(
                f"the process that sought the optimum of {problem['problem']} died: "
                "run the study again, with fewer workers if memory is short"
            )
        problem |= store.records[key]["found"]


def _stop_at(problem: Record, settings: Settings) -> float | None:
    """A value that meets every target, wherever above its lower bound the optimum lies."""
    if not settings.targets or problem["lower_bound"] is None:
        return None
    distance = settings.targets[-1] * problem["scale"]
    return float(
        problem["optimum" if is_certified(problem, distance) else "lower_bound"] + distance
    )


def _optimum(case: Parcel) -> Record:
    return {"status": "ok", "found": _optimum_record(case.opened().optimum())}


def _optimum_record(found: Optimum) -> Record:
    bound = float(found.lower_bound) if math.isfinite(found.lower_bound) else None
    return {"optimum": float(found.value), "lower_bound": bound, "certified": bool(found.certified)}


def _run(case: Parcel, parcel: Parcel, seed: int, budget: int, stop_at: float | None) -> Record:
    optimiser = parcel.opened()
    recorder = optimiser.recorder(case.opened(), None, budget=budget, stop_at=stop_at)
    outcome = {"status": "ok", "error": ""}
    try:
        optimiser.drive(recorder, budget, seed)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        outcome = {"status": "error", "error": f"{type(error).__name__}: {error}"[:_LONGEST_ERROR]}
        if (
            isinstance(error, RfcError)
            and "its bounds" in str(error)
            and optimiser.outside == "error"
        ):
            outcome["error"] += '; or give the optimiser outside = "penalise"'
    trace = [recorder.trace.evaluations, recorder.trace.values]
    return {"seed": seed} | outcome | {"evaluations": recorder.evaluations, "trace": trace}
