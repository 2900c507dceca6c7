"""The `[[problems]]` entries of a study file."""

import glob
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Self

import pydantic

from rfcdesign.core import streams
from rfcdesign.core.errors import RfcError, whole_number
from rfcdesign.core.limits import MAX_SUBSETS
from rfcdesign.files.access import read_toml
from rfcdesign.files.schemas import Schema, folded, validated
from rfcdesign.problems.loading import load
from rfcdesign.problems.problem import Problem
from rfcdesign.problems.systems.system import System
from rfcdesign.studies.objectives.cases import Case, as_cases
from rfcdesign.studies.planning.settings import MAX_RUNS
from rfcdesign.studies.planning.user_code import named_function
from rfcdesign.studies.suite.instances import Suite, suite
from rfcdesign.synthesis.composition import Field, compose
from rfcdesign.synthesis.design import design
from rfcdesign.synthesis.landscape import ShapeLike, as_shape, landscape_from_table
from rfcdesign.synthesis.spec import design_arguments
from rfcdesign.synthesis.systems.design import design_system
from rfcdesign.variables.variables import as_variables

# Each kind of entry, and the other keys that it takes.
_KINDS = {
    "suite": {"instances", "classes"},
    "files": {"name", "base"},
    "design": {"name", "instances", "sweep"},
    "compose": {"name", "instances", "sweep"},
}
_Listed = pydantic.BeforeValidator(lambda given: given if isinstance(given, list) else [given])

Builder = Callable[[], Case]
Maker = Callable[[int], Problem | System]  # of the seed


class _Noise(Schema):
    sd: float | dict[str, float]
    distribution: str = "normal"

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_number(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"sd": given}


class ProblemEntry(Schema):
    suite: Annotated[list[int], _Listed, pydantic.Field(min_length=1)] = pydantic.Field(default=[])
    files: Annotated[list[str], _Listed, pydantic.Field(min_length=1)] = pydantic.Field(default=[])
    design: dict[str, Any] | str = pydantic.Field(default={})
    compose: dict[str, Any] = pydantic.Field(default={})
    name: str | None = None
    instances: Annotated[int, pydantic.Field(ge=1, le=MAX_RUNS)] = 1
    sweep: dict[str, Annotated[list[Any], pydantic.Field(min_length=1)]] = pydantic.Field(
        default={}
    )
    classes: Annotated[list[str], _Listed] | None = None
    base: str | None = None
    noise: _Noise | None = None

    @property
    def kind(self) -> str:
        return next(kind for kind in _KINDS if kind in self.model_fields_set)

    @pydantic.model_validator(mode="after")
    def _fits_together(self) -> Self:
        if len(self.model_fields_set & _KINDS.keys()) != 1:
            raise ValueError(f"give exactly one of {', '.join(_KINDS)} in each [[problems]] entry")
        for key in sorted(self.model_fields_set - {self.kind, "noise", *_KINDS[self.kind]}):
            raise ValueError(f"{key} does not go with {self.kind}: remove it")
        if len({len(values) for values in self.sweep.values()}) > 1:
            raise ValueError("the lists under sweep move together: give them the same length")
        return self


def builders(entry: ProblemEntry, folder: Path, seed: int) -> Iterator[Builder]:
    """One per problem. Instances come last, so that the first few meet most mistakes."""
    exact = _exact_builders(entry, folder, seed)
    return (partial(_with_noise, build, entry) for build in exact)


def _with_noise(build: Builder, entry: ProblemEntry) -> Case:
    """Unless the entry has a name, that of a noisy problem says what noise it has."""
    case, noise = build(), entry.noise
    if noise is None or case.bounded.designed is None:
        return case
    sd: Any = noise.sd
    kind = noise.distribution.casefold()
    name = entry.name or f"{case.name}, {kind} noise {sd}"
    return replace(case, problem=case.bounded.designed.noisy(sd, distribution=kind), name=name)


def _exact_builders(entry: ProblemEntry, folder: Path, seed: int) -> Iterator[Builder]:
    if entry.suite:
        suites = [suite(n, entry.instances, classes=entry.classes) for n in entry.suite]
        return (
            partial(_from_suite, problems, place)
            for problems in suites
            for place in range(len(problems))
        )
    if entry.files:
        base = named_function(entry.base, folder) if entry.base else None
        paths = enumerate(_find_files(entry.files, folder), 1)
        return (partial(_from_file, entry.name, number, path, base) for number, path in paths)
    makers = list(_sweep(entry, folder))
    return (
        partial(_instance, make, labels, instance, streams.derive(seed, "instance", instance))
        for instance in range(1, entry.instances + 1)
        for make, labels in makers
    )


def _from_suite(problems: Suite, place: int) -> Case:
    return as_cases(problems[place])[0]


def _find_files(patterns: list[str], folder: Path) -> Iterator[Path]:
    for pattern in patterns:
        literal = (folder / pattern).is_file()
        matches = [pattern] if literal else sorted(glob.glob(pattern, root_dir=folder))  # noqa: PTH207
        if not matches:
            raise RfcError(f"no file matches {pattern!r}: give its path from the study's folder")
        yield from (folder / path for path in matches)


def _from_file(name: str | None, number: int, path: Path, base: Any) -> Case:
    problem = load(path, base=base)
    return Case(problem, name=name, instance=number) if name else Case(problem, name=path.stem)


def _instance(make: Maker, labels: dict[str, Any], instance: int, seed: int) -> Case:
    return Case(make(seed), instance=instance, **labels)


def _sweep(entry: ProblemEntry, folder: Path) -> Iterator[tuple[Maker, dict[str, Any]]]:
    """For each value of the sweep: how to make its problem from a seed, and its labels."""
    keys, title = list(entry.sweep), entry.kind
    given = entry.design or entry.compose
    if isinstance(given, str):
        path = folder / given
        given, folder, title = folded(read_toml(path)), path.parent, path.stem
        if entry.instances > 1:
            given.pop("seed", None)
    for values in zip(*entry.sweep.values(), strict=True) if keys else [()]:
        used: set[str] = set()
        table = folded(_substitute(given, dict(zip(keys, values, strict=True)), used))
        for key in keys[1:] or keys:  # the first of several may only label the others
            if key not in used:
                raise RfcError(f'the swept {key} is not used: write "${key}" where its value goes')
        labels: dict[str, Any] = {"name": entry.name or title}
        if keys:
            number = isinstance(values[0], int | float) and not isinstance(values[0], bool)
            labels |= {"parameter": keys[0], "value": values[0] if number else str(values[0])}
        if "seed" in table and entry.instances > 1:
            raise RfcError("with a seed of its own all instances would be equal: remove it")
        if entry.kind == "compose":
            yield (
                partial(_compose_problem, validated(_Composition, table, "compose"), folder),
                labels,
            )
        else:
            name = table.pop("base") if isinstance(table.get("base"), str) else None
            base = {"base": named_function(name, folder)} if name else {}
            yield partial(_design_problem, table, base, folder), labels


def _substitute(content: Any, values: dict[str, Any], used: set[str]) -> Any:
    """`content` with each "$name" replaced by its value."""
    if isinstance(content, dict):
        return {key: _substitute(item, values, used) for key, item in content.items()}
    if isinstance(content, list):
        return [_substitute(item, values, used) for item in content]
    if not (isinstance(content, str) and content.startswith("$")):
        return content
    if content[1:] not in values:
        raise RfcError(f"{content} is not swept: add sweep = {{ {content[1:]} = [...] }}")
    used.add(content[1:])
    return values[content[1:]]


def _design_problem(
    table: dict[str, Any], base: dict[str, Any], folder: Path, seed: int
) -> Problem | System:
    arguments = design_arguments({"seed": seed} | table, "design", folder)
    if "targets" in arguments and base:
        raise RfcError("a system takes no base: leave it out")
    return design_system(**arguments) if "targets" in arguments else design(**arguments, **base)


class _Composition(Schema):
    variables: Any
    fields: Annotated[list[dict[str, Any]], _Listed, pydantic.Field(min_length=1)]
    seed: int | None = None
    mean: float | None = None
    variance: float | None = None
    optimum: str = "natural"


class _Placement(Schema):
    """The keys of a composed field that are not options of a rugged field."""

    landscape: str | dict[str, Any] = "rugged"
    variables: str | list[str] | None = None
    order: Annotated[list[int], _Listed] = pydantic.Field(default=[])
    weight: float | None = None
    variance: Annotated[float, pydantic.Field(gt=0)] | None = None


def _compose_problem(table: _Composition, folder: Path, seed: int) -> Problem:
    given = table.variables
    variables = as_variables(folder / given if isinstance(given, str) else given)
    seed = seed if table.seed is None else streams.checked_seed(table.seed)
    placed = []
    widest: Field | float = 0.0  # on a lattice, the widest field sets the defaults of the others
    highest = 0
    for number, entry in enumerate(table.fields):
        options = folded(entry)
        placement = {key: options.pop(key) for key in _Placement.model_fields if key in options}
        place = validated(_Placement, placement, "compose.fields")
        if place.weight is not None and place.variance is not None:
            raise RfcError("a field has both weight and variance: keep one of them")
        given_shape = _one_shape(place.landscape)
        shape = as_shape(given_shape)
        if shape.rigid and place.variables is None and not place.order:
            place = place.model_copy(update={"variables": list(variables.names)})
        for index, (subset, part) in enumerate(_subsets(place, variables.names)):
            # With a seed, a field is the same alone, where its variance is measured, as in the sum.
            key = None if shape.joint else streams.derive(seed, "field", number, index)
            field = Field(subset, landscape=given_shape, **{"seed": key} | options)
            order = len(variables.axes(subset))
            placed.append((field, place, part))
            if options.get("lattice") and order > highest:
                widest, highest = 0 * field, order
    terms = []
    for field, place, part in placed:
        weight = 1.0 if place.weight is None else place.weight
        if place.variance is not None:
            alone = compose(field, widest, variables=variables, seed=seed, optimum=table.optimum)
            weight = math.sqrt(place.variance * part / alone.variance)
        terms.append(weight * field)
    passed_on = table.model_dump(include={"mean", "variance", "optimum"})
    return compose(terms, variables=variables, seed=seed, **passed_on)


def _one_shape(given: str | dict[str, Any]) -> ShapeLike:
    landscape = landscape_from_table(given)
    if not isinstance(landscape, Mapping):
        return landscape
    if list(landscape.values()) != [1]:
        raise RfcError(
            "a composed field has one shape, without a share: give each shape a field of its own, "
            "with a weight or a variance"
        )
    shape: ShapeLike = next(iter(landscape))
    return shape


def _subsets(place: _Placement, names: tuple[str, ...]) -> list[tuple[Any, float]]:
    """Each subset with its part of the variance: even among orders, then within an order."""
    if (place.variables is None) == (not place.order):
        raise RfcError("give each composed field either its variables or an order")
    if place.variables is not None:
        return [(place.variables, 1.0)]
    orders = sorted({whole_number("order", order, 1, len(names)) for order in place.order})
    counts = {order: math.comb(len(names), order) for order in orders}
    if sum(counts.values()) > MAX_SUBSETS:
        raise RfcError(f"order {place.order} gives over {MAX_SUBSETS:,} fields: use a lower one")
    return [(u, 1 / len(orders) / counts[q]) for q in orders for u in combinations(names, q)]
