"""`rfcdesign plot`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rfcdesign.cli import shared
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.files import outputs

if TYPE_CHECKING:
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


_OF_FUNCTIONS = (Kind.SLICE, Kind.SURFACE)
_ALONG = {Kind.FRONT: "objectives", Kind.MAIN_EFFECTS: "along"}  # the argument that --along gives
_OF_REPORTS = (
    Kind.COMPARISON,
    Kind.DEVIATIONS,
    Kind.CONVERGENCE,
    Kind.MAIN_EFFECTS,
    Kind.PREDICTIONS,
)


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
            "of a system also front; of a system or a report on several outputs also correlations. "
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
    from rfcdesign.core.subsets import names_in
    from rfcdesign.problems.systems.system import System
    from rfcdesign.reports import figures, plots
    from rfcdesign.reports.json_file import read_report
    from rfcdesign.sensitivity.report import MultiReport

    figures.picture_format(out)
    report, sliced = read_report(source), bool(along or at)
    subject: Any = shared.load_problem(source, base, allow_import) if report is None else report
    is_system = isinstance(subject, System)
    if is_system and not (kind or sliced):
        by_objectives = {1: Kind.SLICE, 2: Kind.FRONT}
        kind = (
            Kind.SLICE if output else by_objectives.get(len(subject.objectives), Kind.CORRELATIONS)
        )
    kind = kind or (Kind.SLICE if sliced else None)
    whole = kind in (Kind.FRONT, Kind.CORRELATIONS) or (is_system and kind in _OF_FUNCTIONS)
    if report is None and kind in _OF_REPORTS:
        raise RfcError(
            f"{source} is a {'system' if is_system else 'problem'}, and {kind} needs estimates: "
            f"run rfcdesign verify {source} --report report.json, and plot report.json"
        )
    if isinstance(subject, System | MultiReport) and not whole:
        if output is None:
            names = subject.responses if isinstance(subject, System) else subject.names
            raise RfcError(
                f"{source} has several outputs: choose one of {abridged(names)} with --output"
            )
        subject = subject[output]
    elif output and not whole and not (report and output == subject.settings.get("output")):
        raise RfcError(f"{source} has one output, which is not {output!r}: leave out --output")
    kind = kind or (Kind.COMPARISON if report and subject.checks else Kind.INDICES)
    if sliced and kind not in _OF_FUNCTIONS and (at or kind not in _ALONG):
        raise RfcError(f"--along and --at do not apply to {kind}: use --kind slice or surface")
    if report and kind in (*_OF_FUNCTIONS, Kind.FRONT):
        raise RfcError(f"{source} is a report, and a {kind} needs the function: give the problem")
    outputs.check_outputs((out, outputs.PICTURE), force=force)
    name = kind.value.replace("-", "_")
    options: dict[str, Any] = {_ALONG[kind]: along} if kind in _ALONG else {}
    if kind in _OF_FUNCTIONS:
        held = _held(at, subject.definition.variables) if at else None
        options = {"along": along, "at": held, "response": output}
        count = len(names_in(along, subject.names)) if along else subject.dimension
        name = name if kind is Kind.SURFACE else "slice_1d" if count == 1 else "slice_2d"
    figures.save_figure(figures.figure_of(getattr(plots, name)(subject, **options)), out)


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
