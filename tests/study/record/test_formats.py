"""Studies as the first release stored them, which every later one must open. Never make the fixtures again.

All of it is simulated: scripted systems, tones for speech, and votes made up by a program.
"""

import gzip
import json
import math
import shutil
import struct
import zlib

import duckdb
import pytest

from talkbooth.inference.base.sound_files import read_sound
from talkbooth.study.analysis.attendance import list_sessions
from talkbooth.study.analysis.benchmark_scores import results_of
from talkbooth.study.analysis.judge_agreement import of_study
from talkbooth.study.analysis.reading.rows import record_of
from talkbooth.study.analysis.standings import rank_study, standings
from talkbooth.study.analysis.themes.coding import reasons_in
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.codebook import open_codebook
from talkbooth.study.lifecycle import participants, withdrawal
from talkbooth.study.lifecycle.study_folder import open_study
from talkbooth.study.record import database, events, layout, study_log
from talkbooth.study.record.journal import read_events
from talkbooth.study.responses.tracks import read_track
from tests.conftest import ROOT
from tests.study.fakes import Driver
from tests.study.record.samples import query, set_aside

FIXTURE = ROOT / "tests" / "fixtures" / "study-v1"
DIALOGUES = FIXTURE.with_name("dialogues-v1")
HANDS_FREE = FIXTURE.with_name("hands-free-v1")
COLUMNS = "SELECT table_name, column_name, data_type FROM duckdb_columns() WHERE schema_name = 'main' AND NOT internal"


def unpacked(fixture, tmp_path):
    folder = shutil.copytree(fixture, tmp_path / "study", ignore=shutil.ignore_patterns("*.gz"))
    (folder / layout.DATABASE).write_bytes(gzip.decompress((fixture / "study.duckdb.gz").read_bytes()))
    return folder


@pytest.fixture
def folder(tmp_path):
    return unpacked(FIXTURE, tmp_path)


def contents(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"
    }


def test_every_type_of_event_is_read_with_every_field_as_it_was_stored():
    def holds(now, stored):
        if isinstance(stored, dict):
            return all(key in now and holds(now[key], value) for key, value in stored.items())
        if isinstance(stored, list):
            return all(holds(*pair) for pair in zip(now, stored, strict=True))
        return now == stored

    types = set()
    for path in (
        x for part in ("log", "runs", "sessions") for x in FIXTURE.parent.glob(f"**/{part}/**/*.jsonl")
    ):
        for event, line in zip(read_events(path), path.read_bytes().splitlines(), strict=True):
            assert holds(event.fact.model_dump(mode="json"), json.loads(line)["data"])
            types.add(event.fact.TYPE)
    assert types == set(events.FACTS), "A new type of event needs a new fixture beside this one."


@pytest.mark.parametrize("with_database", [True, False])
def test_the_stored_study_ranks_as_it_did(folder, with_database):
    if not with_database:
        (folder / layout.DATABASE).unlink()
    ranking = rank_study(folder)
    # Five wins, one loss and one tie.
    lead = math.log(5.5 / 1.5)
    assert (ranking.votes, ranking.participants, set_aside(folder)) == (7, 2, [])
    assert {each.name: each.score for each in ranking.models} == pytest.approx(
        {"alder": lead / 2, "birch": -lead / 2}
    )
    assert rank_study(folder, rehearsal=True).votes == 2
    assert [
        (row.participant, row.kind, row.votes, row.outcome, row.amendment) for row in list_sessions(folder)
    ] == [
        ("SIM001", "real", 6, "completed", 0),
        ("SIM003", "real", 4, None, 1),
        ("SIM004", "rehearsal", 3, "dropped_out", None),
    ]
    ((text, audio),) = query(folder, "SELECT reason_text, reason_audio FROM votes WHERE reason_spoken")
    assert (text, read_sound(folder / audio).seconds) == ("How do I make tea?", 0.02)
    assert study_log.has_withdrawn(folder, "SIM002")


@pytest.mark.parametrize(("fixture", "views", "filled"), [(FIXTURE, 10, 10), (DIALOGUES, 16, 11)])
def test_every_stored_view_keeps_its_columns_and_rows(tmp_path, fixture, views, filled):
    folder = unpacked(fixture, tmp_path)
    with duckdb.connect(str(folder / layout.DATABASE), read_only=True) as db:
        columns = db.execute(COLUMNS).fetchall()
        queries = [
            f"SELECT {', '.join(column for table, column, _ in columns if table == view)} FROM {view} ORDER BY ALL"
            for view in {view for view, *_ in columns}
        ]
        stored = [db.execute(sql).fetchall() for sql in queries]
    (folder / layout.DATABASE).unlink()
    with database.reading(folder) as db:
        assert set(columns) <= set(db.execute(COLUMNS).fetchall())
        assert [db.execute(sql).fetchall() for sql in queries] == stored
    assert (len(stored), sum(map(bool, stored))) == (views, filled)


def test_the_stored_dialogues_keep_their_ratings_verdicts_benchmarks_and_codes(tmp_path):
    folder = unpacked(DIALOGUES, tmp_path)
    (scale,) = standings(folder).ratings.scales
    assert [(each.mean, each.trials) for each in scale.systems] == [(1, 2), (1, 2)]
    assert of_study(folder).judges[0].orders.first_both_times == 1
    assert open_study(folder).items[1]["tea"].criteria == ("Does the assistant name a drink?",)
    assert len(open_codebook(folder).codes) == 5
    with database.reading(folder) as db:
        assert {each.name: [x.value for x in each.systems] for each in results_of(db)} == {
            "advice": [1, 1],
            "drinks": [0.5, 0.5],
        }
    assert [each.labelled_by for each in reasons_in(record_of(folder))] == ["investigator", "model"]


def test_the_stored_conversations_keep_their_tracks_turns_calls_and_success(tmp_path):
    folder = unpacked(HANDS_FREE, tmp_path)
    held = query(folder, "SELECT success, audio FROM conversations ORDER BY side")
    assert [(success, read_track(folder / x, "assistant", 0, 60).samples.any()) for success, x in held] == [
        (True, True),
        (False, True),
    ]
    assert query(folder, "SELECT count(*) FROM conversation_turns WHERE interrupted") == [(2,)]
    assert rank_study(folder).votes == 1


def test_the_stored_unfinished_session_resumes_under_its_amendment(folder):
    with Driver(open_study(folder), "SIM003") as driver:
        assert driver.view.screen == "trial 6.1 vote"
        driver.finish()
    assert rank_study(folder).votes == 8


def test_a_new_database_is_in_the_storage_format_of_duckdb_1_2(folder):
    (folder / layout.DATABASE).unlink()
    assert database.update(folder)
    assert struct.unpack("<4sQ", (folder / layout.DATABASE).read_bytes()[8:20]) == (b"DUCK", 65)


def add_line(body):
    def change(folder):
        with layout.session_journals(folder)[1].open("ab") as file:
            file.write(body + b',"crc":"%08x"}\n' % zlib.crc32(body))

    return change


def raise_our_version(folder):
    with duckdb.connect(str(folder / layout.DATABASE)) as db:
        db.execute("UPDATE internal.format SET version = 99; ALTER TABLE internal.damage RENAME TO later")


def raise_duckdbs_version(folder):
    data = bytearray((folder / layout.DATABASE).read_bytes())
    data[12:20] = struct.pack("<Q", 500)
    # DuckDB's checksum of its first 4 kB.
    checksum = 5381
    for (word,) in struct.iter_unpack("<Q", data[8:4096]):
        checksum ^= word * 0xBF58476D1CE4E5B9 % 2**64
    data[:8] = struct.pack("<Q", checksum)
    (folder / layout.DATABASE).write_bytes(data)


ENVELOPE = b'"id":"0","writer":"w","seq":999,"time":"2030-01-01T00:00:00+00:00"'
NEWER_JOURNALS = {
    "format": add_line(b'{"format":2,%s,"type":"continued","data":{}' % ENVELOPE),
    "envelope": add_line(b'{"format":2,"all":"different"'),
    "event": add_line(b'{"format":1,%s,"type":"not_yet_invented","data":{}' % ENVELOPE),
}
NEWER = NEWER_JOURNALS | {"database": raise_our_version, "storage": raise_duckdbs_version}


@pytest.mark.parametrize("what", NEWER)
def test_what_a_newer_release_wrote_is_refused_and_left_untouched(folder, what):
    NEWER[what](folder)
    before = contents(folder)
    actions = [lambda: rank_study(folder), lambda: withdrawal.withdraw(folder, "SIM001")]
    if what in NEWER_JOURNALS:
        actions += [lambda: participants.overview(folder), lambda: Driver(open_study(folder), "SIM003")]
    for action in actions:
        with pytest.raises(StudyError, match="written by a newer Talkbooth"):
            action()
    assert contents(folder) == before


def test_a_stored_correction_and_a_coded_look_are_read(tmp_path):
    folder = shutil.copytree(FIXTURE.with_name("review-v1"), tmp_path / "study")
    assert query(folder, "SELECT question, original_question FROM votes") == [
        ("How do I make chai?", "How do I make tea?")
    ]
    assert query(folder, "SELECT kind FROM log ORDER BY time") == [("corrected",), ("looked",)]
    assert open_study(folder).settings.participants == 40


@pytest.mark.parametrize("with_database", [True, False])
def test_questionnaires_and_changed_answers_open_whole(tmp_path, with_database):
    folder = unpacked(FIXTURE.with_name("questionnaires-v1"), tmp_path)
    if not with_database:
        (folder / layout.DATABASE).unlink()
    assert query(folder, "SELECT winner, changes, attempt FROM votes") == [("model_b", 1, 2)]
    assert query(folder, "SELECT subscale, round(score) FROM questionnaire_scores ORDER BY ALL") == [
        ("ease", 83),
        *[("short", 2)] * 2,
    ]
    ((answer, audio),) = query(folder, "SELECT answer, audio FROM answers")
    assert answer == "How do I make tea?" and read_sound(folder / audio).seconds
    assert len(open_study(folder).settings.questionnaires[0].items) == 9 and standings(folder).ratings.scales
