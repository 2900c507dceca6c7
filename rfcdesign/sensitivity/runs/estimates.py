"""Sobol indices of one output's runs, from the emulator or from the direct estimators."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import abridged
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes
from rfcdesign.emulator.emulator import Emulator, independent_runs
from rfcdesign.emulator.polynomials import ROUNDING
from rfcdesign.sensitivity.groups import Groups, group_indices
from rfcdesign.sensitivity.report import Fit, MainEffect
from rfcdesign.sensitivity.runs.controlled import ControlledShares
from rfcdesign.sensitivity.runs.intervals import EmulatorShares, IndexSum, spread_as, tail_beyond
from rfcdesign.sensitivity.runs.preparation import Runs
from rfcdesign.sensitivity.runs.saltelli import DirectShares
from rfcdesign.sensitivity.sampling.statistics import Statistic

_LEVEL = 0.05
_CURVE_POINTS = 51
_ROUNDING = 1e-6  # a width that does not tell two exact answers apart
_MOST_PAIRED_INPUTS = 50  # up to here, the direct estimators give every pair


class RunEstimates:
    """The indices that follow from the `emulator` of `runs`.

    In a Saltelli design the direct estimators take over where their intervals are narrower, taken
    over all first-order and total indices, of the variables and of `groups`.
    """

    def __init__(
        self, runs: Runs, emulator: Emulator, groups: Groups | None = None, direct: bool = True
    ) -> None:
        self.runs, self.emulator, self._groups = runs, emulator, groups or {}
        self._fitted = None
        if emulator.informative:
            self._fitted = EmulatorShares(emulator, runs.samples)
        self.direct: DirectShares | None = None
        self._sampled: list[DirectShares | ControlledShares] = []  # later ones take precedence
        if direct and runs.direct and self._follows_distributions(runs.direct):
            self._take_if_narrower(runs.direct)
            # A control variate is integrated under the distributions, so those must be known.
            if not runs.samples and (sample := runs.direct.whole_sample(runs.variables)):
                self._take_if_narrower(ControlledShares(sample))

    def _take_if_narrower(self, shares: DirectShares | ControlledShares) -> None:
        singles = [(axis,) for axis in range(len(self.runs.variables))]
        sums = _sums(("closed", "total"), [*singles, *self._groups.values()])
        theirs, ours = shares.estimate(sums, _LEVEL), self.estimate(sums, _LEVEL)
        known = np.isfinite(theirs[:, 0])
        if (np.diff(theirs[known, 1:]) + _ROUNDING).sum() < np.diff(ours[known, 1:]).sum():
            self.direct = self.runs.direct
            self._sampled.append(shares)

    def _follows_distributions(self, direct: DirectShares) -> bool:
        """The direct estimators know only the distribution that the design was drawn from."""
        marginals = self.runs.variables.marginals
        stated = (axis for axis in range(len(marginals)) if axis not in self.runs.samples)
        return all(spread_as(marginals[i], direct.draws[:, i], len(marginals)) for i in stated)

    def estimate(self, sums: Sequence[IndexSum], level: float = _LEVEL) -> Floats:
        """Each sum and the ends of an interval that misses with chance `level`; shape (sums, 3)."""
        estimates = np.tile([math.nan, 0.0, 1.0], (len(sums), 1))
        if self._fitted:
            estimates = self._fitted.estimate(sums, level)
        for shares in self._sampled:
            sampled = shares.estimate(sums, level)
            estimates = np.where(np.isnan(sampled[:, :1]), estimates, sampled)
        return estimates

    @cached_property
    def indices(self) -> Indices:
        """With 95% intervals. NaN where the fit explains under half the variance."""
        n = len(self.runs.variables)
        singles: list[Axes] = [(axis,) for axis in range(n)]
        supports = self.emulator.projection.expansion.supports if self._fitted else ()
        subsets = [*singles, *supports]
        if self.direct and n <= _MOST_PAIRED_INPUTS:
            subsets += combinations(range(n), 2)
        subsets = list(dict.fromkeys(subsets))
        listed = {*singles, *supports}
        sums = _sums(["subset"], subsets)
        direct = self.direct.estimate(sums, _LEVEL)[:, 0] if self.direct else np.zeros(len(sums))
        shares = {
            axes: row
            for axes, row, share in zip(subsets, self.estimate(sums), direct, strict=True)
            if (axes in listed or math.isfinite(share))
            and (len(axes) == 1 or math.isfinite(row[0]))
        }
        totals = self.estimate(_sums(["total"], singles))
        return Indices(
            self.runs.variables.names,
            {axes: share for axes, (share, _, _) in shares.items()},
            complete=False,
            intervals={axes: (low, high) for axes, (_, low, high) in shares.items()},
            total=totals[:, 0],
            total_interval=totals[:, 1:],
        )

    @property
    def group_indices(self) -> Indices | None:
        if not self._groups:
            return None
        first, total = (
            self.estimate(_sums([k], self._groups.values())) for k in ("closed", "total")
        )
        return group_indices(self._groups, first, total)

    @property
    def independent_runs(self) -> int:
        return 2 * self.direct.base_rows if self.direct else independent_runs(self.runs.blocks)

    @property
    def obstacle(self) -> str | None:
        """Why there can be no verdict, if so."""
        if self.runs.dependent:
            return "the inputs are dependent"
        if self.runs.correlated:
            return "inputs correlate, and are no standard design over stated distributions"
        if self.direct:
            return None
        if self._fitted and self._fitted.coarse:
            return "an input was run at too few levels"
        return fit_obstacle(self.emulator, self.open_tails)

    @cached_property
    def open_tails(self) -> list[str]:
        return open_tails(self.emulator)

    @cached_property
    def fit(self) -> Fit:
        return Fit.of(self.emulator)

    @property
    def main_effects(self) -> tuple[MainEffect, ...]:
        """A curve for each input over the range of its runs; none without an informative fit."""
        variables, curves = self.runs.variables, []
        for axis, marginal in enumerate(variables.marginals if self._fitted else ()):
            expansion, column = self.emulator.projection.expansion, self.runs.x[:, axis]
            x = np.linspace(column.min(), column.max(), _CURVE_POINTS)
            if (levels := marginal.levels) is not None:
                levels = levels[(x[0] <= levels) & (levels <= x[-1])]
                ordered = expansion.polynomials[axis].ordered
                x = levels[:: math.ceil(len(levels) / _CURVE_POINTS) if ordered else 1]
            y = expansion.main_effect(axis, x)
            curves.append(MainEffect(variables.names[axis], frozen(x), frozen(y)))
        return tuple(curves)

    @property
    def note(self) -> str:
        """Where the indices come from and how far they can be trusted, in plain words."""
        if self.direct:
            q2 = _q2_clause(self.emulator)
            return (
                "The indices come from Saltelli's and Jansen's direct estimators, which are more "
                f"precise here than the emulator; {q2}. The emulator serves only for what the "
                "design cannot estimate."
            )
        return fit_note(self.emulator)


def open_tails(emulator: Emulator) -> list[str]:
    """The inputs whose tail could hide most of the variance. An exact fit leaves none."""
    if np.std(emulator.residuals) < ROUNDING * emulator.y.std():
        return []
    variables = emulator.variables
    along = zip(variables.names, variables.marginals, emulator.x.T, strict=True)
    return [name for name, marginal, column in along if tail_beyond(marginal, column)]


def fit_obstacle(emulator: Emulator, tails: Sequence[str]) -> str | None:
    """Why an emulator with these `open_tails` allows no verdict, if so."""
    if tails:
        return f"the tail of {abridged(tails)} lies far beyond the runs"
    return None if emulator.usable else "the fit is not usable"


def _q2_clause(emulator: Emulator) -> str:
    q2 = Fit.of(emulator).stated_q2
    return f"nested cross-validation on {len(emulator.y)} runs gives Q2 = {q2:g}"


def fit_note(fit: Emulator) -> str:
    """How far the indices of this emulator can be trusted."""
    q2 = _q2_clause(fit)
    remedy = "Add runs, or check whether the output is noisy, rough or driven by other inputs."
    if not fit.informative:
        return f"No usable fit: {q2}, so no indices are given. {remedy}"
    if not fit.usable:
        return (
            f"No usable fit: {q2}, below {fit.usable_q2}. Do not trust the indices; only "
            f"their intervals mean anything. {remedy}"
        )
    missed = "under 0.01" if fit.q2 > 0.9999 else f"{100 * (1 - fit.q2):.2g}"
    return (
        f"The indices are shares of the emulator's variance; {q2}. The intervals "
        f"allow for the variance that it does not explain ({missed}%)."
    )


def _sums(kinds: Iterable[str], subsets: Iterable[Axes]) -> list[IndexSum]:
    subsets = list(subsets)
    return [IndexSum(0, [(1, Statistic(kind, axes))]) for kind in kinds for axes in subsets]  # type: ignore[arg-type]
