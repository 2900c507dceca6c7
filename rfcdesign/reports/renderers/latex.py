"""A document's body as LaTeX that needs no package, without its pictures."""

import re
import unicodedata
from collections.abc import Sequence

from rfcdesign.core.errors import visible
from rfcdesign.reports.document import Document, Remarks, Table, filled

_ROWS_A_PAGE = 30
_FLOATS_HELD = 16  # LaTeX fails when too many tables wait for a place
_LONGEST_UNBROKEN = 26  # characters of a name
_LATEX = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # which would continue the \\ before them
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # pdfLaTeX has these, and Greek letters as in the (μ+λ)-ES, only as mathematics.
    **{"≤": r"$\le$", "≥": r"$\ge$", "≈": r"$\approx$", "∞": r"$\infty$", "\N{MINUS SIGN}": "$-$"},
    **{
        unicodedata.lookup(f"GREEK {case} LETTER {name}".replace("ambda", "amda")): f"$\\{name}$"
        for case, names in {
            "SMALL": "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi "
            "rho sigma tau upsilon phi chi psi omega",
            "CAPITAL": "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega",
        }.items()
        for name in names.split()
    },
}


def as_latex(document: Document) -> str:
    """The answer, floating tables and the remarks. A long table is continued in further floats."""
    floats, remarks = list[str](), list[str]()
    for block in filled(document.body):
        if isinstance(block, Table):
            starts = range(0, len(block.all_rows), _ROWS_A_PAGE)
            floats += [_float(block, start) for start in starts]
        elif isinstance(block, Remarks):
            remarks += block.sentences
    for place in range(_FLOATS_HELD, len(floats), _FLOATS_HELD):
        floats[place] = f"\\clearpage\n{floats[place]}"
    return "\n\n".join([*map(_escaped, document.answer), *floats, *map(_escaped, remarks)]) + "\n"


def _float(table: Table, start: int) -> str:
    """One page of a table. A group's name gets a line to itself, to save width."""
    columns = range(1 if table.grouped else 0, len(table.header))
    numeric = {column: table.holds_numbers(column) for column in columns}
    # A long name gets the share of the line that the other columns leave free.
    name_width = 0.32 if table.grouped else 0.45

    def line(row: Sequence[str]) -> str:
        cells = [_number(row[k]) if numeric[k] else _name(row[k], name_width) for k in columns]
        return " & ".join(cells) + r" \\"

    rows, body = table.all_rows, []
    for number, row in enumerate(rows[start : start + _ROWS_A_PAGE], start):
        if table.grouped and (row[0] or number == start):
            group = _escaped(next(above[0] for above in rows[number::-1] if above[0]))
            body.append(rf"\multicolumn{{{len(columns)}}}{{l}}{{\textit{{{group}}}}} \\")
        body.append(line(row))
    caption = f"{table.title}, continued." if start else f"{table.title}. {table.footnote}"
    alignment = "".join("r" if numeric[column] else "l" for column in columns)
    header = " & ".join(_escaped(table.header[column]) for column in columns)
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering\footnotesize",
            rf"\caption{{{_escaped(caption)}}}",
            r"\smallskip",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\hline",
            header + r" \\",
            r"\hline",
            *body,
            r"\hline",
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def _number(cell: str) -> str:
    return re.sub("^-", "$-$", _escaped(cell)).replace("inf", r"$\infty$")


def _name(cell: str, width: float) -> str:
    if len(cell) <= _LONGEST_UNBROKEN:
        return _escaped(cell)
    return rf"\parbox[t]{{{width}\linewidth}}{{\raggedright\hangindent1em {_escaped(cell)}\strut}}"


def _escaped(text: str) -> str:
    characters = "".join(_LATEX.get(char, char) for char in visible(text))
    return re.sub("-(?=-)", "-{}", characters)  # LaTeX would set two hyphens as a dash
