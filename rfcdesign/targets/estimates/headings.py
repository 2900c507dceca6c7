"""What the headings of a table of indices mean."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rfcdesign.core.errors import RfcError
from rfcdesign.files import cells


def _by_word(**words: str) -> dict[str, str]:
    return {word: meaning for meaning, listed in words.items() for word in listed.split()}


_KINDS = _by_word(
    first="s1 si s sm s1st first 1st main",
    total="st sti stot t ti total totals tot",
    second="s2 sij second 2nd",
    share="share shares",
)
_WIDTHS = _by_word(error="std sd se stderr", width="conf confidence ci ci95 width ±")
# Of several in one heading, the earliest here counts.
_ROLES = _by_word(
    low="low lo lower l lb lcl lwr min inf q025", high="high hi upper up u ub ucl upr max sup q975"
)
_ROLES |= _by_word(error="error err") | _WIDTHS
_FILLERS = {"sobol", "sensitivity", "index", "indices", "order", "effect", "effects", "of", "95"}
_FILLERS |= {"variance", "interval", "value", "estimate", "bound", "i"}
_OTHER_METHODS = _by_word(
    Morris="mu_star mu.star mu*", PAWN="median", DGSM="dgsm", delta="delta delta_raw"
)


class Heading(NamedTuple):
    """`kind` is "" for a measure of error that belongs to the index before it.

    `role` is "value", "width", "error", "low" or "high". `output` is any other word: `S1_mass`.
    """

    kind: str
    role: str
    percent: bool
    output: str


def heading(cell: str, roles: Mapping[str, str] = _ROLES) -> Heading | None:
    """The meaning of a cell such as `S1`, `ST_conf` or `Total effect (%)`, if it has one."""
    plain = unicodedata.normalize("NFKC", cells.text(cell)).replace("c.i.", "ci")
    plain = re.sub(r"\b([sS])_\{?(?=(?:1|2|[tT]i?|i|ij|tot)(?![^\W_]))", r"\1", plain)
    plain = re.sub(r"(?i)(first|second|total|main)(?=order|effect)", r"\1 ", plain)
    plain = re.sub(r"(?i)\b(s[12t])(?=low|high|upper|conf|min|max)", r"\1 ", plain)
    plain = re.sub(r"(?i)(?<![^\W_])[pq]?(?:2\.5|0\.025)(?![0-9]) ?%?", "q025", plain)
    plain = re.sub(r"(?i)(?<![^\W_])[pq]?(?:97\.5|0\.975)(?![0-9]) ?%?", "q975", plain)
    words = {
        w.casefold(): w for w in re.findall(r"[^\W_]+|±", plain) if w.casefold() not in _FILLERS
    }
    kinds = sorted((_KINDS[word] for word in words if word in _KINDS), key="share".__eq__)
    role = next((role for word, role in roles.items() if word in words), "value")
    output = "_".join(words[word] for word in words if word not in _KINDS and word not in roles)
    if len(cell) > 80 or (not kinds and (output or role == "value")):
        return None
    return Heading(kinds[0] if kinds else "", role, "%" in plain.replace("95%", ""), output)


def headings(row: Sequence[str]) -> dict[int, Heading]:
    """The meanings in a header, by place. Without `S1_load`, `S1_max_load` is no end of it."""
    found = {place: meaning for place, cell in enumerate(row) if (meaning := heading(cell))}
    indices = {(m.kind, m.output) for m in found.values() if m.role == "value"}
    for place, meaning in found.items():
        if meaning.kind and (meaning.kind, meaning.output) not in indices:
            found[place] = heading(row[place], _WIDTHS) or meaning
    return found


def other_method(keys: Iterable[object]) -> str | None:
    """The method without variance shares that a result with these headings comes from, if any."""
    return next(filter(None, (_OTHER_METHODS.get(str(h).casefold()) for h in keys)), None)


def refuse_other_method(source: str, keys: Iterable[object]) -> None:
    if method := other_method(keys):
        raise RfcError(
            f"{source} looks like a {method} result, which holds no variance shares and no Sobol "
            "indices: run a Sobol' or FAST analysis, or give the runs themselves to analyze"
        )
