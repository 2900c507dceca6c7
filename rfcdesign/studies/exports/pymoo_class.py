"""The subclass that pymoo needs. It has a module of its own, since pymoo is optional."""

from typing import Any

import numpy as np
from pymoo.core.problem import Problem
from pymoo.core.variable import Choice, Integer, Real

from rfcdesign.problems.points import as_points
from rfcdesign.studies.objectives.bounded import BoundedFunction
from rfcdesign.studies.objectives.recorder import Recorder


class PymooProblem(Problem):  # type: ignore[misc]
    def __init__(self, function: BoundedFunction | Recorder) -> None:
        low, high = function.bounds.T.copy()
        counts = {"n_obj": function.n_objectives, "n_ieq_constr": function.n_constraints}
        vtype = int if function.integrality.all() else float
        super().__init__(n_var=len(low), xl=low, xu=high, vtype=vtype, **counts)
        self._function = function
        # Set afterwards, since pymoo would turn the bounds into mappings that few operators take.
        variables = function.variables
        self.vars = dict(
            zip(variables.names, map(_variable, variables.marginals, low, high), strict=True)
        )

    def _evaluate(self, x: Any, out: dict[str, Any], *_: Any, **__: Any) -> None:
        function, variables = self._function, self._function.variables
        if np.asarray(x).dtype == object:  # one mapping for each point
            x = [as_points(point, variables) for point in np.ravel(x)]
        x = variables.nearest(np.asarray(x, dtype=float))
        if isinstance(function, Recorder):
            out["F"], g = function.evaluate(x)
        else:
            out["F"], g = function.responses.split(function.values(x))
        if function.n_constraints:
            out["G"] = g


def _variable(marginal: Any, low: float, high: float) -> Any:
    if marginal.levels is None:
        return Real(bounds=(low, high))
    if marginal.ordered and low % 1 == 0 and (np.diff(marginal.levels) == 1).all():
        return Integer(bounds=(int(low), int(high)))
    return Choice(options=list(marginal.labels or marginal.levels.tolist()))
