"""The funnel shape: a convex bowl with given indices, or with a given geometry."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import ClassVar

import numpy as np

from rfcdesign.components.polynomials.bowl import Bowl, Offset
from rfcdesign.components.shape import MARGIN, Drawn, Recipe, Shape, random_point
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.errors import RfcError, UnreachableTarget, finite_number, whole_number
from rfcdesign.core.limits import MAX_FUNNEL_GROUP, MAX_SUBSETS
from rfcdesign.core.subsets import Axes, Subset, connected, label, names_in
from rfcdesign.variables.variables import Variables

_MOST_CONDITION = 1e6
_DRAWS = 20
_SLACK = 1e-12


@dataclass(frozen=True)
class Funnel(Shape):
    """A convex bowl, with one local minimum at a random place.

    In `design` it holds main effects, and as much of the target's pairs as convexity allows. In
    `compose` it is a quadratic that is turned at random, and its indices follow from that.

    Args:
        condition: The condition number of its Hessian at the minimum, from 1 to 1e6, with each
            variable's range taken as 1.
        groups: For `compose`: the subsets of variables within which it is turned, or their size.
            1 leaves it separable. By default it is turned in all its variables together.

    Examples:
        >>> import rfcdesign as rfc
        >>> target = rfc.Target.chain(10, main=0.97)
        >>> rfc.design(target, landscape=rfc.Funnel(condition=1e4)).optimum().certified
        True
        >>> rfc.compose(rfc.Funnel(condition=100, groups=2), variables=4).groups
        (('x1', 'x2'), ('x3', 'x4'))
    """

    name = "funnel"
    rigid = True
    _planted: ClassVar[bool] = False

    condition: float = 100.0
    groups: int | Iterable[Subset] | None = None

    def __post_init__(self) -> None:
        if not 1 <= finite_number("condition", self.condition) <= _MOST_CONDITION:
            raise RfcError(f"condition is {self.condition!r}: give a number from 1 to 1e6")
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
        largest = 0.0
        for draw in range(_DRAWS if _main_axes(shares) else 0):
            bowl = self.bowl(shares, variables, streams.derive(seed, "funnel", draw))
            if bowl.variance >= part - _SLACK:
                return bowl.recipes(part)
            largest = max(largest, bowl.variance)
        raise UnreachableTarget(
            f"a funnel of condition {self.condition:g} holds at most "
            f"{math.floor(largest * 1000 + 1e-6) / 1000:g} of this target, not {part:g}: it has "
            "main effects, and only such pairs as leave it convex. Give it that share or less, and "
            "the rest to another shape, as in landscape={'funnel': share, 'smooth': rest}"
        )

    def for_planting(self) -> Shape:
        return _PlantedFunnel(self.condition, self.groups)

    def bowl(
        self,
        shares: Mapping[Axes, float],
        variables: Variables,
        key: int,
        minimum: Floats | None = None,
    ) -> Bowl:
        # Internal: a bowl that holds as much of the shares as it can. Its minimum is random, or
        # at the given coordinates (n,).
        axes = _main_axes(shares)
        offsets = self._offsets(axes, variables, key, None)
        if minimum is not None:
            offsets = list(map(Offset.moved, offsets, minimum[list(axes)].tolist()))
        return _fill_main_effects(self._fitted(axes, offsets, shares, key), shares)

    def _fitted(
        self, axes: Axes, offsets: list[Offset], shares: Mapping[Axes, float], key: int
    ) -> Bowl:
        """A quadratic bowl of the condition, with as much of the target's pairs as fits."""
        place = {axis: i for i, axis in enumerate(axes)}
        coupled = [
            u for u, share in shares.items() if len(u) == 2 and share and {*u} <= place.keys()
        ]
        pairs = np.array([[place[axis] for axis in u] for u in coupled], np.int64).reshape(-1, 2)
        spread = np.array([offset.covariance.diagonal() for offset in offsets])
        mains = np.array([shares[axis,] for axis in axes])
        # `steepest` is the diagonal that would alone fill each main effect. A convex bowl's
        # coupling is at most the geometric mean of its two diagonal entries.
        steepest = np.sqrt(mains / np.maximum(spread[:, 1], spread[:, 0] / 100))
        wanted = np.sqrt([shares[u] for u in coupled] / spread[pairs, 0].prod(axis=1)) / 2
        signs = np.sign(streams.uniforms(streams.derive(key, "signs"), len(pairs)) - 0.5)
        couplings = signs * np.minimum(wanted, np.sqrt(steepest[pairs].prod(axis=1)))
        diagonal, top = _singular_diagonal(steepest, pairs, couplings, self.condition)
        # Raising all eigenvalues from [0, top] to [top, condition * top] sets the condition.
        scale = self.condition - 1
        bowl = Bowl(axes, offsets, scale * diagonal + top, pairs, scale * couplings, 0 * diagonal)
        fits = np.sqrt(mains / np.maximum(bowl.main_variances, 1e-300)).min()
        fits = min(fits, 1 / scale) if len(pairs) and scale else fits
        return replace(bowl, diagonal=fits * bowl.diagonal, couplings=fits * bowl.couplings)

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
        bowl = Bowl(
            axes, offsets, diagonal, places.reshape(-1, 2), np.array(couplings), 0 * diagonal
        )
        terms = bowl.terms()
        weight = math.fsum(variance for _, variance in terms) ** -0.5
        return Drawn([(weight, term) for term, _ in terms], bowl.minimum)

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
                    "funnel's variables: put each of those in one group at most"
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


def _singular_diagonal(
    steepest: Floats, pairs: Ints, couplings: Floats, condition: float
) -> tuple[Floats, float]:
    """A diagonal that makes the Hessian just convex, and the Hessian's largest eigenvalue.

    Each group of coupled variables gets a least eigenvalue of 0. The variables without a partner
    get entries that rise to the largest eigenvalue, in the order of `steepest`.
    """
    diagonal, top = np.zeros(len(steepest)), 0.0
    groups = connected(len(steepest), list(map(tuple, pairs.tolist())))
    owner = np.empty(len(steepest), np.int64)
    for number, members in enumerate(groups):
        owner[list(members)] = number
    for number, group in enumerate(map(np.array, groups)):
        if len(group) > MAX_FUNNEL_GROUP:
            raise RfcError(
                f"the target's pairs join {len(group):,} variables, and a funnel's limit is "
                f"{MAX_FUNNEL_GROUP:,}: use another shape, or smaller groups"
            )
        if len(group) > 1:
            in_group, root = owner[pairs[:, 0]] == number, np.sqrt(steepest[group])
            block = np.zeros((len(group), len(group)))
            block[*group.searchsorted(pairs[in_group]).T] = couplings[in_group]
            block += block.T
            diagonal[group] = -np.linalg.eigvalsh(block / np.outer(root, root))[0] * root**2
            top = max(top, float(np.linalg.eigvalsh(block + np.diag(diagonal[group]))[-1]))
    lone = sorted((group[0] for group in groups if len(group) == 1), key=steepest.__getitem__)
    steps = np.geomspace(1, condition, len(lone) + bool(top))[: len(lone)]
    diagonal[lone] = (top or 1.0) * (steps - 1) / ((condition - 1) or 1.0)
    return diagonal, top or 1.0


def _fill_main_effects(bowl: Bowl, shares: Mapping[Axes, float]) -> Bowl:
    """Add the quartics that bring each main effect to its share. They leave the Hessian alone."""
    lacking = np.maximum([shares[axis,] for axis in bowl.axes] - bowl.main_variances, 0.0)
    a, b = bowl.covariances[:, 2, 2], (bowl.covariances[:, 2] * bowl.factors).sum(axis=1)
    return replace(bowl, quartics=np.where(lacking > 0, (np.sqrt(b * b + a * lacking) - b) / a, 0))


def _rotation(key: int, size: int) -> Floats:
    """An orthogonal matrix from the uniform distribution."""
    from scipy.special import ndtri

    q, r = np.linalg.qr(ndtri(streams.uniforms(key, size * size)).reshape(size, size))
    return np.asarray(q * np.sign(r.diagonal()))
