"""The result of a verification or an analysis, as plain data."""

import math
import platform
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Literal

from rfcdesign.core.arrays import Floats
from rfcdesign.core.indices import Indices
from rfcdesign.files.access import PathLike
from rfcdesign.variables.variables import Variables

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


@dataclass(frozen=True, eq=False)
class Report:
    """Estimated indices and, where there was a target, the verdict on it."""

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
        """Write the report as .html, .json or .csv. A file is replaced whole or not at all."""
        from rfcdesign.reports.formats import save

        save(self, path)

    def __str__(self) -> str:
        from rfcdesign.reports.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from rfcdesign.reports.report_page import fragment

        return fragment(self)

    def __repr__(self) -> str:
        return f"Report(verdict={self.verdict!r}, evaluations={self.evaluations}, {self.indices})"
