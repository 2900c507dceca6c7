"""A report as JSON and back. Both ways follow the fields of `Report`, and name none of them."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache, reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import AfterValidator, Field, WrapValidator, create_model

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices import Indices
from rfcdesign.core.indices_json import JsonObject, from_json, plain_json, to_long_json
from rfcdesign.files.access import PathLike, parse_json, read_text
from rfcdesign.files.schemas import validated
from rfcdesign.sensitivity.report import MultiReport, Report, Reported
from rfcdesign.variables.copula import restored_copula
from rfcdesign.variables.variables import Variables, as_variables

FORMAT = "rfcdesign report"
MULTI_FORMAT = "rfcdesign reports"


def as_dict(report: Reported) -> JsonObject:
    """The report as strict JSON. A lone output's has the fields of a `Report` at the top."""
    outputs = report.outputs
    if outputs.lone:
        return {"format": FORMAT, **to_json(outputs.lone)}
    return {"format": MULTI_FORMAT, **to_json(outputs)}


def to_json(value: Any) -> Any:
    """Any part of a report as strict JSON: null stands for NaN and for infinity.

    A dataclass gives all its fields but those with `repr=False`, which must have a default.
    """
    if isinstance(value, Indices):
        return to_long_json(value)
    if isinstance(value, Variables):
        value = _entries(value)
    elif is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value) if field.repr}
    if isinstance(value, Mapping):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    return plain_json(value)


def _entries(variables: Variables) -> list[JsonObject]:
    """An entry for each variable. Its `copula` has its correlations with later ones, if any."""
    entries: dict[str, JsonObject] = {
        name: {"name": name, "bounds": marginal.bounds, "marginal": marginal.saved()}
        for name, marginal in zip(variables.names, variables.marginals, strict=True)
    }
    if variables.copula:
        for one, other, correlation in variables.copula.saved(variables.names):
            entries[one].setdefault("copula", {})[other] = correlation
    return list(entries.values())


def json_text(content: JsonObject) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def read_report(path: PathLike) -> Report | MultiReport | None:
    """The report in a JSON file; None for other JSON."""
    content = parse_json(path, read_text(path), "give a saved problem, or a report saved as .json")
    if not isinstance(content, dict) or content.get("format") not in (FORMAT, MULTI_FORMAT):
        return None
    kind = Report if content["format"] == FORMAT else MultiReport
    report: Report | MultiReport = kind(**dict(validated(_model(kind), content, str(path))))
    outputs = report.outputs
    is_square = outputs.correlation.shape == (len(outputs),) * 2
    if not (is_square and all(map(_consistent, outputs.reports.values()))):
        raise RfcError(f"{path} has parts that do not fit together: save the report again")
    return report


def _consistent(report: Report) -> bool:
    """What the plots rely on, and no type can say."""
    arrays = [array for stage in report.stages for array in (stage.first, stage.total)]
    if salib := report.salib:
        arrays += [salib.first, salib.first_width, salib.total, salib.total_width]
    sizes = [stage.evaluations for stage in report.stages] + [c.tolerance for c in report.checks]
    pairs = [(curve.x, curve.y) for curve in report.main_effects]
    if predictions := report.predictions:
        pairs.append((predictions.observed, predictions.predicted))
    given = filter(None, (report.indices, report.target, report.realised))
    return (
        all(array.shape == (len(report.variables),) for array in arrays)
        and all(one.ndim == 1 and one.shape == other.shape and one.size for one, other in pairs)
        and all(curve.name in report.variables.names for curve in report.main_effects)
        and all(indices.names == report.variables.names for indices in given)
        and min([report.evaluations, *sizes]) > 0
    )


def _number(value: object, as_float: Callable[[object], float]) -> float:
    if value is None:
        return math.nan
    return value if isinstance(value, int) else as_float(value)


def _array(values: list[Any]) -> Floats:
    try:
        return frozen(values)
    except TypeError:
        raise ValueError("an entry is not a number") from None


def _variables(entries: list[JsonObject]) -> Variables:
    by_name = {str(entry.get("name", "")): entry for entry in entries}
    variables = as_variables({name: entry.get("marginal") for name, entry in by_name.items()})
    partners = {name: entry.get("copula", {}) for name, entry in by_name.items()}
    if not all(isinstance(correlations, dict) for correlations in partners.values()):
        raise ValueError("a variable's copula is not a mapping from names to correlations")
    pairs = [(name, *pair) for name in partners for pair in partners[name].items()]
    return variables.with_copula(restored_copula(pairs, variables.names)) if pairs else variables


# The types whose JSON form differs from what Pydantic would expect.
_READERS: dict[object, object] = {
    float: Annotated[float, WrapValidator(_number)],
    Floats: Annotated[list[Any], AfterValidator(_array)],
    Indices: Annotated[JsonObject, AfterValidator(lambda content: from_json(content))],
    Variables: Annotated[list[JsonObject], AfterValidator(_variables)],
}


@cache
def _model(dataclass: type) -> Any:
    """The Pydantic model of a dataclass. A field that an older file lacks gets its default."""
    hints = get_type_hints(dataclass)
    columns: dict[str, Any] = {}
    for field in (field for field in fields(dataclass) if field.repr):
        default = ... if field.default is MISSING else field.default
        if field.default_factory is not MISSING:
            default = Field(default_factory=field.default_factory)
        columns[field.name] = (_reader(hints[field.name]), default)
    return create_model(dataclass.__name__, **columns)


def _reader(hint: Any) -> Any:
    """The type with which Pydantic reads the JSON form of `hint`."""
    if hint in _READERS:
        return _READERS[hint]
    if isinstance(hint, type) and is_dataclass(hint):
        return Annotated[_model(hint), AfterValidator(lambda model: hint(**dict(model)))]
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (None, Literal):
        return hint
    readers = tuple(map(_reader, parts))
    return reduce(or_, readers) if origin in (Union, UnionType) else origin[readers]
