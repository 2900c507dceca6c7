"""A table with a row per index and a column per variable."""

from itertools import zip_longest

from rfcdesign.files.grids import Grid


def rewrite(grid: Grid) -> Grid:
    """The table with a row per variable. Messages name its column in place of a line."""
    widest = max(map(len, grid.rows.values()), default=0)
    rows = [row for row in grid.rows.values() if len(row) >= max(2, widest - 1)]
    rows = [("",) * (widest - len(row)) * grid.spaced + row for row in rows if len(rows) < 20]
    turned = Grid.of(grid.source, enumerate(zip_longest(*rows, fillvalue=""), 1))
    return Grid(grid.source, turned.rows, unit="column")
