"""Mirroring the axes of a draw. That moves its optimum, and keeps its indices and its valleys."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from scipy import stats

from rfcdesign.components.component import Component
from rfcdesign.components.polynomials.bases import Tabulated
from rfcdesign.components.polynomials.polynomial import Polynomial
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.subsets import Axes
from rfcdesign.emulator.expansion import Expansion
from rfcdesign.emulator.terms import Term
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.variables import Variables

_LEVEL = 0.01  # of the test that an input's levels were run equally often


class Mirror:
    """A random choice of axes to reverse, and a random order for each input's categories.

    Levels change places only if they are equally likely. Where the probabilities were taken from
    the runs in `samples`, it is enough that the counts differ by no more than chance.
    """

    def __init__(self, variables: Variables, samples: Mapping[int, Floats], key: int) -> None:
        self._variables = variables
        self._reversed = streams.uniforms(streams.derive(key, "mirror"), len(variables)) < 0.5
        self._orders: dict[int, Ints] = {}
        for axis, marginal in enumerate(variables.marginals):
            if not (measure := marginal.measure).levels:
                continue
            order = streams.permutation(streams.derive(key, "levels", axis), measure.levels)
            if measure.ordered:
                order = np.arange(measure.levels)[:: -1 if self._reversed[axis] else 1]
            movable = _may_move(measure, order, samples.get(axis))
            self._orders[axis] = order if movable else np.arange(measure.levels)

    def apply(self, expansion: Expansion) -> tuple[float, list[Component]]:
        """The mirrored expansion, as a constant and a polynomial for each subset."""
        coefficients, tables = expansion.by_term(), {}
        for axis, order in self._orders.items():
            if highest := expansion.highest[axis]:
                marginal = self._variables.marginals[axis]
                assert marginal.levels is not None
                values = expansion.polynomials[axis](marginal.levels[order], highest)
                tables[axis] = Tabulated.of(marginal.measure, values[1:])
                _pass_means_down(coefficients, axis, values @ marginal.measure.probabilities)
        constant = coefficients.pop(())
        subsets: dict[Axes, dict[tuple[int, ...], float]] = defaultdict(dict)
        for term, coefficient in coefficients.items():
            axes, degrees = zip(*term, strict=True)
            # Legendre's polynomials of odd degree change their sign in the mirror.
            flips = sum(j for d, j in term if self._reversed[d] and d not in self._orders)
            subsets[axes][degrees] = -coefficient if flips % 2 else coefficient
        return constant, [
            Polynomial(
                axes,
                tuple(products),
                tuple(products.values()),
                tuple(map(tables.get, axes)) if tables.keys() & axes else (),
            )
            for axes, products in sorted(subsets.items())
        ]


def _may_move(measure: Measure, order: Ints, sample: Floats | None) -> bool:
    chances = np.array(measure.probabilities)
    if np.allclose(chances, chances[order]):
        return True
    return sample is not None and stats.chisquare(len(sample) * chances).pvalue > _LEVEL


def _pass_means_down(coefficients: dict[Term, float], axis: int, means: Floats) -> None:
    """A table holds centred functions, so each one's mean goes to the term without that input."""
    for term, coefficient in list(coefficients.items()):
        degree = dict(term).get(axis)
        if degree and abs(means[degree]) > 1e-12:
            rest = tuple(factor for factor in term if factor[0] != axis)
            coefficients[rest] = coefficients.get(rest, 0.0) + coefficient * float(means[degree])
