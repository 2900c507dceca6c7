"""A report as one long CSV table."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from rfcdesign.files.cells import csv_text
from rfcdesign.reports.json_file import strict
from rfcdesign.sensitivity.report import Report

_COLUMNS = (
    *("section", "kind", "name", "target", "realised", "estimate", "low", "high"),
    *("tolerance", "verdict", "value"),
)


def as_csv(report: Report) -> str:
    """A row for each check, index and fact. A number that is not known leaves its cell empty."""
    rows = ([strict(row.get(column)) for column in _COLUMNS] for row in _rows(report))
    return csv_text(_COLUMNS, rows)


def _rows(report: Report) -> Iterator[dict[str, Any]]:
    for check in report.checks:
        yield asdict(check) | {"section": "check", "name": ",".join(check.subset) or check.label}
    yield from _estimates(report)
    if salib := report.salib:
        for kind, centres, widths in (
            ("first", salib.first, salib.first_width),
            ("total", salib.total, salib.total_width),
        ):
            for name, centre, half in zip(report.variables.names, centres, widths, strict=True):
                found = {"estimate": centre, "low": centre - half, "high": centre + half}
                yield {"section": "salib", "kind": kind, "name": name, **found}
    keys = ("verdict", "method", "evaluations", "seed", "mean", "variance")
    variables = report.variables
    sections: dict[str, Mapping[Any, Any]] = {
        "summary": {key: getattr(report, key) for key in keys},
        "fit": asdict(report.fit) if report.fit else {},
        "unchecked": dict(enumerate(report.unchecked, 1)),
        "note": dict(enumerate(report.notes, 1)),
        "setting": report.settings,
        "input": dict(zip(variables.names, map(str, variables.marginals), strict=True)),
        "version": report.versions,
    }
    for section, facts in sections.items():
        yield from ({"section": section, "name": k, "value": v} for k, v in facts.items())


def _estimates(report: Report) -> Iterator[dict[str, Any]]:
    found, names = report.indices, report.variables.names
    given = {"target": report.target, "realised": report.realised, "estimate": found}
    sources = {column: indices for column, indices in given.items() if indices is not None}
    for kind, ends in (("first", found.first_interval), ("total", found.total_interval)):
        columns = {column: getattr(indices, kind) for column, indices in sources.items()}
        columns |= {"name": names, "low": ends[:, 0], "high": ends[:, 1]}
        for axis in range(len(names)):
            yield {"section": "index", "kind": kind} | {c: v[axis] for c, v in columns.items()}
    for subset in (subset for subset in found if len(subset) > 1):
        row = {"section": "index", "kind": "interaction", "name": ",".join(subset)}
        low, high = found.interval(subset)
        yield (
            row
            | {c: indices[subset] for c, indices in sources.items()}
            | {"low": low, "high": high}
        )
    rest = dict(zip(("low", "high"), found.remainder_interval, strict=True))
    yield {"section": "index", "kind": "remainder", "estimate": found.remainder, **rest}
