"""From weighted components to a definition with its indices, mean and variance."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes
from rfcdesign.problems.definition import Definition
from rfcdesign.problems.optimum.certificate import judged
from rfcdesign.problems.problem import Problem
from rfcdesign.sensitivity.sampling.estimators import estimate
from rfcdesign.synthesis.moments.exact import Moments
from rfcdesign.variables.variables import Variables

PRECISION = 0.002  # of indices that have to be estimated
BUDGET = 10_000_000


def assembled(
    variables: Variables,
    components: Sequence[Component],
    weights: Floats,
    exact: Moments | None,
    subsets: Sequence[Axes],
    seed: int,
    known: Mapping[Axes, float] | None = None,
) -> Definition:
    """The weighted sum. Without `exact` moments, `subsets` are estimated on fresh points.

    The shares of the `known` variances then rest on the estimate of the total variance alone.
    """
    terms = tuple((w, c) for w, c in zip(weights.tolist(), components, strict=True) if w)
    if exact is not None:
        return Definition(variables, 0.0, terms, *exact.indices(weights, variables.names))
    unknown = Indices(variables.names, {}, complete=False)
    draft = Problem(Definition(variables, 0.0, terms, unknown, math.nan, math.nan))
    seed = streams.derive(seed, "realised")
    found = estimate(draft, variables, subsets, precision=PRECISION, budget=BUDGET, seed=seed)
    return Definition(variables, 0.0, terms, found.indices(known), found.mean, found.variance)


def checked_moments(mean: object, variance: object) -> tuple[float, float]:
    """A prescribed mean and variance that doubles can carry."""
    centre, spread = finite_number("mean", mean), finite_number("variance", variance)
    if not 1e-200 <= spread <= 1e200:
        raise RfcError(f"variance is {variance!r}: give a positive number from 1e-200 to 1e200")
    if np.spacing(abs(centre)) > 1e-5 * math.sqrt(spread):
        raise RfcError(
            f"with mean {centre:g} and variance {spread:g} the variation would be lost to "
            "rounding: give a smaller mean or a larger variance"
        )
    return centre, spread


def rescaled(definition: Definition, mean: float, variance: float) -> Definition:
    """The same landscape with another mean and variance."""
    factor = math.sqrt(variance) / math.sqrt(definition.variance)
    scaled = replace(
        definition,
        constant=mean + factor * (definition.constant - definition.mean),
        terms=tuple((factor * weight, term) for weight, term in definition.terms),
        mean=mean,
        variance=variance,
    )
    if (optimum := definition.optimum) is None:
        return scaled
    floor = factor * (optimum.lower_bound - definition.constant)
    return replace(scaled, optimum=judged(scaled, optimum.x, floor))
