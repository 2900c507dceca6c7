import io
import json
import math
import sys

import numpy as np
import pandas as pd
import pytest

import rfcdesign as rfc
from rfcdesign.studies import Case, Optimiser
from rfcdesign.studies.running import fingerprints
from rfcdesign.studies.tuning import candidates

X = np.random.default_rng(0).uniform([1, 2], [3, 5], (50, 2))


@pytest.fixture(autouse=True)
def unread_sources(monkeypatch):
    """A race stores no digest of its functions' sources, and reading all the tests is slow."""
    monkeypatch.setattr(fingerprints, "_code_behind", lambda packages, files: ([], {}))


def lines(count):
    """The function x on [0, 10 + k], so that an optimiser can tell instance k by its bounds."""
    return [Case(lambda x: x[:, 0], [(0, 10 + k)], instance=k) for k in range(count)]


def visitor(name, places):
    """Evaluates a list of places, or those that a function gives for the instance's number."""

    def method(objective, bounds, budget, seed, constraints=None):
        for place in places(int(bounds[0, 1]) - 10) if callable(places) else places:
            objective([place])

    return Optimiser(method, name=name)


def tune(problems, optimisers, **options):
    return rfc.tune(problems, budget=9, optimisers=optimisers, workers=0, **options)


def said(choice):
    return " ".join(repr(choice).split())


def test_losers_are_dropped_early_and_the_winner_meets_its_nearest_rivals():
    choice = tune(lines(20), [visitor(f"at {place}", [place]) for place in range(9, 0, -1)])
    assert choice.ranking["optimiser"].tolist() == [f"at {place}" for place in range(1, 10)]
    assert choice.ranking["rounds"].tolist() == [10] * 4 + [7] + [4] * 4
    assert choice.confirmed
    assert [(lead.rival, lead.wins) for lead in choice.leads] == [
        (f"at {k}", 10) for k in (2, 3, 4)
    ]


def test_luck_in_the_race_is_not_confirmed():
    """Alternate instances race, and `lucky` is the better on exactly those."""
    lucky = visitor("lucky", lambda instance: [3 if instance % 2 else 1])
    choice = tune(lines(20), [lucky, visitor("steady", [2])])
    assert choice.optimiser.name == "steady"
    assert "lucky led the race" in said(choice)
    assert "the fresh rounds put steady first" in said(choice)


def test_a_winner_that_the_fresh_rounds_chose_has_a_stricter_test_and_a_wider_interval():
    """Of four finalists, one of six pairs is picked. Nine wins of ten have p = 22 / 1024."""
    lucky = visitor("lucky", lambda instance: [3 if instance % 2 else 1])
    steady = visitor("steady", lambda instance: [4 if instance == 1 else 2])
    choice = tune(lines(20), [lucky, steady, visitor("poor", [8]), visitor("worst", [9])])
    lead = choice.leads[0]
    assert (choice.optimiser.name, lead.rival, lead.wins) == ("steady", "lucky", 9)
    assert lead.p == pytest.approx(6 * 22 / 1024)
    assert lead.interval[0] < 0
    assert not choice.confirmed


def test_the_leader_does_not_give_way_to_one_that_another_finalist_beats():
    def placed(name, in_race, afterwards):
        return visitor(name, lambda instance: [afterwards if instance % 2 else in_race])

    choice = tune(lines(20), [placed("a", 1, 3), placed("b", 2, 2), placed("c", 3, 1)])
    assert choice.optimiser.name == "c"


def test_a_negative_lead_is_explained():
    uneven = visitor("uneven", lambda instance: [1 if instance % 2 and instance > 8 else 3])
    choice = tune(lines(20), [visitor("even", [2]), uneven])
    assert (choice.optimiser.name, choice.leads[0].losses) == ("even", 6)
    assert "a rival ended better in half or more of them, as uneven did" in said(choice)


def test_more_rounds_are_not_advised_if_all_end_alike():
    report = said(tune(lines(1), [visitor("one", [2]), visitor("other", [2])]))
    assert "any of them will serve" in report
    assert "More rounds" not in report


def test_the_lead_is_the_median_between_order_statistics():
    """Of ten differences, the second and the ninth cover the median with 97.9%."""
    problems = lines(20)
    rival = visitor("rival", lambda instance: [1 + instance / 10])
    (lead,) = tune(problems, [rival, visitor("winner", [9, 5, 0.5])]).leads
    fresh = [case.standard_deviation() for case in problems[1::2]]
    differences = np.sort((0.5 + np.arange(1, 20, 2) / 10) / fresh)
    assert (lead.wins, lead.ties, lead.losses, lead.evaluations) == (10, 0, 0, 3)
    assert lead.p == pytest.approx(2 / 2**10)
    # The race estimates each standard deviation roughly, by the same factor on these lines.
    assert np.divide(lead.interval, lead.median) == pytest.approx(
        differences[[1, 8]] / differences[4]
    )


def test_of_two_that_converge_the_sooner_wins_unless_the_tolerance_is_finer():
    optimisers = [visitor("exact", [5, 4, 1]), visitor("soon", [1 + 1e-5])]
    assert "beat exact in 10 of them, by being the sooner" in said(tune(lines(1), optimisers))
    assert tune(lines(1), optimisers, tolerance=1e-9).optimiser.name == "exact"


def test_equal_candidates_are_seldom_told_apart():
    def guess(salt):
        def method(objective, bounds, budget, seed):
            objective(np.random.default_rng([seed, salt]).random(1))

        return Optimiser(method, name=str(salt))

    choices = [tune(lines(1), [guess(1), guess(2)], seed=seed) for seed in range(20)]
    assert sum(choice.confirmed for choice in choices) <= 2  # 2.1% of them are expected
    unclear = next(choice for choice in choices if not choice.confirmed)
    assert "no clear winner" in said(unclear)
    assert "More rounds would help" in said(unclear)
    assert "for that problem alone" in said(unclear)


def test_without_a_feasible_point_the_nearest_comes_first_and_nothing_is_confirmed(tmp_path):
    case = Case(lambda x: (x[:, 0], 20 - x[:, 0]), [(0, 10)], constraints=1)
    choice = tune(case, [visitor("far", [1]), visitor("near", [9])])
    assert (choice.optimiser.name, choice.confirmed) == ("near", False)
    assert "A larger budget or wider limits would help" in said(choice)
    choice.save(tmp_path / "report.html")


def test_a_failed_run_counts_as_the_worst_and_its_cause_is_shown():
    brittle = visitor("brittle", [0, "nowhere"])
    choice = tune(lines(2), [brittle, visitor("sound", [5])], rounds=4)
    assert choice.ranking[["optimiser", "failed"]].values.tolist() == [["sound", 0], ["brittle", 2]]
    assert choice.leads[0].interval == (-math.inf, math.inf)
    assert "brittle failed in 4 runs" in said(choice)
    with pytest.raises(rfc.RfcError, match="every run failed"):
        tune(lines(2), [brittle, visitor("too", ["nowhere"])])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0}, "budget"),
        ({"budget": None}, "budget"),
        ({"rounds": 1}, "rounds is 1"),
        ({"tolerance": 0}, "tolerance"),
        ({"optimisers": "ga"}, "two optimisers or more"),
        ({"optimisers": ["ga", "cobila"]}, "did you mean 'cobyla'"),
        ({"problems": "nowhere"}, "holds no instance"),
        ({"problems": []}, "no problem"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(rfc.RfcError, match=message):
        rfc.tune(**{"problems": lines(1), "budget": 9, "workers": 0} | options)


def test_no_default_candidate_spends_runs_of_a_program_outside_its_budget():
    seen = []

    def program(x):
        seen.extend(x)
        return x.sum(axis=1), 1 - x.prod(axis=1)

    case = Case(program, [(0, 2)] * 2, constraints=1)
    entered, _ = candidates.default_candidates([case], 12)
    for optimiser in entered:
        optimiser.run(case, budget=12)
    assert len(seen) == 12 * len(entered)


def test_methods_that_are_missing_or_too_slow_are_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cma", None)
    entered, notes = candidates.default_candidates(lines(1), 10**6)
    assert not {"cma-es", "cobyla", "tpe"} & {optimiser.method for optimiser in entered}
    assert "pip install 'rfcdesign[cma]'" in notes[0]
    assert "cobyla, cobyqa and tpe" in notes[-1]


@pytest.fixture(scope="module")
def choice():
    outputs = {"<b>mass": X[:, 0] + X[:, 1], "area": X[:, 0] * X[:, 1]}
    variables = {"width": (1, 3), "it's deep": (2, 5)}
    like = rfc.represent(X, outputs, variables=variables, constraints={"area": (6.25, None)})
    return rfc.tune(like, budget=40, optimisers=["random", ("slsqp", {"step": 1e-3})], workers=0)


@pytest.fixture
def run_script(monkeypatch, capsys):
    """Runs a choice's script with a function in the program's place, and reads what it prints."""

    def run(choice, function):
        monkeypatch.setattr(rfc, "Program", lambda command, **options: function)
        exec(choice.script, {})
        return pd.read_csv(io.StringIO(capsys.readouterr().out))

    return run


def test_the_script_finds_the_optimum_of_the_real_function(choice, run_script):
    assert """['./solver', '{width}', "{it's deep}"]""" in choice.script
    assert "outputs=['<b>mass', 'area']" in choice.script
    best = run_script(choice, lambda x: (x.sum(axis=1), x.prod(axis=1)))
    expected = {"width": 2.5, "it's deep": 2.5, "<b>mass": 5}
    assert best.squeeze().to_dict() == pytest.approx(expected, abs=0.01)


def test_the_script_says_so_if_no_point_is_feasible(choice, run_script):
    with pytest.raises(SystemExit, match="No feasible point in 40 runs, of which 0 failed"):
        run_script(choice, lambda x: (x.sum(axis=1), -x.prod(axis=1)))


def test_the_script_names_categories(run_script):
    alloy = {"distribution": "categorical", "levels": ["steel", "tin"]}
    points = rfc.sample({"width": (1, 3), "alloy": alloy}, 40)
    like = rfc.represent(points, points["width"] + 3 * (points["alloy"] == "steel"))
    choice = rfc.tune(like, budget=40, optimisers=["random", "ga"], rounds=2, workers=0)
    assert run_script(choice, lambda x: x[:, 0] + 3 * (x[:, 1] == 0))["alloy"].tolist() == ["tin"]


def test_reports_replace_only_their_own_kind_and_keep_names_as_text(choice, tmp_path):
    page, data, script = (tmp_path / name for name in ("a.html", "a.json", "a.py"))
    for path in (page, page, data, data, script):
        choice.save(path)
    assert "<b>" not in page.read_text("utf-8")
    assert "Trust in a ranking of optimisers is high" in page.read_text("utf-8")
    assert json.loads(data.read_text())["optimiser"] == "slsqp(step=0.001)"
    page.write_text("mine")
    for path in (page, script):
        with pytest.raises(rfc.RfcError, match="force=True"):
            choice.save(path)
    with pytest.raises(rfc.RfcError, match=r"\.html, \.json or \.py"):
        choice.save(tmp_path / "a.txt")


def test_several_objectives_are_raced_by_hypervolume():
    pytest.importorskip("pymoo")
    case = Case(lambda x: (x[:, 0], 1 - x[:, 0] + x[:, 1]), [(0, 1)] * 2, objectives=2)

    def along(height):
        def method(objective, bounds, budget, seed, objectives):
            objective([[0.2, height], [0.6, height]])

        return Optimiser(method, name=f"at {height}")

    choice = tune(case, [along(0.5), along(0)])
    assert (choice.optimiser.name, choice.confirmed) == ("at 0", True)
    assert "its hypervolume was better" in said(choice)


def test_sqp_is_not_recommended_from_stand_ins_that_round_off_kinks():
    points = rfc.sample(3, 40).to_numpy()
    like = rfc.represent(points, np.abs(points - 0.4).max(axis=1) - 1, variables=3)
    cases = [Case(like.instance(1))]
    entered, notes = candidates.default_candidates(cases, 50, like.trust)
    assert "slsqp" not in {candidate.method for candidate in entered}
    assert any("SQP is left out" in note for note in notes)
