import json
from pathlib import Path

import pytest

import rfcdesign as rfc

SMALL = {"x1": 0.4, "x2": 0.25, "x1,x3": 0.35}


def test_it_prints_the_optimum_and_leaves_the_file_alone(run):
    problem = rfc.design(SMALL)
    problem.save("p.json")
    before = Path("p.json").read_bytes()
    done = run("optimum", "p.json")
    assert done.status == 0
    assert repr(problem.optimum().value) in done.out
    assert "certified    yes" in done.out
    assert Path("p.json").read_bytes() == before


@pytest.mark.parametrize(
    ("option", "file"), [(["--store"], "p.json"), (["--out", "q.json"], "q.json")]
)
def test_it_stores_the_optimum(run, option, file):
    rfc.design(SMALL).save("p.json")
    shown = json.loads(run("optimum", "p.json", "--json", *option).out)
    loaded = rfc.load(file)
    assert shown["certified"]
    assert loaded.definition.optimum.value == shown["value"] == loaded([*shown["x"].values()])


@pytest.mark.parametrize(
    ("mean", "budget", "cause"),
    [(0, "1e3", "A larger budget (--budget)"), (1e9, "1e9", "rounding")],
)
def test_it_says_why_there_is_no_certificate(run, mean, budget, cause):
    rfc.design(SMALL, mean=mean).save("p.json")
    done = run("optimum", "p.json", "--budget", budget)
    assert "certified    no" in done.out
    assert cause in done.err


def test_a_base_function_has_no_bound(run, monkeypatch):
    Path("optimum_base.py").write_text("def f(x):\n    return x[:, 0]\n")
    monkeypatch.syspath_prepend(Path.cwd())
    rfc.design({"x1": 1}, base=lambda x: x[:, 0], base_share=0.5).save("p.json")
    done = run("optimum", "p.json", "--base", "optimum_base:f", "--json", "--store")
    assert json.loads(done.out)["lower_bound"] is None
    assert "base function" in done.err


@pytest.mark.parametrize("arguments", [["--budget", "0"], ["--out", "missing/q.json"]])
def test_bad_input_exits_with_2(run, arguments):
    rfc.design(SMALL).save("p.json")
    assert run("optimum", "p.json", *arguments).status == 2


def test_what_a_base_function_prints_stays_out_of_the_json(run, monkeypatch):
    Path("optimum_loud.py").write_text("def f(x):\n    print('solving')\n    return x[:, 0]\n")
    monkeypatch.syspath_prepend(Path.cwd())
    rfc.design({"x1": 1}, base=lambda x: x[:, 0], base_share=0.5).save("p.json")
    done = run("optimum", "p.json", "--base", "optimum_loud:f", "--json", "--store")
    assert not json.loads(done.out)["certified"]
    assert "solving" in done.err


def test_a_minimum_too_deep_for_the_gap_is_put_down_to_rounding(run):
    whole = tuple(f"x{i + 1}" for i in range(30))
    rfc.design({whole: 1}, fields=rfc.FieldOptions(exponent=4), optimum="planted").save("p.json")
    done = run("optimum", "p.json")
    assert "rounding" in done.err
    assert "--budget" not in done.err
