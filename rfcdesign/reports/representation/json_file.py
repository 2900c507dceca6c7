"""The comparison of instances with a simulator's runs, as JSON."""

from collections.abc import Iterable
from typing import Any

from rfcdesign.core.arrays import Floats
from rfcdesign.reports.json_file import to_json
from rfcdesign.standins.comparison import STATISTICS, Comparison

FORMAT = "rfcdesign representation"


def as_dict(comparison: Comparison) -> dict[str, Any]:
    """Strict JSON. A compared figure has the simulator's value and one per instance."""
    like = comparison.like
    responses = {
        name: {
            "fit": like[name].fit,
            "rows": {
                "given": output.runs.rows,
                "left_out": output.runs.left_out,
                "merged": output.runs.merged,
            },
            "unexplained": like[name].unexplained.note,
            "first": _sides(comparison.indices[:, place, 0]),
            "total": _sides(comparison.indices[:, place, 1]),
            "statistics": _by_name(STATISTICS, comparison.statistics[:, place]),
        }
        for place, (name, output) in enumerate(like.outputs.items())
    }
    content = {
        "format": FORMAT,
        "seed": like.seed,
        "variables": like.table.variables,
        "objectives": like.objectives,
        "limits": like.limits,
        "left_out": like.left_out,
        "trust": like.trust,
        "responses": responses,
        "correlations": _by_name(comparison.pairs, comparison.correlations),
        "feasible": _sides(comparison.feasible),
        "warnings": comparison.warnings,
        "notes": comparison.notes,
    }
    return {key: to_json(value) for key, value in content.items()}


def _sides(values: Floats) -> dict[str, Any]:
    return {"original": values[0].tolist(), "instances": values[1:].tolist()}


def _by_name(names: Iterable[str], table: Floats) -> dict[str, Any]:
    return {name: _sides(column) for name, column in zip(names, table.T, strict=True)}
