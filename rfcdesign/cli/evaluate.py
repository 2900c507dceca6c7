"""`rfcdesign evaluate`."""

import json
import math
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from rfcdesign.cli import shared
from rfcdesign.cli.console import say, users_code
from rfcdesign.core.errors import RfcError
from rfcdesign.files import outputs

if TYPE_CHECKING:
    from rfcdesign.core.arrays import Floats
    from rfcdesign.files.points import Encoder
    from rfcdesign.problems.designed import DesignedFunction


def evaluate(
    problem: shared.ProblemFile,
    points: Annotated[
        Path,
        typer.Argument(
            help="A table with one point per row, and categories by name. With -, each line of "
            "standard input is answered at once.",
            show_default=False,
        ),
    ],
    out: Annotated[Path | None, typer.Option(help="Write the CSV to this file instead.")] = None,
    as_json: shared.Json = False,
    force: shared.Force = False,
    base: shared.BaseFunction = None,
    allow_import: shared.AllowImport = False,
) -> None:
    """Print a saved problem's value at each point, or a system's responses and violation."""
    is_piped = points == Path("-")
    if is_piped and out:
        raise RfcError("with -, the answers go to standard output: leave out --out, or redirect it")
    outputs.check_csv_name(out)
    loaded = shared.load_problem(problem, base, allow_import)
    if is_piped:
        _answer_standard_input(loaded, as_json)
    else:
        outputs.check_outputs((out, outputs.VALUES), force=force, inputs=[points])
        _answer_table(loaded, points, out, as_json)


def _answer_table(loaded: "DesignedFunction", path: Path, out: Path | None, as_json: bool) -> None:
    from rfcdesign.files.cells import csv_text
    from rfcdesign.files.points import read_points

    encoders = _encoders(loaded)
    x, notes = read_points(path, loaded.names, encoders)
    for note in notes:
        say(note)
    try:
        for axis in loaded.variables.discrete.nonzero()[0].tolist():
            if axis not in encoders:
                loaded.variables.encode(axis, x[:, axis])  # refuses a number that is no level
        with users_code():
            values = loaded.response_values(x)
    except RfcError as error:
        raise RfcError(f"{path}: {error}") from error
    table = _header(loaded), _rows(loaded, values)
    if out:
        outputs.write_output(out, csv_text(*table), outputs.VALUES)
    if as_json:
        shared.print_json(_json_content(loaded, values))
    elif not out:
        sys.stdout.write(csv_text(*table))


def _answer_standard_input(loaded: "DesignedFunction", as_json: bool) -> None:
    # The answers get a descriptor of their own, since `users_code` diverts standard output.
    with (
        suppress(BrokenPipeError),
        os.fdopen(
            sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False
        ) as lines,
        os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8") as answers,
        users_code(),
        suppress(BrokenPipeError),  # the caller has stopped listening
    ):
        if refused := _answer_lines(loaded, lines, answers, as_json):
            raise RfcError(f"{refused:,} of the lines held no valid point")


def _answer_lines(
    loaded: "DesignedFunction", lines: Iterable[str], answers: TextIO, as_json: bool
) -> int:
    """Answer each line that is not blank with one line, and count those that were refused.

    A refused line gets NaN, so that the caller does not wait, and later answers keep their places.
    """
    import numpy as np

    from rfcdesign.core.indices_json import plain_json
    from rfcdesign.files.cells import csv_text
    from rfcdesign.files.point_lines import PointLines

    reader = PointLines(loaded.names, _encoders(loaded))
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    refused = 0
    for place, (number, line) in enumerate(filled):
        try:
            if place == 0 and reader.take_header(line):
                answers.write("" if as_json else csv_text(_header(loaded), []))
                continue
            values = loaded.response_values(reader.point(line))
        except RfcError as error:
            say(f"error: line {number}: {error}")
            values = np.full(len(loaded.responses), math.nan)
            refused += 1
        if as_json:
            answers.write(json.dumps(plain_json(_json_content(loaded, values))) + "\n")
        else:
            answers.write(",".join(map(repr, _rows(loaded, values[None])[0])) + "\n")
    return refused


def _encoders(loaded: "DesignedFunction") -> dict[int, "Encoder"]:
    """For each categorical variable, the function from its categories' names to their places."""
    variables = loaded.variables
    categorical = (axis for axis, kind in enumerate(variables.kinds) if kind == "categorical")
    return {axis: partial(variables.encode, axis) for axis in categorical}


def _header(loaded: "DesignedFunction") -> list[str]:
    if not loaded.limits:
        return list(loaded.responses)
    violation = "violation"
    while violation in loaded.responses:  # a response may have that name
        violation += "_"
    return [*loaded.responses, violation]


def _rows(loaded: "DesignedFunction", values: "Floats") -> list[list[float]]:
    """The responses (N, m), with the violation if there are limits."""
    rows: list[list[float]] = values.tolist()
    if loaded.limits:
        for row, violation in zip(rows, loaded.violation_of(values).tolist(), strict=True):
            row.append(violation)
    return rows


def _json_content(loaded: "DesignedFunction", values: "Floats") -> dict[str, Any]:
    """For the responses at one point (m,), or at many (N, m)."""
    if not loaded.value_shape:
        return {"values": values[..., 0].tolist()}
    violation = loaded.violation_of(values)
    return {"values": values.tolist(), "responses": loaded.responses, "violation": violation}
