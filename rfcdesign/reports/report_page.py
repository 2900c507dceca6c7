"""A report as an HTML page, and as a notebook's display."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from rfcdesign.core.errors import visible
from rfcdesign.core.subsets import label
from rfcdesign.reports import plots, text
from rfcdesign.reports.figures import figure_of
from rfcdesign.reports.pages import Picture, picture, render
from rfcdesign.reports.tables import TextTable, tables
from rfcdesign.sensitivity.report import Report
from rfcdesign.variables.variables import Variables

_PAGE_ROWS = 200
_NOTEBOOK_ROWS = 40
_METHODS = {"sampling": "sampling of the function as a black box", "chaos": "polynomial chaos"}


def page(report: Report) -> str:
    """The whole report, in one file that loads nothing else."""
    return render(
        "report.html",
        **_outcome(report, _PAGE_ROWS),
        pictures=list(_pictures(report)),
        record=_record(report),
        inputs=inputs_table(report.variables),
    )


def fragment(report: Report) -> str:
    """The verdict, the tables and the first figure, to sit inside another page."""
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


def _pictures(report: Report) -> Iterator[Picture]:
    if np.isnan(report.indices.total).all():
        return
    chosen: list[tuple[Any, str]] = []
    if report.checks:
        chosen += [
            (plots.comparison, "Target, realised and estimated shares of the variance."),
            (plots.deviations, "A check passes when its whole interval lies in the band."),
        ]
    chosen.append((plots.indices, "The estimated first-order and total indices."))
    if any(len(axes) > 1 for axes in report.indices.shares):
        chosen += [] if report.checks else [(plots.subsets, "The largest estimated subsets.")]
        chosen.append((plots.interactions, "Which variables interact, by the estimates."))
    if len(report.variables) > 1:
        chosen.append((plots.orders, "The variance by order of interaction."))
    if len(report.stages) > 1:
        chosen.append((plots.convergence, "How the estimates settled as the sample grew."))
    for plot, caption in chosen:
        yield picture(figure_of(plot(report)), caption)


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
