"""The distributions of SciPy, chaospy, OpenTURNS and UQTestFuns, as marginals that can be saved."""

import math
import warnings
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.limits import MAX_LEVELS
from rfcdesign.variables import discrete, families
from rfcdesign.variables.marginals import Marginal, comes_from, uniform
from rfcdesign.variables.named import checked
from rfcdesign.variables.quantiles import tabulated

_SEVERAL = "the distribution is multivariate: give each variable its own, of one dimension"
_DEPENDENT = (
    "the distribution has dependent parts: give independent marginals with plain numbers as "
    "parameters, and the correlations of their normal scores as copula"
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


def chaospy_joint(joint: Any) -> tuple[list[Any], Floats | None]:
    """The marginals of a joint chaospy distribution, and the matrix of its Gaussian copula.

    chaospy has no public way to read the parameters of `MvNormal` and `Nataf`.
    """
    import chaospy

    if isinstance(joint, chaospy.Nataf):
        normal = joint._parameters["trans"]
        matrix = normal._permute.T @ normal._correlation @ normal._permute
        return chaospy_parts(joint._parameters["dist"]), matrix
    if isinstance(joint, chaospy.MvNormal) and isinstance(joint._parameters["mean"], np.ndarray):
        means, deviations = joint._parameters["mean"], np.sqrt(joint._covariance.diagonal())
        marginals = [
            checked(families.Normal, mean=float(mean), sd=float(sd))
            for mean, sd in zip(means, deviations, strict=True)
        ]
        return marginals, joint._covariance / np.outer(deviations, deviations)
    return chaospy_parts(joint), None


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


def openturns_parts(given: Any) -> list[tuple[str, Any]]:
    """The named marginals of an OpenTURNS distribution, which must be independent."""
    if not hasattr(given, "hasIndependentCopula"):
        raise RfcError(
            f"OpenTURNS' {type(given).__name__} is not a distribution: give one, such as "
            "a JointDistribution or the result of getDistribution()"
        )
    if not given.hasIndependentCopula():
        raise RfcError(_DEPENDENT)
    return [(name, given.getMarginal(axis)) for axis, name in enumerate(given.getDescription())]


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
        if comes_from("openturns", given):
            return _from_openturns(given)
    raise RfcError(
        f"{given!r:.60} is not a distribution: give (low, high), another library's distribution, "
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


def _is_built_into_scipy(family: Any) -> bool:
    """Whether `family` is one such as `stats.norm`, and not a user's class of the same name."""
    from scipy import stats

    generic = isinstance(family, stats.rv_continuous | stats.rv_discrete)
    return generic and type(family) is type(getattr(stats, family.name, None))


def _from_scipy(given: Any) -> Marginal:
    from scipy import stats

    kinds = {kind.__name__ for kind in type(getattr(given, "dist", given)).__mro__}
    if kinds & {"multi_rv_frozen", "multi_rv_generic"}:
        raise RfcError(_SEVERAL)
    if _is_built_into_scipy(given):
        raise RfcError(f"scipy.stats.{given.name} has no parameters yet: call it with them")
    if not hasattr(given, "support"):
        raise RfcError(f"a {type(given).__name__} has no quantile function: give a distribution")
    low, high = given.support()
    if np.ndim(low):
        raise RfcError(_SEVERAL)
    if not low < high:
        raise RfcError("SciPy finds the parameters invalid: check them, such as a scale above 0")
    if "rv_discrete" in kinds:
        return _from_rv_discrete(given)
    if "DiscreteDistribution" in kinds:
        values = _steps(low, high)
        return _levels(values, given.pmf(values))
    named: Marginal | None = None
    if isinstance(given, stats.Normal):
        named = checked(families.Normal, mean=float(given.mu), sd=float(given.sigma))
    elif isinstance(given, stats.Uniform):
        named = uniform(low, high)
    elif _is_built_into_scipy(getattr(given, "dist", None)):
        *shapes, loc, scale = map(float, _scipy_parameters(given))
        named = _standard(given.dist.name, shapes, loc, scale)
    ppf = given.icdf if hasattr(given, "icdf") else given.ppf
    return named or tabulated(given.cdf, ppf, (float(low), float(high)))


def _scipy_parameters(given: Any) -> list[Any]:
    """The shapes, the location and the scale of a frozen SciPy distribution."""
    keys = [*(given.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    values = {"loc": 0, "scale": 1} | dict(zip(keys, given.args, strict=False)) | given.kwds
    return [values[key] for key in keys]


def _from_rv_discrete(given: Any) -> Marginal:
    """SciPy's `pmf` is 0 unless a value matches to the last bit, so the shift is applied last."""
    frozen = given if hasattr(given, "dist") else given()
    *shapes, shift, _ = _scipy_parameters(frozen)
    family = frozen.dist
    if hasattr(family, "xk"):  # it was made by rv_discrete(values=...)
        return _levels(family.xk + shift, family.pk)
    values = _steps(*family.support(*shapes))
    return _levels(values + shift, family.pmf(values, *shapes))


def _steps(low: float, high: float) -> Floats:
    """The values from `low` to `high`, in steps of 1."""
    if not high - low < MAX_LEVELS:
        raise _too_many_levels(low, high)
    return np.arange(low, high + 0.5)


def _too_many_levels(low: float, high: float) -> RfcError:
    return RfcError(
        f"the discrete distribution runs from {low:g} to {high:g}, past the limit of "
        f"{MAX_LEVELS:,} levels: cut it to a finite range, or give a continuous one"
    )


def _levels(values: Floats, probabilities: Floats) -> Marginal:
    """The discrete distribution on those of the values that can occur."""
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


def _from_openturns(given: Any) -> Marginal:
    parts = openturns_parts(given)
    if len(parts) > 1:
        raise RfcError(f"{_SEVERAL}, or pass the joint distribution itself as the variables")
    distribution = parts[0][1]
    span = distribution.getRange()
    low = span.getLowerBound()[0] if span.getFiniteLowerBound()[0] else -math.inf
    high = span.getUpperBound()[0] if span.getFiniteUpperBound()[0] else math.inf
    if distribution.isDiscrete():
        if math.isinf(high - low):
            raise _too_many_levels(low, high)
        values = np.ravel(distribution.getSupport())
        return _levels(values, np.ravel(distribution.getProbabilities()))

    def cdf(x: Floats) -> Floats:
        return np.ravel(distribution.computeCDF(x[:, None]))

    def ppf(u: Floats) -> Floats:
        return np.ravel(distribution.computeQuantile(u))

    return _confirmed(_openturns_family(distribution), cdf, ppf, low, high)


def _openturns_family(distribution: Any) -> Marginal | None:
    match distribution.getImplementation().getClassName(), list(distribution.getParameter()):
        case "Uniform", [low, high]:
            return uniform(low, high)
        case "Normal", [mean, sd]:
            return checked(families.Normal, mean=mean, sd=sd)
        case "LogNormal", [log_mean, log_sd, shift]:
            return checked(families.LogNormal, log_mean=log_mean, log_sd=log_sd, shift=shift)
        case "LogUniform", [log_low, log_high]:
            return checked(families.LogUniform, low=math.exp(log_low), high=math.exp(log_high))
        case "Triangular", [low, mode, high]:
            return checked(families.Triangular, low=low, mode=mode, high=high)
        case "TruncatedNormal", [mean, sd, low, high]:
            return checked(families.TruncatedNormal, mean=mean, sd=sd, low=low, high=high)
        case "Beta", [alpha, beta, low, high]:
            return checked(families.Beta, alpha=alpha, beta=beta, low=low, high=high)
        case "Gamma", [shape, rate, shift]:
            return checked(families.Gamma, shape=shape, scale=1 / rate, shift=shift)
        case "Exponential", [rate, shift]:
            return checked(families.Exponential, scale=1 / rate, shift=shift)
        case "WeibullMin", [scale, shape, shift]:
            return checked(families.Weibull, shape=shape, scale=scale, shift=shift)
        case "Gumbel", [scale, location]:
            return checked(families.Gumbel, location=location, scale=scale)
    return None


def _from_chaospy(given: Any) -> Marginal:
    import chaospy

    if len(chaospy_parts(given)) > 1:
        raise RfcError(f"{_SEVERAL}, or pass the joint distribution itself as the variables")
    if isinstance(given, chaospy.J):
        return _from_chaospy(given[0])
    try:
        low, high = float(given.lower[0]), float(given.upper[0])
        if given.interpret_as_integer:  # its CDF rises evenly over a step of 1 about each level
            values = _steps(math.ceil(low), math.floor(high))
            return _levels(values, given.fwd(values + 0.5) - given.fwd(values - 0.5))
        if isinstance(given, chaospy.Trunc):
            return _from_trunc(given, low, high)
        return _confirmed(_chaospy_family(given, low, high), given.fwd, given.inv, low, high)
    except (AssertionError, AttributeError, chaospy.StochasticallyDependentError) as error:
        raise RfcError(f"chaospy cannot evaluate {given}: give a SciPy distribution") from error


def _chaospy_parameters(given: Any) -> dict[str, float]:
    """The numbers of a chaospy distribution, and of those that it shifts and scales."""
    entries = given.get_parameters(idx=0, cache={}, assert_numerical=False)
    inner = _chaospy_parameters(entries["dist"]) if "dist" in entries else {}
    outer = {key: value.item() for key, value in entries.items() if isinstance(value, np.ndarray)}
    return inner | outer | {"scale": outer.get("scale", 1.0) * inner.get("scale", 1.0)}


def _chaospy_family(given: Any, low: float, high: float) -> Marginal | None:
    name = type(given).__name__
    if name not in _CHAOSPY:
        return None
    parameters = _chaospy_parameters(given)
    if name == "TruncNormal":
        return checked(
            families.TruncatedNormal,
            mean=parameters["mu"],
            sd=parameters["sigma"],
            low=parameters["a"],
            high=parameters["b"],
        )
    if name == "LogUniform":  # its arguments are the logarithms of the bounds
        return checked(families.LogUniform, low=low, high=high) if low > 0 else None
    bounded = _CHAOSPY[name] in ("uniform", "triang", "beta")
    place = (low, high - low) if bounded else (parameters["shift"], parameters["scale"])
    shapes = [parameters[key] for key in "ab" if key in parameters and name != "Exponential"]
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
