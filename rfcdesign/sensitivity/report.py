"""The result of a verification or an analysis, as plain data."""

import math
import platform
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import TYPE_CHECKING, Literal, Protocol

import numpy as np

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError, unknown
from rfcdesign.core.indices import Indices
from rfcdesign.files.access import PathLike
from rfcdesign.sensitivity.groups import dependent_indices, group_indices
from rfcdesign.sensitivity.points import points_within_reach
from rfcdesign.variables.variables import Variables

if TYPE_CHECKING:
    import pandas as pd

    from rfcdesign.emulator.emulator import Emulator
    from rfcdesign.problems.points import PointsLike

Verdict = Literal["pass", "fail", "inconclusive"]
Kind = Literal[
    "subset",
    "outside",
    "order",
    "total",
    "closed",
    "group total",
    "shapley",
    "correlation",
    "feasible",
    "values",
]

_UNNAMED = ""  # the name of a lone output among a report's `outputs`
_USELESS_WIDTH = 0.5  # the half-width of an interval that says nothing about a share


@dataclass(frozen=True)
class Check:
    """One estimate held against its target.

    Attributes:
        kind: What is checked, such as a subset's share or a total index.
        subset: The variables, or the two responses, that it is about, if any.
        label: Its name in tables.
        target: The value that is claimed.
        tolerance: How far the truth may lie from that.
        estimate: What the sample gives.
        low: The interval's lower end, corrected for the number of checks.
        high: Its upper end.
        verdict: "pass", "fail" or "inconclusive".
        realised: What the problem says of itself, for comparison only; NaN if it says nothing.
    """

    kind: Kind
    subset: tuple[str, ...]
    label: str
    target: float
    tolerance: float
    estimate: float
    low: float
    high: float
    verdict: Verdict
    realised: float = math.nan


@dataclass(frozen=True, eq=False)
class OutsideCheck:
    """SALib's own estimates, with its 95% half-widths; arrays in variable order."""

    first: Floats
    first_width: Floats
    total: Floats
    total_width: Floats
    evaluations: int
    disagreements: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Stage:
    """The estimates after some of the evaluations, for judging convergence."""

    evaluations: int
    first: Floats
    total: Floats
    uncertainty: float  # half the width of the widest 95% interval


class Predictor(Protocol):
    """What a report keeps of an emulator, which it need not import."""

    @property
    def variables(self) -> Variables: ...
    def predict(self, x: Floats) -> Floats: ...


@dataclass(frozen=True)
class Fit:
    """The emulator of an output, and how well it predicts runs that it has not seen.

    Attributes:
        q2: The share of the variance that it predicts, by nested cross-validation.
        degree: The highest total degree of a term of its sparse polynomial.
        terms: The number of those terms, without the constant.
        runs: The number of distinct runs that it was fitted to.
        usable: Whether `q2` is high enough to trust the fit.
        logarithmic: Whether it was fitted to the output's logarithm. `q2` is that of the output.
        process_weight: The weight of its Gaussian process. The polynomial has the rest.

    Examples:
        >>> import numpy as np, rfcdesign as rfc
        >>> X = np.random.default_rng(0).random((30, 2))
        >>> fit = rfc.analyze_runs(X, X[:, 0] * X[:, 1]).fit
        >>> round(fit.q2, 6), fit.degree, fit.usable
        (1.0, 2, True)
    """

    q2: float
    degree: int
    terms: int
    runs: int
    usable: bool
    logarithmic: bool = False
    process_weight: float = 0.0
    _emulator: Predictor | None = field(default=None, repr=False, compare=False)

    @classmethod
    def of(cls, emulator: "Emulator") -> "Fit":
        # Internal: the emulator's figures, and the emulator itself for `predict`.
        return cls(
            q2=emulator.q2,
            degree=emulator.polynomial.degree,
            terms=len(emulator.polynomial.terms),
            runs=len(emulator.y),
            usable=emulator.usable,
            logarithmic=emulator.scale.logarithmic,
            process_weight=emulator.weight,
            _emulator=emulator,
        )

    @property
    def stated_q2(self) -> float:
        # Internal: rounded down, so that only an exact fit shows 1.
        return math.floor(self.q2 * 1e4) / 1e4

    def predict(self, X: "PointsLike") -> Floats:
        """Evaluate the emulator.

        Args:
            X: Points (N, n) or one point (n,), in the order of the report's variables and with
                the places of categories; or a data frame or mapping with a column for each
                variable, and the names of categories. Other columns are ignored.

        Returns:
            The predicted outputs, shape (N,).

        Raises:
            RfcError: If a point lies outside the variables' bounds or levels, or the report was
                read from a file, which does not hold the emulator.

        Examples:
            >>> import numpy as np, rfcdesign as rfc
            >>> X = np.random.default_rng(0).random((30, 2))
            >>> fit = rfc.analyze_runs(X, X[:, 0] * X[:, 1]).fit
            >>> fit.predict([[0.5, 0.4]]).round(6).tolist()
            [0.2]
        """
        if self._emulator is None:
            raise RfcError("a saved report does not hold the emulator: analyse the runs again")
        return self._emulator.predict(points_within_reach(X, self._emulator.variables))


@dataclass(frozen=True, eq=False)
class MainEffect:
    """The mean output `y` with the variable `name` held at each value in `x`, by the fit."""

    name: str
    x: Floats
    y: Floats


@dataclass(frozen=True, eq=False)
class Predictions:
    """Each run's output, and its prediction by a fit that did not see the run; shapes (N,)."""

    observed: Floats
    predicted: Floats


def _versions() -> dict[str, str]:
    packages = ("rfcdesign", "numpy", "scipy", "numba", "SALib", "chaospy")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


class Reported(ABC):
    """The ways to show and save a report, which are the same for one output and for several.

    The package `reports` does that work. It lies above this one, so each method imports it when
    called. This is the one exception to the order of the packages, and pyproject.toml declares it.
    """

    @property
    @abstractmethod
    def outputs(self) -> "MultiReport":
        # Internal: the report as one on m outputs, which is what `reports` works on.
        ...

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the report to one file. An existing one is replaced whole or not at all.

        Args:
            path: The file. Its suffix picks the format: .html, .json or .csv.
            force: Also replace a file that is not an earlier report.

        Raises:
            RfcError: If the suffix is another one, or the file may not be replaced.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.analyze(lambda x: x.sum(axis=1), 2, budget=20_000).save("report.json")
        """
        from rfcdesign.reports.sensitivity import formats

        formats.save(self.outputs, path, force)

    def to_frame(self) -> "pd.DataFrame":
        """The checks and estimates as a tidy data frame.

        Returns:
            One row for each number estimated. `section` is "check", "index" or "salib". `kind`
            and `name` say which index it is. The other columns are `target`, `realised`,
            `estimate`, `low`, `high`, `tolerance` and `verdict`, with NaN where one does not apply.
            A `MultiReport` names each row's output in a further column, `output`. It ends with a
            row of the section "correlation" for each pair of outputs, and with its own `checks`.

        Examples:
            >>> import rfcdesign as rfc
            >>> frame = rfc.analyze(lambda x: x[:, 0] + 2 * x[:, 1], 2, budget=20_000).to_frame()
            >>> totals = frame.query("section == 'index' and kind == 'total'")
            >>> totals.set_index("name").estimate.round(2).to_dict()
            {'x1': 0.2, 'x2': 0.8}
        """
        from rfcdesign.reports.sensitivity import formats

        return formats.as_frame(self.outputs)

    def __str__(self) -> str:
        from rfcdesign.reports.sensitivity import formats

        return formats.as_text(self.outputs)

    def _repr_html_(self) -> str:
        from rfcdesign.reports.sensitivity import formats

        return formats.as_fragment(self.outputs)


@dataclass(frozen=True, eq=False)
class Report(Reported):
    """Estimated Sobol indices and, where there was a target, the verdict on it.

    `verify`, `analyze` and `analyze_runs` return one. Print it, leave it as the last line of a
    notebook cell, or `save` it.

    Attributes:
        method: "sampling" of the function as a black box, polynomial "chaos", or "saltelli" for
            the direct estimators on a table that holds a Saltelli design.
        variables: The names and distributions of the n inputs.
        indices: The estimates, with 95% intervals.
        mean: The estimated mean of the output.
        variance: The estimated variance of the output.
        evaluations: The number of evaluations or runs used.
        seed: The seed of the sample, or of the folds.
        verdict: "pass", "fail" or "inconclusive"; None without a target.
        target: The indices that were claimed, if any.
        realised: What a problem says of itself. The verdict does not use it.
        groups: First-order and total indices of groups of variables, if groups were given.
            Runs with dependent inputs have their independent blocks here, named like "a + b".
        checks: Each estimate that was held against the target, with its own verdict.
        salib: SALib's estimates from a sample of its own, if it was asked.
        fit: The quality of the polynomial chaos fit; None for sampling.
        main_effects: For runs, each variable's main-effect curve; none if the fit explains under
            half the variance.
        predictions: For runs, the outputs beside their cross-validated predictions.
        stages: The estimates as the sample grew.
        unchecked: Sentences on what the verdict does not cover.
        notes: Sentences on what was assumed, set aside or found wanting.
        settings: The arguments needed to repeat the analysis.
        versions: The releases of Python and of the libraries used.

    Notes:
        Printed shares have three decimals, or fewer if their interval is wide. An interaction gets
        a row if it can be told from 0 and is at least a hundredth of the largest total index, and
        the others are summed. The headline says "Rough" if an interval reaches over 0.1 to each
        side, and "Too uncertain" from 0.5.

    Examples:
        >>> import rfcdesign as rfc
        >>> report = rfc.analyze(lambda x: x[:, 0] + 2 * x[:, 1], 2, budget=20_000)
        >>> report.indices.first.round(2).tolist()
        [0.2, 0.8]
    """

    method: Literal["sampling", "chaos", "saltelli"]
    variables: Variables
    indices: Indices
    mean: float
    variance: float
    evaluations: int
    seed: int
    verdict: Verdict | None = None
    target: Indices | None = None
    realised: Indices | None = None
    groups: Indices | None = None
    checks: tuple[Check, ...] = ()
    salib: OutsideCheck | None = None
    fit: Fit | None = None
    main_effects: tuple[MainEffect, ...] = ()
    predictions: Predictions | None = None
    stages: tuple[Stage, ...] = ()
    unchecked: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    settings: Mapping[str, float | str] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=_versions)

    @property
    def outputs(self) -> "MultiReport":
        # Internal: one output as the case m = 1.
        return MultiReport({_UNNAMED: self}, frozen([[1.0]]))

    def map(self, change: Callable[["Report"], "Report"]) -> "Report":
        # Internal: with each output's report changed.
        return change(self)

    @property
    def output(self) -> str:
        # Internal: the output's name, if it has one.
        return str(self.settings.get("output", ""))

    @property
    def leading(self) -> Indices:
        # Internal: the indices that give the answer. Without a copula, dependent inputs have none,
        # and their blocks stand in.
        by_blocks = self.indices.dependent and not self.variables.copula
        return self.groups if by_blocks and self.groups is not None else self.indices

    @property
    def doubt(self) -> str:
        # Internal: why the estimates should not be taken at face value; empty if they can be.
        if self.method == "chaos" and self.fit and not self.fit.usable:
            return "No usable fit"
        return "Too uncertain" if self.leading.uncertainty >= _USELESS_WIDTH else ""

    def __repr__(self) -> str:
        return f"Report(verdict={self.verdict!r}, evaluations={self.evaluations}, {self.indices})"


@dataclass(frozen=True, eq=False)
class MultiReport(Reported):
    """The reports on several outputs of a table, a function or a system, and their correlations.

    `report["mass"]` is that output's `Report`, and iteration gives the names. Printed, or as
    the last line of a notebook cell, it shows a summary. `save` writes every output in full.

    Attributes:
        reports: Each output's report, by name.
        correlation: Pearson's correlations (m, m) over the runs or sample, in the order of `names`.
        refused: For each output that could not be analysed, such as a constant one, the cause.
        verdict: For a system, the verdict on all responses and `checks` together; else None.
        checks: For a system, each correlation and the feasible share held against what it states,
            and that its values are those of its responses.
        evaluations: The evaluations of the whole system behind `checks`.

    Examples:
        >>> import numpy as np, rfcdesign as rfc
        >>> X = np.random.default_rng(0).random((30, 2))
        >>> report = rfc.analyze_runs(X, {"up": X[:, 0], "down": -X[:, 0], "flat": np.ones(30)})
        >>> report.names, list(report.refused), report.correlation.round(3).tolist()
        (('up', 'down'), ['flat'], [[1.0, -1.0], [-1.0, 1.0]])
    """

    reports: Mapping[str, Report]
    correlation: Floats
    refused: Mapping[str, str] = field(default_factory=dict)
    verdict: Verdict | None = None
    checks: tuple[Check, ...] = ()
    evaluations: int = 0

    @property
    def names(self) -> tuple[str, ...]:
        """The outputs that have a report."""
        return tuple(self.reports)

    def __getitem__(self, name: str) -> Report:
        if name in self.refused:
            raise RfcError(f"{name} has no report, because {self.refused[name]}")
        if name not in self.reports:
            raise unknown("output", name, self.reports)
        return self.reports[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.reports)

    def __len__(self) -> int:
        return len(self.reports)

    @property
    def outputs(self) -> "MultiReport":
        # Internal.
        return self

    def map(self, change: Callable[[Report], Report]) -> "MultiReport":
        # Internal: with each output's report changed.
        return replace(self, reports={name: change(self[name]) for name in self})

    @property
    def aggregate(self) -> Indices:
        """First-order and total indices of all outputs together, each weighted by its variance.

        They suit outputs in one unit, such as a time series (Lamboni and others, 2011). They are
        NaN for an input that some output lacks an index for. Dependent inputs also get their
        Shapley effects.
        """
        names = tuple(dict.fromkeys(name for output in self for name in self[output].indices.names))
        weights = np.array([report.variance for report in self.reports.values()])
        rows = np.full((len(self), len(names), 9), np.nan)
        for row, report in zip(rows, self.reports.values(), strict=True):
            indices = report.indices
            columns = indices.first, indices.first_interval, indices.total, indices.total_interval
            effects = indices.shapley, indices.shapley_interval
            row[[names.index(name) for name in indices.names]] = np.column_stack(columns + effects)
        first, total, shapley = np.hsplit(np.average(rows, axis=0, weights=weights), 3)
        if any(report.indices.dependent for report in self.reports.values()):
            return dependent_indices(names, first, total, shapley)
        return group_indices({name: (axis,) for axis, name in enumerate(names)}, first, total)

    @property
    def lone(self) -> Report | None:
        # Internal: the `Report` that this holds as its `outputs`, or None if the outputs are named.
        return self.reports.get(_UNNAMED)

    def total_indices(self) -> tuple[tuple[str, ...], Floats]:
        # Internal: the inputs, and the total indices (m, n). NaN for an input that was set aside
        # for that output, and for an output whose indices are in doubt. Dependent inputs have
        # their Shapley effects instead.
        inputs = {name: None for report in self.reports.values() for name in report.leading.names}
        rows = []
        for report in self.reports.values():
            indices = report.leading
            values = indices.shapley if indices.dependent else indices.total
            totals = dict(zip(indices.names, values, strict=True))
            rows.append(
                [math.nan if report.doubt else totals.get(name, math.nan) for name in inputs]
            )
        return tuple(inputs), frozen(rows)

    def __repr__(self) -> str:
        verdict = f", verdict={self.verdict!r}" if self.verdict else ""
        return f"MultiReport({', '.join(self.names)}{verdict})"
