from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from rfcdesign import RfcError
from rfcdesign.files import points as point_files
from rfcdesign.files.cells import csv_text, number
from rfcdesign.files.frames import frame_table
from rfcdesign.files.tables import read_table
from rfcdesign.variables.variables import as_variables

NAMES = ["débit", "x2"]
POINTS = [[0.5, -1.25], [0.001, 2.0], [3.0, 0.75]]
BODY = "0.5,-1.25\n1e-3,2\n3,0.75\n"
CLEAN = "débit,x2\n" + BODY
FORMS = {
    "clean": CLEAN,
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaced decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'débit,x2\n"0,5","-1,25"\n"0,001","2"\n"3","0,75"',
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "titles": "Points of run 7\nMade in 2024, by us\n\n" + CLEAN,
    "title without a header": "Points of run 7\n" + BODY,
    "comments": "# made by us\n" + BODY.replace("\n", "\n# next\n", 1),
    "empty rows": "\n,\n" + CLEAN.replace("\n", "\n\n,\n"),
    "trailing cells": CLEAN.replace("\n", ",,\n", 2),
    "margin": "," + CLEAN.replace("\n", "\n,"),
    "other case and accents": CLEAN.upper().replace("É", "E\u0301"),
    "savetxt": "# x2 débit\n-1.25 0.5\n2 0.001\n0.75 3",
    "other columns": 'id,x2,note,débit\na,-1.25,"x, y",0.5\nb,2,,0.001\nc,0.75,late,3',
    "row numbers": "débit x2\n1 0.5 -1.25\n2 0.001 2\n3 3 0.75",
    "unicode minus": CLEAN.replace("-1", "\u22121"),
}


def read_points(*arguments):
    return point_files.read_points(*arguments)[0]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_table(form, saved):
    path = saved(FORMS[form])
    assert read_points(path, NAMES).tolist() == POINTS
    table = read_table(path)
    assert table.numbers("X2" if table.names else 1).tolist() == [-1.25, 2, 0.75]


def test_a_spreadsheet_keeps_its_row_numbers(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Points"], [], [None, *NAMES], *([None, *point] for point in POINTS)]:
        book.active.append(row)
    book.save(tmp_path / "points.xlsx")
    assert read_points(tmp_path / "points.xlsx", NAMES).tolist() == POINTS
    assert list(read_table(tmp_path / "points.xlsx").lines) == [4, 5, 6]
    (tmp_path / "broken.xlsx").write_text(CLEAN, encoding="utf-8")
    with pytest.raises(RfcError, match="not a readable spreadsheet"):
        read_table(tmp_path / "broken.xlsx")


def test_a_stray_far_cell_is_refused_before_the_sheet_is_loaded(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CV1000000"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(RfcError, match="CV1000000"):
        read_table(tmp_path / "far.xlsx")


def test_text_and_failed_cells(saved):
    table = read_table(saved("run,x,y\nr1,1,failed\nr2,2,#N/A\n\nr3,3,5\nr4,4\nr5,5,6\nr6,6,inf"))
    assert [table.is_text(name) for name in table.names] == [True, False, False]
    np.testing.assert_array_equal(table.numbers("y"), [np.nan, np.nan, 5, np.nan, 6, np.nan])
    assert list(table.lines) == [2, 3, 5, 6, 7, 8]
    with pytest.raises(RfcError, match="did you mean 'run'"):
        table.numbers("runs")


@pytest.mark.parametrize(
    ("cell", "value"),
    [("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1 234", 1234), ("1.5D-2", 0.015), ("7 %", 0.07)],
)
def test_spellings_of_a_number(cell, value):
    assert number(cell) == value


def test_other_cells_settle_a_doubtful_comma(saved):
    assert read_points(saved("1,234;0,5"), NAMES).tolist() == [[1.234, 0.5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("débit;x2\n1,234;2", "line 2: '1,234' may mean 1234 or 1.234"),
        ("débit;x2\n1,234;0.5", "'1,234' may mean"),
        ("débit;x2\n1.234;0,5", "'1.234' may mean"),
        (CLEAN + "1,abc", "line 5: x2 is 'abc'"),
        (CLEAN + "1,1_0", "line 5: x2 is '1_0'"),
        (CLEAN + "nan,1", "line 5: débit is 'nan'"),
        (CLEAN + "1", "line 5: x2 is empty"),
        (CLEAN + "1,2,3", "line 5: 3 cells"),
        (CLEAN + '1,"2\n3,4', "line 5: .*quotation marks"),
        ("O.5,1\n" + BODY, "line 1: débit is 'O.5'"),
        ("1,abc\n" + BODY, "line 1: x2 is 'abc'"),
        ("oops,1\n" + BODY, "line 1: débit is 'oops'"),
        ("0.5\n" + BODY, "line 1: x2 is empty"),
        ("débit,x2\n0,5,0,25", "decimal commas"),
        ("debit,x2\n" + BODY, "no column for débit.*debit, x2"),
        ("débit,x2,x2\n1,2,3", "2 columns named 'x2'"),
        ("1,2,3", "3 columns and no header"),
        ("0,1\n0.123456789,0.987654321", "column numbers that pandas writes"),
        ("débit,x2\n", "no rows"),
        ("\n\n", "is empty"),
    ],
)
def test_bad_points_are_refused_with_the_cause(text, message, saved):
    with pytest.raises(RfcError, match=message):
        read_points(saved(text), NAMES)


@pytest.mark.parametrize("last", ["1,2,3", "1,x", "1,inf"])
def test_a_bad_row_far_down_is_found(last, saved):
    with pytest.raises(RfcError, match="line 602"):
        read_points(saved("débit,x2\n" + BODY * 200 + last), NAMES)


def test_a_name_with_a_semicolon_or_comma_in_a_single_column(saved):
    for name in ("a;b", "a,b", "wall area"):
        assert read_points(saved(csv_text([name], [[0.5], [1]])), [name]).tolist() == [[0.5], [1]]


def test_written_tables_hold_no_formula_and_read_back_exactly(saved):
    names = ["=SUM(A1)", "-a", "@b", "'+c", "d;=1", 'e,"f"']
    points = np.random.default_rng(0).normal(size=(300, 6)) * 10.0 ** np.arange(-9, 9, 3)
    text = csv_text(names, points)
    assert text.startswith('"\'=SUM(A1)","\'-a","\'@b","\'\'+c","d;=1"')
    assert read_table(saved(text)).names == tuple(names)
    np.testing.assert_array_equal(read_points(saved(text), names), points)


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_not_read(state, tmp_path):
    book = openpyxl.Workbook()
    book.active.append([9, 9])
    shown = book.create_sheet("points")
    for row in [NAMES, *POINTS]:
        shown.append(row)
    book.active = 1
    book.worksheets[0].sheet_state = state
    book.save(tmp_path / "points.xlsx")
    assert read_points(tmp_path / "points.xlsx", NAMES).tolist() == POINTS


def test_an_open_document_sheet(tmp_path):
    pd.DataFrame(POINTS, columns=NAMES).to_excel(tmp_path / "points.ods", startrow=2)
    assert read_points(tmp_path / "points.ods", NAMES).tolist() == POINTS
    assert list(read_table(tmp_path / "points.ods").lines) == [4, 5, 6]


def test_an_old_excel_workbook(tmp_path):
    book = xlwt.Workbook()
    hidden, shown = book.add_sheet("old"), book.add_sheet("points")
    hidden.write(0, 0, 9)
    hidden.visibility = 1
    for line, row in enumerate([NAMES, *POINTS]):
        for place, cell in enumerate(row):
            shown.write(line, place, cell)
    book.save(tmp_path / "points.xls")
    assert read_points(tmp_path / "points.xls", NAMES).tolist() == POINTS


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_files(suffix, tmp_path, monkeypatch):
    path = tmp_path / f"points.csv.{suffix}"
    pd.DataFrame(POINTS * 500, columns=NAMES).to_csv(path)
    assert read_points(path, NAMES).tolist() == POINTS * 500
    with monkeypatch.context() as patched:
        patched.setattr("rfcdesign.files.compression.MAX_FILE_BYTES", 10_000)
        with pytest.raises(RfcError, match="unpacks to over"):
            read_table(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(RfcError, match="cannot unpack"):
        read_table(path)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("%     a   b\n 1 2\n 3 4", ("a", "b")),
        ("%eval_id interface a\n1 NO_ID 2\n2 NO_ID 4", ("eval_id", "interface", "a")),
        ("% solids,%Cu\n1,2\n3,4", ("% solids", "%Cu")),
        ("a,b,\n1,2,TRUE\n3,4,FALSE", ("a", "b", "")),
    ],
)
def test_marked_and_unnamed_headings(text, names, saved):
    assert read_table(saved(text)).names == names


def test_a_frame_keeps_its_text_and_its_gaps():
    frame = pd.DataFrame({"n": [1, None], "kind": [" steel", None], "y": ["0,5", "failed"]})
    table = frame_table(frame.convert_dtypes().set_axis(["p", "q"]), "X")
    assert [table.cells("n"), table.cells("kind")] == [["1", ""], ["steel", ""]]
    np.testing.assert_array_equal(table.numbers("y"), [0.5, np.nan])
    assert (table.is_text("kind"), table.row_name(1)) == (True, "row q")


def test_levels_are_read_by_name(saved):
    variables = as_variables({"m": {"distribution": "categorical", "levels": ["20", "mild steel"]}})
    encoders = {0: partial(variables.encode, 0)}
    assert read_points(saved("x,m\n.5,20\n1,20"), ["m", "x"], encoders).tolist() == [
        [0, 0.5],
        [0, 1],
    ]
    assert read_points(saved("m\nMild steel\n20"), ["m"], encoders).tolist() == [[1], [0]]
    with pytest.raises(RfcError, match=r"line 3: .*did you mean 'mild steel'"):
        read_points(saved("m,x\n20,1\nmild steal,2"), ["m", "x"], encoders)
