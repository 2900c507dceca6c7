"""One output of a simulator: its emulator, and the response that it gives to each instance."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.components.fields.options import FieldOptions
from rfcdesign.components.fields.rugged import Rugged
from rfcdesign.components.linked import Link, Linked
from rfcdesign.components.shape import Recipe
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes
from rfcdesign.emulator.emulator import Emulator, fit_emulator
from rfcdesign.emulator.projection import project
from rfcdesign.problems.definition import Definition
from rfcdesign.problems.evaluation import Evaluator
from rfcdesign.sensitivity.runs.estimates import RunEstimates
from rfcdesign.sensitivity.runs.preparation import Runs, UnusableOutputError
from rfcdesign.standins.draws import Posterior, posterior_of
from rfcdesign.standins.mirrors import Mirror
from rfcdesign.standins.unexplained import NOISE_CELLS, Unexplained, assign_unexplained
from rfcdesign.synthesis import pipeline
from rfcdesign.synthesis.moments.exact import exact_moments

_LEAST_RUGGED_SHARE = 1e-3  # a subset with less gets no field
_STATING_POINTS = 2**12  # for the indices of an instance on the log scale
_STATING_LOSS = 1e-3  # the share of its variance that those indices may leave without a subset


@dataclass(frozen=True, eq=False)
class Output:
    """All that the runs say of one output."""

    runs: Runs
    emulator: Emulator
    unexplained: Unexplained
    posterior: Posterior

    @cached_property
    def indices(self) -> Indices:
        """The simulator's estimated indices, from the same emulator as the instances."""
        return RunEstimates(self.runs, self.emulator, direct=False).indices

    @property
    def variance(self) -> float:
        emulator = self.emulator
        if self.unexplained.choice == "noise":
            return emulator.variance - float(np.mean(emulator.residuals**2))
        return emulator.variance

    def define(self, mirror: Mirror, key: int, provenance: Mapping[str, Any]) -> Definition:
        """The draw that `key` picks, with any rugged fields, seen in the `mirror`."""
        variables, scale = self.runs.variables, self.emulator.scale
        draw = self.posterior.draw(streams.derive(key, "draw"))
        constant, polynomials = mirror.apply(draw)
        fields, field_weights, field_mean = self._fields(key)
        constant -= field_mean
        components = [*polynomials, *fields]
        weights = np.r_[np.ones(len(polynomials)), field_weights]
        if not scale.logarithmic:
            moments, _ = exact_moments(components)
            measured = pipeline.measure(variables, components, weights, moments, key)
            return pipeline.define(
                measured, provenance, constant + measured.mean, measured.variance
            )

        terms = list(zip(weights.tolist(), components, strict=True))
        exponential = Linked.of(Link(0.0, 0.0, scale.top), constant, terms)
        function = Evaluator(variables, [(1.0, exponential)]).values
        tolerance = _STATING_LOSS * self.variance
        projection = project(function, draw.polynomials, _STATING_POINTS, tolerance)
        mean = projection.expansion.mean
        variance = projection.expansion.variance + projection.remainder
        indices = projection.indices(variables.names)
        measured = pipeline.Measured(variables, [exponential], np.ones(1), indices, mean, variance)
        return pipeline.define(measured, provenance, mean, variance)

    def _fields(self, key: int) -> tuple[list[Component], Floats, float]:
        """Rugged fields with their weights, and the mean of their sum."""
        if not self.unexplained.fields:
            return [], np.zeros(0), 0.0
        recipes: list[Recipe] = []
        for cells, share in self.unexplained.fields.items():
            shape = Rugged(FieldOptions(resolution=cells))
            recipes += shape.recipes(self._rugged_subsets(cells), share, self.runs.variables, key)
        fields = pipeline.draw(recipes, key)
        moments, _ = exact_moments(fields)
        shares = np.array([recipe.share for recipe in recipes])
        weights = self.emulator.scale.deviation * np.sqrt(shares / moments.variances(len(fields)))
        return fields, weights, math.fsum(weights[k] * mean for k, mean in moments.means.items())

    def _rugged_subsets(self, cells: int) -> dict[Axes, float]:
        """Ripples are shared as a fit's variance is. Noise is the same along every input."""
        n, mean = len(self.runs.variables), self.posterior.mean
        if cells == NOISE_CELLS or not self.emulator.informative:
            return {(axis,): 1 / n for axis in range(n)}
        least = min(_LEAST_RUGGED_SHARE * mean.variance, max(mean.variances.values()))
        large = {axes: part for axes, part in mean.variances.items() if part >= least}
        return {axes: part / sum(large.values()) for axes, part in large.items()}


def fit_output(runs: Runs, unexplained: str, resolution: int | None, seed: int) -> Output:
    """The output of `runs`, or an `UnusableOutputError` if no instance could be like it."""
    emulator = fit_emulator(runs.variables, runs.x, runs.y, seed, runs.blocks)
    values = np.unique(runs.y)
    if len(values) == 2 and emulator.process is not None:
        raise UnusableOutputError(
            f"the output takes only the values {values[0]:g} and {values[1]:g}, which a continuous "
            "instance cannot keep: give the quantity that decides between them, such as a margin"
        )
    try:
        pipeline.checked_moments(emulator.mean, emulator.variance)
    except RfcError:
        raise UnusableOutputError(
            f"the output has a mean of {emulator.mean:g} and a variance of {emulator.variance:g}, "
            "which a problem cannot hold accurately: subtract a constant, or change its unit"
        ) from None
    plan = assign_unexplained(emulator, unexplained, resolution)
    return Output(runs, emulator, plan, posterior_of(emulator, plan))
