import math
import shutil
import subprocess
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import rfcdesign as rfc
from rfcdesign.studies import Case, Optimiser, load_study

BUDGET = 99
# The evaluation at which each optimiser reaches the one target of each instance. 0 is never.
HITS = {
    "a_b&c%": [3, 10, 7, 20, 2, 31, 9, 14, 5, 40],
    "[x]#$^~{\\}<b>|*": [5, 9, 30, 41, 13, 0, 11, 70, 6, 55],
    "(μ+λ)--ES ≤ é with a name that is too long for one line of a table": [
        0,
        50,
        8,
        0,
        29,
        90,
        0,
        15,
        61,
        33,
    ],
}


def hit_at(objective, bounds, budget, seed, hits):
    """The upper bound tells the instance."""
    hit = hits[int(bounds[0, 1]) - 1]
    objective([[1.0]] * (hit - 1) + [[0.0]] if hit else [[1.0]] * budget)


def worked_study(hits, **settings):
    count = len(next(iter(hits.values())))
    cases = [
        Case(lambda x: x[:, 0], [(0, k)], name="p_1 & 50%", instance=k, optimum=0)
        for k in range(1, count + 1)
    ]
    optimisers = [Optimiser(hit_at, name=name, hits=own) for name, own in hits.items()]
    settings = {"budget": BUDGET, "targets": [0.5], "unit": "absolute"} | settings
    return rfc.study(cases, optimisers, workers=0, **settings)


@pytest.fixture(scope="module")
def results():
    return worked_study(HITS)


AREAS = {name: [1 - math.log(h, 100) if h else 0 for h in own] for name, own in HITS.items()}


def test_the_ranking_is_the_mean_of_scipys_ranks(results):
    expected = stats.rankdata(-np.array(list(AREAS.values())), axis=0).mean(axis=1)
    table = results.ranking()
    assert list(table["optimiser"]) == list(HITS)
    assert list(table["place"]) == [1, 2, 3]
    assert list(table["mean_rank"]) == pytest.approx(expected)
    assert list(table["area"]) == pytest.approx([np.mean(own) for own in AREAS.values()])


def test_the_tests_agree_with_scipy_and_holms_steps(results):
    table = results.paired_tests()
    for row in table.itertuples():
        first, second = AREAS[row.first], AREAS[row.second]
        assert row.p == pytest.approx(stats.wilcoxon(first, second).pvalue)
        positive = stats.wilcoxon(first, second, alternative="greater").statistic
        assert row.effect == pytest.approx(2 * positive / 55 - 1)
        assert (row.wins, row.ties) == (sum(np.greater(first, second)), 0)
    least, middle, most = sorted(table["p"])
    steps = [3 * least, max(3 * least, 2 * middle), max(3 * least, 2 * middle, most)]
    assert list(table.sort_values("p")["p_holm"]) == pytest.approx(steps)


def test_areas_that_differ_by_rounding_alone_are_ties():
    a, b = [1, 2, 4, 3, 6, 10, 5, 7], [2, 1, 8, 6, 3, 20, 15, 21]
    row = worked_study({"a": a, "b": b}, budget=77).paired_tests().iloc[0]
    # The ratios 2, 1/2 and 3 in the order of their sizes, as whole numbers.
    assert row["p"] == pytest.approx(stats.wilcoxon([1, -1, 1, 1, -1, 1, 2, 2]).pvalue)


def test_best_values_get_the_sign_test_and_solved_runs_tie(results):
    row = results.paired_tests(by="best").iloc[1]
    assert (row["wins"], row["ties"], row["losses"], row["effect"]) == (3, 7, 0, 1)
    assert row["p"] == stats.binomtest(3, 3).pvalue


def test_repeats_are_no_further_evidence_unless_asked_for(results):
    repeated = worked_study(dict(list(HITS.items())[:2]), repeats=2)
    assert repeated.paired_tests()["p"][0] == results.paired_tests()["p"][0]
    assert set(repeated.ranking(over="runs")["blocks"]) == {20}
    assert set(repeated.paired_tests(over="problems")["p"]) == {1}


def test_equal_optimisers_share_a_place():
    equal = worked_study({"a": [3, 0], "b": [3, 0]}, targets=[])
    assert list(equal.ranking()["place"]) == [1, 1]
    assert equal.paired_tests().iloc[0][["ties", "effect", "p_holm"]].tolist() == [2, 0, 1]
    with pytest.raises(rfc.RfcError, match=r'no targets.*by="best"'):
        equal.ranking(by="area")
    with pytest.raises(rfc.RfcError, match="did you mean 'instances'"):
        equal.ranking(over="instance")


@pytest.mark.parametrize("wins", [0, 2, 6])
def test_the_interval_of_two_optimisers_is_clopper_and_pearsons(wins):
    table = worked_study({"a": [1] * wins + [9] * (6 - wins), "b": [5] * 6}).ranking()
    row = table.set_index("optimiser").loc["a"]
    low, high = stats.binomtest(wins, 6).proportion_ci()
    assert [row.mean_rank_low, row.mean_rank_high] == pytest.approx([2 - high, 2 - low], abs=0.03)


def test_an_unfinished_study_is_ranked_on_the_runs_that_all_have(tmp_path):
    worked_study(HITS, out=tmp_path)
    lines = (tmp_path / "log.jsonl").read_text().splitlines()
    (tmp_path / "log.jsonl").write_text("\n".join(lines[:-1]))
    assert set(load_study(tmp_path).ranking()["blocks"]) == {9}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_without_packages(results, tmp_path):
    stored = load_study(Path(__file__).parent / "stored_v1")
    (tmp_path / "tables.tex").write_text(results.to_latex() + stored.to_latex(), "utf-8")
    document = r"\documentclass{article}\begin{document}\input{tables}\end{document}"
    (tmp_path / "paper.tex").write_text(document)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode(errors="replace")
    assert b"Overfull" not in done.stdout
    assert r"a\_b\&c\% & 1 & " in results.to_latex()


def test_names_stay_text_in_markdown_and_html(results):
    from markdown_it import MarkdownIt

    for page in (MarkdownIt().enable("table").render(results.to_markdown()), results.to_html()):
        assert "<b>" not in page
        for name in HITS:
            assert f">{name}</t" in unescape(page)
    assert results.to_html().count("<img") == 2


@pytest.mark.parametrize("scale", [1e-30, -1.0, 1e30])
def test_final_values_tie_if_only_rounding_parts_them(scale):
    def stop_at(objective, bounds, budget, seed, x):
        objective([x])

    cases = [
        Case(lambda x: scale + abs(scale) * x[:, 0], [(0, k)], name="line", instance=k)
        for k in range(1, 9)
    ]
    ends = {"exact": 0.0, "rounded": 1e-10, "short": 1e-7}
    optimisers = [Optimiser(stop_at, name=name, x=x) for name, x in ends.items()]
    results = rfc.study(cases, optimisers, budget=1, targets=[], workers=0)
    assert results.runs["best"].nunique() == 3
    assert results.ranking()["mean_rank"].tolist() == [1.5, 1.5, 3]
    assert results.paired_tests()["ties"].tolist() == [8, 0, 0]


def visit(objective, bounds, budget, seed, x, constraints=None):
    objective(x)


@pytest.mark.parametrize("settings", [{"targets": []}, {"targets": [1e-14], "unit": "absolute"}])
@pytest.mark.parametrize("variance", [1e-8, 1e12])
def test_runs_that_reach_the_same_minimum_tie_in_any_unit(variance, settings):
    problem = rfc.design({"x1": 0.5, "x2": 0.5}, landscape="funnel", variance=variance)
    offsets = {"exact": 0, "converged": 1e-6, "short": 1e-3}
    optimisers = [
        Optimiser(visit, name=name, x=problem.optimum().x + offset)
        for name, offset in offsets.items()
    ]
    results = rfc.study(problem, optimisers, budget=1, workers=0, **settings)
    assert results.ranking(by="best")["mean_rank"].tolist() == [1.5, 1.5, 3]


@pytest.mark.parametrize("targets", [[], [0.5]])
@pytest.mark.parametrize("broken", [[None] * 7, ["x"] * 7])
def test_an_optimiser_that_always_fails_has_no_place_and_is_in_no_test(broken, targets):
    def hit_or_raise(objective, bounds, budget, seed, hits):
        hit = hits[int(bounds[0, 1]) - 1]
        objective([[1.0]] if hit else np.empty((0, 1)))
        objective([[1 / hit]])

    hits = {"broken": broken, "steady": [9] * 7, "shaky": [3] * 6 + [None]}
    cases = [Case(lambda x: x[:, 0], [(0, k)], instance=k, optimum=0) for k in range(1, 8)]
    optimisers = [Optimiser(hit_or_raise, name=name, hits=each) for name, each in hits.items()]
    results = rfc.study(cases, optimisers, budget=9, targets=targets, unit="absolute", workers=0)
    table = results.ranking()
    assert table["optimiser"].tolist() == ["steady", "shaky", "broken"]
    assert table["place"].isna().tolist() == [False, False, True]
    assert table["failed"].tolist() == [0, 1, 7]
    (test,) = results.paired_tests().itertuples()
    assert (test.first, test.second, test.p_holm) == ("steady", "shaky", test.p)
    assert "every run failed" in results.to_markdown()
    assert "every run failed" in results.to_html()
    header, _, *rows = results.to_markdown().split("## Ranking\n\n")[1].splitlines()[:5]
    assert [row.split(" | ")[-1] for row in (header, *rows)] == [
        "failed runs |",
        "0 |",
        "1 |",
        "7 |",
    ]


@pytest.mark.parametrize("by", ["area", "best"])
@pytest.mark.parametrize("unit", [1, 1e-4, 1e8])
def test_runs_without_a_feasible_point_are_ordered_by_their_violation(unit, by, tmp_path):
    def corner(x):
        return -x.sum(axis=1), unit * x[:, 0], x[:, 1]

    ends = {"far": [0.01, 0.9], "near": [0.1, 0.1], "farthest": [1, 1], "feasible": [0, 0]}
    optimisers = [Optimiser(visit, name=name, x=[[1, 1], x]) for name, x in ends.items()]
    case = Case(corner, [(0, 1)] * 2, constraints=2, optimum=-9)
    rfc.study(case, optimisers, budget=2, targets=[1], out=tmp_path, workers=0)
    table = load_study(tmp_path).ranking(by=by)
    assert table["optimiser"].tolist() == ["feasible", "near", "far", "farthest"]
    assert table["place"].tolist() == [1, 2, 3, 4]


def test_every_format_opens_with_the_winner(results):
    winner = results.ranking()["optimiser"][0]
    opening = " ".join(repr(results).split("\n\n")[0].split())
    assert f"{winner} ranks first" in opening
    for text in (results.to_markdown(), results.to_latex(), results.to_html()):
        assert text.index("ranks first") < text.index("Ranking")
