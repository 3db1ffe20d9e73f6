"""The backup of a lab's own study: an encrypted archive for each session and run, and one for the rest.

So a backup writes only what has changed, and a damaged file costs one session. The archives are sealed to a key
that lies beside them under a passphrase, which is needed only for the first backup and to restore.
"""

import hashlib
import secrets
import shutil
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pyrage
from pydantic import BaseModel, ValidationError
from pyrage import x25519

from talkbooth.inference.store.disk import blocks, checksum
from talkbooth.installer.streams import BlockReader, PartWriter, parts_of, require_room
from talkbooth.resources.progress import Progress, StepCounter, no_progress
from talkbooth.resources.renaming import delete, rename
from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle.study_folder import open_folder
from talkbooth.study.record import durable, layout, study_log
from talkbooth.study.record.journal import too_new

INDEX, KEY = "backup.json", "key.age"
REST = "study"
SHORTEST_PASSPHRASE = 8

# By name within the study: each file's size, and when it was last written.
Listing = dict[str, tuple[int, int]]


class State(BaseModel):
    """In the study's folder: its backup's name, and where and of what the last one was made."""

    id: str
    drive: str = ""
    of: str = ""


class Archive(BaseModel):
    files: Listing
    parts: dict[str, str]
    """The checksum of each file on the drive."""


class Index(BaseModel):
    format: Literal[1] = 1
    id: str
    public_key: str
    archives: dict[str, Archive] = {}
    superseded: list[str] = []
    """Files of sessions that have since lost something in the study's folder."""


@dataclass(frozen=True)
class LabBackup:
    folder: Path
    sessions: int
    warnings: tuple[str, ...]


def state_of(folder: Path) -> State:
    try:
        return State.model_validate_json((folder / layout.BACKUP_STATE).read_bytes())
    except (OSError, ValidationError):
        return State(id=secrets.token_hex(4))


def is_backed_up(folder: Path) -> bool:
    """Whether the last backup has every session and every withdrawal."""
    return state_of(folder).of == _mark(folder) or not (
        layout.session_journals(folder) or state_of(folder).of
    )


def needs_passphrase(folder: Path, drive: Path) -> bool:
    return not (_place(drive, state_of(folder)) / INDEX).exists()


def back_up(folder: Path, drive: Path, passphrase: str = "", progress: Progress = no_progress) -> LabBackup:
    """Afterwards everything has been read back from the drive, and no withdrawn session is left there."""
    folder, warnings = open_folder(folder), []
    if not drive.is_dir():
        raise StudyError(f"{drive} is not there. Plug in the backup drive, or choose another.")
    if drive.resolve().is_relative_to(folder.resolve()):
        raise StudyError(f"{drive} is within the study's own folder. Choose a second drive.")
    state, mark = state_of(folder), _mark(folder)
    place = _place(drive, state)
    if not (place / INDEX).exists():
        _begin(place, state, passphrase)
        durable.write_file(folder / layout.BACKUP_STATE, state.model_dump_json().encode())
    index, withdrawn = _read_index(place), study_log.withdrawn_sessions(folder)
    index.archives = {x: own for x, own in index.archives.items() if not any(each in x for each in withdrawn)}
    index.superseded = [x for x in index.superseded if not any(each in x for each in withdrawn)]
    _save(place, index)
    listings = _listings(folder)
    advance = StepCounter(
        progress, "Backing up and checking", sum(x for own in listings.values() for x, _ in own.values())
    )
    for name, listing in listings.items():
        stored = index.archives.get(name)
        if stored and stored.files == listing and _reads_back(place, stored):
            advance(sum(size for size, _ in listing.values()))
            continue
        if (
            stored
            and not name.startswith(REST)
            and any(listing.get(x, (-1,))[0] < size for x, (size, _) in stored.files.items())
        ):
            warnings.append(f"{name} has lost something since the last backup, which is kept as well.")
            index.superseded += stored.parts
        index.archives[name] = _seal(
            folder, listing, place / f"{name}.{secrets.token_hex(4)}.age", index, advance
        )
        _save(place, index)
    durable.write_file(
        folder / layout.BACKUP_STATE,
        State(id=state.id, drive=str(drive.absolute()), of=mark).model_dump_json().encode(),
    )
    if drive.stat().st_dev == folder.stat().st_dev:
        warnings.append(
            "This backup is on the same drive as the study, and would be lost with it. Use a second drive."
        )
    return LabBackup(place, sum(name.startswith(layout.SESSIONS) for name in index.archives), tuple(warnings))


def restore(place: Path, folder: Path, passphrase: str, progress: Progress = no_progress) -> LabBackup:
    """Into a new folder. A damaged archive is named, and does not hold up the others."""
    if not (place / INDEX).is_file():
        raise StudyError(
            f"{place} is no backup of a study. Choose the folder whose name begins “Talkbooth study”."
        )
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise StudyError(f"{folder} exists already, and nothing is overwritten. Name a new folder.")
    index, warnings = _read_index(place), []
    try:
        key = x25519.Identity.from_str(
            pyrage.passphrase.decrypt((place / KEY).read_bytes(), passphrase).decode().strip()
        )
    except pyrage.DecryptError:
        raise StudyError("That is not the backup's passphrase.") from None
    require_room(
        folder, sum(size for each in index.archives.values() for size, _ in each.files.values()), "The study"
    )
    durable.make_folder(folder.absolute().parent)
    with tempfile.TemporaryDirectory(prefix=".restoring-", dir=folder.absolute().parent) as scratch:
        draft, plain = Path(scratch, "study"), Path(scratch, "archive.tar")
        draft.mkdir()
        for done, (name, archive) in enumerate(index.archives.items()):
            progress("Restoring", done, len(index.archives))
            if not _reads_back(place, archive):
                warnings.append(f"{name} is damaged in the backup, and was left out.")
                continue
            with plain.open("wb") as file:
                pyrage.decrypt_io(
                    BlockReader(x for part in archive.parts for x in blocks(place / part)), file, [key]
                )
            shutil.unpack_archive(plain, draft, "tar", filter="data")
        durable.write_file(
            draft / layout.BACKUP_STATE,
            State(id=index.id, drive=str(place.absolute().parent), of=_mark(draft))
            .model_dump_json()
            .encode(),
        )
        if folder.exists():
            folder.rmdir()
        rename(draft, folder)
    return LabBackup(folder, len(layout.session_journals(folder)), tuple(warnings))


def _place(drive: Path, state: State) -> Path:
    """The user may have chosen the backup's own folder."""
    name = f"Talkbooth study {state.id}"
    return drive if drive.name == name else drive / name


def _mark(folder: Path) -> str:
    sizes = [(path.parent.name, path.stat().st_size) for path in layout.session_journals(folder)]
    return hashlib.sha256(repr((sizes, sorted(study_log.withdrawn_sessions(folder)))).encode()).hexdigest()


def _begin(place: Path, state: State, passphrase: str) -> None:
    if len(passphrase) < SHORTEST_PASSPHRASE:
        raise StudyError(
            f"The first backup on a drive needs a passphrase of at least {SHORTEST_PASSPHRASE} characters. "
            "Nobody can restore it without that."
        )
    key = x25519.Identity.generate()
    durable.make_folder(place.absolute())
    durable.write_file(place / KEY, pyrage.passphrase.encrypt(f"{key}\n".encode(), passphrase))
    _save(place, Index(id=state.id, public_key=str(key.to_public())))


def _read_index(place: Path) -> Index:
    try:
        return Index.model_validate_json((place / INDEX).read_bytes())
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("format",):
            raise too_new(place / INDEX) from None
        raise StudyError(
            f"{place / INDEX} is damaged. Back up to another folder, and keep this one."
        ) from None


def _save(place: Path, index: Index) -> None:
    """An archive goes only once the index no longer names it."""
    durable.write_file(place / INDEX, index.model_dump_json().encode())
    named = {KEY, *index.superseded, *(part for each in index.archives.values() for part in each.parts)}
    for pattern in (REST, layout.SESSIONS, layout.RUNS):
        for path in place.glob(f"{pattern}*.age*"):
            if path.name not in named:
                delete(path)


def _listings(folder: Path) -> dict[str, Listing]:
    """The database, reports and exports can be made again, and would keep a person who withdraws."""
    found: dict[str, Listing] = {REST: {}}
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        parts = path.relative_to(folder).parts
        if (
            any(x.startswith(".") for x in parts)
            or parts[0] in (layout.REPORTS, layout.EXPORTS)
            or parts[0].startswith(layout.DATABASE)
        ):
            continue
        name = REST
        if parts[0] in (layout.SESSIONS, layout.RUNS) and parts[2:]:
            # A withdrawal finds it by the session in its name, even if its folder was renamed.
            own = dict.fromkeys((parts[1], layout.session_of(folder / parts[0] / parts[1] / layout.JOURNAL)))
            name = "-".join((parts[0], *own))
        elif parts[0] == layout.BENCHMARKS and parts[2:]:
            # They are large, and never change.
            name = f"{REST}-{parts[1]}"
        found.setdefault(name, {})["/".join(parts)] = path.stat().st_size, path.stat().st_mtime_ns
    return found


def _seal(
    folder: Path, listing: Listing, path: Path, index: Index, advance: Callable[[int], None]
) -> Archive:
    failures: list[BaseException] = []

    def data() -> Iterator[bytes]:
        try:
            for name, (size, written) in listing.items():
                member = tarfile.TarInfo(name)
                member.size, member.mtime = size, written // 10**9
                yield member.tobuf(tarfile.PAX_FORMAT)
                for block in blocks(folder / name, advance, size):
                    size -= len(block)
                    yield block
                if size:
                    raise StudyError(f"{folder / name} changed during the backup. Back up again.")
                yield bytes(-member.size % tarfile.BLOCKSIZE)
            yield bytes(2 * tarfile.BLOCKSIZE)
        # age's library would turn it into an error of its own.
        except (Exception, KeyboardInterrupt) as error:
            failures.append(error)

    require_room(path.parent, sum(size for size, _ in listing.values()), "The backup")
    with PartWriter(path) as file:
        pyrage.encrypt_io(BlockReader(data()), file, [x25519.Recipient.from_str(index.public_key)])
    archive = Archive(files=listing, parts={part.name: sha256 for part, sha256 in file.parts.items()})
    if failures or not _reads_back(path.parent, archive):
        for part in parts_of(path):
            delete(part)
        raise (
            failures[0]
            if failures
            else StudyError(f"{path} does not read back as it was written. Use another drive.")
        )
    return archive


def _reads_back(place: Path, archive: Archive) -> bool:
    return all(
        (place / name).is_file() and checksum(place / name) == sha256
        for name, sha256 in archive.parts.items()
    )
