"""A problem as pymoo and IOHexperimenter want it. SciPy and cma take it as it is."""

import re
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, whole_number
from rfcdesign.problems.problem import Problem
from rfcdesign.studies.extras import require
from rfcdesign.studies.objectives.bounded import Function, Penalised, boxed
from rfcdesign.studies.objectives.recorder import Recorder


def to_pymoo(problem: Function) -> Any:
    """A pymoo problem that evaluates whole populations. It takes a `Recorder` too."""
    require("pymoo")
    from pymoo.core.problem import Problem as PymooProblem

    low, high = _limits(problem)

    class Adapted(PymooProblem):  # type: ignore[misc]
        def _evaluate(self, x: Floats, out: dict[str, Any], *_: Any, **__: Any) -> None:
            out["F"] = problem(x)

    return Adapted(n_var=len(low), n_obj=1, xl=low, xu=high, vtype=float)


def to_ioh(problem: Problem | Penalised | Recorder, name: str, *, instance: int = 1) -> Any:
    """An ioh problem with the same bounds, and with the optimum if that is certified.

    ioh does not enforce bounds: hand over a `Penalised` problem for optimisers that leave them.
    Its loggers tell functions apart by `name`.
    """
    require("ioh")
    import ioh

    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name):
        raise RfcError(f"name is {name!r}: ioh puts it in paths, so use letters, digits, _ . and -")
    low, high = _limits(problem)
    inner = problem.function if isinstance(problem, Penalised) else problem
    found = inner.optimum() if isinstance(inner, Problem) else None
    known = (found.x.tolist(), found.value) if found and found.certified else None
    adapted = ioh.wrap_problem(
        lambda x: problem(np.asarray(x)),
        name,
        dimension=len(low),
        instance=whole_number("instance", instance, 0, 2**31 - 1),
        lb=low.min(),
        ub=high.max(),
        calculate_objective=(lambda *_: known) if known else None,
    )
    adapted.bounds.lb, adapted.bounds.ub = low, high
    return adapted


def _limits(problem: Function) -> Floats:
    """The lower and the upper bounds."""
    return (problem if isinstance(problem, Recorder) else boxed(problem)).bounds.T.copy()
