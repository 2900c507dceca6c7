"""Variants of a fitted expansion that have its variance in every subset, and nearly its shape.

Each axis is bent by a random monotone map, and the fit's functions of the bent axis are made
orthonormal again. The same coefficients on another orthonormal basis have the same indices.
A discrete axis keeps the fit's functions.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import Chebyshev, legendre
from scipy import linalg

from rfcdesign.components.polynomials.bases import Tabulated
from rfcdesign.components.polynomials.polynomial import Polynomial
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.limits import MAX_DEGREE
from rfcdesign.core.subsets import Axes
from rfcdesign.sensitivity.chaos.expansion import Expansion
from rfcdesign.variables.variables import as_variables

Series = dict[tuple[int, ...], float]  # a coefficient per row of degrees

_BEND = 1.2  # the most that each of two Legendre terms adds to the logarithm of a map's slope
_DRAWS = 16  # over which the bend falls to none
_SKEW_SLACK = 0.1  # and that share of the skew itself
_RANGE_SLACK = 0.1  # of the distance from the mean to each end
_SAMPLE = 4096
_SPARE_DEGREES = 11  # for an input whose functions are no polynomials of its CDF value
_ROUNDING = 1e-14  # a share of the variance that is no effect
_FAINT = 1e-6  # a term below this share of the variance is dropped,
_FAINT_IN_SUBSET = 1e-3  # if it is also below this share of its subset's


def skew(values: Floats) -> float:
    standard = (values - values.mean()) / values.std()
    return float(np.mean(standard**3))


@dataclass(frozen=True, eq=False)
class Trend:
    """The smooth part of a simulator. Its polynomials are scaled to a variance of 1 in all."""

    expansion: Expansion

    @cached_property
    def _terms(self) -> dict[Axes, Series]:
        fit, terms = self.expansion, defaultdict[Axes, Series](dict)
        unit = fit.coefficients / (linalg.norm(fit.coefficients) or 1.0)
        for axes, row, c in zip(fit.supports, fit.multi_indices, unit.tolist(), strict=True):
            if c**2 > _ROUNDING:
                terms[axes][tuple(row[list(axes)].tolist())] = c
        return dict(terms)

    @cached_property
    def shares(self) -> dict[Axes, float]:
        return {axes: sum(c**2 for c in terms.values()) for axes, terms in self._terms.items()}

    @cached_property
    def fitted(self) -> list[Polynomial]:
        """The fit itself, one polynomial of the CDF values per subset."""
        return self._bent(np.zeros((len(self.expansion.variables), 2)))

    def variant(self, key: int) -> list[Polynomial]:
        """The first of ever gentler bends that keeps the skew and range, with axes reversed."""
        n, chosen = len(self.expansion.variables), self.fitted
        for draw in range(_DRAWS if chosen else 0):
            bends = 2 * streams.uniforms(streams.derive(key, "bend", draw), 2 * n) - 1
            bent = self._bent(_BEND * (1 - draw / _DRAWS) * bends.reshape(n, 2))
            slack = np.abs(self._own_shape) * [_SKEW_SLACK, _RANGE_SLACK, _RANGE_SLACK]
            slack[0] += _SKEW_SLACK
            if (np.abs(self._shape(bent) - self._own_shape) <= slack).all():
                chosen = bent
                break
        signs = np.where(streams.uniforms(streams.derive(key, "reverse"), n) < 0.5, -1, 1)
        signs[self.expansion.variables.discrete] = 1
        return [_reversed(polynomial, signs[list(polynomial.axes)]) for polynomial in chosen]

    @cached_property
    def _own_shape(self) -> Floats:
        return self._shape(self.fitted)

    def _shape(self, polynomials: list[Polynomial]) -> Floats:
        """The skew and the ends of the values at fixed points."""
        n = len(self.expansion.variables)
        points = streams.uniforms(streams.derive(0, "shape"), _SAMPLE * n).reshape(_SAMPLE, n)
        terms = [(1.0, polynomial) for polynomial in polynomials]
        values = Polynomial.summed(terms, as_variables(n)).values(points)
        return np.array([skew(values), values.min(), values.max()])

    def _bent(self, bends: Floats) -> list[Polynomial]:
        used = {axis for axes in self._terms for axis in axes}
        bases = {axis: self._basis(axis, *bends[axis]) for axis in used}
        polynomials = []
        for axes, terms in self._terms.items():
            least = min(_FAINT, _FAINT_IN_SUBSET * self.shares[axes])
            for place, axis in enumerate(axes):
                terms = _in_legendre(terms, place, bases[axis], least)
            degrees, coefficients = zip(*sorted(terms.items()), strict=True)
            scaled = np.array(coefficients) * self.shares[axes] ** 0.5 / linalg.norm(coefficients)
            tables = tuple(map(self._tables.get, axes)) if self._tables.keys() & axes else ()
            polynomials.append(Polynomial(axes, degrees, tuple(scaled.tolist()), tables))
        return polynomials

    @cached_property
    def _tables(self) -> dict[int, Tabulated]:
        """The fit's functions of each discrete axis, at its levels."""
        fit = self.expansion
        highest = fit.multi_indices.max(axis=0, initial=0).tolist()
        return {
            axis: Tabulated.of(m.measure, fit.polynomials[axis](m.levels, highest[axis])[1:])
            for axis, m in enumerate(fit.variables.marginals)
            if m.levels is not None and highest[axis]
        }

    def _basis(self, axis: int, lean: float, bulge: float) -> Floats:
        """Row j holds the Legendre coefficients, from degree 1, of the bent function j + 1."""
        functions = self.expansion.polynomials[axis]
        degree = int(self.expansion.multi_indices[:, axis].max())
        if axis in self._tables:
            return np.eye(degree)
        nodes, projection = _projection()
        slope = Chebyshev.interpolate(lambda z: np.exp(legendre.legval(z, [0, lean, bulge])), 20)
        rise = slope.integ(lbnd=-1)
        bent = rise(nodes) / rise(1.0)
        values = functions(functions.marginal.ppf(bent), degree)[1:]
        highest = min(3 * degree + _SPARE_DEGREES, MAX_DEGREE)
        basis, triangle = linalg.qr(projection[:highest] @ values.T, mode="economic")
        return np.asarray((basis * np.copysign(1, np.diag(triangle))).T)


@cache
def _projection() -> tuple[Floats, Floats]:
    """Nodes on [-1, 1], and the matrix from values there to Legendre coefficients from degree 1."""
    nodes, weights = legendre.leggauss(4 * MAX_DEGREE)
    norms = np.sqrt(2 * np.arange(MAX_DEGREE + 1) + 1)
    return nodes, (legendre.legvander(nodes, MAX_DEGREE) * norms).T[1:] * weights / 2


def _in_legendre(terms: Series, place: int, basis: Floats, least: float) -> Series:
    """Write out the factors at one place, and drop the terms whose variance is below `least`."""
    series: dict[tuple[int, ...], Floats] = defaultdict(lambda: np.zeros(basis.shape[1]))
    for row, c in terms.items():
        series[row[:place] + row[place + 1 :]] += c * basis[row[place] - 1]
    return {
        (*rest[:place], k + 1, *rest[place:]): float(coefficients[k])
        for rest, coefficients in series.items()
        for k in np.flatnonzero(coefficients**2 >= least).tolist()
    }


def _reversed(polynomial: Polynomial, signs: Floats) -> Polynomial:
    """The polynomial of `1 - u` on the axes whose sign is -1."""
    factors = (signs ** np.array(polynomial.degrees)).prod(axis=1)
    return replace(polynomial, coefficients=tuple((factors * polynomial.coefficients).tolist()))
