"""Installs missing system packages: with apt as root, with sudo after asking, or by naming the line."""

import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence

from . import settings, system_needs
from .console import SetupError, can_ask, confirm, say
from .steps import Steps
from .system_needs import MANAGERS, Need

_INSTALL = {
    "apt-get": "{sudo}apt-get update; {sudo}apt-get install --no-install-recommends",
    "dnf": "{sudo}dnf install",
    "pacman": "{sudo}pacman -S --needed",
    "zypper": "{sudo}zypper install",
}


def missing(needs: Sequence[Need]) -> list[Need]:
    """On Windows and macOS the Python packages bring their own libraries, so nothing is missing."""
    checked = settings.is_on("SYSTEM") and sys.platform == "linux"
    return [need for need in needs if checked and not need.present()]


def provide(
    steps: Steps, required: Sequence[Need], optional: Sequence[Need] = (), later: Sequence[Need] = ()
) -> None:
    """Installs what is missing. Only a required need that stays missing is an error.

    What may be needed `later` is not installed, but joins the line to run, so that one line is enough.
    """
    wanted = missing([*required, *optional])
    if not wanted:
        return
    obstacle = _install(steps, wanted)
    if not (wanted := missing(wanted)):
        return
    names = ", ".join(need.what for need in wanted[:4])
    names += f" and {len(wanted) - 4} more" if len(wanted) > 4 else ""
    advice = f"This computer lacks {names}.\n{obstacle}\n{_line_to_run([*wanted, *missing(later)])}"
    if missing(required):
        raise SetupError(advice)
    say(f"{advice}\nGoing on without them. The window and the microphone may not work until then.")


def provide_compiler(steps: Steps) -> None:
    provide(steps, [system_needs.COMPILER])
    if not settings.is_on("SYSTEM"):
        return
    advice = "llama.cpp must be compiled. To get a compiler, run:\n  "
    # macOS has stand-ins named cc and c++ even when the tools are not installed.
    if sys.platform == "darwin" and subprocess.run(["xcode-select", "-p"], capture_output=True).returncode:
        raise SetupError(f"{advice}xcode-select --install")
    studio = os.path.expandvars(r"%ProgramFiles(x86)%\Microsoft Visual Studio\Installer\vswhere.exe")
    if sys.platform == "win32" and not any(map(shutil.which, ("cl", "g++", studio))):
        raise SetupError(
            f"{advice}winget install Microsoft.VisualStudio.2022.BuildTools --override "
            '"--passive --add Microsoft.VisualStudio.Workload.VCTools --includeRecommended"'
        )


def _manager() -> str | None:
    return next(filter(shutil.which, MANAGERS), None)


def _is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def _packages(needs: Sequence[Need], manager: str) -> list[str]:
    return sorted({name for need in needs for name in need.packages[MANAGERS.index(manager)].split()})


def _line_to_run(needs: Sequence[Need]) -> str:
    manager = _manager()
    sudo = "" if _is_root() else "sudo "
    return "\n".join(
        f"  {_INSTALL[each].format(sudo=sudo)} {' '.join(_packages(needs, each))}"
        for each in ([manager] if manager else MANAGERS)
    )


def _install(steps: Steps, needs: Sequence[Need]) -> str:
    """Tries to install them, and returns the words that introduce the line to run if any stay missing."""
    manager = _manager()
    if manager is None:
        return "Install them with this system's package manager. On other systems the line would be one of:"
    if manager != "apt-get":
        return "To install them, run:"
    packages = _packages(needs, manager)
    apt = ["apt-get", "-o", "DPkg::Lock::Timeout=300", "-o", "Acquire::Retries=2"]
    if not _is_root():
        if not (shutil.which("sudo") and can_ask()):
            return "Installing them needs root. Run this, or ask an administrator to:"
        say(f"These system packages are missing: {' '.join(packages)}")
        if not confirm("Install them with sudo apt-get?"):
            return "To install them yourself, run:"
        if subprocess.run(["sudo", "-v"], check=False).returncode:
            return "sudo refused. Ask an administrator to run:"
        apt = ["sudo", "env", "DEBIAN_FRONTEND=noninteractive", *apt]
    env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    # One dead third-party source fails the update, yet the lists that matter are fetched.
    with contextlib.suppress(SetupError):
        steps.run("Updating apt's package lists", [*apt, "update"], env)
    try:
        steps.run(
            "Installing system packages",
            [*apt, "install", "--yes", "--no-install-recommends", *packages],
            env,
        )
    except SetupError as error:
        return f"{error}\nOnce that is fixed, run:"
    return "apt-get installed these packages, but they are still not found. Check PATH, CC and CXX:"
