"""Replies made elsewhere: by a cloud model, a speech-to-speech model or a person."""

import threading
from collections.abc import Generator
from typing import Any, Literal

from pydantic import Field

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound_files import SoundFileError, read_sound
from talkbooth.inference.base.system import Capabilities, Phrase, Piece, Request, Text
from talkbooth.inference.systems.shared_settings import Recordings, SharedSettings, digest
from talkbooth.inference.systems.specs import Name, SystemParts, SystemSpec


class RecordedSpec(SystemSpec):
    """Replies made elsewhere, for the items of a set."""

    title = "Recorded replies"
    described_as = ("set of replies recorded beforehand", "sets of replies recorded beforehand")
    adapted = False
    incidental = frozenset({"folder"})

    kind: Literal["recorded"]
    folder: Name = Field(
        title="Folder of replies",
        description="The folder with the replies and their table, relative to the study.",
    )
    own_voice: bool = Field(
        True, description="Play the recordings. If false, the study's voice reads their text."
    )

    def build(self, parts: SystemParts) -> "RecordedSystem":
        speaks = parts.shared.blinding_options.speech and self.own_voice
        return RecordedSystem(parts.shared.replies[self.name], own_voice=speaks)

    def destination(self) -> None:
        return None

    def replies_folder(self) -> str:
        return self.folder

    def voice_of_its_own(self, shared: SharedSettings) -> str | None:
        speaks = self.own_voice and any(reply.audio for reply in shared.replies[self.name].values())
        return self.name if speaks else None

    def identity(self, shared: SharedSettings) -> dict[str, Any]:
        listing = sorted((key, reply.sha256) for key, reply in shared.replies[self.name].items())
        identity = super().identity(shared) | {"replies": digest(listing)}
        # No limit in words is part of what it is.
        del identity["max_words"]
        return identity


class RecordedSystem:
    def __init__(self, replies: Recordings, *, own_voice: bool) -> None:
        self._replies = replies
        self._speaks = own_voice and any(reply.audio for reply in replies.values())

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(audio_out=self._speaks)

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        turn = sum(turn.role == "user" for turn in request.turns)
        reply = self._replies.get((request.item or "", turn))
        if reply is None:
            raise ResponseError(f"No reply is recorded for turn {turn} of item {request.item!r}.")
        if reply.text and not cancel.is_set():
            yield Text(reply.text)
        if self._speaks and reply.audio and not cancel.is_set():
            try:
                sound = read_sound(reply.audio)
            except SoundFileError as error:
                raise ResponseError(str(error)) from error
            yield Phrase(reply.text or "", sound)
