"""The named distributions. Each is saved as its name and parameters."""

import math
from abc import abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import special

from rfcdesign.core.arrays import Floats
from rfcdesign.variables.marginals import Marginal, off_infinite_ends

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


@dataclass(frozen=True)
class Family(Marginal):
    """A distribution given by formulas, which need only hold inside the bounds."""

    name: ClassVar[str]

    @abstractmethod
    def _cdf(self, x: Floats) -> Any: ...

    @abstractmethod
    def _ppf(self, u: Floats) -> Any: ...

    @abstractmethod
    def _pdf(self, x: Floats) -> Any: ...

    @property
    def bounds(self) -> tuple[float, float]:
        given = vars(self)
        return given.get("low", given.get("shift", -math.inf)), given.get("high", math.inf)

    def cdf(self, x: Floats) -> Floats:
        low, high = self.bounds
        with np.errstate(all="ignore"):  # on one point, np.clip would take most of the time
            u = self._cdf(np.minimum(np.maximum(x, low), high))
            return np.asarray(np.minimum(np.maximum(u, 0.0), 1.0))

    def ppf(self, u: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(np.clip(self._ppf(off_infinite_ends(u, self.bounds)), *self.bounds))

    def pdf(self, x: Floats) -> Floats:
        low, high = self.bounds
        with np.errstate(all="ignore"):
            return np.where((x < low) | (x > high) | np.isinf(x), 0.0, self._pdf(x))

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

    def _cdf(self, x: Floats) -> Any:
        return special.ndtr((x - self.mean) / self.sd)

    def _ppf(self, u: Floats) -> Any:
        return self.mean + self.sd * special.ndtri(u)

    def _pdf(self, x: Floats) -> Any:
        return np.exp(-(((x - self.mean) / self.sd) ** 2) / 2 - _LOG_ROOT_TWO_PI) / self.sd


@dataclass(frozen=True)
class LogNormal(Family):
    """The natural logarithm of `x - shift` is normal."""

    name = "lognormal"
    log_mean: float
    log_sd: float
    shift: float = 0.0

    def _cdf(self, x: Floats) -> Any:
        return Normal(self.log_mean, self.log_sd).cdf(np.log(x - self.shift))

    def _ppf(self, u: Floats) -> Any:
        return self.shift + np.exp(self.log_mean + self.log_sd * special.ndtri(u))

    def _pdf(self, x: Floats) -> Any:
        t = x - self.shift
        return np.where(t == 0, 0.0, Normal(self.log_mean, self.log_sd).pdf(np.log(t)) / t)


@dataclass(frozen=True)
class LogUniform(Family):
    name = "loguniform"
    low: float
    high: float

    def _cdf(self, x: Floats) -> Any:
        return np.log(x / self.low) / np.log(self.high / self.low)

    def _ppf(self, u: Floats) -> Any:
        return self.low * (self.high / self.low) ** u

    def _pdf(self, x: Floats) -> Any:
        return 1 / (x * np.log(self.high / self.low))


@dataclass(frozen=True)
class Triangular(Family):
    name = "triangular"
    low: float
    mode: float
    high: float

    def _sides(self, x: Floats) -> tuple[Any, Floats, Floats]:
        """Whether `x` is on the rising side, and its distance to that side's end and its height."""
        rising = (x < self.mode) | (self.mode == self.high)
        distance = np.where(rising, x - self.low, self.high - x)
        side = np.where(rising, self.mode - self.low, self.high - self.mode)
        return rising, distance, 2 * distance / side / (self.high - self.low)

    def _cdf(self, x: Floats) -> Any:
        rising, distance, height = self._sides(x)
        return np.where(rising, distance * height / 2, 1 - distance * height / 2)

    def _ppf(self, u: Floats) -> Any:
        width = self.high - self.low
        peak = (self.mode - self.low) / width
        falling = self.high - width * np.sqrt((1 - u) * (1 - peak))
        return np.where(u < peak, self.low + width * np.sqrt(u * peak), falling)

    def _pdf(self, x: Floats) -> Any:
        return self._sides(x)[2]


@dataclass(frozen=True)
class TruncatedNormal(Family):
    """`mean` and `sd` are those of the normal distribution before it is cut."""

    name = "truncated_normal"
    mean: float
    sd: float
    low: float = -math.inf
    high: float = math.inf

    def _cut(self) -> tuple[float, float, float]:
        """The scale, and the probabilities at the bounds, mirrored into the precise lower tail."""
        scale = -self.sd if self.low > self.mean else self.sd
        start, end = special.ndtr((np.array(self.bounds) - self.mean) / scale)
        return scale, start, end

    def _cdf(self, x: Floats) -> Any:
        scale, start, end = self._cut()
        return (special.ndtr((x - self.mean) / scale) - start) / (end - start)

    def _ppf(self, u: Floats) -> Any:
        scale, start, end = self._cut()
        mixed = np.minimum(start * (1 - u) + end * u, np.nextafter(1, 0))
        return self.mean + scale * special.ndtri(mixed)

    def _pdf(self, x: Floats) -> Any:
        _, start, end = self._cut()
        return Normal(self.mean, self.sd).pdf(x) / abs(end - start)


@dataclass(frozen=True)
class Beta(Family):
    name = "beta"
    alpha: float
    beta: float
    low: float = 0.0
    high: float = 1.0

    def _cdf(self, x: Floats) -> Any:
        return special.betainc(self.alpha, self.beta, (x - self.low) / (self.high - self.low))

    def _ppf(self, u: Floats) -> Any:
        return self.low + (self.high - self.low) * special.betaincinv(self.alpha, self.beta, u)

    def _pdf(self, x: Floats) -> Any:
        t = (x - self.low) / (self.high - self.low)
        log = special.xlogy(self.alpha - 1, t) + special.xlog1py(self.beta - 1, -t)
        return np.exp(log - special.betaln(self.alpha, self.beta)) / (self.high - self.low)


@dataclass(frozen=True)
class Gamma(Family):
    name = "gamma"
    shape: float
    scale: float
    shift: float = 0.0

    def _cdf(self, x: Floats) -> Any:
        return special.gammainc(self.shape, (x - self.shift) / self.scale)

    def _ppf(self, u: Floats) -> Any:
        return self.shift + self.scale * special.gammaincinv(self.shape, u)

    def _pdf(self, x: Floats) -> Any:
        t = (x - self.shift) / self.scale
        log = special.xlogy(self.shape - 1, t) - t - special.gammaln(self.shape)
        return np.exp(log) / self.scale


@dataclass(frozen=True)
class Exponential(Family):
    name = "exponential"
    scale: float
    shift: float = 0.0

    def _cdf(self, x: Floats) -> Any:
        return -np.expm1((self.shift - x) / self.scale)

    def _ppf(self, u: Floats) -> Any:
        return self.shift - self.scale * np.log1p(-u)

    def _pdf(self, x: Floats) -> Any:
        return np.exp((self.shift - x) / self.scale) / self.scale


@dataclass(frozen=True)
class Weibull(Family):
    name = "weibull"
    shape: float
    scale: float
    shift: float = 0.0

    def _cdf(self, x: Floats) -> Any:
        return -np.expm1(-(((x - self.shift) / self.scale) ** self.shape))

    def _ppf(self, u: Floats) -> Any:
        return self.shift + self.scale * (-np.log1p(-u)) ** (1 / self.shape)

    def _pdf(self, x: Floats) -> Any:
        t = (x - self.shift) / self.scale
        return self.shape / self.scale * np.exp(special.xlogy(self.shape - 1, t) - t**self.shape)


@dataclass(frozen=True)
class Gumbel(Family):
    """The distribution of maxima, with its long tail on the right."""

    name = "gumbel"
    location: float
    scale: float

    def _cdf(self, x: Floats) -> Any:
        return np.exp(-np.exp((self.location - x) / self.scale))

    def _ppf(self, u: Floats) -> Any:
        return self.location - self.scale * np.log(-np.log(u))

    def _pdf(self, x: Floats) -> Any:
        t = (self.location - x) / self.scale
        return np.exp(t - np.exp(t)) / self.scale


FAMILIES: dict[str, type[Family]] = {family.name: family for family in Family.__subclasses__()}
