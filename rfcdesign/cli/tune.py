"""`rfcdesign tune`."""

from pathlib import Path
from typing import Annotated

import typer

from rfcdesign.cli import shared
from rfcdesign.cli.console import say
from rfcdesign.core.errors import RfcError
from rfcdesign.files import outputs

_REPORT = "tuning.html"


def tune(
    folder: Annotated[
        Path, typer.Argument(help="The folder that `represent` wrote.", show_default=False)
    ],
    budget: Annotated[int, typer.Option(help="The evaluations that the real search will have.")],
    optimisers: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Race only these methods, with their default settings."),
    ] = None,
    rounds: Annotated[
        int | None,
        typer.Option(
            help="Half race, and half confirm. Default: one per instance, and 20 or more."
        ),
    ] = None,
    tolerance: Annotated[
        float, typer.Option(help="Standard deviations from the best, within which the sooner wins.")
    ] = 1e-3,
    seed: Annotated[int, typer.Option(help="Gives each round its seed.")] = 0,
    workers: shared.Workers = None,
    scheduler: shared.Scheduler = None,
    report: Annotated[
        Path | None, typer.Option(help=f"In place of FOLDER/{_REPORT}: an .html or .json file.")
    ] = None,
    script: Annotated[
        Path | None, typer.Option(help="Also write the lines that run the winner, to a .py file.")
    ] = None,
    as_json: shared.Json = False,
    force: shared.Force = False,
) -> None:
    """Choose an optimiser and its settings for a budget, by racing candidates on stand-ins."""
    from rfcdesign.reports.renderers import terminal
    from rfcdesign.studies.tuning import tune as tuning
    from rfcdesign.studies.tuning.choice import as_dict, output_kind
    from rfcdesign.studies.tuning.contents import as_document

    if not folder.is_dir():
        raise RfcError(f"{folder} is no folder: give the one that `rfcdesign represent` wrote")
    report = report or folder / _REPORT
    if script and script.suffix.lower() != ".py":
        raise RfcError(f"--script is {script}: end the name with .py")
    outputs.check_outputs((report, output_kind(report)), (script, outputs.SCRIPT), force=force)
    choice = tuning.tune(
        folder,
        budget=budget,
        optimisers=None if optimisers is None else shared.split(optimisers),
        rounds=rounds,
        tolerance=tolerance,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
    )
    try:  # first, since a closed pipe ends the command; and a failed save must not lose the result
        choice.save(report)
        if script:
            choice.save(script)
    finally:
        if as_json:
            shared.print_json(as_dict(choice))
        else:
            terminal.show(as_document(choice))
    say(f"Saved the report, with the convergence curves, in {report}.")
