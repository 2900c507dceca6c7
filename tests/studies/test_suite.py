import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.synthesis import weights
from tests.rivals import check_claims

# Version 1. For (dimension, instance) = (5, 1) and (23, 2): the sum at the probes, and the minimum.
# A change here is a new suite: raise its version.
PINNED = {
    "additive": (0.76583929923, -4.2137672821, 0.18606196336, -9.052988516),
    "skewed": (3.54044348144, -3.1189778374, -2.97719773726, -7.0227390005),
    "steep": (1.63927119693, -2.1889289893, 1.24914128284, -4.2147846878),
    "few-active": (2.76429436088, -2.3258020524, 1.19674068634, -4.5141307779),
    "skewed-chain": (1.12237796991, -4.9194576159, 0.56873858775, -10.0392790271),
    "pairs": (3.47718582612, -5.356300981, 0.68035475662, -12.7771876939),
    "bare-pairs": (2.76814841619, -5.831452546, -0.07602792612, -12.5577272053),
    "triples": (-1.77502107075, -9.0637009024, -0.17732038561, -17.2669342901),
    "all-orders": (1.82366529416, -8.3791317799, 0.86581696899, -21.1681866641),
    "full-order": (2.7119162518, -12.292836287, -0.81458948521, -27.9523092456),
    "coarse": (-0.82875275226, -3.1489686634, 0.69244679218, -6.7537853652),
    "fine": (-3.31441206691, -5.2295070495, -0.23125085057, -11.4543753469),
    "layered": (0.89901824313, -5.0728781924, 1.20147232601, -11.5819963347),
    "fine-pairs": (1.39799722046, -7.5173251297, 0.64013453389, -15.3906358495),
    "steps": (-0.60692403778, -3.7899835662, 1.92942258201, -8.241460485),
    "chain": (-3.61614066488, -5.7134030993, 3.00507901263, -14.1688193603),
    "shifted-chain": (-1.06974605903, -5.0491746312, -1.38393173079, -11.2319129218),
    "triple-chain": (-1.51121399544, -9.0622781368, 2.95256693774, -18.9223285258),
    "star": (1.81226309868, -5.777270763, -1.56037679235, -12.2453450144),
    "cliques": (1.40415843603, -6.1562121921, 1.71673989092, -14.0694768735),
    "network": (1.32753549334, -4.4908079847, -2.03740782105, -32.573488452),
    "wide-basin": (-1.66309257862, -4.1643859435, -0.17877299483, -7.7537853652),
    "narrow-basin": (-0.49602596544, -4.1490114822, -1.35535979423, -7.7537853652),
    "traps": (4.27730629543, -5.0667714474, -0.56480724648, -10.867014095),
    "pair-traps": (-0.99601507165, -4.754327721, -3.2592621596, -9.620408518),
}


def probes(n):
    return (np.arange(1, 3 * n + 1).reshape(3, n) * 0.6180339887498949) % 1


@pytest.mark.parametrize("name", PINNED)
def test_the_values_are_frozen_and_need_no_iterative_solver(name, monkeypatch):
    monkeypatch.delattr(weights, "_refined")
    problems = rfc.suite(5).problem(name), rfc.suite(23).problem(name, 2)
    assert [p(probes(p.dimension)).sum() for p in problems] == pytest.approx(
        PINNED[name][::2], abs=1e-10
    )
    assert [p.optimum().value for p in problems] == pytest.approx(PINNED[name][1::2], abs=1e-9)


def test_every_class_is_pinned_and_documented():
    suite = rfc.suite(2)
    page = (Path(__file__).parents[2] / "docs" / "suite.md").read_text("utf-8")
    assert suite.version == 1
    assert (
        list(suite.classes)
        == list(PINNED)
        == re.findall(r"^\| `([a-z-]+)` \| [a-z]+ \|", page, re.M)
    )


@pytest.mark.parametrize("name", PINNED)
def test_nothing_beats_a_class_s_optimum(name):
    assert check_claims(rfc.suite(3).problem(name), starts=1, samples=5000).certified


@pytest.mark.slow
@pytest.mark.parametrize("dimension", [*range(2, 14), 21, 51, 100, 333, 1000])
def test_every_class_is_certified_and_meets_its_target(dimension):
    for problem in rfc.suite(dimension):
        assert problem.dimension == dimension
        assert problem.optimum().certified
        assert problem(problem.optimum().x.copy()) == problem.optimum().value
        for subset, share in (problem.target or {}).items():
            assert problem.indices[subset] == pytest.approx(share, abs=1e-12)


@pytest.mark.slow
def test_sampling_confirms_the_indices_of_every_class():
    assert {rfc.verify(problem).verdict for problem in rfc.suite(4)} == {"pass"}


def test_a_problem_is_the_same_however_it_is_reached():
    suite = pickle.loads(pickle.dumps(rfc.suite(2, [4, 7], classes=["star", "deception"])))
    problems = list(suite)
    addresses = [
        (p.definition.provenance["suite_class"], p.definition.provenance["instance"])
        for p in problems
    ]
    assert len(suite) == len(problems) == 10
    assert addresses[:3] == [("star", 4), ("star", 7), ("wide-basin", 4)]
    assert problems[0].definition.provenance["suite_version"] == suite.version
    assert len({tuple(p.optimum().x) for p in problems}) == 10
    for same in (suite[1], suite[1:2][0], rfc.suite(2).problem("star", 7)):
        assert np.array_equal(same(probes(2)), problems[1](probes(2)))


def test_problems_are_made_only_when_asked_for():
    assert len(rfc.suite(1000, instances=10**6)) == 25 * 10**6


@pytest.mark.slow
def test_only_the_wide_classes_are_planted():
    planted = [p.definition.provenance for p in rfc.suite(11) if p.target]
    names = [made["suite_class"] for made in planted if made.get("optimum") == "planted"]
    assert names == ["full-order", "network"]
    assert "optimum" not in rfc.suite(10).problem("network").definition.provenance


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: rfc.suite(1), "dimension is 1"),
        (lambda: rfc.suite(1001), "from 2 to 1,000"),
        (lambda: rfc.suite(5, 0), "instances is 0"),
        (lambda: rfc.suite(5, [0]), "an instance is 0"),
        (lambda: rfc.suite(5, classes=[]), "classes is empty"),
        (lambda: rfc.suite(5, classes="Chian"), "did you mean 'chain'"),
        (lambda: rfc.suite(5).problem("deception"), "unknown class"),
        (lambda: rfc.suite(5)["chain"], r"suite.problem\('chain'\)"),
    ],
)
def test_bad_arguments_are_refused(call, cause):
    with pytest.raises(rfc.RfcError, match=cause):
        call()
