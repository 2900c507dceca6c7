import pytest

from rfcdesign.reports.renderers import terminal
from rfcdesign.reports.sensitivity.contents import as_document


def show(report):
    terminal.show(as_document(report.outputs))


def row(output, name):
    return next(line.split() for line in output.splitlines() if line.startswith(f"{name} "))


def test_the_verdict_comes_first_and_names_stay_text(verified, capsys):
    show(verified)
    output = capsys.readouterr().out
    assert output.startswith("PASS")
    assert "\x1b" not in output
    for name in ("<b>", "=1+1", "[red]", "$x_1$ $", r"a\x1b[2Jb"):
        assert f"\n{name} " in output


def test_a_row_holds_the_numbers_of_its_check(verified):
    check = verified.checks[0]
    _, target, realised, estimate, half, tolerance, verdict = row(str(verified), "<b>")
    assert (target, realised, tolerance, verdict) == ("0.300", "0.300", "0.05", "pass")
    assert float(estimate) == pytest.approx(check.estimate, abs=5e-4)
    assert float(half[1:]) == pytest.approx((check.high - check.low) / 2, abs=5e-4)


@pytest.mark.parametrize("columns", ["20", "80"])
def test_no_number_is_cut_in_a_narrow_terminal(verified, columns, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", columns)
    show(verified)
    lines = capsys.readouterr().out.splitlines()
    rows = [" ".join(line.split()) for line in lines if line.rstrip().endswith("pass")]
    for check in verified.checks:
        half = (check.high - check.low) / 2
        assert any(f"{check.estimate:z.3f} ±{half:.3f} {check.tolerance:.2g}" in r for r in rows)


def test_of_many_checks_the_failure_leads_and_the_rest_are_counted(large):
    lines = str(large).splitlines()
    start = next(i for i, line in enumerate(lines) if line.startswith("check")) + 2
    assert [line.split()[0] for line in lines[start : start + 3]] == ["x778", "x1", "x2"]
    assert "0.00001" in lines[start]
    assert "the first 20 of 1,000 rows" in " ".join(lines)
    assert len(lines) < 70
    assert max(map(len, lines)) <= 80


def test_without_a_target_it_shows_interactions_and_the_unexplained(unresolved):
    assert row(str(unresolved), "a,c") == ["a,c", "0.200", "±0.010"]
    assert row(str(unresolved), "unexplained") == ["unexplained", "0.200"]


def test_chance_findings_among_many_subsets_are_not_listed(noisy):
    assert row(str(noisy), "b,c")[1] == "0.500"
    assert "a,b" not in str(noisy)
    assert row(str(noisy), "56 small")[-1] == "0.034"


def test_one_variable_has_no_table_of_interactions(single):
    assert "Interactions" not in str(single)


def test_an_unusable_fit_shows_no_indices(unfitted):
    assert str(unfitted).startswith("No usable fit")
    assert "total" not in str(unfitted)


def test_the_text_fits_a_windows_code_page(verified):
    assert str(verified).encode("cp1252", "replace").decode("cp1252") == str(verified)


def test_the_answer_comes_first_and_the_inputs_follow_by_importance(unresolved):
    shown = str(unresolved)
    opening = " ".join(shown.split("\n\n")[0].split())
    assert "depends most on a (0.50), c (0.30) and b (0.20)" in opening
    assert "between a and c (0.20)" in opening
    bars = [line.split() for line in shown.splitlines() if line.endswith("#")]
    assert [(cells[0], len(cells[-1])) for cells in bars] == [("a", 20), ("c", 12), ("b", 8)]
