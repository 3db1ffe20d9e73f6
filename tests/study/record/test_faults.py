"""Each fault with the real component. The microphone's are with the sound devices' tests."""

import functools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import psutil
import pytest

from talkbooth.inference.base.sound_files import read_sound
from talkbooth.study.analysis.standings import rank_study
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.loading import load_study
from talkbooth.study.lifecycle import withdrawal
from talkbooth.study.record import database, events, layout
from talkbooth.study.responses.loading import runtime_for
from talkbooth.study.session.commands import Press
from talkbooth.study.session.rehearsal.clips import synthesise_clips
from tests.conftest import ROOT
from tests.study.fakes import Driver, run_session, tone, write_study
from tests.study.record.samples import (
    HOSTILE,
    holding_database,
    on_small_disk,
    query,
    set_aside,
    talkbooth,
    vote_count,
    write_session,
)


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path / "study")


def votes_in_the_file(folder):
    with duckdb.connect(str(folder / layout.DATABASE), read_only=True) as db:
        return db.execute("SELECT count(*) FROM votes").fetchone()[0]


def journal_of(driver):
    return layout.session_journal(driver.study.folder, driver.progress.session)


@pytest.fixture(scope="module")
def real(tmp_path_factory, demo_store):
    folder = tmp_path_factory.mktemp("real")
    study = write_study(
        folder,
        systems=[
            {"name": name, "model": "smollm2-135m", "prompt": name} for name in ("Be brief.", "Be kind.")
        ],
        questions={"whisper": "whisper-base", "quick_decoding": True},
        responses={"mode": "text", "voice": None, "max_words": 5},
        blocks=[{"trials": 1, "reasons": False}],
        machine={"threads": 1, "device": "cpu"},
    )
    with runtime_for(study, demo_store) as runtime:
        runtime.warm_up()
        runtime.on_cpu = True
        yield study, runtime, synthesise_clips(study, demo_store)[0].sound


@pytest.mark.models
@pytest.mark.parametrize(("fault", "words"), [("killed", "smollm2-135m"), ("hung", "did not answer")])
def test_a_dead_or_hung_worker_voids_one_attempt_and_is_restarted(real, fault, words):
    study, runtime, question = real
    driver = Driver(study, fault, runtime=runtime)
    driver.speak = functools.partial(driver.speak, question)
    try:
        driver.run_to("ask")
        worker = psutil.Process(runtime.running["smollm2-135m"])
        worker.suspend()
        if fault == "hung":
            # Only this worker, so that a slow machine cannot make its successor look hung.
            runtime._pool.worker("smollm2-135m")._timeout_s = 0.3
        driver.speak()
        assert driver.view.step == "listen"
        if fault == "killed":
            worker.kill()
        assert driver.run_to("trial 1.2 ask").notice == study.texts("failed")
        driver.finish()
    finally:
        driver.session.close()
    assert not worker.is_running()
    assert runtime.running["smollm2-135m"] != worker.pid
    (voided,) = driver.facts(events.Voided)
    assert words in voided.failures[0].error
    tries = query(
        study.folder, f"SELECT status, system_a FROM attempts WHERE participant = '{fault}' ORDER BY attempt"
    )
    assert tries == [(status, driver.progress.schedule[0].system_a) for status in ("void", "voted")]


@pytest.fixture(scope="module")
def small_disk(tmp_path_factory):
    disk = tmp_path_factory.mktemp("disk")
    command = [*on_small_disk(disk, "size=8m"), sys.executable, "-m", "tests.study.record.small_disk", disk]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


@pytest.mark.parametrize("what", ["question", "vote", "reason"])
def test_a_full_disk_pauses_and_the_session_goes_on_when_there_is_room(small_disk, what):
    assert small_disk[what] == {"screens": ["paused disk"], "stored": [0, 1], "paused": False}


def test_what_was_given_on_a_full_disk_is_stored_once(small_disk):
    assert small_disk["votes"] == [["tie", "Kept."], ["model_a", "It was clearer."]]


def test_a_full_disk_is_not_taken_for_damage_and_gives_no_stale_result(small_disk):
    assert small_disk["full"] == [False, 2, 0]
    assert "cannot be written" in small_disk["rank when full"]
    level, warnings, aside = small_disk["freed"]
    assert (level, aside, [each for each in warnings if "damaged" in each]) == (True, 0, [])


def test_a_read_only_study_can_be_read_and_refuses_the_rest_in_words(small_disk):
    seen = small_disk["read-only"]
    assert (seen["simulated"], seen["sessions"]) == (4, 3)
    assert any("not logged" in warning for warning in seen["warnings"])
    assert all("cannot be used: Read-only file system" in seen[command] for command in ("run", "withdraw"))


def test_a_session_resumes_after_a_torn_last_line(study):
    with Driver(study) as driver:
        shown = driver.run_to("vote")
        driver.choose("tie")
    journal_of(driver).write_bytes(journal_of(driver).read_bytes()[:-30])
    with Driver(study) as driver:
        assert (driver.view.screen, driver.view.panels) == (shown.screen, shown.panels)
        driver.finish()
    ranking = rank_study(study.folder)
    assert (ranking.votes, [each for each in ranking.warnings if "journal" in each]) == (2, [])


def test_damage_before_the_last_line_is_reported_and_the_journal_left_as_it_is(study):
    with Driver(study) as driver:
        driver.run_to("trial 2.1 ask")
    damaged = journal_of(driver).read_bytes().replace(b"It was clearer", b"It was dearer")
    journal_of(driver).write_bytes(damaged)
    with pytest.raises(StudyError, match=r"journal.jsonl, line \d+, is damaged"):
        Driver(study)
    ranking = rank_study(study.folder)
    assert (ranking.votes, sum("is damaged and was left out" in each for each in ranking.warnings)) == (1, 1)
    assert journal_of(driver).read_bytes() == damaged


def test_a_session_mends_a_damaged_database(study):
    (study.folder / layout.DATABASE).write_bytes(b"damage" * 5000)
    run_session(study)
    assert (votes_in_the_file(study.folder), len(set_aside(study.folder))) == (2, 1)


def test_the_rank_command_works_while_a_session_runs(study):
    with Driver(study) as driver:
        driver.run_to("reason")
        done = talkbooth("rank", study.folder, "--json")
        assert (done.returncode, json.loads(done.stdout)["votes"]) == (0, 1)
        driver.finish()
    assert (votes_in_the_file(study.folder), set_aside(study.folder)) == (2, [])


@pytest.mark.parametrize("read_only", [True, False])
def test_a_researcher_with_the_database_open_stops_no_session_and_causes_no_stale_result(study, read_only):
    write_session(study.folder, "Earlier")
    assert database.update(study.folder)
    with holding_database(study.folder, read_only=read_only):
        run_session(study)
        assert not database.update(study.folder)
        assert rank_study(study.folder).votes == 4
    assert database.update(study.folder)
    assert (votes_in_the_file(study.folder), set_aside(study.folder)) == (4, [])


def test_a_running_session_cannot_be_opened_twice(study):
    with Driver(study) as driver:
        before = journal_of(driver).read_bytes()
        with pytest.raises(StudyError, match="open in another Talkbooth"):
            Driver(study)
        assert journal_of(driver).read_bytes() == before


def test_a_take_reaches_the_disk_while_it_is_being_spoken(study):
    question = tone(3)
    with Driver(study) as driver:
        driver.run_to("ask")
        driver.microphone.load(question)
        driver.do(Press())
        for seconds in (1, 2):
            driver.tick(1)
            (path,) = journal_of(driver).parent.glob("*.wav")
            expected = question.samples[: seconds * question.rate]
            np.testing.assert_allclose(read_sound(path).samples, expected, atol=1e-3)
        assert driver.facts(events.Asked) == []


NOT_ON_WINDOWS = pytest.mark.skipif(sys.platform == "win32", reason='Windows allows no ? or " in a name')


@pytest.mark.parametrize(
    "name", ["Željko 田中/it's my [x] study", pytest.param('why? "so" */md:study#1', marks=NOT_ON_WINDOWS)]
)
def test_a_study_runs_ranks_and_erases_under_any_name(tmp_path, name):
    study = write_study(tmp_path / name)
    run_session(study, "Željko", reason=HOSTILE)
    assert votes_in_the_file(study.folder) == rank_study(study.folder).votes == 2
    assert query(study.folder, "SELECT DISTINCT participant, reason_text FROM votes") == [("Željko", HOSTILE)]
    withdrawal.withdraw(study.folder, "željko")
    assert (votes_in_the_file(study.folder), set_aside(study.folder)) == (0, [])
    assert len(list(tmp_path.iterdir())) == 1


def test_a_moved_study_resumes_and_its_copy_is_unaffected(study, tmp_path, monkeypatch):
    with Driver(study) as driver:
        shown = driver.run_to("trial 2.1 vote")
    copy = shutil.copytree(study.folder, tmp_path / "copy")
    study.folder.rename(tmp_path / "moved")
    monkeypatch.chdir(tmp_path / "moved")
    with Driver(load_study(Path())) as driver:
        assert (driver.view.screen, driver.view.panels) == (shown.screen, shown.panels)
        driver.finish()
    assert (vote_count(Path()), vote_count(copy)) == (2, 1)
    sounds = query(copy, "SELECT audio FROM responses UNION ALL SELECT question_audio FROM attempts")
    assert [(copy / name).is_file() for (name,) in sounds] == [True] * 6
