"""Searches that bet on how the suite is made, against honest ones of their kind."""

import pytest
from scipy.stats import binom

import rfcdesign as rfc
from rfcdesign.studies import Optimiser, Recorder
from tests.studies import shortcuts

TARGET = 1e-3


def solves(search, problem, seed=0):
    budget, goal = 1000 * problem.dimension, problem.optimum().value + TARGET
    with Recorder(problem, budget=budget, stop_at=goal) as objective:
        search(objective, problem.bounds, budget, seed)
    return objective.best_value <= goal


def test_the_grid_search_works_where_cells_are_even():
    fields = rfc.FieldOptions(shift=0, pure=True)
    problems = (rfc.design(rfc.Target.chain(4), fields=fields, seed=seed) for seed in range(5))
    assert sum(solves(shortcuts.even_grid, problem) for problem in problems) >= 3


def test_the_half_turn_works_where_a_basin_lies_opposite_the_trends_minimum():
    def trap(x):
        return ((x - 0.2) ** 2).sum(axis=1) - 30 * (abs(x - 0.7) < 0.05).all(axis=1)

    for search, finds in ((shortcuts.half_turn, True), (shortcuts.restarts, False)):
        assert (Optimiser(search).run(trap, [(0, 1)] * 10, budget=2000).best_value < -15) == finds


def test_a_planted_point_can_be_read_off_single_lines():
    """This is why the suite plants only on a funnel, which leads there anyway."""
    problem = rfc.design(rfc.Target.chain(10), optimum="planted")
    assert solves(shortcuts.common_turn, problem)
    assert not solves(shortcuts.restarts, problem)


def test_the_half_turn_misses_the_narrow_basin_in_40_variables():
    problems = rfc.suite(40, 3, classes="narrow-basin")
    for problem in problems:
        run = Optimiser(shortcuts.half_turn).run(problem, budget=10_000)
        assert run.best_value > problem.optimum().value + 0.9


@pytest.mark.parametrize("name", ["sharp-ridges", "oblique-deep", "oblique-rotated"])
def test_opposite_faces_give_away_a_bowl_under_ripples(name):
    """The manual names this limit of the classes with ripples."""
    problem = rfc.suite(10).problem(name, 21)
    run = Optimiser(shortcuts.opposite_faces).run(problem, budget=300)
    assert run.best_value < problem.optimum().value + TARGET


@pytest.mark.slow
def test_over_the_suite_no_bet_on_the_fields_solves_more_than_an_honest_search():
    """Equal searches differ by chance, so a sign test sets each bet against one of its kind."""
    rivals = {
        "even_grid": "line_scans",
        "uneven_grid": "line_scans",
        "common_turn": "line_scans",
        "half_turn": "restarts",
        "corners": "restarts",
    }
    honest = ["line_scans", "restarts", "fitted_trend"]
    searches = [*(getattr(shortcuts, name) for name in (*rivals, *honest)), "coordinate-search"]
    runs = rfc.study(
        rfc.suite(10, range(21, 26)), searches, budget_per_variable=1000, targets=TARGET, workers=0
    ).runs
    assert (runs["status"] == "ok").all()
    solved = runs.pivot(index=["problem", "instance"], columns="optimiser", values="success")
    by_class = solved.groupby("problem").sum()
    print(by_class.to_string(), solved.sum(), sep="\n")
    for bet, rival in rivals.items():
        wins, losses = (solved[bet] > solved[rival]).sum(), (solved[bet] < solved[rival]).sum()
        print(f"{bet} against {rival}: {wins} wins, {losses} losses")
        assert binom.sf(wins - 1, wins + losses, 0.5) > 0.05
        # Nor does a bet open a class: of 5 instances, chance gives it one or two more.
        assert (by_class[bet] - by_class[honest].max(axis=1)).max() <= 2
