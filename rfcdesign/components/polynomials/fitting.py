"""Bowls that hold a target's main effects, and as much of its pairs as they can."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rfcdesign.components.polynomials.bowl import Bowl, Offset
from rfcdesign.components.polynomials.hessians import conditioned, with_better_signs
from rfcdesign.components.shape import MARGIN
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.quadratic import least_quadratic
from rfcdesign.core.subsets import Axes

_USED = 0.99  # of a main effect's spare variance; the rest allows for the solver's tolerance
_CORE_SCALES = 1.0, 0.5, 0.25  # a smaller quadratic leaves more of the main effects to the quartics


@dataclass(frozen=True, eq=False)
class Fitting:
    """The `shares` that a bowl on `axes` may not exceed. `key` gives the signs of its pairs."""

    axes: Axes
    offsets: Sequence[Offset]
    shares: Mapping[Axes, float]
    key: int

    def even_bowls(self, condition: float, bend: float) -> Iterator[Bowl]:
        """Bowls that hold ever more, whose Hessian at the minimum has evenly spread eigenvalues.

        The first has no pairs but those of its quadratic. The others fill the pairs with quartics.
        """
        yield self._with_main_effects(self._core(condition, bend))
        for scale in _CORE_SCALES if len(self.pairs) else ():
            yield self.even_bowl(condition, bend, scale)

    def even_bowl(self, condition: float, bend: float, scale: float = 0.5) -> Bowl:
        """One with quartics in its pairs, beside a core of this share of the largest that fits."""
        bowl = self._core(condition, bend)
        if len(self.pairs):
            bowl = self._with_pairs(bowl.scaled(scale))
        return self._with_main_effects(self._fitted(bowl))

    def _core(self, condition: float, bend: float) -> Bowl:
        """The largest quadratic with an even spectrum that fits, turned or bent along pairs."""
        ranks = np.argsort(np.argsort(self._steepest, stable=True))
        spectrum = np.geomspace(1, condition, len(ranks))[ranks]
        separable = self._fitted(self._quadratic(spectrum, np.zeros(len(self.pairs))))
        return self._fitted(self._bent(separable, bend) if bend else self._turned(separable))

    def coupled_bowl(self, condition: float) -> Bowl:
        """A bowl whose quadratic holds the pairs, at the price of an uneven spectrum."""
        couplings = self._signs * self._convex_couplings
        return self._with_main_effects(self._conditioned(self._steepest, couplings, condition))

    def fullest_bowl(self, condition: float, balanced: bool) -> Bowl:
        """A `coupled_bowl` whose signs and minimum are chosen to hold as much as it can.

        Off the middle of the range, every pair adds to its variables' main effects. The quadratic
        is therefore fitted in the middle, and then moved back as far as the shares allow. The
        search for signs starts from random ones, or from `balanced` ones as in a form of rank 1.
        """
        centred = replace(self, offsets=[o if o.table else o.moved(0.5) for o in self.offsets])
        mirrors = np.sign([offset.minimum - 0.5 or 1 for offset in self.offsets])
        signs = mirrors[self.pairs].prod(axis=1)
        couplings = (signs if balanced else self._signs) * centred._convex_couplings
        form = with_better_signs(centred._steepest, self.pairs, couplings, condition)
        bowl = self._moved_back(centred._conditioned(*form, condition))
        return self._with_main_effects(self._fitted(bowl))

    def _conditioned(self, diagonal: Floats, couplings: Floats, condition: float) -> Bowl:
        bowl = self._quadratic(*conditioned(diagonal, self.pairs, couplings, condition))
        return self._fitted(bowl)

    def _moved_back(self, centred: Bowl) -> Bowl:
        """The quadratic with its minimum as near to that of `offsets` as the main effects allow.

        A move changes only the slope of each main effect's straight part, by twice H times it.
        """
        from scipy import sparse

        free = np.flatnonzero([not offset.table for offset in self.offsets])
        if not len(free):
            return centred
        spreads = self._spreads[:, 0]
        slopes = (centred.covariances[:, 0] * centred.factors).sum(axis=1) / spreads
        spare = np.maximum(self._main_shares - centred.main_variances, 0)
        steepest = np.sqrt(slopes**2 + _USED * spare / spreads)
        scales = np.sqrt(spreads / self._main_shares)
        changes = sparse.diags_array(-2 * scales) @ centred.form[:, free]
        bounds = sparse.eye_array(len(free))
        wanted = np.array([self.offsets[place].minimum - 0.5 for place in free.tolist()])
        rows = sparse.vstack([changes, -changes, bounds, -bounds])
        reach = np.full(2 * len(free), 0.5 - MARGIN)
        limits = np.r_[scales * (steepest - slopes), scales * (steepest + slopes), reach]
        moves = least_quadratic(bounds, -wanted, rows, limits)
        offsets = list(centred.offsets)
        for place, move in zip(free, moves.tolist(), strict=True):
            offsets[place] = offsets[place].moved(0.5 + move)
        return replace(centred, offsets=offsets)

    @cached_property
    def pairs(self) -> Ints:
        """The target's pairs among the axes, as places (P, 2)."""
        place = {axis: i for i, axis in enumerate(self.axes)}
        coupled = (u for u, share in self.shares.items() if len(u) == 2 and share)
        places = [[place[i], place[j]] for i, j in coupled if i in place and j in place]
        return np.array(places, np.int64).reshape(-1, 2)

    @cached_property
    def _main_shares(self) -> Floats:
        return np.array([self.shares[axis,] for axis in self.axes])

    @cached_property
    def _pair_shares(self) -> Floats:
        return np.array([self.shares[self.axes[i], self.axes[j]] for i, j in self.pairs.tolist()])

    @cached_property
    def _spreads(self) -> Floats:
        """The variances (m, 4) of the offsets' powers."""
        return np.array([offset.covariance.diagonal() for offset in self.offsets])

    @cached_property
    def _steepest(self) -> Floats:
        """The diagonal that would alone fill each main effect."""
        linear, square = self._spreads.T[:2]
        return np.asarray(np.sqrt(self._main_shares / np.maximum(square, linear / 100)))

    @cached_property
    def _couplings(self) -> Floats:
        """The size of the couplings that would alone fill each pair."""
        return np.asarray(np.sqrt(self._pair_shares / self._spreads[self.pairs, 0].prod(1)) / 2)

    @property
    def _convex_couplings(self) -> Floats:
        """A convex bowl's coupling is at most the geometric mean of its two diagonal entries."""
        means = np.sqrt(self._steepest[self.pairs].prod(axis=1))
        return np.asarray(np.minimum(self._couplings, means))

    @cached_property
    def _signs(self) -> Floats:
        return np.sign(streams.uniforms(streams.derive(self.key, "signs"), len(self.pairs)) - 0.5)

    def _quadratic(self, diagonal: Floats, couplings: Floats) -> Bowl:
        return Bowl.quadratic(self.axes, self.offsets, diagonal, self.pairs, couplings)

    def _fitted(self, bowl: Bowl) -> Bowl:
        """The largest multiple of the bowl that exceeds no share."""
        variances = np.r_[bowl.main_variances, bowl.pair_variances]
        used = (variances / np.r_[self._main_shares, self._pair_shares]).max()
        return bowl.scaled(1 / math.sqrt(used)) if used > 0 else bowl

    def _by_contrast(self, diagonal: Floats) -> Iterator[tuple[int, int, int]]:
        """Each pair's number, softer place and stiffer place. The most unlike come first."""
        ranks = np.argsort(np.argsort(diagonal, stable=True))[self.pairs]
        for number in np.argsort(-np.abs(ranks[:, 0] - ranks[:, 1]), stable=True).tolist():
            soft, stiff = self.pairs[number, ranks[number].argsort()].tolist()
            yield number, soft, stiff

    def _turned(self, separable: Bowl) -> Bowl:
        """Turned in the planes of pairs that share no variable, as far as their shares allow."""
        diagonal, couplings = separable.powers[:, 1].copy(), np.zeros(len(self.pairs))
        turned: set[int] = set()
        for number, soft, stiff in self._by_contrast(separable.powers[:, 1]):
            if turned.isdisjoint((soft, stiff)):
                turned.update((soft, stiff))
                half_gap = (diagonal[stiff] - diagonal[soft]) / 2
                couplings[number] = min(self._couplings[number], half_gap)
                moved = half_gap - math.sqrt(half_gap**2 - couplings[number] ** 2)
                diagonal[[soft, stiff]] += moved, -moved
        return self._quadratic(diagonal, self._signs * couplings)

    def _bent(self, separable: Bowl, bend: float) -> Bowl:
        """Each variable curves along its softest partner, if that is softer than itself."""
        links: dict[int, tuple[int, int]] = {}
        for number, soft, stiff in self._by_contrast(separable.powers[:, 1]):
            links.setdefault(stiff, (soft, number))
        places = np.array([(soft, stiff) for stiff, (soft, _) in links.items()])
        return separable.bent(places, bend * self._signs[[number for _, number in links.values()]])

    def _with_pairs(self, bowl: Bowl) -> Bowl:
        """Add the multiples of `(d_i +- d_j)^4` that bring each pair to its share.

        They are convex, and leave the Hessian at the minimum alone.
        """
        ridges = np.zeros(bowl.mixed.shape)
        ridges[:, 2, 0] = ridges[:, 0, 2] = 4 * self._signs
        ridges[:, 1, 1] = 6
        sizes = _filling(
            bowl.pair_covariances(ridges, ridges),
            bowl.pair_covariances(ridges, bowl.mixed),
            self._pair_shares - bowl.pair_variances,
        )
        powers = bowl.powers.copy()
        np.add.at(powers[:, 3], self.pairs, sizes[:, None])
        return replace(bowl, powers=powers, mixed=bowl.mixed + sizes[:, None, None] * ridges)

    def _with_main_effects(self, bowl: Bowl) -> Bowl:
        """Add the multiples of d^4 that bring each main effect to its share."""
        powers, quartic = bowl.powers.copy(), bowl.covariances[:, 3]
        lacking = self._main_shares - bowl.main_variances
        powers[:, 3] += _filling(quartic[:, 3], (quartic * bowl.factors).sum(axis=1), lacking)
        return replace(bowl, powers=powers)


def _filling(variance: Floats, covariance: Floats, lacking: Floats) -> Floats:
    """The multiple of a function that adds what is lacking to a sum's variance."""
    root = np.sqrt(covariance**2 + variance * np.maximum(lacking, 0))
    fillable = (lacking > 0) & (variance > 0)
    return np.asarray(np.divide(root - covariance, variance, 0 * root, where=fillable))
