"""What the headings of a table of indices mean."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
_WIDTHS = _by_word(error="std sd se sem stderr", width="conf confidence ci ci95 width ±")
# If a heading has several of these words, the one that is listed first decides its role.
_ROLES = _by_word(
    low="low lo lower l lb lcl lwr min inf q025", high="high hi upper up u ub ucl upr max sup q975"
)
_ROLES |= _by_word(error="error err") | _WIDTHS
_FILLERS = {"sobol", "sensitivity", "index", "indices", "order", "effect", "effects", "of", "95"}
_FILLERS |= {"variance", "interval", "value", "estimate", "bound", "i"}
_KNOWN_WORDS = {*_KINDS, *_ROLES, *_FILLERS}
# Each pattern is replaced, in this order, so that the words above can be found in a heading.
_RESPELLINGS = (
    (r"c\.i\.", "ci"),
    (r"\b([sS])_\{?(?=(?:1|2|[tT]i?|i|ij|tot)(?![^\W_]))", r"\1"),  # S_{Ti}
    (r"(?i)standard[ _]?(?:error|deviation)|std?[ _.]*dev(?:iation)?", " std "),
    (r"(?i)(first|second|total|main)(?=order|effect)", r"\1 "),  # firstorder
    (r"(?i)\b(s[12t])(?=low|high|upper|conf|min|max)", r"\1 "),  # s1conf
    (r"(?i)(?<![^\W_])[pq]?(?:2\.5|0\.025)(?![0-9]) ?%?", "q025"),
    (r"(?i)(?<![^\W_])[pq]?(?:97\.5|0\.975)(?![0-9]) ?%?", "q975"),
)
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_LONGEST_HEADING = 80
_OTHER_METHODS = _by_word(
    Morris="mu_star mu.star mu*", PAWN="median", DGSM="dgsm", delta="delta delta_raw"
)


class Heading(NamedTuple):
    """What a column holds.

    Attributes:
        kind: "first", "total", "second" or "share". It is "" for a measure of error that does not
            name its index, and so belongs to the one before it.
        role: "value", "width", "error", "low" or "high".
        percent: Whether the heading has a % sign.
        output: Its other words, which name an output, as `mass` does in `S1_mass`.
    """

    kind: str
    role: str
    percent: bool
    output: str


def heading(cell: str, roles: Mapping[str, str] = _ROLES) -> Heading | None:
    """The meaning of a cell such as `S1`, `ST_conf` or `Total effect (%)`, if it has one."""
    if len(cell) > _LONGEST_HEADING:
        return None
    text = unicodedata.normalize("NFKC", cells.text(cell))
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    words = {word.casefold(): word for word in _words(text) if word.casefold() not in _FILLERS}
    kinds = [_KINDS[word] for word in words if word in _KINDS]
    kinds.sort(key=lambda kind: kind == "share")  # a "total share" is a total index
    role = next((role for word, role in roles.items() if word in words), "value")
    output = "_".join(words[word] for word in words if word not in _KINDS and word not in roles)
    if not kinds and (output or role == "value"):
        return None
    return Heading(kinds[0] if kinds else "", role, "%" in text.replace("95%", ""), output)


def _words(text: str) -> Iterator[str]:
    """The words of a heading. `FirstOrderStdError` is four, but the name `maxStress` is one."""
    for word in re.findall(r"[^\W_]+|±", text):
        parts = _CAMEL_HUMP.split(word)
        is_compound = all(part.casefold() in _KNOWN_WORDS for part in parts)
        yield from parts if is_compound and word.casefold() not in _KNOWN_WORDS else [word]


def headings(row: Sequence[str]) -> dict[int, Heading]:
    """The meanings of a header's cells, by place, where one cell can decide what another means."""
    meanings = {place: meaning for place, cell in enumerate(row) if (meaning := heading(cell))}
    indices = {(m.kind, m.output) for m in meanings.values() if m.role == "value"}
    for place, meaning in meanings.items():
        # `S1_max_load` is the high end of `S1_load` if that is there, and otherwise an index.
        if meaning.kind and (meaning.kind, meaning.output) not in indices:
            meanings[place] = heading(row[place], _WIDTHS) or meaning
    if indices == {("total", "")}:
        # Beside a total index, a plain "Sobol' index" is the first-order one.
        for place, cell in enumerate(row):
            if re.fullmatch(r"(?i)sobol\W*(?:index|indices)", cell):
                meanings[place] = Heading("first", "value", percent=False, output="")
    return dict(sorted(meanings.items()))


def other_method(keys: Iterable[object]) -> str | None:
    """The method without variance shares that a result with these headings comes from, if any."""
    return next(filter(None, (_OTHER_METHODS.get(str(h).casefold()) for h in keys)), None)


def refuse_other_method(source: str, keys: Iterable[object]) -> None:
    if method := other_method(keys):
        raise RfcError(
            f"{source} looks like a {method} result, which holds no variance shares and no Sobol "
            "indices: run a Sobol' or FAST analysis, or give the runs themselves to analyze"
        )
