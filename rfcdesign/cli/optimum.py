"""`rfcdesign optimum`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rfcdesign.cli import outputs, shared
from rfcdesign.cli.console import say, users_code
from rfcdesign.core.errors import visible

if TYPE_CHECKING:
    from rfcdesign.problems.problem import Problem

_LISTED = 20  # variables; more are left to --json


def optimum(
    problem: shared.ProblemFile,
    store: Annotated[
        bool, typer.Option("--store", help="Store the optimum in the problem's file.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="Save a copy of the problem with its optimum.")
    ] = None,
    budget: Annotated[
        float | None, typer.Option(help="The most work to spend. The default is 1e10.")
    ] = None,
    as_json: shared.Json = False,
    force: shared.Force = False,
    base: shared.BaseFunction = None,
    allow_import: shared.AllowImport = False,
) -> None:
    """Find a saved problem's global minimum, and certify it if that can be done."""
    from rfcdesign.files.access import check_writable
    from rfcdesign.problems.optimum.budget import checked_budget

    files = [file for file in (problem if store else None, out) if file]
    work = None if budget is None else checked_budget(budget)
    loaded = shared.load_problem(problem, base, allow_import)
    outputs.check_outputs((out, outputs.PROBLEM), force=force)
    if store:  # the one case in which a command replaces its input
        check_writable(problem)
    with users_code():
        solved = loaded.with_optimum(work)
        for file in files:
            solved.save(file)
    found = solved.optimum()
    decode = solved.definition.variables.decode
    x = {name: decode(axis, [found.x[axis]])[0] for axis, name in enumerate(solved.names)}
    if as_json:
        bound = found.lower_bound if math.isfinite(found.lower_bound) else None
        content = {"value": found.value, "lower_bound": bound, "certified": found.certified}
        shared.print_json(content | {"x": x})
    else:
        rows = [("value", repr(found.value)), ("lower bound", repr(found.lower_bound))]
        rows += [("certified", "yes" if found.certified else "no")]
        for name, value in list(x.items())[:_LISTED]:
            rows.append((f"at {visible(name)}", visible(str(value))))
        width = max(len(name) for name, _ in rows)
        print("\n".join(f"{name:{width}}  {text}" for name, text in rows))
        if len(x) > _LISTED:
            say(f"{len(x) - _LISTED} more variables are not shown: add --json.")
    if not found.certified:
        say(f"This is the best point found, and a lower one may exist. {_obstacle(solved)}")
    if files:
        say(f"Stored the optimum in {' and '.join(map(str, files))}.")
    elif found is not loaded.definition.optimum:
        say("To keep it in the file, add --store.")


def _obstacle(problem: "Problem") -> str:
    from rfcdesign.problems.optimum.certificate import rounding

    found, deviation = problem.optimum(), math.sqrt(problem.variance)
    gap = found.value - found.lower_bound
    if math.isinf(gap):
        return "A base function gives no lower bound."
    if gap <= 4 * math.ulp(found.value):
        return "The mean is so large that rounding exceeds 1e-9 standard deviations."
    if gap <= 4 * rounding(problem.definition.terms):
        return "The terms reach so far that their rounding exceeds 1e-9 standard deviations."
    return (
        f"The bound is {gap / deviation:.2g} standard deviations below it. A larger --budget may "
        "close that; else design the problem with lattice = true or optimum = 'planted'."
    )
