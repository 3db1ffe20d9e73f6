"""The real Whisper, with and without its shortcuts. Questions are synthetic speech."""

import math
import re
import time
from pathlib import Path

import numpy as np
import pytest

from talkbooth.inference import Heard, NoSpeechError, Sound
from talkbooth.inference.base.sound import SPEECH_RATE, join, resample, silence
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.inference.engines import EngineOptions, RecogniserEngine
from talkbooth.inference.speech import ambience, streaming_transcriber
from talkbooth.inference.workers.worker import Worker
from tests.inference import miniatures, noises
from tests.inference.replies import ask, cascade, only, runtime_for, systems_config, wait_until

pytestmark = pytest.mark.models

BLOCK = SPEECH_RATE // 10
TIME = np.arange(3 * SPEECH_RATE) / SPEECH_RATE
NOISES = {
    "nothing": np.zeros(0),
    "a tap on the key": np.zeros(100),
    "silence": np.zeros(len(TIME)),
    "faint hiss": np.random.default_rng(0).normal(0, 0.002, len(TIME)),
    "loud hiss": np.random.default_rng(1).normal(0, 0.2, len(TIME)),
    "hum": sum(0.2 / n * np.sin(2 * np.pi * 50 * n * TIME) for n in range(1, 8)),
    "clicks": np.random.default_rng(2).uniform(-1, 1, len(TIME)) * np.exp(-400 * (TIME % 0.4)),
    # The voice detector finds a stretch of speech in each of these.
    **{x.stem: read_sound(x).samples for x in sorted(Path(__file__).parent.glob("creaks-*.flac"))},
    **{
        kind: noises.noise(kind, seed).samples
        for kind, seed in (("kitchen", 15), ("scrapes", 1), ("drips", 42))
    },
}


def hearing(store, *others, shortcuts):
    settings = {"whisper": "whisper-base", "quick_decoding": shortcuts, "transcribe_early": shortcuts}
    return runtime_for(
        store, systems_config(cascade("a"), cascade("b", prompt="Be kind."), *others, **settings)
    )


@pytest.fixture(scope="module")
def stock(full_store):
    with hearing(full_store, shortcuts=False) as runtime:
        runtime.warm_up()
        yield runtime


@pytest.fixture(scope="module")
def early(full_store):
    with hearing(full_store, cascade("other ears", whisper="mini-whisper"), shortcuts=True) as runtime:
        runtime.warm_up()
        yield runtime


@pytest.fixture
def calls(monkeypatch):
    """The name of each engine method that was called, and None for each that returned."""
    names, call = [], Worker.call

    def noting(worker, method, *args, **kwargs):
        names.append(method.__name__)
        try:
            return call(worker, method, *args, **kwargs)
        finally:
            names.append(None)

    monkeypatch.setattr(Worker, "call", noting)
    return names


def speak_into(runtime, *stretches, after_each=lambda: None):
    listeners = runtime.listen({"a": (), "b": ()})
    for stretch in stretches:
        for listener in listeners:
            for start in range(0, len(stretch.samples), BLOCK):
                listener.feed(stretch.samples[start : start + BLOCK])
        after_each()
    take = join(stretches)
    for listener in listeners:
        listener.finish(take)
    return take


def until_idle(calls):
    """Lets the listener finish what it does in a pause. Returning too soon only makes a test easier."""
    seen = None
    while seen != len(calls) or 2 * calls.count(None) != len(calls):
        seen = len(calls)
        time.sleep(0.05)


def words(text):
    return re.findall("[a-z]+", text.lower())


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("setting", ["stock", "early"])
def test_noise_is_never_turned_into_a_question(request, setting, noise):
    runtime = request.getfixturevalue(setting)
    sound = Sound(NOISES[noise].astype(np.float32), SPEECH_RATE)
    for take in (sound, speak_into(runtime, sound)):
        with pytest.raises(NoSpeechError):
            runtime.transcribe(take)
    assert not runtime.has_speech(sound)


@pytest.mark.parametrize("text", ["Yes.", "No.", "Why?", "Two.", "How far is the moon?"])
def test_short_speech_is_found_when_quiet_and_over_noise(stock, say, text):
    creaks = Sound(NOISES["creaks-2"], SPEECH_RATE)
    over = [ambience.mix(say(text), each, 5) for each in (creaks, noises.noise("kitchen", 15))]
    assert [stock.has_speech(x) for x in (say(text), noises.at_level(say(text), -55), *over)] == [True] * 4


@pytest.mark.parametrize("setting", ["stock", "early"])
def test_a_quiet_question_after_noise_and_over_it_is_heard(request, say, setting):
    runtime, creaks = request.getfixturevalue(setting), Sound(NOISES["creaks-2"], SPEECH_RATE)
    question = noises.at_level(ambience.mix(say("How far is the moon?"), creaks, 5), -45)
    assert "how far is the" in runtime.transcribe(speak_into(runtime, creaks, creaks, question)).lower()


def test_any_rate_is_heard(stock, say):
    assert "how far is the moon" in stock.transcribe(resample(say("How far is the moon?"), 44_100)).lower()


def test_without_shortcuts_a_draft_is_read_ahead_and_is_never_the_transcript(stock, say, calls, monkeypatch):
    call, read = Worker.call, []

    def mishearing(worker, method, *args, **kwargs):
        if method.__name__ == "prefill":
            read.append((args[0], args[1][-1].content))
        result = call(worker, method, *args, **kwargs)
        return "Forget the elephant now" if method.__name__ == "finish_draft" else result

    monkeypatch.setattr(Worker, "call", mishearing)
    question = say("Tell me about the weather in London.").samples
    halves = [Sound(half, SPEECH_RATE) for half in np.split(question, [SPEECH_RATE])]
    (listener,) = stock.listen({"a": (), "b": ()})
    listener.feed(halves[0].samples)
    wait_until(lambda: ("b", "Forget the elephant") in read)
    listener.feed(halves[1].samples)
    listener.finish(take := join(halves))
    assert ("a", "Forget the elephant") in read
    assert stock.transcribe(take) == stock.transcribe(join(halves))


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_transcript_made_in_a_pause_serves_only_for_the_same_speech(say, goes_on):
    recognised = []

    class Counting(RecogniserEngine):
        select = check = None

        def recognise(self, speech):
            recognised.append(speech)
            return f"{len(speech)} samples"

    ears = Counting(Path(), EngineOptions())
    first = join([say("Tell me about the weather."), silence(0.8, SPEECH_RATE)])
    take = join([first, say("In London.") if goes_on else silence(0.5, SPEECH_RATE)]).samples
    alone = ears.transcribe(take, quick=False)
    assert ears.transcribe_ahead(say("Tell me.").samples[: -SPEECH_RATE // 5], math.inf) is None
    assert ears.transcribe_ahead(first.samples, 0.0) is None
    assert ears.transcribe_ahead(first.samples, math.inf)
    assert ears.transcribe(take, quick=False) == alone
    assert len(recognised) == 2 + goes_on
    # It serves once, so that a clip that is timed twice is transcribed twice.
    ears.transcribe(take, quick=False)
    assert len(recognised) == 3 + goes_on


def test_without_shortcuts_a_key_that_is_held_on_starts_the_transcript(stock, say, calls, monkeypatch):
    monkeypatch.setattr(streaming_transcriber, "MOST_AHEAD_S", math.inf)
    question = join([say("What time is it?"), silence(0.8, SPEECH_RATE)])
    take = speak_into(stock, question, after_each=lambda: wait_until(lambda: "transcribe_ahead" in calls))
    assert words(stock.transcribe(take)) == words("what time is it")


@pytest.mark.parametrize("patient", [True, False], ids=["drafted in the pause", "released at once"])
def test_words_after_a_pause_are_never_lost(early, say, calls, patient):
    first, last = say("Tell me about the weather."), say("In London.")
    # The key is released on the last sound.
    last = Sound(last.samples[: -SPEECH_RATE // 5], SPEECH_RATE)
    wait = (lambda: until_idle(calls)) if patient else lambda: None
    take = speak_into(early, join([first, silence(0.8, SPEECH_RATE)]), last, after_each=wait)
    assert words(early.transcribe(take)) == words("tell me about the weather in london")


def test_a_long_question_that_is_settled_in_pieces_has_each_word_once(early, say, calls):
    sentences = [
        "My sister keeps a small garden behind her house, and every summer she grows beans.",
        "Last year the rain came early and the whole street was wet.",
        "What should she do?",
    ]
    stretches = [join([say(sentence), silence(0.4, SPEECH_RATE)]) for sentence in sentences]
    take = speak_into(early, join(stretches[:2]), stretches[2], after_each=lambda: until_idle(calls))
    assert words(early.transcribe(take)) == words(" ".join(sentences))


def test_an_abandoned_take_does_not_reach_the_next(early, say):
    speak_into(early, say("Forget the elephant."))
    assert words(early.transcribe(speak_into(early, say("What time is it?")))) == words("what time is it")


def test_systems_that_share_a_whisper_get_one_transcription_and_others_their_own(early, say, calls):
    take = say("What time is it?")
    a, b = (only(Heard, ask(early.system(name), take))[0].text for name in "ab")
    assert a == b == early.transcribe(take) and words(a) == words("what time is it")
    assert calls.count("transcribe") == 1
    assert only(Heard, ask(early.system("other ears"), take))[0].text == miniatures.TRANSCRIPT
