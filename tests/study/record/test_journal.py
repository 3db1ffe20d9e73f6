import contextlib
import errno
import json
import os
import stat
import zlib

import pytest

from talkbooth.study.base.errors import StudyError
from talkbooth.study.record import events
from talkbooth.study.record.journal import Journal, read_events, split_lines
from tests.study.record.samples import HOSTILE, another_process, append


def notes(*texts):
    return [events.Noted(text=text, trial=None) for text in texts]


def texts_of(path):
    return [event.fact.text for event in read_events(path)]


def damage_of(path):
    return split_lines(path.read_bytes(), path).damage


@pytest.fixture
def path(tmp_path):
    return append(tmp_path / "writer" / "journal.jsonl", notes("one", "two", "three"))


def test_each_line_is_plain_json_with_a_checksum_of_what_comes_before_it(path):
    for seq, line in enumerate(path.read_bytes().splitlines(), start=1):
        envelope = json.loads(line)
        assert list(envelope) == ["format", "id", "writer", "seq", "time", "type", "data", "crc"]
        assert (envelope["format"], envelope["writer"], envelope["seq"]) == (1, "writer", seq)
        assert int(envelope["crc"], 16) == zlib.crc32(line.rpartition(b',"crc"')[0])


def test_hostile_text_stays_text_on_one_line(path):
    append(path, notes(HOSTILE, "half a pair \ud83e"))
    assert texts_of(path)[3:] == [HOSTILE, "half a pair ?"]
    assert path.read_bytes().count(b"\n") == 5
    assert read_events(path, {events.Voted}) == []


def test_a_last_line_torn_at_any_byte_is_dropped_and_written_over(path):
    whole = path.read_bytes()
    start = whole.rindex(b"\n", 0, -1) + 1
    for end in range(start, len(whole)):
        path.write_bytes(whole[:end])
        kept = ["one", "two", "three"] if end == len(whole) - 1 else ["one", "two"]
        assert texts_of(path) == kept
        append(path, notes("next"))
        assert (texts_of(path), damage_of(path)) == ([*kept, "next"], [])


def test_zeros_that_a_power_cut_left_at_the_end_are_written_over(path):
    path.write_bytes(path.read_bytes() + bytes(4096))
    append(path, notes("four"))
    assert (texts_of(path), damage_of(path)) == (["one", "two", "three", "four"], [])


def test_a_flipped_bit_anywhere_in_a_line_is_reported_and_costs_only_that_line(path):
    whole = path.read_bytes()
    start = whole.index(b"\n") + 1
    for position in range(start, whole.index(b"\n", start)):
        data = bytearray(whole)
        data[position] ^= 2
        found = split_lines(bytes(data), path)
        assert [json.loads(line)["data"]["text"] for line in found.lines] == ["one", "three"]
        assert found.damage == [f"{path}, line 2, is damaged and was left out."]


@pytest.mark.parametrize(
    ("order", "kept", "words"),
    [([0, 2], 2, "lacks events before line 2"), ([0, 1, 1, 2], 3, "line 3, repeats an earlier event")],
)
def test_a_missing_or_repeated_line_is_reported(path, order, kept, words):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[index] for index in order))
    assert [words in message for message in damage_of(path)] == [True]
    assert len(texts_of(path)) == kept


def test_a_journal_that_notepad_saved_is_still_whole(path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    append(path, notes("four"))
    assert (texts_of(path), damage_of(path)) == (["one", "two", "three", "four"], [])


def test_an_event_whose_sync_failed_is_not_there_until_it_is_tried_again(path, monkeypatch):
    def fail(_):
        raise OSError(errno.EIO, "Input/output error")

    with contextlib.closing(Journal(path, "writer")) as journal:
        with monkeypatch.context() as patch, pytest.raises(OSError, match="Input/output"):
            patch.setattr(os, "fsync", fail)
            journal.append(*notes("four"))
        assert len(texts_of(path)) == 3
        journal.append(*notes("four"))
    assert (texts_of(path), damage_of(path)) == (["one", "two", "three", "four"], [])


def test_a_drive_that_cannot_sync_folders_can_still_be_written(path, monkeypatch):
    def files_only(descriptor, fsync=os.fsync):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", files_only)
    assert texts_of(append(path, notes("four")))[-1] == "four"


def test_a_second_writer_is_refused_until_the_first_is_killed(path):
    code = (
        "from pathlib import Path\nfrom talkbooth.study.record.journal import Journal\n"
        "journal = Journal(Path(sys.argv[1]), 'writer')"
    )
    with another_process(code, path) as child:
        with pytest.raises(StudyError, match="open in another Talkbooth"):
            Journal(path, "writer")
        child.kill()
    append(path, notes("four"))
    assert len(texts_of(path)) == 4
