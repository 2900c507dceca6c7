"""A problem as IOHexperimenter takes it."""

import re
import threading
from typing import TYPE_CHECKING

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, whole_number
from rfcdesign.studies.exports.ioh_ids import function_id
from rfcdesign.studies.extras import require
from rfcdesign.studies.objectives.bounded import Function, as_bounded
from rfcdesign.studies.objectives.cases import Case
from rfcdesign.studies.objectives.recorder import Recorder

if TYPE_CHECKING:
    from ioh.problem import RealSingleObjective

_last = threading.local()


def to_ioh(
    problem: Function, name: str, *, instance: int = 1, optimum: float | None = None
) -> "RealSingleObjective":
    """Adapt a problem to IOHexperimenter. It needs `rfcdesign[ioh]`.

    A call returns the problem's value. An attached logger gets the distance above the optimum, as
    the IOH tools expect: above the best value known, if the optimum is not certified.

    Args:
        problem: A `Problem`, `Case`, `Penalised` function or `Recorder`. ioh does not enforce
            bounds, so give a `Penalised` problem to an optimiser that leaves them.
        name: The function's name in logs, of letters, digits, `_`, `.` and `-`. Its id follows
            from the name, so give each function its own.
        instance: The instance's number in logs.
        optimum: A plain function's least value, if it is no `Case` that has one. Without either,
            the values themselves are logged.

    Returns:
        An ioh problem with the same bounds, and with the optimum if that is certified or given.
        It rounds each discrete variable to its nearest level.

    Examples:
        >>> import rfcdesign as rfc
        >>> from rfcdesign.studies import to_ioh
        >>> problem = rfc.design({"x1": 0.5, "x2": 0.5})
        >>> to_ioh(problem, "additive")([0.2, 0.7]) == problem([0.2, 0.7])
        True
    """
    require("ioh")
    import ioh

    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name):
        raise RfcError(f"name is {name!r}: ioh puts it in paths, so use letters, digits, _ . and -")
    inner = problem.problem if isinstance(problem, Recorder) else as_bounded(problem)
    if inner.n_objectives > 1 or inner.n_constraints:
        raise RfcError("ioh takes one objective and no constraints from here: use to_pymoo")
    if inner.noisy:
        raise RfcError("ioh would log lucky draws: run a study, and use its write_ioh")
    variables, designed = inner.variables, inner.designed
    low, high = variables.bounds.T.copy()
    known, suite_version = None, None
    if optimum is None and isinstance(problem, Case):
        optimum = problem.optimum
    if designed:
        if optimum is not None:
            raise RfcError("a Problem finds its own optimum: leave optimum out")
        found = designed.optimum()
        optimum, known = found.value, (found.x.tolist(), found.value) if found.certified else None
        suite_version = designed.definition.provenance.get("suite_version")
    elif optimum is not None:
        known = [np.nan] * len(low), finite_number("optimum", optimum)

    # ioh logs what the function returns, and hands the transformed value to the caller.
    def distance(x: Floats) -> float:
        _last.value = value = float(problem(variables.nearest(np.asarray(x))))
        return value if optimum is None else max(value - optimum, 0.0)

    adapted = ioh.wrap_problem(
        distance,
        name,
        dimension=len(low),
        instance=whole_number("instance", instance, 0, 2**31 - 1),
        lb=low.min(),
        ub=high.max(),
        transform_objectives=_last_value,
        calculate_objective=(lambda *_: known) if known else None,
    )
    adapted.bounds.lb, adapted.bounds.ub = low, high
    adapted.set_id(function_id(name, suite_version or ""))
    return adapted


def _last_value(*_: object) -> float:
    """This lives in the module, since ioh 0.3 crashes on a transformation that was collected."""
    return float(_last.value)
