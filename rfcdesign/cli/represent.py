"""`rfcdesign represent`."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rfcdesign.cli import shared
from rfcdesign.cli.bounds import Bounds, parse_bounds
from rfcdesign.cli.console import say
from rfcdesign.core import progress
from rfcdesign.core.errors import RfcError, abridged, whole_number
from rfcdesign.files import outputs

if TYPE_CHECKING:
    from rfcdesign.reports.representation.output import Ranking
    from rfcdesign.studies import Optimiser

_MOST_INSTANCES = 9999
_REPORT = "report.html"
_PENALTY = 10.0


def represent(
    runs: Annotated[
        Path, typer.Argument(help="A table of runs: text or a spreadsheet.", show_default=False)
    ],
    out: Annotated[Path, typer.Option(help="A new or empty folder for problems and report.")],
    inputs: Annotated[
        str | None, typer.Option(metavar="A,B", help="The input columns. Default: all others.")
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            metavar="A,B|all",
            help="The output columns. Default: the objectives and constraints, or else the last "
            "column of numbers.",
        ),
    ] = None,
    objectives: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="The outputs to minimise. Default: all without limits."),
    ] = None,
    constraints: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=LOW:HIGH,...", help="Limits on outputs. Leave out an open end."),
    ] = None,
    rank: Annotated[
        int | None,
        typer.Option(metavar="BUDGET", help="Rank built-in optimisers, with so many evaluations."),
    ] = None,
    instances: Annotated[int, typer.Option(help="How many problems to write.")] = 20,
    bounds: Bounds = None,
    variables: Annotated[
        Path | None, typer.Option(help="A SALib parameter file with bounds or distributions.")
    ] = None,
    unexplained: Annotated[
        str, typer.Option(help="The variance that the fit misses: auto, fields, smooth or noise.")
    ] = "auto",
    resolution: Annotated[
        int | None, typer.Option(help="The fields' cells per axis. Default: by the residuals.")
    ] = None,
    failed: shared.Failed = None,
    allow_dependent: Annotated[
        bool, typer.Option("--allow-dependent", help="Go on with dependent inputs.")
    ] = False,
    seed: Annotated[int, typer.Option(help="Picks the folds and the family of instances.")] = 0,
    as_json: shared.Json = False,
    force: shared.Force = False,
    report: Annotated[
        Path | None, typer.Option(help=f"In place of OUT/{_REPORT}: an .html or .json file.")
    ] = None,
) -> None:
    """Turn a simulator's runs into cheap problems that are like it, and report how like."""
    from rfcdesign.reports.representation import output as represent_report
    from rfcdesign.sensitivity.runs.tables import read_runs
    from rfcdesign.standins import from_runs
    from rfcdesign.standins.comparison import Comparison
    from rfcdesign.studies.objectives.responses import MAX_OBJECTIVES

    count = whole_number("--instances", instances, 1, _MOST_INSTANCES)
    paths = [out / f"instance-{k + 1:0{max(2, len(str(count)))}}.json" for k in range(count)]
    budget = None if rank is None else whole_number("--rank", rank, 1)
    report = report or out / _REPORT
    represent_report.report_format(report)
    outputs.check_new_folder(out)
    if out.resolve().is_relative_to(report.resolve()):
        raise RfcError(f"{report} is given for the report and for a folder: choose another name")
    is_inside = report.resolve().parent == out.resolve()
    if not is_inside:
        outputs.check_outputs(
            (report, outputs.REPRESENTATION), force=force, inputs=[runs, variables]
        )
    elif report.name.casefold().startswith("instance-"):
        raise RfcError(f"{report} would be taken for an instance: choose another name")
    if bounds and variables:
        raise RfcError(f"{variables} has bounds of its own: give it or --bounds, not both")
    minimised = None if objectives is None else _split(objectives)
    limits = _parse_limits(constraints) if constraints else None
    if limits and not (output or minimised):
        raise RfcError("--constraints needs something to minimise: give --objectives or --output")
    x, y = read_runs(
        runs, inputs, output or [*dict.fromkeys([*(minimised or ()), *(limits or ())])] or None
    )
    original = from_runs.represent(
        x,
        y,
        objectives=minimised,
        constraints=limits,
        variables=parse_bounds(bounds, x.shape[1]) if bounds else variables,
        unexplained=unexplained.casefold(),
        resolution=resolution,
        failed=shared.parse_codes(failed),
        allow_dependent=allow_dependent,
        seed=seed,
    )
    if budget and not 1 <= (aims := len(original.objectives)) <= MAX_OBJECTIVES:
        lost = original.left_out
        raise RfcError(
            f"--rank needs 1 to {MAX_OBJECTIVES} outputs to minimise, not {aims}"
            + f" (left out as constant or unusable: {abridged([*lost])})" * bool(lost)
            + ": name them with --objectives"
        )
    with outputs.new_folder(out) as draft:
        kept = []
        with progress.task("Drawing instances", count) as advance:
            for number, path in enumerate(paths, 1):
                problem = original.instance(number)
                problem.save(draft / path.name)
                if budget or number <= represent_report.COMPARED:
                    kept.append(problem)
                advance(1)
        comparison = Comparison(original, kept[: represent_report.COMPARED])
        ranking = _rank(kept, budget, seed) if budget else None
        represent_report.save(comparison, draft / report.name if is_inside else report, ranking)
    if as_json:
        files = {"problems": [str(path) for path in paths], "report": str(report)}
        shared.print_json(represent_report.as_dict(comparison, ranking) | files)
    else:
        represent_report.show(comparison, ranking)
    say(f"Saved {count:,} problem{'s' * (count > 1)} in {out}, and the report in {report}.")


def _split(option: str) -> list[str]:
    return [name.strip() for name in option.split(",") if name.strip()]


def _parse_limits(options: list[str]) -> dict[str, list[float | None]]:
    limits: dict[str, list[float | None]] = {}
    for entry in _split(",".join(options)):
        name, _, span = (part.strip() for part in entry.rpartition("="))
        try:
            ends = [float(end) if end.strip() else None for end in span.split(":")]
        except ValueError:
            ends = []
        if not name or len(ends) != 2:
            raise RfcError(
                f"--constraints has {entry!r}: write NAME=LOW:HIGH without any open end, as in "
                "stress=:250,gap=1:"
            )
        if name in limits:
            raise RfcError(f"--constraints names {name!r} twice: give both ends at once")
        limits[name] = ends
    return limits


def _rank(problems: Sequence[Any], budget: int, seed: int) -> "Ranking":
    """One run of each candidate on each instance, ranked by the best value at the end."""
    from rfcdesign.reports.representation.output import Ranking
    from rfcdesign.reports.text import counted
    from rfcdesign.studies.results import contents, text_tables
    from rfcdesign.studies.results.ranking import Scores
    from rfcdesign.studies.running.study import study

    limited, aims = getattr(problems[0], "limits", ()), getattr(problems[0], "objectives", ["y"])
    optimisers = candidates(bool(limited), len(aims) > 1)
    results = study(
        {"instances": problems}, optimisers, budget=budget, targets=[], seed=seed, workers=0
    )
    scores = Scores(results.runs, "best", "instances")
    sentence = f"Each optimiser had {counted(budget, 'evaluation')} on each instance. "
    if (results.runs["best"] < math.inf).any():
        sentence += contents.winner_sentence(scores)
    else:
        sentence += "None found a feasible point, so they are ranked by how close they came."
    rows: Any = scores.ranking().drop(columns="area").to_dict("records")
    blocks = contents.ranking_picture(scores), text_tables.ranking_table(scores)
    return Ranking(sentence, blocks, rows)


def candidates(constrained: bool, several_objectives: bool = False) -> list["Optimiser"]:
    """The optimisers that `--rank` tries. CMA-ES and NSGA-II need their extras."""
    from importlib.util import find_spec

    from rfcdesign.studies import Optimiser

    if several_objectives:
        sizes = (Optimiser("nsga2", population=size) for size in (12, 30, 100))
        return [Optimiser("random-search"), *sizes]
    penalty = _PENALTY if constrained else None
    return [
        Optimiser("random-search"),
        Optimiser("ga", population=20, constraint_penalty=penalty),
        Optimiser("de", popsize=4, updating="deferred"),
        Optimiser("de", popsize=10, strategy="rand1bin", updating="deferred"),
        *([Optimiser("cma-es")] if find_spec("cma") else []),
        Optimiser("dual-annealing", constraint_penalty=penalty),
        Optimiser("l-bfgs-b", constraint_penalty=penalty),
        Optimiser("nelder-mead", constraint_penalty=penalty),
    ]
