"""A report as a tidy data frame, and as one long CSV table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import pandas as pd

from rfcdesign.core.indices import Indices
from rfcdesign.core.indices_json import plain_json
from rfcdesign.files.cells import csv_text
from rfcdesign.reports.json_file import to_json
from rfcdesign.sensitivity.report import Check, MultiReport, Report

_NUMBERS = ("target", "realised", "estimate", "low", "high", "tolerance")
_COLUMNS = ("section", "kind", "name", *_NUMBERS, "verdict")

Row = dict[str, Any]


def as_frame(report: MultiReport) -> pd.DataFrame:
    """A row for each check and each estimate."""
    frame = pd.DataFrame(_rows(report, _estimates), columns=[*_COLUMNS, *_output_column(report)])
    return frame.astype(dict.fromkeys(_NUMBERS, float))


def as_csv(report: MultiReport) -> str:
    """The rows of `as_frame`, and one for each fact. What is not known leaves its cell empty."""
    rows = list(_rows(report, _estimates, _facts))
    for name, cause in report.refused.items():
        rows.append({"section": "refused", "output": name, "value": cause})
    if report.verdict:
        rows.append({"section": "summary", "name": "verdict", "value": report.verdict})
        rows.append({"section": "summary", "name": "evaluations", "value": report.evaluations})
    columns = (*_COLUMNS, "value", *_output_column(report))
    return csv_text(columns, (plain_json([row.get(column) for column in columns]) for row in rows))


def _output_column(report: MultiReport) -> list[str]:
    return [] if report.lone else ["output"]


def _rows(report: MultiReport, *parts: Callable[[Report], Iterator[Row]]) -> Iterator[Row]:
    """The rows that `parts` give for each output, and then those that concern several."""
    for name, output in report.reports.items():
        for part in parts:
            yield from (row | {"output": name} for row in part(output))
    for (j, one), (k, other) in combinations(enumerate(report.names), 2):
        pair = {"output": one, "name": other, "estimate": report.correlation[j, k]}
        yield {"section": "correlation", "kind": "pearson", **pair}
    yield from _checks(report.checks)


def _checks(checks: Sequence[Check]) -> Iterator[Row]:
    for check in checks:
        yield vars(check) | {"section": "check", "name": ",".join(check.subset) or check.label}


def _estimates(report: Report) -> Iterator[Row]:
    yield from _checks(report.checks)
    known = {"target": report.target, "realised": report.realised}
    yield from _index_rows("index", report.indices, **known)
    if report.groups is not None:
        yield from (row for row in _index_rows("group", report.groups) if row["name"])
    if salib := report.salib:
        for kind, centres, widths in (
            ("first", salib.first, salib.first_width),
            ("total", salib.total, salib.total_width),
        ):
            for name, centre, half in zip(report.variables.names, centres, widths, strict=True):
                interval = {"estimate": centre, "low": centre - half, "high": centre + half}
                yield {"section": "salib", "kind": kind, "name": name, **interval}


def _index_rows(section: str, estimates: Indices, **known: Indices | None) -> Iterator[Row]:
    """The estimates, with a column for each of the `known` indices of the same variables."""
    columns = {column: indices for column, indices in known.items() if indices is not None}
    of_inputs = {
        (column, kind): dict(zip(indices.names, getattr(indices, kind), strict=True))
        for column, indices in columns.items()
        for kind in ("first", "total", "shapley")
    }
    rows = list(estimates.rows())
    if section == "index" and not estimates.dependent:
        effects = zip(estimates.names, estimates.shapley, estimates.shapley_interval, strict=True)
        rows += [("shapley", (name,), effect, low, high) for name, effect, (low, high) in effects]
    for kind, names, value, low, high in rows:
        row: Row = {"section": section, "kind": kind, "name": ",".join(names)}
        for column, indices in columns.items() if names else ():
            row[column] = indices[names] if names[1:] else of_inputs[column, kind][names[0]]
        yield row | {"estimate": value, "low": low, "high": high}


def _facts(report: Report) -> Iterator[Row]:
    keys = ("verdict", "method", "evaluations", "seed", "mean", "variance")
    variables, fit = report.variables, to_json(report.fit) or {}
    pairs = variables.copula.saved(variables.names) if variables.copula else []
    sections: dict[str, Mapping[Any, Any]] = {
        "summary": {key: getattr(report, key) for key in keys},
        "fit": {key: value for key, value in fit.items() if not isinstance(value, list | dict)},
        "unchecked": dict(enumerate(report.unchecked, 1)),
        "note": dict(enumerate(report.notes, 1)),
        "setting": report.settings,
        "input": dict(zip(variables.names, map(str, variables.marginals), strict=True)),
        "copula": {f"{one},{other}": correlation for one, other, correlation in pairs},
        "version": report.versions,
    }
    for section, facts in sections.items():
        yield from ({"section": section, "name": k, "value": v} for k, v in facts.items())
