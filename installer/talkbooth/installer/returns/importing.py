"""Importing returns into a study, all or nothing. A merge at home and a restore at a station are both this."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from talkbooth.installer.returns import archive, versions
from talkbooth.installer.returns.archive import Keyring, ReturnHeader
from talkbooth.installer.returns.collecting import STATION_ENTRIES
from talkbooth.installer.streams import parts_of, require_room
from talkbooth.resources.progress import Progress, StepCounter
from talkbooth.resources.renaming import delete, rename
from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle.erasure import Erasure
from talkbooth.study.lifecycle.withdrawal import carry_out
from talkbooth.study.record import database, events, layout, study_log
from talkbooth.study.record.journal import read_events, split_lines
from talkbooth.study.record.merge_transaction import MergeTransaction, taking_in
from talkbooth.study.record.session_progress import all_sessions

UNCHANGED = "Nothing was merged."


@dataclass
class IncomingReturns:
    """One station's sessions, by what became of them."""

    seen: set[str] = field(default_factory=set)
    new: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    withdrawn: set[str] = field(default_factory=set)
    erased: set[str] = field(default_factory=set)
    """Those of the withdrawn that the study had until now."""


@contextlib.contextmanager
def importing(
    folder: Path, headers: Mapping[Path, ReturnHeader], keyring: Keyring, progress: Progress
) -> Iterator[tuple[MergeTransaction, dict[str, IncomingReturns]]]:
    """Gathers the returns. They enter the study when the block ends, with whatever it adds. Then `finish_import`."""
    total = sum(part.stat().st_size for path in headers for part in parts_of(path))
    advance = StepCounter(progress, "Reading and checking", total)
    with taking_in(folder) as transaction:
        importer = _Importer(transaction, headers)
        for path in sorted(
            headers, key=lambda x: (headers[x].number, headers[x].install, headers[x].sequence or 0)
        ):
            files = archive.read_header(path, keyring).files
            wanted = sum(file.size for name, file in files.items() if not transaction.current(name).exists())
            require_room(folder, wanted, str(path))
            try:
                archive.read_archive(path, keyring, advance, transaction.folder / "scratch", importer.add)
            except StudyError as error:
                refusal = f"{path} is refused: " if isinstance(error, _RefusedError) else ""
                raise StudyError(f"{refusal}{error}\n{UNCHANGED}") from None
        importer.drop_entries_about_withdrawn()
        yield transaction, importer.arrivals


def finish_import(folder: Path) -> Erasure:
    """After `importing`: carries out the withdrawals that came, and updates the database."""
    done = carry_out(folder)
    if not database.update(folder, frugal=True):
        database.update(folder)
    return done


class _RefusedError(StudyError):
    """An authentic return holds what no station may send."""


class _Importer:
    def __init__(self, transaction: MergeTransaction, headers: Mapping[Path, ReturnHeader]) -> None:
        self._transaction = transaction
        self._tombstones = study_log.entries(transaction.study, events.Withdrawn)
        self._stations = {each.session: each.started.station for each in all_sessions(transaction.study)}
        self._withdrawn = study_log.withdrawn_sessions(transaction.study)
        self._withdrawn.update(session for header in headers.values() for session in header.withdrawn)
        self.arrivals: dict[str, IncomingReturns] = defaultdict(IncomingReturns)
        for header in headers.values():
            self.arrivals[header.station].withdrawn.update(header.withdrawn)
            self.arrivals[header.station].erased.update(self._stations.keys() & header.withdrawn)

    def add(self, header: ReturnHeader, name: str, place: Path) -> None:
        if name.startswith(layout.LOG):
            self._add_log_entry(header, name, place)
            return
        part, writer, *_ = name.split("/")
        facts = _facts(place / layout.JOURNAL, name, writer)
        if part == layout.RUNS:
            versions.join(self._transaction, f"{part}/{writer}", place)
            return
        arrivals, unit = self.arrivals[header.station], f"{part}/{writer}"
        if self._has_withdrawn(writer, facts[0]):
            arrivals.withdrawn.add(writer)
            return
        arrivals.seen.add(writer)
        if versions.join(self._transaction, unit, place):
            self._require_own(header, writer)
            (arrivals.changed if (self._transaction.study / unit).exists() else arrivals.new).add(writer)

    def drop_entries_about_withdrawn(self) -> None:
        """Runs about these sessions are erased afterwards, as after any withdrawal."""
        for path in layout.log_journals(self._transaction.folder):
            if study_log.is_about(path.read_bytes(), self._withdrawn):
                delete(path)

    def _has_withdrawn(self, session: str, first: events.Fact) -> bool:
        if session in self._withdrawn:
            return True
        if not isinstance(first, events.SessionStarted) or not study_log.is_named(
            self._tombstones, first.withdrawal_code
        ):
            return False
        # The code was waiting for this session. From now on the session is known by name too.
        study_log.log(self._transaction.folder, study_log.tombstone(session, first, None))
        self._withdrawn.add(session)
        return True

    def _add_log_entry(self, header: ReturnHeader, name: str, place: Path) -> None:
        if self._transaction.current(name).exists():
            return
        for fact in _facts(place, name, place.stem):
            if type(fact) not in STATION_ENTRIES:
                raise _RefusedError(f"{name} is a decision that only the investigator can make.")
            for session in fact.sessions if isinstance(fact, events.Withdrawn) else ():
                self._require_own(header, session)
        (self._transaction.folder / layout.LOG).mkdir(exist_ok=True)
        rename(place, self._transaction.folder / name)

    def _require_own(self, header: ReturnHeader, session: str) -> None:
        if self._stations.get(session, header.station) != header.station:
            raise _RefusedError(f"it would change the session {session}, which is not {header.station}'s.")


def _facts(journal: Path, name: str, writer: str) -> list[events.Fact]:
    lines = split_lines(journal.read_bytes(), Path(name)).lines if journal.exists() else []
    if not lines or any(json.loads(line)["writer"] != writer for line in lines):
        raise _RefusedError(f"{name} has no journal of its own.")
    facts = [event.fact for event in read_events(journal)]
    for sound in (sound for fact in facts for sound in events.sounds_of(fact)):
        if not archive.PATHS.fullmatch(sound):
            raise _RefusedError(
                f"{name} names a path that leads outside the study's record: {sound[:200]!r}."
            )
    return facts
