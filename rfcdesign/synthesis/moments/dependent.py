"""The exact moments of components whose inputs have a Gaussian copula.

`Var E[f | z_u]` is a quadratic form in the components' weights, and so is each index. A pair of
components adds to the indices of only those inputs that are linked to both.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.components.plane_waves import PlaneWaves
from rfcdesign.components.scores.coalitions import Coalitions, linked_axes
from rfcdesign.components.scores.covariances import conditional_covariances
from rfcdesign.core import progress
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices import Indices
from rfcdesign.core.limits import MAX_COMPONENT_PAIRS, MAX_LINKED, MAX_WAVE_PRODUCTS
from rfcdesign.core.subsets import Axes, label
from rfcdesign.synthesis.moments.exact import Pair
from rfcdesign.variables.copula import Copula
from rfcdesign.variables.variables import Variables

_ROUNDING = 1e-10  # the most that it may cost an index
_SIMPLER = "use fewer interactions or lower orders, or set weak correlations to 0"


@dataclass(frozen=True, eq=False)
class DependentMoments:
    """Entry e adds `w[left[e]] * w[right[e]]` times its values to the indices of `axis[e]`.

    The values `first`, `total` and `shapley` are not yet divided by the variance. `reaches` are the
    sums of the sizes of each component's waves.
    """

    axis: Ints
    left: Ints
    right: Ints
    first: Floats
    total: Floats
    shapley: Floats
    means: Floats
    reaches: Floats

    def variances(self, count: int) -> Floats:
        """The variance of each component, which is the sum of its Shapley effects."""
        alone = self.left == self.right
        return np.bincount(self.left[alone], self.shapley[alone], count).astype(float)

    def indices(self, weights: Floats, names: Sequence[str]) -> tuple[Indices, float, float]:
        """The indices, mean and variance of the weighted sum."""
        products = weights[self.left] * weights[self.right]
        variance = float(products @ self.shapley)
        if not np.finfo(float).eps * np.sum((weights * self.reaches) ** 2) < _ROUNDING * variance:
            raise RfcError(
                "the waves are so long that they nearly cancel, and their Shapley effects would be "
                "lost to rounding: give Smooth a shorter length"
            )
        first, total, shapley = (
            np.bincount(self.axis, products * values, len(names)).clip(0) / variance
            for values in (self.first, self.total, self.shapley)
        )
        indices = Indices(names, {}, first=first, total=total, shapley=shapley)
        return indices, float(weights @ self.means), variance


def dependent_moments(components: Sequence[Component], variables: Variables) -> DependentMoments:
    """The moments of pure components that are sums of plane waves."""
    copula = variables.copula
    assert copula is not None
    linked = [_linked(component.axes, copula, variables) for component in components]
    groups = _pairs_by_players(components, linked, copula)
    waves, work = _affordable_waves(components, groups)
    phase_variances = [sum_.phase_variances(copula) for sum_ in waves]
    entries: list[tuple[np.ndarray, ...]] = []
    with progress.task("Integrating", sum(work.values())) as advance:
        for players, pairs in groups.items():
            entries += _entries(players, np.array(pairs), waves, phase_variances, copula)
            advance(work[players])
    means = np.array([sum_.mean(copula) for sum_ in waves])
    reaches = np.array([np.abs(sum_.coefficients).sum() for sum_ in waves])
    axis, left, right, first, total, shapley = map(np.concatenate, zip(*entries, strict=True))
    return DependentMoments(axis, left, right, first, total, shapley, means, reaches)


def _linked(axes: Axes, copula: Copula, variables: Variables) -> Axes:
    linked = linked_axes(axes, copula)
    if len(linked) > MAX_LINKED:
        raise RfcError(
            f"the term of {label(variables.named(axes))} and the copula link {len(linked)} inputs "
            f"into one block, and exact Shapley effects have a limit of {MAX_LINKED}: set weak "
            "correlations to 0, and keep interactions within the copula's blocks"
        )
    return linked


def _pairs_by_players(
    components: Sequence[Component], linked: Sequence[Axes], copula: Copula
) -> dict[Axes, list[Pair]]:
    """The pairs k <= l that can have a covariance, by the inputs that are linked to both.

    A pure component averages to zero along an input that is independent of all others. So it has
    no covariance with a component that lacks that input.
    """
    touching: dict[tuple[Axes, int], list[int]] = defaultdict(list)
    for k, component in enumerate(components):
        blocks = [copula.block_of[axis] for axis in component.axes]
        independent = tuple(block[0] for block in blocks if len(block) == 1)
        for leader in {block[0] for block in blocks}:
            touching[independent, leader].append(k)
    if sum(len(members) ** 2 for members in touching.values()) > 2 * MAX_COMPONENT_PAIRS:
        raise RfcError(f"more than {MAX_COMPONENT_PAIRS:,} pairs of terms are linked: {_SIMPLER}")
    pairs = {
        pair for members in touching.values() for pair in combinations_with_replacement(members, 2)
    }
    groups: dict[Axes, list[Pair]] = defaultdict(list)
    for k, other in sorted(pairs):
        groups[tuple(sorted({*linked[k]} & {*linked[other]}))].append((k, other))
    return groups


def _affordable_waves(
    components: Sequence[Component], groups: dict[Axes, list[Pair]]
) -> tuple[list[PlaneWaves], dict[Axes, int]]:
    """Each component's waves, and each group's work: its pairs of waves times its subsets."""
    waves = cache(lambda k: components[k].plane_waves())
    work, total = dict.fromkeys(groups, 0), 0
    for players, pairs in groups.items():
        for k, other in pairs:
            products = len(waves(k).coefficients) * len(waves(other).coefficients) << len(players)
            products //= 2 if k == other else 1
            work[players] += products
            total += products
            if total > MAX_WAVE_PRODUCTS:
                raise RfcError(
                    f"exact Shapley effects would take more than the limit of "
                    f"{MAX_WAVE_PRODUCTS:.1e} products of waves, which double with each of a "
                    f"block's {len(players)} linked inputs: {_SIMPLER}"
                )
    return [waves(k) for k in range(len(components))], work


def _entries(
    players: Axes,
    pairs: Ints,
    waves: Sequence[PlaneWaves],
    phase_variances: Sequence[Floats],
    copula: Copula,
) -> Iterator[tuple[np.ndarray, ...]]:
    """The arrays of `DependentMoments` for pairs that share their linked inputs, in pieces."""
    coalitions = Coalitions(copula.among(players))
    members, places = np.unique(pairs, return_inverse=True)
    pieces = conditional_covariances(
        coalitions,
        [waves[k].along(players) for k in members],
        [waves[k].coefficients for k in members],
        [phase_variances[k] for k in members],
        places.reshape(pairs.shape),
    )
    alone, everyone = 1 << np.arange(len(players)), coalitions.count - 1
    done = 0
    for covariances in pieces:
        left, right = pairs[done : done + len(covariances)].T
        done += len(covariances)
        covariances[left != right] *= 2  # for the pair in the other order
        yield (
            np.tile(players, len(left)),
            left.repeat(len(players)),
            right.repeat(len(players)),
            covariances[:, alone].ravel(),
            (covariances[:, [everyone]] - covariances[:, everyone - alone]).ravel(),
            (covariances @ coalitions.shapley).ravel(),
        )
