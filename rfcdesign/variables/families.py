"""The named distributions. Each is saved as its name and parameters, and computed by SciPy.

The exception is the CDF, which a problem needs at every call. A family has a compiled `formula`
for it, or calls SciPy's special function directly.
"""

import math
from abc import abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, cast

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.variables.marginals import Formula, Marginal, off_infinite_ends


@dataclass(frozen=True)
class Family(Marginal):
    name: ClassVar[str]

    @property
    @abstractmethod
    def in_scipy(self) -> tuple[Any, ...]:
        """The name in `scipy.stats`, followed by the shapes, the location and the scale."""

    def _scipy(self, method: str, x: Floats) -> Floats:
        from scipy import stats

        name, *parameters = self.in_scipy
        with np.errstate(all="ignore"):
            return np.asarray(getattr(getattr(stats, name), method)(x, *parameters))

    @property
    def bounds(self) -> tuple[float, float]:
        given = vars(self)
        return given.get("low", given.get("shift", -math.inf)), given.get("high", math.inf)

    def cdf(self, x: Floats) -> Floats:
        from rfcdesign.variables.formulas import coordinates

        inside, formula = np.clip(x, *self.bounds, dtype=float), cast(Formula, self.formula)
        return coordinates(inside.ravel(), *formula.numbers).reshape(inside.shape)

    def ppf(self, u: Floats) -> Floats:
        return np.clip(self._scipy("ppf", off_infinite_ends(u, self.bounds)), *self.bounds)

    def pdf(self, x: Floats) -> Floats:
        return self._scipy("pdf", x)

    def saved(self) -> dict[str, Any]:
        finite = {key: value for key, value in asdict(self).items() if math.isfinite(value)}
        return {"distribution": self.name, **finite}

    def __str__(self) -> str:
        shown = [
            f"{key} {value:g}"
            for key, value in asdict(self).items()
            if math.isfinite(value) and (key, value) != ("shift", 0)
        ]
        return f"{self.name.replace('_', ' ')} ({', '.join(shown)})"


@dataclass(frozen=True)
class Normal(Family):
    name = "normal"
    mean: float
    sd: float

    in_scipy = property(lambda s: ("norm", s.mean, s.sd))
    formula = property(lambda s: Formula("normal", s.mean, s.sd, 0.0, 1.0))


@dataclass(frozen=True)
class LogNormal(Family):
    """The natural logarithm of `x - shift` is normal."""

    name = "lognormal"
    log_mean: float
    log_sd: float
    shift: float = 0.0

    in_scipy = property(lambda s: ("lognorm", s.log_sd, s.shift, np.exp(s.log_mean)))
    formula = property(lambda s: Formula("lognormal", s.shift, 1.0, s.log_mean, s.log_sd))


@dataclass(frozen=True)
class LogUniform(Family):
    name = "loguniform"
    low: float
    high: float

    in_scipy = property(lambda s: ("loguniform", s.low, s.high))
    formula = property(lambda s: Formula("loguniform", 0.0, s.low, math.log(s.high / s.low)))


@dataclass(frozen=True)
class Triangular(Family):
    name = "triangular"
    low: float
    mode: float
    high: float

    _peak = property(lambda s: (s.mode - s.low) / (s.high - s.low))
    in_scipy = property(lambda s: ("triang", s._peak, s.low, s.high - s.low))
    formula = property(lambda s: Formula("triangle", s.low, s.high - s.low, s._peak))


@dataclass(frozen=True)
class TruncatedNormal(Family):
    """`mean` and `sd` are those of the normal distribution before it is cut."""

    name = "truncated_normal"
    mean: float
    sd: float
    low: float = -math.inf
    high: float = math.inf

    _cuts = property(lambda s: [(end - s.mean) / s.sd for end in s.bounds])
    in_scipy = property(lambda s: ("truncnorm", *s._cuts, s.mean, s.sd))

    @property
    def formula(self) -> Formula:
        """An upper tail is mirrored into the lower one, where probabilities are precise."""
        sign = -1 if self.low > self.mean else 1
        start, end = (math.erfc(-sign * cut * math.sqrt(0.5)) / 2 for cut in self._cuts)
        return Formula("normal", self.mean, sign * self.sd, start, end - start)


@dataclass(frozen=True)
class Beta(Family):
    name = "beta"
    alpha: float
    beta: float
    low: float = 0.0
    high: float = 1.0

    in_scipy = property(lambda s: ("beta", s.alpha, s.beta, s.low, s.high - s.low))

    def cdf(self, x: Floats) -> Floats:
        from scipy.special import betainc

        t = np.minimum(np.maximum((x - self.low) / (self.high - self.low), 0.0), 1.0)
        return np.asarray(betainc(self.alpha, self.beta, t))


@dataclass(frozen=True)
class Gamma(Family):
    name = "gamma"
    shape: float
    scale: float
    shift: float = 0.0

    in_scipy = property(lambda s: ("gamma", s.shape, s.shift, s.scale))

    def cdf(self, x: Floats) -> Floats:
        from scipy.special import gammainc

        return np.asarray(gammainc(self.shape, np.maximum(x - self.shift, 0.0) / self.scale))


@dataclass(frozen=True)
class Exponential(Family):
    name = "exponential"
    scale: float
    shift: float = 0.0

    in_scipy = property(lambda s: ("expon", s.shift, s.scale))
    formula = property(lambda s: Formula("weibull", s.shift, s.scale, 1.0))


@dataclass(frozen=True)
class Weibull(Family):
    name = "weibull"
    shape: float
    scale: float
    shift: float = 0.0

    in_scipy = property(lambda s: ("weibull_min", s.shape, s.shift, s.scale))
    formula = property(lambda s: Formula("weibull", s.shift, s.scale, s.shape))


@dataclass(frozen=True)
class Gumbel(Family):
    """The distribution of maxima, with its long tail on the right."""

    name = "gumbel"
    location: float
    scale: float

    in_scipy = property(lambda s: ("gumbel_r", s.location, s.scale))
    formula = property(lambda s: Formula("gumbel", s.location, s.scale))


FAMILIES: dict[str, type[Family]] = {family.name: family for family in Family.__subclasses__()}
