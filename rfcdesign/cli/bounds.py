"""The `--bounds` option."""

from typing import Annotated, Any

import typer

from rfcdesign.core.errors import RfcError

Bounds = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=LOW:HIGH,...", help="Uniform inputs. The names may be left out."),
]


def parse_bounds(options: list[str], count: int | None) -> Any:
    """Bounds by name or by place. One pair without a name holds for all `count` variables."""
    from rfcdesign.variables.variables import checked_names, numbered

    names, pairs = [], []
    for entry in filter(str.strip, ",".join(options).split(",")):
        name, _, span = entry.rpartition("=")
        try:
            low, high = map(float, span.split(":"))
        except ValueError:
            raise RfcError(
                f"--bounds has {entry!r}: write NAME=LOW:HIGH or LOW:HIGH, as in a=0:1,b=-2.5:5"
            ) from None
        names.append(name.strip())
        pairs.append((low, high))
    if not any(names):
        return pairs * len(numbered(count)) if len(pairs) == 1 and count is not None else pairs
    if not all(names):
        raise RfcError("--bounds names only some of its variables: name all, or none")
    return dict(zip(checked_names(names), pairs, strict=True))
