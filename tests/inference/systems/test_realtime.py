"""Single replies from a realtime server, and its keys, against a stand-in."""

import contextlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pydantic
import pytest

from talkbooth.inference import Phrase, Request, ResponseError, Sound, Text, Turn
from talkbooth.inference.base.errors import ModelError, UnheardError
from talkbooth.inference.base.sound import SPEECH_RATE, join, silence
from talkbooth.inference.base.system import Cut, Prompted, Sent, ToolCall, ToolRound
from talkbooth.inference.conversation.turn_taking import TurnTaking
from talkbooth.inference.systems.realtime import one_reply
from talkbooth.resources.errors import Cause
from tests.inference.conversation.tones import tone
from tests.inference.realtime_client import TOOL, realtime, realtime_system, settings
from tests.inference.realtime_stand_in import Say, StandIn
from tests.inference.replies import ask, only, request, shown, wait_until, written
from tests.inference.servers import free_port

KEY = "sk-never-to-be-seen-4711"
HELLO = Say("Hello there, my friend.", 1.5)
QUESTION = Sound(tone(300, 1.0), SPEECH_RATE)


@contextlib.contextmanager
def serving(*script, quirks=(), key=None, statuses=(), **keys):
    with (
        StandIn(*script, quirks=quirks, key=key, statuses=statuses) as server,
        realtime_system(server.url, **keys) as system,
    ):
        yield server, system


@pytest.fixture
def with_key(monkeypatch):
    monkeypatch.setenv("REALTIME_KEY", KEY)
    return {"key_variable": "REALTIME_KEY"}


@pytest.mark.parametrize("quirks", [(), ["beta"]])
def test_a_dialogue_is_told_in_order_and_answered_with_sound(quirks, with_key):
    with serving(HELLO, quirks=quirks, key=KEY, server_voice="marin", **with_key) as (server, system):
        reply = ask(system, QUESTION, "First.", "And then?", "Second.", QUESTION)
    session = server.sessions[-1]
    said = [
        ("user", 1000),
        ("assistant", "First."),
        ("user", "And then?"),
        ("assistant", "Second."),
        ("user", 1000),
    ]
    assert (session.history()[:-1], session.refused, session.model) == (said, [], "theirs")
    assert written(reply) == shown(reply) == HELLO.text
    assert sum(phrase.sound.seconds for phrase in only(Phrase, reply)) == pytest.approx(1.5)
    assert only(Sent, reply) == [Sent(session.of("session.update")[0]["session"])]
    assert "marin" in json.dumps(session.config) and session.config["instructions"] == "Be brief."
    assert [each["role"] for each in json.loads(only(Prompted, reply)[0].text)] == [
        "system",
        *(x for x, _ in said),
    ]
    assert KEY not in repr(reply)


def test_a_written_study_asks_for_text_alone():
    with serving(HELLO, speech=False) as (server, system):
        reply = ask(system, "Hello?")
    assert (written(reply), only(Phrase, reply)) == (HELLO.text, [])
    assert server.sessions[0].config["output_modalities"] == ["text"]


def test_a_question_shorter_than_the_least_commit_is_taken():
    with serving(HELLO) as (_, system):
        assert written(ask(system, Sound(tone(300, 0.05), SPEECH_RATE))) == HELLO.text


def test_a_server_that_cannot_turn_detection_off_answers_the_whole_question_once(monkeypatch):
    monkeypatch.setattr(one_reply, "COMMIT_S", 0.1)
    with serving(HELLO, quirks=["open"]) as (server, system):
        system.own.warm_up()
        assert written(ask(system, join([QUESTION, silence(3, SPEECH_RATE), QUESTION]))) == HELLO.text
    assert [role for role, _ in server.sessions[-1].history()] == ["user", "assistant"]


def test_such_a_server_fails_on_a_question_in_which_it_finds_no_speech(monkeypatch):
    monkeypatch.setattr(one_reply, "COMMIT_S", 0.1)
    with serving(HELLO, quirks=["open"], timeout_s=4) as (_, system), pytest.raises(UnheardError):
        ask(system, Sound(tone(300, level=0.01), SPEECH_RATE))


def test_both_sides_can_share_a_server_for_one_client_while_one_is_held_back():
    with serving(HELLO, quirks=["open"]) as (server, first), realtime_system(server.url) as second:
        held = first.respond(request("One?"), threading.Event())
        next(held)
        with ThreadPoolExecutor() as pool:
            assert pool.submit(lambda: written(ask(second, "Two?"))).result(30) == HELLO.text
        assert written(list(held)) == HELLO.text


def test_a_model_that_writes_after_a_written_history_is_given_it_as_quotations():
    def mimic(session):
        return Say(HELLO.text, 1, written=any(role == "assistant" for role, _ in session.history()))

    with serving(mimic) as (server, system):
        reply = ask(system, "One?", "First.", "Two?")
    assert written(reply) == shown(reply) == HELLO.text
    assert server.sessions[-1].history()[1] == ("system", "You said aloud: First.")
    assert "You said aloud" in only(Prompted, reply)[-1].text


def test_a_call_ends_a_reply_and_its_result_goes_back():
    with serving(Say(calls=[("add", '{"item": "eggs"}')]), HELLO) as (server, system):
        (call,) = only(ToolCall, ask(system, "Add eggs.", tools=(TOOL,)))
        turn = Turn("user", text="Add eggs.", tool_rounds=(ToolRound((call,), ('{"ok": true}',)),))
        reply = list(system.respond(Request((turn,), tools=(TOOL,), may_call=False), threading.Event()))
    session = server.sessions[-1]
    assert (call.name, call.arguments, written(reply), session.refused) == (
        "add",
        '{"item": "eggs"}',
        HELLO.text,
        [],
    )
    assert session.history()[1:3] == [("function_call", "add"), ("function_call_output", '{"ok": true}')]
    assert session.of("response.create")[0]["response"] == {"tool_choice": "none"}


def test_a_reply_that_the_server_cut_is_marked():
    with serving(Say("Half of", 1, status="incomplete")) as (_, system):
        assert ask(system, "Hello?")[-1] == Cut()


def test_cancelling_hangs_up():
    with serving(Say("And so on", 1, status="in_progress")) as (server, system):
        cancel = threading.Event()
        pieces = system.respond(request("Hello?"), cancel)
        next(piece for piece in pieces if isinstance(piece, Text))
        cancel.set()
        assert list(pieces) == []
        wait_until(lambda: server.sessions[0].over)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (Say("Oops", 1, status="failed"), "reported an error.*server_error"),
        (Say("Oops", 1, status="cancelled"), "broke off its reply"),
        (Say("Mute"), "words with no sound"),
        (Say("Written", written=True), "words with no sound"),
        (lambda session: session.socket.close(1011), "broke off the connection"),
        (lambda session: session.socket.send("<html>"), "not a Realtime event"),
        (lambda session: session.socket.send("[]"), "not a Realtime event"),
        (
            lambda session: session.error("insufficient_quota", f"No credit for {KEY}"),
            r"No credit for \[key\]",
        ),
    ],
)
def test_a_fault_is_named_without_the_key_and_costs_one_reply(step, words, with_key):
    with serving(step, HELLO, key=KEY, **with_key) as (_, system):
        with pytest.raises(ResponseError, match=words) as caught:
            ask(system, "Hello?")
        assert caught.value.cause == Cause.SERVER and KEY not in str(caught.value)
        assert written(ask(system, "Hello?")) == HELLO.text


def test_a_silent_server_runs_out_of_time():
    with serving(lambda _: None, timeout_s=0.5) as (_, system), pytest.raises(ResponseError) as caught:
        ask(system, "Hello?")
    assert caught.value.cause == Cause.TIMEOUT


def test_a_wrong_or_missing_key_is_named(with_key, monkeypatch):
    with serving(HELLO, key="another", **with_key) as (server, system):
        with pytest.raises(ResponseError, match="401") as caught:
            ask(system, "Hello?")
        assert caught.value.cause == Cause.API_KEY and KEY[-6:] not in str(caught.value)
        monkeypatch.delenv("REALTIME_KEY")
        with pytest.raises(ModelError, match="REALTIME_KEY"), realtime_system(server.url, **with_key):
            pass


def test_a_busy_server_is_tried_again_and_a_redirect_is_not_followed():
    with serving(HELLO, statuses=[307, 503]) as (server, system):
        with pytest.raises(ResponseError, match="only to the address that the study names"):
            ask(system, "Hello?")
        assert written(ask(system, "Hello?")) == HELLO.text
    assert server.paths == ["/v1/realtime?model=theirs"] * 3


def test_a_server_that_is_down_fails_its_reply_and_not_the_warm_up():
    with realtime_system(f"ws://127.0.0.1:{free_port()}/v1/realtime") as system:
        system.own.warm_up()
        with pytest.raises(ResponseError, match="cannot be reached"):
            ask(system, QUESTION)


def test_extra_fields_are_merged_in_and_one_that_is_refused_fails():
    with serving(HELLO, extra={"audio": {"output": {"speed": 1.2}}}) as (server, system):
        ask(system, "Hello?")
        assert server.sessions[0].config["audio"]["output"].keys() == {"format", "speed"}
        with (
            realtime_system(server.url, extra={"colour": "red"}) as other,
            pytest.raises(ResponseError, match="colour"),
        ):
            ask(other, "Hello?")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"url": "https://gpu-box/v1/realtime"}, "ws:// or wss://"),
        ({"url": "wss://gpu-box/v1/realtime?model=x"}, "goes in `model`"),
        ({"url": "wss://gpu-box/v1/realtime?api-key=x"}, "no password or key"),
        ({"voice": "piper"}, "server_voice"),
        ({"thinking": True}, "no `thinking`"),
        ({"extra": {"audio": {"output": {"voice": "ash"}}}}, "server_voice"),
        ({"extra": {"api_key": KEY}}, "key_variable"),
        ({"turn_detection": {"create_response": False}}, "nothing would answer"),
        ({"turn_detection": {"interrupt_response": False}}, "`interruptions`"),
        ({"turn_taking": {"silence_s": 1}}, "`turn_detection`"),
    ],
)
def test_keys_that_could_not_work_are_refused_with_advice(keys, words):
    with pytest.raises(pydantic.ValidationError, match=words):
        realtime(**{"url": "ws://gpu-box/v1/realtime"} | keys)


def test_its_fingerprint_follows_only_what_takes_effect():
    def identity(turn_taking=None, **keys):
        return realtime("ws://gpu-box", **keys).identity(
            settings(turn_taking=TurnTaking(**turn_taking or {}))
        )

    assert identity() == identity({"silence_s": 2, "interruptions": "any_speech"}, key_variable="KEY")
    changed = [identity({"delay_s": 1}), identity({"interruptions": "never"}), identity(server_voice="ash")]
    assert identity() not in [*changed, identity(turn_detection={"type": "semantic_vad"})]
