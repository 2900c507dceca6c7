"""Classes with the difficulties of real problems. Any change to their values needs a new version.

They came with version 3, and are among the default classes.
"""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import Literal

from rfcdesign.components.multiplicative.multiplicative import Multiplicative
from rfcdesign.components.polynomials.funnel import Funnel
from rfcdesign.components.ripples.ripples import Ripples
from rfcdesign.components.shape import Shape
from rfcdesign.core import streams
from rfcdesign.problems.problem import Problem
from rfcdesign.studies.suite.suite_class import (
    WIDEST,
    Maker,
    SuiteClass,
    blocks,
    graph,
    named_blocks,
)
from rfcdesign.synthesis.composition import Field, compose
from rfcdesign.synthesis.design import design
from rfcdesign.variables.variables import numbered

_IMBALANCE = 4  # the powers of ten between the weights of the heaviest group and the lightest


def _valley(funnel: Funnel) -> Maker:
    return lambda n, seed: compose(funnel, variables=n, seed=seed, mean=0, variance=1)


def _under_ripples(funnel: Funnel, ripples: Ripples, order: int, share: float) -> Maker:
    """The ripples lie on separate groups of `order` variables, and hold about `share` in all."""

    def make(n: int, seed: int) -> Problem:
        waves = [
            math.sqrt(share / (1 - share) * len(group) / n) * Field(group, landscape=ripples)
            for group in named_blocks(n, order)
        ]
        return compose(funnel, waves, variables=n, seed=seed, mean=0, variance=1, optimum="planted")

    return make


def _products(shape: Multiplicative) -> Maker:
    """All pairs and triples within groups of five."""

    def make(n: int, seed: int) -> Problem:
        subsets = [u for group in blocks(n, 5) for q in (2, 3) for u in combinations(group, q)]
        return design(graph(n, subsets, seed, main=0.6), landscape=shape, seed=seed)

    return make


def _trade_offs(n: int, seed: int) -> Problem:
    """A round bowl, and a quarter of its variance in products on all subsets of groups of three."""
    groups = named_blocks(n, 3)
    subsets = [u for group in groups for q in (1, 2, 3) for u in combinations(group, q)]
    weight = math.sqrt(0.25 / len(subsets))
    products = [weight * Field(subset, landscape=Multiplicative()) for subset in subsets]
    return compose(Funnel(1, 1), products, variables=n, seed=seed, mean=0, variance=1)


def _dealt_groups(n: int, seed: int, overlapping: bool) -> list[list[str]]:
    """Groups of a third of the variables, and of 20 at most. Their positions give nothing away."""
    size = min(max(n // 3, 2), WIDEST)
    shared = math.ceil(size / 4) if overlapping else 0
    names = numbered(n)
    dealt = [names[axis] for axis in streams.permutation(streams.derive(seed, "deal"), n)]
    return [dealt[first : first + size] for first in range(0, n - shared, size - shared)]


def _weighted_groups(
    shapes: Mapping[Shape, float], overlapping: bool, optimum: Literal["natural", "planted"]
) -> Maker:
    """Each group has the `shapes`, with their shares. Planted groups share their minimum."""

    def make(n: int, seed: int) -> Problem:
        groups = _dealt_groups(n, seed, overlapping)
        ranks = streams.permutation(streams.derive(seed, "weights"), len(groups))
        step = _IMBALANCE / max(len(groups) - 1, 1)
        fields = [
            10 ** (-step * int(rank)) * math.sqrt(share) * Field(group, landscape=shape)
            for group, rank in zip(groups, ranks, strict=True)
            for shape, share in shapes.items()
        ]
        return compose(fields, variables=n, seed=seed, mean=0, variance=1, optimum=optimum)

    return make


# fmt: off
REALISTIC = (
    SuiteClass("curved-valley", "curvature", "The class rotated, bent as Rosenbrock's valley is.",
               _valley(Funnel(100, WIDEST, bend=4))),
    SuiteClass("thin-valley", "curvature", "A bent and turned valley of condition 1e4.",
               _valley(Funnel(1e4, WIDEST, bend=4))),
    SuiteClass("creased-bowl", "sharpness", "A round bowl with a few sharp, oblique creases.",
               _under_ripples(Funnel(1, 1), Ripples(1, "cusp"), 10, 0.02)),
    SuiteClass("sharp-ridges", "sharpness", "The class rotated, with sharp ridges in pairs.",
               _under_ripples(Funnel(100, WIDEST), Ripples(1, "cusp"), 2, 0.02)),
    SuiteClass("creased-valley", "sharpness", "The class curved-valley, with such ridges.",
               _under_ripples(Funnel(100, WIDEST, bend=4), Ripples(1, "cusp"), 2, 0.02)),
    SuiteClass("oblique-bowl", "oblique", "A round bowl under oblique ripples of order 10.",
               _under_ripples(Funnel(1, 1), Ripples(5), 10, 0.003)),
    SuiteClass("oblique-deep", "oblique", "The same, with ripples that hold 2% of the variance.",
               _under_ripples(Funnel(1, 1), Ripples(5), 10, 0.02)),
    SuiteClass("oblique-rotated", "oblique", "The class rotated, under shallow oblique ripples.",
               _under_ripples(Funnel(100, WIDEST), Ripples(5), 10, 0.0003)),
    SuiteClass("oblique-valley", "oblique", "The class curved-valley, under such ripples.",
               _under_ripples(Funnel(100, WIDEST, bend=4), Ripples(5), 10, 0.0003)),
    SuiteClass("monotone", "multiplicative", "Skewed products of monotone curves, in fives.",
               _products(Multiplicative())),
    SuiteClass("thresholds", "multiplicative", "Such products of hinges and steps, with plateaus.",
               _products(Multiplicative(["hinge", "step"]))),
    SuiteClass("trade-offs", "multiplicative", "Skewed products that pull against a bowl.",
               _trade_offs),
    SuiteClass("uneven-groups", "large-scale", "Separate bowls whose weights span 1e4.",
               _weighted_groups({Funnel(100): 1}, overlapping=False, optimum="planted")),
    SuiteClass("agreeing-groups", "large-scale", "Such bowls that overlap, and share a minimum.",
               _weighted_groups({Funnel(100): 1}, overlapping=True, optimum="planted")),
    SuiteClass("conflicting-groups", "large-scale", "Such bowls that overlap, with minima apart.",
               _weighted_groups({Funnel(100): 1}, overlapping=True, optimum="natural")),
    SuiteClass("curved-groups", "large-scale", "As agreeing-groups, with a curved valley in each.",
               _weighted_groups({Funnel(100, bend=4): 1}, overlapping=True, optimum="planted")),
    SuiteClass("rippled-groups", "large-scale", "As uneven-groups, under oblique ripples.",
               _weighted_groups({Funnel(100): 0.9997, Ripples(5): 0.0003},
                                overlapping=False, optimum="planted")),
)
# fmt: on
