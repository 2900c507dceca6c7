"""The outputs in what a program printed."""

import json
import math
import re

from rfcdesign.files import cells

_RESULT = re.compile(
    r"""^[ \t]*(?:
        (?P<name>[^\W\d][\w.\[\]()/-]*) [ \t]*=[ \t]* (?P<value>.*)
        | (?P<object>\{) (?=\s*")
    )""",
    re.MULTILINE | re.VERBOSE,
)
_LONGEST_OBJECT = 2**20  # characters


def read_outputs(printed: str) -> dict[str, float]:
    """The numbers of lines `name = number` and of JSON objects. A name's last value counts.

    That holds also if it is no number, such as the stars that Fortran prints for an overflow.
    """
    outputs: dict[str, float] = {}
    printed = printed.replace("\r", "\n")  # as a progress bar ends its lines
    position = 0
    while match := _RESULT.search(printed, position):
        position = match.end()
        if match["name"]:
            entries = {match["name"]: _number_in(match["value"].strip())}
        else:
            entries, position = _object_at(printed, match.start("object"))
        for name, number in entries.items():
            if number is not None and math.isfinite(number):
                outputs[name] = number
            elif number is not None or name in outputs:
                outputs[name] = math.nan
    return outputs


def _number_in(text: str) -> float | None:
    """NaN for a missing value. A comma or space may set off digits, or the items of a list."""
    if "," in text or len(text.split()) != 1 or text.endswith("%") or cells.is_words(text):
        return None
    return cells.number(text)


def _object_at(printed: str, start: int) -> tuple[dict[str, float | None], int]:
    """The entries of the JSON object that starts here, if one does, and where to read on."""
    decoder = json.JSONDecoder(parse_int=float)
    try:
        content, length = decoder.raw_decode(printed[start : start + _LONGEST_OBJECT])
    except (ValueError, RecursionError):
        return {}, start + 1
    entries: dict[str, float | None] = {}
    for key, value in content.items():
        number = math.nan if value is None else value
        if name := key.strip():
            entries[name] = number if isinstance(number, float) else None
    return entries, start + length
