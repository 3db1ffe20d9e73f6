import itertools
import json
import os
import shutil
import sys
import zipfile

import duckdb
import pytest

from talkbooth.study.analysis.standings import rank_study
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.loading import load_study
from talkbooth.study.lifecycle import participants, withdrawal
from talkbooth.study.lifecycle.study_folder import open_folder
from talkbooth.study.record import events, layout, study_log
from talkbooth.study.record.ingest import quoted
from talkbooth.study.record.journal import read_events
from talkbooth.study.reporting.export import export_study
from talkbooth.study.reporting.output import Destination
from talkbooth.study.reporting.report import report_study
from tests.study.fakes import Driver, write_study
from tests.study.record.samples import holding_database, query, talkbooth, vote_count, write_session

KINDS = ("id", "answer", "question", "reply", "typed", "spoken", "note", "redo", "exclusion", "witness")
LEAVER, STAYER = ({kind: f"{who}{kind}" for kind in KINDS} for who in ("okapi", "numbat"))


def take_part(study, words):
    with Driver(study, words["id"], witness=words["witness"]) as driver:
        driver.answers = {"question comments": words["answer"], "reason": words["typed"]}
        driver.runtime.transcript = words["question"]
        for script in driver.runtime.scripts.values():
            script.reply = f"{words['reply']} it is."
        driver.run_to("vote")
        driver.moderate("note", words["note"])
        driver.moderate("redo", words["redo"])
        driver.run_to("trial 3.1 reason")
        driver.runtime.transcript = words["spoken"]
        driver.speak()
        driver.finish()
    participants.exclude(study.folder, words["id"], 2, words["exclusion"], "An author", undo=False)


def export(folder):
    export_study(folder, folder / "exports" / "old", wanted=["parquet", "xlsx"])


def decoded(path):
    """A file's bytes, and what they say once unpacked."""
    data = path.read_bytes()
    if data[8:12] == b"DUCK":
        with duckdb.connect(str(path), read_only=True) as db:
            tables = db.execute("SELECT schema_name, table_name FROM duckdb_tables()").fetchall()
            data += str([db.execute(f"FROM {quoted(*table)}").fetchall() for table in tables]).encode()
    elif data[:4] == b"PAR1":
        with duckdb.connect() as db:
            data += str(db.execute("FROM read_parquet(?)", [str(path)]).fetchall()).encode()
    elif data[:2] == b"PK":
        with zipfile.ZipFile(path) as book:
            data += b"".join(map(book.read, book.namelist()))
    return data


def traces(folder, words):
    """The kinds of marker word in each file that has any."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    texts = {name: name.encode() + decoded(path) for name, path in files.items()}
    found = {name: {kind for kind in words if words[kind].encode() in text} for name, text in texts.items()}
    return {name: kinds for name, kinds in found.items() if kinds}


def contents(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"
    }


def home_of(folder, words):
    return folder / layout.SESSIONS / participants.find(folder, words["id"])[0].session


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("study"), full=True, consent={"oral": True})
    take_part(study, LEAVER)
    take_part(study, STAYER)
    export(study.folder)
    shutil.copy(study.folder / layout.DATABASE, study.folder / f"{layout.DATABASE}.damaged-1")
    return study.folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "study")


def test_their_words_and_voice_are_in_the_folder_before_and_in_no_file_after(folder):
    home, before = home_of(folder, LEAVER), traces(folder, LEAVER)
    assert before[layout.DATABASE] == before[f"{layout.DATABASE}.damaged-1"] == set(KINDS)
    assert before[f"sessions/{home.name}/journal.jsonl"] == set(KINDS) - {"exclusion"}
    for name in ("exports/old/votes.parquet", "exports/old/data.xlsx"):
        assert before[name] >= {"id", "question", "spoken"}
    sounds, others = len(list(home.glob("*.wav"))), contents(home_of(folder, STAYER))
    their_votes = f"FROM votes WHERE participant = '{STAYER['id']}' ORDER BY trial"
    votes = query(folder, their_votes)

    receipt = withdrawal.withdraw(folder, LEAVER["id"], "An author")

    assert traces(folder, LEAVER) == {}
    assert set(folder.rglob("*.wav")) < set(others)
    assert contents(home_of(folder, STAYER)) == others
    assert traces(folder, STAYER)[layout.DATABASE] == set(KINDS)
    assert query(folder, their_votes) == votes
    assert (receipt.sessions, sounds) == ((home.name,), 13)
    assert receipt.erased[0].startswith("Votes: 3,")
    assert {"Sound files: 13.", "exports/old/votes.parquet", "exports/old/data.xlsx"} < set(receipt.erased)
    assert " files in exports/old/\n" in receipt.as_text()
    assert not [line for line in receipt.beyond_reach if "Check it yourself" in line]


def test_their_words_are_in_the_report_and_every_export_before_and_a_copy_elsewhere_is_listed(
    folder, tmp_path
):
    page, made = report_study(folder).page, export_study(folder).written.path
    copy = export_study(folder, tmp_path / "for a colleague", wanted=["csv"]).written.path
    before = {folder / name: kinds for name, kinds in traces(folder, LEAVER).items()}
    # Their typed reasons are for practice and for a trial that was excluded.
    assert before[page] == {"question", "spoken", "answer"}
    assert before[made / "votes.parquet"] == before[made / "votes.csv"] == {"id", "question", "spoken"}
    assert before[made / "data.xlsx"] == {"id", "question", "typed", "spoken", "reply", "answer"}

    receipt = withdrawal.withdraw(folder, LEAVER["id"])

    assert traces(folder, LEAVER) == {}
    assert page.relative_to(folder).as_posix() in receipt.erased
    assert len([line for line in receipt.beyond_reach if str(copy.resolve()) in line]) == 1
    assert not [line for line in receipt.beyond_reach if made.name in line]
    export_study(folder)
    assert traces(folder, LEAVER) == {}
    assert any(name.endswith("data.xlsx") for name in traces(folder, STAYER))


def test_the_tombstone_names_nobody_and_keeps_the_id_from_being_used_again(folder):
    (own,) = participants.find(folder, LEAVER["id"])
    code = own.started.withdrawal_code
    withdrawal.withdraw(folder, code.lower().replace("-", " "), "An author")
    (tombstone,) = study_log.entries(folder, events.Withdrawn)
    assert (tombstone.sessions, tombstone.author) == ((own.session,), "An author")
    assert traces(folder, LEAVER | {"code": code}) == {}
    for name in (code, LEAVER["id"].upper()):
        with pytest.raises(StudyError, match="withdrawn already"):
            withdrawal.withdraw(folder, name)
    with pytest.raises(StudyError, match=LEAVER["id"]):
        Driver(load_study(folder), LEAVER["id"])


class Crash(BaseException):
    pass


def test_a_crash_at_any_point_is_finished_by_the_next_command(tmp_path, monkeypatch):
    base = tmp_path / "base"
    write_session(base, STAYER["id"])
    journal = write_session(base, LEAVER["id"])
    (journal.parent / "take.wav").write_text(LEAVER["spoken"])
    journal.parent.rename(journal.parent.with_name("renamed"))
    participants.exclude(base, LEAVER["id"], None, LEAVER["exclusion"], None, undo=False)
    files = {"report.html": LEAVER["typed"].encode(), "figures/one.svg": LEAVER["question"].encode()}
    Destination(base, "report", None, simulated=False).write(files, votes=2, sessions=[journal.parent.name])
    with duckdb.connect(str(base / layout.DATABASE)) as db:
        db.execute("CREATE TABLE mine AS SELECT 7")
    outcomes = []
    for point in itertools.count():
        folder, steps = shutil.copytree(base, tmp_path / str(point)), itertools.count()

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
                withdrawal.withdraw(folder, LEAVER["id"])
            break
        except Crash:
            open_folder(folder)
        outcomes.append(study_log.has_withdrawn(folder, LEAVER["id"]))
        assert traces(folder, LEAVER) == ({} if outcomes[-1] else traces(base, LEAVER))
        assert len(read_events(home_of(folder, STAYER) / layout.JOURNAL, {events.Voted})) == 2
        with duckdb.connect(str(folder / layout.DATABASE)) as db:
            assert db.sql("FROM mine").fetchall() == [(7,)]
    assert outcomes == sorted(outcomes)
    assert outcomes.count(True) >= 10


def test_a_restored_backup_is_erased_again(original, folder):
    withdrawal.withdraw(folder, LEAVER["id"])
    shutil.copytree(original, folder, dirs_exist_ok=True)
    assert rank_study(folder).participants == 1
    assert traces(folder, LEAVER) == {}


def test_a_restored_database_is_replaced_by_a_new_file(original, folder):
    withdrawal.withdraw(folder, LEAVER["id"])
    shutil.copy(original / layout.DATABASE, folder)
    with duckdb.connect(str(folder / layout.DATABASE)) as db:
        db.execute(
            "CREATE TABLE mine AS SELECT 7; UPDATE internal.format SET layout = 'of an earlier release'"
        )
    assert query(folder, "SELECT count(*) FROM votes, mine") == [(3,)]
    assert traces(folder, LEAVER) == {}


def test_copies_of_the_session_and_damaged_log_entries_go_too(folder):
    home = home_of(folder, LEAVER)
    for name in (f"{home.name} - Copy", "backup"):
        shutil.copytree(home, home.with_name(name))
    for path in layout.log_journals(folder):
        if LEAVER["exclusion"].encode() in path.read_bytes():
            path.write_bytes(path.read_bytes().replace(b"An author", b"An auth0r"))
    assert withdrawal.withdraw(folder, LEAVER["id"]).erased[0].startswith("Votes: 3,")
    assert traces(folder, LEAVER) == {}


def test_the_receipt_lists_what_it_could_not_vouch_for(folder):
    mine = ["interview notes.txt", "sessions/all.zip"]
    for name in mine:
        (folder / name).write_text(LEAVER["id"])
    nameless = write_session(folder, "Unknown")
    nameless.write_bytes(nameless.read_bytes().replace(b"Unknown", b"Unkn0wn"))
    lines = withdrawal.withdraw(folder, LEAVER["id"]).beyond_reach
    assert sorted(traces(folder, LEAVER)) == mine
    assert all(any(name in line for line in lines) for name in (*mine, nameless.parent.name, "Backups"))
    with pytest.raises(StudyError, match="lost its first line"):
        withdrawal.withdraw(folder, "Unknown")


@pytest.mark.skipif(sys.platform == "win32", reason="links need special rights there")
def test_exports_behind_a_link_are_listed_as_beyond_reach_and_not_as_erased(folder, tmp_path):
    (folder / "exports").symlink_to((folder / "exports").rename(tmp_path / "shared drive"))
    receipt = withdrawal.withdraw(folder, LEAVER["id"])
    assert (tmp_path / "shared drive" / "old" / "votes.parquet").exists()
    assert not any("parquet" in line for line in receipt.erased)
    assert any("shared drive" in line for line in receipt.beyond_reach)


@pytest.mark.parametrize("agrees", ["yes", "no"])
def test_the_receipt_names_a_server_that_got_their_questions(tmp_path, agrees):
    systems = [
        {"name": name, "kind": "server", "model": name, "url": "http://127.0.0.1:9/v1"} for name in "xy"
    ]
    with Driver(write_study(tmp_path, systems=systems, consent={"information": "Read this."})) as driver:
        driver.answers = {"consent send_to_server": agrees}
        driver.finish()
    lines = withdrawal.withdraw(tmp_path, "P001").beyond_reach
    assert ("Questions that were sent to http://127.0.0.1:9/v1." in lines) == (agrees == "yes")


def test_a_running_session_refuses_its_own_withdrawal_and_survives_anothers(folder):
    with Driver(load_study(folder), "Present") as driver:
        driver.run_to("reason")
        with pytest.raises(StudyError, match="open in another Talkbooth"):
            withdrawal.withdraw(folder, "Present")
        assert study_log.entries(folder, events.Withdrawn) == []
        withdrawal.withdraw(folder, LEAVER["id"])
        driver.finish()
    assert (traces(folder, LEAVER), vote_count(folder)) == ({}, 6)


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be deleted there")
def test_a_researcher_with_the_database_open_does_not_keep_their_words_in_the_folder(folder):
    with holding_database(folder, read_only=False):
        withdrawal.withdraw(folder, LEAVER["id"])
    assert (traces(folder, LEAVER), vote_count(folder)) == ({}, 3)


def test_the_command_asks_first_and_prints_a_receipt(folder):
    before = contents(folder)
    assert talkbooth("withdraw", folder, LEAVER["id"]).returncode == 2
    assert "Nothing was erased" in talkbooth("withdraw", folder, LEAVER["id"], typed="n\n").stdout
    assert contents(folder) == before
    done = talkbooth("withdraw", folder, LEAVER["id"], typed="y\n")
    assert (done.returncode, traces(folder, LEAVER)) == (0, {})
    assert all(words in done.stdout for words in ("Receipt", "Votes: 3", "exports/old/", "Backups"))
    receipt = json.loads(talkbooth("withdraw", folder, STAYER["id"], "--yes", "--json").stdout)
    assert (receipt["participant"], traces(folder, STAYER)) == (STAYER["id"], {})
