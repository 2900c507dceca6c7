"""Dakota's output: for each response, a block of indices whose rows end in their names."""

import re

from rfcdesign.files import cells
from rfcdesign.files.grids import Grid, NumberedRows

_TITLE = re.compile(r"(.+) Sobol'? indices:")


def rewrite(words: Grid) -> NumberedRows:
    """The last block of each response, since a refined analysis prints one at each step."""
    blocks: dict[str, list[tuple[int, list[str]]]] = {}
    output, count = "", 0  # `count` numbers start each row of the block that is open
    for line, row in words.rows.items():
        if title := _TITLE.fullmatch(" ".join(row)):
            output, count = title[1], 0
        elif output and row == ("Main", "Total"):
            blocks[output], count = [(line, ["output", "name", "S1", "ST"])], 2
        elif count and row == ("Interaction",):
            count = 1
        elif 0 < count < len(row) and not any(map(cells.is_words, row[:count])):
            blocks[output].append((line, [output, ",".join(row[count:]), *row[:count]]))
        else:
            count = 0
    return [row for block in blocks.values() for row in block]
