"""One reply, pulled from its system on another thread."""

import contextlib
import queue
import threading
from collections.abc import Iterator, Sequence

from talkbooth.inference.base.conversation import Toolbox
from talkbooth.inference.base.errors import NoSpeechError
from talkbooth.inference.base.system import Phrase, Piece, Request, System, ToolCall, ToolRound
from talkbooth.inference.conversation.tool_rounds import respond_with_tools


class ReplyJob:
    """Until it is confirmed, it goes no further than its first phrase, and makes no call.

    While it is paused, it leaves the cores free. Once `pause` or `cancel` has returned, no call is made.
    """

    def __init__(self, system: System, request: Request, toolbox: Toolbox | None = None) -> None:
        self._system, self._request, self._toolbox = system, request, toolbox
        self.tool_rounds: list[ToolRound] = []
        self._pieces: queue.SimpleQueue[Piece | Exception | None] = queue.SimpleQueue()
        self._cancel = threading.Event()
        self._change = threading.Condition()
        self._confirmed = self._paused = self._has_output = self._waiting = self._done = False
        self.ended = False
        """Every piece has been taken."""

    @property
    def busy(self) -> bool:
        with self._change:
            return not self._done and not (self._waiting and not self._may_go_on())

    def run(self) -> None:
        try:
            pieces = respond_with_tools(self._system, self._request, self._cancel, self._make_calls)
            with contextlib.closing(pieces):
                while self._wait() and (piece := next(pieces, None)) is not None:
                    self._has_output |= isinstance(piece, Phrase)
                    self._pieces.put(piece)
        except NoSpeechError:
            pass
        except Exception as error:
            self._pieces.put(error)
        self._pieces.put(None)
        self._done = True

    def take(self) -> Iterator[Piece]:
        """The pieces that have come. A failure is raised only here, so that of a discarded reply does no harm."""
        while not self._pieces.empty():
            piece = self._pieces.get()
            if isinstance(piece, Exception):
                raise piece
            if piece is None:
                self.ended = True
            else:
                yield piece

    def confirm(self) -> None:
        with self._change:
            self._confirmed = True
            self._change.notify_all()

    def pause(self, paused: bool) -> None:
        with self._change:
            self._paused = paused
            self._change.notify_all()

    def cancel(self) -> None:
        with self._change:
            self._cancel.set()
            self._change.notify_all()

    def _make_calls(self, calls: Sequence[ToolCall]) -> ToolRound | None:
        with self._change:
            self._has_output = True
            if not (self._toolbox and self._wait()):
                return None
            results = tuple(self._toolbox.call(call.name, call.arguments) for call in calls)
            self.tool_rounds.append(ToolRound(tuple(calls), results))
            return self.tool_rounds[-1]

    def _may_go_on(self) -> bool:
        return self._cancel.is_set() or (not self._paused and (self._confirmed or not self._has_output))

    def _wait(self) -> bool:
        with self._change:
            self._waiting = True
            self._change.wait_for(self._may_go_on)
            self._waiting = False
        return not self._cancel.is_set()
