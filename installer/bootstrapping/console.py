"""What set-up says and asks. All of it goes to standard error, which leaves `--json` output clean."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BOOTSTRAP = CHECKOUT / "installer" / "bootstrap.py"


class SetupError(Exception):
    """Set-up cannot go on. The message names the cause and what to do about it."""


def say(text: str = "") -> None:
    print(text, file=sys.stderr, flush=True)


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str) -> bool:
    """Enter alone means yes. The end of input means no."""
    print(f"{question} [Y/n] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    return bool(answer) and answer.strip().lower() in ("", "y", "yes")


def as_typed(command: Sequence[str]) -> str:
    return subprocess.list2cmdline(command) if sys.platform == "win32" else shlex.join(command)


def bootstrap_line(*arguments: str) -> str:
    """The line that runs the bootstrap with these arguments from the caller's working directory."""
    python = Path(sys.executable)
    on_path = shutil.which(python.name)
    name = python.name if on_path and python.samefile(on_path) else str(python)
    script = os.path.relpath(BOOTSTRAP) if BOOTSTRAP.is_relative_to(Path.cwd()) else str(BOOTSTRAP)
    return as_typed([name, script, *arguments])
