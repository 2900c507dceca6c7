"""Tables and notes as LaTeX and Markdown. Users' names stay text in both."""

import re
import unicodedata
from collections.abc import Sequence

from rfcdesign.core.errors import visible
from rfcdesign.reports.tables import TextTable

_ROWS_A_PAGE = 30
_FLOATS_HELD = 16  # LaTeX fails when too many tables wait for a place
_LONGEST_UNBROKEN = 26  # characters of a name
_NAME_COLUMNS = {"problem", "optimiser", "pair"}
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


def latex(tables: Sequence[TextTable], notes: Sequence[str]) -> str:
    """Floating tables that need no package. A long one is continued in further floats."""
    floats = [
        _latex_table(table, start)
        for table in tables
        for start in range(0, len(table.rows), _ROWS_A_PAGE)
    ]
    for place in range(_FLOATS_HELD, len(floats), _FLOATS_HELD):
        floats[place] = f"\\clearpage\n{floats[place]}"
    return "\n\n".join([*floats, *map(_latex_text, notes)]) + "\n"


def markdown(tables: Sequence[TextTable], notes: Sequence[str]) -> str:
    """GitHub's tables."""
    parts = []
    for table in tables:
        rule = ["---" if name in _NAME_COLUMNS else "---:" for name in table.header]
        rows = [table.header, rule, *(map(_markdown_text, row) for row in table.rows)]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        parts += [f"## {table.title}", lines, _markdown_text(table.caption)]
    if notes:
        parts += ["## Notes", "\n".join(f"- {_markdown_text(note)}" for note in notes)]
    return "\n\n".join(parts) + "\n"


def _latex_table(table: TextTable, start: int) -> str:
    first = int(table.header[0] == "problem")  # which gets a line of its own, to save width
    header, body = table.header[first:], []

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(_latex_cell, header, cells)) + r" \\"

    for number, row in enumerate(table.rows[start : start + _ROWS_A_PAGE], start):
        if first and (row[0] or number == start):
            name = _latex_text(next(above[0] for above in table.rows[number::-1] if above[0]))
            body.append(rf"\multicolumn{{{len(header)}}}{{l}}{{\textit{{{name}}}}} \\")
        body.append(line(row[first:]))
    caption = f"{table.title}, continued." if start else f"{table.title}. {table.caption}"
    columns = "".join("l" if name in _NAME_COLUMNS else "r" for name in header)
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering\footnotesize",
            rf"\caption{{{_latex_text(caption)}}}",
            r"\smallskip",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\hline", line(header), r"\hline", *body, r"\hline"),
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def _latex_cell(column: str, cell: str) -> str:
    text = _latex_text(cell)
    if column not in _NAME_COLUMNS:
        return re.sub("^-", "$-$", text).replace("inf", r"$\infty$")
    if len(cell) <= _LONGEST_UNBROKEN:
        return text
    width = 0.45 if column == "pair" else 0.32  # of the line: what the figures leave free
    return rf"\parbox[t]{{{width}\linewidth}}{{\raggedright\hangindent1em {text}\strut}}"


def _latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(_LATEX.get(char, char) for char in visible(text)))


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[<>|&~$#])", r"\\\1", visible(text))
