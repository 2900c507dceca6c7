import json
from pathlib import Path

import numpy as np
import pytest

import rfcdesign as rfc

QUICK = ("--budget", 30, "--optimisers", "random-search, slsqp", "--workers", 0)


@pytest.fixture(scope="module")
def like():
    x = np.random.default_rng(0).random((40, 2))
    return rfc.represent(x, {"cost": ((x - 0.4) ** 2).sum(axis=1)}, variables=2)


@pytest.fixture
def folder(run, like):
    Path("like").mkdir()
    for number in range(1, 5):
        like.instance(number).save(f"like/instance-{number}.json")
    return "like"


def test_from_a_folder_to_a_choice_a_report_and_a_script(run, folder):
    done = run("tune", folder, *QUICK, "--script", "search.py", "--json")
    printed = json.loads(done.out)
    assert (printed["optimiser"], printed["confirmed"]) == ("slsqp", True)
    assert printed["trust"]["level"] == "high"
    assert "repeat 2 instances" in printed["notes"][0]
    assert "outputs=['cost']" in Path("search.py").read_text()
    assert "Tuning: use slsqp" in Path("like/tuning.html").read_text("utf-8")
    assert "Optimiser('slsqp').run(case, budget=30)" in run("tune", folder, *QUICK).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("like/instance-1.json",), "is no folder"),
        ((".",), "holds no instance"),
        (("like", "--report", "like/instance-1.json"), "is not a report from tune"),
        (("like", "--report", "a.pdf"), "end the name with"),
        (("like", "--script", "a.txt"), "end the name with .py"),
    ],
)
def test_a_refusal_writes_nothing(run, folder, arguments, message):
    before = sorted(Path().rglob("*"))
    done = run("tune", *arguments, *QUICK)
    assert (done.status, message in done.err) == (2, True), done.err
    assert sorted(Path().rglob("*")) == before
