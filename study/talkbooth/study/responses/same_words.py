"""One reply for several voices to read."""

import threading
from collections.abc import Generator, Iterator

from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.system import Capabilities, Cut, Phrase, Piece, Request, System, Text


class Written:
    """A system that gives one text, with the sound that it made itself, if any."""

    def __init__(self, text: str, *, cut: bool, sound: Sound | None = None) -> None:
        self._pieces: list[Piece] = [Phrase(text, sound) if sound else Text(text), *([Cut()] if cut else [])]
        self.capabilities = Capabilities(audio_out=sound is not None)

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        yield from self._pieces


class SharedReply:
    """A system whose first reply is made once, and given whole to each of its `readers`."""

    def __init__(self, system: System, readers: int) -> None:
        self._system, self._readers = system, readers
        self._lock = threading.Lock()
        self._source: Generator[Piece, None, None] | None = None
        self._pieces: list[Piece | Exception | None] = []

    @property
    def capabilities(self) -> Capabilities:
        return self._system.capabilities

    @property
    def failed(self) -> bool:
        return any(isinstance(piece, Exception) for piece in self._pieces[-1:])

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        try:
            for piece in self._read(request, cancel):
                if isinstance(piece, Exception):
                    raise piece
                yield piece
        finally:
            with self._lock:
                self._readers -= 1
                if self._source and (not self._readers or cancel.is_set()):
                    self._source.close()

    def _read(self, request: Request, cancel: threading.Event) -> Iterator[Piece | Exception]:
        at = 0
        while True:
            # What is there already needs no waiting for the other reader's next piece.
            if at == len(self._pieces):
                with self._lock:
                    self._source = self._source or self._system.respond(request, cancel)
                    try:
                        if at == len(self._pieces):
                            self._pieces.append(next(self._source, None))
                    except Exception as error:
                        self._pieces.append(error)
            if (piece := self._pieces[at]) is None:
                return
            yield piece
            at += 1
