"""The search for the interactions that matter, without trying every subset.

The mean square of the contrast of a subset u with a group G is the variance of all subsets that
contain u and meet G. It is exactly 0 where there are none, so a few rows rule out a whole group.
A group that is not ruled out is halved, and a group of one variable extends u. So an interaction
is found through its supersets' variance, also where no smaller part of it has any of its own.

The search has a sample of its own, and gives only subsets: their shares are estimated afresh.
"""

import heapq
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rfcdesign.core import progress
from rfcdesign.core.arrays import Floats
from rfcdesign.core.functions import Function, checked_values
from rfcdesign.core.subsets import Axes, graded, subsets_of
from rfcdesign.sensitivity.sampling.contrasts import Contrast, Contrasts, mix_values, swaps
from rfcdesign.sensitivity.sampling.replicates import SAMPLING
from rfcdesign.sensitivity.sampling.sequences import Stream, power_of_two
from rfcdesign.sensitivity.sampling.statistics import RESOLVED_ORDER
from rfcdesign.variables.variables import Variables

_ROWS = (8, 512)
_MARGIN = 4  # a branch is dropped only if its estimate is this many times below the threshold
_WAVE = 64  # branches that are tested together, and share their mixes
_DOUBTFUL_MIXES = 64  # spent on subsets whose own share the search could not tell from 0


class _Branch(NamedTuple):
    """The subsets that begin with `axes` and have a later variable in `range(start, stop)`."""

    axes: Axes
    start: int
    stop: int

    @property
    def group(self) -> range:
        return range(max(self.start, self.axes[-1] + 1), self.stop)

    @property
    def contrast(self) -> Contrast:
        return self.axes, tuple(self.group)

    def halves(self) -> list["_Branch"]:
        """Split at fixed places, so that the branches of different subsets share their groups."""
        middle = (self.start + self.stop) // 2
        upper = _Branch(self.axes, middle, self.stop)
        return upper.halves() if middle <= self.group[0] else [self._replace(stop=middle), upper]


@dataclass(frozen=True)
class Search:
    """What a search found, what it cost, and sentences on what it left out.

    `candidates` has the share and its error of each subset that may matter.
    """

    candidates: dict[Axes, tuple[float, float]]
    evaluations: int
    unsearched: tuple[str, ...]

    def choose(
        self, most_mixes: int, paid: Collection[Axes] = ()
    ) -> tuple[tuple[Axes, ...], tuple[str, ...]]:
        """The subsets to estimate with so many more mixes in a row, and all that is left out.

        Those that may hold the most come first. A subset needs two mixes for each of its parts,
        unless that part is `paid` for already. The parts therefore come with it.
        """
        kept, dropped = set(paid), set()
        room, room_for_doubtful = most_mixes, _DOUBTFUL_MIXES
        for axes in sorted(self.candidates, key=lambda axes: -sum(self.candidates[axes])):
            share, error = self.candidates[axes]
            parts = set(subsets_of(axes)) - kept
            mixes = 2 * len(parts)
            doubtful_mixes = mixes if share < error else 0
            if mixes <= room and doubtful_mixes <= room_for_doubtful:
                kept |= parts
                room -= mixes
                room_for_doubtful -= doubtful_mixes
            else:
                dropped.add(axes)
        subsets = tuple(sorted((axes for axes in kept if len(axes) > 1), key=graded))
        if count := len(dropped - kept):
            note = f"{count:,} small or doubtful interactions were not estimated."
            return subsets, (*self.unsearched, note)
        return subsets, self.unsearched


NO_SEARCH = Search({}, 0, ("Interactions were not searched for.",))
NO_BUDGET = Search({}, 0, ("The budget was too small to search for interactions.",))


def threshold(n: int) -> float:
    """The least share that matters. Among many variables, every share is small."""
    return min(1e-3, 0.1 / n)


def find_interactions(
    function: Function,
    variables: Variables,
    budget: int,
    seed: int,
    among: Collection[int] | None = None,
    share: float = 1.0,
) -> Search:
    """Search with at most `budget` evaluations.

    Only the inputs `among` are known to interact. `function` may be a part of the output, with
    this `share` of its variance.
    """
    n = len(variables)
    if budget < _ROWS[0] * (4 * n + 32):
        return NO_BUDGET
    rows = min(max(power_of_two(budget / (8 * n * math.log2(2 * n))), _ROWS[0]), _ROWS[1])
    stream = Stream(2 * n, 1, seed, "interaction search")
    u = np.vstack([block for _, block in stream.blocks(4 * rows, 4 * rows)])
    a, b = variables.from_unit(u[:, :n]), variables.from_unit(u[:, n:])
    plain = checked_values(function, np.vstack([a, b]), variables.names)
    spent, origin, span = len(plain), plain[0], np.ptp(plain)
    if not span:
        return Search({}, spent, ("The function varies too rarely to search for interactions.",))
    unit = span * ((plain - origin) / span).std() / math.sqrt(share)

    def values(x: Floats) -> Floats:
        advance(len(x))
        return np.asarray((checked_values(function, x, variables.names) - origin) / unit)

    least = threshold(n)
    roots = range(n) if among is None else sorted(among)
    pending = [(-math.inf, _Branch((axis,), 0, n)) for axis in roots[:-1]]
    candidates: dict[Axes, tuple[float, float]] = {}
    known: dict[Axes, Floats] = {}  # a branch needs many of its parent's mixes again
    with progress.task(SAMPLING, budget - spent) as advance:
        while wave := list(_next_wave(pending, known, (budget - spent) // (2 * rows))):
            plan = Contrasts(branch.contrast for branch in wave)
            new = [swap for swap in plan.swaps if swap not in known]
            spent += 2 * rows * len(new)
            both_sides = np.stack(mix_values(values, new, a[:rows], b[:rows]), axis=1)
            known |= zip(new, both_sides, strict=True)
            mixed = np.stack([known[swap] for swap in plan.swaps], axis=1)
            for branch, left, right in zip(wave, *plan.sides_from(*mixed), strict=True):
                held = float(np.mean(left**2 + right**2)) / 2
                if held < least / _MARGIN:
                    continue
                if len(branch.group) > 1:
                    children = branch.halves()
                else:
                    axes, products = (*branch.axes, branch.group[0]), left * right
                    estimate = products.mean(), 2 * products.std() / math.sqrt(rows)
                    if sum(estimate) >= least / 2:
                        candidates[axes] = estimate
                    grows = len(axes) < RESOLVED_ORDER and axes[-1] < n - 1
                    children = [_Branch(axes, 0, n)] if grows else []
                for child in children:  # the most variance per evaluation first
                    heapq.heappush(pending, (-held / 2 ** len(child.axes), child))
    limit = f" or an order above {RESOLVED_ORDER}" if n > RESOLVED_ORDER else ""
    unsearched = [f"Interactions with a share below about {least:.2g}{limit} were not looked for."]
    if pending:
        unsearched.append("The budget ended the search for interactions before it was complete.")
    return Search(candidates, spent, tuple(unsearched))


def _next_wave(
    pending: list[tuple[float, _Branch]], known: Collection[Axes], most_swaps: int
) -> Iterator[_Branch]:
    """Take the most promising branches off the heap, as far as the evaluations reach."""
    used: set[Axes] = set()
    for _ in range(min(_WAVE, len(pending))):
        used.update(swap for swap, _ in swaps(pending[0][1].contrast) if swap not in known)
        if len(used) > most_swaps:
            return
        yield heapq.heappop(pending)[1]
