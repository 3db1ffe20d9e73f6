"""A virtual environment: where its parts are, and how to get a working one with pip in it."""

import csv
import importlib.metadata
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .console import CHECKOUT, SetupError
from .steps import Steps

_VENV_ENTRIES = {"bin", "scripts", "include", "lib", "lib64", "share", "wheels", ".gitignore", ".ds_store"}


@dataclass(frozen=True)
class Environment:
    folder: Path = CHECKOUT / ".venv"

    @property
    def scripts(self) -> Path:
        return self.folder / ("Scripts" if sys.platform == "win32" else "bin")

    @property
    def python(self) -> Path:
        return self.program("python")

    def program(self, name: str) -> Path:
        return self.scripts / (f"{name}.exe" if sys.platform == "win32" else name)

    def distributions(self) -> dict[tuple[str, str], Path]:
        """The `.dist-info` folder of each installed package, by its name and version."""
        site = "Lib/site-packages" if sys.platform == "win32" else "lib/python*/site-packages"
        folders = (
            (*path.stem.partition("-"), path) for path in sorted(self.folder.glob(f"{site}/*.dist-info"))
        )
        return {(re.sub(r"[_.]+", "-", name).lower(), version): path for name, _, version, path in folders}

    def packages(self) -> set[str]:
        return {name for name, _ in self.distributions()}

    def has(self, name: str, version: str) -> bool:
        """Whether it is installed with all its files, and none of its scripts starts a Python elsewhere."""
        if (folder := self.distributions().get((name, version))) is None or not (folder / "RECORD").is_file():
            return False
        record = csv.reader((folder / "RECORD").read_text(encoding="utf-8", errors="replace").splitlines())
        files = [folder.parent / row[0] for row in record if row and not row[0].endswith(".pyc")]
        if not (files and all(file.exists() for file in files)):
            return False
        entries = importlib.metadata.Distribution.at(folder).entry_points.select(group="console_scripts")
        scripts = [path.read_bytes() for path in map(self.program, entries.names) if path.exists()]
        return all(
            bytes(self.scripts) in each or not re.search(rb"(bin/|Scripts\\)python", each) for each in scripts
        )

    def forget(self, package: str) -> None:
        """Lets pip, which cannot remove a damaged package, install over it."""
        for (name, _), folder in self.distributions().items():
            if name == package:
                shutil.rmtree(folder)

    def variables(self) -> dict[str, str]:
        """The caller's variables, with this environment's programs first on PATH."""
        return {**os.environ, "PATH": os.pathsep.join([str(self.scripts), *os.get_exec_path()])}

    def is_usable(self) -> bool:
        """Whether it starts, with the minor version of the Python that runs set-up, and finds its packages."""
        return self._runs(
            "import os, sys, sysconfig; assert os.path.isdir(sysconfig.get_path('purelib')); "
            f"assert sys.prefix != sys.base_prefix and sys.version_info[:2] == {sys.version_info[:2]}"
        )

    def prepare(self, steps: Steps) -> None:
        """Keeps a usable environment with its packages, and makes any other anew."""
        if not self.is_usable():
            strange = [path.name for path in self.folder.glob("*") if path.name.lower() not in _VENV_ENTRIES]
            if self.folder.is_file() or (strange and "pyvenv.cfg" not in strange):
                raise SetupError(f"{self.folder} is not a virtual environment. Move it away.")
            command = [sys.executable, "-m", "venv", "--clear", "--without-pip", str(self.folder.resolve())]
            steps.run(f"Making a new {self.folder.name}", command)
        if self._runs("import pip.__main__, pip._internal.cli.main, pip._internal.commands.download"):
            return
        self.forget("pip")
        if importlib.util.find_spec("ensurepip"):
            steps.run("Adding pip", [self.python, "-I", "-m", "ensurepip", "--default-pip"])
        else:
            # Debian ships ensurepip in a package of its own. The system's pip can stand in, without root.
            steps.run(
                "Adding pip",
                [sys.executable, "-m", "pip", "--python", self.python, "install", "--no-user", "pip"],
            )

    def _runs(self, code: str) -> bool:
        try:
            return subprocess.run([self.python, "-Ic", code], capture_output=True).returncode == 0
        except OSError:
            return False
