"""A known minimum: the lowest cell of every field is moved onto one point."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rfcdesign.components.fields.field import RandomField
from rfcdesign.components.fields.options import Recipe
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.problems.definition import Definition, Optimum
from rfcdesign.problems.optimum.certificate import judged, least_sum
from rfcdesign.variables.variables import Variables


def check_plantable(recipes: Sequence[Recipe], has_base: bool) -> None:
    """Refuse what would leave the planted point without a guarantee."""
    if has_base:
        raise RfcError(
            "an optimum cannot be planted with a base function, whose values are not known: "
            "leave out base, or use optimum 'natural'"
        )
    for recipe in recipes:
        if any(shift is not None for shift in recipe.shift):
            raise RfcError(
                f"the field of {recipe.subset} is given a shift, but planting sets the shifts, "
                "as does a deceptive trend: leave out shift"
            )
        if recipe.form == "raw" and recipe.exponent and recipe.options.values.range[0] >= 0:
            raise RfcError(
                f"the field of {recipe.subset} has no negative value, so it is least all along its "
                "cells' edges, with no cell to plant an optimum or a basin in: give values below "
                "0, or pure = true"
            )


def drawn_point(variables: Variables, seed: int) -> Floats:
    """A point from the variables' own distribution."""
    unit = streams.uniforms(streams.derive(seed, "planted"), len(variables))
    return np.asarray(variables.from_unit(unit[None])[0])


def centred_on(field: RandomField, cell: Sequence[int], unit: Floats) -> RandomField:
    """The field, shifted and rolled so that the centre of `cell` has the CDF values `unit` (n,)."""
    resolution = np.array(field.resolution)
    scaled = resolution * unit[list(field.axes)]
    shift = (0.5 - scaled) % 1 % 1  # twice, because a tiny negative number first rounds to 1
    roll = (cell - np.floor(scaled + shift).astype(np.int64)) % resolution
    return replace(field, shift=tuple(shift.tolist()), roll=tuple(roll.tolist()))


def plant(field: RandomField, unit: Floats) -> RandomField:
    """The field with its least value at the CDF values `unit` (n,)."""
    table = field.table
    if table is None:
        _check_one_cell_is_slight(field)
    if table is None or (field.exponent and table.min() >= 0):
        return centred_on(replace(field, planted=True), [0] * len(field.axes), unit)
    lowest = int(table.argmin())
    strides = (math.prod(field.resolution[axis + 1 :]) for axis in range(len(field.axes)))
    cell = [lowest // stride % r for stride, r in zip(strides, field.resolution, strict=True)]
    return centred_on(field, cell, unit)


def _check_one_cell_is_slight(field: RandomField) -> None:
    """Moments taken in expectation leave out the planted cell, so their error must cover it."""
    values, error = field.value_set, field.factored().error
    ends = values.range if field.pure else values.range[:1]  # a pure field has either sign
    planted = max(ends, key=lambda end: abs(end - values.mean))
    # The error is sqrt(kurtosis / cells), and the cell's share its square / variance / cells.
    if (planted - values.mean) ** 2 * error > values.kurtosis * values.variance:
        raise RfcError(
            f"the value {planted:g} is too rare to be planted, as that one cell would upset the "
            "indices of a large field: give it a higher probability, or leave it out of values"
        )


def planted_optimum(definition: Definition, x: Floats) -> Optimum:
    """No weight is negative, so every term is least at `x`. The claim is checked, not assumed."""
    return judged(definition, x, least_sum(definition.terms))
