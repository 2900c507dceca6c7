"""A row per index, with a column that says which: R's sensobol, and this package's own CSV."""

from rfcdesign.files.grids import Grid, NumberedRows

_VALUES = ("original", "estimate", "value")
_KIND_HEADINGS = ("sensitivity", "kind", "index", "type", "order")
_KINDS = dict.fromkeys(["si", "s1", "first", "main", "interaction"], "S1")
_KINDS |= dict.fromkeys(["ti", "st", "sti", "total"], "ST")
_KINDS |= dict.fromkeys(["sij", "sijk", "sijl", "sijlm", "s2", "second"], "S2")
_REPORT = ("section", "target", "realised", "tolerance", "verdict", "value")  # not the estimates


def rewrite(grid: Grid) -> NumberedRows:
    """The indices, with a header for each run of one kind. Rows of other kinds are left out."""
    header: list[str] = []
    value = kind = 0
    for line, row in grid.rows.items():
        folded = [cell.casefold() for cell in row]
        places = [[folded.index(h) for h in hs if h in folded] for hs in (_VALUES, _KIND_HEADINGS)]
        if all(places):
            header, value, kind, current = folded, places[0][0], places[1][0], ""
        elif header:
            # R prints, and writes, row numbers without a heading.
            row = row[-len(header) :] + ("",) * (len(header) - len(row))
            found = _KINDS.get(row[kind].casefold().replace(" order", ""))
            if not found or ("section" in header and row[header.index("section")] != "index"):
                continue
            kept = [
                p for p, name in enumerate(header) if p not in (value, kind) and name not in _REPORT
            ]
            if found != current:
                yield -line, [found, *(header[p] for p in kept)]  # on no line of the file
            current = found
            yield line, [row[value], *(row[p] for p in kept)]
