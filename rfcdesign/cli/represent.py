"""`rfcdesign represent`."""

from pathlib import Path
from typing import Annotated

import typer

from rfcdesign.cli import shared
from rfcdesign.cli.bounds import Bounds, parse_bounds
from rfcdesign.cli.console import say
from rfcdesign.core import progress
from rfcdesign.core.errors import RfcError, whole_number
from rfcdesign.files import outputs

_MOST_INSTANCES = 9999
_REPORT = "report.html"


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
        typer.Option(metavar="BUDGET", help="Also tune an optimiser, for so many evaluations."),
    ] = None,
    instances: Annotated[int, typer.Option(help="How many problems to write.")] = 20,
    bounds: Bounds = None,
    variables: Annotated[
        Path | None, typer.Option(help="A TOML spec with the variables, or a SALib parameter file.")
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
    from rfcdesign.studies.tuning.contents import as_ranking
    from rfcdesign.studies.tuning.tune import tune
    from rfcdesign.synthesis.spec import read_variables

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
    minimised = None if objectives is None else shared.split(objectives)
    limits = _parse_limits(constraints) if constraints else None
    if limits and not (output or minimised):
        raise RfcError("--constraints needs something to minimise: give --objectives or --output")
    x, y = read_runs(
        runs, inputs, output or [*dict.fromkeys([*(minimised or ()), *(limits or ())])] or None
    )
    stated = read_variables(variables) if variables else None
    original = from_runs.represent(
        x,
        y,
        objectives=minimised,
        constraints=limits,
        variables=parse_bounds(bounds, x.shape[1]) if bounds else stated,
        unexplained=unexplained.casefold(),
        resolution=resolution,
        failed=shared.parse_codes(failed),
        allow_dependent=allow_dependent,
        seed=seed,
    )
    ranking = None
    if budget:
        ranking = as_ranking(tune(original, budget=budget, rounds=max(count, 2), seed=seed))
    with outputs.new_folder(out) as draft:
        kept = []
        with progress.task("Drawing instances", count) as advance:
            for number, path in enumerate(paths, 1):
                problem = original.instance(number)
                problem.save(draft / path.name)
                if number <= represent_report.COMPARED:
                    kept.append(problem)
                advance(1)
        comparison = Comparison(original, kept)
        represent_report.save(comparison, draft / report.name if is_inside else report, ranking)
    if as_json:
        files = {"problems": [str(path) for path in paths], "report": str(report)}
        shared.print_json(represent_report.as_dict(comparison, ranking) | files)
    else:
        represent_report.show(comparison, ranking)
    say(f"Saved {count:,} problem{'s' * (count > 1)} in {out}, and the report in {report}.")


def _parse_limits(options: list[str]) -> dict[str, list[float | None]]:
    limits: dict[str, list[float | None]] = {}
    for entry in shared.split(",".join(options)):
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
