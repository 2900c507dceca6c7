"""The user's choices of how rugged fields look."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from rfcdesign.components.fields.values import ValueSet, as_value_set
from rfcdesign.core.errors import RfcError, finite_number, positive_number, unknown, whole_number
from rfcdesign.core.limits import MAX_EXPONENT, MAX_RESOLUTION
from rfcdesign.core.subsets import clean_name

ValuesLike = str | Sequence[float] | Mapping[Any, Any] | ValueSet


@dataclass(frozen=True, kw_only=True)
class FieldOptions:
    """How rugged fields look. What is left out suits the order q of a field's subset.

    Args:
        resolution: Cells per axis, or a mapping from variable to cells. Default 5, and 4 from
            q = 6. A variable with no more levels than that, and a categorical one, has a cell
            for each level.
        exponent: The power of the window; 0 gives plateaus. Default `min(1, 4 / q)`.
        pure: Whether all of a field's variance lies in its own subset. Default from q = 2.
        values: The set of the cells' values: "uniform" (on [-1, 1]), "normal", a list of numbers,
            a mapping from number to probability, or a mapping such as `{"low": 0, "high": 1}`.
        shift: Where the edges of even cells lie, in [0, 1), or a mapping from variable to that.
            By default the cells are uneven, and lie at random.
        layers: Several resolutions, with one field each, in place of `resolution`.
        layer_shares: The ratio of the layers' variances. Default equal.
        lattice: Whether fields share each variable's cells, and the defaults of the highest order.

    Examples:
        >>> import rfcdesign as rfc
        >>> plateaus = rfc.FieldOptions(resolution=3, exponent=0)
        >>> problem = rfc.design({"x1": 0.5, "x1,x2": 0.5}, fields=plateaus)
        >>> problem.gradient([0.3, 0.6]).tolist()
        [0.0, 0.0]
    """

    resolution: int | Mapping[str, int] | None = None
    exponent: float | None = None
    pure: bool | None = None
    values: ValuesLike = "uniform"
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

    def check_names(self, names: Iterable[str]) -> None:
        """Refuse a resolution or shift that is given for a variable not among `names`."""
        for per_variable in (self.resolution, self.shift):
            if isinstance(per_variable, Mapping):
                for name in sorted(per_variable.keys() - set(names)):
                    raise unknown("variable in the field options", name, names)


OPTION_NAMES = tuple(option.name for option in fields(FieldOptions))


def options_from(keywords: Mapping[str, Any]) -> FieldOptions:
    """`FieldOptions(**keywords)`, with the likely spelling of an unknown keyword."""
    for name in keywords:
        if name not in OPTION_NAMES:
            raise unknown("field option", name, OPTION_NAMES)
    return FieldOptions(**keywords)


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
