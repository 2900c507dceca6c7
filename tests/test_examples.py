"""Runs the examples in the README, the docs and examples/. Select them with `-m examples`."""

import os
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


def program(page):
    """The page as one script: Python as it is, commands as calls, and named blocks as files."""
    lines = ["import pathlib as _pathlib, subprocess as _subprocess, sys as _sys"]
    for language, title, text in BLOCK.findall(page.read_text("utf-8")):
        if name := re.search(r'title="(.+)"', title):
            lines.append(f"_pathlib.Path({name[1]!r}).write_text({text!r}, 'utf-8')")
        elif language == "python":
            lines.append(text)
        elif language == "console":
            for command in re.findall(
                r"^\$ (rfcdesign .*)", text.replace("\\\n", ""), re.MULTILINE
            ):
                words = shlex.split(command, comments=True)
                lines.append(f"_subprocess.run([_sys.executable, '-m', *{words!r}], check=True)")
    return "\n".join(lines) if len(lines) > 1 else None


def run(arguments, folder):
    environment = os.environ | {"MPLBACKEND": "agg"}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]


@pytest.mark.examples
@pytest.mark.parametrize("page", [p for p in PAGES if program(p)], ids=lambda page: page.name)
def test_page_runs(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    run(["-c", program(page)], tmp_path)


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
