"""A polynomial g that takes most of the noise out of a sample of a function f.

With the residual r = f - g, the variance of any set u of subsets is

    V_u(f) = V_u(g) + 2 E[g_u r] + V_u(r).

The first part is exact, the second needs only plain points, and only the last needs mixes. Each
fold of the rows gets a g that was fitted to the other folds. The estimate then has no bias,
however poor the fit is (cross-fitting; Chernozhukov and others, 2018).
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes
from rfcdesign.emulator.expansion import Expansion, factors_at
from rfcdesign.emulator.polynomials import Legendre, Polynomials, cautious
from rfcdesign.emulator.projection import MOST_TERMS, expand
from rfcdesign.emulator.terms import Factors
from rfcdesign.sensitivity.claims import Statistic
from rfcdesign.sensitivity.sampling.pick_freeze import mixes
from rfcdesign.variables.quantiles import QuantileTable
from rfcdesign.variables.variables import Variables

_WORK = 2**27  # terms times evaluations, which keeps the work on g to a few seconds
_FEWEST_TERMS = 48
_POINTS_PER_TERM = 16
_TOLERANCE = 0.05  # of the precision that is asked for


class Effort(NamedTuple):
    """How many terms g may have, and the share of the variance that it may leave."""

    terms: int
    tolerance: float

    @classmethod
    def suited(cls, evaluations: int, inputs: int, precision: float) -> "Effort":
        """A large budget means a cheap function, beside which g must be cheap too."""
        terms = min(max(_WORK // evaluations, _FEWEST_TERMS + inputs), MOST_TERMS)
        return cls(terms, _TOLERANCE * precision)

    @property
    def points(self) -> int:
        """The most that one fit sees."""
        return _POINTS_PER_TERM * max(self.terms, MOST_TERMS // 4)


class Control:
    """The polynomial g, with its part in each statistic."""

    def __init__(self, expansion: Expansion) -> None:
        self.expansion = expansion

    def at(self, x: Floats) -> Factors:
        """What the other methods need to know of points (N, n)."""
        return factors_at(self.expansion.polynomials, x, self.expansion.highest)

    def __call__(self, x: Floats) -> Floats:
        return self.expansion.predict(x)

    def without(self, axes: Axes) -> "Control":
        """g without its terms in any of these inputs."""
        coefficients = self.expansion.by_term()
        for place in self._touching(axes):
            del coefficients[self.expansion.terms[place]]
        return Control(Expansion.of(self.expansion.polynomials, coefficients))

    def weights(self, statistics: Sequence[Statistic]) -> "sparse.csr_array":
        """For each statistic, the coefficients of the terms that count in it, and 0 elsewhere."""
        terms = self.expansion.terms
        rows, columns = [], []
        for row, statistic in enumerate(statistics):
            for place in self._touching(statistic.axes):
                if statistic.counts(self.expansion.supports[place]):
                    rows.append(row)
                    columns.append(place)
        entries = self.expansion.coefficients[columns], (rows, columns)
        return sparse.csr_array(entries, shape=(len(statistics), len(terms)))

    def changes(self, a: Factors, b: Factors, at_a: Floats, swaps: Sequence[Axes]) -> Floats:
        """g at each swap's mix less g at A, shape (swaps, N). `at_a` holds the terms' values."""
        changes = np.empty((len(swaps), at_a.shape[1]))
        for change, swap in zip(changes, swaps, strict=True):
            places, mix = self._touching(swap), list(a.by_axis)
            for axis in swap:
                mix[axis] = b.by_axis[axis]
            mixed = Factors(mix).values([self.expansion.terms[place] for place in places])
            change[:] = self.expansion.coefficients[places] @ (mixed - at_a[places])
        return changes

    def _touching(self, axes: Axes) -> list[int]:
        """The places of the terms that involve any of these inputs."""
        return sorted({place for axis in axes for place in self._terms_with[axis]})

    @cached_property
    def _terms_with(self) -> list[list[int]]:
        places: list[list[int]] = [[] for _ in self.expansion.polynomials]
        for place, axes in enumerate(self.expansion.supports):
            for axis in axes:
                places[axis].append(place)
        return places


def fit_control(
    variables: Variables,
    a: Floats,
    b: Floats,
    plain: Floats,
    swaps: Sequence[Axes],
    mixed: Floats,
    effort: Effort,
) -> Control:
    """g from the values `plain` (N, 2) at A and B (N, n), and `mixed` (R, swaps) in the first rows.

    A mix shares most of its residual with its A, so the fit is to their difference.
    """
    x, y, whitening = np.vstack([a, b]), plain.T.ravel(), None
    rows = len(mixed)
    changes = mixed - plain[:rows, :1]
    if changes.any():
        x, y = np.vstack([x, mixes(a[:rows], b[:rows], swaps)]), np.r_[y, mixed.T.ravel()]
        # A difference errs partly in proportion to its swap's effect, and partly as any other does.
        squares = np.mean(changes**2, axis=0)
        weights = np.repeat(plain.std() / np.sqrt(squares + squares.mean()), rows)
        bases, places = np.tile(np.arange(rows), len(swaps)), np.arange(plain.size, len(y))
        whitening = sparse.diags_array(np.r_[np.ones(plain.size), weights]).tocsr()
        whitening -= sparse.csr_array((weights, (bases, places)), whitening.shape)
    tolerance = effort.tolerance * float(plain.var())
    bounded, *tailed = (
        expand(basis, x, y, tolerance, whitening=whitening, most_terms=effort.terms)
        for basis in _bases(variables, len(x))
    )
    # Functions that grow in the tails make the residual heavy-tailed, unless f grows there too.
    better = [fit for fit in tailed if fit.remainder < bounded.remainder / 2]
    return Control((better or [bounded])[0].expansion)


def _bases(variables: Variables, runs: int) -> list[list[Polynomials]]:
    """Bounded functions of each input's CDF and, if they differ, ones that follow its tails."""
    tailed = [cautious(marginal, runs) for marginal in variables.marginals]
    bounded = [p if p.marginal.levels is not None else Legendre(p.marginal) for p in tailed]
    # A table of quantiles gives only rough moments, so just functions of its CDF are orthonormal.
    for axis, marginal in enumerate(variables.marginals):
        if isinstance(marginal, QuantileTable):
            tailed[axis] = bounded[axis]
    return [bounded] if tailed == bounded else [bounded, tailed]
