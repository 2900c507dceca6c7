"""Digests of what a run was asked to do, and of the code that did it.

No digest can cover all that a user's function reads. `resume` replays stored runs for the rest.
"""

import ast
import hashlib
import inspect
import io
import json
import pickle
import re
import site
import sys
import sysconfig
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from rfcdesign.core.lazy import uncached
from rfcdesign.problems.noise import Noisy
from rfcdesign.problems.problem import Problem
from rfcdesign.problems.systems.system import System

_LIBRARIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_distributions = cache(metadata.packages_distributions)


@dataclass(frozen=True)
class Fingerprint:
    """Of a problem or an optimiser."""

    data: str  # digest of its names and values
    source: str  # digest of the user's source that defines it
    releases: dict[str, str]  # of the installed packages that it comes from, or that source imports

    @property
    def code(self) -> str:
        return digest(self.source, self.releases)


def digest(*parts: Any) -> str:
    """Of plain data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def in_library(path: str) -> bool:
    return any(Path(path).is_relative_to(folder) for folder in _LIBRARIES)


class Fingerprinter:
    """Makes fingerprints. Functions from the same files share one reading of them."""

    def __init__(self) -> None:
        self._code_behind = cache(_code_behind)

    def __call__(self, content: object) -> Fingerprint:
        stream = io.BytesIO()
        describer = _Describer(stream)
        describer.dump(content)
        in_script, packages, files = [], set(), set()
        for item in describer.definitions.values():
            if item.__module__ == "__main__":  # a script, which also holds the study's settings
                with suppress(OSError, TypeError):
                    in_script.append(inspect.getsource(item))
            elif item.__module__ in sys.modules:
                packages.add(item.__module__.partition(".")[0])
            elif isinstance(item, FunctionType):  # from a file that a study file names
                files.add(Path(item.__code__.co_filename))
        sources, releases = self._code_behind(frozenset(packages), frozenset(files))
        data = hashlib.sha256(stream.getvalue()).hexdigest()[:32]
        return Fingerprint(data, digest(in_script, sources), dict(releases))


def _code_behind(packages: Set[str], files: Set[Path]) -> tuple[list[str], dict[str, str]]:
    """The digests of the user's files, and the releases of the libraries, that these lead to.

    A file leads to every package that it names on a line with the word "import". Taking all loaded
    modules would be simpler still, but an edit to one optimiser would then outdate every other.
    """
    sources: set[str] = set()
    releases: dict[str, str] = {}
    seen = {"rfcdesign", "__main__", *sys.stdlib_module_names}
    while packages or files:
        texts = list(map(_source, files))
        sources |= set(map(digest, filter(None, texts)))
        lines = re.findall(r".*import.*", "\n".join(texts))
        named = {*packages, *re.findall(r"(?<![\w.])\w+", "\n".join(lines))} - seen
        seen |= named
        packages, files = set(), set()
        for package in named:
            places = _places(package)
            if any(map(in_library, places)):
                libraries = _distributions().get(package, ())
                releases |= {library: metadata.version(library) for library in libraries}
            else:
                files |= {f for place in map(Path, places) for f in (place, *place.rglob("*.py"))}
    return sorted(sources), releases


def _places(package: str) -> list[str]:
    """A package's folders or a module's file. Nothing is imported to find them."""
    with suppress(ValueError):
        if spec := find_spec(package):
            return list(spec.submodule_search_locations or [spec.origin or ""])
    return []


def _source(file: Path) -> str:
    """A file's source without comments and layout, or nothing if it is no Python."""
    try:
        return _without_layout(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ""


@lru_cache(maxsize=4096)
def _without_layout(source: bytes) -> str:
    return ast.unparse(ast.parse(source))


def _enclosed_values(item: FunctionType | type) -> list[object]:
    values = []
    for cell in (item.__closure__ or ()) if isinstance(item, FunctionType) else ():
        with suppress(ValueError):  # a variable that has no value yet
            values.append(cell.cell_contents)
    return values


class _Describer(pickle.Pickler):
    """Writes any object the same way in every process, and notes its functions and classes."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, protocol=5)
        self.definitions: dict[int, Any] = {}

    def persistent_id(self, item: Any) -> Any:
        if type(item) in (set, frozenset):  # whose order differs from process to process
            return sorted(map(repr, item))
        if type(item) is str:  # which pickle would tell apart by identity
            return int.from_bytes(item.encode(errors="replace") + b".")
        return None

    def reducer_override(self, item: Any) -> Any:
        if item is tuple:
            return NotImplemented
        if isinstance(item, Problem):  # by its function, however that was made
            definition = item.definition
            marginals = [marginal.saved() for marginal in definition.variables.marginals]
            terms = [(w, term.kind, term.axes, term.saved()) for w, term in definition.terms]
            bases = [vars(c)["function"] for c in definition.components if c.runs_user_code]
            return tuple, (digest(marginals, definition.constant, terms), bases)
        if isinstance(item, System):
            roles = item.objectives, [(name, *ends) for name, ends in item.limits.items()]
            return tuple, (digest(item.responses, roles), [item[name] for name in item.responses])
        if isinstance(item, Noisy):  # wherever it is in its sequence
            return tuple, (item.exact, item.sd, item.seed, item.distribution)
        if isinstance(item, ModuleType):
            return tuple, (item.__name__,)
        if isinstance(item, FunctionType | type):
            enclosed = [] if id(item) in self.definitions else _enclosed_values(item)
            self.definitions[id(item)] = item
            return tuple, (item.__qualname__, enclosed)
        if callable(item) and "__wrapped__" in getattr(item, "__dict__", ()):  # cached or compiled
            return tuple, (item.__wrapped__,)
        try:
            reduced = item.__reduce_ex__(5)
        except Exception:  # a lock, an open file, an object of a C library
            return tuple, (type(item),)
        ours = type(item).__module__.startswith("rfcdesign.")
        if ours and len(reduced) > 2 and type(reduced[2]) is dict:  # alike before and after use
            return *reduced[:2], uncached(type(item), reduced[2]) or None, *reduced[3:]
        return reduced
