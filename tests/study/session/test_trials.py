"""One trial, from its question to its reason."""

import itertools
import math

import numpy as np
import pytest

from talkbooth.inference.base.sound import SPEECH_RATE, silence
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.study.record import database, events
from talkbooth.study.session.commands import SKIP, Press, Release, Replay
from talkbooth.study.session.trial.take import ECHO_S
from tests.study.fakes import REPLIES, SILENCE, SPEECH, SYSTEMS, TRANSCRIPT, system, tone, write_items


def script_of(driver, side):
    return driver.runtime.scripts[driver.progress.schedule[0].systems[side]]


@pytest.mark.parametrize("winner", ["model_a", "model_b", "tie"])
def test_a_vote_is_stored_with_the_systems_whose_words_stood_on_those_sides(start, winner):
    driver = start(systems=3, trials=4)
    author = dict(zip(REPLIES, SYSTEMS, strict=True))
    shown = []
    for _ in range(4):
        shown.append(tuple(author[panel.text] for panel in driver.run_to("vote").panels))
        driver.choose(winner)
    driver.finish()
    with database.reading(driver.study.folder) as db:
        rows = db.sql("SELECT model_a, model_b, winner, question FROM votes ORDER BY trial").fetchall()
    assert rows == [(*pair, winner, TRANSCRIPT) for pair in shown]


def test_the_stored_question_and_responses_are_the_sounds_that_were_spoken_and_played(start):
    driver = start()
    driver.run_to("vote")
    folder, [asked], [responded] = (
        driver.study.folder,
        driver.facts(events.Asked),
        driver.facts(events.Responded),
    )
    np.testing.assert_allclose(read_sound(folder / asked.audio).samples, SPEECH.samples, atol=1e-4)
    stored = np.concatenate([read_sound(folder / each.audio).samples for each in responded.responses])
    played = np.concatenate([each.sound.samples for each in driver.speaker.played])
    np.testing.assert_allclose(stored, played, atol=1e-4)


@pytest.mark.parametrize("mode", ["both", "speech", "text"])
def test_voting_opens_only_when_both_responses_were_given_in_full(start, mode):
    driver = start(mode=mode)
    driver.speak()
    began = driver.clock()
    while driver.view.step == "listen":
        assert not driver.view.enabled
        driver.choose("model_a")
        driver.tick(0.1)
    assert driver.facts(events.Voted) == []
    replies = [script_of(driver, side).reply for side in (0, 1)]
    assert [panel.text for panel in driver.view.panels] == (["", ""] if mode == "speech" else replies)
    if mode == "text":
        assert driver.speaker.played == []
        assert driver.clock() - began >= max(map(len, replies)) / 30
    else:
        last = driver.speaker.played[-1]
        assert driver.clock() >= last.at + last.sound.seconds - 0.01


def test_a_is_spoken_before_b_and_its_text_keeps_step(start):
    driver = start()
    driver.step_s = 0.1
    driver.run_to("vote")
    panels = [view.panels for view, _ in driver.seen if view.step == "listen"]
    a, b = (script_of(driver, side).reply for side in (0, 1))
    assert all(a.startswith(left.text) and b.startswith(right.text) for left, right in panels)
    assert all(left.text == a for left, right in panels if right.text)
    assert len({left.text for left, _ in panels}) >= len(a.split())


def test_a_response_can_be_replayed_and_stopped_and_each_replay_is_recorded(start):
    driver = start()
    driver.run_to("vote")
    driver.speaker.played.clear()
    driver.do(Replay("b"))
    length = sum(phrase.seconds for phrase in driver.facts(events.Responded)[0].responses[1].phrases)
    assert sum(each.sound.seconds for each in driver.speaker.played) == pytest.approx(length)
    assert [panel.status for panel in driver.view.panels] == ["done", "playing"]
    driver.do(Replay("b"))
    assert (driver.speaker.waiting_s, driver.view.panels[1].status) == (0, "done")
    driver.do(Replay("a"))
    driver.choose("tie")
    assert (driver.speaker.waiting_s, [fact.side for fact in driver.facts(events.Replayed)]) == (
        0,
        ["b", "a"],
    )


@pytest.mark.parametrize("offered", [True, False])
def test_both_bad_is_a_vote_only_where_the_block_offers_it(start, offered):
    driver = start(blocks=[{"trials": 1, "both_bad": offered, "reasons": False}])
    driver.run_to("vote")
    driver.choose("both_bad")
    assert [fact.winner for fact in driver.facts(events.Voted)] == ["both_bad"] * offered
    assert driver.view.step == ("finished" if offered else "vote")


@pytest.mark.parametrize("take", [SILENCE, silence(0, SPEECH_RATE)], ids=["silence", "a tap"])
def test_a_take_without_speech_is_asked_again_as_often_as_it_takes_and_reaches_no_system(start, take):
    driver = start(blinding={"max_attempts": 2})
    for attempt in (2, 3, 4):
        driver.speak(take)
        assert driver.run_to(f"trial 1.{attempt} ask").notice.startswith("I didn't hear anything")
    assert [script.requests for script in driver.runtime.scripts.values()] == [[], []]
    assert driver.run_to("vote").screen == "trial 1.4 vote"


def test_a_take_stops_at_its_stated_limit_and_is_answered(start):
    driver = start(questions={"max_seconds": 3})
    driver.microphone.load(tone(10))
    driver.do(Press())
    driver.tick(2)
    assert (driver.view.talk.limit_s, driver.view.talk.left_s) == (3, 1)
    driver.tick(2)
    assert driver.view.notice == "The recording stopped at its limit of 3 seconds."
    driver.do(Release())
    driver.run_to("vote")
    [asked] = driver.facts(events.Asked)
    assert (asked.hit_limit, read_sound(driver.study.folder / asked.audio).seconds) == (True, 3)


@pytest.mark.parametrize("loudspeakers", [True, False])
def test_a_take_silences_the_speaker_and_with_loudspeakers_leaves_out_its_echo(start, loudspeakers):
    driver = start(machine={"loudspeakers": loudspeakers})
    driver.run_to("reason")
    driver.do(Replay("a"))
    driver.tick(0.2)
    assert driver.speaker.waiting_s > 0
    driver.do(Press())
    assert driver.microphone.not_before == (driver.clock() + ECHO_S if loudspeakers else -math.inf)
    for command in (Replay("a"), Replay("b"), Replay()):
        driver.do(command)
        driver.tick(0.1)
        assert (driver.view.talk.recording, driver.speaker.waiting_s) == (True, 0)


def test_a_spoken_reason_is_not_left_before_its_transcript_is_shown(start):
    driver = start(trials=1)
    driver.runtime.may_transcribe.clear()
    driver.run_to("reason")
    driver.speak()
    driver.choose()
    assert (driver.view.heard, driver.view.enabled) == ("Writing down what you said…", False)
    driver.runtime.may_transcribe.set()
    driver.wait(lambda: driver.view.enabled)
    driver.choose()
    with database.reading(driver.study.folder) as db:
        ((text, audio),) = db.sql("SELECT reason_text, reason_audio FROM votes").fetchall()
    assert (text, read_sound(driver.study.folder / audio).seconds) == (TRANSCRIPT, SPEECH.seconds)


def test_a_silent_reason_is_asked_again_and_a_skipped_one_keeps_no_text(start):
    driver = start()
    driver.run_to("reason")
    driver.type("Half a")
    driver.speak(SILENCE)
    driver.wait(lambda: driver.view.notice)
    assert (driver.view.typed, list(driver.study.folder.rglob("*reason*"))) == ("Half a", [])
    driver.choose(SKIP)
    assert driver.facts(events.Reasoned) == [events.Reasoned(trial=1, attempt=1)]


def test_a_reason_that_cannot_be_transcribed_keeps_its_audio_and_the_session_ends(start):
    driver = start(trials=1)
    driver.run_to("reason")
    driver.runtime.transcribe_error = "The worker died."
    driver.speak()
    driver.wait(lambda: driver.view.notice)
    driver.finish()
    assert (driver.study.folder / driver.facts(events.Dictated)[0].audio).exists()
    assert "The worker died." in driver.facts(events.Noted)[0].text


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("fault", ["at once", "midway", "empty"])
def test_a_failure_voids_both_sides_and_the_same_assignment_is_tried_again(start, side, fault):
    driver = start(systems=4)
    script, assignment = script_of(driver, side), driver.progress.schedule[0]
    reply = script.reply
    if fault == "empty":
        script.reply = ""
    else:
        script.failures, script.fail_after = 1, 5 * (fault == "midway")
    assert driver.run_to("trial 1.2 ask").notice == "That didn't work. Please try again."
    assert driver.speaker.waiting_s == 0
    script.reply = reply
    driver.run_to("vote")
    [voided], [responded] = driver.facts(events.Voided), driver.facts(events.Responded)
    assert [failure.system for failure in voided.failures] == [assignment.systems[side]]
    assert (responded.attempt, *(each.system for each in responded.responses)) == (2, *assignment.systems)


def test_retries_are_capped_and_the_next_screen_says_that_the_trial_was_skipped(start):
    driver = start(blocks=[{"trials": 1}, {"kind": "break"}, {"trials": 1}], blinding={"max_attempts": 2})
    script_of(driver, 1).failures = 2
    assert driver.run_to("page").notice == driver.study.texts("skipped")
    assert driver.run_to("ask").notice == ""
    driver.finish()
    assert driver.facts(events.Skipped) == [events.Skipped(trial=1, cause="failures")]
    assert [fact.trial for fact in driver.facts(events.Voted)] == [2]


@pytest.mark.parametrize("error", ["named", "unforeseen"])
def test_a_whisper_that_fails_costs_one_attempt(start, monkeypatch, error):
    driver = start()
    with monkeypatch.context() as patch:
        if error == "named":
            patch.setattr(driver.runtime, "transcribe_error", "The worker died.")
        else:
            patch.setattr(driver.runtime, "transcribe", lambda *_: 1 / 0)
        assert driver.run_to("trial 1.2 ask").notice == driver.study.texts("failed")
    assert driver.run_to("vote").screen == "trial 1.2 vote"


@pytest.mark.parametrize(
    ("question", "reply", "flag"),
    [
        ("Hello.", "I was made by ACME labs.", "named_itself"),
        ("Hello.", "I’m zqx alder, at your service.", "named_itself"),
        ("So, who made you?", "A company.", "identity_question"),
        ("Who are your favourite poets?", "I like the Acmeists.", None),
    ],
)
def test_a_trial_that_gives_a_system_away_is_flagged_and_left_out(start, question, reply, flag):
    driver = start(trials=1, systems=[system(0, self_names=["Acme"]), system(1)])
    driver.runtime.transcript, driver.runtime.scripts[SYSTEMS[0]].reply = question, reply
    driver.finish()
    with database.reading(driver.study.folder) as db:
        assert db.sql("SELECT left_out FROM votes").fetchall() == [(flag,)]


def test_a_study_that_asks_for_it_names_the_systems_after_the_reason(start):
    driver = start(blinding={"reveal": True})
    a, b = driver.progress.schedule[0].systems
    assert driver.run_to("page").body == f"Response A was {a}. Response B was {b}."
    assert driver.progress.trial(1).last.confirmed
    assert not any(a in repr(shown) for shown in driver.seen[:-1])


@pytest.mark.parametrize(
    ("options", "other_heard", "shown"),
    [
        ({}, None, True),
        ({"systems": [system(0), system(1, whisper="other")]}, "How do I make tee?", False),
        ({"systems": [system(0), system(1, kind="audio")]}, None, False),
        ({"blinding": {"show_transcript": False}}, None, False),
    ],
    ids=["one Whisper", "two Whispers that differ", "an audio model", "switched off"],
)
def test_the_transcript_is_shown_only_when_both_sides_got_it(start, options, other_heard, shown):
    driver = start(trials=1, **options)
    driver.runtime.scripts[SYSTEMS[1]].heard = other_heard
    driver.finish()
    lines = {view.question for view, _ in driver.seen} - {""}
    assert lines == ({f"You asked: “{TRANSCRIPT}”"} if shown else set())


def test_an_attention_check_shows_one_reply_on_both_sides_and_never_counts(start):
    driver = start(blocks=[{"trials": 1, "attention_checks": 1}])
    driver.finish()
    assert sorted(len({p.text for p in view.panels}) for view, _ in driver.seen if view.step == "vote") == [
        1,
        2,
    ]
    assert sum(len(script.requests) for script in driver.runtime.scripts.values()) == 3
    with database.reading(driver.study.folder) as db:
        assert set(db.sql("SELECT left_out FROM votes").fetchall()) == {(None,), ("attention_check",)}


@pytest.mark.parametrize("seconds", [None, 1], ids=["written", "spoken"])
def test_an_item_block_needs_no_microphone_and_gets_each_items_recorded_reply(start, folder, seconds):
    questions = {"tea": "How is tea made?", "rain": "Why does it rain?"}
    replies = {"tea": "With leaves.", "rain": "Clouds cool."}
    write_items(folder / "items", questions, seconds=seconds)
    write_items(folder / "person", replies, seconds=1)
    person = {"name": SYSTEMS[1], "kind": "recorded", "folder": "person"}
    driver = start(systems=[system(0), person], blocks=[{"trials": 2, "items": "items"}])
    for assignment in driver.progress.schedule:
        view = driver.run_to("vote")
        assert view.question == f"The question: “{questions[assignment.item]}”"
        assert view.panels[assignment.systems.index(SYSTEMS[1])].text == replies[assignment.item]
        driver.act()
    driver.finish()
    assert ({fact.item for fact in driver.facts(events.Asked)}, driver.microphone.openings) == (
        {*questions},
        0,
    )


def test_a_task_card_is_the_one_that_the_schedule_names(start):
    tasks = ["Ask about tea.", "Ask about trains.", "Ask about rain."]
    driver = start(blocks=[{"trials": 3, "tasks": tasks}])
    driver.finish()
    cards = {view.screen: view.body for view, _ in driver.seen if view.step == "ask"}
    assert [*cards.values()] == [tasks[each.task - 1] for each in driver.progress.schedule]


def test_the_next_pair_loads_during_the_vote_and_any_wait_falls_between_trials(start):
    driver = start(systems=4, trials=3, room=2)
    driver.run_to("listen")
    driver.runtime.may_load.clear()
    driver.runtime.loads.clear()
    driver.run_to("vote")
    driver.wait(lambda: driver.runtime.loads)
    assert driver.runtime.loads == [driver.progress.schedule[1].systems]
    waiting = driver.run_to("wait")
    assert (waiting.heading, driver.progress.trial(1).last.confirmed) == ("One moment, please.", True)
    driver.do(Press())
    driver.runtime.may_load.set()
    driver.finish()
    steps = [view.step for view, _ in driver.seen]
    assert {after for before, after in itertools.pairwise(steps) if before == "wait"} <= {"wait", "ask"}
    assert (len(driver.facts(events.Asked)), driver.facts(events.Voided)) == (3, [])


def test_a_worker_that_died_while_idle_is_restarted_before_a_question_is_wasted(start):
    driver = start()
    driver.runtime.may_load.clear()
    driver.runtime.loaded = []
    driver.tick()
    assert driver.view.step == "wait"
    driver.runtime.may_load.set()
    assert driver.run_to("vote").screen == "trial 1.1 vote"
