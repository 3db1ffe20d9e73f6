"""The checkout's `.venv`: makes it, adopts one that is there, and mends one that is broken or was moved."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .console import SetupError, say
from .steps import Steps

_VENV_ENTRIES = {"bin", "scripts", "include", "lib", "lib64", "share", "wheels", ".gitignore", ".ds_store"}

# The two ways in which pip and uv start a script: a plain first line, or through sh for an awkward path.
_LAUNCHER = re.compile(
    rb"#!/bin/sh\n'''exec' (['\"]?)(?P<wrapped>/.+)/bin/python[\d.]*\1 \"\$0\" \"\$@\"\n' '''\n"
    rb"|#!(?P<plain>/.+)/bin/python[\d.]*\n"
)


@dataclass(frozen=True)
class Environment:
    checkout: Path
    elsewhere: Path | None = None
    """For an environment other than the checkout's own."""

    @property
    def folder(self) -> Path:
        return self.elsewhere or self.checkout / ".venv"

    @property
    def scripts(self) -> Path:
        return self.folder / ("Scripts" if sys.platform == "win32" else "bin")

    @property
    def python(self) -> Path:
        return self.program("python")

    @property
    def wheels(self) -> Path:
        """Holds the llama.cpp wheel in use, for `--find-links`."""
        return self.folder / "wheels"

    def program(self, name: str) -> Path:
        return self.scripts / (f"{name}.exe" if sys.platform == "win32" else name)

    def distributions(self) -> list[Path]:
        """The `.dist-info` folder of each installed package."""
        site = "Lib/site-packages" if sys.platform == "win32" else "lib/python*/site-packages"
        return sorted(self.folder.glob(f"{site}/*.dist-info"))

    def variables(self) -> dict[str, str]:
        """The caller's variables, with this environment's programs first on PATH."""
        return {**os.environ, "PATH": os.pathsep.join([str(self.scripts), *os.get_exec_path()])}


def flaw(environment: Environment) -> str | None:
    """Why the environment must be made anew, or None if it can be kept."""
    if not (environment.folder / "pyvenv.cfg").is_file():
        return "was never finished"
    ask = [str(environment.python), "-I", "-c", "import sys; print(*sys.version_info[:2], sep='.')"]
    try:
        version = subprocess.run(ask, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return "has lost its Python"
    if version != f"3.{sys.version_info.minor}":
        return f"was made with Python {version}"
    if sys.platform == "win32":
        # Windows launchers are programs with the path inside them, which cannot be rewritten.
        launcher = environment.program("pip")
        if launcher.exists() and str(environment.scripts).encode() not in launcher.read_bytes():
            return "was moved"
    elif not (environment.folder / f"lib/python{version}").is_dir():
        return "was made with another Python"
    return None


def prepare(steps: Steps, environment: Environment) -> None:
    """Leaves a working environment that has pip, keeping the packages of a usable one."""
    if reason := flaw(environment):
        _empty(environment.folder, reason)
        command = [sys.executable, "-m", "venv", "--without-pip", str(environment.folder.resolve())]
        if not (outcome := steps.run(f"Making {environment.folder.name}", command)).ok:
            raise outcome.error(f"Python could not make a virtual environment in {environment.folder}:")
    elif _follow_move(environment):
        say("  Pointed .venv at the checkout's new place")
    if not _has_pip(environment):
        _seed_pip(steps, environment)


def _has_pip(environment: Environment) -> bool:
    command = [str(environment.python), "-I", "-m", "pip", "--version"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def _empty(folder: Path, reason: str) -> None:
    if folder.is_file():
        raise SetupError(f"{folder} is a file, where the environment should go. Move it away.")
    entries = list(folder.iterdir()) if folder.exists() else []
    if not entries:
        return
    strange = sorted(entry.name for entry in entries if entry.name.lower() not in _VENV_ENTRIES)
    if strange and not (folder / "pyvenv.cfg").is_file():
        raise SetupError(f"{folder} is not a virtual environment: it holds {strange[0]}. Move it away.")
    say(f"  .venv {reason}, so it is made anew")
    # The folder itself stays, as it may be a link or a mount. pyvenv.cfg goes last, so that a folder left
    # half emptied is still known for what it is. The llama.cpp wheel suits any Python.
    for entry in sorted(entries, key=lambda entry: entry.name == "pyvenv.cfg"):
        if entry.is_symlink() or not entry.is_dir():
            entry.unlink()
        elif entry.name != "wheels":
            shutil.rmtree(entry)


def _follow_move(environment: Environment) -> bool:
    """Rewrites the scripts that name the folder where the environment used to be. True if there were any."""
    start = f"#!/bin/sh\n'''exec' {shlex.quote(str(environment.python))} \"$0\" \"$@\"\n' '''\n"
    old_folders = set()
    for script in environment.scripts.iterdir():
        if script.is_symlink() or not script.is_file():
            continue
        with script.open("rb") as file:
            launcher = _LAUNCHER.match(file.read(4096))
        if launcher is None:
            continue
        old = launcher["wrapped"] or launcher["plain"]
        if Path(os.fsdecode(old)).resolve() != environment.folder.resolve():
            old_folders.add(old)
            script.write_bytes(os.fsencode(start) + script.read_bytes()[launcher.end() :])
    for old in old_folders:
        for script in environment.scripts.glob("activate*"):
            script.write_bytes(script.read_bytes().replace(old, os.fsencode(environment.folder)))
    return bool(old_folders)


def _seed_pip(steps: Steps, environment: Environment) -> None:
    for remnant in environment.distributions():
        if remnant.name.startswith("pip-"):
            shutil.rmtree(remnant)
    python = str(environment.python)
    outcome = steps.run("Adding pip", [python, "-I", "-m", "ensurepip", "--default-pip"])
    if not outcome.ok and importlib.util.find_spec("pip"):
        # Debian ships ensurepip in a package of its own. The system's pip can stand in, without root.
        command = [sys.executable, "-m", "pip", "--python", python, "install", "--no-user", "pip"]
        outcome = steps.run("Adding pip with the system's own", command)
    if not outcome.ok:
        raise outcome.error(
            "This Python cannot put pip into a virtual environment. "
            f"On Debian and Ubuntu, install python3.{sys.version_info.minor}-venv."
        )
