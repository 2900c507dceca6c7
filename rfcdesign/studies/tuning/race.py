"""Successive halving: the worse half of the candidates is dropped after each stage."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rfcdesign.studies.tuning.rounds import Arena

_STAGES = 3
_FEWEST_KEPT = 4


class Stage(NamedTuple):
    candidates: int
    rounds: int  # from the start of the race


def plan_stages(candidates: int, rounds: int) -> list[Stage]:
    """The stages share the rounds evenly."""
    stages = []
    for stage in range(1, _STAGES + 1):
        stages.append(Stage(candidates, math.ceil(rounds * stage / _STAGES)))
        candidates = min(candidates, max(math.ceil(candidates / 2), _FEWEST_KEPT))
    return stages


def count_runs(stages: Sequence[Stage]) -> int:
    steps = pairwise([Stage(0, 0), *stages])
    return sum(stage.candidates * (stage.rounds - before.rounds) for before, stage in steps)


def race(arena: Arena, names: Sequence[str], stages: Sequence[Stage]) -> list[str]:
    """The names from the best: by the stage that they reached, and then by their mean rank in it.

    Candidates that tie keep the order in which they were given.
    """
    order = list(names)
    for stage in stages:
        field = sorted(order[: stage.candidates], key=names.index)
        rounds = arena.play(range(stage.rounds), field)
        mean_ranks = np.mean([played.ranks(field) for played in rounds], axis=0)
        order[: stage.candidates] = [field[place] for place in mean_ranks.argsort(kind="stable")]
    return order
