"""A function as a series in orthonormal functions of the coordinates, as instances hold it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.polynomial import legendre
from scipy import linalg, optimize

from rfcdesign.components.polynomials.bases import Tabulated
from rfcdesign.components.polynomials.polynomial import Polynomial
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.lazy import uncached
from rfcdesign.core.limits import MAX_DEGREE
from rfcdesign.core.subsets import Axes
from rfcdesign.emulator.expansion import Expansion
from rfcdesign.problems.evaluation import Evaluator
from rfcdesign.variables.variables import Variables, as_variables

_FEW, _MOST = 250, 2000  # terms: all are kept up to the first number, and never more than the last
_MOST_HELD = 8000  # terms, while a series is written out
_ROUNDING = 1e-24  # a share of the variance that is no effect


def legendre_values(u: Floats, degree: int = MAX_DEGREE) -> Floats:
    """The orthonormal Legendre polynomials from degree 0 at `u` (N,): shape (degree + 1, N)."""
    return np.asarray(
        (legendre.legvander(2 * u - 1, degree) * np.sqrt(2 * np.arange(degree + 1) + 1)).T
    )


@cache
def projection() -> tuple[Floats, Floats]:
    """Nodes on [0, 1], and the matrix (nodes, degrees) from values to Legendre coefficients."""
    nodes, weights = legendre.leggauss(4 * MAX_DEGREE)
    return (nodes + 1) / 2, (legendre_values((nodes + 1) / 2) * weights / 2).T


@dataclass(frozen=True, eq=False)
class Series:
    """`mean + sum_k coefficients[k] * prod_d (function degrees[k, d] of axis d)`.

    A continuous axis has Legendre's polynomials. A discrete one has the rows of its table
    (functions, levels), of which row 0 is the constant.
    """

    variables: Variables
    mean: float
    degrees: Ints  # shape (terms, n)
    coefficients: Floats
    tables: Mapping[int, Floats]

    @classmethod
    def of(cls, fit: Expansion) -> "Series":
        """The fit, with its variance in every subset. Other bases than Legendre's are projected."""
        (nodes, onto), matrices, tables = projection(), {}, {}
        highest = fit.multi_indices.max(axis=0, initial=0).tolist()
        for axis, (functions, degree) in enumerate(zip(fit.polynomials, highest, strict=True)):
            marginal = functions.marginal
            if degree and marginal.levels is not None:
                tables[axis] = functions(marginal.levels, degree)
            elif degree:
                projected = functions(marginal.ppf(nodes), degree)[1:] @ onto[:, 1:]
                if np.isinf(marginal.bounds).any():  # cut off sharply, an endless tail would ring
                    projected *= np.exp(-4 * np.linspace(0, 1, MAX_DEGREE) ** 6)
                basis, triangle = linalg.qr(projected.T, mode="economic")
                matrices[axis] = linalg.block_diag(
                    1, (basis * np.copysign(1, triangle.diagonal())).T
                )
        own = cls(
            fit.variables, fit.mean, fit.multi_indices.astype(np.int16), fit.coefficients, tables
        )
        slack = np.clip((1 - fit.q2) / 100, 1e-20, 1e-5)
        return own.substitute(matrices, tables, slack).with_shares(own.shares, own.variance)

    @property
    def variance(self) -> float:
        return float(self.coefficients @ self.coefficients)

    @cached_property
    def _members(self) -> dict[Axes, list[int]]:
        """The terms of each subset."""
        axes: list[list[int]] = [[] for _ in self.coefficients]
        for term, axis in np.argwhere(self.degrees).tolist():
            axes[term].append(axis)
        members = defaultdict(list)
        for term, own in enumerate(axes):
            members[tuple(own)].append(term)
        return dict(sorted(members.items()))

    @cached_property
    def shares(self) -> dict[Axes, float]:
        squares = (self.coefficients**2 / (self.variance or 1.0)).tolist()
        return {axes: sum(squares[k] for k in own) for axes, own in self._members.items()}

    @property
    def first_and_total(self) -> Floats:
        """The Sobol indices, shape (2, n)."""
        squares, within = self.coefficients**2 / (self.variance or 1.0), self.degrees > 0
        return np.array([squares * (within.sum(axis=1) == 1), squares]) @ within

    @property
    def total_degrees(self) -> Ints:
        """Of each term. A categorical axis counts 1."""
        ordered = [own.ordered for own in self.variables.measures(range(len(self.variables)))]
        return np.asarray(np.where(ordered, self.degrees, self.degrees > 0).sum(axis=1))

    def select(self, terms: Any) -> Self:
        return replace(self, degrees=self.degrees[terms], coefficients=self.coefficients[terms])

    def with_moments(self, mean: float, variance: float) -> Self:
        factor = (variance / (self.variance or 1.0)) ** 0.5
        return replace(self, mean=mean, coefficients=factor * self.coefficients)

    def with_shares(self, shares: Mapping[Axes, float], variance: float) -> Self:
        """Each subset scaled to its share of `variance`. Those without a share are dropped."""
        scaled = self.coefficients / (self.variance or 1.0) ** 0.5 * variance**0.5
        for axes, own in self._members.items():
            scaled[own] *= (shares.get(axes, 0.0) / self.shares[axes]) ** 0.5
        return replace(self, coefficients=scaled).select(scaled != 0)

    def substitute(
        self, matrices: Mapping[int, Floats], tables: Mapping[int, Floats], slack: float
    ) -> "Series":
        """Function j of each axis replaced by row j of its matrix, in the axis's new functions.

        A long result loses its faintest terms, up to the share `slack` of the variance.
        """
        degrees, coefficients, scale = self.degrees, self.coefficients, self.variance**0.5
        least = scale * max(slack * 1e-4, _ROUNDING) ** 0.5
        # Each row of degrees has a hash, by which equal rows are merged.
        factors = streams.words(streams.derive(0, "degrees"), len(self.variables))
        keys = degrees.astype(np.uint64) @ factors
        for axis, matrix in matrices.items():
            if not degrees[:, axis].any():
                continue
            products = coefficients[:, None] * matrix[degrees[:, axis]]
            term, new = np.nonzero(np.abs(products) > least)
            moved = keys[term] + (new - degrees[term, axis]).astype(np.uint64) * factors[axis]
            keys, first, which = np.unique(moved, return_index=True, return_inverse=True)
            coefficients = np.bincount(which, products[term, new]).astype(float)
            kept = np.argsort(-np.abs(coefficients), kind="stable")[:_MOST_HELD]
            keys, coefficients, first = keys[kept], coefficients[kept], first[kept]
            degrees = degrees[term[first]]
            degrees[:, axis] = new[first]
        constant = ~degrees.any(axis=1)
        mean = self.mean + float(coefficients[constant].sum())
        whole = Series(self.variables, mean, degrees, coefficients, tables)
        return whole.select(~constant & (np.abs(coefficients) > least)).prune(slack)

    def prune(self, slack: float) -> Self:
        """Without the faintest terms, up to the share `slack`. A short series stays whole."""
        order = np.argsort(-np.abs(self.coefficients), kind="stable")
        tails = np.cumsum(self.coefficients[order[::-1]] ** 2)
        needed = np.count_nonzero(tails > slack * self.variance)
        return self.select(order[: min(max(needed, _FEW), _MOST)])

    def term_values(self, u: Floats) -> Floats:
        """Each product at the coordinates (N, n), without its coefficient: shape (terms, N)."""
        values = np.ones((len(self.degrees), len(u)))
        for axis, own in enumerate(self.degrees.T):
            if own.any() and axis in self.tables:
                table = self.tables[axis]
                values *= table[own][:, (u[:, axis] * table.shape[1]).astype(int)]
            elif own.any():
                values *= legendre_values(u[:, axis], int(own.max()))[own]
        return values

    @cached_property
    def polynomials(self) -> list[Polynomial]:
        """One component per subset."""
        measures = self.variables.measures(range(len(self.variables)))
        tables = {axis: Tabulated.of(measures[axis], own[1:]) for axis, own in self.tables.items()}
        return [
            Polynomial(
                axes,
                tuple(map(tuple, self.degrees[own][:, axes].tolist())),
                tuple(self.coefficients[own].tolist()),
                tuple(map(tables.get, axes)) if tables.keys() & axes else (),
            )
            for axes, own in self._members.items()
        ]

    @cached_property
    def _evaluator(self) -> Evaluator:
        terms = [(1.0, polynomial) for polynomial in self.polynomials]
        return Evaluator(as_variables(len(self.variables)), terms, self.mean)

    def values(self, u: Floats) -> Floats:
        """At the coordinates (N, n)."""
        return self._evaluator.values(u)

    def minimise(self, starts: Floats) -> tuple[Floats, float]:
        """The lowest end of local descents from the coordinates (K, n), and its value."""
        scale = self.variance**0.5 or 1.0

        def standard(u: Floats) -> tuple[float, Floats]:
            point = u[None].clip(0, 1)
            return (self.values(point)[0] - self.mean) / scale, self._evaluator.gradient(point)[
                0
            ] / scale

        box, options = optimize.Bounds(0, 1), {"ftol": 1e-14, "gtol": 1e-10, "maxiter": 200}
        ends = [
            optimize.minimize(standard, u, jac=True, bounds=box, options=options) for u in starts
        ]
        best = min(ends, key=lambda end: end.fun)
        return best.x.clip(0, 1), self.mean + scale * float(best.fun)

    def __getstate__(self) -> dict[str, Any]:
        return uncached(type(self), vars(self))


class Fitted(NamedTuple):
    """A fit, and for each run (N,) the prediction of a fit that did not see it."""

    series: Series
    predicted: Floats
