"""Deceptive problems (Fig. 8): a narrow, deep basin on the high ground of a coarse trend."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from rfcdesign.components.fields.basin import Basin
from rfcdesign.components.fields.field import RandomField
from rfcdesign.components.fields.forms import Needle
from rfcdesign.components.fields.grid import Grid
from rfcdesign.components.fields.options import FieldOptions
from rfcdesign.components.fields.rugged import FieldsLike
from rfcdesign.components.fields.values import ValueSet
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, one_of
from rfcdesign.core.limits import MAX_RESOLUTION, MAX_STORED_CELLS
from rfcdesign.problems.optimum.certificate import least_sum
from rfcdesign.problems.optimum.parts import Part
from rfcdesign.problems.optimum.solver import independent_parts
from rfcdesign.problems.problem import Problem
from rfcdesign.synthesis import pipeline
from rfcdesign.synthesis.design import design
from rfcdesign.synthesis.moments.exact import exact_moments
from rfcdesign.targets.target import TargetLike
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.variables import VariablesLike

_TREND = FieldOptions(resolution=2, pure=True, lattice=True)  # about one hill and one valley
_DEPTHS = 1e-6, 1e3
_BUDGET = 10**9
_CANDIDATES = 32


def deceptive(
    trend: TargetLike,
    *,
    width: float = 0.1,
    depth: float = 1.0,
    basins: str = "one",
    variables: "VariablesLike | None" = None,
    seed: int = 0,
    fields: FieldsLike = None,
    mean: float = 0.0,
    variance: float = 1.0,
    normalize: bool = False,
) -> Problem:
    """A coarse trend with a narrow basin, which holds the known minimum.

    The basin lies at random in the higher half of the trend. Outside it the function is the trend
    alone, so nothing there tells where it is.

    Args:
        trend: The target of the trend alone.
        width: The basin's share of each variable's range, rounded to 1/2, 1/3, 1/4, ... A bound
            may cut it short. Along a categorical variable it is one level.
        depth: How far it reaches below the trend's minimum, in the trend's standard deviations.
            If the trend is too wide to certify, it reaches at least that far.
        basins: "one" across all the trend's variables, or one "per_group" of interacting ones.
        variables: As in `design`.
        seed: Fixes the trend and the basin's place.
        fields: How the trend looks, as in `design`. The default has two cells per axis.
        mean: The function's mean.
        variance: The function's variance.
        normalize: As in `design`.

    Returns:
        The problem, with its optimum stored. The basin adds variance, so there is no
        `target`, and the `indices` are those of the whole.

    Examples:
        >>> import rfcdesign as rfc
        >>> rfc.deceptive({"x1": 0.4, "x2": 0.4, "x1,x2": 0.2}, width=0.1).optimum().certified
        True
    """
    if not 1 / MAX_RESOLUTION <= finite_number("width", width) <= 0.5:
        raise RfcError(f"width is {width!r}: give a share from {1 / MAX_RESOLUTION:g} to 0.5")
    if not _DEPTHS[0] <= finite_number("depth", depth) <= _DEPTHS[1]:
        raise RfcError(f"depth is {depth!r}: give a number from {_DEPTHS[0]:g} to {_DEPTHS[1]:g}")
    one_of("basins", basins, ("one", "per_group"))
    mean, variance = pipeline.checked_moments(mean, variance)
    fields = _TREND if fields is None else fields
    plain = design(trend, variables=variables, seed=seed, fields=fields, normalize=normalize)
    inputs, terms, cells = plain.definition.variables, plain.definition.terms, round(1 / width)
    parts = independent_parts(terms, len(inputs)) if basins == "per_group" else [Part(terms)]
    if cells * sum(len(part.axes) for part in parts) > MAX_STORED_CELLS:
        raise RfcError(
            f"a width of 1/{cells} in so many variables needs more than {MAX_STORED_CELLS:,} "
            "cells: give a larger width"
        )
    point = inputs.coordinates(inputs.medians[None])[0]
    components, bottoms = list(plain.definition.components), _bottoms(plain, parts, depth)
    for part, bottom in zip(parts, bottoms, strict=True):
        measures, key = inputs.measures(part.axes), streams.derive(seed, "basin", part.axes[0])
        point[list(part.axes)] = centre = _high_ground(part, measures, key)
        trend_terms = cast(tuple[tuple[float, RandomField], ...], part.terms)
        components.append(Basin(part.axes, _needle(measures, cells, centre), trend_terms, bottom))
    weights = np.array([*plain.definition.weights, *[1.0] * len(parts)])
    exact, unfactored = exact_moments(components)
    measured = pipeline.measure(inputs, components, weights, None if unfactored else exact, seed)
    basin = {"width": 1 / cells, "depth": float(depth), "basins": basins}
    provenance = {**plain.definition.provenance, "made_by": "deceptive", **basin}
    minimum = pipeline.KnownMinimum(point, math.fsum(bottoms))
    return Problem(pipeline.define(measured, provenance, mean, variance, None, minimum))


def _high_ground(part: Part, measures: Sequence[Measure], key: int) -> Floats:
    """The first of some random points at which the trend is in its higher half."""
    u = streams.uniforms(key, _CANDIDATES * len(measures)).reshape(len(measures), -1)
    points = np.column_stack(
        [measure.quantile(row) for measure, row in zip(measures, u, strict=True)]
    )
    values = part.values(points)
    high = (values >= np.median(values)) & (values > values.min())
    return np.asarray(points[high.argmax()])


def _needle(measures: Sequence[Measure], cells: int, centre: Floats) -> RandomField:
    """A field that is -1 at `centre`, and 0 outside the cell around it."""
    grids = []
    for measure in measures:
        count = min(cells, measure.levels or cells) if measure.ordered else measure.levels
        grids.append(Grid(count, measure=measure))
    centred, cell = zip(*map(Grid.centred_on, grids, centre.tolist()), strict=True)
    return Needle(tuple(range(len(measures))), centred, 1.0, ValueSet(), key=0).lowest_at(cell)


def _bottoms(trend: Problem, parts: Sequence[Part], depth: float) -> list[float]:
    """`depth` below each part's minimum, or below a bound where that is not known well enough."""
    optimum, bottoms = trend.optimum(_BUDGET), []
    lowest = trend.definition.variables.coordinates(optimum.x[None])
    for part in parts:
        weights, components = zip(*part.terms, strict=True)
        variances, spreads = exact_moments(components)[0].combined(np.array(weights))
        drop = depth * math.sqrt(math.fsum([*variances.values(), *(s.sum() for s in spreads)]))
        known = optimum.certified and drop >= optimum.value - optimum.lower_bound
        least = float(part.values(lowest[:, part.axes])[0]) if known else least_sum(part.terms)
        bottoms.append(least - drop)
    return bottoms
