"""How like a table of runs with several outputs the instances are, in numbers and pictures."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import abridged, visible
from rfcdesign.problems.systems.system import System
from rfcdesign.reports import colours, text
from rfcdesign.reports.document import Table
from rfcdesign.reports.figures import new_figure, plain
from rfcdesign.reports.json_file import to_json
from rfcdesign.reports.representation.comparison import (
    FORMAT,
    STATISTICS,
    SideBySide,
    by_name,
    leading,
    shape_warnings,
    sides,
    span,
)
from rfcdesign.reports.representation.figures import draw_distribution, draw_prediction
from rfcdesign.synthesis.represent.acceptance import statistics
from rfcdesign.synthesis.represent.systems import SystemRepresentation

_CORRELATION_GAP = 0.15
_FEASIBLE_GAP, _FEW_RUNS = 2.0, 5  # a factor on the number of feasible runs, and an allowance
_OPTIMUM_BUDGET = 10**7
_PANELS, _INDEX_COLUMNS = 12, 8


class SystemComparison(SideBySide[SystemRepresentation, System]):
    """Its `values` have the shape (1 + instances, N, m), with NaN where a run failed."""

    @cached_property
    def statistics(self) -> Floats:
        """Shape (m, 1 + instances, statistics).

        An instance counts at every point: once it is mirrored, the region where an output did
        not fail is another part of it.
        """
        columns = np.moveaxis(self.values, 2, 0)
        return np.array([[statistics(y[np.isfinite(y)]) for y in column] for column in columns])

    @cached_property
    def indices(self) -> Floats:
        """First-order and total indices of the fits and the instances: (1 + instances, m, 2, n)."""
        like = self.original
        fits = [like[name].response.unwarped for name in like.responses]
        rows = [fits, *(system.definition.responses.values() for system in self.instances)]
        return np.array([[(own.indices.first, own.indices.total) for own in row] for row in rows])

    @cached_property
    def correlations(self) -> Floats:
        """Of each pair, shape (1 + instances, pairs). Both sides are taken at the runs' points."""
        pairs = np.triu_indices(len(self.original.responses), 1)
        own = (np.atleast_2d(np.corrcoef(y.T))[pairs] for y in self.values[1:])
        return np.array([self.original.correlation[pairs], *own])

    @cached_property
    def _correlation_gaps(self) -> Floats:
        runs, own = self.correlations[0], self.correlations[1:]
        gaps: Floats = np.abs(runs - runs.clip(own.min(axis=0), own.max(axis=0)))
        return np.nan_to_num(gaps)

    @cached_property
    def _pairs(self) -> list[str]:
        names = self.original.responses
        return [f"{names[j]}, {names[k]}" for j, k in np.transpose(np.triu_indices(len(names), 1))]

    @cached_property
    def feasible(self) -> Floats:
        return np.array([self.original.feasible, *(system.feasible for system in self.instances)])

    @cached_property
    def active(self) -> tuple[str, ...] | None:
        """The limits that the first instance's best known point lies on, if it has such a point."""
        if len(self.original.objectives) != 1 or not self.original.limits:
            return None
        best = self.instances[0].optimum(_OPTIMUM_BUDGET)
        return best.active if best.feasible else None

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """The representation's own, and what the instances fail to keep."""
        like, found = self.original, list(self.original.warnings)
        for name, own in zip(like.responses, self.statistics, strict=True):
            found += [f"{name}: {sentence}" for sentence in shape_warnings(own, "{:.4g}".format)]
        if len(lost := np.flatnonzero(self._correlation_gaps > _CORRELATION_GAP)):
            pairs = abridged([f"({self._pairs[k]})" for k in lost])
            found.append(f"These correlations are not kept: {pairs}.")
        counts = len(like.runs.y) * np.array([self.feasible[0], np.median(self.feasible[1:])])
        if counts.max() > _FEASIBLE_GAP * counts.min() + _FEW_RUNS:
            found.append("The feasible share is not kept.")
        return tuple(found)

    @property
    def headline(self) -> str:
        return f"Systems {'partly ' * bool(self.warnings)}like the runs"

    @property
    def summary(self) -> list[str]:
        like = self.original
        found = [
            like.trust.statement,
            *self.warnings,
            "{}, {} and {}, against {}.".format(
                text.counted(len(like.names), "input"),
                text.counted(len(like.responses), "output"),
                text.counted(len(like.runs.y), "row"),
                text.counted(len(self.instances), "instance"),
            ),
        ]
        if like.limits:
            runs, *own = (100 * self.feasible).tolist()
            shares = span(own, "{:.3g}%".format)
            found.append(f"Feasible: {runs:.3g}% of the runs, and {shares} of an instance.")
        if self.active is not None:
            on = f"{text.counted(len(self.active), 'limit')} ({abridged(self.active)})"
            on = on if self.active else "no limit"
            found.append(f"The best point found of the first instance lies on {on}.")
        elif like.limits and len(like.objectives) == 1:
            found.append("No feasible point of the first instance was found.")
        return found

    def _role(self, name: str) -> str:
        low, high = self.original.limits.get(name, (-math.inf, math.inf))
        ends = [
            f"{side} {end:g}"
            for side, end in (("from", low), ("up to", high))
            if math.isfinite(end)
        ]
        return " ".join(ends) or ("minimised" if name in self.original.objectives else "free")

    def tables(self, most: int) -> list[Table]:
        """The table of correlations has at most `most` pairs."""
        like, gaps = self.original, np.abs(self.indices[1:] - self.indices[0]).max(axis=(0, 2, 3))
        names, fits, outputs = [*map(visible, like.responses)], [], []
        for name, shown, own, gap in zip(like.responses, names, self.statistics, gaps, strict=True):
            model = like[name].model
            family = model.family + ", transformed" * (not model.transform.plain)
            fits.append(
                [shown, self._role(name), family, f"{like[name].fit.stated_q2:.4f}", f"{gap:.3f}"]
            )
            runs, typical = own[0], np.median(own[1:], axis=0)
            cells = (
                f"{row[k]:.2f}" if k == 2 else f"{row[k]:.4g}"
                for k in range(3)
                for row in (runs, typical)
            )
            outputs.append([shown, *cells])
        totals = self.indices[0, :, 1]
        columns = leading([*-totals.max(axis=0)], _INDEX_COLUMNS)
        spans = np.quantile(self.correlations[1:], [0.5, 0, 1], axis=0)
        pairs = [
            [
                visible(self._pairs[k]),
                *(f"{value:.2f}" for value in (self.correlations[0, k], *spans[:, k])),
            ]
            for k in leading(
                [*zip(-self._correlation_gaps, -np.abs(self.correlations[0]), strict=True)],
                most // 2,
            )
        ]
        found = [
            Table(
                "Fits of the outputs",
                ["output", "role", "fit", "Q2", "index gap"],
                fits,
                "Q2 is on the scale of the fit. The gap is the most by which a first-order or "
                "total index of an instance differs from the fit's.",
            ),
            Table(
                "Outputs",
                ["output", "mean", "instances", "deviation", "instances", "skew", "instances"],
                outputs,
                "The runs beside the median instance, at the points of the runs.",
            ),
            Table(
                "Total indices of the fits",
                ["output", *(visible(like.names[i]) for i in columns)],
                [
                    [name, *(f"{s:.3f}" for s in row[columns])]
                    for name, row in zip(names, totals, strict=True)
                ],
                f"The {len(columns)} strongest inputs of {len(like.names)}."
                * (len(columns) < len(like.names)),
            ),
            Table(
                "Correlations",
                ["pair", "runs", "instances: median", "least", "most"],
                pairs,
                f"Of {len(self._pairs):,} pairs, the worst kept and the strongest."
                * (len(pairs) < len(self._pairs)),
            ),
        ]
        return [table for table in found if table.rows]

    def figures(self) -> Iterator[tuple[Figure, str]]:
        """Each with its caption. Objectives and constraints come first."""
        like = self.original
        roles = [(name not in like.objectives, name not in like.limits) for name in like.responses]
        shown = leading(roles, _PANELS)
        some = f" These are {len(shown)} of {len(roles)} outputs." * (len(shown) < len(roles))
        distributions, predictions = _panels(len(shown)), _panels(len(shown))
        for place, ax, other in zip(shown, distributions.axes, predictions.axes, strict=True):
            name = like.responses[place]
            draw_distribution(ax, self.values[:, :, place], name)
            for end in filter(math.isfinite, like.limits.get(name, ())):
                ax.axvline(end, color=colours.SERIES[1], linestyle=":")
            draw_prediction(other, like[name])
        distributions.supylabel("share of values below", fontsize="medium")
        predictions.supylabel("cross-validated prediction", fontsize="medium")
        yield distributions, f"The runs (black) and the instances (blue), with limits dotted.{some}"
        yield predictions, f"Each run against a fit that did not see it.{some}"
        if len(like.responses) > 1:
            yield (
                self._trade_off(),
                "Two outputs at the points of the runs. Feasible points are blue.",
            )

    def _trade_off(self) -> Figure:
        """The first objective against the constraint or objective that opposes it most."""
        like = self.original
        first = like.responses.index((*like.objectives, *like.responses)[0])
        opposed = [
            (like.responses[k] not in like.limits, r, k)
            for k, r in enumerate(like.correlation[first])
            if k != first
        ]
        other, shown = min(opposed)[2], self.values[:3]
        figure = new_figure(6.4, 2.6)
        axes = figure.subplots(1, len(shown), sharex=True, sharey=True)
        for number, (ax, y) in enumerate(zip(axes, shown, strict=True)):
            tones = np.where(like.violation(y) == 0, colours.BLUE, colours.FAINT)
            ax.scatter(y[:, first], y[:, other], 5, tones, linewidths=0)
            ax.set_title(f"instance {number}" if number else "runs", fontsize="medium")
        figure.supxlabel(plain(like.responses[first]), fontsize="medium", usetex=False)
        figure.supylabel(plain(like.responses[other]), fontsize="medium", usetex=False)
        return figure

    def as_dict(self) -> dict[str, Any]:
        """Strict JSON. A compared figure has the simulator's value and one per instance."""
        like = self.original
        responses = {
            name: {
                "fit": like[name].fit,
                "first": sides(self.indices[:, j, 0]),
                "total": sides(self.indices[:, j, 1]),
                "statistics": by_name(STATISTICS, self.statistics[j]),
            }
            for j, name in enumerate(like.responses)
        }
        content = {
            "format": FORMAT,
            "seed": like.seed,
            "variables": like.runs.variables,
            "objectives": like.objectives,
            "limits": like.limits,
            "left_out": like.left_out,
            "trust": like.trust,
            "responses": responses,
            "correlations": by_name(self._pairs, self.correlations),
            "feasible": sides(self.feasible),
            "active": self.active,
            "warnings": self.warnings,
            "notes": self.notes,
        }
        return {key: to_json(value) for key, value in content.items()}


def _panels(count: int) -> Figure:
    columns = min(count, 3)
    rows = math.ceil(count / columns)
    figure = new_figure(6.4, 0.4 + 1.8 * rows)
    for place in range(count):
        ax = figure.add_subplot(rows, columns, place + 1)
        ax.locator_params(nbins=4)
        ax.tick_params(labelsize="small")
    return figure
