"""Installs the pinned Python packages: pip fetches them, and uv installs them.

Only pip uses the network, because it obeys the index, proxy and certificate settings that the person already
has. The pins are complete, so nothing is resolved, which also keeps onnxruntime away from onnxruntime-gpu.
"""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .console import CHECKOUT
from .environment import Environment
from .steps import Steps

PINS = CHECKOUT / "installer" / "pins"
_ONNX_RUNTIMES = {"onnxruntime", "onnxruntime-gpu"}


def read_pins(*sets: str) -> list[tuple[str, str, str]]:
    """The name, version and platform marker of each pin."""
    text = "\n".join((PINS / f"{name}.txt").read_text(encoding="utf-8") for name in sets)
    return re.findall(r"^([\w.-]+)==([^\s;]+)(.*)", text, re.MULTILINE)


def pinned_version(package: str, pin_set: str) -> str:
    return next(version for name, version, _ in read_pins(pin_set) if name == package)


@dataclass(frozen=True)
class PackageInstaller:
    steps: Steps
    environment: Environment

    def pip(self, *arguments: str | Path) -> list[str | Path]:
        return [self.environment.python, "-m", "pip", "--disable-pip-version-check", "--no-input", *arguments]

    def variables(self) -> dict[str, str]:
        """Keeps where packages come from, and drops what would send them elsewhere or hide the progress."""
        dropped = ("PYTHONPATH", "PYTHONHOME", "PIP_TARGET", "PIP_PREFIX", "UV_")
        kept = {
            key: value for key, value in self.environment.variables().items() if not key.startswith(dropped)
        }
        kept |= {"PIP_USER": "0", "PIP_QUIET": "0", "PIP_REQUIRE_HASHES": "0", "PYTHONIOENCODING": "utf-8"}
        return kept | {"PYTHONSAFEPATH": "1", "PYTHONUNBUFFERED": "1"}

    def prepare(self) -> None:
        """Leaves an environment that has uv, and whose scripts will work wherever the checkout is moved."""
        self.environment.prepare(self.steps)
        if not self.environment.has("uv", version := pinned_version("uv", "tools")):
            self.environment.forget("uv")
            self.steps.run(
                "Adding uv", self.pip("install", "--only-binary=uv", f"uv=={version}"), self.variables()
            )
        options = ["--allow-existing", "--relocatable", "--no-project"]
        self._uv(f"Preparing {self.environment.folder.name}", "venv", *options, self.environment.folder)

    def install_pins(self, label: str, *sets: str) -> None:
        """Brings these sets to their pinned versions. It needs no network when they are there already."""
        pins = read_pins(*sets)
        names = {name for name, _, _ in pins}
        # The two share one folder, so removing one damages the other, which is then installed again.
        if names & _ONNX_RUNTIMES:
            for rival in (_ONNX_RUNTIMES - names) & self.environment.packages():
                self._uv(f"Removing {rival}", "pip", "uninstall", rival)
        if lines := [
            f"{name}=={at}{marker}" for name, at, marker in pins if not self.environment.has(name, at)
        ]:
            wheels = Path(tempfile.mkdtemp(dir=self.steps.scratch))
            (wanted := wheels / "wanted.txt").write_text("\n".join(lines), encoding="utf-8")
            fetch = self.pip("download", "--no-deps", "--only-binary=:all:", "--dest", wheels, "-r", wanted)
            self.steps.run(f"Downloading {label}", fetch, self.variables())
            self.install(label, "--compile-bytecode", "--find-links", wheels.as_uri(), "-r", wanted.as_uri())

    def install(self, label: str, *what: str | Path) -> None:
        """From files on this computer. A project is built with the pinned build backend."""
        options = ["--no-deps", "--no-index", "--no-build-isolation", "--reinstall"]
        self._uv(f"Installing {label}", "pip", "install", *options, *what)

    def _uv(self, label: str, *arguments: str | Path) -> None:
        options = ["--offline", "--no-config", f"--cache-dir={self.steps.scratch / 'uv'}"]
        command = [self.environment.program("uv"), *arguments, *options, "--python", self.environment.python]
        self.steps.run(label, command, self.variables())
