"""Every subset of some correlated scores, for the sums that Shapley's formula takes over them.

A subset's number has bit j set if it holds member j. An array over the subsets has them on its
last axis, in that order.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.copula import Copula


def linked_axes(axes: Axes, copula: Copula) -> Axes:
    """These inputs, and all that are in a block of the copula with one of them."""
    return tuple(sorted({member for axis in axes for member in copula.block_of[axis]}))


@dataclass(frozen=True, eq=False)
class Coalitions:
    """The subsets of b scores, whose correlation matrix is `matrix`."""

    matrix: Floats

    @property
    def count(self) -> int:
        return 1 << len(self.matrix)

    @cached_property
    def innovations(self) -> Floats:
        """Shape (b, 2^b). `z @ innovations` is what each subset's last member adds to its others.

        That is the member's residual from its regression on them, scaled to a variance of 1. The
        innovations of a subset and of those that it starts with are therefore independent, and
        together say all that the subset does. This is Gram and Schmidt's process for all subsets.
        """
        size = len(self.matrix)
        residuals = np.eye(size)[None]  # per subset so far, of each member that is yet to come
        innovations = [np.zeros((1, size))]
        for _ in range(size):
            last, later = residuals[:, 0], residuals[:, 1:]
            last = last / np.sqrt((last @ self.matrix * last).sum(axis=1, keepdims=True))
            shared = later @ (last @ self.matrix)[:, :, None]
            residuals = np.concatenate([later, later - shared * last[:, None]])
            innovations.append(last)
        return np.concatenate(innovations).T

    def loadings(self, frequencies: Floats) -> Floats:
        """The covariances (waves, 2^b) of the phases `frequencies @ z` with the innovations."""
        return np.ascontiguousarray(frequencies @ self.matrix @ self.innovations)

    def accumulated(self, steps: Floats) -> Floats:
        """For each subset, the sum of `steps` over itself and the subsets that it starts with."""
        sums = steps.copy()
        for member in range(len(self.matrix)):
            sums[..., 1 << member : 2 << member] += sums[..., : 1 << member]
        return sums

    @cached_property
    def shapley(self) -> Floats:
        """Shape (2^b, b). `worth @ shapley` are the Shapley values of a game."""
        from scipy.special import comb

        size = len(self.matrix)
        holds = np.arange(self.count)[:, None] >> np.arange(size) & 1
        others = holds.sum(axis=1, keepdims=True) - holds
        return np.asarray((2 * holds - 1) / (size * comb(size - 1, others)))
