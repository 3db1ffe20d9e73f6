"""Merging returns into the investigator's study."""

from collections.abc import Sequence
from pathlib import Path

from talkbooth.installer import keys, known_stations
from talkbooth.installer.returns import archive
from talkbooth.installer.returns.archive import Keyring, ReturnHeader
from talkbooth.installer.returns.findings import StationFindings, findings
from talkbooth.installer.returns.importing import UNCHANGED, finish_import, importing
from talkbooth.installer.streams import parts_of
from talkbooth.resources.progress import Progress, no_progress
from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle.station import require_home
from talkbooth.study.record import events, study_log


def merge(
    folder: Path, given: Sequence[Path], key: Path | None = None, progress: Progress = no_progress
) -> list[StationFindings]:
    """`given` are return files, or folders with returns or a backup in them. All are merged, or none."""
    require_home(folder, "take returns")
    kits, available = known_stations.kits_of(folder), keys.available_keys(key)
    keyring = Keyring(
        [each.text for each in available], lambda x: (each.secret_of(x.study, x.number) for each in available)
    )
    headers: dict[Path, ReturnHeader] = {}
    problems = []
    for path in return_files(given):
        try:
            header = headers[path] = archive.read_header(path, keyring).without_files()
            if header.study not in {kit.study for kit in kits}:
                problems.append(
                    f"{path} is from another study: its station, {header.station}, is not this one's."
                )
        except archive.NoKeyError as error:
            for public in {kit.public_key for kit in kits}:
                keys.key_for(public, available)
            problems.append(f"{error} It is from another study, or its beginning was altered.")
        except StudyError as error:
            problems.append(str(error))
    if problems:
        raise StudyError("\n".join([*problems, UNCHANGED]))

    with importing(folder, headers, keyring, progress) as (transaction, arrivals):
        logged = {entry.id for entry in study_log.entries(folder, events.Merged)}
        for header in {each.id: each for each in headers.values() if each.sequence is not None}.values():
            if header.id not in logged:
                facts = header.model_dump(include=set(events.Merged.model_fields))
                study_log.log(transaction.folder, events.Merged(**facts, author=study_log.author()))
    return findings(folder, list(headers.values()), arrivals, finish_import(folder))


def return_files(given: Sequence[Path]) -> list[Path]:
    found: list[Path] = []
    for path in given:
        if not path.exists():
            raise StudyError(f"{path} does not exist. {UNCHANGED}")
        within = sorted(filter(_is_return, path.rglob("[!.]*"))) if path.is_dir() else [path]
        if not within:
            raise StudyError(f"{path} holds no return. {UNCHANGED}")
        found += within
    # A shell's * names the later parts too.
    parts = {part for path in found for part in parts_of(path)[1:]}
    return [path for path in dict.fromkeys(found) if path not in parts]


def _is_return(path: Path) -> bool:
    """By its name, so that a damaged one is reported, or else by how every age file begins."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix.lower() == archive.SUFFIX or file.read(len(archive.AGE)) == archive.AGE
