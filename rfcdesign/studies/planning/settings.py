"""The settings of a study: the keywords of `study`, and the top-level keys of a study file."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rfcdesign.core.errors import as_list
from rfcdesign.core.streams import MASK
from rfcdesign.files.schemas import Schema, validated
from rfcdesign.studies.optimisers.optimiser import python_numbers

DEFAULT_TARGETS = tuple(float(f"{digit}e{-power}") for power in range(9) for digit in (3, 1))
_EARLIER_DEFAULT_TARGETS = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)  # up to release 0.2.0
MAX_RUNS = 200_000
MAX_TARGETS = 100
MAX_BUDGET = 10**12


def _whole(given: Any) -> Any:
    return int(given) if isinstance(given, float) and given.is_integer() else given  # as in 1e5


_Budget = Annotated[int, Field(ge=1, le=MAX_BUDGET), BeforeValidator(_whole)]
_Targets = Annotated[
    tuple[Annotated[float, Field(gt=0, allow_inf_nan=False)], ...],
    Field(max_length=MAX_TARGETS),
    BeforeValidator(lambda given: tuple(as_list(given))),
    AfterValidator(lambda targets: tuple(sorted(set(targets), reverse=True))),
]
_Unit = Annotated[
    Literal["sd", "depth", "absolute"], BeforeValidator(lambda unit: str(unit).casefold())
]


class Settings(Schema):
    """`study` describes each of them."""

    budget: _Budget | None = None
    budget_per_variable: _Budget | None = None
    repeats: Annotated[int, Field(ge=1, le=MAX_RUNS), BeforeValidator(_whole)] = 1
    targets: _Targets = DEFAULT_TARGETS
    unit: _Unit = "sd"
    seed: Annotated[int, Field(ge=0, le=MASK), BeforeValidator(_whole)] = 0
    time_limit: Annotated[float, Field(gt=0)] | None = None
    optimum_budget: Annotated[int, Field(ge=1, le=10**18), BeforeValidator(_whole)] | None = None

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if (self.budget is None) == (self.budget_per_variable is None):
            raise ValueError("give either budget or budget_per_variable, in evaluations for a run")
        return self

    def resuming(self, stored_targets: tuple[float, ...] | None) -> Self:
        """A stored study keeps the default targets that it was run to, and so keeps its runs."""
        if "targets" in self.model_fields_set or stored_targets != _EARLIER_DEFAULT_TARGETS:
            return self
        return self.model_copy(update={"targets": stored_targets})

    def budget_for(self, dimension: int) -> int:
        return self.budget or (self.budget_per_variable or 0) * dimension


def as_settings(given: dict[str, object]) -> Settings:
    settings = validated(Settings, python_numbers(given), "settings")
    if settings.unit == "depth" and "targets" not in given:  # of which the mean itself meets 1
        below_mean = tuple(target for target in DEFAULT_TARGETS if target < 1)
        return settings.model_copy(update={"targets": below_mean})
    return settings
