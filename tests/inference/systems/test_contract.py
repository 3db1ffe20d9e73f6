"""What the `System` interface promises, held against every kind of system on its real engine.

The cascade is the demo's. The audio model and the server's model have random weights, and questions are
synthetic speech.
"""

import re
import threading

import numpy as np
import pytest

from talkbooth.inference import (
    Capabilities,
    Heard,
    NoSpeechError,
    Phrase,
    Request,
    ResponseError,
    Sound,
    Text,
)
from talkbooth.inference.base.sound import SPEECH_RATE, silence
from talkbooth.inference.base.sound_files import wav_bytes
from talkbooth.inference.speech.levelling import LOUDNESS_LUFS, loudness
from talkbooth.inference.speech.normalised_system import OUTPUT_RATE
from talkbooth.inference.systems.recorded import RecordedSpec
from talkbooth.inference.systems.shared_settings import Recording
from tests.inference.replies import (
    ask,
    audio_model,
    cascade,
    only,
    request,
    runtime_for,
    shown,
    systems_config,
    written,
)
from tests.inference.servers import python_server, server

pytestmark = pytest.mark.models

DECLARED = {
    "cascade": Capabilities(live=True, audio_out=True, grammar=True, tools=True),
    "audio": Capabilities(live=True, audio_in=True, audio_out=True, grammar=True, tools=True),
    "recorded": Capabilities(audio_out=True),
    "server": Capabilities(live=True, audio_out=True, grammar=True, tools=True),
}
ITEM = "france"


@pytest.fixture(scope="module")
def runtime(full_store, say, tmp_path_factory):
    folder = tmp_path_factory.mktemp("contract")
    recordings = {}
    for turn, text in enumerate(["It is Paris.", "About two million."], start=1):
        (folder / f"{turn}.wav").write_bytes(wav_bytes(say(text)))
        recordings[ITEM, turn] = Recording(text, folder / f"{turn}.wav", str(turn))
    with python_server(full_store.get("mini-llama-2").path, folder / "server.log") as url:
        systems = systems_config(
            cascade("cascade", "smollm2-135m", voice="piper-ljspeech"),
            audio_model("audio"),
            RecordedSpec(kind="recorded", name="recorded", folder="replies"),
            server("server", url, grammar=True, temperature=0),
            whisper="whisper-base",
            voice="mini-voice",
            max_words=5,
            quick_decoding=True,
            replies={"recorded": recordings},
        )
        with runtime_for(full_store, systems) as runtime:
            runtime.warm_up()
            yield runtime


@pytest.fixture(scope="module")
def question(say):
    return say("What is the capital of France?")


@pytest.fixture(scope="module", params=DECLARED)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def system(runtime, kind):
    return runtime.system(kind)


@pytest.fixture(scope="module")
def reply(system, question):
    return ask(system, question, item=ITEM)


def test_a_reply_streams_as_text_and_then_as_levelled_sound(kind, reply):
    phrases = only(Phrase, reply)
    assert reply.index(only(Text, reply)[0]) < reply.index(phrases[0])
    assert len(only(Text, reply)) > 1 or kind == "recorded"
    assert written(reply).strip().startswith(shown(reply)) and shown(reply).endswith(".")
    for phrase in phrases:
        assert (phrase.sound.rate, phrase.sound.samples.dtype) == (OUTPUT_RATE, np.float32)
        assert loudness(phrase.sound) == pytest.approx(LOUDNESS_LUFS, abs=0.5)


def test_it_declares_what_its_kind_can_do(kind, system):
    assert system.capabilities == DECLARED[kind]


def test_only_a_live_system_that_cannot_hear_answers_a_transcript(system, reply):
    if system.capabilities.live and not system.capabilities.audio_in:
        assert only(Heard, reply) == reply[:1] and "capital of France" in reply[0].text
    else:
        assert only(Heard, reply) == []


def test_only_a_live_system_answers_a_question_outside_the_items(system):
    if system.capabilities.live:
        assert shown(ask(system, "What is the capital of Italy?"))
    else:
        with pytest.raises(ResponseError, match="No reply is recorded"):
            ask(system, "What is the capital of Italy?")


def test_a_grammar_is_kept_or_refused(system):
    verdict = {"item": ITEM, "grammar": 'root ::= "Verdict: " [ABT]'}
    if system.capabilities.grammar:
        assert re.fullmatch("Verdict: [ABT]", written(ask(system, "Which is better?", **verdict)))
    else:
        with pytest.raises(ResponseError, match="cannot be held to a grammar"):
            ask(system, "Which is better?", **verdict)


@pytest.mark.parametrize("way", ["cancel", "close"])
def test_a_reply_given_up_midway_leaves_the_system_ready(system, question, reply, way):
    cancel = threading.Event()
    pieces = system.respond(request(question, item=ITEM), cancel)
    next(piece for piece in pieces if isinstance(piece, Text))
    cancel.set() if way == "cancel" else pieces.close()
    assert list(pieces) == []
    assert shown(ask(system, question, item=ITEM)) == shown(reply)


def test_a_request_cancelled_beforehand_gives_nothing(system, question):
    cancel = threading.Event()
    cancel.set()
    assert list(system.respond(request(question, item=ITEM), cancel)) == []


def test_a_second_turn_is_answered_in_the_light_of_the_first(kind, system, question, reply):
    follow_up = "Which city did you just name?"
    second = shown(ask(system, question, shown(reply), follow_up, item=ITEM))
    if kind == "recorded":
        assert second == "About two million."
    elif kind == "cascade":
        assert "Paris" in shown(reply) and "Paris" in second
    else:
        assert second != shown(ask(system, "Who won?", "Nobody did.", follow_up))


def test_a_question_without_words_gets_no_reply(system):
    hiss = Sound(np.random.default_rng(0).normal(0, 0.02, SPEECH_RATE).astype(np.float32), SPEECH_RATE)
    for nothing in (hiss, silence(1, 48_000), silence(0, SPEECH_RATE), " "):
        with pytest.raises(NoSpeechError if system.capabilities.live else ResponseError):
            ask(system, nothing)


def test_a_bad_request_is_an_error_that_costs_only_that_request(system, question):
    for bad in (
        Request((), item=ITEM),
        request(question, "It is Paris.", item=ITEM),
        request("Tell me more. " * 2000, item="no such item"),
    ):
        with pytest.raises(ResponseError):
            list(system.respond(bad, threading.Event()))
    assert only(
        Text, ask(system, "Hello?", item=ITEM, grammar='root ::= "Hi."' * system.capabilities.grammar)
    )


def test_a_faulty_grammar_is_named_and_the_worker_survives(runtime):
    before = runtime.running
    with pytest.raises(ResponseError, match="not valid GBNF"):
        ask(runtime.system("cascade"), "Hello?", grammar="root ::= (")
    assert runtime.running == before
