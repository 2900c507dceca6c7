"""Indices as other programs hand them over: nothing is lost, and nothing is taken for more."""

import numpy as np
import openturns as ot
import pytest
from scipy import stats

import rfcdesign as rfc
from rfcdesign import RfcError, Target

FIRST, TOTAL = [0.5, 0.3, 0.1], [0.6, 0.4, 0.1]
RULE = "-" * 40 + "\n"
OPENTURNS = """\
| Input | Name          | Sobol' index  | Total index   |
|-------|---------------|---------------|---------------|
|     0 | gap           | 0.5           | 0.6           |
|     1 | span          | 0.3           | 0.4           |
|     2 | rib           | 0.1           | 0.1           |
"""


def uqlab(kind, values, names="gap span rib", output=1):
    title = f"   {kind} Sobol' indices for output component {output}\n"
    return f"{RULE}{title}{RULE}{names}\n{values}\n{RULE}"


UQLAB = uqlab("Total", "0.600000 0.400000 0.100000") + uqlab("First Order", "0.5 0.3 0.1")
WITH_GROUPS = (
    "name,kind,S1,ST\ngap,input,.5,.6\nspan,input,.3,.4\nrib,input,.1,.1\nshape,group,.4,.5"
)
PLAIN = "name,S1,ST\ngap,.5,.6\nspan,.3,.4\nrib,.1,.1\n"


def assert_indices(target):
    assert target.names == ("gap", "span", "rib")
    assert target.indices.first == pytest.approx(FIRST)
    assert target.indices.total == pytest.approx(TOTAL)


@pytest.mark.parametrize(
    "text",
    [
        OPENTURNS,
        "# Results\n\n| name | S1 | ST |\n| :--- | ---: | ---: |\n"
        "| gap | .5 | .6 |\n| span | .3 | .4 |\n| rib | .1 | .1 |\n\nFrom 2,000 runs.",
        UQLAB,
        UQLAB + "Total cost (model evaluations): 5000\n",
        UQLAB + uqlab("Second Order", "0.1 0", "gapspan spanrib"),
    ],
)
def test_printouts(text, write):
    assert_indices(Target.read(write(text)))


def test_every_order_of_uqlab_is_read(write):
    blocks = [
        uqlab("Total", "0.65 0.45 0.3 0.3", "X1 X2 X3 X11"),
        uqlab("First Order", "0.35 0.15 0.1 0.1", "X1 X2 X3 X11"),
        uqlab("Third Order", "0.1 0.1", "X1X2X3 X1X2X11"),
        uqlab("4-th Order", "0.1", "X1X2X3X11"),
    ]
    indices = Target.read(write("".join(blocks))).indices
    shares = [indices[subset] for subset in ("X1,X2,X3", "X1,X2,X11", "X1,X2,X3,X11")]
    assert shares == pytest.approx([0.1] * 3)


def test_an_output_of_uqlab_is_picked_by_its_number(write):
    path = write(uqlab("Total", "1 0 0", output=2) + UQLAB)
    assert_indices(Target.read(path, output="1"))
    with pytest.raises(RfcError, match="2 outputs"):
        Target.read(path)
    with pytest.raises(RfcError, match="line 5: 2 values under 3 names"):
        Target.read(write(uqlab("Total", "1 0")))


@pytest.mark.parametrize("formulas", [["a + 2 * b"], ["a * b", "a + 2 * b"]])
def test_what_openturns_really_prints(formulas, write):
    inputs = ot.Normal(2)
    inputs.setDescription(["gap", "wall area"])
    x = np.random.default_rng(0).normal(size=(100, 2))
    fit = ot.FunctionalChaosAlgorithm(x, ot.SymbolicFunction(["a", "b"], formulas)(x), inputs)
    fit.run()
    path = write(str(ot.FunctionalChaosSobolIndices(fit.getResult())))
    target = Target.read(path, output="1" if len(formulas) > 1 else None)
    assert dict(target) == pytest.approx({("gap",): 0.2, ("wall area",): 0.8})


@pytest.mark.parametrize(
    "text",
    [
        WITH_GROUPS,
        WITH_GROUPS.replace("kind", "is_group").replace("input", "no").replace(",group", ",yes"),
        WITH_GROUPS.replace("kind", "Level").replace("group", "Groups").replace(",", ";"),
        PLAIN + "\ngroup,S1,ST\nshape,.4,.5\n",
    ],
)
def test_rows_of_groups_are_set_aside_with_a_note(text, write):
    target = Target.read(write(text))
    assert_indices(target)
    assert "the group 'shape'" in target.notes[0]


def test_groups_alone_or_as_a_column_of_membership_change_nothing(write):
    assert_indices(Target.read(write(PLAIN.replace("name", "group"))))
    members = "group,name,S1,ST\ngroup 1,gap,.5,.6\ngroup 2,span,.3,.4\ngroup 2,rib,.1,.1"
    assert_indices(Target.read(write(members)))


def test_overlapping_groups_are_no_target():
    groups = Target.power_law(3, 0).indices.grouped({"a": "x1,x2", "b": "x2,x3"})
    with pytest.raises(RfcError, match="overlap"):
        Target.read(groups)


@pytest.mark.parametrize(
    "header",
    [
        "Variables,FirstOrder,FirstOrderStdError,TotalEffect,TotalEffectStdError",
        "name,S1,S1StdErr,ST,STStdErr",
        "name,mainEffect,mainEffectSE,totalEffect,totalEffectSE",
        "name,S1,S1 standard error,ST,ST standard error",
        "name,S1,S1_std_dev,ST,ST_std_dev",
    ],
)
def test_standard_errors_count_however_they_are_spelled(header, write):
    rows = "\ngap,0.5,E,0.6,E\nspan,0.3,E,0.4,E\nrib,0.1,E,0.1,E"
    assert_indices(Target.read(write(header + rows.replace("E", "0.01"))))
    with pytest.raises(RfcError, match=r"not converged.* is 0\.59"):
        Target.read(write(header + rows.replace("E", "0.3")))


def test_an_output_keeps_its_name_in_camel_case(write):
    path = write(PLAIN.replace("S1,ST", "S1_maxStress,ST_maxStress"))
    assert_indices(Target.read(path, output="maxStress"))


def sobol_indices(function):
    return stats.sobol_indices(func=function, n=4096, dists=[stats.uniform(-1, 2)] * 2, rng=0)


def test_scipys_result_is_a_target():
    result = sobol_indices(lambda x: x[0] + 3**0.5 * x[0] * x[1])
    problem = rfc.design(result, variables=["a", "b"])
    assert problem.indices["a", "b"] == pytest.approx(0.5, abs=0.01)
    assert Target.read(result).indices.total == pytest.approx([1, 0.5], abs=0.01)
    with pytest.raises(RfcError, match="2 variables, not 3"):
        rfc.design(result, variables=3)
    with pytest.raises(RfcError, match="give the result of sobol_indices"):
        Target.read(result.bootstrap(n_resamples=20))


def test_one_of_scipys_outputs_is_picked():
    result = sobol_indices(lambda x: np.array([x[0], x[0] + 2 * x[1]]))
    assert Target.read(result, output="y2").indices.first == pytest.approx([0.2, 0.8], abs=0.01)
    with pytest.raises(RfcError, match=r"2 outputs \(y1, y2\)"):
        Target.read(result)
