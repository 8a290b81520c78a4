import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real files, which are not the project's to ship."""
    folder = os.environ.get("BAREHAND_REAL_DATA")
    if not folder:
        pytest.skip("set BAREHAND_REAL_DATA to test on real files")
    return Path(folder).resolve()
