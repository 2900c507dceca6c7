"""Other people's data, which the project does not hold. Tests that need them skip without them."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("RFCDESIGN_TEST_DATA", ""))
needs_data = pytest.mark.skipif(not DATA.name, reason="RFCDESIGN_TEST_DATA names no folder of data")
