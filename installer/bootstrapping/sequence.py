"""Set-up from start to end: what is still to do, and in which order."""

import hashlib
import os
import sys
from dataclasses import dataclass

from . import environment as venv
from . import estimate, hardware, python_packages, system_needs, system_packages
from .console import SetupError, say
from .environment import Environment
from .hardware import Gpu
from .llama_choice import Llama, check_engine, cpu_fallback_notice
from .locks import exclusive
from .settings import Settings
from .stamp import Stamp, fingerprint, read_stamp, write_stamp
from .steps import Steps
from .system_needs import Need


@dataclass(frozen=True)
class Purpose:
    """What the command that follows set-up will need."""

    window: bool = False
    tests: bool = False
    models: bool = False
    recheck: bool = False
    """Go through every step, even if the stamp says that all is done."""


def is_ready(environment: Environment, settings: Settings, purpose: Purpose) -> bool:
    stamp = read_stamp(environment)
    if stamp is None or stamp.fingerprint != fingerprint(environment) or (purpose.tests and not stamp.dev):
        return False
    # Build flags given once stay in force until something else calls for set-up.
    if settings.cmake_args not in ("", stamp.cmake_args):
        return False
    if stamp.gpu:
        # Asking the driver can take a second, and it does not answer between an update and a restart.
        return settings.use_gpu and hardware.nvidia_smi() is not None
    return not _is_usable(hardware.find_gpu() if settings.use_gpu else None)


def set_up(environment: Environment, settings: Settings, purpose: Purpose) -> bool:
    """Does whatever is still to do. Returns whether there was anything."""
    required = _required(purpose) if settings.check_system_packages else []
    worked = False
    if purpose.recheck or not is_ready(environment, settings, purpose) or system_packages.missing(required):
        name = hashlib.sha256(os.fsencode(environment.checkout)).hexdigest()[:12]
        steps = Steps(settings.cache / "set-up" / f"{name}.log")
        _check_writable(settings)
        with exclusive(steps.log.with_suffix(".lock"), "working on this checkout"):
            steps.log.write_bytes(b"")
            if purpose.recheck or not is_ready(environment, settings, purpose):
                _install(steps, environment, settings, purpose)
                worked = True
            else:
                system_packages.provide(steps, required)
    stamp = read_stamp(environment)
    if stamp and stamp.gpu and stamp.llama_backend == "cpu":
        say(cpu_fallback_notice())
    return worked


def _install(steps: Steps, environment: Environment, settings: Settings, purpose: Purpose) -> None:
    before = read_stamp(environment)
    dev = purpose.tests or bool(before and before.dev)
    gpu = hardware.find_gpu() if settings.use_gpu else None
    llama = Llama(environment, settings, gpu if _is_usable(gpu) else None)
    # NVIDIA's Arm computers have no onnxruntime-gpu wheel, but can still compile llama.cpp for the GPU.
    sets = ["app", "gpu" if llama.gpu and hardware.is_x86_64() else "cpu", *(["dev"] if dev else [])]
    is_new = venv.flaw(environment) is not None
    has_wheel = llama.at_hand(llama.sources(llama.backends[0])[0]) is not None

    required = _required(purpose)
    later: list[Need] = []
    if is_new or "pip" not in python_packages.installed(environment):
        required.append(system_needs.VENV)
    if not has_wheel:
        (later if settings.wheel_index else required).append(system_needs.COMPILER)
    optional = [need for need in (*system_needs.DESKTOP, system_needs.OPENMP) if need not in required]
    if not settings.check_system_packages:
        required, optional = [], []

    system = estimate.SYSTEM_FOR_TESTS if purpose.tests else estimate.SYSTEM
    costs = [system] if system_packages.missing([*required, *optional]) else []
    costs += _package_costs(environment, sets, is_new)
    if not has_wheel:
        either = estimate.LLAMA_EITHER if settings.wheel_index else estimate.LLAMA_BUILD
        costs.append(estimate.LLAMA_CUDA if llama.gpu else either)
    if costs:
        estimate.announce([*costs, *([estimate.MODELS] if purpose.models else [])])
    else:
        say("Checking Talkbooth's set-up: about a minute. Only missing or changed packages are downloaded.")
    _describe_computer(gpu, settings)
    estimate.check_space(environment.folder if environment.folder.is_dir() else environment.checkout, costs)

    system_packages.provide(steps, required, optional, later)
    venv.prepare(steps, environment)
    python_packages.install_pins(steps, environment, "Installing Python packages", sets)
    if not (outcome := check_engine(steps, environment, "Loading the speech engines", "speech")).ok:
        raise outcome.error("The speech engines do not load. Delete .venv to install them afresh.")
    backend = llama.install(steps)
    python_packages.install_project(steps, environment)
    stamp = Stamp(fingerprint(environment), dev, llama.gpu is not None, backend, settings.cmake_args)
    write_stamp(environment, stamp)


def _required(purpose: Purpose) -> list[Need]:
    desktop = system_needs.DESKTOP if purpose.window or purpose.tests else ()
    return [*desktop, *(system_needs.TESTS if purpose.tests else ())]


def _is_usable(gpu: Gpu | None) -> bool:
    return gpu is not None and gpu.driver >= hardware.OLDEST_CUDA_12_DRIVER


def _package_costs(environment: Environment, sets: list[str], is_new: bool) -> list[estimate.Cost]:
    """The cost of each set that is mostly not installed yet."""
    installed = set() if is_new else python_packages.installed(environment)
    costs = []
    for name, cost in (("app", estimate.APP), ("gpu", estimate.GPU), ("dev", estimate.DEV)):
        pinned = {package for package, _ in python_packages.read_pins(environment, name)}
        if name in sets and len(pinned - installed) > len(pinned) / 2:
            costs.append(cost)
    return costs


def _describe_computer(gpu: Gpu | None, settings: Settings) -> None:
    if sys.platform != "linux":
        say("Set-up is untested on Windows and macOS. If a step fails, docs/setup.md has the way by hand.")
    if gpu and _is_usable(gpu):
        say(f"Found {gpu.name}. This path has not been run on a GPU; TALKBOOTH_SETUP_GPU=off avoids it.")
        for obstacle in gpu.obstacles:
            say(f"  {obstacle}")
    elif gpu:
        say(
            f"Models will run on the CPU: the NVIDIA driver is version {gpu.driver}, and CUDA 12 needs "
            f"{hardware.OLDEST_CUDA_12_DRIVER} or newer. Update it, and the next run sets up the GPU."
        )
    elif settings.use_gpu and hardware.nvidia_smi():
        say("Models will run on the CPU: nvidia-smi finds no GPU. Once it does, the next run sets that up.")


def _check_writable(settings: Settings) -> None:
    try:
        (settings.cache / "set-up").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(
            f"Cannot write to {settings.cache}: {error.strerror}. Set TALKBOOTH_SETUP_CACHE to a folder."
        ) from error
