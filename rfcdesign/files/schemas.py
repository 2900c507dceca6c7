"""Validation of specs and saved files with Pydantic, with its errors put in one line."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from rfcdesign.core.errors import RfcError, unknown


def folded(table: Mapping[Any, Any]) -> dict[str, Any]:
    """The table with its keys in lower case."""
    lower: dict[str, Any] = {}
    for key, value in table.items():
        if str(key).casefold() in lower:
            raise RfcError(f"the key {key!r} is given twice: remove one")
        lower[str(key).casefold()] = value
    return lower


class Schema(BaseModel):
    """A table of a user's file. Keys may be in any letter case; an unknown one is refused."""

    model_config = ConfigDict(frozen=True, strict=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        for key in data:
            if str(key).casefold() not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return folded(data)


_Model = TypeVar("_Model", bound=BaseModel)


def validated(model: type[_Model], data: object, source: str) -> _Model:
    """`data` as a `model`, or an `RfcError` that names `source` and the first faulty key."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        if fault["type"] == "value_error":
            detail = f"{f'in {place}, ' if place else ''}{fault['ctx']['error']}"
        elif fault["type"] == "missing":
            detail = f"{place} is missing: add it"
        else:
            rule = fault["msg"][0].lower() + fault["msg"][1:]
            detail = f"{place or 'the content'} is {fault['input']!r:.60}: {rule}"
        raise RfcError(f"{source}: {detail}") from None
