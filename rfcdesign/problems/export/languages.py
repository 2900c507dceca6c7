"""The languages: what a file may be called in each, and how its template is filled."""

import keyword
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from rfcdesign.core.errors import RfcError, visible

_MATLAB_NAME = re.compile(r"[A-Za-z]\w{0,62}", re.ASCII)
# The keywords of MATLAB and Octave, and the functions that the template calls without brackets.
_MATLAB_WORDS = """
    break case catch classdef continue do else elseif end endfor endfunction endif endswitch
    endwhile for function global if otherwise parfor persistent return spmd switch try until while
    true
"""


@dataclass(frozen=True)
class Language:
    """A language to export to, which has the template `source` with its suffix."""

    name: str
    suffix: str

    def identifier(self, path: Path) -> str:
        """The name that the code in this file goes by."""
        name = re.sub(r"\W", "_", path.stem, flags=re.ASCII)
        if not name[0].isalpha():
            name = f"problem_{name}"
        if path.stem in self._taken_names():
            raise RfcError(
                f"{path.name} would hide a name that {self.name} needs: "
                f"choose another, such as my_{name}{self.suffix}"
            )
        if self is MATLAB and not _MATLAB_NAME.fullmatch(path.stem):
            raise RfcError(
                f"{path.name} is no name for a MATLAB function: use up to 63 letters, digits and "
                f"underscores, as in {name[:63]}.m"
            )
        return name

    def _taken_names(self) -> list[str]:
        """In MATLAB and Python, a file takes the place of the function or module of its name."""
        if self is MATLAB:
            return [*_MATLAB_WORDS.split(), *re.findall(r"(\w+)\(", _template_text(self))]
        imported = re.findall(r"^(?:import|from) (\w+)", _template_text(self), re.MULTILINE)
        return [*imported, *keyword.kwlist] if self is PYTHON else imported

    def source(self, **content: Any) -> str:
        return _template(self).render(content)


C = Language("C", ".c")
MATLAB = Language("MATLAB", ".m")
PYTHON = Language("Python", ".py")
LANGUAGES = {"c": C, "matlab": MATLAB, "octave": MATLAB, "python": PYTHON, "numpy": PYTHON}


def language_of(path: Path) -> Language:
    for language in LANGUAGES.values():
        if path.suffix == language.suffix:
            return language
    raise RfcError(
        f"{path} names no language: end it in .c for C, .m for MATLAB and Octave, or .py for NumPy"
    )


def _template_text(language: Language) -> str:
    return (files(__package__) / "templates" / f"source{language.suffix}.jinja").read_text("utf-8")


@cache
def _template(language: Language) -> jinja2.Template:
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, keep_trailing_newline=True, trim_blocks=True
    )
    environment.filters |= {"comment": _comment, "rows": _rows, "ascii": ascii}
    return environment.from_string(_template_text(language))


def _comment(lines: Iterable[str], mark: str) -> str:
    """Lines of comment that no name of a user's can break out of.

    In C, a backslash at the end of a line joins the next to it, and so does the trigraph `??/`.
    """
    harmless = (re.sub(r"\?(?=\?)|\\(?= *$)", r"\g<0>.", visible(line)) for line in lines)
    return "\n".join(f"{mark} {line}".rstrip() for line in harmless)


def _rows(numbers: Sequence[float], per_line: int, end: str = ",") -> str:
    """The entries of an array, in digits that read back as the same doubles."""
    lines = (numbers[start : start + per_line] for start in range(0, len(numbers), per_line))
    return "\n".join(f"    {', '.join(map(repr, line))}{end}" for line in lines)
