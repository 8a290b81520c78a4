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


@pytest.fixture(scope="session")
def hand_shapes(tmp_path_factory):
    """The studio's hand shapes, which take a second to extract."""
    from barehand.studio.shapes import extract_shapes

    path = tmp_path_factory.mktemp("studio") / "hand-shapes.npz"
    extract_shapes(path)
    return path
