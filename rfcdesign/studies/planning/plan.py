"""What a study consists of, checked before anything runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from rfcdesign.core.errors import RfcError
from rfcdesign.studies.objectives.cases import Case
from rfcdesign.studies.optimisers.optimiser import Optimiser
from rfcdesign.studies.planning.settings import MAX_RUNS, Settings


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
