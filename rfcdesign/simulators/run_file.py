"""The CSV file of a program's runs. It grows by a line a run, and is all that resuming needs."""

import csv
import io
import math
import os
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.files import cells
from rfcdesign.files.access import read_text, write_atomically
from rfcdesign.sensitivity.runs.columns import INPUT_MARK, OUTPUT_MARK
from rfcdesign.simulators.command import Command
from rfcdesign.simulators.points import Point, Points
from rfcdesign.simulators.run import Outcome
from rfcdesign.studies.running.fingerprints import digest

_LAST_HEADINGS = ["exit status", "error", "command"]
_DIGEST = re.compile(r"c[0-9a-f]{8}-[0-9a-f]{8}")  # of the arguments, and of the files
_UNUSED_MARK = "unused:"  # so that a column of old results cannot pass for the output of its name

Written = tuple[float | str, ...]  # a point, as its cells go into the file


class RunFile:
    """The points, their outputs, and for each run its exit status, error and command's digest.

    Attributes:
        outcomes: By the row of the points, for the runs that have ended.
        outputs: The names of the outputs that those runs printed.
    """

    _to_start_afresh = "choose another --out"
    _after_an_edit = "choose another --out or, if those runs still hold, give --accept-edit"

    def __init__(
        self,
        path: Path,
        points: Points,
        command: Command,
        wanted: Sequence[str] | None,
        accept_edit: bool = False,
    ) -> None:
        self._path, self._points, self._command = path, points, command
        self._headings = [
            (INPUT_MARK if name in command.mentioned else _UNUSED_MARK) + name
            for name in points.names
        ]
        self._contents = command.contents()
        # The letter keeps a spreadsheet from taking it for a number.
        self._arguments_digest = f"c{digest(command.typed, wanted)[:8]}-"
        self._digest = self._arguments_digest + digest(*self._contents.values())[:8]
        self.outcomes: dict[int, Outcome] = {}
        self.outputs: dict[str, None] = {}
        if path.exists() and path.stat().st_size:
            self._read(accept_edit)
        self._is_rewritten = False

    @property
    def errors(self) -> list[str]:
        """Those of the failed runs, in the order of the points."""
        return [outcome.error for _, outcome in sorted(self.outcomes.items()) if outcome.error]

    def forget_failures(self) -> None:
        self.outcomes = {row: run for row, run in self.outcomes.items() if not run.error}

    def sort(self) -> None:
        """Write the runs in the order of the points, and not as they ended."""
        self.outcomes = dict(sorted(self.outcomes.items()))
        self._write()

    def _check_unedited(self) -> None:
        for path, content in self._command.contents().items():
            if content != self._contents[path]:
                raise RfcError(
                    f"{path} changed while the runs were made, so they were stopped: remove it if "
                    "the program writes it; if you edited it, repeat the command"
                )

    def add(self, row: int, outcome: Outcome) -> None:
        """Put a run on disk. The first one rewrites the file, whose last line may be cut short."""
        self._check_unedited()
        self.outcomes[row] = outcome
        if not self._is_rewritten or not self.outputs.keys() >= outcome.outputs.keys():
            self.outputs.update(dict.fromkeys(outcome.outputs))
            self._write()
            self._is_rewritten = True
            return
        line = cells.csv_text([], [self._cells(row)]).removeprefix("\n")  # no header
        try:
            with self._path.open("ab") as file:
                file.write(line.encode())
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise RfcError(
                f"cannot write {self._path}: {error.strerror}; mend that, and the same command "
                "resumes"
            ) from error

    def _write(self) -> None:
        header = [*self._headings, *(OUTPUT_MARK + name for name in self.outputs), *_LAST_HEADINGS]
        rows = map(self._cells, self.outcomes)
        write_atomically(self._path, cells.csv_text(header, rows))

    def _cells(self, row: int) -> list[object]:
        outcome = self.outcomes[row]
        values = [outcome.outputs.get(name, math.nan) for name in self.outputs]
        outputs = ["" if math.isnan(value) else value for value in values]
        point = as_written(self._points.rows[row])
        return [*point, *outputs, outcome.status, outcome.error, self._digest]

    def _read(self, accept_edit: bool) -> None:
        text = read_text(self._path)
        try:
            rows_read = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
            header, *lines = filter(any, ([cell.strip() for cell in row] for row in rows_read))
        except (csv.Error, ValueError):
            header, lines = [], []
        if header[-len(_LAST_HEADINGS) :] != _LAST_HEADINGS:
            raise self._refusal(
                "exists, and is not a table as simulate writes it: with commas, and a first line "
                f"that ends in {','.join(_LAST_HEADINGS)}"
            )
        if lines and not text.endswith("\n") and not _DIGEST.fullmatch(lines[-1][-1]):
            lines.pop()  # The command was killed while it wrote this line.
        for line in lines:
            if len(line) != len(header) or not _DIGEST.fullmatch(line[-1]):
                raise self._refusal(f"has a row that is no whole run, {','.join(line)!r:.60}")
        if other_digests := {line[-1] for line in lines} - {self._digest}:
            if not any(heading.startswith(OUTPUT_MARK) for heading in header):
                return  # All its runs failed, and the command has been corrected since.
            self._check_command(other_digests, accept_edit)
        width = len(self._headings)
        marked = header[width : -len(_LAST_HEADINGS)]
        same_columns = list(map(cells.text, header[:width])) == self._headings
        if not same_columns or not all(heading.startswith(OUTPUT_MARK) for heading in marked):
            raise self._refusal("holds runs at points with other columns")
        self.outputs = dict.fromkeys(heading.removeprefix(OUTPUT_MARK) for heading in marked)
        waiting: defaultdict[tuple[object, ...], deque[int]] = defaultdict(deque)
        for row, point in enumerate(self._points.rows):
            waiting[_identity(point)].append(row)
        for line in lines:
            point = tuple(map(cells.text, line[:width]))
            rows = waiting[_identity(point)]
            row = rows.popleft() if rows else self._row_of_other(point)
            self.outcomes[row] = self._outcome(line[width:-1])

    def _row_of_other(self, point: Point) -> int:
        """For a stored run at none of the points that were asked for."""
        raise self._refusal(
            f"holds runs at other points, or was saved with fewer digits, as at ({abridged(point)})"
        )

    def _check_command(self, stored_digests: set[str], accept_edit: bool) -> None:
        if not all(stored.startswith(self._arguments_digest) for stored in stored_digests):
            raise self._refusal("holds the runs of another command")
        if not accept_edit:
            names = abridged([path.name for path in self._contents])
            raise RfcError(
                f"one of the command's files ({names}) has changed since the runs in {self._path} "
                f"were made: remove it if the program writes it; otherwise {self._after_an_edit}"
            )

    def _outcome(self, written: Sequence[str]) -> Outcome:
        *values, status, error = written
        try:  # strictly, since the file is written again: "1,500" must not become 1.5
            numbers = [float(value or "nan") for value in values]
        except ValueError:
            raise self._refusal(
                f"has an output that is no plain number: {abridged(values)}"
            ) from None
        outputs = dict(zip(self.outputs, numbers, strict=True))
        exit_status = int(cells.number(status)) if cells.is_number(status) else None
        return Outcome(outputs, exit_status, cells.text(error))

    def _refusal(self, cause: str) -> RfcError:
        return RfcError(f"{self._path} {cause}; undo any change to it, or {self._to_start_afresh}")


class RunStore(RunFile):
    """For a search, whose points come a few at a time. The points are those of the stored runs."""

    _to_start_afresh = _after_an_edit = "give the Program another store"

    def __init__(
        self, path: Path, names: tuple[str, ...], command: Command, wanted: Sequence[str] | None
    ) -> None:
        super().__init__(path, Points(names, []), command, wanted)

    def successes(self) -> defaultdict[Written, list[Outcome]]:
        by_point = defaultdict(list)
        for row, outcome in self.outcomes.items():
            if not outcome.error:
                by_point[as_written(self._points.rows[row])].append(outcome)
        return by_point

    def append(self, point: Point, outcome: Outcome) -> None:
        self.add(self._row_of_other(point), outcome)

    def _row_of_other(self, point: Point) -> int:
        self._points.rows.append(point)
        return len(self._points.rows) - 1


def as_written(point: Point) -> Written:
    return tuple(map(_as_value, point))


def _as_value(cell: str) -> float | str:
    """A negative number as a number, since `csv_text` would guard it as if it were a formula."""
    if cell.startswith(("-", "+")) and cells.is_number(cell) and "," not in cell:
        return cells.number(cell)
    return cell


def _identity(point: Point) -> tuple[object, ...]:
    return tuple(cells.number(cell) if cells.is_number(cell) else cell for cell in point)


def lock_of(path: Path) -> Path:
    final = path.resolve()
    return final.with_name(f".{final.name}.lock")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = lock_of(path)
    try:
        with FileLock(lock, timeout=0):
            try:
                yield
            finally:
                with suppress(OSError):  # Windows removes it only on release
                    lock.unlink()
    except Timeout:
        raise RfcError(
            f"another command is writing to {path}: wait for it, or choose another name"
        ) from None
