"""From a simulator's runs to cheap problems that are like it."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rfcdesign.components.fields.options import FieldOptions
from rfcdesign.components.fields.rugged import Rugged
from rfcdesign.components.shape import Given, Recipe
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, one_of, whole_number
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes
from rfcdesign.problems.problem import Problem
from rfcdesign.sensitivity.black_box import BlackBox
from rfcdesign.sensitivity.chaos.expansion import Expansion
from rfcdesign.sensitivity.report import Fit
from rfcdesign.sensitivity.runs.estimates import RunEstimates
from rfcdesign.sensitivity.runs.failures import FailureCodes
from rfcdesign.sensitivity.runs.latin_hypercube import designed_runs
from rfcdesign.sensitivity.runs.preparation import Runs, prepare_runs
from rfcdesign.synthesis import pipeline
from rfcdesign.synthesis.moments.exact import exact_moments
from rfcdesign.synthesis.represent.roughness import CHOICES, Unexplained, assigned
from rfcdesign.synthesis.represent.warping import Trend
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import as_variables

MOST_RESOLUTION = 200

_LEAST_ROUGH_SHARE = 1e-3  # an interaction with less gets no field
_RUNS_PER_INPUT = 10
_TRUSTED_Q2 = 0.9  # below this, rankings did not carry over in docs/evidence.md
_MEAN_GAP = 0.5  # from the runs' mean, in their standard deviations
_VARIANCE_GAP = 2.0  # as a factor on their variance


def represent(
    X: Any,
    y: Any = None,
    *,
    variables: Any = None,
    failed: FailureCodes = None,
    budget: int | None = None,
    vectorized: bool | None = None,
    unexplained: str = "auto",
    resolution: int | None = None,
    allow_dependent: bool = False,
    seed: int = 0,
) -> "Representation":
    """Problems like the simulator behind inputs `X` (N, n) and outputs `y` (N,).

    `X` may be the simulator itself. It is then run at `budget` points within `variables`, the
    same that `analyze(method="chaos")` takes, and `vectorized` is as there.

    variables: bounds or distributions. An input without one is uniform on the range of its runs.
    failed: the numbers that stand for a failed run, as in `analyze_runs`.
    unexplained: what becomes of the variance that the fit misses. "fields" makes it ruggedness,
        "smooth" scales the polynomial up, "noise" leaves it out, and "auto" chooses between the
        first two by the residuals.
    resolution: the fields' cells per axis, in place of those that the residuals suggest.
    """
    seed, unexplained = streams.checked_seed(seed), one_of("unexplained", unexplained, CHOICES)
    if resolution is not None:
        resolution = whole_number("resolution", resolution, 2, MOST_RESOLUTION)
        if unexplained in ("smooth", "noise"):
            raise RfcError(f"unexplained is {unexplained!r}, without fields: leave resolution out")
    if callable(X):
        if y is not None:
            raise RfcError("a function has no y: give its bounds as variables=, and a budget=")
        if variables is None and not isinstance(X, Problem):
            raise RfcError("a function needs variables: give bounds such as {'a': (0, 1)}")
        if not isinstance(vectorized, bool | None):
            raise RfcError(f"vectorized is {vectorized!r}: give True or False")
        variables = as_variables(X.definition.variables if variables is None else variables)
        box = BlackBox(X, variables, vectorized, may_fail=True)
        X, y, _ = designed_runs(box, variables, budget, seed)
        failed = () if failed is None else failed  # a refusal would lose the runs
    elif y is None:
        raise RfcError("y is missing: give the runs' outputs, or a function in place of X")
    elif budget is not None or vectorized is not None:
        raise RfcError("budget and vectorized are for a function: with runs, leave them out")
    runs = prepare_runs(
        X,
        y,
        variables=variables,
        failed=failed,
        allow_dependent=allow_dependent,
        command="represent",
    )
    estimates = RunEstimates(runs, seed, direct=False)
    expansion = estimates.expansion
    plan = assigned(runs, expansion, unexplained, resolution)
    # The fit's own variance has none of the sampling error that the variance of `y` has.
    mean = expansion.mean
    variance = expansion.variance if unexplained == "noise" else expansion.output_variance
    try:
        pipeline.checked_moments(mean, variance)
    except RfcError:
        raise RfcError(
            f"the output has a mean of {mean:g} and a variance of {variance:g}, which a problem "
            "cannot hold accurately: subtract a constant from it, or change its unit"
        ) from None
    return Representation(estimates, plan, mean, variance, seed)


@dataclass(frozen=True, eq=False)
class Representation:
    """What the runs say of a simulator, and the source of problems like it. It is picklable."""

    estimates: RunEstimates
    unexplained: Unexplained
    mean: float
    variance: float
    seed: int

    @property
    def runs(self) -> Runs:
        return self.estimates.runs

    @property
    def expansion(self) -> Expansion:
        return self.estimates.expansion

    @property
    def names(self) -> tuple[str, ...]:
        return self.runs.variables.names

    @property
    def bounds(self) -> Floats:
        return self.runs.variables.bounds

    @property
    def fit(self) -> Fit:
        return self.estimates.fit

    @cached_property
    def indices(self) -> Indices:
        """The simulator's estimated indices, as `analyze_runs` gives them."""
        return self.estimates.indices

    @cached_property
    def target(self) -> Target:
        """The indices of every instance: the estimated ones, wherever there are estimates."""
        named = {self.runs.variables.named(axes): share for axes, share in self._shares.items()}
        return Target(named, names=self.names, normalize=True, notes=self.warnings)

    @property
    def too_few(self) -> str | None:
        """The statement that the data are too few, if they are."""
        runs, needed = self.fit.runs, _RUNS_PER_INPUT * max(len(self.names), 3)
        if self.fit.q2 < _TRUSTED_Q2:
            return (
                f"The data are too few for this output, or too noisy: {runs:,} runs predict only "
                f"{math.floor(100 * max(self.fit.q2, 0))}% of its variance, so the instances "
                "may behave unlike the simulator."
            )
        if runs < needed:
            return (
                f"The data are too few to be sure of the fit: {runs} runs, where about "
                f"{needed} are needed."
            )
        return None

    @property
    def warnings(self) -> tuple[str, ...]:
        """Why the instances may be unlike the simulator. Empty if there is no such sign."""
        found = [self.too_few] if self.too_few else []
        if self.runs.dependent:
            found.append(
                "The inputs of the runs are not independent, so the instances extend the fit to "
                "designs unlike any that was run."
            )
        # Cross-validation cannot show this: it tests the fit only where there are runs.
        y = self.runs.y
        shift, ratio = abs(self.mean - y.mean()) / y.std(), self.variance / y.var()
        moved = shift > _MEAN_GAP or not 1 / _VARIANCE_GAP <= ratio <= _VARIANCE_GAP
        if moved and self.fit.q2 >= _TRUSTED_Q2:
            found.append(
                f"The runs' mean and variance are not kept: the instances have {ratio:.3g} times "
                f"the variance, and a mean {shift:.1f} standard deviations away. The runs cover "
                "the inputs unevenly or at few levels: give the distributions that they were "
                "drawn from, or add runs in the gaps."
            )
        if not self.expansion.informative and self.unexplained.fields:
            found.append(
                "The instances' indices are an assumption: the unexplained variance is shared "
                "equally among the inputs' main effects."
            )
        return tuple(found)

    @property
    def notes(self) -> tuple[str, ...]:
        """The warnings, then how good the fit is and what was assumed, left out and merged."""
        return *self.warnings, self.estimates.note, self.unexplained.note, *self.runs.notes

    def instance(self, seed: int = 0) -> Problem:
        """The problem of this number. Each has the same indices, mean and variance."""
        seed = streams.checked_seed(seed)
        key = streams.derive(self.seed, "instance", seed)
        variables, shares = self.runs.variables, self.smooth_shares
        smooth = [
            Given(p.axes, shares[p.axes], p) for p in self.trend.variant(key) if p.axes in shares
        ]
        recipes = [*smooth, *self._recipes]
        components = pipeline.draw(recipes, key)
        moments, _ = exact_moments(components)
        weights = pipeline.weigh(recipes, moments, self.target.on(variables.columns))
        measured = pipeline.measure(variables, components, weights, moments, key)
        made = {
            "made_by": "represent",
            "seed": self.seed,
            "instance": seed,
            "output": self.runs.output,
            "runs": self.fit.runs,
            "q2": self.fit.q2,
            "unexplained": self.unexplained.note,
        }
        return Problem(pipeline.define(measured, made, self.mean, self.variance, self.target))

    @cached_property
    def trend(self) -> Trend:
        return Trend(self.expansion)

    @cached_property
    def _recipes(self) -> list[Recipe]:
        """The fields, each with its share of the whole variance."""
        variables = self.runs.variables
        carriers: dict[Axes, float] = {(i,): 1 / len(variables) for i in range(len(variables))}
        if self.expansion.informative:
            shares = self.trend.shares.items()
            carriers = {u: s for u, s in shares if len(u) == 1 or s >= _LEAST_ROUGH_SHARE}
        parts = {cells: part for cells, part in self.unexplained.fields.items() if part}
        if not parts:
            return []
        layers = FieldOptions(layers=list(parts), layer_shares=list(parts.values()))
        return Rugged(layers).recipes(carriers, sum(parts.values()), variables, self.seed)

    @cached_property
    def smooth_shares(self) -> dict[Axes, float]:
        """The share of the whole variance that each polynomial has."""
        kept = 1 - sum(self.unexplained.fields.values())
        rough = {recipe.axes for recipe in self._recipes}
        # A subset without a field keeps its estimated share in its polynomial.
        whole = self.expansion.informative
        return {
            axes: share if whole and axes not in rough else share * kept
            for axes, share in self.trend.shares.items()
            if kept > 1e-9
        }

    @cached_property
    def _shares(self) -> dict[Axes, float]:
        shares = defaultdict(float, self.smooth_shares)
        for recipe in self._recipes:
            shares[recipe.axes] += recipe.share
        return dict(shares)

    def __repr__(self) -> str:
        head = f"Representation({self.fit.runs} runs, Q2 = {self.fit.q2:.4g}, {self.indices})"
        return "\n".join([head, *self.warnings])
