"""The printouts of R's package sensitivity: a title names the index in the column `original`."""

import re

from rfcdesign.files.grids import Grid, NumberedRows

_KINDS = {"first order indices": "S1", "sobol indices": "S1", "total indices": "ST"}


def rewrite(words: Grid) -> NumberedRows:
    """The blocks of first-order and total indices. Others hold closed indices, not shares."""
    title, kind, width = "", None, 0
    for line, row in words.rows.items():
        text = " ".join(row)
        if row[0] == "original" and (kind := _KINDS.get(title)):
            headings = re.findall(r"std\. error|m..\. c\.i\.|\S+", text)[1:]
            width = 1 + len(headings)
            yield line, ["name", kind, *headings]
        elif kind and len(row) > width and "indices" not in text:
            yield line, [" ".join(row[:-width]), *row[-width:]]
        else:
            kind = None
        title = text.casefold().removesuffix(":")
