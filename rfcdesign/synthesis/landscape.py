"""Which fields a target gets."""

from collections.abc import Iterable, Mapping
from dataclasses import fields as dataclass_fields
from typing import Any

from rfcdesign.components.fields.field import stored_cells
from rfcdesign.components.fields.options import FieldOptions, Recipe, recipes
from rfcdesign.core.errors import RfcError, unknown
from rfcdesign.core.limits import MAX_STORED_CELLS, MAX_SUBSET_ENTRIES
from rfcdesign.core.subsets import Axes, label
from rfcdesign.variables.variables import Variables

OTHERS = "*"
OPTION_NAMES = tuple(option.name for option in dataclass_fields(FieldOptions))


def options_from(keywords: Mapping[str, Any]) -> FieldOptions:
    """`FieldOptions(**keywords)`, with the likely spelling of an unknown keyword."""
    for name in keywords:
        if name not in OPTION_NAMES:
            raise unknown("field option", name, OPTION_NAMES)
    return FieldOptions(**keywords)


def laid_out(given: Any, subsets: Iterable[Axes], variables: Variables) -> list[Recipe]:
    """The recipes for all `subsets`, from what `design` takes as `fields`."""
    given = given if isinstance(given, Mapping) else {OTHERS: given or FieldOptions()}
    for options in given.values():
        if not isinstance(options, FieldOptions):
            raise RfcError(
                f"fields holds {options!r:.60}: give FieldOptions(...), or a mapping from subset "
                "to FieldOptions"
            )
        check_names(options, variables.names)
    chosen = dict.fromkeys(subsets, given.get(OTHERS, FieldOptions()))
    seen = set()
    for subset, options in given.items():
        if subset != OTHERS:
            axes = variables.axes(subset)
            name = label(variables.named(axes))
            if axes not in chosen:
                raise RfcError(f"fields names {name}, which has no share in the target: remove it")
            if axes in seen:
                raise RfcError(f"fields names the subset {name} twice: keep one")
            check_names(options, variables.named(axes))
            seen.add(axes)
            chosen[axes] = options
    highest = max((len(axes) for axes, options in chosen.items() if options.lattice), default=0)
    return within_limits(
        r for axes, o in chosen.items() for r in recipes(o, axes, variables, highest)
    )


def check_names(options: FieldOptions, names: Iterable[str]) -> None:
    """Refuse a resolution or shift that is given for a variable not among `names`."""
    for per_variable in (options.resolution, options.shift):
        if isinstance(per_variable, Mapping):
            for name in sorted(per_variable.keys() - set(names)):
                raise unknown("variable in the field options", name, names)


def within_limits(planned: Iterable[Recipe]) -> list[Recipe]:
    """The recipes, refused as soon as their fields would be too large together."""
    kept, cells, entries = [], 0, 0
    for recipe in planned:
        kept.append(recipe)
        cells += stored_cells(recipe.form, recipe.resolution)
        entries += len(recipe.axes)
        if cells > MAX_STORED_CELLS or entries > MAX_SUBSET_ENTRIES:
            raise RfcError(
                f"the fields would hold more than {MAX_STORED_CELLS:,} cells or "
                f"{MAX_SUBSET_ENTRIES:,} axes: use a lower resolution, or fewer layers or subsets"
            )
    return kept
