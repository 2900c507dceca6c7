import contextlib
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from rfcdesign import RfcError, Target
from rfcdesign.targets.target import as_target

NAMES = ("débit", "wall area", "k")
SHARES = {("débit",): 0.3, ("wall area",): 0.45, ("débit", "k"): 0.25}
CLEAN = "name,S1,ST\ndébit,0.3,0.55\nwall area,0.45,0.45\nk,0,0.25\n"
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "windows": "\ufeff" + CLEAN.replace("\n", ",,\r\n"),
    "titles": "Total and first order indices\nRun 7,2024\n\n" + CLEAN + ",,\nSource: our study\n",
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "lower case": CLEAN.lower(),
    "no name heading": CLEAN.removeprefix("name"),
    "words": CLEAN.replace("S1,ST", "First-order index,Total effect"),
    "spaced words": CLEAN.replace("S1,ST", "First order,Total order").replace(",", " "),
    "subscripts": CLEAN.replace("S1,ST", "$S_i$,$S_{Ti}$"),
    "reordered": "no,ST,unit,input,S1\n1,.55,l,débit,.3\n2,.45,m2,wall area,.45\n3,.25,K,k,0",
    "percent": "name,S1 (%),ST\ndébit,30,55%\nwall area,45,45 %\nk,0,25%",
    "plus minus": "n,S1,ST\ndébit,.3 ± .01,.55 ± .01\nwall area,.45±.01,.45±.01\nk,0±.01,.25±.01",
    "turned": ",débit,wall area,k\nS1,0.3,0.45,0\nST,0.55,0.45,0.25",
    "shares": 'subset,share\ndébit,0.3\nwall area,0.45\n"k,débit",0.25',
    "shares first": 'share,subset\n0.3,débit\n0.45,wall area\n0.25,"k,débit"',
    "units": CLEAN.replace("ST\n", "ST\n,-,-\n"),
    "numbered rows": "name S1 ST\n0 débit .3 .55\n1 wall area .45 .45\n2 k 0 .25",
    "output with max in its name": CLEAN.replace("S1,ST", "S1_max_error,ST_max_error"),
    "sum row": CLEAN + "Sum,0.75,1.25",
    "shares unquoted": "subset,share\ndébit,0.3\nwall area,0.45\nk,débit,0.25",
    "shares with colons": "subset,S,ST\ndébit,0.3,\nwall area,0.45,\nk,0,\ndébit:k,0.25,",
    "shares without a header": "débit;0,3\nwall area;0,45\ndébit,k;0,25",
    "old SALib": (
        "Parameter S1 S1_conf ST ST_conf\ndébit 0.3 0.01 0.55 0.01\nwall area 0.45 0.01 0.45 0.01\n"
        "k 0.0 0.01 0.25 0.01\n\nParameter_1 Parameter_2 S2 S2_conf\ndébit wall area 0.0 0.01\n"
        "débit k 0.25 0.01\nwall area k -0.001 0.01\n"
    ),
}


def assert_same(found, expected):
    assert found.names == expected.names
    assert dict(found) == pytest.approx(dict(expected), abs=1e-4)


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_table(form, write):
    found = Target.read(write(FORMS[form]))
    assert found.names == NAMES
    assert dict(found) == pytest.approx(SHARES, abs=1e-12)


def workbook(path, sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this study"])
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_sheets_add_up_or_are_outputs(tmp_path):
    first, total = [[None, "S1"], ["a", 0.5], ["b", 0.25]], [[None, "ST"], ["b", 0.5], ["a", 0.75]]
    path = workbook(tmp_path / "parts.xlsx", {"first": first, "total": total})
    assert Target.read(path) == {("a",): 0.5, ("b",): 0.25, ("a", "b"): 0.25}
    sheets = {"mass": first + total, "cost": [["subset", "S1"], ["a", 1]]}
    path = workbook(tmp_path / "outputs.xlsx", sheets)
    assert Target.read(path, output="cost") == {("a",): 1}
    with pytest.raises(RfcError, match=r"2 outputs \(mass, cost\)"):
        Target.read(path)


@pytest.mark.parametrize(
    "text",
    [
        "output,name,S1,ST\nmass,a,1,1\nmass,b,0,0\ncost,a,.2,.5\ncost,b,.5,.8",
        "output,name,S1,ST\nmass,a,1,1\n,b,0,0\ncost,a,.2,.5\n,b,.5,.8",
        "what,name,S1,ST\nmass,a,1,1\nmass,b,0,0\ncost,a,.2,.5\ncost,b,.5,.8",
        "name,S1_mass,ST_mass,cost S1,cost ST\na,1,1,.2,.5\nb,0,0,.5,.8",
        "mass:\nname S1 ST\na 1 1\nb 0 0\ncost:\nname S1 ST\na .2 .5\nb .5 .8",
    ],
)
def test_several_outputs(text, write):
    assert Target.read(write(text), output="Cost")["a,b"] == pytest.approx(0.3)
    with pytest.raises(RfcError, match=r"2 outputs \(mass, cost\)"):
        Target.read(write(text))
    with pytest.raises(RfcError, match="did you mean 'cost'"):
        Target.read(write(text), output="costs")


@pytest.mark.parametrize(
    "text",
    [
        "nan,0.1,0.05\nnan,nan,0.2\nnan,nan,nan",
        "Second order\n0 0.1 0.05\n0.1 0 0.2\n0.05 0.2 0",
        ";0,1;0,05\n;;0,2\n;;",
        ",,\n0.1,,\n0.05,0.2,",
        ",0,1,2\n0,,0.1,0.05\n1,,,0.2\n2,,,",
        ",C,a,b\nb,0.2,0.1,\na,0.05,,0.1\nc,,0.05,0.2",
        "a,b,c,\n,0.1,0.05,a\n0.05,0.2,,c\n0.1,,0.2,b",
        "c,b,a\nnan,0.2,0.05\nnan,nan,0.1\nnan,nan,nan",
        'pair,S2\n"(b, a)",0.1\nb:c,0.2\nA-C,0.05',
        "p,q,S2\na,b,0.1\nb,c,0.2\na,c,0.05",
    ],
)
def test_forms_of_a_second_order_file(text, write):
    table = write("name,S1,ST\na,.2,.4\nb,.2,.55\nc,.2,.5")
    found = Target.read(table, second=write(text, "second.csv"))
    pairs = [found[u] for u in ("a,b", "a,c", "b,c", "a,b,c")]
    assert pairs == pytest.approx([0.1, 0.05, 0.2, 0.05])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,.1\n.1,0", "not a 3 by 3 matrix"),
        ("0,.1,0\n.2,0,0\n0,0,0", "both 0.1 and 0.2 for débit,wall area"),
        ("0,.1,oops\n0,0,0\n0,0,0", "line 1: 'oops'"),
        ("pair,S2\nk:debit,0.1", "line 2: .*did you mean 'débit'"),
    ],
)
def test_bad_second_order_files(text, message, write):
    with pytest.raises(RfcError, match=message):
        Target.read(write(CLEAN), second=write(text, "second.csv"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.45,", "O.45,"), "line 3: 'O.45' is not a number"),
        (CLEAN.replace("0.45,0.45", ","), "no first-order index for wall area"),
        (CLEAN.replace("wall area,0.45,0.45", "wall,O,O"), "line 3"),
        (CLEAN + "k,0,0.25", "line 5: k is listed twice"),
        (CLEAN.replace(".", ","), "line 2: 5 cells under 3 headings"),
        (CLEAN.replace("S1,ST", "a,b"), "no header that names its indices"),
        ("name,S1,S1\na,1,1", "two columns for 'S1'"),
        ("name,ST\na,1\nb,1", "no first-order index"),
        ("subset,share\na,0.5\nb,0.4", "sum to 0.9, not 1"),
        ("name,mu_star\na,0.5\nb,0.5", "Morris result, which holds no variance shares"),
        ("name S1 S1_conf ST\na 1 0.1 1\nb 0 0", "line 3"),
        ("", "is empty"),
    ],
)
def test_bad_tables(text, message, write):
    with pytest.raises(RfcError, match=message):
        Target.read(write(text))


def test_names_may_look_like_numbers_headings_or_subsets(write):
    text = 'name,S1,ST\nT,.2,.2\nS1,.2,.2\nsoil:depth,.2,.2\n"a, b",.2,.2\n7,.2,.2'
    assert Target.read(write(text)).names == ("T", "S1", "soil:depth", "a, b", "7")


def analysed(n, outputs=1, **problem):
    from SALib import ProblemSpec

    names = ["a b", *(f"x{i}" for i in range(2, n + 1))]
    spec = ProblemSpec({"names": names, "bounds": [[-1, 1]] * n, **problem})
    x = spec.sample_sobol(512, seed=1).samples
    y = np.column_stack([x[:, 0] + 2 * x[:, 0] * x[:, -1] + k * x[:, 1] for k in (1, 2)])
    spec.set_results(y[:, 0] if outputs == 1 else y)
    return spec.analyze_sobol(num_resamples=20, seed=np.random.default_rng(0))


@pytest.mark.parametrize("n", [2, 3])
def test_every_way_to_save_a_salib_result(n, write, tmp_path):
    from SALib.analyze import sobol

    spec = analysed(n)
    expected = Target.read(spec.analysis)
    assert expected["a b", f"x{n}"] == pytest.approx(0.4, abs=0.03)  # (4/9) / (1/3 + 1/3 + 4/9)
    frames = spec.analysis.to_df()
    named = [frame.set_axis(list(map(str, frame.index))) for frame in frames]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        rng = np.random.default_rng(0)
        sobol.analyze(spec, spec.results, num_resamples=20, print_to_console=True, seed=rng)
    texts = [printed.getvalue(), str(spec), "".join(frame.to_csv() for frame in frames)]
    for text in [*texts, pd.concat(named, axis=1).to_csv(), pd.concat(named).to_csv()]:
        assert_same(Target.read(write(text)), expected)
    both = write(pd.concat(frames[:2], axis=1).to_csv())
    assert_same(Target.read(both, second=write(frames[2].to_csv(), "second.csv")), expected)
    with pd.ExcelWriter(tmp_path / "result.xlsx") as book:
        for i, frame in enumerate(named):
            frame.to_excel(book, sheet_name=str(i))
    for source in (tmp_path / "result.xlsx", frames, spec):
        assert_same(Target.read(source), expected)
    assert as_target(spec) == as_target(spec.analysis) == expected


def test_salib_outputs_and_groups(write):
    spec = analysed(3, outputs=2)
    with pytest.raises(RfcError, match=r"2 outputs \(Y1, Y2\)"):
        as_target(spec)
    for output in ("Y1", "Y2"):
        expected = Target.read(spec.analysis[output])
        assert Target.read(spec, output=output) == expected
        assert_same(Target.read(write(str(spec)), output=output), expected)
    grouped = Target.read(analysed(3, groups=["outer", "inner", "outer"]))
    assert grouped.names == ("outer", "inner")
    assert grouped["outer"] == pytest.approx(0.7, abs=0.03)


def test_results_without_sobol_indices_are_refused():
    from SALib import ProblemSpec
    from SALib.util import ResultDict

    with pytest.raises(RfcError, match="no analysis yet"):
        as_target(ProblemSpec({"names": ["a"], "bounds": [[0, 1]]}))
    with pytest.raises(RfcError, match="no Sobol indices"):
        as_target(ResultDict(mu_star=[1.0], names=["a"]))


def test_an_elided_printout_is_refused(write):
    frame = pd.DataFrame({"S1": 0.01, "ST": 0.01}, index=[f"x{i}" for i in range(100)])
    with pytest.raises(RfcError, match="line 7: rows or columns were left out"):
        Target.read(write(str(frame)))
