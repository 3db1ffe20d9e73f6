"""Set-up from start to end: what is still to do, and in which order."""

import sys
from collections.abc import Sequence

from . import estimate, hardware, llama_choice, settings, system_needs, system_packages
from .console import CHECKOUT, bootstrap_line, say
from .environment import Environment
from .llama_wheels import wheel_in
from .python_packages import PackageInstaller, read_pins
from .stamp import Stamp, fingerprint, read_stamp
from .steps import Steps, working
from .system_needs import Need


def is_ready(command: str) -> bool:
    stamp = read_stamp()
    if command == "setup" or stamp.fingerprint != fingerprint() or (command == "test" and not stamp.dev):
        return False
    # Build flags given once stay in force until something else calls for set-up.
    if settings.cmake_args() not in ("", stamp.cmake_args):
        return False
    if stamp.gpu:
        # Asking the driver can take a second, and it does not answer between an update and a restart.
        return hardware.nvidia_smi() is not None
    return not ((cards := hardware.find_cards()) and cards.has_cuda_12)


def set_up(command: str, required: Sequence[Need]) -> None:
    """Does whatever is still to do before the command, which cannot run without these system packages."""
    if system_packages.missing(required) or not is_ready(command):
        with working() as steps:
            if is_ready(command):
                system_packages.provide(steps, required)
            else:
                _install(steps, command, list(required))
    if (stamp := read_stamp()).gpu and stamp.llama_backend == "cpu":
        say("Chat models will run on the CPU: no CUDA build of llama.cpp that works here could be had.")
        say(
            f"To use the GPU, install NVIDIA's CUDA Toolkit so that nvcc runs, then: {bootstrap_line('setup')}"
        )


def _install(steps: Steps, command: str, required: list[Need]) -> None:
    environment, dev = Environment(), command == "test" or read_stamp().dev
    found = hardware.find_cards()
    cards = found if found and found.has_cuda_12 else None
    # NVIDIA's Arm computers have no onnxruntime-gpu wheel, but can still compile llama.cpp for the GPU.
    sets = ["tools", "app", "gpu" if cards and hardware.is_x86_64() else "cpu", *(["dev"] if dev else [])]
    present = environment.packages() if environment.is_usable() else set()
    llama_choice.save_wheel_in_use()
    sources = llama_choice.sources(cards)

    parts = [name for name in sets if name not in ("tools", "cpu") and _is_mostly_missing(name, present)]
    optional = [
        need
        for need in (*system_needs.DESKTOP, *system_needs.SCRIPTS, system_needs.OPENMP)
        if need not in required
    ]
    later: list[Need] = []
    if "pip" not in present:
        required.append(system_needs.VENV)
    if wheel_in(sources[0].folder) is None:
        parts.append("llama")
        (later if sources[0].index else required).append(system_needs.COMPILER)
    if system_packages.missing([*required, *optional]):
        parts.append("system")
    if parts:
        parts += ["models"] if command in ("demo", "test") else []
        estimate.announce(parts, environment.folder if environment.folder.is_dir() else CHECKOUT)
    else:
        say("Checking Talkbooth's set-up. Only missing or changed packages are downloaded.")
    _describe_computer(found)

    system_packages.provide(steps, required, optional, later)
    installer = PackageInstaller(steps, environment)
    installer.prepare()
    installer.install_pins("Python packages", *sets)
    llama_choice.check_engine(installer, "Loading the speech engines", "speech")
    backend = llama_choice.install(installer, sources)
    installer.install("Talkbooth", "--editable", CHECKOUT)
    Stamp(fingerprint(), dev, cards is not None, backend, settings.cmake_args()).write()
    say("Set-up is done.")


def _is_mostly_missing(pin_set: str, present: set[str]) -> bool:
    pins = read_pins(pin_set)
    return sum(name not in present for name, _, _ in pins) > len(pins) / 2


def _describe_computer(cards: hardware.NvidiaCards | None) -> None:
    if sys.platform != "linux":
        say("Set-up is untested on Windows and macOS. If a step fails, docs/setup.md has the way by hand.")
    if cards and cards.has_cuda_12:
        say(f"Found {cards.names}. This path has not been run on a GPU; TALKBOOTH_SETUP_GPU=off avoids it.")
        for obstacle in cards.obstacles:
            say(f"  {obstacle}")
    elif cards:
        say(
            f"Models will run on the CPU: the NVIDIA driver is version {cards.driver}, and CUDA 12 needs "
            f"{hardware.OLDEST_CUDA_12_DRIVER} or newer. Update it, and the next run sets up the GPU."
        )
    elif hardware.nvidia_smi():
        say("Models will run on the CPU: nvidia-smi finds no GPU. Once it does, the next run sets that up.")
