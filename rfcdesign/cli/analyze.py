"""`rfcdesign analyze`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from rfcdesign.cli import shared
from rfcdesign.cli.bounds import Bounds, parse_bounds
from rfcdesign.cli.console import say, users_code
from rfcdesign.core.errors import RfcError
from rfcdesign.files import outputs


def analyze(
    source: Annotated[
        str,
        typer.Argument(
            help="A saved problem (.json), MODULE:FUNCTION, or a table of runs.", show_default=False
        ),
    ],
    bounds: Bounds = None,
    variables: Annotated[
        str | None, typer.Option(help="Their number, a TOML spec or a SALib parameter file.")
    ] = None,
    copula: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B=R", help="The correlation of two inputs' normal scores."),
    ] = None,
    target: Annotated[
        Path | None, typer.Option(help="A spec or table of indices to give a verdict on.")
    ] = None,
    tolerance: shared.Tolerance = 0.01,
    budget: shared.Budget = None,
    precision: Annotated[
        float | None, typer.Option(help="Stop when all intervals are this tight. Default: 0.002.")
    ] = None,
    method: Annotated[
        str | None, typer.Option(help="auto, sampling, or chaos for a noisy function.")
    ] = None,
    vectorized: Annotated[
        bool | None,
        typer.Option("--vectorized/--one-point", help="What the function takes. Default: try it."),
    ] = None,
    interactions: Annotated[
        bool | None, typer.Option(help="Search for interactions, as by default.")
    ] = None,
    inputs: Annotated[
        str | None, typer.Option(metavar="A,B", help="For a table: the input columns.")
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="For a table: the output columns, or all that are no inputs."
        ),
    ] = None,
    failed: shared.Failed = None,
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=A,B", help="Also give the indices of this group of variables."),
    ] = None,
    allow_dependent: Annotated[
        bool, typer.Option("--allow-dependent", help="For a table: take inputs as independent.")
    ] = False,
    seed: shared.Seed = 0,
    as_json: shared.Json = False,
    force: shared.Force = False,
    report: shared.ReportFile = None,
    base: shared.BaseFunction = None,
    allow_import: shared.AllowImport = False,
) -> None:
    """Estimate the Sobol indices of a saved problem, a function or a table of runs."""
    from rfcdesign.core.functions import import_function
    from rfcdesign.sensitivity import analysis
    from rfcdesign.sensitivity.report import MultiReport, Report

    path = Path(source)
    is_function = not path.exists() and ":" in source.removeprefix(path.drive)
    is_problem = not is_function and path.suffix.casefold() == ".json"
    function_options = shared.given(
        copula=_copula(copula) if copula else None,
        budget=budget,
        precision=precision,
        method=method and method.casefold(),
        vectorized=vectorized,
        interactions=interactions,
    )
    if not is_problem:
        _refuse("a saved problem", base=base, allow_import=allow_import or None)
    if is_function or is_problem:
        _refuse(
            "a table",
            inputs=inputs,
            output=output,
            failed=failed,
            allow_dependent=allow_dependent or None,
        )
    else:
        if function_options.get("method") == "chaos":  # as a table is analysed anyway
            del function_options["method"]
        _refuse("a function or a problem", **function_options)
    options: dict[str, Any] = {
        "target": shared.load_target(target),
        "tolerance": tolerance,
        "seed": seed,
        "groups": _groups(group) if group else None,
    }
    named = [path, target, Path(variables) if variables else None]
    outputs.check_outputs((report, outputs.REPORT), force=force, inputs=named)
    if is_function or is_problem:
        given = _variables(variables, bounds, None)
        if is_function and given is None:
            raise RfcError(
                f"{source} needs its variables: give --bounds a=0:1,b=-5:5, or --variables with "
                "their number or a SALib parameter file"
            )
        with users_code(), _saving_runs(given) if is_function else nullcontext():
            function: Any = (
                import_function(source)
                if is_function
                else shared.load_problem(path, base, allow_import)
            )
            result: Report | MultiReport = analysis.analyze(
                function, given, **options, **function_options
            )
    else:
        from rfcdesign.sensitivity.runs.analysis import analyze_runs
        from rfcdesign.sensitivity.runs.tables import read_runs

        _check_is_table(path)
        x, y = read_runs(path, inputs, output)
        given = _variables(variables, bounds, x.shape[1])
        options |= {"failed": shared.parse_codes(failed), "allow_dependent": allow_dependent}
        result = analyze_runs(x, y, variables=given, **options)
    shared.present(result, {"source": source, "target": target, "inputs": inputs}, as_json, report)


@contextmanager
def _saving_runs(given_variables: Any) -> Iterator[None]:
    """Write the runs that the emulator's route hands over with an error to a new file."""
    from rfcdesign.files.cells import csv_text
    from rfcdesign.variables.variables import joint_variables

    try:
        yield
    except BaseException as error:
        if hasattr(error, "runs"):
            x, y = error.runs
            variables = joint_variables(given_variables)
            columns = [
                column.tolist() if marginal.measure.ordered else variables.decode(axis, column)
                for axis, (marginal, column) in enumerate(
                    zip(variables.marginals, x.T, strict=True)
                )
            ]
            y = y.reshape(len(y), -1)
            names = ["y"] if y.shape[1] == 1 else [f"y{k + 1}" for k in range(y.shape[1])]
            header = [*variables.names, *(f"out:{name}" for name in names)]
            paths = (Path(f"runs-{number}.csv") for number in count(1))
            path = next(path for path in paths if not path.exists())
            rows = zip(*columns, *y.T.tolist(), strict=True)
            outputs.write_output(path, csv_text(header, rows), outputs.VALUES)
            say(f"Saved the {len(y):,} runs in {path}, which analyze and represent can read.")
        raise


def _check_is_table(path: Path) -> None:
    remedies = {".py": f"{path.stem}:FUNCTION", ".toml": "the problem it designs"}
    if remedy := remedies.get(path.suffix.casefold()):
        raise RfcError(f"{path} is not a problem or a table of runs: give {remedy}")
    if not path.exists():
        raise RfcError(
            f"there is no file {path}: check the path, or write a function as MODULE:FUNCTION"
        )


def _groups(entries: list[str]) -> dict[str, str]:
    groups: dict[str, str] = {}
    for entry in entries:
        name, _, members = map(str.strip, entry.partition("="))
        if not name or not members or name in groups:
            raise RfcError(f"--group is {entry!r}: give each group once, as in --group shape=a,b")
        groups[name] = members
    return groups


def _copula(entries: list[str]) -> dict[str, float]:
    correlations: dict[str, float] = {}
    for entry in entries:
        pair, _, number = entry.rpartition("=")
        try:
            correlation = float(number)
        except ValueError:
            pair = ""
        if not pair or pair in correlations:
            raise RfcError(f"--copula is {entry!r}: give each pair once, as in --copula a,b=0.6")
        correlations[pair] = correlation
    return correlations


def _refuse(purpose: str, **options: Any) -> None:
    """An option that would have no effect shows that the source was taken for something else."""
    for name in shared.given(**options):
        raise RfcError(f"--{name.replace('_', '-')} is only for {purpose}: leave it out")


def _variables(variables: str | None, bounds: list[str] | None, width: int | None) -> Any:
    from rfcdesign.synthesis.spec import read_variables

    if variables is None:
        return parse_bounds(bounds, width) if bounds else None
    if variables.isdecimal() and not Path(variables).exists():
        given = parse_bounds(bounds or ["0:1"], int(variables))
        if len(given) != int(variables):
            raise RfcError(
                f"--variables is {variables} but --bounds has {len(given)}: give one each"
            )
        return given if bounds else len(given)
    if bounds:
        raise RfcError(f"{variables} already holds bounds: give it or --bounds, not both")
    if not Path(variables).exists():
        raise RfcError(
            f"--variables is {variables!r}, and there is no such file: give a number or a SALib "
            "parameter file, or name the variables as in --bounds a=0:1,b=0:1"
        )
    return read_variables(Path(variables))
