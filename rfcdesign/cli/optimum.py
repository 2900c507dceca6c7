"""`rfcdesign optimum`."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rfcdesign.cli import shared
from rfcdesign.cli.console import say, users_code
from rfcdesign.core.errors import RfcError, visible
from rfcdesign.files import outputs

if TYPE_CHECKING:
    from rfcdesign.core.arrays import Floats
    from rfcdesign.problems.problem import Problem
    from rfcdesign.problems.systems.front import Front
    from rfcdesign.problems.systems.system import System

_LISTED = 20  # variables, or points of a front; more are left to --json
_LIMITS_GIVEN = (
    "A larger --budget may raise the bound, but under limits that were given a gap often remains."
)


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
    points: Annotated[
        int | None,
        typer.Option(help="For a front: the most weighted sums to minimise. Default 32."),
    ] = None,
    as_json: shared.Json = False,
    force: shared.Force = False,
    base: shared.BaseFunction = None,
    allow_import: shared.AllowImport = False,
) -> None:
    """Find and certify a problem's global minimum, or a system's constrained one or its front."""
    from rfcdesign.files.access import check_writable
    from rfcdesign.problems.optimum.budget import checked_budget
    from rfcdesign.problems.systems.system import System

    files = [file for file in (problem if store else None, out) if file]
    work = checked_budget(budget)
    loaded = shared.load_problem(problem, base, allow_import)
    if isinstance(loaded, System) and len(loaded.objectives) > 1:
        if files:
            raise RfcError("a front is not stored in the system's file: to keep it, use --json")
        _show_front(loaded, loaded.front(**shared.given(points=points, budget=work)), as_json)
        return
    if points is not None:
        raise RfcError("--points is for the front of several objectives: leave it out")
    outputs.check_outputs((out, outputs.PROBLEM), force=force)
    if store:  # the one case in which a command replaces its input
        check_writable(problem)
    with users_code():
        solved = loaded.with_optimum(work)
        for file in files:
            solved.save(file, force=True)  # both files were checked above
    found = solved.optimum()
    content: dict[str, Any] = {
        "value": found.value,
        "lower_bound": found.lower_bound,
        "certified": found.certified,
    }
    rows = [("value", repr(found.value)), ("lower bound", repr(found.lower_bound))]
    rows += [("certified", "yes" if found.certified else "no")]
    if isinstance(solved, System):
        best = solved.optimum()
        values = dict(zip(solved.responses, best.values.tolist(), strict=True))
        content |= {"feasible": best.feasible, "values": values, "active": best.active}
        content |= {"limits": dict(solved.limits)}
        rows += _limit_rows(solved, values, best.active)
    x = _named(solved, found.x)
    if as_json:
        shared.print_json(content | {"x": x})
    else:
        _print_rows(rows + [(f"at {name}", str(value)) for name, value in [*x.items()][:_LISTED]])
        if len(x) > _LISTED:
            say(f"{len(x) - _LISTED} more variables are not shown: add --json.")
    if found.value == math.inf:
        outcome = "exists" if found.lower_bound == math.inf else "was found"
        say(f"No feasible point {outcome}. This one violates the limits least: widen them.")
    elif not found.certified:
        obstacle = _LIMITS_GIVEN if isinstance(solved, System) else _obstacle(solved)
        say(f"This is the best point found, and a lower one may exist. {obstacle}")
    if files:
        say(f"Stored the optimum in {' and '.join(map(str, files))}.")
    elif found is not loaded.definition.optimum:
        say("To keep it in the file, add --store.")
    if found.value == math.inf:
        raise typer.Exit(1)


def _named(source: "Problem | System", x: "Floats") -> dict[str, Any]:
    decode = source.definition.variables.decode
    return {name: decode(axis, [x[axis]])[0] for axis, name in enumerate(source.names)}


def _limit_rows(
    system: "System", values: dict[str, float], active: Sequence[str]
) -> list[tuple[str, str]]:
    rows = []
    for name, (low, high) in system.limits.items():
        ends = [f"at least {low:.6g}"] * (low > -math.inf) + [f"at most {high:.6g}"] * (
            high < math.inf
        )
        remarks = ", ".join(ends + ["active"] * (name in active))
        rows.append((f"limit on {name}", f"{values[name]:.6g} ({remarks})"))
    return rows


def _show_front(system: "System", front: "Front", as_json: bool) -> None:
    if as_json:
        x = [_named(system, point) for point in front.x]
        shared.print_json({"objectives": system.objectives} | vars(front) | {"x": x})
        return

    def numbers(values: Iterable[float]) -> str:
        return "  ".join(f"{value:<12.6g}" for value in values).rstrip()

    count, certified = len(front.x), front.certified.nonzero()[0]
    places = certified if len(certified) > 1 else range(count)
    shown = places[:: math.ceil(len(places) / _LISTED)]
    rows = [
        ("points", f"{count:,}, of which {len(certified):,} are certified"),
        ("hypervolume", "{:.6g} found, and at most {:.6g}".format(*front.hypervolume)),
        ("objectives", "  ".join(f"{name:12}" for name in system.objectives).rstrip()),
        ("ideal", numbers(front.ideal)),
        ("reference", numbers(front.reference)),
    ]
    rows += [
        ("certified" if front.certified[k] else "found", numbers(front.values[k])) for k in shown
    ]
    _print_rows(rows)
    say("For every point, with its variables, add --json.")


def _print_rows(rows: Sequence[tuple[str, str]]) -> None:
    width = max(len(visible(name)) for name, _ in rows)
    print("\n".join(f"{visible(name):{width}}  {visible(text)}" for name, text in rows))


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
