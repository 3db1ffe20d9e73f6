"""Replies made elsewhere: by a cloud model, a speech-to-speech model or a person."""

import threading
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from pathlib import Path

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound_files import SoundFileError, read_sound
from talkbooth.inference.base.system import Capabilities, Phrase, Piece, Request, Text


@dataclass(frozen=True)
class Recording:
    """One turn on disk: its text, its sound file or both, and one checksum of the two."""

    text: str | None
    audio: Path | None
    sha256: str


# By item id and turn, counted from 1.
Recordings = Mapping[tuple[str, int], Recording]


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
