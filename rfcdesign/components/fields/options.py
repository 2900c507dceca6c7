"""How fields look, and drawing a field from those options."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rfcdesign.components.fields.field import SUMMED_CELLS, TABULATED_CELLS, Form, RandomField
from rfcdesign.components.fields.values import as_value_set
from rfcdesign.core import streams
from rfcdesign.core.errors import RfcError, finite_number, positive_number, whole_number
from rfcdesign.core.limits import MAX_EXPONENT, MAX_RESOLUTION
from rfcdesign.core.subsets import Axes, clean_name, label
from rfcdesign.variables.variables import Variables

# The mean of -log c is 0.987. Past this product of order and exponent, a typical value is below
# 1e-60 and all the variance sits where no sample or optimiser would ever look.
_MOST_DECAY = 140
_REDRAWS = 1000


@dataclass(frozen=True, kw_only=True)
class FieldOptions:
    """How the fields of a subset look. What is left out suits the subset's order q.

    resolution: cells per axis, or a mapping from variable to cells. Default 5, and 4 from q = 6.
    exponent: the window's power; 0 gives the discrete field. Default `min(1, 4 / q)`.
    pure: whether all the field's variance lies in its own subset. Default from q = 2.
    values: "uniform" (on [-1, 1]), "normal", a list of numbers, a mapping from number to
        probability, or a mapping such as `{"low": 0, "high": 1}`.
    shift: where the cell edges lie, in [0, 1), or a mapping from variable to that. Default random.
    layers: several resolutions, one field each, in place of `resolution`.
    layer_shares: the ratio of the layers' variances. Default equal.
    lattice: all such fields share each variable's shift, and the defaults of the highest order.
    """

    resolution: int | Mapping[str, int] | None = None
    exponent: float | None = None
    pure: bool | None = None
    values: Any = "uniform"
    shift: float | Mapping[str, float] | None = None
    layers: Sequence[int] = ()
    layer_shares: Sequence[float] = ()
    lattice: bool = False

    def __post_init__(self) -> None:
        for name in ("layers", "layer_shares"):
            if not isinstance(getattr(self, name), list | tuple | range | np.ndarray):
                raise RfcError(f"{name} is {getattr(self, name)!r}: give a list, one per layer")
        for name in ("pure", "lattice"):
            if not isinstance(getattr(self, name), bool | np.bool_ | None):
                raise RfcError(f"{name} is {getattr(self, name)!r}: give true or false")
        checked = {
            "resolution": _per_variable(self.resolution, _resolution),
            "exponent": None if self.exponent is None else _exponent(self.exponent),
            "values": as_value_set(self.values),
            "shift": _per_variable(self.shift, _shift),
            "layers": tuple(map(_resolution, self.layers)),
            "layer_shares": tuple(positive_number("a layer's share", s) for s in self.layer_shares),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if self.layers and self.resolution is not None:
            raise RfcError("both resolution and layers are given: keep one of them")
        if self.layer_shares and len(self.layer_shares) != len(self.layers):
            raise RfcError("layer_shares and layers differ in length: give one share per layer")


def _per_variable(given: Any, check: Any) -> Any:
    if isinstance(given, Mapping):
        return {clean_name(name): check(value) for name, value in given.items()}
    return None if given is None else check(given)


def _resolution(given: object) -> int:
    return whole_number("resolution", given, 2, MAX_RESOLUTION)


def _exponent(given: object) -> float:
    exponent = finite_number("exponent", given)
    if exponent and not 1e-6 <= exponent <= MAX_EXPONENT:
        raise RfcError(f"exponent is {given}: give 0, or a number from 1e-06 to {MAX_EXPONENT:g}")
    return exponent


def _shift(given: object) -> float:
    shift = finite_number("shift", given)
    if not 0 <= shift < 1:
        raise RfcError(f"shift is {given}: give a number from 0 up to, but not including, 1")
    return shift


@dataclass(frozen=True)
class Recipe:
    """One field of a subset, with all decided but the random draws."""

    axes: Axes
    subset: str  # for messages
    resolution: tuple[int, ...]
    exponent: float
    form: Form
    options: FieldOptions
    shift: tuple[float | None, ...]
    layer: int
    share: float  # of the subset's variance, relative to its other layers

    def draw(self, seed: int, lattice_seed: int) -> RandomField:
        """The field for this seed. A draw that leaves it without variance is redrawn."""
        for attempt in range(_REDRAWS):
            key = streams.derive(seed, "field", self.layer, attempt, *self.axes)
            drawn = streams.uniforms(streams.derive(key, "shift"), len(self.axes)).tolist()
            if self.options.lattice:
                keys = (streams.derive(lattice_seed, "lattice", axis) for axis in self.axes)
                drawn = [float(streams.uniforms(shared, 1)[0]) for shared in keys]
            shift = tuple(d if s is None else s for s, d in zip(self.shift, drawn, strict=True))
            field = RandomField(
                self.axes,
                self.resolution,
                shift,
                self.exponent,
                self.options.values,
                self.form,
                key,
            )
            if field.has_variance():
                return field
            if not self.options.values.variance:
                break
        raise RfcError(
            f"the values leave the field of {self.subset} without variance: "
            "give at least two different values, each with a fair probability"
        )


def recipes(
    options: FieldOptions, axes: Axes, variables: Variables, lattice_order: int = 0
) -> list[Recipe]:
    """The layers of a subset. On a shared lattice, defaults follow `lattice_order`."""
    names, order = variables.named(axes), len(axes)
    suited = max(order, lattice_order) if options.lattice else order
    exponent = min(1.0, 4 / suited) if options.exponent is None else options.exponent
    if exponent * order > _MOST_DECAY:
        raise RfcError(
            f"exponent {exponent:g} makes the field of {label(names)} vanish almost everywhere: "
            f"at order {order} use about {4 / order:.2g}, or leave exponent out"
        )
    pure = order > 1 if options.pure is None else options.pure
    shift = _along(names, options.shift, None)
    layers = []
    for layer, given in enumerate(options.layers or [options.resolution]):
        resolution = _along(names, given, 5 if suited < 6 else 4)
        form = _pure_form(resolution, label(names)) if pure else "raw"
        share = options.layer_shares[layer] if options.layer_shares else 1.0
        layers.append(
            Recipe(axes, label(names), resolution, exponent, form, options, shift, layer, share)
        )
    return layers


def _along(names: Sequence[str], given: Any, default: Any) -> tuple[Any, ...]:
    if isinstance(given, Mapping):
        return tuple(given.get(name, default) for name in names)
    return (default if given is None else given,) * len(names)


def _pure_form(resolution: tuple[int, ...], subset: str) -> Form:
    cells = math.prod(resolution)
    if cells > TABULATED_CELLS and all(r % 2 == 0 for r in resolution) and max(resolution) > 2:
        return "paired"
    if cells <= SUMMED_CELLS:
        return "centred"
    raise RfcError(
        f"the pure field of {subset} has too many cells to store, so they must come in pairs: "
        "give an even resolution of at least 4"
    )
