"""`rfcdesign plot`."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rfcdesign.cli import shared
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.files import outputs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rfcdesign.sensitivity.report import MultiReport, Report
    from rfcdesign.variables.variables import Variables


class Kind(StrEnum):
    INDICES = "indices"
    SUBSETS = "subsets"
    INTERACTIONS = "interactions"
    ORDERS = "orders"
    SLICE = "slice"
    SURFACE = "surface"
    COMPARISON = "comparison"
    DEVIATIONS = "deviations"
    CONVERGENCE = "convergence"
    MAIN_EFFECTS = "main-effects"
    PREDICTIONS = "predictions"
    FRONT = "front"
    CORRELATIONS = "correlations"
    TOTAL_INDICES = "total-indices"


_OF_FUNCTIONS = (Kind.SLICE, Kind.SURFACE)
_ALONG = {Kind.FRONT: "objectives", Kind.MAIN_EFFECTS: "along"}  # the argument that --along gives
_OF_REPORTS = (
    Kind.COMPARISON,
    Kind.DEVIATIONS,
    Kind.CONVERGENCE,
    Kind.MAIN_EFFECTS,
    Kind.PREDICTIONS,
    Kind.TOTAL_INDICES,
)
_OF_SEVERAL = (Kind.FRONT, Kind.CORRELATIONS, Kind.TOTAL_INDICES)


def plot(
    source: Annotated[
        Path,
        typer.Argument(help="A saved problem or system, or a report as JSON.", show_default=False),
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="The picture to write: .png, .svg or .pdf.")
    ],
    kind: Annotated[
        Kind | None,
        typer.Option(
            "--kind",
            metavar="KIND",
            case_sensitive=False,
            help="indices, subsets, interactions or orders; of a problem also slice or surface; "
            "of a report also comparison, deviations or convergence; "
            "of a report on runs also main-effects or predictions; "
            "of a report on several outputs also total-indices or correlations; "
            "of a system also front or correlations. "
            "Default: slice with --along or --at, comparison with a verdict, or else indices; "
            "for a system, slice with one objective, front with two, or else correlations.",
        ),
    ] = None,
    along: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="The variables of a slice or of main-effects, or the objectives of a front.",
        ),
    ] = None,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Hold a variable at this value or level."),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "--response", help="Which of several outputs or responses."),
    ] = None,
    force: shared.Force = False,
    base: shared.BaseFunction = None,
    allow_import: shared.AllowImport = False,
) -> None:
    """Draw a saved problem, system or report."""
    from rfcdesign.reports import figures
    from rfcdesign.reports.json_file import read_report

    figures.picture_format(out)
    if kind is None and (along or at):
        kind = Kind.SLICE
    if kind not in _OF_FUNCTIONS and (at or (along and kind not in _ALONG)):
        raise RfcError(f"--along and --at do not apply to {kind}: use --kind slice or surface")
    report = read_report(source)
    subject: Any
    if report is None:
        problem = shared.load_problem(source, base, allow_import)
        subject, kind = _of_problem(source, problem, kind, output)
    else:
        subject, kind = _of_report(source, report, kind, output)
    outputs.check_outputs((out, outputs.PICTURE), force=force)
    figures.save_figure(figures.figure_of(_draw(subject, kind, along, at, output)), out)


def _of_problem(
    source: Path, problem: Any, kind: Kind | None, output: str | None
) -> tuple[Any, Kind]:
    """The problem, system or response to draw, and the kind of plot."""
    if kind in _OF_REPORTS:
        raise RfcError(
            f"{source} is no report, and {kind} needs estimates: "
            f"run rfcdesign verify {source} --report report.json, and plot report.json"
        )
    if not problem.value_shape:
        _refuse_other_output(source, output, "")
        return problem, kind or Kind.INDICES
    if kind is None:
        by_objectives = {1: Kind.SLICE, 2: Kind.FRONT}
        usual = by_objectives.get(len(problem.objectives), Kind.CORRELATIONS)
        kind = Kind.SLICE if output else usual
    if kind in (*_OF_FUNCTIONS, *_OF_SEVERAL):
        return problem, kind
    return problem[_chosen_output(source, output, problem.responses)], kind


def _of_report(
    source: Path, report: "Report | MultiReport", kind: Kind | None, output: str | None
) -> tuple["Report | MultiReport", Kind]:
    """The report or the part of it to draw, and the kind of plot."""
    if kind in (*_OF_FUNCTIONS, Kind.FRONT):
        raise RfcError(f"{source} is a report, and a {kind} needs the function: give the problem")
    if kind in _OF_SEVERAL:
        return report, kind
    every = report.outputs
    if every.lone:
        _refuse_other_output(source, output, every.lone.output)
    chosen = every.lone or every[_chosen_output(source, output, every.names)]
    return chosen, kind or (Kind.COMPARISON if chosen.checks else Kind.INDICES)


def _chosen_output(source: Path, output: str | None, names: Sequence[str]) -> str:
    if output is None:
        raise RfcError(
            f"{source} has several outputs: choose one of {abridged(names)} with --output"
        )
    return output


def _refuse_other_output(source: Path, output: str | None, name: str) -> None:
    if output and output != name:
        raise RfcError(f"{source} has one output, which is not {output!r}: leave out --output")


def _draw(
    subject: Any, kind: Kind, along: str | None, at: list[str] | None, output: str | None
) -> "Axes":
    from rfcdesign.core.subsets import names_in
    from rfcdesign.reports import plots

    if kind not in _OF_FUNCTIONS:
        options = {_ALONG[kind]: along} if kind in _ALONG else {}
        drawn: Axes = getattr(plots, kind.value.replace("-", "_"))(subject, **options)
        return drawn
    held = _held(at, subject.definition.variables) if at else None
    if kind is Kind.SURFACE:
        return plots.surface(subject, along, at=held, response=output)
    count = len(names_in(along, subject.names)) if along else subject.dimension
    draw_slice = plots.slice_1d if count == 1 else plots.slice_2d
    return draw_slice(subject, along, at=held, response=output)


def _held(entries: list[str], variables: "Variables") -> dict[str, float | str]:
    held: dict[str, float | str] = {}
    for entry in entries:
        # A name and a level may both hold "=", so a known name decides where to split.
        splits = [(entry[:i].strip(), entry[i + 1 :]) for i, c in enumerate(entry) if c == "="]
        known = [split for split in splits if split[0] in variables.columns]
        name, text = (known or splits or [("", "")])[-1]
        if not name or name in held:
            raise RfcError(f"--at is {entry!r}: give each variable once, as in --at x2=0.25")
        (axis,) = variables.axes([name])
        (held[name],) = variables.decode(axis, variables.encode(axis, [text]))
    return held
