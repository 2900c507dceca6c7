"""`rfcdesign export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rfcdesign.cli import shared
from rfcdesign.cli.console import say
from rfcdesign.core.errors import RfcError
from rfcdesign.files import outputs

if TYPE_CHECKING:
    from rfcdesign.problems.problem import Problem
    from rfcdesign.problems.systems.system import System

_SUITE = "The standard suite"


def export(
    out: Annotated[
        Path,
        typer.Option(
            help="The file to write: .c, .m or .py. For the suite, a new folder.",
            show_default=False,
        ),
    ],
    problem: Annotated[
        Path | None, typer.Argument(help="A saved problem or system.", show_default=False)
    ] = None,
    force: shared.Force = False,
    suite: Annotated[
        int | None,
        typer.Option(
            metavar="DIMENSION",
            help="Export the suite with this many variables.",
            rich_help_panel=_SUITE,
        ),
    ] = None,
    language: Annotated[
        str | None, typer.Option(help="c (the default), matlab or python.", rich_help_panel=_SUITE)
    ] = None,
    instances: Annotated[
        int | None,
        typer.Option(help="How many of each class; 1 by default.", rich_help_panel=_SUITE),
    ] = None,
    classes: Annotated[
        str | None,
        typer.Option(metavar="NAME,...", help="Classes or features.", rich_help_panel=_SUITE),
    ] = None,
) -> None:
    """Write a problem as one source file for C, MATLAB or NumPy, which runs without rfcdesign."""
    if problem is None and suite is not None:
        from rfcdesign.studies.suite import instances as standard

        names = None if classes is None else shared.split(classes)
        problems = standard.suite(suite, **shared.given(instances=instances, classes=names))
        problems.export(out, **shared.given(language=language))
        say(f"Wrote {len(problems)} problems into {out}.")
        return
    if problem is None:
        raise RfcError("there is nothing to export: give a saved problem, or --suite DIMENSION")
    for option in shared.given(
        suite=suite, language=language, instances=instances, classes=classes
    ):
        raise RfcError(
            f"--{option} is for the suite: leave out that or the saved problem, whose language "
            "follows from the suffix of --out"
        )
    loaded = _load(problem)
    outputs.check_outputs((out, outputs.SOURCE), force=force)
    loaded.export(out)
    say(f"Wrote {out}.")


def _load(path: Path) -> "Problem | System":
    """A base function is refused at once, since `load` would ask for it in vain."""
    from rfcdesign.problems import storage
    from rfcdesign.problems.export.kinds import base_refusal
    from rfcdesign.problems.loading import load

    for saved in storage.read(path).get("components", ()):
        if saved.get("kind") == "base":
            raise base_refusal(saved.get("function") or "without a name")
    return load(path)
