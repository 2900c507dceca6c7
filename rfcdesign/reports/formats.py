"""Writing a report in the format that its file name asks for."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from rfcdesign.core.errors import RfcError
from rfcdesign.files.access import PathLike, write_atomically

if TYPE_CHECKING:
    from rfcdesign.sensitivity.report import Report


def check_suffix(path: PathLike) -> str:
    """The suffix of a report's file name. Call it before long work, to refuse a bad name early."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".html", ".htm", ".json", ".csv"):
        raise RfcError(f"cannot write a report to {path}: end the name with .html, .json or .csv")
    return suffix


def save(report: "Report", path: PathLike) -> None:
    from rfcdesign.reports.csv_file import as_csv
    from rfcdesign.reports.json_file import as_dict

    suffix = check_suffix(path)
    if suffix == ".json":
        content = json.dumps(as_dict(report), indent=2, allow_nan=False) + "\n"
    elif suffix == ".csv":
        content = as_csv(report)
    else:
        from rfcdesign.reports.report_page import page

        content = page(report)
    write_atomically(path, content)
