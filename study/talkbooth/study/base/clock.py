"""The clock that a session and its replies are timed by. A rehearsal and the tests give their own."""

from collections.abc import Callable

Clock = Callable[[], float]
