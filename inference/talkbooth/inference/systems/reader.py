"""A voice with no chat model, which reads the sentences of an item set."""

import threading
from collections.abc import Generator
from typing import Literal

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.system import Capabilities, Piece, Request, Text
from talkbooth.inference.systems.shared_settings import SharedSettings
from talkbooth.inference.systems.specs import SystemParts, SystemSpec


class ReaderSpec(SystemSpec):
    """A voice that [reads each item aloud](voices.md), with no chat model."""

    title = "A voice that reads sentences"
    described_as = ("synthetic voice that read the sentences", "synthetic voices that read the sentences")
    adapted = False
    reads_aloud = True

    kind: Literal["reader"]

    def build(self, parts: SystemParts) -> "Reader":
        return Reader()

    def destination(self) -> None:
        return None

    def recogniser(self, shared: SharedSettings) -> None:
        return None


class Reader:
    capabilities = Capabilities()

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        if not (text := request.turns[-1].text):
            raise ResponseError("There is no text to read.")
        yield Text(text)
