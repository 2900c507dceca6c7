"""The `rfcdesign` command. Each command imports the library only when it runs."""

import io
import sys
from typing import Annotated

import typer

from rfcdesign.cli.analyze import analyze
from rfcdesign.cli.console import say
from rfcdesign.cli.design import design
from rfcdesign.cli.evaluate import evaluate
from rfcdesign.cli.export import export
from rfcdesign.cli.optimum import optimum
from rfcdesign.cli.plot import plot
from rfcdesign.cli.represent import represent
from rfcdesign.cli.sample import sample
from rfcdesign.cli.simulate import simulate
from rfcdesign.cli.study import study
from rfcdesign.cli.tune import tune
from rfcdesign.cli.verify import verify
from rfcdesign.core import progress
from rfcdesign.core.errors import RfcError, UnreachableTarget
from rfcdesign.files.access import track_file_use

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    design,
    verify,
    evaluate,
    export,
    optimum,
    sample,
    simulate,
    analyze,
    represent,
    tune,
    study,
    plot,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        from rfcdesign import __version__

        print(f"rfcdesign {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Test functions with prescribed Sobol indices, and the evidence that they have them.

    Exit status: 0 done, 1 verification did not pass or the target was not met, 2 bad input.
    """


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with progress.shown(), track_file_use():
            app(arguments, prog_name="rfcdesign")
    except RfcError as error:
        say(f"error: {error}")
        sys.exit(1 if isinstance(error, UnreachableTarget) else 2)
