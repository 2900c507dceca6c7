import base64
import csv
import json
from dataclasses import dataclass, field, replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.core.arrays import Floats
from rfcdesign.reports.json_file import as_dict, read_report


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        if data.strip() and self.tags[-1] not in ("style", "title"):
            self.texts.append(data)


def saved(report, path):
    report.save(path)
    return path.read_text(encoding="utf-8")


def test_json_is_strict_and_reads_back(any_report, tmp_path):
    content = json.loads(saved(any_report, tmp_path / "r.json"), parse_constant=pytest.fail)
    back = read_report(tmp_path / "r.json")
    assert str(back) == str(any_report)
    assert back.variables == any_report.variables
    assert as_dict(back)["checks"] == content["checks"]
    for name in ("first", "total_interval", "by_order", "shapley", "remainder"):
        wanted = getattr(any_report.indices, name)
        np.testing.assert_allclose(getattr(back.indices, name), wanted, atol=1e-15)


def test_json_has_every_field_of_a_report(verified):
    content = as_dict(verified)
    assert content.keys() >= vars(verified).keys()
    assert content["variables"][0]["bounds"] == [None, None]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content.pop("indices"), "indices is missing"),
        (lambda content: content["salib"]["first"].pop(), "do not fit together"),
        (lambda content: content["checks"][0].update(low="few"), "checks.0.low"),
        (lambda content: content["indices"].pop("spreads"), "malformed"),
        (lambda content: content["indices"]["total"].pop(), "total has 4 entries"),
        (lambda content: content["indices"]["subsets"][0].update(subset=["z"]), "unknown variable"),
    ],
)
def test_an_edited_report_is_refused(verified, tmp_path, change, message):
    content = as_dict(verified)
    change(content)
    (tmp_path / "r.json").write_text(json.dumps(content))
    with pytest.raises(rfc.RfcError, match=message):
        read_report(tmp_path / "r.json")


@pytest.mark.parametrize("name", ["verified", "runs", "outputs"])
def test_a_released_report_keeps_its_keys_and_numbers(name, tmp_path):
    def within(old, new):
        if isinstance(old, dict):
            return all(within(value, new[key]) for key, value in old.items())
        if isinstance(old, list):
            return len(old) == len(new) and all(map(within, old, new))
        return new == (pytest.approx(old, abs=1e-15) if isinstance(old, float) else old)

    stem = Path(__file__).parent / "saved" / name
    report = read_report(stem.with_suffix(".json"))
    assert within(json.loads(stem.with_suffix(".json").read_text()), as_dict(report))
    rows = saved(report, tmp_path / "r.csv").splitlines()
    released = stem.with_suffix(".csv").read_text().splitlines()
    assert [row for row in rows if row in released] == released


def test_a_new_field_reaches_json_and_comes_back(single, tmp_path, monkeypatch):
    @dataclass(frozen=True)
    class Curve:
        points: Floats
        gap: float
        model: object = field(default=None, repr=False)

    @dataclass(frozen=True, eq=False)
    class Longer(rfc.Report):
        curves: tuple[Curve, ...] = ()
        parts: dict[str, rfc.Indices] | None = None

    monkeypatch.setattr("rfcdesign.reports.json_file.Report", Longer)
    curve = Curve(np.array([[1.0, np.nan]]), np.nan, print)
    Longer(**vars(single), curves=(curve,), parts={"y": single.indices}).save(tmp_path / "r.json")
    back = read_report(tmp_path / "r.json")
    np.testing.assert_equal(vars(back.curves[0]), vars(curve) | {"model": None})
    assert back.parts["y"]["x1"] == 1


def test_the_frame_has_each_estimate_beside_its_target(verified):
    frame = verified.to_frame()
    totals = frame.query("section == 'index' and kind == 'total'")
    assert totals.name.tolist() == list(verified.variables.names)
    assert totals.target.tolist() == pytest.approx([0.3, 0.2, 0.4, 0.5, 0.1])
    assert totals[["low", "high"]].to_numpy().tolist() == verified.indices.total_interval.tolist()
    assert frame.verdict.dropna().tolist() == [check.verdict for check in verified.checks]


def test_the_frame_of_indices_sums_to_one(unresolved):
    frame = unresolved.indices.to_frame().set_index(["kind", "name"])
    assert frame.loc["interaction", "a,c"].tolist() == pytest.approx([0.2, 0.19, 0.21])
    assert frame.query("kind != 'total'").value.sum() == pytest.approx(1)


def test_csv_has_exact_numbers_and_no_formula(verified, tmp_path):
    rows = list(csv.DictReader(saved(verified, tmp_path / "r.CSV").splitlines()))
    totals = [row for row in rows if (row["section"], row["kind"]) == ("index", "total")]
    assert [float(row["estimate"]) for row in totals] == verified.indices.total.tolist()
    assert [float(row["target"]) for row in totals] == pytest.approx([0.3, 0.2, 0.4, 0.5, 0.1])
    lows = [float(row["low"]) for row in rows if row["section"] == "check"]
    assert lows == [check.low for check in verified.checks]
    assert totals[1]["name"] == "'=1+1"
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_csv_has_the_interval_of_the_unexplained_share(tmp_path):
    def rough(x):
        return np.sin(200 * x[:, 0] * x[:, 1]) + x[:, 2]

    report = rfc.analyze(rough, 3, budget=20_000, interactions=False)
    rows = csv.DictReader(saved(report, tmp_path / "r.csv").splitlines())
    (row,) = (row for row in rows if row["kind"] == "remainder")
    assert (float(row["low"]), float(row["high"])) == report.indices.remainder_interval


def test_csv_leaves_unknown_numbers_empty(unfitted, tmp_path):
    rows = list(csv.DictReader(saved(unfitted, tmp_path / "r.csv").splitlines()))
    assert {row["estimate"] for row in rows} == {""}


def test_the_page_stands_alone_and_names_stay_text(verified, tmp_path):
    html = saved(verified, tmp_path / "r.html")
    page, shown = Page(html), {"<b>", "=1+1", "[red]", "$x_1$ $", r"a\x1b[2Jb"}
    assert page.texts[0] == "PASS"
    assert shown | {"seed", str(verified.evaluations), np.__version__} <= set(page.texts)
    assert not {"b", "script", "link"} & set(page.tags)
    assert "\x1b" not in html
    assert all(link.startswith("data:image/svg+xml;base64,") for link in page.links)
    drawings = [ElementTree.fromstring(base64.b64decode(x.split(",")[1])) for x in page.links]
    assert shown <= {words for drawing in drawings for words in drawing.itertext()}


@pytest.mark.parametrize(("name", "figures"), [("unresolved", 4), ("unfitted", 0), ("single", 1)])
def test_the_page_has_the_figures_that_apply(name, figures, request, tmp_path):
    report = request.getfixturevalue(name)
    assert Page(saved(report, tmp_path / "r.html")).tags.count("img") == figures


def test_a_page_is_the_same_every_time(single, tmp_path):
    assert saved(single, tmp_path / "a.html") == saved(single, tmp_path / "b.html")


def test_the_notebook_display_is_an_escaped_fragment(verified):
    page = Page(replace(verified, unchecked=("<i>",))._repr_html_())
    assert (page.tags[0], page.texts[0]) == ("div", "PASS")
    assert {"<b>", "<i>"} <= set(page.texts)


def test_an_unknown_suffix_is_refused_and_the_file_kept(single, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(rfc.RfcError, match=r"\.html, \.json or \.csv"):
        single.save(tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_an_unknown_total_index_is_shown_as_such(unresolved, tmp_path):
    partly = rfc.Indices("abc", {(0,): 0.3, (1,): 0.2}, complete=False, total=[0.5, np.nan, 0.3])
    texts = Page(saved(replace(unresolved, indices=partly), tmp_path / "r.html")).texts
    assert "depends most on a (0.50) and c (0.30)." in texts[1]
    assert texts[texts.index("b") + 1] == "n/a"
