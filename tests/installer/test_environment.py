"""Which `.venv` is kept, and what makes a finished one stale."""

import subprocess
import sys
import threading

import pytest

from bootstrapping import environment as venv
from bootstrapping import estimate, locks
from bootstrapping.console import SetupError
from bootstrapping.environment import Environment
from bootstrapping.llama_wheels import describe_build
from bootstrapping.stamp import fingerprint, read_stamp
from bootstrapping.steps import Steps
from tests.installer.miniature import write_program


def lose_python(folder):
    for link in folder.glob("bin/python*"):
        link.unlink()
        link.symlink_to(folder / "uninstalled")


def change_python(folder):
    (folder / "bin/python").unlink()
    write_program(folder / "bin", "python", "echo 3.9")


def stop_halfway(folder):
    (folder / "pyvenv.cfg").unlink()


@pytest.mark.parametrize(
    ("damage", "reason"),
    [(lose_python, "lost its Python"), (change_python, "Python 3.9"), (stop_halfway, "never finished")],
)
def test_an_unusable_environment_is_made_anew_but_keeps_its_wheel(
    checkout, monkeypatch, capsys, damage, reason
):
    environment = Environment(checkout.root)
    environment.wheels.mkdir()
    (environment.wheels / "slow-to-build.whl").touch()
    (checkout.site / "old_package.py").touch()
    damage(environment.folder)
    monkeypatch.setattr(venv, "_seed_pip", lambda steps, environment: None)

    venv.prepare(Steps(checkout.home / "log"), environment)

    assert reason in capsys.readouterr().err
    assert checkout.evaluate("sys", "prefix") == str(environment.folder)
    assert not (checkout.site / "old_package.py").exists()
    assert (environment.wheels / "slow-to-build.whl").exists()


@pytest.mark.parametrize(
    "start",
    [
        "#!/old/.venv/bin/python3.11\n",
        "#!/bin/sh\n'''exec' \"/old place/.venv/bin/python\" \"$0\" \"$@\"\n' '''\n",
        "#!/bin/sh\n'''exec' '/old place/.venv/bin/python' \"$0\" \"$@\"\n' '''\n",
    ],
)
def test_an_environment_made_elsewhere_is_adopted_with_its_scripts(checkout, start):
    environment = Environment(checkout.root)
    script = environment.program("mine")
    script.write_text(start + "import sys; print(sys.prefix)")
    script.chmod(0o755)

    venv.prepare(Steps(checkout.home / "log"), environment)

    assert subprocess.check_output([script], text=True).strip() == str(environment.folder)


def test_the_fingerprint_follows_pyproject_pins_packages_and_interpreter(checkout):
    environment = Environment(checkout.root)
    seen = [fingerprint(environment)]
    assert fingerprint(environment) == seen[0]
    for change in (
        lambda: (checkout.root / "pyproject.toml").write_text("changed"),
        lambda: (checkout.root / "installer/pins/gpu.txt").write_text("changed"),
        (checkout.site / "onnxruntime-1.0.dist-info").mkdir,
        lambda: change_python(environment.folder),
    ):
        change()
        seen.append(fingerprint(environment))
    assert len(set(seen)) == 5


@pytest.mark.parametrize("content", [b"", b'{"fingerprint": "ab', b"[]", b'{"other": 1}', b"\xff"])
def test_a_damaged_stamp_is_no_stamp(tmp_path, content):
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/bootstrap.json").write_bytes(content)
    assert read_stamp(Environment(tmp_path)) is None


def test_a_disk_that_is_too_small_stops_set_up_before_it_starts(tmp_path):
    with pytest.raises(SetupError, match="Free some space"):
        estimate.check_space(tmp_path, [estimate.Cost("Everything", 0, 10**12, 0)])


def test_a_second_set_up_waits_for_the_first(tmp_path, monkeypatch):
    order = []
    waiting = threading.Event()
    monkeypatch.setattr(locks, "say", lambda text: waiting.set())

    def second():
        with locks.exclusive(tmp_path / "lock", "busy"):
            order.append("second")
        waiting.set()

    thread = threading.Thread(target=second)
    with locks.exclusive(tmp_path / "lock", "busy"):
        thread.start()
        waiting.wait()
        order.append("first")
    thread.join()
    assert order == ["first", "second"]


def test_a_long_step_reports_progress_without_a_terminal(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("bootstrapping.steps.PROGRESS_EVERY_S", 0)
    command = [sys.executable, "-c", "print('[3/101] /usr/bin/g++ -c llama.cpp')"]

    Steps(tmp_path / "log").run("Compiling", command, describe=describe_build)

    said = capsys.readouterr()
    assert "3 of 101 files" in said.err and "g++" not in said.err
    assert said.out == ""
    assert "\n[3/101] /usr/bin/g++" in (tmp_path / "log").read_text()
