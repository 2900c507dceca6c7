import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rfcdesign as rfc
from rfcdesign.reports.figures import rendered
from rfcdesign.studies.objectives.cases import Case
from rfcdesign.studies.optimisers.optimiser import Optimiser
from rfcdesign.studies.results.results import load_study

ODD_NAME = "=[bold]$\\bad$\x1b/../x"


@pytest.fixture(scope="module")
def results():
    """On x + 5, "down" reaches the targets at its second and third point. "stuck" meets none."""

    def visit(objective, bounds, budget, seed, points):
        objective(points)

    cases = [
        Case(lambda x: x[:, 0] + 5, [(0, 10)], optimum=5, parameter="k", value=k, instance=i)
        for k in (1, 2)
        for i in (1, 2)
    ]
    optimisers = [
        Optimiser(visit, name="down", points=[[9], [0.5], [1e-12]]),
        Optimiser(visit, name="stuck", points=[[7], [8], [8], [8]]),
        Optimiser(visit, name=ODD_NAME, points=[[11]]),
    ]
    return rfc.study(cases, optimisers, budget=10, targets=[1, 0.1], unit="absolute", workers=0)


def test_the_summary(results):
    rows = results.summary.query("value == 1")
    assert list(rows["successes"]) == [2, 2, 0, 0, 0, 0]
    assert list(rows["ert"]) == [2, 3, *[math.inf] * 4]


def test_the_plots_draw_the_tables_numbers_and_keep_names_as_text(results):
    ecdf, scaling = results.plot_ecdf(), results.plot_scaling()
    down, stuck, _ = ecdf.axes[0].lines
    assert dict(down.get_xydata().tolist()) == {1: 0, 2: 0.5, 3: 1, 10: 1}
    assert not np.any(stuck.get_ydata())
    assert scaling.axes[0].lines[0].get_xydata().tolist() == [[1, 3], [2, 3]]
    assert results.plot_scaling(target=1).axes[0].lines[0].get_ydata().tolist() == [2, 2]
    assert rendered(scaling, "png", dpi=30).startswith(b"\x89PNG")
    assert "=[bold]$\\bad$\\x1b" in repr(results)


def test_the_csv_reads_back_and_holds_no_formula(results, tmp_path):
    results.write_tables(tmp_path)
    table = pd.read_csv(tmp_path / "runs.csv")
    assert np.allclose(table["best"], results.runs["best"], rtol=1e-15, atol=0, equal_nan=True)
    assert table["success"].equals(results.runs["success"])
    assert table["optimiser"].iloc[-1] == f"'{ODD_NAME}"


@pytest.mark.slow
def test_the_logs_load_in_iohinspector(results, tmp_path):
    iohinspector = pytest.importorskip("iohinspector")
    results.write_ioh(tmp_path)
    manager = iohinspector.DataManager()
    manager.add_folder(str(tmp_path))
    assert len(manager.overview) == len(results) == 12
    assert set(manager.overview["function_name"]) == {"problem, k = 1", "problem, k = 2"}
    data = manager.load(monotonic=False, include_meta_data=True)
    steps = {}
    for row in data.sort("evaluations").iter_rows(named=True):
        run = steps.setdefault(row["algorithm_name"], {}).setdefault(row["data_id"], [])
        run.append((row["evaluations"], row["raw_y"]))
    assert list(steps["down"].values()) == [[(1, 9), (2, 0.5), (3, 1e-12 + 5 - 5)]] * 4
    assert list(steps["stuck"].values()) == [[(1, 7), (4, 7)]] * 4
    assert list(steps[ODD_NAME].values()) == [[(1, 18), (10, 18)]] * 4
    with pytest.raises(rfc.RfcError, match="already holds files"):
        results.write_ioh(tmp_path)


@pytest.mark.parametrize(("folder", "runs", "failed"), [("stored_v1", 4, 2), ("stored_v2", 8, 4)])
def test_a_study_stored_by_an_earlier_release_opens_whole(folder, runs, failed):
    """Never write these folders again: they stand for the results that users keep."""
    stored = load_study(Path(__file__).parent / folder)
    expected = pd.read_csv(Path(__file__).parent / folder / "runs.csv")
    assert (len(stored), stored.failed) == (runs, failed)
    for column in ("problem", "optimiser", "seed", "status", "success", "cost"):
        assert list(stored.runs[column]) == list(expected[column])
    for column in ("best", "optimum"):
        np.testing.assert_allclose(stored.runs[column], expected[column], rtol=1e-14)


def test_a_folder_without_a_study_is_refused(tmp_path):
    with pytest.raises(rfc.RfcError, match="holds no study"):
        load_study(tmp_path)
