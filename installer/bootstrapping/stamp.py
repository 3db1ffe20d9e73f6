"""The note that a finished set-up leaves in `.venv`, so that the next run can start at once."""

import hashlib
import json
from dataclasses import asdict, dataclass

from . import hardware
from .console import CHECKOUT
from .environment import Environment

_VENV = Environment()
_PATH = _VENV.folder / "bootstrap.json"


@dataclass(frozen=True)
class Stamp:
    fingerprint: str = ""
    dev: bool = False
    gpu: bool = False
    llama_backend: str = ""
    cmake_args: str = ""

    def write(self) -> None:
        _PATH.write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")


def read_stamp() -> Stamp:
    try:
        return Stamp(**json.loads(_PATH.read_bytes()))
    except (OSError, ValueError, TypeError):
        return Stamp()


def fingerprint() -> str:
    """Changes with the pins, pyproject.toml, the interpreter, the processor, the place and the packages."""
    python = _VENV.python.resolve()
    files = [CHECKOUT / "pyproject.toml", _VENV.folder / "pyvenv.cfg", _VENV.program("talkbooth")]
    files += sorted(CHECKOUT.glob("installer/pins/*.txt"))
    facts = [
        (python, python.stat().st_size) if python.exists() else None,
        hardware.processor(),
        [*_VENV.distributions().values(), *_VENV.folder.glob("wheels/*.whl")],
        [path.read_bytes() for path in files if path.is_file()],
    ]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()
