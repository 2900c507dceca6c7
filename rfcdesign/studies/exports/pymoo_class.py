"""The subclass that pymoo needs. It has a module of its own, since pymoo is optional."""

from typing import Any

from pymoo.core.problem import Problem

from rfcdesign.core.arrays import Floats
from rfcdesign.studies.objectives.bounded import Bounded, variables_of
from rfcdesign.studies.objectives.recorder import Recorder


class PymooProblem(Problem):  # type: ignore[misc]
    def __init__(self, function: Bounded | Recorder) -> None:
        low, high = function.bounds.T.copy()
        super().__init__(n_var=len(low), n_obj=1, xl=low, xu=high, vtype=float)
        self._function = function
        inner = function.problem if isinstance(function, Recorder) else function
        self._variables = variables_of(inner)

    def _evaluate(self, x: Floats, out: dict[str, Any], *_: Any, **__: Any) -> None:
        out["F"] = self._function(self._variables.nearest(x))
