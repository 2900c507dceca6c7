"""Marginals written as data, such as `{"distribution": "normal", "mean": 0, "sd": 1}`."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields
from typing import Any

import numpy as np

from rfcdesign.core.errors import RfcError, finite_number, positive_number, unknown
from rfcdesign.variables import discrete
from rfcdesign.variables.families import FAMILIES, Family, LogUniform, TruncatedNormal
from rfcdesign.variables.marginals import Marginal, uniform
from rfcdesign.variables.quantiles import checked_table

_DISCRETE: dict[str, tuple[Callable[..., Marginal], dict[str, Any]]] = {
    "integer": (discrete.integer, {"low": MISSING, "high": MISSING, "probabilities": None}),
    "categorical": (discrete.categorical, {"levels": MISSING, "probabilities": None}),
    "discrete": (discrete.numeric, {"values": MISSING, "probabilities": None}),
}
_NAMES = ("uniform", *FAMILIES, "quantile_table", *_DISCRETE)
_ALIASES = {
    "int": "integer",
    "gaussian": "normal",
    "triangle": "triangular",
    "truncnorm": "truncated_normal",
}
_POSITIVE = {"sd", "log_sd", "alpha", "beta", "shape", "scale"}
_PROBES = np.array([0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999])


def _folded(text: object) -> str:
    return re.sub(r"[\s_-]", "", str(text).casefold())


def from_mapping(given: Mapping[Any, Any]) -> Marginal:
    """The marginal that a mapping names. Only the families listed here can be named."""
    entries = {_folded(key): (key, value) for key, value in given.items()}
    if len(entries) < len(given):
        raise RfcError("a parameter is given twice: remove one")
    if "distribution" not in entries and not entries.keys() <= {"low", "high"}:
        raise RfcError(
            f"the distribution is not named: add a key such as distribution = 'normal' "
            f"(one of {', '.join(_NAMES)})"
        )
    _, written = entries.pop("distribution", ("", "uniform"))
    name = (_ALIASES | {_folded(known): known for known in _NAMES}).get(_folded(written))
    if name is None:
        raise unknown("distribution", written, _NAMES)
    if name == "uniform":
        return uniform(**_parameters(name, entries, dict.fromkeys(("low", "high"), MISSING)))
    if name == "quantile_table":
        lists = dict.fromkeys(("probabilities", "values"), MISSING)
        return checked_table(**_parameters(name, entries, lists))
    if name in _DISCRETE:
        make, defaults = _DISCRETE[name]
        return make(**_parameters(name, entries, defaults))
    family = FAMILIES[name]
    return checked(
        family, **_parameters(name, entries, {f.name: f.default for f in fields(family)})
    )


def _parameters(
    name: str, entries: Mapping[str, tuple[Any, Any]], defaults: Mapping[str, Any]
) -> dict[str, Any]:
    known = {_folded(key): key for key in defaults}
    takes = f"{name} takes {', '.join(defaults)}"
    for folded, (key, _) in entries.items():
        if folded not in known:
            raise RfcError(f"{takes}; {unknown('parameter', key, defaults)}")
    values = {**defaults, **{known[folded]: value for folded, (_, value) in entries.items()}}
    for key, value in values.items():
        if value is MISSING:
            raise RfcError(f"{takes}; {key} is missing: add it")
    return values


def checked(family: type[Family], **given: Any) -> Family:
    """A member of `family`, if its parameters are valid."""
    open_ends = {"low": -math.inf, "high": math.inf} if family is TruncatedNormal else {}
    values = {}
    for key, value in given.items():
        if isinstance(value, float) and value == open_ends.get(key):
            values[key] = float(value)
        elif key in _POSITIVE or family is LogUniform:
            values[key] = positive_number(key, value)
        else:
            values[key] = finite_number(key, value)
    marginal = family(**values)
    low, high = marginal.bounds
    if low >= high:
        raise RfcError(f"the bounds are ({low:g}, {high:g}): give low below high")
    if "mode" in values and not low <= values["mode"] <= high:
        raise RfcError(f"mode is {values['mode']:g}: give a value from {low:g} to {high:g}")
    # Where floats cannot tell the quantiles apart, the CDF is not uniform and indices are wrong.
    resolved = np.abs(marginal.cdf(marginal.ppf(_PROBES)) - _PROBES) < 1e-4
    if not (resolved.all() and np.isfinite(marginal.ppf(np.array([0.0, 1.0]))).all()):
        raise RfcError(
            f"{marginal} is too narrow or too wide for floating-point numbers: "
            "rescale the variable, or give milder parameters"
        )
    return marginal
