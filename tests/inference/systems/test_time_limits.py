"""No system keeps its caller waiting without end."""

import threading
import time

import pytest

from talkbooth.inference import Capabilities, Cut, Heard, ResponseError, Text
from talkbooth.inference.base.system import Thought
from talkbooth.inference.speech.normalised_system import BlindingOptions, NormalisedSystem
from talkbooth.inference.systems.time_limits import TimeLimits
from talkbooth.inference.systems.validating import ValidatingSystem
from talkbooth.resources.errors import Cause
from tests.inference.miniatures import vowels
from tests.inference.replies import ask, cascade, request, runtime_for, systems_config, written
from tests.inference.servers import (
    answer,
    audio_event,
    connected,
    event,
    mock_server,
    repeating,
    server,
    stall,
    tone,
)

WORDLESS = {
    "nothing": stall,
    "comments": repeating(b": ping\n\n"),
    "one endless line": repeating(b" "),
    "empty deltas": repeating(event(role="assistant", content="")),
    "spaces": repeating(event(content=" \n")),
    "dots": repeating(event(content=".")),
    "reasoning": repeating(event(reasoning_content="Hmm. ")),
    "thinking parts": repeating(event(content=[{"type": "thinking", "thinking": "Hmm. "}])),
    "a thought in the text": lambda to: answer_parts(to, event(content="<think>"), event(content="Hmm. ")),
}


def answer_parts(handler, first, repeated):
    handler.wfile.write(first)
    repeating(repeated)(handler)


def failure(script, **settings):
    with (
        mock_server() as mock,
        connected(mock.url, **settings) as system,
        pytest.raises(ResponseError) as caught,
    ):
        mock.script = [script]
        ask(system, "Hello?")
    return caught.value


@pytest.mark.parametrize("before", [b"", event(content="It is so. ")], ids=["first", "later"])
@pytest.mark.parametrize("way", WORDLESS)
def test_a_server_that_comes_to_no_word_times_out(way, before):
    error = failure(answer(before, WORDLESS[way]), timeout_s=0.3)
    assert (error.cause, "within 0.3 s" in str(error), "`timeout_s`" in str(error)) == (
        Cause.TIMEOUT,
        True,
        True,
    )


@pytest.mark.parametrize(
    "script",
    [
        stall,
        lambda to: answer_parts(to, b"HTTP/1.1 200 OK\r\nx-slow: ", b"a"),
        answer(repeating(b" "), kind="application/json"),
        answer(stall, status=400),
    ],
    ids=["no headers", "trickled headers", "a padded document", "a refusal with no words"],
)
def test_the_limit_holds_before_the_stream_begins(script):
    assert failure(script, timeout_s=0.3).cause == Cause.TIMEOUT


def test_a_reply_that_trickles_on_for_ever_is_ended():
    error = failure(answer(repeating(event(content="so "))), reply_timeout_s=0.5)
    assert (error.cause, "`reply_timeout_s`" in str(error)) == (Cause.TIMEOUT, True)


@pytest.mark.parametrize(
    ("flood", "settings", "words"),
    [
        (b"x" * 2**20, {}, "64 MB"),
        (event(content="x " * 5000), {}, "200,000 characters"),
        (event(content="* "), {}, "2,000 characters without a word"),
        (event(content="[a]("), {}, "2,000 characters without a word"),
        (audio_event(tone(10)), {"server_voice": "alloy"}, "over 300 s of sound"),
    ],
    ids=["bytes", "text", "signs", "no spaces", "sound"],
)
def test_a_flood_is_ended_before_it_fills_the_memory(flood, settings, words):
    assert words in str(failure(answer(repeating(flood, 0)), **settings))


def test_endless_words_that_each_open_with_a_sign_are_cut_at_the_word_limit():
    with mock_server() as mock, connected(mock.url) as system:
        mock.script = [answer(repeating(event(content=" #so"), 0))]
        assert (
            ask(NormalisedSystem(system, None, BlindingOptions(speech=False, max_words=5)), "Hello?")[-1]
            == Cut()
        )


def test_a_warm_up_ends_though_the_server_never_does():
    with mock_server() as mock, connected(mock.url, timeout_s=0.1) as system:
        for script in (stall, answer(WORDLESS["reasoning"])):
            mock.script = [script]
            system.server.warm_up()
        assert len(mock.bodies) == 2


class Slow:
    capabilities = Capabilities(live=True)

    def __init__(self, *steps):
        self.steps = steps

    def respond(self, request, cancel):
        for seconds, piece in self.steps:
            cancel.wait(seconds)
            yield piece


def limited(*steps):
    return ValidatingSystem(Slow(*steps), lambda _: True, TimeLimits(word_s=0.5, reply_s=0.5))


def test_time_in_which_the_caller_is_not_waiting_does_not_count():
    pieces = limited((0, Thought("Hmm.")), (0, Text("Yes."))).respond(request("Well?"), threading.Event())
    next(pieces)
    time.sleep(0.7)
    assert written(list(pieces)) == "Yes."


def test_whisper_s_time_does_not_count():
    assert written(ask(limited((0.7, Heard("Well?")), (0, Text("Yes."))), vowels())) == "Yes."


def test_a_local_model_that_never_ends_is_stopped_and_answers_again(mini_store):
    with runtime_for(mini_store, systems_config(cascade("a", context=8192, reply_timeout_s=0.5))) as runtime:
        runtime.warm_up()
        with pytest.raises(ResponseError, match="did not end its reply"):
            ask(runtime.verbatim("a"), "Hello?")
        assert next(runtime.verbatim("a").respond(request("Hello?"), threading.Event()))


@pytest.mark.parametrize(
    ("spec", "max_words", "expected"),
    [
        (server("a", "http://127.0.0.1/v1"), 250, (30, 120)),
        (server("a", "http://127.0.0.1/v1", thinking=True), 250, (120, 480)),
        (server("a", "http://127.0.0.1/v1", timeout_s=5), 1000, (5, 240)),
        (cascade("a"), 50, (120, 480)),
    ],
)
def test_the_defaults_follow_the_kind_of_system_and_the_length_of_a_reply(spec, max_words, expected):
    assert spec.time_limits(120, max_words) == TimeLimits(*expected)
