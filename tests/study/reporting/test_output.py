import errno
import sys

import pytest

from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle import withdrawal
from talkbooth.study.record import database, durable, events, study_log
from talkbooth.study.reporting.output import Destination
from tests.study.record.samples import write_session

FILES = {"page.html": b"page", "figures/one.svg": b"figure"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "update", lambda *_, **__: True)
    write_session(tmp_path / "study", "P1")
    return tmp_path / "study"


def write(folder, out=None, sessions=("one",), **options):
    return Destination(folder, "report", out, simulated=False, **options).write(
        FILES, votes=2, sessions=sessions
    )


def test_each_one_gets_a_new_folder_that_a_withdrawal_erases(folder):
    sessions = [path.name for path in (folder / "sessions").iterdir()]
    made = [write(folder, out, sessions) for out in (None, None, folder / "exports" / "mine")]
    assert len({each.path for each in made}) == 3
    assert all(each.erasable and (each.path / "figures/one.svg").read_bytes() == b"figure" for each in made)
    assert [(entry.votes, entry.outside) for entry in study_log.entries(folder, events.Unblinded)] == [
        (2, None)
    ] * 3
    withdrawal.withdraw(folder, "P1")
    assert not any(each.path.exists() for each in made)


def test_a_receipt_names_only_the_copies_that_hold_that_person(folder, tmp_path):
    session = write_session(folder, "P2").parent.name
    (tmp_path / "empty").mkdir()
    assert not write(folder, tmp_path / "empty", [session]).erasable
    write(folder, tmp_path / "alone.html", [session], one_file=True)
    assert sorted(path.name for path in (tmp_path / "empty").iterdir()) == ["figures", "page.html"]
    assert (tmp_path / "alone.html").read_bytes() == b"page"
    assert not [line for line in withdrawal.withdraw(folder, "P1").beyond_reach if "was written" in line]
    lines = [line for line in withdrawal.withdraw(folder, "P2").beyond_reach if "was written" in line]
    assert [name in line for name, line in zip(("empty", "alone.html"), lines, strict=True)] == [True, True]


@pytest.mark.skipif(sys.platform == "win32", reason="links need special rights there")
def test_a_reports_folder_that_is_a_link_counts_as_elsewhere(folder, tmp_path):
    (tmp_path / "drive").mkdir()
    (folder / "reports").symlink_to(tmp_path / "drive")
    assert not write(folder).erasable
    assert "drive" in study_log.entries(folder, events.Unblinded)[0].outside


def test_nothing_of_the_users_is_overwritten(folder, tmp_path):
    (tmp_path / "page.html").write_text("mine")
    for out, options, words in (
        (tmp_path, {}, "has files in it"),
        (tmp_path / "page.html", {}, "exists already"),
        (tmp_path / "page.html", {"one_file": True}, "exists already"),
        (folder / "sessions" / "new", {}, "the study's record"),
    ):
        with pytest.raises(StudyError, match=words):
            write(folder, out, **options)
    assert ((tmp_path / "page.html").read_text(), study_log.entries(folder, events.Unblinded)) == ("mine", [])


def test_a_disk_that_fills_leaves_nothing_behind(folder, tmp_path, monkeypatch):
    def filling(path, data, write_file=durable.write_file):
        if path.suffix == ".svg":
            raise OSError(errno.ENOSPC, "No space left on device")
        write_file(path, data)

    monkeypatch.setattr(durable, "write_file", filling)
    with pytest.raises(StudyError, match=r"the drive at .* is full"):
        write(folder, tmp_path / "out" / "new")
    assert list((tmp_path / "out").iterdir()) == []


def test_nothing_is_written_if_it_cannot_be_logged(folder, tmp_path, monkeypatch):
    def refusing(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(study_log, "log", refusing)
    with pytest.raises(StudyError, match="logged as unblinding"):
        write(folder, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["study"]


def test_what_was_read_before_a_withdrawal_is_not_written_after_it(folder):
    destination = Destination(folder, "export", None, simulated=False)
    withdrawal.withdraw(folder, "P1")
    with pytest.raises(StudyError, match="withdrew"):
        destination.write(FILES, votes=2, sessions=())
    assert not (folder / "exports").exists()
