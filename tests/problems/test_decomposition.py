import math
import pickle
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import rfcdesign as rfc
from tests.twins import on_grid, points, quadrature_rules

TARGET = {"x1": 0.3, "x2": 0.1, "x1,x3": 0.3, "x2,x3,x4": 0.2, "x1,x2,x3,x4": 0.1}
VARIABLES = [(0, 2), stats.binom(3, 0.3), stats.norm(1, 2), stats.randint(0, 9)]
RAW = rfc.FieldOptions(pure=False, resolution=2, values={"low": 0, "high": 1})
MAKERS = {
    "pure": lambda: rfc.design(TARGET, variables=VARIABLES, mean=3),
    "raw": lambda: rfc.design(TARGET, variables=VARIABLES, fields=RAW, tolerance=1),
    "mixed": lambda: rfc.design(
        TARGET, variables=VARIABLES, landscape={"funnel": 0.3, "smooth": 0.4, "rugged": 0.3}
    ),
    "product": lambda: rfc.compose(
        rfc.Field("x1,x2", pure=False) * rfc.Field("x1,x3", landscape="smooth") + rfc.Field("x4"),
        variables=VARIABLES,
    ),
    "deceptive": lambda: rfc.deceptive(TARGET, variables=VARIABLES, width=0.5),
}


@pytest.fixture(scope="module", params=MAKERS)
def problem(request):
    return MAKERS[request.param]()


def subsets(items):
    return [own for order in range(len(items) + 1) for own in combinations(items, order)]


def integrate(function, rules):
    values = on_grid(function, [line for line, _ in rules])
    for _, weights in rules:
        values = np.tensordot(weights, values, 1)
    return float(values)


def test_terms_add_up_to_the_function(problem):
    x = points(problem, 200)
    total = problem.mean + sum(problem.term(u)(x) for u in subsets(problem.names)[1:])
    np.testing.assert_allclose(total, problem(x), rtol=0, atol=1e-12)
    term = pickle.loads(pickle.dumps(problem.term("x1,x3")))
    assert term(x[0]) == pytest.approx(term(x)[0], abs=1e-14)


def test_terms_have_the_stated_variances(problem):
    rules, middle = [*quadrature_rules(problem, 24)], points(problem, 1)[0]
    for axes in subsets(range(4))[1:]:
        subset = [problem.names[axis] for axis in axes]
        own = [rules[d] if d in axes else (middle[[d]], np.ones(1)) for d in range(4)]
        square = integrate(lambda x, term=problem.term(subset): term(x) ** 2, own)  # noqa: B008
        assert square / problem.variance == pytest.approx(problem.indices[subset], abs=1e-9)


def test_attributions_match_the_sum_over_coalitions(problem):
    rules = [*quadrature_rules(problem, 24)]
    for x in (points(problem, 1)[0], problem.with_optimum(10**6).optimum().x):
        fixed = [(x[[d]], np.ones(1)) for d in range(4)]
        worth = {
            known: integrate(problem, [(fixed if d in known else rules)[d] for d in range(4)])
            for known in subsets(range(4))
        }
        expected = [
            sum(
                (worth[tuple(sorted((*known, d)))] - worth[known]) / math.comb(3, len(known)) / 4
                for known in worth
                if d not in known
            )
            for d in range(4)
        ]
        np.testing.assert_allclose(problem.attributions(x), expected, atol=1e-9)


def test_a_problem_of_format_version_1_has_terms_too():
    problem = rfc.load(Path(__file__).parents[1] / "saved" / "v1-fields.json")
    x = points(problem, 50)
    sums = problem.attributions(x).sum(axis=1)
    np.testing.assert_allclose(sums, problem(x) - problem.mean, atol=1e-12)


def test_samples_follow_the_inputs_and_have_the_noise_asked_for():
    problem = rfc.design(TARGET, variables=VARIABLES, variance=9)
    (x, y), (same, noisy) = problem.sample(4000, seed=1), problem.sample(4000, seed=1, noise=0.5)
    assert (x == same).all()
    assert (y == problem(x)).all()
    assert stats.kstest(x[:, 2], VARIABLES[2].cdf).pvalue > 1e-3
    assert stats.kstest(noisy - y, stats.norm(0, 1.5).cdf).pvalue > 1e-3


def test_what_has_no_exact_terms_is_refused():
    problem = rfc.design({"x1": 0.5, "x2": 0.5}, base=lambda x: x[:, 0])
    with pytest.raises(rfc.RfcError, match="base function"):
        problem.term("x1")
    with pytest.raises(rfc.RfcError, match="base function"):
        problem.attributions([0.5, 0.5])
