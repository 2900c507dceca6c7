"""Tables of runs as people and programs really save them."""

import datetime
import re
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import rfcdesign as rfc
from tests.building import prepare_runs

UNTIDY = Path(__file__).parent / "data" / "untidy"
BEAM = [0.65, 0.35, 0.01]


@pytest.mark.parametrize(
    ("name", "inputs", "runs", "totals"),
    [
        ("level_with_hash.csv", "screw,gap", 90, [0.92, 0.08]),
        ("level_named_na.csv", "metal,gap", 120, [0.79, 0.21]),
        ("levels_differ_in_case.csv", "agent,gap", 120, [0.15, 0.85]),
        ("repeated_header.csv", "P1,P2,P3", 48, [0.70, 0.27, 0.03]),
        ("repeated_header_odd_run.csv", "P1,P2,P3", 49, [0.70, 0.27, 0.03]),
        ("second_header_reordered.csv", "P1,P2,P3", 60, [0.96, 0.04, 0]),
        ("units_row.csv", "gap,span,rib", 40, BEAM),
        ("jittered_levels.csv", "gap,span,rib", 60, [0.59, 0.08, 0.36]),
        ("hash_column_rows_twice.txt", "gap,span,rib", 34, BEAM),
        ("semicolon_in_note.csv", "gap,span,rib", 40, BEAM),
        ("spaced_headings.txt", "Gap size (mm),Span (m),Rib count (1)", 40, BEAM),
        ("cp1252.csv", "gap [µm],span,heat [°C]", 40, BEAM),
        ("utf16.txt", "gap,span,rib", 40, BEAM),
    ],
)
def test_the_indices_of_an_untidy_file(name, inputs, runs, totals):
    report = rfc.analyze_runs(*rfc.read_runs(UNTIDY / name))
    assert (",".join(report.variables.names), report.fit.runs) == (inputs, runs)
    assert report.indices.total == pytest.approx(totals, abs=0.015)


RNG = np.random.default_rng(0)
RUNS = pd.DataFrame({"rib": np.tile([2.0, 4, 6], 12), "gap": RNG.random(36).round(4)})
RUNS["sag"] = (RUNS.rib + 3 * RUNS.gap).round(4)
TOP, BOTTOM = RUNS[:18], RUNS[18:]


def csv(frame=RUNS, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def under_header(row):
    return csv().replace("\n", f"\n{row}\n", 1)


def with_column(place, name, values):
    frame = RUNS.copy()
    frame.insert(place, name, values)
    return frame


def aligned(headings):
    rows = [headings, *RUNS.to_numpy()]
    return "\n".join("".join(f"{cell!s:>18}" for cell in row) for row in rows)


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, *names):
        path = tmp_path / "runs.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return rfc.read_runs(path, *names)

    return save_and_read


SAME_RUNS = {
    "header again in capitals": csv(TOP) + csv(BOTTOM).upper(),
    "header and units again": under_header("-,mm,mm") + "rib,gap,sag\n-,mm,mm\n",
    "header again, reordered": csv(TOP) + csv(BOTTOM[["sag", "rib", "gap"]]),
    "commented header again, reordered": "# "
    + csv(TOP, sep=" ")
    + "# "
    + csv(BOTTOM[["gap", "rib", "sag"]], sep=" "),
    "units with a 1": under_header("1,kg/m3,N·m"),
    "units that are all dashes": under_header("-,-,-"),
    "units in brackets": under_header("[-],[furlong],[°C]"),
    "units, one of them unknown": under_header("pieces,mm,kN"),
    "a run commented out": csv(TOP) + "#2.0,0.5,99\n# 4.5,0.5,99\n" + csv(BOTTOM, header=False),
    "a subtitle and a footnote": csv(TOP) + "Day two\n" + csv(BOTTOM, header=False) + "Checked",
    "run numbers with gaps": csv(with_column(0, "Run ID", np.arange(36) * 3 + 100)),
    "run numbers, shuffled and last": csv(with_column(3, "No.", RNG.permutation(36))),
    "run numbers that start again": csv(with_column(0, "test_id", np.arange(36) % 18)),
    "run numbers under a mark": csv(with_column(0, "#", np.arange(36)), sep=" "),
    "a semicolon in the first column": csv(with_column(0, "note", "ok; mesh 2; fine")),
    "a comma in a note": csv(with_column(3, "note", "ok, 2, fine"), sep=";", decimal=","),
    "a tab in a note": csv(with_column(3, "comment", "ok\tfine")),
    "rows of statistics": csv(with_column(0, "job", [f"j{k}" for k in range(36)]))
    + "Mean,4,0.5,5.5\nMax,6,1,9\n",
}


@pytest.mark.parametrize("form", SAME_RUNS)
def test_what_is_plainly_no_data_is_set_aside_with_a_note(form, read):
    x, y = read(SAME_RUNS[form])
    assert x.assign(sag=y).reset_index(drop=True).equals(RUNS)
    assert any(note.startswith("Set aside") for note in x.attrs["notes"])


@pytest.mark.parametrize(
    ("names", "text"),
    [
        (["Rib count", "Gap size [mm]", "Tip sag"], aligned),
        (["rib", "gap at 20 C", "sag"], lambda names: "My runs\n\n" + aligned(names)),
        (["m", "g", "h"], lambda names: csv(header=names)),
        (["Größe", "à", "€"], lambda names: csv(header=names, sep=";").encode("cp1252")),
        (["é", "°C", "m²"], lambda names: csv(header=names).encode("cp1252")),
        (["Δp", "é", "长度"], lambda names: csv(header=names).encode("utf-16")),
        (["Δp", "é", "y"], lambda names: ("\ufeff" + csv(header=names)).encode("utf-16-be")),
        (["Δp", "heat [°C]", "°C"], lambda names: csv(header=names).encode()),
    ],
)
def test_headings_are_read_as_written(names, text, read):
    x, y = read(text(names))
    assert [*x, y.name] == names
    assert np.array_equal(np.c_[x, y], RUNS)


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(
    "levels",
    [
        ["#4", "M4", "M5"],
        ["# 4", "# 6", "# 8"],
        ["M4", "#fine", "# coarse"],
        ["NA", "EU", "US"],
        ["null", "Nan", "-"],
        ["none", "1", "2"],
        ["1", "10", "inf"],
        ["mm", "Mm", "MM"],
        ["CoS", "COS", "NiS"],
    ],
)
def test_a_cell_that_could_be_a_level_is_one(levels, separator, read):
    frame = RUNS.assign(rib=np.array(levels)[[0, 1, 2] * 3 + [1, 2, 2] * 9])
    runs = prepare_runs(*read(csv(frame, sep=separator)))
    assert (sorted(runs.variables.marginals[0].labels), len(runs.y)) == (sorted(levels), 36)


def test_a_word_in_another_letter_case_is_the_same_level_with_a_note():
    runs = prepare_runs(RUNS[["gap"]].assign(alloy=["tin", "oak", "tin", "TIN"] * 9), RUNS.sag)
    assert runs.variables.marginals[1].labels == ("oak", "tin")
    assert "TIN as tin" in " ".join(runs.notes)


def test_a_run_of_a_known_level_can_be_commented_out(read):
    x, _ = read(csv(RUNS.assign(rib=["M4", "M5"] * 18)) + "# M4,0.5,99\n# M4,0.6,99\n")
    assert len(x) == 36


@pytest.mark.parametrize(
    ("levels", "error"),
    [
        ([-1, 0, 1], lambda x: RNG.normal(0, 1e-12, 36)),
        ([0.1, 0.2, 0.7], lambda x: (x.astype(np.float32) - x) * (np.arange(36) % 2)),
        ([1e-12, 1e-10, 1], np.zeros_like),
        ([1, 2, 1e12], np.zeros_like),
        ([1e9, 1e9 + 1, 1e9 + 2], np.zeros_like),
    ],
)
def test_levels_are_merged_only_if_they_differ_by_rounding(levels, error):
    exact = np.tile(levels, 12).astype(float)
    runs = prepare_runs(np.c_[exact + error(exact), RUNS.gap], RUNS.sag)
    assert runs.variables.marginals[0].levels.tolist() == levels


def test_the_levels_of_a_file_with_rounding_errors():
    x, y = rfc.read_runs(UNTIDY / "jittered_levels.csv")
    report = rfc.analyze_runs(x, y)
    assert report.variables.marginals[2].levels.tolist() == [2, 4, 6]
    assert report.fit.predict(x) == pytest.approx(y.to_numpy(), rel=1e-3)


def test_a_failed_run_is_kept_as_one_whatever_it_says(read):
    _, y = read(csv() + "2,0.5,error 137\n2,0.6,-1.#IND\n2,0.7,1e999\nfailed,failed,failed")
    assert (len(y), y.count()) == (40, 36)
    _, y = read("alloy,coat,sag\n" + "tin,zinc,1\nsteel,paint,2\n" * 3 + "oak,wax,\n")
    assert (len(y), y.count()) == (7, 6)


def test_a_word_among_the_numbers_of_a_frame_costs_no_result():
    x = RUNS[["rib"]].assign(gap=RUNS.gap.astype(object).where(RUNS.index != 3, "about 0.6"))
    with pytest.raises(rfc.RfcError, match=r"row 3: 'about 0\.6' is not a plain number"):
        prepare_runs(x, RUNS.sag)
    assert len(prepare_runs(x, RUNS.sag.where(RUNS.index != 3)).y) == 35


def test_an_output_is_numeric_where_most_runs_failed(read):
    _, y = read(csv(RUNS.assign(sag=RUNS.sag.where(RUNS.index % 3 == 0, "failed"))))
    assert (y.name, y.count()) == ("sag", 12)


@pytest.mark.parametrize(
    ("text", "inputs"),
    [
        ((UNTIDY / "swept_input.csv").read_text(), ["gap", "angle"]),
        (csv(with_column(0, "teeth, n", np.arange(1, 37))), ["teeth, n", "rib", "gap"]),
        (csv(with_column(0, "t", np.arange(36)), header=False), ["x1", "x2", "x3"]),
    ],
    ids=["angle", "teeth", "no header"],
)
def test_a_column_that_counts_gets_a_question_whose_answers_work(text, inputs, read):
    with pytest.raises(rfc.RfcError, match="may be an input or only number the runs") as question:
        read(text)
    options = [shlex.split(option)[1] for option in re.findall("`(.*?)`", str(question.value))]
    with_it, without_it = (list(read(text, option)[0]) for option in options)
    assert (with_it, len(without_it)) == (inputs, len(inputs) - 1)


def test_many_numbered_names_are_set_aside_and_fewer_are_levels(read):
    def with_models(count):
        return csv(pd.concat([RUNS] * 5).assign(model=[f"M-{k % count}" for k in range(180)]))

    assert list(read(with_models(60))[0]) == ["rib", "gap"]
    assert list(read(with_models(30))[0]) == ["rib", "gap", "model"]


def test_a_few_numbered_cases_are_an_input(read):
    assert list(read(csv(RUNS.rename(columns={"rib": "case"})))[0]) == ["case", "gap"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((UNTIDY / "conditional_columns.csv").read_text(), "gaps in w2, w3 cost 60 of 80 rows"),
        (csv(RUNS.assign(gap=RUNS.gap.where(RUNS.rib > 2))), "12 of 36 rows, and all with rib = 2"),
        (csv(with_column(0, "coat", ["zinc", "tin", "", "", "", ""] * 6)), "coat cost 24 of 36"),
        (csv(with_column(0, "coat", ["zinc", ""] * 18)), "may be a switch or a constant"),
        (csv(RUNS.assign(gap=RUNS.gap.astype(str) + " mm")), "move the unit to the heading"),
        (csv(TOP) + csv(BOTTOM, header=["a", "b", "c"]), "line 20: .*header of another table"),
        (csv() + "2,(0.5),3", r"line 38: '\(0.5\)' is not a plain number"),
        (csv() + "2,0.5,<0.01", "line 38: '<0.01' is not a plain number"),
        (csv() + "2,about 0.6,3", "line 38: 'about 0.6' is not a plain number"),
        (csv() + "2,O.6,3", "line 38: 'O.6' is not a plain number"),
        (csv() + "2,0.6,# 4", "line 38: '# 4' is not a plain number"),
        (csv() + "# 8,0.6,3", "line 38: .*data or a comment"),
        (csv().replace("\n4.0,", "\n# 4,"), "line 3: .*data or a comment"),
        (csv(header=["0", "1", "2"]), "line 1: .*column numbers that pandas writes"),
        (RUNS.to_csv(header=["0", "1", "2"]), "line 1: .*column numbers that pandas writes"),
        (csv(with_column(0, "design", np.arange(36) * 7 % 25)), "design may be an input"),
        (csv(RUNS.assign(mass=np.nan)), "mass, holds no finite number"),
        (under_header("ribs,clearance,deflection"), "line 2: .*may be the header"),
        (csv(with_column(0, "job", ["a", "# b", *(f"j{k}" for k in range(34))])), "or a comment"),
    ],
    ids=lambda value: value[:30],
)
def test_what_could_be_either_gets_a_question(text, message, read):
    with pytest.raises(rfc.RfcError, match=message):
        prepare_runs(*read(text))


@pytest.mark.parametrize(
    ("headings", "named", "inputs", "outputs"),
    [
        ("in:a,out:b,in:c,d", (), ["a", "c"], ["b"]),
        ("Out: a,IN: b,out:c,d", (), ["b"], ["a", "c"]),
        ("out:a,b,c,out:d", (None, "out:d"), ["b", "c"], ["d"]),
        ("out:a,b,c,out:d", (None, "d"), ["b", "c"], ["d"]),
        ("in:a,b,in:c,d", (), ["a", "c"], ["b", "d"]),
        ("in:a,out:b,in:c,out:d", (None, "all"), ["a", "c"], ["b", "d"]),
        ("in:a,out:a,in:c,d", (), ["in:a", "in:c"], ["out:a"]),
    ],
)
def test_headings_mark_inputs_and_outputs(headings, named, inputs, outputs, read):
    x, y = read(csv(RUNS.assign(mass=RUNS.gap**2), header=headings.split(",")), *named)
    assert (list(x), list(pd.DataFrame(y))) == (inputs, outputs)


def test_merged_cells_hold_their_value_in_every_row(tmp_path):
    frame = RUNS.assign(alloy=["tin", "steel"] * 18).sort_values(["alloy", "rib"])
    frame.set_index(["alloy", "rib", "gap"]).to_excel(tmp_path / "runs.xlsx")
    x, y = rfc.read_runs(tmp_path / "runs.xlsx")
    assert x.assign(sag=y)[list(frame)].to_numpy().tolist() == frame.to_numpy().tolist()


def test_merged_headings_and_durations(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["rib", "times", None])
    book.active.append([None, "cure", "solve"])
    for k in range(1, 4):
        book.active.append([k * 2, datetime.time(0, k, 30), datetime.timedelta(days=k)])
    book.active.merge_cells("A1:A2")
    book.active.merge_cells("B1:C1")
    book.save(tmp_path / "runs.xlsx")
    x, y = rfc.read_runs(tmp_path / "runs.xlsx")
    assert x.to_dict("list") == {"rib": [2, 4, 6], "cure": [90, 150, 210]}
    assert (y.name, y.tolist()) == ("solve", [86400, 172800, 259200])


FRAMES = {
    "polars": pl.DataFrame,
    "arrow": lambda columns: pytest.importorskip("pyarrow").table(columns),
    "nullable pandas": lambda columns: pd.DataFrame(columns).convert_dtypes(),
}


@pytest.mark.parametrize("library", FRAMES)
def test_any_data_frame_keeps_its_names(library):
    a, b = RNG.random((2, 40))
    frame = FRAMES[library]({"b": b, "a": a})
    report = rfc.analyze_runs(
        frame, pl.Series("y", 3 * a + b), variables={"a": (0, 1), "b": (0, 1)}
    )
    shares = dict(zip(report.variables.names, report.indices.first, strict=True))
    assert shares == pytest.approx({"a": 0.9, "b": 0.1})
    assert report.fit.predict(frame) == pytest.approx(3 * a + b)


@pytest.mark.parametrize("library", FRAMES)
def test_a_problem_takes_any_data_frame(library):
    problem = rfc.design({"a": 0.9, "b": 0.1})
    frame = FRAMES[library]({"note": ["p", "q"], "b": [0, 1], "a": [0.25, 0.5]})
    assert problem(frame).tolist() == problem([[0.25, 0], [0.5, 1]]).tolist()
    with pytest.raises(rfc.RfcError, match="a is nan"):
        problem(FRAMES[library]({"b": [0, 1], "a": [0.25, None]}))


def test_durations_in_a_frame_are_seconds():
    runs = prepare_runs(RUNS[["gap"]].assign(cure=pd.to_timedelta(RUNS.rib, "min")), RUNS.sag)
    assert runs.variables.marginals[1].levels.tolist() == [120, 240, 360]
