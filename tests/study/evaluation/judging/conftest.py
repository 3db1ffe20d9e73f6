import pytest

from tests.study.fakes import without_mirror


@pytest.fixture(autouse=True)
def quick_record(monkeypatch):
    without_mirror(monkeypatch)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "Željko 田中" / "my study"
