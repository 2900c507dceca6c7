"""A list of subsets, each with its share, under no header or a vague one."""

from rfcdesign.files import cells
from rfcdesign.files.grids import Grid, NumberedRows
from rfcdesign.files.headers import is_comment


def rewrite(grid: Grid) -> NumberedRows:
    """The list under the header `subset,share`, or nothing if the grid is no such list."""
    rows = [(line, row) for line, row in grid.rows.items() if not is_comment(row)]
    start = next((i for i, (_, row) in enumerate(rows) if cells.is_number(row[-1])), len(rows))
    above = {cell.casefold() for _, row in rows[:start] for cell in row[1:]}
    vague = not above or above & {"index", "indices", "value", "sobol"}
    if vague and not any(len(row) < 2 or cells.is_number(row[-2]) for _, row in rows[start:]):
        yield 0, ("subset", "share")
        for line, row in rows[start:]:
            yield line, ((" " if grid.spaced else ",").join(filter(None, row[:-1])), row[-1])
