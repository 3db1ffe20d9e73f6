"""From the body of a chat completion, streamed or whole, to the pieces of a reply."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from talkbooth.inference.base.sound import Sound, join
from talkbooth.inference.base.sound_files import decode
from talkbooth.inference.base.system import Cut, Kept, Phrase, Piece, Text, Thought, Tool
from talkbooth.inference.systems.server.connection import ResponseBody, ServerError
from talkbooth.inference.systems.server.tool_calls import CallReader

# What OpenAI's "pcm16" means: mono, little-endian, at this rate.
PCM_RATE = 24_000
PHRASE_S = 1.0
# A transcript has no times and runs ahead of its sound, so it is handed out at the pace of speech.
CHARACTERS_PER_SECOND = 18
# "model_length" is Mistral's word for a full context.
LIMITS = ("length", "model_length", "content_filter")


def read_reply(
    answer: ResponseBody, most_sound_s: float | None, tools: Sequence[Tool] = ()
) -> Iterator[Piece]:
    """With `most_sound_s`, the reply must come with sound, and no more than that."""
    speech = _Speech(most_sound_s) if most_sound_s else None
    ending = audio_id = None
    thinking = False
    calls = CallReader(tools)
    for document in _documents(answer):
        if document.get("error"):
            raise ServerError(f"reported an error: {document['error']}")
        for choice in document.get("choices") or []:
            part = choice.get("delta") or choice.get("message") or {}
            audio = part.get("audio") or {}
            thought = _text_of(part.get("reasoning_content") or part.get("reasoning") or "")
            content = part.get("content") or audio.get("transcript") or part.get("refusal")
            calls.feed(part.get("tool_calls") or [])
            for piece in (*([Thought(thought)] if thought else []), *calls.without_calls(_content(content))):
                # The server has taken off the markers that set a thought apart in the raw text.
                if isinstance(piece, Thought) != thinking:
                    thinking = not thinking
                    yield Thought("<think>" if thinking else "</think>")
                if speech and isinstance(piece, Text):
                    speech.text += piece.text
                yield piece
            if speech and audio.get("data"):
                yield from speech.feed(base64.b64decode(audio["data"]))
            audio_id = audio.get("id") or audio_id
            ending = choice.get("finish_reason") or ending
    # llama_cpp.server sends a bare [DONE] when another request interrupts this one, so text needs its finish
    # reason. OpenAI gives sound none.
    if ending in ("error", "abort") or not (
        ending or (answer.complete and speech and (speech.begun or calls.any))
    ):
        raise ServerError("broke off its reply before the end.")
    yield from calls.finish(cut=ending in LIMITS)
    if speech and (speech.begun or not calls.any):
        yield speech.finish()
        if isinstance(audio_id, str):
            yield Kept(audio_id)
    if ending in LIMITS:
        yield Cut()


def _documents(answer: ResponseBody) -> Iterator[dict[str, Any]]:
    if not answer.is_stream:
        yield json.loads(b"".join(answer.chunks))
        return
    # As bytes, since text would also be split at the Unicode line separators that a reply can hold.
    line = bytearray()
    for chunk in answer.chunks:
        *ends, rest = re.split(rb"[\r\n]", chunk)
        for end in ends:
            line += end
            data = line[5:].strip() if line.startswith(b"data:") else b""
            line.clear()
            if data == b"[DONE]":
                answer.complete = True
                return
            if data:
                yield json.loads(data)
        line += rest


def _content(content: Any) -> Iterator[Text | Thought]:
    """A string, or a list of typed parts, as Mistral's reasoning models send."""
    for part in content if isinstance(content, list) else [content or ""]:
        kind = "text" if isinstance(part, str) else part.get("type", "text")
        if kind in ("text", "output_text", "refusal") and (text := _text_of(part)):
            yield Text(text)
        elif kind in ("thinking", "reasoning"):
            yield Thought(_text_of(part))


def _text_of(value: Any) -> str:
    if isinstance(value, list):
        return "".join(map(_text_of, value))
    if isinstance(value, dict):
        return _text_of(value.get("text") or value.get(value.get("type")) or "")
    if not isinstance(value, str):
        raise TypeError(f"{value!r} is not text")
    # JSON can hold half of a surrogate pair, which no journal could store.
    return value.encode(errors="replace").decode()


class _Speech:
    """A server's sound in phrases of a fixed length, so that its packets and their timing leave no trace."""

    def __init__(self, most_s: float) -> None:
        self.text = ""
        self.begun = False
        self._most_s = most_s
        self._bytes = bytearray()
        self._is_wav = False
        self._sound = Sound(np.zeros(0, np.float32), PCM_RATE)
        self._given_s = 0.0
        self._given_characters = 0

    def feed(self, chunk: bytes) -> Iterator[Phrase]:
        starts_wav = chunk.startswith(b"RIFF")
        self._is_wav, self.begun = self._is_wav if self.begun else starts_wav, True
        # A WAV file can be read only when it is whole, which the start of the next one shows.
        if self._is_wav and starts_wav:
            self._decode()
        self._bytes += chunk
        if not self._is_wav:
            self._decode()
        size = round(PHRASE_S * self._sound.rate)
        # Some is held back, so that the last phrase has time for the words that are left.
        while len(self._sound.samples) >= 1.5 * size:
            samples, rate = self._sound.samples, self._sound.rate
            self._sound = Sound(samples[size:], rate)
            self._given_s += PHRASE_S
            text = self.text[self._given_characters : round(self._given_s * CHARACTERS_PER_SECOND)]
            self._given_characters += len(text)
            yield Phrase(text, Sound(samples[:size], rate), unfinished=True)

    def finish(self) -> Phrase:
        if not self.begun:
            raise ServerError("sent no sound, though `server_voice` asks for it.")
        self._decode()
        return Phrase(self.text[self._given_characters :], self._sound)

    def _decode(self) -> None:
        size = len(self._bytes) if self._is_wav else len(self._bytes) // 2 * 2
        if not size:
            return
        data = bytes(self._bytes[:size])
        del self._bytes[:size]
        more = (
            decode(data) if self._is_wav else Sound(np.frombuffer(data, "<i2") / np.float32(32768), PCM_RATE)
        )
        self._sound = join([self._sound, more]) if len(self._sound.samples) else more
        if self._given_s + self._sound.seconds > self._most_s:
            raise ServerError(f"sent over {self._most_s:g} s of sound without coming to an end.")
