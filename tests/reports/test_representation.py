import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rfcdesign as rfc
from rfcdesign.reports import save_report
from rfcdesign.reports.renderers import terminal
from rfcdesign.reports.representation.contents import as_document
from rfcdesign.standins.comparison import Comparison

X = np.random.default_rng(0).uniform(-1, 1, (60, 2))


def test_the_package_alone_loads_no_matplotlib():
    code = "import sys, rfcdesign.reports; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_figures_are_those_of_the_closed_form(tmp_path):
    y = X[:, 0] + 3 * X[:, 0] * X[:, 1]  # variances of 1/3 and 1
    like = rfc.represent(X, y, variables=[(-1, 1)] * 2)
    save_report(like, tmp_path / "report.json", instances=3)
    found = json.loads((tmp_path / "report.json").read_text())
    assert found["responses"]["y"]["total"]["original"] == pytest.approx([1, 0.75])
    assert found["responses"]["y"]["first"]["instances"][2] == pytest.approx([0.25, 0])
    skews = found["responses"]["y"]["statistics"]["skew"]
    assert skews["original"] == pytest.approx(stats.skew(y))
    assert skews["instances"][2] == pytest.approx(stats.skew(like.instance(3)(X)))


def test_a_lost_feasible_share_is_stated():
    excess = (X.sum(axis=1) + 0.2).clip(0)  # no smooth function is 0 on a whole region
    like = rfc.represent(X, {"a": X[:, 0], "g": excess}, constraints={"g": (0, 1e-9)}, failed=[])
    comparison = Comparison(like, [like.instance(k) for k in range(3)])
    assert "The feasible share is not kept." in comparison.warnings


@pytest.mark.parametrize("columns", [1, 2])
def test_a_page_of_noise_keeps_names_as_text(columns, tmp_path):
    x = pd.DataFrame(X, columns=["<i>a", r"$\b$"]).iloc[:, :columns]
    y = pd.Series(np.random.default_rng(1).random(len(X)), name="<script>$_^$")
    save_report(rfc.represent(x, y), tmp_path / "report.html", instances=1)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "The data are too few" in page
    assert "&lt;i&gt;a" in page
    assert "<i>" not in page
    assert "<script" not in page


def test_an_output_that_failed_in_a_region_is_compared_with_whole_instances(tmp_path):
    outputs = {"a": X[:, 1], "b": np.where(X[:, 0] < 0, X[:, 0], np.nan)}
    save_report(rfc.represent(X, outputs, variables=[(-1, 1)] * 2), tmp_path / "report.json", 6)
    means = json.loads((tmp_path / "report.json").read_text())["responses"]["b"]["statistics"]
    assert means["mean"]["original"] < -0.4
    assert np.abs(means["mean"]["instances"]).max() < 0.2


def test_many_outputs_with_warnings_fit_on_one_screen():
    outputs = {f"y{k}": X[:, 0] + k * X[:, 1] for k in range(30)}
    failed = pd.DataFrame(outputs)
    failed.iloc[:10, 5:] = np.nan
    like = rfc.represent(X, failed, variables=[(-1, 1)] * 2)
    shown = terminal.as_text(as_document(Comparison(like, [like.instance(1)])))
    assert len(shown.splitlines()) < 50
    (warning,) = (line for line in shown.splitlines() if "never fail" in line and line[0] == "-")
    assert warning.startswith("- y5, y6")


def test_a_page_has_the_span_of_each_outputs_indices_and_replaces_an_earlier_one(tmp_path):
    outputs = {"a": X[:, 0] + 3 * X[:, 0] * X[:, 1], "b": X[:, 1]}
    like = rfc.represent(X, outputs, variables=[(-1, 1)] * 2)
    (tmp_path / "report.html").touch()
    for _ in range(2):
        save_report(like, tmp_path / "report.html", instances=2)
    part = (tmp_path / "report.html").read_text("utf-8").split("<section")[1]
    cells = re.findall(r"<t[hd] [^>]*>(.*?)<", part)
    assert cells[3:9] == ["x1", "1.000", "1.000", "x2", "0.750", "0.750"]
