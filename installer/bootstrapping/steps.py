"""Runs one program of set-up: its output goes to a log, and the person sees its progress."""

import contextlib
import math
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import settings
from .console import SetupError, as_typed, say

PROGRESS_EVERY_S = 20.0
# Ninja's count of files, and what pip and apt say of each package.
_PROGRESS = re.compile(r"^ *(\[\d+/\d+\]|(?:Downloading|Unpacking|Setting up) \S+)", re.MULTILINE)


@dataclass(frozen=True)
class Steps:
    log: Path
    scratch: Path

    def run(
        self,
        label: str,
        command: Sequence[str | Path],
        env: Mapping[str, str] | None = None,
        limit_s: Callable[[str], float] = lambda output: math.inf,
    ) -> str:
        """Returns the program's output, or raises SetupError. The time limit may depend on the output so far."""
        say(f"  {label}")
        words, output = [str(word) for word in command], ""
        with (
            self.log.open("ab", buffering=0) as log,
            self.log.open(encoding="utf-8", errors="replace") as tail,
        ):
            log.write(f"\n$ {as_typed(words)}\n".encode(errors="replace"))
            tail.read()
            started = shown = time.perf_counter()
            process = subprocess.Popen(words, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            try:
                while process.poll() is None and (now := time.perf_counter()) - started < limit_s(output):
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(timeout=0.25)
                    output += tail.read()
                    if now - shown >= PROGRESS_EVERY_S:
                        shown, (minutes, seconds) = now, divmod(int(now - started), 60)
                        say(f"  {label} [{minutes}:{seconds:02}] {''.join(_PROGRESS.findall(output)[-1:])}")
                verdict = "took too long" if process.poll() is None else "did not work"
            finally:
                process.terminate()
                process.wait()
            output += tail.read()
        if process.returncode:
            raise SetupError(f"{label} {verdict}:\n{_excerpt(output)}\nThe full log is {self.log}")
        return output


def _excerpt(output: str) -> str:
    """The last lines, and the first error, which a compiler prints long before it stops."""
    lines = [f"    {line[:200]}" for line in output.splitlines() if line.strip()]
    errors = [line for line in lines[:-10] if re.search(r"\berror:|CMake Error", line)]
    return "\n".join([*errors[:1], *lines[-10:]])


@contextlib.contextmanager
def working() -> Iterator[Steps]:
    """Waits for any other set-up that shares the cache, then starts a new log and an empty scratch folder."""
    folder = settings.cache() / "set-up"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / "lock").open("ab")
    except OSError as error:
        raise SetupError(f"Cannot write to {folder}: {error.strerror}. Set TALKBOOTH_SETUP_CACHE.") from error
    with lock:
        if not _take(lock.fileno()):
            say("Waiting for another set-up to finish")
            while not _take(lock.fileno()):
                time.sleep(0.25)
        steps = Steps(folder / "set-up.log", folder / "scratch")
        steps.log.write_bytes(b"")
        shutil.rmtree(steps.scratch, ignore_errors=True)
        steps.scratch.mkdir(exist_ok=True)
        try:
            yield steps
        finally:
            shutil.rmtree(steps.scratch, ignore_errors=True)


def _take(descriptor: int) -> bool:
    """A lock that ends with its process, however that ends."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Some network file systems have no locks. One set-up at a time still works there.
        return not isinstance(error, BlockingIOError | PermissionError)
    return True
