import json
import math
import pickle

import chaospy as cp
import numpy as np
import pytest
from scipy import stats

from rfcdesign.core.errors import RfcError
from rfcdesign.variables.forms import as_marginal

U = np.r_[1e-9, 1e-4, np.linspace(0.003, 0.997, 200), 1 - 1e-4]

NAMED = [
    ("uniform", {"low": -1, "high": 3}, stats.uniform(-1, 4)),
    ("normal", {"mean": 3, "sd": 2}, stats.norm(3, scale=2)),
    ("lognormal", {"log_mean": 1, "log_sd": 0.5}, stats.lognorm(0.5, scale=math.e)),
    ("loguniform", {"low": 0.01, "high": 30}, stats.loguniform(0.01, 30)),
    ("triangular", {"low": 1, "mode": 2, "high": 5}, stats.triang(0.25, 1, 4)),
    ("triangular", {"low": 1, "mode": 1, "high": 5}, stats.triang(0, 1, 4)),
    ("triangular", {"low": 1, "mode": 5, "high": 5}, stats.triang(c=1, loc=1, scale=4)),
    ("truncated_normal", {"mean": 1, "sd": 2, "low": 0, "high": 5}, stats.truncnorm(-0.5, 2, 1, 2)),
    ("truncated_normal", {"mean": 0, "sd": 1, "low": 9}, stats.truncnorm(9, np.inf)),
    ("truncated_normal", {"mean": 0, "sd": 1, "low": -1}, stats.truncnorm(-1, np.inf)),
    ("truncated_normal", {"mean": 0, "sd": 1, "high": 1}, stats.truncnorm(-np.inf, 1)),
    ("beta", {"alpha": 2, "beta": 0.7, "low": 1, "high": 3}, stats.beta(2, 0.7, 1, 2)),
    ("gamma", {"shape": 2.5, "scale": 3, "shift": 1}, stats.gamma(2.5, 1, 3)),
    ("exponential", {"scale": 3}, stats.expon(scale=3)),
    ("weibull", {"shape": 1.5, "scale": 3}, stats.weibull_min(1.5, scale=3)),
    ("gumbel", {"location": 10, "scale": 3}, stats.gumbel_r(10, 3)),
]


def assert_survives_saving(marginal):
    loaded = as_marginal("x", json.loads(json.dumps(marginal.saved(), allow_nan=False)))
    x = marginal.ppf(U)
    for copy in (loaded, pickle.loads(pickle.dumps(marginal))):
        assert copy == marginal
        assert np.array_equal(copy.ppf(U), x)
        assert np.array_equal(copy.cdf(x), marginal.cdf(x))


@pytest.mark.parametrize(("name", "parameters", "twin"), NAMED)
def test_named_families_agree_with_scipy(name, parameters, twin):
    marginal = as_marginal("x", {"distribution": name, **parameters})
    x = twin.ppf(U)
    assert marginal.bounds == pytest.approx(twin.support())
    assert marginal.ppf(U) == pytest.approx(x, rel=1e-7)
    assert marginal.cdf(x) == pytest.approx(U, abs=1e-10)
    assert marginal.pdf(x) == pytest.approx(twin.pdf(x), rel=1e-7)
    assert np.isfinite(marginal.ppf(np.array([0.0, 1.0]))).all()
    assert marginal.cdf(np.array(marginal.bounds)) == pytest.approx([0, 1])
    assert str(marginal).startswith(name.replace("_", " "))
    assert as_marginal("x", twin).saved() == pytest.approx(marginal.saved())
    assert_survives_saving(marginal)


@pytest.mark.parametrize(
    ("given", "name", "twin"),
    [
        (stats.Normal(mu=1, sigma=2), "normal", stats.norm(1, 2)),
        (stats.Uniform(a=1, b=3), "uniform", stats.uniform(1, 2)),
        (cp.Uniform(100, 101), "uniform", stats.uniform(100, 1)),
        (cp.Normal(1, 2), "normal", stats.norm(1, 2)),
        (cp.J(cp.Normal(1, 2)), "normal", stats.norm(1, 2)),
        (cp.LogNormal(1, 0.5, shift=2), "lognormal", stats.lognorm(0.5, 2, math.e)),
        (cp.LogUniform(1, 2), "loguniform", stats.loguniform(math.e, math.e**2)),
        (cp.Triangle(1, 2, 5), "triangular", stats.triang(0.25, 1, 4)),
        (cp.TruncNormal(0, 5, 1, 2), "truncated_normal", stats.truncnorm(-0.5, 2, 1, 2)),
        (cp.Trunc(cp.Normal(0, 1), -1, 1), "truncated_normal", stats.truncnorm(-1, 1)),
        (cp.Trunc(cp.Normal(0, 1), upper=1), "truncated_normal", stats.truncnorm(-np.inf, 1)),
        (cp.Beta(2, 3, 1, 4), "beta", stats.beta(2, 3, 1, 3)),
        (cp.Gamma(2, 3), "gamma", stats.gamma(2, scale=3)),
        (cp.Exponential(2), "exponential", stats.expon(scale=2)),
        (cp.Weibull(2, 3, 1), "weibull", stats.weibull_min(2, 1, 3)),
        (cp.LogWeibull(2, 3), "gumbel", stats.gumbel_r(3, 2)),
    ],
)
def test_other_libraries_families_are_saved_by_name(given, name, twin):
    marginal = as_marginal("x", given)
    assert marginal.saved()["distribution"] == name
    assert marginal.bounds == pytest.approx(twin.support())
    assert marginal.cdf(twin.ppf(U)) == pytest.approx(U, abs=1e-9)


HISTOGRAM = stats.rv_histogram(([1, 0, 3], [0, 1, 2, 4]), density=False)


@pytest.mark.parametrize(
    ("given", "twin"),
    [
        (stats.t(3), stats.t(3)),
        (stats.cauchy(), stats.cauchy()),
        (stats.chi2(1), stats.chi2(1)),
        (stats.arcsine(), stats.arcsine()),
        (stats.pareto(2), stats.pareto(2)),
        (stats.laplace(1e6, 0.01), stats.laplace(1e6, 0.01)),
        (HISTOGRAM, HISTOGRAM),
        (2 * stats.Normal() + 1, stats.norm(1, 2)),
        (stats.Mixture([stats.Uniform(a=0, b=1), stats.Uniform(a=1, b=2)]), stats.uniform(0, 2)),
        (cp.Logistic(), stats.logistic()),
        (cp.Uniform(0, 2) + 1, stats.uniform(1, 2)),
        (cp.Trunc(cp.Exponential(), 1, 3), stats.truncexpon(2, 1)),
    ],
)
def test_anything_else_becomes_an_accurate_table(given, twin):
    marginal = as_marginal("x", given)
    assert marginal.saved()["distribution"] == "quantile_table"
    assert marginal.cdf(twin.ppf(U)) == pytest.approx(U, abs=1e-6)
    assert twin.cdf(marginal.ppf(U)) == pytest.approx(U, abs=1e-6)
    assert marginal.pdf(twin.ppf(U[2:-1])) == pytest.approx(twin.pdf(twin.ppf(U[2:-1])), rel=0.05)
    assert np.isfinite(marginal.ppf(np.array([0.0, 1.0]))).all()
    assert "median" in str(marginal)
    assert_survives_saving(marginal)


def test_a_tables_tails_are_exponential_and_consistent():
    saved = {"distribution": "quantile table", "probabilities": [0.25, 0.75], "values": [-1, 1]}
    marginal = as_marginal("x", saved)
    x = marginal.ppf(U)
    assert marginal.bounds == (-math.inf, math.inf)
    assert marginal.cdf(np.array([-3.0, 2.0])) == pytest.approx(
        [0.25 * math.exp(-2), 1 - 0.25 * math.exp(-1)]
    )
    assert marginal.cdf(x) == pytest.approx(U)
    slope = (marginal.cdf(x + 1e-6) - marginal.cdf(x - 1e-6)) / 2e-6
    assert marginal.pdf(x) == pytest.approx(slope, rel=1e-5)


def test_names_and_keys_may_be_in_any_case():
    given = {"Distribution": "Log-Normal", "Log Mean": 0, "LOG_SD": 1}
    assert str(as_marginal("x", given)) == "lognormal (log_mean 0, log_sd 1)"
    assert as_marginal("x", {"Low": 1, "High": 2}).bounds == (1, 2)


class Atom(stats.rv_continuous):
    def _cdf(self, x):
        return 0.999 * x + 0.001 * (x > 0.305)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((1, 1), "low below high"),
        ((0, math.inf), "finite number"),
        ((0, 1, 2), "not a pair"),
        ("normal", "not a distribution"),
        ({"mean": 0, "sd": 1}, "not named"),
        ({"distribution": "normla"}, "did you mean 'normal'"),
        ({"distribution": "os.system"}, "unknown distribution"),
        ({"distribution": "normal", "mean": 0}, "sd is missing"),
        ({"distribution": "normal", "mean": 0, "sd": 1, "SD": 2}, "twice"),
        ({"distribution": "normal", "mean": 0, "std": 1}, "did you mean 'sd'"),
        ({"distribution": "normal", "mean": 0, "sd": 0}, "sd is 0"),
        ({"distribution": "normal", "mean": 1e20, "sd": 1}, "too narrow"),
        ({"distribution": "lognormal", "mean": 1, "sd": 1}, "takes log_mean, log_sd"),
        ({"distribution": "loguniform", "low": 0, "high": 1}, "above 0"),
        ({"distribution": "triangular", "low": 0, "mode": 2, "high": 1}, "mode is 2"),
        ({"distribution": "quantile_table", "probabilities": [0, 1], "values": [1, 1]}, "repeat"),
        ({"distribution": "quantile_table", "probabilities": [1, 0], "values": [0, 1]}, "order"),
        (stats.norm, "no parameters"),
        (stats.norm(0, -1), "invalid"),
        (stats.poisson(3), "cut it to a finite range"),
        (stats.norm([0, 1]), "multivariate"),
        (stats.multivariate_normal([0, 0]), "multivariate"),
        (Atom(a=0, b=1)(), "jumps"),
        (cp.Iid(cp.Uniform(), 2), "multivariate"),
        (cp.Normal(cp.Uniform(), 1), "dependent"),
        (2 * cp.Trunc(cp.Normal(), -1, 1), "no quantile table"),
    ],
)
def test_refusals_name_the_variable_and_the_cause(given, message):
    with pytest.raises(RfcError, match=f"variable 'load'.*{message}"):
        as_marginal("load", given)


@pytest.mark.parametrize("given", [(1e15, 1e15 + 1), stats.norm(1e12, 1)])
def test_an_input_that_doubles_cannot_resolve_is_refused(given):
    with pytest.raises(RfcError, match="subtract that offset"):
        as_marginal("x", given)
