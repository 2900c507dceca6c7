"""The problems of the transfer study, and the seeded draw that sets half of each family aside.

    for simulator in simulators("tuning", "finite-element"):
        points, outputs = simulator.runs()

The families other than "finite-element" need the packages pymoo, ioh and uqtestfuns.
"""

import numpy as np

from .designs import DESIGNS
from .simulator import Simulator

# Drawn once from the operating system, before anything was measured on these halves.
SEED = 1617419640

HALVES = ("tuning", "aside")
FAMILIES = {
    "finite-element": tuple(DESIGNS),
    # pymoo's engineering designs. Of several objectives, the first is minimised.
    "pymoo": (
        "carside", "welded_beam", "g4", "truss2d", "wrm", "clutch", "cantilevered_beam",
        "pressure_vessel", "g10", "g16", "g19", "g2",
    ),
    # BBOB's by number, and those of UQTestFuns by name.
    "unconstrained": (
        "f10", "f13", "f7", "f2", "f3", "f6", "f11", "f12", "f14", "f15", "f17", "f21",
        "Piston", "RobotArm", "SobolG", "WingWeight",
    ),
}  # fmt: skip
# The one problem that, as a control, stands in for all of a family.
GENERIC = {"finite-element": "g9", "pymoo": "g9", "unconstrained": "f8"}

BBOB_DIMENSION = 5
INTEGER_INPUTS = {"clutch": 5, "pressure_vessel": 2}


def names(half, family):
    """The names of a family's problems in the half "tuning" or "aside"."""
    members = FAMILIES[family]
    shuffled = np.random.default_rng(SEED).permutation(members)
    drawn = dict(zip(HALVES, np.split(shuffled, 2), strict=True))[half]
    return [name for name in members if name in drawn]


def simulators(half, family):
    return [simulator(name) for name in names(half, family)]


def simulator(name):
    if name in DESIGNS:
        return DESIGNS[name]()
    if name in (*FAMILIES["pymoo"], GENERIC["pymoo"]):
        return _from_pymoo(name)
    if name[1:].isdigit():
        return _from_bbob(name)
    return _from_uqtestfuns(name)


def _from_pymoo(name):
    from pymoo.problems import get_problem
    from pymoo.problems.multi.clutch import Clutch
    from pymoo.problems.multi.wrm import WRM

    unlisted = {"clutch": Clutch, "wrm": WRM}
    problem = unlisted[name]() if name in unlisted else get_problem(name)
    bounds = np.column_stack([problem.xl, problem.xu]).astype(float)
    if name == "truss2d":  # A bar without a cross-section has no stress.
        bounds[:2, 0] = bounds[:2, 1] / 100

    def function(points):
        out = {}  # `evaluate` would cost several times as much as the formulas.
        problem._evaluate(points.astype(int) if name == "clutch" else points, out)
        return np.column_stack([np.column_stack([out["F"]])[:, 0], out["G"]])

    outputs = function(bounds.T[1:]).shape[1]
    limits = {f"g{k}": (None, 0) for k in range(1, outputs)}
    return Simulator(name, function, bounds, "f", limits, INTEGER_INPUTS.get(name, 0))


def _from_bbob(name):
    import ioh

    problem = ioh.get_problem(int(name[1:]), instance=1, dimension=BBOB_DIMENSION)
    bounds = np.array([(-5.0, 5.0)] * BBOB_DIMENSION)
    return Simulator(name, lambda points: np.array(problem(points))[:, None], bounds, "f", {})


def _from_uqtestfuns(name):
    """An input that is not uniform is searched between its 1% and 99% quantiles."""
    import uqtestfuns

    size = {"input_dimension": BBOB_DIMENSION} if name == "SobolG" else {}
    function = getattr(uqtestfuns, name)(**size)
    bounds = [
        marginal.icdf(np.array([0.0, 1.0] if marginal.distribution == "uniform" else [0.01, 0.99]))
        for marginal in function.prob_input.marginals
    ]
    return Simulator(name, lambda points: function(points)[:, None], np.array(bounds), "f", {})
