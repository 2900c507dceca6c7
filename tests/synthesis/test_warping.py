import numpy as np
import pytest
from scipy import stats

from rfcdesign.emulator.expansion import fit_expansion
from rfcdesign.synthesis.represent.series import Series
from rfcdesign.synthesis.represent.warping import Warp
from rfcdesign.variables.variables import as_variables

U = stats.qmc.Sobol(2, rng=0).random(2**14)
CATEGORIES = {
    "distribution": "categorical",
    "levels": list("abc"),
    "probabilities": [0.33, 0.35, 0.32],
}
WHOLE = {"distribution": "integer", "low": 1, "high": 6}


def fitted(inputs):
    variables = as_variables(inputs)
    x = variables.from_unit(U)
    fit = fit_expansion(variables, x[:128], (x[:, 0] * (1 + x[:, 1] ** 2) + x[:, 1])[:128])
    return fit, x, variables.coordinates(x)


# A normal input is no polynomial of its CDF value: the series misses 0.3% of its variance.
@pytest.mark.parametrize(("first", "error"), [((1, 2), 1e-9), (stats.norm(2, 1), 0.06)])
def test_the_series_is_the_fit(first, error):
    fit, x, u = fitted([first, (-1, 3)])
    assert np.std(Series.of(fit).values(u) - fit.predict(x)) < error * np.sqrt(fit.variance)


@pytest.mark.parametrize("first", [(1, 2), CATEGORIES, WHOLE])
def test_a_warped_series_is_the_series_at_the_warped_points(first):
    fit, _, u = fitted([first, (-1, 3)])
    series, moved = Series.of(fit), []
    for key in range(4):
        warp = Warp.draw(fit.variables, key, 0, 0.55, 0.4)
        warped, expected = warp.apply(series, 0), series.values(warp(u))
        np.testing.assert_allclose(warped.values(u), expected, atol=1e-9)
        assert (warped.mean, warped.variance) == pytest.approx(
            (expected.mean(), expected.var()), rel=2e-3
        )
        moved.append(not np.allclose(warp(u)[:, 0], u[:, 0]))
    assert any(moved)
