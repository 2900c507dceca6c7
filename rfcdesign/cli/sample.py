"""`rfcdesign sample`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from rfcdesign.cli import shared
from rfcdesign.cli.bounds import Bounds, parse_bounds
from rfcdesign.cli.console import say
from rfcdesign.core.errors import RfcError
from rfcdesign.files import outputs


def sample(
    size: Annotated[int, typer.Option(help="The number of new points.", show_default=False)],
    bounds: Bounds = None,
    variables: Annotated[
        Path | None,
        typer.Option(help="A TOML spec with the variables, or a SALib parameter file."),
    ] = None,
    extend: Annotated[
        Path | None, typer.Option(help="Earlier points or runs, whose gaps the new points fill.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write the CSV to this file instead.")] = None,
    seed: shared.Seed = 0,
    force: shared.Force = False,
) -> None:
    """Print points that fill the space of the variables, at which to run a simulator."""
    from rfcdesign.files.cells import csv_text
    from rfcdesign.simulators import designs

    given = _variables(bounds, variables)
    outputs.check_csv_name(out)
    outputs.check_outputs((out, outputs.VALUES), force=force, inputs=[variables, extend])
    points = designs.sample(given, size, seed=seed, extend=extend)
    text = csv_text(points.columns, points.itertuples(index=False))
    if out:
        outputs.write_output(out, text, outputs.VALUES)
        say(f"The points are in {out}.")
    else:
        sys.stdout.write(text)


def _variables(bounds: list[str] | None, file: Path | None) -> Any:
    from rfcdesign.synthesis.spec import read_variables

    if bounds and file:
        raise RfcError(f"{file} already holds bounds: give it or --bounds, not both")
    if file:
        return read_variables(file)
    if not bounds:
        raise RfcError("sample needs the variables: give --bounds a=0:1,b=-5:5, or --variables")
    return parse_bounds(bounds, None)
