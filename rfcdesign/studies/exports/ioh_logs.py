"""Runs in the log format of IOHprofiler, for IOHanalyzer and iohinspector."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rfcdesign.core.errors import RfcError
from rfcdesign.files.access import write_atomically
from rfcdesign.studies.objectives.cases import swept
from rfcdesign.studies.results.run_table import Run

_IOH_VERSION = "0.3.18"  # the release of IOHexperimenter whose format this is


def write_logs(runs: Sequence[Run], folder: Path, widest_target: float) -> None:
    """One folder per optimiser, and one function per problem and swept value."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise RfcError(f"{folder} is not empty, and logs would mix: give a new folder")
    grouped: dict[str, dict[str, dict[int, list[Run]]]] = {}
    for run in runs:
        scenarios = grouped.setdefault(run.optimiser, {}).setdefault(_function_name(run), {})
        scenarios.setdefault(run.problem["dimension"], []).append(run)
    ids = {name: i for i, name in enumerate(dict.fromkeys(map(_function_name, runs)), 1)}
    # The format cannot hold a run without a value. It gets one that is worse than all others.
    firsts = [abs(_steps(run)[0][1]) for run in runs if run.trace.values]
    worst = 2 * max([1.0, *firsts, *(widest_target * run.problem["scale"] for run in runs)])
    for number, (optimiser, functions) in enumerate(grouped.items(), 1):
        for name, scenarios in functions.items():
            home, function = folder / f"optimiser_{number}", ids[name]
            content = {
                "version": _IOH_VERSION,
                "suite": "rfcdesign",
                "function_id": function,
                "function_name": name,
                "maximization": False,
                "algorithm": {"name": optimiser, "info": ""},
                "attributes": ["evaluations", "raw_y"],
                "scenarios": [
                    _scenario(home, function, dimension, own, worst)
                    for dimension, own in scenarios.items()
                ],
            }
            write_atomically(home / f"IOHprofiler_f{function}.json", json.dumps(content, indent=1))


def _function_name(run: Run) -> str:
    name, _, parameter, value, *_ = run.labels
    return f"{name}, {swept(parameter, value)}" if parameter else str(name)


def _steps(run: Run) -> list[tuple[int, float]]:
    """The improvements as distances above the optimum, if the study measured from one."""
    optimum, trace = run.goal.optimum, run.trace
    values = [v if math.isnan(optimum) else max(v - optimum, 0.0) for v in trace.values]
    return list(zip(trace.evaluations, values, strict=True))


def _scenario(
    home: Path, function: int, dimension: int, runs: Sequence[Run], worst: float
) -> dict[str, Any]:
    lines, listed = [], []
    for run in runs:
        steps = _steps(run) or [(1, worst)]
        count, best = steps[-1]
        steps += [(run.spent, best)] if run.spent > count else []
        lines += ["evaluations raw_y", *(f"{number} {value!r}" for number, value in steps)]
        found = {"evals": count, "y": best, "x": []}
        listed.append({"instance": run.problem["instance"], "evals": steps[-1][0], "best": found})
    path = f"data_f{function}/IOHprofiler_f{function}_DIM{dimension}.dat"
    try:
        (home / path).parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RfcError(f"cannot write {home}: {error.strerror}; choose another folder") from error
    write_atomically(home / path, "\n".join(lines) + "\n")
    return {"dimension": dimension, "path": path, "runs": listed}
