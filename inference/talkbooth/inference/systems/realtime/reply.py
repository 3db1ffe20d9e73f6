"""From the events of a realtime server's responses to the phrases of one reply."""

import base64

import numpy as np

from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.system import Phrase, ToolCall
from talkbooth.inference.conversation.spoken_reply import SpokenReply
from talkbooth.inference.systems.realtime.channel import Event
from talkbooth.inference.systems.server.connection import ServerError
from talkbooth.inference.systems.server.stream import CHARACTERS_PER_SECOND, PCM_RATE
from talkbooth.inference.systems.time_limits import MOST_CHARACTERS

_WORDS = ("response.output_audio_transcript", "response.output_text")


def status_of(done: Event) -> str:
    """Of a `response.done`: completed, incomplete or cancelled."""
    status = str(done["response"].get("status") or "completed")
    if status == "failed":
        raise ServerError(f"reported an error: {done['response'].get('status_details')}")
    return status


def calls_of(done: Event) -> list[ToolCall]:
    return [
        ToolCall(storable(item["name"]), storable(item["arguments"]), echo={"id": item.get("call_id")})
        for item in done["response"].get("output") or ()
        if item.get("type") == "function_call"
    ]


def storable(text: str) -> str:
    """JSON can hold half of a surrogate pair, which no journal could store."""
    return text.encode(errors="replace").decode()


class ServerReply:
    """With `most_sound_s`, it must come with sound, and no more than that. Without, any sound is dropped."""

    def __init__(self, most_sound_s: float | None) -> None:
        self._most_sound_s = most_sound_s
        self._pcm = bytearray()
        self._worded: set[str] = set()
        self.given = SpokenReply()
        self._due_characters = 0.0
        self.text = ""
        self.seconds = 0.0
        self.whole = False
        self.items: dict[str, tuple[float, float]] = {}
        """Where the sound of each of the server's items starts and ends."""

    @property
    def waiting_s(self) -> float:
        return len(self._pcm) / 2 / PCM_RATE

    def read(self, event: Event) -> bool:
        """Whether the event brought words or sound."""
        part, _, stage = event["type"].rpartition(".")
        item = str(event.get("item_id"))
        if part in _WORDS:
            # Some servers send an item's words only as a whole.
            whole = "" if item in self._worded else event.get("transcript") or event.get("text") or ""
            return self._add_words(item, event["delta"] if stage == "delta" else whole)
        if event["type"] != "response.output_audio.delta" or not self._most_sound_s:
            return False
        pcm = base64.b64decode(event["delta"], validate=True)
        start, self.seconds = self.seconds, self.seconds + len(pcm) / 2 / PCM_RATE
        if self.seconds > self._most_sound_s:
            raise ServerError(f"sent over {self._most_sound_s:g} s of sound without coming to an end.")
        self._pcm += pcm
        self.items[item] = (self.items.get(item, (start,))[0], self.seconds)
        return any(pcm)

    def take(self, *, last: bool = False) -> Phrase | None:
        """What has come since the last call. Words run ahead of their sound, so they are given at its pace."""
        size = len(self._pcm) // 2 * 2
        sound = Sound(np.frombuffer(bytes(self._pcm[:size]), "<i2") / np.float32(32768), PCM_RATE)
        del self._pcm[:size]
        self._due_characters += sound.seconds * CHARACTERS_PER_SECOND
        text = self.text[len(self.given.text) :]
        if self._most_sound_s and not last:
            text = text[: max(0, round(self._due_characters) - len(self.given.text))]
        if not (size or text or last):
            return None
        phrase = Phrase(text, sound if self._most_sound_s else None, unfinished=not last)
        self.given.add(phrase)
        return phrase

    def require_sound(self) -> None:
        if self._most_sound_s and not self.seconds and any(map(str.isalnum, self.text)):
            raise ServerError("sent words with no sound.")

    def _add_words(self, item: str, words: str) -> bool:
        if not words:
            return False
        if item not in self._worded and self.text[-1:].strip() and words[0].strip():
            self.text += " "
        self._worded.add(item)
        self.text += storable(words)
        if len(self.text) > MOST_CHARACTERS:
            raise ServerError(f"sent over {MOST_CHARACTERS:,} characters without coming to an end.")
        return True
