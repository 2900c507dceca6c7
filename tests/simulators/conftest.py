import os
from pathlib import Path

import pytest

from tests.cli.conftest import run as run


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Writes ./solver, in which $HERE is the test's folder."""
    if os.name != "posix":
        pytest.skip("the programs are shell scripts")
    monkeypatch.chdir(tmp_path)

    def write(body):
        Path("solver").write_text(f"#!/bin/sh\nHERE='{tmp_path}'\n{body}\n")
        Path("solver").chmod(0o755)
        return "./solver"

    return write
