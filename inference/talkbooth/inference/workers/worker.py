"""The app's end of a worker process."""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from talkbooth.inference.base.errors import ResponseError
from talkbooth.resources.errors import Cause

E = TypeVar("E")
P = ParamSpec("P")
R = TypeVar("R")

LOAD_TIMEOUT_S = 900.0

ENVIRONMENT = {
    # onnxruntime sends telemetry from its import alone unless this is set first.
    "ORT_DISABLE_TELEMETRY": "1",
    # faster-whisper asks the hub for a missing tokenizer, whatever local_files_only says.
    "HF_HUB_OFFLINE": "1",
    # ggml starts a debugger when it aborts, which stalls the exit.
    "GGML_NO_BACKTRACE": "1",
    # The engines bring their own threads; numpy's would only spin beside them.
    "OPENBLAS_NUM_THREADS": "1",
    # By default an OpenMP thread spins for a long time at every barrier. Once another program takes a core, it
    # spins in the way of the thread that it waits for, and decoding gets tens of times slower.
    "GOMP_SPINCOUNT": "500",
    "TOKENIZERS_PARALLELISM": "false",
}


def command_for(module: str) -> list[str]:
    """Runs one of Talkbooth's modules as a program. The bundled app understands this line too."""
    # -P keeps the user's folder off the path, where a file could shadow a library.
    return [sys.executable, "-P", "-m", module]


class Worker(Generic[E]):
    """One engine in a child process, called one method at a time from any thread.

    Every failure is a `ResponseError`. A call that outlasts `timeout_s` kills the process.
    """

    def __init__(self, label: str, timeout_s: float) -> None:
        self._label = label
        self._timeout_s = timeout_s
        self._lock = threading.Lock()
        self._deadline: float | None = None
        self._hung = False
        self._closed = threading.Event()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        self._process = subprocess.Popen(
            command_for("talkbooth.inference.workers.serve"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | ENVIRONMENT,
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

    def close(self) -> None:
        """End the process at once. A call in flight fails."""
        self._closed.set()
        self._process.kill()
        self._watchdog.join()
        with self._lock:
            # Closing flushes, and what is left for a dead process has nowhere to go.
            with contextlib.suppress(OSError):
                self._process.__exit__(None, None, None)
            self._process.wait()
            self._log.close()

    def _exchange(self, call: object, timeout_s: float) -> Any:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None and replies is not None
        with self._lock:
            if self._closed.is_set():
                raise ResponseError(f"{self._label} was unloaded.")
            self._deadline = time.perf_counter() + timeout_s
            try:
                pickle.dump(call, requests)
                requests.flush()
                succeeded, result = pickle.load(replies)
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
            if deadline is not None and time.perf_counter() > deadline:
                self._hung = True
                self._process.kill()

    def _cause_of_death(self, timeout_s: float) -> ResponseError:
        self._process.kill()
        code = self._process.wait()
        if self._hung:
            return ResponseError(
                f"{self._label} did not answer within {timeout_s:g} s and was stopped.", Cause.TIMEOUT
            )
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
        last_words = " ".join(self._log.read().decode(errors="replace").strip().splitlines()[-2:])
        killed = code == -9
        end = "was killed, perhaps for lack of memory" if killed else f"crashed (exit code {code})"
        text = f"The process of {self._label} {end}. {last_words}".strip()
        return ResponseError(text, Cause.MEMORY if killed else None)
