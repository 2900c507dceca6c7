"""The result of a verification or an analysis, as plain data."""

import math
import platform
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import TYPE_CHECKING, Literal, Protocol, cast

from rfcdesign.core.arrays import Floats
from rfcdesign.core.indices import Indices
from rfcdesign.core.lazy import implementation
from rfcdesign.files.access import PathLike
from rfcdesign.variables.variables import Variables

if TYPE_CHECKING:
    import pandas as pd

Verdict = Literal["pass", "fail", "inconclusive"]
Kind = Literal["subset", "outside", "order", "total", "closed", "group total"]


@dataclass(frozen=True)
class Check:
    """One estimate held against its target.

    `low` and `high` are corrected for the number of checks. `realised` is what the problem says
    of itself, shown for comparison only; NaN where it says nothing.
    """

    kind: Kind
    subset: tuple[str, ...]  # empty for "outside" and "order"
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


@dataclass(frozen=True)
class Fit:
    """How well a polynomial chaos expansion predicts runs that it has not seen."""

    q2: float  # nested cross-validation
    degree: int
    terms: int
    runs: int
    usable: bool


def _versions() -> dict[str, str]:
    packages = ("rfcdesign", "numpy", "scipy", "numba", "SALib", "scikit-learn", "chaospy")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


class ReportFormats(Protocol):
    """What a report needs from the package that shows results, which lies above this one."""

    def save(self, report: "Report", path: PathLike) -> None: ...
    def as_text(self, report: "Report") -> str: ...
    def as_html(self, report: "Report") -> str: ...
    def as_frame(self, report: "Report") -> "pd.DataFrame": ...


def _formats() -> ReportFormats:
    return cast(ReportFormats, implementation(ReportFormats))


@dataclass(frozen=True, eq=False)
class Report:
    """Estimated Sobol indices and, where there was a target, the verdict on it.

    `verify`, `analyze` and `analyze_runs` return one. Print it, leave it as the last line of a
    notebook cell, or `save` it.

    Attributes:
        method: "sampling" of the function as a black box, or polynomial "chaos".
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

    method: Literal["sampling", "chaos"]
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
    stages: tuple[Stage, ...] = ()
    unchecked: tuple[str, ...] = ()  # sentences: what the verdict does not cover
    notes: tuple[str, ...] = ()  # sentences: what was assumed, set aside or found wanting
    settings: Mapping[str, float | str] = field(default_factory=dict)  # needed to repeat it
    versions: Mapping[str, str] = field(default_factory=_versions)

    def save(self, path: PathLike) -> None:
        """Write the report. An existing file is replaced whole or not at all.

        Args:
            path: The file. Its suffix picks the format: .html, .json or .csv.

        Raises:
            RfcError: If the suffix is another one, or the file is write-protected.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.analyze(lambda x: x.sum(axis=1), 2, budget=20_000).save("report.json")
        """
        _formats().save(self, path)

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
