"""The conditional Shapley values of sums of plane waves, point by point.

A subset u is worth `E[f | z_u]`. Given z_u, a wave's phase is normal, so the wave's mean is its
value at the phase's mean, damped by `exp(-variance / 2)`.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from rfcdesign.components.plane_waves import PlaneWaves
from rfcdesign.components.scores.coalitions import Coalitions, linked_axes
from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.copula import Copula

_BLOCK_SIZE = 2**20  # worths at a time


def conditional_shapley(
    terms: Sequence[tuple[float, PlaneWaves]], copula: Copula, scores: Floats
) -> Floats:
    """The Shapley values (N, n) of a weighted sum at the normal scores (N, n)."""
    by_players: dict[Axes, list[tuple[float, PlaneWaves]]] = defaultdict(list)
    for weight, waves in terms:
        by_players[linked_axes(waves.axes, copula)].append((weight, waves))
    values = np.zeros(scores.shape)
    for players, linked in by_players.items():
        coalitions = Coalitions(copula.among(players))
        frequencies = np.concatenate([waves.along(players) for _, waves in linked])
        coefficients = np.concatenate([weight * waves.coefficients for weight, waves in linked])
        step = max(1, _BLOCK_SIZE // coalitions.count)
        for first in range(0, len(scores), step):
            rows = slice(first, first + step)
            worths = _conditional_means(
                coalitions, frequencies, coefficients, scores[rows, players]
            )
            values[rows, players] += worths @ coalitions.shapley
    return values


def _conditional_means(
    coalitions: Coalitions, frequencies: Floats, coefficients: Any, scores: Floats
) -> Floats:
    """The mean (N, 2^b) of the waves' sum, given each subset of the scores (N, b)."""
    means = np.zeros((len(scores), coalitions.count))
    for frequency, coefficient in zip(frequencies, coefficients, strict=True):
        loadings = coalitions.loadings(frequency)
        explained = coalitions.accumulated(loadings**2)
        regressions = coalitions.accumulated(loadings * coalitions.innovations)
        sizes = abs(coefficient) * np.exp((explained - explained[-1]) / 2)
        means += sizes * np.cos(scores @ regressions + np.angle(coefficient))
    return means
