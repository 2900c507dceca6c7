"""One run of a program, in a folder of its own and within its limits."""

import math
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from rfcdesign.core.errors import visible
from rfcdesign.core.limits import MAX_FILE_BYTES
from rfcdesign.simulators.guard import end_processes, guard_of, is_at_work
from rfcdesign.simulators.printout import read_outputs

_KEPT_BYTES = 600  # of the end of what a failed run printed
_CHUNK_BYTES = 2**16
_IDLE_SECONDS = 1.0  # between looks at what a program left running


@dataclass(frozen=True)
class Outcome:
    """A failed run has no outputs, and an `error` of one line that says why."""

    outputs: Mapping[str, float] = field(default_factory=dict)
    status: int | None = None  # minus the number of a signal that ended it
    error: str = ""


@dataclass(frozen=True)
class Run:
    """A job for a worker."""

    arguments: Sequence[str]
    inputs: Collection[str]  # the names under which a program may repeat what it was given
    shared_files: Sequence[Path]
    time_limit: float
    keep: Path | None  # where its folder is made and stays
    number: int

    def __call__(self) -> Outcome:
        try:
            if self.keep:
                self.keep.mkdir(parents=True, exist_ok=True)
            folder = tempfile.mkdtemp(prefix=f"run-{self.number}-", dir=self.keep)
            with ExitStack() as cleanup:
                if not self.keep:
                    cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
                files = [cleanup.enter_context(tempfile.TemporaryFile()) for _ in range(2)]
                return self._in_folder(folder, *files)
        except OSError as error:
            return Outcome(error=visible(f"it could not be run: {error}"))

    def _in_folder(self, folder: str, output_file: IO[bytes], error_file: IO[bytes]) -> Outcome:
        written = [path.stat().st_mtime_ns for path in self.shared_files]
        status, cause = self._execute(folder, output_file, error_file)
        for path, before in zip(self.shared_files, written, strict=True):
            if path.stat().st_mtime_ns != before:
                cause = f"{path} changed, and all runs share it: remove it if it is an output"
        if not cause and status:
            cause = f"it ended with status {status}" if status > 0 else f"signal {-status} ended it"
        if not cause:
            output_file.seek(0)
            printed = read_outputs(output_file.read().decode("utf-8-sig", errors="replace"))
            outputs = {name: value for name, value in printed.items() if name not in self.inputs}
            if any(map(math.isfinite, outputs.values())):
                return Outcome(outputs, status)
            cause = "it printed no number, as in a line `mass = 3.5` or in a JSON object"
        last_words = _end_of(error_file) or _end_of(output_file)
        error = f"{cause}; it printed: {last_words}" if last_words else cause
        return Outcome({}, status, visible(error))

    def _execute(self, folder: str, *files: IO[bytes]) -> tuple[int, str]:
        """The exit status, and why the program was stopped, if it was."""
        guard, cause = guard_of(os.getpid()), ""
        process = subprocess.Popen(
            self.arguments,
            cwd=folder,
            env=os.environ | {"PWD": folder},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        copiers = [
            threading.Thread(target=_copy, args=(pipe, file, process.pid), daemon=True)
            for pipe, file in zip((process.stdout, process.stderr), files, strict=True)
        ]
        with guard.watching(process.pid, None if self.keep else folder):
            for copier in copiers:
                copier.start()
            if not _ends_within(self.time_limit, process, output_copier=copiers[0]):
                cause = f"it passed the time limit of {self.time_limit:g} s"
        for copier in copiers:  # The pipes now end, unless a daemon that left the session has them.
            copier.join(_IDLE_SECONDS)
        if any(file.tell() > MAX_FILE_BYTES for file in files):
            cause = f"it was stopped for printing more than {MAX_FILE_BYTES // 2**20} MiB"
        return process.wait(), cause


def _ends_within(
    seconds: float, process: subprocess.Popen[bytes], output_copier: threading.Thread
) -> bool:
    """Wait for a program, and for any process that it left to finish its output, such as a filter.

    One that holds the output open but is idle, as a display server is, has nothing more to print.
    """
    deadline = time.monotonic() + seconds
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    output_copier.join(_IDLE_SECONDS)
    while output_copier.is_alive() and is_at_work(process.pid):
        if time.monotonic() > deadline:
            return False
        output_copier.join(_IDLE_SECONDS)
    return True


def _copy(pipe: IO[bytes], file: IO[bytes], leader: int) -> None:
    """Save what a program prints, and stop it if that has no end.

    Only this closes the pipe. If it were closed during a read, a later run's pipe could get its
    descriptor, and that run's output would be taken.
    """
    with pipe, suppress(ValueError):  # the file is closed, since the run is over
        while chunk := pipe.read(_CHUNK_BYTES):
            file.write(chunk)
            if file.tell() > MAX_FILE_BYTES:
                end_processes(leader)
                return


def _end_of(file: IO[bytes]) -> str:
    """The last lines, joined into one."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - _KEPT_BYTES))
    lines = file.read().decode(errors="replace").splitlines()
    return " / ".join(filter(None, map(str.strip, lines)))
