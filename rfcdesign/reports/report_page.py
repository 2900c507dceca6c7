"""A report as an HTML page, and as a notebook's display."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

import numpy as np

from rfcdesign.core.errors import visible
from rfcdesign.core.subsets import label
from rfcdesign.reports import plots, text
from rfcdesign.reports.figures import figure_of
from rfcdesign.reports.pages import Picture, picture, render
from rfcdesign.reports.tables import TextTable, overview_tables, tables
from rfcdesign.sensitivity.report import MultiReport, Report
from rfcdesign.variables.variables import Variables

_PAGE_ROWS = 200
_NOTEBOOK_ROWS = 40
_PER_OUTPUT = 3  # pictures, on a page of several outputs
_METHODS = {
    "sampling": "sampling of the function as a black box",
    "chaos": "polynomial chaos",
    "saltelli": "direct estimators on a Saltelli design",
}


def page(report: Report | MultiReport) -> str:
    """The whole report, in one file that loads nothing else."""
    if isinstance(report, MultiReport):
        first = report[report.names[0]]
        sections = {
            name: _outcome(own, _PAGE_ROWS)
            | {"pictures": list(islice(_pictures(own), _PER_OUTPUT))}
            for name, own in report.reports.items()
        }
        settings = {key: value for key, value in first.settings.items() if key != "output"}
        # Failed runs can give outputs different ranges. Each one's notes list its own.
        alike = all(own.variables == first.variables for own in report.reports.values())
        return render(
            "outputs.html",
            **_overview(report, _PAGE_ROWS),
            sections=sections,
            pictures=[picture(figure_of(plots.correlations(report)), "Estimated correlations.")],
            record=_record(replace(first, settings=settings)),
            inputs=inputs_table(first.variables) if alike else None,
        )
    return render(
        "report.html",
        **_outcome(report, _PAGE_ROWS),
        pictures=list(_pictures(report)),
        record=_record(report),
        inputs=inputs_table(report.variables),
    )


def fragment(report: Report | MultiReport) -> str:
    """The verdict, the tables and the first figure, to sit inside another page."""
    if isinstance(report, MultiReport):
        return render("notebook.html", **_overview(report, _NOTEBOOK_ROWS), first=None)
    first = next(_pictures(report), None)
    return render("notebook.html", **_outcome(report, _NOTEBOOK_ROWS), first=first)


def _outcome(report: Report, most: int) -> dict[str, Any]:
    outcome, reason = text.headline(report)
    return {
        "outcome": outcome,
        "sentences": [reason, *text.summary(report)],
        "tone": report.verdict or ("inconclusive" if text.doubt(report) else "none"),
        "tables": tables(report, most),
        "unchecked": report.unchecked,
        "notes": report.notes,
    }


def _overview(report: MultiReport, most: int) -> dict[str, Any]:
    heading, sentences = text.overview(report)
    return {
        "outcome": heading,
        "sentences": sentences,
        "tone": report.verdict or ("inconclusive" if sentences else "none"),
        "tables": overview_tables(report, most),
        "unchecked": (),
        "notes": (),
    }


def _pictures(report: Report) -> Iterator[Picture]:
    of_fit: list[tuple[Any, str]] = []
    if report.main_effects:
        of_fit.append((plots.main_effects, "The mean output along each of the leading inputs."))
    if report.predictions:
        of_fit.append((plots.predictions, "Each run, predicted by a fit that did not see it."))
    for plot, caption in of_fit if np.isnan(report.indices.total).all() else _plots(report, of_fit):
        yield picture(figure_of(plot(report)), caption)


def _plots(report: Report, of_fit: list[tuple[Any, str]]) -> list[tuple[Any, str]]:
    chosen: list[tuple[Any, str]] = []
    if report.checks:
        chosen += [
            (plots.comparison, "Target, realised and estimated shares of the variance."),
            (plots.deviations, "A check passes when its whole interval lies in the band."),
        ]
    chosen.append((plots.indices, "The estimated first-order and total indices."))
    chosen += of_fit
    if any(len(axes) > 1 for axes in report.indices.shares):
        chosen += [] if report.checks else [(plots.subsets, "The largest estimated subsets.")]
        chosen.append((plots.interactions, "Which variables interact, by the estimates."))
    if len(report.variables) > 1:
        chosen.append((plots.orders, "The variance by order of interaction."))
    if len(report.stages) > 1:
        chosen.append((plots.convergence, "How the estimates settled as the sample grew."))
    return chosen


def _record(report: Report) -> TextTable:
    facts = {
        "method": _METHODS[report.method],
        "seed": report.seed,
        "runs" if report.fit else "evaluations": report.evaluations,
        **report.settings,
        **{f"{name} version": version for name, version in report.versions.items()},
    }
    rows = [(visible(name), visible(str(value))) for name, value in facts.items()]
    return TextTable("To repeat this", ["setting", "value"], rows)


def inputs_table(variables: Variables) -> TextTable:
    """The distribution of each input; neighbours with the same one share a row."""
    pairs = zip(variables.names, map(str, variables.marginals), strict=True)
    rows = [
        (visible(label(name for name, _ in group)), distribution)
        for distribution, group in groupby(pairs, key=lambda pair: pair[1])
    ]
    return TextTable(
        "Inputs", ["variables", "distribution"], rows, "Inputs are taken as independent."
    )
