"""The workbench's way to build the app, with a stand-in for the bootstrap. CI runs the real one."""

import psutil
import pytest

from talkbooth.installer.kit import building
from talkbooth.study.base.errors import StudyError
from tests.conftest import ROOT


@pytest.fixture
def bootstrap(tmp_path, monkeypatch):
    assert building.BOOTSTRAP.samefile(ROOT / "installer" / "bootstrap.py")
    monkeypatch.setattr(building, "BOOTSTRAP", tmp_path / "bootstrap.py")
    return building.BOOTSTRAP.write_text


def test_its_steps_are_shown_and_its_failure_is_named(bootstrap):
    bootstrap(
        "import sys\nprint('  Compiling [1:20] 3 of 9 files', *sys.argv[1:], flush=True)\n"
        "import os, time\nwhile not os.path.exists(sys.argv[0] + '.seen'): time.sleep(0.05)\n"
        "sys.exit('\\nSet-up stopped. There is no nvcc.\\nThen run again: x')"
    )
    steps = []

    def note(step, *_):
        steps.append(step)
        if step.startswith("Compiling"):
            building.BOOTSTRAP.with_suffix(".py.seen").touch()

    with pytest.raises(StudyError, match=r"could not be built\. Set-up stopped\. There is no nvcc\.$"):
        building.build_bundle(note, cuda=True)
    assert "Compiling: 3 of 9 files bundle --cuda" in steps


def test_cancelling_ends_the_build(bootstrap):
    bootstrap("import os, time\nprint(os.getpid(), flush=True)\ntime.sleep(600)")

    def cancel(step, *_):
        if step.isdigit():
            raise KeyboardInterrupt(int(step))

    with pytest.raises(KeyboardInterrupt) as stopped:
        building.build_bundle(cancel, cuda=False)
    assert not psutil.pid_exists(stopped.value.args[0])
