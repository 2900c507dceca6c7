"""`rfcdesign represent`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from rfcdesign.cli import outputs, shared
from rfcdesign.cli.bounds import Bounds, parse_bounds
from rfcdesign.cli.console import say
from rfcdesign.core import progress
from rfcdesign.core.errors import RfcError, whole_number
from rfcdesign.files.access import is_protected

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
        str | None, typer.Option(help="The output column. Default: the last one of numbers.")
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
    from rfcdesign.reports.representation.comparison import Comparison
    from rfcdesign.sensitivity.runs.tables import read_runs
    from rfcdesign.synthesis.represent import representation

    count = whole_number("--instances", instances, 1, _MOST_INSTANCES)
    paths = [out / f"instance-{k + 1:0{max(2, len(str(count)))}}.json" for k in range(count)]
    report = report or out / _REPORT
    represent_report.report_format(report)
    _check_folder(out)
    if out.resolve().is_relative_to(report.resolve()):
        raise RfcError(f"{report} is given for the report and for a folder: choose another name")
    if report.resolve().parent != out.resolve():
        outputs.check_outputs(
            (report, outputs.REPRESENTATION), force=force, inputs=[runs, variables]
        )
    elif report.name.casefold().startswith("instance-"):
        raise RfcError(f"{report} would be taken for an instance: choose another name")
    if bounds and variables:
        raise RfcError(f"{variables} has bounds of its own: give it or --bounds, not both")
    x, y = read_runs(runs, inputs, output)
    original = representation.represent(
        x,
        y,
        variables=parse_bounds(bounds, x.shape[1]) if bounds else variables,
        unexplained=unexplained.casefold(),
        resolution=resolution,
        failed=shared.parse_codes(failed),
        allow_dependent=allow_dependent,
        seed=seed,
    )
    _check_folder(out)  # the fit may have taken a minute
    out.mkdir(parents=True, exist_ok=True)
    compared = []
    with progress.task("Drawing instances", count) as advance:
        for number, path in enumerate(paths, 1):
            problem = original.instance(number)
            problem.save(path)
            compared += [problem] if number <= represent_report.COMPARED else []
            advance(1)
    comparison = Comparison(original, compared)
    represent_report.save(comparison, report)
    if as_json:
        files = {"problems": [str(path) for path in paths], "report": str(report)}
        shared.print_json(comparison.as_dict() | files)
    else:
        represent_report.show(comparison)
    say(f"Saved {count:,} problem{'s' * (count > 1)} in {out}, and the report in {report}.")


def _check_folder(out: Path) -> None:
    """Old instances must be neither replaced nor left among the new ones."""
    nearest = next(folder for folder in (out, *out.absolute().parents) if os.path.lexists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.R_OK)) or is_protected(nearest):
        raise RfcError(f"cannot write into {out}: {nearest} is no writable folder; give another")
    if nearest == out and any(out.iterdir()):
        raise RfcError(f"{out} already holds files: give a new or empty folder as --out")
