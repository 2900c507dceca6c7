"""The reference problem, and what it is compared with."""

from itertools import pairwise

import numpy as np

import rfcdesign as rfc


def reference(n, **options):
    """n main effects and a chain of n - 1 pairs, at resolution 10."""
    names = [f"x{i}" for i in range(1, n + 1)]
    target = dict.fromkeys([*names, *pairwise(names)], 1)
    return rfc.design(
        target, normalize=True, fields=rfc.FieldOptions(**{"resolution": 10} | options)
    )


def axes(problem):
    """The number of field axes that one value takes."""
    return sum(len(field.axes) for _, field in problem.definition.terms)


def in_numpy(problem):
    """The same function of points (N, n), vectorised over the points as one would write it."""
    fields = [(w * f.table.reshape(f.resolution), f) for w, f in problem.definition.terms]

    def function(x):
        total = np.full(len(x), problem.definition.constant)
        for table, field in fields:
            t = x[:, field.axes] * field.resolution + field.shift
            cells = t.astype(int) % field.resolution
            windows = (1 - np.exp(np.cos(2 * np.pi * t) - 1)) / (1 - np.exp(-2))
            total += table[tuple(cells.T)] * windows.prod(axis=1)
        return total

    return function


def bbob(number, n):
    """A BBOB function from `ioh` and from `cocoex`, with the suite that keeps the latter alive."""
    import cocoex
    import ioh

    suite = cocoex.Suite("bbob", "instances:1", f"dimensions:{n} function_indices:{number}")
    return ioh.get_problem(number, 1, n), suite[0], suite
