"""Deleting what Talkbooth has stored of the withdrawn, file by file, and nothing that anyone else made."""

import contextlib
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import duckdb

from talkbooth.resources import drives
from talkbooth.resources.renaming import delete
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design import codebook
from talkbooth.study.design.study_file import FILE_NAME
from talkbooth.study.lifecycle import station
from talkbooth.study.record import database, durable, events, layout, outputs, study_log, unlisted_outputs
from talkbooth.study.record.journal import read_events
from talkbooth.study.record.outputs import Output

STAGE = re.compile(r"\.(report|export)-[0-9a-f]{8}\.part")
"""The hidden folder in which an output is put together."""
MOST_FROM_A_FOLDER = 50
_RECORDED = re.compile(rf"\.?({re.escape(layout.JOURNAL)}|.+\.wav)(\.lock|\.part)?")
_STUDY_FILES = (
    FILE_NAME,
    codebook.FILE_NAME,
    station.FILE_NAME,
    station.KIT_NAME,
    layout.DATABASE,
    layout.BACKUP_STATE,
)


@dataclass(frozen=True)
class Erasure:
    """Paths are relative to the study. `to_check` is in words, and covers `kept_files` and the database."""

    sessions: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    kept_files: tuple[str, ...] = ()
    to_check: tuple[str, ...] = ()


def homes_of(folder: Path, sessions: Set[str]) -> list[Path]:
    """The folders of these sessions, and any copies beside them, that still hold something of ours."""
    if not sessions or not (folder / layout.SESSIONS).is_dir():
        return []
    return [
        path
        for path in (folder / layout.SESSIONS).iterdir()
        if path.is_dir()
        and (any(x in path.name for x in sessions) or layout.session_of(path / layout.JOURNAL) in sessions)
        and _is_due(path, sessions)
    ]


def is_unfinished(folder: Path) -> bool:
    return bool(_due(folder, study_log.withdrawn_sessions(folder)))


def erase(folder: Path) -> Erasure:
    """Hold `layout.deciding`. The journals go last, so that while anything is left they show it."""
    withdrawn = study_log.withdrawn_sessions(folder)
    homes = homes_of(folder, withdrawn)
    people = _openings(home / layout.JOURNAL for home in homes)
    sessions = {layout.session_of(home / layout.JOURNAL) for home in homes}
    try:
        with database.exclusive(folder):
            due = _due(folder, withdrawn)
            for path in (x for home in due for x in _recorded(home, withdrawn) if x.name != layout.JOURNAL):
                delete(path)
            for path in layout.log_journals(folder):
                if study_log.is_about(path.read_bytes(), withdrawn):
                    delete(path)
            durable.sync_folder(folder / layout.LOG)
            erased, changed = _erase_outputs(folder, withdrawn, people)
            in_database = database.erase(folder)
            for home in due:
                _delete(_recorded(home, withdrawn), home)
    except (OSError, duckdb.Error) as error:
        raise _unfinished(folder, error) from error
    database.update(folder)
    kept = tuple(sorted({*kept_files(folder, people.values()), *changed}))
    return Erasure(tuple(sorted(sessions)), erased, kept, (*in_database, *in_words(folder, kept, changed)))


def kept_files(folder: Path, gone: Iterable[events.SessionStarted] = ()) -> tuple[str, ...]:
    """Every file and link that is neither the study's design, its record, nor an unchanged output."""
    setups = [each.setup for each in (*gone, *_openings(layout.session_journals(folder)).values())]
    names = {system.get("folder") for each in setups for system in each.settings["systems"]}
    inputs = {folder / name for name in names.union(*(each.files for each in setups)) if name} - {folder}
    files = _files(folder)
    ours = {folder / name for name in (*_STUDY_FILES, f"{layout.DATABASE}.wal")}
    ours |= {*layout.log_journals(folder), *outputs.listed(folder)}
    for journal in (*layout.session_journals(folder), *layout.run_journals(folder)):
        ours.update(_recorded(journal.parent, set()))
    for output, _ in _outputs(folder, files, {}):
        ours.update(_unchanged(folder, output))
    return tuple(
        path.relative_to(folder).as_posix()
        for path in files
        if path not in ours
        and not (path.name.startswith(".") and path.suffix == ".lock")
        and inputs.isdisjoint((path, *path.parents))
    )


def in_words(folder: Path, kept: Iterable[str], changed: Set[str] = frozenset()) -> Iterator[str]:
    """A folder with very many files, such as a library's, gets one line."""
    groups = defaultdict(list)
    for name in kept:
        if name in changed:
            yield f"{name}, which held their data, and was changed after Talkbooth wrote it"
        elif (folder / name).is_symlink():
            yield f"{name}, a link to {os.path.realpath(folder / name)}"
        else:
            parts = name.split("/")
            depth = 2 if parts[0] in (layout.REPORTS, layout.EXPORTS, layout.SESSIONS) else 1
            groups["/".join(parts[:depth])].append(name)
    for place, names in groups.items():
        yield from names if len(names) <= MOST_FROM_A_FOLDER else [f"{place}/ (files: {len(names):,})"]


def _unfinished(folder: Path, error: OSError | duckdb.Error) -> StudyError:
    if isinstance(error, OSError):
        what, cause = f"{error.filename or folder}: {drives.reason_of(error, folder)}", drives.cause_of(error)
    else:
        what, cause = f"{folder / layout.DATABASE}, on the drive at {drives.drive_of(folder)}: {error}", None
    advice = "Make room" if cause else "Close any program that has it open"
    return StudyError(
        f"A withdrawal is logged but not finished. {what}. {advice}. "
        "Opening the study again then finishes the job.",
        cause,
    )


def _due(folder: Path, withdrawn: Set[str]) -> list[Path]:
    runs = [home for home in layout.runs_about(folder, withdrawn) if _is_due(home, withdrawn)]
    return [*runs, *homes_of(folder, withdrawn)]


def _is_due(home: Path, withdrawn: Set[str]) -> bool:
    return bool(_recorded(home, withdrawn)) or not any(home.iterdir())


def _recorded(home: Path, withdrawn: Set[str]) -> list[Path]:
    """Our files in a session's or a run's folder, with any copy of a withdrawn journal. Its own comes last."""
    places = [home, *(path for path in home.glob(f"{layout.CONFLICT}*") if path.is_dir())]
    found = [
        path
        for place in places
        for path in place.iterdir()
        if path.is_file() and (_RECORDED.fullmatch(path.name) or layout.writer_of(path) in withdrawn)
    ]
    return sorted(found, key=lambda path: path == home / layout.JOURNAL)


def _openings(journals: Iterable[Path]) -> dict[str, events.SessionStarted]:
    return {
        layout.session_of(path): fact
        for path in filter(Path.exists, journals)
        for fact in study_log.facts_in([path], events.SessionStarted)
    }


def _erase_outputs(
    folder: Path, withdrawn: Set[str], people: dict[str, events.SessionStarted]
) -> tuple[tuple[str, ...], set[str]]:
    """Returns the files that were deleted, and those that were not because someone has changed them."""
    for stage in {x for path in _files(folder) for x in path.parents if STAGE.fullmatch(x.name)}:
        if stage.is_relative_to(folder):
            shutil.rmtree(stage)
    # Half deleted, an output could not be recognised again, so each gets its list first.
    doomed = [
        (output, source or outputs.save(folder, output))
        for output, source in _outputs(folder, _files(folder), people)
        if not withdrawn.isdisjoint(output.sessions)
    ]
    erased: list[Path] = []
    for output, source in doomed:
        place, paths = folder / output.place, _unchanged(folder, output)
        is_our_folder = len(output.files) > 1 and place.parent.name in (layout.REPORTS, layout.EXPORTS)
        parts = {(place / name).parent for name in output.files} - {place}
        _delete(paths, *parts, *([place] if is_our_folder else []))
        delete(source)
        erased += paths
    names = (Path(output.place, name) for output, _ in doomed for name in output.files)
    changed = {name.as_posix() for name in names if (folder / name).is_file()}
    return tuple(path.relative_to(folder).as_posix() for path in erased), changed


def _outputs(
    folder: Path, files: list[Path], people: dict[str, events.SessionStarted]
) -> list[tuple[Output, Path | None]]:
    """Each with the file that lists it, if any. Those without name only such sessions as `people` has."""
    listed = outputs.listed(folder)
    studies = {path.parent for path in files if path.name == FILE_NAME} - {folder}
    known = {folder / output.place / name for output in listed.values() for name in output.files}
    others = [path for path in files if path not in known and studies.isdisjoint(path.parents)]
    found = [copy for output in listed.values() for copy in _whole_copies(folder, output, others)]
    known = {folder / output.place / name for output in found for name in output.files}
    for path in (x for x in others if x.name in (unlisted_outputs.PAGE, unlisted_outputs.README)):
        each = unlisted_outputs.recognise(folder, path)
        if each and not known.issuperset(path.parent / name for name in each.files):
            held = [x for x, started in people.items() if each.can_hold(started, _arrival(folder, x))]
            found.append(outputs.describe(folder, path.parent, each.files, held))
    return [*((output, source) for source, output in listed.items()), *((output, None) for output in found)]


def _arrival(folder: Path, session: str) -> datetime:
    """By this computer's clock, which a station's need not match."""
    merges = (x for path in layout.log_journals(folder) for x in read_events(path, {events.Merged}))
    times = (x.time for x in merges if isinstance(x.fact, events.Merged) and session in x.fact.sessions)
    return min(times, default=layout.time_of(session)).replace(microsecond=0)


def _whole_copies(folder: Path, output: Output, among: list[Path]) -> Iterator[Output]:
    """As after a renaming. A file that was copied out by itself, such as a paper's figure, is the user's."""
    for name, file in list(output.files.items())[:1]:
        alone = len(output.files) == 1
        for path in among:
            if (alone or path.name == name) and outputs.is_unchanged(path, file):
                place = path.parent.relative_to(folder).as_posix()
                files = {path.name: file} if alone else output.files
                copy = output.model_copy(update={"place": place, "files": files})
                if len(_unchanged(folder, copy)) == len(files):
                    yield copy


def _unchanged(folder: Path, output: Output) -> list[Path]:
    """What a link leads to outside the study is not ours to delete."""
    paths = ((folder / output.place / name, file) for name, file in output.files.items())
    return [
        path
        for path, file in paths
        if outputs.is_unchanged(path, file) and path.resolve().is_relative_to(folder.resolve())
    ]


def _delete(paths: list[Path], *folders: Path) -> None:
    """And then these folders, if nothing else is in them."""
    for path in paths:
        delete(path)
    places = {*folders, *(path.parent for path in paths if path.parent.name.startswith(layout.CONFLICT))}
    for place in sorted(places, reverse=True):
        with contextlib.suppress(OSError):
            place.rmdir()
    for place in {*(path.parent for path in paths), *(each.parent for each in folders)}:
        if place.is_dir():
            durable.sync_folder(place)


def _files(folder: Path) -> list[Path]:
    """With every link, of which none is followed."""
    return sorted(
        path
        for parent, folders, names in os.walk(folder)
        for path in (Path(parent, name) for name in (*folders, *names))
        if path.is_symlink() or not path.is_dir()
    )
