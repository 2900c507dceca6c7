"""Deceptive problems (Fig. 8): a narrow, deep basin at the summit of a coarse trend.

Every field of the trend has its highest cell centred on one point, with the height `a_k`, and a
needle of size D is centred there too. The needle's cell lies inside theirs and its window W is
nowhere above their `W_k`. Within it `sum a_k W_k - D W >= (sum a_k - D) W`, which is least at
the centre if `D >= sum a_k`. Outside it only the trend is left. A discrete field is constant in
the needle's cell, and takes no part in that sum.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rfcdesign.components.fields.field import RandomField
from rfcdesign.components.fields.options import FieldOptions
from rfcdesign.components.fields.values import ValueSet
from rfcdesign.components.profiles import Window
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, one_of
from rfcdesign.core.limits import MAX_RESOLUTION, MAX_STORED_CELLS
from rfcdesign.problems.definition import Definition
from rfcdesign.problems.optimum.certificate import judged, least_sum
from rfcdesign.problems.optimum.parts import Part
from rfcdesign.problems.optimum.solver import find_optimum, independent_parts
from rfcdesign.problems.problem import Problem
from rfcdesign.synthesis.design import design
from rfcdesign.synthesis.moments.exact import exact_moments
from rfcdesign.synthesis.pipeline import assembled, checked_moments, rescaled
from rfcdesign.synthesis.planting import centred_on

_TREND = FieldOptions(resolution=2, pure=True, lattice=True)  # one hill and one valley per axis
_DEPTHS = 1e-6, 1e3
_BUDGET = 10**9


def deceptive(
    trend: Any,
    *,
    width: float = 0.1,
    depth: float = 1.0,
    basins: str = "one",
    variables: Any = None,
    seed: int = 0,
    fields: FieldOptions | Mapping[Any, FieldOptions] | None = None,
    mean: float = 0.0,
    variance: float = 1.0,
    normalize: bool = False,
) -> Problem:
    """A coarse trend that slopes away from a narrow basin, which holds the known minimum.

    trend: the target of the trend alone. The basin adds variance of its own, so the problem has
        no target; its `indices` are those of the whole.
    width: of the basin, as a share of each variable's range. It is rounded to 1/2, 1/3, 1/4, ...
    depth: how far the basin reaches below the trend's minimum, in the trend's standard deviations.
    basins: "one" across all the trend's variables, or one "per_group" of interacting variables.
    fields: how the trend looks, as in `design`. The default has two cells per axis.
    """
    if not 1 / MAX_RESOLUTION <= finite_number("width", width) <= 0.5:
        raise RfcError(f"width is {width!r}: give a share from {1 / MAX_RESOLUTION:g} to 0.5")
    if not _DEPTHS[0] <= finite_number("depth", depth) <= _DEPTHS[1]:
        raise RfcError(f"depth is {depth!r}: give a number from {_DEPTHS[0]:g} to {_DEPTHS[1]:g}")
    one_of("basins", basins, ("one", "per_group"))
    mean, variance = checked_moments(mean, variance)
    cells = round(1 / width)
    fields = _TREND if fields is None else fields
    planted = design(
        trend, variables=variables, seed=seed, fields=fields, optimum="planted", normalize=normalize
    )
    summit, inputs = planted.optimum().x, planted.definition.variables
    upturned = tuple((-weight, term) for weight, term in planted.definition.terms)
    hill = replace(planted.definition, terms=upturned, constant=0.0, optimum=None)
    parts = independent_parts(hill) if basins == "per_group" else [Part(upturned)]
    if cells * sum(len(part.axes) for part in parts) > MAX_STORED_CELLS:
        raise RfcError(
            f"a width of 1/{cells} in so many variables needs more than {MAX_STORED_CELLS:,} "
            "cells: give a larger width"
        )
    unit = inputs.to_unit(summit[None])[0]
    needles = [_needle(part, cells, unit) for part in parts]
    bottoms = _bottoms(hill, parts, depth)
    sizes = [part.values(unit[None, part.axes])[0] for part in parts] - bottoms
    components = [*(term for _, term in upturned), *needles]
    weights = np.array([*(weight for weight, _ in upturned), *sizes])
    whole = assembled(inputs, components, weights, exact_moments(components)[0], (), seed)
    made = {"made_by": "deceptive", "width": 1 / cells, "depth": float(depth), "basins": basins}
    made = {key: value for key, value in hill.provenance.items() if key != "optimum"} | made
    if (bottoms <= [_level(part, unit) for part in parts]).all():
        optimum = judged(whole, summit, math.fsum(bottoms))
    else:  # D < sum a_k, which takes a trend whose smooth fields never add up to 0 or less
        known = judged(whole, summit, least_sum(whole.terms))
        optimum = find_optimum(replace(whole, optimum=known), _BUDGET)
    whole = replace(whole, optimum=optimum, provenance=made)
    return Problem(rescaled(whole, mean, variance))


def _needle(part: Part, cells: int, unit: Floats) -> RandomField:
    """-1 at the CDF values `unit`, in a window that lies below those of all the part's fields."""
    profiles = (profile for _, term in part.terms for profile in term.profiles() or ())
    windows = [profile for profile in profiles if isinstance(profile, Window)]
    if (finest := max(window.resolution for window in windows)) > cells:
        raise RfcError(
            f"a basin of width 1/{cells} is wider than the trend's cells: "
            f"give a width of at most 1/{finest}, or fields of a lower resolution"
        )
    exponent, order = max(1.0, *(window.exponent for window in windows)), len(part.axes)
    needle = RandomField(
        part.axes, (cells,) * order, (0.0,) * order, exponent, ValueSet(), "needle", key=0
    )
    return centred_on(needle, [0] * order, unit)


def _bottoms(trend: Definition, parts: Sequence[Part], depth: float) -> Floats:
    """`depth` below each part's minimum, or below a bound where that is not known well enough."""
    found = find_optimum(trend, _BUDGET)
    drops = depth * np.sqrt([_variance(part) for part in parts])
    known = found.certified & (drops >= found.value - found.lower_bound)
    unit = trend.variables.to_unit(found.x[None])
    minima = [part.values(unit[:, part.axes])[0] for part in parts]
    return np.asarray(np.where(known, minima, [least_sum(part.terms) for part in parts]) - drops)


def _level(part: Part, unit: Floats) -> float:
    """What the part's discrete fields add at the CDF values `unit`."""
    own = unit[None, part.axes]
    flat = ((w, term) for w, term in part.terms if all(p.flat for p in term.profiles() or ()))
    return math.fsum(w * term.values(own[:, term.axes])[0] for w, term in flat)


def _variance(part: Part) -> float:
    weights, components = zip(*part.terms, strict=True)
    variances, spreads = exact_moments(components)[0].combined(np.array(weights))
    return math.fsum([*variances.values(), *(spread.sum() for spread in spreads)])
