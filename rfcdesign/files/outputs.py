"""The rule on what may be replaced. Every command and every `save` in Python writes through it."""

import mmap
import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rfcdesign.core.errors import RfcError
from rfcdesign.files.access import (
    PathLike,
    check_writable,
    current_file_use,
    is_protected,
    write_atomically,
)

_DRAFT_PREFIX = ".rfcdesign-draft-"


@dataclass(frozen=True)
class OutputKind:
    """A kind of file that we write, and a pattern that only such files hold, if there is one."""

    name: str
    signature: bytes | None

    def matches(self, path: Path) -> bool:
        if self.signature is None or not os.access(path, os.R_OK):
            return False
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            return re.search(self.signature, text) is not None


_JSON = rb'\A\s*\{\s*"format":\s*"rfcdesign %b"'
_PAGE = rb"(?s:\A<!DOCTYPE html>.{0,1000} - rfcdesign</title>.*<h2>%b</h2>)"

PROBLEM = OutputKind("a saved problem", _JSON % b"problem")
VALUES = OutputKind("a table of values", None)  # a user's data can look the same
REPORT = OutputKind(
    "a report of indices",
    b"|".join([_JSON % b"reports?", _PAGE % b"To repeat this", rb"\Asection,kind,name,target,"]),
)
REPRESENTATION = OutputKind(
    "a report from represent",
    b"|".join([_JSON % b"representation", _PAGE % b"(?:Variance by degree|Fits of the outputs)"]),
)
TUNING = OutputKind(
    "a report from tune",
    b"|".join([_JSON % b"tuning", rb"(?s:\A<!DOCTYPE html>.{0,1000}<title>Tuning: )"]),
)
SCRIPT = OutputKind("a script", None)  # it is there to be edited
SOURCE = OutputKind("an exported problem", rb"\A(?://|#|%) Exported by rfcdesign ")
PICTURE = OutputKind("a picture from rfcdesign", rb"Drawn by rfcdesign")
STUDY_TABLE = OutputKind(
    "a study's table", rb"\Aproblem,dimension,parameter,value,(?:instance,)?optimiser,"
)

Output = tuple[Path | None, OutputKind]


def write_output(
    path: PathLike, content: str | bytes, kind: OutputKind, *, force: bool = False
) -> None:
    """Write a file whole or not at all, unless `check_replaceable` refuses it."""
    check_replaceable(path, kind, force=force)
    write_atomically(path, content)


def check_replaceable(path: PathLike, kind: OutputKind, *, force: bool = False) -> None:
    """Refuse to replace anything but an empty file or an earlier output of the same kind.

    With `force`, only write-protected files and imported modules are refused. If the running
    command has declared the path to `check_outputs`, its inputs and its `--force` count instead.
    """
    declared_check = current_file_use().checks.get(Path(os.path.realpath(path)))
    if declared_check:
        declared_check()
    else:
        _check(Path(path), kind, inputs=[], force=force, option="force=True")


def check_outputs(*outputs: Output, force: bool, inputs: Iterable[Path | None] = ()) -> None:
    """Declare a command's outputs. Call it between loading the inputs and the work.

    Beyond the rule of `check_replaceable`, an output never replaces another output or an input.
    The inputs are those given here and all files that the command has read.

    Each output is checked again as it is written: the work may take long, and may import more.
    """
    use = current_file_use()
    use.read.extend(filter(None, inputs))
    taken: set[str] = set()
    for path, kind in outputs:
        if path is None:
            continue
        real_path = os.path.realpath(path)
        name = real_path.casefold()  # many file systems ignore letter case
        if name in taken:
            raise RfcError(f"{path} is given for two outputs: give each its own name")
        taken.add(name)
        check = partial(_check, path, kind, inputs=use.read, force=force, option="--force")
        check()
        use.checks[Path(real_path)] = check


def _check(path: Path, kind: OutputKind, *, inputs: list[Path], force: bool, option: str) -> None:
    check_writable(path)
    if not path.exists():
        return
    for source in (*inputs, *_imported_files()):
        if source.exists() and path.samefile(source):
            raise RfcError(f"{path} is an input, and would be overwritten: choose another name")
    if force or path.stat().st_size == 0 or kind.matches(path):
        return
    mismatch = f" and is not {kind.name}" if kind.signature else ""
    raise RfcError(f"{path} exists{mismatch}: choose another name, or add {option} to overwrite it")


def check_csv_name(path: PathLike | None) -> None:
    """Refuse the name of a workbook for a CSV file, which nothing could then open."""
    from rfcdesign.files.spreadsheets import is_spreadsheet

    if path is not None and is_spreadsheet(path):
        raise RfcError(f"the table is written as CSV, not as {path}: end the name with .csv")


def _imported_files() -> list[Path]:
    # Asking a lazy module for an attribute could import it, so its dictionary is read instead.
    files = [getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()]]
    return [Path(file) for file in files if isinstance(file, str)]


def check_new_folder(folder: PathLike) -> None:
    """Refuse a folder that cannot be written, or whose files would mix with the new ones."""
    nearest = _nearest_existing(folder)
    if not (nearest.is_dir() and os.access(nearest, os.R_OK)) or is_protected(nearest):
        raise RfcError(f"cannot write into {folder}: {nearest} is no writable folder; give another")
    if not all(entry.name.startswith(_DRAFT_PREFIX) for entry in Path(folder).glob("*")):
        raise RfcError(f"{folder} already holds files: give a new or empty folder")


@contextmanager
def new_folder(folder: PathLike) -> Iterator[Path]:
    """Fill a new or empty folder whole or not at all.

    Write into the hidden draft that this gives. Its files move to `folder` when the context ends
    without an error. A draft that a killed process has left behind is in nobody's way.
    """
    check_new_folder(folder)
    draft = _nearest_existing(folder) / f"{_DRAFT_PREFIX}{uuid.uuid4().hex}"
    try:
        draft.mkdir()
        yield draft
        check_new_folder(folder)  # filling the draft may have taken long
        _publish(draft, Path(folder))
    except OSError as error:
        raise RfcError(f"cannot write into {folder}: {error.strerror}; give another") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _nearest_existing(folder: PathLike) -> Path:
    candidates = (Path(folder), *Path(folder).absolute().parents)
    return next(path for path in candidates if os.path.lexists(path))


def _publish(draft: Path, folder: Path) -> None:
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(folder)
        return
    # A folder that exists is kept, since it may be a mount point or a shell's working directory.
    entries = list(draft.iterdir())
    try:
        for entry in entries:
            entry.rename(folder / entry.name)
    except BaseException:
        for entry in entries:
            if not entry.exists():
                (folder / entry.name).rename(entry)
        raise
