"""Digests of what a run depends on. A stored run is used again only if its digest is the same."""

import dis
import hashlib
import io
import json
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from rfcdesign.core.caches import uncached
from rfcdesign.problems.problem import Problem

_LIBRARIES = (
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
    str(Path(__file__).parents[1]),
)

_distributions = cache(metadata.packages_distributions)


def digest(*parts: Any) -> str:
    """Of plain data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def problem_digest(problem: Problem) -> str:
    """Of the function itself, however it was made."""
    made = problem.definition
    marginals = [marginal.saved() for marginal in made.variables.marginals]
    terms = [
        (weight, term.kind, term.axes, term.saved(), code_digest(getattr(term, "function", None)))
        for weight, term in made.terms
    ]
    return digest(marginals, made.constant, terms)


def code_digest(content: object) -> str:
    """Of a user's function or object, with the code and the data that it refers to.

    Comments and the file's place make no difference. Installed libraries count by version.
    """
    stream = io.BytesIO()
    _Describer(stream, protocol=5).dump(content)
    return hashlib.sha256(stream.getvalue()).hexdigest()[:32]


def in_library(path: str) -> bool:
    return any(Path(path).is_relative_to(folder) for folder in _LIBRARIES)


class _Describer(pickle.Pickler):
    """Writes code as its content, where pickle would write its name. Nothing reads it back."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._seen: set[int] = set()

    def persistent_id(self, item: Any) -> Any:
        if type(item) in (set, frozenset):  # whose order differs from process to process
            return sorted(map(repr, item))
        if type(item) is str:  # which pickle would tell apart by identity
            return int.from_bytes(item.encode(errors="replace") + b".")
        return None

    def reducer_override(self, item: Any) -> Any:
        if item is tuple:
            return NotImplemented
        if isinstance(item, CodeType):
            parameters = item.co_varnames[: item.co_argcount + item.co_kwonlyargcount]
            steps = item.co_code, item.co_exceptiontable
            return tuple, (steps, item.co_consts, item.co_names, parameters)
        if isinstance(item, ModuleType | FunctionType | type):
            return tuple, self._described(item)
        if hasattr(type(item), "__call__") and "__wrapped__" in getattr(item, "__dict__", ()):  # noqa: B004
            return tuple, (type(item), item.__wrapped__)  # cached or compiled
        try:
            return _without_caches(item, item.__reduce_ex__(5))
        except Exception:  # a lock, an open file, an object of a C library
            return tuple, (type(item), getattr(item, "__func__", None))

    def _described(self, item: Any) -> tuple[Any, ...]:
        name = getattr(item, "__qualname__", item.__name__)
        if id(item) in self._seen:
            return (name,)
        self._seen.add(id(item))
        home = item.__name__ if isinstance(item, ModuleType) else str(item.__module__)
        bound = [cell.cell_contents for cell in getattr(item, "__closure__", None) or ()]
        if _installed(home):
            version = vars(sys.modules[home.partition(".")[0]]).get("__version__")
            own = isinstance(item, FunctionType) and "<locals>" in name
            return home, name, None if home.startswith("rfcdesign") else version, own and bound
        if isinstance(item, FunctionType):
            used = [
                (n, item.__globals__[n]) for n in _names(item.__code__) if n in item.__globals__
            ]
            defaults = item.__defaults__, item.__kwdefaults__
            return item.__code__, defaults, bound, used, _imported_inside(item)
        kept = [(k, v) for k, v in vars(item).items() if k[:2] != "__" or callable(v)]
        return name, getattr(item, "__bases__", ()), kept


def _without_caches(item: Any, reduced: Any) -> Any:
    """Our objects are the same before and after use. A user may have set a cached property."""
    if type(item).__module__.partition(".")[0] != "rfcdesign":
        return reduced
    if isinstance(reduced, str) or len(reduced) < 3 or type(state := reduced[2]) is not dict:
        return reduced
    return *reduced[:2], uncached(type(item), state) or None, *reduced[3:]


def _installed(name: str) -> bool:
    module = sys.modules.get(name)
    if module is None or name == "__main__":
        return False
    file = getattr(module, "__file__", None)
    return file is None or in_library(file)


def _names(code: CodeType) -> list[str]:
    names = {name for part in _nested(code) for name in part.co_names}
    return sorted(names - {"__file__", "__name__"})


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _imported_inside(function: FunctionType) -> list[tuple[str, Any]]:
    """The code of the user's modules that a function imports, and the releases of libraries.

    Nothing is imported to find them: the function may do so only on a worker, or never.
    """
    waiting = _imports(function.__code__)
    if waiting and (package := function.__globals__.get("__package__")):
        waiting.add(package.partition(".")[0])  # an import may be relative
    found: dict[str, Any] = {}
    while waiting := waiting - found.keys() - {"", "__main__", *sys.stdlib_module_names}:
        name = waiting.pop()
        spec = (
            getattr(sys.modules[name], "__spec__", None) if name in sys.modules else find_spec(name)
        )
        places = list(spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        if any(map(in_library, places)):
            found[name] = sorted(map(metadata.version, _distributions().get(name, ())))
        else:
            found[name] = [code for place in places for code in _compiled(Path(place))]
            waiting.update(*map(_imports, found[name]))
    return sorted(found.items())


def _imports(code: CodeType) -> set[str]:
    steps = (step for part in _nested(code) for step in dis.get_instructions(part))
    return {step.argval.partition(".")[0] for step in steps if step.opname == "IMPORT_NAME"}


def _compiled(place: Path) -> Iterator[CodeType]:
    """A module, or all modules of a package. One that does not compile cannot be part of a run."""
    for file in sorted(place.rglob("*.py")) if place.is_dir() else [place]:
        with suppress(OSError, SyntaxError, ValueError):
            yield compile(file.read_bytes(), file, "exec")
