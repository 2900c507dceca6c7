"""A problem taken apart: its ANOVA terms (eq. 5), its points' Shapley values, its interactions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rfcdesign.components.component import Component
from rfcdesign.components.factored import Factored
from rfcdesign.components.scores.attributions import conditional_shapley
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.lazy import uncached
from rfcdesign.core.subsets import Axes, connected
from rfcdesign.problems.definition import Definition
from rfcdesign.problems.evaluation import Evaluator
from rfcdesign.problems.points import PointsLike, as_points, check_inside

_BLOCK_SIZE = 2**21  # values of bases at a time


@dataclass(frozen=True, eq=False)
class Term:
    """One subset's term, as a function of the problem's points."""

    definition: Definition
    axes: Axes

    def __post_init__(self) -> None:
        if self.definition.variables.copula:
            raise RfcError(
                "a function of dependent inputs has no ANOVA terms: use attributions, which "
                "divide each value among the inputs"
            )
        self._leaks  # noqa: B018  (refuses at once what cannot be taken apart)

    @cached_property
    def _confined(self) -> Evaluator:
        """The components that lie wholly in the subset."""
        terms = [(w, c) for w, c in self.definition.terms if c.confined and c.axes == self.axes]
        return Evaluator(self.definition.variables, terms, -sum(w * _mean(c) for w, c in terms))

    @cached_property
    def _leaks(self) -> list[tuple[float, Factored]]:
        """The other components that contain it, averaged over the rest of their axes."""
        leaks = []
        for weight, component in self.definition.terms:
            if not component.pure and {*self.axes} <= {*component.axes}:
                form = _form(component)
                if not component.confined:
                    kept = [axis in self.axes for axis in component.axes]
                    leaks.append((weight, form.averaged(kept)))
        return leaks

    def __call__(self, x: PointsLike) -> Any:
        variables = self.definition.variables
        points = as_points(x, variables)
        values = self._confined.values(np.atleast_2d(points))
        u = variables.coordinates(np.atleast_2d(points))[:, self.axes] if self._leaks else points
        for weight, form in self._leaks:
            for rows in _blocks(form, len(u)):
                values[rows] += weight * form.contract(_centred(form, u[rows])).real
        return values if points.ndim == 2 else float(values[0])

    def __getstate__(self) -> dict[str, Any]:
        return uncached(type(self), vars(self))


def attributions(definition: Definition, x: Floats) -> Floats:
    """Without a copula, each term is shared equally among its variables. Shapes are (N, n)."""
    check_inside(x, definition.variables)
    if copula := definition.variables.copula:
        terms = [(weight, component.plane_waves()) for weight, component in definition.terms]
        return conditional_shapley(terms, copula, definition.variables.to_scores(x))
    u, shares = definition.variables.coordinates(x), np.zeros(x.shape)
    for weight, component in definition.terms:
        columns = u[:, component.axes]
        if component.confined:
            values = weight * (component.values(columns) - _mean(component))
            shares[:, component.axes] += values[:, None] / len(component.axes)
            continue
        form = _form(component)
        for rows in _blocks(form, len(u)):
            shares[rows, component.axes] += weight * _shapley(form, columns[rows])
    return shares


def _shapley(form: Factored, u: Floats) -> Floats:
    """`1 / |v|` is the integral of `t^(|v| - 1)`, which makes the sum over subsets a product."""
    centred, shares = _centred(form, u), np.zeros(u.shape)
    nodes, weights = np.polynomial.legendre.leggauss((u.shape[1] + 1) // 2)
    for t, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
        mixed = [t * table + basis.means for table, basis in zip(centred, form.bases, strict=True)]
        for d, table in enumerate(centred):
            shares[:, d] += weight * form.contract([*mixed[:d], table, *mixed[d + 1 :]]).real
    return shares


def _centred(form: Factored, u: Floats) -> list[Any]:
    return [basis.at(column) - basis.means for basis, column in zip(form.bases, u.T, strict=True)]


def _blocks(form: Factored, count: int) -> list[slice]:
    step = max(1, _BLOCK_SIZE // sum(basis.size for basis in form.bases))
    return [slice(first, first + step) for first in range(0, count, step)]


def _mean(component: Component) -> float:
    return 0.0 if component.pure else _form(component).mean


def _form(component: Component) -> Factored:
    form = component.factored()
    if form is None or form.scatter:
        raise RfcError(
            "this problem's terms are not known exactly. It has a base function or a transformed "
            "scale, or else a raw field or a product with too many cells to sum, which pure "
            "fields or fewer cells would mend"
        )
    return form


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
    """The connected parts of the interaction graph. An inert variable is a part alone."""
    return connected(len(definition.variables), _joined(definition))
