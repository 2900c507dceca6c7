"""The work of `rfcdesign simulate`: from a file of points to a file of runs."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.files.access import check_writable
from rfcdesign.files.outputs import check_csv_name
from rfcdesign.files.tables import read_table
from rfcdesign.simulators.points import Points, points_in
from rfcdesign.simulators.program import BrokenProgram, Program, broken_program, run_rows
from rfcdesign.simulators.run_file import RunFile, locked


def simulate_file(
    program: Program,
    points: Path,
    out: Path,
    *,
    retry: bool,
    accept_edit: bool,
    say: Callable[[str], None],
) -> tuple[RunFile, int]:
    """Run a program at each row of the file `points`, except those whose runs are in `out`.

    `say` gets what a user should check early, before hours are spent on runs that lack it. The
    result is the runs, and how many of them an earlier command made.
    """
    command = program._command
    table = read_table(points, command.mentioned)
    planned = points_in(table, command.mentioned)
    command.check_names(planned.names)
    check_writable(out)
    check_csv_name(out)
    if out.exists() and out.samefile(points):
        raise RfcError(f"{out} is an input, and would be overwritten: choose another name")
    with locked(out):
        runs = RunFile(out, planned, command, program._outputs, accept_edit)
        for note in table.notes:
            say(note)
        if unused := [name for name in planned.names if name not in command.mentioned]:
            say(f"No argument names {abridged(unused)}, so the table marks that as unused.")
        if retry:
            runs.forget_failures()
        reused = len(runs.outcomes)
        try:
            _make_missing_runs(program, planned, runs, say)
        except BrokenProgram:
            out.unlink()  # It holds no result, and would stand in a corrected command's way.
            raise
        runs.sort()
    return runs, reused


def _make_missing_runs(
    program: Program, points: Points, runs: RunFile, say: Callable[[str], None]
) -> None:
    rows = [row for row in range(len(points.rows)) if row not in runs.outcomes]
    with closing(run_rows(program, points, rows, bool(runs.outputs), in_process=False)) as ended:
        for row, outcome in ended:
            if outcome.outputs and not runs.outputs:
                say(f"The program's outputs are {abridged(list(outcome.outputs), 20)}.")
            runs.add(row, outcome)
    if not runs.outputs:
        raise broken_program(len(runs.outcomes), runs.errors[-1])
