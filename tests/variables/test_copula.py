import pickle

import chaospy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rfcdesign as rfc
from rfcdesign.variables.copula import as_copula
from rfcdesign.variables.variables import joint_variables

NAMES = ("a", "b", "c", "d")
R = np.array([[1, 0.6, 0, -0.3], [0.6, 1, 0, 0.2], [0, 0, 1, 0], [-0.3, 0.2, 0, 1]])


def test_every_form_gives_the_same_copula():
    frame = pd.DataFrame(R, index=NAMES, columns=NAMES)
    shuffled = frame.loc[["d", "a", "c", "b"], ["d", "a", "c", "b"]]
    pairs = {("a", "b"): 0.6, "d, a": -0.3, ("b", "d"): 0.2, ("b", "a"): 0.6, "a,c": 0}
    copula = as_copula(R, NAMES)
    for form in (R.tolist(), shuffled, pd.DataFrame(R), pairs):
        assert as_copula(form, NAMES) == copula
    assert np.array_equal(copula.matrix, R)
    assert copula.blocks == [(0, 1, 3), (2,)]
    assert pickle.loads(pickle.dumps(copula)) == copula


def test_the_identity_is_no_copula():
    plain = joint_variables(NAMES)
    assert plain.with_copula(np.eye(4)) == plain.with_copula({}) == plain
    assert plain.with_copula(R) != plain


def test_points_have_the_marginals_and_the_rank_correlations():
    marginals = [stats.uniform(2, 3), stats.lognorm(0.5), stats.norm(1, 2), stats.gamma(2)]
    variables = joint_variables(dict(zip(NAMES, marginals, strict=True))).with_copula(R)
    x = variables.from_independent(np.random.default_rng(0).random((100_000, 4)))
    for column, marginal in zip(x.T, marginals, strict=True):
        assert stats.kstest(column, marginal.cdf).pvalue > 1e-3
    assert np.abs(stats.spearmanr(x).statistic - 6 / np.pi * np.arcsin(R / 2)).max() < 0.012
    assert np.allclose(variables.from_scores(variables.to_scores(x)), x)


@pytest.mark.parametrize("kept", [(), (0,), (1, 2), (0, 3), (0, 1, 2, 3)])
def test_the_conditional_mix_keeps_columns_and_draws_the_others_given_them(kept):
    copula, rng = as_copula(R, NAMES), np.random.default_rng(1)
    scores, fresh = (copula.correlated(rng.standard_normal((200_000, 4))) for _ in range(2))
    mixed = copula.conditional(scores, fresh, kept)
    kept = list(kept)
    assert np.array_equal(mixed[:, kept], scores[:, kept])
    explained = R[:, kept] @ np.linalg.inv(R[np.ix_(kept, kept)]) @ R[kept]
    expected = np.block([[R, explained], [explained, R]])
    assert np.abs(np.cov(np.hstack([scores, mixed]).T) - expected).max() < 0.012


def test_chaospy_distributions_bring_their_copula():
    deviations = np.array([1.0, 2.0, 3.0, 0.5])
    normal = cp.MvNormal([1, 2, 3, 4], R * np.outer(deviations, deviations))
    marginals = cp.J(cp.Uniform(0, 2), cp.Normal(1, 2), cp.Gamma(2), cp.Uniform())
    u = np.random.default_rng(2).uniform(0.01, 0.99, (50, 4))
    for joint in (normal, cp.Nataf(marginals, R)):
        variables = joint_variables(joint)
        assert np.allclose(variables.copula.matrix, R)
        assert np.allclose(variables.from_independent(u), joint.inv(u.T).T, atol=1e-6)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"a,b": 0.9, "b,d": 0.9, "c,d": 0.01}, "a,b,d cannot have a,b = 0.9, a,d = 0, b,d = 0.9"),
        ({"a,b": 1}, "of a and b is 1: give a number between"),
        ({"a,b": 60}, "of a and b is 60"),
        ({"a,b": "high"}, "of a and b is 'high'"),
        ({"a,b": 0.5, "b,a": 0.4}, "two correlations"),
        ({"a,e": 0.5}, "in the copula, unknown variable 'e'"),
        ({"a,b,c": 0.5}, "name two variables"),
        (0.5, "a row for each of the 4"),
        (np.eye(3), r"shape \(3, 3\)"),
        (2 * R, "not covariances"),
        (np.triu(R), "a and b both 0.6 and 0"),
        (np.where(R == 0.2, np.nan, R), "b and d is nan"),
        (pd.DataFrame(R, columns=list("abce")), "name them alike"),
    ],
)
def test_what_is_no_correlation_matrix_is_refused(given, message):
    with pytest.raises(rfc.RfcError, match=message):
        as_copula(given, NAMES)


def test_a_discrete_input_must_stay_out_of_the_copula():
    teeth = {"distribution": "integer", "low": 1, "high": 5}
    variables = joint_variables({"a": (0, 1), "b": (0, 1), "teeth": teeth})
    assert variables.with_copula({"a,b": 0.5}).copula
    with pytest.raises(rfc.RfcError, match="'teeth', which is discrete"):
        variables.with_copula({"a,teeth": 0.5})


def test_two_copulas_are_refused():
    with pytest.raises(rfc.RfcError, match="another copula"):
        joint_variables(NAMES).with_copula(R).with_copula({"a,b": 0.1})


@pytest.mark.parametrize(
    "call",
    [
        lambda joint: rfc.compose(rfc.Field("x1,x2"), variables=joint),
        lambda joint: rfc.design_system({"a": {"x1": 1}, "b": {"x2": 1}}, variables=joint),
        lambda joint: rfc.represent(lambda x: x.sum(axis=1), variables=joint, budget=50),
    ],
)
def test_what_needs_independent_inputs_refuses_a_copula(call):
    with pytest.raises(rfc.RfcError, match="needs independent inputs, and x1 and x2"):
        call(cp.MvNormal([0, 0], [[1, 0.5], [0.5, 1]]))
