"""Tables of runs as users hold them: in files, data frames and arrays."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.files.access import PathLike
from rfcdesign.files.cells import text
from rfcdesign.files.frames import frame_table
from rfcdesign.files.tables import Table, read_table
from rfcdesign.sensitivity.runs.columns import (
    INPUT_MARK,
    choose_columns,
    column_names,
    has_names,
    marked_places,
    split_names,
)
from rfcdesign.variables.variables import checked_names

if TYPE_CHECKING:
    import pandas as pd

# An array, nested lists, a data frame, a series, or a mapping from name to column.
TableLike: TypeAlias = "ArrayLike | pd.DataFrame | pd.Series | Mapping[str, ArrayLike]"

_STATISTIC = re.compile(
    r"(?:total|sum|mean|average|median|min(?:imum)?|max(?:imum)?|std|stdev|count):?", re.IGNORECASE
)

MAX_INPUTS = 500
MAX_OUTPUTS = 500
MAX_RUNS = 50_000
MAX_CELLS = 2_000_000
MAX_SALTELLI_CELLS = 25_000_000  # only a part of such a design is fitted


def read_runs(
    path: PathLike,
    inputs: str | Sequence[str] | None = None,
    output: str | Sequence[str] | None = None,
) -> tuple["pd.DataFrame", "pd.Series | pd.DataFrame"]:
    """Read the `X` and `y` of `analyze_runs` and `represent` from a text table or a spreadsheet.

    Args:
        path: The file. Columns without a heading are called x1, x2, ... by their place.
        inputs: Column names, in a list or joined by commas. By default, those whose headings
            start with `in:`, or else all but the outputs and those that number or name the runs.
        output: One column name, or several as for `inputs`. "all" stands for every column of
            numbers that is neither an input nor a run number. By default, those whose headings
            start with `out:`, or else the last column of numbers.

    Returns:
        The inputs (N, n) as a data frame, and one output (N,) as a series or several (N, m) as a
        data frame. Their index holds the file's line numbers.

    Raises:
        RfcError: If the file is no table, lacks a column, or has a row or column that may or
            may not be data.

    Notes:
        In aligned columns, two spaces part the cells, so a heading may hold a single one. A
        repeated header may have its columns in another order. In a workbook, durations become
        seconds, and in Excel a merged cell gives its value to each of its rows.

        In a column of numbers, `# 0.53` is a comment, but `# 4` is refused, since it could be the
        name of a level. In a column of such names it is data.

    Examples:
        >>> import rfcdesign as rfc
        >>> from pathlib import Path
        >>> _ = Path("runs.csv").write_text("gap,alloy,mass,drag\\n0.5,steel,3,9\\n0.7,tin,2,7\\n")
        >>> X, Y = rfc.read_runs("runs.csv", inputs="gap,alloy", output="all")
        >>> list(X), list(Y)
        (['gap', 'alloy'], ['mass', 'drag'])
    """
    import pandas as pd

    table = _without_statistics(read_table(path, [*split_names(inputs), *split_names(output)]))
    if table.starts_with_column_numbers:
        raise table.grid.error(
            table.lines[0],
            "this may be a run or the column numbers that pandas writes: put a header of names "
            "in its place, or above it if it is a run",
        )
    names = column_names(table)
    choice = choose_columns(table, inputs, output)

    def frame(places: list[int], columns: list[Any]) -> "pd.DataFrame":
        by_name = zip(checked_names(names[place] for place in places), columns, strict=True)
        return pd.DataFrame(dict(by_name), index=pd.Index(table.lines, name="line"))

    def numbers(place: int, needed: np.ndarray | None = None) -> Floats:
        table.check_numbers(place, needed)
        return table.numbers(place)

    def input_column(place: int) -> Any:
        if has_names(table, place):
            return list(map(text, table.cells(place)))
        return numbers(place, has_result)

    y = frame(choice.outputs, [numbers(place) for place in choice.outputs])
    has_result = y.notna().any(axis=1).to_numpy()
    x = frame(choice.inputs, [input_column(place) for place in choice.inputs])
    x.attrs = {"source": str(path), "notes": (*table.notes, *choice.notes)}
    x.attrs["output_guessed"] = choice.output_guessed
    if inputs is None and not marked_places(table, INPUT_MARK):
        x.attrs["guessed_inputs"] = tuple(x.columns)
    return x, y if len(choice.outputs) > 1 else y.iloc[:, 0]


def _without_statistics(table: Table) -> Table:
    """The table without last rows that are labelled "Mean", "Max" or the like, as no run is."""
    labels = table.cells(0)
    end = len(table)
    while end > 1 and _STATISTIC.fullmatch(labels[end - 1]) and labels.count(labels[end - 1]) == 1:
        end -= 1
    if end == len(table):
        return table
    return replace(
        table,
        columns=[column[:end] for column in table.columns],
        lines=table.lines[:end],
        notes=(*table.notes, f"Set aside as statistics of the runs: {abridged(labels[end:])}."),
    )


def numbers_runs(values: Floats) -> bool:
    """Whether a column holds rising whole numbers, as run numbers with gaps are."""
    return not (values % 1).any() and bool((np.diff(values) > 0).all())


def check_size(runs: int, inputs: int, saltelli: bool) -> None:
    """Refuse a table past the limits, which are wider for a Saltelli design."""
    cells = runs * inputs
    within = cells <= MAX_SALTELLI_CELLS if saltelli else runs <= MAX_RUNS and cells <= MAX_CELLS
    if inputs > MAX_INPUTS or not within:
        raise RfcError(
            f"{runs:,} runs of {inputs:,} inputs pass the limits of {MAX_INPUTS} inputs, "
            f"{MAX_RUNS:,} runs and {MAX_CELLS:,} values ({MAX_SALTELLI_CELLS:,} values of a "
            "Saltelli design): give a random sample of the rows, or fewer columns"
        )


def as_tables(inputs: TableLike, outputs: TableLike) -> tuple[Table, Table]:
    """The inputs and the outputs as tables with the same rows."""
    import pandas as pd

    x, y = frame_table(inputs, "X"), frame_table(outputs, "y")
    shape = len(x), x.width
    if len(x) != len(y):
        raise RfcError(f"X has shape {shape} and y has {len(y)} values: give one row per run")
    if 0 in shape:
        raise RfcError(f"X has shape {shape}: give a row per run and a column per input")
    if not 1 <= y.width <= MAX_OUTPUTS:
        raise RfcError(f"y has {y.width:,} columns: give from 1 to {MAX_OUTPUTS} outputs")
    check_size(*shape, saltelli=True)
    for place in range(y.width):
        y.check_numbers(place)
    labels = [t.index for t in (inputs, outputs) if isinstance(t, pd.DataFrame | pd.Series)]
    if len(labels) == 2 and not labels[0].equals(labels[1]):
        raise RfcError(
            "X and y have different row labels: align them, or pass y.to_numpy() to pair by place"
        )
    return x, y
