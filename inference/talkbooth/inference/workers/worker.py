"""The app's end of a worker process."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.workers.serve import READY
from talkbooth.resources import errors
from talkbooth.resources.errors import Cause

E = TypeVar("E")
P = ParamSpec("P")
R = TypeVar("R")

LOAD_TIMEOUT_S = 900.0
EXIT_S = 1.0
MOST_LOG_BYTES = 30_000

OFFLINE = {
    # onnxruntime sends telemetry from its import alone unless this is set first.
    "ORT_DISABLE_TELEMETRY": "1",
    # faster-whisper asks the hub for a missing tokenizer, whatever local_files_only says.
    "HF_HUB_OFFLINE": "1",
}
ENVIRONMENT = OFFLINE | {
    # ggml starts a debugger when it aborts, which stalls the exit.
    "GGML_NO_BACKTRACE": "1",
    # The engines bring their own threads; numpy's would only spin beside them.
    "OPENBLAS_NUM_THREADS": "1",
    # By default an OpenMP thread spins for a long time at every barrier. Once another program takes a core, it
    # spins in the way of the thread that it waits for, and decoding gets tens of times slower.
    "GOMP_SPINCOUNT": "500",
    # Otherwise each layer of Whisper takes its buffers anew from the system, a small page at a time, and that
    # is a quarter of a transcription's time.
    "CT2_CPU_ALLOCATOR_CACHE_MB": "256",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "TOKENIZERS_PARALLELISM": "false",
}


def command_for(module: str) -> list[str]:
    """Runs one of Talkbooth's modules as a program. The bundled app understands this line too."""
    # -P keeps the user's folder off the path, where a file could shadow a library.
    return [sys.executable, "-P", "-m", module]


@dataclass(frozen=True)
class Program:
    command: Sequence[str]
    environment: Mapping[str, str]
    folder: Path | None = None
    last_lines: int = 2
    """How much of what it printed goes into the error if it dies."""


def users_program(python: str | None, folder: Path) -> Program:
    """A worker for a user's code, in the study's folder, under Talkbooth's own interpreter or this one."""
    environment = os.environ | OFFLINE | {"PYTHONIOENCODING": "utf-8:backslashreplace"}
    command = command_for("talkbooth.inference.workers.serve")
    if python:
        for name in ("PYTHONPATH", "PYTHONHOME", "PYTHONSAFEPATH", "VIRTUAL_ENV"):
            environment.pop(name, None)
        here = Path(__file__)
        namespace = dict.fromkeys([here.parents[2], Path(errors.__file__).parents[1]])
        command = [python, str(here.with_name("other_python.py")), *map(str, namespace)]
    return Program(command, environment, folder.resolve(), last_lines=200)


class Worker(Generic[E]):
    """One engine in a child process, called one method at a time from any thread.

    Every failure is a `ResponseError`. A call that outlasts `timeout_s` kills the process.
    """

    def __init__(self, label: str, timeout_s: float, program: Program | None = None) -> None:
        program = program or Program(
            command_for("talkbooth.inference.workers.serve"), os.environ | ENVIRONMENT
        )
        self._label = label
        self._last_lines = program.last_lines
        self._timeout_s = timeout_s
        self._lock, self._writing = threading.Lock(), threading.Lock()
        self._deadline: float | None = None
        self._hung = self._killed = self._greeted = False
        self._log_read = 0
        self._closed = threading.Event()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        self._process = subprocess.Popen(
            program.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=program.environment,
            cwd=program.folder,
            start_new_session=True,
        )
        self._watchdog = threading.Thread(target=self._watch, name="worker watchdog", daemon=True)
        self._watchdog.start()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def set_timeout(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s

    def load(self, build: Callable[P, E], *args: P.args, **kwargs: P.kwargs) -> None:
        """Build the engine. This is the first call, and it is made once."""
        self._exchange((build, args, kwargs), LOAD_TIMEOUT_S)

    def call(self, method: Callable[Concatenate[E, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        result: R = self._exchange((method, args, kwargs), self._timeout_s)
        return result

    def notify(self, function: Callable[[], None]) -> None:
        """Have the process run this at once, even during a call."""
        with contextlib.suppress(OSError, ValueError):
            self._send(function)

    def close(self) -> None:
        """End the process at once. A call in flight fails."""
        self._closed.set()
        self._kill()
        self._watchdog.join()
        with self._lock:
            # Closing flushes, and what is left for a dead process has nowhere to go.
            with contextlib.suppress(OSError):
                self._process.__exit__(None, None, None)
            self._process.wait()
            self._log.close()

    def _send(self, call: object) -> None:
        assert self._process.stdin
        with self._writing:
            pickle.dump(call, self._process.stdin)
            self._process.stdin.flush()

    def _exchange(self, call: object, timeout_s: float) -> Any:
        replies = self._process.stdout
        assert replies
        with self._lock:
            if self._closed.is_set():
                raise ResponseError(f"{self._label} was unloaded.")
            self._deadline = time.perf_counter() + timeout_s
            try:
                self._send(call)
                self._greeted = self._greeted or READY in replies
                succeeded, result = pickle.load(replies)
                # What it printed so far may be about another participant.
                self._log_read = os.fstat(self._log.fileno()).st_size
            except (OSError, EOFError, pickle.UnpicklingError) as error:
                raise self._cause_of_death(timeout_s) from error
            finally:
                self._deadline = None
        if not succeeded:
            text, cause = result
            raise ResponseError(f"{self._label}: {text}", cause)
        return result

    def _watch(self) -> None:
        while not self._closed.wait(0.25):
            deadline = self._deadline
            self._hung |= deadline is not None and time.perf_counter() > deadline
            if self._hung or not self.alive:
                self._kill()

    def _kill(self) -> None:
        """With any processes that it started, which would keep its pipe open."""
        if sys.platform != "win32" and not self._killed:
            self._killed = True
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()

    def _cause_of_death(self, timeout_s: float) -> ResponseError:
        # A Python that exits closes its pipes a moment before it has an exit code.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_S)
        self._kill()
        code = self._process.wait()
        self._log.seek(max(self._log_read, self._log.seek(0, os.SEEK_END) - MOST_LOG_BYTES))
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-self._last_lines :]
        if self._hung:
            text, cause = (
                f"{self._label} did not answer within {timeout_s:g} s and was stopped.",
                Cause.TIMEOUT,
            )
        elif code == -9:
            text, cause = (
                f"The process of {self._label} was killed, perhaps for lack of memory.",
                Cause.MEMORY,
            )
        else:
            text, cause = f"The process of {self._label} crashed (exit code {code}).", None
        return ResponseError("\n".join([text, *last_words]), cause)
