"""What a study consists of, checked before anything runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from rfcdesign.core.errors import RfcError
from rfcdesign.studies.objectives.cases import Case
from rfcdesign.studies.optimisers.optimiser import Optimiser, check_fit
from rfcdesign.studies.planning.settings import MAX_RUNS, Settings


@dataclass(frozen=True)
class Plan:
    cases: Sequence[Case]
    optimisers: Sequence[Optimiser]
    settings: Settings

    def __post_init__(self) -> None:
        check_size(len(self.cases), len(self.optimisers) * self.settings.repeats)
        for case in self.cases:
            for optimiser in self.optimisers:
                check_fit(optimiser, case.bounded, case.name)
            if case.bounded.exact is None and self.settings.targets:
                raise RfcError(
                    f"{case.name} is noisy, and a target cannot be told from luck without its true "
                    "values: give the Case exact=, or compare at a fixed budget with targets=[]"
                )


def check_size(problems: int, runs_each: int) -> None:
    if problems * runs_each > MAX_RUNS:
        raise RfcError(
            f"the study has at least {problems * runs_each:,} runs, and the limit is "
            f"{MAX_RUNS:,}: use fewer instances or repeats, or split it"
        )
