"""Trials of several live turns, and conversations that are rated alone."""

import pytest

from talkbooth.study.record import database, events
from talkbooth.study.session.commands import Press, Release, Replay
from tests.study.fakes import MARKER, SILENCE, SYSTEMS, Driver, chat, system, tone

SCALES = [
    {"id": "joy", "prompt": "How pleased are you?", "points": ["Not", "Somewhat", "Very"]},
    {"id": "ease", "prompt": "How easy was it?", "points": ["Hard", "Easy"]},
]
TIMED = {
    "scales": SCALES,
    "blocks": [{"kind": "rating", "trials": 2, "seconds": 20, "scales": ["joy", "ease"]}],
}


def numbered(driver):
    """Each system says whose reply it is by a colour, and to which turn."""
    for colour, script in zip(("Red", "Blue"), driver.runtime.scripts.values(), strict=True):
        script.reply = lambda request, colour=colour: f"{colour} reply {len(request.turns) // 2 + 1}."
    return driver


def said(request):
    return [(turn.role, turn.text) for turn in request.turns]


def rows(driver, query):
    with database.reading(driver.study.folder) as db:
        return db.execute(query).fetchall()


def reopened(driver):
    driver.close()
    return numbered(Driver(driver.study))


def test_a_systems_second_turn_sees_its_own_first_answer_and_never_its_rivals(start):
    driver = numbered(start(blocks=[{"trials": 2, "turns": 3}]))
    red, blue = driver.runtime.scripts.values()
    blue.heard = "As Blue's own Whisper heard it."
    driver.finish()
    for script, colour, heard in ((red, "Red", driver.runtime.transcript), (blue, "Blue", blue.heard)):
        first, second = ([("user", heard), ("assistant", f"{colour} reply {n}.")] for n in (1, 2))
        histories = [said(request)[:-1] for request in script.requests]
        assert histories == [[], first, first + second] * 2
    assert MARKER not in repr(driver.seen).lower()


def test_the_vote_at_the_end_shows_each_whole_dialogue_and_covers_every_turn(start):
    driver = numbered(start(blocks=[{"trials": 1, "turns": 2}]))
    view = driver.run_to("vote")
    colours = ["Red" if name == SYSTEMS[0] else "Blue" for name in driver.progress.schedule[0].systems]
    question = ("You", driver.runtime.transcript)
    assert [chat(panel) for panel in view.panels] == [
        [question, ("Assistant", f"{colour} reply 1."), question, ("Assistant", f"{colour} reply 2.")]
        for colour in colours
    ]
    driver.speaker.played.clear()
    driver.do(Replay("b"))
    driver.tick()
    assert sum(bool(each.sound.samples.any()) for each in driver.speaker.played) == 2
    driver.finish()
    assert rows(driver, "SELECT turn, winner FROM votes") == [(2, "model_a")]
    assert rows(driver, "SELECT turn, status FROM attempts ORDER BY 1") == [(1, "voted"), (2, "voted")]


def test_a_vote_after_each_turn_is_a_row_of_its_own_and_outlasts_a_skip(start):
    driver = numbered(start(blocks=[{"trials": 1, "turns": 3, "vote": "each_turn"}]))
    driver.answers = {"trial 1.1 vote": "tie", "trial 1.2 vote": "model_b"}
    view = driver.run_to("trial 1.2 vote")
    assert [[text[-8:] for _, text in chat(panel)[1::2]] for panel in view.panels] == [
        ["reply 1.", "reply 2."]
    ] * 2
    driver.run_to("trial 1.3 vote")
    driver.moderate("skip", "Enough.")
    assert driver.view.step == "finished"
    assert rows(driver, "SELECT turn, winner, left_out FROM votes ORDER BY 1") == [
        (1, "tie", None),
        (2, "model_b", None),
    ]


def test_silence_or_a_failure_costs_one_turn_and_leaves_no_trace_in_the_history(start):
    driver = numbered(start(blocks=[{"trials": 1, "turns": 2}]))
    red, blue = driver.runtime.scripts.values()
    driver.run_to("trial 1.2 ask")
    driver.speak(SILENCE)
    driver.run_to("trial 1.3 ask")
    blue.failures = 1
    driver.finish()
    assert [text for role, text in said(red.requests[-1]) if role == "assistant"] == ["Red reply 1."]
    statuses = [(1, "voted"), (2, "no_speech"), (2, "void"), (2, "voted")]
    assert rows(driver, "SELECT turn, status FROM attempts ORDER BY attempt") == statuses


def test_a_redo_starts_the_whole_dialogue_again(start):
    driver = numbered(start(blocks=[{"trials": 1, "turns": 2, "vote": "each_turn"}]))
    driver.run_to("trial 1.2 vote")
    driver.moderate("redo", "A door slammed.")
    driver.run_to("vote")
    assert len(driver.runtime.scripts[SYSTEMS[0]].requests[-1].turns) == 1
    driver.finish()
    assert rows(driver, "SELECT turn, left_out FROM votes ORDER BY attempt") == [
        (1, "void"),
        (1, None),
        (2, None),
    ]


def test_a_system_that_named_itself_in_an_earlier_turn_flags_the_vote(start):
    driver = start(systems=[system(0, self_names=["Acme"]), system(1)], blocks=[{"trials": 1, "turns": 2}])
    driver.runtime.scripts[SYSTEMS[0]].reply = lambda request: (
        "Acme here." if len(request.turns) == 1 else "Yes."
    )
    driver.finish()
    assert rows(driver, "SELECT left_out FROM votes") == [("named_itself",)]


def test_an_earlier_transcript_is_not_shown_if_the_sides_heard_it_differently(start):
    driver = start(blocks=[{"trials": 1, "turns": 2}], systems=[system(0), system(1, whisper="other")])
    driver.runtime.scripts[SYSTEMS[1]].heard = "Something else."
    driver.finish()
    assert "Something else" not in repr(driver.seen) and driver.runtime.transcript not in repr(driver.seen)


def test_a_dialogue_resumes_in_its_middle_with_the_stored_history(start):
    driver = numbered(start(blocks=[{"trials": 1, "turns": 3}]))
    before = driver.run_to("trial 1.3 ask")
    with reopened(driver) as driver:
        assert driver.view == before
        driver.finish()
    (request,) = driver.runtime.scripts[SYSTEMS[1]].requests
    assert [text for _, text in said(request)[1::2]] == ["Blue reply 1.", "Blue reply 2."]


@pytest.mark.parametrize(
    ("history", "keep", "restart", "expected"),
    [
        ("audio", "yes", True, "audio"),
        ("audio", "no", False, "audio"),
        ("audio", "no", True, "transcript"),
        ("transcript", "yes", False, "transcript"),
    ],
)
def test_an_audio_model_gets_its_history_as_the_study_chooses_and_the_record_says_how(
    start, history, keep, restart, expected
):
    systems = [system(0, kind="audio", history=history), system(1)]
    driver = start(systems=systems, blocks=[{"trials": 1, "turns": 2}], consent={"information": "Read."})
    driver.answers = {"consent keep_audio": keep}
    driver.run_to("ask")
    driver.speak(tone(0.75))
    driver.run_to("trial 1.2 ask")
    with reopened(driver) if restart else driver as driver:
        driver.finish()
    ears, reader = (script.requests[-1].turns[0] for script in driver.runtime.scripts.values())
    assert (ears.sound and ears.sound.seconds) == (0.75 if expected == "audio" else None)
    assert (ears.text, reader.sound) == (driver.runtime.transcript, None)
    assert rows(driver, "SELECT history FROM responses WHERE turn = 2 ORDER BY system") == [
        (expected,),
        ("transcript",),
    ]


def test_a_timed_conversation_has_one_anonymous_system_and_then_its_scales(start):
    driver = numbered(start(**TIMED))
    assert driver.view.progress == "Conversation 1 of 2 · 0:20 left"
    driver.tick(600)
    view = driver.run_to("rate")
    assert 20 <= driver.progress.trial(1).talked_s < 25 and len(driver.progress.trial(1).turns) > 3
    assert (len(view.panels), [choice.label for choice in view.choices]) == (1, SCALES[0]["points"])
    driver.choose("point 3")
    driver.choose("point 3")
    driver.choose("point 2", assisted=True)
    driver.finish()
    first, second = (each.system_a for each in driver.progress.schedule)
    assert rows(
        driver, "SELECT system, question, value, top, assisted, left_out FROM ratings ORDER BY rated_at"
    ) == [
        (first, "joy", 3, 3, False, None),
        (first, "ease", 2, 2, True, None),
        (second, "joy", 1, 3, False, None),
        (second, "ease", 1, 2, False, None),
    ]
    assert first != second and MARKER not in repr(driver.seen).lower()
    assert rows(driver, "SELECT * FROM votes") == []


def test_time_runs_out_on_a_silent_participant_but_never_in_mid_question(start):
    driver = start(**TIMED)
    driver.run_to("trial 1.2 ask")
    driver.microphone.load(tone(30))
    driver.do(Press())
    driver.tick(30)
    driver.do(Release())
    driver.run_to("rate")
    assert [turn.presented is not None for turn in driver.progress.trial(1).turns] == [True, True]
    driver.run_to("trial 2.2 ask")
    driver.tick(30)
    assert driver.view.screen == "trial 2.1 rate joy"


def test_the_clock_and_the_ratings_so_far_survive_a_restart(start):
    driver = start(**TIMED)
    before = driver.run_to("trial 1.3 ask")
    with reopened(driver) as driver:
        assert driver.view.progress == before.progress != "Conversation 1 of 2 · 0:20 left"
        driver.run_to("rate")
        driver.choose("point 2")
    with reopened(driver) as driver:
        assert driver.view.prompt == "How easy was it?"
        driver.finish()
    assert rows(driver, "SELECT value FROM ratings WHERE trial = 1 AND question = 'joy'") == [(2,)]
    assert len(driver.facts(events.TimeUp)) == 2
