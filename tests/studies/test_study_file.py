import math
import sys
from pathlib import Path

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.files.access import read_toml
from rfcdesign.studies.planning.study_file import read_study

EXAMPLES = Path(__file__).parents[2] / "examples" / "studies"
HEAD = 'budget = 20\noptimisers = ["random-search"]\n'
DESIGN = "[[problems]]\ndesign = { indices = { x1 = 1 } }\n"
COMPOSE = "[[problems]]\ncompose = { variables = 2, fields = [{ order = 1, %s }] }"


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(text, name="study.toml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def example(written, name):
    text = (EXAMPLES / name).read_text()
    count = read_toml(EXAMPLES / name)["problems"][0]["instances"]
    return read_study(written(text.replace(f"instances = {count}", "instances = 1")))


def test_the_exponent_study_follows_equation_9(written):
    for case in example(written, "paper_exponent.toml").cases:
        shares = (np.arange(1, 11) / 10) ** case.value
        assert case.problem.indices.first == pytest.approx(shares / shares.sum())
        assert {(f.form, f.grids[0].resolution) for _, f in case.problem.definition.terms} == {
            ("raw", 20)
        }


def test_the_order_study_gives_each_weighted_field_the_papers_variance(written):
    from rfcdesign.problems.evaluation import Evaluator

    made = example(written, "paper_order.toml").cases[2].problem.definition
    x = np.random.default_rng(0).random((50_000, 5))
    assert len(made.terms) == 5 + 10 + 10
    for term in made.terms:
        values = Evaluator(made.variables, [term]).values(x)
        squares = (values - values.mean()) ** 2
        expected = 1 / 3 / math.comb(5, len(term[1].axes))
        assert abs(squares.mean() - expected) < 4.5 * squares.std() / math.sqrt(len(x))


def test_the_other_examples_sweep_what_they_say(written):
    for case in example(written, "paper_resolution.toml").cases:
        assert [f.grids[0].resolution for _, f in case.problem.definition.terms] == [case.value] * 5
    for case in example(written, "paper_dimension.toml").cases:
        assert [len(f.axes) for _, f in case.problem.definition.terms] == [case.value]
    for case in example(written, "quick.toml").cases:
        assert case.problem.indices.first.sum() == pytest.approx(case.value)


def test_files_and_the_suite(written, tmp_path):
    for seed, name in enumerate("ab"):
        rfc.design({"x1": 1}, seed=seed).save(tmp_path / f"{name}.json")
    entries = (
        '[[problems]]\nFiles = "*.json"\n'
        '[[problems]]\nname = "both"\nfiles = ["b.json", "a.json"]\n'
        '[[problems]]\nsuite = 2\nclasses = "coarse"\ninstances = 2\n'
    )
    cases = read_study(written(HEAD + entries)).cases
    labels = [("a", 1), ("b", 1), ("both", 1), ("both", 2), ("coarse", 1), ("coarse", 2)]
    assert [(case.name, case.instance) for case in cases] == labels
    assert cases[1].problem([0.3]) == cases[2].problem([0.3]) != cases[0].problem([0.3])
    assert cases[5].problem([0.3, 0.4]) == rfc.suite(2).problem("coarse", 2)([0.3, 0.4])


def test_a_designs_landscape_can_be_swept(written):
    text = (
        "[[problems]]\nsweep = { length = [0.1, 1] }\n[problems.design]\nseed = 4\n"
        "indices = { x1 = 0.6, x2 = 0.4 }\n"
        'landscape = { funnel = 0.5, smooth = { share = 0.5, length = "$length" } }\n'
    )
    for case, length in zip(read_study(written(HEAD + text)).cases, [0.1, 1], strict=True):
        landscape = {"funnel": 0.5, rfc.Smooth(length): 0.5}
        twin = rfc.design({"x1": 0.6, "x2": 0.4}, landscape=landscape, seed=4)
        assert (case.value, case.problem([0.2, 0.7])) == (length, twin([0.2, 0.7]))


def test_a_composed_funnel_has_the_swept_condition_and_takes_planted_fields(written):
    funnel = '{ landscape = { funnel = { condition = "$c", groups = 2 } } }'
    text = "[[problems]]\nsweep = { c = [10, 1e4] }\n[problems.compose]\nvariables = 4\n"
    for case in read_study(written(f"{HEAD}{text}fields = [{funnel}]")).cases:
        slopes = case.problem.gradient(np.vstack([np.zeros(4), np.eye(4)]) / 2 + 0.25)
        assert np.linalg.cond(slopes[1:] - slopes[0]) == pytest.approx(case.value)
        assert case.problem.groups == (("x1", "x2"), ("x3", "x4"))
    text += f'optimum = "planted"\nfields = [{funnel}, {{ order = 4, weight = 0.1 }}]'
    for case in read_study(written(HEAD + text)).cases:
        assert case.problem.definition.optimum.certified


def test_composed_smooth_fields_have_their_variances(written):
    fields = (
        '{ order = 1, variance = 3, landscape = "Smooth" }, '
        '{ variables = "x1,x2", variance = 1, landscape = { smooth = { length = 0.2 } } }'
    )
    text = f"[[problems]]\ncompose = {{ variables = 2, fields = [{fields}] }}"
    (case,) = read_study(written(HEAD + text)).cases
    assert case.problem.variance == pytest.approx(4)
    assert case.problem.indices["x1,x2"] == pytest.approx(0.25)
    assert {term.kind for _, term in case.problem.definition.terms} == {"waves"}


@pytest.mark.parametrize("options", ["resolution = 2", "pure = false", "lattice = true"])
def test_a_planted_field_has_its_variance(written, options):
    fields = f"{{ order = 3, variance = 2, {options} }}"
    text = f'[[problems]]\ncompose = {{ variables = 3, optimum = "planted", fields = [{fields}] }}'
    (case,) = read_study(written(HEAD + text)).cases
    assert case.problem.variance == pytest.approx(2)


def test_composed_fields_share_their_profiles_and_their_lowest_point(written):
    def composed(shape):
        fields = f'{{ order = [1, 2], variance = 2, landscape = "{shape}" }}'
        text = f"[[problems]]\ncompose = {{ variables = 3, fields = [{fields}] }}"
        return read_study(written(HEAD + text)).cases[0].problem

    axis = np.linspace(0, 1, 9)
    grid = np.stack(np.meshgrid(axis, axis, axis), axis=-1)
    steps = np.diff(composed("multiplicative")(grid.reshape(-1, 3)).reshape(9, 9, 9))
    assert ((steps >= 0).all(axis=-1) | (steps <= 0).all(axis=-1)).all()
    ripples = composed("ripples")
    assert ripples.definition.optimum.certified
    assert ripples.variance == pytest.approx(2)


def test_instances_differ_and_more_of_them_leave_the_first_alone(written):
    two, three = (read_study(written(f"{HEAD}{DESIGN}instances = {k}")).cases for k in (2, 3))
    prints = [case.problem([0.3]) for case in three]
    assert [case.problem([0.3]) for case in two] == prints[:2]
    assert len(set(prints)) == 3


def test_a_users_file_is_found_beside_the_study_and_edits_take_effect(written, tmp_path):
    text = f'budget = 20\n{DESIGN}[[optimisers]]\nfunction = "mine.py:search"\nExtra = 1\n'
    code = "def search(f, bounds, budget, seed, Extra):\n    f([[0.5]] * ({} + Extra))\n"
    for folder, count, reused in (("a", 1, 0), ("a", 2, 0), ("b", 3, 0), ("b", 3, 1)):
        written(code.format(count), f"{folder}/mine.py")
        path = written(text, f"{folder}/study.toml")
        results = rfc.study(path, out=tmp_path / "out", workers=0, targets=[], changed="redo")
        assert (results.runs["evaluations"][0], results.reused) == (count + 1, reused)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD, "problems is missing"),
        (HEAD + "problems = []", "no problem"),
        ('optimisers = "ga"\n' + DESIGN, "either budget or budget_per_variable"),
        (HEAD + "repeets = 2\n" + DESIGN, "did you mean 'repeats'"),
        (HEAD + "targets = [0]\n" + DESIGN, "targets.0 is 0"),
        (HEAD + 'unit = "sigma"\n' + DESIGN, "unit is 'sigma'"),
        (HEAD + "time_limit = 0\n" + DESIGN, "time_limit is 0"),
        (HEAD + DESIGN + "repeats = 2", "move it to the top"),
        (HEAD + DESIGN + DESIGN, "given twice"),
        (HEAD + DESIGN + "suite = 5", "exactly one of"),
        (HEAD + DESIGN + "sweep = { k = [1, 2] }", "k is not used"),
        (HEAD + DESIGN + "sweep = { k = [1, 2], j = [1] }", "same length"),
        (HEAD + "repeats = 1000\n" + DESIGN + "instances = 1000", "limit is 200,000"),
        (HEAD + DESIGN.replace("1 }", '"$k" }'), r"\$k is not swept"),
        (HEAD + DESIGN.replace("{ i", "{ seed = 1, i") + "instances = 2", "would be equal"),
        (HEAD + DESIGN + DESIGN.replace("= 1", "= 0.5"), r"entry 2: .*sum to 0.5"),
        (HEAD + "[[problems]]\ndesign = {}", "indices"),
        (HEAD + '[[problems]]\nfiles = "none.json"', "no file matches"),
        (HEAD + '[[problems]]\nsuite = 5\nclasses = "chian"', "did you mean 'chain'"),
        (HEAD + "[[problems]]\ncompose = { variables = 2, fields = { order = 3 } }", "order is 3"),
        (HEAD + "[[problems]]\ncompose = { variables = 2, fields = [{}] }", "or an order"),
        (HEAD + COMPOSE % "landscape = { smooth = 0.5, rugged = 0.5 }", "a field of its own"),
        (HEAD + COMPOSE % 'landscape = "smoth"', "did you mean 'smooth'"),
        (HEAD + COMPOSE % 'landscape = "smooth", resolution = 3', "is for rugged fields"),
        (HEAD.replace('"]', '", "random"]') + DESIGN, "two optimisers are called"),
        (f'budget = 5\n{DESIGN}[[optimisers]]\nmethod = "ga"\ngap = 2', "entry 1: ga: gap is 2"),
        (f'budget = 5\noptimisers = "no_such_file.py:f"\n{DESIGN}', "no_such_file"),
        (f'budget = 5\noptimisers = "broken.py:f"\n{DESIGN}', "SyntaxError"),
    ],
)
def test_a_mistake_is_reported_before_anything_runs(written, tmp_path, text, message):
    written("def f(:", "broken.py")
    with pytest.raises(rfc.RfcError, match=message) as caught:
        rfc.study(written(text), out=tmp_path / "out")
    assert "study.toml" in str(caught.value)
    assert not (tmp_path / "out").exists()


def test_a_system_comes_from_a_spec_beside_the_file_and_takes_noise(tmp_path):
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs" / "beam.toml").write_text(
        "seed = 3\nconstraints = { stress = { high = 0 } }\n"
        "responses.mass.indices = { x1 = 1 }\nresponses.stress.indices = { x2 = 1 }"
    )
    (tmp_path / "study.toml").write_text(
        'budget = 9\noptimisers = [{ method = "ga", Constraint_Penalty = 5 }]\nproblems = [\n'
        '{ design = "specs/beam.toml", instances = 2 },\n'
        '{ design = "specs/beam.toml", noise = { sd = { mass = 2 }, distribution = "Cauchy" } },\n'
        "{ design = { indices = { x1 = 1 } }, noise = 0.5 }]"
    )
    plan = read_study(tmp_path / "study.toml")
    first, second, noisy, single = plan.cases
    assert (first.name, first.problem.limits["stress"][1]) == ("beam", 0)
    assert first([0.3, 0.6])[0] != second([0.3, 0.6])[0]
    assert (noisy.problem.sd.tolist(), noisy.problem.distribution) == ([2, 0], "cauchy")
    same = rfc.design_system(**rfc.read_spec(tmp_path / "specs" / "beam.toml"))
    assert list(noisy.problem.exact([0.3, 0.6])) == list(same([0.3, 0.6]))
    assert (single.name, single.problem.sd) == ("design, normal noise 0.5", 0.5)
    assert plan.optimisers[0].constraint_penalty == 5
