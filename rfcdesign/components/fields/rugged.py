"""The rugged shape: which fields a target gets, and how one is drawn or planted."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from rfcdesign.components.fields.field import RandomField
from rfcdesign.components.fields.forms import TABULATED_CELLS, CentredField, PairedField, RawField
from rfcdesign.components.fields.grid import LEAST_SHIFT, MOST_BEND, Grid
from rfcdesign.components.fields.options import FieldOptions
from rfcdesign.components.fields.values import ValueSet
from rfcdesign.components.fields.window import cell_masses
from rfcdesign.components.shape import HEAVIEST, Recipe, Shape
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.subsets import Axes, Subset, label
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.variables import Variables

OTHERS = "*"
FieldsLike = FieldOptions | Mapping[Subset, FieldOptions] | None

# The mean of -log c is 0.987. Past this product of order and exponent, a typical value is below
# 1e-60 and all the variance sits where no sample or optimiser would ever look.
_MOST_DECAY = 140
_REDRAWS = 1000
_MOST_ENTRIES = 2**22  # of all tables together; past this, the larger pure fields are paired
_ALWAYS_TABULATED = 2**10  # A field with no more entries than this keeps its table.


@dataclass(frozen=True, eq=False)
class Rugged(Shape):
    """The paper's fields. `fields` is what `design` takes under that name.

    Fields on a lattice take the defaults of their highest order, or of `lattice_order`. If
    `shared`, every draw of a subset's field has the same cells, as a system's responses do.
    """

    name = "rugged"

    fields: FieldsLike = None
    lattice_order: int = 0
    shared: bool = False

    def recipes(
        self, shares: Mapping[Axes, float], part: float, variables: Variables, seed: int
    ) -> list[Recipe]:
        chosen = self._options(shares, variables)
        on_lattice = [axes for axes in chosen if chosen[axes].lattice]
        highest = max([self.lattice_order, *map(len, on_lattice)])
        recipes: list[FieldRecipe] = []
        for axes, options in chosen.items():
            names, order = variables.named(axes), len(axes)
            suited = highest if options.lattice else order  # the order that the defaults suit
            exponent = min(1.0, 4 / suited) if options.exponent is None else options.exponent
            if exponent * order > _MOST_DECAY:
                raise RfcError(
                    f"exponent {exponent:g} makes the field of {label(names)} vanish almost "
                    f"everywhere: at order {order} use about {4 / order:.2g}, or leave exponent out"
                )
            layers: Sequence[Any] = options.layers or [options.resolution]
            ratios = options.layer_shares or [1.0] * len(layers)
            for layer, given in enumerate(layers if shares[axes] else ()):
                resolution = _along(names, given, 5 if suited < 6 else 4)
                recipes.append(
                    FieldRecipe(
                        axes,
                        part * shares[axes] * ratios[layer] / sum(ratios),
                        variables,
                        options,
                        tuple(map(_cells, resolution, variables.measures(axes))),
                        exponent,
                        MOST_BEND * min(1.0, 4 / suited),
                        layer,
                        seed,
                        self.shared,
                    )
                )
        return _with_tables_limited(recipes)

    def _options(self, subsets: Iterable[Axes], variables: Variables) -> dict[Axes, FieldOptions]:
        given = self.fields
        given = given if isinstance(given, Mapping) else {OTHERS: given or FieldOptions()}
        for options in given.values():
            if not isinstance(options, FieldOptions):
                raise RfcError(
                    f"fields holds {options!r:.60}: give FieldOptions(...), or a mapping from "
                    "subset to FieldOptions"
                )
            options.check_names(variables.names)
        chosen, seen = dict.fromkeys(subsets, given.get(OTHERS, FieldOptions())), set()
        for subset in [key for key in given if key != OTHERS]:
            axes = variables.axes(subset)
            name = label(variables.named(axes))
            if axes not in chosen:
                raise RfcError(f"fields names {name}, which has no share in the target: remove it")
            if axes in seen:
                raise RfcError(f"fields names the subset {name} twice: keep one")
            given[subset].check_names(variables.named(axes))
            seen.add(axes)
            chosen[axes] = given[subset]
        return chosen


def _with_tables_limited(recipes: Sequence["FieldRecipe"]) -> list[Recipe]:
    """The recipes, with the limit on one field's table lowered until all tables fit in memory.

    A field past that limit stores no table, so it does not count.
    """
    sizes, largest = [recipe.stored for recipe in recipes], TABULATED_CELLS
    while largest > _ALWAYS_TABULATED:
        if sum(size for size in sizes if size <= largest) <= _MOST_ENTRIES:
            break
        largest //= 4
    if largest == TABULATED_CELLS:
        return list(recipes)
    return [replace(recipe, largest_table=largest) for recipe in recipes]


def _along(names: Sequence[str], given: Any, default: Any) -> tuple[Any, ...]:
    """An option for each variable, from one value for all or a mapping by name."""
    if isinstance(given, Mapping):
        return tuple(given.get(name, default) for name in names)
    return (default if given is None else given,) * len(names)


def _cells(resolution: int, measure: Measure) -> int:
    """Few levels, and levels without an order, get a cell each."""
    return min(resolution, measure.levels or resolution) if measure.ordered else measure.levels


@dataclass(frozen=True)
class FieldRecipe(Recipe):
    """One field of a subset. A pure one is centred up to `largest_table` cells, and then paired."""

    variables: Variables
    options: FieldOptions
    resolution: tuple[int, ...]
    exponent: float
    most_bend: float
    layer: int
    lattice_seed: int
    shared: bool
    largest_table: int = TABULATED_CELLS

    @property
    def _pure(self) -> bool:
        return len(self.axes) > 1 if self.options.pure is None else self.options.pure

    @property
    def _values(self) -> ValueSet:
        return cast(ValueSet, self.options.values)

    @property
    def _subset(self) -> str:
        return label(self.variables.named(self.axes))

    @property
    def leaks(self) -> bool:
        return not self._pure and len(self.axes) > 1

    @property
    def stored(self) -> int:
        cells = math.prod(r + 1 for r in self.resolution)
        largest_table = self.largest_table if self._pure else TABULATED_CELLS
        return cells if cells <= largest_table else 2 * sum(self.resolution)

    def draw(self, seed: int) -> RandomField:
        return self._drawn(seed, None)

    def plant(self, seed: int, point: Floats) -> RandomField:
        if self.options.shift is not None:
            raise RfcError(
                f"the field of {self._subset} is given a shift, but planting sets the shifts: "
                "leave out shift"
            )
        if not self._pure and self.exponent and self._values.range[0] >= 0:
            raise RfcError(
                f"the field of {self._subset} has no negative value, so it is least all along its "
                "cells' edges, with no cell to plant an optimum in: give values below 0, or "
                "pure = true"
            )
        return self._drawn(seed, point[list(self.axes)].tolist())

    def _drawn(self, seed: int, point: Sequence[float] | None) -> RandomField:
        """A field, planted at `point` if that is given. One without variance is drawn again."""
        for attempt in range(_REDRAWS if self._values.variance else 1):
            key = streams.derive(seed, "field", self.layer, attempt, *self.axes)
            common = streams.derive(self.lattice_seed, self.layer, attempt, *self.axes)
            grids, cell = self._grids(common if self.shared else key), None
            if point is not None:
                grids, cell = self._planted_grids(grids, point)
            field = self._form(grids)(self.axes, grids, self.exponent, self._values, key)
            if field.has_variance():
                return field if cell is None else field.lowest_at(cell)
        raise RfcError(
            f"the values leave the field of {self._subset} without variance: "
            "give at least two different values, each with a fair probability"
        )

    def _form(self, grids: Sequence[Grid]) -> type[RandomField]:
        if not self._pure:
            return RawField
        small = len(grids) == 1 or math.prod(grid.cells for grid in grids) <= self.largest_table
        return CentredField if small else PairedField

    def _grids(self, key: int) -> tuple[Grid, ...]:
        if self.options.lattice:
            keys = (streams.derive(self.lattice_seed, "lattice", axis) for axis in self.axes)
            draws = [streams.uniforms(axis_key, 2).tolist() for axis_key in keys]
        else:
            grid_key = streams.derive(key, "grid")
            draws = streams.uniforms(grid_key, 2 * len(self.axes)).reshape(-1, 2).tolist()
        shifts = _along(self.variables.named(self.axes), self.options.shift, None)
        grids = []
        for r, measure, given, (shift, side) in zip(
            self.resolution, self.variables.measures(self.axes), shifts, draws, strict=True
        ):
            if measure.levels == r:  # a cell for each level
                grids.append(Grid(r, 0.0, 0.0, measure))
            elif given is not None:
                grids.append(Grid(r, given, 0.0, measure))
            else:  # the bend goes to either side, by a third of `most_bend` up to all of it
                bend = self.most_bend * (2 * (2 * side - 1) + math.copysign(1, side - 0.5)) / 3
                grids.append(Grid(r, min(max(shift, LEAST_SHIFT), 1 - LEAST_SHIFT), bend, measure))
        return tuple(grids)

    def _planted_grids(
        self, grids: Sequence[Grid], point: Sequence[float]
    ) -> tuple[tuple[Grid, ...], tuple[int, ...]]:
        """Grids with a cell centred on the point, and that cell.

        A paired field gets even cells, since only then can a chosen cell be made its lowest.
        """
        centred = [self._centred(grid, u) for grid, u in zip(grids, point, strict=True)]
        if self._form([grid for grid, _ in centred]) is PairedField:
            centred = [
                self._centred(replace(g, bend=0.0), u) for g, u in zip(grids, point, strict=True)
            ]
        return tuple(grid for grid, _ in centred), tuple(cell for _, cell in centred)

    def _centred(self, grid: Grid, u: float) -> tuple[Grid, int]:
        """The grid with a cell centred on `u`. It is cut finer while that cell is too heavy."""
        grid, cell = grid.centred_on(u)
        masses, levels = cell_masses(grid, self.exponent)[0], grid.measure.levels
        light = masses[cell] <= HEAVIEST * masses.sum()
        if light or not self._pure or len(self.axes) == 1 or grid.resolution == levels:
            return grid, cell
        finer = _cells(grid.resolution * 3 // 2, grid.measure)
        bend = 0.0 if finer == levels else grid.bend
        return self._centred(Grid(finer, 0.0, bend, grid.measure), u)
