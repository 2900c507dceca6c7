"""The indices of a black box's outputs, as closely as a budget allows.

The sample grows in stages. After each, the control variates are fitted again, and what they leave
unexplained says how the next stage should divide its evaluations between plain points and mixes.
"""

import math
from collections.abc import Sequence

import numpy as np

from rfcdesign.core import progress
from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError
from rfcdesign.sensitivity.groups import Groups
from rfcdesign.sensitivity.report import Report
from rfcdesign.sensitivity.sampling.control_variates import Effort
from rfcdesign.sensitivity.sampling.controlled import BLOCKS
from rfcdesign.sensitivity.sampling.outputs import SampledOutput
from rfcdesign.sensitivity.sampling.pick_freeze import PickFreeze
from rfcdesign.sensitivity.sampling.replicates import without_variance
from rfcdesign.sensitivity.sampling.sequences import power_of_two

LEAST_ROWS = 8  # with mixes; a smaller budget is too small for sampling

_LEAST_GROWTH, _GROWTH = 2, 4  # from one stage to the next
_FIRST_STAGE = 2048  # evaluations at the least, unless the budget is smaller
_PILOT = 1 / 16  # of the first stage, at the least
_SEARCH_SHARE = 1 / 4  # of the budget, at the most
# A search takes from the first-order and total indices. They can spare that with so many rows, or
# with a control variate that leaves so little.
_SEARCH_ROWS, _SEARCH_RESIDUAL = 1024, 0.1
_SCREENED_ROWS, _SCREENED_NUMBERS = 2**19, 2**24  # the second limits rows times inputs


def row_cost(n: int, groups: int) -> int:
    """The evaluations of a row with its mixes."""
    return 2 + n + groups


class Estimation:
    """Grows `sample` until every output's intervals are within `precision`, or `budget` is spent.

    The sample's swaps are the single inputs and then the `groups`. It may already have plain
    points. `stated_variance` is what a lone output is known to have, or 0.
    """

    def __init__(
        self,
        sample: PickFreeze,
        groups: Groups,
        interactions: bool,
        precision: float,
        budget: int,
        stated_variance: float = 0.0,
    ) -> None:
        self._sample, self._budget = sample, budget
        m = sample.plain.shape[2]
        effort = Effort.suited(budget * m, len(sample.variables), precision)
        self._outputs = [
            SampledOutput(sample, place, groups, interactions, precision, effort, stated_variance)
            for place in range(m)
        ]
        # A search follows one output's residual, so it would not serve several in one pass.
        self._may_search = interactions and m == 1 and not self._outputs[0].is_determined
        self._cost = row_cost(len(sample.variables), len(groups))

    def run(self) -> list[Report | RfcError]:
        """Each output's report, or the cause why it has none."""
        sample, size, reserve = self._sample, self._first_stage(), 0
        sample.grow(max(size // self._cost, int(size * _PILOT / 2)), 0)
        self._update(refit=True)
        while True:
            last = size >= self._budget - reserve
            self._grow_to(size, last)
            self._update(refit=True)
            if last or (self._precise() and self._screen()):
                break
            reserve = self._reserve()
            # An error falls at least with the root of the sample's size.
            growth = min(max(self._excess() ** 2, _LEAST_GROWTH), _GROWTH)
            size = min(int(max(size, sample.evaluations) * growth), self._budget - reserve)
            if size <= sample.evaluations:
                break
        if self._needs_search():
            lone = self._outputs[0]
            lone.search(min(int(_SEARCH_SHARE * self._budget), self._budget - sample.evaluations))
        left = self._budget - self._outputs[0].searching
        if not self._precise() and left - sample.evaluations > self._cost:
            self._grow_to(left, last=True)
            self._update(refit=False)
        return [self._outcome(output) for output in self._outputs]

    def _first_stage(self) -> int:
        """A size from which full growth ends at the budget."""
        least = max(_FIRST_STAGE, BLOCKS * self._cost, 2 * self._sample.evaluations)
        stages = int(math.log(max(self._budget / least, 1), _GROWTH))
        return math.ceil(self._budget / math.pow(_GROWTH, stages))

    def _grow_to(self, evaluations: int, last: bool) -> None:
        """Neyman's allocation: the cross term errs by the residual, and the rest by its square."""
        sample, swaps = self._sample, len(self._sample.swaps)
        unexplained = max((o.latest.unexplained for o in self._varying), default=1.0)
        odds = 2 * math.sqrt(unexplained * swaps)
        wanted = max(int(evaluations * odds / (1 + odds) / swaps), BLOCKS)
        room = min(evaluations // self._cost, (evaluations - 2 * len(sample.plain)) // swaps)
        # Sobol' points are best in powers of two, but the last stage spends what there is.
        rounded = int if last else power_of_two
        mixed_rows = max(rounded(min(wanted, room)), len(sample.mixed))
        rows = (evaluations - min(wanted, room) * swaps) // 2
        rows = min(rows, (evaluations - mixed_rows * swaps) // 2)
        sample.grow(max(rounded(rows), mixed_rows), mixed_rows)

    def _update(self, refit: bool) -> None:
        with progress.task("Fitting control variates", len(self._outputs)) as advance:
            for output in self._outputs:
                output.update(refit)
                advance(1)

    @property
    def _varying(self) -> Sequence[SampledOutput]:
        return [output for output in self._outputs if output.latest.varies]

    def _excess(self) -> float:
        return max((output.excess for output in self._varying), default=math.inf)

    def _precise(self) -> bool:
        return self._excess() <= 1

    def _needs_search(self) -> bool:
        return self._may_search and bool(self._varying) and bool(self._outputs[0].interacting)

    def _reserve(self) -> int:
        """The evaluations to keep for a search for interactions."""
        many_rows = self._budget >= _SEARCH_ROWS * self._cost
        can_spare = many_rows or self._outputs[0].latest.unexplained < _SEARCH_RESIDUAL
        return int(_SEARCH_SHARE * self._budget) if can_spare and self._needs_search() else 0

    def _screen(self) -> bool:
        """Look for rare values with up to half of what is left. Whether all is still precise."""
        sample = self._sample
        left = self._budget - sample.evaluations
        wanted = min(_SCREENED_ROWS, _SCREENED_NUMBERS // len(sample.variables))
        rows = min(wanted, len(sample.plain) + left // 4)
        if rows > len(sample.plain):
            sample.grow(rows, len(sample.mixed))
            self._update(refit=False)
        return self._precise()

    def _outcome(self, output: SampledOutput) -> Report | RfcError:
        if output.latest.varies:
            return output.report()
        values = self._sample.plain[..., output.place], self._sample.mixed[..., output.place]
        origin = output.latest.folds.origin
        constant = all((part == origin).all() for part in values)
        return without_variance(origin, self._sample.evaluations, constant)


def correlation(sample: PickFreeze, places: Sequence[int]) -> Floats:
    """Pearson's correlations of some outputs, over the plain points."""
    values = sample.plain[..., places].reshape(-1, len(places))
    values = values - values[0]
    return frozen(np.atleast_2d(np.corrcoef(values / np.abs(values).max(axis=0), rowvar=False)))
