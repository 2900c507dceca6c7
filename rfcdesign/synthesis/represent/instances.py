"""From the models of outputs to an instance: one warp for all, and then the common pipeline."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from rfcdesign.components.fields.options import FieldOptions
from rfcdesign.components.fields.rugged import Rugged
from rfcdesign.components.linked import Link, Linked
from rfcdesign.components.shape import Given, Recipe
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes, subsets_of
from rfcdesign.problems.definition import Definition
from rfcdesign.problems.evaluation import Evaluator
from rfcdesign.sensitivity.sampling.estimators import estimate
from rfcdesign.synthesis import pipeline
from rfcdesign.synthesis.moments.exact import exact_moments
from rfcdesign.synthesis.represent.models import Model
from rfcdesign.synthesis.represent.roughness import Unexplained
from rfcdesign.synthesis.represent.series import Series
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import Variables

SAMPLE = 4096
LIFT = 0.1  # standard deviations by which an output may be raised to keep it positive

_LEAST_ROUGH_SHARE = 1e-3  # an interaction with less gets no field
_REACH, _PER_AXIS = 1.5, 1.7  # a field of order k stays within 1.5 * 1.7^k standard deviations
_SURE = 100  # typical errors by which a fit must pass 0 to show that the output does
_FAINT = 1e-5  # the share of the variance that a long series may lose
_CLIPPED = 0.05  # the share of the runs that lie exactly on a limit
_LOWERINGS = np.r_[0, np.geomspace(1e-4, 5, 200)]  # to try, in standard deviations
_MOVED = 0.03  # of an input's range
_ESTIMATING = 2**23  # evaluations times variables, for the indices on a transformed scale
_STATED = 0.004  # estimated shares are a target only if they are known this closely


@lru_cache(maxsize=4)
def sample_coordinates(variables: Variables, size: int = SAMPLE) -> Floats:
    """Fixed, evenly spread coordinates (size, n) with the inputs' distribution."""
    from scipy.stats import qmc

    u = qmc.Sobol(len(variables), rng=streams.generator(0, "shape")).random(size)
    measures = variables.measures(range(len(variables)))
    return np.column_stack(
        [own.quantile(column) for own, column in zip(measures, u.T, strict=True)]
    )


@dataclass(frozen=True, eq=False)
class Response:
    """One output as instances hold it, with its lower and upper limit if it has any."""

    model: Model
    unexplained: Unexplained
    ends: Sequence[float] = ()

    @property
    def limited(self) -> bool:
        """Such an output keeps its feasible set, and is not scaled to keep its moments."""
        return bool(self.ends)

    @cached_property
    def inner_variance(self) -> float:
        """On the scale of the fit. It has none of the sampling error of the runs' variance."""
        missed = 0.0 if self.unexplained.choice == "noise" else np.mean(self.model.residuals**2)
        return self.model.series.variance + float(missed)

    @cached_property
    def series(self) -> Series:
        """The fit with the whole variance, of which fields then take their part."""
        fit = self.model.series
        return fit.with_moments(fit.mean + self._unclipping, self.inner_variance)

    @property
    def _unclipping(self) -> float:
        """The shift that keeps the feasible share of an output that is clipped at its limit.

        A fit of `max(0, excess)` ripples around 0, and would break the limit on half the plateau.
        """
        model, y = self.model, self.model.runs.y
        for end, below in zip(self.ends, (np.less, np.less_equal), strict=False):
            if (y == end).mean() >= _CLIPPED:
                share = below(y, end).mean()
                share = share if model.transform.factor > 0 else 1 - share
                level = np.quantile(model.observed - model.residuals, share)
                return float(model.observed[y == end][0] - level)
        return 0.0

    @cached_property
    def _minimum(self) -> tuple[Floats, float]:
        return _minimise(self.series)

    def _floor(self, series: Series, least: float) -> float:
        """How low a series can go with its fields, given its own least value."""
        rough = sum(self.unexplained.fields.values())
        reach = sum(
            _REACH * _PER_AXIS ** len(axes) * math.sqrt(rough * share)
            for axes, share in self._carriers(series).items()
        )
        smooth = series.mean + (least - series.mean) * math.sqrt(max(1 - rough, 0))
        return smooth - reach * math.sqrt(series.variance or self.inner_variance)

    @cached_property
    def positive(self) -> bool:
        """Whether instances stay above 0, as the runs do, unless a close fit plainly does not."""
        model = self.model
        if not (model.positive and model.transform.plain):
            return model.positive
        held = self.series.values(model.variables.coordinates(model.runs.x).clip(0, 1))
        error = max(np.std(model.observed - own) for own in (held, model.predicted))
        return bool(self._minimum[1] > -_SURE * error - 1e-9 * math.sqrt(self.inner_variance))

    @cached_property
    def _depth(self) -> float:
        """How far the fit, with its fields, goes below 0. Negative if it stays above."""
        return -self._floor(self.series, self._minimum[1])

    @cached_property
    def link(self) -> Link | None:
        """What undoes the transform, or keeps an output positive that was so in every run."""
        transform, t = self.model.transform, self.model.observed
        deviation = math.sqrt(self.inner_variance)
        if not transform.power:
            return Link(0.0, 0.0, float(min(t.max() + 2 * np.ptp(t), 100)))
        if transform.plain and (
            not self.positive or self._depth <= deviation * (1e-9 if self.limited else LIFT / 2)
        ):
            return None
        width = min(self._depth, self.series.mean) if transform.plain else self._depth
        return Link(transform.power, max(width / 2, 1e-9 * deviation), 1e300)

    @property
    def _lowering_for_limit(self) -> float:
        """A floor at 0 raises values. Lowered by this first, they meet the limit where they did."""
        if not (self.link and self.limited and self.model.transform.plain):
            return 0.0
        return self.link.width**2 / (4 * min(end for end in self.ends if end > 0))

    def lift(self, series: Series) -> float:
        """What must be added to a warped series to keep a positive output so."""
        deviation = math.sqrt(self.inner_variance)
        if self.link or self.limited or not self.positive or self._depth < -deviation:
            return 0.0
        depth = -self._floor(series, _minimise(series)[1])
        return depth + 1e-4 * deviation if depth > 1e-9 * deviation else 0.0

    def values(self, u: Floats) -> Floats:
        """The output (N,) without fields, at the coordinates (N, n)."""
        t, transform = self.series.values(u), self.model.transform
        if not self.link:
            return t
        return transform.shift + transform.factor * self.link(t - self._lowering_for_limit)

    @cached_property
    def has_valley(self) -> bool:
        """Whether its minimum rests on a balance of subsets, so that scaling them would move it."""
        shares, start = self.series.shares, self._minimum[0]
        for trial in range(3 if any(len(axes) > 1 for axes in shares) else 0):
            factors = 0.8 + 0.4 * streams.uniforms(streams.derive(0, "valley", trial), len(shares))
            scaled = dict(zip(shares, factors * [*shares.values()], strict=True))
            end = self.series.with_shares(scaled, self.inner_variance).minimise(start[None])[0]
            if np.abs(end - start).max() > _MOVED:
                return True
        return False

    def slack(self, delicate: bool) -> float:
        """The share of the variance that a long series may lose."""
        errors = (self.model.observed - self.model.predicted) ** 2 / self.inner_variance
        return float(np.clip(np.median(errors) / 2, 1e-20, _FAINT)) if delicate else _FAINT

    def _carriers(self, series: Series) -> dict[Axes, float]:
        """The subsets that get fields, with their shares."""
        n = len(series.variables)
        if not self.model.informative:
            return {(axis,): 1 / n for axis in range(n)}
        return {u: s for u, s in series.shares.items() if len(u) == 1 or s >= _LEAST_ROUGH_SHARE}

    def _recipes(self, series: Series, key: int) -> Iterator[Recipe]:
        parts = {cells: part for cells, part in self.unexplained.fields.items() if part}
        carriers, kept = self._carriers(series) if parts else {}, 1 - sum(parts.values())
        for polynomial in series.polynomials if kept > 1e-9 else ():
            # A subset without a field keeps its whole share in its polynomial.
            whole = self.model.informative and polynomial.axes not in carriers
            share = series.shares[polynomial.axes] * (1 if whole else kept)
            yield Given(polynomial.axes, share, polynomial)
        if parts:
            layers = FieldOptions(layers=list(parts), layer_shares=list(parts.values()))
            yield from Rugged(layers).recipes(carriers, 1 - kept, series.variables, key)

    @cached_property
    def unwarped(self) -> Definition:
        """The fit as a problem. It says what the instances' moments and indices aim at."""
        return self._define(self.series, 0, 1, {}, (), None)

    @property
    def moments(self) -> tuple[float, float]:
        """The output's mean and variance, with what a floor at 0 does to them."""
        if not self.link:
            return self.series.mean, self.inner_variance
        mean, variance = self.unwarped.mean, self.unwarped.variance
        if self.limited or not self.model.transform.plain:
            return mean, variance
        return mean * math.sqrt(self.inner_variance / variance), self.inner_variance

    def define(
        self, series: Series, key: int, sign: int, made: Mapping[str, Any], notes: Sequence[str]
    ) -> Definition:
        """A warped series as a problem. Its fields are drawn by `key`, and multiplied by `sign`."""
        variance = self.moments[1] if self.link and not self.limited else None
        return self._define(series, key, sign, made, notes, variance)

    def _define(
        self,
        series: Series,
        key: int,
        sign: int,
        made: Mapping[str, Any],
        notes: Sequence[str],
        variance: float | None,
    ) -> Definition:
        variables, transform = series.variables, self.model.transform
        signed = series if sign > 0 else replace(series, coefficients=-series.coefficients)
        recipes, shares = list(self._recipes(signed, key)), defaultdict[Axes, float](float)
        for recipe in recipes:
            shares[recipe.axes] += recipe.share
        components = pipeline.draw(recipes, key)
        moments, _ = exact_moments(components)
        weights = sign * pipeline.weigh(recipes, moments, shares)
        measured = pipeline.measure(variables, components, weights, moments, key)
        smooth = 1 - sum(self.unexplained.fields.values())
        made = {**made, "share_by_degree": (smooth * share_by_degree(series)).tolist()}
        level = series.mean, series.variance or self.inner_variance
        if self.link is None:
            return pipeline.define(measured, made, *level, _target(variables, shares, notes))
        inner = pipeline.define(measured, made, *level)
        keeps_mean = transform.plain and not self.limited
        lowering = _lowering_for_mean(self.link, inner) if keeps_mean else self._lowering_for_limit
        linked = Linked.of(self.link, inner.constant - lowering, inner.terms)
        measured = _measure(
            variables, linked, math.copysign(1, transform.factor), list(shares), key
        )
        factor = math.sqrt(variance / measured.variance) if variance else abs(transform.factor)
        found = {axes: measured.indices.share(axes) for axes in measured.indices.shares}
        known = measured.indices.uncertainty <= _STATED and sum(found.values()) > 1 - _STATED / 2
        return pipeline.define(
            measured,
            made | {"warnings": list(notes)},
            transform.shift + factor * measured.mean,
            factor**2 * measured.variance,
            _target(variables, found, notes) if known else None,
        )


def share_by_degree(series: Series) -> Floats:
    """Entry d is the share of the terms of total degree d + 1."""
    squares = series.coefficients**2 / (series.variance or 1.0)
    return np.bincount(series.total_degrees, squares, 2)[1:].astype(float)


def _lowering_for_mean(floor: Link, inner: Definition) -> float:
    """By how much to lower a function so that a floor at 0 does not raise its mean."""
    x = inner.variables.points_at(sample_coordinates(inner.variables))
    t = Evaluator(inner.variables, inner.terms, inner.constant).values(x)
    steps = t.std() * _LOWERINGS
    floored = floor(t - steps[:, None])  # its variance is restored later, by a factor
    excess = floored.mean(axis=1) / floored.std(axis=1) - t.mean() / t.std()
    return float(steps[excess.clip(0).argmin()])


def _minimise(series: Series) -> tuple[Floats, float]:
    u = sample_coordinates(series.variables)
    if not len(series.coefficients):
        return u[0], series.mean
    return series.minimise(u[np.argsort(series.values(u), kind="stable")[:4]])


def _target(variables: Variables, shares: Mapping[Axes, float], notes: Sequence[str]) -> Target:
    named = {variables.named(axes): share for axes, share in shares.items() if share > 0}
    return Target(named, names=variables.names, normalize=True, notes=notes)


def _measure(
    variables: Variables, linked: Linked, sign: float, subsets: Sequence[Axes], key: int
) -> pipeline.Measured:
    """As `pipeline.measure`, within a budget that suits many instances of many outputs."""
    weights, (moments, unfactored) = np.array([sign]), exact_moments([linked])
    if not unfactored:
        return pipeline.measure(variables, [linked], weights, moments, key)
    found = estimate(
        Evaluator(variables, [(sign, linked)]).values,
        variables,
        [axes for axes in subsets if len(axes) == 1]
        if len(variables) > 8
        else list(subsets_of(linked.axes)),
        precision=pipeline.PRECISION,
        budget=_ESTIMATING // max(len(variables), 8),
        seed=streams.derive(key, "realised"),
    )
    return pipeline.Measured(
        variables, [linked], weights, found.indices(), found.mean, found.variance
    )
