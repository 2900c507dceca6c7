"""The classes that the suite has by default. Any change to their values needs a new version.

Weights are given, or have a closed form, and every draw comes from the frozen hash. No
value then depends on a library's iterative solver or random stream.

Fields share no lattice, which would put the optimum on a grid. They are planted only on a funnel's
minimum, because a planted point can be read off single lines.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from rfcdesign.components.fields.options import FieldOptions
from rfcdesign.components.polynomials.funnel import Funnel
from rfcdesign.components.smooth.smooth import Smooth
from rfcdesign.problems.problem import Problem
from rfcdesign.studies.suite.suite_class import (
    WIDEST,
    Maker,
    Structure,
    SuiteClass,
    additive,
    blocks,
    chains,
    graph,
    named_blocks,
    pairs,
)
from rfcdesign.synthesis.composition import Field, compose
from rfcdesign.synthesis.deception import deceptive
from rfcdesign.synthesis.design import design
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import numbered

_WINDOW = 0.55  # about the root mean square of a narrow window along one axis
_HOLES = {"pure": False, "values": {"low": -1, "high": 0}}
_PEAKS = {"pure": False, "values": {"low": -0.001, "high": 1}}  # a planted cell must be negative

_Fields = Callable[[int], list[Field]]  # of the dimension

# For each order, the resolution and exponent that keep ruggedness and depth about the same.
_EVEN = {1: (8, 8), 2: (9, 1.2), 3: (6, 0.5), 4: (5, 0.25), 5: (4, 0.16), 6: (4, 0.1)}


def _few_active(n: int, seed: int) -> Target:
    shuffled = sorted(additive(n, seed, skew=1).items(), key=lambda item: -item[1])
    active = {subset: 1.0 for subset, _ in shuffled[: math.ceil(n / 5)]}
    return Target(active, names=numbered(n), normalize=True)


def _stars(n: int, seed: int) -> Target:
    return graph(n, [(group[0], axis) for group in blocks(n, WIDEST) for axis in group[1:]], seed)


def _network(n: int, seed: int) -> Target:
    return Target.sparse(n, min(math.comb(n, 2), 3 * n), main=0.5, seed=seed)


def _whole(n: int, seed: int) -> Target:
    return graph(n, [range(n)], seed, main=0.5)


def _rugged(structure: Structure, **options: Any) -> Maker:
    fields = FieldOptions(pure=True, **options)
    return lambda n, seed: design(structure(n, seed), seed=seed, fields=fields)


def _smooth(structure: Structure, length: float, stretch: float = 1) -> Maker:
    shape = Smooth(length, stretch)
    return lambda n, seed: design(structure(n, seed), seed=seed, landscape=shape)


def _on_funnel(structure: Structure, **options: Any) -> Maker:
    """The main effects are a funnel, and the interactions are rugged and planted on it."""
    landscape, fields = {Funnel(condition=1): 0.5, "rugged": 0.5}, FieldOptions(**options)
    return lambda n, seed: design(
        structure(n, seed), seed=seed, landscape=landscape, fields=fields, optimum="planted"
    )


def _funnel(condition: float, groups: int, detail: _Fields = lambda n: []) -> Maker:
    """A funnel of variance 1, and fields that are planted on its minimum."""
    funnel = Funnel(condition, groups)
    return lambda n, seed: compose(
        funnel, detail(n), variables=n, seed=seed, mean=0, variance=1, optimum="planted"
    )


def _fields(size: int, weight: float, **options: Any) -> _Fields:
    """One field on each group of `size` variables, with about the same variance per variable."""
    return lambda n: [
        weight
        * math.sqrt(len(group) / n)
        * _WINDOW ** (size - len(group))
        * Field(group, **options)
        for group in named_blocks(n, size)
    ]


def _sum(fields: _Fields) -> Maker:
    return lambda n, seed: compose(fields(n), variables=n, seed=seed, mean=0, variance=1)


def _one_order(order: int) -> Maker:
    """Every variable has the same share, also in a last group that is smaller."""

    def make(n: int, seed: int) -> Problem:
        groups = named_blocks(n, order)
        fields: dict[Any, FieldOptions] = {
            group: FieldOptions(
                resolution=_EVEN[len(group)][0], exponent=_EVEN[len(group)][1], pure=True
            )
            for group in groups
        }
        return design({group: len(group) / n for group in groups}, seed=seed, fields=fields)

    return make


def _trap(structure: Structure, width: float, basins: str) -> Maker:
    return lambda n, seed: deceptive(structure(n, seed), width=width, basins=basins, seed=seed)


# fmt: off
STANDARD = (
    SuiteClass("bowl", "structure", "A round bowl: the easiest class.",
               _funnel(1, 1)),
    SuiteClass("rippled-bowl", "structure", "A round bowl under fine ripples.",
               _funnel(1, 1, _fields(1, 0.7, resolution=20))),
    SuiteClass("dimpled-bowl", "structure", "A round bowl under ripples that couple pairs.",
               _funnel(1, 1, _fields(2, 0.5, resolution=12))),
    SuiteClass("terraces", "structure", "A turned bowl of condition 10, broken by steps.",
               _funnel(10, WIDEST, _fields(1, 0.5, resolution=12, exponent=0))),
    SuiteClass("spikes", "structure", "A round bowl, among peaks that dwarf it.",
               _funnel(1, 1, _fields(5, 600, resolution=2, exponent=8, **_PEAKS))),
    SuiteClass("pits", "structure", "A round bowl with pits, the deepest at its bottom.",
               _funnel(1, 1, _fields(5, 40, resolution=3, exponent=4, **_HOLES))),
    SuiteClass("wells", "structure", "A plain with narrow wells, in groups of five.",
               _sum(_fields(5, 1, resolution=2, exponent=6, **_HOLES))),
    SuiteClass("hills", "structure", "Smooth main effects, with a few broad valleys each.",
               _smooth(additive, 0.2)),
    SuiteClass("ellipsoid", "conditioning", "A bowl of condition 100, along the axes.",
               _funnel(100, 1)),
    SuiteClass("thin-ellipsoid", "conditioning", "A bowl of condition 1e6, along the axes.",
               _funnel(1e6, 1)),
    SuiteClass("quartic", "conditioning", "Equal main effects, with a bottom of condition 1e4.",
               lambda n, seed: design(additive(n, seed), seed=seed, landscape=Funnel(1e4))),
    SuiteClass("rotated", "rotation", "A bowl of condition 100, turned in groups of 20.",
               _funnel(100, WIDEST)),
    SuiteClass("thin-rotated", "rotation", "A bowl of condition 1e6, turned in groups of 20.",
               _funnel(1e6, WIDEST)),
    SuiteClass("rippled-rotated", "rotation", "The class rotated, under fine ripples.",
               _funnel(100, WIDEST, _fields(1, 0.1, resolution=20))),
    SuiteClass("ridges", "rotation", "Separate smooth pairs, with long oblique valleys.",
               _smooth(partial(pairs, main=0.1), 0.1, 8)),
    SuiteClass("additive", "skew", "Equal rugged main effects, and no interaction.",
               _rugged(additive)),
    SuiteClass("steep", "skew", "Main effects whose shares span eight powers of ten.",
               _rugged(partial(additive, skew=8))),
    SuiteClass("few-active", "skew", "A fifth of the variables matter, and the rest are inert.",
               _rugged(_few_active)),
    SuiteClass("pairs", "order", "Separate pairs, with main effects.",
               _rugged(pairs)),
    SuiteClass("full-order", "order", "A funnel, and one rugged interaction of all variables.",
               _on_funnel(_whole, resolution=4)),
    *(SuiteClass(f"order-{q}", "pure-order", f"Separate terms of order {q}, and no others.",
                 _one_order(q)) for q in (1, 2, 4, 6)),
    SuiteClass("coarse", "resolution", "Main effects with about one hill and one valley each.",
               _rugged(additive, resolution=2)),
    SuiteClass("fine", "resolution", "Main effects with 50 cells each.",
               _rugged(additive, resolution=50)),
    SuiteClass("layered", "resolution", "Main effects with structure at three scales.",
               _rugged(additive, layers=(2, 10, 50), layer_shares=(9, 3, 1))),
    SuiteClass("steps", "resolution", "Chains of pairs made of plateaus, without any slope.",
               _rugged(chains, resolution=3, exponent=0)),
    SuiteClass("chain", "overlap", "Each variable interacts with the next, in chains of 20.",
               _rugged(chains)),
    SuiteClass("star", "overlap", "One variable in every 20 interacts with the other 19.",
               _rugged(_stars)),
    SuiteClass("network", "overlap", "A funnel, and three random rugged pairs per variable.",
               _on_funnel(_network)),
    SuiteClass("wide-basin", "deception", "One basin, a third of each range, on high ground.",
               _trap(additive, 1 / 3, "one")),
    SuiteClass("narrow-basin", "deception", "One basin, a tenth of each range, on high ground.",
               _trap(additive, 1 / 10, "one")),
    SuiteClass("traps", "deception", "Each variable has its own basin, a twentieth of its range.",
               _trap(additive, 1 / 20, "per_group")),
    SuiteClass("pair-traps", "deception", "Each pair has its own basin, a fifth of each range.",
               _trap(pairs, 1 / 5, "per_group")),
)
# fmt: on
