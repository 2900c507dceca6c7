"""The instance of each round, from whatever `tune` is given."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any, Self, TypeAlias

from rfcdesign.core import progress, streams
from rfcdesign.core.errors import RfcError, abridged, whole_number
from rfcdesign.files.access import PathLike
from rfcdesign.problems.loading import load
from rfcdesign.reports.text import counted
from rfcdesign.standins.representation import Representation
from rfcdesign.standins.trust import Trust
from rfcdesign.studies.objectives.cases import Case, Problems, as_cases
from rfcdesign.studies.objectives.responses import MAX_OBJECTIVES

Source: TypeAlias = Representation | Problems | PathLike

_ROUNDS = 20
_MOST_ROUNDS = 9999


@dataclass(frozen=True)
class Instances:
    """A case for each round, numbered from 0. Those from `racing` on confirm the winner.

    `distinct` is the number of different problems among them. If there are two or more, none
    serves both the race and the confirmation.
    """

    cases: Sequence[Case]
    racing: int
    distinct: int

    @classmethod
    def of(cls, source: Source, rounds: int | None) -> Self:
        if rounds is not None:
            rounds = whole_number("rounds", rounds, 2, _MOST_ROUNDS)
        if isinstance(source, Representation):
            source = _drawn(source, rounds or _ROUNDS)
        elif isinstance(source, str | os.PathLike):
            source = _loaded(Path(source), rounds)
        given = as_cases(source)
        rounds = rounds or max(_ROUNDS, len(given))
        confirming = rounds // 2
        # Taking turns gives each side its share of every kind of problem in a list.
        cases = [
            *_dealt(given[::2], rounds - confirming),
            *_dealt(given[1::2] or given, confirming),
        ]
        numbered = [replace(case, instance=number) for number, case in enumerate(cases)]
        return cls(numbered, rounds - confirming, min(len(given), rounds))

    @property
    def are_stand_ins(self) -> bool:
        """Whether all come from `represent`, and for one simulator."""
        problems = [case.bounded for case in self.cases]
        if any(problem.provenance.get("made_by") != "represent" for problem in problems):
            return False
        kinds = {
            (p.variables.names, p.responses.names, p.provenance.get("output")) for p in problems
        }
        return len(kinds) == 1

    @property
    def share_a_unit(self) -> bool:
        return self.distinct == 1 or self.are_stand_ins

    @property
    def trust(self) -> Trust | None:
        """What `represent` said of them. Its earlier releases did not store that."""
        stored = self.cases[0].bounded.provenance.get("trust")
        return Trust(**stored) if stored and self.are_stand_ins else None

    @property
    def measure(self) -> str:
        """What a run's value is, in words."""
        problem = self.cases[0].bounded
        if problem.n_objectives > 1:
            name = "hypervolume"
        elif self.are_stand_ins:
            objective = problem.responses.names[problem.responses.objectives[0]]
            name = problem.provenance.get("output") or objective
        else:
            name = "value"
        return name if self.share_a_unit else f"{name} (in standard deviations)"

    @property
    def fresh_noun(self) -> str:
        return "fresh instance" if self.distinct == len(self.cases) else "fresh round"

    @property
    def notes(self) -> list[str]:
        if self.distinct == len(self.cases):
            return []
        if self.distinct == 1:
            return ["All rounds were on one problem, so the result holds for that problem alone."]
        return [
            f"The fresh rounds repeat {counted(self.distinct // 2, 'instance')} with new seeds, so "
            f"the lead is shown for no others. Give {len(self.cases)} instances to avoid that."
        ]


def _dealt(cases: Sequence[Case], count: int) -> list[Case]:
    """So many of the cases, shuffled, since a race drops candidates after its first few."""
    order = streams.permutation(streams.derive(0, "rounds"), len(cases))
    return [cases[place] for place in islice(cycle(order), count)]


def _drawn(like: Representation, count: int) -> list[Any]:
    if not 1 <= len(like.objectives) <= MAX_OBJECTIVES:
        lost = f" (left out as constant or unusable: {abridged([*like.left_out])})"
        raise RfcError(
            f"a race needs 1 to {MAX_OBJECTIVES} outputs to minimise, not {len(like.objectives)}"
            f"{lost if like.left_out else ''}: name them as the objectives"
        )
    instances = []
    with progress.task("Drawing instances", count) as advance:
        for number in range(1, count + 1):
            instances.append(like.instance(number))
            advance(1)
    return instances


def _loaded(folder: Path, most: int | None) -> list[Any]:
    paths = sorted(folder.glob("instance-*.json"))
    if not paths:
        raise RfcError(
            f"{folder} holds no instance-*.json: give the folder that `rfcdesign represent` wrote"
        )
    return [load(path) for path in paths[:most]]
