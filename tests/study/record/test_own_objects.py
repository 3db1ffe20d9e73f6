"""A researcher's own tables, views, macros and schemas in study.duckdb."""

import shutil
import sys

import duckdb
import pytest

from talkbooth.study.lifecycle import withdrawal
from talkbooth.study.record import database, ingest, layout
from tests.study.lifecycle.test_withdrawal import traces
from tests.study.record.samples import another_process, query, set_aside, vote_count, write_session

MINE = """
CREATE SCHEMA "my work"; CREATE TYPE mood AS ENUM ('calm'); CREATE SEQUENCE numbers;
CREATE TABLE coders (id INTEGER PRIMARY KEY DEFAULT nextval('numbers'), mood mood, twice AS (id * 2));
INSERT INTO coders (mood) VALUES ('calm');
CREATE TABLE "my work"."it's ""ours"" too" (coder INTEGER); INSERT INTO "my work"."it's ""ours"" too" VALUES (7);
CREATE MACRO doubled(x) AS 2 * x;
CREATE VIEW tally AS SELECT doubled(count(*)) AS n FROM votes;
"""
ALL_OF_IT = 'FROM coders, "my work"."it\'s ""ours"" too", tally'
LEAVER = {"id": "okapi"}


def edit(folder, sql):
    with duckdb.connect(str(folder / layout.DATABASE)) as db:
        db.execute(sql)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_session(folder, "P1"), write_session(folder, LEAVER["id"])
    database.update(folder)
    edit(folder, MINE)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "it's a study")


def test_they_survive_a_withdrawal_and_are_on_its_receipt(folder):
    assert layout.DATABASE in traces(folder, LEAVER)
    text = withdrawal.withdraw(folder, LEAVER["id"]).as_text()
    assert (query(folder, ALL_OF_IT), traces(folder, LEAVER)) == ([(1, "calm", 2, 7, 4)], {})
    assert all(
        f"Your {x} in" in text for x in ("table coders", "view tally", "macro doubled", "schema my work")
    )
    assert "view votes" not in text and "events" not in text


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be replaced there")
def test_so_does_what_an_open_program_has_just_stored_and_so_under_a_question_mark(folder):
    code = "import duckdb\ndb = duckdb.connect(sys.argv[1])\ndb.execute('CREATE TABLE fresh AS SELECT 9')"
    with another_process(code, folder / layout.DATABASE):
        withdrawal.withdraw(folder, LEAVER["id"])
    folder = folder.rename(folder.with_name("why?"))
    withdrawal.withdraw(folder, "P1")
    assert query(folder, f"{ALL_OF_IT}, fresh") == [(1, "calm", 2, 7, 0, 9)]


def test_they_survive_a_repair(folder):
    # Our rows get blocks of their own, of which one is then damaged.
    edit(folder, "INSERT INTO internal.events (id) SELECT 'wombat' || md5(i::VARCHAR) FROM range(40000) t(i)")
    with duckdb.connect(str(folder / layout.DATABASE)) as db:
        block = db.sql(
            "SELECT block_id FROM pragma_storage_info('internal.events') WHERE column_name = 'id' "
            "ORDER BY count DESC"
        ).fetchall()[0][0]
    data = bytearray((folder / layout.DATABASE).read_bytes())
    data[3 * 4096 + block * 2**18 + 100] ^= 1
    (folder / layout.DATABASE).write_bytes(data)
    assert (query(folder, ALL_OF_IT), len(set_aside(folder))) == ([(1, "calm", 2, 7, 8)], 1)
    withdrawal.withdraw(folder, LEAVER["id"])
    assert sorted(path.name for path in folder.glob("study.duckdb*")) == [layout.DATABASE]


def test_they_survive_new_views_even_one_that_takes_their_name(folder, monkeypatch, caplog):
    added = "".join(f"CREATE OR REPLACE VIEW main.{name} AS SELECT 5;" for name in ("coders", "tally"))
    views = ingest.view_definitions() + added
    monkeypatch.setattr(ingest, "view_definitions", lambda: views)
    assert query(folder, "FROM coders, coders_own1, tally_own1") == [(5, 1, "calm", 2, 8)]
    assert "coders_own1" in caplog.text and not set_aside(folder)


def test_tables_that_an_earlier_repair_left_behind_are_not_deleted_with_the_damaged_file(folder):
    (folder / layout.DATABASE).rename(folder / f"{layout.DATABASE}.damaged-1")
    receipt = withdrawal.withdraw(folder, LEAVER["id"])
    (kept,) = folder.glob("*.yours-*")
    assert f"Your table coders in {kept.name}" in receipt.to_check and traces(folder, LEAVER) == {}


def test_a_table_that_duckdb_cannot_copy_stays_in_a_file_that_the_receipt_names(folder):
    tree = "CREATE TABLE tree (id INTEGER PRIMARY KEY, parent INTEGER REFERENCES tree (id));"
    edit(folder, tree + "INSERT INTO tree VALUES (1, NULL); INSERT INTO tree VALUES (2, 1);")
    receipt = withdrawal.withdraw(folder, LEAVER["id"])
    (kept,) = folder.glob("*.yours-*")
    assert f"Your table tree in {kept.name}" in receipt.to_check and vote_count(folder) == 2
    with duckdb.connect(str(kept)) as db:
        assert len(db.sql("FROM tree").fetchall()) == 2
