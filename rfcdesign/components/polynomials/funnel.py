"""The funnel shape: a bowl with given indices, or with a given geometry."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import ClassVar

import numpy as np

from rfcdesign.components.polynomials.bowl import Bowl, Offset
from rfcdesign.components.polynomials.fitting import Fitting
from rfcdesign.components.shape import MARGIN, Drawn, Recipe, Shape, random_point
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, UnreachableTarget, finite_number, whole_number
from rfcdesign.core.limits import MAX_SUBSETS
from rfcdesign.core.subsets import Axes, Subset, label, names_in
from rfcdesign.variables.variables import Variables

_MOST_CONDITION, _MOST_BEND = 1e6, 10.0
_DRAWS = 20
_SEARCHES = 4  # for the signs of strong pairs
_SLACK = 1e-12


@dataclass(frozen=True)
class Funnel(Shape):
    """A bowl with its minimum at a random place. It is convex unless it is bent.

    In `design` it holds main effects, and as much of the target's pairs as fits. In `compose` it
    is a quadratic that is turned at random, and its indices follow from that.

    Args:
        condition: The condition number of its Hessian at the minimum, from 1 to 1e6, with each
            variable's range taken as 1. The eigenvalues rise in geometric steps, unless a target's
            pairs are too strong for that.
        groups: For `compose`: the subsets of variables within which it is turned, or their size.
            1 leaves it separable. By default it is turned in all its variables together.
        bend: How much its valleys curve, from 0 to 10: a variable's best value moves by `bend`
            times the square of another's offset. Rosenbrock's function on [-2, 2] has 4. It bends
            within its groups, or in `design` along the target's pairs.

    Notes:
        A chain of 10 variables can have evenly spread eigenvalues with 20% of its variance in
        pairs, but not with 30%. The funnel then keeps its condition, and has few soft directions. A
        composed funnel always has even steps.

    Examples:
        >>> import rfcdesign as rfc
        >>> target = rfc.Target.chain(10, main=0.97)
        >>> rfc.design(target, landscape=rfc.Funnel(condition=1e4, bend=2)).optimum().certified
        True
        >>> rfc.compose(rfc.Funnel(condition=100, groups=2), variables=4).groups
        (('x1', 'x2'), ('x3', 'x4'))
    """

    name = "funnel"
    rigid = True
    _planted: ClassVar[bool] = False

    condition: float = 100.0
    groups: int | Iterable[Subset] | None = None
    bend: float = 0.0

    def __post_init__(self) -> None:
        if not 1 <= finite_number("condition", self.condition) <= _MOST_CONDITION:
            raise RfcError(f"condition is {self.condition!r}: give a number from 1 to 1e6")
        if not 0 <= finite_number("bend", self.bend) <= _MOST_BEND:
            raise RfcError(f"bend is {self.bend!r}: give a number from 0 to {_MOST_BEND:g}")
        if isinstance(self.groups, Iterable):
            listed = [self.groups] if isinstance(self.groups, str) else self.groups
            object.__setattr__(self, "groups", tuple(map(names_in, listed)))
        elif self.groups is not None:
            whole_number("groups", self.groups, 1)

    def recipes(
        self, shares: Mapping[Axes, float], part: float, variables: Variables, seed: int
    ) -> list[Recipe]:
        """The first of some random bowls that can hold `part`, scaled down to that."""
        if self.groups is not None:
            raise RfcError(
                "a funnel has groups in compose alone: in design, the target's pairs say which "
                "variables it couples, so leave groups out"
            )
        most = 0.0
        for bowl in self._bowls(shares, variables, seed):
            if bowl.variance >= part - _SLACK:
                return bowl.recipes(part)
            most = max(most, bowl.variance)
        largest = math.floor(most * 1000 + 1e-6) / 1000
        straighter = ". Without a bend it can hold stronger pairs" if self.bend else ""
        raise UnreachableTarget(
            f"a funnel of condition {self.condition:g} holds at most {largest:g} of this target, "
            f"not {part:g}: it has main effects, such pairs as they outweigh, and nothing of a "
            "higher order. Give it that share or less, and the rest to another shape, as in "
            f"landscape={{'funnel': share, 'smooth': rest}}{straighter}"
        )

    def _bowls(
        self, shares: Mapping[Axes, float], variables: Variables, seed: int
    ) -> Iterator[Bowl]:
        """Random bowls within the shares. Those with an even spectrum come first."""
        if not _main_axes(shares):
            return
        for draw in range(_DRAWS):
            fitting = self._fitting(shares, variables, streams.derive(seed, "funnel", draw))
            yield from fitting.even_bowls(self.condition, self.bend)
        for draw in range(_SEARCHES if self._can_couple(fitting) else 0):
            fitting = self._fitting(shares, variables, streams.derive(seed, "funnel", draw))
            yield fitting.fullest_bowl(self.condition, balanced=draw % 2 == 1)

    def _can_couple(self, fitting: Fitting) -> bool:
        return len(fitting.pairs) > 0 and not self.bend

    def for_planting(self) -> Shape:
        return _PlantedFunnel(self.condition, self.groups, self.bend)

    def bowl(
        self, shares: Mapping[Axes, float], variables: Variables, key: int, at: Floats, even: bool
    ) -> Bowl:
        # Internal: a bowl that is least at the coordinates (n,). One whose spectrum need not be
        # even holds more of the pairs.
        fitting = self._fitting(shares, variables, key)
        offsets = list(map(Offset.moved, fitting.offsets, at[list(fitting.axes)].tolist()))
        fitting = Fitting(fitting.axes, offsets, shares, key)
        if even or not self._can_couple(fitting):
            return fitting.even_bowl(self.condition, self.bend)
        return fitting.coupled_bowl(self.condition)

    def _fitting(self, shares: Mapping[Axes, float], variables: Variables, key: int) -> Fitting:
        axes = _main_axes(shares)
        fitting = Fitting(axes, self._offsets(axes, variables, key, None), shares, key)
        if self.bend and not len(fitting.pairs):
            raise RfcError(
                "a funnel bends along pairs whose variables have main effects too, and the target "
                "has none: give it such pairs, or leave bend out"
            )
        return fitting

    def compose(
        self, axes: Axes, variables: Variables, seed: int, shared_seed: int, point: Floats | None
    ) -> Drawn:
        """A variance of 1, with eigenvalues in geometric steps and in a random order."""
        groups = self._places(axes, variables)
        if sum(math.comb(len(group), 2) for group in groups) > MAX_SUBSETS:
            raise RfcError(
                f"the funnel would couple more than {MAX_SUBSETS:,} pairs: give it smaller groups"
            )
        ranks = streams.permutation(streams.derive(seed, "spectrum"), len(axes))
        diagonal = np.geomspace(1, self.condition, len(axes))[ranks]
        pairs: list[tuple[int, int]] = []
        couplings: list[float] = []
        for group in groups if self.condition > 1 else ():
            turn = _rotation(streams.derive(seed, "rotation", group[0]), len(group))
            block = (turn * diagonal[group]) @ turn.T
            diagonal[group] = block.diagonal()
            pairs += combinations(group, 2)
            couplings += block[np.triu_indices(len(group), 1)].tolist()
        offsets, places = self._offsets(axes, variables, seed, point), np.array(pairs, np.int64)
        bowl = Bowl.quadratic(axes, offsets, diagonal, places.reshape(-1, 2), np.array(couplings))
        terms = (self._bent(bowl, groups, seed) if self.bend else bowl).terms()
        weight = math.fsum(variance for _, variance in terms) ** -0.5
        return Drawn([(weight, term) for term, _ in terms], bowl.minimum)

    def _bent(self, bowl: Bowl, groups: list[list[int]], seed: int) -> Bowl:
        """Within a group, each variable curves along the one before it."""
        links = np.array([link for group in groups for link in pairwise(group)])
        if not len(links):
            raise RfcError(
                "a funnel bends within its groups, and each has one variable: give larger groups, "
                "or leave bend out"
            )
        signs = np.sign(streams.uniforms(streams.derive(seed, "bends"), len(links)) - 0.5)
        return bowl.bent(links, self.bend * signs)

    def _places(self, axes: Axes, variables: Variables) -> list[list[int]]:
        """The groups, as places in `axes`."""
        if not isinstance(self.groups, Iterable):
            places, size = list(range(len(axes))), int(self.groups or len(axes))
            return [places[first : first + size] for first in places[::size]]
        free, groups = {axis: place for place, axis in enumerate(axes)}, []
        for group in self.groups:
            if not {*variables.axes(group)} <= free.keys():
                raise RfcError(
                    f"the funnel's group {label(group)} overlaps another, or lies outside the "
                    "funnel's variables: put each of those in one group at most. For groups that "
                    "overlap, add a Field with a funnel for each"
                )
            groups.append([free.pop(axis) for axis in variables.axes(group)])
        return groups

    def _offsets(
        self, axes: Axes, variables: Variables, key: int, point: Floats | None
    ) -> list[Offset]:
        """The offsets from a minimum at `point`, or at a random place not close to a bound."""
        offsets, measures = [], variables.measures(axes)
        draws = random_point(measures, streams.derive(key, "minimum"), self._planted).tolist()
        for axis, measure, u in zip(axes, measures, draws, strict=True):
            u = u if measure.levels else MARGIN + (1 - 2 * MARGIN) * u
            u = u if point is None else float(point[axis])
            offsets.append(Offset.drawn(measure, u, streams.derive(key, "levels", axis)))
        return offsets


class _PlantedFunnel(Funnel):
    """Its minimum is a point that fields can be planted on."""

    _planted = True


def _main_axes(shares: Mapping[Axes, float]) -> Axes:
    return tuple(subset[0] for subset, share in shares.items() if len(subset) == 1 and share)


def _rotation(key: int, size: int) -> Floats:
    """An orthogonal matrix from the uniform distribution."""
    from scipy.special import ndtri

    q, r = np.linalg.qr(ndtri(streams.uniforms(key, size * size)).reshape(size, size))
    return np.asarray(q * np.sign(r.diagonal()))
