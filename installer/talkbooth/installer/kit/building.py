"""Building the app from the workbench, by running the bootstrap of the checkout that Talkbooth came from."""

import contextlib
import queue
import re
import subprocess
import sys
import threading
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
    command = [sys.executable, str(BOOTSTRAP), "bundle", *["--cuda"] * cuda]
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()
    said = ["Building the app"]
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        reader = threading.Thread(target=lambda: [*map(lines.put, process.stdout or ())], daemon=True)
        reader.start()
        try:
            while reader.is_alive() or not lines.empty():
                with contextlib.suppress(queue.Empty):
                    said.append(lines.get(timeout=POLL_S).rstrip())
                progress(re.sub(r" \[\d+:\d+\]", ":", said[-1].strip()).removesuffix(":"), 0, 0)
        except BaseException:
            with contextlib.suppress(psutil.Error):
                for each in [
                    psutil.Process(process.pid),
                    *psutil.Process(process.pid).children(recursive=True),
                ]:
                    each.terminate()
            reader.join()
            raise
    if process.returncode:
        problem = "\n".join(said).partition("Set-up stopped. ")[2].partition("\nThen run again")[0]
        raise StudyError(f"The app could not be built. {problem or said[-1]}")
