import copy

import chaospy as cp
import numpy as np
import pytest
from SALib import ProblemSpec
from SALib.util import read_param_file, scale_samples
from scipy import stats

from rfcdesign.core.errors import RfcError
from rfcdesign.variables.variables import as_variables, default_names

UNIT = np.random.default_rng(0).random((50, 9))
PROBLEM = {
    "num_vars": 9,
    "names": list("abcdefghi"),
    "bounds": [
        [-1, 2], [0.1, 10], [3, 2], [1, 0.5], [0, 5, 1, 2], [1, 5, 0.25],
        [3, 0.5], [2, 3], [2, 3, 1]
    ],
    "dists": [
        "unif", "logunif", "norm", "lognorm", "truncnorm", "triang", "triang", "weibull", "weibull"
    ],
}  # fmt: skip


def test_counts_and_names_are_on_the_unit_interval():
    assert as_variables(2) == as_variables(["x1", "x2"]) == as_variables([(0, 1), [0, 1]])
    assert default_names(["x3"]) == ("x1", "x2", "x3")
    assert default_names(["b10", "b2"]) == ("b2", "b10")


def test_unnamed_forms_are_numbered():
    expected = as_variables({"x1": (1, 3), "x2": {"distribution": "normal", "mean": 0, "sd": 2}})
    assert as_variables([(1, 3), stats.norm(0, 2)]) == expected
    assert as_variables(cp.J(cp.Uniform(1, 3), cp.Normal(0, 2))) == expected
    assert as_variables(cp.Iid(cp.Uniform(1, 3), 2)) == as_variables(np.array([[1, 3], [1, 3]]))
    assert as_variables(expected.bounds[:1]) == as_variables(cp.Uniform(1, 3))
    assert expected.to_unit(expected.from_unit(UNIT[:, :2])) == pytest.approx(UNIT[:, :2])


@pytest.mark.filterwarnings("ignore:Two-value format")
def test_a_salib_problem_gives_salibs_own_samples():
    given = copy.deepcopy(PROBLEM)
    variables = as_variables(given)
    assert given == PROBLEM
    assert variables.names == tuple("abcdefghi")
    assert variables.from_unit(UNIT) == pytest.approx(scale_samples(UNIT.copy(), given))


def test_a_problem_spec_and_trivial_groups():
    problem = {"names": ["a", "b"], "bounds": [[0, 1], [2, 3]]}
    expected = as_variables({"a": (0, 1), "b": (2, 3)})
    assert as_variables(ProblemSpec(problem)) == expected
    assert as_variables(problem | {"groups": ["g", "h"]}) == expected


def test_a_parameter_file_brings_its_groups(tmp_path):
    (tmp_path / "p.txt").write_text("a 0 1 g\nb 0 1 h\nc 0 1 g\n")
    assert as_variables(tmp_path / "p.txt").groups == (("g", (0, 2)), ("h", (1,)))


def test_a_parameter_file_may_be_fenced_and_spell_an_accent_in_two_ways(tmp_path):
    text = "```text\na 0 1 é\nb 0 1 h\nc 0 1 e\u0301\n```\n"
    (tmp_path / "p.txt").write_bytes(text.encode())
    assert as_variables(tmp_path / "p.txt").groups == (("é", (0, 2)), ("h", (1,)))


def test_a_row_of_sums_is_no_variable_but_a_variable_may_be_called_total(tmp_path):
    (tmp_path / "p.txt").write_text("a,0.5,2\nb,-1,3\nTotal,-0.5,5\n")
    with pytest.raises(RfcError, match="line 3: 'Total' adds up the rows above"):
        as_variables(tmp_path / "p.txt")
    (tmp_path / "p.txt").write_text("a,0.5,2\nb,-1,3\ntotal,0,9\n")
    assert as_variables(tmp_path / "p.txt").names == ("a", "b", "total")


def test_variables_may_have_salibs_keys_as_names():
    assert as_variables({"names": (0, 1), "bounds": (2, 3)}).names == ("names", "bounds")


@pytest.mark.parametrize(
    "text",
    [
        "a 0.5 1 NA unif\né 3 2 NA norm\n",
        "# inputs, in SI units\na   0.5 1  # mm\n\né\t3 2 NA norm",
        "\ufeffMy model\r\nName;Lower;Upper;Group;Dist\r\na;0,5;1;;\r\né;3;2;;Norm\r\n",
    ],
)
def test_parameter_files_read_as_salib_reads_the_clean_one(tmp_path, text):
    clean, path = tmp_path / "clean.txt", tmp_path / "parameters.txt"
    clean.write_text("a,0.5,1,NA,unif\nb,3,2,NA,norm\n")
    path.write_bytes(text.encode())
    variables = as_variables(str(path))
    assert variables.names == ("a", "é")
    expected = scale_samples(UNIT[:, :2].copy(), read_param_file(str(clean)))
    assert variables.from_unit(UNIT[:, :2]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a -pi pi\nb 0 1\n", "line 1.*two numbers"),
        ("a 0 1\nb 0\n", "line 2"),
        ("a 0 1\nb 1 0\n", "line 2.*low below high"),
        ("a 0 1 norm\n", "place of a group"),
        ("a,0,5,1\n", "place of a group"),
        ("a 0 1\na 0 2\n", "twice"),
        ("# nothing\n", "empty"),
    ],
)
def test_faulty_parameter_files(tmp_path, text, message):
    (tmp_path / "p.txt").write_text(text)
    with pytest.raises(RfcError, match=message):
        as_variables(tmp_path / "p.txt")


def dependent():
    first = cp.Uniform()
    return cp.J(first, cp.Normal(first, 1))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (0, "whole number"),
        ([], "whole number"),
        (10**9, "10,000"),
        ("x1", "list of names"),
        ("absent.txt", "cannot read"),
        ((0, 1), "one pair per variable"),
        (["a", "a"], "twice"),
        (dependent(), "dependent"),
        (PROBLEM | {"num_vars": 3}, "3 variables and 9 names"),
        ({"names": ["a"]}, "bounds is None"),
        ({"names": ["a"], "bounds": [[0, 1]], "dists": ["nrom"]}, "did you mean 'norm'"),
        ({"names": ["a"], "bounds": [[0, 1]], "dists": ["truncnorm"]}, "low, high, mean, sd"),
        ({"names": ["a"], "bounds": [[1, 5, 2]], "dists": ["triang"]}, "fraction of the width"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(RfcError, match=message):
        as_variables(given)


def test_columns_that_share_a_marginal_keep_their_places():
    twins = [stats.norm(), stats.gamma(2), stats.gamma(2), stats.norm(), stats.uniform(0, 2)]
    x, variables = np.random.default_rng(0).random((1500, 5)), as_variables(twins)
    for ours, theirs in ((variables.to_unit, "cdf"), (variables.density, "pdf")):
        expected = [getattr(twin, theirs)(column) for twin, column in zip(twins, x.T, strict=True)]
        np.testing.assert_allclose(ours(x), np.transpose(expected), rtol=1e-12)
        assert (ours(x[:7]) == ours(x)[:7]).all()


@pytest.mark.parametrize(
    "text", ["pipe #1,0,10\npipe #b,0,5\n", '# pipes\n"pipe #1" 0 10 # m\n"pipe #b" 0 5\n']
)
def test_a_hash_in_a_name_starts_no_comment(tmp_path, text):
    (tmp_path / "p.txt").write_text(text)
    variables = as_variables(tmp_path / "p.txt")
    assert variables.names == ("pipe #1", "pipe #b")
    assert variables.bounds.tolist() == [[0, 10], [0, 5]]
