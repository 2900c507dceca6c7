"""`rfcdesign verify`."""

from pathlib import Path
from typing import Annotated

import typer

from rfcdesign.cli import shared
from rfcdesign.cli.console import users_code
from rfcdesign.core.errors import RfcError, one_of
from rfcdesign.files import outputs


def verify(
    problem: shared.ProblemFile,
    target: Annotated[
        Path | None, typer.Option(help="A spec or table of indices to check against instead.")
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For a system: print this response in full."),
    ] = None,
    tolerance: shared.Tolerance = 0.01,
    budget: shared.Budget = None,
    seed: shared.Seed = 0,
    as_json: shared.Json = False,
    force: shared.Force = False,
    report: shared.ReportFile = None,
    base: shared.BaseFunction = None,
    allow_import: shared.AllowImport = False,
) -> None:
    """Check a saved problem's indices by sampling alone, and a system's correlations and limits."""
    from rfcdesign.sensitivity.sampling import verification

    loaded = shared.load_problem(problem, base, allow_import)
    if target and loaded.value_shape:
        raise RfcError(f"{problem} is a system, with a target per response: leave out --target")
    if output:
        if not loaded.value_shape:
            raise RfcError(f"{problem} has one output: leave out --output")
        one_of("response", output, loaded.responses)
    options = shared.given(target=shared.load_target(target), budget=budget)
    outputs.check_outputs((report, outputs.REPORT), force=force)
    with users_code():
        verified = verification.verify(loaded, tolerance=tolerance, seed=seed, **options)
    shared.present(verified, {"problem": problem, "target": target}, as_json, report, output)
