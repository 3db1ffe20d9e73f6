"""Knowing a report or an export that has no list of checksums: one from release 0.2.0, or one that was moved.

A report's page holds every other file of it, and an export holds each table in several formats. Where there is
nothing to compare a file with, it must look whole and still be dated when the output was made. A file that leaves
any doubt is not ours.
"""

import base64
import contextlib
import csv
import html
import io
import itertools
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb

from talkbooth.study.base.tables.writing import csv_bytes
from talkbooth.study.record import connection, events, layout
from talkbooth.study.record.documents import LARGEST
from talkbooth.study.record.journal import read_events

PAGE, README = "report.html", "README.txt"
# The longest wait between two files of one output, and between its logging and its saving.
_BETWEEN_FILES_S = 1.0
_AFTER_LOGGING = timedelta(minutes=10)
_AFTER_NAMING = timedelta(minutes=1)
_EMBEDDED = re.compile(rb'<a download="(?:simulated-)?([\w.-]+)" href="data:[\w/+-]+;base64,([\w+/=]*)"')
_UNSAVED_SINCE = re.compile(rb"<cp:lastModifiedBy></cp:lastModifiedBy><dcterms:created [^>]*>([^<]*)<.*>\1<")


@dataclass(frozen=True)
class Unlisted:
    """`files` are those that are as they were written. `people` is an export's table of participants."""

    files: dict[str, bytes]
    simulated: bool
    made: datetime
    people: bytes | None = None

    def can_hold(self, started: events.SessionStarted, arrived: datetime) -> bool:
        return (
            started.kind == ("rehearsal" if self.simulated else "real")
            and arrived <= self.made
            and (self.people is None or started.participant.encode() in self.people)
        )


def recognise(study: Path, marker: Path) -> Unlisted | None:
    """The output of this study that a file named `PAGE` or `README` belongs to."""
    found = (_report if marker.name == PAGE else _export)(marker.parent, _read(marker))
    if found is None or (found.simulated and _named_for(marker.parent)):
        return found
    # Without an entry in the log, it may be another study's.
    looks = (x.time for path in layout.log_journals(study) for x in read_events(path, {events.Unblinded}))
    return found if any(abs(found.made - time) < _AFTER_LOGGING for time in looks) else None


def _report(place: Path, page: bytes) -> Unlisted | None:
    if not re.search(r'"colophon">Made from the study.s record on .* by Talkbooth', _text(page)):
        return None
    files = {}
    for name, data in _EMBEDDED.findall(page):
        for each in (f"{within}{name.decode()}" for within in ("", "figures/", "tables/")):
            if (stored := _read(place / each)) and base64.b64encode(stored) == data:
                files[each] = stored
    if not files:
        return None
    # The page was written first.
    last = max(_saved(place / name) for name in files)
    is_dated = _saved(place / PAGE) < last + _BETWEEN_FILES_S / 4 and _has_first_date(place / PAGE)
    if is_dated and page.rstrip().endswith(b"</html>"):
        files[PAGE] = page
    return Unlisted(files, b"<title>SIMULATED: " in page, _made(place, files))


def _export(place: Path, readme: bytes) -> Unlisted | None:
    if not re.search(rb"^Exported on .* by Talkbooth .*, in export format 1\.", readme, re.MULTILINE):
        return None
    try:
        book = _read(place / "codebook.csv").decode("utf-8-sig")
        tables = {row[0] for row in csv.reader(io.StringIO(book)) if row and row[0].isidentifier()} - {
            "table"
        }
    except (UnicodeDecodeError, csv.Error):
        return None
    if not tables:
        return None
    names = [README, "codebook.csv", *(f"{x}.{kind}" for x in tables for kind in ("csv", "parquet"))]
    stored = {name: data for name in names if (data := _read(place / name))}
    ours = {name for name in _saved_together(place, stored) if _has_first_date(place / name)}
    ours -= {name for name in ours if name.endswith(".csv") and not _is_whole_csv(stored[name])}
    ours -= set() if readme.endswith(b"hold the text unchanged.\n") else {README}
    texts = {x: _as_csv(place / f"{x}.parquet") for x in tables if f"{x}.parquet" in stored}
    for table, text in texts.items():
        as_csv, as_parquet = f"{table}.csv", f"{table}.parquet"
        if text is None:
            ours.discard(as_parquet)
        elif text == stored.get(as_csv):
            ours |= {as_csv, as_parquet}
        elif as_parquet in ours:
            ours.discard(as_csv)
    files = {name: data for name, data in stored.items() if name in ours}
    if _is_unsaved_workbook(workbook := _read(place / "data.xlsx")):
        files["data.xlsx"] = workbook
    people = texts["participants"] if "participants.parquet" in files else files.get("participants.csv")
    return Unlisted(files, readme.startswith(b"SIMULATED"), _made(place, stored), people)


def _read(path: Path) -> bytes:
    with contextlib.suppress(OSError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= LARGEST:
            return path.read_bytes()
    return b""


def _text(page: bytes) -> str:
    return html.unescape(page[page.rfind(b"<footer") :].decode(errors="replace"))


def _saved(path: Path) -> float:
    return path.stat().st_mtime


def _saved_together(place: Path, names: Iterable[str]) -> Iterator[str]:
    in_order = sorted((_saved(place / name), name) for name in names)
    for (before, _), (time, name) in itertools.pairwise([in_order[0], *in_order]):
        if time - before > _BETWEEN_FILES_S:
            return
        yield name


def _made(place: Path, names: Iterable[str]) -> datetime:
    """The latest that it can have been. Copying a file can make it look younger."""
    return _named_for(place) or datetime.fromtimestamp(min(_saved(place / name) for name in names), UTC)


def _has_first_date(path: Path) -> bool:
    """A copy that resets dates hides an edit. Where the folder's name has no time, `recognise` asks the log."""
    saved, made = datetime.fromtimestamp(_saved(path), UTC), _named_for(path.parent)
    return made is None or abs(saved - made) < _AFTER_NAMING


def _named_for(place: Path) -> datetime | None:
    try:
        return layout.time_of(place.name.removeprefix("simulated-"))
    except ValueError:
        return None


def _is_whole_csv(data: bytes) -> bool:
    return data.startswith("\ufeff".encode()) and data.endswith(b"\r\n")


def _as_csv(parquet: Path) -> bytes | None:
    """None unless DuckDB wrote it."""
    # DuckDB takes a name for a pattern.
    name = re.sub(r"[*?\[]", r"[\g<0>]", str(parquet.resolve()))
    with contextlib.suppress(duckdb.Error), connection.in_memory() as db:
        if db.execute("FROM parquet_file_metadata(?) WHERE created_by LIKE 'DuckDB%'", [name]).fetchall():
            rows = db.execute("FROM read_parquet(?, hive_partitioning = false)", [name]).fetchall()
            return csv_bytes([[column[0] for column in db.description], *rows])
    return None


def _is_unsaved_workbook(data: bytes) -> bool:
    """Whatever saves a workbook notes who did, or when."""
    with contextlib.suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(io.BytesIO(data)) as book:
        fresh = all(each.date_time[0] == 1980 for each in book.infolist()) and data[-22:-18] == b"PK\5\6"
        ours = b'name="about"' in book.read("xl/workbook.xml")
        return fresh and ours and bool(_UNSAVED_SINCE.search(book.read("docProps/core.xml")))
    return False
