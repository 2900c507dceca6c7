"""`study`, the entry to running optimisers on problems."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Literal, TypedDict, Unpack, get_args

from rfcdesign.core.errors import RfcError, one_of, unknown
from rfcdesign.core.progress import shown
from rfcdesign.files.access import PathLike
from rfcdesign.studies.objectives.cases import Problems, as_cases
from rfcdesign.studies.optimisers.optimiser import Optimisers, as_optimisers
from rfcdesign.studies.planning.plan import Plan
from rfcdesign.studies.planning.settings import Settings, as_settings
from rfcdesign.studies.planning.study_file import read_study
from rfcdesign.studies.results.results import Results, table_files
from rfcdesign.studies.running.executors import start_workers
from rfcdesign.studies.running.resume import Changed
from rfcdesign.studies.running.runner import carry_out
from rfcdesign.studies.running.schedule import Schedule
from rfcdesign.studies.storage.folder import Store, open_for_writing, stored_targets


class SettingKeywords(TypedDict, total=False):
    budget: float
    budget_per_variable: float
    targets: float | Iterable[float]
    unit: Literal["sd", "depth", "absolute"]
    repeats: int
    seed: int
    time_limit: float
    optimum_budget: float


def study(
    problems: Problems | PathLike,
    optimisers: Optimisers | None = None,
    *,
    out: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    changed: Changed = "stop",
    progress: bool = True,
    **settings: Unpack[SettingKeywords],
) -> Results:
    """Run optimisers on problems, and count their evaluations to targets above the optimum.

    Args:
        problems: The path of a study file; or `Problem`s and `Case`s, as a list or as a mapping
            from a name to one or to a list of its instances.
        optimisers: A list of built-in names, `Optimiser`s, pairs (name, options) or functions.
        out: The folder for the results. A study that is run into it again resumes.
        workers: Local processes. The default is one per core, and 0 runs all in this process.
        scheduler: The address of a Dask scheduler, in place of `workers`.
        changed: What to do with stored runs whose code has changed or whose replay differs:
            "stop" with the reason, "redo" them, or "keep" them.
        progress: Whether a long study shows its progress and time left, on standard error.
        **settings: These replace those of a study file.
            `budget` or `budget_per_variable` is the most evaluations in one run.
            `targets` are distances above the optimum. A run ends at the least, and with none, at
            its budget. The default is 3, 1, 0.3, 0.1 and so on to 1e-8.
            `unit` is that of the targets: "sd", each problem's standard deviation; "depth", the
            distance from its mean down to its optimum; or "absolute".
            `repeats` is the number of runs per instance and optimiser.
            `seed` gives, with a run's labels, the run's own seed.
            `time_limit` is the most seconds for one run. By default a run is ended only after an
            hour without an evaluation. Such a run is recorded as failed.
            `optimum_budget` is the most work spent on certifying each optimum, as in
            `Problem.optimum`. With less, a study starts sooner, and may measure from the best
            value known.

    Returns:
        The `Results`, with the table of runs, the summary and the plots.

    Raises:
        RfcError: For bad input, a noisy function, a folder that is in use, or stored runs in doubt.

    Notes:
        Runs on an uncertified optimum go on until they near its lower bound. If a run refutes the
        `optimum` of a `Case`, that case's runs are redone without stopping early.

        Beside the runs, a plain function is called 1024 times for its standard deviation, and a few
        times to recognise it and to notice noise. A run on it spends its first 8 evaluations on
        random points, to estimate the deviations of its responses. `ga`, `coordinate-search`,
        `cooperative-coevolution` and `random-search` only compare values, and skip this.

        If an optimiser keeps state in a module, and that reaches the next run, the runs are redone
        in new processes. With `workers=0` this is only reported.

    Examples:
        >>> import rfcdesign as rfc
        >>> problems = {"slope": [rfc.design({"x1": 1}, seed=seed) for seed in range(3)]}
        >>> results = rfc.study(problems, ["random-search"], budget=500, targets=[1], workers=0)
        >>> results.summary[["optimiser", "runs", "success"]]
               optimiser  runs  success
        0  random-search     3      1.0
    """
    for key in settings.keys() - Settings.model_fields.keys():
        raise unknown("setting", key, Settings.model_fields)
    with shown(progress):
        if not isinstance(problems, str | os.PathLike):
            checked = as_settings(dict(settings))
            plan = Plan(as_cases(problems), as_optimisers(optimisers), checked)
        elif optimisers is None:
            plan = read_study(problems, **settings)
        else:
            raise RfcError("a study file names its own optimisers: leave optimisers out")
        with run_plan(plan, out, workers, scheduler, changed) as (results, _):
            return results


@contextmanager
def run_plan(
    plan: Plan, out: PathLike | None, workers: int | None, scheduler: str | None, changed: Changed
) -> Iterator[tuple[Results, Store]]:
    """Run a study and write its tables. Inside the context, its folder is still locked."""
    one_of("value of changed", changed, get_args(Changed))
    plan = replace(plan, settings=plan.settings.resuming(stored_targets(out)))
    with ExitStack() as locked:
        with start_workers(workers, scheduler) as execute:
            schedule = Schedule.from_plan(plan, in_process=workers == 0)
            store = locked.enter_context(open_for_writing(out))
            reused = carry_out(schedule, store, execute, changed)
        results = Results(store, reused)
        if out is not None:
            for name, content in table_files(results).items():
                if not store.write_output(name, content):
                    raise RfcError(
                        f"{name} in {out} was changed while the study ran: move it away, and run "
                        "the study again for its tables"
                    )
        yield results, store
