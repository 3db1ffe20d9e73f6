"""The path up to the first trial, and after the last."""

import pytest

from talkbooth.inference.base.sound_files import wav_bytes
from talkbooth.study.record import database, events
from talkbooth.study.session.commands import SKIP, Choose, Press, Release, Replay
from tests.study.fakes import SILENCE, SYSTEMS, TRANSCRIPT, system, tone, write_items

CONSENT = {"information": "This study compares assistants."}
SERVER = system(2, kind="server", url="http://127.0.0.1:9/v1")


def screens(driver):
    return [*dict.fromkeys(view.screen for view, _ in driver.seen if view.step != "wait")]


def test_the_full_path_runs_in_order_and_ends_with_the_debrief_and_a_withdrawal_code(start):
    driver = start(full=True)
    last = driver.finish()
    trials = [[f"trial {n}.1 {step}" for step in ("ask", "listen", "vote", "reason")] for n in (1, 2, 3)]
    assert screens(driver) == [
        "page consent",
        *(f"consent {choice}" for choice in ("take_part", "keep_audio", "quote", "share")),
        "question age",
        "sound check",
        "sound check heard",
        "page instructions",
        "page block 1",
        *trials[0],
        *trials[1],
        "page block 3",
        *trials[2],
        "question comments",
        "question recognised_a_system",
        "farewell",
    ]
    assert (last.body, last.code) == (
        "The answers came from language models.",
        driver.progress.started.withdrawal_code,
    )
    assert [*dict.fromkeys(view.progress for view, _ in driver.seen if view.progress)] == [
        "Practice 1 of 1",
        "Question 1 of 2",
        "Question 2 of 2",
    ]
    assert (driver.progress.outcome, driver.microphone.is_open) == ("completed", False)
    with database.reading(driver.study.folder) as db:
        assert db.sql("SELECT left_out FROM votes ORDER BY trial").fetchall() == [
            ("practice",),
            (None,),
            (None,),
        ]


def test_the_microphone_stays_closed_until_consent_and_screening_are_passed(start):
    driver = start(full=True)
    while driver.view.step != "sound_check":
        driver.do(Press())
        driver.do(Release())
        assert driver.microphone.openings == 0
        driver.act()
    assert driver.microphone.is_open


@pytest.mark.parametrize(
    ("answers", "outcome"),
    [({"consent take_part": "no"}, "declined"), ({"question age": "choice Minor"}, "screened_out")],
)
def test_who_declines_or_is_screened_out_is_never_recorded_and_takes_no_slot(start, answers, outcome):
    driver = start(full=True)
    driver.answers = answers
    assert driver.finish().body == driver.study.texts("not_needed")
    assert screens(driver)[-2:] == [*answers, "farewell"]
    assert (driver.progress.outcome, driver.progress.slot, driver.microphone.openings) == (outcome, None, 0)


@pytest.mark.parametrize("keep", ["yes", "no"])
def test_a_voice_reaches_the_disk_only_with_consent_to_keep_it(start, keep):
    driver = start(full=True)
    driver.answers = {"consent keep_audio": keep}

    def recordings():
        files = driver.study.folder.rglob("*wav*")
        return sorted(path.name.split("-")[1] for path in files if "response" not in path.name)

    driver.run_to("ask")
    assert recordings() == []
    driver.microphone.load(tone(1.0))
    driver.do(Press())
    driver.tick(0.5)
    assert recordings() == ["question.wav"] * (keep == "yes")
    driver.do(Release())
    driver.run_to("reason")
    driver.speak()
    driver.finish()
    assert recordings() == (["question.wav"] * 3 + ["reason.wav"]) * (keep == "yes")
    assert [fact.transcript for fact in driver.facts(events.Reasoned) if fact.spoken] == [TRANSCRIPT]


@pytest.mark.parametrize("send", ["yes", "no"])
def test_a_server_gets_a_question_only_with_consent_to_send_it(start, send):
    driver = start(systems=[system(0), system(1), SERVER], trials=3, consent=CONSENT)
    driver.answers = {"consent send_to_server": send}
    driver.finish()
    requests, skipped = driver.runtime.scripts[SYSTEMS[2]].requests, driver.facts(events.Skipped)
    assert (len(requests), len(driver.facts(events.Voted))) == ((2, 3) if send == "yes" else (0, 1))
    assert [fact.cause for fact in skipped] == ["no_server_consent"] * (2 - len(requests))


@pytest.mark.parametrize(("quote", "share"), [("yes", "yes"), ("no", "yes"), ("yes", "no")])
def test_words_and_votes_are_offered_for_quoting_and_sharing_only_with_consent(start, quote, share):
    driver = start(trials=1, consent=CONSENT)
    driver.answers = {"consent quote": quote, "consent share": share, "reason": "Warmer."}
    driver.finish()
    with database.reading(driver.study.folder) as db:
        quotable = db.sql("SELECT reason_text FROM quotable_reasons").fetchall()
        shared = db.sql("SELECT reason_text FROM shareable_votes").fetchall()
    assert quotable == [("Warmer.",)] * (quote == "yes")
    assert shared == [("Warmer." if quote == "yes" else None,)] * (share == "yes")


@pytest.mark.parametrize(
    ("oral", "given", "witness"), [(True, " Ana ", "Ana"), (True, " ", None), (False, "Ana", None)]
)
def test_consent_is_oral_only_where_the_study_allows_it_and_a_witness_is_named(start, oral, given, witness):
    driver = start(consent=CONSENT | {"oral": oral}, witness=given)
    assert driver.run_to("consent").body == (driver.study.texts("consent_oral") if witness else "")
    driver.run_to("ask")
    assert driver.progress.started.witness == witness
    assert {fact.assisted for fact in driver.facts(events.Consented)} == {witness is not None}


def test_a_double_press_cannot_answer_the_next_consent_question(start):
    driver = start(consent=CONSENT)
    first = driver.run_to("consent").screen
    for _ in range(2):
        driver.do(Choose(first, "yes"))
    driver.choose("maybe")
    assert driver.progress.consent == {"take_part": True}


def test_the_sound_check_repeats_until_speech_is_heard_and_heard_back(start):
    driver = start(session={"sound_check": True})
    texts = driver.study.texts
    driver.speak(SILENCE)
    driver.wait(lambda: driver.view.notice == texts("no_speech"))
    driver.speak(tone(0.7))
    driver.wait(lambda: driver.view.choices)
    assert [each.sound.seconds for each in driver.speaker.played] == [0.7]
    driver.choose("no")
    assert (driver.view.step, driver.view.notice) == ("sound_check", texts("sound_check_again"))
    assert driver.run_to("ask").notice == ""
    assert not list(driver.study.folder.rglob("*.wav"))


def test_a_break_holds_the_participant_for_its_seconds(start):
    driver = start(blocks=[{"kind": "break", "seconds": 5}, {"trials": 1}])
    driver.tick(3.5)
    driver.choose()
    assert (driver.view.enabled, driver.view.prompt) == (False, "You can go on in 2 s.")
    driver.tick(1.5)
    driver.choose()
    assert driver.view.step == "ask"


def test_a_required_question_waits_for_an_answer_and_an_optional_one_can_be_skipped(start):
    questions = [
        {"id": "job", "prompt": "Your work?"},
        {"id": "more", "prompt": "More?", "optional": True},
        {"id": "habit", "prompt": "How often?", "choices": ["skip", "Daily"], "optional": True},
        {"id": "mood", "prompt": "Mood?", "choices": ["Good", "Bad"], "optional": True},
    ]
    driver = start(screening=questions)
    driver.type("  ")
    driver.choose()
    driver.choose(SKIP)
    assert driver.view.screen == "question job"
    driver.type(" <b>007</b> {x} ")
    driver.choose()
    driver.type("Never mind.")
    driver.choose(SKIP)
    driver.choose(driver.view.choices[0].value)
    driver.choose(SKIP)
    assert driver.progress.answers == {"job": "<b>007</b> {x}", "more": None, "habit": "skip", "mood": None}


def test_what_the_moderator_enters_is_marked_as_assisted(start):
    driver = start(full=True)
    for step, value in [("consent", "yes"), ("question", "choice Adult"), ("vote", "tie"), ("reason", SKIP)]:
        driver.run_to(step)
        driver.choose(value, assisted=True)
    driver.finish()
    for kind in (events.Consented, events.Answered, events.Voted, events.Reasoned):
        first, *later = (fact.assisted for fact in driver.facts(kind))
        assert (first, set(later)) == (True, {False})


@pytest.fixture
def recorded(folder):
    """Makes prompts whose recordings can be told apart by their length, in tenths of a second."""

    def recorded(tenths):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{tenths}.wav").write_bytes(wav_bytes(tone(tenths / 10)))
        return {"text": f"Prompt {tenths}", "audio": f"{tenths}.wav"}

    return recorded


def heard(driver):
    return [round(each.sound.seconds * 10) for each in driver.speaker.played]


def test_each_prompt_plays_its_recording_when_it_appears_and_again_on_request(start, recorded):
    keys = ("consent_take_part", "vote", "reason", "recognition")
    driver = start(
        mode="text",
        consent={"information": recorded(1)},
        screening=[{"id": "age", "prompt": recorded(3), "choices": ["Adult"]}],
        blocks=[{"trials": 1, "instructions": recorded(4), "tasks": [recorded(5)]}],
        session={"ask_recognition": True, "debrief": recorded(9)},
        texts=dict(zip(keys, map(recorded, (2, 6, 7, 8)), strict=True)),
    )
    for tenths in range(1, 10):
        driver.run_to(lambda _, tenths=tenths: tenths in heard(driver))
        assert driver.view.has_recording
        driver.do(Replay())
    assert heard(driver) == [tenths for tenths in range(1, 10) for _ in range(2)]


def test_someone_who_cannot_read_hears_a_notice_and_then_the_task_again(start, recorded):
    texts = {"no_speech": recorded(2), "paused_moderator": recorded(3)}
    driver = start(mode="text", blocks=[{"trials": 1, "tasks": [recorded(1)]}], texts=texts)
    driver.speak(SILENCE)
    driver.run_to("trial 1.2 ask")
    driver.moderate("pause")
    assert heard(driver) == [1, 2, 1, 3]


def test_an_item_must_be_heard_to_its_end_after_its_spoken_heading(start, recorded, folder):
    write_items(folder / "items", {"tea": "How is tea made?"}, seconds=2)
    driver = start(blocks=[{"trials": 1, "items": "items"}], texts={"item": recorded(10)})
    driver.wait(lambda: driver.view.step == "ask")
    driver.tick(2.5)
    driver.choose()
    assert (driver.view.step, driver.view.enabled, heard(driver)) == ("ask", False, [10, 20])
    driver.tick(0.5)
    assert driver.view.enabled
