"""A report as JSON, with nothing left out."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from rfcdesign.core.indices import Indices
from rfcdesign.sensitivity.report import Report

FORMAT = "rfcdesign report"


def as_dict(report: Report) -> dict[str, Any]:
    """Strict JSON: null stands for NaN and for infinity. Arrays are in variable order."""
    variables = report.variables
    content = {
        "format": FORMAT,
        "verdict": report.verdict,
        "method": report.method,
        "evaluations": report.evaluations,
        "seed": report.seed,
        "mean": report.mean,
        "variance": report.variance,
        "variables": [
            {"name": name, "bounds": marginal.bounds, "marginal": marginal.saved()}
            for name, marginal in zip(variables.names, variables.marginals, strict=True)
        ],
        "checks": [asdict(check) for check in report.checks],
        "indices": indices_dict(report.indices),
        "target": report.target and indices_dict(report.target),
        "realised": report.realised and indices_dict(report.realised),
        "salib": report.salib and asdict(report.salib),
        "fit": report.fit and asdict(report.fit),
        "stages": [asdict(stage) for stage in report.stages],
        "unchecked": report.unchecked,
        "notes": report.notes,
        "settings": report.settings,
        "versions": report.versions,
    }
    return {key: strict(value) for key, value in content.items()}


def indices_dict(indices: Indices) -> dict[str, Any]:
    """Indices as strict JSON. Intervals are 95%, each on its own."""
    content = {
        "names": indices.names,
        "exact": indices.exact,
        "complete": indices.complete,
        "subsets": [
            {"subset": names, "share": share, "interval": indices.interval(names)}
            for names, share in indices.items()
        ],
        "remainder": indices.remainder,
        "remainder_interval": indices.remainder_interval,
        "first": indices.first,
        "first_interval": indices.first_interval,
        "total": indices.total,
        "total_interval": indices.total_interval,
        "by_order": indices.by_order,
        "shapley": indices.shapley,
        "mean_dimension": indices.mean_dimension,
        "spreads": [
            {
                "variables": [indices.names[axis] for axis in spread.axes],
                "scale": spread.scale,
                "inside": spread.inside,
                "outside": spread.outside,
            }
            for spread in indices.spreads
        ],
    }
    return {key: strict(value) for key, value in content.items()}


def strict(value: Any) -> Any:
    """`value` in JSON's own types, with None for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
