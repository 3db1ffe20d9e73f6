"""A participant can change an answer until they leave its trial or page, and only the last counts."""

import pytest

from talkbooth.study.record import database, events
from talkbooth.study.session.commands import BACK, CONTINUE, SKIP
from talkbooth.study.session.steps.listening import ASK_AGAIN_S
from tests.study.fakes import FULL_PATH, SYSTEMS, TRANSCRIPT, Driver, system

SCALES = [
    {"id": name, "prompt": f"How {name}?", "points": ["Low", "Mid", "High"]} for name in ("good", "kind")
]


def rows(driver, query):
    with database.reading(driver.study.folder) as db:
        return db.sql(query).fetchall()


def test_a_vote_is_changed_from_its_reason_which_is_kept_meanwhile(start):
    driver = start(trials=1)
    driver.run_to("vote")
    driver.press("tie")
    assert driver.view.back == "Change “About the same”"
    driver.type("The second was clearer.")
    driver.press(BACK)
    assert (driver.view.step, driver.view.chosen, driver.view.back) == ("vote", ("tie",), "")
    driver.press("model_b")
    assert (driver.view.prompt, driver.view.typed) == (
        "You chose “B is better”. Why?",
        "The second was clearer.",
    )
    driver.press(CONTINUE)
    assert [each.winner for each in driver.facts(events.Voted)] == ["tie", "model_b"]
    assert rows(driver, "SELECT winner, reason_text, changes FROM votes") == [
        ("model_b", "The second was clearer.", 1)
    ]


def test_with_no_reason_a_vote_stays_on_show_and_is_safe_before_it_is_left(start):
    driver = start(blocks=[{"trials": 2, "reasons": False}], blinding={"reveal": True})
    driver.run_to("vote")
    driver.press(CONTINUE)
    assert (driver.view.step, driver.view.onward) == ("vote", False)
    for winner in ("tie", "tie", "model_a"):
        driver.press(winner)
    assert (driver.view.step, driver.view.chosen, driver.view.onward) == ("vote", ("model_a",), True)
    driver.close()
    assert rows(driver, "SELECT winner, changes FROM votes") == [("model_a", 1)]
    with Driver(driver.study) as resumed:
        assert resumed.view.chosen == ("model_a",)
        resumed.press(CONTINUE)
        # Once the systems are named, there is no way back.
        assert (resumed.view.heading, resumed.view.back) == ("Who answered", "")
        resumed.press(BACK)
        assert resumed.view.heading == "Who answered"


def test_an_earlier_rating_is_changed_and_the_later_one_stands(start):
    driver = start(scales=SCALES, blocks=[{"kind": "rating", "trials": 1, "scales": ["good", "kind"]}])
    driver.run_to("rate")
    for value in ("point 1", "point 2", BACK, "point 3"):
        driver.press(value)
    assert (driver.view.prompt, driver.view.chosen, driver.view.back) == (
        "How kind?",
        ("point 2",),
        "Change “High”",
    )
    driver.finish()
    assert rows(driver, "SELECT question, value, changes FROM ratings ORDER BY 1") == [
        ("good", 3, 1),
        ("kind", 2, 0),
    ]


@pytest.mark.parametrize(
    ("screen", "slip", "meant"),
    [("consent take_part", "no", "yes"), ("question age", "choice Minor", "choice Adult")],
)
def test_a_slip_that_would_end_the_session_waits_to_be_confirmed(start, screen, slip, meant):
    driver = start(full=True)
    driver.run_to(screen)
    driver.press(slip)
    assert (driver.view.screen, driver.view.chosen, driver.progress.outcome) == (screen, (slip,), None)
    driver.press(meant)
    driver.finish()
    assert rows(
        driver, "SELECT outcome, answer FROM sessions JOIN answers USING (session) WHERE question = 'age'"
    ) == [("completed", "Adult")]


def test_consent_that_is_taken_back_takes_what_rested_on_it_and_cannot_be_reached_from_the_screening(start):
    driver = start(
        consent=FULL_PATH["consent"],
        screening=FULL_PATH["screening"],
        blocks=[{"trials": 1, "hands_free": True}],
    )
    driver.run_to("consent share_audio")
    for value in ("yes", BACK, BACK, "no", CONTINUE):
        driver.press(value)
    assert (driver.view.screen, driver.view.back) == ("question age", "")
    assert rows(driver, "SELECT may_quote, may_share, may_share_audio FROM sessions") == [
        (False, True, False)
    ]


def test_a_spoken_answer_shows_its_transcript_and_another_take_replaces_it(start):
    driver = start(
        trials=1, closing=[{"id": "more", "prompt": "Anything else?"}], session={"ask_recognition": True}
    )
    for screen in ("reason", "question more"):
        driver.run_to(screen)
        for words in ("Miss heard.", f"Right, for the {screen}."):
            driver.runtime.transcript = words
            driver.speak()
            driver.wait(lambda: driver.view.enabled)
            assert (driver.view.heard, driver.view.talk.again) == (f"We heard: “{words}”", True)
        driver.press(CONTINUE)
    driver.press(BACK)
    driver.type("Typed too.")
    driver.press(CONTINUE)
    assert [each.text for each in driver.facts(events.Dictated)][::2] == ["Miss heard."] * 2
    takes = [each.audio for each in driver.facts(events.Dictated)]
    assert rows(driver, "SELECT reason_text, reason_audio FROM votes") == [
        ("Right, for the reason.", takes[1])
    ]
    assert rows(driver, "SELECT answer, spoken, audio, changes FROM answers") == [
        ("Typed too. Right, for the question more.", True, takes[3], 1)
    ]
    assert all((driver.study.folder / name).is_file() for name in takes)


def test_a_skipped_reason_drops_its_take_and_a_draft_outlives_a_step_back_and_a_close(start):
    driver = start()
    driver.run_to("reason")
    driver.speak()
    driver.wait(lambda: driver.view.enabled)
    driver.press(SKIP)
    driver.run_to("reason")
    driver.type("Half a thought")
    driver.press(BACK)
    driver.close()
    assert rows(driver, "SELECT reason_text, reason_spoken FROM votes ORDER BY trial") == [
        (None, False),
        ("Half a thought", False),
    ]


def ask(driver, start_s):
    for script in driver.runtime.scripts.values():
        script.start_s = start_s
    driver.run_to("ask")
    driver.speak()
    driver.tick(0.1)


def test_a_misheard_question_is_asked_again_until_the_replies_begin_and_costs_no_attempt(start):
    driver = start(trials=1, blinding={"max_attempts": 1})
    for _ in range(2):
        ask(driver, 3)
        assert (driver.view.question, driver.view.back) == (f"You asked: “{TRANSCRIPT}”", "Ask again")
        driver.press(BACK)
        assert (driver.view.step, driver.view.notice) == ("ask", "Please ask your question again.")
    ask(driver, 0)
    assert driver.view.back == ""
    driver.press(BACK)
    driver.finish()
    assert rows(driver, "SELECT void_cause, transcript FROM attempts ORDER BY attempt") == [
        *[("asked_again", TRANSCRIPT)] * 2,
        (None, TRANSCRIPT),
    ]
    assert rows(driver, "FROM failures") == []


def test_asking_again_cannot_hide_a_system_that_hangs(start):
    driver = start(trials=1)
    ask(driver, 100)
    driver.tick(ASK_AGAIN_S)
    assert driver.view.back == ""


@pytest.mark.parametrize("hears", [False, True])
def test_a_study_can_hold_the_replies_until_a_transcript_that_both_got_is_confirmed(start, hears):
    driver = start(
        trials=1,
        questions={"confirm": True},
        systems=[system(0), system(1, **{"kind": "audio"} if hears else {})],
    )
    ask(driver, 0)
    driver.tick(60)
    assert (driver.view.heading == "Is that what you asked?", bool(driver.speaker.played)) == (
        not hears,
        hears,
    )
    if not hears:
        assert driver.runtime.scripts[SYSTEMS[0]].reply not in repr(driver.seen)
        driver.press(BACK)
        assert driver.view.step == "ask"
    driver.finish()
    assert len(driver.facts(events.Voted)) == 1
