"""A report read back from its JSON, so that it can be plotted without sampling again."""

import json
import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from rfcdesign.core.arrays import frozen
from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices import Indices
from rfcdesign.core.spreads import Spread
from rfcdesign.files.access import PathLike, read_text
from rfcdesign.files.schemas import validated
from rfcdesign.reports.json_file import FORMAT
from rfcdesign.sensitivity.report import Check, Fit, Kind, OutsideCheck, Report, Stage, Verdict
from rfcdesign.variables.variables import Variables, as_variables

Number = Annotated[float, BeforeValidator(lambda value: math.nan if value is None else value)]


class _Variable(BaseModel):
    name: str
    marginal: dict[str, Any]


class _Share(BaseModel):
    subset: list[str]
    share: Number
    interval: tuple[Number, Number]


class _Spread(BaseModel):
    variables: list[str]
    scale: float
    inside: list[float]
    outside: list[float]


class _Indices(BaseModel):
    exact: bool
    complete: bool
    subsets: list[_Share]
    remainder_interval: tuple[Number, Number]
    total: list[Number]
    total_interval: list[tuple[Number, Number]]
    spreads: list[_Spread]


class _Check(BaseModel):
    kind: Kind
    subset: tuple[str, ...]
    label: str
    target: Number
    tolerance: float = Field(gt=0)
    estimate: Number
    low: Number
    high: Number
    verdict: Verdict
    realised: Number


class _Salib(BaseModel):
    first: list[Number]
    first_width: list[Number]
    total: list[Number]
    total_width: list[Number]
    evaluations: int
    disagreements: tuple[str, ...]


class _Stage(BaseModel):
    evaluations: int = Field(gt=0)
    first: list[Number]
    total: list[Number]
    uncertainty: Number


class _Report(BaseModel):
    verdict: Verdict | None
    method: Literal["sampling", "chaos"]
    evaluations: int = Field(gt=0)
    seed: int
    mean: Number
    variance: Number
    variables: list[_Variable]
    checks: list[_Check]
    indices: _Indices
    target: _Indices | None
    realised: _Indices | None
    salib: _Salib | None
    fit: Fit | None
    stages: list[_Stage]
    unchecked: tuple[str, ...]
    notes: tuple[str, ...]
    settings: dict[str, int | float | str]
    versions: dict[str, str]


def read_report(path: PathLike) -> Report | None:
    """The report in a JSON file; None if the file holds some other JSON."""
    try:
        content = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise RfcError(
            f"{path} is not complete JSON: give a saved problem, or a report saved as .json"
        ) from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        return None
    saved = validated(_Report, content, str(path))
    try:
        return _report(saved)
    except RfcError as error:
        raise RfcError(f"{path}: {error}") from None


def _report(saved: _Report) -> Report:
    variables = as_variables({variable.name: variable.marginal for variable in saved.variables})
    n = len(variables)
    rebuilt: dict[str, Any] = {
        "variables": variables,
        "checks": tuple(Check(**dict(check)) for check in saved.checks),
        "indices": _indices(saved.indices, variables),
        "target": saved.target and _indices(saved.target, variables),
        "realised": saved.realised and _indices(saved.realised, variables),
        "salib": saved.salib and OutsideCheck(**_with_arrays(saved.salib, n)),
        "stages": tuple(Stage(**_with_arrays(stage, n)) for stage in saved.stages),
    }
    return Report(**dict(saved) | rebuilt)


def _array(name: str, values: list[Any], length: int) -> Any:
    if len(values) != length:
        raise RfcError(f"{name} has {len(values)} entries, not {length}: save the report again")
    return frozen(values)


def _with_arrays(part: BaseModel, n: int) -> dict[str, Any]:
    return {key: _array(key, value, n) if isinstance(value, list) else value for key, value in part}


def _indices(saved: _Indices, variables: Variables) -> Indices:
    n = len(variables)
    spreads = [
        Spread(
            variables.axes(s.variables),
            s.scale,
            _array("inside", s.inside, len(s.variables)),
            _array("outside", s.outside, len(s.variables)),
        )
        for s in saved.spreads
    ]
    listed = {variables.axes(entry.subset): entry for entry in saved.subsets}
    return Indices(
        variables.names,
        {u: entry.share - sum(s.share(u) for s in spreads) for u, entry in listed.items()},
        spreads=spreads,
        complete=saved.complete,
        intervals=None if saved.exact else {u: entry.interval for u, entry in listed.items()},
        total=_array("total", saved.total, n),
        total_interval=None if saved.exact else _array("total_interval", saved.total_interval, n),
        remainder_interval=saved.remainder_interval,
    )
