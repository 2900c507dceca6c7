"""`rfcdesign study`."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from rfcdesign.cli import shared
from rfcdesign.cli.console import say, users_code
from rfcdesign.core.errors import RfcError


def study(
    file: Annotated[
        Path,
        typer.Argument(help="A TOML study file. Code that it names is run.", show_default=False),
    ],
    out: Annotated[
        Path, typer.Option(help="The folder for the results. A study in it is resumed.")
    ],
    workers: Annotated[
        int | None, typer.Option(help="Local processes. Default: one per core. 0: this one alone.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")
    ] = None,
    ioh: Annotated[bool, typer.Option("--ioh", help="Also write IOHprofiler logs.")] = False,
    reference: Annotated[
        bool, typer.Option("--reference", help="Add the suite's reference results to the plots.")
    ] = False,
    as_json: shared.Json = False,
) -> None:
    """Run optimisers on problems, and report success rates and running times."""
    from rfcdesign.reports.figures import save_figure
    from rfcdesign.studies.results import plots, terminal
    from rfcdesign.studies.results.reference import beside_reference
    from rfcdesign.studies.running import runner
    from rfcdesign.studies.storage import folder as store

    try:
        with users_code():
            results = runner.study(file, out=out, workers=workers, scheduler=scheduler)
    except KeyboardInterrupt:
        say("Interrupted. Finished runs are stored: the same command resumes the study.")
        raise typer.Exit(130) from None
    if results.reused:
        say(f"{results.reused:,} of {len(results):,} runs were already in {out}.")
    if results.targets:
        try:
            shown = beside_reference(results.runs) if reference else results.runs
        except RfcError as error:
            say(f"The plots have no reference, because {error}.")
            shown, reference = results.runs, False
        save_figure(results.plot_ecdf(reference=reference), out / store.ECDF)
        store.remove(out / store.SCALING)
        if plots.has_scaling(shown):
            save_figure(results.plot_scaling(reference=reference), out / store.SCALING)
    if ioh:
        store.remove(out / store.IOH)
        results.write_ioh(out / store.IOH)
    if as_json:
        rows = [
            {k: _finite(v) for k, v in row.items()} for row in results.summary.to_dict("records")
        ]
        counts = {"runs": len(results), "reused": results.reused, "failed": results.failed}
        shared.print_json({"out": str(out), **counts, "notes": results.notes, "summary": rows})
    else:
        terminal.show(results)
    say(f"The results are in {out}.")


def _finite(cell: Any) -> Any:
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell
