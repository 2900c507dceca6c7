"""Function ids for the IOH tools, which merge all runs that have the same one."""

from collections.abc import Container

from rfcdesign.core import streams
from rfcdesign.core.errors import RfcError

# Above the ids of ioh's own functions, and within the 16 bits that iohinspector reads.
_IDS = range(2000, 2**16)


def function_id(name: str, variant: int | str, taken: Container[int] = ()) -> int:
    """The same id in every study. `variant` tells apart functions that have one name."""
    start = streams.derive(0, "ioh function", name, variant)
    for step in range(len(_IDS)):
        if (number := _IDS[(start + step) % len(_IDS)]) not in taken:
            return number
    raise RfcError(f"IOHprofiler logs hold at most {len(_IDS):,} functions: split the study")
