import pytest

from tests.installer.lab import Lab
from tests.study import fakes


@pytest.fixture
def computer(tmp_path, monkeypatch):
    """Moves to a computer of this name, with its own models, keys and menu."""

    def move(name):
        monkeypatch.setenv("TALKBOOTH_HOME", str(tmp_path / "computers" / name))
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "computers" / f"{name} data"))

    move("lab")
    return move


@pytest.fixture
def make_lab(tmp_path, computer, monkeypatch):
    fakes.without_mirror(monkeypatch)
    return lambda name="lab", **options: Lab(tmp_path / name, **options)


@pytest.fixture
def lab(make_lab):
    return make_lab()
