"""Compiles installer/pins/ from pyproject.toml: `.venv/bin/python installer/refresh_pins.py`.

Versions already pinned are kept where they still fit. Arguments go to `uv pip compile`, so `--upgrade` and
`--upgrade-package NAME` move them.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path

PINS = Path(__file__).resolve().parent / "pins"
HEADER = "# Written by installer/refresh_pins.py. Change pyproject.toml or that script, then run it again.\n"

# One CUDA 12 set serves all three engines. CTranslate2 needs cuBLAS 12, and 1.26 is a CUDA 12 build of
# ONNX Runtime, whose later releases need CUDA 13. cuBLAS 12.9.3 has no Windows wheel.
GPU = ["onnxruntime-gpu[cuda,cudnn]==1.26.0", "nvidia-cublas-cu12<12.9.3", "nvidia-cuda-runtime-cu12"]
LLAMA_BUILD_TOOLS = ["scikit-build-core", "cmake", "ninja"]

# Set-up compiles nothing but llama.cpp, so every other pin needs a wheel for each of these.
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
PLATFORMS = {
    "x86_64-manylinux_2_34": ("cpu", "gpu"),
    "aarch64-manylinux_2_39": ("cpu",),
    "x86_64-pc-windows-msvc": ("cpu", "gpu"),
    "aarch64-apple-darwin": ("cpu",),
}
OLDEST_MACOS = "14.0"


def resolve(
    requirements: Sequence[str],
    *,
    within: Sequence[str] = (),
    prefer: Sequence[str] = (),
    options: Sequence[str] = (),
) -> list[str]:
    """Returns one pin a line, with markers, for every platform and every Python from 3.11 on."""
    with tempfile.TemporaryDirectory() as scratch:
        wanted, limits, result = (Path(scratch, name) for name in ("wanted.in", "limits.txt", "result.txt"))
        for path, lines in ((wanted, requirements), (limits, within), (result, prefer)):
            path.write_text("\n".join(lines), encoding="utf-8")
        command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--system-certs", "--universal"]
        command += ["--python-version=3.11", "--no-header", "--no-annotate", *options, str(wanted)]
        command += [f"--output-file={result}", *([f"--constraints={limits}"] if within else [])]
        if subprocess.run(command, check=False).returncode:
            sys.exit("uv could not resolve the requirements. The pins are unchanged.")
        return result.read_text(encoding="utf-8").splitlines()


def check_wheels(sets: dict[str, list[str]]) -> None:
    for (platform, runtimes), python in itertools.product(PLATFORMS.items(), PYTHONS):
        pins = [pin for name in ("tools", "app", "dev", "build", "bundle", *runtimes) for pin in sets[name]]
        with tempfile.TemporaryDirectory() as nowhere:
            command = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--system-certs", "--dry-run"]
            command += ["--no-deps", "--only-binary=:all:", f"--target={nowhere}"]
            command += [f"--python-platform={platform}", f"--python-version={python}", *pins]
            variables = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
            if subprocess.run(command, env=variables, check=False).returncode:
                sys.exit(f"A pin has no wheel for Python {python} on {platform}. The pins are unchanged.")


def main(options: Sequence[str]) -> None:
    project = tomllib.loads((PINS.parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
    app = project["project"]["dependencies"] + project["build-system"]["requires"]
    extras = {"dev": project["dependency-groups"]["dev"], "gpu": GPU, "build": LLAMA_BUILD_TOOLS}
    extras |= {"bundle": ["pyinstaller"], "tools": ["pip", "uv"]}
    current = [line for path in PINS.glob("*.txt") for line in path.read_text(encoding="utf-8").splitlines()]

    # The sets are installed side by side, so one resolution of them all fixes every version.
    together = app + [requirement for extra in extras.values() for requirement in extra]
    versions = resolve(together, prefer=current, options=options)
    base = resolve(app, within=versions)
    sets = {
        name: [pin for pin in resolve(app + extra, within=versions) if pin not in base]
        for name, extra in extras.items()
    }
    sets["dev"] = [pin for pin in sets["dev"] if pin not in sets["tools"]]
    sets["cpu"] = [pin for pin in base if pin.startswith("onnxruntime==")]
    sets["llama"] = [pin for pin in base if pin.startswith("llama-cpp-python==")]
    sets["app"] = [pin for pin in base if pin not in sets["cpu"] + sets["llama"]]
    check_wheels(sets)
    for name, pins in sets.items():
        (PINS / f"{name}.txt").write_text(HEADER + "\n".join(pins) + "\n", encoding="utf-8", newline="\n")
        print(f"{name}.txt: {len(pins)} pins")


if __name__ == "__main__":
    main(sys.argv[1:])
