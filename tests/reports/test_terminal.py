import pytest

from rfcdesign.reports import text
from rfcdesign.reports.terminal import show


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
    assert (target, realised, tolerance, verdict) == ("0.3000", "0.3000", "0.05", "pass")
    assert float(estimate) == pytest.approx(check.estimate, abs=5e-5)
    assert float(half[1:]) == pytest.approx((check.high - check.low) / 2, abs=5e-5)


@pytest.mark.parametrize("columns", ["20", "80"])
def test_no_number_is_cut_in_a_narrow_terminal(verified, columns, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", columns)
    show(verified)
    output, salib = capsys.readouterr().out, verified.salib
    for check in verified.checks:
        assert text.estimate(check.estimate, check.low, check.high) in output
    for centre, half in zip(salib.total, salib.total_width, strict=True):
        assert text.estimate(centre, centre - half, centre + half) in output


def test_of_many_checks_the_failure_leads_and_the_rest_are_counted(large):
    lines = str(large).splitlines()
    start = next(i for i, line in enumerate(lines) if line.startswith("subset")) + 2
    assert [line.split()[0] for line in lines[start : start + 3]] == ["x778", "x1", "x2"]
    assert "1.23e-5" in lines[start]
    assert "980 checks (980 pass)" in " ".join(lines)
    assert len(lines) < 70
    assert max(map(len, lines)) <= 80


def test_without_a_target_it_shows_interactions_and_the_unexplained(unresolved):
    assert row(str(unresolved), "a,c") == ["a,c", "0.2000", "±0.0100"]
    assert row(str(unresolved), "unexplained") == ["unexplained", "0.2000"]


def test_chance_findings_among_many_subsets_are_not_listed(noisy):
    assert row(str(noisy), "b,c")[1] == "0.5000"
    assert "a,b" not in str(noisy)
    assert row(str(noisy), "56 subsets")[-1] == "0.0340"


def test_one_variable_has_no_table_of_interactions(single):
    assert "nteractions" not in str(single)


def test_an_unusable_fit_shows_no_indices(unfitted):
    assert str(unfitted).startswith("No usable fit")
    assert "total" not in str(unfitted)


def test_the_text_fits_a_windows_code_page(verified):
    assert str(verified).encode("cp1252", "replace").decode("cp1252") == str(verified)
