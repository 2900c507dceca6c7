"""Writes the program that the field kernel reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rfcdesign.components.component import Sum, Terms
from rfcdesign.components.fields import kernel
from rfcdesign.components.fields.grid import Grid
from rfcdesign.components.kernel_sum import KernelSum
from rfcdesign.core.arrays import Floats, Words
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.variables import Variables


class Layout(NamedTuple):
    """One field as the kernel sees it. `data` is its table, or else its value set."""

    axes: Axes
    grids: tuple[Grid, ...]
    exponent: float
    source: int
    data: Floats
    set_size: int = 0
    codes: Sequence[Words] = ()
    factors: Sequence[Floats] = ()
    gated: int = 0  # how many of the following fields it multiplies


def field_sum(terms: Terms, fields: Sequence[tuple[float, Layout]], variables: Variables) -> Sum:
    """The sum of `terms`, which the kernel computes as the sum of `fields`."""
    start = sum(kernel.PER_FIELD + kernel.PER_AXIS * len(field.axes) for _, field in fields)
    entries, data, at = np.empty(start), [], 0
    for weight, field in fields:
        entry = [weight, field.exponent, len(field.axes), field.source, start, field.set_size]
        entry.append(field.gated)
        start += len(field.data)
        for axis, grid in zip(field.axes, field.grids, strict=True):
            entry += [axis, *grid.numbers, grid.cells, grid.beyond, start]
            start += 2 * grid.cells if field.codes else 0
        entries[at : at + len(entry)] = entry
        at += len(entry)
        data.append(field.data)
        if field.codes:
            cells = np.concatenate(field.codes).view(float), np.concatenate(field.factors)
            data.append(np.column_stack(cells).ravel())
    kernels = kernel.one_field_point, kernel.many_field_points
    return KernelSum(terms, variables, kernels, [entries, *data], count=len(fields))
