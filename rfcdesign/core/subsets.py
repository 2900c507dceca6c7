"""Subsets of variables: as users write them, and as sorted column numbers."""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import combinations

from rfcdesign.core.errors import RfcError, unknown

Subset = str | Iterable[str]
Axes = tuple[int, ...]
GroupsLike = Mapping[str, Subset]  # the variables of each group, by its name


def clean_name(name: object) -> str:
    """A variable's name without surrounding spaces, and with accents in one Unicode form."""
    if not isinstance(name, str) or not name.strip():
        raise RfcError(f"{name!r} is not a variable name: use text such as 'x1', never a number")
    return unicodedata.normalize("NFC", str(name).strip())


def names_in(subset: object, known: Container[str] = ()) -> tuple[str, ...]:
    """The names in a subset, as given. A string is split at commas unless it is a `known` name."""
    parts: Iterable[object]
    if isinstance(subset, str):
        parts = [subset] if subset in known else subset.split(",")
    else:
        parts = subset if isinstance(subset, Iterable) else [subset]
    names = tuple(map(clean_name, parts))
    if not names:
        raise RfcError("a subset is empty: name at least one variable")
    if len(set(names)) < len(names):
        raise RfcError(f"the subset {label(names)} names a variable twice: name each once")
    return names


def axes_of(subset: object, columns: Mapping[str, int]) -> Axes:
    """The sorted column numbers of a subset."""
    names = names_in(subset, columns)
    for name in names:
        if name not in columns:
            raise unknown("variable", name, columns)
    return tuple(sorted(columns[name] for name in names))


def group_axes(groups: GroupsLike, columns: Mapping[str, int]) -> dict[str, Axes]:
    """The sorted column numbers of each group. Groups may overlap, or leave variables out."""
    if not isinstance(groups, Mapping):
        raise RfcError(
            f"groups is {groups!r:.60}: give each group's name with its variables, "
            "as in {'shape': ['a', 'b'], 'load': ['c']}"
        )
    columns_of = {clean_name(name): axes_of(members, columns) for name, members in groups.items()}
    if len(columns_of) < len(groups):
        raise RfcError("two groups differ only in spaces or accents: give each its own name")
    return columns_of


def overlap(subsets: Iterable[Axes]) -> bool:
    """Whether any variable is in more than one of the subsets."""
    members = [axis for axes in subsets for axis in axes]
    return len(set(members)) < len(members)


def label(names: Iterable[str], most: int = 6) -> str:
    """A subset as text, with the middle of a long one left out."""
    names = list(names)
    if len(names) <= most:
        return ",".join(names)
    return f"{names[0]},{names[1]},...,{names[-1]} ({len(names)} variables)"


def natural_key(name: str) -> tuple[list[str | int], str]:
    """The sort key that puts x2 before x10."""
    parts = re.split(r"([0-9]{1,18})", name)
    return [int(part) if i % 2 else part.casefold() for i, part in enumerate(parts)], name


def graded(axes: Axes) -> tuple[int, Axes]:
    """The sort key that lists subsets by order, then by variable."""
    return len(axes), axes


def subsets_of(axes: Axes) -> Iterator[Axes]:
    """Every non-empty subset of `axes`, by order."""
    for order in range(1, len(axes) + 1):
        yield from combinations(axes, order)


def connected(count: int, subsets: list[Axes]) -> list[Axes]:
    """The finest partition of `count` variables that divides none of the subsets."""
    from scipy.cluster.hierarchy import DisjointSet

    parts = DisjointSet(range(count))
    for axes in subsets:
        for axis in axes[1:]:
            parts.merge(axes[0], axis)
    return sorted(tuple(sorted(part)) for part in parts.subsets())
