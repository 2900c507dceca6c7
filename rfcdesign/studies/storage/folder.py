"""A study's folder: what was asked for, and a log to which each finished run is added at once."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rfcdesign.core.errors import RfcError
from rfcdesign.files.access import PathLike, read_text, write_atomically

FORMAT = "rfcdesign study"
VERSION = 1

MANIFEST = "study.json"
LOG = "log.jsonl"
RUNS, SUMMARY, ECDF, SCALING, IOH = "runs.csv", "summary.csv", "ecdf.png", "scaling.png", "ioh"
_DERIVED = (RUNS, SUMMARY, ECDF, SCALING, IOH)

Record = dict[str, Any]


class Store:
    """Records by key. Without a folder they are kept in memory alone."""

    def __init__(self, folder: PathLike | None) -> None:
        self.folder = None if folder is None else Path(folder)
        self.manifest: Record | None = None
        self.records: dict[str, Record] = {}
        if self.folder is None:
            return
        with self._explained():
            if (self.folder / MANIFEST).exists():
                self.manifest = _manifest(self.folder / MANIFEST)
                self.records = {record["key"]: record for record in _logged(self.folder / LOG)}
            elif taken := [name for name in (LOG, *_DERIVED) if (self.folder / name).exists()]:
                raise RfcError(
                    f"{self.folder} holds {taken[0]} but no study, and it would be overwritten: "
                    "choose another folder"
                )

    def claim(self) -> None:
        """Make the folder a study's, unless it is one."""
        if self.manifest is None:
            self.begin({})

    def begin(self, content: Record, complete: bool = False) -> None:
        """Say what the study now consists of. Tables and plots that will be out of date go."""
        manifest = json.loads(json.dumps({"format": FORMAT, "version": VERSION} | content))
        if self.folder is not None and (manifest != self.manifest or not complete):
            with self._explained():
                self.folder.mkdir(parents=True, exist_ok=True)
                for name in _DERIVED:
                    remove(self.folder / name)
                write_atomically(self.folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")
        self.manifest = manifest

    def add(self, key: str, content: Record) -> None:
        line = json.dumps({"key": key} | content, separators=(",", ":"), allow_nan=False)
        self.records[key] = json.loads(line)
        if self.folder is not None:
            with self._explained(), (self.folder / LOG).open("ab") as log:
                log.write(b"\n" + line.encode())  # so a line that was cut short spoils no other
                log.flush()
                os.fsync(log.fileno())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RfcError(
                f"cannot keep results in {self.folder}: {error.strerror}; choose another folder"
            ) from error


def remove(derived: Path) -> None:
    """Delete a file or folder that a study wrote and can write again."""
    if derived.is_dir() and not derived.is_symlink():
        shutil.rmtree(derived)
    else:
        derived.unlink(missing_ok=True)


def _manifest(path: Path) -> Record:
    text, content = read_text(path), None
    with suppress(ValueError):
        content = json.loads(text)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise RfcError(f"{path} was not written by a study: choose another folder")
    if content.get("version") not in range(1, VERSION + 1):
        raise RfcError(
            f"{path} has format version {content.get('version')}, and this release reads up to "
            f"{VERSION}: upgrade rfcdesign"
        )
    return content


def _logged(path: Path) -> Iterator[Record]:
    """The whole lines of the log. One that was cut short is no JSON, and is done again."""
    with suppress(FileNotFoundError), path.open("rb") as log:
        for line in log:
            with suppress(ValueError):
                record = json.loads(line)
                if isinstance(record, dict) and "key" in record:
                    yield record
