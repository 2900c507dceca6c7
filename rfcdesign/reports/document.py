"""A document of sentences, tables and figures. Every result is shown by way of one.

All its text is plain and may come from users. Escaping it is the job of the `renderers`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The colour of a document's opening. A warning has that of an inconclusive verdict.
Tone = Literal["pass", "fail", "inconclusive", "plain"]

_NUMBERS = re.compile(r"(inf|n/a|[-+±\d.,e%/*\[\] ]| to )*")


@dataclass(frozen=True)
class Table:
    """Rows of text, with the most important first. The first column names each row.

    Attributes:
        title: Its heading.
        header: The names of the columns. One named "verdict" is coloured by its cells.
        rows: The cells.
        caption: How to read it.
        sums: Rows at the foot, which stay when the table is shortened.
        bars: For each row a length from 0 to 1, drawn where there is no room for pictures.
        grouped: Whether the first column names groups of rows, and is empty within a group.
        brief_rows: How many rows a terminal or a notebook shows.
        left_out: How many further rows there would be.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    sums: Sequence[Sequence[str]] = ()
    bars: Sequence[float] = ()
    grouped: bool = False
    brief_rows: int = 20
    left_out: int = 0

    @property
    def all_rows(self) -> list[Sequence[str]]:
        return [*self.rows, *self.sums]

    @property
    def footnote(self) -> str:
        """The caption, and a sentence on the rows that are left out."""
        if not self.left_out:
            return self.caption
        shown = (
            f"These are the first {len(self.rows):,} of {len(self.rows) + self.left_out:,} rows."
        )
        return f"{self.caption} {shown}".strip()

    def shortened(self) -> "Table":
        """The table for a terminal or a notebook."""
        rows = self.rows[: self.brief_rows]
        left_out = self.left_out + len(self.rows) - len(rows)
        return replace(self, rows=rows, bars=self.bars[: self.brief_rows], left_out=left_out)

    def holds_numbers(self, column: int) -> bool:
        """Whether a column has numbers and intervals, and no words."""
        return column > 0 and all(_NUMBERS.fullmatch(row[column]) for row in self.all_rows)

    def aligns_right(self, column: int) -> bool:
        """Single numbers line up on the right, and those followed by an interval on the left."""
        return self.holds_numbers(column) and not any(" " in row[column] for row in self.all_rows)


@dataclass(frozen=True)
class Picture:
    """A figure, which is drawn only for a format that can show it."""

    draw: Callable[[], "Figure"]
    caption: str


@dataclass(frozen=True)
class Remarks:
    """A list of sentences under a title."""

    title: str
    sentences: Sequence[str]


@dataclass(frozen=True)
class Listing:
    """Lines of code under a title. They are for copying, so no format breaks or shortens them."""

    title: str
    lines: Sequence[str]


Block = Table | Picture | Remarks | Listing


@dataclass(frozen=True)
class Document:
    """A result as it is shown, from the answer down to the detail.

    Attributes:
        title: The outcome, in a few words.
        answer: The sentences that a reader in a hurry needs.
        body: What supports the answer. Every format has it.
        tone: Whether the outcome is good, bad or in doubt.
        details: What only a whole page has room for.
        parts: A document for each of several outputs. A page has them, with a list of contents.
        hint: For a terminal or a notebook, where to find what they leave out.
    """

    title: str
    answer: Sequence[str]
    body: Sequence[Block]
    tone: Tone = "plain"
    details: Sequence[Block] = ()
    parts: Sequence["Document"] = ()
    hint: str = ""


def filled(blocks: Sequence[Block]) -> list[Block]:
    """The blocks that have anything to show."""

    def is_empty(block: Block) -> bool:
        if isinstance(block, Table):
            return not block.all_rows
        return isinstance(block, Remarks) and not block.sentences

    return [block for block in blocks if not is_empty(block)]
