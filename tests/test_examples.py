"""Runs the examples in the README and the docs, and compares the output that they show."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ (.*)\n((?:[^$].*\n)*)", re.MULTILINE)
RUN = {"pycon", "python", "console"}


def run_blocks(page):
    """In order and in one namespace. A block with a title is written as the file of that name."""
    names = {"__name__": "__main__"}
    for language, title, text in BLOCK.findall(page):
        if name := re.search(r'title="(.+)"', title):
            Path(name[1]).write_text(text, "utf-8")
        elif language == "pycon":
            names = run_session(text, names)
        elif language == "python":
            assert not re.search(r"print\(|#.*\d", text), "show values in a pycon block"
            exec(text, names)
        elif language == "console":
            for command, shown in COMMAND.findall(text.replace("\\\n", "")):
                run_command(command, shown)


def run_session(text, names):
    session, failures = doctest.DocTestParser().get_doctest(text, names, "block", None, 0), []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    assert session.examples, "a pycon block needs >>> prompts"
    runner.run(session, out=failures.append, clear_globs=False)
    assert not failures, "".join(failures)
    return session.globs


def run_command(command, shown):
    words = shlex.split(command, comments=True)
    done = subprocess.run([sys.executable, "-m", *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    if shown.strip():
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(shown, done.stdout, flags), done.stdout


def has_examples(page):
    return any(language in RUN for language, _, _ in BLOCK.findall(page.read_text("utf-8")))


@pytest.mark.examples
@pytest.mark.parametrize("page", [p for p in PAGES if has_examples(p)], ids=lambda page: page.name)
def test_page_runs(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    run_blocks(page.read_text("utf-8"))


@pytest.mark.parametrize(
    "page",
    [
        "```pycon\n>>> 1 + 1\n3\n```",
        "```python\n1 + 1  # 3\n```",
        "```console\n$ rfcdesign --version\nanother program\n```",
    ],
    ids=["pycon", "python", "console"],
)
def test_a_wrong_value_is_noticed(page):
    with pytest.raises(AssertionError):
        run_blocks(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text("utf-8"))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in {
                re.sub(r"[^\w\- ]", "", h.lower()).replace(" ", "-") for h in headings
            }
