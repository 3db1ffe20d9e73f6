"""Writing a return: all that a station has recorded, sealed, and read back before it is called done."""

import contextlib
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pyrage import x25519

from talkbooth.inference.store.disk import checksum
from talkbooth.inference.store.manifest import StoredFile
from talkbooth.installer.kit.manifest import Kit, read_kit
from talkbooth.installer.returns import archive
from talkbooth.installer.returns.archive import Keyring, ReturnHeader
from talkbooth.installer.streams import part_of, parts_of, require_room
from talkbooth.resources.progress import Progress, StepCounter, no_progress
from talkbooth.resources.renaming import delete, rename
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.study_file import study_folder
from talkbooth.study.lifecycle.station import Station, require_station, save_station
from talkbooth.study.lifecycle.study_folder import open_folder
from talkbooth.study.record import durable, events, layout, study_log
from talkbooth.study.record.journal import parse, read_events, split_lines

STATION_ENTRIES: frozenset[type[events.Fact]] = frozenset(
    {events.Withdrawn, events.Excluded, events.Checked, events.Unblinded, events.Coded, events.Corrected}
)
"""What a station may add to the log. The protocol is decided at home."""

Listing = dict[str, tuple[Path, int]]
"""By name in the archive: where a file lies, and how much of it to take."""


@dataclass(frozen=True)
class StationRecord:
    """What a station has recorded. `rest` is its log and its runs."""

    folder: Path
    station: Station
    kit: Kit
    sessions: dict[str, Listing]
    rest: Listing
    withdrawn: tuple[str, ...]
    warnings: tuple[str, ...]

    def header(self, listing: Listing, sequence: int | None) -> ReturnHeader:
        whole = sequence is not None
        return ReturnHeader(
            id=secrets.token_hex(16),
            study=self.kit.study,
            station=self.kit.station,
            number=self.kit.number,
            install=self.station.install,
            sequence=sequence,
            kit=self.kit.kit,
            amendment=self.kit.amendment,
            sessions=tuple(self.sessions) if whole else (),
            withdrawn=self.withdrawn if whole else (),
            files={
                name: StoredFile(size=size, sha256=checksum(path, limit=size))
                for name, (path, size) in listing.items()
            },
        )

    def next_sequence(self) -> int:
        """On a full disk it is not stored, and comes again. That is the moment to get the data out."""
        with contextlib.suppress(OSError):
            save_station(self.folder, self.station.model_copy(update={"returns": self.station.returns + 1}))
        return self.station.returns + 1


@dataclass(frozen=True)
class Collected:
    path: Path
    sessions: int
    size: int
    warnings: tuple[str, ...]


def collect(
    folder: Path, target: Path, progress: Progress = no_progress, *, within: bool = False
) -> Collected:
    """`target` is a file, or a folder to make one in, as it is with `within`. Nothing is overwritten."""
    record = read_record(open_even_if_full(folder))
    if within or target.is_dir():
        name = f"{record.kit.prefix}-{record.station.install}-{record.station.returns + 1:03}{archive.SUFFIX}"
        target = durable.unused(target / name)
    if taken := next(filter(os.path.lexists, parts_of(target)), None):
        raise StudyError(f"{taken} exists already, and nothing is overwritten. Name a new file, or a folder.")
    listing = record.rest | {name: each for own in record.sessions.values() for name, each in own.items()}
    size = size_of(listing)
    require_room(target, size, "The return")
    header = record.header(listing, record.next_sequence())
    seal(
        target,
        header,
        listing,
        record.kit,
        StepCounter(progress, "Writing and checking the return", 2 * size),
    )
    size = sum(part.stat().st_size for part in parts_of(target))
    return Collected(target, len(record.sessions), size, record.warnings)


def open_even_if_full(path: Path) -> Path:
    """Finishing a restore or a withdrawal can take room. What goes out leaves the withdrawn behind even so."""
    folder = study_folder(path)
    with contextlib.suppress(StudyError, OSError):
        open_folder(folder)
    return folder


def read_record(folder: Path) -> StationRecord:
    station, kit = require_station(folder), read_kit(folder, "Install the kit again. No session is lost.")
    withdrawn, warnings = study_log.withdrawn_sessions(folder), list[str]()
    sessions: dict[str, Listing] = {}
    # Of a session's folder and a copy beside it, the original goes.
    for journal in sorted(
        layout.session_journals(folder), key=lambda x: layout.session_of(x) == x.parent.name
    ):
        session = layout.session_of(journal)
        if session not in withdrawn and (own := _versions(journal, f"{layout.SESSIONS}/{session}", warnings)):
            sessions[session] = own
    rest: Listing = {}
    erased: list[str] = []
    for path in layout.log_journals(folder):
        name, entries = f"{layout.LOG}/{path.name}", read_events(path, STATION_ENTRIES)
        tombstones = [each.fact for each in entries if isinstance(each.fact, events.Withdrawn)]
        is_ours = entries and name not in kit.study_files and archive.PATHS.fullmatch(name)
        if is_ours and not study_log.is_about(path.read_bytes(), withdrawn):
            rest[name] = path, path.stat().st_size
            erased += [session for each in tombstones for session in each.sessions]
    gone = layout.runs_about(folder, withdrawn)
    for journal in (each for each in layout.run_journals(folder) if each.parent not in gone):
        given = kit.study_files.get(journal.relative_to(folder).as_posix())
        if given is None or given.size != journal.stat().st_size:
            rest |= _versions(journal, f"{layout.RUNS}/{layout.session_of(journal)}", warnings)
    return StationRecord(
        folder, station, kit, dict(sorted(sessions.items())), rest, tuple(erased), tuple(warnings)
    )


def size_of(listing: Listing) -> int:
    return sum(size + 1024 for _, size in listing.values())


def keyring_of(kit: Kit) -> Keyring:
    """With which a station opens what it wrote itself."""
    return Keyring([kit.backup_key], lambda header: [kit.secret])


def seal(
    target: Path,
    header: ReturnHeader,
    listing: Listing,
    kit: Kit,
    advance: Callable[[int], None],
    *,
    backup: bool = False,
) -> None:
    """It appears under its name only once it has been read back from the drive.

    A return is also sealed to a key that exists only for that reading. A backup is to the station's own.
    """
    reader = x25519.Identity.from_str(kit.backup_key) if backup else x25519.Identity.generate()
    draft = target.with_name(f".{header.id}.unfinished")
    durable.make_folder(target.absolute().parent)
    try:
        origins = {name: path for name, (path, _) in listing.items()}
        archive.write_archive(
            draft, header, origins, kit.secret, [kit.public_key, str(reader.to_public())], advance
        )
        try:
            archive.read_archive(draft, Keyring([str(reader)], lambda _: [kit.secret]), advance)
        except StudyError as error:
            raise StudyError(
                f"{target} did not read back as it was written. Try again, or another drive."
            ) from error
        parts = parts_of(draft)
        for stale in parts_of(target)[len(parts) :]:
            delete(stale)
        for number, part in reversed(list(enumerate(parts, start=1))):
            rename(part, part_of(target, number))
        durable.sync_folder(target.absolute().parent)
    finally:
        for part in parts_of(draft):
            with contextlib.suppress(OSError):
                delete(part)


def _versions(journal: Path, unit: str, warnings: list[str]) -> Listing:
    listing = dict(_files(journal, unit, unit, warnings))
    for other in sorted(journal.parent.glob(f"{layout.CONFLICT}*/{layout.JOURNAL}")):
        listing |= dict(_files(other, unit, f"{unit}/{other.parent.name}", warnings))
    return listing


def _files(
    journal: Path, unit: str, prefix: str, warnings: list[str]
) -> Iterator[tuple[str, tuple[Path, int]]]:
    """Whole lines, and only the sounds that they name, so that a session can be running meanwhile."""
    found = split_lines(journal.read_bytes(), journal)
    warnings += found.damage
    if not found.lines or not archive.PATHS.fullmatch(f"{prefix}/{layout.JOURNAL}"):
        return
    yield f"{prefix}/{layout.JOURNAL}", (journal, found.size)
    for name in own_sounds(unit, (parse(line, journal).fact for line in found.lines)):
        if (path := journal.with_name(name)).is_file():
            yield f"{prefix}/{name}", (path, path.stat().st_size)
        else:
            warnings.append(f"{path} is missing.")


def own_sounds(unit: str, facts: Iterable[events.Fact]) -> list[str]:
    """The names of the sounds that these facts keep in their own folder.

    The tracks of a conversation are left out while they may still grow, since a merge never replaces a sound.
    """
    whole: list[str] = []
    growing: list[str] = []
    for fact in facts:
        if isinstance(fact, events.ConversationEnded | events.SessionResumed | events.SessionFinished):
            whole, growing = [*whole, *growing], []
        (growing if isinstance(fact, events.ConversationStarted) else whole).extend(events.sounds_of(fact))
    named = (name.rpartition("/") for name in whole)
    return list(dict.fromkeys(name for folder, _, name in named if folder == unit))
