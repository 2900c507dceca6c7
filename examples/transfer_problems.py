"""The problems of the transfer study, and the seeded draw that sets half of them aside.

Needs the packages pymoo, ioh and uqtestfuns.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

SEED = 16
BBOB_DIMENSION = 5

# pymoo's engineering designs. Of several objectives, the first is minimised.
CONSTRAINED = (
    "carside", "welded_beam", "g4", "truss2d", "wrm", "clutch", "cantilevered_beam",
    "pressure_vessel", "g10", "g16", "g19", "g2",
)  # fmt: skip
# BBOB's by number, and those of UQTestFuns by name.
UNCONSTRAINED = (
    "f10", "f13", "f7", "f2", "f3", "f6", "f11", "f12", "f14", "f15", "f17", "f21",
    "Piston", "RobotArm", "SobolG", "WingWeight",
)  # fmt: skip
SEEN = 3  # the first of each list were tried before the draw, so they cannot be set aside
GENERIC = {"constrained": "g9", "unconstrained": "f8"}  # one stand-in for all of a kind

_WHOLE_NUMBERS = {"clutch": 5, "pressure_vessel": 2}  # how many variables, from the first on


def halves(names):
    """The names to tune on, and those set aside."""
    drawn = np.random.default_rng(SEED).permutation(names[SEEN:]).tolist()
    aside = drawn[: len(names) // 2]
    return [n for n in names if n not in aside], [n for n in names if n in aside]


@dataclass(frozen=True)
class Simulator:
    """`function` maps points (N, n) to (N, m): the objective, then constraints held below 0."""

    name: str
    function: Callable
    variables: dict
    constraints: int = 0


def simulator(name):
    if name in (*CONSTRAINED, GENERIC["constrained"]):
        return _design(name)
    return _bbob(name) if name[1:].isdigit() else _model(name)


def _variables(bounds, whole=0):
    return {
        f"x{i + 1}": {"distribution": "integer", "low": int(low), "high": int(high)}
        if i < whole
        else (float(low), float(high))
        for i, (low, high) in enumerate(bounds)
    }


def _design(name):
    from pymoo.problems import get_problem
    from pymoo.problems.multi.clutch import Clutch
    from pymoo.problems.multi.wrm import WRM

    others = {"clutch": Clutch, "wrm": WRM}
    problem = others[name]() if name in others else get_problem(name)
    bounds = np.column_stack([problem.xl, problem.xu]).astype(float)
    if name == "truss2d":  # a bar without a cross-section has no stress
        bounds[:2, 0] = bounds[:2, 1] / 100

    def function(x):
        out = {}  # `evaluate` would cost several times as much as the formulas
        problem._evaluate(x.astype(int) if name == "clutch" else x, out)
        return np.column_stack([np.column_stack([out["F"]])[:, 0], out["G"]])

    variables = _variables(bounds, _WHOLE_NUMBERS.get(name, 0))
    return Simulator(name, function, variables, function(bounds.T[1:]).shape[1] - 1)


def _bbob(name):
    import ioh

    problem = ioh.get_problem(int(name[1:]), instance=1, dimension=BBOB_DIMENSION)
    variables = _variables([(-5, 5)] * BBOB_DIMENSION)
    return Simulator(name, lambda x: np.array(problem(x))[:, None], variables)


def _model(name):
    """An input that is not uniform is searched between its 1% and 99% quantiles."""
    import uqtestfuns

    size = {"input_dimension": BBOB_DIMENSION} if name == "SobolG" else {}
    function = getattr(uqtestfuns, name)(**size)
    bounds = [
        m.icdf(np.array([0.0, 1.0] if m.distribution == "uniform" else [0.01, 0.99]))
        for m in function.prob_input.marginals
    ]
    return Simulator(name, lambda x: function(x)[:, None], _variables(bounds))
