"""A study's folder: its manifest, a log that takes each run at once, and the files made of them."""

import hashlib
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import TypeAdapter

from rfcdesign.core.errors import RfcError
from rfcdesign.files.access import PathLike, is_protected, read_text, write_atomically
from rfcdesign.files.schemas import validated
from rfcdesign.studies.storage.records import (
    FORMAT,
    VERSION,
    KnownOptimum,
    LogRecord,
    Manifest,
    OptimumRecord,
    RunRecord,
)

MANIFEST, LOG, LOCK = "study.json", "log.jsonl", ".rfcdesign.lock"
RUNS, SUMMARY, IOH = "runs.csv", "summary.csv", "ioh"
ECDF, CONVERGENCE, SCALING = "ecdf.png", "convergence.png", "scaling.png"
REPORT, LATEX, MARKDOWN = "report.html", "summary.tex", "summary.md"

_TABLE_HEADERS = {
    RUNS: b"problem,dimension,parameter,value,instance,optimiser,repeat,seed,",
    SUMMARY: b"problem,dimension,parameter,value,optimiser,target,unit,",
}


class Store:
    """A study's records by key. Without a folder they are kept in memory alone."""

    def __init__(self, folder: PathLike | None) -> None:
        self.folder = None if folder is None else Path(folder)
        self.manifest: Manifest | None = None
        self.runs: dict[str, RunRecord] = {}
        self.optima: dict[str, KnownOptimum] = {}
        if self.folder is None:
            return
        with _explain_os_errors(self.folder):
            self.manifest = _read_manifest(self.folder)
            for key, record in _read_log(self.folder / LOG):
                self._remember(key, record)

    def add(self, records: Mapping[str, LogRecord]) -> None:
        for key, record in records.items():
            self._remember(key, record)
        if self.folder is None or not records:
            return
        with _explain_os_errors(self.folder), (self.folder / LOG).open("ab") as log:
            for key, record in records.items():
                content = {"key": key} | record.model_dump()
                line = json.dumps(content | {"crc": _checksum(content)}, separators=(",", ":"))
                log.write(b"\n" + line.encode())  # so a line that was cut short spoils no other
            log.flush()
            os.fsync(log.fileno())

    def describe(self, manifest: Manifest, runs_change: bool) -> bool:
        """Say what the study now consists of, and remove the tables and plots that this outdates.

        Returns whether anything changed.
        """
        outputs = self.manifest.outputs if self.manifest else {}
        if not runs_change and self.manifest == manifest.model_copy(update={"outputs": outputs}):
            return False
        for name in (RUNS, SUMMARY, ECDF, CONVERGENCE, SCALING, REPORT, LATEX, MARKDOWN):
            self.remove_output(name)
        self.manifest = manifest
        self._write_manifest()
        return True

    def is_users(self, name: str) -> bool:
        """Whether the folder holds something of this name that the study must not replace."""
        if self.folder is None or not os.path.lexists(path := self.folder / name):
            return False
        if self.manifest is None or not is_replaceable(path):
            return True
        if self.manifest.version == 1:  # which kept no digests
            return not (is_study_table(path) if name in _TABLE_HEADERS else name in (ECDF, SCALING))
        return self.manifest.outputs.get(name) != hashlib.sha256(path.read_bytes()).hexdigest()

    def remove_output(self, name: str) -> None:
        if self.folder is not None and not self.is_users(name):
            with _explain_os_errors(self.folder):
                (self.folder / name).unlink(missing_ok=True)

    def write_output(self, name: str, content: bytes) -> bool:
        """Write a table or plot, unless the user has a file of that name. Says whether it did."""
        if self.folder is None or self.manifest is None or self.is_users(name):
            return False
        self.remove_output(name)
        outputs = self.manifest.outputs | {name: hashlib.sha256(content).hexdigest()}
        self.manifest = self.manifest.model_copy(update={"outputs": outputs})
        self._write_manifest()
        write_atomically(self.folder / name, content)
        return True

    def _write_manifest(self) -> None:
        if self.folder is not None and self.manifest is not None:
            write_atomically(self.folder / MANIFEST, self.manifest.model_dump_json(indent=1) + "\n")

    def _remember(self, key: str, record: LogRecord) -> None:
        self.runs.pop(key, None)  # so that the runs stay in the order in which they ended
        if isinstance(record, RunRecord):
            self.runs[key] = record
        elif isinstance(record, OptimumRecord):
            self.optima[key] = record.found


@contextmanager
def open_for_writing(out: PathLike | None) -> Iterator[Store]:
    """The study in a folder, which is made if need be, and locked against other studies."""
    from filelock import FileLock, Timeout

    if out is None:
        yield Store(None)
        return
    folder = Path(out)
    lock = FileLock(folder / LOCK, timeout=0)
    with _explain_os_errors(folder):
        _read_manifest(folder)  # before anything is put into a folder that is not ours
        if not (folder / MANIFEST).exists():
            _refuse(folder, [n for n in (LOG, RUNS, SUMMARY) if os.path.lexists(folder / n)])
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise RfcError(
                f"another study is writing to {folder}: wait for it, or choose another folder"
            ) from None
    try:
        store = Store(folder)
        with _explain_os_errors(folder):
            _refuse(folder, [name for name in (RUNS, SUMMARY) if store.is_users(name)])
            records = [folder / name for name in (MANIFEST, LOG) if (folder / name).exists()]
            _refuse(folder, [path.name for path in records if not is_replaceable(path.resolve())])
        if not (folder / MANIFEST).exists():
            write_atomically(folder / MANIFEST, json.dumps({"format": FORMAT, "version": VERSION}))
        yield store
    finally:
        lock.release()


def stored_targets(out: PathLike | None) -> tuple[float, ...] | None:
    """The targets of the study in a folder, if there is one."""
    if out is None:
        return None
    with _explain_os_errors(Path(out)):
        manifest = _read_manifest(Path(out))
    return manifest.settings.targets if manifest else None


def is_replaceable(path: Path) -> bool:
    """Whether it is a plain file, and neither a link nor write-protected."""
    return path.is_file() and not path.is_symlink() and not is_protected(path)


def is_study_table(path: Path) -> bool:
    """Whether a file called runs.csv or summary.csv starts as a study's does."""
    with path.open("rb") as file:
        return file.readline(1000).startswith(_TABLE_HEADERS[path.name])


def _refuse(folder: Path, taken: list[str]) -> None:
    if taken:
        raise RfcError(
            f"{folder / taken[0]} would be overwritten, and it is protected or not as a study "
            "wrote it: move it away, or choose another folder"
        )


@contextmanager
def _explain_os_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RfcError(
            f"cannot keep results in {folder}: {error.strerror}; choose another folder"
        ) from error


def _read_manifest(folder: Path) -> Manifest | None:
    """None if the folder holds no study, or one that stopped before its first run."""
    path = folder / MANIFEST
    if not path.exists():
        return None
    text, content = read_text(path), None
    with suppress(ValueError):
        content = json.loads(text)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise RfcError(f"{path} is damaged, or was not written by a study: choose another folder")
    if content.get("version") not in range(1, VERSION + 1):
        raise RfcError(
            f"{path} has format version {content.get('version')}, and this release reads up to "
            f"{VERSION}: upgrade rfcdesign"
        )
    if content.keys() == {"format", "version"}:
        return None
    return validated(Manifest, content, f"{path} is damaged; restore it, or use a new folder")


def _read_log(path: Path) -> Iterator[tuple[str, LogRecord]]:
    """The sound lines of the log. The run of a damaged line counts as not done."""
    records: TypeAdapter[LogRecord] = TypeAdapter(LogRecord)
    with suppress(FileNotFoundError), path.open("rb") as log:
        for line in log:
            with suppress(ValueError, TypeError, KeyError):
                content = {**json.loads(line)}
                if content.pop("crc", None) in (_checksum(content), None):  # version 1 has none
                    yield str(content["key"]), records.validate_python(content)


def _checksum(content: Mapping[str, object]) -> int:
    return zlib.crc32(json.dumps(content, separators=(",", ":")).encode())
