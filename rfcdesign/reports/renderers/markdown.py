"""A document's body as GitHub's Markdown, without its pictures."""

import re

from rfcdesign.core.errors import visible
from rfcdesign.reports.document import Document, Remarks, Table, filled


def as_markdown(document: Document) -> str:
    paragraphs = [_escaped(sentence) for sentence in document.answer]
    for block in filled(document.body):
        if isinstance(block, Table):
            paragraphs += [f"## {_escaped(block.title)}", _table(block), _escaped(block.footnote)]
        elif isinstance(block, Remarks):
            items = "\n".join(f"- {_escaped(sentence)}" for sentence in block.sentences)
            paragraphs += [f"## {_escaped(block.title)}", items]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _table(table: Table) -> str:
    rule = ["---:" if table.holds_numbers(column) else "---" for column in range(len(table.header))]
    header, *rows = (list(map(_escaped, row)) for row in (table.header, *table.all_rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[<>|&~$#])", r"\\\1", visible(text))
