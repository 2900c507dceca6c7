"""The problems of a study, each with the labels that its rows carry."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.errors import RfcError, as_list, finite_number, true_or_false, whole_number
from rfcdesign.core.functions import is_program
from rfcdesign.problems.noise import Noisy
from rfcdesign.problems.problem import Problem
from rfcdesign.problems.responses import ResponseFunction
from rfcdesign.problems.systems.system import System
from rfcdesign.studies.objectives.bounded import (
    BoundedFunction,
    Bounds,
    Function,
    Penalised,
    as_bounded,
)
from rfcdesign.studies.objectives.responses import Constraints, Objectives, as_responses


@dataclass(frozen=True, eq=False)
class Case:
    """A problem, a system or a plain function as part of a study, with the labels of its rows.

    Args:
        problem: A `Problem` or `System`, with or without noise; or a plain function from points
            (N, n) to values (N,). One with several responses returns the objectives and then the
            constraints, as an array (N, m), a tuple of columns, or a mapping or data frame by
            name. NaN or infinity marks a failed evaluation, which counts and is never feasible.
            A `Program` counts as a plain function, with its inputs and outputs taken by name.
        bounds: For a plain function: pairs (low, high) of shape (n, 2), or variables as `design`
            takes them, which may be integer or categorical. Pairs, or a problem's own bounds,
            are kept as an array.
        name: The name in the results.
        instance: Cases that differ only in this number are pooled in the statistics.
        parameter: The name of what is swept. Scaling plots run along it.
        value: The parameter's value in this case.
        objectives: The number of a plain function's objectives, or their names. All are minimised.
        constraints: The number or the names of its responses that must be at most 0; or a mapping
            from each name to its limits (low, high), with None for no limit.
        optimum: Its least feasible value, if that is known.
        reference: For several objectives: the point (k,) that hypervolumes are measured from. The
            default is that of a system's `front`, or each objective's worst feasible value at 1024
            fixed points. A hypervolume of 0 meets no target, and a reference that no point
            dominates is an error.
        hypervolume: A plain function's best hypervolume from `reference`, if that is known.
        noisy: Whether a plain function is noisy. It is then called as `problem(x, rng=rng)`, and
            must draw its noise from that NumPy generator. Any other must repeat its values.
        exact: The noisy function without its noise, on which runs are scored. Without it they are
            scored on the mean of 32 further draws, and only with `targets=[]`.

    Examples:
        >>> import rfcdesign as rfc
        >>> from rfcdesign.studies import Case
        >>> sphere = Case(lambda x: (x**2).sum(axis=1), [(-5, 5)] * 3, name="sphere", optimum=0)
        >>> results = rfc.study(sphere, "dual-annealing", budget=500, workers=0)
        >>> bool(results.runs["success"].all())
        True
        >>> def beam(x):
        ...     return {"mass": x[:, 0] * x[:, 1], "stress": 6 / (x[:, 0] * x[:, 1] ** 2)}
        >>> limited = Case(beam, [(1, 3)] * 2, objectives="mass", constraints={"stress": (0, 1.5)})
        >>> results = rfc.study(limited, "cobyla", budget=60, targets=[], workers=0)
        >>> results.runs["best"].round(3).tolist()
        [2.0]
    """

    problem: Function
    bounds: Bounds | None = None
    _: KW_ONLY
    name: str = "problem"
    instance: int = 1
    parameter: str = ""
    value: float | str | None = None
    objectives: Objectives = 1
    constraints: Constraints = 0
    optimum: float | None = None
    reference: ArrayLike | None = None
    hypervolume: float | None = None
    noisy: bool = False
    exact: Function | None = None
    bounded: BoundedFunction = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise RfcError(f"a problem's name is {self.name!r}: give some text")
        if bool(self.parameter) == (self.value is None):
            raise RfcError(f"{self.name} has only one of parameter and value: give both or neither")
        if isinstance(self.problem, Penalised) and self.problem.designed:
            raise RfcError(
                f"{self.name} is Penalised, which hides its optimum: give the problem itself, "
                'and give the optimiser outside="penalise"'
            )
        try:
            checked: dict[str, Any] = {"bounded": self._bounded()}
            checked["instance"] = whole_number("instance", self.instance)
            for key in ("value", "optimum", "hypervolume"):
                given = getattr(self, key)
                if given is not None and not (key == "value" and isinstance(given, str)):
                    checked[key] = finite_number(key, given)
        except RfcError as error:
            raise RfcError(f"{self.name}: {error}") from error
        box = checked["bounded"].bounds
        if self.bounds is None or np.array(self.bounds, object).shape == box.shape:
            checked["bounds"] = box  # other forms say more than the array does
        vars(self).update(checked)

    def _bounded(self) -> BoundedFunction:
        noisy = true_or_false("noisy", self.noisy) or self.exact is not None
        responses = as_responses(self.objectives, self.constraints)
        if not noisy and len(responses.names) == 1 and not is_program(self.problem):
            bounded = as_bounded(self.problem, self.bounds)
        elif isinstance(self.problem, ResponseFunction | BoundedFunction | Case):
            raise RfcError(
                "objectives, constraints, noisy and exact describe a plain function: leave "
                "them out; for noise, give problem.noisy(sd)"
            )
        elif self.exact is not None and not callable(self.exact):
            raise RfcError(f"exact is {self.exact!r:.60}: give the function without its noise")
        else:
            bounded = BoundedFunction(
                self.problem, self.bounds, responses, noisy=noisy, exact=self.exact
            )
        if bounded.designed and (self.optimum, self.hypervolume) != (None, None):
            raise RfcError("a Problem or System finds its own optimum: leave optimum out")
        if self.optimum is not None and bounded.n_objectives > 1:
            raise RfcError("several objectives have no one optimum: give hypervolume and reference")
        if self.reference is None:
            if self.hypervolume is not None:
                raise RfcError("a hypervolume is measured from a point: give reference too")
            return bounded
        if bounded.n_objectives == 1 or np.shape(self.reference) != (bounded.n_objectives,):
            raise RfcError(
                f"reference is {self.reference!r:.60}: it is for several objectives, with one "
                "number for each"
            )
        point = [finite_number("reference", value) for value in np.ravel(self.reference).tolist()]
        return bounded.replacing(reference=np.array(point))

    def __call__(self, x: ArrayLike) -> Any:
        """The responses, without counting them.

        Args:
            x: One point (n,), or points (N, n).

        Returns:
            A float or an array (N,); for several responses, shape (m,) or (N, m).

        Examples:
            >>> from rfcdesign.studies import Case
            >>> Case(lambda x: x.sum(axis=1), [(0, 5)] * 2)([1, 2])
            3.0
        """
        return self.bounded(x)

    def standard_deviation(self) -> float:
        """The unit of a study's targets. That of a plain function is estimated at fixed points.

        Returns:
            The objective's standard deviation; for several objectives, the product of theirs.

        Examples:
            >>> import rfcdesign as rfc
            >>> from rfcdesign.studies import Case
            >>> Case(rfc.design({"x1": 1}, variance=4)).standard_deviation()
            2.0
        """
        unit = float(np.prod(self.bounded.deviations(self.bounded.responses.objectives)))
        if not unit:
            raise RfcError(f"{self.name} seems constant: give its targets with unit 'absolute'")
        return unit

    @property
    def dimension(self) -> int:
        """The number of variables."""
        return len(self.bounded.bounds)


Studied: TypeAlias = Problem | System | Noisy | Case
# One of them, several, or a mapping from a name to one or to its instances.
Problems: TypeAlias = Studied | Iterable[Studied] | Mapping[str, Studied | Iterable[Studied]]


def sweep_label(parameter: str, value: float | str) -> str:
    return f"{parameter} = {value if isinstance(value, str) else f'{value:.15g}'}"


def as_cases(given: Problems) -> list[Case]:
    """The cases, whose labels must differ."""
    if isinstance(given, Mapping):
        cases = [case for name, items in given.items() for case in _instances(name, items)]
    else:
        cases = [_numbered_case(item, number) for number, item in enumerate(as_list(given), 1)]
    if not cases:
        raise RfcError("the study has no problem: give at least one")
    seen = set()
    for case in cases:
        labels = case.name, case.dimension, case.parameter, case.value, case.instance
        if labels in seen:
            at = f" at {sweep_label(case.parameter, case.value)}" if case.value is not None else ""
            raise RfcError(
                f"instance {case.instance} of {case.name!r}{at} is given twice: remove one, "
                "or give it another name"
            )
        seen.add(labels)
    return cases


def _instances(name: str, given: Any) -> list[Case]:
    """Numbered from 1 at each swept value, unless they bring numbers of their own."""
    cases = [
        replace(item, name=name) if isinstance(item, Case) else Case(item, name=name)
        for item in as_list(given)
    ]
    if any(case.instance != 1 for case in cases):
        return cases
    numbers: defaultdict[object, Iterator[int]] = defaultdict(lambda: count(1))
    return [replace(case, instance=next(numbers[case.parameter, case.value])) for case in cases]


def _numbered_case(item: Any, number: int) -> Case:
    if isinstance(item, Case):
        return item
    case = Case(item, name=f"problem {number}")
    provenance = case.bounded.provenance
    if "suite_class" not in provenance:
        return case
    prefix = "noisy " if case.bounded.noisy else ""
    return replace(case, name=prefix + provenance["suite_class"], instance=provenance["instance"])
