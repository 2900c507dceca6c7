"""`represent`, the entry from a simulator's runs to cheap problems that are like it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, one_of, whole_number
from rfcdesign.core.functions import Function, on_variables
from rfcdesign.core.limits import MAX_RESPONSES
from rfcdesign.problems.problem import Problem
from rfcdesign.sensitivity.black_box import BlackBox
from rfcdesign.sensitivity.runs.analysis import for_each_output
from rfcdesign.sensitivity.runs.failures import FailureCodes
from rfcdesign.sensitivity.runs.latin_hypercube import designed_runs, keeping_runs
from rfcdesign.sensitivity.runs.preparation import (
    prepare_table,
)
from rfcdesign.sensitivity.runs.tables import TableLike
from rfcdesign.standins.outputs import fit_output
from rfcdesign.standins.representation import Representation, with_outputs
from rfcdesign.standins.unexplained import CHOICES
from rfcdesign.synthesis.systems.limits import checked_roles
from rfcdesign.variables.variables import VariablesLike, as_variables

MOST_RESOLUTION = 200

LimitsLike = Mapping[str, Sequence[float | None]]


def represent(
    X: "TableLike | Function",
    y: "TableLike | None" = None,
    *,
    objectives: str | Iterable[str] | None = None,
    constraints: LimitsLike | None = None,
    variables: "VariablesLike | None" = None,
    failed: FailureCodes = None,
    budget: int | None = None,
    vectorized: bool | None = None,
    unexplained: str = "auto",
    resolution: int | None = None,
    allow_dependent: bool = False,
    seed: int = 0,
) -> Representation:
    """Cheap problems, or systems, that are like the simulator behind a table of runs.

    Args:
        X: The inputs (N, n), as in `analyze_runs`. Or a simulator as a function, which is then
            run at `budget` points within `variables`, as `sample` plans them.
        y: One output (N,), or several (N, m) as a data frame or a mapping from name to column.
        objectives: The outputs to minimise. By default all that are not constraints.
        constraints: A mapping from output to `(low, high)`, with None for no limit.
        variables: Bounds or distributions. An input without one takes it from its runs.
        failed: The numbers that stand for a failed run, as in `analyze_runs`.
        budget: The number of runs of a function.
        vectorized: Whether a function takes many points at once, as in `analyze`.
        unexplained: What becomes of the variance that a fit misses. "fields" makes it ruggedness,
            "smooth" gives it to a smooth random field, "noise" leaves it out, and "auto" chooses
            between the first two by the residuals.
        resolution: The cells per axis of any rugged fields. By default 24.
        allow_dependent: Whether to go on although the inputs of the runs are not independent.
        seed: Picks the folds of the cross-validation, and the family of instances.

    Returns:
        A `Representation`. For one output its `instance(k)` is a `Problem`. For several, or with
        `objectives` or `constraints`, it is a `System`.

    Raises:
        RfcError: If the runs are too few, their inputs are dependent, or no output can be used.

    Examples:
        >>> import numpy as np, rfcdesign as rfc
        >>> X = np.random.default_rng(0).random((60, 2))
        >>> Y = {"mass": 3 + X.sum(axis=1), "stress": 5 - X[:, 0] * X[:, 1]}
        >>> rfc.represent(X, Y["mass"], variables=2).instance(1).indices.first.round(3).tolist()
        [0.5, 0.5]
        >>> rfc.represent(X, Y, constraints={"stress": (None, 4.5)}).instance(1)
        System(2 variables, 2 responses; minimise mass; limit stress)
    """
    seed, unexplained = streams.checked_seed(seed), one_of("unexplained", unexplained, CHOICES)
    has_roles = objectives is not None or constraints is not None
    if resolution is not None:
        resolution = whole_number("resolution", resolution, 2, MOST_RESOLUTION)
        if unexplained in ("smooth", "noise"):
            raise RfcError(f"unexplained is {unexplained!r}, without fields: leave resolution out")
    if not isinstance(constraints, Mapping | None):
        raise RfcError(
            f"constraints is {constraints!r:.60}: give each one's limits, as in "
            "{'stress': (None, 250)}"
        )
    if callable(X):
        if y is not None:
            raise RfcError("a function has no y: give its bounds as variables=, and a budget=")
        if has_roles:
            raise RfcError(
                "objectives and constraints are for a table: run the function, and give X and y"
            )
        if variables is None and not isinstance(X, Problem):
            raise RfcError("a function needs variables: give bounds such as {'a': (0, 1)}")
        if not isinstance(vectorized, bool | None):
            raise RfcError(f"vectorized is {vectorized!r}: give True or False")
        given = X.variables if isinstance(X, Problem) and variables is None else variables
        variables = as_variables(given, "represent")
        box = BlackBox(on_variables(X, variables), variables, vectorized, may_fail=True)
        points, values, _ = designed_runs(box, variables, budget, seed, paired=True)
        with keeping_runs(points, values):
            return represent(
                points,
                box.named(values),
                variables=variables,
                failed=() if failed is None else failed,  # a function marks a failure by NaN
                unexplained=unexplained,
                resolution=resolution,
                seed=seed,
            )
    if y is None:
        raise RfcError("y is missing: give the runs' outputs, or a function in place of X")
    if budget is not None or vectorized is not None:
        raise RfcError("budget and vectorized are for a function: with runs, leave them out")
    table = prepare_table(
        X,
        y,
        variables=variables,
        failed=failed,
        allow_dependent=allow_dependent,
        command="represent",
    )
    fit = partial(fit_output, unexplained=unexplained, resolution=resolution, seed=seed)
    names = [name or "y" for name in table.outputs]
    if len(names) == 1 and not has_roles:
        return Representation(table, {names[0]: fit(table.runs())}, seed, (names[0],))
    whole_number("the number of outputs", len(names), 1, MAX_RESPONSES)
    minimised, _, limits = checked_roles(objectives, constraints, names)
    named = replace(table, outputs=tuple(names))
    outputs, refusals = for_each_output(fit, named, "represented", shared_variables=True)
    left_out = {
        name: _left_out(cause, table.y[:, names.index(name)], name in minimised, limits.get(name))
        for name, cause in refusals.items()
    }
    return Representation(
        with_outputs(table, {name: names.index(name) for name in outputs}),
        outputs,
        seed,
        objectives=tuple(name for name in minimised if name in outputs),
        is_system=True,
        limits={name: ends for name, ends in limits.items() if name in outputs},
        left_out={name: sentence for name, (sentence, _) in left_out.items()},
        lost_roles=tuple(name for name, (_, matters) in left_out.items() if matters),
    )


def _left_out(
    cause: str, y: Floats, minimised: bool, ends: tuple[float, float] | None
) -> tuple[str, bool]:
    """What the instances do without an output, and whether that changes the problem."""
    y = y[np.isfinite(y)]
    constant = len(y) > 1 and np.allclose(y, y[0], rtol=1e-14, atol=0)
    cause = f"it is {y[0]:g} in every run" if constant else cause
    sentence, matters = f"The instances lack this output, because {cause}.", not constant
    if ends is None:
        return sentence, minimised and matters
    if constant and not ends[0] <= y[0] <= ends[1]:
        return (
            f"{sentence} That breaks its limit, so no design is feasible; they ignore it.",
            True,
        )
    ending = ", which it meets" if constant else ""
    return f"{sentence} They ignore its limit{ending}.", matters
