"""A server's own voice, as a listener gets it."""

import threading

import numpy as np
import pytest

from talkbooth.inference import Phrase, Request, Sound, Turn
from talkbooth.inference.base.sound import join, resample, silence
from talkbooth.inference.base.system import Kept
from talkbooth.inference.speech.levelling import LOUDNESS_LUFS, loudness, trim
from talkbooth.inference.speech.normalised_system import OUTPUT_RATE, BlindingOptions, NormalisedSystem
from tests.inference.clouds import REPLY, OpenAI, standing_in
from tests.inference.replies import PATIENCE_S, ask, only, request, shown
from tests.inference.servers import DONE, answer, audio_event, connected, mock_server, tone

TEXT = (
    "The **first** train leaves at nine. It stops twice on the way, and reaches the coast well before noon."
)


def heard(script):
    with mock_server() as mock, connected(mock.url, server_voice="alloy") as system:
        mock.script = [script]
        yield from NormalisedSystem(system, None, BlindingOptions()).respond(
            request("When?"), threading.Event()
        )


def speaking(data, size):
    return answer(
        audio_event(b"", TEXT), *(audio_event(data[n : n + size]) for n in range(0, len(data), size)), DONE
    )


def sound_of(reply):
    return join([phrase.sound for phrase in only(Phrase, reply)])


def test_it_can_be_played_before_the_server_has_finished():
    played = threading.Event()
    reply = heard(
        answer(audio_event(tone(3), TEXT), lambda _: played.wait(PATIENCE_S), audio_event(tone(1)), DONE)
    )
    first = next(piece for piece in reply if isinstance(piece, Phrase))
    played.set()
    assert first.text and shown([first, *reply]) == TEXT.replace("*", "")


def test_its_phrases_join_without_a_click_or_a_pause_and_packets_leave_no_trace():
    data = bytes(48_000 * 2) + tone(5) + bytes(48_000 * 3)
    sound, other = (sound_of(list(heard(speaking(data, size)))) for size in (4801, len(data)))
    assert np.array_equal(sound.samples, other.samples)
    assert sound.seconds == pytest.approx(5.36, abs=0.05)
    inner = sound.samples[OUTPUT_RATE // 10 : 5 * OUTPUT_RATE]
    # No step is steeper than the tone's own, and no two periods are quieter than the rest.
    assert np.abs(np.diff(inner)).max() < 1.02 * np.abs(inner).max() * 2 * np.pi * 440 / OUTPUT_RATE
    assert np.abs(inner[: len(inner) // 100 * 100]).reshape(-1, 100).max(axis=1).min() > 0.95 * inner.max()


@pytest.mark.models
@pytest.mark.parametrize("volume", [1.5, 0.3, 0.02])
def test_speech_after_a_hiss_is_as_loud_as_any_other_reply_from_its_start(say, volume):
    speech = resample(say(TEXT.replace("*", "")), 24_000)
    hiss = np.random.default_rng(0).normal(0, 0.0005, 36_000)
    data = (np.concatenate([hiss, speech.samples]) * volume * 32767).astype("<i2").tobytes()
    sound = sound_of(list(heard(speaking(data, 9600))))
    assert loudness(sound) == pytest.approx(LOUDNESS_LUFS, abs=1)
    assert loudness(Sound(sound.samples[: 2 * OUTPUT_RATE], OUTPUT_RATE)) == pytest.approx(
        LOUDNESS_LUFS, abs=2
    )
    assert sound.seconds == pytest.approx(join([trim(speech), silence(0.3, 24_000)]).seconds, abs=0.1)


@pytest.mark.parametrize("expired", [False, True])
def test_it_goes_on_speaking_at_the_second_turn(monkeypatch, expired):
    with (
        standing_in(OpenAI, monkeypatch) as cloud,
        connected(cloud.url, model="gpt-audio", server_voice="alloy") as system,
    ):
        (kept,) = only(Kept, ask(system, "One?"))
        if expired:
            cloud.sounds.clear()
        turns = (
            Turn("user", text="One?"),
            Turn("assistant", text=REPLY, audio_id=kept.audio_id),
            Turn("user", text="Two?"),
        )
        reply = list(system.respond(Request(turns), threading.Event()))
    earlier = cloud.taken[-1]["messages"][2]
    assert (sound_of(reply).seconds, REPLY in earlier["content"], "audio" in earlier) == (
        3,
        True,
        not expired,
    )
