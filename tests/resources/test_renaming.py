"""On Windows an open file cannot be renamed over or deleted, and virus scanners open every new file."""

import sys
import threading

import pytest

from talkbooth.resources import renaming
from talkbooth.study.record import durable


@pytest.fixture
def scanned(tmp_path):
    """A file that another reader holds for a moment."""
    path = tmp_path / "study.toml"
    path.write_bytes(b"old")
    release = threading.Timer(0.3, path.open("rb").close)
    release.start()
    yield path
    release.join()


def test_a_file_is_written_over_one_that_is_held_for_a_moment(scanned):
    durable.write_file(scanned, b"new")
    assert scanned.read_bytes() == b"new"


def test_a_file_that_is_held_for_a_moment_is_deleted(scanned):
    renaming.delete(scanned)
    assert not scanned.exists()


@pytest.mark.skipif(sys.platform != "win32", reason="other systems rename over an open file")
def test_a_file_that_stays_open_is_an_error_and_keeps_its_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(renaming, "PATIENCE_S", 0.2)
    (path := tmp_path / "votes.csv").write_bytes(b"old")
    with path.open("rb"), pytest.raises(PermissionError):
        durable.write_file(path, b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
