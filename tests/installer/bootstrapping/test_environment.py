"""Which `.venv` is kept, how it is mended, and what makes a finished one stale."""

import shutil
import subprocess
import sys

import pytest

from bootstrapping.environment import Environment
from tests.installer.bootstrapping.miniature import LLAMA_VERSION


@pytest.fixture
def finished(checkout, server):
    checkout.cache_llama()
    checkout.run("test")
    shutil.rmtree(checkout.home / "cache")
    server.requests.clear()
    return checkout


def test_a_changed_pin_is_installed_lost_files_are_restored_and_other_packages_stay(finished, server):
    (finished.root / "installer/pins/app.txt").write_text("ctranslate2==2.0\n")
    (finished.site / "onnxruntime/__init__.py").unlink()
    (finished.site / "pytest-1.0.dist-info/RECORD").unlink()
    (finished.site / f"llama_cpp_python-{LLAMA_VERSION}.dist-info/METADATA").unlink()

    finished.run("models")

    assert finished.evaluate("ctranslate2", "VERSION") == "2.0"
    assert finished.evaluate("onnxruntime", "FROM") == "onnxruntime"
    assert (finished.site / "pytest-1.0.dist-info/RECORD").exists()
    assert (finished.site / "gguf.py").exists()
    assert {path.split("/")[2] for path in server.requests} == {"ctranslate2", "onnxruntime", "pytest"}


def test_a_moved_checkout_is_mended_offline(finished, server):
    finished.root = finished.root.rename(finished.home / "new place")

    started, _ = finished.run("test")

    assert started["prefix"] == str(finished.root / ".venv")
    assert "my checkout" not in (finished.root / ".venv/bin/activate").read_text()
    assert server.requests == []


def test_an_environment_that_pip_filled_is_kept_and_its_scripts_follow_a_move(checkout, server):
    checkout.cache_llama()
    command = [checkout.root / ".venv/bin/python", "-m", "pip", "install", "pytest", "onnxruntime"]
    subprocess.run(command, env=checkout.variables, capture_output=True, check=True)
    checkout.root = checkout.root.rename(checkout.home / "new place")
    server.requests.clear()

    started, _ = checkout.run("test")

    assert started["prefix"] == str(checkout.root / ".venv")
    assert not any("onnxruntime" in path for path in server.requests)


def test_an_environment_that_lost_its_python_is_made_anew_with_the_same_llama(finished):
    for link in finished.root.glob(".venv/bin/python*"):
        link.unlink()
        link.symlink_to(finished.home / "uninstalled")
    (finished.site / "old_package.py").touch()

    finished.run("models")

    assert not (finished.site / "old_package.py").exists()
    assert finished.evaluate("llama_cpp", "ORIGIN") == "cached"


@pytest.mark.parametrize("damage", ["another minor version", "no pyvenv.cfg", "no packages folder"])
def test_a_damaged_environment_is_not_taken_for_a_usable_one(checkout, monkeypatch, damage):
    environment = Environment(checkout.root / ".venv")
    assert environment.is_usable()
    if damage == "another minor version":
        monkeypatch.setattr(sys, "version_info", (3, 99, 0))
    elif damage == "no pyvenv.cfg":
        (environment.folder / "pyvenv.cfg").unlink()
    else:
        shutil.rmtree(checkout.site)
    usable = environment.is_usable()
    monkeypatch.undo()
    assert not usable


def test_a_folder_that_is_no_environment_is_left_alone(checkout):
    shutil.rmtree(checkout.root / ".venv")
    (checkout.root / ".venv").mkdir()
    (checkout.root / ".venv/thesis.txt").write_text("years of work")

    _, said = checkout.run("demo", expect=2)

    assert "not a virtual environment" in said
    assert (checkout.root / ".venv/thesis.txt").exists()


def test_the_stamp_goes_stale_with_pyproject_pins_packages_or_damage(finished):
    def is_ready():
        started, _ = finished.run("--help")
        return started is not None

    for path in ("pyproject.toml", "installer/pins/gpu.txt", ".venv/pyvenv.cfg", ".venv/bootstrap.json"):
        assert is_ready()
        before = (finished.root / path).read_bytes()
        (finished.root / path).write_bytes(before + b"\xff")
        assert not is_ready()
        (finished.root / path).write_bytes(before)
    (finished.site / "onnxruntime_gpu-1.0.dist-info").mkdir()
    assert not is_ready()
