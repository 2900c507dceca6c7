"""SALib's printout of a delta analysis, whose last column holds nothing or whole sentences."""

from rfcdesign.files import cells
from rfcdesign.files.grids import Grid, NumberedRows


def rewrite(words: Grid) -> NumberedRows:
    """The rows without their notes."""
    width = 0
    for line, row in words.rows.items():
        start = next((i for i in range(1, len(row)) if not cells.is_words(row[i])), 0)
        if (row[0], row[-1]) == ("names", "notes"):
            width = len(row) - 2
            yield line, row[:-1]
        elif width and start:
            yield line, [" ".join(row[:start]), *row[start : start + width]]
