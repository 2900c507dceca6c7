"""If one of these fails after a change to the suite or an optimiser, make the reference again.

examples/studies/reference.py does that.
"""

from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.files.access import read_toml
from rfcdesign.studies import load_study
from rfcdesign.studies.planning.settings import DEFAULT_TARGETS
from rfcdesign.studies.results.reference import beside_reference, reference_runs

SPEC = read_toml(Path(__file__).parents[2] / "examples" / "studies" / "reference.toml")
MADE_WITH = {"numpy": "2.4.6", "scipy": "1.17.1", "cma": "4.6.0"}


@pytest.fixture(scope="module")
def reference():
    return reference_runs()


@pytest.mark.parametrize("entry", SPEC["problems"])
def test_it_is_complete(reference, entry):
    reference = reference[reference["dimension"] == entry["suite"]]
    expected = {
        "problem": rfc.suite(5).classes,
        "instance": range(1, entry["instances"] + 1),
        "optimiser": SPEC["optimisers"],
        "target": DEFAULT_TARGETS,
    }
    rows = 1
    for column, values in expected.items():
        assert set(reference[column]) == set(values)
        rows *= len(values)
    assert len(reference) == rows
    assert reference["certified"].all()
    assert (reference["status"] == "ok").all()
    assert reference["budget"].equals(SPEC["budget_per_variable"] * reference["dimension"])


def replayed(reference, problems, optimisers, budget=SPEC["budget_per_variable"]):
    results = rfc.study(problems, optimisers, budget_per_variable=budget, workers=0)
    keys = ["problem", "dimension", "instance", "optimiser", "target"]
    both = results.runs.merge(reference, on=keys, suffixes=("", "_shipped"), validate="1:1")
    assert len(both) == len(results.runs)
    assert list(both["optimum"]) == pytest.approx(list(both["optimum_shipped"]), abs=1e-8)
    return both


@pytest.mark.parametrize(
    ("dimension", "instances"), [(5, 1), pytest.param(10, 1, marks=pytest.mark.slow)]
)
def test_the_suite_and_the_projects_own_optimisers_still_give_it(reference, dimension, instances):
    both = replayed(reference, rfc.suite(dimension, instances), ["ga", "random-search"])
    assert list(both["cost"]) == list(both["cost_shipped"])
    assert list(both["best"]) == pytest.approx(list(both["best_shipped"]), abs=1e-8)


def test_the_libraries_optimisers_still_give_it(reference):
    """On plateaus, where rounding that differs between machines does not steer a search."""
    pytest.importorskip("cma")
    if any(version(name) != release for name, release in MADE_WITH.items()):
        pytest.skip("other releases of the libraries may search differently")
    methods = ["differential-evolution", "dual-annealing", "cma-es", "separable-cma-es"]
    methods += ["coordinate-search", "l-bfgs-b", "nelder-mead"]
    both = replayed(reference, rfc.suite(5, classes="steps"), methods, budget=200)
    early = both[both["cost_shipped"] < 1000]
    assert set(early["optimiser"]) == set(methods)
    assert list(early["cost"]) == list(early["cost_shipped"])


def test_plots_hold_only_what_the_study_and_the_reference_share(reference):
    problems = [rfc.suite(5).problem("coarse", 2), rfc.suite(3).problem("coarse")]
    results = rfc.study(problems, "random-search", budget=100, targets=[1, 0.5], workers=0)
    shown = beside_reference(results.runs)
    assert len(shown) == 1 + len(SPEC["optimisers"])
    assert shown[["dimension", "instance", "target"]].drop_duplicates().values.tolist() == [
        [5, 2, 1]
    ]
    assert len(results.plot_ecdf(reference=True).axes[0].lines) == len(shown)


def test_the_classes_tell_the_optimisers_apart(reference):
    """By the area under the share of targets reached, against the logarithm of the evaluations."""
    reference = reference[reference["dimension"] == 10]
    spent = np.log(reference["first_hit"].astype(float)) / np.log(reference["budget"] + 1)
    areas = (1 - spent).fillna(0).groupby([reference["problem"], reference["optimiser"]]).mean()
    wins = areas.unstack().idxmax(axis=1).value_counts()
    assert (wins >= 3).sum() >= 4
    assert wins.max() <= wins.sum() / 3


def test_a_stored_study_of_version_1_opens_and_has_no_reference(reference):
    results = load_study(Path(__file__).with_name("stored_v1_suite"))
    assert len(results) == 2
    assert set(results.runs["problem"]) < set(reference["problem"])
    assert results.plot_ecdf().axes
    with pytest.raises(rfc.RfcError, match=r"nothing in common.*version 3"):
        results.plot_ecdf(reference=True)


def test_another_problem_under_a_name_of_the_suite_has_no_reference():
    other = {"coarse": rfc.design(rfc.Target.power_law(5, 1))}
    with pytest.raises(rfc.RfcError, match="nothing in common"):
        rfc.study(other, "random-search", budget=5, workers=0).plot_ecdf(reference=True)


@pytest.fixture(scope="module")
def beside():
    own = ["cobyla", rfc.studies.Optimiser("random-search", name="mine")]
    results = rfc.study(rfc.suite(5, classes="bowl"), own, budget=10, workers=0)
    return results.plot_ecdf(reference=True)


def test_no_optimiser_shares_its_colour_with_anothers_reference(beside):
    lines = beside.axes[0].lines
    assert len({line.get_color() for line in lines}) == len(lines) == 11


def test_a_notebook_shows_the_plot_without_pyplot(beside):
    assert beside._repr_png_().startswith(b"\x89PNG")


def test_the_refusal_names_the_classes_that_have_a_reference():
    results = rfc.study(rfc.suite(5, classes="mixed-chain"), "random-search", budget=5, workers=0)
    with pytest.raises(rfc.RfcError, match="default classes at dimension 5 or 10"):
        results.plot_ecdf(reference=True)
