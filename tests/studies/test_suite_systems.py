"""If a replay fails after a change, run examples/studies/reference.py again."""

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.studies import reference_runs
from rfcdesign.studies.results.reference import beside_reference

CONSTRAINED, TWO = (rfc.suite(5, classes=kind).classes for kind in ("constrained", "bi-objective"))
SLOW = [pytest.param(name, marks=pytest.mark.slow) for name in (*CONSTRAINED[1:], *TWO)]


def test_they_come_only_by_name_and_all_have_a_reference():
    reference = reference_runs(systems=True)
    assert set(reference["problem"]) == {*CONSTRAINED, *TWO}
    assert not set(reference["problem"]) & set(rfc.suite(5).classes)
    assert (reference["status"] == "ok").all()
    constrained = reference[reference["problem"].isin(CONSTRAINED)]
    assert constrained["certified"].all()
    assert not (constrained["best"] < constrained["optimum"] - 1e-9).any()


@pytest.mark.parametrize("name", [CONSTRAINED[0], *SLOW])
def test_a_class_still_gives_its_reference(name):
    if name in TWO:
        pytest.importorskip("moocore")
    system = rfc.suite(5).problem(name)
    budget = reference_runs(systems=True).query("problem == @name")["budget"].max()
    runs = rfc.study(system, "random-search", budget=int(budget), workers=0).runs
    shipped = beside_reference(runs).query("optimiser == 'random-search (reference)'")
    assert list(runs["cost"]) == list(shipped["cost"])
    assert np.allclose(runs["best"], shipped["best"], rtol=0, atol=1e-6)


def test_an_instance_that_no_draw_fits_is_named(monkeypatch):
    monkeypatch.setattr("rfcdesign.synthesis.systems.limits.choose_limits", lambda *given: None)
    with pytest.raises(rfc.UnreachableTarget, match="constrained-bowl has no instance 3 at dim"):
        rfc.suite(2).problem("constrained-bowl", 3)


def test_limits_are_found_where_the_optimum_lies_on_many_bounds():
    system = rfc.suite(100).problem("constrained-bowl", 1)
    best = system.optimum()
    assert best.certified
    assert system.violation(best.x) == 0
    assert 0.05 < (system.violation(system.sample(4000)[0]) == 0).mean() < 0.2
