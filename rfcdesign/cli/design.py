"""`rfcdesign design`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rfcdesign.cli import shared
from rfcdesign.cli.console import say, users_code
from rfcdesign.core.errors import RfcError
from rfcdesign.files import outputs


def design(
    spec: Annotated[
        Path, typer.Argument(help="A TOML spec, or a table of indices.", show_default=False)
    ],
    out: Annotated[Path | None, typer.Option(help="Where to save the problem.")] = None,
    seed: Annotated[int | None, typer.Option(help="In place of the spec's seed.")] = None,
    method: Annotated[
        str | None, typer.Option(help="auto, saltelli or exact, in place of the spec's.")
    ] = None,
    normalize: Annotated[
        bool, typer.Option("--normalize", help="Scale the spec's shares to sum to 1.")
    ] = False,
    variables: Annotated[
        Path | None, typer.Option(help="A SALib parameter file with bounds or distributions.")
    ] = None,
    second: Annotated[
        Path | None, typer.Option(help="For a table: a file of second-order indices.")
    ] = None,
    output: Annotated[
        str | None, typer.Option(help="For a table: which of its several outputs to use.")
    ] = None,
    verify: Annotated[bool, typer.Option(help="Verify the problem by sampling.")] = True,
    as_json: shared.Json = False,
    force: shared.Force = False,
    report: shared.ReportFile = None,
    base: shared.BaseFunction = None,
    allow_import: shared.AllowImport = False,
) -> None:
    """Design a problem or system, verify it, and print target, realised and estimated indices."""
    from rfcdesign.core.functions import import_function
    from rfcdesign.sensitivity.sampling import verification
    from rfcdesign.synthesis import design as synthesis
    from rfcdesign.synthesis.systems.design import design_system

    if report and not verify:
        raise RfcError("--report shows the verification: leave out --no-verify")
    chosen = shared.given(seed=seed, method=method, normalize=normalize or None)
    chosen |= {"variables": str(variables.resolve())} if variables else {}
    chosen |= {"base": None} if base else {}
    with users_code():
        arguments = _arguments(
            spec, shared.given(second=second, output=output), chosen, allow_import
        )
        if base and "targets" in arguments:
            raise RfcError(f"{spec} describes a system, which takes no base: leave out --base")
        arguments |= {"base": import_function(base)} if base else {}
        files = (out, outputs.PROBLEM), (report, outputs.REPORT)
        outputs.check_outputs(*files, force=force, inputs=[spec, second, variables])
        noun = "system" if "targets" in arguments else "problem"
        problem = (design_system if noun == "system" else synthesis.design)(**arguments)
        if out:
            problem.save(out)
        notes, adjustments = _remarks(arguments)
        for note in notes:
            say(note)
        say(f"Saved the {noun} in {out}." if out else f"The {noun} is not saved: add --out FILE.")
        verified = verification.verify(problem) if verify else None
    more: dict[str, Any] = {
        "problem": str(out) if out else None,
        "target_notes": notes,
        "adjustments": adjustments,
    }
    if verified:
        shared.present(verified, {"spec": spec, "problem": out}, as_json, report, **more)
    elif as_json:
        shared.print_json(more)


def _remarks(arguments: dict[str, Any]) -> tuple[list[str], list[dict[str, Any]]]:
    """What was noted and adjusted in the target, or in each of a system's."""
    notes, adjustments = list[str](), list[dict[str, Any]]()
    for name, target in (arguments.get("targets") or {"": arguments["target"]}).items():
        notes += [f"{name}: {note}" if name else note for note in target.notes]
        adjustments += [
            vars(adjustment) | shared.given(response=name or None)
            for adjustment in target.adjustments
        ]
    return notes, adjustments


def _arguments(
    spec: Path, for_table: dict[str, Any], chosen: dict[str, Any], allow_import: bool
) -> dict[str, Any]:
    """The keywords for `design`. A table is read as a spec that names it would be."""
    from rfcdesign.synthesis.spec import design_arguments, is_spec, read_spec

    if not is_spec(spec):
        target = {"family": "read", "path": spec} | for_table
        return design_arguments({"target": target} | chosen, "", Path())
    if for_table:
        raise RfcError("--second and --output are for a table: put them in the spec's [target]")
    return read_spec(spec, allow_import=allow_import, **chosen)
