"""The reference problem, and what it is compared with."""

from itertools import pairwise

import numpy as np

import rfcdesign as rfc


def reference(n, variables=None, **options):
    """n main effects and a chain of n - 1 pairs, at resolution 10."""
    names = [f"x{i}" for i in range(1, n + 1)]
    target = dict.fromkeys([*names, *pairwise(names)], 1)
    fields = rfc.FieldOptions(**{"resolution": 10} | options)
    return rfc.design(target, variables=variables, normalize=True, fields=fields)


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


def in_tuned_numpy(problem):
    """The same on contiguous columns, with flat tables, and in pieces that fit the cache."""
    fields = [(w * f.table.ravel(), f) for w, f in problem.definition.terms]

    def piece(x):
        columns, total = x.T.copy(), np.full(len(x), problem.definition.constant)
        for table, field in fields:
            index, product = 0, 1.0
            for axis, r, shift in zip(field.axes, field.resolution, field.shift, strict=True):
                t = columns[axis] * r + shift
                cell = t.astype(int)
                window = np.exp(np.cos(2 * np.pi * (t - cell)) - 1)
                cell[cell == r] = 0
                index, product = index * r + cell, product * (1 - window) / (1 - np.exp(-2))
            total += table.take(index) * product
        return total

    return lambda x: np.concatenate([piece(x[i : i + 8192]) for i in range(0, len(x), 8192)])


def bbob(number, n):
    """A BBOB function from `ioh` and from `cocoex`, with the suite that keeps the latter alive."""
    import cocoex
    import ioh

    suite = cocoex.Suite("bbob", "instances:1", f"dimensions:{n} function_indices:{number}")
    return ioh.get_problem(number, 1, n), suite[0], suite
