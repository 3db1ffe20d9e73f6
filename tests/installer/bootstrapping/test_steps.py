"""Running one program of set-up, and what the person is told."""

import sys
import threading
import types

import pytest

from bootstrapping import estimate, steps
from bootstrapping.console import SetupError


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TALKBOOTH_SETUP_CACHE", str(tmp_path))


def test_a_long_step_reports_its_progress_and_logs_the_rest(monkeypatch, capsys):
    monkeypatch.setattr(steps, "PROGRESS_EVERY_S", 0)
    with steps.working() as work:
        work.run("Compiling", [sys.executable, "-c", "print('[3/101] /usr/bin/g++ -c llama.cpp')"])

    said = capsys.readouterr()
    assert "[3/101]" in said.err and "g++" not in said.err
    assert said.out == ""
    assert "\n[3/101] /usr/bin/g++" in work.log.read_text()


def test_a_step_that_passes_its_time_limit_is_ended():
    command = [sys.executable, "-uc", "import time; print('started'); time.sleep(600)"]
    with steps.working() as work, pytest.raises(SetupError, match="Waiting took too long:\n    started"):
        work.run("Waiting", command, limit_s=lambda output: 0 if "started" in output else 600)


def test_a_second_set_up_waits_for_the_first(monkeypatch):
    order = []
    waiting = threading.Event()
    monkeypatch.setattr(steps, "say", lambda text: waiting.set())

    def second():
        with steps.working():
            order.append("second")
        waiting.set()

    thread = threading.Thread(target=second)
    with steps.working():
        thread.start()
        waiting.wait()
        order.append("first")
    thread.join()
    assert order == ["first", "second"]


def test_a_disk_that_is_too_small_stops_set_up_before_it_starts(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda folder: types.SimpleNamespace(free=10**9))
    with pytest.raises(SetupError, match="Free some space"):
        estimate.announce(["gpu"], tmp_path)
