import numpy as np
import pytest
from scipy import stats

from rfcdesign.sensitivity.chaos.expansion import fit_expansion
from rfcdesign.synthesis.represent.warping import Trend
from rfcdesign.variables.variables import as_variables

U = stats.qmc.Sobol(2, rng=0).random(2**14)


def trend(inputs):
    variables = as_variables(inputs)
    x = variables.from_unit(U[:128])
    return Trend(fit_expansion(variables, x, x[:, 0] * (1 + x[:, 1] ** 2) + x[:, 1]))


def values(polynomials):
    return np.array([p.values(U[:, p.axes]) for p in polynomials])


# A normal input is no polynomial of its CDF value: the series misses 0.2% of its variance.
@pytest.mark.parametrize(("first", "error"), [((1, 2), 1e-9), (stats.norm(2, 1), 0.06)])
def test_the_unbent_trend_is_the_fit(first, error):
    smooth = trend([first, (-1, 3)])
    fit = smooth.expansion
    expected = (fit.predict(fit.variables.from_unit(U)) - fit.mean) / np.sqrt(fit.variance)
    assert np.std(values(smooth.fitted).sum(axis=0) - expected) < error


def test_a_variant_keeps_each_subsets_variance():
    smooth = trend([(1, 2), (-1, 3)])
    for key in range(3):
        variant = smooth.variant(key)
        shares = np.diag([smooth.shares[p.axes] for p in variant])
        np.testing.assert_allclose(np.cov(values(variant)), shares, atol=1e-3)
