"""`rfcdesign study`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from rfcdesign.cli import shared
from rfcdesign.cli.console import say, users_code
from rfcdesign.core.errors import RfcError

if TYPE_CHECKING:
    from rfcdesign.studies.results.results import Results
    from rfcdesign.studies.storage.folder import Store


def study(
    file: Annotated[
        Path,
        typer.Argument(help="A TOML study file. Code that it names is run.", show_default=False),
    ],
    out: Annotated[
        Path, typer.Option(help="The folder for the results. A study in it is resumed.")
    ],
    workers: shared.Workers = None,
    scheduler: shared.Scheduler = None,
    changed: Annotated[
        str,
        typer.Option(
            metavar="stop|redo|keep",
            help="What to do with stored runs whose code has changed or whose replay differs.",
        ),
    ] = "stop",
    ioh: Annotated[bool, typer.Option("--ioh", help="Also write IOHprofiler logs.")] = False,
    reference: Annotated[
        bool, typer.Option("--reference", help="Add the suite's reference results to the plots.")
    ] = False,
    as_json: shared.Json = False,
) -> None:
    """Run optimisers on problems, and report their ranking, success rates and running times."""
    from rfcdesign.reports.renderers import terminal
    from rfcdesign.studies.exports.ioh_logs import remove_logs
    from rfcdesign.studies.planning.study_file import read_study
    from rfcdesign.studies.results.contents import as_document
    from rfcdesign.studies.results.results import add_ioh_logs
    from rfcdesign.studies.running.resume import Changed
    from rfcdesign.studies.running.study import run_plan
    from rfcdesign.studies.storage.folder import IOH

    with ExitStack() as locked:
        try:
            with users_code():
                running = run_plan(
                    read_study(file), out, workers, scheduler, cast(Changed, changed)
                )
                results, store = locked.enter_context(running)
        except KeyboardInterrupt:
            say("Interrupted. Finished runs are stored: the same command resumes the study.")
            raise typer.Exit(130) from None
        if results.reused:
            say(f"{results.reused:,} of {len(results):,} runs were already in {out}.")
        _write_report(results, store, reference)
        if ioh:
            remove_logs(out / IOH)
            add_ioh_logs(results, out / IOH)
    if as_json:
        rows = results.summary.to_dict("records")
        counts = {"runs": len(results), "reused": results.reused, "failed": results.failed}
        shared.print_json({"out": str(out), **counts, "notes": results.notes, "summary": rows})
    else:
        terminal.show(as_document(results))
    say(f"The results are in {out}.")


def _write_report(results: "Results", store: "Store", reference: bool) -> None:
    """The plots, the page, and the tables for a paper."""
    from rfcdesign.reports.figures import rendered
    from rfcdesign.studies.results.reference import beside_reference
    from rfcdesign.studies.results.results import picture_files
    from rfcdesign.studies.storage.folder import LATEX, MARKDOWN, REPORT, SCALING

    files = {LATEX: results.to_latex().encode(), MARKDOWN: results.to_markdown().encode()}
    if reference:
        try:
            beside_reference(results.runs)
        except RfcError as error:
            say(f"The plots have no reference, because {error}.")
            reference = False
    store.remove_output(SCALING)
    for name, picture in picture_files(results, reference).items():
        files[name] = rendered(picture.draw(), "png")
    files[REPORT] = results.to_html(reference=reference).encode()
    for name, content in files.items():
        if not store.write_output(name, content):
            say(f"{name} is protected or not as a study wrote it: move it away for the new one.")
