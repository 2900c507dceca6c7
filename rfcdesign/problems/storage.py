"""The saved problem: JSON with a checksum, and check values that loading recomputes."""

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.components.registry import KINDS
from rfcdesign.core import indices_json, streams
from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError
from rfcdesign.core.functions import import_function
from rfcdesign.core.limits import MAX_FILE_BYTES
from rfcdesign.files.access import PathLike, parse_json, read_text
from rfcdesign.files.outputs import PROBLEM, write_output
from rfcdesign.problems.definition import Definition, Optimum
from rfcdesign.problems.evaluation import Evaluator
from rfcdesign.problems.optimum.certificate import explained
from rfcdesign.targets.adjustments import Adjustment
from rfcdesign.targets.target import Target
from rfcdesign.variables.copula import restored_copula
from rfcdesign.variables.forms import as_marginal
from rfcdesign.variables.variables import Variables, checked_names

FORMAT = "rfcdesign problem"
VERSION = 3  # which only adds to versions 1 and 2

_PIECE = 500  # entries of a list
_CHECK_POINTS = 8
_CHECK_TOLERANCE = 1e-9  # standard deviations


def save(definition: Definition, path: PathLike, force: bool) -> None:
    variables = definition.variables
    components = [
        saved_component(component, variables, weight=weight)
        for weight, component in definition.terms
    ]
    write(variables, {"components": components} | saved_response(definition), path, force)


def saved_component(component: Component, variables: Variables, **more: float) -> dict[str, Any]:
    named = {"kind": component.kind, "variables": variables.named(component.axes)}
    return {**named, **more, **component.saved()}


def saved_response(definition: Definition) -> dict[str, Any]:
    """All of a definition but its variables, components and weights."""
    target, optimum = definition.target, definition.optimum
    return {
        "constant": definition.constant,
        "mean": definition.mean,
        "variance": definition.variance,
        "indices": indices_json.to_json(definition.indices),
        "target": None if target is None else _saved_target(target),
        "optimum": None if optimum is None else indices_json.plain_json(optimum_claims(optimum)),
        "provenance": dict(definition.provenance),
        "check_values": _check_values(definition).tolist(),
    }


def write(variables: Variables, body: dict[str, Any], path: PathLike, force: bool) -> None:
    """Write a file with its format, version, variables and checksum around `body`."""
    pairs = zip(variables.names, variables.marginals, strict=True)
    inputs = [{"name": name, "marginal": marginal.saved()} for name, marginal in pairs]
    content = {"format": FORMAT, "version": VERSION, "variables": inputs}
    if variables.copula:
        content["copula"] = variables.copula.saved(variables.names)
    content |= body | {"check_points": check_points(variables).tolist()}
    data = (_laid_out(content | {"checksum": _checksum(content)}) + "\n").encode()
    if len(data) > MAX_FILE_BYTES:
        raise RfcError(
            f"the problem is too large to load again (over {MAX_FILE_BYTES // 2**20} MiB): "
            "use shorter names or fewer subsets, or pickle it"
        )
    write_output(path, data, PROBLEM, force=force)


def _compact(content: Any, **options: Any) -> str:
    return json.dumps(content, ensure_ascii=False, allow_nan=False, **options)


def _laid_out(content: Any, indent: str = "") -> str:
    """JSON with one line per variable, component or share."""
    inner = indent + "  "
    if isinstance(content, dict) and content and len(indent) < 4:
        lines = [f"{inner}{_compact(k)}: {_laid_out(v, inner)}" for k, v in content.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(content, list) and content and isinstance(content[0], dict | list | tuple):
        return "[\n" + ",\n".join(inner + _compact(item) for item in content) + f"\n{indent}]"
    return _compact(content)


def _checksum(content: Any) -> str:
    """Of the content, not its layout: key order, spacing and `1.0` for `1` make no difference."""
    digest = hashlib.sha256()
    for text in _canonical(content):
        digest.update(text.encode())
    return digest.hexdigest()


def _canonical(content: Any, depth: int = 3) -> Iterator[str]:
    """The JSON with sorted keys and every number a float, in pieces so that it is not copied."""
    if depth and isinstance(content, dict) and content:
        for i, key in enumerate(sorted(content)):
            yield f"{', ' if i else '{'}{_compact(key)}: "
            yield from _canonical(content[key], depth - 1)
        yield "}"
    elif depth and isinstance(content, list) and len(content) > _PIECE:
        for first in range(0, len(content), _PIECE):
            (piece,) = _canonical(content[first : first + _PIECE], 0)
            yield (", " if first else "[") + piece[1:-1]
        yield "]"
    else:
        yield _compact(json.loads(_compact(content), parse_int=float), sort_keys=True)


def check_points(variables: Variables) -> Floats:
    """The points at which a file's check values hold, in every version of the format."""
    n = len(variables)
    unit = streams.uniforms(streams.derive(0, "check"), _CHECK_POINTS * n).reshape(-1, n)
    return variables.from_unit(unit)


def check_tolerance(definition: Definition) -> float:
    """How far a value may lie from its check value."""
    return float(
        _CHECK_TOLERANCE * math.sqrt(definition.variance) + 1e-14 * abs(definition.constant)
    )


def _check_values(definition: Definition) -> Floats:
    evaluator = Evaluator(definition.variables, definition.terms, definition.constant)
    return evaluator.values(check_points(definition.variables))


def read(path: PathLike) -> dict[str, Any]:
    """The content of a whole, unchanged file of a version that this release knows."""
    remedy = "it may be cut short or of another kind; give the file that design or save wrote"
    content = parse_json(path, read_text(path), remedy)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise RfcError(f"{path} is not a problem file: give the one that design or save wrote")
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise RfcError(
            f"{path} has format version {version}, and this release reads up to {VERSION}: "
            "upgrade rfcdesign"
        )
    try:
        intact = content.pop("checksum", None) == _checksum(content)
    except ValueError:
        intact = False
    if not intact:
        raise RfcError(
            f"{path} was changed after it was saved (its checksum does not match): "
            "restore it, or design the problem again"
        )
    return content


def _prepare_components(
    content: dict[str, Any], path: PathLike, base: Any, allow_import: bool
) -> None:
    """Refuse unknown kinds, and give a base its function."""
    for saved in content["components"]:
        if saved["kind"] not in KINDS:
            raise RfcError(f"{path} has a component of kind {saved['kind']!r}: upgrade rfcdesign")
    bases = [saved for saved in content["components"] if KINDS[saved["kind"]].runs_user_code]
    if base is not None and not (bases and callable(base)):
        remedy = "give a function as base" if bases else "it has none, so leave base out"
        raise RfcError(f"the base given for {path} does not fit: {remedy}")
    for saved in bases:
        name = saved["function"]
        if base is None and not (allow_import and name):
            importing = (
                f", or, if you trust the file, let it import {name!r} with allow_import=True "
                "(--allow-import)"
            )
            raise RfcError(
                f"{path} is built on a base function: hand it over with base= "
                f"(--base module:function){importing if name else ''}"
            )
        saved["function"] = import_function(name) if base is None else base


def restore_components(
    content: dict[str, Any], path: PathLike, base: Any, allow_import: bool
) -> tuple[Variables, list[Component]]:
    _prepare_components(content, path, base, allow_import)
    names = checked_names(saved["name"] for saved in content["variables"])
    marginals = (saved["marginal"] for saved in content["variables"])
    variables = Variables(names, tuple(map(as_marginal, names, marginals)))
    if "copula" in content:
        variables = variables.with_copula(restored_copula(content["copula"], names))
    components = []
    for saved in content["components"]:
        axes = variables.axes(saved["variables"])
        kind, measures = KINDS[saved["kind"]], variables.measures(axes)
        components.append(kind.restored(axes, saved | {"inputs": variables}, measures))
    return variables, components


def restore_response(
    saved: dict[str, Any],
    variables: Variables,
    components: Sequence[Component],
    weights: Sequence[float],
    path: PathLike,
) -> Definition:
    """The inverse of `saved_response`, refused unless it gives the values that were saved."""
    definition = Definition(
        variables,
        tuple(components),
        tuple(map(float, weights)),
        float(saved["constant"]),
        indices_json.from_json(saved["indices"], variables.names),
        float(saved["mean"]),
        float(saved["variance"]),
        None if saved["target"] is None else _target(saved["target"], variables.names),
        None if saved["optimum"] is None else _optimum(saved["optimum"]),
        saved["provenance"],
    )
    expected = np.array(saved["check_values"], dtype=float).reshape(_CHECK_POINTS)
    if not (np.abs(_check_values(definition) - expected) <= check_tolerance(definition)).all():
        has_base = any(component.runs_user_code for component in components)
        cause = "use the base function that it was designed on" if has_base else "report this"
        raise RfcError(f"{path} does not give the values that were saved with it: {cause}")
    if definition.optimum is None:
        return definition
    return replace(definition, optimum=explained(definition, definition.optimum))


def _saved_target(target: Target) -> dict[str, Any]:
    moved = {"adjustments": list(map(asdict, target.adjustments))} if target.adjustments else {}
    return {"shares": [*target.items()], "notes": target.notes} | moved


def _target(saved: dict[str, Any], names: tuple[str, ...]) -> Target:
    shares = {tuple(subset): share for subset, share in saved["shares"]}
    listed = saved.get("adjustments", ())
    moved = [Adjustment(**entry | {"subset": tuple(entry["subset"])}) for entry in listed]
    return Target(shares, names=names, notes=saved["notes"], adjustments=moved)


def optimum_claims(optimum: Optimum) -> dict[str, Any]:
    """What a file keeps of an optimum. Its obstacle follows from these."""
    return {key: getattr(optimum, key) for key in ("x", "value", "lower_bound", "certified")}


def _optimum(saved: dict[str, Any]) -> Optimum:
    bound = -math.inf if saved["lower_bound"] is None else float(saved["lower_bound"])
    return Optimum(frozen(saved["x"]), float(saved["value"]), bound, bool(saved["certified"]))
