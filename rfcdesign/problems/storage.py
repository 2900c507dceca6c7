"""The saved problem: JSON with a checksum, and check values that loading recomputes."""

import hashlib
import json
import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from rfcdesign.components.registry import KINDS
from rfcdesign.core import indices_json, streams
from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError
from rfcdesign.core.functions import import_function
from rfcdesign.core.limits import MAX_FILE_BYTES
from rfcdesign.files.access import PathLike, read_text, write_atomically
from rfcdesign.problems.definition import Definition, Optimum
from rfcdesign.problems.evaluation import Evaluator
from rfcdesign.targets.adjustments import Adjustment
from rfcdesign.targets.target import Target
from rfcdesign.variables.forms import as_marginal
from rfcdesign.variables.variables import Variables, checked_names

FORMAT = "rfcdesign problem"
VERSION = 2  # which only adds to version 1

_CHECK_POINTS = 8
_CHECK_TOLERANCE = 1e-9  # standard deviations


def save(definition: Definition, path: PathLike) -> None:
    variables, target, optimum = definition.variables, definition.target, definition.optimum
    content = {
        "format": FORMAT,
        "version": VERSION,
        "variables": [
            {"name": name, "marginal": marginal.saved()}
            for name, marginal in zip(variables.names, variables.marginals, strict=True)
        ],
        "constant": definition.constant,
        "components": [
            {"kind": term.kind, "variables": variables.named(term.axes), "weight": weight}
            | term.saved()
            for weight, term in definition.terms
        ],
        "mean": definition.mean,
        "variance": definition.variance,
        "indices": indices_json.to_json(definition.indices),
        "target": None if target is None else _saved_target(target),
        "optimum": None if optimum is None else vars(optimum) | _saved_optimum(optimum),
        "provenance": dict(definition.provenance),
        "check_values": _check_values(definition).tolist(),
    }
    text = _laid_out(content | {"checksum": _checksum(json.loads(_compact(content)))}) + "\n"
    if len(text.encode()) > MAX_FILE_BYTES:
        raise RfcError(
            f"the problem is too large to load again (over {MAX_FILE_BYTES // 2**20} MiB): "
            "use shorter names or fewer subsets, or pickle it"
        )
    write_atomically(path, text)


def load(path: PathLike, base: Callable[[Floats], Any] | None, allow_import: bool) -> Definition:
    content = _intact_content(path)
    try:
        has_base = _prepare_components(content, path, base, allow_import)
        definition = _definition(content)
        expected = np.array(content["check_values"], dtype=float).reshape(_CHECK_POINTS)
    except RfcError:
        raise
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise RfcError(f"{path} is malformed ({error!r}): save the problem again") from error
    slack = _CHECK_TOLERANCE * math.sqrt(definition.variance) + 1e-14 * abs(definition.constant)
    if not (np.abs(_check_values(definition) - expected) <= slack).all():
        cause = "use the base function that it was designed on" if has_base else "report this"
        raise RfcError(f"{path} does not give the values that were saved with it: {cause}")
    return definition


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
    canonical = json.loads(_compact(content), parse_int=float)
    return hashlib.sha256(_compact(canonical, sort_keys=True).encode()).hexdigest()


def _check_values(definition: Definition) -> Floats:
    n = len(definition.variables)
    unit = streams.uniforms(streams.derive(0, "check"), _CHECK_POINTS * n).reshape(-1, n)
    evaluator = Evaluator(definition.variables, definition.terms, definition.constant)
    return evaluator.values(definition.variables.from_unit(unit))


def _intact_content(path: PathLike) -> dict[str, Any]:
    text = read_text(path)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RfcError(
            f"{path} is not a whole problem file ({error}): it may be cut short or of another "
            "kind; give the JSON file that design or save wrote"
        ) from None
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
) -> bool:
    """Refuse unknown kinds, and give a base its function. Says whether there is a base."""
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
    return bool(bases)


def _definition(content: dict[str, Any]) -> Definition:
    names = checked_names(saved["name"] for saved in content["variables"])
    marginals = (saved["marginal"] for saved in content["variables"])
    variables = Variables(names, tuple(map(as_marginal, names, marginals)))
    components = []
    for saved in content["components"]:
        axes = variables.axes(saved["variables"])
        kind, measures = KINDS[saved["kind"]], variables.measures(axes)
        components.append(kind.restored(axes, saved | {"inputs": variables}, measures))
    target, optimum = content["target"], content["optimum"]
    return Definition(
        variables,
        tuple(components),
        tuple(float(saved["weight"]) for saved in content["components"]),
        float(content["constant"]),
        indices_json.from_json(content["indices"], variables.names),
        float(content["mean"]),
        float(content["variance"]),
        None if target is None else _target(target, names),
        None if optimum is None else _optimum(optimum),
        content["provenance"],
    )


def _saved_target(target: Target) -> dict[str, Any]:
    moved = {"adjustments": list(map(asdict, target.adjustments))} if target.adjustments else {}
    return {"shares": [*target.items()], "notes": target.notes} | moved


def _target(saved: dict[str, Any], names: tuple[str, ...]) -> Target:
    shares = {tuple(subset): share for subset, share in saved["shares"]}
    listed = saved.get("adjustments", ())
    moved = [Adjustment(**own | {"subset": tuple(own["subset"])}) for own in listed]
    return Target(shares, names=names, notes=saved["notes"], adjustments=moved)


def _saved_optimum(optimum: Optimum) -> dict[str, Any]:
    bound = optimum.lower_bound
    return {"x": optimum.x.tolist(), "lower_bound": bound if math.isfinite(bound) else None}


def _optimum(saved: dict[str, Any]) -> Optimum:
    bound = -math.inf if saved["lower_bound"] is None else float(saved["lower_bound"])
    return Optimum(frozen(saved["x"]), float(saved["value"]), bound, bool(saved["certified"]))
