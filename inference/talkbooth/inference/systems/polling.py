"""Acting on a condition while the calling thread is blocked."""

import contextlib
import threading
from collections.abc import Callable, Iterator

POLL_S = 0.05


@contextlib.contextmanager
def whenever(condition: Callable[[], bool], act: Callable[[], None]) -> Iterator[None]:
    """Within the block, another thread calls `act` for as long as the condition holds."""
    over = threading.Event()

    def poll() -> None:
        while not over.wait(POLL_S):
            if condition():
                act()

    thread = threading.Thread(target=poll, name="polling", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        # A generator that was dropped can be closed by the garbage collector, on any thread.
        if thread is not threading.current_thread():
            thread.join()
