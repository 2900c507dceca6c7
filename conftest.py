"""What all tests share, the docstrings' examples among them."""

import os

import pytest

# With a worker on each core, the threads of linear algebra would only wait for each other.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def _examples_in_a_temporary_folder(request):
    """An example may write files."""
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
