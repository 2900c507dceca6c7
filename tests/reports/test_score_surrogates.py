import pandas as pd
import pytest

from tests.reports.test_example_scripts import run

pytestmark = pytest.mark.examples


def test_the_scores_tell_the_surrogates_and_the_landscapes_apart(tmp_path):
    table = pd.read_csv(run("score_surrogates.py", tmp_path) / "surrogates.csv", index_col=[0, 1])
    smooth, rugged = table.loc["smooth"], table.loc["rugged"]
    # Sampling 500 points misses the exact terms and attributions by about sqrt(10 / 500).
    assert (table.xs("the function itself", level="model") < 0.25).all(axis=None)
    assert (smooth.loc["Gaussian process"] < smooth.loc["forest"]).all()
    assert (smooth.loc["Gaussian process"] < rugged.loc["Gaussian process"]).all()
