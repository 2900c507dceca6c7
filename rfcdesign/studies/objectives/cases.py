"""The problems of a study, each with the labels that its rows carry."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, whole_number
from rfcdesign.problems.problem import Problem
from rfcdesign.studies.fingerprints import code_digest, digest, problem_digest
from rfcdesign.studies.objectives.bounded import Function, Penalised, boxed

_CHECK_POINTS = 8
_SD_POINTS = 1024


@dataclass(frozen=True, eq=False)
class Case:
    """A `Problem`, or a plain function of points (N, n) with its `bounds`, as part of a study.

    name, instance: cases that differ only in `instance` are pooled in the statistics.
    parameter, value: what is swept, and its value here. Scaling plots run along it.
    optimum: a plain function's least value, if it is known.
    """

    problem: Function
    bounds: ArrayLike | None = None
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
            checked: dict[str, Any] = {"problem": boxed(self.problem, self.bounds)}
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
        return len(np.asarray(self.bounds))

    @property
    def is_built_in(self) -> bool:
        """Whether it runs none of a user's code."""
        return isinstance(self.problem, Problem) and not any(
            hasattr(term, "function") for _, term in self.problem.definition.terms
        )

    @property
    def labels(self) -> dict[str, Any]:
        return {
            "problem": self.name,
            "dimension": self.dimension,
            "parameter": self.parameter,
            "value": self.value,
            "instance": self.instance,
        }

    def standard_deviation(self) -> float:
        """A problem's own. That of a plain function is estimated from fixed uniform points."""
        if isinstance(self.problem, Problem):
            return math.sqrt(self.problem.variance)
        values = self._sampled(_SD_POINTS)
        if not np.ptp(values):
            raise RfcError(f"{self.name} seems constant: give its targets with unit 'absolute'")
        return float(values.std(ddof=1))

    def fingerprint(self) -> str:
        if isinstance(self.problem, Problem):
            return problem_digest(self.problem)
        return digest(code_digest(self.problem), self._sampled(_CHECK_POINTS).tolist())

    def _sampled(self, size: int) -> Floats:
        low, high = np.asarray(self.bounds).T
        unit = streams.uniforms(streams.derive(0, "study"), size * len(low)).reshape(size, -1)
        return np.asarray(self.problem(np.minimum(low + (high - low) * unit, high)))


def swept(parameter: str, value: float | str) -> str:
    return f"{parameter} = {value if isinstance(value, str) else f'{value:.15g}'}"


def as_cases(given: Any) -> list[Case]:
    """From one problem or case, several, or a mapping from name to one or to its instances."""
    if isinstance(given, Mapping):
        cases = [case for name, items in given.items() for case in _instances(name, items)]
    else:
        cases = [_labelled(item, number) for number, item in enumerate(_listed(given), 1)]
    if not cases:
        raise RfcError("the study has no problem: give at least one")
    seen = set()
    for case in cases:
        if (labels := tuple(case.labels.values())) in seen:
            at = f" at {swept(case.parameter, case.value)}" if case.value is not None else ""
            raise RfcError(
                f"instance {case.instance} of {case.name!r}{at} is given twice: remove one, "
                "or give it another name"
            )
        seen.add(labels)
    return cases


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _instances(name: str, given: Any) -> list[Case]:
    """Numbered from 1 at each swept value, unless they bring numbers of their own."""
    cases = [
        replace(item, name=name) if isinstance(item, Case) else Case(item, name=name)
        for item in _listed(given)
    ]
    if any(case.instance != 1 for case in cases):
        return cases
    numbers: defaultdict[object, Iterator[int]] = defaultdict(lambda: count(1))
    return [replace(case, instance=next(numbers[case.parameter, case.value])) for case in cases]


def _labelled(item: Any, number: int) -> Case:
    if isinstance(item, Case):
        return item
    made = item.definition.provenance if isinstance(item, Problem) else {}
    if "suite_class" in made:
        return Case(item, name=made["suite_class"], instance=made["instance"])
    return Case(item, name=f"problem {number}")
