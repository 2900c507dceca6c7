"""The simple genetic algorithm of the paper's section 3.

A chromosome is one word per variable, in Gray code with the highest bit first.
"""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.studies.objectives.scales import units_of
from rfcdesign.studies.optimisers.method import FAILED, Method, Objective

Genes = NDArray[np.uint32]


class GeneticAlgorithm(Method):
    """One population, never restarted. `mutation` is the mean number of flips per child.

    Under constraints, points are ordered by their violation first and then by their value (Deb's
    rule). Each constraint's unit is its spread in the first population.
    """

    takes = frozenset({"constraints"})
    scale_free = True

    population: Annotated[int, Field(ge=2, le=10**6)] = 1000
    bits: Annotated[int, Field(ge=2, le=32)] = 20
    gap: Annotated[float, Field(gt=0, le=1)] = 0.9
    pressure: Annotated[float, Field(ge=1, le=2)] = 2.0
    crossover: Annotated[float, Field(ge=0, le=1)] = 0.7
    mutation: Annotated[float, Field(ge=0, le=2)] = 0.7

    def search(self, objective: Objective, n: int, rng: np.random.Generator) -> None:
        genes = rng.integers(2**self.bits, size=(self.population, n), dtype=np.uint32)
        values, g = objective.evaluate(self._decode(genes))
        units = units_of(np.where(g < FAILED, g, math.inf))
        violations = _violations(g, units)
        count = max(math.floor(self.population * self.gap + 0.5), 2)
        while True:
            badness = _by_violation_then_value(violations, values)
            order = np.argsort(badness, kind="stable")
            children = genes[order[self._select(badness[order], count, rng)]]
            self._cross(children, rng)
            self._mutate(children, rng)
            worst = order[-count:]
            values[worst], g = objective.evaluate(self._decode(children))
            genes[worst], violations[worst] = children, _violations(g, units)

    def _decode(self, genes: Genes) -> Floats:
        binary = genes.copy()
        for shift in (1, 2, 4, 8, 16):
            binary ^= binary >> shift
        return binary.astype(np.float64) / float(2**self.bits - 1)

    def _select(self, rising: Floats, count: int, rng: np.random.Generator) -> Ints:
        """Stochastic universal sampling on linear ranks, which equal values share; shuffled."""
        ranks = (rising.searchsorted(rising) + rising.searchsorted(rising, "right") - 1) / 2
        wheel = np.cumsum(self.pressure - 2 * (self.pressure - 1) * ranks / (len(rising) - 1))
        pointers = (rng.random() + np.arange(count)) * (wheel[-1] / count)
        return rng.permutation(wheel[:-1].searchsorted(pointers, "right"))

    def _cross(self, genes: Genes, rng: np.random.Generator) -> None:
        """Neighbours swap all that follows one cut. An odd one out stays as it is."""
        pairs, n = len(genes) // 2, genes.shape[1]
        cuts = rng.integers(1, n * self.bits, pairs)
        cuts[rng.random(pairs) >= self.crossover] = n * self.bits
        swapped = np.clip(np.arange(1, n + 1) * self.bits - cuts[:, None], 0, self.bits)
        first, second = genes[0 : 2 * pairs : 2], genes[1::2]
        difference = (first ^ second) & ((1 << swapped) - 1).astype(np.uint32)
        first ^= difference
        second ^= difference

    def _mutate(self, genes: Genes, rng: np.random.Generator) -> None:
        """Each bit flips on its own, so the number of flips is binomial."""
        total = genes.size * self.bits
        flips = rng.binomial(total, self.mutation / (genes.shape[1] * self.bits))
        words, places = np.divmod(rng.choice(total, flips, replace=False), self.bits)
        masks = (1 << (self.bits - 1 - places)).astype(np.uint32)
        np.bitwise_xor.at(genes.reshape(-1), words, masks)


def _violations(g: Floats, units: Floats) -> Floats:
    return np.asarray((np.maximum(g, 0) / units).sum(axis=1))


def _by_violation_then_value(violations: Floats, values: Floats) -> Floats:
    """A number for each point that is less for a better one, and the same for an equal one."""
    if not violations.any():
        return values
    _, places = np.unique(np.column_stack([violations, values]), axis=0, return_inverse=True)
    return places.ravel().astype(np.float64)
