"""Designs of experiments: points that fill the space of the variables, or the gaps of others."""

import numpy as np

from rfcdesign.core import progress, streams
from rfcdesign.core.arrays import Floats
from rfcdesign.sensitivity.runs import close_pairs
from rfcdesign.sensitivity.runs.cleaning import LEAST_RUNS
from rfcdesign.sensitivity.runs.dependence import DependenceTest
from rfcdesign.sensitivity.runs.distributions import categorical_axes
from rfcdesign.variables.variables import Variables

_CANDIDATES_PER_POINT = 4
_LEAST_CANDIDATES = 1024


def new_design(variables: Variables, size: int, seed: int, paired: bool) -> Floats:
    """A Latin hypercube (size, n). If `paired`, its last points are close partners of others.

    About one design in a hundred has a significant correlation by chance, and is drawn anew.
    """
    from scipy.stats import qmc

    rng = streams.generator(seed, "chaos design")
    engine = qmc.LatinHypercube(len(variables), rng=rng)
    no_points = np.zeros((0, len(variables)))
    pairs = close_pairs.affordable_pairs(variables, size, no_points) if paired else 0
    while True:
        unit = engine.random(size - pairs)
        unit = np.vstack([unit, close_pairs.partners(variables, unit, pairs, rng)])
        x = variables.from_unit(unit)
        if size < LEAST_RUNS or not DependenceTest(x, categorical_axes(variables)).related_pairs():
            return variables.from_independent(unit)


def extension(variables: Variables, earlier: Floats, size: int, seed: int) -> Floats:
    """Points (size, n) in the gaps of the `earlier` ones, with the close pairs that those lack.

    Each is the one among random candidates that lowers the wrap-around discrepancy most. Taking
    the farthest candidate instead would crowd the faces, and so change the inputs' distributions.
    """
    from scipy.stats import qmc

    rng = streams.generator(seed, "extension", len(earlier))
    pairs = close_pairs.affordable_pairs(variables, size, earlier)
    count = max(_LEAST_CANDIDATES, _CANDIDATES_PER_POINT * size)
    candidates = qmc.LatinHypercube(len(variables), rng=rng).random(count)
    points, crowding = list(variables.to_unit(earlier)), np.zeros(count)
    total = len(earlier) + size - pairs
    with progress.task("Filling the gaps", total) as advance:
        for place in range(total):
            if place == len(points):
                emptiest = crowding.argmin()
                points.append(candidates[emptiest])
                crowding[emptiest] = np.inf
            gaps = np.abs(candidates - points[place])
            crowding += (1.5 - gaps * (1 - gaps)).prod(axis=1)
            advance(1)
    unit = np.array(points)
    unit = np.vstack([unit, close_pairs.partners(variables, unit, pairs, rng)])
    return variables.from_unit(unit[len(earlier) :])
