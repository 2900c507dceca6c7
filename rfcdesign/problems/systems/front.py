"""The Pareto front of a system's objectives, and a bracket on its hypervolume.

The minimum of a weighted sum of the objectives is a Pareto point, and its bound is a half-space
that no point enters. The points found give the lower end, and the half-spaces the upper one.
"""

import heapq
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rfcdesign.core import progress, streams
from rfcdesign.core.arrays import Floats, Ints, frozen
from rfcdesign.core.errors import RfcError
from rfcdesign.problems.systems.definition import ConstrainedOptimum
from rfcdesign.problems.systems.optimum import find_constrained_optimum
from rfcdesign.problems.systems.search import Archive

_BEYOND = 0.1  # the reference point past the worst Pareto values, as a share of their range
_LEAST_WEIGHT = 1e-3  # so that a certified sum leaves no room in any objective
_GENERATIONS, _KEPT = 60, 500
_MOST_BRACKETED = 6  # objectives; past this the upper end is the box


@dataclass(frozen=True, eq=False)
class Front:
    """Feasible points of which none dominates another, by rising first objective.

    Attributes:
        x: The points (K, n).
        values: Their objectives (K, objectives).
        certified: Whether each is proved to be Pareto optimal (K,): a weighted sum of the
            objectives is least there, to 1e-9 standard deviations.
        ideal: The least value found of each objective.
        reference: The point from which hypervolumes are measured. It lies past the objectives'
            own minimisers by a tenth of their range.
        hypervolume: The hypervolume of these points, and one that no set of points can exceed.
    """

    x: Floats
    values: Floats
    certified: NDArray[np.bool_]
    ideal: Floats
    reference: Floats
    hypervolume: tuple[float, float]

    def __repr__(self) -> str:
        low, high = self.hypervolume
        counts = f"{len(self.x)} points, {self.certified.sum()} certified"
        return f"Front({counts}, hypervolume from {low:.6g} to {high:.6g})"


def find_front(archive: Archive, points: int, budget: int | None) -> Front:
    """From `points` weighted sums, each within `budget`, and a search between their minima."""
    system = archive.system
    columns = [list(system.responses).index(name) for name in system.objectives]
    deviations = system.deviations[columns]
    sums = _weighted_sums(archive, columns, points, budget)
    corners = np.array([optimum.values[columns] for _, optimum in sums[: len(columns)]])
    ideal, worst = corners.min(axis=0), corners.max(axis=0)
    reference = worst + _BEYOND * np.maximum(worst - ideal, deviations)

    archive.evolve(lambda: _spread(archive, columns), _GENERATIONS)
    kept = _spread(archive, columns)
    proved = [optimum for factors, optimum in sums if optimum.certified and factors.all()]
    x = np.array([*(optimum.x for optimum in proved), *archive.x[kept]])
    values = np.array([*(optimum.values for optimum in proved), *archive.values[kept]])[:, columns]
    certified = np.arange(len(x)) < len(proved)
    # A point that is better by less than the certificates' gap does not displace a certified one.
    best = _nondominated(values - 1e-8 * deviations * certified[:, None])

    volume = _area if len(columns) == 2 else hypervolume
    floors = [(factors, optimum.lower_bound) for factors, optimum in sums]
    return Front(
        x=frozen(x[best]),
        values=frozen(values[best]),
        certified=certified[best],
        ideal=frozen(np.minimum(ideal, values.min(axis=0))),
        reference=frozen(reference),
        hypervolume=(
            volume(values[best], reference),
            _upper_volume(floors, values[best], reference),
        ),
    )


def _weighted_sums(
    archive: Archive, columns: list[int], points: int, budget: int | None
) -> list[tuple[Floats, ConstrainedOptimum]]:
    """Factors on the objectives, each with its sum's minimum. The first take one objective each."""
    system, count = archive.system, len(columns)
    deviations = system.deviations[columns]
    sums: list[tuple[Floats, ConstrainedOptimum]] = []
    with progress.task("Finding the front", points) as advance:

        def solve(weights: Floats) -> Floats:
            """The standardised objectives at the minimum of their sum with these weights."""
            objective = np.zeros(len(system.responses))
            objective[columns] = factors = weights / weights.sum() / deviations
            # The search thins the archive that it is given, so it gets a copy.
            optimum = find_constrained_optimum(replace(archive), objective, budget, points)
            if not optimum.feasible:
                raise RfcError(
                    "no feasible point was found, so there is no front: widen the limits"
                )
            sums.append((factors, optimum))
            archive.add(optimum.x[None])
            advance(1)
            return np.asarray(optimum.values[columns] / deviations)

        for weights in np.eye(count):
            solve(weights)
        ends = [solve(weights) for weights in np.maximum(np.eye(count), _LEAST_WEIGHT)]
        gaps = [(0.0, 0, ends[0], ends[1])] if count == 2 else []
        while gaps and len(sums) < points:  # the widest gap first, at right angles to its chord
            _, _, left, right = heapq.heappop(gaps)
            weights = np.abs(right - left)[::-1]
            if weights.min() > 1e-6 and weights @ (left - (new := solve(weights))) > 1e-9:
                for k, (a, b) in enumerate([(left, new), (new, right)]):
                    heapq.heappush(gaps, (-np.abs(a - b).prod(), 2 * len(sums) + k, a, b))
        while count > 2 and len(sums) < points:  # at random, evenly over the simplex
            solve(-np.log(streams.uniforms(streams.derive(len(sums), "weights"), count)))
    return sums


def _nondominated(values: Floats) -> Ints:
    """The rows that no other dominates, each value once, by rising first column."""
    order = np.lexsort(values.T[::-1])
    if values.shape[1] == 2:
        second = values[order, 1]
        return order[np.r_[True, second[1:] < np.minimum.accumulate(second)[:-1]]]
    kept = []
    while len(order):
        kept.append(order[0])
        order = order[(values[order] < values[order[0]]).any(axis=1)]
    return np.array(kept)


def _spread(archive: Archive, columns: list[int]) -> Ints:
    """The feasible points that none dominates, thinned to even steps along them."""
    feasible = np.flatnonzero(archive.system.violation(archive.values) == 0)
    best = feasible[_nondominated(archive.values[feasible][:, columns])]
    steps = np.abs(np.diff(archive.values[best] / archive.system.deviations, axis=0))[:, columns]
    way = np.r_[0, np.cumsum(steps.sum(axis=1))]
    return best[np.unique(np.floor(way / (way[-1] or 1) * _KEPT), return_index=True)[1]]


def hypervolume(points: ArrayLike, reference: ArrayLike) -> float:
    """The volume that the points (K, objectives) dominate, up to the reference point."""
    try:
        import moocore
    except ImportError:
        raise RfcError("this hypervolume needs moocore: install the extra 'pymoo'") from None
    given = np.asarray(points, dtype=float)
    inside = given[(given < np.asarray(reference)).all(axis=1)]
    if given.shape[1] > 3 and len(inside):
        inside = moocore.filter_dominated(inside)
    return float(moocore.hypervolume(inside, ref=np.array(reference))) if len(inside) else 0.0


def _area(values: Floats, reference: Floats) -> float:
    """The hypervolume of two objectives, so that their front needs no optional library."""
    values = values[(values < reference).all(axis=1)]
    first, second = values[_nondominated(values)].T if len(values) else values.T
    return float(np.diff(first, append=reference[0]) @ (reference[1] - second))


def _upper_volume(floors: list[tuple[Floats, float]], values: Floats, reference: Floats) -> float:
    """The volume below the reference point and within all the half-spaces `factors @ y >= floor`.

    The first of them bound one objective each.
    """
    from scipy.spatial import ConvexHull, HalfspaceIntersection

    count = len(reference)
    sides = reference - [floor / factors.sum() for factors, floor in floors[:count]]
    if count > _MOST_BRACKETED or not np.isfinite(sides).all():
        return float(sides.prod())
    # In units of the box, measured back from the reference point.
    planes = [np.r_[f * sides, floor - f @ reference] for f, floor in floors if floor > -np.inf]
    planes += [np.r_[-axis, 0.0] for axis in np.eye(count)]
    within = (reference - values) / sides
    corners = HalfspaceIntersection(np.array(planes), within[within.min(axis=1).argmax()] / 2)
    return float(
        ConvexHull(corners.intersections, qhull_options="QJ").volume * sides.prod() * (1 + 1e-8)
    )
