"""Consent to a judge on a server, and withdrawal from what any judge made."""

import itertools
import os
import shutil

import pytest

from talkbooth.study.evaluation.judging import run
from talkbooth.study.lifecycle import withdrawal
from talkbooth.study.lifecycle.study_folder import open_folder
from talkbooth.study.record import layout, study_log
from talkbooth.study.responses import batch
from tests.study.evaluation.judging.judged_study import LOCAL, SERVER, judge_all, scripted
from tests.study.fakes import Driver, run_session, write_study
from tests.study.record.samples import query

SECRET = "My cat is Quillon."


class Crash(BaseException):
    pass


def ask(study, name, question, **answers):
    with Driver(study, name) as driver:
        driver.runtime.transcript, driver.answers = question, answers
        driver.finish()
    return driver


def quoting(request):
    """A server's model may repeat what it was given."""
    return f"<think>{request.turns[-1].text}</think>A"


def traces(folder):
    return [path for path in folder.rglob("*") if path.is_file() and b"Quillon" in path.read_bytes()]


@pytest.fixture
def judged(folder):
    study = write_study(folder, trials=1, mode="text", judges=[SERVER])
    ask(study, "Stayer", "Why?")
    ask(study, "Leaver", SECRET)
    assert judge_all(study, scripted(study, quoting), include_unasked=True).counts.given == 4
    assert any(path.is_relative_to(folder / layout.RUNS) for path in traces(folder))
    return study


def test_only_those_who_agreed_are_sent_and_refusing_costs_no_trial(folder):
    study = write_study(folder, trials=1, judges=[SERVER], consent={"information": "Hello."})
    ask(study, "P1", "Why?", **{"consent send_to_server": "yes"})
    ask(study, "P2", SECRET, **{"consent send_to_server": "no"})
    judge = scripted(study, "A")
    outcome = judge_all(study, judge, include_unasked=True)
    assert (outcome.counts.given, outcome.withheld, len(query(folder, "FROM votes"))) == (2, 2, 2)
    assert SECRET not in repr(judge.script.requests)
    assert {request.grammar for request in judge.script.requests} == {None}
    assert SERVER["url"] not in repr(withdrawal.withdraw(folder, "P2"))


@pytest.mark.parametrize(("consent", "unasked"), [(None, 2), ({"information": "Hello."}, 0)])
def test_those_who_were_never_asked_are_not_sent(folder, consent, unasked):
    run_session(write_study(folder, trials=1, consent=consent, judges=[LOCAL]))
    study = write_study(folder, trials=1, consent=consent, judges=[SERVER])
    judge = scripted(study, "A")
    assert (judge_all(study, judge), judge.script.requests) == (
        run.JudgeOutcome(batch.BatchCounts(), withheld=2, unasked=unasked),
        [],
    )


def test_a_server_that_is_down_is_given_up_on(folder, monkeypatch):
    monkeypatch.setattr(batch, "MOST_FAILURES", 3)
    study = write_study(folder, trials=2, mode="text", judges=[SERVER])
    run_session(study)
    judge = scripted(study, "A")
    judge.script.failures = 99
    outcome = judge_all(study, judge, include_unasked=True)
    assert (outcome.counts.errors.total(), outcome.counts.not_tried.total()) == (3, 1)


def test_a_withdrawal_erases_their_verdicts_even_from_a_backup_and_names_the_server(judged, folder, tmp_path):
    (theirs,) = [path.parent for path in traces(folder / layout.RUNS)]
    shutil.copytree(theirs, theirs.with_name("a copy"))
    backup = shutil.copytree(folder / layout.RUNS, tmp_path / "backup")
    receipt = withdrawal.withdraw(folder, "Leaver")
    assert any(SERVER["url"] in line for line in receipt.beyond_reach)
    assert "Judges' verdicts on their questions: 2." in receipt.erased
    assert (traces(folder), len(query(folder, "FROM verdicts"))) == ([], 2)
    shutil.copytree(backup, folder / layout.RUNS, dirs_exist_ok=True)
    assert query(folder, "FROM internal.events WHERE data LIKE '%Quillon%'") == []
    assert traces(open_folder(folder)) == []


def test_a_crash_at_any_point_of_erasing_verdicts_is_finished_later(judged, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(withdrawal.database, "update", lambda folder: True)
    erased = 0
    for point in itertools.count():
        copy, steps = shutil.copytree(folder, tmp_path / str(point)), itertools.count()

        def crashing(call, point=point, steps=steps):
            def wrapper(*arguments, **options):
                if not str(arguments[0]).endswith(".lock") and next(steps) >= point:
                    raise Crash
                return call(*arguments, **options)

            return wrapper

        try:
            with monkeypatch.context() as patch:
                for name in ("fsync", "unlink", "rmdir"):
                    patch.setattr(os, name, crashing(getattr(os, name)))
                withdrawal.withdraw(copy, "Leaver")
            break
        except Crash:
            open_folder(copy)
        gone = study_log.has_withdrawn(copy, "Leaver")
        erased += gone
        assert (traces(copy) == [], len(list((copy / layout.RUNS).iterdir()))) == (gone, 2 - gone)
    assert erased >= 10


def test_someone_who_withdraws_while_being_judged_is_not_written_back_or_sent_again(folder):
    study = write_study(folder, trials=1, mode="text", judges=[SERVER])
    ask(study, "Leaver", SECRET)
    receipts = []

    def withdraw_meanwhile(request):
        receipts.append(withdrawal.withdraw(folder, "Leaver"))
        return quoting(request)

    assert judge_all(study, scripted(study, withdraw_meanwhile), include_unasked=True).counts.given == 0
    assert (len(receipts), SERVER["url"] in repr(receipts), traces(folder)) == (1, True, [])
