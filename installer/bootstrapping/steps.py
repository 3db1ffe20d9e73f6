"""Runs one program of set-up: its output goes to a log, and the person sees a line of progress."""

import queue
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .console import SetupError, as_typed, say

PROGRESS_EVERY_S = 20.0
"""How often a long step reports when there is no terminal to redraw."""


@dataclass(frozen=True)
class Outcome:
    code: int
    output: str
    timed_out: bool
    log: Path

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out

    def error(self, problem: str) -> SetupError:
        last_lines = [f"    {line[:200]}" for line in self.output.splitlines() if line.strip()][-10:]
        return SetupError("\n".join([problem, *last_lines, f"The full log is {self.log}"]))


@dataclass(frozen=True)
class Steps:
    log: Path

    def run(
        self,
        label: str,
        command: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        describe: Callable[[str], str | None] = lambda line: None,
        limit_s: Callable[[str], float] | None = None,
    ) -> Outcome:
        """`describe` turns a line of output into a status, and `limit_s` a status into a time limit."""
        progress = _Progress(label)
        lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        output: list[str] = []
        timed_out = False
        with self.log.open("a", encoding="utf-8", buffering=1) as log:
            log.write(f"\n$ {as_typed(command)}\n")
            process = subprocess.Popen(
                command,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
            reader = threading.Thread(target=_read, args=(process, lines), daemon=True)
            reader.start()
            try:
                while (line := _next(lines)) is not None:
                    log.write(line)
                    output.append(line)
                    progress.show(describe(line.strip()))
                    if limit_s and progress.elapsed_s > limit_s(progress.status):
                        timed_out = True
                        process.kill()
                        break
                process.wait()
            except BaseException:
                progress.end("stopped")
                _stop(process)
                raise
            reader.join(timeout=1)
        outcome = Outcome(process.returncode, "".join(output), timed_out, self.log)
        progress.end("done" if outcome.ok else "too slow" if timed_out else "did not work")
        return outcome


def _read(process: subprocess.Popen[str], lines: queue.SimpleQueue[str | None]) -> None:
    assert process.stdout is not None
    with process.stdout:
        for line in process.stdout:
            lines.put(line)
    lines.put(None)


def _next(lines: queue.SimpleQueue[str | None]) -> str | None:
    """The next line, an empty string while the program is silent, or None once it has finished."""
    try:
        return lines.get(timeout=0.25)
    except queue.Empty:
        return ""


def _stop(process: subprocess.Popen[str]) -> None:
    try:
        # Ctrl-C has reached the program too, and pip uses the time to put back what it was replacing.
        process.wait(timeout=2)
    except subprocess.TimeoutExpired:
        process.terminate()
        process.wait()


class _Progress:
    def __init__(self, label: str) -> None:
        self.label = label
        self.status = ""
        self.started = self.shown = time.perf_counter()
        self.redraws = sys.stderr.isatty()
        self._write("")

    @property
    def elapsed_s(self) -> float:
        return time.perf_counter() - self.started

    def show(self, status: str | None) -> None:
        self.status = status or self.status
        if time.perf_counter() - self.shown >= (0.2 if self.redraws else PROGRESS_EVERY_S):
            self.shown = time.perf_counter()
            self._write(self.status)

    def end(self, verdict: str) -> None:
        if self.redraws or verdict != "done" or self.elapsed_s >= PROGRESS_EVERY_S:
            self._write(verdict)
        if self.redraws:
            say()

    def _write(self, status: str) -> None:
        minutes, seconds = divmod(int(self.elapsed_s), 60)
        text = f"  {self.label}" + (f" [{minutes}:{seconds:02}] {status}" if status or seconds else "")
        if self.redraws:
            width = shutil.get_terminal_size().columns - 1
            print("\r" + text[:width].ljust(width), end="", file=sys.stderr, flush=True)
        else:
            say(text)
