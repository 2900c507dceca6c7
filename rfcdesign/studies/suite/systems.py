"""Classes with constraints or two objectives. Any change to their values needs a new version."""

from functools import partial
from typing import Any

from rfcdesign.components.polynomials.funnel import Funnel
from rfcdesign.components.smooth.smooth import Smooth
from rfcdesign.problems.systems.system import System
from rfcdesign.studies.suite.suite_class import Structure, SuiteClass, additive, pairs
from rfcdesign.synthesis.systems.design import design_system

_SMOOTH = Smooth(0.25)
_CONFLICT = -0.3  # the correlation of the first objective with each other response


def _system(
    structure: Structure, landscape: Any, objectives: int, n: int, seed: int, **limits: Any
) -> System:
    minimised = [f"f{k + 1}" for k in range(objectives)]
    first, *others = names = [*minimised, *limits.get("constraints", ())]
    return design_system(
        dict.fromkeys(names, structure(n, seed)),
        correlation={(first, other): _CONFLICT for other in others},
        objectives=minimised,
        landscape=landscape,
        seed=seed,
        **limits,
    )


# fmt: off
SYSTEMS = (
    SuiteClass("constrained-bowl", "constrained", "A bowl under one active limit.",
               partial(_system, additive, Funnel(100), 1, constraints=["g1"])),
    SuiteClass("constrained-smooth", "constrained",
               "Smooth and additive, under three limits, of which one is active.",
               partial(_system, additive, _SMOOTH, 1, constraints=["g1", "g2", "g3"], active=1)),
    SuiteClass("constrained-rugged", "constrained", "Rugged pairs under two active limits.",
               partial(_system, pairs, "rugged", 1, constraints=["g1", "g2"])),
    SuiteClass("bi-objective-smooth", "bi-objective", "Two smooth, additive objectives.",
               partial(_system, additive, _SMOOTH, 2)),
    SuiteClass("bi-objective-rugged", "bi-objective", "Two objectives of rugged pairs.",
               partial(_system, pairs, "rugged", 2)),
    SuiteClass("bi-objective-constrained", "bi-objective",
               "Two rugged, additive objectives, and a third such response held below its mean.",
               partial(_system, additive, "rugged", 2, constraints={"g1": (None, 0)})),
)
# fmt: on
