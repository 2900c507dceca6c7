"""What all forms of a random field share (eq. 1 to 3). The forms differ in their cells' values.

The value at a point is that of its cell, times the product of the windows to the `exponent`.
"""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any, ClassVar, Self, cast

import numpy as np

from rfcdesign.components.component import Sum, Terms
from rfcdesign.components.factored import Factored
from rfcdesign.components.fields import hashing
from rfcdesign.components.fields.grid import LEAST_SHIFT, MOST_BEND, Grid
from rfcdesign.components.fields.program import Layout, field_sum
from rfcdesign.components.fields.values import ValueSet, as_value_set
from rfcdesign.components.fields.window import Cells, Window
from rfcdesign.components.kernel_sum import CompiledComponent
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, Ints, Words
from rfcdesign.core.errors import RfcError, finite_number, one_of, whole_number
from rfcdesign.core.limits import MAX_EXPONENT, MAX_RESOLUTION
from rfcdesign.core.spreads import Spread
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.variables import Variables

SUMMED_CELLS = 2**20  # up to here moments are summed over the cells, not taken in expectation

_SOURCES = {"uniform": hashing.UNIFORM, "normal": hashing.NORMAL, "finite": hashing.FINITE}


@dataclass(frozen=True)
class RandomField(CompiledComponent):
    """Cell values are hashed from `key`, and then moved back along each axis by `roll` cells.

    The cell `planted`, if any, has the least value of the set before they are moved.
    """

    kind = "field"
    form: ClassVar[str]

    axes: Axes
    grids: tuple[Grid, ...]
    exponent: float
    value_set: ValueSet
    key: int
    roll: tuple[int, ...] = ()
    planted: tuple[int, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of cells along each axis."""
        return tuple(grid.cells for grid in self.grids)

    @abstractmethod
    def layout(self) -> Layout:
        """The field as the kernel reads it."""

    @abstractmethod
    def factored(self) -> Factored: ...

    @abstractmethod
    def _cell_range(self) -> tuple[float, float]:
        """Bounds on the cells' values."""

    @abstractmethod
    def lowest_at(self, cell: tuple[int, ...]) -> Self:
        """The field, changed as little as will do so that no cell is below this one."""

    @abstractmethod
    def has_variance(self) -> bool:
        """Whether the values drawn leave any variance in the field's own subset."""

    @classmethod
    def summed(cls, terms: Terms, variables: Variables) -> Sum:
        fields = [(weight, cast(RandomField, field).layout()) for weight, field in terms]
        return field_sum(terms, fields, variables)

    def on(self, axes: Axes) -> Self:
        """The same field on other columns. It keeps its cached tables, which are slow to build."""
        moved = super().on(axes)
        vars(moved).update({key: value for key, value in vars(self).items() if key != "axes"})
        return moved

    def value_range(self) -> tuple[float, float]:
        low, high = self._cell_range()
        return (min(low, 0.0), max(high, 0.0)) if self.exponent else (low, high)

    @property
    def rounding(self) -> float:
        return super().rounding + 8 * self.exponent * len(self.axes)

    def profiles(self) -> tuple[Window, ...]:
        return tuple(Window(grid, self.exponent) for grid in self.grids)

    # Steps that the forms have in common.

    def _words(self, purpose: str) -> list[Words]:
        """One word per axis and cell, from the stream for this purpose."""
        return self._by_axis(streams.words(streams.derive(self.key, purpose), sum(self.shape)))

    def _by_axis(self, cells: Any) -> list[Any]:
        return [cells[start:end] for start, end in pairwise([0, *accumulate(self.shape)])]

    def _codes(self, slots: Sequence[Ints] = ()) -> list[Words]:
        """Per axis, a word for each cell. A cell's code is the exclusive or of its axes' words.

        Cells with `slots` share the word `slot // 2`, and an odd slot flips the sign.
        """
        codes = [stream & ~np.uint64(1) for stream in self._words("cells")]
        for axis, slot in enumerate(slots):
            codes[axis] = codes[axis][slot // 2] | (slot % 2).astype(np.uint64)
        for axis, cell in enumerate(self.planted):
            codes[axis] = codes[axis] ^ codes[axis][cell]
        return [self._rolled(words, axis) for axis, words in enumerate(codes)]

    def _rolled(self, cells: Any, axis: int) -> Any:
        return np.roll(cells, -self.roll[axis]) if self.roll else cells

    def _hashed_layout(
        self, values: ValueSet, codes: Sequence[Words], factors: Sequence[Floats]
    ) -> Layout:
        packed = _SOURCES[values.family], values.packed(), len(values.numbers)
        return Layout(self.axes, self.grids, self.exponent, *packed, codes, factors)

    def _basis(self, labels: Sequence[Ints], factors: Sequence[Floats]) -> tuple[Cells, ...]:
        along = zip(self.grids, labels, factors, strict=True)
        return tuple(Cells(grid, self.exponent, label, sizes) for grid, label, sizes in along)

    def _expected(self, values: ValueSet, bases: Sequence[Cells], mean: float) -> Factored:
        """The moments of independent `values` on too many products of `bases` to sum."""
        squares = np.array([basis.squares.sum() for basis in bases])
        leak = np.array([0.0 if self.pure else basis.means @ basis.means for basis in bases])
        log_cells = np.log(squares**2 / [basis.squares @ basis.squares for basis in bases]).sum()
        whole = [np.zeros(cells, np.int64) for cells in self.shape]
        return Factored(
            self._basis(whole, [np.ones(cells) for cells in self.shape]),
            np.full(1, mean),
            np.zeros((1, len(bases)), np.int64),
            Spread(self.axes, values.variance, squares - leak, leak),
            math.exp((math.log(values.kurtosis) - log_cells) / 2),
        )

    def saved(self) -> dict[str, Any]:
        return {
            "form": self.form,
            "resolution": [grid.resolution for grid in self.grids],
            "shift": [grid.shift for grid in self.grids],
            **({} if self.grids[0].wraps else {"bend": [grid.bend for grid in self.grids]}),
            "exponent": self.exponent,
            "values": self.value_set.saved(),
            "key": f"{self.key:016x}",  # as text: many JSON readers round integers above 2^53
            "roll": list(self.roll),
            "planted": bool(self.planted),
            **({"cell": list(self.planted)} if any(self.planted) else {}),
        }

    @classmethod
    def restored(
        cls, axes: Axes, saved: Mapping[str, Any], measures: Sequence[Measure]
    ) -> "RandomField":
        forms = {form.form: form for form in RandomField.__subclasses__()}
        zeros = [0] * len(axes)
        bends, cell = saved.get("bend", zeros), saved.get("cell", zeros)
        lists = saved["resolution"], saved["shift"], bends, cell, saved["roll"] or zeros
        _require(all(len(entries) == len(axes) for entries in lists))
        grids = tuple(
            Grid(
                whole_number("resolution", r, 1, MAX_RESOLUTION),
                finite_number("shift", shift),
                finite_number("bend", bend),
                measure,
                wraps="bend" not in saved,
            )
            for r, shift, bend, measure in zip(*lists[:3], measures, strict=True)
        )
        for grid in grids:
            inside = LEAST_SHIFT <= grid.shift <= 1 - LEAST_SHIFT and abs(grid.bend) <= MOST_BEND
            _require(inside if grid.bend else 0 <= grid.shift < 1)
        _require(0 <= finite_number("exponent", saved["exponent"]) <= MAX_EXPONENT)
        return forms[one_of("form of field", saved["form"], list(forms))](
            axes,
            grids,
            float(saved["exponent"]),
            as_value_set(saved["values"]),
            int(saved["key"], 16) & streams.MASK,
            tuple(whole_number("roll", roll) for roll in saved["roll"]),
            tuple(whole_number("cell", j) for j in cell) if saved["planted"] else (),
        )._completed(saved)

    def _completed(self, saved: Mapping[str, Any]) -> Self:
        """The field with the saved parameters that only its form has."""
        return self


def tabulate(values: ValueSet, codes: Sequence[Words]) -> Floats:
    """The value of every cell, flat, with the last axis varying fastest."""
    table = reduce(lambda a, b: np.bitwise_xor.outer(a, b).ravel(), codes).view(float).copy()
    hashing.hash_table(table, _SOURCES[values.family], values.packed(), len(values.numbers))
    return table


def _require(consistent: bool) -> None:
    """The kernel does not check its indices, so nothing inconsistent may reach it."""
    if not consistent:
        raise RfcError("a field's parameters do not fit together")
