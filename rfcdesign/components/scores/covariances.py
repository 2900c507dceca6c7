"""The covariances of the conditional means of sums of plane waves, for every subset at once.

Let two waves have phases with the variances p and q, of whose covariance the scores z_u explain
g. With the coefficients c and e, the product of their conditional means has the mean

    (Re(c conj(e)) exp(g) + Re(c e) exp(-g)) exp(-(p + q) / 2) / 2
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rfcdesign.components.kernels.elementary import exp2
from rfcdesign.components.kernels.intrinsics import fma, moved, pointer, release
from rfcdesign.components.scores.coalitions import Coalitions
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.compiled import compiled

_BLOCK_SIZE = 2**20  # covariances at a time
_LOG2_E = 1 / math.log(2)


def conditional_covariances(
    coalitions: Coalitions,
    frequencies: Sequence[Floats],
    coefficients: Sequence[Any],
    phase_variances: Sequence[Floats],
    pairs: Ints,
) -> Iterator[Floats]:
    """`Cov(E[f_k | z_u], E[f_l | z_u])` for the pairs (k, l) and all u, in blocks of rows.

    The sequences have an entry for each sum of waves f_k. Its frequencies are those along the
    members of the `coalitions`, which must be all that both sums of a pair depend on. Its phases'
    variances are over all its axes.
    """
    starts = np.cumsum([0, *map(len, coefficients)])
    loadings = coalitions.loadings(np.concatenate(frequencies) * math.sqrt(_LOG2_E))
    dampings = np.concatenate(phase_variances) * (_LOG2_E / 2)
    waves = loadings, np.concatenate(coefficients), dampings, starts
    step = max(1, _BLOCK_SIZE // coalitions.count)
    for first in range(0, len(pairs), step):
        products = _mean_products(*waves, pairs[first : first + step])
        yield products - products[:, :1]


@compiled
def _mean_products(
    loadings: Floats, coefficients: Any, dampings: Floats, starts: Ints, pairs: Ints
) -> Floats:
    """The formula above in powers of 2, summed over the waves of each pair."""
    count = loadings.shape[1]
    products, space = np.zeros((len(pairs), count)), np.zeros(count)
    explained = pointer(space)
    for row in range(len(pairs)):
        left, right = pairs[row, 0], pairs[row, 1]
        sums = moved(pointer(products), row * count)
        for k in range(starts[left], starts[left + 1]):
            for m in range(k if left == right else starts[right], starts[right + 1]):
                half = 1
                while half < count:  # as in `Coalitions.accumulated`
                    one = moved(pointer(loadings), k * count + half)
                    other = moved(pointer(loadings), m * count + half)
                    longer = moved(explained, half)
                    for u in range(half):
                        longer[u] = fma(one[u], other[u], explained[u])
                    half *= 2
                factor = 1.0 if left == right and k != m else 0.5  # (m, k) is the same again
                alike = factor * (coefficients[k] * coefficients[m].conjugate()).real
                opposed = factor * (coefficients[k] * coefficients[m]).real
                damping = dampings[k] + dampings[m]
                for u in range(count):
                    g = explained[u]
                    sums[u] += fma(alike, exp2(g - damping), opposed * exp2(-g - damping))
    release(space)
    release(loadings)
    return products
