"""Tables that users hold in memory: data frames of any library, arrays and mappings."""

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from rfcdesign.core.errors import RfcError
from rfcdesign.files import cells
from rfcdesign.files.grids import Grid
from rfcdesign.files.tables import Table

if TYPE_CHECKING:
    import pandas as pd


def as_pandas(given: Any) -> Any:
    """A data frame or series of polars, Arrow or another library as one of pandas.

    Anything else comes back as it is. `pd.DataFrame` alone would drop the columns' names.
    """
    import narwhals as nw
    import pandas as pd

    if isinstance(given, pd.DataFrame | pd.Series):
        return given

    def converted(column: nw.Series[Any]) -> pd.Series:
        # Not by `to_pandas`, which needs pyarrow.
        if column.dtype in (nw.Categorical, nw.Enum):
            return pd.Series(column.to_list(), name=column.name, dtype="category")
        return pd.Series(column.to_numpy(), name=column.name or None)

    frame = nw.from_native(given, pass_through=True, allow_series=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        return pd.DataFrame({name: converted(frame[name]) for name in frame.columns})
    return converted(frame) if isinstance(frame, nw.Series) else given


def frame_table(given: object, source: str) -> Table:
    """The table in a data frame, series, array, nested list or mapping from name to column.

    `source` names it in messages. Its rows are called lines if its index is named "line".
    """
    frame = _as_frame(as_pandas(given))
    if frame is None:
        raise RfcError(
            f"{source} is not a table with one row per run: give an array or a DataFrame "
            "(read_runs gets both X and y from a file)"
        )
    columns = [_content(column) for _, column in frame.items()]
    named = any(isinstance(name, str) for name in frame.columns)
    grid = Grid(source, {}, unit="line" if frame.index.name == "line" else "row")
    names = tuple(map(str, frame.columns)) if named else None
    categorical = {place for place, dtype in enumerate(frame.dtypes) if dtype == "category"}
    return Table(grid, names, columns, frame.index, categorical=categorical)


def _as_frame(given: Any) -> "pd.DataFrame | None":
    import pandas as pd

    if isinstance(given, Mapping) and given and all(map(np.isscalar, given.values())):
        given = {name: [value] for name, value in given.items()}
    try:
        return pd.DataFrame(given) if isinstance(given, Mapping) or np.ndim(given) else None
    except (TypeError, ValueError):
        return None


def _content(column: "pd.Series") -> list[str] | np.ndarray:
    """A column as an array of numbers or truth values, or else as cells of text."""
    import pandas as pd

    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind in "iuf":
        return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
    column = column.astype(object)
    if pd.api.types.infer_dtype(column) == "boolean":  # both a level's name, and 0 or 1
        return np.asarray(column.to_numpy(dtype=object, na_value=np.nan))
    filled = column.where(column.notna(), "")
    values = (float(value) if isinstance(value, Real) else value for value in filled)
    return [cells.printed(value).strip() for value in values]
