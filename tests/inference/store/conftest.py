import pytest

from talkbooth.inference.store import Store
from tests.inference.store import loopback


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "Zoë's home")


@pytest.fixture
def hub(monkeypatch):
    with loopback.serving(monkeypatch) as served:
        yield served
