"""Runs in the log format of IOHprofiler, for IOHanalyzer and iohinspector."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rfcdesign.core.errors import RfcError
from rfcdesign.files.access import write_atomically
from rfcdesign.studies.exports.ioh_ids import function_id
from rfcdesign.studies.objectives.cases import sweep_label
from rfcdesign.studies.storage.folder import is_replaceable
from rfcdesign.studies.storage.records import ProblemRecord
from rfcdesign.studies.storage.runs import Run

_IOH_VERSION = "0.3.18"  # the release of IOHexperimenter whose format this is
_SUITE = "rfcdesign"


def write_logs(runs: Sequence[Run], folder: Path, widest_target: float) -> None:
    """One folder per optimiser, and one function per problem and swept value. Replaces no file."""
    grouped: dict[str, dict[str, dict[int, list[Run]]]] = {}
    for run in runs:
        problem, optimiser, _ = run.slot
        scenarios = grouped.setdefault(optimiser.name, {}).setdefault(_function_name(problem), {})
        scenarios.setdefault(problem.dimension, []).append(run)
    ids = _function_ids([run.slot.problem for run in runs])
    # Until a run has a feasible value, it gets one that is worse than all others.
    firsts = [abs(steps[0][1]) for run in runs if (steps := _steps(run))]
    worst = 2 * max([1.0, *firsts, *(widest_target * run.slot.problem.scale for run in runs)])
    for number, (optimiser_name, functions) in enumerate(grouped.items(), 1):
        for name, scenarios in functions.items():
            home, function = folder / f"optimiser_{number}", ids[name]
            content = {
                "version": _IOH_VERSION,
                "suite": _SUITE,
                "function_id": function,
                "function_name": name,
                "maximization": False,
                "algorithm": {"name": optimiser_name, "info": ""},
                "attributes": ["evaluations", "raw_y"],
                "scenarios": [
                    _write_scenario(home, function, dimension, on_dimension, worst)
                    for dimension, on_dimension in scenarios.items()
                ],
            }
            _write_new(home / f"IOHprofiler_f{function}.json", json.dumps(content, indent=1))


def remove_logs(folder: Path) -> None:
    """Delete the logs that `write_logs` put into a folder, and nothing else."""
    for index in list(folder.glob("optimiser_*/IOHprofiler_f*.json")):
        with suppress(OSError, ValueError, LookupError, TypeError):
            content = json.loads(index.read_bytes())
            function = int(content["function_id"])
            if content["suite"] != _SUITE or index.name != f"IOHprofiler_f{function}.json":
                continue
            dimensions = [int(scenario["dimension"]) for scenario in content["scenarios"]]
            files = [index, *(index.parent / _data_path(function, n) for n in dimensions)]
            if all(map(is_replaceable, files)):
                for file in files:
                    file.unlink()
                for emptied in files[-1].parents[:3]:
                    emptied.rmdir()  # fails, as it should, if anything is left in it


def _function_name(problem: ProblemRecord) -> str:
    if problem.value is None:
        return problem.problem
    return f"{problem.problem}, {sweep_label(problem.parameter, problem.value)}"


def _function_ids(problems: Sequence[ProblemRecord]) -> dict[str, int]:
    """A class of the suite is known by its own name, and all else by its first instance too."""
    ids: dict[str, int] = {}
    taken: set[int] = set()
    for problem in sorted(problems, key=lambda p: (p.dimension, p.instance, p.problem)):
        if (name := _function_name(problem)) not in ids:
            standard = problem.suite_class == name and problem.noise == "none"
            variant = problem.suite_version if standard else None
            ids[name] = function_id(name, variant or problem.fingerprint, taken)
            taken.add(ids[name])
    return ids


def _steps(run: Run) -> list[tuple[int, float]]:
    """The improvements as distances above the optimum, if the study measured from one."""
    optimum, steps = run.goal.optimum, run.record.improvements.held()
    return [(count, v if math.isnan(optimum) else max(v - optimum, 0.0)) for count, v in steps]


def _data_path(function: int, dimension: int) -> str:
    return f"data_f{function}/IOHprofiler_f{function}_DIM{dimension}.dat"


def _write_scenario(
    home: Path, function: int, dimension: int, runs: Sequence[Run], worst: float
) -> dict[str, Any]:
    lines, listed = [], []
    for run in runs:
        steps = _steps(run)
        if not steps or steps[0][0] > 1:  # iohinspector knows a new run by its evaluation 1
            steps.insert(0, (1, worst))
        count, best = steps[-1]
        steps += [(run.spent, best)] if run.spent > count else []
        lines += ["evaluations raw_y", *(f"{number} {value!r}" for number, value in steps)]
        best_row = {"evals": count, "y": best, "x": []}
        listed.append(
            {"instance": run.slot.problem.instance, "evals": steps[-1][0], "best": best_row}
        )
    path = _data_path(function, dimension)
    _write_new(home / path, "\n".join(lines) + "\n")
    return {"dimension": dimension, "path": path, "runs": listed}


def _write_new(path: Path, text: str) -> None:
    if path.exists():
        raise RfcError(f"{path} would be overwritten: move it away")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RfcError(f"cannot write {path}: {error.strerror}; choose another folder") from error
    write_atomically(path, text)
