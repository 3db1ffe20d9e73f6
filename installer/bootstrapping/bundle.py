"""`bootstrap.py bundle`: builds the app for field kits, in an environment that holds nothing else."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import environment as venv
from . import hardware, llama_wheels, python_packages, system_needs, system_packages
from .console import SetupError, bootstrap_line, say
from .environment import Environment
from .llama_wheels import Source
from .locks import exclusive
from .python_packages import pip, pip_variables
from .settings import Settings
from .steps import Steps


def build(checkout: Path, settings: Settings, arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog=bootstrap_line("bundle"), description="Build the app for field kits."
    )
    parser.add_argument("--cuda", action="store_true", help="for NVIDIA GPUs; needs the CUDA 12 toolkit")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="by default, where `talkbooth pack` looks")
    options = parser.parse_args(arguments)
    if options.cuda:
        _require_cuda_12()
    metal = sys.platform == "darwin" and not hardware.is_x86_64()
    backend = "cuda" if options.cuda else "metal" if metal else "cpu"
    place = settings.cache / "bundling"
    place.mkdir(parents=True, exist_ok=True)
    environment, steps = Environment(checkout, place / f"{backend}-environment"), Steps(place / "build.log")
    took = "an hour or more" if options.cuda else "about 10 minutes on two cores"
    say(f"Building the app ({backend}). The first build downloads its packages and takes {took}.")
    with exclusive(place / "lock", "building the app"), tempfile.TemporaryDirectory(dir=place) as scratch:
        steps.log.write_bytes(b"")
        if settings.check_system_packages:
            needs = [*system_needs.DESKTOP, system_needs.OPENMP, system_needs.VENV, system_needs.BINUTILS]
            system_packages.provide(steps, needs)
        _install(steps, environment, settings, backend)
        _freeze(steps, environment, Path(scratch))
        command = [str(environment.python), "-m", "bundling.assemble", scratch, backend]
        command += [str(options.out.absolute())] if options.out else []
        variables = pip_variables(environment) | {"PYTHONPATH": str(checkout / "installer")}
        if not (outcome := steps.run("Packing the app with its notices", command, env=variables)).ok:
            raise outcome.error("The bundle could not be written:")
    say(outcome.output.strip())


def _require_cuda_12() -> None:
    nvcc = hardware.find_nvcc()
    version = subprocess.run([nvcc, "--version"], capture_output=True, text=True).stdout if nvcc else ""
    if "release 12." not in version:
        found = f"{nvcc} is another version" if nvcc else "there is no nvcc"
        raise SetupError(
            f"A CUDA bundle needs the CUDA 12 toolkit, as it carries CUDA 12's libraries, and {found}. "
            "Install it, and point CUDA_HOME at it. No GPU is needed to build."
        )


def _install(steps: Steps, environment: Environment, settings: Settings, backend: str) -> None:
    venv.prepare(steps, environment)
    sets = ["app", "gpu" if backend == "cuda" else "cpu", "bundle"]
    python_packages.install_pins(steps, environment, "Installing Python packages", sets)
    version = dict(python_packages.read_pins(environment, "llama"))["llama-cpp-python"]
    source = Source(version, backend, cmake_args=settings.cmake_args, portable=True)
    wheel = llama_wheels.wheel_in(llama_wheels.cache_folder(settings.cache, source))
    if wheel is None:
        if settings.check_system_packages:
            system_packages.provide_compiler(steps)
        wheel = llama_wheels.build(steps, environment, settings.cache, source)
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--force-reinstall"]
    command = pip(environment, "install", *options, str(wheel), str(environment.checkout))
    if not (outcome := steps.run("Installing Talkbooth", command, env=pip_variables(environment))).ok:
        raise outcome.error(python_packages.diagnose(outcome))


def _freeze(steps: Steps, environment: Environment, scratch: Path) -> None:
    variables = pip_variables(environment) | {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1"}
    piper = f"piper-tts=={dict(python_packages.read_pins(environment, 'app'))['piper-tts']}"
    command = pip(
        environment, "download", "--no-deps", "--no-binary=piper-tts", f"--dest={scratch / 'source'}"
    )
    if not (outcome := steps.run("Fetching Piper's source", [*command, piper], env=variables)).ok:
        raise outcome.error(python_packages.diagnose(outcome))
    command = [str(environment.python), "-m", "PyInstaller", "--noconfirm", "--log-level=WARN"]
    command += [f"--distpath={scratch / 'program'}", f"--workpath={scratch / 'work'}"]
    recipe = environment.checkout / "installer" / "bundling" / "talkbooth.spec"
    if not (outcome := steps.run("Running PyInstaller", [*command, str(recipe)], env=variables)).ok:
        raise outcome.error("PyInstaller failed:")
