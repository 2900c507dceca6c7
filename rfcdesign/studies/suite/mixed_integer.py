"""Classes with discrete variables. Any change to their values needs a new version."""

from itertools import cycle

from rfcdesign.components.polynomials.funnel import Funnel
from rfcdesign.components.smooth.smooth import Smooth
from rfcdesign.problems.problem import Problem
from rfcdesign.studies.suite.suite_class import WIDEST, SuiteClass, chains, pairs
from rfcdesign.synthesis.composition import compose
from rfcdesign.synthesis.design import design
from rfcdesign.variables.variables import numbered

_CONTINUOUS = (0, 1)
_FEW, _MANY = ({"distribution": "integer", "low": 0, "high": high} for high in (3, 15))
_CATEGORIES = {"distribution": "categorical", "levels": list("abcde")}


def _in_turn(n: int, *kinds: object) -> dict[str, object]:
    return dict(zip(numbered(n), cycle(kinds)))


def _rotated(n: int, seed: int) -> Problem:
    variables = _in_turn(n, _MANY, _CONTINUOUS, _FEW)
    return compose(Funnel(100, WIDEST), variables=variables, seed=seed, mean=0, variance=1)


def _chain(n: int, seed: int) -> Problem:
    return design(chains(n, seed), variables=_in_turn(n, _MANY, _CONTINUOUS, _FEW), seed=seed)


def _categories(n: int, seed: int) -> Problem:
    variables = _in_turn(n, _CATEGORIES, _CONTINUOUS)
    return design(pairs(n, seed), variables=variables, landscape=Smooth(0.5), seed=seed)


# fmt: off
MIXED_INTEGER = (
    SuiteClass("mixed-rotated", "mixed-integer",
               "The class rotated, with two of every three variables integer.", _rotated),
    SuiteClass("mixed-chain", "mixed-integer",
               "The class chain, with two of every three variables integer.", _chain),
    SuiteClass("mixed-categories", "mixed-integer",
               "Separate smooth pairs of a categorical and a continuous variable.", _categories),
)
# fmt: on
