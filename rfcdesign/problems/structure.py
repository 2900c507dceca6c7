"""Which variables of a problem interact."""

import numpy as np
from numpy.typing import NDArray

from rfcdesign.core.errors import RfcError
from rfcdesign.core.subsets import Axes, connected
from rfcdesign.problems.definition import Definition


def _joined(definition: Definition) -> list[Axes]:
    """Sets of variables within which every two interact."""
    if any(term.runs_user_code for term in definition.components):
        raise RfcError(
            "the true interactions of a base function are not known: "
            "see problem.indices for the estimated ones"
        )
    return [term.axes for weight, term in definition.terms if weight]


def interaction_matrix(definition: Definition) -> NDArray[np.bool_]:
    n = len(definition.variables)
    matrix = np.zeros((n, n), dtype=bool)
    for axes in _joined(definition):
        matrix[np.ix_(axes, axes)] = True
    return matrix


def separable_groups(definition: Definition) -> list[Axes]:
    """The connected parts of the interaction graph. An inert variable is a part of its own."""
    return connected(len(definition.variables), _joined(definition))
