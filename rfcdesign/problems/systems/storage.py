"""The saved system: a problem file whose components are shared by several responses."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.core.arrays import frozen
from rfcdesign.core.indices_json import plain_json
from rfcdesign.files.access import PathLike
from rfcdesign.problems import storage
from rfcdesign.problems.systems.definition import ConstrainedOptimum, SystemDefinition
from rfcdesign.problems.systems.lagrangian import explained
from rfcdesign.variables.variables import Variables


def save(system: SystemDefinition, path: PathLike, force: bool) -> None:
    variables, best = system.variables, system.optimum
    responses = []
    for (name, response), places in zip(system.responses.items(), system.places, strict=True):
        terms = {"name": name, "components": places, "weights": response.weights}
        responses.append(terms | storage.saved_response(response))
    limits = [[name, *plain_json(ends)] for name, ends in system.limits.items()]
    content = {
        "components": [storage.saved_component(part, variables) for part in system.components],
        "responses": responses,
        "correlation": system.correlation.tolist(),
        "objectives": system.objectives,
        "limits": limits,
        "feasible": system.feasible,
        "optimum": None if best is None else _saved_optimum(best),
        "provenance": dict(system.provenance),
    }
    storage.write(variables, content, path, force)


def restore(
    content: dict[str, Any], variables: Variables, components: Sequence[Component], path: PathLike
) -> SystemDefinition:
    responses = {
        saved["name"]: storage.restore_response(
            saved, variables, [components[k] for k in saved["components"]], saved["weights"], path
        )
        for saved in content["responses"]
    }
    limits = {
        name: (-math.inf if low is None else float(low), math.inf if high is None else float(high))
        for name, low, high in content["limits"]
    }
    return SystemDefinition(
        responses,
        np.array(content["correlation"], dtype=float),
        tuple(content["objectives"]),
        limits,
        float(content["feasible"]),
        None if content["optimum"] is None else _optimum(content["optimum"]),
        content["provenance"],
    )


def _saved_optimum(best: ConstrainedOptimum) -> dict[str, Any]:
    saved = storage.optimum_claims(best)
    for key in ("value", "lower_bound"):
        if not math.isfinite(saved[key]):
            saved[key] = str(saved[key])  # JSON has no infinite numbers
    return saved | {"x": best.x.tolist(), "values": best.values.tolist(), "active": best.active}


def _optimum(saved: dict[str, Any]) -> ConstrainedOptimum:
    optimum = ConstrainedOptimum(
        frozen(saved["x"]),
        float(saved["value"]),
        float(saved["lower_bound"]),
        bool(saved["certified"]),
        frozen(saved["values"]),
        active=tuple(saved["active"]),
    )
    return explained(optimum)
