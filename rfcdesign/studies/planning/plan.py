"""What a study consists of, checked before anything runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rfcdesign.core.errors import RfcError, one_of, positive_number, whole_number
from rfcdesign.core.streams import checked_seed
from rfcdesign.studies.objectives.cases import Case
from rfcdesign.studies.optimisers.optimiser import Optimiser, as_optimiser

DEFAULT_TARGETS = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)
MAX_RUNS = 200_000
MAX_TARGETS = 100
MAX_BUDGET = 10**12


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords of `study`, and the top-level keys of a study file."""

    budget: int | None = None
    budget_per_variable: int | None = None
    repeats: int = 1
    targets: Sequence[float] = DEFAULT_TARGETS
    unit: str = "sd"
    seed: int = 0

    def __post_init__(self) -> None:
        budgets = [key for key in ("budget", "budget_per_variable") if vars(self)[key] is not None]
        if len(budgets) != 1:
            raise RfcError("give either budget or budget_per_variable, in evaluations for one run")
        several = isinstance(self.targets, Iterable) and not isinstance(self.targets, str)
        given: Iterable[object] = self.targets if several else [self.targets]
        targets = sorted({positive_number("a target", target) for target in given}, reverse=True)
        whole_number("the number of targets", len(targets), 0, MAX_TARGETS)
        budget = vars(self)[budgets[0]]
        if isinstance(budget, float) and budget.is_integer():  # as in 1e5
            budget = int(budget)
        vars(self).update(
            {budgets[0]: whole_number(budgets[0], budget, 1, MAX_BUDGET)},
            repeats=whole_number("repeats", self.repeats, 1, MAX_RUNS),
            targets=tuple(targets),
            unit=one_of("unit", str(self.unit).casefold(), ("sd", "absolute")),
            seed=checked_seed(self.seed),
        )

    def budget_for(self, dimension: int) -> int:
        return self.budget or (self.budget_per_variable or 0) * dimension


@dataclass(frozen=True)
class Plan:
    cases: Sequence[Case]
    optimisers: Sequence[Optimiser]
    settings: Settings

    def __post_init__(self) -> None:
        check_size(len(self.cases), len(self.optimisers) * self.settings.repeats)


def check_size(problems: int, runs_each: int) -> None:
    if problems * runs_each > MAX_RUNS:
        raise RfcError(
            f"the study has at least {problems * runs_each:,} runs, and the limit is "
            f"{MAX_RUNS:,}: use fewer instances or repeats, or split it"
        )


def as_optimisers(given: Any) -> list[Optimiser]:
    """From one optimiser or a list of them. Their names must differ."""
    pair = isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], dict)
    if isinstance(given, dict):
        raise RfcError("optimisers is a mapping: give a list, and name one with Optimiser(name=)")
    several = isinstance(given, Iterable) and not isinstance(given, str) and not pair
    optimisers = [as_optimiser(one) for one in (given if several else [given]) if one is not None]
    if not optimisers:
        raise RfcError("the study has no optimiser: give at least one, such as 'random-search'")
    names = [optimiser.name for optimiser in optimisers]
    for name in names:
        if names.count(name) > 1:
            raise RfcError(f"two optimisers are called {name!r}: give each its own name")
    return optimisers
