"""Groups of variables, and their first-order and total indices."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes, Subset, clean_name
from rfcdesign.variables.variables import Variables

GroupsLike = Mapping[str, Subset]
Groups = dict[str, Axes]


def as_groups(given: GroupsLike | None, variables: Variables) -> Groups:
    """Each group's columns. Groups may overlap, and need not hold every variable."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise RfcError(
            f"groups is {given!r:.60}: give each group's name with its variables, "
            "as in {'shape': ['a', 'b'], 'load': ['c']}"
        )
    groups = {clean_name(name): variables.axes(members) for name, members in given.items()}
    if len(groups) < len(given):
        raise RfcError("two groups differ only in spaces or accents: give each its own name")
    return groups


def group_indices(groups: Groups, first: ArrayLike, total: ArrayLike) -> Indices:
    """Estimates as `Report.groups` holds them, from rows (groups, 3) of estimate, low and high.

    A group's first-order index is the share of the subsets within it, and its total index the
    share of the subsets that meet it.
    """
    first, total = np.asarray(first), np.asarray(total)
    return Indices(
        tuple(groups),
        {(place,): share for place, share in enumerate(first[:, 0])},
        complete=False,
        intervals={(place,): (low, high) for place, (low, high) in enumerate(first[:, 1:])},
        total=total[:, 0],
        total_interval=total[:, 1:],
    )
