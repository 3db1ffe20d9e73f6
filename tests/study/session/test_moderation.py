"""The moderator's actions, device faults and closing the window, on every step of the path."""

import pytest

from talkbooth.study.record import database, events
from talkbooth.study.session.commands import Press, Replay
from tests.study.fakes import SPEECH, SYSTEMS, TRANSCRIPT, Driver, texts_in

# One of each kind of screen, in the order of the full path. Some are in the midst of something.
STEPS = [
    "page consent",
    "consent keep_audio",
    "question age",
    "sound check",
    "sound check, speaking",
    "sound check heard",
    "trial 1.1 ask",
    "trial 1.1 ask, speaking",
    "trial 1.1 listen, being made",
    "trial 1.1 listen",
    "trial 1.1 vote",
    "trial 1.1 reason",
    "trial 1.1 reason, speaking",
    "trial 1.1 reason, typing",
    "page block 2",
    "question comments, typing",
    "question recognised_a_system",
]
OPTIONS = {"full": True, "blocks": [{"trials": 1}, {"kind": "break", "seconds": 2}, {"trials": 1}]}
# A take that was cut short has no whole responses to go back to.
ASKED_AGAIN = ("trial 1.1 ask, speaking", "trial 1.1 listen, being made")


def reach(driver, step):
    screen, _, doing = step.partition(", ")
    for script in driver.runtime.scripts.values():
        script.start_s = 5.0 * (doing == "being made")
    driver.run_to(screen)
    driver.tick(0.2)
    for script in driver.runtime.scripts.values():
        script.start_s = 0.0
    if doing == "speaking":
        driver.microphone.load(SPEECH)
        driver.do(Press())
        driver.tick(SPEECH.seconds)
    elif doing == "typing":
        driver.type("Half a thought")
    return screen


def screen_after_a_break(step, *, closed):
    screen = step.partition(", ")[0]
    if step in ASKED_AGAIN:
        return "trial 1.2 ask"
    if closed and step.startswith("trial 1.1 reason, "):
        return "page block 2"
    if closed and step == "question comments, typing":
        return "question recognised_a_system"
    return screen.removesuffix(" heard")


def assert_whole(driver):
    """The session ends with every answer, vote and reason once."""
    driver.finish()
    assert [fact.trial for fact in driver.facts(events.Voted)] == [1, 2]
    assert [fact.trial for fact in driver.facts(events.Reasoned)] == [1, 2]
    assert [fact.question for fact in driver.facts(events.Answered)] == [
        "age",
        "comments",
        "recognised_a_system",
    ]
    assert [len(driver.facts(kind)) for kind in (events.Consented, events.Scheduled, events.Responded)] == [
        4,
        1,
        2,
    ]


def typed_and_spoken(driver):
    return set(texts_in([[*vars(fact).values()] for fact in driver.facts()]))


@pytest.mark.parametrize("step", STEPS)
def test_closing_on_any_step_and_resuming_loses_nothing(start, step):
    driver = start(**OPTIONS)
    reach(driver, step)
    before, responded = driver.view, driver.facts(events.Responded)
    driver.close()
    assert (driver.microphone.is_open, driver.speaker.waiting_s) == (False, 0)
    with Driver(driver.study) as resumed:
        for script in resumed.runtime.scripts.values():
            script.reply = "This is new."
        assert resumed.view.screen == screen_after_a_break(step, closed=True)
        if resumed.view.step in ("listen", "vote", "reason"):
            panels = resumed.run_to(lambda view: view.step in ("vote", "reason")).panels
            assert [panel.text for panel in panels] == [each.text for each in responded[0].responses]
            assert resumed.view.question == before.question
        assert_whole(resumed)
        assert ("Half a thought" in typed_and_spoken(resumed)) == step.endswith("typing")
        spoken = [fact.transcript for fact in resumed.facts(events.Reasoned) if fact.spoken]
        assert spoken == [TRANSCRIPT] * (step == "trial 1.1 reason, speaking")


def test_a_resumed_trial_plays_the_same_sounds_from_the_start_and_says_so(start):
    driver = start()
    driver.run_to("listen")
    driver.step_s = 0.5
    driver.run_to(lambda view: view.panels[1].status == "playing")
    driver.close()
    with Driver(driver.study) as resumed:
        resumed.run_to("vote")
        assert [each.sound.seconds for each in resumed.speaker.played] == [
            each.sound.seconds for each in driver.speaker.played
        ]
        assert [fact.again for fact in resumed.facts(events.Presented)] == [True]
        assert not any(script.requests for script in resumed.runtime.scripts.values())


@pytest.mark.parametrize("step", STEPS)
def test_a_pause_on_any_step_closes_the_microphone_ignores_the_participant_and_loses_nothing(start, step):
    driver = start(**OPTIONS)
    screen = reach(driver, step)
    driver.moderate("note", f"At {screen}")
    driver.moderate("pause")
    facts = driver.facts()
    for command in (Press(), Replay("a")):
        driver.do(command)
    driver.choose("model_a")
    driver.tick(60)
    assert (driver.view.step, driver.microphone.is_open, driver.speaker.waiting_s) == ("paused", False, 0)
    assert [fact for fact in driver.facts() if not isinstance(fact, events.Dictated)] == [
        fact for fact in facts if not isinstance(fact, events.Dictated)
    ]
    driver.moderate("resume")
    assert driver.view.screen == screen_after_a_break(step, closed=False)
    assert driver.view.typed == "Half a thought" * step.endswith("typing")
    assert_whole(driver)
    assert [fact.text for fact in driver.facts(events.Noted)] == [f"At {screen}"]
    assert driver.session.console.notes[0].endswith(f"At {screen}")


@pytest.mark.parametrize("step", STEPS)
def test_a_stop_on_any_step_silences_at_once_and_no_unjudged_reply_comes_back(start, step):
    driver = start(**OPTIONS)
    reach(driver, step)
    driver.moderate("stop")
    assert (driver.view.screen, driver.view.panels, driver.speaker.waiting_s) == ("paused stopped", (), 0)
    driver.moderate("resume")
    voids = step in ASKED_AGAIN or step in ("trial 1.1 listen", "trial 1.1 vote")
    assert [fact.cause for fact in driver.facts(events.Voided)] == ["stopped"] * voids
    assert driver.view.screen == ("trial 1.2 ask" if voids else screen_after_a_break(step, closed=False))


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("action", ["redo", "skip"])
def test_redo_and_skip_work_exactly_where_the_console_offers_them_and_need_a_reason(start, step, action):
    driver = start(**OPTIONS)
    screen = reach(driver, step)
    context = screen.rpartition(" ")[2]
    offered = getattr(driver.session.console, f"can_{action}")
    assert offered == (
        context in {"redo": ("listen", "vote", "reason"), "skip": ("ask", "listen", "vote")}[action]
    )
    driver.moderate(action, " ")
    assert driver.view.screen == screen
    driver.moderate(action, "A door slammed.")
    assert driver.view.screen == (
        {"redo": "trial 1.2 ask", "skip": "page block 2"}[action] if offered else screen
    )
    assert ("A door slammed." in typed_and_spoken(driver)) == offered


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("paused", [False, True])
def test_ending_on_any_step_keeps_what_was_typed_and_closes_the_microphone(start, step, paused):
    driver = start(**OPTIONS)
    reach(driver, step)
    if paused:
        driver.moderate("pause")
    driver.moderate("end", "Felt unwell.")
    assert (driver.view.step, driver.microphone.is_open, driver.speaker.waiting_s) == ("finished", False, 0)
    assert driver.view.code == driver.progress.started.withdrawal_code
    assert driver.facts(events.SessionFinished) == [
        events.SessionFinished(outcome="dropped_out", reason="Felt unwell.")
    ]
    assert ("Half a thought" in typed_and_spoken(driver)) == step.endswith("typing")


def test_a_stop_after_a_pause_still_keeps_the_reply_from_being_played_again(start):
    driver = start()
    reach(driver, "trial 1.1 listen")
    for action in ("pause", "stop", "resume"):
        driver.moderate(action)
    assert driver.view.screen == "trial 1.2 ask"


def test_a_stop_records_which_system_was_speaking(start):
    driver = start()
    driver.step_s = 0.5
    driver.run_to(lambda view: view.panels and view.panels[1].status == "playing")
    driver.moderate("stop")
    assert [each.system for each in driver.facts(events.Voided)[0].failures] == [
        driver.progress.schedule[0].system_b
    ]


def test_a_vote_that_is_redone_is_kept_and_only_the_new_one_counts(start):
    driver = start(trials=1)
    driver.run_to("reason")
    driver.moderate("redo", "Pressed the wrong key.")
    driver.answers = {"vote": "model_b"}
    driver.finish()
    with database.reading(driver.study.folder) as db:
        rows = db.sql("SELECT winner, left_out FROM votes ORDER BY attempt").fetchall()
    assert rows == [("model_a", "void"), ("model_b", None)]


def test_an_unplugged_microphone_pauses_until_it_is_back(start):
    driver = start()
    reach(driver, "trial 1.1 ask, speaking")
    driver.microphone.fault, driver.microphone.missing = "It was unplugged.", True
    driver.tick()
    assert driver.session.console.advice.startswith("It was unplugged.")
    driver.moderate("resume")
    assert (driver.view.screen, "No microphone" in driver.session.console.advice) == (
        "paused microphone",
        True,
    )
    assert "[machine]" not in driver.session.console.advice
    driver.microphone.missing = False
    driver.moderate("resume")
    assert driver.run_to("vote").screen == "trial 1.2 vote"


def test_a_trial_whose_models_cannot_load_can_be_skipped(start):
    driver = start(systems=4)
    driver.runtime.loaded, driver.runtime.load_error = [], f"{SYSTEMS[0]} does not fit."
    driver.wait(lambda: driver.view.screen == "paused engine")
    driver.moderate("skip", "It does not load.")
    driver.runtime.load_error = None
    driver.moderate("resume")
    assert driver.run_to("vote").screen == "trial 2.1 vote"
