"""Indices as other programs, and this package itself, save them."""

import contextlib
import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import rfcdesign as rfc
from rfcdesign import RfcError, Target

DATA = Path(__file__).parent / "data"
SHARES = {("gap",): 0.5, ("tilt",): 0.2, ("spin",): 0.1, ("gap", "spin"): 0.2}


def assert_shares(found, expected, tolerance=1e-9):
    for subset in {*found, *expected}:
        assert found[subset] == pytest.approx(expected.get(subset, 0), abs=tolerance)


def test_dakota(write):
    assert_shares(Target.read(DATA / "dakota_indices.txt"), SHARES)
    block = (DATA / "dakota_indices.txt").read_text()
    earlier = block.replace("5.00", "4.00")
    lift = "lift Sobol' indices:\n Main Total\n 1.0e+00 1.0e+00 gap\n"
    log = f'Dakota 6.19; method, "pce\n{earlier}\nRefined\n{block}{lift}\n 1.0 2.0 seconds\n'
    assert_shares(Target.read(write(log), output="drag"), SHARES)
    with pytest.raises(RfcError, match=r"2 outputs \(drag, lift\)"):
        Target.read(write(log))


@pytest.mark.parametrize("name", ["r_printout.txt", "sensobol_long.csv"])
def test_r_results_come_with_their_widths(name, write):
    assert_shares(Target.read(DATA / name), SHARES, 0.005)
    found = Target.read(write((DATA / name).read_text().replace("0.502", "0.512")))
    widths = {(a.kind, *a.subset): a.width for a in found.adjustments}
    assert widths["first", "gap"] == pytest.approx(0.022)


@pytest.mark.parametrize(
    "text",
    [
        "Call:\nsobol(model = f, X1 = a, order = 2)\n\nModel runs: 700\n\nSobol indices\n"
        "  original\ngap 0.5\ntilt 0.2\nspin 0.1\ngap*tilt 0\ngap*spin 0.2\ntilt*spin 0\n",
        "First-order estimator: saltelli | Total-order estimator: jansen\n"
        "   original sensitivity parameters\n<num> <char> <char>\n1: 0.5 Si gap\n2: 0.2 Si tilt\n"
        "3: 0.1 Si spin\n4: 0.7 Ti gap\n5: 0.2 Ti tilt\n6: 0.3 Ti spin\n7: 0.2 Sij gap.spin\n",
        '"name","S1","ST"\n"1","gap",0.5,0.7\n"2","tilt",0.2,0.2\n"3","spin",0.1,0.3\n',
        "name,S1,ST,min,max\ngap,.5,.7,0,1\ntilt,.2,.2,-5,5\nspin,.1,.3,0,9\n",  # not intervals
        "name,S1,ST,\ngap,0.5,0.7,1\ntilt,0.2,0.2,3\nspin,0.1,0.3,2\n",
    ],
)
def test_more_layouts(text, write):
    assert_shares(Target.read(write(text)), SHARES)


@pytest.mark.parametrize(
    "headings",
    [
        "S1,S1_lo,S1_hi,ST,ST_lo,ST_hi",
        "S1,low,high,ST,low,high",
        "First order,CI lower,CI upper,Total,CI lower,CI upper",
        "Si,Si min,Si max,STi,STi min,STi max",
        "S1,S1_2.5%,S1_97.5%,ST,ST_2.5%,ST_97.5%",
        "S1,S1_q025,S1_q975,ST,ST_q025,ST_q975",
        "S1,S1Low,S1High,ST,STLow,STHigh",
        "S1,S1_inf,S1_sup,ST,ST_l,ST_u",
    ],
)
def test_wide_interval_columns_are_refused(headings, write):
    rows = (DATA / "low_high_intervals.csv").read_text().split("\n", 1)[1]
    with pytest.raises(RfcError, match=r"not converged.* 0\.9 "):
        Target.read(write(f"factor,{headings}\n{rows}"))


def test_outputs_may_be_named_like_the_ends_of_an_interval(write):
    path = write("name,S1_u,S1_l,S1_2.5\na,0.75,0.5,0.1\nb,0.25,0.5,0.9\n")
    assert [Target.read(path, output=name)["a"] for name in "ul"] == [0.75, 0.5]


def test_a_lopsided_interval_is_kept(write):
    found = Target.read(write("name,S1,S1_lo,S1_hi\na,0.7,0.69,0.91\nb,0.4,0.29,0.51"))
    assert found["a"] == pytest.approx(0.69, abs=1e-4)


def test_an_unnamed_last_column(write):
    expected = {("rain",): 0.52, ("soil",): 0.27, ("seed",): 0.12, ("rain", "soil"): 0.09}
    assert_shares(Target.read(DATA / "unnamed_last_column.csv"), expected)
    with pytest.raises(RfcError, match="5 cells under 3 headings"):
        Target.read(write("name,S1,ST,,\na,0,5,0,5\nb,0,5,0,5"))


def test_several_label_columns():
    path = DATA / "two_label_columns.csv"
    with pytest.raises(RfcError, match=r"'short, drag', 'long, drag'\)"):
        Target.read(path, output="drag")
    for output in ("short, drag", "Drag,short"):
        found = Target.read(path, output=output)
        assert_shares(found, {("gap",): 0.5, ("tilt",): 0.3, ("gap", "tilt"): 0.2})


def test_a_row_that_looks_like_a_comment_is_not_dropped_silently(write):
    found = Target.read(write("name,S1,ST\na,.6,.6\n#ribs,.004,.004\nb,.396,.396"))
    assert "line 3" in found.notes[0]


@pytest.mark.parametrize("scale", [1, 100])
def test_percentages_in_a_sheet_may_be_formatted_or_typed(scale, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["name", "S1 (%)", "ST (%)"])
    for name, first, total in [("gap", 0.5, 0.7), ("tilt", 0.2, 0.2), ("spin", 0.1, 0.3)]:
        book.active.append([name, scale * first, scale * total])
    book.save(tmp_path / "indices.xlsx")
    assert_shares(Target.read(tmp_path / "indices.xlsx"), SHARES)


def test_many_small_percentages_stay_percentages(write):
    rows = "".join(f"x{i},0.5,0.5\n" for i in range(1, 201))
    assert Target.read(write("name,S1 (%),ST (%)\n" + rows))["x7"] == pytest.approx(0.005)


def test_nullable_types():
    names = ["gap", "tilt", "spin"]
    frame = pd.DataFrame({"name": names, "S1": [0.5, 0.2, 0.1], "ST": [0.7, 0.2, 0.3]})
    frame = frame.convert_dtypes()
    second = pd.DataFrame([[None, 0, 0.2], [None, None, 0], [None] * 3], names, names, "Float64")
    assert_shares(Target.read(frame, second=second), SHARES)
    indexed = frame.set_index("name")
    assert_shares(Target.from_totals(indexed["S1"], indexed["ST"], second=second), SHARES)
    edges = (second.fillna(0) > 0).astype("Int64")
    assert Target.graph(edges, main=0) == {("gap", "spin"): 1}


def spec(**more):
    from SALib import ProblemSpec

    return ProblemSpec({"names": ["a", "wall b"], "bounds": [[-1, 1], [10, 12]], **more})


def printout(analyze, *arguments, **options):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        result = analyze(*arguments, print_to_console=True, seed=1, **options)
    return result, printed.getvalue()


@pytest.mark.filterwarnings("ignore")
def test_the_delta_printout(write):
    from SALib.analyze import delta

    x = np.random.default_rng(0).uniform([-1, 10], [1, 12], (500, 2))
    result, text = printout(delta.analyze, dict(spec()), x, x @ [2, 1], num_resamples=3)
    assert "too few samples" in text  # one row has a note, and the other has none
    assert_shares(Target.read(write(text)), dict(Target.read(result)), 1e-4)
    assert Target.read(write(text))["a"] == pytest.approx(0.8, abs=0.06)


def test_methods_without_variance_shares_are_refused_as_such(write):
    from SALib.analyze import morris, pawn
    from SALib.sample.morris import sample

    x = sample(dict(spec()), 20, seed=1)
    for method, module in (("Morris", morris), ("PAWN", pawn)):
        result, text = printout(module.analyze, dict(spec()), x, x @ [2, 1])
        for source in (result, dict(result), result.to_df(), write(text)):
            with pytest.raises(RfcError, match=f"{method} result, which holds no variance shares"):
                Target.read(source)


def test_a_problem_spec_keeps_its_inputs_and_its_outputs():
    analysed = spec(dists=["unif", "norm"]).sample_sobol(256, seed=1)
    analysed.set_results(analysed.samples @ [[1, 100], [1, 0]])
    analysed.analyze_sobol(num_resamples=10, seed=np.random.default_rng(0))
    found = Target.read(analysed, output="Y2")
    assert found.variables.bounds.tolist() == [[-1, 1], [-np.inf, np.inf]]
    assert_shares(Target.read(analysed.to_df(), output="Y2"), dict(found), 1e-6)
    with pytest.raises(RfcError, match=r"2 outputs \(Y1, Y2\)"):
        Target.read(analysed.to_df())
    assert Target(SHARES).variables is None


def test_exact_indices_come_back_unchanged(write):
    target = Target.sparse(6, 5, order=[2, 3], skew=2)
    assert Target.read(target.indices) == pytest.approx(dict(target), abs=1e-15)
    frame = target.indices.to_frame()
    for source in (frame, write(frame.to_csv(index=False))):
        assert_shares(Target.read(source), dict(target))


def test_a_report_is_a_target_in_every_form(tmp_path):
    def function(x):
        return x[:, 0] + x[:, 1] * x[:, 2]

    report = rfc.analyze(function, {"a": (-1, 1), "=b": (-1, 1), "c, d": (-3, 3)})
    expected = Target.read(report)
    assert_shares(expected, {("a",): 0.25, ("=b", "c, d"): 0.75}, 0.01)
    for name in ("report.json", "report.csv"):
        report.save(tmp_path / name)
        assert_shares(Target.read(tmp_path / name), dict(expected), 1e-6)
    assert expected.variables == Target.read(tmp_path / "report.json").variables == report.variables
    assert_shares(rfc.design(report).target, dict(expected))


@pytest.mark.parametrize(
    ("text", "message"), [('{"a": 1}', "holds no target"), ('{"indices": }', "not complete JSON")]
)
def test_other_json_is_refused(text, message, write):
    with pytest.raises(RfcError, match=message):
        Target.read(write(text, "other.json"))


def test_one_of_several_outputs_is_a_target(tmp_path):
    x = np.random.default_rng(0).uniform(-1, 1, (60, 2))
    outputs = {"mass": x[:, 0], "cost": x[:, 0] + 3 * x[:, 0] * x[:, 1]}
    report = rfc.analyze_runs(x, outputs, variables=[(-1, 1)] * 2)
    report.save(tmp_path / "all.json")
    report.save(tmp_path / "all.csv")
    for source in (report, report.to_frame(), tmp_path / "all.json", tmp_path / "all.csv"):
        assert_shares(Target.read(source, output="cost"), {("x1",): 0.25, ("x1", "x2"): 0.75}, 1e-6)
        with pytest.raises(RfcError, match=r"2 outputs \(mass, cost\)"):
            Target.read(source)
