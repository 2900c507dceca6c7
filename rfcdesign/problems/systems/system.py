"""Several correlated responses of the same variables, as objectives and constraints."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError, abridged, unknown, whole_number
from rfcdesign.files.access import PathLike
from rfcdesign.problems.noise import NoiseLike, Noisy, sd_per_response
from rfcdesign.problems.optimum.budget import checked_budget
from rfcdesign.problems.points import PointsLike, real_points
from rfcdesign.problems.problem import Problem, draw_sample
from rfcdesign.problems.systems import storage
from rfcdesign.problems.systems.definition import ConstrainedOptimum, SystemDefinition
from rfcdesign.problems.systems.evaluation import SystemEvaluator
from rfcdesign.problems.systems.front import Front, find_front
from rfcdesign.problems.systems.optimum import find_constrained_optimum
from rfcdesign.problems.systems.search import Archive

_MOST_SUMS = 1000


class System:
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

    __slots__ = ("_definition", "_evaluator", "_found", "_problems")

    def __init__(self, definition: SystemDefinition) -> None:
        self._definition = definition
        self._evaluator = SystemEvaluator(definition)
        self._problems: dict[str, Problem] = {}
        self._found: dict[tuple[int | None, ...], Any] = {}

    def __call__(self, x: PointsLike) -> Floats:
        """All responses. Components that they share are evaluated once.

        Args:
            x: One point (n,) or many (N, n), as a `Problem` takes them.

        Returns:
            Shape (m,) or (N, m), in the order of `responses`.

        Examples:
            >>> import rfcdesign as rfc
            >>> system = rfc.design_system({"a": {"x1": 1}, "b": {"x1": 0.5, "x2": 0.5}})
            >>> system([[0.2, 0.7], [0.5, 0.5], [1.0, 0.0]]).shape
            (3, 2)
        """
        points = real_points(x, self._definition.variables)
        values = self._evaluator.values(points if points.ndim == 2 else points[None])
        return values if points.ndim == 2 else np.asarray(values[0])

    def __getitem__(self, name: str) -> Problem:
        if not isinstance(name, str) or name not in self._definition.responses:
            raise unknown("response", name, self.responses)
        if name not in self._problems:
            self._problems[name] = Problem(self._definition.responses[name])
        return self._problems[name]

    __iter__ = None  # a name, not a place, picks a response

    def jacobian(self, x: PointsLike) -> Floats:
        """The analytic gradient of each response.

        Args:
            x: One point (n,) or many (N, n).

        Returns:
            Shape (m, n) or (N, m, n).

        Examples:
            >>> import rfcdesign as rfc
            >>> system = rfc.design_system({"a": {"x1": 1}, "b": {"x1": 0.5, "x2": 0.5}})
            >>> system.jacobian([0.2, 0.7]).astype(bool).tolist()
            [[True, False], [True, True]]
        """
        points = real_points(x, self._definition.variables)
        return np.stack([self[name].gradient(points) for name in self.responses], axis=-2)

    def violation(self, x: PointsLike) -> Any:
        """How far the responses lie past their limits, each in its standard deviations, summed.

        Args:
            x: One point (n,) or many (N, n).

        Returns:
            A float, or an array (N,). It is 0 just where a point is feasible.

        Examples:
            >>> import rfcdesign as rfc
            >>> targets = {"mass": {"x1": 1}, "stress": {"x1": 0.5, "x2": 0.5}}
            >>> system = rfc.design_system(targets, constraints={"stress": (None, 0)})
            >>> system.violation(system.optimum().x)
            0.0
        """
        return self.violation_of(self(x))

    def violation_of(self, values: ArrayLike) -> Any:
        """`violation` for responses that are already computed.

        Args:
            values: Shape (m,) or (N, m).

        Returns:
            A float, or an array (N,).

        Examples:
            >>> import rfcdesign as rfc
            >>> targets = {"mass": {"x1": 1}, "stress": {"x1": 0.5, "x2": 0.5}}
            >>> rfc.design_system(targets, constraints={"stress": (None, 0)}).violation_of([9, 2])
            2.0
        """
        given, m = np.asarray(values, dtype=float), len(self.responses)
        if given.ndim not in (1, 2) or given.shape[-1] != m:
            raise RfcError(f"the values have shape {given.shape}: give ({m},) or (N, {m})")
        found = self._definition.violation(given)
        return found if found.ndim else float(found)

    def sample(self, size: int, seed: int = 0, noise: float = 0) -> tuple[Floats, Floats]:
        """Independent points from the distribution of the inputs, with their responses.

        Args:
            size: The number of points, N.
            seed: Fixes the points and the noise.
            noise: That of Gaussian noise, in each response's standard deviations.

        Returns:
            The points (N, n) and their responses (N, m).

        Examples:
            >>> import rfcdesign as rfc
            >>> X, Y = rfc.design_system({"a": {"x1": 1}, "b": {"x3": 1}}).sample(50)
            >>> X.shape, Y.shape
            ((50, 3), (50, 2))
        """
        made = self._definition
        return draw_sample(self, made.variables, made.deviations, size, seed, noise)

    def noisy(self, sd: NoiseLike, seed: int = 0, distribution: str = "normal") -> Noisy:
        """The same system with seeded noise. Studies score it on the true values.

        Args:
            sd: The noise's standard deviation in the responses' own units: one number, or a
                mapping from response to number that leaves the others exact.
            seed: Fixes the sequence of the noise.
            distribution: As in `Problem.noisy`.

        Returns:
            A function of the same points, whose `exact` is this system.

        Examples:
            >>> import rfcdesign as rfc
            >>> system = rfc.design_system({"a": {"x1": 1}, "b": {"x1": 1}})
            >>> (system.noisy({"a": 0.1})([0.5]) == system([0.5])).tolist()
            [False, True]
        """
        return Noisy(self, sd_per_response(sd, self.responses), seed, distribution)

    def optimum(self, budget: int | None = None) -> ConstrainedOptimum:
        """The least feasible value of the one objective, with a lower bound.

        It is stored and certified where `design_system` chose the limits. Under limits that were
        given, it is the best point that a search finds, and certified only if the bound meets it.

        Args:
            budget: As in `Problem.optimum`.

        Returns:
            An optimum with `x`, `value`, `lower_bound`, `certified`, `values` and `active`.
            `feasible` says whether any feasible point was found.

        Raises:
            RfcError: If the system has no objective, or several.

        Examples:
            >>> import rfcdesign as rfc
            >>> targets = {"mass": {"x1": 0.7, "x2": 0.3}, "stress": {"x1": 0.4, "x1,x2": 0.6}}
            >>> best = rfc.design_system(targets, constraints=["stress"], feasible=0.2).optimum()
            >>> best.certified, best.active
            (True, ('stress',))
        """
        if len(self.objectives) != 1:
            raise RfcError(
                f"the system has {len(self.objectives)} objectives, so no one optimum: use front() "
                "for several, or system[name].optimum() for a response without the limits"
            )
        budget, stored = checked_budget(budget), self._definition.optimum
        if stored is not None and (stored.certified or budget is None):
            return stored
        if (budget,) not in self._found:
            objective = np.isin(self.responses, self.objectives).astype(float)
            self._found[budget,] = find_constrained_optimum(self._archive(), objective, budget)
        found: ConstrainedOptimum = self._found[budget,]
        return found

    def with_optimum(self, budget: int | None = None) -> "System":
        """The same system with its optimum stored, so that saving or pickling keeps it.

        Args:
            budget: As in `optimum`.

        Returns:
            A new system.

        Examples:
            >>> import rfcdesign as rfc
            >>> system = rfc.design_system({"a": {"x1": 1}, "b": {"x2": 1}}, objectives=["a"])
            >>> system.with_optimum().optimum(budget=1).certified
            True
        """
        return System(replace(self._definition, optimum=self.optimum(budget)))

    def front(self, points: int = 32, budget: int | None = None) -> Front:
        """Pareto points of the objectives within the limits, and a bracket on the best hypervolume.

        Args:
            points: The most weighted sums of the objectives to minimise. Each can certify a point,
                and lowers the upper end of the bracket. A search fills the gaps between them.
            budget: For each sum, as in `Problem.optimum`.

        Returns:
            A `Front`, with `x`, `values`, `certified`, `ideal`, `reference` and `hypervolume`.

        Raises:
            RfcError: If there are fewer than two objectives, or no feasible point is found.

        Examples:
            >>> import rfcdesign as rfc
            >>> target = {"x1": 0.5, "x2": 0.5}
            >>> front = rfc.design_system({"a": target, "b": target}, landscape="smooth").front()
            >>> low, high = front.hypervolume
            >>> bool(front.certified.any()), low <= high
            (True, True)
        """
        if len(self.objectives) < 2:
            raise RfcError("a front needs two objectives or more: use optimum() for one")
        key = whole_number("points", points, 1, _MOST_SUMS), checked_budget(budget)
        if key not in self._found:
            self._found[key] = find_front(self._archive(), *key)
        found: Front = self._found[key]
        return found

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

    @property
    def responses(self) -> tuple[str, ...]:
        """The responses' names, in the order of the values' columns."""
        return tuple(self._definition.responses)

    @property
    def objectives(self) -> tuple[str, ...]:
        """The responses that are to be minimised."""
        return self._definition.objectives

    @property
    def limits(self) -> Mapping[str, tuple[float, float]]:
        """Each constraint's `(low, high)`, ends included, and infinite where there is none."""
        return MappingProxyType(dict(self._definition.limits))

    @property
    def feasible(self) -> float:
        """The probability that a point is feasible, estimated on points of its own."""
        return self._definition.feasible

    @property
    def correlation(self) -> Floats:
        """The correlations of the responses under the inputs' distribution, shape (m, m)."""
        return frozen(self._definition.correlation)

    @property
    def names(self) -> tuple[str, ...]:
        """The variables, in the order of a point's columns."""
        return self._definition.variables.names

    @property
    def dimension(self) -> int:
        """The number of variables, n."""
        return len(self._definition.variables)

    @property
    def bounds(self) -> Floats:
        """Shape (n, 2); infinite for an unbounded input."""
        return self._definition.variables.bounds

    @property
    def integrality(self) -> NDArray[np.bool_]:
        """Whether each variable takes whole numbers only (n,)."""
        return self._definition.variables.integrality

    def __reduce__(self) -> tuple[type["System"], tuple[SystemDefinition]]:
        return System, (self._definition,)

    def __repr__(self) -> str:
        roles = {"minimise": self.objectives, "limit": tuple(self.limits)}
        shown = [f"{role} {abridged(names)}" for role, names in roles.items() if names]
        counts = f"{self.dimension} variables, {len(self.responses)} responses"
        return f"System({'; '.join([counts, *shown])})"
