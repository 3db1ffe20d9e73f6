"""Sessions of every kind of block, under random interruptions."""

import random

import pytest

from talkbooth.study.record import events
from tests.study.evaluation.benchmark_study import write_set
from tests.study.fakes import MARKER, SILENCE, Driver, without_mirror, write_study
from tests.study.record.samples import query

BLOCKS = [
    {"trials": 1, "turns": 2},
    {"trials": 1, "turns": 2, "vote": "each_turn"},
    {"trials": 1, "items": "items"},
    {"trials": 1, "items": "items", "vote": "each_turn"},
    {"kind": "rating", "trials": 1, "items": "items", "rubric": True},
    {"kind": "rating", "trials": 1, "seconds": 8, "scales": ["joy"]},
]


def disturb(driver, luck):
    """Returns the driver that goes on."""
    what = luck.choice(["restart", "restart", "pause", "stop", "redo", "skip", "silence", "failure"])
    if what == "restart":
        driver.close()
        return Driver(driver.study)
    if what == "silence" and driver.view.step == "ask" and driver.view.talk:
        driver.speak(SILENCE)
    elif what == "failure":
        luck.choice(list(driver.runtime.scripts.values())).failures = 1
    elif what != "silence":
        driver.moderate(what, "A reason.")
        driver.moderate("resume")
    return driver


@pytest.mark.parametrize("seed", range(6))
def test_a_disturbed_session_ends_blind_with_every_answer_stored_and_none_counted_twice(
    tmp_path, monkeypatch, seed
):
    without_mirror(monkeypatch)
    write_set(tmp_path / "items", "item,turn,text\ntea,1,Tea?\ntea,2,Why?\n")
    study = write_study(
        tmp_path,
        mode=("text", "both")[seed % 2],
        blocks=BLOCKS,
        scales=[{"id": "joy", "prompt": "Pleased?", "points": ["No", "Yes"]}],
        rubric={"general": ["Kind?", "True?"]},
    )
    luck, driver, given = random.Random(seed), Driver(study), 0
    try:
        while driver.view.step != "finished":
            assert driver.view.step != "paused", driver.session.pause
            assert MARKER not in repr(driver.seen[-1]).lower()
            if driver.view.step != "wait" and luck.random() < 0.2:
                driver = disturb(driver, luck)
            else:
                given += driver.view.step in ("vote", "rate")
                driver.act()
    finally:
        driver.close()
    assert query(tmp_path, "SELECT (SELECT count(*) FROM votes) + (SELECT count(*) FROM ratings)") == [
        (given,)
    ]
    counted = query(
        tmp_path,
        "SELECT trial, turn::VARCHAR FROM votes WHERE left_out IS NULL "
        "UNION ALL SELECT trial, question FROM ratings WHERE left_out IS NULL",
    )
    skipped = {fact.trial for fact in driver.facts(events.Skipped)}
    assert len(set(counted)) == len(counted)
    for trial, answers in enumerate((1, 2, 1, 2, 2, 1), start=1):
        assert trial in skipped or sum(number == trial for number, _ in counted) == answers
