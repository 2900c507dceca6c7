import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.examples
EXAMPLES = Path(__file__).parents[2] / "examples"


def run(script, folder):
    subprocess.run([sys.executable, EXAMPLES / script, "out"], cwd=folder, check=True)
    return folder / "out"


def test_the_gallery_draws_its_pictures(tmp_path):
    pictures = {path.stem for path in run("gallery.py", tmp_path).glob("*.png")}
    assert pictures == {"fig1", "fig2", "fig3", "overview"}


def test_the_gallerys_designs_pass_their_verification():
    figure = runpy.run_path(str(EXAMPLES / "gallery.py"))["distributions"]()
    assert [ax.get_title().endswith("(verdict: pass)") for ax in figure.axes] == [True] * 3


def test_the_scores_tell_the_estimators_apart(tmp_path):
    table = pd.read_csv(run("score_estimators.py", tmp_path) / "scores.csv")
    errors = table.groupby(["problem", "estimator"])["error"].last()["additive, resolution 20"]
    # Four harmonics cannot follow twenty cells, however large the sample.
    assert errors["FAST"] > 0.1
    assert errors["Sobol'"] < 0.05


def test_estimates_approach_the_exact_shapley_truth_but_marginal_values_do_not(tmp_path):
    folder = run("score_shapley.py", tmp_path)
    effects = pd.read_csv(folder / "effects.csv")
    assert effects.groupby("correlation")["error"].last().max() < 0.01
    distances = pd.read_csv(folder / "values.csv").groupby("kind")["distance"].last()
    assert distances["conditional"] < 0.05 < distances["marginal"]
