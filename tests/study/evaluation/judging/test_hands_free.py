"""Judges of hands-free conversations."""

import numpy as np
import pytest

from talkbooth.study.analysis.judge_agreement import of_study
from talkbooth.study.lifecycle import withdrawal
from tests.study.evaluation.judging.judged_study import LOCAL, SERVER, judge_all, preferring, scripted
from tests.study.fakes import REPLIES, SYSTEMS, TRANSCRIPT, Driver, run_session, write_study
from tests.study.record.samples import query
from tests.study.session.test_hands_free import pair


def test_a_judge_reads_what_was_heard_of_the_conversations_that_stood_and_is_compared_with_the_vote(folder):
    study = write_study(folder, **pair(), judges=[LOCAL])
    with Driver(study) as driver:
        first = driver.progress.schedule[0].system_a
        driver.run_to("converse")
        driver.converse(wait_s=1.3)
        driver.run_to("trial 1.2 converse")
        driver.runtime.transcript = "Never mind."
        driver.converse()
        driver.runtime.transcript = TRANSCRIPT
        driver.moderate("pause")
        driver.moderate("resume")
        driver.finish()
    judge = scripted(study, preferring(REPLIES[SYSTEMS.index(first)]))
    assert judge_all(study, judge).counts.given == 2
    given = judge.script.requests[0].turns[-1].text
    speakers = [line.split()[0].strip(":") for line in given.splitlines() if line.endswith('"')]
    assert speakers == ["User", "Assistant"] * 3
    assert given.count("The user cut in") == 1 and "Never mind" not in given
    assert sorted(query(folder, f"SELECT system_a = '{first}', winner FROM verdicts")) == [
        (False, "model_b"),
        (True, "model_a"),
    ]
    agreement = of_study(folder).judges[0].votes.agreement
    assert (agreement.value, agreement.total) == (1, 1)


def test_a_judge_that_hears_gets_each_turn_from_its_speakers_track(folder):
    blocks = pair(kind="rating", rubric=True)
    study = write_study(folder, **blocks, rubric={"general": ["Kind?"]}, judges=[LOCAL | {"kind": "audio"}])
    run_session(study)
    judge = scripted(study, "Yes")
    assert judge_all(study, judge).counts.given == 1
    sounds = [turn.sound for turn in judge.script.requests[0].turns if turn.sound]
    hertz = [abs(np.fft.rfft(each.samples)).argmax() / each.seconds for each in sounds]
    assert hertz == pytest.approx([220, 700], abs=5)


def test_only_those_who_agreed_go_to_a_server_and_withdrawal_erases_tracks_words_and_verdicts(folder):
    study = write_study(folder, **pair(), judges=[SERVER], consent={"information": "Hello."})
    run_session(study, "P1")
    run_session(study, "P2", **{"consent send_to_server": "no", "consent keep_audio": "no"})
    outcome = judge_all(study, scripted(study, "A"))
    assert (outcome.counts.given, outcome.withheld, len(list(folder.rglob("*.wav")))) == (2, 2, 2)
    withdrawal.withdraw(folder, "P1")
    assert (list(folder.rglob("*.wav")), query(folder, "FROM verdicts")) == ([], [])
    assert query(folder, "SELECT DISTINCT participant FROM dialogues") == [("P2",)]
