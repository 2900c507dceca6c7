from itertools import product

import numpy as np
import pytest
from scipy import optimize

import rfcdesign as rfc
from rfcdesign.studies import Case, Optimiser, Penalised, Recorder, to_ioh, to_pymoo
from rfcdesign.studies.planning.study_file import read_study

VARIABLES = {
    "ribs": {"distribution": "integer", "low": 1, "high": 8},
    "alloy": {"distribution": "categorical", "levels": ["steel", "brass", "tin"]},
    "gauge": {"distribution": "discrete", "values": [0.5, 0.8, 3.0]},
    "length": (0, 2),
}
BEST = [3, 2, 0.8, 1.5]


def bowl(x):
    return ((x - BEST) ** 2).sum(axis=1)


@pytest.mark.parametrize("method", [("ga", {"population": 40}), "de", "dual-annealing", "cma"])
def test_the_built_in_methods_solve_a_mixed_case(method):
    case = Case(bowl, VARIABLES, optimum=0)
    runs = rfc.study(case, method, budget=5000, targets=1e-3, unit="absolute", workers=0).runs
    assert runs[["status", "success"]].values.tolist() == [["ok", True]]


def test_random_search_draws_every_level_equally_often():
    seen = []
    Optimiser("random").run(lambda x: seen.append(x) or bowl(x), VARIABLES, budget=6000)
    for column, levels in zip(
        np.vstack(seen).T, [range(1, 9), range(3), [0.5, 0.8, 3]], strict=False
    ):
        values, counts = np.unique(column, return_counts=True)
        assert list(values) == list(levels)
        assert abs(counts - 6000 / len(levels)).max() < 4 * np.sqrt(6000 / len(levels))


def test_penalised_rounds_at_no_cost_and_penalises_outside():
    penalised = Penalised(bowl, VARIABLES)
    assert penalised([3.4, 1.7, 1.2, 1.5]) == 0
    assert penalised([3.4, 3.0, 1.2, 1.5]) == 0.5


def test_a_users_optimiser_sees_what_is_whole_and_can_round():
    def evolve(objective, bounds, budget, seed):
        assert list(objective.integrality) == [True, True, False, False]
        optimize.differential_evolution(
            lambda x: objective(objective.nearest(x)),
            bounds,
            integrality=objective.integrality,
            rng=seed,
        )

    assert list(Optimiser(evolve).run(bowl, VARIABLES, budget=900).best_x[:3]) == BEST[:3]
    with pytest.raises(rfc.RfcError, match=r'ribs.*outside = "penalise"'):
        Recorder(bowl, VARIABLES)([3.4, 2, 0.8, 1.5])


def test_the_adapters_round():
    pytest.importorskip("ioh")
    pytest.importorskip("pymoo")
    recorder = Recorder(bowl, VARIABLES)
    assert to_pymoo(recorder).evaluate(np.array([[3.4, 1.7, 1.2, 1.5]]))[0, 0] == 0
    assert to_ioh(recorder, "mixed")([4.4, 1.7, 1.2, 1.5]) == 1
    assert list(recorder.best_x) == BEST


def test_a_study_file_takes_discrete_variables(tmp_path):
    (tmp_path / "study.toml").write_text("""
budget = 200
optimisers = "random-search"
[[problems]]
[problems.design]
indices = { ribs = 0.5, "ribs,alloy" = 0.5 }
variables.ribs = { distribution = "integer", low = 1, high = 4 }
variables.alloy = { distribution = "categorical", levels = ["steel", "brass", "tin"] }
""")
    runs = rfc.study(tmp_path / "study.toml", workers=0, targets=[]).runs
    problem = read_study(tmp_path / "study.toml").cases[0].problem
    every_point = list(product(range(1, 5), range(3)))
    assert runs["best"][0] == pytest.approx(problem(every_point).min(), abs=1e-12)
