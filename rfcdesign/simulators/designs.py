"""`sample`: the points at which to run a simulator."""

import os
from typing import TYPE_CHECKING

import numpy as np

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, whole_number
from rfcdesign.files import cells
from rfcdesign.files.access import PathLike
from rfcdesign.files.frames import frame_table
from rfcdesign.files.tables import read_table
from rfcdesign.sensitivity.runs import distributions, space_filling
from rfcdesign.sensitivity.runs.columns import column_names
from rfcdesign.sensitivity.runs.tables import MAX_CELLS, MAX_INPUTS, MAX_RUNS, TableLike
from rfcdesign.variables.variables import Variables, VariablesLike, joint_variables

if TYPE_CHECKING:
    import pandas as pd

MAX_EXTENDED = 5000  # earlier and new points together; the time grows with their square


def sample(
    variables: VariablesLike,
    size: int,
    *,
    seed: int = 0,
    extend: "TableLike | PathLike | None" = None,
) -> "pd.DataFrame":
    """Points that fill the space of the variables, at which to run a simulator.

    They form a Latin hypercube, except that up to 16 of them lie close to another point. Those
    pairs let `represent` tell numerical noise from a shape that its fit has missed.

    Args:
        variables: A count, names, bounds or distributions, as `design` takes them. They must be
            independent.
        size: The number of new points. Twenty for each variable is a good start.
        seed: The seed of the design.
        extend: An earlier design or table of runs, or its file, whose gaps the new points fill.
            Only the variables' columns are read, and points outside the bounds are ignored.

    Returns:
        A data frame of the new points, with a column for each variable in its own unit.
        Categories are given by name.

    Raises:
        RfcError: If an argument is not valid, or `extend` lacks a variable.

    Notes:
        One point in ten has a close partner, unless there are over 2,000 points. Three pairs in
        four lie 3% of each continuous input's range apart, or less where the points are dense. With
        only two inputs, they lie so close that ripples look smooth. The fourth pair are twins, a
        hundred-thousandth of each range apart. Only numerical noise can part their outputs, so they
        show it even where it is far below the fit's error. Cross-validation leaves the two runs of
        a pair out together, so that they cannot flatter Q2.

    Examples:
        >>> import rfcdesign as rfc
        >>> alloy = {"distribution": "categorical", "levels": ["steel", "tin"]}
        >>> variables = {"gap": (1, 5), "alloy": alloy}
        >>> points = rfc.sample(variables, 40)
        >>> points.shape, sorted(set(points["alloy"]))
        ((40, 2), ['steel', 'tin'])
        >>> len(rfc.sample(variables, 20, extend=points))
        20
    """
    inputs, seed = joint_variables(variables), streams.checked_seed(seed)
    inputs.require_independent(
        "sample",
        otherwise=". For indices under the copula, call analyze(Program(...), variables, "
        "copula=..., budget=...) in Python, which plans its own runs",
    )
    whole_number("the number of variables", len(inputs), 1, MAX_INPUTS)
    size = whole_number("size", size, 1, min(MAX_RUNS, MAX_CELLS // len(inputs)))
    if extend is None:
        return as_frame(inputs, space_filling.new_design(inputs, size, seed, paired=True))
    earlier = _earlier_points(inputs, extend)
    if len(earlier) + size > MAX_EXTENDED:
        raise RfcError(
            f"{len(earlier):,} earlier and {size:,} new points pass the limit of {MAX_EXTENDED:,} "
            "for extending a design: leave extend out, and give another seed"
        )
    return as_frame(inputs, space_filling.extension(inputs, earlier, size, seed))


def as_frame(variables: Variables, x: Floats) -> "pd.DataFrame":
    """Points (N, n) as a user's table holds them."""
    import pandas as pd

    columns = {}
    for axis, (name, marginal) in enumerate(zip(variables.names, variables.marginals, strict=True)):
        values = variables.decode(axis, x[:, axis])
        # Without this type, categories that are named 304 and 316 would pass for numbers.
        columns[name] = values if marginal.measure.ordered else pd.Categorical(values)
    return pd.DataFrame(columns)


def _earlier_points(variables: Variables, given: "TableLike | PathLike") -> Floats:
    """The complete rows of a table that lie within the bounds, as points (N, n)."""
    if isinstance(given, str | os.PathLike):
        table = read_table(given, variables.names)
    else:
        table = frame_table(given, "extend")
    if table.names is None and table.width != len(variables):
        raise RfcError(
            f"{table.source} has {table.width} columns without names, for {len(variables)} "
            "variables: give one column each, or name the columns"
        )
    headings = column_names(table) if table.names else list(variables.names)
    x = np.full((len(table), len(variables)), np.nan)
    for axis, (name, marginal) in enumerate(zip(variables.names, variables.marginals, strict=True)):
        place = headings.index(name) if name in headings else table.place(name)
        column = distributions.read_column(table, place, marginal)
        if column.dtype == object:
            column[:] = list(map(cells.text, column))
        filled = distributions.is_filled(column)
        x[filled, axis] = distributions.encode(name, column[filled], marginal)[0]
    low, high = variables.bounds.T
    inside = ((low <= x) & (x <= high)).all(axis=1)
    if not inside.any():
        raise RfcError(
            f"no point of {table.source} lies within the bounds: check them, or leave extend out"
        )
    return np.asarray(x[inside])
