"""Studies with realtime systems, against a stand-in server."""

import json
import socket

import pytest

from talkbooth.inference.systems import SystemParts
from talkbooth.study.record import events
from tests.desktop.cli import test_study_commands
from tests.inference.realtime_stand_in import Say, StandIn
from tests.inference.replies import wait_until
from tests.study.fakes import FULL_PATH, write_study
from tests.study.record.samples import query
from tests.study.session.test_hands_free import pair, statuses

talkbooth = test_study_commands.talkbooth
KEY = "sk-never-to-be-seen-4711"
HELLO = Say("Hello there, my friend.", 1.0)


@pytest.fixture
def systems(monkeypatch):
    monkeypatch.setenv("REALTIME_KEY", KEY)
    keys = {"kind": "realtime", "key_variable": "REALTIME_KEY", "server_voice": "marin"}
    return lambda url: [{"name": name, "url": url, "model": name, **keys} for name in ("one", "two")]


def holds_no_key(folder):
    return not any(KEY.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def connect_in_lockstep(driver, server):
    """The real client in place of the fake conversation. The test's clock waits for the server."""

    def connect(name, setup):
        config = driver.runtime.systems_config
        spec = config.spec(name)
        conversation = spec.build(SystemParts(config, spec.time_limits(60, 250), None, None)).connect(setup)
        session, hear, heard = server.sessions[-1], conversation.hear, []

        def hear_and_wait(samples):
            hear(samples)
            heard.append(len(samples) / 16)
            wait_until(lambda: session.over or session.settled_ms > sum(heard) - 200)

        conversation.hear = hear_and_wait
        return conversation

    driver.runtime.connect = connect


def test_a_dropped_connection_voids_only_its_conversation(start, systems):
    def drop(session):
        session.socket.socket.shutdown(socket.SHUT_RDWR)

    with StandIn(HELLO, drop, HELLO, key=KEY) as server:
        driver = start(systems=systems(server.url), session={"instructions": "Talk."}, **pair())
        connect_in_lockstep(driver, server)
        driver.finish()
    a, b = driver.progress.schedule[0].systems
    assert [session.model for session in server.sessions] == [a, b, b]
    assert [x.cause for x in driver.facts(events.ConversationEnded)] == ["done", "failure", "done"]
    assert [cause for _, cause in statuses(driver)] == [None, "failure", None]
    assert [x.text for x in driver.facts(events.TurnSpoken) if x.speaker == "assistant"] == [HELLO.text] * 2
    assert len(driver.facts(events.Voted)) == 1 and holds_no_key(driver.study.folder)


def test_nothing_is_sent_for_someone_who_does_not_agree_to_it(start, systems):
    with StandIn(HELLO, key=KEY) as server:
        driver = start(systems=systems(server.url), consent=FULL_PATH["consent"], **pair())
        connect_in_lockstep(driver, server)
        driver.answers = {"consent send_to_server": "no"}
        driver.finish()
    assert "consent send_to_server" in {view.screen for view, _ in driver.seen} and server.paths == []


@pytest.fixture
def study_of(folder, systems, talkbooth, demo_store, monkeypatch):
    monkeypatch.setenv("TALKBOOTH_HOME", str(demo_store.home))
    usual = {
        "questions": {"whisper": "whisper-base", "quick_decoding": True},
        "machine": {"device": "cpu", "threads": 1},
    }
    return lambda url, **keys: write_study(folder, systems=systems(url), **usual | keys)


@pytest.mark.models
def test_check_asks_in_words_if_the_server_takes_no_tone_for_speech(study_of, talkbooth, folder):
    with StandIn(HELLO, key=KEY, quirks=["open"], least_peak=30_000) as server:
        study_of(server.url, blocks=[{"trials": 1}])
        findings = json.loads(talkbooth("check", folder, "--no-sound", "--json").out)["findings"]
    replies = [each for each in findings if each["topic"] == "replies"]
    assert [each["level"] for each in replies] == ["ok", "ok"] and "marin" in replies[0]["text"]


@pytest.mark.models
def test_push_to_talk_is_rehearsed_and_what_was_sent_is_recorded(study_of, talkbooth, folder):
    with StandIn(HELLO, key=KEY) as server:
        study_of(server.url, blocks=[{"trials": 1, "turns": 2, "reasons": False}])
        assert talkbooth("rehearse", folder).code == 0
    rows = query(
        folder,
        "SELECT turn, text, audio IS NOT NULL, sent ->> '$.audio.output.voice' FROM responses ORDER BY 1",
    )
    assert rows == [(turn, HELLO.text, True, "marin") for turn in (1, 1, 2, 2)]
    assert [role for role, _ in server.sessions[-1].history()] == ["user", "assistant"] * 2
    assert query(folder, "SELECT * FROM failures") == [] and holds_no_key(folder)


@pytest.mark.models
def test_a_scripted_dialogue_is_answered_turn_by_turn(study_of, talkbooth, folder):
    (folder / "talks").mkdir(parents=True)
    turns = [
        {"item": "trip", "turn": n, "text": text} for n, text in enumerate(["Where to?", "Why?"], start=1)
    ]
    (folder / "talks" / "metadata.jsonl").write_text("\n".join(map(json.dumps, turns)), encoding="utf-8")
    with StandIn(HELLO, key=KEY) as server:
        study_of(server.url, blocks=[{"trials": 1, "items": "talks", "reasons": False}])
        assert talkbooth("rehearse", folder).code == 0
    assert query(folder, "SELECT turn, text FROM responses ORDER BY 1") == [
        (n, HELLO.text) for n in (1, 1, 2, 2)
    ]
    assert [role for role, _ in server.sessions[-1].history()] == ["user", "assistant"] * 2
