"""The Walsh-Hadamard transform of a function's values on all the mixes of A and B."""

from collections.abc import Callable

import numpy as np

from rfcdesign.core.arrays import Floats


def walsh(function: Callable[[Floats], Floats], a: Floats, b: Floats) -> Floats:
    """The transform (2^q, N) of a function's values on all the mixes of the q columns of A and B.

    Bit i of the row number says whether column i is in the subset. For the terms f_u of eq. 5,
    `E[W_v^2]` is the sum of `2^-|u| Var(f_u)` over the supersets u of v.
    """
    order = a.shape[1]
    values = np.empty((2**order, len(a)))
    mixed = a.copy()
    for step in range(2**order):  # in Gray code, so that each step changes one column
        mix = step ^ (step >> 1)
        if step:
            column = (step & -step).bit_length() - 1
            mixed[:, column] = (b if mix >> column & 1 else a)[:, column]
        values[mix] = function(mixed)
    for column in range(order):
        pairs = values.reshape(-1, 2, 2**column * len(a))
        difference = pairs[:, 0] - pairs[:, 1]
        pairs[:, 0] += pairs[:, 1]
        pairs[:, 1] = difference
    values *= 0.5**order
    return values


def from_walsh(powers: Floats) -> Floats:
    """The covariance of each subset from `E[W_v W_v']`, by Moebius inversion along axis 0."""
    terms = powers.copy()
    for column in range(len(terms).bit_length() - 1):
        pairs = terms.reshape(-1, 2, 2**column, *powers.shape[1:])
        pairs[:, 0] -= pairs[:, 1]
        pairs[:, 1] *= 2
    return terms
