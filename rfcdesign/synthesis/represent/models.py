"""The model of one output: a scale and a smooth function on it, chosen by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from rfcdesign.core.arrays import Floats
from rfcdesign.emulator.expansion import Expansion, draw_folds, fit_expansion
from rfcdesign.sensitivity.runs.preparation import Runs
from rfcdesign.synthesis.represent.funnels import fit_funnel
from rfcdesign.synthesis.represent.jumps import Jump, find_jump
from rfcdesign.synthesis.represent.kriging import fit_field
from rfcdesign.synthesis.represent.series import Series
from rfcdesign.synthesis.represent.transforms import Transform, propose_transform, rigid_basis
from rfcdesign.variables.variables import Variables

_CLOSE = 0.01  # an error in normal scores at which nothing else is tried
_GAIN = 0.7  # what a rival's error must fall to
_INFORMATIVE_Q2, _EXACT_Q2 = 0.5, 1 - 1e-12
_QUANTILES = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])


@dataclass(frozen=True, eq=False)
class Model:
    """`series` is fitted to `transform(runs.y)`, and `predicted` is on that scale too."""

    runs: Runs
    transform: Transform
    family: str
    series: Series
    predicted: Floats  # per run, by a fit that did not see it
    expansion: Expansion  # the sparse polynomial, whichever family won
    sparse_is_plain: bool  # whether that was fitted to the output itself
    positive: bool  # whether the runs, and any limits, suggest a floor at 0
    jump: Jump | None = None

    @property
    def variables(self) -> Variables:
        return self.runs.variables

    @cached_property
    def observed(self) -> Floats:
        return self.transform(self.runs.y)

    @property
    def q2(self) -> float:
        return 1 - float(np.mean(((self.observed - self.predicted) / self.observed.std()) ** 2))

    @property
    def informative(self) -> bool:
        return self.q2 >= _INFORMATIVE_Q2 and len(self.series.coefficients) > 0

    @property
    def cross_validated(self) -> Floats:
        """`predicted`, in the output's own unit."""
        return self.transform.invert(self.predicted)

    def _fitted(self, x: Floats) -> Floats:
        if self.family == "polynomial":
            return self.expansion.predict(x)
        return self.series.values(self.variables.coordinates(x).clip(0, 1))

    @cached_property
    def residuals(self) -> Floats:
        """What the fit to all runs misses at each, on its own scale."""
        return self.observed - self._fitted(self.runs.x)

    def predict(self, x: Floats) -> Floats:
        """The output (N,) at points (N, n)."""
        return self.transform.invert(self._fitted(x))


def fit_model(runs: Runs, seed: int, positive: bool) -> Model:
    """A sparse polynomial of the output, unless another scale or family predicts clearly better.

    The polynomial has the benefit of the doubt, since its indices are exact and its optimum can be
    certified.
    """
    plain = chosen = Transform()
    error, basis = _score_error(runs.y, plain), rigid_basis(runs)

    def fit(transform: Transform, quick: Expansion | None = None) -> Expansion:
        t = transform(runs.y)
        return fit_expansion(runs.variables, runs.x, t, seed, runs.blocks, bool(quick), quick)

    sparse = fit(plain)
    before = error(runs.y - sparse.residuals)
    if before > _CLOSE and (other := propose_transform(basis, runs.y, positive)):
        rival = fit(other)
        predicted = other.invert(other(runs.y) - rival.residuals)
        if rival.informative and error(predicted) < _GAIN * before:
            chosen, sparse = other, rival
    if sparse.q2 < _EXACT_Q2:  # no search can flatter a fit that is exact
        sparse = fit(chosen, sparse)
    series, predicted = Series.of(sparse), chosen(runs.y) - sparse.residuals
    best = Model(runs, chosen, "polynomial", series, predicted, sparse, chosen.plain, positive)
    to_beat, u = error(best.cross_validated), runs.variables.coordinates(runs.x)
    if to_beat < _CLOSE:
        return best
    rivals, folds = [], draw_folds(runs.blocks, seed)
    for scale in dict.fromkeys([plain, chosen]):
        on_scale = _score_error(runs.y, scale)
        if found := fit_funnel(runs.variables, u, scale(runs.y), folds, on_scale, to_beat):
            rivals.append(replace(best, transform=scale, family="funnel", **found._asdict()))
    # Leaving one run out is no test where runs have near-copies.
    if runs.blocks.max() + 1 == len(u) and (found := fit_field(series, u, best.observed)):
        rivals.append(replace(best, family="smooth field", **found._asdict()))
    better = [m for m in rivals if m.informative and error(m.cross_validated) < _GAIN * to_beat]
    best = min(better, key=lambda own: error(own.cross_validated), default=best)
    missed = (1 - best.q2) * best.observed.var()
    return replace(best, jump=find_jump(runs, basis, best.observed, missed))


def _score_error(y: Floats, transform: Transform) -> Callable[[Floats], float]:
    """The root mean square error of predictions of `transform(y)`, in normal scores of `y`.

    Optimisers compare values, so the bulk of the runs must count, and not just a long tail.
    """
    knots, first = np.unique(np.r_[y.min(), np.quantile(y, _QUANTILES), y.max()], return_index=True)
    scores = special.ndtri(np.r_[0.002, _QUANTILES, 0.998])[first]
    # Past the runs, the scale goes on for one more step.
    knots, scores = (
        np.r_[2 * own[0] - own[1], own, 2 * own[-1] - own[-2]] for own in (knots, scores)
    )
    observed = np.interp(y, knots, scores)
    return lambda predicted: float(
        np.mean((np.interp(transform.invert(predicted), knots, scores) - observed) ** 2) ** 0.5
    )
