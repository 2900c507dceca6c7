"""The JSON form of `Indices`, in problem files and in reports."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices import Indices
from rfcdesign.core.spreads import Spread
from rfcdesign.core.subsets import axes_of

JsonObject = dict[str, Any]

# What a report states for its readers, although it follows from the shares.
_SUMMARIES = (
    *("names", "exact", "complete", "remainder", "remainder_interval", "first", "first_interval"),
    *("total", "total_interval", "by_order", "shapley", "mean_dimension"),
)


def to_json(indices: Indices) -> JsonObject:
    """The short form, for problem files: only what is needed to restore the indices exactly."""
    content = {
        "complete": indices.complete,
        "shares": [
            [[indices.names[axis] for axis in axes], share, *indices.intervals.get(axes, ())]
            for axes, share in indices.shares.items()
        ],
        "spreads": _spreads(indices),
        "total": None if indices.complete else indices.total.tolist(),
        "total_interval": None if indices.exact else indices.total_interval.tolist(),
    }
    if not (indices.complete or indices.dependent):
        content["remainder_interval"] = indices.remainder_interval
    return content | _given(indices) if indices.dependent else content


def to_long_json(indices: Indices) -> JsonObject:
    """The long form, for reports: each subset's whole share, and every summary of the shares."""
    subsets = [
        {"subset": names, "share": share, "interval": indices.interval(names)}
        for names, share in indices.items()
    ]
    summaries = {key: getattr(indices, key) for key in _SUMMARIES}
    content: JsonObject = plain_json(summaries | {"subsets": subsets})
    if indices.overlapping:
        content["overlapping"] = True
    return content | {"spreads": _spreads(indices)} | _given(indices)


def from_json(content: Mapping[str, Any], names: Sequence[str] | None = None) -> Indices:
    """The indices in either form. The short form needs the variables' `names`."""
    try:
        return _restore(content, content["names"] if names is None else names)
    except RfcError:
        raise
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise RfcError(f"the indices are malformed ({error!r}): save the file again") from error


def plain_json(value: Any) -> Any:
    """`value` in JSON's own types, with None for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _given(indices: Indices) -> JsonObject:
    """The first-order indices and Shapley effects, where they do not follow from the shares."""
    keys = []
    if indices.dependent:
        keys += ["dependent", "first", "shapley"]
        keys += [] if indices.exact else ["first_interval", "shapley_interval"]
    elif not indices.exact and np.isfinite(indices.shapley_interval).any():
        keys += ["shapley", "shapley_interval"]
    content: JsonObject = plain_json({key: getattr(indices, key) for key in keys})
    return content


def _spreads(indices: Indices) -> list[JsonObject]:
    return [
        {
            "variables": [indices.names[axis] for axis in spread.axes],
            "scale": spread.scale,
            "inside": spread.inside.tolist(),
            "outside": spread.outside.tolist(),
        }
        for spread in indices.spreads
    ]


def _array(content: Mapping[str, Any], key: str, *shape: int) -> Floats:
    array = frozen(content[key])  # null becomes NaN
    if array.shape != shape:
        raise RfcError(f"{key} has {array.size} entries, not {math.prod(shape)}: save it again")
    return array


def _restore(content: Mapping[str, Any], names: Sequence[str]) -> Indices:
    columns = {name: column for column, name in enumerate(names)}
    spreads = [
        Spread(
            axes_of(spread["variables"], columns),
            float(spread["scale"]),
            _array(spread, "inside", len(spread["variables"])),
            _array(spread, "outside", len(spread["variables"])),
        )
        for spread in content["spreads"]
    ]
    exact = content.get("exact", False)  # the long form then has intervals of no width
    if "shares" in content:
        rows = {axes_of(subset, columns): numbers for subset, *numbers in content["shares"]}
    else:
        rows = {}
        for entry in content["subsets"]:
            axes = axes_of(entry["subset"], columns)
            share, low, high = frozen([entry["share"], *entry["interval"]])
            listed = share - sum(spread.share(axes) for spread in spreads)
            rows[axes] = [listed] if exact else [listed, low, high]
    shapes = {"total": (len(names),), "remainder_interval": (2,)}
    shapes_of_estimates: dict[str, tuple[int, ...]] = {}
    if not exact:
        shapes_of_estimates["total_interval"] = len(names), 2
    if content.get("dependent"):
        shapes = dict.fromkeys(("first", "total", "shapley"), (len(names),))
        shapes_of_estimates |= {} if exact else {"first_interval": (len(names), 2)}
    if "shapley_interval" in content:
        shapes_of_estimates |= {"shapley": (len(names),), "shapley_interval": (len(names), 2)}
    arrays = {
        key: _array(content, key, *shape).tolist()
        for key, shape in (shapes | shapes_of_estimates).items()
        if content.get(key) is not None
    }
    return Indices(
        names,
        {axes: row[0] for axes, row in rows.items()},
        spreads=spreads,
        complete=bool(content["complete"]),
        intervals={axes: (row[1], row[2]) for axes, row in rows.items() if len(row) > 1},
        overlapping=bool(content.get("overlapping")),
        **arrays,
    )
