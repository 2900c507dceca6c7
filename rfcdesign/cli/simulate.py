"""`rfcdesign simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from rfcdesign.cli import shared
from rfcdesign.cli.console import say


def simulate(
    points: Annotated[
        Path, typer.Argument(help="A table with one point per row.", show_default=False)
    ],
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="-- PROGRAM ARGUMENTS...",
            help="The program and its arguments, in which {name} stands for that column's value.",
            show_default=False,
        ),
    ],
    out: Annotated[Path, typer.Option(help="The CSV file of runs. One that exists is resumed.")],
    output: Annotated[
        str | None,
        typer.Option(metavar="NAME,...", help="The outputs to keep. Default: all that it prints."),
    ] = None,
    time_limit: Annotated[
        float | None, typer.Option(help="The seconds after which a run is stopped. Default: 3600.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(help="Runs at a time, of one thread each. Default: one per core. 0: in turn."),
    ] = None,
    scheduler: shared.Scheduler = None,
    keep: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Keep the runs' working folders in this.")
    ] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Repeat the runs that failed.")] = False,
    accept_edit: Annotated[
        bool,
        typer.Option("--accept-edit", help="Resume although the program's files have changed."),
    ] = False,
) -> None:
    """Run a program at each point, and write a table of runs for analyze and represent."""
    from rfcdesign.simulators.program import Program
    from rfcdesign.simulators.simulation import simulate_file

    options = shared.given(outputs=output and shared.split(output), time_limit=time_limit)
    program = Program(arguments, workers=workers, scheduler=scheduler, keep=keep, **options)
    try:
        runs, reused = simulate_file(
            program, points, out, retry=retry, accept_edit=accept_edit, say=say
        )
    except KeyboardInterrupt:
        say(f"Interrupted. Finished runs are in {out}: the same command resumes.")
        raise typer.Exit(130) from None
    total = len(runs.outcomes)
    if reused:
        say(f"{reused:,} of {total:,} runs were already in {out}.")
    if errors := runs.errors:
        say(f"{len(errors):,} of {total:,} runs failed, and --retry repeats them.")
        say(f"In the first, {errors[0]}")
    say(f"The runs are in {out}.")
