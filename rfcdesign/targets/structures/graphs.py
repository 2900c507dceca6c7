"""Targets whose interactions are the edges of a given graph."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np

from rfcdesign.core.errors import RfcError
from rfcdesign.core.limits import MAX_SUBSETS
from rfcdesign.core.subsets import Axes, axes_of, graded, names_in
from rfcdesign.targets.decomposition import Decomposition
from rfcdesign.targets.shares import check_size
from rfcdesign.targets.structures.families import Sharing
from rfcdesign.targets.structures.pairs import float_array
from rfcdesign.variables.variables import checked_names, default_names, numbered

_REMEDY = "use a graph with fewer edges, or one subset for each dense part"
_Graph = tuple[tuple[str, ...], list[Axes]]


def graph(edges: Any, names: Iterable[str] | None, sharing: Sharing) -> Decomposition:
    if names is not None and (isinstance(names, str) or not isinstance(names, Iterable)):
        raise RfcError(f"names is {names!r}: give a list of names")
    known = None if names is None else checked_names(names)
    if hasattr(edges, "nodes") and hasattr(edges, "edges"):
        known, subsets = _from_object(edges, known)
    elif _is_matrix(edges):
        known, subsets = _from_matrix(edges, known)
    else:
        known, subsets = _from_list(edges, known)
    subsets = sorted({axes for axes in subsets if len(axes) > 1}, key=graded)
    if not subsets and sharing.main < 1:
        raise RfcError("the graph has no edge between two variables: add one, or set main = 1")
    sharing.check_size(len(known), len(subsets), sum(map(len, subsets)), _REMEDY)
    return sharing.decomposition(known, [[axes] for axes in subsets])


def _by_position(n: int, names: tuple[str, ...] | None) -> tuple[str, ...]:
    if names is not None and len(names) != n:
        raise RfcError(f"names has {len(names)} entries for a graph of {n} nodes: give one each")
    return names or numbered(n)


def _from_object(graph: Any, names: tuple[str, ...] | None) -> _Graph:
    check_size(len(graph.edges) // 2, remedy=_REMEDY)  # a directed graph may hold each twice
    nodes = list(graph.nodes)
    if all(isinstance(node, str) for node in nodes):
        return _from_list([{a, b} for a, b, *_ in graph.edges], names or checked_names(nodes))
    if all(isinstance(node, Integral) for node in nodes):
        nodes.sort()
    places = {node: place for place, node in enumerate(nodes)}
    subsets = [tuple(sorted({places[a], places[b]})) for a, b, *_ in graph.edges]
    return _by_position(len(nodes), names), subsets


def _is_matrix(edges: Any) -> bool:
    if hasattr(edges, "shape"):
        return getattr(edges, "dtype", np.dtype(float)).kind in "biuf"
    row = edges[0] if isinstance(edges, Sequence) and edges else None
    return isinstance(row, Sequence | np.ndarray) and len(row) > 0 and isinstance(row[0], Real)


def _from_matrix(matrix: Any, names: tuple[str, ...] | None) -> _Graph:
    from scipy import sparse

    wrong = RfcError(
        "edges holds numbers, but is not a square matrix of 0 and 1: "
        "give one, or list the edges by name, as in [['x1', 'x2']]"
    )
    if hasattr(matrix, "columns") and all(isinstance(name, str) for name in matrix.columns):
        if set(matrix.index) == set(matrix.columns):
            matrix = matrix.loc[list(matrix.columns)]
        names = names or checked_names(matrix.columns)
    try:
        if not sparse.issparse(matrix):
            matrix = float_array(matrix) if hasattr(matrix, "columns") else np.asarray(matrix)
        n, columns = matrix.shape
    except ValueError as error:
        raise wrong from error
    if n != columns or matrix.dtype.kind not in "biuf":
        raise wrong
    names = _by_position(n, names)
    filled = matrix.nnz if sparse.issparse(matrix) else np.count_nonzero(matrix)
    check_size((filled - n) // 2, remedy=_REMEDY)
    entries = sparse.coo_array(matrix)
    if not np.isin(entries.data, [0, 1]).all():
        raise wrong
    rows, others = (places.tolist() for places in entries.nonzero())
    return names, [tuple(sorted({i, j})) for i, j in zip(rows, others, strict=True)]


def _from_list(edges: Any, names: tuple[str, ...] | None) -> _Graph:
    if isinstance(edges, str | Mapping) or not isinstance(edges, Iterable):
        raise RfcError(
            f"edges is a {type(edges).__name__}: give a list such as [['x1', 'x2']], "
            "an adjacency matrix or a graph"
        )
    listed = edges if isinstance(edges, Sized) else list(islice(edges, 2 * MAX_SUBSETS + 2))
    check_size(len(listed) // 2, remedy=_REMEDY)
    known = set(names or ())
    subsets = [names_in(edge, known) for edge in listed]
    if not subsets and names is None:
        raise RfcError("edges is empty: list at least one")
    names = names or checked_names(default_names(name for subset in subsets for name in subset))
    columns = {name: column for column, name in enumerate(names)}
    return names, [axes_of(subset, columns) for subset in subsets]
