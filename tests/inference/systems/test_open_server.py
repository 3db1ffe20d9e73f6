"""The real open Realtime server, in real time. It runs only where `tests/inference/open_server.py` finds one.

Its chat model is a mock here, which shows what history the server keeps. Questions are synthetic speech.
"""

import contextlib
import json
import os
import time

import pytest

from talkbooth.inference import ConversationSetup, Phrase, ReplyEnded, StopReply, UserSaid
from talkbooth.inference.base.errors import UnheardError
from talkbooth.inference.base.sound import SPEECH_RATE, Sound, join, resample, silence
from tests.inference.conversation.caller import Caller
from tests.inference.conversation.tones import tone
from tests.inference.open_server import VARIABLE, open_server
from tests.inference.realtime_client import ShoppingList, realtime_system
from tests.inference.replies import ask, only, shown
from tests.inference.servers import DONE, answer, event, mock_server

pytestmark = [
    pytest.mark.models,
    pytest.mark.skipif(VARIABLE not in os.environ, reason=f"{VARIABLE} names no open Realtime server"),
]

STORY = (
    "Once upon a time there was a small village by the sea, where every morning the boats went out "
    "before the sun had risen, and every evening they came home with nothing but a walrus."
)
CALL = {
    "index": 0,
    "id": "call_1",
    "type": "function",
    "function": {"name": "add", "arguments": '{"item": "eggs"}'},
}


def chat(handler):
    body = handler.body
    last = body["messages"][-1]
    text = STORY if "story" in str(last["content"]) else "Very well."
    if not body.get("stream"):
        whole = {"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]}
        answer(json.dumps(whole).encode(), kind="application/json")(handler)
    elif body.get("tools") and last["role"] == "user":
        answer(event(tool_calls=[CALL]), event("tool_calls"), DONE)(handler)
    else:
        answer(event(content=text), event("stop"), DONE)(handler)


@pytest.fixture(scope="module")
def served(demo_store, tmp_path_factory):
    with mock_server() as mock:
        mock.script = [chat]
        with (
            open_server(demo_store, mock.url, tmp_path_factory.mktemp("open-server")) as url,
            realtime_system(url, timeout_s=90) as system,
        ):
            system.own.warm_up()
            yield (
                system,
                lambda: [(x["role"], str(x.get("content"))) for x in mock.bodies[-1]["messages"][1:]],
            )


@contextlib.contextmanager
def calling(system, toolbox=None):
    with contextlib.closing(system.own.connect(ConversationSetup(toolbox=toolbox))) as conversation:
        yield Caller(conversation).wait(1)


def until(caller, happened):
    deadline = time.perf_counter() + 120
    while not happened():
        assert time.perf_counter() < deadline, caller.events
        caller.wait(0.02)


@pytest.fixture
def speech(say):
    return lambda text: resample(say(text), SPEECH_RATE).samples


def test_a_dialogue_with_a_long_pause_in_a_question_is_answered_once_and_whole(served, say):
    system, history = served
    question = join([say("And what about Italy?"), silence(2.5, SPEECH_RATE), say("Or perhaps Spain?")])
    reply = ask(system, say("What is the capital of France?"), "It is Paris.", question)
    assert shown(reply).strip() == "Very well." and sum(x.sound.seconds for x in only(Phrase, reply)) > 0.4
    (_, first), earlier, (_, second) = history()
    assert (
        "France" in first
        and earlier == ("assistant", "It is Paris.")
        and "Italy" in second
        and "Spain" in second
    )


def test_a_written_question_is_answered_and_a_tone_is_not(served):
    system, history = served
    assert shown(ask(system, "Hello?")).strip() == "Very well." and history() == [("user", "Hello?")]
    with pytest.raises(UnheardError):
        ask(system, Sound(tone(220, 2), SPEECH_RATE))


def test_an_interruption_stops_the_reply_and_its_history_holds_only_what_was_heard(served, speech):
    system, history = served
    with calling(system) as caller:
        caller.say(speech("Please tell me a story."))
        until(caller, lambda: len(caller.audible) > 100)
        caller.say(speech("Stop there, I have heard enough of that."))
        until(caller, lambda: ReplyEnded(2) in caller.of(ReplyEnded))
    first, second = caller.of(UserSaid)
    assert "story" in first.text and "enough" in second.text and first.end_s < caller.audible[0]
    assert caller.of(StopReply) == [StopReply(1)]
    _, (role, heard), _ = history()
    assert role == "assistant" and heard.startswith("Once upon a time") and "walrus" not in heard


def test_a_call_makes_its_round_trip(served, speech):
    (system, history), shopping = served, ShoppingList()
    with calling(system, shopping) as caller:
        caller.say(speech("Please put eggs on my list."))
        until(caller, lambda: caller.audible and caller.of(ReplyEnded))
    assert shopping.items == ["eggs"] and history()[-1] == ("tool", '["eggs"]')
