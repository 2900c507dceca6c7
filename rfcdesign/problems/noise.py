"""A problem or system with seeded noise on its values."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, one_of, unknown
from rfcdesign.problems.definition import JointDefinition
from rfcdesign.problems.points import PointsLike
from rfcdesign.problems.responses import ResponseFunction

if TYPE_CHECKING:
    from rfcdesign.problems.designed import DesignedFunction

NoiseLike = float | Mapping[str, float]

# Student's has 3 degrees of freedom. Cauchy's has no variance, so `sd` is its half-width.
_DRAWS: dict[str, Callable[[np.random.Generator, Any], Any]] = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "student": lambda rng, shape: rng.standard_t(3, shape) / 3**0.5,
    "cauchy": lambda rng, shape: rng.standard_cauchy(shape),
}


class Noisy(ResponseFunction):
    """A function with fresh, independent noise at every point that it is called on.

    The k-th point gets the same noise whether points come alone or in batches. A pickled copy
    goes on from where the original was. Get one from `Problem.noisy` or `System.noisy`.

    Attributes:
        exact: The problem or system without the noise.
        sd: The noise's standard deviation: a number, or one per response (m,).
        seed: Fixes the sequence of the noise.
        distribution: "normal", "student" or "cauchy".
    """

    def __init__(
        self, exact: "DesignedFunction", sd: float | Floats, seed: int, distribution: str
    ) -> None:
        self.exact = exact
        self.sd = sd
        self.seed = streams.checked_seed(seed)
        self.distribution = one_of("distribution of noise", distribution, list(_DRAWS))
        self._rng = streams.generator(self.seed, "noise")

    @property
    def joint(self) -> JointDefinition:
        return self.exact.joint

    @property
    def value_shape(self) -> tuple[int, ...]:
        return self.exact.value_shape

    def __call__(self, x: PointsLike) -> Any:
        """The values, with the next noise of the sequence.

        Args:
            x: One point (n,), or points (N, n).

        Returns:
            What `exact` returns, in the same shape.

        Examples:
            >>> import rfcdesign as rfc
            >>> rfc.design({"x1": 1}).noisy(0.1)([[0.5], [0.5]]).shape
            (2,)
        """
        values = self.exact(x)
        noisy = values + self.sd * _DRAWS[self.distribution](self._rng, np.shape(values))
        return noisy if np.ndim(values) else float(noisy)

    def reseeded(self, seed: int) -> "Noisy":
        """The same function at the start of another sequence of noise.

        Args:
            seed: The new seed.

        Returns:
            A new noisy function.

        Examples:
            >>> import rfcdesign as rfc
            >>> noisy = rfc.design({"x1": 1}).noisy(0.1)
            >>> noisy.reseeded(5)([0.5]) == noisy.reseeded(5)([0.5])
            True
        """
        return Noisy(self.exact, self.sd, seed, self.distribution)

    def __repr__(self) -> str:
        return f"Noisy({self.exact!r}, sd={self.sd}, {self.distribution})"


def _checked_sd(given: object) -> float:
    if (sd := finite_number("sd", given)) < 0:
        raise RfcError(f"sd is {given!r}: give 0 or more")
    return sd


def sd_per_response(given: NoiseLike, responses: tuple[str, ...]) -> Floats:
    """One number for all, or a mapping that leaves the others without noise."""
    if not isinstance(given, Mapping):
        return np.full(len(responses), _checked_sd(given))
    for name in given.keys() - set(responses):
        raise unknown("response", name, responses)
    return np.array([_checked_sd(given.get(name, 0.0)) for name in responses])
