"""A function as a list of elementary steps, which a short template runs in each language.

Values live in numbered slots. The first n slots hold the point, and each step fills the next one.
A step has an operation, some integers and some numbers. Unless its method says otherwise, its one
integer is the slot that it reads. A new shape needs no new template if these steps can compute it.
"""

import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Words
from rfcdesign.core.errors import RfcError
from rfcdesign.core.limits import MAX_EXPORTED_NUMBERS

# A template knows an operation by its place here. With x for the slot and p for the numbers:
OPERATIONS = (
    "require",  # x, or an error about the variable in the second integer unless p0 <= x <= p1
    "affine",  # (x - p0) / p1
    "clip",  # x, cut off at p0 and p1
    "rank",  # how many of the rising numbers are at most x
    "abs",
    "log",
    "log1p",
    "exp",
    "expm1",
    "erfc",
    "power",  # x^p0
    "sine",  # sin(p0 x + p1) - p2
    "score",  # the standard normal quantile
    "triangle",  # the CDF of the triangular distribution on [0, 1] with its peak at p0
    "place",  # t along an axis of a field, from its `Grid.numbers`
    "window",  # the window at t, to the power p0
    "table",
    "hash",
    "sum",
)

LARGEST = sys.float_info.max  # stands for an end without a limit

Slot = int


class Term(NamedTuple):
    """A coefficient times the values in some slots."""

    coefficient: float
    slots: tuple[Slot, ...] = ()

    def times(self, other: "Term") -> "Term":
        return Term(self.coefficient * other.coefficient, self.slots + other.slots)

    def scaled(self, weight: float) -> "Term":
        return Term(weight * self.coefficient, self.slots)


class Axis(NamedTuple):
    """The cell along an axis is the whole part of `place`, or `beyond` if that is no cell."""

    place: Slot
    cells: int
    beyond: int


class Steps:
    """Collects the steps. Each method gives the slot of its result, and repeats no earlier step.

    Attributes:
        rows: For each step its operation, and where its integers and its numbers start and end.
    """

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self.rows: list[tuple[int, ...]] = []
        self.integers: list[int] = []
        self.numbers: list[float] = []
        self._slots: dict[tuple[str, tuple[int, ...], int, int], Slot] = {}
        self._starts: dict[bytes, int] = {}

    def add(self, operation: str, integers: Iterable[int], numbers: ArrayLike) -> Slot:
        operands = tuple(map(int, integers))
        start, end = self._stored(numbers)
        key = operation, operands, start, end
        if key not in self._slots:
            self._slots[key] = self.dimension + len(self.rows)
            first = len(self.integers)
            self.integers += operands
            self.rows.append((OPERATIONS.index(operation), first, len(self.integers), start, end))
        return self._slots[key]

    def _stored(self, numbers: ArrayLike) -> tuple[int, int]:
        """Where these numbers start and end in the list of all."""
        flat = np.asarray(numbers, dtype=float).ravel()
        content = flat.tobytes()
        if content not in self._starts:
            if len(self.numbers) + len(self.integers) + len(flat) > MAX_EXPORTED_NUMBERS:
                raise RfcError(
                    f"the source file would hold over {MAX_EXPORTED_NUMBERS:,} numbers: design "
                    "the problem with fewer subsets or cells, or use `rfcdesign evaluate FILE -`"
                )
            self._starts[content] = len(self.numbers)
            self.numbers += flat.tolist()
        return self._starts[content], self._starts[content] + len(flat)

    def apply(self, operation: str, slot: Slot, *numbers: float) -> Slot:
        """An operation on one slot."""
        return self.add(operation, [slot], numbers)

    def affine(self, slot: Slot, location: float, scale: float) -> Slot:
        """`(x - location) / scale`."""
        if (location, scale) == (0, 1):
            return slot
        return self.apply("affine", slot, location, scale)

    def negated(self, slot: Slot) -> Slot:
        return self.affine(slot, 0, -1)

    def clip(self, slot: Slot, low: float = -LARGEST, high: float = LARGEST) -> Slot:
        return self.apply("clip", slot, low, high)

    def table(self, axes: Sequence[Axis], values: ArrayLike) -> Slot:
        """The value of a cell, with the last axis varying fastest. The integers are the axes."""
        return self.add("table", np.ravel(axes), values)

    def entry(self, place: Slot, values: ArrayLike) -> Slot:
        """The value at a place in a list, from 0."""
        count = np.size(values)
        return self.table([Axis(place, count, count - 1)], values)

    def hashed(self, axes: Sequence[Axis], codes: Sequence[Words], lowest: int, bits: int) -> Slot:
        """A number in (0, 1), from some `bits` of the hash of a cell's code, from the `lowest` up.

        The integers are those two and the axes. The numbers are the upper and the lower half of
        the word of each cell along each axis, since a double cannot hold a whole word.
        """
        halves = np.divmod(np.concatenate(codes), np.uint64(2**32))
        return self.add("hash", [lowest, bits, *np.ravel(axes)], np.column_stack(halves))

    def sum(self, terms: Sequence[Term]) -> Slot:
        """The numbers are the coefficients. The integers count and then list each term's slots."""
        integers = (integer for term in terms for integer in (len(term.slots), *term.slots))
        return self.add("sum", integers, [term.coefficient for term in terms])

    def summed(self, terms: Sequence[Term]) -> Term:
        """The sum as one term, which takes no step if it is one already."""
        return terms[0] if len(terms) == 1 else Term(1.0, (self.sum(terms),))
