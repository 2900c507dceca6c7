"""SciPy's and chaospy's distributions, turned into marginals that can be saved."""

import math
import warnings
from typing import Any

import numpy as np

from rfcdesign.core.errors import RfcError
from rfcdesign.variables import families
from rfcdesign.variables.marginals import Marginal, Uniform, comes_from, uniform
from rfcdesign.variables.named import checked
from rfcdesign.variables.quantiles import tabulated

_DISCRETE = "the distribution is discrete: give a continuous one, and round inside your function"
_SEVERAL = "the distribution is multivariate: give each variable its own, of one dimension"
_DEPENDENT = (
    "the distribution has dependent parts, for which Sobol indices are not defined: "
    "give independent marginals with plain numbers as parameters"
)


def chaospy_parts(joint: Any) -> list[Any]:
    """The marginals of a joint chaospy distribution, which must be independent."""
    if joint.stochastic_dependent:
        raise RfcError(_DEPENDENT)
    return [joint] if len(joint) == 1 else [joint[i] for i in range(len(joint))]


def from_library(given: Any) -> Marginal:
    """A named family where `given` is one, and otherwise a quantile table."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # about far tails; the table checks its own accuracy
        if comes_from("chaospy", given):
            return _from_chaospy(given)
        if comes_from("scipy.stats", given):
            return _from_scipy(given)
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

    continuous = isinstance(family, stats.rv_continuous)
    return continuous and type(family) is type(getattr(stats, family.name, None))


def _from_scipy(given: Any) -> Marginal:
    from scipy import stats

    kinds = {kind.__name__ for kind in type(getattr(given, "dist", given)).__mro__}
    if kinds & {"rv_discrete", "DiscreteDistribution"}:
        raise RfcError(_DISCRETE)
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


def _from_chaospy(given: Any) -> Marginal:
    import chaospy

    if len(chaospy_parts(given)) > 1:
        raise RfcError(f"{_SEVERAL}, or pass the joint distribution itself as the variables")
    if given.interpret_as_integer:
        raise RfcError(_DISCRETE)
    if isinstance(given, chaospy.J):
        return _from_chaospy(given[0])
    try:
        if isinstance(given, chaospy.Trunc):
            return _truncated(given)
        bounds = float(given.lower[0]), float(given.upper[0])
        levels = np.linspace(0.05, 0.95, 7)
        named = _recognised(given)
        if named and np.allclose(given.fwd(named.ppf(levels)), levels, rtol=0, atol=1e-8):
            return named
        return tabulated(given.fwd, given.inv, bounds)
    except (AssertionError, AttributeError, chaospy.StochasticallyDependentError) as error:
        raise RfcError(f"chaospy cannot evaluate {given}: give a SciPy distribution") from error


def _recognised(given: Any) -> Marginal | None:
    """The family that a chaospy distribution seems to be. Its parameters have no public names."""
    try:
        inner, outer = (
            {key: np.asarray(value, dtype=float).item() for key, value in part._parameters.items()}
            for part in (given._dist, given)
        )
    except (AttributeError, TypeError, ValueError):
        return None
    low, high = float(given.lower[0]), float(given.upper[0])
    shapes, loc, scale = list(inner.values()), outer.get("shift", 0.0), outer.get("scale", 1.0)
    match type(given).__name__, shapes:
        case "Uniform", _:
            return uniform(low, high)
        case "Triangle", [_]:
            return _standard("triang", shapes, low, high - low)
        case "Beta" | "PERT", [a, b]:
            return checked(families.Beta, alpha=a, beta=b, low=low, high=high)
        case "LogUniform", _ if loc == 0:  # its arguments are the logarithms of the bounds
            return checked(families.LogUniform, low=low, high=high)
        case "LogNormal", [_, median]:
            sigma = float(given._dist._dist._parameters["a"][0])
            return _standard("lognorm", [sigma], loc, median * scale)
        case "TruncNormal", [a, b, mu, sigma]:
            return checked(families.TruncatedNormal, mean=mu, sd=sigma, low=a, high=b)
        case "Normal", _:
            return _standard("norm", [], loc, scale)
        case "Exponential", _:
            return _standard("expon", [], loc, scale)
        case "Gamma", _:
            return _standard("gamma", shapes, loc, scale)
        case "Weibull", _:
            return _standard("weibull_min", shapes, loc, scale)
        case "LogWeibull", _:
            return _standard("gumbel_r", [], loc, scale)
    return None


def _truncated(given: Any) -> Marginal:
    """Cut the inner distribution here: chaospy's own CDF is wrong when both sides are cut."""
    inner = _from_chaospy(given._dist)
    low, high = inner.bounds
    if given.lower[0] > given._dist.lower[0]:
        low = float(given.lower[0])
    if given.upper[0] < given._dist.upper[0]:
        high = float(given.upper[0])
    if isinstance(inner, Uniform):
        return uniform(low, high)
    if isinstance(inner, families.Normal):
        return checked(families.TruncatedNormal, mean=inner.mean, sd=inner.sd, low=low, high=high)
    start, end = inner.cdf(np.array([low, high]))
    return tabulated(
        lambda x: (inner.cdf(x) - start) / (end - start),
        lambda u: inner.ppf(start + u * (end - start)),
        (low, high),
    )
