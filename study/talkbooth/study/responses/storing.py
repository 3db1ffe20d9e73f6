"""From a reply to its record, and from the record back to a reply or to a system's history."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from talkbooth.inference.base.sound import SPEECH_RATE, Sound, join, resample
from talkbooth.inference.base.sound_files import read_sound, wav_bytes
from talkbooth.inference.base.system import Turn
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.inference.systems.specs import History
from talkbooth.study.record import events, flags
from talkbooth.study.responses.answering import Reply, TimedPhrase


@dataclass(frozen=True)
class Exchange:
    """An earlier turn, with the one system's own response."""

    sound: Callable[[], Sound | None]
    transcript: str | None
    response: events.Response


def history_of(runtime: SystemRuntime, system: str, exchanges: Sequence[Exchange]) -> tuple[Turn, ...]:
    """A system remembers the words that it heard itself, and its replies as the participant got them."""
    hears = runtime.system(system).capabilities.audio_in
    hears = hears and runtime.systems_config.spec(system).hears_history()
    turns = []
    for each in exchanges:
        sound = each.sound() if hears else None
        text = each.response.heard or each.transcript
        turns.append(Turn("user", text=text, sound=sound and resample(sound, SPEECH_RATE)))
        turns.append(Turn("assistant", text=each.response.text.strip(), audio_id=each.response.audio_id))
    return tuple(turns)


def as_response(
    reply: Reply,
    runtime: SystemRuntime,
    system: str,
    history: Sequence[Turn],
    *,
    side: events.Side,
    seed: int,
    audio: str,
) -> tuple[events.Response, dict[str, bytes]]:
    """With the sound file that it names, if it has sound."""
    sounds = [phrase.sound for phrase in reply.phrases if phrase.sound]
    form: History = "audio" if all(turn.sound for turn in history[::2]) else "transcript"
    response = events.Response(
        side=side,
        system=system,
        fingerprint=runtime.descriptions[system]["fingerprint"],
        seed=seed,
        devices=runtime.devices(system),
        heard=reply.heard,
        raw_text=reply.raw_text,
        text=reply.text,
        audio=audio if sounds else None,
        phrases=tuple(
            events.PhraseTiming(text=p.text, seconds=p.seconds, ready_s=p.ready_s) for p in reply.phrases
        ),
        heard_s=reply.heard_s,
        first_text_s=reply.first_text_s,
        ready_s=reply.phrases[0].ready_s,
        done_s=reply.done_s or 0.0,
        cut=reply.cut,
        named_itself=flags.names_itself(system, runtime.systems_config.spec(system).self_names, reply.text),
        history=form if history else None,
        forgotten=reply.forgotten,
        sent=reply.sent,
        prompt=reply.prompt,
        audio_id=reply.audio_id,
    )
    return response, {audio: wav_bytes(join(sounds))} if sounds else {}


def as_reply(response: events.Response, folder: Path) -> Reply:
    """Raises `SoundFileError` if its sound has gone from the folder."""
    sound = read_sound(folder / response.audio) if response.audio else None
    reply, start = Reply(raw_text=response.raw_text, heard=response.heard, done_s=response.done_s), 0
    for phrase in response.phrases:
        part = None
        if sound:
            part = Sound(sound.samples[start : start + round(phrase.seconds * sound.rate)], sound.rate)
            start += len(part.samples)
        reply.phrases.append(
            TimedPhrase(phrase.text, part, part.seconds if part else phrase.seconds, phrase.ready_s)
        )
    return reply
