"""The TOML spec: the arguments of `design` or of `design_system`, in a file."""

import inspect
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rfcdesign.components.fields.options import OPTION_NAMES, options_from
from rfcdesign.components.fields.rugged import OTHERS
from rfcdesign.core.errors import RfcError, one_of, unknown
from rfcdesign.core.functions import import_function
from rfcdesign.files.access import PathLike, read_toml
from rfcdesign.files.schemas import Schema, folded, validated
from rfcdesign.synthesis.landscape import landscape_from_table
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import Variables, as_variables, joint_variables

_FAMILIES = ("power_law", "by_order", "from_totals", "read", "groups", "chain", "graph", "sparse")


class _Appearance(Schema):
    landscape: str | dict[str, Any] | None = None
    fields: dict[str, Any] | None = None
    mean: float | None = None
    variance: float | None = None


class _Response(_Appearance):
    indices: dict[str, Any] | None = None
    target: dict[str, Any] | None = None


class _Common(Schema):
    normalize: bool = False
    variables: Any = None
    seed: int = 0


class _Spec(_Response, _Common):
    copula: Any = None
    method: str | None = None
    optimum: str | None = None
    tolerance: float | None = None
    base: str | None = None
    base_share: float | None = None


class _Limits(Schema):
    low: float = -math.inf
    high: float = math.inf


class _SystemSpec(_Appearance, _Common):
    responses: dict[str, _Response]
    correlation: Any = None
    objectives: Any = None
    constraints: Any = None
    feasible: float | None = None
    active: int | None = None


_KEYS = {*_Spec.model_fields, *_SystemSpec.model_fields}


def read_spec(path: PathLike, *, allow_import: bool = False, **overrides: Any) -> dict[str, Any]:
    """The keywords for `design` from a TOML spec, or for `design_system` if it has `responses`.

    Args:
        path: The spec. Paths in it are relative to its folder.
        allow_import: Whether to import, and so run, the module of a base function that it names.
        **overrides: Keys that replace those in the spec.

    Returns:
        A mapping to pass on, as in `design(**read_spec(path))`. A system's has the key `targets`.

    Examples:
        >>> import pathlib, rfcdesign as rfc
        >>> _ = pathlib.Path("spec.toml").write_text("indices = { x1 = 0.4, x2 = 0.6 }")
        >>> rfc.design(**rfc.read_spec("spec.toml", mean=3)).mean
        3.0
        >>> _ = pathlib.Path("system.toml").write_text(
        ...     "responses.a.indices = { x1 = 1 }\\nresponses.b.indices = { x2 = 1 }"
        ... )
        >>> rfc.design_system(**rfc.read_spec("system.toml")).responses
        ('a', 'b')
    """
    table = read_toml(path)
    kept = {key: value for key, value in table.items() if key.casefold() not in overrides}
    return design_arguments(kept | overrides, str(path), Path(path).parent, allow_import)


def is_spec(path: PathLike) -> bool:
    """Whether a file is a TOML spec, and not a table of indices."""
    return Path(path).suffix.casefold() == ".toml"


def read_target(path: PathLike) -> Target:
    """The target of a TOML spec or of a table of indices."""
    if not is_spec(path):
        return Target.read(path)
    if "targets" in (arguments := read_spec(path, base=None)):
        raise RfcError(f"{path} describes a system: give a spec with one target")
    target: Target = arguments["target"]
    return target


def read_variables(path: PathLike) -> Variables:
    """The variables of a SALib parameter file, or those of a TOML spec with its copula, if any."""
    if not is_spec(path):
        return as_variables(Path(path))
    table = folded(read_toml(path))
    with _located(str(path)):
        _, stated = _variables(_Common(variables=table.get("variables")), Path(path).parent)
    if not stated:
        raise RfcError(f"{path} has no variables: add [variables], with lines like gap = [1, 5]")
    with _located(str(path)):
        return joint_variables(stated["variables"]).with_copula(table.get("copula"))


def design_arguments(
    table: Mapping[str, Any], source: str, folder: Path, allow_import: bool = False
) -> dict[str, Any]:
    """The keywords of `read_spec` from a spec's content. Its paths are relative to `folder`."""
    keys = {str(key).casefold() for key, value in table.items() if value is not None}
    if "responses" in keys:
        for key in sorted(keys & _KEYS - _SystemSpec.model_fields.keys()):
            remedy = "move it under a response" if key in _Response.model_fields else "leave it out"
            raise RfcError(f"{source}: a system, which has [responses], takes no {key}: {remedy}")
        given = {key: value for key, value in table.items() if value is not None}
        system = validated(_SystemSpec, given, source)
        with _located(source):
            return _system_arguments(system, folder)
    for key in sorted(keys & _KEYS - _Spec.model_fields.keys()):
        raise RfcError(f"{source}: {key} is for a system: give each response a [responses.NAME]")
    spec = validated(_Spec, table, source)
    plain = {"seed", "copula", "tolerance", "base_share"}
    arguments = spec.model_dump(include=plain, exclude_none=True)
    arguments |= {k: v.casefold() for k in ("method", "optimum") if (v := getattr(spec, k))}
    with _located(source):
        for key in spec.copula if isinstance(spec.copula, dict) else ():
            if key.casefold() in _KEYS:
                raise RfcError(f"{key} stands under [copula]: move it above the first table")
        names, variables = _variables(spec, folder)
        arguments |= variables | {"target": _target(spec, spec, names, folder)} | _appearance(spec)
        if spec.base is not None and not allow_import:
            raise RfcError(
                f"it names the base function {spec.base!r}: if you trust it, let it be imported "
                "with --allow-import (allow_import=True)"
            )
    return arguments if spec.base is None else arguments | {"base": import_function(spec.base)}


@contextmanager
def _located(place: str) -> Iterator[None]:
    try:
        yield
    except RfcError as error:
        raise RfcError(f"{place}: {error}".removeprefix(": ")) from error


def _system_arguments(spec: _SystemSpec, folder: Path) -> dict[str, Any]:
    """A landscape, fields, mean or variance at the top holds for responses that state none."""
    plain = {"seed", "correlation", "objectives", "constraints", "feasible", "active"}
    arguments = spec.model_dump(include=plain, exclude_none=True)
    names, variables = _variables(spec, folder)
    common = _appearance(spec)
    arguments["targets"] = {}
    for name, response in spec.responses.items():
        with _located(f"in responses.{name}"):
            arguments["targets"][name] = _target(response, spec, names, folder)
            for key, value in (common | _appearance(response)).items():
                arguments.setdefault(key, {})[name] = value
    for section in ("correlation", "constraints"):
        if not isinstance(arguments.get(section), dict):
            continue
        for key in arguments[section]:
            if key.casefold() in _KEYS and key not in spec.responses:
                raise RfcError(f"{key} stands under [{section}]: move it above the first table")
    if isinstance(spec.constraints, dict):
        arguments["constraints"] = {k: _limits(k, ends) for k, ends in spec.constraints.items()}
    return arguments | variables


def _limits(name: str, given: object) -> object:
    if isinstance(given, list):
        return given
    if not isinstance(given, dict):
        raise RfcError(f"constraints.{name} is {given!r}: say which limit, as in {{ high = 2 }}")
    ends = validated(_Limits, given, f"in constraints.{name}")
    return ends.low, ends.high


def _variables(spec: _Common, folder: Path) -> tuple[tuple[str, ...] | None, dict[str, Any]]:
    """The names of the variables, and the keyword, if the spec states them."""
    if spec.variables is None:
        return None, {}
    given = folder / spec.variables if isinstance(spec.variables, str) else spec.variables
    variables = joint_variables(given)
    return variables.names, {"variables": variables}


def _appearance(spec: _Appearance) -> dict[str, Any]:
    arguments = spec.model_dump(include={"mean", "variance"}, exclude_none=True)
    if spec.landscape is not None:
        arguments["landscape"] = landscape_from_table(spec.landscape)
    if spec.fields is not None:
        arguments["fields"] = _fields(spec.fields)
    return arguments


def _target(
    spec: _Response, common: _Common, names: tuple[str, ...] | None, folder: Path
) -> Target:
    if spec.indices is not None and spec.target is None:
        known = {*type(spec).model_fields, *type(common).model_fields}
        for key, value in spec.indices.items():
            place = "under [fields]" if key.casefold() in OPTION_NAMES else "above [indices]"
            if key.casefold() in (*known, *OPTION_NAMES) and key not in (names or ()):
                raise RfcError(
                    f"{key} = {value!r} stands under [indices], so it would be a variable: "
                    f"move it {place}, or, if it is one, list it in variables"
                )
        return Target(spec.indices, names=names, normalize=common.normalize)
    if spec.target is None or spec.indices is not None:
        raise RfcError("give either an [indices] table of shares or a [target] table with a family")
    given = folded(spec.target)
    if "family" not in given:
        raise RfcError(f"[target] has no family: give one of {', '.join(_FAMILIES)}")
    family = one_of("family", str(given.pop("family")).casefold(), _FAMILIES)
    parameters = inspect.signature(getattr(Target, family)).parameters
    inherited: dict[str, Any] = {"seed": common.seed, "normalize": common.normalize}
    inherited |= {"names": names} if names and family == "from_totals" else {}
    for key in given:
        if key not in parameters:
            raise unknown(f"key of the family {family}", key, parameters)
    for key, parameter in parameters.items():
        if key not in given and parameter.default is parameter.empty:
            raise RfcError(f"the family {family} needs {key}: add it under [target]")
        if key in inherited:
            given.setdefault(key, inherited[key])
        if family == "read" and key in ("path", "second") and key in given:
            given[key] = folder / str(given[key])
    target: Target = getattr(Target, family)(**given)
    return target


def _fields(table: Mapping[str, Any]) -> dict[str, Any]:
    """A subset's options are laid over the general ones."""
    general = folded(table)
    for key in general:
        if key not in (*OPTION_NAMES, "subsets"):
            raise unknown("key under [fields]", key, (*OPTION_NAMES, "subsets"))
    subsets = general.pop("subsets", {})
    if not isinstance(subsets, dict) or not all(isinstance(t, dict) for t in subsets.values()):
        raise RfcError('give each subset its options as a table, as in [fields.subsets."x1,x3"]')
    chosen = {OTHERS: options_from(general)}
    cells = {"resolution", "layers", "layer_shares"}
    for subset, options in subsets.items():
        # A subset that states its cells in one way inherits none of the other ways.
        replaced = cells if folded(options).keys() & {"resolution", "layers"} else set()
        inherited = {key: value for key, value in general.items() if key not in replaced}
        chosen[subset] = options_from(inherited | folded(options))
    return chosen
