"""Products of the inputs' polynomials, and the search for those that follow a residual."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np

from rfcdesign.core.arrays import Floats, Ints

Term = tuple[tuple[int, int], ...]  # its factors as (axis, degree), by axis; () is the constant

_LARGEST = 64  # terms whose neighbours are candidates


class Factors:
    """Each input's polynomials at N points. `by_axis[d]` has shape (degrees + 1, N).

    A term's grade is the sum of its degrees, in which any function of an `unordered` axis counts 1.
    """

    def __init__(self, by_axis: Sequence[Floats], unordered: Collection[int] = ()) -> None:
        self.by_axis, self.unordered = by_axis, unordered

    @cached_property
    def listed(self) -> list[tuple[int, int]]:
        """Every factor but the constants, as (axis, degree)."""
        return [
            (d, degree) for d, rows in enumerate(self.by_axis) for degree in range(1, len(rows))
        ]

    @cached_property
    def grades(self) -> Ints:
        """Of each factor in `listed`."""
        return np.array([self.grade([factor]) for factor in self.listed], dtype=int)

    def at(self, points: np.ndarray | slice) -> "Factors":
        """The same at some of the points."""
        return Factors([rows[:, points] for rows in self.by_axis], self.unordered)

    def grade(self, term: Iterable[tuple[int, int]]) -> int:
        return sum(1 if axis in self.unordered else degree for axis, degree in term)

    def values(self, terms: Sequence[Term]) -> Floats:
        """Shape (terms, N)."""
        values = np.ones((len(terms), self.by_axis[0].shape[1]))
        for row, term in zip(values, terms, strict=True):
            for axis, degree in term:
                row *= self.by_axis[axis][degree]
        return values

    @cached_property
    def _stacked(self) -> np.ndarray:
        return np.vstack([rows[1:] for rows in self.by_axis], dtype=np.float32)

    def strongest(
        self,
        parents: Sequence[Term],
        residual: Floats,
        count: int,
        taken: Collection[Term],
        highest_grade: float = np.inf,
    ) -> tuple[list[Term], int]:
        """The `count` new terms whose mean products with `residual` (N,) are largest in size.

        The candidates are the `parents` times a factor in one more input, so one matrix product
        scores them all. Gives the terms, and the number of candidates.
        """
        places = np.flatnonzero(self.grades <= highest_grade)
        # Single precision is enough to rank candidates, and twice as fast.
        scale = float(np.abs(residual).max()) or 1.0
        weighted = (self.values(parents) * (residual / scale)).astype(np.float32)
        sizes = np.abs(weighted @ self._stacked[places].T)
        members = np.zeros((len(parents), len(self.by_axis)), bool)
        for row, parent in zip(members, parents, strict=True):
            row[[axis for axis, _ in parent]] = True
        room = highest_grade - np.array([self.grade(parent) for parent in parents])
        axes = [self.listed[place][0] for place in places]
        barred = members[:, axes] | (self.grades[places] > room[:, None])
        sizes[barred] = -1
        pool = sizes.size - int(np.count_nonzero(barred))
        # A term can come from each of its factors, so the same one may be met several times.
        shortlist = min(3 * (count + len(taken)), pool)
        best = np.argpartition(-sizes, shortlist - 1, axis=None)[:shortlist] if pool else places[:0]
        best = best[np.argsort(-sizes.flat[best], kind="stable")]
        strongest: dict[Term, None] = {}
        for row, column in np.column_stack(np.divmod(best, len(places))).tolist():
            term = tuple(sorted((*parents[row], self.listed[places[column]])))
            if term not in taken:
                strongest[term] = None
            if len(strongest) == count:
                break
        return list(strongest), pool


def parents_near(terms: Sequence[Term], coefficients: Floats) -> list[Term]:
    """The largest terms, and each without one factor. One more factor gives their neighbours."""
    parents: dict[Term, None] = {(): None}
    for largest in np.argsort(-np.abs(coefficients), kind="stable")[:_LARGEST].tolist():
        term = terms[largest]
        parents[term] = None
        for place in range(len(term)):
            parents[term[:place] + term[place + 1 :]] = None
    return list(parents)
