"""Runs the program that set-up was for, as if the person had started it themselves."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path


def become(command: Sequence[str], env: Mapping[str, str]) -> int:
    """Replaces this process. Windows cannot, so there it waits and returns the exit code."""
    if sys.platform != "win32":
        os.execve(command[0], list(command), env)
    return wait_for(command, env)


def wait_for(command: Sequence[str], env: Mapping[str, str], cwd: Path | None = None) -> int:
    """Returns the exit code as a shell reports it, leaving the program to decide what Ctrl-C means."""
    process = subprocess.Popen(command, env=env, cwd=cwd)
    signal.signal(signal.SIGTERM, lambda number, frame: process.terminate())
    while True:
        try:
            code = process.wait()
        except KeyboardInterrupt:
            # A terminal signals the program too. Another sender may have, so the program gets time to act.
            if sys.platform != "win32" and not (os.isatty(0) or os.isatty(2)):
                reminder = threading.Timer(2, process.send_signal, [signal.SIGINT])
                reminder.daemon = True
                reminder.start()
        else:
            return 128 - code if code < 0 else code
