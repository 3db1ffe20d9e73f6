import pytest

from talkbooth.desktop.window.workbench.window import Workbench
from talkbooth.inference.store import Store
from tests.desktop.window.driver import WindowDriver, equipment
from tests.study import fakes


@pytest.fixture
def models_at_hand(demo_store, computer, quick_keys):
    Store().home.mkdir(parents=True)
    Store().folder.symlink_to(demo_store.folder)


@pytest.fixture
def open_workbench(qtbot, computer, quick_keys):
    """Opens a workbench with scripted systems, at a study's page if one is given."""
    windows = []

    def open_at(folder=None, page=None):
        windows.append(Workbench(equipment(fakes.FakeRuntime)))
        user = WindowDriver(qtbot, windows[-1])
        if folder:
            user.press(lambda: user.window.open_study(folder, page))
        return user

    yield open_at
    for window in windows:
        window.shut_down()
        window.hide()
        window.deleteLater()
