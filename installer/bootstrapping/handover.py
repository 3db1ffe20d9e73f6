"""Runs the program that set-up was for, as if the person had started it themselves."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import FrameType


def become(command: Sequence[str], env: Mapping[str, str]) -> int:
    """Replaces this process. Windows cannot, so there it waits and returns the exit code."""
    if sys.platform != "win32":
        os.execve(command[0], list(command), env)
    return wait_for(command, env)


def wait_for(command: Sequence[str], env: Mapping[str, str], cwd: Path | None = None) -> int:
    """Returns the exit code as a shell reports it, leaving the program to decide what Ctrl-C means."""
    process = subprocess.Popen(command, env=env, cwd=cwd)

    def pass_on(number: int, frame: FrameType | None) -> None:
        process.send_signal(number)

    def interrupt(number: int, frame: FrameType | None) -> None:
        # A terminal signals the program too. Another sender may have, so the program gets time to act on
        # that before it is told again.
        if not _in_foreground():
            reminder = threading.Timer(2, process.send_signal, [number])
            reminder.daemon = True
            reminder.start()

    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, pass_on)
    code = process.wait()
    return 128 - code if code < 0 else code


def _in_foreground() -> bool:
    if sys.platform == "win32":
        return True
    try:
        with Path("/dev/tty").open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
