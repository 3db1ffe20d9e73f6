"""The note that a finished set-up leaves in `.venv`, so that the next run can start at once."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from . import hardware
from .environment import Environment


@dataclass(frozen=True)
class Stamp:
    fingerprint: str
    dev: bool
    gpu: bool
    llama_backend: str
    cmake_args: str


def fingerprint(environment: Environment) -> str:
    """Changes with the pins, pyproject.toml, the interpreter, the processor, the place and the packages."""
    checkout = environment.checkout
    python = environment.python.resolve()
    facts = [
        checkout,
        python,
        python.stat().st_size if python.exists() else None,
        environment.program("talkbooth").exists(),
        hardware.processor(),
        *(distribution.name for distribution in environment.distributions()),
        *(wheel.name for wheel in environment.wheels.glob("*.whl")),
    ]
    digest = hashlib.sha256(ascii(facts).encode())
    files = [checkout / "pyproject.toml", environment.folder / "pyvenv.cfg"]
    for path in [*files, *sorted(checkout.glob("installer/pins/*.txt"))]:
        digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()


def read_stamp(environment: Environment) -> Stamp | None:
    try:
        return Stamp(**json.loads(_path(environment).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def write_stamp(environment: Environment, stamp: Stamp) -> None:
    _path(environment).write_text(json.dumps(asdict(stamp), indent=2) + "\n", encoding="utf-8")


def _path(environment: Environment) -> Path:
    return environment.folder / "bootstrap.json"
