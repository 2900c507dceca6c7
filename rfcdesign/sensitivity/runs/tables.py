"""Tables of runs as users hold them: in files, data frames and arrays."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.files.access import PathLike
from rfcdesign.files.cells import is_words
from rfcdesign.files.tables import Table, frame_table, read_table
from rfcdesign.variables.variables import checked_names

if TYPE_CHECKING:
    import pandas as pd

# An array, nested lists, a data frame, a series, or a mapping from name to column.
TableLike: TypeAlias = "ArrayLike | pd.DataFrame | pd.Series | Mapping[str, ArrayLike]"

MAX_INPUTS = 500
MAX_OUTPUTS = 500
MAX_RUNS = 50_000
MAX_CELLS = 2_000_000
MAX_SALTELLI_CELLS = 25_000_000  # only a part of such a design is fitted
_MOST_NUMBERED_LEVELS = 20
_MOST_LEVELS = 50
_RUNS_PER_LEVEL = 3


def read_runs(
    path: PathLike,
    inputs: str | Sequence[str] | None = None,
    output: str | Sequence[str] | None = None,
) -> tuple["pd.DataFrame", "pd.Series | pd.DataFrame"]:
    """Read the `X` and `y` of `analyze_runs` and `represent` from a text table or a spreadsheet.

    Args:
        path: The file. Columns without a heading are called x1, x2, ... by their place.
        inputs: Column names, in a list or joined by commas. By default, every column but the
            outputs and those that number or name the runs.
        output: One column name, or several as for `inputs`. "all" stands for every column of
            numbers that is neither among `inputs` nor a run number. By default, the last of those.

    Returns:
        The inputs (N, n) as a data frame, and one output (N,) as a series or several (N, m) as a
        data frame. Their index holds the file's line numbers.

    Raises:
        RfcError: If the file is no table, or lacks a column.

    Examples:
        >>> import rfcdesign as rfc
        >>> from pathlib import Path
        >>> _ = Path("runs.csv").write_text("gap,alloy,mass,drag\\n0.5,steel,3,9\\n0.7,tin,2,7\\n")
        >>> X, Y = rfc.read_runs("runs.csv", inputs="gap,alloy", output="all")
        >>> list(X), list(Y)
        (['gap', 'alloy'], ['mass', 'drag'])
    """
    import pandas as pd

    table = read_table(path, [*_split(inputs), *_split(output)])
    headings = table.names or ("",) * table.width
    names = [heading or f"x{place + 1}" for place, heading in enumerate(headings)]

    def places_of(given: str | Sequence[str] | None) -> list[int]:
        whole = isinstance(given, str) and table.find(given) is not None
        return [
            names.index(name) if table.find(name) is None and name in names else table.place(name)
            for name in ([str(given)] if whole else _split(given))
        ]

    places, notes = places_of(inputs), []
    everything = output == "all" and table.find("all") is None
    if everything and inputs is None:
        raise RfcError("the outputs are 'all' the columns that are no inputs: name the inputs")
    if output is None or everything:
        numeric = [p for p in range(table.width) if p not in places and not table.is_text(p)]
        counters = [p for p in numeric if everything and numbers_runs(table.numbers(p))]
        results = [p for p in numeric if p not in counters] if everything else numeric[-1:]
        if counters:
            notes.append(f"Set aside as run numbers: {abridged([names[p] for p in counters])}.")
        if not results:
            raise RfcError(f"{table.source} has no column of numbers left for the output: add one")
    elif not (results := places_of(output)):
        raise RfcError(f"output is {output!r}: name at least one column")
    if output is None:
        last = names[results[0]]
        notes.append(f"No output was named, so the last column of numbers, {last}, is used.")
    for place in set(places) & set(results):
        raise RfcError(f"{names[place]!r} is both an input and the output: name it as only one")
    if inputs is None:
        others = [place for place in range(table.width) if place not in results]
        labels = [p for p in others if len(others) > 1 and _labels_rows(table, p)]
        places = [place for place in others if place not in labels]
        if labels:
            notes.append(
                f"Set aside as row numbers or names: {abridged([names[p] for p in labels])}."
            )
    if not places:
        raise RfcError(f"{table.source} gives no input column: name at least one")

    def frame(chosen: list[int], columns: list[Any]) -> "pd.DataFrame":
        by_name = zip(checked_names(names[place] for place in chosen), columns, strict=True)
        return pd.DataFrame(dict(by_name), index=pd.Index(table.lines, name="line"))

    x = frame(places, [(table.cells if has_names(table, p) else table.numbers)(p) for p in places])
    x.attrs = {"source": str(path), "notes": tuple(notes)}
    y = frame(results, [table.numbers(place) for place in results])
    return x, y if len(results) > 1 else y.iloc[:, 0]


def _split(names: str | Sequence[str] | None) -> list[str]:
    return (
        [name.strip() for name in names.split(",")] if isinstance(names, str) else [*(names or ())]
    )


def has_names(table: Table, place: int) -> bool:
    """Whether a column is text, or has few levels of which one is a word: 304, 316 and Ti64."""
    if table.is_text(place):
        return True
    if not np.isnan(table.numbers(place)).any():
        return False
    counts = Counter(table.cells(place))
    return has_few_levels(len(counts), len(table)) and any(
        count > 1 and is_words(cell) for cell, count in counts.items()
    )


def has_few_levels(levels: int, runs: int) -> bool:
    """Whether a column with so many different numbers is taken as discrete."""
    return levels <= min(_MOST_LEVELS, runs / _RUNS_PER_LEVEL)


def names_runs(cells: Sequence[str]) -> bool:
    """Whether a column of text has about as many values as rows, and so holds no categories."""
    return len(set(cells)) > len(cells) / 2


def _labels_rows(table: Table, place: int) -> bool:
    if table.is_text(place):
        filled = list(filter(None, table.cells(place)))
        stems = {re.sub(r"\d+", "", cell) for cell in filled}
        numbered = len(stems) == 1 and len(set(filled)) > _MOST_NUMBERED_LEVELS  # as in job-17
        return names_runs(filled) or numbered or len(filled) < len(table) / 2  # or a few remarks
    values = table.numbers(place)
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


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
    labels = [t.index for t in (inputs, outputs) if isinstance(t, pd.DataFrame | pd.Series)]
    if len(labels) == 2 and not labels[0].equals(labels[1]):
        raise RfcError(
            "X and y have different row labels: align them, or pass y.to_numpy() to pair by place"
        )
    return x, y
