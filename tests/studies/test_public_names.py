import subprocess
import sys

import pytest

from rfcdesign import studies


@pytest.mark.parametrize("name", studies.__all__)
def test_each_public_name_is_there(name):
    assert getattr(studies, name).__name__ == name
    assert name in dir(studies)


def test_an_unknown_name_is_refused():
    with pytest.raises(ImportError, match="Optimizer"):
        from rfcdesign.studies import Optimizer  # noqa: F401


def test_the_package_comes_with_a_plain_import_and_loads_no_library():
    code = "import sys, rfcdesign; rfcdesign.studies; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
