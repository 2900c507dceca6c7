"""The estimates in the result objects of SALib and SciPy, recognised without importing either."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.subsets import Axes
from rfcdesign.targets.estimates.estimates import Estimates, chosen_output, unmeasured
from rfcdesign.targets.estimates.headings import other_method, refuse_other_method
from rfcdesign.targets.structures.pairs import float_array, given_pairs
from rfcdesign.targets.structures.projection import Estimate
from rfcdesign.variables.marginals import comes_from
from rfcdesign.variables.variables import Variables, as_variables, checked_names, numbered

_SALIB = "the SALib result"


def is_scipy_result(given: object) -> bool:
    """Whether this is what `scipy.stats.sobol_indices` returns, or its bootstrap."""
    return comes_from("scipy.stats", given) and hasattr(given, "total_order")


def scipy_estimates(result: Any, output: str | None, names: Iterable[str] | None) -> Estimates:
    """The estimates for one output. SciPy has no names, so several outputs are y1, y2, ..."""
    source = "the SciPy result"
    if hasattr(result.first_order, "confidence_interval"):
        raise RfcError("SciPy's bootstrap holds no estimates: give the result of sobol_indices")
    first, total = np.atleast_2d(result.first_order, result.total_order)
    outputs = [f"y{number}" for number in range(1, len(first) + 1)]
    row = outputs.index(chosen_output(source, outputs, output))
    count = first.shape[1]
    known = numbered(count) if names is None else checked_names(names)
    if len(known) != count:
        raise RfcError(f"{source} has {count} variables, not {len(known)}: give one name for each")
    shares: dict[Axes, Estimate] = {
        (axis,): unmeasured(value) for axis, value in enumerate(first[row].tolist())
    }
    return Estimates(source, known, shares, dict(enumerate(map(unmeasured, total[row].tolist()))))


def is_salib_result(given: object) -> bool:
    """Whether this is a `ResultDict`, a `ProblemSpec`, or a mapping with an array `S1`."""
    if not isinstance(given, dict):
        return False
    from_salib = hasattr(given, "to_df") or hasattr(given, "analysis")
    arrays = [key for key, value in given.items() if isinstance(value, list | tuple | np.ndarray)]
    return from_salib or isinstance(given.get("S1"), Iterable) or bool(other_method(arrays))


def salib_estimates(result: Any, output: str | None, names: Iterable[str] | None) -> Estimates:
    """The estimates for one output. `names` serve if the result has none."""
    problem = getattr(result, "problem", {})
    outputs = {"": result}
    if hasattr(result, "analysis"):
        problem, analysis = result, result.analysis
        if analysis is None:
            raise RfcError("the ProblemSpec has no analysis yet: call its analyze_sobol() first")
        single = hasattr(analysis, "to_df")
        outputs = {str(problem["outputs"][0]): analysis} if single else analysis
    result = outputs[chosen_output(_SALIB, outputs, output)]
    if "S1" not in result:
        refuse_other_method(_SALIB, result)
        raise RfcError(f"{_SALIB} has no Sobol indices (S1): use SALib's sobol or fast analysis")
    if hasattr(result, "to_df") and "ST" in result and not hasattr(result, "problem"):
        # FAST's widths are no confidence intervals: SALib calls them indicative only.
        result = {key: value for key, value in result.items() if not key.endswith("_conf")}
    candidates = (problem.get("groups"), problem.get("names"), result.get("names"), names)
    lists = (list(candidate) for candidate in candidates if candidate is not None)
    listed = next(filter(None, lists), [])
    if problem.get("groups") is not None:
        listed = list(dict.fromkeys(listed))
    known = checked_names(listed) if listed else numbered(np.size(result["S1"]))
    try:
        given = Estimates(_SALIB, known, variables=_variables(problem, known))
    except RfcError as error:
        given = Estimates(_SALIB, known, notes=(f"The problem's bounds are not used: {error}.",))
    for axis, estimate in enumerate(_per_variable(result, "S1", len(known))):
        given.shares[axis,] = estimate
    if "ST" in result:
        given.totals.update(enumerate(_per_variable(result, "ST", len(known))))
    if "S2" in result:
        widths = given_pairs(result["S2_conf"], known) if "S2_conf" in result else {}
        for axes, value in given_pairs(result["S2"], known).items():
            given.shares[axes] = Estimate(value, widths.get(axes, math.nan))
    return given


def _variables(problem: Mapping[str, Any], names: tuple[str, ...]) -> Variables | None:
    """The inputs that were analysed. Indices of groups have none, as a group has no bounds."""
    if problem.get("bounds") is None or len(problem["bounds"]) != len(names):
        return None
    return as_variables({**problem, "names": names, "groups": None})


def _per_variable(result: Mapping[str, Any], key: str, n: int) -> list[Estimate]:
    values, widths = (_array(result, name, n) for name in (key, f"{key}_conf"))
    return list(map(Estimate, values.tolist(), widths.tolist()))


def _array(result: Mapping[str, Any], key: str, n: int) -> Floats:
    try:
        return float_array(result.get(key, np.full(n, np.nan))).reshape(n)
    except (TypeError, ValueError) as error:
        raise RfcError(f"{key} in {_SALIB} is not {n} numbers: give one per variable") from error
