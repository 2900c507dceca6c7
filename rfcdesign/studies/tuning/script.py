"""The lines of Python that run an optimiser on the real program."""

import math
from collections.abc import Mapping, Sequence

from rfcdesign.studies.objectives.bounded import BoundedFunction
from rfcdesign.studies.optimisers.methods import METHODS
from rfcdesign.studies.optimisers.optimiser import Optimiser
from rfcdesign.variables.marginals import Marginal
from rfcdesign.variables.variables import Variables


def lines_for_problem(optimiser: Optimiser, budget: int) -> list[str]:
    return [
        "from rfcdesign.studies import Optimiser",
        "",
        f"run = {as_source(optimiser)}.run(problem, budget={budget})",
    ]


def lines_for_program(
    optimiser: Optimiser, stand_in: BoundedFunction, budget: int, reference: Sequence[float]
) -> list[str]:
    """A script in which only the program's command is left to fill in.

    With several objectives it gives a `reference` point, or a run would sample the program for one.
    """
    assert stand_in.designed is not None
    names, responses = stand_in.variables.names, stand_in.responses
    objectives = [responses.names[column] for column in responses.objectives]
    limits = {name: _open_ends(ends) for name, ends in stand_in.designed.limits.items()}
    if len(responses.names) == 1:
        objectives = [stand_in.provenance.get("output") or objectives[0]]
    command = ["./solver", *(f"{{{name}}}" for name in names)]
    variables = dict(zip(names, map(_search_range, stand_in.variables.marginals), strict=True))
    roles = [f"objectives={objectives!r}"]
    if limits:
        roles.append("constraints=limits")
    if reference:
        roles.append(f"reference={list(reference)!r}")
    outputs = [*objectives, *limits]
    return [
        "import pandas as pd",
        "import rfcdesign as rfc",
        "from rfcdesign.studies import Case, Optimiser",
        "",
        f"command = {command!r}  # put your program's here",
        "# These are the stand-ins' bounds, which may be only the range of the runs.",
        *_assignment("variables", variables),
        *_assignment("limits", limits),
        "# Each run is stored, so if the search is interrupted, this script resumes it.",
        "program = rfc.Program(",
        "    command,",
        f"    outputs={outputs!r},",
        "    time_limit=3600,  # seconds a run",
        "    store='search-runs.csv',",
        ")",
        f"case = Case(program, variables, {', '.join(roles)})",
        f"run = {as_source(optimiser)}.run(case, budget={budget})",
        *_lines_for_result(stand_in.variables, objectives),
    ]


def _lines_for_result(variables: Variables, objectives: list[str]) -> list[str]:
    """They print the best points as CSV, with all digits and with categories by name."""
    categories = [
        name
        for name, marginal in zip(variables.names, variables.marginals, strict=True)
        if not marginal.measure.ordered
    ]
    return [
        "if run.best_x is None:",
        "    raise SystemExit(",
        '        f"No feasible point in {run.evaluations} runs, of which {run.failures} failed. "',
        '        "Check the limits and the program, or raise the budget."',
        "    )",
        "best = pd.DataFrame(run.best_x.reshape(-1, len(variables)), columns=list(variables))",
        *(
            f"best[{name!r}] = [variables[{name!r}]['levels'][int(k)] for k in best[{name!r}]]"
            for name in categories
        ),
        f"best[{objectives!r}] = run.front",
        "print(best.to_csv(index=False))",
    ]


def _changed_options(optimiser: Optimiser) -> dict[str, object]:
    """The keywords of `Optimiser` that are not at their defaults."""
    options = dict(optimiser.options)
    if isinstance(optimiser.method, str):
        defaults = METHODS[optimiser.method]().model_dump()
        options = {key: value for key, value in options.items() if value != defaults[key]}
    if optimiser.constraint_penalty:
        options["constraint_penalty"] = optimiser.constraint_penalty
    if optimiser.outside != "error":
        options["outside"] = optimiser.outside
    return options


def as_source(optimiser: Optimiser) -> str:
    method = optimiser.method
    called = repr(method) if isinstance(method, str) else getattr(method, "__name__", "method")
    options = (f"{key}={value!r}" for key, value in _changed_options(optimiser).items())
    return f"Optimiser({', '.join([called, *options])})"


def _assignment(name: str, entries: Mapping[str, object]) -> list[str]:
    if not entries:
        return []
    return [f"{name} = {{", *(f"    {key!r}: {value!r}," for key, value in entries.items()), "}"]


def _search_range(marginal: Marginal) -> object:
    return tuple(map(float, marginal.bounds)) if marginal.levels is None else marginal.saved()


def _open_ends(ends: tuple[float, float]) -> tuple[float | None, ...]:
    return tuple(float(end) if math.isfinite(end) else None for end in ends)
