"""SALib's problem dictionaries and parameter files, in SALib's own conventions.

| `dists` entry | `bounds` entry |
|---|---|
| `unif`, `logunif` | `[low, high]` |
| `norm` | `[mean, sd]` |
| `lognorm` | `[log_mean, log_sd]` |
| `truncnorm` | `[low, high, mean, sd]` |
| `triang` | `[low, high, peak]`, the peak as a fraction of the width; `[high, peak]` starts at 0 |
| `weibull` | `[shape, scale]` or `[shape, scale, shift]` |

A parameter file has lines of `name low high [group [dist]]`, separated by spaces, tabs, commas or
semicolons, with `#` before a comment. A problem's groups become the groups of an analysis.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import dropwhile
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, one_of
from rfcdesign.core.subsets import Axes
from rfcdesign.files import cells
from rfcdesign.files.access import PathLike
from rfcdesign.files.grids import Row, lines_of, read_table_text, split_text
from rfcdesign.variables.forms import as_marginal
from rfcdesign.variables.marginals import Marginal

NamedGroups = tuple[tuple[str, Axes], ...]  # each group's name and columns

# SALib's name: ours, and what the entries of `bounds` mean.
_DISTS = {
    "unif": ("uniform", ("low", "high")),
    "logunif": ("loguniform", ("low", "high")),
    "norm": ("normal", ("mean", "sd")),
    "lognorm": ("lognormal", ("log_mean", "log_sd")),
    "truncnorm": ("truncated_normal", ("low", "high", "mean", "sd")),
    "triang": ("triangular", ("low", "high", "peak")),
    "weibull": ("weibull", ("shape", "scale", "shift")),
}
_COMMENT = re.compile(r"(?<!\S)#")
_BOUND_HEADING = re.compile(r"low|min|lb|high|max|up|ub|bound", re.I)


def is_problem(given: Mapping[Any, Any]) -> bool:
    """Whether a mapping is a SALib problem, and not variables that happen to have its names."""
    names = given.get("names")
    named = isinstance(names, Iterable) and not isinstance(names, Mapping)
    return isinstance(given.get("num_vars"), int) or (
        named and all(isinstance(name, str) for name in given["names"])
    )


def from_problem(problem: Mapping[str, Any]) -> tuple[list[tuple[str, Marginal]], NamedGroups]:
    """The name and marginal of each variable of a problem or `ProblemSpec`, and its groups."""
    lists = {}
    for key in ("names", "bounds", "dists", "groups"):
        given = problem.get(key)
        if given is None and key in ("dists", "groups"):
            continue
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise RfcError(f"the SALib problem's {key} is {given!r}: give one entry per variable")
        lists[key] = list(given)
    count = problem.get("num_vars", len(lists["names"]))
    for key, entries in lists.items():
        if len(entries) != count and (entries or key != "groups"):
            raise RfcError(
                f"the SALib problem has {count} variables and {len(entries)} {key}: "
                "give one entry per variable"
            )
    dists = lists.get("dists", ["unif"] * len(lists["names"]))
    variables = list(map(_variable, lists["names"], lists["bounds"], dists))
    return variables, _groups(lists.get("groups", []))


def read_parameters(path: PathLike) -> tuple[list[tuple[str, Marginal]], NamedGroups]:
    """The same from a file of lines `name low high [group [dist]]`."""
    grid = split_text(str(path), "".join(map(_without_comment, lines_of(read_table_text(path)))))
    variables: list[tuple[str, Marginal]] = []
    groups = []
    earlier_bounds: list[Floats] = []
    for line, row in grid.rows.items():
        row = tuple(dropwhile(lambda cell: not cell, row))
        if grid.separator == "\t" and not (len(row) > 2 and all(map(cells.is_number, row[1:3]))):
            row = tuple(" ".join(row).split())  # aligned by hand, with tabs and spaces
        if not variables and _is_heading(row):
            continue
        if not 3 <= len(row) <= 5 or any(map(cells.is_number, row[4:])):
            raise _bad_line(row, grid.source, line)
        bounds = grid.numbers(row[1:3], [line, line])
        if not all(map(cells.is_number, row[1:3])):
            raise _bad_line(row, grid.source, line)
        name, _, _, group, dist = map(cells.text, (*row, "", "")[:5])
        if name.casefold() in ("total", "sum") and _is_sum(bounds, earlier_bounds):
            raise grid.error(line, f"{name!r} adds up the rows above, and is no input: delete it")
        earlier_bounds.append(bounds)
        if not dist and (group.casefold() in _DISTS or cells.is_number(group)):
            raise grid.error(
                line, f"{group!r} stands in the place of a group: write 'name low high NA dist'"
            )
        groups.append(name if cells.is_missing(group) else group)
        try:
            variables.append(_variable(name, bounds.tolist(), dist or "unif"))
        except RfcError as error:
            raise grid.error(line, str(error)) from None
    if not variables:
        raise RfcError(f"{grid.source} lists no variable: write lines of 'name low high'")
    return variables, _groups(groups)


def _without_comment(line: str) -> str:
    """A # starts a comment at the start of a line or after the bounds, and not in `pipe #1`."""
    if line.startswith("```"):  # a code fence that was copied with the text
        return "\n"
    for mark in _COMMENT.finditer(line):
        before = re.findall(r"[^\s,;\"]+", line[: mark.start()])
        after_bounds = sum(map(cells.is_number, before[1:])) >= 2
        starts_number = line[mark.end() :][:1].isdigit()
        if not before or (after_bounds and not starts_number):
            return line[: mark.start()] + "\n"
    return line


def _is_sum(bounds: Floats, earlier: list[Floats]) -> bool:
    return len(earlier) > 1 and bool(np.allclose(bounds, np.sum(earlier, axis=0), 1e-3, 0))


def _bad_line(row: Row, source: str, line: int) -> RfcError:
    return RfcError(
        f"{source}, line {line}: {' '.join(row)!r:.60} is not 'name low high [group [dist]]' "
        "with two numbers: correct it, or start the line with # if it is a comment"
    )


def _is_heading(row: Row) -> bool:
    """Whether a row is a title or a header, and cannot be a variable with mistyped bounds."""
    numbers = sum(map(cells.is_number, row[0].split()))
    return numbers < 2 and all(_BOUND_HEADING.search(cell) for cell in row[1:3])


def _groups(labels: Sequence[Any]) -> NamedGroups:
    """As in SALib, a group per variable, or one group for all, means no groups."""
    columns: dict[str, Axes] = {}
    for column, name in enumerate(map(str, labels)):
        columns[name] = (*columns.get(name, ()), column)
    return tuple(columns.items()) if 1 < len(columns) < len(labels) else ()


def _variable(name: str, bounds: Any, dist: object) -> tuple[str, Marginal]:
    kind = one_of(f"SALib distribution of {name!r},", str(dist).casefold(), list(_DISTS))
    family, keys = _DISTS[kind]
    values = list(bounds) if isinstance(bounds, Iterable) else [bounds]
    if len(values) == 2 and kind == "triang":
        values.insert(0, 0.0)
    if len(values) == 2 and kind == "weibull":
        values.append(0.0)
    if len(values) != len(keys):
        raise RfcError(
            f"variable {name!r} has the bounds {values}: SALib's {kind} takes [{', '.join(keys)}]"
        )
    named = dict(zip(keys, values, strict=True))
    if kind == "triang":
        low, high, peak = (finite_number(f"a bound of {name!r}", value) for value in values)
        if not 0 <= peak <= 1:
            raise RfcError(
                f"variable {name!r} has its peak at {peak:g}: SALib's triang takes it as a "
                "fraction of the width, from 0 to 1"
            )
        named = {"low": low, "mode": min(low + peak * (high - low), high), "high": high}
    return name, as_marginal(name, {"distribution": family, **named})
