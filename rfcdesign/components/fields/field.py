"""A random field with every parameter resolved (eq. 1 to 3).

On each axis, `t = resolution * u + shift` and the cell is `(floor(t) + roll) mod resolution`.
The value is that of the cell, times the product of the windows `c(t)` to the `exponent`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Literal, Self

import numpy as np

from rfcdesign.components.bases import Cells, window_moment
from rfcdesign.components.component import Component, Factored, Sum
from rfcdesign.components.fields import hashing as kernel
from rfcdesign.components.fields.program import FieldSum, Layout
from rfcdesign.components.fields.values import ValueSet, as_value_set
from rfcdesign.components.profiles import Window
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, Ints, Words
from rfcdesign.core.errors import RfcError, finite_number, one_of, whole_number
from rfcdesign.core.limits import MAX_EXPONENT, MAX_RESOLUTION
from rfcdesign.core.spreads import Spread
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.variables import Variables

# "centred": the table less its mean along each axis. "paired": each axis's cells come in pairs
# of opposite sign. Both are pure. "needle": -1 in the first cell, and 0 in all others.
Form = Literal["raw", "centred", "paired", "needle"]

TABULATED_CELLS = 2**14  # up to here a table is stored; a centred field always has one
SUMMED_CELLS = 2**20  # up to here moments are summed over the cells, not taken in expectation
SUMMED_ORDER = 14  # and a raw field's 2^order subsets are listed
_SUMMED_WORK = 2**23

_SOURCES = {"uniform": kernel.UNIFORM, "normal": kernel.NORMAL, "finite": kernel.FINITE}


def stored_cells(form: Form, resolution: Sequence[int]) -> int:
    """How many numbers a field holds in memory."""
    cells = math.prod(resolution)
    return cells if form == "centred" or cells <= TABULATED_CELLS else sum(resolution)


def summable(sizes: Sequence[int]) -> bool:
    """Whether a table of this shape that is not pure can be split among all its subsets."""
    return len(sizes) <= SUMMED_ORDER and math.prod(size + 1 for size in sizes) <= _SUMMED_WORK


@dataclass(frozen=True)
class RandomField(Component):
    """Cell values are hashed from `key`. If `planted`, the first cell has the set's least."""

    kind = "field"

    axes: Axes
    resolution: tuple[int, ...]
    shift: tuple[float, ...]
    exponent: float
    value_set: ValueSet
    form: Form
    key: int
    roll: tuple[int, ...] = ()  # empty for none
    planted: bool = False

    @property
    def pure(self) -> bool:
        return self.form in ("centred", "paired")

    def on(self, axes: Axes) -> Self:
        return replace(self, axes=axes)

    @classmethod
    def summed(cls, terms: Sequence[tuple[float, Self]], variables: Variables) -> Sum:
        return FieldSum([(weight, field._layout()) for weight, field in terms], variables)

    # Cell values. Nothing here depends on the shift or the roll.

    @cached_property
    def _drawn_set(self) -> ValueSet:
        return self.value_set.centred() if self.form == "paired" else self.value_set

    @property
    def _source(self) -> int:
        return kernel.NEEDLE if self.form == "needle" else _SOURCES[self.value_set.family]

    def _per_axis(self, purpose: str) -> list[Words]:
        stream = streams.words(streams.derive(self.key, purpose), sum(self.resolution))
        ends = np.cumsum(self.resolution).tolist()
        return [stream[end - r : end] for r, end in zip(self.resolution, ends, strict=True)]

    @cached_property
    def _pairing(self) -> list[Ints]:
        """Per axis and cell: twice the number of its pair, plus 1 for the second member."""
        return [np.argsort(stream, kind="stable") for stream in self._per_axis("pairs")]

    def _codes(self) -> list[Words]:
        """One word per axis and cell. A cell's code is the exclusive or of its axes' words."""
        codes = [stream & ~np.uint64(1) for stream in self._per_axis("cells")]
        if self.form == "paired":
            pairs = zip(codes, self._pairing, strict=True)
            codes = [code[pair // 2] | (pair % 2).astype(np.uint64) for code, pair in pairs]
        if self.planted or self.form == "needle":
            codes = [code ^ code[0] for code in codes]
        return codes

    def _tabulate(self, codes: Sequence[Words]) -> Floats:
        combined = reduce(lambda a, b: np.bitwise_xor.outer(a, b).ravel(), codes)
        drawn, values = self._drawn_set, np.empty(combined.size)
        kernel.many_cells(combined, self._source, drawn.packed(), 0, len(drawn.numbers), values)
        return values

    @cached_property
    def table(self) -> Floats | None:
        """The value of every cell before rolling, flat; None for a field that stores none."""
        if self.form != "centred" and math.prod(self.resolution) > TABULATED_CELLS:
            return None
        table = self._tabulate(self._codes())
        return self._centre(table) if self.form == "centred" else table

    def _centre(self, table: Floats) -> Floats:
        before = 1
        for r in self.resolution:
            shaped = table.reshape(before, r, -1)
            table = (shaped - shaped.mean(axis=1, keepdims=True)).ravel()
            before *= r
        return table

    def _rolled(self, cells: Any, axis: int) -> Any:
        """An array over an axis's cells, put in the order in which they lie along the axis."""
        return np.roll(cells, -self.roll[axis]) if self.roll else cells

    def _layout(self) -> Layout:
        geometry = self.axes, self.resolution, self.shift, self.exponent
        if (table := self.table) is None:
            codes = [self._rolled(code, axis) for axis, code in enumerate(self._codes())]
            drawn = self._drawn_set
            return Layout(*geometry, self._source, drawn.packed(), len(drawn.numbers), codes)
        before = 1
        for r, roll in zip(self.resolution, self.roll, strict=False):
            table = np.roll(table.reshape(before, r, -1), -roll, axis=1).ravel()
            before *= r
        return Layout(*geometry, kernel.TABLE, table)

    # What can be known without sampling.

    def _cells(self, labels: Sequence[Ints], signs: Sequence[Floats]) -> tuple[Cells, ...]:
        return tuple(
            Cells(shift, self.exponent, self._rolled(labels[i], i), self._rolled(signs[i], i))
            for i, shift in enumerate(self.shift)
        )

    def factored(self) -> Factored:
        ones = [np.ones(r) for r in self.resolution]
        zeros = [np.zeros(r, np.int64) for r in self.resolution]
        if self.form == "needle":
            return Factored(self._cells(zeros, [np.eye(1, len(z))[0] for z in zeros]), -np.ones(1))
        cells = math.prod(self.resolution)
        if self.form == "paired":
            cells >>= len(self.axes)
            if cells <= SUMMED_CELLS:
                signs = [np.where(pair % 2, -1.0, 1.0) for pair in self._pairing]
                pairs = zip(self._codes(), self._pairing, strict=True)
                table = self._tabulate([code[np.argsort(pair)[::2]] for code, pair in pairs])
                return Factored(self._cells([pair // 2 for pair in self._pairing], signs), table)
        elif self.form == "centred" or summable(self.resolution):
            table = self._tabulate(self._codes()) if self.table is None else self.table
            return Factored(self._cells([np.arange(r) for r in self.resolution], ones), table)
        # The set's mean is the same in every cell; what is left is independent from cell to cell.
        drawn = self._drawn_set
        mean, square = window_moment(self.exponent), window_moment(2 * self.exponent)
        leak = np.array([0.0 if self.pure else mean**2 / r for r in self.resolution])
        return Factored(
            self._cells(zeros, ones),
            np.full(1, 0.0 if self.pure else drawn.mean),
            Spread(self.axes, drawn.variance, square - leak, leak),
            math.exp((math.log(drawn.kurtosis) - math.log(cells)) / 2),
        )

    def has_variance(self) -> bool:
        """Whether the values drawn leave any variance in the field's own subset."""
        table = self.table
        if table is None:
            form = self.factored()
            return bool(form.coefficients.any() or (form.scatter and form.scatter.scale))
        if not self.pure and not self.exponent:
            table = self._centre(table)
        return bool(np.abs(table).max() > 1e-12 * np.abs(self.value_set.range).max())

    def value_range(self) -> tuple[float, float]:
        if self.table is not None:
            low, high = float(self.table.min()), float(self.table.max())
        else:
            low, high = (-1.0, 0.0) if self.form == "needle" else self._drawn_set.range
            high = -low if self.form == "paired" else high
        return (min(low, 0.0), max(high, 0.0)) if self.exponent else (low, high)

    @property
    def rounding(self) -> float:
        return super().rounding + 8 * self.exponent * len(self.axes)

    def profiles(self) -> tuple[Window, ...]:
        geometry = zip(self.resolution, self.shift, strict=True)
        return tuple(Window(r, shift, self.exponent) for r, shift in geometry)

    def saved(self) -> dict[str, Any]:
        return {
            "form": self.form,
            "resolution": list(self.resolution),
            "shift": list(self.shift),
            "exponent": self.exponent,
            "values": self.value_set.saved(),
            "key": f"{self.key:016x}",  # as text: many JSON readers round integers above 2^53
            "roll": list(self.roll),
            "planted": self.planted,
        }

    @classmethod
    def restored(cls, axes: Axes, saved: dict[str, Any]) -> Self:
        one_of("form of field", saved["form"], ("raw", "centred", "paired", "needle"))
        field = cls(
            axes,
            tuple(whole_number("resolution", r, 1, MAX_RESOLUTION) for r in saved["resolution"]),
            tuple(finite_number("shift", shift) for shift in saved["shift"]),
            finite_number("exponent", saved["exponent"]),
            as_value_set(saved["values"]),
            saved["form"],
            int(saved["key"], 16) & streams.MASK,
            tuple(whole_number("roll", roll) for roll in saved["roll"]),
            bool(saved["planted"]),
        )
        # The kernel does not check its indices, so nothing inconsistent may reach it.
        if not (
            len(field.resolution) == len(field.shift) == len(field.roll or axes) == len(axes)
            and all(0 <= shift < 1 for shift in field.shift)
            and 0 <= field.exponent <= MAX_EXPONENT
            and (field.form != "centred" or math.prod(field.resolution) <= SUMMED_CELLS)
        ):
            raise RfcError("a field's parameters do not fit together")
        return field
