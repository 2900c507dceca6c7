"""The classes of the standard suite. Any change to their values needs a new `VERSION`.

Fields are pure or of order 1, so the weights have a closed form, and every draw comes from the
frozen hash. No value then depends on a library's solver or random stream.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import combinations

from rfcdesign.components.fields.options import FieldOptions
from rfcdesign.core.subsets import subsets_of
from rfcdesign.problems.problem import Problem
from rfcdesign.synthesis.deception import deceptive
from rfcdesign.synthesis.design import design
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import numbered

VERSION = 1

_NATURAL_UP_TO = 10  # variables, for the classes in which all of them interact

Structure = Callable[[int, int], Target]  # of the dimension and the seed
Maker = Callable[[int, int], Problem]


@dataclass(frozen=True)
class SuiteClass:
    name: str
    feature: str
    description: str
    make: Maker


def _graph(
    n: int, subsets: Iterable[Iterable[int]], seed: int, main: float = 0.3, skew: float = 0
) -> Target:
    names = numbered(n)
    edges = [[names[axis] for axis in subset] for subset in subsets]
    return Target.graph(edges, names=names, main=main, skew=skew, seed=seed)


def _runs(n: int, size: int, step: int) -> list[tuple[int, ...]]:
    """Runs of neighbours that cover all variables. The last is moved back to end at the last."""
    size = min(size, n)
    return [tuple(range(first, first + size)) for first in [*range(0, n - size, step), n - size]]


def _additive(n: int, seed: int, skew: float = 0) -> Target:
    return _graph(n, [], seed, main=1, skew=skew)


def _few_active(n: int, seed: int) -> Target:
    shuffled = sorted(_additive(n, seed, skew=1).items(), key=lambda item: -item[1])
    active = {subset: 1.0 for subset, _ in shuffled[: math.ceil(n / 5)]}
    return Target(active, names=numbered(n), normalize=True)


def _groups(size: int, main: float = 0.3) -> Structure:
    return lambda n, seed: _graph(n, _runs(n, size, size), seed, main)


def _all_orders(n: int, seed: int) -> Target:
    subsets = (subset for run in _runs(n, 5, 5) for subset in subsets_of(run))
    return _graph(n, subsets, seed, main=0.2)


def _whole(n: int, seed: int) -> Target:
    return _graph(n, [range(n)], seed)


def _chain(order: int, skew: float = 0) -> Structure:
    return lambda n, seed: _graph(n, _runs(n, order, 1), seed, skew=skew)


def _short_chains(n: int, seed: int) -> Target:
    links = [(axis - 1, axis) for axis in range(1, n) if axis % 50]
    return _graph(n, links, seed)


def _star(n: int, seed: int) -> Target:
    return _graph(n, [(0, axis) for axis in range(1, n)], seed)


def _cliques(n: int, seed: int) -> Target:
    return _graph(n, [pair for run in _runs(n, 5, 3) for pair in combinations(run, 2)], seed)


def _network(n: int, seed: int) -> Target:
    return Target.sparse(n, min(math.comb(n, 2), 5 * n), seed=seed)


def _designed(structure: Structure, fields: FieldOptions, wide: bool = False) -> Maker:
    def make(n: int, seed: int) -> Problem:
        optimum = "planted" if wide and n > _NATURAL_UP_TO else "natural"
        return design(structure(n, seed), seed=seed, fields=fields, optimum=optimum)

    return make


def _trap(structure: Structure, width: float, basins: str) -> Maker:
    return lambda n, seed: deceptive(
        structure(n, seed), width=width, depth=1, basins=basins, seed=seed, fields=_lattice(2)
    )


def _lattice(resolution: int, exponent: float = 1) -> FieldOptions:
    return FieldOptions(resolution=resolution, exponent=exponent, pure=True, lattice=True)


_PLAIN = _lattice(5)
_SHIFTED = FieldOptions(resolution=5, exponent=1, pure=True)
_LAYERED = FieldOptions(layers=(3, 12, 48), layer_shares=(4, 2, 1), exponent=1, pure=True)

# fmt: off
CLASSES = {entry.name: entry for entry in (
    SuiteClass("additive", "skew", "Equal main effects and no interaction: the baseline.",
               _designed(_additive, _PLAIN)),
    SuiteClass("skewed", "skew", "Main effects whose shares span two powers of ten.",
               _designed(partial(_additive, skew=2), _PLAIN)),
    SuiteClass("steep", "skew", "Main effects whose shares span eight powers of ten.",
               _designed(partial(_additive, skew=8), _PLAIN)),
    SuiteClass("few-active", "skew", "A fifth of the variables matter, and the rest are inert.",
               _designed(_few_active, _PLAIN)),
    SuiteClass("skewed-chain", "skew", "A chain of pairs whose shares span four powers of ten.",
               _designed(_chain(2, skew=4), _PLAIN)),
    SuiteClass("pairs", "order", "Separate pairs, with main effects.",
               _designed(_groups(2), _PLAIN)),
    SuiteClass("bare-pairs", "order", "Separate pairs, and no main effect to follow.",
               _designed(_groups(2, main=0), _PLAIN)),
    SuiteClass("triples", "order", "Separate interactions of order 3, with main effects.",
               _designed(_groups(3), _PLAIN)),
    SuiteClass("all-orders", "order", "Groups of five in which every subset has a share.",
               _designed(_all_orders, _PLAIN)),
    SuiteClass("full-order", "order", "Main effects, and one interaction of all variables.",
               lambda n, seed: _designed(_whole, _lattice(4, min(1, 4 / n)), wide=True)(n, seed)),
    SuiteClass("coarse", "resolution", "Main effects with one hill and one valley each.",
               _designed(_additive, _lattice(2))),
    SuiteClass("fine", "resolution", "Main effects with 50 cells each.",
               _designed(_additive, _lattice(50))),
    SuiteClass("layered", "resolution", "Main effects with structure at three scales.",
               _designed(_additive, _LAYERED)),
    SuiteClass("fine-pairs", "resolution", "Separate pairs with 20 cells per axis.",
               _designed(_groups(2), _lattice(20))),
    SuiteClass("steps", "resolution", "A chain of pairs made of plateaus, without any slope.",
               _designed(_chain(2), _lattice(8, exponent=0))),
    SuiteClass("chain", "overlap", "Each variable interacts with the next.",
               _designed(_chain(2), _PLAIN)),
    SuiteClass("shifted-chain", "overlap", "Chains of up to 50 whose fields' cells do not line up.",
               _designed(_short_chains, _SHIFTED)),
    SuiteClass("triple-chain", "overlap", "Every three neighbours interact.",
               _designed(_chain(3), _PLAIN)),
    SuiteClass("star", "overlap", "The first variable interacts with every other.",
               _designed(_star, _PLAIN)),
    SuiteClass("cliques", "overlap", "All pairs in groups of five that share two with the next.",
               _designed(_cliques, _PLAIN)),
    SuiteClass("network", "overlap", "Five random pairs per variable; all pairs up to 11.",
               _designed(_network, _lattice(3), wide=True)),
    SuiteClass("wide-basin", "deception", "One basin, a third of each range, on the summit.",
               _trap(_additive, 1 / 3, "one")),
    SuiteClass("narrow-basin", "deception", "One basin, a tenth of each range, on the summit.",
               _trap(_additive, 1 / 10, "one")),
    SuiteClass("traps", "deception", "Each variable has its own basin, a twentieth of its range.",
               _trap(_additive, 1 / 20, "per_group")),
    SuiteClass("pair-traps", "deception", "Each pair has its own basin, a fifth of each range.",
               _trap(_groups(2), 1 / 5, "per_group")),
)}
# fmt: on
