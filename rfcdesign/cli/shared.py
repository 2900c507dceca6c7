"""The arguments that several commands share, and what is done with them."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rfcdesign.cli.console import users_code
from rfcdesign.core.errors import RfcError

if TYPE_CHECKING:
    from rfcdesign.problems.problem import Problem
    from rfcdesign.problems.systems.system import System
    from rfcdesign.sensitivity.report import MultiReport, Report
    from rfcdesign.targets.target import Target


def _report_name(path: Path | None) -> Path | None:
    if path:
        from rfcdesign.reports.sensitivity.formats import report_format

        report_format(path)
    return path


ProblemFile = Annotated[Path, typer.Argument(help="A saved problem or system.", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the table.")]
ReportFile = Annotated[
    Path | None,
    typer.Option(
        "--report", callback=_report_name, help="Also write the report: .html, .json or .csv."
    ),
]
Force = Annotated[
    bool,
    typer.Option("--force", help="Overwrite a file that is no earlier output of the same kind."),
]
Seed = Annotated[int, typer.Option(help="The seed of the sample.")]
Tolerance = Annotated[float, typer.Option(help="How far an index may be from its target.")]
Budget = Annotated[float | None, typer.Option(help="The most evaluations to spend, as in 1e6.")]
Workers = Annotated[
    int | None, typer.Option(help="Local processes. Default: one per core. 0: this one alone.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")
]
Failed = Annotated[
    str | None,
    typer.Option(
        metavar="CODE,...", help="Outputs that stand for a failed run, as in -1; or none."
    ),
]
BaseFunction = Annotated[
    str | None,
    typer.Option("--base", metavar="MODULE:FUNCTION", help="The base function, which is imported."),
]
AllowImport = Annotated[
    bool,
    typer.Option("--allow-import", help="Import, and so run, the code that the file names."),
]


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set, so that the library's defaults hold for the others."""
    return {name: value for name, value in options.items() if value is not None}


def split(option: str) -> list[str]:
    """The entries of an option such as `a,b`."""
    return [entry.strip() for entry in option.split(",") if entry.strip()]


def parse_codes(text: str | None) -> list[float] | None:
    """The numbers of `--failed`."""
    if text is None:
        return None
    try:
        return [] if text.strip().casefold() == "none" else [float(c) for c in text.split(",")]
    except ValueError:
        raise RfcError(f"--failed is {text!r}: give numbers, as in -1,9999, or none") from None


def load_target(path: Path | None) -> "Target | None":
    """The target in a spec or table."""
    from rfcdesign.synthesis.spec import read_target

    return read_target(path) if path else None


def load_problem(path: Path, base: str | None, allow_import: bool) -> "Problem | System":
    from rfcdesign.core.functions import import_function
    from rfcdesign.problems.loading import load

    with users_code():
        return load(path, base=import_function(base) if base else None, allow_import=allow_import)


def print_json(content: dict[str, Any]) -> None:
    """Null stands for NaN and for infinity."""
    from rfcdesign.core.indices_json import plain_json

    print(json.dumps(plain_json(content), indent=2))


def present(
    report: "Report | MultiReport",
    subject: dict[str, object],
    as_json: bool,
    file: Path | None,
    output: str | None = None,
    **more: Any,
) -> None:
    """Save and show a report, and exit with 1 on any verdict but "pass".

    Args:
        report: The result of the command.
        subject: The files that it is about, which join the settings needed to repeat it.
        as_json: Whether to print JSON in place of text.
        file: Where to save the report, if anywhere.
        output: One of several outputs to print in full, in place of the summary.
        more: Further entries for the printed JSON.
    """
    from rfcdesign.reports.json_file import as_dict
    from rfcdesign.reports.renderers import terminal
    from rfcdesign.reports.sensitivity.contents import as_document

    outputs = _about(report.outputs, subject)
    try:  # first, since a closed pipe ends the command; and a failed save must not lose the result
        if file:
            outputs.save(file)
    finally:
        shown = outputs[output].outputs if output else outputs
        if as_json:
            print_json(as_dict(shown) | more)
        else:
            terminal.show(as_document(shown))
    if report.verdict not in (None, "pass"):
        raise typer.Exit(1)


def _about(outputs: "MultiReport", subject: dict[str, object]) -> "MultiReport":
    files = {key: str(value) for key, value in given(**subject).items()}
    reports = {
        name: replace(report, settings=files | dict(report.settings))
        for name, report in outputs.reports.items()
    }
    return replace(outputs, reports=reports)
