"""The named inputs of a function, and their joint distribution."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError, whole_number
from rfcdesign.core.limits import MAX_VARIABLES
from rfcdesign.core.subsets import Axes, axes_of, clean_name, natural_key
from rfcdesign.variables.copula import Copula, CopulaLike, as_copula, normal_scores, probabilities
from rfcdesign.variables.discrete import Discrete
from rfcdesign.variables.forms import as_marginal
from rfcdesign.variables.marginals import Marginal, Uniform, comes_from
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.salib import NamedGroups, from_problem, is_problem, read_parameters

# A count; names; a mapping from name to bounds or a distribution; a list of those; a SALib problem
# or the path of its parameter file; a joint distribution of chaospy, OpenTURNS or UQTestFuns.
VariablesLike: TypeAlias = (
    "int | str | os.PathLike[str] | Iterable[Any] | Variables | Joint | OpenTurnsJoint"
)


class Joint(Protocol):
    """Another library's joint distribution."""

    def pdf(self, x: Any, /) -> Any: ...


class OpenTurnsJoint(Protocol):
    """A distribution of OpenTURNS, in any dimension."""

    def hasIndependentCopula(self) -> bool: ...


@dataclass(frozen=True)
class Variables:
    """Names and marginals, in column order. Build one with `as_variables`.

    The inputs are independent unless there is a `copula`, which then has a correlation.
    """

    names: tuple[str, ...]
    marginals: tuple[Marginal, ...]
    groups: NamedGroups = field(default=(), compare=False, repr=False)  # of a SALib problem
    copula: Copula | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    @cached_property
    def _ends(self) -> Floats:
        return np.array([marginal.bounds for marginal in self.marginals], dtype=float).T.copy()

    @property
    def bounds(self) -> Floats:
        """Shape (n, 2); infinite for an unbounded input."""
        return frozen(self._ends.T)

    @cached_property
    def uniform(self) -> bool:
        return all(isinstance(marginal, Uniform) for marginal in self.marginals)

    @cached_property
    def discrete(self) -> NDArray[np.bool_]:
        """Whether each variable takes only some levels."""
        return _flags(marginal.levels is not None for marginal in self.marginals)

    @cached_property
    def integrality(self) -> NDArray[np.bool_]:
        """Whether each variable takes all the whole numbers between its bounds, and no others."""
        return _flags(isinstance(m, Discrete) and m.consecutive for m in self.marginals)

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        """For each variable: "continuous", "integer", "discrete" or "categorical"."""
        return tuple(
            marginal.saved()["distribution"] if isinstance(marginal, Discrete) else "continuous"
            for marginal in self.marginals
        )

    @cached_property
    def levels(self) -> tuple[tuple[Any, ...] | None, ...]:
        """For each variable its numbers, or its categories' names. None if it is continuous."""
        return tuple(
            None if marginal.levels is None else tuple(self.decode(column, marginal.levels))
            for column, marginal in enumerate(self.marginals)
        )

    @property
    def medians(self) -> Floats:
        """A new point (n,) with each variable at its median."""
        return np.asarray(self.from_unit(np.full((1, len(self)), 0.5))[0])

    def with_copula(self, given: "CopulaLike | Copula | None") -> "Variables":
        """These inputs with a user's `copula=`. None changes nothing."""
        if given is None:
            return self
        copula = given if isinstance(given, Copula) else as_copula(given, self.names)
        if self.copula and not np.allclose(copula.matrix, self.copula.matrix, rtol=0, atol=1e-9):
            raise RfcError("the variables already have another copula: leave copula out")
        for axis in np.flatnonzero(self.discrete).tolist():
            if len(copula.block_of[axis]) > 1:
                raise RfcError(
                    f"the copula correlates {self.names[axis]!r}, which is discrete and so has "
                    "no normal score: give it a continuous distribution, or correlations of 0"
                )
        return replace(self, copula=copula or None)

    def require_independent(self, task: str, otherwise: str = "") -> None:
        """Refuse dependent inputs for a `task`, such as "compose", that would ignore the copula.

        The text `otherwise` follows the message, to offer another remedy.
        """
        if self.copula:
            one, other, _ = self.copula.saved(self.names)[0]
            raise RfcError(
                f"{task} needs independent inputs, and {one} and {other} are dependent: "
                f"give the marginals without a copula{otherwise}"
            )

    def measures(self, axes: Iterable[int]) -> tuple[Measure, ...]:
        return tuple(self.marginals[axis].measure for axis in axes)

    def nearest(self, x: Floats) -> Floats:
        """A copy of the points (n,) or (N, n), with each discrete variable at its nearest level."""
        rounded = np.array(x, dtype=float)
        for marginal, columns in self._alike:
            if isinstance(marginal, Discrete):
                rounded[..., columns] = marginal.nearest(rounded[..., columns])
        return rounded

    def encode(self, column: int, cells: Iterable[Any]) -> Floats:
        """One variable's numbers, from a table's cells. These name a categorical one's levels."""
        marginal = self.marginals[column]
        try:
            if isinstance(marginal, Discrete):
                return marginal.encode(cells)
            return np.array(list(cells), dtype=float)
        except (ValueError, TypeError) as error:
            raise RfcError(f"variable {self.names[column]!r}: {error}") from None

    def decode(self, column: int, values: Iterable[float]) -> list[Any]:
        """One variable's values as a table holds them: names, whole numbers or floats."""
        marginal = self.marginals[column]
        if isinstance(marginal, Discrete) and marginal.labels:
            return [marginal.labels[int(value)] for value in values]
        whole = marginal.levels is not None and not (marginal.levels % 1).any()
        return list(map(int if whole else float, values))

    def axes(self, subset: object) -> Axes:
        """The sorted column numbers of a subset as a user writes it."""
        return axes_of(subset, self.columns)

    def named(self, axes: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.names[axis] for axis in axes)

    def to_unit(self, x: Floats) -> Floats:
        """Points (N, n) inside the bounds, mapped to the unit cube by each input's CDF."""
        if self.uniform:
            return np.asarray((x - self._ends[0]) / (self._ends[1] - self._ends[0]), order="C")
        return self._by_marginal("cdf", x)

    def from_unit(self, u: Floats) -> Floats:
        """The inverse of `to_unit`."""
        if self.uniform:
            low, high = self._ends
            x: Floats = np.multiply(u, high - low, order="C")
            x += low
            np.minimum(x, high, out=x)
            return x
        return self._by_marginal("ppf", u)

    def from_independent(self, u: Floats) -> Floats:
        """Points (N, n) that follow the marginals and the copula, from independent uniform ones."""
        return self.from_unit(self.copula.dependent(u) if self.copula else u)

    def to_scores(self, x: Floats) -> Floats:
        """The normal scores of points (N, n)."""
        return normal_scores(self.to_unit(x))

    def from_scores(self, scores: Floats) -> Floats:
        """The inverse of `to_scores`."""
        return self.from_unit(probabilities(scores))

    def coordinates(self, x: Floats, columns: Sequence[int] | None = None) -> Floats:
        """Points (N, n) as components take them. Only discrete variables differ from `to_unit`.

        If `columns` are given, the others stay as they are.
        """
        return self._by_marginal("coordinate", x, columns)

    def points_at(self, u: Floats) -> Floats:
        """The inverse of `coordinates`."""
        return self.from_unit(u) if self.uniform else self._by_marginal("value_at", u)

    def density(self, x: Floats, columns: Sequence[int] | None = None) -> Floats:
        """The derivative of `coordinates`, shape (N, n)."""
        return self._by_marginal("pdf", x, columns)

    @cached_property
    def _alike(self) -> list[tuple[Marginal, Any]]:
        """Each distinct marginal, with the index that selects its columns."""
        columns_of: dict[Marginal, list[int]] = {}
        for column, marginal in enumerate(self.marginals):
            columns_of.setdefault(marginal, []).append(column)
        return [(marginal, _as_index(columns)) for marginal, columns in columns_of.items()]

    def _by_marginal(self, method: str, x: Floats, columns: Sequence[int] | None = None) -> Floats:
        """`x` with a method of each column's marginal applied. Equal marginals share one call."""
        out = np.array(x, dtype=float, order="C")
        wanted = None if columns is None else {self.marginals[column] for column in columns}
        for marginal, places in self._alike:
            if wanted is None or marginal in wanted:
                out[:, places] = getattr(marginal, method)(out[:, places])
        return out


def _as_index(columns: list[int]) -> Any:
    """A slice if the rising columns are neighbours, since that selects them without a copy."""
    are_neighbours = columns[-1] - columns[0] < len(columns)
    return slice(columns[0], columns[-1] + 1) if are_neighbours else np.array(columns)


def _flags(values: Iterable[bool]) -> NDArray[np.bool_]:
    flags = np.fromiter(values, bool)
    flags.flags.writeable = False
    return flags


def numbered(count: object) -> tuple[str, ...]:
    """The names x1..xn."""
    n = whole_number("the number of variables", count, 1, MAX_VARIABLES)
    return tuple(f"x{i}" for i in range(1, n + 1))


def default_names(mentioned: Iterable[str]) -> tuple[str, ...]:
    """x1..xn up to the highest one mentioned, or else the names in natural sort order."""
    names = sorted(set(mentioned), key=natural_key)
    for name, following in pairwise(names):
        if name.casefold() == following.casefold():
            raise RfcError(
                f"{name!r} and {following!r} differ only in letter case: spell them alike or, "
                "if they are two variables, list the variables"
            )
    known = set(names)
    for name in names:
        _refuse_if_a_subset(name, known)
    if all(re.fullmatch(r"x[1-9][0-9]{0,16}", name) for name in names):
        return numbered(int(names[-1][1:]))
    return tuple(names)


def _refuse_if_a_subset(name: str, names: set[str]) -> None:
    """An interaction in another notation must not silently become one more variable."""
    parts = [part for part in re.split(r"[\s:;*&+|\u00d7()\[\]{}]+", name) if part]
    numbered_only = all(re.fullmatch(r"[xX][0-9]+", part) for part in parts)
    joined = len(parts) > 1 and (numbered_only or all(part in names for part in parts))
    marked = len(parts) > 1 and re.search(r"[:;*]", name) and any(p in names for p in parts)
    unbalanced = sum(map(name.count, "([{")) != sum(map(name.count, ")]}"))
    if joined or marked or unbalanced:
        raise RfcError(
            f"{name!r} looks like part of an interaction: write that with commas alone, as in "
            "'x1,x3' or, if it is one variable, list the variables"
        )


def checked_names(names: Iterable[object]) -> tuple[str, ...]:
    """Distinct, clean names, of a number within the limit."""
    cleaned = tuple(map(clean_name, names))
    whole_number("the number of variables", len(cleaned), 1, MAX_VARIABLES)
    name, count = Counter(cleaned).most_common(1)[0]
    if count > 1:
        raise RfcError(f"the variable {name!r} is given twice: give each its own name")
    return cleaned


def as_variables(given: Any, task: str = "this") -> Variables:
    """Independent variables, for a `task` that does not allow for a copula."""
    variables = joint_variables(given)
    variables.require_independent(task)
    return variables


def joint_variables(given: Any) -> Variables:
    """Variables from any form that users hold them in.

    A count or a list of names gives inputs on [0, 1]. A mapping gives each name its bounds or
    distribution; a list of those, or a joint chaospy distribution, is named x1..xn. OpenTURNS and
    UQTestFuns bring names. A SALib problem or parameter file is read as SALib reads it. chaospy's
    `MvNormal` and `Nataf` bring a copula.
    """
    if isinstance(given, Variables):
        return given
    if isinstance(given, Mapping):
        if is_problem(given):
            return _from_pairs(*from_problem(given))
        return _from_pairs(list(given.items()))
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _is_path(given)):
        return _from_pairs(*read_parameters(given))
    if isinstance(given, str | bytes | set | frozenset):
        raise RfcError(
            f"variables is {given!r}: give a count, a list of names, a mapping, "
            "or the path of a SALib parameter file"
        )
    if comes_from("chaospy", given):
        from rfcdesign.variables.foreign import chaospy_joint

        marginals, correlations = chaospy_joint(given)
        return joint_variables(marginals).with_copula(correlations)
    if comes_from("uqtestfuns", given):
        from rfcdesign.variables.foreign import uqtestfuns_parts

        return _from_pairs(uqtestfuns_parts(given))
    if comes_from("openturns", given) and not isinstance(given, Iterable):
        from rfcdesign.variables.foreign import openturns_parts

        return _from_pairs(openturns_parts(given))
    if comes_from("scipy.stats", given):
        given = [given]
    entries = list(given) if isinstance(given, Iterable) else list(numbered(given))
    if any(isinstance(entry, Real) for entry in entries):
        raise RfcError(
            f"variables is {given!r:.60}: give names as text, never as numbers, "
            "and bounds as one pair per variable, such as [(0, 1), (0, 5)]"
        )
    if entries and not any(isinstance(entry, str) for entry in entries):
        return _from_pairs(list(zip(numbered(len(entries)), entries, strict=True)))
    return Variables(checked_names(entries), (Uniform(),) * len(entries))


def _is_path(text: str) -> bool:
    """Whether a string was meant as a file, and not as a variable's name."""
    return os.path.exists(text) or bool(Path(text).suffix) or os.sep in text  # noqa: PTH110


def _from_pairs(pairs: Sequence[tuple[object, object]], groups: NamedGroups = ()) -> Variables:
    names = checked_names(name for name, _ in pairs)
    return Variables(names, tuple(map(as_marginal, names, (given for _, given in pairs))), groups)
