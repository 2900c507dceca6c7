"""The instances' figures beside those of the runs. Gaps are reported, and never corrected."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import abridged
from rfcdesign.problems.responses import ResponseFunction
from rfcdesign.standins.findings import gathered
from rfcdesign.standins.representation import Representation

STATISTICS = ("mean", "standard deviation", "skew", "least", "greatest")

_MEAN_GAP = 0.25  # in the runs' standard deviations
_DEVIATION_GAP = 0.25  # in the same unit
_INDEX_GAP = 0.05
_CORRELATION_GAP = 0.15
_FEASIBLE_GAP, _FEW_RUNS = 2.0, 5  # a factor on the number of feasible runs, and an allowance


@dataclass(frozen=True, eq=False)
class Comparison:
    """In each array, row 0 is the simulator's and the other rows are the instances'."""

    like: Representation
    instances: Sequence[ResponseFunction]

    @cached_property
    def values(self) -> Floats:
        """The outputs at the points of the runs, shape (rows, N, m), with NaN for a failed run."""
        table = self.like.table
        return np.array(
            [table.y, *(problem.response_values(table.x) for problem in self.instances)]
        )

    @cached_property
    def statistics(self) -> Floats:
        """The `STATISTICS` of `values`, shape (rows, m, 5)."""
        values = self.values
        skews = stats.skew(values, axis=1, nan_policy="omit")
        figures = [np.nanmean(values, 1), np.nanstd(values, 1), skews]
        return np.stack([*figures, np.nanmin(values, 1), np.nanmax(values, 1)], axis=-1)

    @cached_property
    def indices(self) -> Floats:
        """First-order and total indices, shape (rows, m, 2, n). NaN for a fit that gives none."""
        rows = [[output.indices for output in self.like.outputs.values()]]
        for problem in self.instances:
            rows.append([response.indices for response in problem.joint.responses.values()])
        return np.array([[(indices.first, indices.total) for indices in row] for row in rows])

    @cached_property
    def pairs(self) -> list[str]:
        """The pairs of outputs, in the order of `correlations`."""
        names = self.like.responses
        return [f"{names[j]}, {names[k]}" for j, k in np.transpose(np.triu_indices(len(names), 1))]

    @cached_property
    def correlations(self) -> Floats:
        """Of each pair at the points of the runs, shape (rows, pairs)."""
        upper = np.triu_indices(len(self.like.responses), 1)
        instances = (np.atleast_2d(np.corrcoef(y.T))[upper] for y in self.values[1:])
        return np.array([self.like.correlation[upper], *instances])

    @cached_property
    def feasible(self) -> Floats:
        """The share that meets every limit, shape (rows,)."""
        return np.array([self.like.feasible, *(p.joint.feasible for p in self.instances)])

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """The representation's, and what the instances fail to keep, each kind once."""
        mean_gaps, deviation_gaps = gaps(self.statistics)[:, :2].T / self.statistics[0, :, 1]
        signs = {
            "The instances' mean differs from the runs'.": mean_gaps > _MEAN_GAP,
            "The instances' spread differs from the runs'.": deviation_gaps > _DEVIATION_GAP,
            f"The instances' indices differ from the emulator's by over {_INDEX_GAP}.": (
                gaps(self.indices).max(axis=(1, 2)) > _INDEX_GAP
            ),
        }
        by_output = {
            name: [sentence for sentence, concerned in signs.items() if concerned[place]]
            for place, name in enumerate(self.like.responses)
        }
        sentences = [*self.like.warnings, *gathered(by_output)]
        if len(lost := np.flatnonzero(gaps(self.correlations) > _CORRELATION_GAP)):
            pairs = abridged([f"({self.pairs[k]})" for k in lost])
            sentences.append(f"These correlations are not kept: {pairs}.")
        counts = len(self.like.table.y) * np.array([self.feasible[0], np.median(self.feasible[1:])])
        if counts.max() > _FEASIBLE_GAP * counts.min() + _FEW_RUNS:
            sentences.append("The feasible share is not kept.")
        return tuple(sentences)

    @property
    def notes(self) -> list[str]:
        """The representation's notes, other than its warnings and its statement of trust."""
        like = self.like
        return [note for note in like.notes if note not in (*like.warnings, like.trust.statement)]


def gaps(figures: Floats) -> Floats:
    """How far the simulator's figures lie outside the range of the instances'; 0 where unknown."""
    original, instances = figures[0], figures[1:]
    nearest = original.clip(instances.min(axis=0), instances.max(axis=0))
    return np.asarray(np.nan_to_num(np.abs(original - nearest)))
