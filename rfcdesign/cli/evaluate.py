"""`rfcdesign evaluate`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from rfcdesign.cli import shared
from rfcdesign.cli.console import say, users_code
from rfcdesign.core.errors import RfcError
from rfcdesign.files import outputs


def evaluate(
    problem: shared.ProblemFile,
    points: Annotated[
        Path,
        typer.Argument(
            help="A table with one point per row, and categories by name.", show_default=False
        ),
    ],
    out: Annotated[Path | None, typer.Option(help="Write the CSV to this file instead.")] = None,
    as_json: shared.Json = False,
    force: shared.Force = False,
    base: shared.BaseFunction = None,
    allow_import: shared.AllowImport = False,
) -> None:
    """Print a saved problem's value at each point, or a system's responses and violation."""
    from rfcdesign.files.cells import csv_text
    from rfcdesign.files.points import read_points

    loaded = shared.load_problem(problem, base, allow_import)
    outputs.check_outputs((out, outputs.VALUES), force=force, inputs=[points])
    variables = loaded.definition.variables
    categorical = [axis for axis, m in enumerate(variables.marginals) if not m.measure.ordered]
    encoders = {axis: partial(variables.encode, axis) for axis in categorical}
    x, notes = read_points(points, loaded.names, encoders)
    for note in notes:
        say(note)
    try:
        for axis in variables.discrete.nonzero()[0].tolist():
            if axis not in categorical:
                variables.encode(axis, x[:, axis])  # refuses a number that is no level
        with users_code():
            values = loaded(x)
    except RfcError as error:
        raise RfcError(f"{points}: {error}") from error
    header, table = list(loaded.responses), values.reshape(len(x), -1)
    rows, violations = table.tolist(), loaded.violation_of(table).tolist()
    content = {"values": values.tolist()}
    if loaded.value_shape:
        content |= {"responses": loaded.responses, "violation": violations}
    if loaded.limits:
        header.append("violation")
        while header[-1] in loaded.responses:  # a response may have that name
            header[-1] += "_"
        rows = [[*row, violation] for row, violation in zip(rows, violations, strict=True)]
    if out:
        outputs.write_output(out, csv_text(header, rows), outputs.VALUES)
    if as_json:
        shared.print_json(content)
    elif not out:
        sys.stdout.write(csv_text(header, rows))
