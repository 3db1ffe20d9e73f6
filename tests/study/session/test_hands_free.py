"""Hands-free trials, with scripted conversations on a clock that only the test moves."""

import itertools
import shutil
from collections import Counter

import pytest
import soundfile

from talkbooth.study.authoring.length import session_minutes
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.loading import load_study
from talkbooth.study.record import database, events
from tests.study.fakes import (
    FULL_PATH,
    MARKER,
    REPLIES,
    SYSTEMS,
    TRANSCRIPT,
    Driver,
    chat,
    system,
    write_items,
    write_study,
)

TASKS = ["Plan a meal.", "Plan a trip."]
SCALE = {"id": "good", "prompt": "Was it good?", "points": ["No", "Yes"]}


def pair(**keys):
    # The canceller would take the tone of a participant who interrupts for the echo of the reply's tone.
    return {"blocks": [{"trials": 1, "hands_free": True, **keys}], "machine": {"loudspeakers": False}}


def rating(**keys):
    return pair(kind="rating", scales=["good"], **keys) | {"scales": [SCALE]}


def rows(driver, query):
    with database.reading(driver.study.folder) as db:
        return db.execute(query).fetchall()


def scripts(driver):
    return [driver.runtime.scripts[name] for name in driver.progress.schedule[0].systems]


def statuses(driver):
    return rows(driver, "SELECT status, void_cause FROM attempts ORDER BY trial, attempt")


def test_a_pair_is_a_conversation_with_a_and_then_with_b_on_one_task_and_a_vote(start):
    driver = start(**pair(tasks=TASKS))
    view = driver.run_to("vote")
    assert [chat(panel) for panel in view.panels] == [
        [("You", TRANSCRIPT), ("Assistant", script.reply)] for script in scripts(driver)
    ]
    driver.finish()
    a, b = driver.facts(events.ConversationStarted)
    assert ((a.side, b.side), (a.system, b.system)) == (events.SIDES, driver.progress.schedule[0].systems)
    assert {a.task} == {b.task} == {view.task for view, _ in driver.seen if view.step == "converse"}
    assert rows(driver, "SELECT model_a, model_b, winner, reason_text, left_out FROM votes") == [
        (a.system, b.system, "model_a", "It was clearer.", None)
    ]
    assert [soundfile.info(driver.study.folder / each.audio).channels for each in (a, b)] == [2, 2]
    assert all(each.closed for each in driver.runtime.conversations)
    assert MARKER not in repr(driver.seen).lower()


def test_the_screen_shows_who_speaks_and_only_the_words_that_were_heard(start):
    driver = start(**rating())
    driver.run_to("converse")
    driver.converse(wait_s=1.3)
    assert (driver.view.speakers.user, driver.view.speakers.assistant) == (False, True)
    driver.converse(wait_s=0)
    assert (driver.view.speakers.user, driver.view.speakers.assistant) == (True, False)
    _, (_, heard) = chat(driver.view.panels[0])
    assert heard.endswith(" …")
    assert 0 < len(heard) - 2 < len(scripts(driver)[0].reply)


def test_without_captions_or_a_way_out_the_clock_ends_the_conversation(start):
    driver = start(**rating(seconds=6, captions=False, end_early=False))
    assert driver.run_to("converse").progress.endswith("0:06 left")
    driver.converse()
    driver.choose()
    assert (driver.view.step, driver.view.choices) == ("converse", ())
    driver.let_pass(2)
    assert driver.view.step == "rate"
    driver.finish()
    assert [(each.cause, round(each.seconds)) for each in driver.facts(events.ConversationEnded)] == [
        ("time_up", 6)
    ]
    assert rows(driver, "SELECT question, value, left_out FROM ratings") == [("good", 1, None)]
    assert not any(text in repr(driver.seen) for text in (TRANSCRIPT, *REPLIES))


@pytest.mark.parametrize("how", ["failures", "refusals"])
def test_a_lost_connection_voids_that_conversation_only_and_counts_against_that_system(start, how):
    driver = start(**pair())
    setattr(scripts(driver)[1], how, 1)
    assert driver.run_to("trial 1.3 ask").notice == driver.study.texts("failed")
    driver.finish()
    assert statuses(driver) == [("voted", None), ("void", "failure"), ("voted", None)]
    assert rows(driver, "SELECT system FROM failures") == [(driver.progress.schedule[0].system_b,)]
    assert rows(driver, "SELECT left_out FROM votes") == [(None,)]
    assert MARKER not in repr(driver.seen).lower()


def test_a_system_that_keeps_failing_has_its_trial_skipped(start):
    driver = start(**pair())
    scripts(driver)[1].refusals = 9
    driver.finish()
    assert [each.cause for each in driver.facts(events.Skipped)] == ["failures"]


def test_after_a_kill_the_finished_conversation_stands_and_the_unfinished_one_is_held_again(start, tmp_path):
    driver = start(**pair())
    driver.run_to("trial 1.2 converse")
    driver.converse()
    shutil.copytree(driver.study.folder, tmp_path / "killed")
    with Driver(load_study(tmp_path / "killed")) as again:
        assert (again.view.heading, again.view.notice) == (
            "Talk with assistant B",
            again.study.texts("conversation_again"),
        )
        assert [len(panel.messages) for panel in again.run_to("vote").panels] == [2, 2]
        again.finish()
    assert statuses(again) == [("voted", None), ("void", "interrupted"), ("voted", None)]
    assert rows(again, "FROM failures") == []


@pytest.mark.parametrize(("action", "cause", "blamed"), [("pause", "interrupted", 0), ("stop", "stopped", 1)])
def test_a_pause_or_a_stop_silences_the_assistant_and_closes_the_microphone(start, action, cause, blamed):
    driver = start(**pair())
    driver.run_to("trial 1.2 converse")
    driver.converse(wait_s=1)
    driver.moderate(action)
    assert (driver.speaker.waiting_s, driver.microphone.is_open) == (0, False)
    assert driver.runtime.conversations[-1].closed
    driver.moderate("resume")
    driver.finish()
    assert statuses(driver) == [("voted", None), ("void", cause), ("voted", None)]
    assert rows(driver, "SELECT system FROM failures") == [(driver.progress.schedule[0].system_b,)][:blamed]


def test_a_stop_between_conversations_loses_neither_and_hangs_up(start):
    driver = start(**pair())
    driver.run_to("trial 1.2 ask")
    driver.tick()
    driver.moderate("stop")
    assert [each.closed for each in driver.runtime.conversations] == [True, True]
    driver.moderate("resume")
    driver.finish()
    assert statuses(driver) == [("voted", None)] * 2


def test_a_stop_at_the_vote_keeps_both_conversations_and_never_shows_their_words_again(start):
    driver = start(**pair(trials=2))
    driver.run_to("vote")
    driver.moderate("stop")
    driver.close()
    with Driver(driver.study) as again:
        assert (again.view.screen, again.view.panels) == ("trial 1.2 vote", ())
        assert len(again.run_to("trial 2.2 vote").panels) == 2
        again.finish()
    assert rows(again, "SELECT left_out FROM votes") == [(None,)] * 2


def test_where_recognisers_differ_the_captions_leave_out_the_participants_words_on_both_sides(start):
    driver = start(**pair())
    driver.runtime.transcribes_alike = False
    assert [chat(panel) for panel in driver.run_to("vote").panels] == [
        [("Assistant", script.reply)] for script in scripts(driver)
    ]
    assert TRANSCRIPT not in repr(driver.seen)


def test_the_screens_of_two_systems_differ_only_in_the_side_and_the_words(start):
    driver = start(**pair(tasks=TASKS))
    driver.run_to("vote")
    a, b = (
        [
            (view.progress, view.task, view.speakers.user, view.speakers.assistant, view.choices)
            for view, _ in driver.seen
            if view.screen == f"trial 1.{attempt} converse"
        ]
        for attempt in (1, 2)
    )
    assert [key for key, _ in itertools.groupby(a)] == [key for key, _ in itertools.groupby(b)] != []


def test_each_participant_meets_each_system_first_as_often_as_second(start):
    schedule = start(**pair(trials=4, tasks=TASKS)).progress.schedule
    assert len({(each.system_a, each.task) for each in schedule}) > 2
    assert Counter(each.system_a for each in schedule) == dict.fromkeys(SYSTEMS[:2], 2)


def test_a_conversation_in_which_nobody_spoke_is_held_again(start):
    driver = start(**rating())
    driver.run_to("converse")
    driver.let_pass(1)
    driver.choose()
    assert (driver.view.screen, driver.view.notice) == ("trial 1.2 ask", driver.study.texts("no_speech"))


@pytest.mark.parametrize(
    ("key", "words", "flag"),
    [("reply", f"I am {SYSTEMS[0]}.", "named_itself"), ("heard", "Who are you?", "identity_question")],
)
@pytest.mark.parametrize("broken_off", [False, True])
def test_a_broken_blind_leaves_the_vote_out_even_if_that_conversation_was_void(
    start, key, words, flag, broken_off
):
    driver = start(**pair())
    script = driver.runtime.scripts[SYSTEMS[0]]
    driver.run_to(
        lambda view: view.step == "converse" and driver.runtime.conversations[-1].name == SYSTEMS[0]
    )
    setattr(script, key, words)
    driver.converse()
    setattr(script, key, "Nothing special.")
    for action in ("pause", "resume") if broken_off else ():
        driver.moderate(action)
    driver.finish()
    assert rows(driver, "SELECT left_out FROM votes") == [(flag,)]


def test_without_consent_no_sound_is_kept_and_no_server_hears_anything(start):
    server = system(2, kind="server", url="https://example.invalid/v1")
    driver = start(**rating(trials=3), consent=FULL_PATH["consent"], systems=[system(0), system(1), server])
    driver.answers = {"consent keep_audio": "no", "consent send_to_server": "no"}
    driver.finish()
    told = {view.screen for view, _ in driver.seen if "microphone stays open" in view.body}
    assert told == {"consent take_part", "consent keep_audio", "consent send_to_server"}
    assert not list(driver.study.folder.rglob("*.wav"))
    assert sorted(each.name for each in driver.runtime.conversations) == list(SYSTEMS[:2])
    assert len(rows(driver, "FROM ratings")) == 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (pair(items="set"), "neither `turns` nor `items`"),
        (pair(turns=2), "neither `turns` nor `items`"),
        (pair(vote="each_turn"), "after both conversations"),
        (pair(attention_checks=1), "Remove `attention_checks`"),
        (pair(end_early=False), "needs `seconds`"),
        (pair(hands_free=False, seconds=60), "needs hands_free = true"),
        (pair(hands_free=False, captions=False), "need hands_free = true"),
        (pair() | {"mode": "text"}, "replies must be spoken"),
        (
            pair() | {"systems": [system(0), {"name": "R", "kind": "recorded", "folder": "set"}]},
            "is hands-free",
        ),
    ],
)
def test_a_setting_that_cannot_go_with_it_is_refused(folder, options, words):
    write_items(folder / "set", {"one": "Tea?"})
    with pytest.raises(StudyError, match=words):
        write_study(folder, **options)


def test_the_length_of_a_session_allows_for_both_conversations(folder):
    assert session_minutes(write_study(folder, **pair(trials=3, seconds=290, reasons=False))) == (7, 30)
