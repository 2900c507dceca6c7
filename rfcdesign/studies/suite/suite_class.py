"""What a class of the suite is, and the structures that classes share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rfcdesign.problems.problem import Problem
from rfcdesign.problems.systems.system import System
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import numbered

# A longer chain or a larger star costs too much to certify, and a larger turned group to evaluate.
WIDEST = 20

Maker = Callable[[int, int], Problem | System]  # of the dimension and the seed
Structure = Callable[[int, int], Target]


@dataclass(frozen=True)
class SuiteClass:
    """`make` gives a problem of mean 0 and variance 1, whose optimum can be certified."""

    name: str
    feature: str
    description: str
    make: Maker


def blocks(n: int, size: int) -> list[range]:
    """Separate runs of neighbours that cover all variables. The last may be shorter."""
    return [range(first, min(first + size, n)) for first in range(0, n, size)]


def named_blocks(n: int, size: int) -> list[tuple[str, ...]]:
    """The same `blocks`, by their variables' names."""
    names = numbered(n)
    return [tuple(names[block.start : block.stop]) for block in blocks(n, size)]


def graph(
    n: int, subsets: Iterable[Iterable[int]], seed: int, main: float = 0.3, skew: float = 0
) -> Target:
    """Main effects, and interactions on those of `subsets` that have several variables."""
    names = numbered(n)
    edges = [edge for subset in subsets if len(edge := [names[axis] for axis in subset]) > 1]
    return Target.graph(edges, names=names, main=main if edges else 1, skew=skew, seed=seed)


def additive(n: int, seed: int, skew: float = 0) -> Target:
    return graph(n, [], seed, skew=skew)


def pairs(n: int, seed: int, main: float = 0.3) -> Target:
    return graph(n, blocks(n, 2), seed, main)


def chains(n: int, seed: int, skew: float = 0) -> Target:
    links = [(axis - 1, axis) for block in blocks(n, WIDEST) for axis in block[1:]]
    return graph(n, links, seed, skew=skew)
