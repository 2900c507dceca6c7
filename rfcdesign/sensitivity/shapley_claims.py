"""What a target claims of dependent inputs, which is their Shapley effects, and its checks."""

import math
from collections.abc import Callable

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import label
from rfcdesign.problems.problem import Problem
from rfcdesign.sensitivity.report import Check
from rfcdesign.sensitivity.verdict import decide
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import Variables

ONLY_SHAPLEY = "The verdict is on the Shapley effects alone: dependent inputs have no other shares."


def claimed_effects(target: Target, variables: Variables, function: object = None) -> Indices:
    """The target as Shapley effects. Only a problem's own target may name subsets: its terms."""
    shares = target.on(variables.columns)
    if not (isinstance(function, Problem) and function.target == target):
        for axes in (axes for axes, share in shares.items() if share and len(axes) > 1):
            raise RfcError(
                f"the target gives {label(variables.named(axes))} a share, but subsets of "
                "dependent inputs have none: give each input's Shapley effect, as in "
                "{'x1': 0.6, 'x2': 0.4}"
            )
    unknown = np.full(len(variables), np.nan)
    effects = Indices(variables.names, shares).shapley
    return Indices(variables.names, {}, first=unknown, total=unknown, shapley=effects)


def shapley_checks(
    claimed: Indices,
    tolerance: float,
    effects: Callable[[float], Floats],
    realised: Indices | None = None,
) -> tuple[Check, ...]:
    """`effects` gives rows of estimate, low and high, from the chance that an interval misses."""
    names, goals = claimed.names, claimed.shapley.tolist()
    decisions = decide(goals, [tolerance] * len(names), lambda level: effects(level)[:, 1:])
    estimates = effects(0.05)[:, 0].tolist()
    stated = [math.nan] * len(names) if realised is None else realised.shapley.tolist()
    rows = zip(names, goals, estimates, decisions, stated, strict=True)
    return tuple(
        Check("shapley", (name,), f"Shapley {name}", goal, tolerance, estimate, *decision, known)
        for name, goal, estimate, decision, known in rows
    )
