"""SciPy's, chaospy's and UQTestFuns' distributions, turned into marginals that can be saved."""

import math
import warnings
from typing import Any

import numpy as np

from rfcdesign.core.errors import RfcError
from rfcdesign.core.limits import MAX_LEVELS
from rfcdesign.variables import discrete, families
from rfcdesign.variables.marginals import Marginal, comes_from, uniform
from rfcdesign.variables.named import checked
from rfcdesign.variables.quantiles import tabulated

_SEVERAL = "the distribution is multivariate: give each variable its own, of one dimension"
_DEPENDENT = (
    "the distribution has dependent parts, for which Sobol indices are not defined: "
    "give independent marginals with plain numbers as parameters"
)
# SciPy's names for chaospy's families.
_CHAOSPY = {
    "Beta": "beta",
    "Exponential": "expon",
    "Gamma": "gamma",
    "LogNormal": "lognorm",
    "LogUniform": "loguniform",
    "LogWeibull": "gumbel_r",
    "Normal": "norm",
    "PERT": "beta",
    "Triangle": "triang",
    "TruncNormal": "truncnorm",
    "Uniform": "uniform",
    "Weibull": "weibull_min",
}


def chaospy_parts(joint: Any) -> list[Any]:
    """The marginals of a joint chaospy distribution, which must be independent."""
    if joint.stochastic_dependent:
        raise RfcError(_DEPENDENT)
    return [joint] if len(joint) == 1 else [joint[i] for i in range(len(joint))]


def uqtestfuns_parts(given: Any) -> list[tuple[str, Any]]:
    """The named marginals of a UQTestFuns function or of its `prob_input`."""
    inputs = getattr(given, "prob_input", given)
    if getattr(inputs, "copulas", None) is not None:
        raise RfcError(_DEPENDENT)
    marginals = enumerate(getattr(inputs, "marginals", [inputs]), 1)
    return [(marginal.name or f"x{i}", marginal) for i, marginal in marginals]


def from_library(given: Any) -> Marginal:
    """A named family where `given` is one, and otherwise a quantile table."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # about far tails; the table checks its own accuracy
        if comes_from("chaospy", given):
            return _from_chaospy(given)
        if comes_from("scipy.stats", given):
            return _from_scipy(given)
        if comes_from("uqtestfuns", given):
            return _from_uqtestfuns(given)
    raise RfcError(
        f"{given!r:.60} is not a distribution: give (low, high), a SciPy or chaospy distribution, "
        "or a mapping such as {'distribution': 'normal', 'mean': 0, 'sd': 1}"
    )


def _standard(name: str, shapes: list[float], loc: float, scale: float) -> Marginal | None:
    """The family that SciPy calls `name`, with SciPy's parameters; None if there is none."""
    match name, shapes:
        case "uniform", []:
            return uniform(loc, loc + scale)
        case "norm", []:
            return checked(families.Normal, mean=loc, sd=scale)
        case "lognorm", [s]:
            return checked(families.LogNormal, log_mean=math.log(scale), log_sd=s, shift=loc)
        case "loguniform" | "reciprocal", [a, b] if loc == 0:
            return checked(families.LogUniform, low=a * scale, high=b * scale)
        case "triang", [c]:
            return checked(families.Triangular, low=loc, mode=loc + c * scale, high=loc + scale)
        case "truncnorm", [a, b]:
            low, high = loc + a * scale, loc + b * scale
            return checked(families.TruncatedNormal, mean=loc, sd=scale, low=low, high=high)
        case "beta", [a, b]:
            return checked(families.Beta, alpha=a, beta=b, low=loc, high=loc + scale)
        case "gamma", [a]:
            return checked(families.Gamma, shape=a, scale=scale, shift=loc)
        case "expon", []:
            return checked(families.Exponential, scale=scale, shift=loc)
        case "weibull_min", [c]:
            return checked(families.Weibull, shape=c, scale=scale, shift=loc)
        case "gumbel_r", []:
            return checked(families.Gumbel, location=loc, scale=scale)
    return None


def _is_scipys_own(family: Any) -> bool:
    """Whether `family` is one such as `stats.norm`, and not a user's class of the same name."""
    from scipy import stats

    generic = isinstance(family, stats.rv_continuous | stats.rv_discrete)
    return generic and type(family) is type(getattr(stats, family.name, None))


def _from_scipy(given: Any) -> Marginal:
    from scipy import stats

    kinds = {kind.__name__ for kind in type(getattr(given, "dist", given)).__mro__}
    if kinds & {"multi_rv_frozen", "multi_rv_generic"}:
        raise RfcError(_SEVERAL)
    if _is_scipys_own(given):
        raise RfcError(f"scipy.stats.{given.name} has no parameters yet: call it with them")
    if not hasattr(given, "support"):
        raise RfcError(f"a {type(given).__name__} has no quantile function: give a distribution")
    low, high = given.support()
    if np.ndim(low):
        raise RfcError(_SEVERAL)
    if not low < high:
        raise RfcError("SciPy finds the parameters invalid: check them, such as a scale above 0")
    if kinds & {"rv_discrete", "DiscreteDistribution"}:
        listed = getattr(getattr(given, "dist", given), "xk", None)  # of rv_discrete(values=)
        return _levels(given.pmf, low, high, None if listed is None else listed - listed[0] + low)
    named: Marginal | None = None
    if isinstance(given, stats.Normal):
        named = checked(families.Normal, mean=float(given.mu), sd=float(given.sigma))
    elif isinstance(given, stats.Uniform):
        named = uniform(low, high)
    elif _is_scipys_own(getattr(given, "dist", None)):
        keys = [*(given.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
        values = {"loc": 0, "scale": 1} | dict(zip(keys, given.args, strict=False)) | given.kwds
        *shapes, loc, scale = (float(values[key]) for key in keys)
        named = _standard(given.dist.name, shapes, loc, scale)
    ppf = given.icdf if hasattr(given, "icdf") else given.ppf
    return named or tabulated(given.cdf, ppf, (float(low), float(high)))


def _levels(mass: Any, low: float, high: float, values: Any = None) -> Marginal:
    """A discrete distribution on `values`, by default the steps of 1 from `low` to `high`."""
    if values is None and not high - low < MAX_LEVELS:
        raise RfcError(
            f"the discrete distribution runs from {low:g} to {high:g}, past the limit of "
            f"{MAX_LEVELS:,} levels: cut it to a finite range, or give a continuous one"
        )
    values = np.arange(low, high + 0.5) if values is None else values
    probabilities = mass(values)
    possible = probabilities > 0
    return discrete.numeric(values[possible], probabilities[possible])


def _confirmed(guess: Marginal | None, cdf: Any, ppf: Any, low: float, high: float) -> Marginal:
    """The named family if it has this CDF, and otherwise a table of the CDF."""
    levels = np.linspace(0.05, 0.95, 7)
    if guess and np.allclose(cdf(guess.ppf(levels)), levels, rtol=0, atol=1e-8):
        return guess
    return tabulated(cdf, ppf, (low, high))


def _from_uqtestfuns(given: Any) -> Marginal:
    guess: Marginal | None = None
    match given.distribution, np.asarray(given.parameters, dtype=float).tolist():
        case "uniform", [low, high]:
            guess = uniform(low, high)
        case "normal", [mean, sd]:
            guess = checked(families.Normal, mean=mean, sd=sd)
        case "lognormal", [mean, sd]:
            guess = checked(families.LogNormal, log_mean=mean, log_sd=sd)
        case "trunc-normal", [mean, sd, low, high]:
            guess = checked(families.TruncatedNormal, mean=mean, sd=sd, low=low, high=high)
        case "triangular", [low, high, mode]:
            guess = checked(families.Triangular, low=low, mode=mode, high=high)
        case "beta", [alpha, beta, low, high]:
            guess = checked(families.Beta, alpha=alpha, beta=beta, low=low, high=high)
        case "gumbel", [location, scale]:
            guess = checked(families.Gumbel, location=location, scale=scale)
        case "exponential", [rate]:
            guess = checked(families.Exponential, scale=1 / rate)
    return _confirmed(guess, given.cdf, given.icdf, float(given.lower), float(given.upper))


def _from_chaospy(given: Any) -> Marginal:
    import chaospy

    if len(chaospy_parts(given)) > 1:
        raise RfcError(f"{_SEVERAL}, or pass the joint distribution itself as the variables")
    if isinstance(given, chaospy.J):
        return _from_chaospy(given[0])
    try:
        low, high = float(given.lower[0]), float(given.upper[0])
        if given.interpret_as_integer:  # its CDF rises evenly over a step of 1 about each level
            ends = math.ceil(low), math.floor(high)
            return _levels(lambda x: given.fwd(x + 0.5) - given.fwd(x - 0.5), *ends)
        if isinstance(given, chaospy.Trunc):
            return _from_trunc(given, low, high)
        return _confirmed(_chaospy_family(given, low, high), given.fwd, given.inv, low, high)
    except (AssertionError, AttributeError, chaospy.StochasticallyDependentError) as error:
        raise RfcError(f"chaospy cannot evaluate {given}: give a SciPy distribution") from error


def _parameters(given: Any) -> dict[str, float]:
    """The numbers of a chaospy distribution, and of those that it shifts and scales."""
    found = given.get_parameters(idx=0, cache={}, assert_numerical=False)
    inner = _parameters(found["dist"]) if "dist" in found else {}
    own = {key: value.item() for key, value in found.items() if isinstance(value, np.ndarray)}
    return inner | own | {"scale": own.get("scale", 1.0) * inner.get("scale", 1.0)}


def _chaospy_family(given: Any, low: float, high: float) -> Marginal | None:
    name = type(given).__name__
    if name not in _CHAOSPY:
        return None
    p = _parameters(given)
    if name == "TruncNormal":
        return checked(
            families.TruncatedNormal, mean=p["mu"], sd=p["sigma"], low=p["a"], high=p["b"]
        )
    if name == "LogUniform":  # its arguments are the logarithms of the bounds
        return checked(families.LogUniform, low=low, high=high) if low > 0 else None
    bounded = _CHAOSPY[name] in ("uniform", "triang", "beta")
    place = (low, high - low) if bounded else (p["shift"], p["scale"])
    shapes = [p[key] for key in "ab" if key in p and name != "Exponential"]
    return _standard(_CHAOSPY[name], shapes, *place)


def _from_trunc(given: Any, low: float, high: float) -> Marginal:
    """chaospy scales the CDF wrongly when both sides are cut, so it is scaled again here."""
    top = float(given.fwd(np.nextafter(high, low)))
    x = given.inv(top * np.array([0.2, 0.5, 0.8]))
    bend, slope, _ = np.polyfit(x - x[1], np.log(given.pdf(x)), 2)
    guess: Marginal = uniform(low, high)
    if bend * (x[2] - x[0]) ** 2 < -1e-6:  # the logarithm of a normal density is a parabola
        mean, sd = x[1] - slope / bend / 2, math.sqrt(-0.5 / bend)
        ends = {"low": low, "high": high}
        cut = {key: end for key, end in ends.items() if abs(end - mean) < 8 * sd}
        guess = checked(families.TruncatedNormal, mean=mean, sd=sd, **cut)
    return _confirmed(guess, lambda x: given.fwd(x) / top, lambda u: given.inv(u * top), low, high)
