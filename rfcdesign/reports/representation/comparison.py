"""How like a simulator's runs the instances of its representation are, in numbers."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import visible
from rfcdesign.problems.problem import Problem
from rfcdesign.problems.systems.system import System
from rfcdesign.reports import text
from rfcdesign.reports.document import Table
from rfcdesign.reports.json_file import to_json
from rfcdesign.synthesis.represent.acceptance import statistics
from rfcdesign.synthesis.represent.instances import share_by_degree
from rfcdesign.synthesis.represent.representation import Representation
from rfcdesign.synthesis.represent.systems import SystemRepresentation

FORMAT = "rfcdesign representation"
DEGREES = ("1", "2", "3", "4", "5 to 8", "over 8", "rest")

_DEGREE_ENDS = (1, 2, 3, 4, 8)
STATISTICS = ("mean", "standard deviation", "skew", "least", "greatest")
_SKEW_GAP = 0.3
_RANGE_GAP = 0.1  # of the runs' range, at either end

_Original = TypeVar("_Original", bound=Representation | SystemRepresentation)
_Instance = TypeVar("_Instance", bound=Problem | System)


@dataclass(frozen=True, eq=False)
class SideBySide(Generic[_Original, _Instance]):
    """In each array, row 0 is the simulator's and the others are the instances'."""

    original: _Original
    instances: Sequence[_Instance]

    @cached_property
    def values(self) -> Floats:
        """Outputs at the points of the runs, so that all have the same design."""
        runs = self.original.runs
        return np.array([runs.y, *(problem(runs.x) for problem in self.instances)])

    @property
    def notes(self) -> tuple[str, ...]:
        """Those that the summary does not give."""
        given = {*self.original.warnings, self.original.trust.statement}
        return tuple(note for note in self.original.notes if note not in given)


class Comparison(SideBySide[Representation, Problem]):
    @cached_property
    def statistics(self) -> Floats:
        return statistics(self.values)

    @cached_property
    def by_order(self) -> Floats:
        """NaN for a simulator without estimates."""
        estimate = self.original.indices
        shares = np.array([estimate.by_order, *(p.indices.by_order for p in self.instances)])
        shares[0] = math.nan if np.isnan(estimate.total).all() else shares[0]
        return shares[:, : 1 + np.flatnonzero(shares[1:].max(axis=0) > 0).max()]

    @cached_property
    def by_degree(self) -> Floats:
        """Shares per class of `DEGREES`. The rest is unexplained, or in an instance its fields."""
        fit = share_by_degree(self.original.model.series) * (1 - self.original.unexplained.share)
        own = (problem.definition.provenance["share_by_degree"] for problem in self.instances)
        return np.array([_by_class(shares) for shares in (fit, *own)])

    @property
    def warnings(self) -> tuple[str, ...]:
        """The representation's own, and what the instances fail to keep."""
        return *self.original.warnings, *shape_warnings(self.statistics, self._value)

    @property
    def headline(self) -> str:
        if self.original.model.jump:
            return f"Problems like {self.output}, without its jump"
        if self.original.too_few:
            return "Too few data"
        return f"Problems {'partly ' * bool(self.warnings)}like {self.output}"

    @property
    def output(self) -> str:
        return self.original.runs.output or "the output"

    @property
    def summary(self) -> list[str]:
        original, fit = self.original, self.original.fit
        means = span([problem.mean for problem in self.instances], self._value)
        return [
            original.trust.statement,
            *self.warnings,
            f"{text.counted(len(original.names), 'input')} and {fit.runs:,} distinct runs, against "
            f"{text.counted(len(self.instances), 'instance')} with mean "
            f"{means} and variance {original.variance:.4g}. The fit has "
            f"{text.counted(fit.terms, 'term')}, up to degree {fit.degree}.",
        ]

    def _value(self, value: float) -> str:
        """With enough digits to place it within the output's spread."""
        ratio = abs(self.original.mean) / math.sqrt(self.original.variance)
        return f"{value:.{4 + int(math.log10(max(ratio, 1)))}g}"

    def tables(self, most: int) -> list[Table]:
        """The table of indices has at most `most` variables."""
        orders = [str(order + 1) for order in range(self.by_order.shape[1])]
        degrees = (
            "Total degree in the inputs' CDF values, on the scale of the fit. The rest is what the "
            "fit does not explain, and what an instance has in fields."
        )
        points = (
            "All at the points of the runs. The mean and variance at the top hold for the inputs' "
            "distributions instead."
        )
        values = [
            _compared(name, column, "{:.2f}".format if name == "skew" else self._value)
            for name, column in zip(STATISTICS, self.statistics.T, strict=True)
        ]
        return [
            self._indices(most),
            _shares("order", orders, self.by_order, ""),
            _shares("degree", DEGREES, self.by_degree, degrees),
            Table("Output", _header("statistic", "runs"), values, points),
        ]

    def _indices(self, most: int) -> Table:
        estimate, own = self.original.indices, self.instances[0].indices
        kinds = (
            (estimate.first, estimate.first_interval, own.first),
            (estimate.total, estimate.total_interval, own.total),
        )
        rows = [[visible(name)] for name in own.names]
        for values, ends, exact in kinds:
            for row, value, (low, high), share in zip(rows, values, ends, exact, strict=True):
                row += [*text.estimates([value], [low, high]), text.share(share)]
        caption = "Estimates with 95% intervals, beside the first instance's own indices."
        caption += f" The {most} largest of {len(rows)} are shown." if len(rows) > most else ""
        header = ["variable", "first-order", "instance 1", "total", "instance 1"]
        return Table(
            "Sobol indices", header, [rows[i] for i in leading([*-own.total], most)], caption
        )

    def as_dict(self) -> dict[str, Any]:
        """Strict JSON. A compared figure has the simulator's value and one per instance."""
        original, runs = self.original, self.original.runs

        content = {
            "format": FORMAT,
            "output": runs.output,
            "seed": original.seed,
            "variables": runs.variables,
            "rows": {"given": runs.rows, "left_out": runs.left_out, "merged": runs.merged},
            "mean": original.mean,
            "variance": original.variance,
            "fit": original.fit,
            "trust": original.trust,
            "unexplained": {
                "choice": original.unexplained.choice,
                "share": original.unexplained.share,
                "fields": [
                    {"resolution": cells, "share": share}
                    for cells, share in original.unexplained.fields.items()
                ],
            },
            "indices": original.indices,
            "realised": self.instances[0].indices,
            "by_order": by_name(range(1, self.by_order.shape[1] + 1), self.by_order),
            "by_degree": by_name(DEGREES, self.by_degree),
            "statistics": by_name(STATISTICS, self.statistics),
            "warnings": self.warnings,
            "notes": self.notes,
        }
        return {key: to_json(value) for key, value in content.items()}


def sides(values: Floats) -> dict[str, Any]:
    """A compared figure in JSON."""
    return {"original": values[0].tolist(), "instances": values[1:].tolist()}


def by_name(names: Iterable[object], table: Floats) -> dict[str, Any]:
    """The `sides` of each column."""
    return {str(name): sides(column) for name, column in zip(names, table.T, strict=True)}


def span(values: Sequence[float], shown: Callable[[float], str]) -> str:
    """From the least to the most, or one number if they look the same."""
    return " to ".join(dict.fromkeys([shown(min(values)), shown(max(values))]))


def shape_warnings(figures: Floats, shown: Callable[[float], str]) -> list[str]:
    """From the `STATISTICS` of the runs (row 0) and the instances."""
    runs, own, found = figures[0], figures[1:], []
    # One run in a tail moves these statistics, so only a gap to all the instances counts.
    gaps, typical = np.abs(runs - runs.clip(own.min(axis=0), own.max(axis=0))), np.median(own, 0)
    if gaps[2] > _SKEW_GAP:
        found.append(f"The skew is not kept: {typical[2]:.2f} for the runs' {runs[2]:.2f}.")
    if gaps[3:].max() > _RANGE_GAP * np.ptp(runs[3:]):
        ends = [shown(end) for end in (*typical[3:], *runs[3:])]
        found.append("The range is not kept: {} to {} for the runs' {} to {}.".format(*ends))
    return found


def _by_class(by_degree: Floats) -> Floats:
    classes = np.searchsorted(_DEGREE_ENDS, 1 + np.arange(len(by_degree)))
    shares = np.bincount(classes, by_degree, len(DEGREES)).astype(float)
    shares[-1] = max(0.0, round(1 - shares.sum(), 12))
    return shares


def _header(first: str, original: str) -> list[str]:
    return [first, original, "instances: median", "least", "most"]


def _compared(name: str, column: Floats, shown: Callable[[float], str]) -> list[str]:
    return [name, *map(shown, (column[0], *np.quantile(column[1:], [0.5, 0, 1])))]


def _shares(kind: str, names: Sequence[str], table: Floats, caption: str) -> Table:
    columns = zip(names, table.T, strict=True)
    rows = [_compared(name, column, text.share) for name, column in columns if column.any()]
    return Table(f"Variance by {kind}", _header(kind, "fit"), rows, caption)


def leading(ranks: Sequence[Any], most: int) -> list[int]:
    """The places of the `most` lowest ranks, in their original order."""
    return sorted(sorted(range(len(ranks)), key=ranks.__getitem__)[:most])
