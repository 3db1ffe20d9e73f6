import contextlib

import psutil
import pytest

from talkbooth.inference import ConversationSetup, ResponseError, ResumeReply, StopReply, UserSaid
from talkbooth.inference.workers.worker import Worker
from tests.inference.conversation.caller import Caller
from tests.inference.replies import cascade, runtime_for, systems_config

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def runtime(demo_store):
    config = systems_config(
        cascade("small", "smollm2-135m", prompt="Answer in two long sentences."),
        whisper="whisper-base",
        voice="piper-ljspeech",
        max_words=25,
        quick_decoding=True,
        hands_free=True,
    )
    with runtime_for(demo_store, config) as runtime:
        yield runtime


def test_a_cascade_waits_out_a_pause_carries_on_after_okay_and_yields_to_speech(runtime, say):
    with contextlib.closing(runtime.connect("small", ConversationSetup())) as conversation:
        caller = Caller(conversation).say(say("Tell me about the").samples).wait(0.5)
        caller.say(say("history of coffee.").samples)
        while not caller.audible:
            assert caller.wait(0.1).now < 10
        caller.wait(1.5).say(say("Okay.").samples).wait(0.6)
        assert (len(caller.of(ResumeReply)), caller.of(StopReply)) == (1, [])
        onset_s = caller.wait(0.5).now + 0.2
        caller.say(say("Wait, I meant tea.").samples)
        assert max(caller.audible) < onset_s + 0.3
        first, second = (turn.text.lower() for turn in caller.wait(2).of(UserSaid))
    assert first.startswith("tell me about") and "coffee" in first
    assert caller.of(StopReply) == [StopReply(1)] and second.startswith("wait")


def test_a_dead_voice_detector_breaks_one_conversation_only(runtime):
    with contextlib.closing(runtime.connect("small", ConversationSetup())) as conversation:
        (detector,) = (x for x in psutil.Process().children() if x.pid not in runtime.running.values())
        detector.kill()
        with pytest.raises(ResponseError, match="voice detector"):
            Caller(conversation).wait(1)
    assert not runtime.is_ready(["small"])
    with contextlib.closing(runtime.connect("small", ConversationSetup())) as conversation:
        assert Caller(conversation).wait(0.2).events == []


def test_a_long_conversation_forgets_half_at_once_and_never_while_someone_waits(demo_store, say, monkeypatch):
    begun, call = [], Worker.call

    def noting(worker, method, *args, **keys):
        result = call(worker, method, *args, **keys)
        if method.__name__ == "begin":
            begun.append((len(args[1]) // 2, result.forgotten))
        return result

    spec = cascade("small", "smollm2-135m", context=384, turn_taking={"speculate": False})
    config = systems_config(
        spec, whisper="whisper-base", voice="piper-ljspeech", max_words=5, hands_free=True
    )
    question = say("Tell me a fact about the history of coffee.").samples
    with (
        runtime_for(demo_store, config) as runtime,
        contextlib.closing(runtime.connect("small", ConversationSetup())) as conversation,
    ):
        monkeypatch.setattr(Worker, "call", noting)
        caller = Caller(conversation)
        for _ in range(14):
            caller.say(question).wait(4)
            if begun[-1][0] < len(begun):
                break
    questions, forgotten = zip(*begun, strict=True)
    assert not any(forgotten) and questions[-2] > 3 and questions[-1] == questions[-2] // 2 + 1
