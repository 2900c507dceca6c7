"""A problem as IOHexperimenter takes it."""

import math
import re
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, whole_number
from rfcdesign.studies.exports.ioh_ids import function_id
from rfcdesign.studies.extras import require
from rfcdesign.studies.objectives.bounded import BoundedFunction, Function, as_bounded
from rfcdesign.studies.objectives.cases import Case
from rfcdesign.studies.objectives.recorder import Recorder

if TYPE_CHECKING:
    from ioh.problem import RealSingleObjective


class _Instance(NamedTuple):
    evaluate: Callable[[Floats], float]
    level: float | None  # that logged values are measured from
    optimum: tuple[list[float], float]  # the point and value that ioh shows


# ioh's registry holds one function for each name, which must serve all instances and dimensions.
_instances: defaultdict[str, dict[tuple[int, int], _Instance]] = defaultdict(dict)
_call = threading.local()  # the instance and the value of the call under way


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
        instance: The instance's number in logs. `ioh.get_problem` and `ioh.Experiment` find each
            instance and dimension that has been adapted under the name.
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
    variables = inner.variables
    low, high = variables.bounds.T.copy()
    instance = whole_number("instance", instance, 0, 2**31 - 1)
    if optimum is None and isinstance(problem, Case):
        optimum = problem.optimum

    def evaluate(x: Floats) -> float:
        return float(problem(variables.nearest(np.asarray(x))))

    _instances[name][instance, len(low)] = _Instance(evaluate, *_optimum(inner, optimum))
    instances = dict(_instances[name])  # as they are now, whatever is adapted later

    def look_up(number: int, dimension: int) -> _Instance:
        if (number, dimension) not in instances:
            raise RfcError(
                f"{name} has no instance {number} at dimension {dimension}: adapt one with to_ioh"
            )
        return instances[number, dimension]

    # ioh logs what the function returns, and hands the transformed value to the caller.
    def distance(x: Floats) -> float:
        chosen = look_up(_call.instance, len(x))
        _call.value = value = chosen.evaluate(x)
        return value if chosen.level is None else max(value - chosen.level, 0.0)

    adapted = ioh.wrap_problem(
        distance,
        name,
        dimension=len(low),
        instance=instance,
        lb=low.min(),
        ub=high.max(),
        transform_variables=_note_instance,
        transform_objectives=_last_value,
        calculate_objective=lambda number, dimension: look_up(number, dimension).optimum,
    )
    adapted.bounds.lb, adapted.bounds.ub = low, high
    adapted.set_id(function_id(name, inner.provenance.get("suite_version", "")))
    return adapted


def _optimum(
    problem: BoundedFunction, stated: float | None
) -> tuple[float | None, tuple[list[float], float]]:
    """The least value known, and the optimum as ioh shows it: only if it is certain."""
    nowhere = [math.nan] * len(problem.bounds)
    if problem.designed:
        if stated is not None:
            raise RfcError("a Problem finds its own optimum: leave optimum out")
        best = problem.designed.optimum()
        return best.value, (best.x.tolist(), best.value) if best.certified else (nowhere, -math.inf)
    if stated is None:
        return None, (nowhere, -math.inf)
    return stated, (nowhere, finite_number("optimum", stated))


# The transformations live in the module, since ioh 0.3 crashes on one that was collected.
def _note_instance(x: Floats, instance: int) -> Floats:
    _call.instance = instance
    return x


def _last_value(*_: object) -> float:
    return float(_call.value)
