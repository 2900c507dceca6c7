"""`rfcdesign evaluate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rfcdesign.cli import outputs, shared
from rfcdesign.cli.console import users_code
from rfcdesign.core.errors import RfcError

if TYPE_CHECKING:
    from rfcdesign.core.arrays import Floats
    from rfcdesign.variables.variables import Variables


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
    """Print a saved problem's value at each point, as CSV."""
    from rfcdesign.files.access import write_atomically
    from rfcdesign.files.cells import csv_text

    loaded = shared.load_problem(problem, base, allow_import)
    outputs.check_outputs((out, outputs.VALUES), force=force, inputs=[points])
    x = _read_points(points, loaded.definition.variables)
    try:
        with users_code():
            values = loaded(x).tolist()
    except RfcError as error:
        raise RfcError(f"{points}: {error}") from error
    if out:
        write_atomically(out, csv_text(["value"], zip(values)))
    if as_json:
        shared.print_json({"values": values})
    elif not out:
        sys.stdout.write(csv_text(["value"], zip(values)))


def _read_points(path: Path, variables: "Variables") -> "Floats":
    """The points in a table, with each category's name turned into its place."""
    import numpy as np

    from rfcdesign.files.cells import text
    from rfcdesign.files.points import read_points
    from rfcdesign.files.tables import read_table
    from rfcdesign.variables.discrete import Discrete

    named = [isinstance(m, Discrete) and not m.ordered for m in variables.marginals]
    if not any(named):
        return read_points(path, variables.names)
    table, columns = read_table(path, variables.names), []
    by_place = table.names is None and table.width == len(variables)
    for axis, name in enumerate(variables.names):
        place = table.place(axis if by_place else name)
        cells = table.cells(place)
        numbers = np.zeros(0) if named[axis] else table.numbers(place)
        if np.isnan(numbers).any():
            row = int(np.isnan(numbers).argmax())
            raise RfcError(
                f"{path}, {table.row_name(row)}: {name} is {cells[row]!r}: give a number"
            )
        try:
            columns.append(variables.encode(axis, map(text, cells) if named[axis] else numbers))
        except RfcError as error:
            raise RfcError(f"{path}: {error}") from None
    return np.column_stack(columns)
