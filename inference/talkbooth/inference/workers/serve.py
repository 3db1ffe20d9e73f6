"""The program that a worker runs: build one engine, then answer calls until the app goes away."""

import os
import pickle
import queue
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, BinaryIO

from talkbooth.resources.errors import Cause, UserError

Call = tuple[Any, tuple[Any, ...], dict[str, Any]]
# Whatever comes before this line was printed while the interpreter started.
READY = b"Talkbooth's worker is ready\n"


def _read_calls(source: BinaryIO, calls: "queue.SimpleQueue[Call]") -> None:
    # The pipe closes however the app ends. Reading it on this thread ends a busy engine too.
    try:
        while True:
            call = pickle.load(source)
            if callable(call):
                call()
            else:
                calls.put(call)
    finally:
        os._exit(0)


def _cause_of(error: Exception) -> Cause | None:
    if isinstance(error, MemoryError):
        return Cause.MEMORY
    return error.cause if isinstance(error, UserError) else None


def main(prepare: Callable[[], object] = lambda: None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Native libraries print to standard output, so replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    replies.write(b"\n" + READY)
    replies.flush()
    # The same for input: on Windows, loading a library can wait on a thread that is reading descriptor 0.
    source = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # Before any call is unpickled, since that imports its engine.
    prepare()
    calls: queue.SimpleQueue[Call] = queue.SimpleQueue()
    threading.Thread(target=_read_calls, args=(source, calls), daemon=True).start()

    engine = None
    reply: tuple[bool, object]
    while True:
        function, args, kwargs = calls.get()
        try:
            if engine is None:
                engine, result = function(*args, **kwargs), None
            else:
                # The app names a method by its role, and the engine's class may have its own.
                result = getattr(type(engine), function.__name__, function)(engine, *args, **kwargs)
            reply = (True, result)
        except Exception as error:
            reply = (False, (str(error) or type(error).__name__, _cause_of(error)))
        sys.stdout.flush()
        sys.stderr.flush()
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    from talkbooth.inference.base.cuda import preload_libraries

    main(preload_libraries)
