"""`bootstrap.py bundle`: builds the app for field kits, in an environment that holds nothing else."""

import argparse
import subprocess
from collections.abc import Sequence
from pathlib import Path

from . import hardware, settings, system_needs, system_packages
from .console import CHECKOUT, SetupError, bootstrap_line, say
from .environment import Environment
from .llama_wheels import WheelSource, wheel_in
from .python_packages import PackageInstaller, pinned_version
from .steps import working


def build(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog=bootstrap_line("bundle"), description="Build the app for field kits."
    )
    parser.add_argument("--cuda", action="store_true", help="for NVIDIA GPUs; needs the CUDA 12 toolkit")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="by default, where `talkbooth pack` looks")
    options = parser.parse_args(arguments)
    if options.cuda:
        _require_cuda_12()
    backend = "cuda" if options.cuda else "metal" if hardware.is_apple_silicon() else "cpu"
    took = "an hour or more" if options.cuda else "about 10 minutes on two cores"
    say(f"Building the app ({backend}). The first build downloads its packages and takes {took}.")
    with working() as steps:
        needs = [
            *system_needs.DESKTOP,
            *system_needs.SCRIPTS,
            system_needs.OPENMP,
            system_needs.VENV,
            system_needs.BINUTILS,
        ]
        system_packages.provide(steps, needs)
        installer = PackageInstaller(
            steps, Environment(settings.cache() / "bundling" / f"{backend}-environment")
        )
        installer.prepare()
        installer.install_pins("Python packages", "tools", "app", "gpu" if options.cuda else "cpu", "bundle")
        source = WheelSource(backend, portable=True)
        installer.install("Talkbooth", wheel_in(source.folder) or source.fetch(installer), CHECKOUT)
        say(_freeze(installer, backend, options.out).strip())


def _require_cuda_12() -> None:
    nvcc = hardware.find_nvcc()
    version = subprocess.run([nvcc, "--version"], capture_output=True, text=True).stdout if nvcc else ""
    if "release 12." not in version:
        found = f"{nvcc} is another version" if nvcc else "there is no nvcc"
        raise SetupError(
            f"A CUDA bundle needs the CUDA 12 toolkit, as it carries CUDA 12's libraries, and {found}. "
            "Install it, and point CUDA_HOME at it. No GPU is needed to build."
        )


def _freeze(installer: PackageInstaller, backend: str, out: Path | None) -> str:
    steps, scratch, python = installer.steps, installer.steps.scratch, installer.environment.python
    variables = installer.variables() | {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1"}
    piper = f"piper-tts=={pinned_version('piper-tts', 'app')}"
    command = installer.pip(
        "download", "--no-deps", "--no-binary=piper-tts", "--dest", scratch / "source", piper
    )
    steps.run("Fetching Piper's source", command, variables)
    command = [python, "-m", "PyInstaller", "--noconfirm", "--log-level=WARN"]
    command += [f"--distpath={scratch / 'program'}", f"--workpath={scratch / 'work'}"]
    steps.run("Running PyInstaller", [*command, CHECKOUT / "installer/bundling/talkbooth.spec"], variables)
    command = [python, "-m", "bundling.assemble", scratch, backend, *([out.absolute()] if out else [])]
    variables["PYTHONPATH"] = str(CHECKOUT / "installer")
    return steps.run("Packing the app with its notices", command, variables)
