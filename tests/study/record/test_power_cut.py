"""A power cut keeps only what was synced. A kill cannot show that, since the system's cache survives it."""

import os
import stat
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path

import pytest

from talkbooth.study.lifecycle import participants, withdrawal
from talkbooth.study.record import events, layout, outputs
from talkbooth.study.record.journal import parse, split_lines
from tests.study.fakes import Driver, write_study
from tests.study.record.samples import write_session

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no call that syncs a folder")

# By the function that asks for it, and what it syncs.
KINDS = {"append file", "write_file file", "write_file folder", "make_folder folder", "__init__ folder"}


@dataclass
class Sync:
    kind: str
    inode: int
    content: bytes | dict
    """A file's bytes, or the inode of each entry of a folder."""
    journals: dict
    """The journals as they were in the cache just before."""
    acknowledged: dict


class Recorder:
    """Notes what each `os.fsync` made durable. What is under `root` at the start is durable already."""

    def __init__(self, root):
        self.root, self.syncs, self.acknowledged, self._pins = root, [], {}, {}
        self.start = {self._pin(path): self._content(path) for path in [root, *root.rglob("*")]}

    def __enter__(self):
        self._fsync, os.fsync = os.fsync, self._record
        return self

    def __exit__(self, *_):
        os.fsync = self._fsync
        for descriptor in self._pins.values():
            os.close(descriptor)

    def acknowledge(self):
        self.acknowledged = self._journals()

    def images(self, without=None):
        """At each moment: the files that a power cut would leave, and the sync that was about to be made."""
        disk = dict(self.start)
        end = Sync("end", 0, b"", self.acknowledged, self.acknowledged)
        for sync in [*self.syncs, end]:
            yield dict(self._files(disk, self.root.stat().st_ino, Path())), sync
            if sync.kind != without:
                disk[sync.inode] = sync.content

    def _files(self, disk, inode, path):
        content = disk.get(inode, b"")
        if isinstance(content, bytes):
            yield path.as_posix(), content
        else:
            for name, entry in content.items():
                yield from self._files(disk, entry, path / name)

    def _record(self, descriptor):
        status = os.fstat(descriptor)
        if os.path.samestat(status, self.root.parent.stat()):
            return
        path = next(path for path in [self.root, *self._ours()] if os.path.samestat(status, path.stat()))
        names = [frame.name for frame in traceback.extract_stack()]
        caller = next(name for name in names[-2::-1] if not name.startswith("sync_"))
        kind = f"{caller} {'folder' if stat.S_ISDIR(status.st_mode) else 'file'}"
        self.syncs.append(
            Sync(kind, self._pin(path), self._content(path), self._journals(), self.acknowledged)
        )
        self._fsync(descriptor)

    def _ours(self, pattern="**/*", under=None):
        # DuckDB's files come and go on another thread, and a cut may take them all.
        return [path for path in (under or self.root).glob(pattern) if layout.DATABASE not in path.name]

    def _content(self, path):
        if path.is_dir():
            return {entry.name: self._pin(entry) for entry in self._ours("*", path)}
        return path.read_bytes()

    def _pin(self, path):
        """An inode that stays open is not given to another file."""
        inode = path.stat().st_ino
        if inode not in self._pins:
            self._pins[inode] = os.open(path, os.O_RDONLY)
        return inode

    def _journals(self):
        return {
            path.relative_to(self.root).as_posix(): path.read_bytes() for path in self._ours("**/*.jsonl")
        }


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """A whole session with consent, practice, and typed and spoken reasons."""
    study = write_study(tmp_path_factory.mktemp("study"), full=True)
    with Recorder(study.folder) as recorder, Driver(study) as driver:
        while driver.view.step != "finished":
            recorder.acknowledge()
            if driver.view.screen == "trial 2.1 reason" and not driver.facts(events.Dictated):
                driver.speak()
            else:
                driver.act()
        recorder.acknowledge()
    return recorder


def facts_in(journals):
    return [
        parse(line, name).fact for name, data in journals.items() for line in split_lines(data, name).lines
    ]


def sounds_named(journals):
    facts = facts_in(journals)
    parts = [
        *facts,
        *(each for fact in facts if isinstance(fact, events.Responded) for each in fact.responses),
    ]
    return {part.audio for part in parts if getattr(part, "audio", None)}


def losses(recorder, without=None):
    found = set()
    for files, sync in recorder.images(without):
        if any(not files.get(name, b"").startswith(data) for name, data in sync.acknowledged.items()):
            found.add("an acknowledged event")
        # A line that was not synced may have reached the disk all the same.
        for name in sounds_named(sync.journals):
            if files.get(name) != (recorder.root / name).read_bytes():
                found.add("sound that an event names")
    return found


def test_a_power_cut_at_any_moment_loses_nothing_that_was_acknowledged(recording):
    assert sum(isinstance(fact, events.Voted) for fact in facts_in(recording.acknowledged)) == 3
    assert len(sounds_named(recording.acknowledged)) == 10
    assert losses(recording) == set()


def test_a_session_makes_no_other_kind_of_sync(recording):
    assert {sync.kind for sync in recording.syncs} == KINDS


@pytest.mark.parametrize("kind", sorted(KINDS))
def test_without_any_one_kind_of_sync_something_is_lost(recording, kind):
    lost = "sound that an event names" if kind.startswith("write_file") else "an acknowledged event"
    assert lost in losses(recording, without=kind)


def restore(files, folder):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def test_what_a_power_cut_leaves_resumes_at_the_vote_with_the_stored_responses(recording, tmp_path):
    def voting(sync):
        return sum(isinstance(fact, events.Voted) for fact in facts_in(sync.journals)) == 2

    files, sync = next((files, sync) for files, sync in recording.images() if voting(sync))
    restore(files, tmp_path)
    *_, responded = (fact for fact in facts_in(sync.journals) if isinstance(fact, events.Responded))
    with Driver(write_study(tmp_path, full=True)) as driver:
        assert driver.view.screen == "trial 2.1 vote"
        assert [panel.text for panel in driver.view.panels] == [each.text for each in responded.responses]
        assert not any(script.requests for script in driver.runtime.scripts.values())


def test_a_power_cut_neither_undoes_a_withdrawal_nor_leaves_half_of_one_unmarked(tmp_path):
    session = write_session(tmp_path, "Leaver").relative_to(tmp_path).as_posix()
    participants.exclude(tmp_path, "Leaver", 1, "Leaver coughed.", "me", undo=False)
    (tmp_path / "exports").mkdir()
    export = outputs.describe(
        tmp_path, tmp_path / "exports", {"votes.csv": b"Leaver"}, [Path(session).parent.name]
    )
    outputs.save(tmp_path, export)
    (tmp_path / "exports" / "votes.csv").write_text("Leaver")
    with Recorder(tmp_path) as recorder:
        withdrawal.withdraw(tmp_path, "Leaver", "me")
    holders = []
    for files, _ in recorder.images():
        holders.append({name for name, data in files.items() if b"Leaver" in data})
        marked = any(b'"type":"withdrawn"' in data for data in files.values())
        assert marked or holders[-1] == holders[0]
        # While anything is left, the session's folder is there to show that the job is not done.
        assert session in holders[-1] or not holders[-1]
    assert (len(holders[0]), holders[-1]) == (3, set())
