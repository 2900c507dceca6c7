"""Reports on runs: several outputs in each format, and the pictures of a fit."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import rfcdesign as rfc
from rfcdesign.cli.plot import Kind, plot
from rfcdesign.reports.json_file import read_report

RNG = np.random.default_rng(0)
X = pd.DataFrame({"gap": RNG.random(50), "<b>": RNG.choice(["$a$", "<i>tin"], 50)})
Y = pd.DataFrame({"mass": X.gap + (X["<b>"] == "$a$"), "<u>drag": X.gap**2, "flat": 1.0})
Y.loc[3, "mass"] = np.nan


@pytest.fixture(scope="module")
def report():
    return rfc.analyze_runs(X, Y, groups={"all": list(X)})


def test_each_output_has_its_own_runs(report):
    assert (report.names, list(report.refused)) == (("mass", "<u>drag"), ["flat"])
    assert [report[name].fit.runs for name in report] == [49, 50]
    assert report["<u>drag"].indices.total == pytest.approx([1, 0])
    assert report.correlation[0, 1] == pytest.approx(np.corrcoef(Y.dropna().T[:2])[0, 1])
    with pytest.raises(rfc.RfcError, match="no variance"):
        report["flat"]
    with pytest.raises(rfc.RfcError, match="one output"):
        rfc.analyze_runs(X, Y, target={"gap": 1})


def test_an_output_is_not_extrapolated_to_where_only_others_have_runs():
    x = np.random.default_rng(0).random((200, 2))
    y = {"whole": x[:, 0], "half": np.where(x[:, 1] > 0.5, np.nan, x[:, 0] + 2 * x[:, 1])}
    assert rfc.analyze_runs(x, y)["half"].indices.first == pytest.approx([0.5, 0.5], abs=0.02)
    assert "extrapolated" in rfc.analyze_runs(x, y, variables=2).refused["half"]


def test_a_fit_predicts_one_point_by_name(report):
    assert report["mass"].fit.predict({"<b>": "$a$", "gap": 0.5}) == pytest.approx([1.5])


def test_the_command_draws_chosen_main_effects_of_the_right_output(report, tmp_path):
    report["mass"].save(tmp_path / "r.json")
    drawn = {"source": tmp_path / "r.json", "out": tmp_path / "r.svg", "kind": Kind.MAIN_EFFECTS}
    plot(**drawn, along="gap", output="mass")
    assert drawn["out"].read_text().count('id="axes_') == 1
    with pytest.raises(rfc.RfcError, match="not 'drag'"):
        plot(**drawn, output="drag")


def test_every_format_has_every_output(report, tmp_path):
    for suffix in ("html", "json", "csv"):
        report.save(tmp_path / f"r.{suffix}")
    page, text = (tmp_path / "r.html").read_text(encoding="utf-8"), str(report)
    assert page.count("<img") == 2 + 3 * len(report)  # two overviews, and three for each output
    assert "&lt;u&gt;drag" in page
    assert not any(tag in page + report._repr_html_() for tag in ("<u>", "<i>", "<b>"))
    assert all(part in text for part in ("Correlations", "Total indices", "flat was not analysed"))
    assert text.count("Assumed from the range") == 1
    rows = pd.read_csv(tmp_path / "r.csv")
    assert set(rows.output) == set(Y)
    assert rows.query("section == 'correlation'").estimate.item() == pytest.approx(
        report.correlation[0, 1]
    )
    assert report.to_frame().query("section == 'group'").estimate.tolist() == pytest.approx([1] * 4)
    assert list(json.loads((tmp_path / "r.json").read_text())["reports"]) == list(report)


def test_the_pictures_show_the_reports_data_also_from_a_file(report, tmp_path):
    report.save(tmp_path / "r.json")
    saved = read_report(tmp_path / "r.json")["<u>drag"]
    x, y = rfc.plots.main_effects(saved, along="gap").lines[-1].get_data()
    assert y == pytest.approx(x**2)
    observed, predicted = rfc.plots.predictions(saved).lines[-1].get_data()
    assert np.sort(predicted) == pytest.approx(np.sort(Y["<u>drag"]))
    assert observed == pytest.approx(predicted)
    ticks = rfc.plots.main_effects(saved, along="<b>").get_xticklabels()
    assert {tick.get_text() for tick in ticks} == {r"\$a\$", "<i>tin"}
    with pytest.raises(rfc.RfcError, match="analyse the runs again"):
        saved.fit.predict(X)


@pytest.mark.parametrize(
    ("points", "message"),
    [([[0.5]], r"\(N, 2\)"), ([9, 0], "gap is 9"), ([0.5, 0.5], "place"), (X[["gap"]], "<b>")],
)
def test_bad_points_for_a_prediction(report, points, message):
    with pytest.raises(rfc.RfcError, match=message):
        report["mass"].fit.predict(points)


def test_twenty_outputs_print_a_summary_and_the_page_lists_them(report, tmp_path):
    names = [f"y{k}" for k in range(20)]
    many = rfc.MultiReport(dict.fromkeys(names, report["<u>drag"]), np.eye(20))
    rows = [line.split() for line in str(many).splitlines()]
    assert len(rows) < 60
    assert ["output", "Q2", "gap", "<b>"] in rows
    assert [row[2:] for row in rows if len(row) == 4 and row[0] in names and "and" not in row] == [
        ["1.00", "0.00"]
    ] * 20
    report.save(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert re.findall(r'href="#(.*?)"', page) == re.findall(r'<section id="(.*?)"', page) != []


def test_the_heat_map_has_each_outputs_totals(report):
    ax = rfc.plots.total_indices(report)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["gap", "<b>"]
    wanted = [report[name].indices.total for name in report]
    np.testing.assert_allclose(ax.images[0].get_array(), wanted, atol=1e-12)


def test_the_summary_names_an_output_with_failed_runs(report):
    assert re.search(r"^- mass: .*\b1\b", str(report), re.MULTILINE)
