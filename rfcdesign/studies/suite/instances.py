"""The standard problems, each addressed by its class, dimension and instance."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias, overload

from rfcdesign.core import streams
from rfcdesign.core.errors import RfcError, UnreachableTarget, as_list, one_of, whole_number
from rfcdesign.files.access import PathLike
from rfcdesign.problems.export.source import export_all
from rfcdesign.problems.problem import Problem
from rfcdesign.problems.systems.system import System
from rfcdesign.studies.suite.classes import CLASSES, DEFAULT_CLASSES, VERSION

Member: TypeAlias = Problem | System

MAX_DIMENSION = 1000
MAX_INSTANCE = 1_000_000

_FEATURES = tuple(dict.fromkeys(entry.feature for entry in CLASSES.values()))
_BUDGET = 10**11  # far more than any class needs


@dataclass(frozen=True)
class Suite(Sequence[Member]):
    """Every instance of each class in turn. A problem is made when it is asked for.

    Get one from `suite`, and use it as a list of problems.

    Attributes:
        version: The version of the suite. Within one, no problem changes.
        dimension: The number of variables.
        instances: The numbers of the instances.
        classes: The names of the classes.
    """

    version: ClassVar[int] = VERSION

    dimension: int
    instances: Sequence[int]
    classes: tuple[str, ...]

    @property
    def descriptions(self) -> dict[str, str]:
        """What each class is."""
        return {name: CLASSES[name].description for name in self.classes}

    def problem(self, name: str, instance: int = 1) -> Member:
        """Any class and instance at this dimension, with its certified optimum stored.

        Args:
            name: The name of a class.
            instance: Its number, from 1.

        Returns:
            The problem, or for a "constrained" or "bi-objective" class the system.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.suite(3).problem("chain", 2).optimum().certified
            True
        """
        entry = CLASSES[one_of("class of the suite", name, list(CLASSES))]
        instance = whole_number("instance", instance, 1, MAX_INSTANCE)
        seed = streams.derive(instance, "suite", name, self.dimension)
        try:
            made = entry.make(self.dimension, seed)
        except UnreachableTarget as error:  # whose remedies are not the caller's to choose
            raise UnreachableTarget(
                f"{name} has no instance {instance} at dimension {self.dimension}, since no draw "
                "fits the class: use fewer variables, or leave this class or instance out"
            ) from error
        address = {"suite_class": name, "suite_version": VERSION, "instance": instance}
        provenance = {**made.definition.provenance, **address, "dimension": self.dimension}
        if len(made.responses) == 1:  # a system has its optimum from the choice of its limits
            made = made.with_optimum(_BUDGET)
            if not made.optimum().certified:
                raise ArithmeticError(
                    f"instance {instance} of {name} is not certified: report this"
                )
        return made.with_provenance(provenance)

    def export(self, folder: PathLike, language: str = "c") -> None:
        """Write each problem as a source file, such as `thin_rotated_d10_i1.c` for instance 1.

        Args:
            folder: A new or empty folder. It is filled whole or not at all.
            language: "c", "matlab" (which Octave also runs) or "python". See `Problem.export`.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.suite(3, classes="overlap").export("overlap", "matlab")
        """
        named = (
            (f"{name.replace('-', '_')}_d{self.dimension}_i{k}", self.problem(name, k))
            for name in self.classes
            for k in self.instances
        )
        export_all(named, folder, language)

    def __len__(self) -> int:
        return len(self.classes) * len(self.instances)

    @overload
    def __getitem__(self, place: int) -> Member: ...
    @overload
    def __getitem__(self, place: slice) -> list[Member]: ...
    def __getitem__(self, place: int | slice) -> Member | list[Member]:
        if isinstance(place, str):
            raise RfcError(f"a suite is indexed by position: use suite.problem({place!r})")
        if isinstance(place, slice):
            return [self[k] for k in range(len(self))[place]]
        if not -len(self) <= place < len(self):
            raise IndexError(f"the suite has {len(self):,} problems, so no position {place}")
        row, column = divmod(range(len(self))[place], len(self.instances))
        return self.problem(self.classes[row], self.instances[column])

    def __iter__(self) -> Iterator[Member]:
        return (self.problem(name, k) for name in self.classes for k in self.instances)


def suite(
    dimension: int,
    instances: int | Iterable[int] = 1,
    *,
    classes: str | Iterable[str] | None = None,
) -> Suite:
    """The standard problems on [0, 1]^dimension, with mean 0, variance 1 and certified optima.

    Args:
        dimension: The number of variables, from 2 to 1000.
        instances: A count, for the instances 1 to that, or their numbers.
        classes: Names of classes or of features, such as "chain" or "deception". The default
            is all that have one objective, no constraint, and continuous variables. Others, such
            as those of "mixed-integer", come only by name. Their variables have their own ranges.

    Returns:
        A sequence of problems: every instance of each class in turn.

    Examples:
        >>> import rfcdesign as rfc
        >>> problems = rfc.suite(5, instances=3, classes=["additive", "chain"])
        >>> len(problems), problems[0].dimension
        (6, 5)
    """
    dimension = whole_number("dimension", dimension, 2, MAX_DIMENSION)
    numbers: Sequence[int]
    if isinstance(instances, Iterable) and not isinstance(instances, str):
        checked = (whole_number("an instance", k, 1, MAX_INSTANCE) for k in instances)
        numbers = tuple(dict.fromkeys(checked))
    else:
        numbers = range(1, whole_number("instances", instances, 1, MAX_INSTANCE) + 1)
    chosen: dict[str, None] = {}
    for name in as_list(DEFAULT_CLASSES if classes is None else classes):
        one_of("class of the suite", name, [*CLASSES, *_FEATURES])
        chosen |= {
            entry.name: None for entry in CLASSES.values() if name in (entry.name, entry.feature)
        }
    if not (numbers and chosen):
        raise RfcError(f"{'classes' if numbers else 'instances'} is empty: give at least one")
    return Suite(dimension, numbers, tuple(chosen))
