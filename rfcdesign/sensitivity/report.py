"""The result of a verification or an analysis, as plain data."""

import math
import platform
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import TYPE_CHECKING, Literal, Protocol, cast

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, unknown
from rfcdesign.core.indices import Indices
from rfcdesign.core.lazy import implementation
from rfcdesign.files.access import PathLike
from rfcdesign.sensitivity.points import as_points
from rfcdesign.variables.variables import Variables

if TYPE_CHECKING:
    import pandas as pd

    from rfcdesign.problems.points import PointsLike

Verdict = Literal["pass", "fail", "inconclusive"]
Kind = Literal[
    "subset",
    "outside",
    "order",
    "total",
    "closed",
    "group total",
    "correlation",
    "feasible",
    "values",
]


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


class Surrogate(Protocol):
    """A function that was fitted to runs."""

    @property
    def variables(self) -> Variables: ...
    def predict(self, x: Floats) -> Floats: ...


@dataclass(frozen=True)
class Fit:
    """A polynomial chaos expansion, and how well it predicts runs that it has not seen.

    Attributes:
        q2: The share of the variance that it predicts, by nested cross-validation.
        degree: The highest total degree of a term.
        terms: The number of terms, without the constant.
        runs: The number of distinct runs that it was fitted to.
        usable: Whether `q2` is high enough to trust the fit.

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
    _surrogate: Surrogate | None = field(default=None, repr=False, compare=False)

    @property
    def stated_q2(self) -> float:
        # Internal: rounded down, so that only an exact fit shows 1.
        return math.floor(self.q2 * 1e4) / 1e4

    def predict(self, X: "PointsLike") -> Floats:
        """Evaluate the fitted polynomial.

        Args:
            X: Points (N, n) or one point (n,), in the order of the report's variables and with
                the places of categories; or a data frame or mapping with a column for each
                variable, and the names of categories. Other columns are ignored.

        Returns:
            The predicted outputs, shape (N,).

        Raises:
            RfcError: If a point lies outside the variables' bounds or levels, or the report was
                read from a file, which does not hold the polynomial.

        Examples:
            >>> import numpy as np, rfcdesign as rfc
            >>> X = np.random.default_rng(0).random((30, 2))
            >>> fit = rfc.analyze_runs(X, X[:, 0] * X[:, 1]).fit
            >>> fit.predict([[0.5, 0.4]]).round(6).tolist()
            [0.2]
        """
        if self._surrogate is None:
            raise RfcError("a saved report does not hold the polynomial: analyse the runs again")
        return self._surrogate.predict(as_points(X, self._surrogate.variables))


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
    packages = ("rfcdesign", "numpy", "scipy", "numba", "SALib", "scikit-learn", "chaospy")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


class ReportFormats(Protocol):
    """What a report needs from the package that shows results, which lies above this one."""

    def save(self, report: "Report | MultiReport", path: PathLike, force: bool) -> None: ...
    def as_text(self, report: "Report | MultiReport") -> str: ...
    def as_html(self, report: "Report | MultiReport") -> str: ...
    def as_frame(self, report: "Report | MultiReport") -> "pd.DataFrame": ...


def _formats() -> ReportFormats:
    return cast(ReportFormats, implementation(ReportFormats))


@dataclass(frozen=True, eq=False)
class Report:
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

    Examples:
        >>> import rfcdesign as rfc
        >>> report = rfc.analyze(lambda x: x[:, 0] + 2 * x[:, 1], 2, budget=20_000)
        >>> report.indices.first.round(2).tolist()
        [0.2, 0.8]
    """

    method: Literal["sampling", "chaos", "saltelli"]
    variables: Variables
    indices: Indices  # the estimates
    mean: float
    variance: float
    evaluations: int
    seed: int
    verdict: Verdict | None = None  # None without a target
    target: Indices | None = None
    realised: Indices | None = None  # what a problem says of itself
    groups: Indices | None = None  # first-order and total indices, over the groups' names
    checks: tuple[Check, ...] = ()
    salib: OutsideCheck | None = None
    fit: Fit | None = None
    main_effects: tuple[MainEffect, ...] = ()
    predictions: Predictions | None = None
    stages: tuple[Stage, ...] = ()
    unchecked: tuple[str, ...] = ()  # sentences: what the verdict does not cover
    notes: tuple[str, ...] = ()  # sentences: what was assumed, set aside or found wanting
    settings: Mapping[str, float | str] = field(default_factory=dict)  # needed to repeat it
    versions: Mapping[str, str] = field(default_factory=_versions)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the report. An existing file is replaced whole or not at all.

        Args:
            path: The file. Its suffix picks the format: .html, .json or .csv.
            force: Also replace a file that is not an earlier report.

        Raises:
            RfcError: If the suffix is another one, or the file may not be replaced.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.analyze(lambda x: x.sum(axis=1), 2, budget=20_000).save("report.json")
        """
        _formats().save(self, path, force)

    def to_frame(self) -> "pd.DataFrame":
        """The checks and estimates as a tidy data frame.

        Returns:
            One row for each number estimated. `section` is "check", "index" or "salib". `kind`
            and `name` say which index it is. The other columns are `target`, `realised`,
            `estimate`, `low`, `high`, `tolerance` and `verdict`, with NaN where one does not apply.

        Examples:
            >>> import rfcdesign as rfc
            >>> frame = rfc.analyze(lambda x: x[:, 0] + 2 * x[:, 1], 2, budget=20_000).to_frame()
            >>> totals = frame.query("section == 'index' and kind == 'total'")
            >>> totals.set_index("name").estimate.round(2).to_dict()
            {'x1': 0.2, 'x2': 0.8}
        """
        return _formats().as_frame(self)

    def __str__(self) -> str:
        return _formats().as_text(self)

    def _repr_html_(self) -> str:
        return _formats().as_html(self)

    def __repr__(self) -> str:
        return f"Report(verdict={self.verdict!r}, evaluations={self.evaluations}, {self.indices})"


@dataclass(frozen=True, eq=False)
class MultiReport:
    """The reports on a table's outputs or a system's responses, and their correlations.

    `report["mass"]` is that output's `Report`, and iteration gives the names. Print it, leave it
    as the last line of a notebook cell, or `save` it.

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

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write all outputs' reports to one file, which is replaced whole or not at all.

        Args:
            path: The file. Its suffix picks the format: .html, .json or .csv.
            force: Also replace a file that is not an earlier report.

        Examples:
            >>> import numpy as np, rfcdesign as rfc
            >>> X = np.random.default_rng(0).random((30, 2))
            >>> rfc.analyze_runs(X, X**2).save("outputs.json")
        """
        _formats().save(self, path, force)

    def to_frame(self) -> "pd.DataFrame":
        """All estimates as a tidy data frame.

        Returns:
            The rows of each `Report.to_frame`, with the output's name in a further column,
            `output`. Then a row of the section "correlation" for each pair of outputs, and
            one of the section "check" for each of `checks`.

        Examples:
            >>> import numpy as np, rfcdesign as rfc
            >>> X = np.random.default_rng(0).random((30, 2))
            >>> frame = rfc.analyze_runs(X, X**2).to_frame()
            >>> frame.query("kind == 'total' and name == 'x1'").estimate.round(3).tolist()
            [1.0, 0.0]
        """
        return _formats().as_frame(self)

    def __str__(self) -> str:
        return _formats().as_text(self)

    def _repr_html_(self) -> str:
        return _formats().as_html(self)

    def __repr__(self) -> str:
        verdict = f", verdict={self.verdict!r}" if self.verdict else ""
        return f"MultiReport({', '.join(self.names)}{verdict})"
