"""Reading users' files within the size limit, and writing files atomically."""

import json
import os
import shutil
import stat
import sys
import tomllib
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rfcdesign.core.errors import RfcError
from rfcdesign.core.limits import MAX_FILE_BYTES
from rfcdesign.files.compression import decompress

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class FileUse:
    """What a command has read, and for each of its outputs a check to run before writing it."""

    read: list[Path] = field(default_factory=list)
    checks: dict[Path, Callable[[], None]] = field(default_factory=dict)


_use: ContextVar[FileUse | None] = ContextVar("file use", default=None)


@contextmanager
def track_file_use() -> Iterator[None]:
    """Keep one `FileUse` for all that happens inside this context."""
    token = _use.set(FileUse())
    try:
        yield
    finally:
        _use.reset(token)


def current_file_use() -> FileUse:
    """The record of the enclosing `track_file_use`; outside it, one that is thrown away."""
    return _use.get() or FileUse()


def read_bytes(path: PathLike) -> bytes:
    """The content of a file of at most `MAX_FILE_BYTES`."""
    current_file_use().read.append(Path(path))
    try:
        with Path(path).open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > MAX_FILE_BYTES
            content = b"" if too_large else file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise RfcError(f"cannot read {path}: {error.strerror}; check the path") from error
    if too_large or len(content) > MAX_FILE_BYTES:
        raise RfcError(
            f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB: "
            "split it, or pass the data as arrays from Python"
        )
    return content


def read_text(path: PathLike) -> str:
    """The text of a UTF-8 file, with or without a byte-order mark, and compressed or not."""
    try:
        return decompress(str(path), read_bytes(path)).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise RfcError(f"{path} is not UTF-8 text: save it again with UTF-8 encoding") from error


def read_toml(path: PathLike) -> dict[str, Any]:
    """The content of a TOML file."""
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise RfcError(
            f"{path} is not valid TOML: {error}; give each key once, write numbers as 0.35, and "
            'put straight quotes around text and around keys with commas or accents ("x1,x3")'
        ) from None


def parse_json(source: PathLike, text: str, remedy: str) -> Any:
    """The content of a JSON file's text."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RfcError(f"{source} is not complete JSON ({error}): {remedy}") from None


def is_protected(path: Path) -> bool:
    """Whether an existing file or folder is write-protected. Its mode also binds the superuser."""
    if sys.platform == "win32" and path.is_dir():
        return False  # there, "read-only" only marks folders such as Documents as special
    return not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK))


def check_writable(path: PathLike) -> None:
    """Refuse a path at which no file can be written, or whose file is write-protected."""
    final = Path(os.path.realpath(path))
    try:
        if not final.parent.is_dir():
            cause = "its folder is missing; give a file name in a folder that exists"
        elif os.path.lexists(final) and not final.is_file():
            cause = "it is not a regular file; give a file name in a folder that exists"
        elif final.exists() and is_protected(final):
            cause = "it is write-protected; choose another name, or make it writable"
        elif is_protected(final.parent):
            cause = "its folder is write-protected; choose another folder"
        else:
            return
    except OSError as error:
        cause = f"{error.strerror}; choose another path"
    raise RfcError(f"cannot write {path}: {cause}")


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Replace `path` with `content`, or leave it as it was. A write-protected file is refused."""
    check_writable(path)
    data = content.encode() if isinstance(content, str) else content
    final = Path(path).resolve()
    draft = final.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        try:
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if final.exists():
                shutil.copymode(final, draft)
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RfcError(f"cannot write {path}: {error.strerror}; choose another path") from error
