import numpy as np
import pytest
from scipy.optimize import minimize

import rfcdesign as rfc
from rfcdesign.components.fields.rugged import Rugged
from rfcdesign.synthesis.moments.exact import Moments, exact_moments
from rfcdesign.synthesis.weights import solve_weights
from rfcdesign.variables.variables import as_variables
from tests.twins import ISHIGAMI


def raw_fields(target):
    variables = as_variables(target.names)
    shares = target.on(variables.columns)
    recipes = Rugged(rfc.FieldOptions(pure=False)).recipes(shares, 1, variables, 0)
    return shares, exact_moments([recipe.draw(0) for recipe in recipes])[0]


def errors(moments, shares, weights):
    variances, _ = moments.combined(weights)
    total = sum(variances.values())
    return np.array([v / total - shares.get(axes, 0) for axes, v in variances.items()])


def test_cross_covariances_meet_what_variances_alone_miss():
    shares, moments = raw_fields(rfc.Target.by_order(5, [0.2] * 5))
    naive = np.sqrt(np.array([*shares.values()]) / moments.variances(31))
    solved = solve_weights(moments, shares, [*shares], [1] * 31)
    assert np.abs(errors(moments, shares, naive)).max() > 0.08
    assert np.abs(errors(moments, shares, solved)).max() < 0.005


@pytest.mark.parametrize("copies", [1, 200])
def test_the_solve_finds_what_a_general_constrained_solver_finds(copies):
    """Copies of a problem on separate variables, which make the solve a sparse one, weigh alike."""

    def copied(by_subset, k):
        return {tuple(a + 3 * k for a in axes): value for axes, value in by_subset.items()}

    shares, moments = raw_fields(rfc.Target(ISHIGAMI))
    target, listed = {}, {}
    for k in range(copies):
        target |= copied({axes: share / copies for axes, share in shares.items()}, k)
        listed |= {pair: copied(parts, k) for pair, parts in copied(moments.listed, k).items()}
    solved = solve_weights(Moments(listed), target, [*target], [1] * len(target)) * copies**0.5
    other = minimize(
        lambda w: np.sum(errors(moments, shares, w) ** 2),
        np.ones(3),
        method="SLSQP",
        bounds=[(0, None)] * 3,
        constraints={"type": "eq", "fun": lambda w: sum(moments.combined(w)[0].values()) - 1},
        tol=1e-14,
    )
    assert other.fun > 1e-5  # raw fields cannot meet this target, so the minimum is a real one
    np.testing.assert_allclose(solved, np.tile(other.x, copies), rtol=1e-3)


def test_a_pinned_component_is_not_cancelled_by_a_large_weight():
    # Both 0 and 2 / sqrt(2) as the first weight give a variance of 0.5 in (0,).
    listed = {(0, 0): {(0,): 1.0}, (1, 1): {(1,): 1.0}, (2, 2): {(0,): 2.0}, (0, 2): {(0,): -1.0}}
    target = {(0,): 0.5, (1,): 0.5}
    solved = solve_weights(Moments(listed), target, [(0,), (1,), None], [1, 1, 0.5])
    np.testing.assert_allclose(solved, [0, np.sqrt(0.5), 0.5])
