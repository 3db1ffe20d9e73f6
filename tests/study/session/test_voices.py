"""Studies that compare voices."""

import itertools

import numpy as np
import pytest

from talkbooth.study.analysis.standings import standings
from talkbooth.study.base.errors import StudyError
from talkbooth.study.record import events
from talkbooth.study.session.steps import headphones
from tests.study.fakes import SYSTEMS, run_session, system, write_items, write_study
from tests.study.session.test_corrections import SCALES, rows

VOICES = [system(0, voice="one"), system(0, voice="other", name=SYSTEMS[1])]
READERS = [{"name": name, "kind": "reader", "voice": name} for name in SYSTEMS[:2]]
SENTENCES = {"a": "Who are you?", "b": "I am Claude.", "c": "Turn left here."}


@pytest.mark.parametrize("items", [None, "items"])
def test_both_voices_read_one_reply_which_is_made_once(start, folder, items):
    write_items(folder / "items", {"one": "Why?"})
    driver = start(systems=VOICES, responses={"same_words": True}, blocks=[{"trials": 1, "items": items}])
    count = itertools.count()
    for script in driver.runtime.scripts.values():
        script.reply = lambda _: f"This is reply {next(count)}. It has two sentences."
    view = driver.run_to("vote")
    assert ([x.title for x in view.panels], view.prompt) == (
        ["Voice A", "Voice B"],
        "Which voice do you prefer?",
    )
    a, b = driver.facts(events.Responded)[0].responses
    assert a.text == b.text and a.audio != b.audio and {a.system, b.system} == set(SYSTEMS[:2])
    assert sum(len(each.requests) for each in driver.runtime.scripts.values()) == 1


def test_a_shared_reply_that_fails_counts_against_neither_voice_alone(start):
    driver = start(systems=VOICES, responses={"same_words": True}, trials=1)
    for script in driver.runtime.scripts.values():
        script.failures = 1
    driver.finish()
    assert {len(each.failures) for each in driver.facts(events.Voided)} == {2}


def test_readers_say_the_sentences_themselves_and_are_scored_over_listeners_and_sentences(tmp_path):
    write_items(tmp_path / "lines", SENTENCES)
    study = write_study(
        tmp_path,
        systems=READERS,
        scales=SCALES,
        blocks=[{"kind": "rating", "trials": 6, "items": "lines", "scales": ["good"]}],
    )
    for person in range(3):
        driver = run_session(study, f"P{person}", rate=f"point {person + 1}")
    assert "ask" not in {view.step for view, _ in driver.seen} and driver.microphone.openings == 0
    assert {text for (text,) in rows(driver, "SELECT text FROM responses")} == set(SENTENCES.values())
    (scores,) = standings(tmp_path).ratings.scales
    assert (scores.answers, scores.clustered_by) == (18, ("participant", "item"))


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"responses": {"same_words": True}}, "differ only in their voice"),
        (
            {"systems": VOICES, "responses": {"same_words": True}, "blinding": {"timing": "natural"}},
            "only the first",
        ),
        ({"systems": READERS}, "needs a block with `items`"),
        ({"systems": [READERS[0], system(1)]}, "would answer the sentences"),
    ],
)
def test_a_comparison_in_which_the_words_would_differ_is_refused(tmp_path, tables, words):
    with pytest.raises(StudyError, match=words):
        write_study(tmp_path, **tables)


def listen(driver, *, on_headphones):
    """Chooses the tone with the least sound: at one ear, or where both channels have met in the air."""
    driver.wait(lambda: driver.tick(1) or driver.view.enabled)
    tones = [each for each in driver.speaker.played if each.sound.samples.any()][-3:]
    levels = [x.sound.samples.std() * (on_headphones or not x.opposed) for x in tones]
    driver.press(f"tone {np.argmin(levels) + 1}")


@pytest.mark.parametrize("on_headphones", [True, False])
def test_only_someone_on_headphones_passes_their_check_and_takes_a_slot(start, on_headphones):
    driver = start(session={"headphone_check": True})
    driver.press()
    driver.press("tone 1")
    assert driver.view.progress == "Question 1 of 6"
    for _ in range(headphones.ROUNDS * (1 if on_headphones else headphones.TRIES)):
        listen(driver, on_headphones=on_headphones)
    assert rows(driver, "SELECT headphones, outcome, slot FROM sessions") == [
        (True, None, 0) if on_headphones else (False, "screened_out", None)
    ]
