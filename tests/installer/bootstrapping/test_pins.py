"""The pins against pyproject.toml. When one of these fails, run installer/refresh_pins.py."""

import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.installer.bootstrapping.miniature import INSTALLER

PROJECT = tomllib.loads((INSTALLER.parent / "pyproject.toml").read_text(encoding="utf-8"))
APP = PROJECT["project"]["dependencies"] + PROJECT["build-system"]["requires"]


def pinned(sets, computer):
    lines = [line for name in sets for line in (INSTALLER / f"pins/{name}.txt").read_text().splitlines()]
    versions = {}
    for pin in (Requirement(line) for line in lines if not line.startswith("#")):
        (exact,) = pin.specifier
        assert exact.operator == "==" and pin.url is None
        if pin.marker is None or pin.marker.evaluate(computer):
            assert versions.setdefault(pin.name, exact.version) == exact.version
    return versions


@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize("system", ["linux", "darwin", "win32"])
def test_the_pins_satisfy_pyproject(system, python):
    computer = {"sys_platform": system, "python_version": python, "python_full_version": f"{python}.0"}
    for requirements, sets in (
        (APP, ["app", "cpu", "llama"]),
        (PROJECT["dependency-groups"]["dev"], ["app", "cpu", "llama", "tools", "dev", "build"]),
    ):
        versions = pinned(sets, computer)
        for wanted in map(Requirement, requirements):
            if wanted.marker is None or wanted.marker.evaluate(computer):
                version = versions.get(canonicalize_name(wanted.name))
                assert version and version in wanted.specifier, f"{wanted}: run installer/refresh_pins.py"


def test_the_gpu_set_has_one_onnx_runtime_and_only_cuda_12():
    versions = pinned(["app", "gpu", "dev", "build"], {"sys_platform": "linux"})
    assert [name for name in versions if name.startswith("onnxruntime")] == ["onnxruntime-gpu"]
    cuda = {name for name in versions if name.startswith("nvidia-")} - {"nvidia-ml-py"}
    assert "nvidia-cublas-cu12" in cuda and all(name.endswith("-cu12") for name in cuda)
