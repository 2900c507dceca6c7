"""The comparison of instances with a simulator's runs, as sentences, tables and JSON."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.reports import text
from rfcdesign.reports.document import Table
from rfcdesign.reports.json_file import to_json
from rfcdesign.standins.comparison import STATISTICS, Comparison, gaps
from rfcdesign.standins.representation import Representation

FORMAT = "rfcdesign representation"

_MOST_PAIRS = 100


def headline(comparison: Comparison) -> str:
    kind = "Systems" if comparison.like.is_system else "Problems"
    return f"{kind} {'partly like' if comparison.warnings else 'like'} the runs"


def summary(comparison: Comparison) -> list[str]:
    like = comparison.like
    sentences = [like.trust.statement, *comparison.warnings]
    if like.limits:
        runs, *instances = (100 * comparison.feasible).tolist()
        shares = _span(instances, "{:.3g}%".format)
        sentences.append(f"Feasible: {runs:.3g}% of the runs, and {shares} of an instance.")
    return sentences


def notes(comparison: Comparison) -> list[str]:
    """Those that the summary does not give."""
    like = comparison.like
    return [note for note in like.notes if note not in (*like.warnings, like.trust.statement)]


def tables(comparison: Comparison) -> list[Table]:
    like, outputs = comparison.like, []
    for place, name in enumerate(like.responses):
        cells = [name, _role(like, name), f"{like[name].fit.stated_q2:.4f}"]
        for runs, *instances in comparison.statistics[:, place, :2].T.tolist():
            cells += [f"{runs:.4g}", _span(instances, "{:.4g}".format)]
        outputs.append(cells)
    totals = comparison.indices[:, :, 1]
    indices = [
        [like.responses[j], like.names[i], text.share(totals[0, j, i]), _span(totals[1:, j, i])]
        for j in range(len(like.responses))
        for i in np.argsort(-totals[1:, j].mean(axis=0))[:10]
    ]
    correlations = comparison.correlations
    pairs = [
        [comparison.pairs[k], f"{correlations[0, k]:.2f}", _span(correlations[1:, k])]
        for k in np.lexsort([-np.abs(correlations[0]), -gaps(correlations)])[:_MOST_PAIRS]
    ]
    header = ["output", "role", "Q2", "mean", "instances", "deviation", "instances"]
    return [
        Table("Outputs", header, outputs, "The runs beside the instances, at the runs' points."),
        Table("Total indices", ["output", "input", "emulator", "instances"], indices),
        Table("Correlations", ["pair", "runs", "instances"], pairs),
    ]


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
        "notes": notes(comparison),
    }
    return {key: to_json(value) for key, value in content.items()}


def _role(like: Representation, name: str) -> str:
    low, high = like.limits.get(name, (-math.inf, math.inf))
    sides = (("from", low), ("up to", high))
    if ends := [f"{side} {end:g}" for side, end in sides if math.isfinite(end)]:
        return " ".join(ends)
    return "minimised" if name in like.objectives else "free"


def _sides(values: Floats) -> dict[str, Any]:
    return {"original": values[0].tolist(), "instances": values[1:].tolist()}


def _by_name(names: Iterable[str], table: Floats) -> dict[str, Any]:
    return {name: _sides(column) for name, column in zip(names, table.T, strict=True)}


def _span(values: Iterable[float], shown: Callable[[float], str] = text.share) -> str:
    """From the least to the most, or one number if they look the same."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys([shown(ordered[0]), shown(ordered[-1])]))
