"""Several correlated responses of the same variables, as objectives and constraints."""

import numpy as np

from rfcdesign.core.errors import abridged, unknown
from rfcdesign.files.access import PathLike
from rfcdesign.problems.designed import DesignedFunction
from rfcdesign.problems.problem import Problem
from rfcdesign.problems.systems import storage
from rfcdesign.problems.systems.definition import ConstrainedOptimum, SystemDefinition
from rfcdesign.problems.systems.evaluation import SystemEvaluator
from rfcdesign.problems.systems.front import Front, find_front
from rfcdesign.problems.systems.optimum import find_constrained_optimum
from rfcdesign.problems.systems.search import Archive


class System(DesignedFunction):
    """An immutable, picklable function with several responses, each with known Sobol indices.

    Get one from `design_system`, `represent` or `load`. `system[name]` is one response as an
    ordinary `Problem`, without the limits.

    Examples:
        >>> import rfcdesign as rfc
        >>> targets = {"mass": {"x1": 0.7, "x2": 0.3}, "stress": {"x1": 0.4, "x1,x2": 0.6}}
        >>> system = rfc.design_system(targets, constraints=["stress"], feasible=0.2)
        >>> system.objectives, round(system["stress"].indices["x1,x2"], 9)
        (('mass',), 0.6)
    """

    __slots__ = ("_problems",)
    _definition: SystemDefinition
    _evaluator: SystemEvaluator

    def __init__(self, definition: SystemDefinition) -> None:
        super().__init__(definition, definition, SystemEvaluator(definition))
        self._problems: dict[str, Problem] = {}

    def __getitem__(self, name: str) -> Problem:
        if not isinstance(name, str) or name not in self._definition.responses:
            raise unknown("response", name, self.responses)
        if name not in self._problems:
            self._problems[name] = Problem(self._definition.responses[name])
        return self._problems[name]

    def _find_optimum(self, budget: int | None) -> ConstrainedOptimum:
        objective = np.isin(self.responses, self.objectives).astype(float)
        return find_constrained_optimum(self._archive(), objective, budget)

    def _find_front(self, points: int, budget: int | None) -> Front:
        return find_front(self._archive(), points, budget)

    def _archive(self) -> Archive:
        archive = Archive.sampled(self._definition, self._evaluator)
        if self._definition.optimum is not None:
            archive.add(self._definition.optimum.x[None])
        return archive

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the system as JSON, which `load` opens.

        Args:
            path: The file to write. An existing one is replaced whole or not at all.
            force: Also replace a file that is not a saved problem or system.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.design_system({"a": {"x1": 1}, "b": {"x2": 1}}).save("system.json")
            >>> rfc.load("system.json").responses
            ('a', 'b')
        """
        storage.save(self._definition, path, force)

    @property
    def definition(self) -> SystemDefinition:
        # Internal: all that `save` writes.
        return self._definition

    def __repr__(self) -> str:
        roles = {"minimise": self.objectives, "limit": tuple(self.limits)}
        shown = [f"{role} {abridged(names)}" for role, names in roles.items() if names]
        counts = f"{self.dimension} variables, {len(self.responses)} responses"
        return f"System({'; '.join([counts, *shown])})"
