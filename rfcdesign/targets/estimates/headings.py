"""What the headings of a table of indices mean."""

import re
import unicodedata
from typing import NamedTuple

from rfcdesign.files import cells

_KINDS = {
    word: kind
    for kind, words in {
        "first": "s1 si s sm s1st first 1st main",
        "total": "st sti stot t ti total totals tot",
        "second": "s2 sij second 2nd",
        "share": "share shares",
    }.items()
    for word in words.split()
}
# The factor that turns each measure of error into half a 95% interval.
_WIDTHS = {"conf": 1.0, "confidence": 1.0, "ci": 1.0, "ci95": 1.0, "width": 1.0, "±": 1.0}
_WIDTHS |= dict.fromkeys(["std", "sd", "se", "stderr"], 1.96)
_FILLERS = {"sobol", "sensitivity", "index", "indices", "order", "effect", "effects", "of", "95"}
_FILLERS |= {"variance", "interval", "value", "estimate", "i"}
OUTPUT_HEADINGS = {"output", "outputs", "function", "model", "response", "qoi", "quantity", "y"}


class Heading(NamedTuple):
    """`kind` is "" for a width that belongs to the column before it.

    `width` is 0 for the index itself. `output` holds any other words, as in `S1_mass`.
    """

    kind: str
    width: float
    percent: bool
    output: str


def heading(cell: str) -> Heading | None:
    """The meaning of a cell such as `S1`, `ST_conf` or `Total effect (%)`, if it has one."""
    if len(cell) > 80:
        return None
    plain = unicodedata.normalize("NFKC", cells.text(cell))
    plain = re.sub(r"\b([sS])_\{?(?=(?:1|2|[tT]i?|i|ij|tot)(?![^\W_]))", r"\1", plain)
    plain = re.sub(r"(?i)(first|second|total|main)(?=order|effect)", r"\1 ", plain)
    words = [w for w in re.findall(r"[^\W_]+|±", plain) if w.casefold() not in _FILLERS]
    kinds = [_KINDS[word.casefold()] for word in words if word.casefold() in _KINDS]
    widths = [_WIDTHS[word.casefold()] for word in words if word.casefold() in _WIDTHS]
    others = [w for w in words if w.casefold() not in _KINDS and w.casefold() not in _WIDTHS]
    if not kinds and (others or not widths):
        return None
    kind = next((kind for kind in kinds if kind != "share"), kinds[0] if kinds else "")
    percent = "%" in plain.replace("95%", "")
    return Heading(kind, max(widths, default=0.0), percent, "_".join(others))
