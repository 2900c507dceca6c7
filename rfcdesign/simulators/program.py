"""`Program`: an external program as a function of points."""

import logging
import math
import os
from collections import Counter
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged, as_list, positive_number, visible
from rfcdesign.files.access import PathLike, check_writable
from rfcdesign.files.frames import as_pandas, frame_table
from rfcdesign.files.outputs import check_csv_name
from rfcdesign.sensitivity.runs.tables import MAX_OUTPUTS, TableLike
from rfcdesign.simulators.command import Command
from rfcdesign.simulators.designs import as_frame
from rfcdesign.simulators.points import Points, points_in
from rfcdesign.simulators.run import Outcome, Run
from rfcdesign.simulators.run_file import RunStore, Written, as_written, lock_of
from rfcdesign.studies.running.executors import gather, start_workers
from rfcdesign.studies.running.workers import Job, Lost
from rfcdesign.variables.variables import Variables, checked_names

if TYPE_CHECKING:
    import pandas as pd

TIME_LIMIT = 3600.0
_TRIALS = 8  # runs that must all fail before a program counts as broken
_LONGEST_LIMIT = 1e8


class BrokenProgram(RfcError):
    """No run has succeeded."""


def broken_program(count: int, error: str) -> BrokenProgram:
    runs = "the only run" if count == 1 else f"each of the first {count} runs"
    return BrokenProgram(
        f"{runs} failed, so check the program, its arguments and the time limit. A run starts in "
        f"an empty folder. In the last, {error}"
    )


class Program:
    """An external program as a function. It runs once for each point, on all cores.

    The program prints its outputs as lines `name = number` or as a JSON object, and other lines
    are ignored. A run fails if its exit status is not 0, if it prints no output, or if it passes
    the time limit. `analyze`, `represent` and `Case` take a `Program` in place of a function.

    Args:
        arguments: The program and its arguments, in which `{name}` stands for that input. No
            shell reads them. Each run has an empty working folder of its own, so the paths of
            existing files among them are made absolute.
        outputs: The name or names of the outputs to keep, which each run must print. By default
            all that are printed.
        time_limit: The seconds after which a run is stopped.
        workers: The number of runs at a time. By default one for each core, each held to one
            thread. With 0, this process starts them in turn, and leaves their threads alone.
        scheduler: The address of a Dask cluster to run on instead. Its workers must find the
            program and its files under the same paths.
        keep: A folder in which the runs' working folders stay. By default they are removed.
        store: A CSV file, like that of `rfcdesign simulate`, to which each run is added as it
            ends. A new `Program` uses each successful run there once, in place of running that
            point, so an interrupted search can be repeated and goes on where it stopped. Processes
            that share the file take turns. It is refused if the arguments, or the files among
            them, have changed since.

    Raises:
        RfcError: If there is no such program.

    Notes:
        A process that the program leaves behind, such as `tee`, may go on printing while it has
        work to do. Once all such processes are idle, they are ended. A run that prints more than
        256 MiB fails.

    Examples:
        >>> import sys, rfcdesign as rfc
        >>> solver = rfc.Program([sys.executable, "-c", "print('area =', {a} * {b})"])
        >>> solver({"a": [2, 3], "b": [4, 5]})["area"].tolist()
        [8.0, 15.0]
    """

    def __init__(
        self,
        arguments: Sequence[PathLike],
        *,
        outputs: str | Iterable[str] | None = None,
        time_limit: float = TIME_LIMIT,
        workers: int | None = None,
        scheduler: str | None = None,
        keep: PathLike | None = None,
        store: PathLike | None = None,
    ) -> None:
        self._command = Command.checked(arguments)
        self._outputs = None if outputs is None else checked_names(as_list(outputs))
        self._time_limit = positive_number("time_limit", time_limit, _LONGEST_LIMIT)
        self._workers, self._scheduler = workers, scheduler
        start_workers(workers, scheduler)  # checks both, and starts nothing until it is entered
        self._keep = None if keep is None else Path(keep).absolute()
        if keep is not None and os.path.lexists(keep) and not Path(keep).is_dir():
            raise RfcError(f"{keep} is a file: give a folder to keep the runs' folders in")
        self._store = None if store is None else Path(store).absolute()
        if store is not None:
            check_writable(store)
            check_csv_name(store)

    def __repr__(self) -> str:
        return f"Program({list(self._command.typed)!r})"

    def __call__(self, points: TableLike) -> "pd.DataFrame":
        """Run the program at each point.

        Args:
            points: A data frame, or a mapping from name to column. The columns of an array are
                named x1, x2, ...

        Returns:
            A data frame with the rows of `points` and a column for each output. A failed run has
            NaN, and the cause of one failure is logged.

        Raises:
            RfcError: If an argument names no input, or the first 8 runs all fail.

        Examples:
            >>> import sys, rfcdesign as rfc
            >>> solver = rfc.Program([sys.executable, "-c", "print('y =', 1 / {x1})"])
            >>> solver([[4], [0]])["y"].tolist()
            [0.25, nan]
        """
        import pandas as pd

        given = as_pandas(points)
        table = points_in(frame_table(given, "points"), self._command.mentioned)
        outcomes = _all_outcomes(self, table, in_process=len(table.rows) == 1)
        if errors := [outcome.error for outcome in outcomes if outcome.error]:
            logging.getLogger("rfcdesign").warning(
                f"{len(errors):,} of {len(outcomes):,} runs failed. The first: {errors[0]}"
            )
        names = self._outputs or list(self._printed) or ["y"]
        index = given.index if isinstance(given, pd.DataFrame | pd.Series) else None
        return pd.DataFrame(_values(outcomes, names), index, list(names))

    def _on_variables(self, variables: Variables, outputs: Sequence[str] | None) -> "_OnVariables":
        """See `core.functions.on_variables`."""
        self._command.check_names(variables.names)
        return _OnVariables(self, variables, None if outputs is None else tuple(outputs))

    @cached_property
    def _printed(self) -> dict[str, None]:
        """The names of the outputs so far. As a cached property, it is in no study's digest."""
        return {}

    @cached_property
    def _answered(self) -> Counter[Written]:
        """For each point, how many of its successful runs in the store have been given out."""
        return Counter()

    @cached_property
    def _early_errors(self) -> list[str]:
        """Those of the runs so far, until one succeeds. An optimiser asks for one run at a time."""
        return []


def run_rows(
    program: Program, points: Points, rows: Sequence[int], has_worked: bool, in_process: bool
) -> Generator[tuple[int, Outcome], None, None]:
    """Each of these rows and its outcome, as the run ends.

    Unless the program `has_worked` before, it is first tried on rows from all over the table: in a
    sorted table the first ones may all lie where it fails.
    """
    command = program._command
    command.check_names(points.names)
    stride = max(1, len(rows) // _TRIALS)
    trials = set() if has_worked else set(rows[::stride][:_TRIALS])
    order = sorted(rows, key=lambda row: row not in trials)
    jobs = {}
    for place, row in enumerate(order):
        arguments = command.at(dict(zip(points.names, points.rows[row], strict=True)))
        limit, keep = program._time_limit, program._keep
        run = Run(arguments, command.mentioned, command.shared_files, limit, keep, row + 1)
        jobs[f"{place:012}"] = Job(run)  # they start in the order of their keys
    where = (0, None) if in_process else (program._workers, program._scheduler)
    is_on_trial = len(trials) == _TRIALS
    with start_workers(*where) as execute:
        for key, result in gather("Simulating", jobs, execute):
            row, outcome = order[int(key)], _checked(result, program._outputs)
            yield row, outcome
            trials.discard(row)
            is_on_trial = is_on_trial and not outcome.outputs
            if is_on_trial and not trials:
                raise broken_program(_TRIALS, outcome.error)


def _checked(result: Outcome | Lost, wanted: Sequence[str] | None) -> Outcome:
    """The outcome with only the outputs that are wanted."""
    if isinstance(result, Lost):
        return Outcome(error=result.value)
    if result.error:
        return result
    if wanted is not None:
        if absent := [name for name in wanted if name not in result.outputs]:
            error = f"it printed {abridged(list(result.outputs))}, but no {abridged(absent)}"
            return Outcome({}, result.status, visible(error))
        kept = {name: result.outputs[name] for name in wanted}
        if not any(map(math.isfinite, kept.values())):
            return Outcome(
                {}, result.status, visible(f"it printed no number for {abridged(wanted)}")
            )
        return replace(result, outputs=kept)
    if len(result.outputs) > MAX_OUTPUTS:
        return Outcome({}, result.status, f"it printed over {MAX_OUTPUTS} outputs: choose some")
    return result


def _all_outcomes(program: Program, points: Points, in_process: bool) -> list[Outcome]:
    rows = range(len(points.rows))
    if program._store is None:
        by_row = dict(run_rows(program, points, rows, bool(program._printed), in_process))
    else:
        by_row = _stored_outcomes(program, program._store, points, in_process)
    outcomes = [by_row[row] for row in rows]
    for outcome in outcomes:
        program._printed.update(dict.fromkeys(outcome.outputs))
    if not program._printed:
        errors = program._early_errors
        errors.extend(outcome.error for outcome in outcomes)
        if len(errors) >= _TRIALS:
            raise broken_program(len(errors), errors[-1])
    return outcomes


def _stored_outcomes(
    program: Program, store: Path, points: Points, in_process: bool
) -> dict[int, Outcome]:
    """By row. A stored run answers once, so that a repeated point can show a program's noise."""
    from filelock import FileLock

    by_row, answered = {}, program._answered
    with FileLock(lock_of(store)):
        runs = RunStore(store, points.names, program._command, program._outputs)
        stored = runs.successes()
        for row, point in enumerate(map(as_written, points.rows)):
            if answered[point] < len(stored[point]):
                by_row[row] = stored[point][answered[point]]
                answered[point] += 1
        rows = [row for row in range(len(points.rows)) if row not in by_row]
        with closing(run_rows(program, points, rows, bool(runs.outputs), in_process)) as ended:
            for row, outcome in ended:
                runs.append(points.rows[row], outcome)
                by_row[row] = outcome
                answered[as_written(points.rows[row])] += not outcome.error
    return by_row


def _values(outcomes: Sequence[Outcome], names: Sequence[str]) -> Floats:
    rows = [[outcome.outputs.get(name, math.nan) for name in names] for outcome in outcomes]
    return np.array(rows, float).reshape(len(outcomes), len(names))


@dataclass(frozen=True, eq=False)
class _OnVariables:
    """A program as a plain function of points (N, n).

    A study names the `responses` that it needs, and has its own workers. Otherwise they are None,
    and several outputs come as a mapping.
    """

    program: Program
    variables: Variables
    responses: tuple[str, ...] | None

    @cached_property
    def _first_printed(self) -> list[str]:
        """The outputs of an analysis. One that only later runs print cannot join them."""
        return []

    def __call__(self, x: Floats) -> Floats | dict[str, Floats]:
        program, frame = self.program, as_frame(self.variables, np.atleast_2d(x))
        points = points_in(frame_table(frame, "points"), program._command.mentioned)
        outcomes = _all_outcomes(program, points, len(frame) == 1 or self.responses is not None)
        if self.responses is not None:
            return _values(outcomes, self._names(self.responses, program._printed))
        if not self._first_printed:
            self._first_printed.extend(program._outputs or program._printed)
        values = _values(outcomes, self._first_printed or ["y"])
        if values.shape[1] == 1:
            return values
        return dict(zip(self._first_printed, values.T, strict=True))

    def _names(self, wanted: tuple[str, ...], printed: Mapping[str, None]) -> Sequence[str]:
        if not printed or printed.keys() >= set(wanted):
            return wanted
        if len(printed) == 1 and wanted == ("f1",):
            return list(printed)
        raise RfcError(
            f"the program prints {abridged(list(printed))}, and not {abridged(wanted)}: give the "
            "Case its objectives and constraints by those names"
        )
