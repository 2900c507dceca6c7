"""The report of a simulator against its instances: as a page, as JSON and in the terminal."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rfcdesign.core import progress
from rfcdesign.core.errors import RfcError, whole_number
from rfcdesign.files.access import PathLike
from rfcdesign.files.outputs import REPRESENTATION, check_replaceable, write_output
from rfcdesign.reports.document import Block, Document
from rfcdesign.reports.json_file import json_text, to_json
from rfcdesign.reports.renderers import html, terminal
from rfcdesign.reports.representation import json_file
from rfcdesign.reports.representation.contents import as_document
from rfcdesign.standins.comparison import Comparison
from rfcdesign.standins.representation import Representation

COMPARED = 20  # instances, by default

_MOST_COMPARED = 200


class Ranking(NamedTuple):
    """Optimisers ranked on the instances, in each form that the report takes."""

    sentence: str
    blocks: Sequence[Block]
    rows: list[dict[str, Any]]


def save_report(
    original: Representation,
    path: PathLike,
    instances: int = COMPARED,
    *,
    force: bool = False,
) -> None:
    """Write a report that holds instances of a representation against the simulator's runs.

    Args:
        original: What `represent` returned.
        path: An .html or .json file.
        instances: How many instances to compare, from the first on; at most 200.
        force: Also replace a file that is not an earlier report of this kind.

    Examples:
        >>> import rfcdesign as rfc
        >>> import numpy as np
        >>> from rfcdesign.reports import save_report
        >>> x = np.random.default_rng(0).random((60, 2))
        >>> save_report(rfc.represent(x, x[:, 0] + x[:, 1] ** 2), "report.json", instances=2)
    """
    report_format(path)
    if not isinstance(original, Representation):
        raise RfcError(f"cannot report on a {type(original).__name__}: give what represent returns")
    count = whole_number("instances", instances, 1, _MOST_COMPARED)
    check_replaceable(path, REPRESENTATION, force=force)
    drawn = []
    with progress.task("Drawing instances", count) as advance:
        for number in range(1, count + 1):
            drawn.append(original.instance(number))
            advance(1)
    save(Comparison(original, drawn), path, force=force)


def report_format(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in (".html", ".htm", ".json"):
        raise RfcError(f"cannot write this report to {path}: end the name with .html or .json")
    return suffix


def as_dict(comparison: Comparison, ranking: Ranking | None) -> dict[str, Any]:
    return json_file.as_dict(comparison) | ({"ranking": to_json(ranking.rows)} if ranking else {})


def save(
    comparison: Comparison,
    path: PathLike,
    ranking: Ranking | None = None,
    *,
    force: bool = False,
) -> None:
    if report_format(path) == ".json":
        write_output(path, json_text(as_dict(comparison, ranking)), REPRESENTATION, force=force)
        return
    page = html.as_page(_document(comparison, ranking))
    write_output(path, page, REPRESENTATION, force=force)


def show(comparison: Comparison, ranking: Ranking | None = None) -> None:
    terminal.show(_document(comparison, ranking))


def _document(comparison: Comparison, ranking: Ranking | None) -> Document:
    if ranking is None:
        return as_document(comparison)
    return as_document(comparison, [ranking.sentence], ranking.blocks)
