"""The study file: problems by optimisers by repeats, in TOML."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rfcdesign.core import progress
from rfcdesign.core.errors import RfcError, unknown
from rfcdesign.files.access import PathLike, read_toml
from rfcdesign.files.schemas import Schema, folded, validated
from rfcdesign.studies.objectives.cases import as_cases
from rfcdesign.studies.optimisers.optimiser import Optimiser, as_optimisers
from rfcdesign.studies.planning.plan import Plan, check_size
from rfcdesign.studies.planning.problem_entries import ProblemEntry, builders
from rfcdesign.studies.planning.settings import Settings, as_settings
from rfcdesign.studies.planning.user_code import named_function

_OPTIMISER_KEYS = ("method", "function", "name", "outside", "constraint_penalty")


class _File(Schema):
    problems: list[Any] | dict[str, Any]
    optimisers: list[Any] | dict[str, Any] | str


_TOP_KEYS = (*_File.model_fields, *Settings.model_fields)


def read_study(path: PathLike, **overrides: object) -> Plan:
    """The study in a file, with every problem built. `overrides` replace its settings."""
    given = folded(read_toml(path))
    entries = {key: given.pop(key) for key in _File.model_fields if key in given}
    folder = Path(path).parent
    with _errors_at(path):
        for key in given.keys() - _TOP_KEYS:
            raise unknown("key", key, _TOP_KEYS)
    file = validated(_File, entries, str(path))
    if overrides.keys() & {"budget", "budget_per_variable"}:
        given |= {"budget": None, "budget_per_variable": None}
    with _errors_at(path):
        settings = as_settings(given | overrides)
        listed = []
        for place, table in _entries("optimisers", file.optimisers):
            with _errors_at(place):
                listed.append(_optimiser(table, folder))
        optimisers = as_optimisers(listed)
        work = []
        for place, table in _entries("problems", file.problems):
            entry = validated(ProblemEntry, table, place)
            with _errors_at(place):
                for build in builders(entry, folder, settings.seed):
                    work.append((place, build))
                    check_size(len(work), len(optimisers) * settings.repeats)
        cases = []
        with progress.task("Building problems", len(work)) as advance:
            for place, build in work:
                with _errors_at(place):
                    cases.append(build())
                advance(1)
        return Plan(as_cases(cases), optimisers, settings)


def _entries(key: str, given: Any) -> Iterator[tuple[str, Any]]:
    """Each entry with its place in the file. TOML gives a stray setting to the entry above it."""
    for number, table in enumerate(given if isinstance(given, list) else [given], 1):
        place = f"[[{key}]] entry {number}"
        for name in table if isinstance(table, dict) else ():
            if name.casefold() in _TOP_KEYS:
                raise RfcError(f"{name} stands inside {place}: move it to the top of the file")
        yield place, table


def _optimiser(table: Any, folder: Path) -> Optimiser:
    if not isinstance(table, dict):
        table = {"function" if ":" in str(table) else "method": table}
    # The options of a user's function keep their letter case.
    options = {k.casefold() if k.casefold() in _OPTIMISER_KEYS else k: v for k, v in table.items()}
    if "function" in options:
        if "method" in options:
            raise RfcError("both method and function are given: keep one of them")
        return Optimiser(named_function(str(options.pop("function")), folder), **options)
    if "method" not in options:
        raise RfcError(
            'give a built-in one as method = "ga", or yours as function = "file.py:name"'
        )
    return Optimiser(**options)


@contextmanager
def _errors_at(place: object) -> Iterator[None]:
    try:
        yield
    except RfcError as error:
        raise type(error)(f"{place}: {error}") from error
