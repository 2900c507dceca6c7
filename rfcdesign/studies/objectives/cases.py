"""The problems of a study, each with the labels that its rows carry."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from itertools import count
from typing import Any, TypeAlias

from rfcdesign.core.errors import RfcError, finite_number, whole_number
from rfcdesign.problems.problem import Problem
from rfcdesign.studies.objectives.bounded import Bounds, Function, Penalised, as_bounded


@dataclass(frozen=True, eq=False)
class Case:
    """A problem or a plain function as part of a study, with the labels of its rows.

    Args:
        problem: A `Problem`, or a plain function from points (N, n) to values (N,). It must give
            the same value whenever it gets the same point.
        bounds: For a plain function: pairs (low, high) of shape (n, 2), or variables as `design`
            takes them, which may be integer or categorical.
        name: The name in the results.
        instance: Cases that differ only in this number are pooled in the statistics.
        parameter: The name of what is swept. Scaling plots run along it.
        value: The parameter's value in this case.
        optimum: A plain function's least value, if it is known.

    Examples:
        >>> import rfcdesign as rfc
        >>> from rfcdesign.studies import Case
        >>> sphere = Case(lambda x: (x**2).sum(axis=1), [(-5, 5)] * 3, name="sphere", optimum=0)
        >>> results = rfc.study(sphere, "dual-annealing", budget=500, workers=0)
        >>> bool(results.runs["success"].all())
        True
    """

    problem: Function
    bounds: Bounds | None = None
    _: KW_ONLY
    name: str = "problem"
    instance: int = 1
    parameter: str = ""
    value: float | str | None = None
    optimum: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise RfcError(f"a problem's name is {self.name!r}: give some text")
        if bool(self.parameter) == (self.value is None):
            raise RfcError(f"{self.name} has only one of parameter and value: give both or neither")
        if isinstance(self.problem, Penalised) and isinstance(self.problem.function, Problem):
            raise RfcError(
                f"{self.name} is Penalised, which hides its optimum: give the problem itself, "
                'and give the optimiser outside="penalise"'
            )
        try:
            checked: dict[str, Any] = {"problem": as_bounded(self.problem, self.bounds)}
            checked["bounds"] = checked["problem"].bounds
            checked["instance"] = whole_number("instance", self.instance)
            if not isinstance(self.value, str | None):
                checked["value"] = finite_number("value", self.value)
            if self.optimum is not None:
                checked["optimum"] = finite_number("optimum", self.optimum)
                if isinstance(self.problem, Problem):
                    raise RfcError("a Problem finds its own optimum: leave optimum out")
        except RfcError as error:
            raise RfcError(f"{self.name}: {error}") from error
        vars(self).update(checked)

    @property
    def dimension(self) -> int:
        """The number of variables."""
        return len(as_bounded(self.problem).bounds)


# One problem or case, several, or a mapping from a name to one or to its instances.
Problems: TypeAlias = (
    Problem
    | Case
    | Iterable[Problem | Case]
    | Mapping[str, Problem | Case | Iterable[Problem | Case]]
)


def sweep_label(parameter: str, value: float | str) -> str:
    return f"{parameter} = {value if isinstance(value, str) else f'{value:.15g}'}"


def as_cases(given: Problems) -> list[Case]:
    """The cases, whose labels must differ."""
    if isinstance(given, Mapping):
        cases = [case for name, items in given.items() for case in _instances(name, items)]
    else:
        cases = [_numbered_case(item, number) for number, item in enumerate(_as_list(given), 1)]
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


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _instances(name: str, given: Any) -> list[Case]:
    """Numbered from 1 at each swept value, unless they bring numbers of their own."""
    cases = [
        replace(item, name=name) if isinstance(item, Case) else Case(item, name=name)
        for item in _as_list(given)
    ]
    if any(case.instance != 1 for case in cases):
        return cases
    numbers: defaultdict[object, Iterator[int]] = defaultdict(lambda: count(1))
    return [replace(case, instance=next(numbers[case.parameter, case.value])) for case in cases]


def _numbered_case(item: Any, number: int) -> Case:
    if isinstance(item, Case):
        return item
    made = item.definition.provenance if isinstance(item, Problem) else {}
    if "suite_class" in made:
        return Case(item, name=made["suite_class"], instance=made["instance"])
    return Case(item, name=f"problem {number}")
