"""Tables of indices: which outputs, variables and subsets their entries are about."""

import math
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from rfcdesign.core.errors import RfcError, abridged, unknown
from rfcdesign.core.subsets import Axes, label
from rfcdesign.files import cells
from rfcdesign.files.grids import Grid
from rfcdesign.files.layouts import arrangements
from rfcdesign.targets.estimates.entries import Entry, read_entries
from rfcdesign.targets.estimates.estimates import Estimates, chosen_output
from rfcdesign.targets.estimates.headings import refuse_other_method
from rfcdesign.targets.structures.projection import Estimate
from rfcdesign.variables.variables import checked_names, default_names

_JOINERS = r"\s*[,;:*&\u00d7]\s*"
_PYTHON_TEXT = re.compile(r"""(?:np\.str_\()?(['"])(.*?)\1\)?""")


def table_estimates(source: str, sheets: Mapping[str, Grid], output: str | None) -> Estimates:
    """The estimates for one output. Sheets add to each other, or each holds an output."""
    unused: list[str] = []
    entries = _entries(source, sheets, output, unused)
    if not entries:
        first = next(iter(sheets.values()))
        refuse_other_method(source, (cell for row in first.rows.values() for cell in row))
        entries = _entries(source, {"": arrangements.from_bare_list(first)}, output, unused)
    if not entries:
        raise RfcError(
            f"{source} has no header that names its indices, or no rows below it: put a header "
            "above the rows, such as 'name,S1,ST' or 'subset,share'"
        )
    entries = _without_groups(entries, unused)
    totalled = {e.label for e in entries if e.kind == "total" and not math.isnan(e.estimate.value)}
    singles = {e.label for e in entries if e.kind != "second" and len(_split(e.label)) == 1}
    spelling = _spelling(totalled | singles)
    entries = _without_blanks(entries)
    subsets = [
        (e.label,) if e.label in totalled and e.kind != "second" else _subset(e, spelling)
        for e in entries
    ]
    stated = all(entry.kind == "share" for entry in entries)
    names = _in_table_order(subsets, stated)
    notes = (f"Not used from the table: {abridged([*dict.fromkeys(unused)])}.",) if unused else ()
    shares, totals = _by_axes(zip(entries, subsets, strict=True), names)
    return Estimates(source, names, shares, totals, stated, notes)


def table_pairs(grid: Grid, names: Sequence[str], output: str | None) -> dict[Axes, Estimate]:
    """The second-order estimates in a table of pairs."""
    spelling = _spelling(names)
    named = [sum(cell.casefold() in spelling for cell in row) for row in grid.rows.values()]
    if max(named) > 2 or not (named[-1] or any(map(cells.is_words, grid.rows[max(grid.rows)]))):
        return {}  # a matrix, whose title or names may look like headings
    entries = _entries(grid.source, {"": grid}, output, [], needs_output=False)
    entries = [e for e in entries if e.kind == "second" and not math.isnan(e.estimate.value)]
    return _by_axes(((entry, _subset(entry, spelling)) for entry in entries), names)[0]


def _entries(
    source: str,
    sheets: Mapping[str, Grid],
    output: str | None,
    unused: list[str],
    needs_output: bool = True,
) -> list[Entry]:
    """The entries of one output. Unless `needs_output`, a table that names none serves for any.

    Numbers under a heading with % are first read as percentages. If that leaves them all tiny, they
    are read again as fractions: a spreadsheet's cell that shows 30% holds 0.3.
    """
    for percent in (0.01, 1.0):
        by_sheet = {name: _sheet_entries(grid, unused, percent) for name, grid in sheets.items()}
        kinds = [{(entry.output, entry.kind) for entry in part} for part in by_sheet.values()]
        if sum(map(len, kinds)) > len(set().union(*kinds)):  # then each sheet is another output
            for name, part in by_sheet.items():
                part[:] = [e._replace(output=f"{name} {e.output}".strip()) for e in part]
        entries = [entry for part in by_sheet.values() for entry in part]
        if entries and (needs_output or entries[0].output):
            chosen = chosen_output(source, dict.fromkeys(e.output for e in entries), output)
            entries = [entry for entry in entries if entry.output == chosen]
        sizes = [e.estimate.value for e in entries if e.percent and e.estimate.value > 0]
        if not needs_output or not sizes or max(sizes) > 0.02 or sum(sizes) > 0.5:
            break
    for entry in entries:
        if not entry.label:
            raise RfcError(
                f"{entry.where}: no variable is named: put the names in the first column"
            )
    return entries


def _sheet_entries(grid: Grid, unused: list[str], percent: float) -> list[Entry]:
    for layout in (arrangements.from_long_form(grid), grid, arrangements.from_turned(grid)):
        if entries := list(read_entries(layout, unused, percent)):
            return entries
    return []


def _without_groups(entries: list[Entry], unused: list[str]) -> list[Entry]:
    """The entries less those of groups, whose variance the rows of the variables already hold.

    In a table of groups alone, the groups are the variables. Pairs and shares are always kept.
    """
    indices = [entry for entry in entries if entry.kind in ("first", "total")]
    if all(entry.of_group for entry in indices):
        return entries
    unused += [f"the group {entry.label!r}" for entry in indices if entry.of_group]
    return [e for e in entries if not e.of_group or e.kind not in ("first", "total")]


def _without_blanks(entries: list[Entry]) -> list[Entry]:
    """The entries less the gaps of a table that lists variables and interactions together."""
    filled = [entry for entry in entries if not math.isnan(entry.estimate.value)]
    if not filled:
        return entries
    kinds = {entry.kind for entry in filled} - {"second"}
    labels = {entry.label for entry in filled}

    def is_missing(blank: Entry) -> bool:
        """Whether its whole row is blank, in a column that others fill. That is refused later."""
        return blank.kind in kinds and blank.label not in labels

    return [e for e in entries if not math.isnan(e.estimate.value) or is_missing(e)]


def _in_table_order(subsets: list[tuple[str, ...]], stated: bool) -> tuple[str, ...]:
    """The variables, in the order of their rows. Shares for x1 and x3 imply x2, as in a mapping."""
    singles = [subset[0] for subset in subsets if len(subset) == 1]
    names = checked_names(dict.fromkeys([*singles, *(name for u in subsets for name in u)]))
    if stated and all(re.fullmatch(r"x[1-9][0-9]*", name) for name in names):
        return names if set(singles) == set(default_names(names)) else default_names(names)
    return names


def _by_axes(
    entries: Iterable[tuple[Entry, tuple[str, ...]]], names: Sequence[str]
) -> tuple[dict[Axes, Estimate], dict[int, Estimate]]:
    """The shares by subset, and the total indices by column."""
    columns = {name: column for column, name in enumerate(names)}
    shares: dict[Axes, Estimate] = {}
    totals: dict[Axes, Estimate] = {}
    for entry, subset in entries:
        axes = tuple(sorted({columns[name] for name in subset}))
        if len(axes) < len(subset):
            raise RfcError(f"{entry.where}: {label(subset)} names a variable twice: correct it")
        estimates = totals if entry.kind == "total" else shares
        if axes in estimates:
            raise RfcError(
                f"{entry.where}: {entry.label} is listed twice: keep one row, "
                "or add a column 'output' if the rows are for different outputs"
            )
        estimates[axes] = entry.estimate
    return shares, {axes[0]: total for axes, total in totals.items() if len(axes) == 1}


def _spelling(names: Iterable[str]) -> dict[str, str]:
    """Each name by itself, and by its lower case."""
    return {name.casefold(): name for name in sorted(names)} | {name: name for name in names}


def _unbracket(text: str) -> str:
    """A subset as Python prints it, without its brackets and quotation marks."""
    bracketed = text[0] + text[-1] in ("()", "[]", "{}")
    return _PYTHON_TEXT.sub(r"\2", text[1:-1]).strip(" ,") if bracketed else text


def _split(text: str) -> list[str]:
    return [part for part in re.split(_JOINERS, _unbracket(text)) if part]


def _readings(entry: Entry, known: Container[str]) -> Iterator[list[str]]:
    """The ways in which a label may list several variables."""
    text = _unbracket(entry.label)
    yield from (_split(entry.label), text.split())
    parts: list[str] = []
    for piece in text.split(","):  # names may hold commas themselves
        if parts and parts[-1] not in known:
            parts[-1] += f",{piece}"
        else:
            parts.append(piece)
    yield parts
    if entry.kind == "second":
        for gap in re.finditer(rf"{_JOINERS}|\s+x\s+|\s+|[-_.x]", text):
            yield [text[: gap.start()], text[gap.end() :]]
        yield from (
            text.split("."),
            text.replace(",", " ").split(" ", 1),
            text.replace(",", " ").rsplit(" ", 1),
        )


def _subset(entry: Entry, spelling: Mapping[str, str]) -> tuple[str, ...]:
    """The variables in a label, in any letter case."""

    def spell(parts: list[str]) -> tuple[str, ...]:
        return tuple(spelling.get(part) or spelling.get(part.casefold(), part) for part in parts)

    for names in map(spell, _readings(entry, spelling)):
        if len(set(names)) > 1 and all(name in spelling for name in names):
            return names
    names = spell(_split(entry.label))
    if entry.kind != "second":
        return names
    if strays := [name for name in names if name not in spelling]:
        raise RfcError(f"{entry.where}: {unknown('variable', strays[0], set(spelling.values()))}")
    raise RfcError(f"{entry.where}: {entry.label} is not a pair: name two variables")
