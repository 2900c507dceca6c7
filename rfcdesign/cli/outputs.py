"""The rule for which files a command may write. Every output option goes through it."""

import mmap
import os
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rfcdesign.core.errors import RfcError
from rfcdesign.files.access import check_writable, current_file_use


@dataclass(frozen=True)
class OutputKind:
    """A kind of file that commands write, and a pattern that only such files hold, if any."""

    name: str
    signature: bytes | None

    def matches(self, path: Path) -> bool:
        if self.signature is None:
            return False
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            return re.search(self.signature, text) is not None


_JSON = rb'\A\s*\{\s*"format":\s*"rfcdesign %b"'
_PAGE = rb"(?s:\A<!DOCTYPE html>.{0,1000} - rfcdesign</title>.*<h2>%b</h2>)"

PROBLEM = OutputKind("a saved problem", _JSON % b"problem")
VALUES = OutputKind("a table of values", None)  # a user's own data can look the same
REPORT = OutputKind(
    "a report of indices",
    b"|".join([_JSON % b"reports?", _PAGE % b"To repeat this", rb"\Asection,kind,name,target,"]),
)
REPRESENTATION = OutputKind(
    "a report from represent",
    b"|".join([_JSON % b"representation", _PAGE % b"(?:Variance by degree|Fits of the outputs)"]),
)
PICTURE = OutputKind("a picture from rfcdesign", rb"Drawn by rfcdesign")

Output = tuple[Path | None, OutputKind]


def check_outputs(*outputs: Output, force: bool, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse outputs that must not be written. Call it between loading the inputs and the work.

    An output replaces only an empty file or an earlier output of its kind, unless `force` is set.
    It never replaces an input, another output or a write-protected file. The inputs are those
    given here, all files that the command has read, and all imported modules.

    Each output is checked again as it is written: the work may take long, and may import more.
    """
    use, seen = current_file_use(), set[str]()
    use.read.extend(filter(None, inputs))
    for path, kind in outputs:
        if path is None:
            continue
        name = os.path.realpath(path).casefold()  # many file systems ignore letter case
        if name in seen:
            raise RfcError(f"{path} is given for two outputs: give each its own name")
        seen.add(name)
        check = partial(_check, path, kind, use.read, force)
        check()
        use.checks[path.resolve()] = check


def _check(path: Path, kind: OutputKind, inputs: list[Path], force: bool) -> None:
    check_writable(path)
    if not path.exists():
        return
    modules = [
        getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()]
    ]
    for source in (*inputs, *modules):
        if isinstance(source, Path | str) and Path(source).exists() and path.samefile(source):
            raise RfcError(
                f"{path} is an input of this command, and would be overwritten: choose another name"
            )
    if force or not path.stat().st_size:
        return
    if not (os.access(path, os.R_OK) and kind.matches(path)):
        other = f" and is not {kind.name}" if kind.signature else ""
        raise RfcError(f"{path} exists{other}: choose another name, or add --force to overwrite it")
