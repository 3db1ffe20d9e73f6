"""Hands-free conversation with a realtime server, against a stand-in and on the sound's clock."""

import contextlib
import socket

import numpy as np
import pytest

from talkbooth.inference import (
    ConversationSetup,
    ReplyEnded,
    ReplyPhrase,
    ResponseError,
    StopReply,
    UserSaid,
)
from talkbooth.inference.base.conversation import MOST_TOOL_ROUNDS
from talkbooth.resources.errors import Cause
from tests.inference.conversation.caller import Caller
from tests.inference.conversation.tones import tone
from tests.inference.realtime_client import ShoppingList, realtime, realtime_system, settings
from tests.inference.realtime_stand_in import TRANSCRIPT, Say, StandIn

SPEECH = tone(300, 1.0)
# At the pace at which words are taken to be spoken.
COUNTING = "one two three four five six seven eight nine ten eleven twelve thirteen"
STORY, SHORT = Say(COUNTING, 4), Say("Very well.", 0.5)
ADD = ("add", '{"item": "eggs"}')


class Lockstep:
    def __init__(self, caller, session):
        self._caller, self._session = caller, session

    @property
    def busy(self):
        return not self._session.over and self._session.settled_ms < 1000 * self._caller.now - 5


@contextlib.contextmanager
def calling(*script, quirks=(), transcribes=True, toolbox=None, **keys):
    with (
        StandIn(*script, quirks=quirks, transcribes=transcribes) as server,
        realtime_system(server.url, **keys) as system,
        contextlib.closing(system.own.connect(ConversationSetup(toolbox=toolbox))) as conversation,
    ):
        caller = Caller(conversation)
        caller.waits_for = Lockstep(caller, server.sessions[0])
        yield caller.wait(1), server.sessions[0]


def until_heard(caller, seconds):
    while len(caller.audible) < 50 * seconds:
        assert caller.wait(0.02).now < 20
    return caller


def words(caller, reply):
    return "".join(event.phrase.text for event in caller.of(ReplyPhrase) if event.reply == reply)


@pytest.mark.parametrize("quirks", [(), ["open"], ["beta"]])
def test_a_turn_is_placed_by_the_sound_and_its_reply_is_played_whole(quirks):
    with calling(STORY, quirks=quirks) as (caller, session):
        caller.say(SPEECH).wait(7)
    # The server's padding and silence are within the turn, however late it tells of it.
    assert caller.of(UserSaid) == [UserSaid(TRANSCRIPT, pytest.approx(0.7), pytest.approx(2.5, abs=0.02))]
    assert (words(caller, 1), caller.of(ReplyEnded), caller.of(StopReply)) == (COUNTING, [ReplyEnded(1)], [])
    assert len(caller.audible) == pytest.approx(200, abs=1)
    assert (session.history()[1:], session.refused) == ([("assistant", 4000)], [])


@pytest.mark.parametrize("status", ["completed", "in_progress"])
def test_an_interruption_stops_the_reply_and_truncates_it_to_what_was_heard(status):
    with calling(Say(COUNTING, 4, status=status), SHORT) as (caller, session):
        until_heard(caller.say(SPEECH), 1.5).say(SPEECH).wait(2)
    assert caller.of(StopReply) == [StopReply(1)] and words(caller, 2) == SHORT.text
    assert session.history()[1::2] == [("assistant", pytest.approx(1520, abs=21)), ("assistant", 500)]
    assert set(session.refused) <= {"response_cancel_not_active"}


@pytest.mark.parametrize("status", ["completed", "in_progress"])
@pytest.mark.parametrize("quirk", ["open", "refuses"])
def test_a_server_that_does_not_truncate_is_left_with_the_words_that_were_heard(quirk, status):
    with calling(Say(COUNTING, 4, status=status), SHORT, quirks=[quirk]) as (caller, session):
        until_heard(caller.say(SPEECH), 1.5).say(SPEECH).wait(4)
    assert caller.of(StopReply) == [StopReply(1)] and words(caller, 2) == SHORT.text
    assert session.history()[1::2] == [("assistant", "one two three four five six"), ("assistant", 500)]


def test_a_cancelled_reply_is_truncated_even_if_all_that_came_was_heard():
    with calling(Say("Well", 0.5, status="in_progress"), SHORT) as (caller, session):
        caller.say(SPEECH).wait(2).say(SPEECH)
    assert [event["audio_end_ms"] for event in session.of("conversation.item.truncate")] == [500]


def test_a_reply_of_which_nothing_was_heard_leaves_the_history():
    with calling(Say("Never heard", status="in_progress"), SHORT) as (caller, session):
        caller.say(SPEECH).wait(1).say(SPEECH).wait(2)
    assert [role for role, _ in session.history()] == ["user", "user", "assistant"]


def test_a_system_that_never_yields_does_not_hear_what_is_said_over_it():
    with calling(STORY, turn_taking={"interruptions": "never"}) as (caller, session):
        until_heard(caller.say(SPEECH), 1).say(SPEECH).wait(3)
    assert (len(caller.of(UserSaid)), caller.of(StopReply), session.history()[1:]) == (
        1,
        [],
        [("assistant", 4000)],
    )


def test_the_server_gets_the_microphone_and_its_settings_as_recorded():
    keys = {"turn_detection": {"silence_duration_ms": 900}}
    with calling(SHORT, **keys) as (caller, session):
        caller.say(SPEECH).wait(1)
    assert caller.times(ReplyPhrase) == [pytest.approx(2.9, abs=0.05)] * len(caller.of(ReplyPhrase))
    sound = np.frombuffer(session.sound, "<i2")[24_000:48_000] / 32768
    assert np.abs(np.fft.rfft(sound)).argmax() == 300 and sound.max() == pytest.approx(0.5, abs=0.02)
    recorded = realtime("ws://gpu-box", **keys).settings(settings(hands_free=True))
    assert recorded["hands_free_session"] == session.of("session.update")[0]["session"]


def test_a_turn_with_no_transcript_is_still_given():
    with calling(SHORT, transcribes=False) as (caller, _):
        assert [turn.text for turn in caller.say(SPEECH).wait(11).of(UserSaid)] == [""]


def test_a_call_runs_once_and_the_words_around_it_are_one_reply():
    shopping = ShoppingList()
    with calling(Say("One moment.", 1, [ADD]), Say("It is added.", 2), toolbox=shopping) as (caller, session):
        until_heard(caller.say(SPEECH), 1.5).say(SPEECH[:3200])
    assert shopping.items == ["eggs"] and session.config["tools"][0]["name"] == "add"
    assert words(caller, 1) == "One moment. It is added." and session.refused == []
    calls = [("function_call", "add"), ("function_call_output", '["eggs"]')]
    assert session.history()[1:] == [("assistant", 1000), *calls, ("assistant", pytest.approx(520, abs=21))]


def test_the_call_of_a_reply_that_was_stopped_changes_nothing():
    shopping = ShoppingList()
    with calling(Say("One moment.", 1, [ADD], "in_progress"), SHORT, toolbox=shopping) as (caller, session):
        until_heard(caller.say(SPEECH), 0.5).say(SPEECH).wait(1)
    assert shopping.items == [] and "not run" in dict(session.history())["function_call_output"]


def test_calls_cannot_go_on_for_ever():
    shopping = ShoppingList()
    with calling(Say(calls=[ADD]), toolbox=shopping) as (caller, session):
        caller.say(SPEECH).wait(2)
    assert len(shopping.items) == MOST_TOOL_ROUNDS and caller.of(ReplyEnded) == [ReplyEnded(1, cut=True)]
    assert session.of("response.create")[-1]["response"] == {"tool_choice": "none"}


@pytest.mark.parametrize(
    ("step", "keys", "cause", "message"),
    [
        (lambda session: session.socket.socket.shutdown(socket.SHUT_RDWR), {}, Cause.SERVER, "broke off"),
        (Say("Oops", 1, status="failed"), {}, Cause.SERVER, "server_error"),
        (lambda session: session.error("session_expired", "Too long."), {}, Cause.SERVER, "Too long"),
        (lambda session: None, {"timeout_s": 8}, Cause.TIMEOUT, "`timeout_s`"),
        (Say("On", 1, status="in_progress"), {"reply_timeout_s": 2}, Cause.TIMEOUT, "`reply_timeout_s`"),
    ],
)
def test_a_fault_breaks_the_conversation_and_says_why(step, keys, cause, message):
    with calling(step, **keys) as (caller, _):
        with pytest.raises(ResponseError, match=message) as caught:
            caller.say(SPEECH).wait(60)
        assert caught.value.cause == cause
        caller.conversation.hear(SPEECH)
        with pytest.raises(ResponseError, match=message):
            caller.conversation.poll()
