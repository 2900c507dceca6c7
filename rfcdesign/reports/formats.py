"""The forms that a `Report` takes: the implementation of `sensitivity.report.ReportFormats`."""

from pathlib import Path

from rfcdesign.core.errors import RfcError
from rfcdesign.files.access import PathLike
from rfcdesign.files.outputs import REPORT, write_output
from rfcdesign.reports.csv_file import as_csv, as_frame
from rfcdesign.reports.json_file import as_dict, json_text
from rfcdesign.reports.terminal import as_text
from rfcdesign.sensitivity.report import MultiReport, Report

__all__ = ["as_frame", "as_html", "as_text", "report_format", "save"]


def report_format(path: PathLike) -> str:
    """The suffix of a report's file name. Call it before long work, to refuse a bad name early."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".html", ".htm", ".json", ".csv"):
        raise RfcError(f"cannot write a report to {path}: end the name with .html, .json or .csv")
    return suffix


def save(report: Report | MultiReport, path: PathLike, force: bool) -> None:
    suffix = report_format(path)
    if suffix == ".json":
        content = json_text(as_dict(report))
    else:
        content = as_csv(report) if suffix == ".csv" else as_html(report, whole=True)
    write_output(path, content, REPORT, force=force)


def as_html(report: Report | MultiReport, whole: bool = False) -> str:
    """A fragment for a notebook, or a `whole` page."""
    from rfcdesign.reports.report_page import fragment, page  # only HTML needs Matplotlib

    return page(report) if whole else fragment(report)
