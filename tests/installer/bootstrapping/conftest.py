import os
import sys
from pathlib import Path

import pytest

# The bootstrap is a script with a package beside it, not a part of the installed product.
sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "installer"))

from tests.installer.bootstrapping.miniature import Miniature, PackageServer


@pytest.fixture
def server(tmp_path):
    with PackageServer(tmp_path / "served") as server:
        yield server


@pytest.fixture
def checkout(tmp_path, server):
    if os.name != "posix":
        pytest.skip("the stand-in programs are shell scripts")
    return Miniature(tmp_path, server)
