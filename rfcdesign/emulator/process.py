"""A Gaussian process on the orthonormal polynomials `p_dj` of each input d.

Up to a common factor, the covariance of two points is

    1 + sum_dj a_d r_d^j p_dj(x) p_dj(x')                      the main effects
      + v exp(-sum_dj b_d s^j (p_dj(x) - p_dj(x'))^2 / 2)      the interactions
      + nugget                                                 if they are the same run

Its parameters are the most probable ones under wide log-normal priors (Rasmussen and Williams,
Gaussian Processes for Machine Learning, 2006, chapter 5).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, special

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.emulator.polynomials import Polynomials
from rfcdesign.emulator.terms import Term

LEAST_NUGGET = 1e-9  # keeps the covariance matrix positive definite in floating point

_HIGHEST_DEGREE = 8
_STEPS = 15  # of the search for the parameters
_SHARED_SPREAD = 4.0  # the prior standard deviation of the parameters that all inputs share
_INPUT_SPREAD = 1.5  # and that of an input's departure from them
_SHARED = 6
_NODES = 128  # of an integral along one input
_HELD = 2**20  # covariances at a time


class Weights(NamedTuple):
    """The covariance's coefficients. The arrays have an entry for each feature."""

    main: Floats  # a_d r_d^j
    joint: Floats  # b_d s^j
    joint_variance: float  # v
    nugget: float


@dataclass(frozen=True, eq=False)
class Kernel:
    """The family of covariances. Its features are the polynomials of each input up to a degree.

    A vector of parameters holds six that are shared (a, r, b, s, v and the nugget), and then how
    far each input's a, r and b lie from the shared ones. Each is a logarithm or a logit, and is 0
    at the centre of its prior.
    """

    polynomials: tuple[Polynomials, ...]
    degrees: tuple[int, ...]

    @classmethod
    def for_runs(cls, polynomials: Sequence[Polynomials], x: Floats) -> "Kernel":
        """With the degrees that runs at `x` (N, n) support, at about two runs a feature."""
        affordable = min(_HIGHEST_DEGREE, max(2, math.ceil(len(x) / x.shape[1] / 2)))
        degrees = []
        for functions, column in zip(polynomials, x.T, strict=True):
            supported = functions.supported(column)
            degrees.append(min(supported, affordable) if functions.ordered else supported)
        return cls(tuple(polynomials), tuple(degrees))

    def features(self, x: Floats) -> Floats:
        """Shape (N, features), for points (N, n)."""
        along = zip(self.polynomials, x.T, self.degrees, strict=True)
        return np.vstack([functions(column, top)[1:] for functions, column, top in along]).T

    @cached_property
    def axes(self) -> Ints:
        """The input of each feature."""
        return np.repeat(np.arange(len(self.degrees)), self.degrees)

    @cached_property
    def _powers(self) -> Floats:
        """The j of each feature, from 0. No contrast of a category is finer than another."""
        along = zip(self.polynomials, self.degrees, strict=True)
        return np.concatenate([np.arange(top) * float(p.ordered) for p, top in along])

    @cached_property
    def _centre(self) -> Floats:
        """At the prior's centre, the inputs share the variance equally."""
        along = zip(self.polynomials, self.degrees, strict=True)
        contrasts = np.array([1 if p.ordered else top for p, top in along])
        return np.asarray(1 / (len(self.degrees) * contrasts[self.axes]))

    def _decays(self, parameters: Floats) -> tuple[Floats, float]:
        """r of each feature, and s."""
        per_input = parameters[_SHARED:].reshape(3, -1)[1, self.axes]
        return special.expit(parameters[1] + per_input - 1), special.expit(parameters[3] - 2)

    def weights(self, parameters: Floats) -> Weights:
        main, _, joint, _, joint_variance, nugget = parameters[:_SHARED]
        main_by_input, _, joint_by_input = parameters[_SHARED:].reshape(3, -1)[:, self.axes]
        main_decay, joint_decay = self._decays(parameters)
        return Weights(
            self._centre * np.exp(main + main_by_input) * main_decay**self._powers,
            self._centre * np.exp(joint + joint_by_input - 1) * joint_decay**self._powers,
            math.exp(joint_variance),
            LEAST_NUGGET + math.exp(2 * nugget - 5),
        )

    def most_probable(self, features: Floats, y: Floats) -> tuple[Floats, float]:
        """The parameters for a standardised output (N,), and the log of their posterior density."""
        counts = [_SHARED, 3 * len(self.degrees)]
        spreads = np.repeat([_SHARED_SPREAD, _INPUT_SPREAD], counts)
        # Every run informs a shared parameter, so its steps are shorter.
        units = np.repeat([4 / math.sqrt(len(y)), 1.0], counts)

        def objective(steps: Floats) -> tuple[float, Floats]:
            parameters = steps * units
            misfit, gradient = self.misfit(parameters, features, y)
            scores = parameters / spreads
            return misfit + scores @ scores / 2, (gradient + scores / spreads) * units

        reach = 3 * spreads / units
        best = optimize.minimize(
            objective,
            np.zeros(len(units)),
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(-reach, reach),
            options={"maxfun": _STEPS, "ftol": 1e-5},
        )
        return best.x * units, -float(best.fun)

    def misfit(self, parameters: Floats, features: Floats, y: Floats) -> tuple[float, Floats]:
        """Minus the log likelihood at the best common factor, and its gradient."""
        weights = self.weights(parameters)
        main, joint = _covariances(weights, features, features)
        factor = _cholesky(main + joint, weights, features)
        inverse = _inverse(factor)
        dual = inverse @ y
        amplitude = float(y @ dual) / len(y)
        misfit = len(y) / 2 * math.log(amplitude) + float(np.log(factor.diagonal()).sum())

        # The derivative by each entry of the covariance matrix, and from it by each log weight.
        by_entry = inverse
        by_entry -= np.outer(dual, dual / amplitude)
        by_entry /= 2
        by_joint_entry = by_entry * joint
        by_main = weights.main * np.einsum("if,if->f", features, by_entry @ features)
        by_joint = np.einsum("if,if->f", features, by_joint_entry @ features)
        by_joint = weights.joint * (by_joint - by_joint_entry.sum(axis=1) @ features**2)
        main_decay, joint_decay = self._decays(parameters)
        by_feature = by_main, by_main * self._powers * (1 - main_decay), by_joint
        by_input = np.array([np.bincount(self.axes, row, len(self.degrees)) for row in by_feature])
        shared = [
            *by_input.sum(axis=1),
            by_joint @ self._powers * (1 - joint_decay),
            by_joint_entry.sum(),
            2 * (weights.nugget - LEAST_NUGGET) * np.trace(by_entry),
        ]
        return misfit, np.r_[shared, by_input.ravel()]


def _covariances(weights: Weights, first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """The main effects' and the interactions' covariances between two sets of features."""
    main = (first * weights.main) @ second.T
    main += 1
    joint = (first * weights.joint) @ second.T
    joint -= (first**2 @ weights.joint / 2)[:, None]
    joint -= second**2 @ weights.joint / 2
    np.exp(joint.clip(-60, 0, out=joint), out=joint)  # subnormal numbers would be slow
    joint *= weights.joint_variance
    return main, joint


def _cholesky(covariance: Floats, weights: Weights, features: Floats) -> Floats:
    """The lower factor of the runs' covariance matrix, to which the nugget is added."""
    # The interactions' exponent is a difference of squares, which are large at a rare level.
    largest = covariance.diagonal() + weights.joint_variance * (features**2 @ weights.joint)
    rounding = len(covariance) * np.finfo(float).eps * largest.max()
    covariance[np.diag_indices_from(covariance)] += weights.nugget + rounding
    return np.asarray(linalg.cholesky(covariance.T, lower=True, overwrite_a=True))


def _inverse(factor: Floats) -> Floats:
    lower = linalg.lapack.dpotri(factor, lower=True)[0]
    return np.asarray(lower + np.tril(lower, -1).T)


def left_out_errors(weights: Weights, runs: Floats, y: Floats, blocks: Sequence[Ints]) -> Floats:
    """The errors at each block of runs in turn, of the process given all other runs.

    One inverse gives them all (Dubrule, 1983). `runs` holds the features.
    """
    inverse = _inverse(_cholesky(np.add(*_covariances(weights, runs, runs)), weights, runs))
    dual = inverse @ y
    errors = [np.linalg.solve(inverse[np.ix_(block, block)], dual[block]) for block in blocks]
    return np.concatenate([[], *errors])


@dataclass(frozen=True, eq=False)
class Process:
    """The process, conditioned on runs."""

    kernel: Kernel
    weights: Weights
    runs: Floats  # their features
    dual: Floats  # the inverse of their covariance matrix, times their outputs
    amplitude: float  # the common factor of the covariance

    @classmethod
    def conditioned(cls, kernel: Kernel, parameters: Floats, runs: Floats, y: Floats) -> "Process":
        """Given the features of the runs, and their standardised outputs (N,)."""
        weights = kernel.weights(parameters)
        factor = _cholesky(np.add(*_covariances(weights, runs, runs)), weights, runs)
        dual = linalg.cho_solve((factor, True), y)
        return cls(kernel, weights, runs, dual, float(y @ dual) / len(y))

    def predict(self, x: Floats) -> Floats:
        """The mean (N,) at points (N, n)."""
        features = self.kernel.features(x)
        pieces = np.array_split(features, 1 + len(x) * len(self.runs) // _HELD)
        covariances = (np.add(*_covariances(self.weights, piece, self.runs)) for piece in pieces)
        return np.concatenate([covariance @ self.dual for covariance in covariances])

    def prior_variances(self, polynomials: Sequence[Polynomials], terms: Sequence[Term]) -> Floats:
        """The variance that the process gave each term's coefficient before it saw the runs.

        Both parts of the covariance are products over the inputs, so integrals along one input at
        a time suffice.
        """
        highest = dict(sorted(factor for term in terms for factor in term))
        main: list[Floats] = []  # per input and degree
        joint: list[Floats] = []
        for axis, functions in enumerate(polynomials):
            nodes = functions.marginal.ppf((np.arange(_NODES) + 0.5) / _NODES)
            features = self.kernel.polynomials[axis](nodes, self.kernel.degrees[axis])[1:].T
            chosen = self.kernel.axes == axis
            along = Weights(self.weights.main[chosen], self.weights.joint[chosen], 1.0, 0.0)
            averages = functions(nodes, highest.get(axis, 0)) / _NODES
            parts = _covariances(along, features, features)
            for spectra, part in zip((main, joint), parts, strict=True):
                spectra.append(np.einsum("ji,ji->j", averages, averages @ part).clip(0))
        constant = self.weights.joint_variance * math.prod(spectrum[0] for spectrum in joint)
        variances = np.empty(len(terms))
        for place, term in enumerate(terms):
            variances[place] = constant * math.prod(joint[d][j] / joint[d][0] for d, j in term)
            if len(term) == 1:
                ((axis, degree),) = term
                variances[place] += main[axis][degree]
        return self.amplitude * variances
