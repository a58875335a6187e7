"""Real recordings for the tests that can use them. The project does not ship any."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("CRYPROC_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the evaluation recordings; set CRYPROC_TEST_DATA")
