import contextlib

import pytest

from tests.study.fakes import Driver, FakeRuntime, without_mirror, write_study


@pytest.fixture(autouse=True)
def quick_record(monkeypatch):
    without_mirror(monkeypatch)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "Željko 田中" / "my study"


@pytest.fixture
def start(folder):
    """Writes a study from the options of `write_study`, and opens a session of it."""
    with contextlib.ExitStack() as stack:

        def start(participant="P001", *, witness=None, room=None, on_cpu=False, **options):
            study = write_study(folder, **options)
            runtime = FakeRuntime(study, room=room, on_cpu=on_cpu)
            return stack.enter_context(Driver(study, participant, runtime=runtime, witness=witness))

        yield start
