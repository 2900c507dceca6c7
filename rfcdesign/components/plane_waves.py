"""A component as a sum of plane waves of normal scores. Its conditional moments are then exact."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.copula import Copula


@dataclass(frozen=True, eq=False)
class PlaneWaves:
    """`Re sum_k coefficients[k] exp(i frequencies[k] . z)`, where z holds the scores of `axes`."""

    axes: Axes
    frequencies: Floats
    coefficients: Any

    def along(self, axes: Axes) -> Floats:
        """The frequencies (waves, len(axes)) along any axes. They are 0 along those it lacks."""
        return self.frequencies @ np.equal.outer(self.axes, axes)

    def phase_variances(self, copula: Copula) -> Floats:
        """The variance `w' R w` of each wave's phase."""
        return np.asarray(((self.frequencies @ copula.among(self.axes)) * self.frequencies).sum(1))

    def mean(self, copula: Copula) -> float:
        return float(self.coefficients.real @ np.exp(-self.phase_variances(copula) / 2))
