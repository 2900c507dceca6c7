"""Which shapes a target gets, and how each subset's share is divided among them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields as dataclass_fields
from dataclasses import replace
from typing import Any

from rfcdesign.components.fields.rugged import FieldsLike, Rugged
from rfcdesign.components.registry import SHAPES
from rfcdesign.components.shape import Recipe, Shape
from rfcdesign.core.errors import RfcError, abridged, finite_number, one_of, unknown
from rfcdesign.core.limits import MAX_STORED_CELLS, MAX_SUBSET_ENTRIES
from rfcdesign.core.subsets import Axes
from rfcdesign.files.schemas import folded
from rfcdesign.variables.variables import Variables

ShapeLike = str | Shape
LandscapeLike = ShapeLike | Mapping[Any, float]  # a shape, or shapes with their shares
Landscape = list[tuple[Shape, float]]

_FILLED = 1e-12  # of a subset's share: what a rigid shape leaves by rounding alone


def as_shape(given: ShapeLike, fields: FieldsLike = None) -> Shape:
    """A shape, or the one of this name. `fields` are the options of the rugged shape."""
    if isinstance(given, Shape):
        return given
    name = one_of("shape", given.casefold() if isinstance(given, str) else given, list(SHAPES))
    return Rugged(fields) if name == Rugged.name else SHAPES[name]()


def as_landscape(given: LandscapeLike, fields: FieldsLike = None) -> Landscape:
    """The shapes with their shares, a rigid one first."""
    listed = given.items() if isinstance(given, Mapping) else [(given, 1.0)]
    shapes = [
        (as_shape(shape, fields), finite_number("a shape's share", part)) for shape, part in listed
    ]
    total = math.fsum(share for _, share in shapes)
    if abs(total - 1) > 1e-6 or min(share for _, share in shapes) < 0:
        shown = abridged([f"{shape.name} {share:g}" for shape, share in shapes])
        raise RfcError(
            f"the shapes' shares ({shown}) sum to {total:g}: give numbers from 0 up that sum to 1"
        )
    if sum(shape.rigid for shape, _ in shapes) > 1:
        raise RfcError("the landscape has two funnels, whose sum is another funnel: keep one")
    if fields is not None and not any(isinstance(shape, Rugged) for shape, _ in shapes):
        raise RfcError(
            "fields describes rugged fields, and the landscape has none: leave fields out, or "
            "give 'rugged' a share"
        )
    kept = [(shape, share / total) for shape, share in shapes if share]
    return sorted(kept, key=lambda pair: _rank(*pair))


def _rank(shape: Shape, share: float) -> tuple[bool, str, float, str]:
    """An order that does not depend on how the user listed the shapes."""
    return not shape.rigid, shape.name, share, repr(shape)


def landscape_from_table(given: str | Mapping[str, Any]) -> LandscapeLike:
    """A spec's `landscape`: a name, or per name a share or a table of options with its `share`."""
    if isinstance(given, str):
        return given
    shapes: dict[ShapeLike, Any] = {}
    for name, entry in folded(given).items():
        kind = SHAPES[one_of("shape", name, list(SHAPES))]
        keys = [] if kind is Rugged else [option.name for option in dataclass_fields(kind)]  # type: ignore[arg-type]
        for table in entry if isinstance(entry, list) else [entry]:
            options = folded(table) if isinstance(table, Mapping) else {"share": table}
            share = options.pop("share", 1.0)
            for key in options.keys() - keys:
                where = ", whose options go under [fields]" if kind is Rugged else ""
                raise unknown(f"key of the shape {name}{where},", key, ["share", *keys])
            shapes[kind(**options) if options else name] = share
    return shapes


def plan_recipes(
    landscape: Landscape,
    shares: Mapping[Axes, float],
    variables: Variables,
    seed: int,
    private_seed: int | None = None,
) -> list[Recipe]:
    """A rigid shape takes what it can hold. The others divide the rest of every subset alike.

    Rugged fields take `seed`, by which responses share their cells. The other shapes take
    `private_seed` if there is one.
    """
    recipes: list[Recipe] = []
    left = dict(shares)
    flexible = math.fsum(part for shape, part in landscape if not shape.rigid)
    for rank, (shape, part) in enumerate(landscape):
        key = seed if private_seed is None or isinstance(shape, Rugged) else private_seed
        if shape.rigid:
            planned = shape.recipes(left, part, variables, key)
            for recipe in planned:
                rest = left[recipe.axes] - recipe.share
                left[recipe.axes] = rest if rest > _FILLED * shares[recipe.axes] else 0.0
        else:
            placed = shape.beside(known_coordinates(recipes))
            planned = placed.recipes(left, part / flexible, variables, key)
        recipes += [replace(recipe, rank=rank) for recipe in planned] if rank else planned
    check_size(recipes)
    return recipes


def known_coordinates(recipes: Iterable[Recipe]) -> dict[int, float]:
    """Where the recipes are least, along the axes for which any knows that. The first counts."""
    coordinates: dict[int, float] = {}
    for recipe in recipes:
        for axis, u in (recipe.minimum or {}).items():
            coordinates.setdefault(axis, u)
    return coordinates


def check_size(recipes: Iterable[Recipe]) -> None:
    """Refuse recipes whose components would be too large together."""
    cells = entries = 0
    for recipe in recipes:
        cells, entries = cells + recipe.stored, entries + len(recipe.axes)
        if cells > MAX_STORED_CELLS or entries > MAX_SUBSET_ENTRIES:
            raise RfcError(
                f"the components would hold more than {MAX_STORED_CELLS:,} numbers or "
                f"{MAX_SUBSET_ENTRIES:,} axes: use a lower resolution, a longer length, or fewer "
                "layers or subsets"
            )
