import numpy as np
import pytest
from scipy.spatial.distance import cdist

from rfcdesign.synthesis.represent.roughness import correlation


def process(length, nugget, seed):
    rng = np.random.default_rng(seed)
    u = rng.random((250, 2))
    kernel = np.exp(-cdist(u, u, "sqeuclidean") / (2 * length**2))
    covariance = (1 - nugget) * kernel + (nugget + 1e-8) * np.eye(len(u))
    return u, np.linalg.cholesky(covariance) @ rng.standard_normal(len(u))


@pytest.mark.parametrize(("length", "nugget"), [(0.05, 0), (0.2, 0), (0.1, 0.5)])
def test_a_known_process_is_recognised(length, nugget):
    found = correlation(*process(length, nugget, 0))
    assert abs(np.log(found[0] / length)) < np.log(1.6)  # one step of the lengths that are tried
    assert found[1] == pytest.approx(nugget, abs=0.25)


def test_independent_residuals_show_no_correlation():
    assert [correlation(*process(0.1, 1, seed)) for seed in range(5)] == [None] * 5
