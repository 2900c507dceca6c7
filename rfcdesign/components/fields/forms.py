"""The forms of a field: raw as in the paper, pure by centring or by pairing, and one lone cell."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rfcdesign.components.factored import Factored
from rfcdesign.components.fields import hashing
from rfcdesign.components.fields.field import SUMMED_CELLS, RandomField, tabulate
from rfcdesign.components.fields.pairing import pair_cells
from rfcdesign.components.fields.program import Layout
from rfcdesign.components.fields.values import ValueSet
from rfcdesign.components.fields.window import Cells, cell_masses
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number

TABULATED_CELLS = 2**14  # up to here a raw field has a table; a centred one always has
SUMMED_ORDER = 14  # up to here a raw field's 2^order subsets are listed
_SUMMED_WORK = 2**23
_LEAD = 0.02  # how far a planted cell lies below all others, as a share of the table's range
_ROUNDING = 1e-9


def summable(sizes: Sequence[int]) -> bool:
    """Whether a table of this shape that is not pure can be split among all its subsets."""
    return len(sizes) <= SUMMED_ORDER and math.prod(size + 1 for size in sizes) <= _SUMMED_WORK


def _single_cells(field: RandomField) -> tuple[Cells, ...]:
    """The bases with one function per cell."""
    return tuple(
        Cells(g, field.exponent, np.arange(g.cells), np.ones(g.cells)) for g in field.grids
    )


def _centre(table: Floats, field: RandomField) -> Floats:
    """The table less its mean along each axis in turn, with the cells' masses as weights."""
    before = 1
    for grid in field.grids:
        shaped, masses = table.reshape(before, grid.cells, -1), cell_masses(grid, field.exponent)[0]
        weights = masses / (masses.sum() or 1.0)
        table = (shaped - (shaped * weights[:, None]).sum(1, keepdims=True)).ravel()
        before *= grid.cells
    return table


def _varies(table: Floats, field: RandomField) -> bool:
    """Whether a table's own subset has more variance than rounding would give it."""
    squares = table**2
    for grid in field.grids:
        masses = cell_masses(grid, field.exponent)[1]
        squares = masses / (masses.sum() or 1.0) @ squares.reshape(grid.cells, -1)
    return bool(squares.sum() > (1e-7 * np.abs(field.value_set.range).max()) ** 2)


def _rolled_to(field: RandomField, table: Floats, cell: Sequence[int]) -> tuple[int, ...]:
    """The roll that brings the table's least value to `cell`."""
    strides = np.cumprod([1, *field.shape[:0:-1]])[::-1]
    return tuple(((table.argmin() // strides - cell) % field.shape).tolist())


def _check_slight(field: RandomField, planted: float) -> None:
    """Refuse to plant a value that would noticeably change the moments of a large field.

    Such a field's moments are taken in expectation, which ignores the planted cell. The cell's
    share of the variance must therefore be within their sampling error.
    """
    values = field.value_set
    # The error is sqrt(kurtosis / cells), and the cell's share its square / variance / cells.
    if planted**2 * field.factored().error > values.kurtosis * values.variance:
        raise RfcError(
            "the least or greatest of the values is too rare to be planted, as that one cell would "
            "upset the indices of a large field: give it a higher probability, or leave it out"
        )


@dataclass(frozen=True)
class RawField(RandomField):
    """Every cell has an independent value from the set."""

    form = "raw"

    @cached_property
    def table(self) -> Floats | None:
        small = math.prod(self.shape) <= TABULATED_CELLS
        return tabulate(self.value_set, self._codes()) if small else None

    def layout(self) -> Layout:
        if self.table is None:
            ones = [np.ones(cells) for cells in self.shape]
            return self._hashed_layout(self.value_set, self._codes(), ones)
        return Layout(self.axes, self.grids, self.exponent, hashing.TABLE, self.table)

    def factored(self) -> Factored:
        if not summable(self.shape):
            return self._expected(self.value_set, _single_cells(self), self.value_set.mean)
        table = tabulate(self.value_set, self._codes()) if self.table is None else self.table
        return Factored(_single_cells(self), table)

    def _cell_range(self) -> tuple[float, float]:
        table = self.table
        return self.value_set.range if table is None else (float(table.min()), float(table.max()))

    def lowest_at(self, cell: tuple[int, ...]) -> Self:
        if self.table is None:
            _check_slight(self, self.value_set.range[0] - self.value_set.mean)
        elif self.table.min() < 0 or not self.exponent:
            return replace(self, roll=_rolled_to(self, self.table, cell))
        return replace(self, planted=cell)

    def has_variance(self) -> bool:
        if self.table is None:
            return bool(self.value_set.variance)
        plain = not self.exponent or any(g.measure.levels == g.cells for g in self.grids)
        return _varies(_centre(self.table, self) if plain else self.table, self)


@dataclass(frozen=True)
class CentredField(RandomField):
    """A raw table less its mean along each axis. Its least value is first lowered by `depth`."""

    form = "centred"

    depth: float = 0.0

    @property
    def pure(self) -> bool:
        return True

    @cached_property
    def table(self) -> Floats:
        raw = tabulate(self.value_set, self._codes())
        if self.depth:
            raw[np.ravel_multi_index(self._lowest, self.shape)] -= self.depth
        return _centre(raw, self)

    @property
    def _lowest(self) -> tuple[int, ...]:
        """The cell that the first of the raw table's least values is rolled to."""
        unrolled = replace(self, roll=())
        raw = tabulate(self.value_set, unrolled._codes())
        return _rolled_to(self, raw, self.roll or [0] * len(self.axes))

    def layout(self) -> Layout:
        return Layout(self.axes, self.grids, self.exponent, hashing.TABLE, self.table)

    def factored(self) -> Factored:
        return Factored(_single_cells(self), self.table)

    def _cell_range(self) -> tuple[float, float]:
        return float(self.table.min()), float(self.table.max())

    def lowest_at(self, cell: tuple[int, ...]) -> Self:
        """The field with its least raw value rolled to `cell`, and lowered until that is lowest.

        Centring spreads a change of one cell over the others. But if the cell holds less than
        half of each axis, it falls further than any other, so some depth is enough.
        """
        raw = tabulate(self.value_set, self._codes())
        rolled = replace(self, roll=_rolled_to(self, raw, cell))
        at, table = np.ravel_multi_index(cell, self.shape), rolled.table
        fall = _centre(np.eye(1, len(table), int(at))[0], self)
        gain = fall[at] - fall
        needed = (table[at] - table + _LEAD * np.ptp(table))[gain > _ROUNDING]
        return replace(rolled, depth=max(float((needed / gain[gain > _ROUNDING]).max()), 0.0))

    def has_variance(self) -> bool:
        return _varies(self.table, self)

    def saved(self) -> dict[str, Any]:
        return super().saved() | ({"depth": self.depth} if self.depth else {})

    def _completed(self, saved: Mapping[str, Any]) -> Self:
        if math.prod(self.shape) > SUMMED_CELLS:
            raise RfcError("a field's parameters do not fit together")
        return replace(self, depth=finite_number("depth", saved.get("depth", 0.0)))


@dataclass(frozen=True)
class PairedField(RandomField):
    """Each axis's cells come in pairs that share a hash, with factors that cancel their masses.

    It needs no table, however many cells it has.
    """

    form = "paired"

    @property
    def pure(self) -> bool:
        return True

    @cached_property
    def _pairs(self) -> Floats:
        """Each cell's slot before rolling and its factor's size, axis after axis (2, cells)."""
        words, ease = self._words("pairs"), min(1.0, 4 / len(self.axes))
        if self.grids[0].wraps:
            slots = np.concatenate([np.argsort(axis_words, kind="stable") for axis_words in words])
            return np.array([slots, np.ones(len(slots))])
        planted = self.planted or [-1] * len(self.axes)
        paired = (
            pair_cells(grid.resolution, cell_masses(grid, self.exponent)[0], axis_words, cell, ease)
            for grid, axis_words, cell in zip(self.grids, words, planted, strict=True)
        )
        return np.concatenate(list(paired), axis=1)

    def layout(self) -> Layout:
        slots, factors = self._by_axis(self._pairs[0].astype(int)), self._by_axis(self._pairs[1])
        return self._hashed_layout(self.value_set.centred(), self._codes(slots), factors)

    def factored(self) -> Factored:
        values = self.value_set.centred()
        unrolled, sizes = self._by_axis(self._pairs[0].astype(int)), self._by_axis(self._pairs[1])
        codes = self._codes(unrolled)
        slots = [self._rolled(slot, axis) for axis, slot in enumerate(unrolled)]
        # The two slots of a pair form one function, which is negative in the odd slot.
        signed = [np.where(slot & 1, -size, size) for slot, size in zip(slots, sizes, strict=True)]
        bases = self._basis([slot >> 1 for slot in slots], signed)
        if math.prod(basis.size for basis in bases) > SUMMED_CELLS:
            return self._expected(values, bases, 0.0)
        by_slot = [np.empty(2 * basis.size, np.uint64) for basis in bases]
        for table, slot, code in zip(by_slot, slots, codes, strict=True):
            table[slot] = code
        return Factored(bases, tabulate(values, [table[::2] for table in by_slot]))

    def _cell_range(self) -> tuple[float, float]:
        low = self.value_set.centred().range[0]
        return low, -low

    def lowest_at(self, cell: tuple[int, ...]) -> Self:
        planted = replace(self, planted=cell)
        _check_slight(planted, self._cell_range()[0])
        return planted

    def has_variance(self) -> bool:
        masses = (cell_masses(grid, self.exponent)[1] for grid in self.grids)
        pairs = zip(self._by_axis(self._pairs[1]), masses, strict=True)
        weighty = all(factors**2 @ squares > 1e-30 for factors, squares in pairs)
        if not (weighty and self.value_set.variance):
            return False
        if self.value_set.family != "finite":
            return True
        # With few values to choose from, every cell may have drawn the mean.
        form = self.factored()
        return bool(form.coefficients.any() or form.scatter)


@dataclass(frozen=True)
class Needle(RandomField):
    """-1 in the cell that `roll` brings to the front, and 0 in all others."""

    form = "needle"

    def _indicators(self) -> list[Floats]:
        return [self._rolled(np.eye(1, cells)[0], axis) for axis, cells in enumerate(self.shape)]

    def layout(self) -> Layout:
        codes = [np.zeros(cells, np.uint64) for cells in self.shape]
        return self._hashed_layout(ValueSet("finite", (-1.0,), (1.0,)), codes, self._indicators())

    def factored(self) -> Factored:
        bases = self._basis([np.zeros(cells, np.int64) for cells in self.shape], self._indicators())
        return Factored(bases, -np.ones(1), np.zeros((1, len(bases)), np.int64))

    @property
    def support(self) -> float:
        along = zip(self.grids, self._indicators(), strict=True)
        return math.prod(float(cell_masses(grid, 0.0)[0] @ indicator) for grid, indicator in along)

    def _cell_range(self) -> tuple[float, float]:
        return -1.0, 0.0

    def lowest_at(self, cell: tuple[int, ...]) -> Self:
        return replace(self, roll=tuple(-j % n for j, n in zip(cell, self.shape, strict=True)))

    def has_variance(self) -> bool:
        return True
