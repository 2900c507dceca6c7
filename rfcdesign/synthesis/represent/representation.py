"""What the runs say of one output, and the source of problems like it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.indices import Indices
from rfcdesign.problems.problem import Problem
from rfcdesign.sensitivity.report import Fit
from rfcdesign.sensitivity.runs.estimates import RunEstimates
from rfcdesign.sensitivity.runs.preparation import Runs
from rfcdesign.synthesis.represent.acceptance import Warper
from rfcdesign.synthesis.represent.instances import Response
from rfcdesign.synthesis.represent.models import Model
from rfcdesign.synthesis.represent.roughness import Unexplained
from rfcdesign.synthesis.represent.trust import Trust, assess, error_among_best
from rfcdesign.targets.target import Target, as_target

DEPENDENT = (
    "The inputs of the runs are not independent, so the instances extend the fit to designs "
    "unlike any that was run."
)

_RUNS_PER_INPUT = 10
_ENOUGH_Q2 = 0.9
_FAILED = 0.1  # a share of the rows
_MEAN_GAP = 0.5  # from the runs' mean, in their standard deviations
_RAISED = 0.2  # by a floor at 0, in the same unit
_VARIANCE_GAP = 2.0  # as a factor on their variance


@dataclass(frozen=True, eq=False)
class Representation:
    """What `represent` gives for one output: the source of problems like it. It is picklable.

    Examples:
        >>> import numpy as np, rfcdesign as rfc
        >>> X = np.random.default_rng(0).random((50, 2))
        >>> like = rfc.represent(X, X[:, 0] - 2 * X[:, 1], variables=2)
        >>> like.indices.first.round(3).tolist(), round(like.mean, 3), like.warnings
        ([0.2, 0.8], -0.5, ())
    """

    response: Response
    seed: int

    @property
    def model(self) -> Model:
        # Internal: the fit that was chosen.
        return self.response.model

    @property
    def runs(self) -> Runs:
        """The distinct, complete runs, as `.x` (N, n) and `.y` (N,)."""
        return self.model.runs

    @property
    def unexplained(self) -> Unexplained:
        """The `share` that the fit misses, the part that `fields` carry, and a `note` on why."""
        return self.response.unexplained

    @property
    def names(self) -> tuple[str, ...]:
        """The variables, in the order of a point's columns."""
        return self.runs.variables.names

    @property
    def bounds(self) -> Floats:
        """Shape (n, 2); infinite for an unbounded input."""
        return self.runs.variables.bounds

    @property
    def mean(self) -> float:
        """Under the inputs' distribution. An instance is near it, and states its own."""
        return self.response.moments[0]

    @property
    def variance(self) -> float:
        """Under the inputs' distribution. Every instance has it, unless the output has a limit."""
        return self.response.moments[1]

    @cached_property
    def fit(self) -> Fit:
        """The fit that was chosen. Its Q2 is on the scale that it was fitted on."""
        model, sparse = self.model, self.model.expansion
        degree, terms = sparse.degree, len(sparse.coefficients)
        if model.family != "polynomial":
            degree, terms = int(model.series.total_degrees.max()), len(model.series.coefficients)
        usable = model.informative and model.q2 >= sparse.usable_q2
        return Fit(model.q2, degree, terms, len(self.runs.y), usable, model)

    @cached_property
    def indices(self) -> Indices:
        """The simulator's estimated indices, as `analyze_runs` gives them."""
        known = self.model.expansion if self.model.sparse_is_plain else None
        return RunEstimates(self.runs, self.seed, direct=False, fit=known).indices

    @cached_property
    def target(self) -> Target:
        """The fit's indices. An instance has them exactly or nearly, and states its own."""
        own = self.response.unwarped
        shares = own.target or as_target(own.indices)
        return Target(dict(shares.items()), names=self.names, normalize=True, notes=self.warnings)

    @property
    def too_few(self) -> str | None:
        """The statement that the data are too few, if they are."""
        runs, needed = self.fit.runs, _RUNS_PER_INPUT * max(len(self.names), 3)
        if self.fit.q2 < _ENOUGH_Q2 and not self.model.jump:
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
    def doubt(self) -> str | None:
        # Internal: a sign against the instances, as a clause.
        name = self.runs.output or "the output"
        if self.model.jump:
            return f"{name} jumps, and the instances do not"
        if (lost := self.runs.left_out / self.runs.rows) > _FAILED:
            return f"{name} has no value in {lost:.0%} of the rows, and the instances never fail"
        if self.too_few:
            return f"the data are too few, or too noisy, for {name}"
        return "the inputs of the runs are not independent" if self.runs.dependent else None

    @cached_property
    def trust(self) -> Trust:
        """How far a ranking of optimisers on the instances should hold on the simulator."""
        name = self.runs.output or "the output"
        return assess({name: error_among_best(self.model, self.runs.y)}, self.doubt)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Why the instances may be unlike the simulator. Empty if there is no such sign."""
        model, found = self.model, [self.too_few] if self.too_few else []
        if model.jump:
            found.append(
                f"The output jumps by about {model.jump.size:.3g} {model.jump.place}. The "
                "instances have a steep slope there, and more runs will not change that."
            )
        if self.runs.dependent:
            found.append(DEPENDENT)
        # Cross-validation cannot show this: it tests the fit only where there are runs.
        t = model.observed
        shift = abs(model.series.mean - t.mean()) / t.std()
        ratio = self.response.inner_variance / t.var()
        moved = shift > _MEAN_GAP or not 1 / _VARIANCE_GAP <= ratio <= _VARIANCE_GAP
        if moved and self.fit.q2 >= _ENOUGH_Q2:
            found.append(
                f"The runs' mean and variance are not kept: the instances have {ratio:.3g} times "
                f"the variance, and a mean {shift:.1f} standard deviations away. The runs cover "
                "the inputs unevenly or at few levels: give the distributions that they were "
                "drawn from, or add runs in the gaps."
            )
        if model.transform.plain and self.mean - model.series.mean > _RAISED * t.std():
            found.append(
                f"The mean is not kept: staying positive raises it from {model.series.mean:.4g} "
                f"to about {self.mean:.4g}."
            )
        if not model.informative and self.unexplained.fields:
            found.append(
                "The instances' indices are an assumption: the unexplained variance is shared "
                "equally among the inputs' main effects, as random fields."
            )
        return tuple(found)

    @property
    def fit_note(self) -> str:
        # Internal: what was fitted, and how well.
        model, q2 = self.model, self.fit.stated_q2
        kept = " The instances stay positive, as the runs are." * self.response.positive
        return (
            f"A {model.family} was fitted to {model.transform}; cross-validation on "
            f"{self.fit.runs:,} runs gives Q2 = {q2:g}.{kept}"
        )

    @property
    def notes(self) -> tuple[str, ...]:
        """The warnings, the trust, the fit, and what was assumed, left out and merged."""
        own = self.trust.statement, self.fit_note, self.unexplained.note
        return *self.warnings, *own, *self.runs.notes

    @cached_property
    def _warper(self) -> Warper:
        return Warper.alone(self.response)

    def provenance(self, instance: int) -> dict[str, Any]:
        # Internal: how an instance was made.
        return {
            "made_by": "represent",
            "seed": self.seed,
            "instance": instance,
            "output": self.runs.output,
            "runs": self.fit.runs,
            "q2": self.fit.q2,
            "fit": self.fit_note,
            "unexplained": self.unexplained.note,
        }

    def instance(self, seed: int = 0) -> Problem:
        """One of the problems like the simulator. Each has its optimum in another place.

        Args:
            seed: Its number. The same runs and seeds give the same problem.

        Returns:
            An ordinary problem, which states its own indices.

        Examples:
            >>> import numpy as np, rfcdesign as rfc
            >>> X = np.random.default_rng(0).random((50, 2))
            >>> like = rfc.represent(X, X[:, 0] - 2 * X[:, 1], variables=2)
            >>> like.instance(1).indices.first.round(3).tolist()
            [0.2, 0.8]
        """
        seed = streams.checked_seed(seed)
        key = streams.derive(self.seed, "instance", seed)
        (series,) = self._warper.draw(key)
        return Problem(self.response.define(series, key, 1, self.provenance(seed), self.warnings))

    def __repr__(self) -> str:
        head = f"Representation({self.fit.runs} runs, Q2 = {self.fit.q2:.4g}, {self.indices})"
        return "\n".join([head, *self.warnings])
