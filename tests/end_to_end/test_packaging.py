"""Installed as a user would, away from the checkout. The installs need the package index, or uv's cache."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]
# The set-up leaves its llama.cpp here, which saves compiling it twice more.
WHEELS = Path(sys.prefix) / "wheels"


def uv(*arguments):
    result = subprocess.run([find_uv_bin(), "--quiet", *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(_folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy of the source is not a git checkout")
    return f"talkbooth @ git+{ROOT.as_uri()}"


@pytest.mark.models
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the demo would open its window")
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_elsewhere_rehearses_the_demo_when_there_is_no_screen(
    source, talkbooth, demo_study, tmp_path
):
    if not any(WHEELS.glob("*.whl")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run the tests through installer/bootstrap.py")
    environment = tmp_path / "environment"
    uv("venv", "--python", sys.executable, environment)
    pins = ROOT / "installer" / "pins"
    pinned = ("--constraint", pins / "app.txt", "--constraint", pins / "cpu.txt", "--find-links", WHEELS)
    uv(
        "pip",
        "install",
        "--python",
        environment,
        *pinned,
        "--only-binary",
        "llama-cpp-python",
        source(tmp_path),
    )
    command = [environment / "bin" / "talkbooth"]

    talkbooth("new", "fresh", "--template", "talk-arena", command=command, cwd=tmp_path)
    result = talkbooth("demo", "--study", demo_study(trials=1), command=command, cwd=tmp_path)
    assert "no screen" in result.stderr
    assert "tiny" in result.stderr
    assert "SIMULATED" in result.stdout
    assert "Ranking from 1 vote by 1 participant (simulated)" in result.stdout
    installed = next(environment.glob("lib/*/site-packages/talkbooth"))
    assert (installed / "resources" / "theme" / "session.qss").is_file()
    assert not (installed / "__init__.py").exists()
