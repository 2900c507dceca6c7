"""Some of a problem's terms, as a function of the coordinates of the variables in them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np

from rfcdesign.components.component import Component, Terms
from rfcdesign.components.factored import Factored, even_cut
from rfcdesign.components.profiles import Profile
from rfcdesign.core.arrays import Floats
from rfcdesign.problems.evaluation import Evaluator
from rfcdesign.variables.variables import as_variables

_ROWS = 2**15  # of a grid, evaluated at a time
_FACTORED = 64  # functions of an axis, up to which a grid is quicker as a product of matrices
_FACTORS_HELD = 2**22  # numbers in one of those matrices
_OPAQUE_WORK = 10  # what a user's function is taken to cost, against a field of the same order


class Part:
    """`terms` are renumbered to act on places in `axes`, the columns that they had."""

    def __init__(self, terms: Iterable[tuple[float, Component]]) -> None:
        given = tuple(terms)
        self.axes = tuple(sorted({axis for _, term in given for axis in term.axes}))
        place = {axis: i for i, axis in enumerate(self.axes)}
        renumbered = []
        for weight, term in given:
            places = tuple(place[axis] for axis in term.axes)
            renumbered.append((weight, term if term.axes == places else term.on(places)))
        self.terms: Terms = tuple(renumbered)

    @cached_property
    def opaque(self) -> Terms:
        """The terms of which nothing is known between points."""
        return tuple((w, term) for w, term in self.terms if term.profiles() is None)

    @cached_property
    def bounded(self) -> list[tuple[float, tuple[Profile, ...]]]:
        """The largest size of each term, and its profiles."""
        sizes = (abs(w) * max(map(abs, term.value_range() or ())) for w, term in self.terms)
        return [
            (size, term.profiles() or ()) for size, (_, term) in zip(sizes, self.terms, strict=True)
        ]

    @cached_property
    def work(self) -> int:
        """The cost of one value."""
        opaque_axes = sum(len(term.axes) for _, term in self.opaque)
        return sum(len(term.axes) for _, term in self.terms) + _OPAQUE_WORK * opaque_axes

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(as_variables(len(self.axes)), self.terms)

    def values(self, u: Floats) -> Floats:
        """The values (N,) at coordinates (N, len(axes))."""
        return self._evaluator.values(u)

    def gradient(self, u: Floats) -> Floats:
        """The derivatives of `values`, if no term is opaque."""
        return self._evaluator.gradient(u)

    @cached_property
    def _forms(self) -> list[Factored]:
        """The weighted terms in factored form, if all have a small one over all the axes."""
        forms = []
        for weight, term in self.terms:
            form = term.factored() if len(term.axes) == len(self.axes) else None
            if not form or form.scatter or max(basis.size for basis in form.bases) > _FACTORED:
                return []
            forms.append(replace(form, coefficients=weight * form.coefficients))
        return forms

    def grid(self, points: Sequence[Floats]) -> Floats:
        """The values at every combination of one of the `points` per axis."""
        shape = [len(along) for along in points]
        cut = even_cut(shape)
        rows = max(math.prod(shape[:cut]), math.prod(shape[cut:]))
        listed = [len(form.coefficients) for form in self._forms if form.rows is not None]
        if self._forms and rows * max(listed, default=0) < _FACTORS_HELD:
            return reduce(np.add, (form.on_grid(points) for form in self._forms))
        return self._evaluated_grid(points)

    def _evaluated_grid(self, points: Sequence[Floats]) -> Floats:
        """By the kernels, in blocks of up to `_ROWS` points that are slices along one axis."""
        shape = [len(along) for along in points]
        outer = next(k for k in range(len(shape)) if math.prod(shape[k + 1 :]) <= _ROWS)
        step = _ROWS // math.prod(shape[outer + 1 :])
        table = np.empty(shape)
        for index in np.ndindex(*shape[:outer]):
            for first in range(0, shape[outer], step):
                block = table[index][first : first + step]
                u = np.empty((*block.shape, len(shape)))
                columns = [along[i] for along, i in zip(points, index, strict=False)]
                columns += np.ix_(points[outer][first : first + step], *points[outer + 1 :])
                for axis, column in enumerate(columns):
                    u[..., axis] = column
                block[...] = self.values(u.reshape(-1, len(shape))).reshape(block.shape)
        return table
