"""Groups of variables, and `Indices` from rows of estimates."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes, group_axes, overlap
from rfcdesign.core.subsets import GroupsLike as GroupsLike
from rfcdesign.variables.variables import Variables

Groups = dict[str, Axes]


def as_groups(given: GroupsLike | None, variables: Variables) -> Groups:
    """Each group's columns; by default those of the SALib problem that gave the variables."""
    return dict(variables.groups) if given is None else group_axes(given, variables.columns)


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
        overlapping=overlap(groups.values()),
    )


def dependent_indices(
    names: Sequence[str], first: Floats, total: Floats, shapley: Floats
) -> Indices:
    """The indices of dependent inputs, from rows (n, 3) of estimate, low and high."""
    return Indices(
        names,
        {},
        first=first[:, 0],
        first_interval=first[:, 1:],
        total=total[:, 0],
        total_interval=total[:, 1:],
        shapley=shapley[:, 0],
        shapley_interval=shapley[:, 1:],
    )
