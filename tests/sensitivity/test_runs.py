import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rfcdesign.core.errors import RfcError
from rfcdesign.sensitivity.runs.tables import read_runs
from tests.building import prepare_runs
from tests.outside import DATA, needs_data

X = np.random.default_rng(0).random((40, 2)).round(4)
Y = (X[:, 0] + 2 * X[:, 1]).round(4)
FRAME = pd.DataFrame(X, columns=["Width", "é"])


def test_what_is_set_aside_left_out_and_merged_is_counted():
    frame = FRAME.assign(job="run", fixed=3.0, blank=np.nan, y=Y.astype(object))
    frame = pd.concat([frame, frame[10:15]], ignore_index=True)
    frame.loc[[0, 1, 2], "y"] = ["failed", np.inf, None]
    frame.loc[3, "é"] = np.nan
    runs = prepare_runs(frame.drop(columns="y"), frame["y"])
    assert runs.variables.names == ("Width", "é")
    assert (runs.rows, runs.left_out, runs.merged, len(runs.y)) == (45, 4, 5, 36)
    assert runs.y == pytest.approx(runs.x @ [1, 2])
    assert runs.variables.bounds.T.tolist() == [X[4:].min(0).tolist(), X[4:].max(0).tolist()]
    text = " ".join(runs.notes)
    for part in ("empty: blank", "constant: job, fixed", "3 of 45", "1 of 45", "uniform"):
        assert part in text


def test_repeated_designs_are_averaged():
    runs = prepare_runs(np.vstack([X, X]), np.r_[Y + 1, Y - 1])
    assert runs.y == pytest.approx(runs.x @ [1, 2])
    assert "standard deviation of 1.41" in runs.notes[0]


def test_a_row_of_sums_is_no_run():
    runs = prepare_runs(np.vstack([X, X.sum(axis=0)]), np.r_[Y, Y.sum()])
    assert np.array_equal(runs.x, prepare_runs(X, Y).x)
    assert "sums" in runs.notes[0]


def test_variables_match_a_frame_by_name_and_an_array_by_place():
    def bounds(x, variables):
        found = prepare_runs(x, Y, variables=variables).variables
        return dict(zip(found.names, found.bounds.tolist(), strict=True))

    seen = [X[:, 1].min(), X[:, 1].max()]
    assert bounds(FRAME, {"é": (0, 1.01), "width": (0, 1)}) == {"Width": [0, 1], "é": [0, 1.01]}
    assert bounds(FRAME, [(0, 1), (0, 1.01)]) == {"Width": [0, 1], "é": [0, 1.01]}
    assert bounds(FRAME, {"Width": (0, 1)})["é"] == seen
    assert bounds(X, ["a", "b"])["b"] == seen
    assert list(bounds(X, {"x2": (0, 1), "x1": (0, 1)})) == ["x2", "x1"]


def test_runs_that_are_not_spread_as_assumed_get_a_note():
    x = np.random.default_rng(0).normal(size=(300, 1))
    assert "not spread as assumed" in prepare_runs(x, x).notes[-1]
    assert len(prepare_runs(x, x, variables=[stats.norm()]).notes) == 1


STAR = np.vstack([np.outer(np.arange(-4, 5), axis) for axis in np.eye(2)])


@pytest.mark.parametrize(
    ("x", "y", "variables", "message"),
    [
        (X[:6], Y[:6], None, "too few.*at least 10"),
        (np.tile(X[:4], (10, 1)), Y, None, "4 distinct"),
        (X, np.full(40, 0.1), None, "0.1 at every design"),
        (X, np.full(40, np.nan), None, "no finite number"),
        (np.ones((40, 2)), Y, None, "no input column"),
        (X, 1e200 * Y, None, "rescale"),
        (X.T, Y, None, "one row per run"),
        ("runs.csv", Y, None, "read_runs"),
        (np.zeros((2, 501)), Y[:2], None, "limits"),
        (FRAME, pd.Series(Y)[::-1], None, "row labels"),
        (X, Y, 3, "2 columns"),
        (FRAME, Y, {"widht": (0, 1)}, "did you mean 'Width'"),
        (X, Y, [(0, 0.5), (0, 1)], "x1 is 0.637 in row 0, outside"),
        (X, Y, [(0, 2), (0, 1)], "extrapolated"),
        (STAR, STAR.sum(axis=1), None, "one input at a time"),
        (np.c_[X, X[:, 0] * 2], Y, None, r"x3 \(on x1\).*only x1, x2,.*allow_dependent=True"),
    ],
)
def test_refusals(x, y, variables, message):
    with pytest.raises(RfcError, match=message):
        prepare_runs(x, y, variables=variables)


@pytest.mark.parametrize(
    "save",
    [
        lambda frame, path: frame.to_csv(path, index=False),
        lambda frame, path: frame.to_csv(path),
        lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
        lambda frame, path: path.write_bytes(f"My runs\n\n{frame.to_csv(sep=chr(9))}".encode()),
    ],
)
def test_files_read_as_the_frame(tmp_path, save):
    save(FRAME.assign(Force=Y), tmp_path / "runs.csv")
    for chosen in ((), ("width, É", "force")):
        x, y = read_runs(tmp_path / "runs.csv", *chosen)
        assert (list(x), y.name) == (["Width", "é"], "Force")
        assert np.array_equal(np.c_[x, y], np.c_[X, Y])


def test_a_file_without_a_header_and_wrong_column_names(tmp_path):
    np.savetxt(tmp_path / "runs.txt", np.c_[X, Y])
    x, y = read_runs(tmp_path / "runs.txt", ["x2"])
    assert np.array_equal(np.c_[x, y], np.c_[X[:, 1], Y])
    FRAME.assign(Force=Y).to_csv(tmp_path / "runs.csv")
    with pytest.raises(RfcError, match="did you mean 'Force'"):
        read_runs(tmp_path / "runs.csv", output="Forse")
    with pytest.raises(RfcError, match="both an input and the output"):
        read_runs(tmp_path / "runs.csv", "Width,Force", "Force")


@needs_data
def test_the_command_suggested_for_dependent_buildings_works():
    x, y = read_runs(DATA / "building_energy.csv", output="heating load")
    with pytest.raises(RfcError, match=r"surface area \(on relative compactness") as refusal:
        prepare_runs(x, y)
    _, _, path, _, inputs, _, output = shlex.split(re.findall("`(.*)`", str(refusal.value))[0])
    assert inputs == "relative compactness,orientation,glazing area"
    assert not prepare_runs(*read_runs(path, inputs, output)).dependent
    assert prepare_runs(x, y, allow_dependent=True).dependent
