"""Correlating funnels by where their minima lie, which leaves each a convex bowl.

Mixing would not do: a funnel that takes on a negative part of another has several minima. Two
bowls are correlated positively if their minima lie close, and negatively if they lie opposite.

Each response draws a direction, with one number per variable. Its minimum is a combination of that
direction and its partners', squashed to lie within some reach of the domain's centre. Least
squares finds the combinations, so the unknowns do not grow in number with the variables.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rfcdesign.components.polynomials.bowl import Bowl, Effects
from rfcdesign.components.polynomials.funnel import Funnel
from rfcdesign.components.shape import Recipe, Shape
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes
from rfcdesign.synthesis.systems.correlation import MET
from rfcdesign.variables.variables import Variables

# How far a minimum may lie from the centre, in ranges of a variable. The first that meets the
# correlations is taken. Past 0.5 the bowl's bottom can be outside the domain, which tilts it.
_REACHES = (0.4, 0.5, 1.0, 4.0, 64.0)
_STEPS = 60
_SHORTFALL_WEIGHT = 10  # a bowl that cannot hold its share is worse than a missed correlation


@dataclass(frozen=True)
class ResponseFunnel:
    """The funnel that is to hold `part` of a response with these `shares`."""

    shape: Funnel
    shares: Mapping[Axes, float]
    part: float

    @property
    def whole(self) -> bool:
        return self.part == 1


@dataclass(frozen=True)
class PlacedFunnel(Shape):
    """A funnel whose bowl is already chosen."""

    name = "funnel"
    rigid = True

    bowl: Bowl

    def recipes(
        self, shares: Mapping[Axes, float], part: float, variables: Variables, seed: int
    ) -> list[Recipe]:
        return self.bowl.recipes(part)


@dataclass(frozen=True)
class _Placement:
    """A bowl for each funnel, their correlations, and whether each can hold its part."""

    bowls: list[Bowl]
    correlation: Floats
    holds: bool

    def meets(self, wanted: Floats) -> bool:
        return self.holds and not (np.abs(self.correlation - wanted) > MET / 2).any()


def place_funnels(
    funnels: Mapping[int, ResponseFunnel], wanted: Floats, variables: Variables, seed: int
) -> dict[int, PlacedFunnel]:
    """Bowls for the responses, by number, whose funnels are to be correlated with each other.

    A response that is all funnel cannot be mixed, so its bowl must meet `wanted` exactly. For the
    others, and for free pairs, placing merely leaves less to the mixing, and is dropped if it
    cannot be done.
    """
    whole = [j for j, funnel in funnels.items() if funnel.whole]
    tries = (list(funnels), _implied(wanted), False), (whole, wanted, True)
    for members, aims, required in tries:
        paired = [j for j in members if not np.isnan(aims[j, members]).all()]
        if not paired:
            continue
        paired_aims = aims[np.ix_(paired, paired)]
        placed = [funnels[j] for j in paired]
        placement = _Placing(placed, paired_aims, variables, seed, _REACHES[0], even=True).solve()
        if not placement.meets(paired_aims):  # bowls with an uneven spectrum hold more pairs
            placement = _place(placed, paired_aims, variables, seed)
        if placement.meets(paired_aims) or (required and placement.holds):
            return dict(zip(paired, map(PlacedFunnel, placement.bowls), strict=True))
    return {}


def _implied(wanted: Floats) -> Floats:
    """A free pair with a common partner gets the product of its two correlations with that."""
    products = np.nan_to_num(wanted[:, None] * wanted[None])
    strongest = np.take_along_axis(products, np.abs(products).argmax(axis=2)[..., None], 2)[..., 0]
    np.fill_diagonal(strongest, 0)
    return np.where(np.isnan(wanted) & (strongest != 0), strongest, wanted)


def _place(
    funnels: Sequence[ResponseFunnel], wanted: Floats, variables: Variables, seed: int
) -> _Placement:
    """The bowls that come nearest to the correlations `wanted`, in which NaN leaves a pair free."""
    placements = []
    for reach in _REACHES:
        placements.append(_Placing(funnels, wanted, variables, seed, reach, even=False).solve())
        if placements[-1].meets(wanted):
            return placements[-1]
    return min(placements, key=lambda placed: np.nanmax(np.abs(placed.correlation - wanted)))


def correlation_range(
    pair: Sequence[ResponseFunnel], variables: Variables, seed: int
) -> tuple[float, float]:
    """About the least and the greatest correlation that two funnels reach, 0.01 to 0.02 inward."""

    def reached(aim: float) -> float:
        wanted = np.array([[np.nan, aim], [aim, np.nan]])
        return float(_place(pair, wanted, variables, seed).correlation[0, 1])

    return math.ceil(100 * reached(-1) + 1) / 100, math.floor(100 * reached(1) - 1) / 100


class _Placing:
    """The least-squares problem for one reach. Its unknowns combine the directions."""

    def __init__(
        self,
        funnels: Sequence[ResponseFunnel],
        wanted: Floats,
        variables: Variables,
        seed: int,
        reach: float,
        even: bool,
    ) -> None:
        self._funnels, self._wanted, self._variables = funnels, wanted, variables
        self._seed, self._reach, self._even = seed, reach, even
        count = len(funnels)
        draws = streams.uniforms(streams.derive(seed, "directions"), count * len(variables))
        # At the start, these put the minima at uniformly random places, as a lone funnel has it.
        self._directions = np.arctanh(2 * draws.reshape(count, -1) - 1) * _REACHES[0] / reach
        self._partners = ~np.isnan(wanted) | np.eye(count, dtype=bool)
        self._pairs = np.nonzero(np.triu(~np.isnan(wanted)))
        # A finite difference moves one bowl, and leaves the others as they were.
        self._bowl = lru_cache(2 * count + 2)(self._bowl_and_effects)

    def solve(self) -> _Placement:
        from scipy.optimize import least_squares

        start = np.eye(len(self._funnels))[self._partners]
        solution = least_squares(
            self._residuals,
            start,
            method="dogbox",
            xtol=1e-15,
            ftol=1e-4,
            gtol=1e-15,
            max_nfev=_STEPS,
        )
        bowls, correlation, shortfalls = self._at(solution.x)
        return _Placement(bowls, correlation, holds=bool(shortfalls.max() <= MET))

    def _residuals(self, unknowns: Floats) -> Floats:
        _, correlation, shortfalls = self._at(unknowns)
        return np.append((correlation - self._wanted)[self._pairs], _SHORTFALL_WEIGHT * shortfalls)

    def _at(self, unknowns: Floats) -> tuple[list[Bowl], Floats, Floats]:
        """The bowls, their correlations, and how much variance each lacks of its part."""
        combinations = np.zeros(self._partners.shape)
        combinations[self._partners] = unknowns
        built = [self._bowl(j, tuple(row)) for j, row in enumerate(combinations)]
        covariance = _covariance([effects for _, effects in built])
        variances = covariance.diagonal()
        shortfalls = np.maximum([funnel.part for funnel in self._funnels] - variances, 0)
        correlation = covariance / np.sqrt(np.maximum(np.outer(variances, variances), 1e-300))
        return [bowl for bowl, _ in built], correlation, shortfalls

    def _bowl_and_effects(self, j: int, combination: tuple[float, ...]) -> tuple[Bowl, Effects]:
        funnel = self._funnels[j]
        minimum = 0.5 + self._reach * np.tanh(np.array(combination) @ self._directions)
        # With one seed, all bowls give their pairs the same signs and categories the same order.
        bowl = funnel.shape.bowl(funnel.shares, self._variables, self._seed, minimum, self._even)
        return bowl, bowl.effects()


def _covariance(bowls: Sequence[Effects]) -> Floats:
    """Each bowl's effects go in one row, with zeros for the subsets that only others have."""
    zeros = {axes: 0 * effect for effects in bowls for axes, effect in effects.items()}
    rows = np.array([np.concatenate(list((zeros | effects).values())) for effects in bowls])
    return np.asarray(rows @ rows.T)
