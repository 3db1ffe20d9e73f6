import pytest

from tests.installer.conftest import computer, lab, make_lab  # noqa: F401


@pytest.fixture
def quick_keys(monkeypatch):
    """The participant's page takes a key at once, and not only after a screen has settled."""
    monkeypatch.setattr("talkbooth.desktop.window.session.participant_page.SETTLE_S", 0)
