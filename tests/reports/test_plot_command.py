import shlex

import pytest

from rfcdesign.cli.main import main


@pytest.fixture
def plot(problem, verified, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    problem.save("problem.json")
    verified.save("report.json")
    (tmp_path / "cut.json").write_text('{"format": ')

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(["plot", *shlex.split(line)])
        return stop.value.code, capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("line", "name", "marks"),
    [
        ("problem.json", "a.png", [b"\x89PNG"]),
        ("problem.json --kind Orders", "a.PDF", [b"%PDF"]),
        ("report.json", "a.svg", [b"<svg", b"estimate: pass"]),
        ("problem.json --along '=1+1' --at '[red]=1'", "a.svg", [b"=1+1", b"given point"]),
    ],
)
def test_it_writes_the_picture_asked_for(plot, tmp_path, line, name, marks):
    assert plot(f"{line} --out {name}") == (0, "")
    assert all(mark in (tmp_path / name).read_bytes() for mark in marks)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("problem.json --out a.jpg", ".png, .svg or .pdf"),
        ("problem.json --out a.png --kind comparison", "rfcdesign verify"),
        ("report.json --out a.png --kind surface", "give the problem"),
        ("problem.json --out a.png --kind orders --along x1", "do not apply"),
        ("problem.json --out a.png --at 0.5", "x2=0.25"),
        ("cut.json --out a.png", "not complete JSON"),
        ("absent.json --out a.png", "cannot read"),
    ],
)
def test_bad_input_gets_one_line_and_no_file(plot, tmp_path, line, message):
    status, error = plot(line)
    assert (status, error.count("\n")) == (2, 1)
    assert message in error
    assert not list(tmp_path.glob("a.*"))
