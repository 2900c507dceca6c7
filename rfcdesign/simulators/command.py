"""A program's arguments, with a place for each input."""

import hashlib
import os
import re
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from rfcdesign.core.errors import RfcError, abridged, unknown

_BRACES = re.compile(r"\{\{(?P<literal>[^{}]+)\}\}|\{(?P<name>[^{}]+)\}")
_LIKE_A_NAME = re.compile(r"\s*[^\W\d][\w.-]*\s*")


@dataclass(frozen=True)
class Command:
    """Each run has a folder of its own, so the paths among the arguments are made absolute."""

    typed: tuple[str, ...]
    arguments: tuple[str, ...]
    files: tuple[Path, ...]  # the program, and each existing file that an argument names
    shared_files: tuple[Path, ...]  # those that were typed as if they lay in a run's own folder

    @classmethod
    def checked(cls, given: Any) -> Self:
        if not isinstance(given, list | tuple) or not given:
            raise RfcError(
                f"the arguments are {given!r:.60}: give the program and each of its arguments in "
                "a list, as in ['./solver', '{gap}']; no shell splits them"
            )
        for argument in given:
            if not isinstance(argument, str | os.PathLike) or "\0" in str(argument):
                raise RfcError(f"an argument is {argument!r:.60}: give each as plain text")
        typed = tuple(map(os.fspath, given))
        program = _executable(typed[0])
        arguments, files, shared_files = [program], [Path(program)], []
        for argument in typed[1:]:
            path = argument.partition("=")[2] if argument.startswith("-") else argument
            absolute = Path(path).absolute()
            is_file = os.path.isfile(path)  # noqa: PTH113
            # A bare word such as "run" is more likely a subcommand than the folder of that name.
            is_folder = "/" in path and os.path.isdir(path)  # noqa: PTH112
            if is_file:
                files.append(absolute)
            if (is_file or is_folder) and not Path(path).is_absolute():
                argument = argument.removesuffix(path) + str(absolute)
                shared_files += [absolute] if is_file else []
            arguments.append(argument)
        return cls(typed, tuple(arguments), tuple(files), tuple(shared_files))

    def contents(self) -> dict[Path, str]:
        """A digest of each of its files as it is now. It is empty for one that cannot be read."""
        digests = dict.fromkeys(self.files, "")
        for path in self.files:
            with suppress(OSError):
                status = path.stat()
                digests[path] = _file_digest(path, status.st_ctime_ns, status.st_mtime_ns)
        return digests

    @property
    def mentioned(self) -> frozenset[str]:
        """All that stands in single braces."""
        matches = (match for argument in self.typed[1:] for match in _BRACES.finditer(argument))
        return frozenset(match["name"] for match in matches if match["name"])

    def check_names(self, names: Collection[str]) -> None:
        """Refuse a `{name}` that is no input. Braces around other text, such as JSON, pass."""
        for name in sorted(self.mentioned.difference(names)):
            if name.partition(":")[0] in names and " " not in name:
                raise RfcError(
                    f"the arguments hold {{{name}}}: leave the format out, since each value is "
                    "passed with all its digits"
                )
            if _LIKE_A_NAME.fullmatch(name):
                raise RfcError(
                    f"the arguments hold {{{name}}}, an {unknown('input', name, names)} "
                    f"(to pass the braces on, write {{{{{name}}}}})"
                )
        if self.mentioned.isdisjoint(names):
            placeholders = abridged([f"{{{name}}}" for name in names])
            raise RfcError(f"no argument names an input, so all runs are alike: add {placeholders}")

    def at(self, point: Mapping[str, str]) -> list[str]:
        """The arguments of one run."""

        def filled(match: re.Match[str]) -> str:
            if match["name"]:
                return point.get(match["name"], match[0])
            is_escape = match["literal"] in point or _LIKE_A_NAME.fullmatch(match["literal"])
            return match[0][1:-1] if is_escape else match[0]

        program, *others = self.arguments
        return [program, *(_BRACES.sub(filled, argument) for argument in others)]


@lru_cache
def _file_digest(path: Path, *times: int) -> str:
    """The times are part of the cache's key, so a large mesh is read again only if they change."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _executable(program: str) -> str:
    if located := shutil.which(program):
        return str(Path(located).absolute())
    if os.path.isfile(program) and os.access(program, os.X_OK):  # noqa: PTH113
        remedy = f"write ./{program} for the one in this folder"
    elif os.path.isfile(program):  # noqa: PTH113
        remedy = "make the file executable, or put its interpreter first, such as python or sh"
    elif " " in program:
        remedy = "give the program and each of its arguments separately"
    else:
        remedy = "check its path"
    raise RfcError(f"there is no program {program!r} to run: {remedy}")
