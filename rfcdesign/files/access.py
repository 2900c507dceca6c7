"""Reading users' files within the size limit, and writing files atomically."""

import os
import shutil
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from rfcdesign.core.errors import RfcError
from rfcdesign.core.limits import MAX_FILE_BYTES

PathLike = str | os.PathLike[str]


_read: ContextVar[list[Path] | None] = ContextVar("files read", default=None)


@contextmanager
def files_read() -> Iterator[list[Path]]:
    """Lists the files read inside this context, so that a command need not overwrite one."""
    paths: list[Path] = []
    token = _read.set(paths)
    try:
        yield paths
    finally:
        _read.reset(token)


def read_bytes(path: PathLike) -> bytes:
    """The content of a file of at most `MAX_FILE_BYTES`."""
    if (paths := _read.get()) is not None:
        paths.append(Path(path))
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
    """The text of a UTF-8 file, with or without a byte-order mark."""
    try:
        return read_bytes(path).decode("utf-8-sig")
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


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Replace `path` with `content`, or leave it as it was."""
    data = content.encode() if isinstance(content, str) else content
    final = Path(path).resolve()
    draft = final.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        if final.exists() and not final.is_file():
            raise RfcError(f"cannot write {path}: it is not a regular file; give a file name")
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
