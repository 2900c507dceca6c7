"""Other libraries' distributions keep every level and their CDF."""

import numpy as np
import openturns as ot
import pytest
from scipy import stats

import rfcdesign as rfc
from rfcdesign.variables.variables import as_variables

LISTED = stats.rv_discrete(values=([-0.3, 0.1, 0.5], [0.495, 0.01, 0.495]))


@pytest.mark.parametrize(
    ("given", "levels", "probabilities"),
    [
        (LISTED, [-0.3, 0.1, 0.5], [0.495, 0.01, 0.495]),
        (LISTED(loc=0.7), [0.4, 0.8, 1.2], [0.495, 0.01, 0.495]),
        (stats.randint(0, 5, loc=0.1), [0.1, 1.1, 2.1, 3.1, 4.1], [0.2] * 5),
        (stats.binom(2, p=0.5, loc=0.3), [0.3, 1.3, 2.3], [0.25, 0.5, 0.25]),
        (ot.Binomial(2, 0.5), [0, 1, 2], [0.25, 0.5, 0.25]),
    ],
)
def test_every_level_is_kept(given, levels, probabilities):
    (marginal,) = as_variables([given]).marginals
    assert marginal.values == pytest.approx(levels, abs=1e-15)
    assert marginal.probabilities == pytest.approx(probabilities)


@pytest.mark.parametrize(
    ("values", "expected"),
    [([2, 4, 8], False), ([0, 1, 3], False), ([0.5, 1.5], False), ([-1, 0, 1], True)],
)
def test_integrality_promises_every_whole_number_between_the_bounds(values, expected):
    variables = as_variables([{"distribution": "discrete", "values": values}])
    assert variables.integrality.tolist() == [expected]
    assert repr(variables.decode(0, map(float, values))) == repr(values)


@pytest.mark.parametrize(
    ("given", "family"),
    [
        (ot.Uniform(1, 3), "uniform"),
        (ot.Normal(1, 2), "normal"),
        (ot.LogNormal(1, 0.5, 2), "lognormal"),
        (ot.LogUniform(0, 1), "loguniform"),
        (ot.Triangular(0, 1, 3), "triangular"),
        (ot.TruncatedNormal(0, 1, -1, 2), "truncated_normal"),
        (ot.Beta(2, 3, 1, 4), "beta"),
        (ot.Gamma(2, 3, 1), "gamma"),
        (ot.Exponential(2, 1), "exponential"),
        (ot.WeibullMin(2, 3, 1), "weibull"),
        (ot.Gumbel(2, 3), "gumbel"),
        (ot.LogNormalMuSigma(3, 1).getDistribution(), "lognormal"),
        (ot.ParametrizedDistribution(ot.LogNormalMuSigma(3, 1)), "quantile_table"),
        (ot.Logistic(1, 2), "quantile_table"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_distribution_of_openturns_keeps_its_cdf(given, family):
    (marginal,) = as_variables({"load": given}).marginals
    levels = np.linspace(0.001, 0.999, 50)
    assert marginal.saved()["distribution"] == family
    assert marginal.cdf(np.ravel(given.computeQuantile(levels))) == pytest.approx(levels, abs=1e-6)


def test_a_joint_distribution_of_openturns_brings_its_names():
    joint = ot.JointDistribution([ot.Uniform(1, 3), ot.Exponential(2)])
    joint.setDescription(["gap", "load"])
    problem = rfc.design({"gap": 0.5, "gap,load": 0.5}, variables=joint)
    assert (problem.names, problem.bounds.tolist()) == (("gap", "load"), [[1, 3], [0, np.inf]])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (ot.Normal([0, 0], ot.CovarianceMatrix([[1, 0.5], [0.5, 1]])), "dependent"),
        ({"a": ot.Normal(2)}, "multivariate"),
        ([ot.Poisson(3)], "finite range"),
        ([ot.Mixture([ot.Normal(), ot.Dirac(1.0)])], "no quantile table"),
        (ot.LogNormalMuSigma(3, 1), "getDistribution"),
    ],
)
def test_what_openturns_cannot_give_is_refused_briefly(given, message):
    with pytest.raises(rfc.RfcError, match=message) as refusal:
        as_variables(given)
    assert len(str(refusal.value)) < 250
