"""Where the bundled app starts. It has no Python to hand, so it also runs its own workers."""

import ctypes.util
import os
import runpy
import sys
from pathlib import Path

OWN_PROGRAMS = ("talkbooth.inference.workers.serve", "talkbooth.desktop.screen")


def _find_library(name: str) -> str | None:
    """In place of ctypes' search, which knows nothing of the bundle and starts a compiler when it fails."""
    own = Path(sys.executable).with_name("_internal").glob(f"lib{name}.so*")
    return next(map(str, own), None)


def main() -> None:
    if sys.platform == "linux":
        ctypes.util.find_library = _find_library
        # The loader has read it by now. Left set, it would give our libraries to a browser that we open.
        os.environ.pop("LD_LIBRARY_PATH", None)
        if before := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
            os.environ["LD_LIBRARY_PATH"] = before
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
    if len(sys.argv) == 4 and sys.argv[1:3] == ["-P", "-m"] and sys.argv[3] in OWN_PROGRAMS:
        runpy.run_module(sys.argv[3], run_name="__main__")
    else:
        from talkbooth.desktop.cli import main as command_line

        command_line()


if __name__ == "__main__":
    main()
