import json
import random
import re
import shutil
import sys
import tempfile

import duckdb
import pytest

from talkbooth.study.record import database, events, ingest, layout
from talkbooth.study.record.session_progress import all_sessions
from tests.conftest import ROOT
from tests.study.record.samples import (
    HOSTILE,
    another_process,
    append,
    opening,
    query,
    set_aside,
    trial,
    vote_count,
    write_session,
)

DOCS = ROOT / "docs"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_session(folder, "P1")
    write_session(folder, "P2")
    assert database.update(folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    # Words from DuckDB's errors in the folder's name must not decide what an error means.
    return shutil.copytree(original, tmp_path / "Cannot open file")


def in_the_file(folder, sql="SELECT count(*) FROM votes"):
    """As a researcher sees it."""
    with duckdb.connect(str(folder / layout.DATABASE), read_only=True) as db:
        return db.execute(sql).fetchall()


def test_the_docs_list_every_public_view_with_its_columns(original):
    sections = re.findall(r"^### `(\w+)`\n(.*?)(?=^#)", (DOCS / "data.md").read_text("utf-8"), re.M | re.S)
    documented = {
        view: sorted(
            name for cell in re.findall(r"^\| (`.*?) \|", text, re.M) for name in re.findall(r"\w+", cell)
        )
        for view, text in sections
    }
    columns = query(
        original,
        "SELECT table_name, list(column_name) FROM duckdb_columns() "
        "WHERE schema_name = 'main' AND NOT internal GROUP BY ALL",
    )
    assert documented == {view: sorted(names) for view, names in columns}


def test_reading_a_database_that_is_level_changes_nothing_in_it(folder):
    before = (folder / layout.DATABASE).read_bytes()
    assert vote_count(folder) == 4
    assert (folder / layout.DATABASE).read_bytes() == before


def test_catching_up_line_by_line_gives_what_a_rebuild_gives(folder):
    journal = layout.session_journals(folder)[0]
    for fact in trial(3, "tie", reason="Alike."):
        append(journal, [fact])
        assert database.update(folder, verify=False)
    everything = "SELECT * FROM votes ORDER BY session, trial"
    before, live = (folder / layout.DATABASE).read_bytes(), query(folder, everything)
    assert (folder / layout.DATABASE).read_bytes() == before
    (folder / layout.DATABASE).unlink()
    assert len(live) == 5
    assert query(folder, everything) == live


def scramble(data, start, end):
    return data[:start] + random.Random(0).randbytes(end - start) + data[end:]


def flip_a_bit_in_each_block(data):
    data = bytearray(data)
    for position in range(3 * 4096 + 100, len(data), 256 * 1024):
        data[position] ^= 1
    return data


@pytest.mark.parametrize(
    "harm",
    [
        pytest.param(lambda data: b"", id="emptied"),
        pytest.param(lambda data: b"model_a,model_b\n" * 1000, id="another file"),
        pytest.param(lambda data: data[:20_000], id="cut short"),
        pytest.param(lambda data: scramble(data, 12, 20), id="version number"),
        pytest.param(lambda data: scramble(data, 4096, 3 * 4096), id="headers"),
        pytest.param(flip_a_bit_in_each_block, id="blocks"),
    ],
)
def test_a_damaged_database_is_set_aside_and_rebuilt(folder, harm, caplog):
    path = folder / layout.DATABASE
    damaged = harm(path.read_bytes())
    path.write_bytes(damaged)
    assert vote_count(folder) == 4
    assert [each.read_bytes() == damaged for each in set_aside(folder)] == [True]
    assert "set aside" in caplog.text
    assert in_the_file(folder) == [(4,)]


@pytest.fixture(scope="module")
def with_wal(original, tmp_path_factory):
    """A study whose last session is only in the WAL, as a kill leaves it."""
    folder = shutil.copytree(original, tmp_path_factory.mktemp("killed") / "study")
    write_session(folder, "P3")
    code = (
        "import duckdb, pathlib\nfrom talkbooth.study.record.ingest import catch_up\n"
        "db = duckdb.connect(sys.argv[1] + '/study.duckdb')\ncatch_up(db, pathlib.Path(sys.argv[1]))"
    )
    with another_process(code, folder) as child:
        child.kill()
    return folder


@pytest.mark.parametrize(
    "harm",
    [
        pytest.param(lambda data: data, id="whole"),
        pytest.param(lambda data: data[: len(data) // 2], id="cut short"),
        pytest.param(lambda data: scramble(data, 500, 600), id="middle"),
        pytest.param(lambda data: scramble(data, 0, len(data)), id="all"),
    ],
)
def test_no_state_of_the_wal_loses_or_repeats_a_vote(with_wal, tmp_path, harm):
    folder = shutil.copytree(with_wal, tmp_path / "study")
    wal = folder / f"{layout.DATABASE}.wal"
    wal.write_bytes(harm(wal.read_bytes()))
    assert vote_count(folder) == 6
    assert not wal.exists()
    assert in_the_file(folder) == [(6,)]


@pytest.mark.parametrize(
    "edit",
    [
        "DELETE FROM internal.events WHERE type = 'voted'",
        "UPDATE internal.events SET data = replace(data, 'model_b', 'model_a')",
        "CREATE OR REPLACE VIEW votes AS SELECT 'tie' AS winner",
        "DROP VIEW votes",
    ],
)
def test_an_edit_in_the_database_changes_no_result_and_own_tables_stay(folder, edit):
    with duckdb.connect(str(folder / layout.DATABASE)) as db:
        db.execute(f"CREATE TABLE mine AS SELECT 7; {edit}")
    counts = query(folder, "SELECT winner, count(*) FROM votes GROUP BY ALL ORDER BY ALL")
    assert counts == [("model_a", 2), ("model_b", 2)]
    assert in_the_file(folder, "FROM mine") == [(7,)]


def test_a_database_open_in_this_process_is_not_taken_for_damage(folder):
    with duckdb.connect(str(folder / layout.DATABASE), read_only=True):
        write_session(folder, "P3")
        assert (vote_count(folder), set_aside(folder)) == (6, [])


def test_a_journal_that_has_gone_takes_its_rows_with_it(folder):
    shutil.rmtree(layout.session_journals(folder)[0].parent)
    assert vote_count(folder) == 2


def test_a_copy_of_a_session_folder_counts_once(folder):
    home = layout.session_journals(folder)[0].parent
    shutil.copytree(home, home.with_name("0 backup"))
    assert vote_count(folder) == 4
    assert [each.session for each in all_sessions(folder)].count(home.name) == 1
    assert len(all_sessions(folder)) == 2


@pytest.mark.parametrize(("line", "votes", "lost"), [(1, 2, 2), (2, 2, 2), (3, 4, 0), (5, 3, 0)])
def test_damage_within_a_journal_is_reported_with_the_votes_that_it_costs(folder, line, votes, lost):
    journal = layout.session_journals(folder)[0]
    lines = journal.read_bytes().split(b"\n")
    lines[line - 1] = lines[line - 1].replace(b'"time":"2', b'"time":"3')
    journal.write_bytes(b"\n".join(lines))
    with database.reading(folder) as db:
        first, *others = ingest.damage(db)
    assert journal.parent.name in first
    assert f"line {line}, is damaged" in first
    assert [message.rpartition(" ")[2] for message in others] == ["2."] * bool(lost)
    assert vote_count(folder) == votes


def test_hostile_text_and_names_stay_text(tmp_path):
    names = ['a"b.c*[0] $ /~', "it's 🦐"]
    started, scheduled = opening("007", pairs=[names])
    setup = started.setup.model_copy(update={"systems": {name: {"fingerprint": name} for name in names}})
    facts = [
        started.model_copy(update={"setup": setup}),
        scheduled,
        events.Answered(question="null", answer=HOSTILE),
        *trial(1, reason=HOSTILE),
        events.Noted(text=HOSTILE, trial=1),
    ]
    append(layout.session_journal(tmp_path, layout.new_writer()), facts)
    sql = "SELECT v.participant, model_a, model_b, reason_text, a.question, answer, text FROM votes v, answers a, notes"
    assert query(tmp_path, sql) == [("007", *names, HOSTILE, "null", HOSTILE, HOSTILE)]


def test_only_what_was_consented_to_is_shareable_or_quotable(tmp_path):
    for name, granted in {
        "none": (),
        "share": ("share",),
        "quote": ("quote",),
        "both": ("share", "quote"),
    }.items():
        consent = [events.Consented(choice=each, granted=each in granted) for each in ("share", "quote")]
        write_session(tmp_path, name, (), more=[*consent, *trial(1, reason=name)])
    write_session(tmp_path, "unasked", (), more=trial(1, reason="unasked"))
    shared = query(tmp_path, "SELECT participant, question, reason_text FROM shareable_votes ORDER BY ALL")
    assert shared == [("both", "Why?", "both"), ("share", None, None)]
    assert query(tmp_path, "SELECT reason_text FROM quotable_reasons ORDER BY ALL") == [("both",), ("quote",)]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no ? in a name")
def test_under_a_question_mark_damage_is_mended_and_no_copy_stays_outside(folder, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    folder = folder.rename(tmp_path / "why?")
    (folder / layout.DATABASE).write_text(json.dumps(["not a database"] * 1000))
    assert database.update(folder)
    assert (in_the_file(folder), len(set_aside(folder)), list(scratch.iterdir())) == ([(4,)], 1, [])
