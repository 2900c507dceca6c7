"""Joint distributions of dependent inputs, from which some inputs can be drawn given the others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.variables.copula import Copula, normal_scores


class Law(Protocol):
    """A joint distribution. It holds each point as a state, in whichever terms suit it."""

    @property
    def size(self) -> int:
        """The number n of inputs."""

    def draw(self, u: Floats) -> Floats:
        """States (N, n), from independent uniform numbers (N, n)."""

    def conditional(self, states: Floats, fresh: Floats, kept: Sequence[int]) -> Floats:
        """States that agree with `states` in the inputs `kept`, and take the rest from `fresh`."""

    def points(self, states: Floats) -> Floats:
        """The inputs' values (N, n)."""


@dataclass(frozen=True, eq=False)
class GaussianLaw:
    """Inputs under a Gaussian copula. The states are their normal scores."""

    copula: Copula
    from_scores: Callable[[Floats], Floats]

    @property
    def size(self) -> int:
        return self.copula.size

    def draw(self, u: Floats) -> Floats:
        return self.copula.correlated(normal_scores(u))

    def conditional(self, states: Floats, fresh: Floats, kept: Sequence[int]) -> Floats:
        return self.copula.conditional(states, fresh, kept)

    def points(self, states: Floats) -> Floats:
        return self.from_scores(states)

    @property
    def largest_block(self) -> int:
        return max(map(len, self.copula.blocks))

    @cached_property
    def _matrices(self) -> list[Floats]:
        return [self.copula.among(block) for block in self.copula.blocks]

    def walk(self, states: Floats, fresh: Floats, orders: Ints) -> Iterator[Floats]:
        """`conditional` with the first 1, 2, ..., n - 1 inputs of each row's order (N, n) kept.

        Keeping one more input moves the scores along a column of the Cholesky factor of its
        block's correlations, taken in that order.
        """
        count, n = states.shape
        rows, turns = np.arange(count)[:, None], np.argsort(orders, axis=1)
        moves = np.zeros((count, n, self.largest_block))
        moved = np.full((n, self.largest_block), n)  # a spare column pads the smaller blocks
        for block, matrix in zip(self.copula.blocks, self._matrices, strict=True):
            order = np.argsort(turns[:, block], axis=1)
            factor = np.linalg.cholesky(matrix[order[:, :, None], order[:, None, :]])
            gaps = (states[:, block] - fresh[:, block])[rows, order]
            steps = factor * np.linalg.solve(factor, gaps[:, :, None]).swapaxes(1, 2)
            place = np.argsort(order, axis=1)
            by_input = steps[rows[:, :, None], place[:, None, :], place[:, :, None]]
            moves[:, block, : len(block)] = by_input
            moved[block, : len(block)] = block
        current = np.column_stack([fresh, np.zeros(count)])
        for kept in orders.T[:-1]:
            current[rows, moved[kept]] += moves[rows[:, 0], kept]
            yield current[:, :n].copy()


@dataclass(frozen=True, eq=False)
class BlockLaw:
    """Blocks of inputs that are independent of each other. Only whole blocks can be kept."""

    size: int
    from_uniform: Callable[[Floats], Floats]

    def draw(self, u: Floats) -> Floats:
        return self.from_uniform(u)

    def conditional(self, states: Floats, fresh: Floats, kept: Sequence[int]) -> Floats:
        return np.where(np.isin(np.arange(self.size), kept), states, fresh)

    def points(self, states: Floats) -> Floats:
        return states
