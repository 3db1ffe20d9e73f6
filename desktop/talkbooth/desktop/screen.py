"""Finding out whether a window can be opened. Qt aborts the whole process when it cannot."""

import os
import subprocess
import sys

from talkbooth.desktop.errors import ScreenError


def require_screen() -> None:
    from talkbooth.inference.workers.worker import command_for

    if sys.platform != "linux":
        return
    if not any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")):
        raise ScreenError(
            "There is no screen: neither DISPLAY nor WAYLAND_DISPLAY is set. Sessions need a desktop."
        )
    probe = subprocess.run(command_for(__name__), capture_output=True, text=True, errors="replace")
    if probe.returncode:
        lines = probe.stderr.strip().splitlines() or ["Qt gave no reason."]
        cause = lines[-1] if lines[0].startswith("Traceback") else lines[0]
        raise ScreenError(
            f"There is no screen that a window can open on ({cause}). Check DISPLAY, or run the set-up."
        )


if __name__ == "__main__":
    from PySide6.QtWidgets import QApplication

    QApplication([])
