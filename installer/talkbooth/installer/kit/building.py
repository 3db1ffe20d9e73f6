"""Building the app from the workbench, by running the bootstrap of the checkout that Talkbooth came from."""

import contextlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from talkbooth.resources.progress import Progress
from talkbooth.study.base.errors import StudyError

BOOTSTRAP = Path(__file__).resolve().parents[3] / "bootstrap.py"
POLL_S = 0.2


def build_bundle(progress: Progress, *, cuda: bool) -> None:
    if not BOOTSTRAP.is_file():
        raise StudyError(
            "Only a checkout of Talkbooth can build the app. Choose one that was built elsewhere."
        )
    command = [sys.executable, str(BOOTSTRAP), "bundle", *(["--cuda"] if cuda else [])]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        with (log := Path(scratch, "log")).open("wb") as file:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
        try:
            while process.returncode is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_S)
                said = log.read_text(errors="replace").strip() or "Building the app"
                progress(re.sub(r" \[\d+:\d+\]", ":", said.splitlines()[-1].strip()).removesuffix(":"), 0, 0)
        except BaseException:
            with contextlib.suppress(psutil.Error):
                for each in [parent := psutil.Process(process.pid), *parent.children(recursive=True)]:
                    each.terminate()
            process.wait()
            raise
    if process.returncode:
        # The bootstrap's last paragraph gives the cause, and then the command to type.
        problem, *_ = said.split("\n\n")[-1].rsplit("\n", 1)
        raise StudyError(f"The app could not be built. {problem}")
