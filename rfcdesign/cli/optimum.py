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
    from rfcdesign.problems.definition import Optimum
    from rfcdesign.problems.designed import DesignedFunction
    from rfcdesign.problems.systems.front import Front

_LISTED = 20  # variables, or points of a front; more are left to --json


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

    files = [file for file in (problem if store else None, out) if file]
    work = checked_budget(budget)
    loaded = shared.load_problem(problem, base, allow_import)
    if len(loaded.objectives) > 1:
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
        best = solved.optimum()
        values = dict(zip(solved.responses, solved.response_values(best.x).tolist(), strict=True))
    _show_optimum(solved, best, values, as_json)
    if best.obstacle:
        caution = "This is the best point found, and a lower one may exist. "
        say(caution + best.obstacle if best.feasible else best.obstacle)
    if files:
        say(f"Stored the optimum in {' and '.join(map(str, files))}.")
    elif best is not loaded.definition.optimum:
        say("To keep it in the file, add --store.")
    if not best.feasible:
        raise typer.Exit(1)


def _show_optimum(
    function: "DesignedFunction", best: "Optimum", values: dict[str, float], as_json: bool
) -> None:
    x = _named(function, best.x)
    if as_json:
        claims = ("value", "lower_bound", "certified", "obstacle", "feasible", "active")
        content = {key: getattr(best, key) for key in claims}
        shared.print_json(content | {"values": values, "limits": dict(function.limits), "x": x})
        return
    rows = [
        ("value", repr(best.value)),
        ("lower bound", repr(best.lower_bound)),
        ("certified", "yes" if best.certified else "no"),
    ]
    for name, (low, high) in function.limits.items():
        remarks = _limit_remarks(low, high, name in best.active)
        rows.append((f"limit on {name}", f"{values[name]:.6g} ({remarks})"))
    rows += [(f"at {name}", str(x[name])) for name in function.names[:_LISTED]]
    _print_rows(rows)
    if len(x) > _LISTED:
        say(f"{len(x) - _LISTED} more variables are not shown: add --json.")


def _named(function: "DesignedFunction", x: "Floats") -> dict[str, Any]:
    decode = function.variables.decode
    return {name: decode(axis, [x[axis]])[0] for axis, name in enumerate(function.names)}


def _limit_remarks(low: float, high: float, active: bool) -> str:
    remarks = []
    if low > -math.inf:
        remarks.append(f"at least {low:.6g}")
    if high < math.inf:
        remarks.append(f"at most {high:.6g}")
    if active:
        remarks.append("active")
    return ", ".join(remarks)


def _show_front(system: "DesignedFunction", front: "Front", as_json: bool) -> None:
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
