import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.studies import Case, Optimiser, Recorder, load_study

LINE = [(0, 10)]
ABSOLUTE = {"unit": "absolute", "workers": 0}


def exact(x):
    return x[:, 0]


def shaky(x, rng):
    return x[:, 0] + rng.normal(size=len(x))


def lucky(x, rng):
    """The point 8 seems the best of all."""
    return np.where(x[:, 0] == 8, -5, x[:, 0])


def visit(objective, bounds, budget, seed, points, recommended=None):
    objective(np.transpose([points]))
    if recommended is not None:
        objective.recommend([recommended])


@pytest.mark.parametrize(
    ("points", "recommended", "best", "hit"),
    [([5, 8], None, 8, 0), ([0, 8], None, 8, 0), ([5, 0, 3], None, 0, 2), ([8, 4], 0.5, 0.5, 2)],
)
def test_a_run_is_scored_on_the_true_value_of_its_choice(points, recommended, best, hit):
    case = Case(lucky, LINE, exact=exact, optimum=0)
    optimiser = Optimiser(visit, points=points, recommended=recommended)
    row = rfc.study(case, optimiser, budget=9, targets=1, **ABSOLUTE).runs.fillna(0).iloc[0]
    assert (row.best, row.first_hit, row.evaluations) == (best, hit, len(points))


def test_the_optimiser_sees_no_true_value_and_cannot_recommend_without_noise():
    noisy, plain = Recorder(Case(lucky, LINE, exact=exact)), Recorder(exact, LINE)
    assert (noisy([8]), noisy.best_value, noisy.best_at(1)) == (-5, -5, 8)
    visit(plain, None, 0, 0, [8], recommended=0)
    assert plain.best_at(1) == 8


def test_a_point_that_only_seemed_feasible_scores_nothing(tmp_path):
    case = Case(
        lambda x, rng: (x[:, 0], 2 - x[:, 0]),
        LINE,
        constraints=1,
        exact=lambda x: (x[:, 0], 3 - x[:, 0]),
        optimum=3,
    )
    optimiser = Optimiser(visit, points=[3, 2.5], constraint_penalty=1)
    rfc.study(case, optimiser, budget=9, out=tmp_path, **ABSOLUTE)
    results = load_study(tmp_path)
    assert [results.best_at(k)["best"][0] for k in (1, 2)] == [3, np.inf]
    assert not results.runs["success"].any()
    assert rfc.study(case, optimiser, budget=9, out=tmp_path, **ABSOLUTE).reused == 1


def test_a_noisy_front_is_scored_on_its_true_hypervolume():
    pytest.importorskip("moocore")
    roles = {"objectives": 2, "reference": [10, 10], "exact": lambda x: x}
    recorder = Recorder(Case(lambda x, rng: np.where(x == 8, -5, x), LINE * 2, **roles))
    recorder([[5, 5], [8, 8]])
    recorder([1, 1])
    recorder.recommend([[0, 9], [9, 0]])
    assert [recorder.best_at(k) for k in (1, 2, 3)] == [-25, -4, -19]


def draws(objective, bounds, budget, seed):
    """Its result depends on the noise alone."""
    objective(np.linspace(*bounds.T, 50))


@pytest.mark.parametrize("designed", [False, True])
def test_noise_repeats_in_a_study_and_differs_between_its_runs(designed, tmp_path):
    noisy = rfc.design({"x1": 1}).noisy(3) if designed else Case(shaky, [(0, 1)], exact=exact)
    settings = {"budget": 50, "repeats": 6, "targets": [], "workers": 0}
    first = rfc.study(noisy, draws, out=tmp_path, **settings)
    noisy([0.5])
    assert rfc.study(noisy, draws, **settings).runs.equals(first.runs)
    assert rfc.study(noisy, draws, out=tmp_path, **settings).reused == 6
    assert first.runs["best"].nunique() > 2
    grid = np.linspace([0], [1], 50)
    assert set(first.runs["best"].round(9)) <= set(noisy.exact(grid).round(9))


@pytest.mark.slow
def test_noise_is_the_same_on_workers():
    system = rfc.design_system({"a": {"x1": 1}, "b": {"x2": 1}}, constraints={"b": (None, 0)})
    cases = {"system": system.noisy(1), "own": Case(shaky, LINE, exact=exact)}
    here, there = (rfc.study(cases, "de", budget=99, repeats=3, workers=k).runs for k in (0, 1))
    assert here.equals(there)


def test_without_true_values_only_a_fixed_budget_is_scored_and_without_bias():
    flat = Case(lambda x, rng: rng.normal(size=len(x)), LINE, noisy=True)
    with pytest.raises(rfc.RfcError, match=r"exact=.*targets=\[\]"):
        rfc.study(flat, "random-search", budget=9)
    best = rfc.study(flat, "random-search", budget=200, repeats=32, targets=[], workers=0).runs.best
    assert abs(best.mean()) < 4 / 32  # four standard errors; the luckiest draws lie near -2.7


def test_noise_that_is_not_declared_or_not_seeded_is_refused():
    rng = np.random.default_rng(0)
    for case, message in [
        (Case(lambda x: shaky(x, rng), LINE), "noisy=True"),
        (Case(lambda x: (x[:, 0], shaky(x, rng)), LINE, constraints=1), "noisy=True"),
        (Case(lambda x, rng, own=rng: shaky(x, own), LINE, exact=exact), "all its noise from rng"),
        (Case(shaky, LINE, exact=lambda x: shaky(x, rng)), "let exact have none"),
    ]:
        with pytest.raises(rfc.RfcError, match=message):
            rfc.study(case, "random-search", budget=9, workers=0)
