"""The TOML spec: the arguments of `design`, in a file."""

import inspect
from collections.abc import Mapping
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
from rfcdesign.variables.variables import as_variables

_FAMILIES = ("power_law", "by_order", "from_totals", "read", "groups", "chain", "graph", "sparse")


class _Spec(Schema):
    indices: dict[str, Any] | None = None
    target: dict[str, Any] | None = None
    normalize: bool = False
    variables: Any = None
    landscape: str | dict[str, Any] | None = None
    fields: dict[str, Any] | None = None
    seed: int = 0
    method: str | None = None
    optimum: str | None = None
    mean: float | None = None
    variance: float | None = None
    tolerance: float | None = None
    base: str | None = None
    base_share: float | None = None


def read_spec(path: PathLike, *, allow_import: bool = False, **overrides: Any) -> dict[str, Any]:
    """The keywords for `design` from a TOML spec.

    Args:
        path: The spec. Paths in it are relative to its folder.
        allow_import: Whether to import, and so run, the module of a base function that it names.
        **overrides: Keys that replace the spec's own.

    Returns:
        A mapping to pass on, as in `design(**read_spec(path))`.

    Examples:
        >>> import pathlib, rfcdesign as rfc
        >>> _ = pathlib.Path("spec.toml").write_text("indices = { x1 = 0.4, x2 = 0.6 }")
        >>> rfc.design(**rfc.read_spec("spec.toml", mean=3)).mean
        3.0
    """
    table = read_toml(path)
    kept = {key: value for key, value in table.items() if key.casefold() not in overrides}
    return design_arguments(kept | overrides, str(path), Path(path).parent, allow_import)


def is_spec(path: PathLike) -> bool:
    """Whether a file is a TOML spec, and not a table of indices."""
    return Path(path).suffix.casefold() == ".toml"


def read_target(path: PathLike) -> Target:
    """The target of a TOML spec or of a table of indices."""
    return read_spec(path, base=None)["target"] if is_spec(path) else Target.read(path)


def design_arguments(
    table: Mapping[str, Any], source: str, folder: Path, allow_import: bool = False
) -> dict[str, Any]:
    """The keywords for `design` from a spec's content. Its paths are relative to `folder`."""
    spec = validated(_Spec, table, source)
    plain = {"seed", "mean", "variance", "tolerance", "base_share"}
    arguments = spec.model_dump(include=plain, exclude_none=True)
    arguments |= {k: v.casefold() for k in ("method", "optimum") if (v := getattr(spec, k))}
    try:
        names = None
        if spec.variables is not None:
            given = folder / spec.variables if isinstance(spec.variables, str) else spec.variables
            arguments["variables"] = as_variables(given)
            names = arguments["variables"].names
        arguments["target"] = _target(spec, names, folder)
        if spec.landscape is not None:
            arguments["landscape"] = landscape_from_table(spec.landscape)
        if spec.fields is not None:
            arguments["fields"] = _fields(spec.fields)
        if spec.base is not None and not allow_import:
            raise RfcError(
                f"it names the base function {spec.base!r}: if you trust it, let it be imported "
                "with --allow-import (allow_import=True)"
            )
    except RfcError as error:
        raise RfcError(f"{source}: {error}".removeprefix(": ")) from error
    return arguments if spec.base is None else arguments | {"base": import_function(spec.base)}


def _target(spec: _Spec, names: tuple[str, ...] | None, folder: Path) -> Target:
    if spec.indices is not None and spec.target is None:
        for key, value in spec.indices.items():
            place = "under [fields]" if key.casefold() in OPTION_NAMES else "above [indices]"
            if key.casefold() in (*_Spec.model_fields, *OPTION_NAMES) and key not in (names or ()):
                raise RfcError(
                    f"{key} = {value!r} stands under [indices], so it would be a variable: "
                    f"move it {place}, or, if it is one, list it in variables"
                )
        return Target(spec.indices, names=names, normalize=spec.normalize)
    if spec.target is None or spec.indices is not None:
        raise RfcError("give either an [indices] table of shares or a [target] table with a family")
    given = folded(spec.target)
    if "family" not in given:
        raise RfcError(f"[target] has no family: give one of {', '.join(_FAMILIES)}")
    family = one_of("family", str(given.pop("family")).casefold(), _FAMILIES)
    parameters = inspect.signature(getattr(Target, family)).parameters
    inherited: dict[str, Any] = {"seed": spec.seed, "normalize": spec.normalize}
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
    """A subset's own options are laid over the general ones."""
    general = folded(table)
    for key in general:
        if key not in (*OPTION_NAMES, "subsets"):
            raise unknown("key under [fields]", key, (*OPTION_NAMES, "subsets"))
    subsets = general.pop("subsets", {})
    if not isinstance(subsets, dict) or not all(isinstance(t, dict) for t in subsets.values()):
        raise RfcError('give each subset its options as a table, as in [fields.subsets."x1,x3"]')
    chosen = {OTHERS: options_from(general)}
    cells = {"resolution", "layers", "layer_shares"}
    for subset, own in subsets.items():
        replaced = cells if folded(own).keys() & (cells - {"layer_shares"}) else set()
        inherited = {key: value for key, value in general.items() if key not in replaced}
        chosen[subset] = options_from(inherited | folded(own))
    return chosen
