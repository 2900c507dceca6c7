"""Tables of runs as users hold them, in files, data frames and arrays, as columns of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.files.access import PathLike
from rfcdesign.files.tables import Table, frame_table, read_table
from rfcdesign.variables.variables import checked_names

if TYPE_CHECKING:
    import pandas as pd

MAX_RUNS = 50_000
MAX_INPUTS = 500
MAX_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Columns:
    """Inputs (N, n) and an output (N,), with NaN where a cell holds no finite number."""

    names: tuple[str, ...] | None  # None for an array
    x: Floats
    is_text: tuple[bool, ...]
    y: Floats
    output: str | None
    source: str | None  # the file, if any
    rows: Sequence[str]  # how a message names each row
    notes: tuple[str, ...]


def read_runs(
    path: PathLike, inputs: str | Sequence[str] | None = None, output: str | None = None
) -> tuple["pd.DataFrame", "pd.Series"]:
    """The `X` and `y` of `analyze_runs` from a text table or a spreadsheet.

    `inputs` are column names, in a list or joined by commas. By default the output is the last
    column of numbers that is not an input, and the inputs are all the others. Columns without
    a heading are called x1, x2, ... by their place.
    """
    import pandas as pd

    wanted = [name.strip() for name in inputs.split(",")] if isinstance(inputs, str) else inputs
    table = read_table(path, [*(wanted or ()), *([output] if output else [])])
    headings = table.names or ("",) * table.width
    names = [heading or f"x{place + 1}" for place, heading in enumerate(headings)]
    if isinstance(inputs, str) and table.find(inputs) is not None:
        wanted = [inputs]

    def place_of(name: str) -> int:
        unheaded = table.find(name) is None and name in names
        return names.index(name) if unheaded else table.place(name)

    places = [place_of(name) for name in wanted or ()]
    notes = []
    if output is None:
        last = _last_numbers(table, places)
        notes.append(f"No output was named, so the last column of numbers, {names[last]}, is used.")
    else:
        last = place_of(output)
    if last in places:
        raise RfcError(f"{names[last]!r} is both an input and the output: name it as only one")
    if wanted is None:
        others = [place for place in range(table.width) if place != last]
        counters = [p for p in others if len(others) > 1 and _counts_rows(table, p)]
        places = [place for place in others if place not in counters]
        if counters:
            notes.append(f"Set aside as row numbers: {abridged([names[p] for p in counters])}.")
    if not places:
        raise RfcError(f"{table.source} gives no input column: name at least one")
    _check_size(len(table), len(places))

    def column(place: int) -> Any:
        return table.cells(place) if table.is_text(place) else table.numbers(place)

    lines = pd.Index(table.lines, name="line")
    chosen = checked_names(names[place] for place in places)
    frame = pd.DataFrame(dict(zip(chosen, map(column, places), strict=True)), index=lines)
    frame.attrs = {"source": str(path), "notes": tuple(notes)}
    return frame, pd.Series(table.numbers(last), index=lines, name=names[last])


def _last_numbers(table: Table, inputs: Sequence[int]) -> int:
    for place in reversed(range(table.width)):
        if place not in inputs and not table.is_text(place):
            return place
    raise RfcError(f"{table.source} has no column of numbers left for the output: add one")


def _counts_rows(table: Table, place: int) -> bool:
    values = table.numbers(place)
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _check_size(runs: int, inputs: int) -> None:
    if runs > MAX_RUNS or inputs > MAX_INPUTS or runs * inputs > MAX_CELLS:
        raise RfcError(
            f"{runs:,} runs of {inputs:,} inputs pass the limits of {MAX_RUNS:,} runs, "
            f"{MAX_INPUTS} inputs and {MAX_CELLS:,} values: give a random sample of the rows, "
            "or fewer columns"
        )


def as_columns(inputs: Any, output: Any) -> Columns:
    """Columns from arrays, nested lists, pandas objects or a mapping from name to column."""
    import pandas as pd

    x, y = frame_table(inputs, "X"), frame_table(output, "y")
    shape = len(x), x.width
    if y.width != 1:
        raise RfcError(
            f"y has shape {len(y), y.width}: give one output with a value per run, such as y[:, 0]"
        )
    if len(x) != len(y):
        raise RfcError(f"X has shape {shape} and y has {len(y)} values: give one row per run")
    if 0 in shape:
        raise RfcError(f"X has shape {shape}: give a row per run and a column per input")
    _check_size(*shape)
    labelled = all(isinstance(given, pd.DataFrame | pd.Series) for given in (inputs, output))
    if labelled and not inputs.index.equals(output.index):
        raise RfcError(
            "X and y have different row labels: align them, or pass y.to_numpy() to pair by place"
        )
    attrs = getattr(inputs, "attrs", {})
    return Columns(
        x.names and checked_names(x.names),
        np.column_stack([x.numbers(place) for place in range(x.width)]),
        tuple(x.is_text(place) for place in range(x.width)),
        y.numbers(0),
        y.names[0] if y.names else None,
        attrs.get("source"),
        [x.row_name(row) for row in range(len(x))],
        tuple(attrs.get("notes", ())) if "source" in attrs else (),
    )
