"""Which columns of a file of runs are inputs, which are outputs, and which are neither.

A column that could be data is data. One that plainly numbers or names the runs is set aside, and
where a column could be either, an error asks.
"""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.files import cells
from rfcdesign.files.tables import Table

# One name, or several in a list or joined by commas.
Names = str | Sequence[str] | None

INPUT_MARK, OUTPUT_MARK = "in:", "out:"

_MARK = re.compile(rf"\A(?:{INPUT_MARK}|{OUTPUT_MARK})\s*", re.IGNORECASE)
_MOST_LEVELS = 50
_RUNS_PER_LEVEL = 3
_MOST_NUMBERED_LEVELS = 20  # a "case" may be one of a few load cases, but not one of more
_RESTARTS = 0.1  # the share of rows in which run numbers may fall, as where batches were joined
_SETTINGS = ("none", "inf", "infinity")  # among a few numbers, each is a level and no gap
_RUN = (
    r"run|row|case|job|sample|trial|test|design|point|dp|eval|experiment|sim(?:ulation)?|iteration"
)
_NUMBER = r"#|id|no\.?|nr\.?|number|idx|index|name"
_RUN_HEADING = re.compile(rf"(?:{_RUN})?[ _-]?(?:{_NUMBER})?|unnamed: 0", re.IGNORECASE)
_REMARK_HEADING = re.compile(r"(?:remark|note|comment|message|warning)s?", re.IGNORECASE)
_NUMBER_WITH_UNIT = re.compile(r"[$€£]?\s*[+-]?[0-9][0-9.,]*\s*(?:[^\W\d]|[°/²³$€£]){0,8}")


@dataclass
class Choice:
    """The places of the inputs and of the outputs, and sentences on how they were chosen."""

    inputs: list[int]
    outputs: list[int]
    notes: list[str]
    output_guessed: bool = False  # the last column was taken, since nothing named an output

    def unused(self, places: Iterable[int]) -> list[int]:
        return [place for place in places if place not in self.inputs + self.outputs]

    def set_aside(self, kind: str, names: Sequence[str]) -> None:
        if names:
            self.notes.append(f"Set aside as {kind}: {abridged(names)}.")


def column_names(table: Table) -> list[str]:
    """The headings, with x1, x2, ... by place for the columns that have none.

    The marks in: and out: are no part of a name, unless only they tell two columns apart.
    """
    headings = table.names or ("",) * table.width
    bare = tuple(_MARK.sub("", heading) for heading in headings)
    if len(set(bare)) == len(set(headings)):
        headings = bare
    return [heading or f"x{place + 1}" for place, heading in enumerate(headings)]


def split_names(given: Names) -> list[str]:
    if isinstance(given, str):
        return [name.strip() for name in given.split(",")]
    return list(given or ())


def choose_columns(table: Table, inputs: Names, output: Names) -> Choice:
    """The columns that the user named, or else that headings mark with in: and out:.

    Failing both, the last column of numbers is the output, and the rest of the data are inputs.
    """
    names = column_names(table)
    all_outputs = output == "all" and table.find("all") is None
    choice = Choice(_named(table, inputs), [] if all_outputs else _named(table, output), [])
    if inputs is not None and not choice.inputs:
        raise RfcError(f"inputs is {inputs!r}: name at least one column")
    if output is not None and not all_outputs and not choice.outputs:
        raise RfcError(f"output is {output!r}: name at least one column")
    for place in set(choice.inputs) & set(choice.outputs):
        raise RfcError(f"{names[place]!r} is both an input and the output: name it as only one")
    if not choice.inputs:
        choice.inputs += choice.unused(marked_places(table, INPUT_MARK))
    if not choice.outputs:
        _choose_outputs(table, choice, all_outputs)
    if not choice.inputs:
        _choose_inputs(table, choice)
    elif inputs is None or all_outputs:
        unused = choice.unused(range(table.width))
        choice.set_aside("neither input nor output", [names[place] for place in unused])
    return choice


def _choose_outputs(table: Table, choice: Choice, all_outputs: bool) -> None:
    marked = marked_places(table, OUTPUT_MARK)
    if all_outputs and not (choice.inputs or marked):
        raise RfcError("the outputs are 'all' the columns that are no inputs: name the inputs")
    candidates = choice.unused(marked or range(table.width))
    choice.outputs = [place for place in candidates if _may_be_output(table, place)]
    if not choice.outputs:
        raise RfcError(f"{table.source} has no column of numbers left for the output: add one")
    if not (all_outputs or marked or marked_places(table, INPUT_MARK)):
        choice.outputs = choice.outputs[-1:]
        choice.output_guessed = True
        last = column_names(table)[choice.outputs[0]]
        if np.isnan(table.numbers(choice.outputs[0])).all():
            raise RfcError(f"the last column, {last}, holds no finite number: name the output")
        choice.notes.append(f"No output was named, so the last column of numbers, {last}, is used.")


def _choose_inputs(table: Table, choice: Choice) -> None:
    names, marked_outputs = column_names(table), marked_places(table, OUTPUT_MARK)
    others = [place for place in choice.unused(range(table.width)) if place not in marked_outputs]
    labels = [place for place in others if len(others) > 1 and _labels_runs(table, place)]
    choice.inputs = [place for place in others if place not in labels]
    if not choice.inputs:
        raise RfcError(f"{table.source} gives no input column: name at least one")
    _check_doubtful_inputs(table, choice.inputs)
    choice.set_aside("row numbers, names or remarks", [names[place] for place in labels])


def has_few_levels(levels: int, runs: int) -> bool:
    """Whether a column with so many different numbers is taken as discrete."""
    return levels <= min(_MOST_LEVELS, runs / _RUNS_PER_LEVEL)


def has_names(table: Table, place: int) -> bool:
    """Whether a column is text, or has few levels of which one is a word: 304, 316 and Ti64."""
    if table.is_text(place):
        return True
    unreadable = np.isnan(table.numbers(place))
    if not unreadable.any():
        return False
    counts = Counter(table.cells(place))
    recurring = [cell for cell, count in counts.items() if count > 1 and not cells.is_gap(cell)]
    if unreadable.all():
        return len(recurring) > 1
    has_word = any(cells.is_words(cell) or cell.casefold() in _SETTINGS for cell in recurring)
    return has_word and has_few_levels(len(counts), len(table))


def names_runs(texts: Sequence[str]) -> bool:
    """Whether a column of text has about as many values as rows, and so holds no categories."""
    return len(set(texts)) > len(texts) / 2


def _named(table: Table, given: Names) -> list[int]:
    """The places of the columns that a user named. A heading may itself hold commas."""
    names = column_names(table)

    def place_of(name: str) -> int | None:
        place = table.find(name)
        return names.index(name) if place is None and name in names else place

    joined = isinstance(given, str)
    parts = given.split(",") if isinstance(given, str) else list(given or ())
    longest = 1 + max(name.count(",") for name in names) if joined else 1
    places = []
    while parts:
        for count in range(min(longest, len(parts)), 0, -1):
            place = place_of(",".join(parts[:count]).strip())
            if place is not None:
                break
        places.append(table.place(parts[0].strip()) if place is None else place)
        parts = parts[count:]
    return places


def marked_places(table: Table, mark: str) -> list[int]:
    headings = enumerate(table.names or ())
    return [place for place, heading in headings if heading.casefold().startswith(mark)]


def _may_be_output(table: Table, place: int) -> bool:
    """Whether a column holds results, or by its heading would if all runs had not failed."""
    if np.isnan(table.numbers(place)).all():
        heading = table.names[place] if table.names else ""
        if not heading or _REMARK_HEADING.fullmatch(heading) or has_names(table, place):
            return False
    return not table.is_text(place) and not _labels_runs(table, place)


def _labels_runs(table: Table, place: int) -> bool:
    """Whether a column plainly numbers the runs, names them, or holds remarks on them."""
    if _has_run_heading(table, place):
        values = table.numbers(place)
        is_unique = len(np.unique(values)) == len(values)
        return bool(is_unique or np.mean(np.diff(values) < 0) <= _RESTARTS)
    if not table.is_text(place) or _holds_numbers_with_units(table, place):
        return False
    texts = list(filter(None, table.cells(place)))
    stems = {re.sub(r"\d+", "", text) for text in set(texts)}
    is_numbered = len(stems) == 1 and len(set(texts)) > _MOST_LEVELS  # as in job-17
    is_remark = _REMARK_HEADING.fullmatch(column_names(table)[place]) is not None
    return is_remark or is_numbered or names_runs(texts)


def _has_run_heading(table: Table, place: int) -> bool:
    """Whether a heading such as "run" or "id" stands over many values, none of them a fraction."""
    heading = table.names[place] if table.names else None
    if heading is None or not _RUN_HEADING.fullmatch(heading) or (heading == "" and place > 0):
        return False
    most_levels = min(_MOST_NUMBERED_LEVELS, len(table) / _RUNS_PER_LEVEL)
    return len(set(table.cells(place))) > most_levels and not (table.numbers(place) % 1 > 0).any()


def _holds_numbers_with_units(table: Table, place: int) -> bool:
    """Whether most cells are like "2.5 mm", and too varied to be the levels of a category."""
    texts = list(filter(None, table.cells(place))) if table.is_text(place) else []
    with_units = sum(bool(_NUMBER_WITH_UNIT.fullmatch(text)) for text in texts)
    return 2 * with_units > len(texts) and names_runs(texts)


def _check_doubtful_inputs(table: Table, places: Sequence[int]) -> None:
    """Ask about a column that was not named as an input, and may or may not be one."""
    names = column_names(table)

    def option(chosen: Sequence[int]) -> str:
        return f"`--inputs {shlex.quote(','.join(names[place] for place in chosen))}`"

    for place in places if len(places) > 1 else ():
        without = option([other for other in places if other != place])
        if _holds_numbers_with_units(table, place):
            raise RfcError(
                f"{names[place]} holds numbers with text, such as {table.cells(place)[0]!r}: move "
                f"the unit to the heading, or leave the column out with {without}"
            )
        values = table.numbers(place)
        counts_up = values[0] in (0, 1) and (np.diff(values) == 1).all()
        if counts_up or _has_run_heading(table, place):
            raise RfcError(
                f"{names[place]} may be an input or only number the runs: name the inputs, as "
                f"{option(places)} or as {without}"
            )
