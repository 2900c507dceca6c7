"""Failed runs: coded as numbers, told from honest outputs, and located."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rfcdesign as rfc
from tests.building import prepare_runs

FILES = Path(__file__).parent / "data"
X = np.random.default_rng(0).random((120, 3))
A, B, C = X.T
LINE = 2 * A + B
SCATTERED, CLUSTERED, ONE = np.arange(120) % 9 == 4, C > 0.8, np.arange(120) == 7


def test_a_file_with_minus_one_is_refused_until_that_is_declared():
    x, y = rfc.read_runs(FILES / "failed_runs_minus_one.dat", "gap,tilt,spin", "heat")
    with pytest.raises(
        rfc.RfcError, match=r"heat is exactly -1 in 38 .*line 5, line 7.*--failed=-1"
    ):
        rfc.analyze_runs(x, y)
    with pytest.raises(rfc.RfcError, match="--failed=-1"):
        rfc.represent(x, y)
    report = rfc.analyze_runs(x, y, failed=-1)
    assert report.indices.first == pytest.approx([0.8, 0.2, 0], abs=0.01)
    assert any("cluster where spin is at least 0.75" in note for note in report.notes)
    assert rfc.analyze_runs(x, y, failed=[]).fit.runs == len(y)


@pytest.mark.parametrize(
    ("y", "where", "code"),
    [
        *((LINE, where, code) for where in (SCATTERED, CLUSTERED) for code in (-1, 9999, 1e30)),
        *((900 + LINE, ONE, code) for code in (-1, 0, 9999, -999.9, 1e30, np.finfo(float).max)),
        *((LINE + 1, where, 0) for where in (ONE, SCATTERED, CLUSTERED)),
        (LINE + 0.2, ONE, -1),
        (np.where(A > 0.5, 5, -6) + B, SCATTERED, 0),
        *((LINE, CLUSTERED, code) for code in (-32768, 12345, -123.45)),
        (1 + 2 * C, C < 0.2, 0),
        (1000 * LINE, CLUSTERED, -888),
        (np.sin(300 * A), SCATTERED, 9999),
        (np.round(2 * A), SCATTERED, 9999),
    ],
)
def test_a_code_is_noticed(y, where, code):
    coded = np.where(where, code, y)
    with pytest.raises(rfc.RfcError, match=f"in {where.sum()} of the runs.*failed="):
        prepare_runs(X, coded)
    assert len(prepare_runs(X, coded, failed=code).y) == 120 - where.sum()


@pytest.mark.parametrize("row", [0, 1])
def test_one_code_is_noticed_among_many_runs(row):
    x = np.random.default_rng(1).random((1500, 2))
    with pytest.raises(rfc.RfcError, match="exactly -1 in 1 of"):
        prepare_runs(x, np.where(np.arange(1500) == row, -1, 2 * x[:, 0] + x[:, 1]))


def test_two_codes_do_not_hide_each_other():
    with pytest.raises(rfc.RfcError, match=r"failed=\[9999, 1e\+30\]"):
        prepare_runs(X, np.select([ONE, CLUSTERED], [1e30, 9999], LINE))


def test_declaring_one_code_does_not_hide_another():
    y = np.select([ONE, CLUSTERED], [9999, 0], LINE + 1)
    with pytest.raises(rfc.RfcError, match=r"exactly 0 in .*failed=\[9999, 0\]"):
        prepare_runs(X, y, failed=9999)
    assert len(prepare_runs(X, y, failed=[9999, 0]).y) == 120 - (ONE | CLUSTERED).sum()


@pytest.mark.parametrize(
    "y",
    [
        np.maximum(LINE - 1.5, 0),
        np.maximum(A - 0.6, 0) ** 2,
        np.sqrt(np.maximum(A - 0.5, 0)) * (1 + B),
        np.maximum(A - 0.4, 0) * np.maximum(B - 0.4, 0),
        np.sign(LINE - 1.5) * np.maximum(np.abs(LINE - 1.5) - 0.3, 0),
        np.clip(3 * LINE - 4, -1, 1),
        np.maximum(LINE - 1.5 + 0.3 * np.sin(300 * C), 0),
        np.floor(8 * LINE) - 9,
        np.sign(A - 0.5),
        np.exp(20 * A),
        np.sqrt(A - A.min()),
        LINE - LINE[7],
        np.minimum(100 * LINE, 137),
    ],
)
def test_an_honest_output_is_taken_whole(y):
    assert len(prepare_runs(X, y).y) == 120


@pytest.mark.parametrize(
    ("function", "first_order"),
    [
        (lambda switch, u: 1 + switch * u, [3 / 5, 1 / 5]),
        (lambda switch, u: 100 - 30 * switch * u, [3 / 5, 1 / 5]),
        (lambda switch, u: -1 + switch * (u - 0.5), [0, 1 / 2]),
    ],
)
def test_a_repeated_value_that_no_gap_parts_from_the_others_is_a_result(function, first_order):
    switch = np.arange(120) % 2
    report = rfc.analyze_runs(
        {"switch": switch, "u": B}, function(switch, B), variables={"u": (0, 1)}
    )
    assert report.indices.first == pytest.approx(first_order, abs=1e-3)


@pytest.mark.parametrize(("y", "code"), [(LINE, 0), (LINE - 1.5, 0), (LINE - 1.5, -1)])
def test_a_repeated_round_value_among_the_others_gets_a_note(y, code):
    coded = np.where(SCATTERED, code, y)
    note = prepare_runs(X, coded).notes[0]
    assert f"13 runs in which the output is exactly {code} " in note
    assert f"failed=[{code}]" in note
    assert "exactly" not in " ".join(prepare_runs(X, coded, failed=[]).notes)


def test_an_output_is_analysed_as_if_it_came_alone():
    mesh = np.where(np.arange(120) % 3, "coarse", "fine")
    frame = pd.DataFrame({"a": A, "b": B, "mesh": mesh})
    outputs = {
        "whole": LINE,
        "cut": np.where(A > 0.6, np.nan, LINE),
        "coarse": np.where(mesh == "fine", np.nan, LINE),
    }
    together = rfc.analyze_runs(frame, outputs | {"lost": np.full(120, np.nan)})
    for name, y in outputs.items():
        alone = rfc.analyze_runs(frame, {name: y})
        assert together[name].variables == alone.variables
        assert together[name].indices.total == pytest.approx(alone.indices.total)
        assert together[name].notes == alone.notes
    assert together["cut"].variables.bounds[0, 1] <= 0.6
    assert "no finite number" in together.refused["lost"]


def test_an_output_that_an_input_switches_off_is_honest():
    x = np.c_[A > 0.5, B, C]
    assert rfc.analyze_runs(x, x[:, 0] * (50 + B)).fit.q2 == pytest.approx(1)


def test_where_failed_runs_lie():
    def said(where):
        frame = pd.DataFrame({"a": A, "b": B, "mesh": np.where(C > 0.7, "fine", "coarse")})
        notes = prepare_runs(frame, np.where(where, np.nan, LINE)).notes
        return "".join(note for note in notes if "cluster" in note)

    assert not said(SCATTERED)
    assert f"mesh is fine ({(C > 0.7).sum()} of {(C > 0.7).sum()} runs failed" in said(C > 0.7)
    assert "a is at most" in said(A + B < 0.8)


@pytest.mark.parametrize("vectorized", [True, False])
@pytest.mark.parametrize(
    ("failing", "value"), [([57], np.nan), ([0, 1], np.inf), (range(5, 200, 7), np.nan)]
)
def test_a_function_that_fails_at_some_points_keeps_its_other_runs(vectorized, failing, value):
    calls = itertools.count()

    def simulator(x):
        return value if next(calls) in failing else 2 * x[0] + x[1]

    function = (lambda x: np.array([*map(simulator, x)])) if vectorized else simulator
    report = rfc.analyze(function, 3, method="chaos", budget=200, vectorized=vectorized)
    assert report.indices.first == pytest.approx([0.8, 0.2, 0], abs=1e-6)
    assert (report.evaluations, report.fit.runs) == (200, 200 - len(failing))
    assert f"Left out {len(failing)} of 200" in " ".join(report.notes)


def test_runs_that_cannot_be_analysed_come_with_the_error():
    def simulator(x):
        return np.where(x[:, 0] > 0.5, np.nan, 2 * x[:, 0] + x[:, 1])

    with pytest.raises(rfc.RfcError, match=r"extrapolated.*100 of 200 runs failed") as refusal:
        rfc.analyze(simulator, 2, method="chaos", budget=200)
    report = rfc.analyze_runs(*refusal.value.runs, variables=[(0, 0.5), (0, 1)])
    assert report.indices.first == pytest.approx([0.5, 0.5], abs=1e-6)


def test_represent_hands_over_its_runs_too():
    with pytest.raises(rfc.RfcError, match="of 200 runs failed") as refusal:
        rfc.represent(lambda x: np.where(x[:, 0] > 0.5, np.nan, x[:, 1]), variables=2, budget=200)
    x, y = refusal.value.runs
    assert np.array_equal(y, np.where(x[:, 0] > 0.5, np.nan, x[:, 1]), equal_nan=True)


@pytest.mark.parametrize("stop", [EOFError, KeyboardInterrupt])
def test_the_runs_before_a_crash_come_with_its_exception(stop):
    points = []

    def simulator(x):
        if len(points) == 50:
            raise stop
        points.append(x)
        return x[0]

    with pytest.raises(stop) as crash:
        rfc.analyze(simulator, 2, method="chaos", vectorized=False)
    x, y = crash.value.runs
    assert np.array_equal(np.c_[x, y], np.array(points)[:, [0, 1, 0]])


def test_a_code_must_be_a_number():
    with pytest.raises(rfc.RfcError, match="failed"):
        prepare_runs(X, LINE, failed="crashed")
