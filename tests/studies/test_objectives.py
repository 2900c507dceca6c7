"""Studies with several objectives."""

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.studies import Case, Optimiser, Recorder, load_study

pytest.importorskip("pymoo")


def line(x):
    """Its front is the line from (0, 1) to (1, 0), with the hypervolume 1/2 from (1, 1)."""
    return x[:, 0], 1 - x[:, 0] + x[:, 1]


def visit(objective, bounds, budget, seed, objectives, points):
    assert objective(points).shape == (len(points), objectives)


@pytest.mark.parametrize("k", [2, 3, 5])
def test_the_score_is_the_hypervolume_counted_in_cells(k):
    x = np.random.default_rng(k).integers(0, 7, (60, k + 1))
    roles = {"objectives": k, "constraints": {"g": (None, 4)}, "reference": [5] * k}
    recorder = Recorder(Case(lambda x: x, [(0, 6)] * (k + 1), **roles))
    recorder(x)
    cells = np.indices([5] * k).reshape(k, -1).T
    covers = (x[:, None, :k] <= cells).all(axis=2) & (x[:, k:] <= 4)
    volumes = np.logical_or.accumulate(covers).sum(axis=1)
    assert [max(-recorder.best_at(count), 0) for count in range(1, 61)] == pytest.approx(volumes)
    feasible = set(map(tuple, x[x[:, k] <= 4, :k]))
    front = {p for p in feasible if not any(q != p and all(np.less_equal(q, p)) for q in feasible)}
    assert sorted(map(tuple, recorder.front)) == sorted(front)
    assert np.array_equal(recorder.best_x[:, :k], recorder.front)


def test_targets_lie_below_the_best_front_that_all_runs_make_together(tmp_path):
    case = Case(line, [(0, 1)] * 2, objectives=2, reference=[1, 1])
    optimisers = [
        Optimiser(visit, name="middle", points=[[0.5, 0.25], [0.5, 0]]),
        Optimiser(visit, name="sides", points=[[0.25, 0], [0.75, 0]]),
    ]
    settings = {"budget": 9, "targets": [0.13, 0.07], "unit": "absolute", "workers": 0}
    runs = rfc.study(case, optimisers, out=tmp_path, **settings).runs
    assert set(runs["optimum"]) == {-6 / 16}
    assert list(runs["best"]) == [-4 / 16] * 2 + [-5 / 16] * 2
    assert list(runs["first_hit"].fillna(0)) == [2, 0, 2, 2]
    assert load_study(tmp_path).runs.equals(runs)
    assert rfc.study(case, optimisers, out=tmp_path, **settings).reused == 2


def test_nsga2_nears_a_known_hypervolume_and_stops_there():
    case = Case(line, [(0, 1)] * 2, objectives=2, reference=[1, 1], hypervolume=0.5)
    nsga2 = Optimiser("NSGA-II", population=30)
    runs = rfc.study(case, nsga2, budget=3000, targets=0.01, unit="absolute", workers=0).runs
    assert runs["certified"].all()
    assert -0.5 < runs["best"][0] <= -0.49
    assert runs["evaluations"][0] < 3000


def test_runs_go_on_if_together_they_refute_the_stated_hypervolume():
    case = Case(line, [(0, 1)] * 2, objectives=2, reference=[1, 1], hypervolume=0.25)

    def stepwise(objective, bounds, budget, seed, objectives, order):
        for x in order:
            objective([x, 0])

    # Each first point has the hypervolume 3/16, both have 5/16, and all three have 6/16.
    orders = [0.25, 0.5, 0.75], [0.75, 0.5, 0.25]
    optimisers = [Optimiser(stepwise, order=order) for order in orders]
    runs = rfc.study(case, optimisers, budget=3, targets=0.07, unit="absolute", workers=0).runs
    assert runs[["optimum", "first_hit"]].values.tolist() == [[-6 / 16, 2]] * 2


def test_the_default_reference_is_the_worst_of_the_feasible_values():
    case = Case(lambda x: (*line(x), x[:, 0] - 0.5), [(0, 1)] * 2, objectives=2, constraints=1)
    assert Recorder(case).reference == pytest.approx([0.5, 2], abs=0.1)


def test_a_system_is_scored_from_the_reference_of_its_front():
    target = {"x1": 0.5, "x2": 0.5}
    system = rfc.design_system({"a": target, "b": target}, landscape="smooth")
    front = system.front()
    results = rfc.study(system, Optimiser(visit, name="own", points=front.x), budget=999, workers=0)
    assert results.runs["best"][0] == pytest.approx(-front.hypervolume[0])
    assert results.runs["success"].all()
    with pytest.raises(rfc.RfcError, match=r"2 objectives.*use one of nsga2, random-search$"):
        rfc.study(system, "differential-evolution", budget=9)
    with pytest.raises(rfc.RfcError, match="give your function the parameter objectives"):
        rfc.study(system, lambda objective, bounds, budget, seed: 0, budget=9)
