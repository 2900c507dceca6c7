"""Tables of indices: which variables and subsets their entries are about."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rfcdesign.core.errors import RfcError, abridged, unknown
from rfcdesign.core.subsets import Axes, label
from rfcdesign.files import cells
from rfcdesign.files.grids import Grid
from rfcdesign.targets.estimates.entries import Entry, entries_in, plain_entries
from rfcdesign.targets.estimates.estimates import Estimates, chosen_output, unmeasured
from rfcdesign.targets.structures.pairs import given_pairs, matrix_in
from rfcdesign.targets.structures.projection import Estimate
from rfcdesign.variables.variables import checked_names, default_names

_JOINERS = r"\s*[,;:*&\u00d7]\s*"
_PYTHON_TEXT = re.compile(r"""(?:np\.str_\()?(['"])(.*?)\1\)?""")


def estimates_in(source: str, sheets: Sequence[Grid], output: str | None) -> Estimates:
    """The estimates for one output. Sheets add to each other, or each holds an output."""
    found = [entries_in(grid) for grid in sheets]
    entries = [entry for part, _ in found for entry in part] or plain_entries(sheets[0])
    kinds = [{(entry.output, entry.kind) for entry in part} for part, _ in found]
    if sum(map(len, kinds)) > len(set().union(*kinds)):
        entries = [
            replace(entry, output=f"{grid.sheet} {entry.output}".strip())
            for grid, (part, _) in zip(sheets, found, strict=True)
            for entry in part
        ]
    entries = _for_output(source, entries, output)
    unused = [part for _, parts in found for part in parts]
    notes = (f"Not used from the table: {abridged(unused)}.",) if unused else ()

    totalled = {_text(e) for e in entries if e.kind == "total" and not math.isnan(e.estimate.value)}
    singles = totalled | {_text(e) for e in entries if len(_parts(e)) == 1 and e.kind != "second"}
    entries = _without_blanks(entries)
    spelling = _Spelling(singles)
    subsets = [
        (_text(e),) if _text(e) in totalled and e.kind != "second" else spelling.subset(e)
        for e in entries
    ]
    names = _in_table_order(subsets, stated := all(e.kind == "share" for e in entries))
    given = Estimates(source, names, stated=stated, notes=notes)
    columns = {name: column for column, name in enumerate(names)}
    for entry, subset in zip(entries, subsets, strict=True):
        axes = tuple(sorted({columns[name] for name in subset}))
        if len(axes) < len(subset):
            raise RfcError(f"{entry.where}: {label(subset)} names a variable twice: correct it")
        if entry.kind == "total" and len(axes) == 1:
            _add(given.totals, axes[0], entry)
        elif entry.kind != "total":
            _add(given.shares, axes, entry)
    return given


def pairs_in(grid: Grid, names: Sequence[str], output: str | None) -> dict[Axes, Estimate]:
    """The second-order estimates in a matrix, or in a table of pairs."""
    folded = {name.casefold() for name in names}
    matrix = any(sum(cell.casefold() in folded for cell in row) > 2 for row in grid.rows[:20])
    matrix |= not any(cells.is_words(cell) or cell in names for cell in grid.rows[-1])
    entries = [] if matrix else entries_in(grid)[0]
    entries = [e for e in entries if e.kind == "second" and not math.isnan(e.estimate.value)]
    if not entries:
        return {u: unmeasured(v) for u, v in given_pairs(matrix_in(grid, names), names).items()}
    spelling = _Spelling(set(names))
    columns = {name: column for column, name in enumerate(names)}
    pairs: dict[Axes, Estimate] = {}
    for entry in _for_output(grid.source, entries, output if entries[0].output else None):
        _add(pairs, tuple(sorted(columns[name] for name in spelling.subset(entry))), entry)
    return pairs


def _for_output(source: str, entries: list[Entry], output: str | None) -> list[Entry]:
    chosen = chosen_output(source, dict.fromkeys(entry.output for entry in entries), output)
    return [entry for entry in entries if entry.output == chosen]


def _without_blanks(entries: list[Entry]) -> list[Entry]:
    """The entries less the gaps of a table that lists variables and interactions together."""
    filled = [entry for entry in entries if not math.isnan(entry.estimate.value)]
    kinds, labels = {entry.kind for entry in filled}, {entry.label for entry in filled}
    return [
        entry
        for entry in entries
        if not math.isnan(entry.estimate.value)
        or not filled
        or (entry.kind in kinds - {"second"} and entry.label not in labels)
    ]


def _in_table_order(subsets: list[tuple[str, ...]], stated: bool) -> tuple[str, ...]:
    """The variables by their own rows. A wish for x1 and x3 also has x2, as a mapping does."""
    own = [subset[0] for subset in subsets if len(subset) == 1]
    names = checked_names(dict.fromkeys([*own, *(name for u in subsets for name in u)]))
    if stated and all(re.fullmatch(r"x[1-9][0-9]*", name) for name in names):
        return names if set(own) == set(default_names(names)) else default_names(names)
    return names


def _add(found: dict[Axes, Estimate] | dict[int, Estimate], key: object, entry: Entry) -> None:
    if key in found:
        raise RfcError(
            f"{entry.where}: {_text(entry)} is listed twice: keep one row, "
            "or add a column 'output' if the rows are for different outputs"
        )
    found[key] = entry.estimate  # type: ignore[index]


def _text(entry: Entry) -> str:
    text = " ".join(map(cells.text, filter(None, entry.label)))
    if not text:
        raise RfcError(f"{entry.where}: no variable is named: put the names in the first column")
    return text


def _bare(text: str) -> str:
    """A subset as Python prints it, without its brackets and quotation marks."""
    if text[0] + text[-1] in ("()", "[]", "{}"):
        return _PYTHON_TEXT.sub(r"\2", text[1:-1]).strip(" ,")
    return text


def _parts(entry: Entry) -> list[str]:
    return [part for part in re.split(_JOINERS, _bare(_text(entry))) if part]


class _Spelling:
    """Finds the variables of a table in the label of a subset, in any letter case."""

    def __init__(self, names: set[str]) -> None:
        self._names = names
        self._folded = {name.casefold(): name for name in sorted(names)}

    def _known(self, text: str) -> str | None:
        return text if text in self._names else self._folded.get(text.casefold())

    def _pairs(self, text: str) -> Iterator[tuple[str, str]]:
        for gap in re.finditer(rf"{_JOINERS}|\s+x\s+|\s+|[-_.x]", text):
            left, right = self._known(text[: gap.start()]), self._known(text[gap.end() :])
            if left and right and left != right:
                yield left, right

    def subset(self, entry: Entry) -> tuple[str, ...]:
        parts = _parts(entry)
        if entry.kind == "second":
            if pair := next(self._pairs(_bare(_text(entry))), None):
                return pair
            for name in parts if len(parts) > 1 else entry.label:
                if not self._known(name):
                    raise RfcError(f"{entry.where}: {unknown('variable', name, self._names)}")
            raise RfcError(f"{entry.where}: {_text(entry)} is not a pair: name two variables")
        if len(parts) == 1 and " " in parts[0] and all(map(self._known, parts[0].split())):
            parts = parts[0].split()
        elif len(parts) == 1 and len(entry.label) > 1 and entry.separate:
            parts = [cells.text(cell) for cell in entry.label if cell]
        return tuple(self._known(part) or part for part in parts)
