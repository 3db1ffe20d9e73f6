"""One reply to a conversation that Talkbooth keeps: for push-to-talk, items and scripted dialogues."""

import json
from collections.abc import Iterator, Sequence

from talkbooth.inference.base.sound import Sound, resample, silence
from talkbooth.inference.base.system import Cut, Piece, Prompted, Text, Turn
from talkbooth.inference.systems.polling import POLL_S
from talkbooth.inference.systems.realtime.channel import Channel, NoSpeechFoundError
from talkbooth.inference.systems.realtime.keys import Fields
from talkbooth.inference.systems.realtime.reply import ServerReply, calls_of, status_of
from talkbooth.inference.systems.server.connection import ServerError
from talkbooth.inference.systems.server.stream import PCM_RATE, PHRASE_S

COMMITTED = "input_audio_buffer.committed"
# How long a server has to confirm a commit, before it is taken to ignore them.
COMMIT_S = 1.5
# The longest pause within a question that such a server is told to sit out.
LONGEST_PAUSE_S = 10.0
# The protocol refuses a commit of under half of this.
LEAST_COMMIT_S = 0.2


class WrittenReplyError(ServerError):
    """Given its earlier replies as text, a model that should speak may write."""


def takes_commits(channel: Channel) -> bool:
    """Whether it turned its turn detection off as asked, found by committing a silence."""
    heard = channel.granted if channel.beta else (channel.granted.get("audio") or {}).get("input") or {}
    channel.append(silence(LEAST_COMMIT_S, PCM_RATE).samples)
    channel.send("input_audio_buffer.commit", refusable=True)
    return not heard.get("turn_detection") and channel.wait_for(COMMITTED, wait_s=COMMIT_S) is not None


def patient_detection(questions: Sequence[Sound]) -> Fields:
    """For a server that takes no commits. No pause is longer than its question, so each stays one turn."""
    pause_s = min(LONGEST_PAUSE_S, max(sound.seconds for sound in questions))
    return {"type": "server_vad", "silence_duration_ms": round(1000 * pause_s), "create_response": False}


def tell(channel: Channel, turns: Sequence[Turn], detection: Fields | None, *, quotes: bool) -> Prompted:
    """With `quotes`, earlier replies go in system messages."""
    told: list[Fields] = [{"role": "system", "content": channel.asked["instructions"]}]

    def write(role: str, text: str) -> None:
        if quotes and role == "assistant":
            role, text = "system", f"You said aloud: {text}"
        channel.add_text(role, text)
        told.append({"role": role, "content": text})

    for turn in turns:
        if turn.role == "user" and turn.sound:
            _say(channel, turn.sound, detection)
            told.append({"role": "user", "content": ["<sound>"]})
        else:
            write(turn.role, turn.text or "")
        for round_ in turn.tool_rounds:
            if round_.text:
                write("assistant", round_.text)
            for call, result in zip(round_.calls, round_.results, strict=True):
                call_id = f"call_{len(told)}"
                channel.add_item("function_call", call_id=call_id, name=call.name, arguments=call.arguments)
                channel.add_item("function_call_output", call_id=call_id, output=result)
                told.append(
                    {"role": "tool", "name": call.name, "arguments": call.arguments, "content": result}
                )
    return Prompted(json.dumps(told, ensure_ascii=False))


def read(channel: Channel, most_sound_s: float | None) -> Iterator[Piece]:
    reply, status, written = ServerReply(most_sound_s), None, 0
    while status is None:
        if (event := channel.receive(POLL_S)) is None:
            continue
        if event["type"] == "response.output_text.delta" and most_sound_s and not (written or reply.seconds):
            raise WrittenReplyError("sent words with no sound.")
        if event["type"] == "response.done":
            status, calls = status_of(event), calls_of(event)
            if status == "cancelled":
                raise ServerError("broke off its reply before the end.")
            reply.require_sound()
        reply.read(event)
        if len(reply.text) > written:
            yield Text(reply.text[written:])
            written = len(reply.text)
        if most_sound_s and reply.seconds and (status or reply.waiting_s >= PHRASE_S):
            yield from filter(None, [reply.take(last=bool(status))])
    yield from [Cut()] if status == "incomplete" else calls


def _say(channel: Channel, sound: Sound, detection: Fields | None) -> None:
    channel.append(resample(sound, PCM_RATE).samples)
    if detection is None:
        channel.append(silence(max(0.0, LEAST_COMMIT_S - sound.seconds), PCM_RATE).samples)
        channel.send("input_audio_buffer.commit")
        return
    channel.append(silence(detection["silence_duration_ms"] / 1000 + 1, PCM_RATE).samples)
    if not channel.wait_for("input_audio_buffer.speech_started", wait_s=channel.wait_s / 4):
        raise NoSpeechFoundError("found no speech in the question, and takes none unless it does.")
    channel.expect(COMMITTED)
