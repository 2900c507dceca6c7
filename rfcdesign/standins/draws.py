"""Draws from an emulator: its mean, plus a random field that is conditioned on the runs.

Both are held as coefficients of polynomials in the inputs' coordinates. A draw therefore contains
none of the runs, and is made of the same components as a designed problem.
"""

import heapq
import math
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import linalg, special

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.parallel import one_thread
from rfcdesign.emulator.emulator import Emulator
from rfcdesign.emulator.expansion import Expansion
from rfcdesign.emulator.polynomials import Legendre
from rfcdesign.emulator.process import Process
from rfcdesign.emulator.terms import Term
from rfcdesign.standins.unexplained import Unexplained

_ADDED_TERMS = 64  # that the mean lacks, and that the process thinks the most likely
_PAIRED_INPUTS = 30


@dataclass(frozen=True, eq=False)
class Posterior:
    """Normal coefficients, about those of `mean`, of the output or of its logarithm.

    The coefficients' covariance is `spread` times its transpose.
    """

    mean: Expansion
    spread: Floats

    def draw(self, key: int) -> Expansion:
        scores = special.ndtri(streams.uniforms(key, self.spread.shape[1]))
        return replace(self.mean, coefficients=self.mean.coefficients + self.spread @ scores)


@one_thread
def posterior_of(emulator: Emulator, unexplained: Unexplained) -> Posterior:
    """The draws vary where the runs leave the process open, and by as much as the emulator errs."""
    mean = _mean(emulator)
    if emulator.process is None or unexplained.smooth <= 0:
        return Posterior(mean, np.zeros((len(mean.terms), 0)))
    likely = dict.fromkeys(_likely_terms(emulator.process, mean), 0.0)
    mean = Expansion.of(mean.polynomials, likely | mean.by_term())

    # Bayesian linear regression, with the process's prior and the emulator's error as the noise.
    prior = np.sqrt(emulator.process.prior_variances(mean.polynomials, mean.terms))
    design = mean.term_values(emulator.x) * (prior / math.sqrt(unexplained.share))[:, None]
    design -= design.mean(axis=1, keepdims=True)
    factor = linalg.cholesky(np.eye(len(prior)) + design @ design.T)
    spread = prior[:, None] * linalg.solve_triangular(factor, np.eye(len(prior)))
    variance = float(np.vdot(spread, spread))
    wanted = unexplained.smooth
    if unexplained.choice == "noise":
        wanted = min(wanted, variance)
    return Posterior(mean, spread * (emulator.scale.deviation * math.sqrt(wanted / variance)))


def _mean(emulator: Emulator) -> Expansion:
    """The emulator's output, or its logarithm, in the functions that a problem can hold."""
    scale, fitted = emulator.scale, emulator.polynomial.polynomials
    basis = tuple(Legendre(p.marginal) if p.marginal.levels is None else p for p in fitted)
    if basis == fitted and not scale.logarithmic:
        return emulator.projection.expansion
    return emulator.project(
        lambda x: scale.centre + scale.deviation * emulator.working(x),
        basis,
        scale.deviation * emulator.working_residuals,
    ).expansion


def _likely_terms(process: Process, mean: Expansion) -> list[Term]:
    """The main effects and plain pairs outside `mean` that have the most prior variance."""
    degrees, kernel = process.kernel.degrees, process.kernel
    candidates: list[Term] = [((d, j + 1),) for d, top in enumerate(degrees) for j in range(top)]
    strengths = np.bincount(kernel.axes, process.weights.joint, len(degrees))
    paired = sorted(np.argsort(-strengths)[:_PAIRED_INPUTS].tolist())
    candidates += [((a, 1), (b, 1)) for a, b in combinations(paired, 2)]
    taken = set(mean.terms)
    candidates = [term for term in candidates if term not in taken]
    variances = process.prior_variances(mean.polynomials, candidates)
    ranked = heapq.nlargest(_ADDED_TERMS, zip(variances.tolist(), candidates, strict=True))
    return [term for _, term in ranked]
