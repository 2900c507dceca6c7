"""The forms that a report takes. The methods of `Report` and `MultiReport` call these."""

from pathlib import Path

from rfcdesign.core.errors import RfcError
from rfcdesign.files.access import PathLike
from rfcdesign.files.outputs import REPORT, write_output
from rfcdesign.reports.json_file import as_dict, json_text
from rfcdesign.reports.renderers import terminal
from rfcdesign.reports.sensitivity.contents import as_document
from rfcdesign.reports.sensitivity.csv_file import as_csv, as_frame
from rfcdesign.sensitivity.report import MultiReport

__all__ = ["as_fragment", "as_frame", "as_text", "report_format", "save"]


def report_format(path: PathLike) -> str:
    """The suffix of a report's file name. Call it before long work, to refuse a bad name early."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".html", ".htm", ".json", ".csv"):
        raise RfcError(f"cannot write a report to {path}: end the name with .html, .json or .csv")
    return suffix


def save(report: MultiReport, path: PathLike, force: bool) -> None:
    suffix = report_format(path)
    if suffix == ".json":
        content = json_text(as_dict(report))
    elif suffix == ".csv":
        content = as_csv(report)
    else:
        from rfcdesign.reports.renderers import html  # only HTML needs Matplotlib

        content = html.as_page(as_document(report))
    write_output(path, content, REPORT, force=force)


def as_text(report: MultiReport) -> str:
    return terminal.as_text(as_document(report))


def as_fragment(report: MultiReport) -> str:
    from rfcdesign.reports.renderers import html

    return html.as_fragment(as_document(report))
