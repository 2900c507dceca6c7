"""The indices of runs with dependent inputs, by conditional sampling of their emulator.

An interval allows for four things: the error of that sampling, other distributions that could have
given the runs, the emulator's error at the runs, and the variance that it leaves unexplained.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import abridged
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes
from rfcdesign.emulator.emulator import Emulator, independent_runs
from rfcdesign.emulator.polynomials import grid_levels
from rfcdesign.sensitivity.groups import Groups, dependent_indices, group_indices
from rfcdesign.sensitivity.runs.distributions import distribution_notes
from rfcdesign.sensitivity.runs.estimates import fit_note, fit_obstacle, open_tails
from rfcdesign.sensitivity.runs.intervals import COARSE_GRID, mean_square_limit
from rfcdesign.sensitivity.runs.observed_law import ObservedLaw
from rfcdesign.sensitivity.runs.preparation import Runs
from rfcdesign.sensitivity.sampling.conditional import (
    REPLICATES,
    ConditionalSample,
    Estimates,
    row_cost,
)
from rfcdesign.sensitivity.sampling.laws import BlockLaw, GaussianLaw
from rfcdesign.sensitivity.sampling.sequences import power_of_two
from rfcdesign.variables.variables import Variables

_PREDICTIONS = 2**18  # for the estimates, and as many again for all the resampled laws
_RESAMPLES = 30
_LEAST_ROWS, _MOST_ROWS = 2**12, 2**15  # likewise


class DependentEstimates:
    """Indices of the independent blocks and of `groups` and, under a copula, of each input.

    The copula is that of `runs.linked`, or else a Gaussian one that fits the runs.
    """

    def __init__(self, runs: Runs, emulator: Emulator, groups: Groups, seed: int) -> None:
        assert runs.linked is not None
        self._runs, self._emulator, self._seed = runs, emulator, seed
        variables, (self._blocks, self._x, copula) = runs.variables, runs.linked
        self._observed: ObservedLaw | None = None
        self._law: GaussianLaw | BlockLaw
        if copula:
            self._law = GaussianLaw(copula, variables.from_scores)
        else:
            # Between the levels of a coarse grid, nothing is known of the output.
            grids = map(grid_levels, variables.marginals, self._x.T)
            coarse = [axis for axis, grid in enumerate(grids) if 0 < len(grid) <= COARSE_GRID]
            self._observed = ObservedLaw(
                variables, self._x, self._blocks, {*runs.samples, *coarse}, emulator.predict, seed
            )
            self._law = self._observed.fitted()
            groups = {self._name(block): block for block in self._blocks} | groups
        self._groups = {name: axes for name, axes in groups.items() if self._can_keep(axes)}
        self._divided = [name for name in groups if name not in self._groups]
        singles = [(axis,) for axis in range(len(variables))]
        self._subsets = [*filter(self._can_keep, singles), *self._groups.values()]
        self._sample = self._sampled(self._law, REPLICATES)

    def _name(self, block: Axes) -> str:
        return " + ".join(self._runs.variables.named(block))

    def _can_keep(self, axes: Axes) -> bool:
        """Without a copula, a block cannot be divided."""
        touched = (block for block in self._blocks if not set(block).isdisjoint(axes))
        return isinstance(self._law, GaussianLaw) or all(map(set(axes).issuperset, touched))

    def _sampled(
        self, law: GaussianLaw | BlockLaw, replicates: int, portion: float = 1.0
    ) -> ConditionalSample:
        def predict(x: Floats) -> Floats:
            return self._emulator.predict(x)[:, None]

        sample = ConditionalSample(predict, 1, law, self._subsets, self._seed, replicates)
        rows = np.clip(_PREDICTIONS / row_cost(law, len(self._subsets)), _LEAST_ROWS, _MOST_ROWS)
        sample.grow(power_of_two(portion * rows / replicates))
        return sample

    @cached_property
    def _law_error(self) -> Floats | float:
        """The standard error from the inputs' distribution. All laws get the same sample."""
        if self._observed is None:
            return 0.0
        # The chance correlations of many idle inputs would add up, and explain the others away.
        effects = self._sample.split(self._sample.shares()).shapley.mean(axis=1)
        active = np.flatnonzero(effects > 1 / len(self._x)).tolist()
        laws = [self._law, *(self._observed.resampled(active) for _ in range(_RESAMPLES))]
        samples = (self._sampled(law, 1, 1 / _RESAMPLES) for law in laws)
        fitted, *others = (sample.shares()[:, 0] for sample in samples)
        return np.asarray(np.sqrt(np.mean((others - fitted) ** 2, axis=0)))

    def estimate(self, level: float = 0.05) -> Estimates:
        """With intervals that miss with chance `level`. NaN if the fit is not informative."""
        sample, emulator = self._sample, self._emulator
        if not (emulator.informative and sample.varies()):
            rows = 2 * len(self._subsets) + self._law.size
            return sample.split(np.tile([math.nan, 0.0, 1.0], (rows, 1)))
        shares, _, high = sample.table(level=level).T
        independent = independent_runs(emulator.blocks)
        z = -float(special.stdtrit(min(_RESAMPLES, independent - 1), level / 2))
        residuals = emulator.residuals / math.sqrt(sample.variance())
        missed = mean_square_limit(residuals, emulator.blocks, z)
        # A share changes by twice the covariance of its part of the fit with the fit's error.
        fit_error = 2 * math.sqrt(missed / independent)
        margin = np.hypot(high - shares, z * np.hypot(self._law_error, fit_error))
        # Any input may hold all of the unexplained variance, or none of it.
        kept = 1 / (1 + missed)
        ends = (shares - margin) * kept, (shares + margin) * kept + 1 - kept
        return sample.split(np.column_stack([shares, *ends]).clip(0, 1))

    @property
    def indices(self) -> Indices:
        """Without a copula, only the inputs that depend on no other have indices."""
        first, total, shapley = self.estimate()
        n = self._law.size
        known = [axis for axis in range(n) if self._can_keep((axis,))]
        of_inputs = np.full((2, n, 3), np.nan)
        of_inputs[:, known] = first[: len(known)], total[: len(known)]
        return dependent_indices(self._runs.variables.names, of_inputs[0], of_inputs[1], shapley)

    @property
    def group_indices(self) -> Indices | None:
        if not self._groups:
            return None
        first, total, _ = self.estimate()
        count = len(self._groups)
        return group_indices(self._groups, first[-count:], total[-count:])

    @property
    def variables(self) -> Variables:
        """With the copula, if there is one."""
        copula = self._law.copula if isinstance(self._law, GaussianLaw) else None
        return replace(self._runs.variables, copula=copula)

    @property
    def mean(self) -> float:
        return self._sample.mean()

    @property
    def variance(self) -> float:
        """The emulator's own, and what it misses."""
        return self._sample.variance() + float(np.mean(self._emulator.residuals**2))

    @cached_property
    def open_tails(self) -> list[str]:
        return open_tails(self._emulator)

    @property
    def obstacle(self) -> str | None:
        """Why there can be no verdict, if so."""
        if not isinstance(self._law, GaussianLaw):
            return "no Gaussian copula fits the inputs"
        return fit_obstacle(self._emulator, self.open_tails)

    @property
    def notes(self) -> list[str]:
        """Where the indices come from, and what was assumed of the inputs."""
        notes = [fit_note(self._emulator)]
        variables, observed = self._runs.variables, []
        if self._observed:
            observed = self._observed.observed
            linked = abridged([self._name(block) for block in self._blocks if len(block) > 1])
            notes.append(f"These blocks of inputs are dependent within themselves: {linked}.")
            if misfits := [self._name(block) for block in self._observed.misfits]:
                notes.append(
                    f"No Gaussian copula fits {abridged(misfits)}, so there are no Shapley "
                    "effects, and only whole blocks have indices."
                )
            else:
                notes.append("A Gaussian copula fits them, and the intervals allow for its error.")
        if self._divided:
            notes.append(f"Left out, since they divide a block: {abridged(self._divided)}.")
        if observed:
            notes.append(f"Spread as in the runs: {abridged(variables.named(observed), 30)}.")
        if axes := [axis for axis in range(len(variables)) if axis not in observed]:
            stated = {variables.names[axis]: variables.marginals[axis] for axis in axes}
            given = Variables(tuple(stated), tuple(stated.values()))
            notes += distribution_notes(given, list(self._x.T[axes]), stated)
        return notes
