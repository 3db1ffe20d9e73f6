"""Dialogues from an item set, whose responses are made once for everyone."""

import csv

import numpy as np
import pytest

from talkbooth.inference.base.sound_files import read_sound, wav_bytes
from talkbooth.study.design.loading import load_study
from talkbooth.study.lifecycle import protocol
from talkbooth.study.record import database, events, study_log
from talkbooth.study.responses import pregenerate
from talkbooth.study.responses.cache import ResponseCache
from tests.study.fakes import MARKER, SYSTEMS, Driver, FakeRuntime, chat, system, tone, write_study

HEADER = ("item", "turn", "text", "audio", "cues", "dimension", "criteria")
TEA = [("tea", 1, "Tea?", "one.wav", "whispers", "Ambient", "Is it hot?"), ("tea", 2, "Milk?", "two.wav")]
PAIR = [{"trials": 1, "items": "items"}]


@pytest.fixture(autouse=True)
def items(folder):
    (folder / "items").mkdir(parents=True)
    for name, seconds in (("one", 1.0), ("two", 2.0)):
        (folder / "items" / f"{name}.wav").write_bytes(wav_bytes(tone(seconds)))

    def write(rows, header=HEADER):
        with (folder / "items" / "metadata.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows])

    write(TEA)
    return write


def rows(folder, query):
    with database.reading(folder) as db:
        return db.execute(query).fetchall()


def requests(runtime):
    return [request for script in runtime.scripts.values() for request in script.requests]


def test_a_rater_hears_each_whole_dialogue_in_turn(start):
    driver = start(blocks=PAIR)
    for script in driver.runtime.scripts.values():
        script.reply = "Yes."
    view = driver.run_to("vote")
    assert chat(view.panels[0]) == [
        ("Speaker", "Tea?"),
        ("Assistant", "Yes."),
        ("Speaker", "Milk?"),
        ("Assistant", "Yes."),
    ]
    # Each question has a gap on both sides, and each reply a pause at its end.
    assert [round(each.sound.seconds, 1) for each in driver.speaker.played] == [1.8, 0.6, 2.8, 0.6] * 2
    driver.finish()
    assert rows(driver.study.folder, "SELECT item, turn, dimension FROM votes") == [("tea", 2, "ambient")]
    assert [fact.again for fact in driver.facts(events.Presented)] == [False]
    assert driver.microphone.openings == 0 and MARKER not in repr(driver.seen).lower()


def test_each_system_hears_the_recordings_with_its_own_history_and_never_the_cues(start):
    driver = start(systems=[system(0, kind="audio"), system(1)], blocks=[PAIR[0] | {"show_cues": True}])
    assert driver.run_to("vote").panels[0].messages[0].text == "Tea? [whispers]"
    for script in driver.runtime.scripts.values():
        first, second = script.requests
        assert (first.turns[0].sound.seconds, second.turns[-1].sound.seconds) == (1, 2)
        assert second.turns[1].text == script.reply
    assert "whispers" not in repr(requests(driver.runtime))


def test_everyone_judges_the_same_stored_responses(folder):
    study = write_study(folder, blocks=PAIR)
    with Driver(study, "P1") as first:
        first.finish()
    with Driver(study, "P2") as second:
        for script in second.runtime.scripts.values():
            script.reply = "Something new."
        second.finish()
    assert requests(second.runtime) == []
    assert rows(folder, "SELECT count(*), count(DISTINCT audio) FROM responses") == [(8, 4)]
    assert len(set(rows(folder, "SELECT model_a FROM votes"))) == 2


def test_generating_ahead_resumes_at_the_turn_where_it_stopped(folder):
    study = write_study(folder, blocks=PAIR)
    runtime, made = FakeRuntime(study), set()

    def stop_at_the_third(step, done, total):
        made.update([(step, done)] if done else [])
        if len(made) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pregenerate.generate_all(study, ResponseCache(study, runtime), stop_at_the_third)
    cache = ResponseCache(study, runtime)
    assert pregenerate.missing(study, cache) == 1
    assert pregenerate.generate_all(study, cache).problems() == []
    assert (len(requests(runtime)), pregenerate.missing(study, cache)) == (4, 0)


@pytest.mark.parametrize(
    ("change", "missing"),
    [
        ("nothing", 0),
        ("cues", 0),
        ("second question", 2),
        ("first question", 4),
        ("prompt", 2),
        ("lost file", 1),
    ],
)
def test_only_what_a_change_touches_is_made_again(folder, items, change, missing):
    study = write_study(folder, blocks=PAIR)
    pregenerate.generate_all(study, ResponseCache(study, FakeRuntime(study)))
    if change == "cues":
        items([(*TEA[0][:4], "shouts"), TEA[1]])
    elif "question" in change:
        (folder / "items" / ("one.wav" if "first" in change else "two.wav")).write_bytes(wav_bytes(tone(3)))
    elif change == "lost file":
        max(folder.glob("runs/*/*response.wav")).unlink()
    study = write_study(
        folder, blocks=PAIR, systems=[system(0, prompt="New." if change == "prompt" else None), system(1)]
    )
    assert pregenerate.missing(study, ResponseCache(study, FakeRuntime(study))) == missing


def test_a_system_that_fails_is_retried_and_reported_and_stops_no_other(folder):
    study = write_study(folder, blocks=PAIR)
    runtime = FakeRuntime(study)
    runtime.scripts[SYSTEMS[0]].failures = 99
    ((system, error),) = pregenerate.generate_all(study, ResponseCache(study, runtime)).errors
    assert system == SYSTEMS[0] and error.startswith("Item tea: ")
    assert len({request.seed for request in runtime.scripts[SYSTEMS[0]].requests}) == 3
    assert rows(folder, "SELECT system, count(error), count(text) FROM generated GROUP BY 1 ORDER BY 1") == [
        (SYSTEMS[0], 3, 0),
        (SYSTEMS[1], 0, 2),
    ]
    with Driver(study, runtime=runtime) as driver:
        driver.finish()
    assert rows(folder, "SELECT system, count(*) FROM failures GROUP BY 1") == [(SYSTEMS[0], 3)]
    assert MARKER not in repr(driver.seen).lower()


def test_a_stopped_stored_response_is_never_played_to_that_person_again(start):
    driver = start(blocks=PAIR)
    driver.run_to(lambda view: view.panels and view.panels[0].status == "playing")
    driver.moderate("stop")
    driver.moderate("resume")
    assert driver.view.step == "finished"
    assert rows(driver.study.folder, "SELECT system, cause FROM failures") == [
        (driver.progress.schedule[0].system_a, "stopped")
    ]


def test_a_stored_response_that_cannot_be_read_ends_in_a_skip(folder):
    study = write_study(folder, blocks=PAIR)
    pregenerate.generate_all(study, ResponseCache(study, FakeRuntime(study)))
    min(folder.glob("runs/*/*response.wav")).write_text("not sound")
    with Driver(study) as driver:
        driver.finish()
    assert [fact.cause for fact in driver.facts(events.Skipped)] == ["failures"]


@pytest.mark.parametrize("mode", ["both", "text"])
def test_a_vote_after_each_turn_plays_one_question_at_a_time(start, mode):
    driver = start(mode=mode, blocks=[PAIR[0] | {"vote": "each_turn", "reasons": False}])
    driver.finish()
    assert list(dict.fromkeys(view.body for view, _ in driver.seen if view.step == "ask")) == [
        "Tea?",
        "Milk?",
    ]
    assert rows(driver.study.folder, "SELECT turn, question FROM votes ORDER BY 1") == [
        (1, "Tea?"),
        (2, "Milk?"),
    ]


def test_written_lines_are_voiced_once_with_a_pitch_for_each_speaker_and_marked_synthetic(start, items):
    items(
        [("pair", 1, "Ana", "One two."), ("pair", 1, "Ben", "Three four.")],
        ("item", "turn", "speaker", "text"),
    )
    driver = start(blocks=[PAIR[0] | {"item_voices": [f"{MARKER}-voice"]}])
    view = driver.run_to("ask")
    assert (view.body, view.notice) == (
        "Ana: One two.\nBen: Three four.",
        driver.study.texts("item_synthetic"),
    )
    driver.finish()
    ((audio, synthetic),) = rows(driver.study.folder, "SELECT question_audio, synthetic FROM attempts")
    sound = read_sound(driver.study.folder / audio)
    halves = np.array_split(sound.samples, 2)
    pitches = [np.argmax(np.abs(np.fft.rfft(half, sound.rate))) for half in halves]
    assert synthetic and pitches == pytest.approx([220 * 0.86, 220 * 1.13], abs=2)
    assert driver.runtime.spoken.count("One two.") == 1


RUBRIC = {
    "blocks": [{"kind": "rating", "trials": 1, "items": "items", "rubric": True}],
    "rubric": {"general": ["Is it clear?"], "ambient": ["Did it notice?"], "semantic": ["Never asked?"]},
}


def test_a_rubric_asks_the_general_the_dimensions_and_the_items_criteria(start):
    driver = start(**RUBRIC)
    assert len(driver.run_to("rate").panels) == 1
    for answer in ("yes", "no", "yes"):
        driver.choose(answer)
    assert rows(
        driver.study.folder, "SELECT level, text, value, top, dimension FROM ratings ORDER BY rated_at"
    ) == [
        ("general", "Is it clear?", 1, 1, "ambient"),
        ("dimension", "Did it notice?", 0, 1, "ambient"),
        ("item", "Is it hot?", 1, 1, "ambient"),
    ]
    assert driver.view.step == "finished"


def test_approved_criteria_join_the_items_own_and_change_the_protocol(folder):
    def setup(study):
        return protocol.setup_of(study, FakeRuntime(study).descriptions)

    before = write_study(folder, **RUBRIC)
    for number, text in ((2, "Is it kind?"), (1, "Taken back?")):
        study_log.log(
            folder, events.Approved(items="items", item="tea", criteria=(text,), author="me", number=number)
        )
    after = load_study(folder)
    assert after.items[1]["tea"].criteria == ("Is it hot?", "Is it kind?")
    assert protocol.changes(setup(before), setup(after)) == ["files.items"]
