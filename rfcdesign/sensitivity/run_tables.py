"""Tables of runs as users hold them, in files, data frames and arrays, as columns of numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.files import cells
from rfcdesign.files.access import PathLike
from rfcdesign.files.grids import read_grid
from rfcdesign.files.tables import Table, as_table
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
    table = as_table(read_grid(path), [*(wanted or ()), *([output] if output else [])])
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

    frame, result = _frame("X", inputs), _frame("y", output)
    if result.shape[1] != 1:
        raise RfcError(
            f"y has shape {result.shape}: give one output with a value per run, such as y[:, 0]"
        )
    if len(frame) != len(result):
        raise RfcError(
            f"X has shape {frame.shape} and y has {len(result)} values: give one row per run"
        )
    if frame.empty:
        raise RfcError(f"X has shape {frame.shape}: give a row per run and a column per input")
    _check_size(*frame.shape)
    labelled = all(isinstance(given, pd.DataFrame | pd.Series) for given in (inputs, output))
    if labelled and not frame.index.equals(result.index):
        raise RfcError(
            "X and y have different row labels: align them, or pass y.to_numpy() to pair by place"
        )
    named = any(isinstance(name, str) for name in frame.columns)
    parsed = [_numbers(frame.iloc[:, i]) for i in range(frame.shape[1])]
    output_name = result.columns[0]
    return Columns(
        checked_names(map(str, frame.columns)) if named else None,
        np.column_stack([values for values, _ in parsed]),
        tuple(is_text for _, is_text in parsed),
        _numbers(result.iloc[:, 0])[0],
        output_name if isinstance(output_name, str) else None,
        frame.attrs.get("source"),
        [f"{'line' if frame.index.name == 'line' else 'row'} {label}" for label in frame.index],
        tuple(frame.attrs.get("notes", ())) if "source" in frame.attrs else (),
    )


def _frame(what: str, given: Any) -> "pd.DataFrame":
    import pandas as pd

    if isinstance(given, pd.DataFrame):
        return given
    try:
        if isinstance(given, Mapping) or np.ndim(given) > 0:
            return pd.DataFrame(given)
    except (TypeError, ValueError):
        pass
    raise RfcError(
        f"{what} is not a table with one row per run: give an array or a DataFrame "
        "(read_runs gets both X and y from a file)"
    )


def _numbers(column: "pd.Series") -> tuple[Floats, bool]:
    """A column as floats, and whether it holds more words than numbers."""
    if column.dtype.kind in "biuf":
        values, words = column.to_numpy(dtype=float, na_value=np.nan), 0
    else:
        entries = [entry if isinstance(entry, Real) else str(entry).strip() for entry in column]
        texts = [entry for entry in entries if isinstance(entry, str)]
        for text in texts:
            if cells.doubtful_mark(text) == ",":
                raise RfcError(f"{text!r} in {column.name!r} has two readings: give it as a number")
        values = np.array([cells.number(e) if isinstance(e, str) else e for e in entries], float)
        words = sum(map(cells.is_words, texts))
    finite = np.isfinite(values)
    return np.where(finite, values, np.nan), bool(words > finite.sum())
