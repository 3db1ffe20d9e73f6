"""Bringing a database level with the journals. Live logging, recovery and rebuilding are all this."""

import functools
import hashlib
import zlib
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from importlib.resources import files
from pathlib import Path

import duckdb

from talkbooth.study.errors import StudyError
from talkbooth.study.record import layout, ledger
from talkbooth.study.record.journal import split_lines

FORMAT = 1
BATCH_BYTES = 8_000_000

_TABLES = """
CREATE SCHEMA IF NOT EXISTS internal;
CREATE OR REPLACE TABLE internal.format (version INTEGER, layout VARCHAR);
CREATE OR REPLACE TABLE internal.events (
    id VARCHAR, writer VARCHAR, seq INTEGER, time TIMESTAMP, type VARCHAR, trial INTEGER, attempt INTEGER,
    data JSON
);
CREATE OR REPLACE TABLE internal.journals (path VARCHAR, size BIGINT, crc BIGINT, count INTEGER, seq INTEGER);
CREATE OR REPLACE TABLE internal.damage (message VARCHAR);
"""
# A session folder that was copied within the study holds the same events, which count once.
_INSERT = """
INSERT INTO internal.events
SELECT DISTINCT ON (e.id) e.id, e.writer, e.seq, e.time, e.type, e.data ->> 'trial', e.data ->> 'attempt', e.data
FROM (SELECT unnest(from_json(?, '[{
    "id": "VARCHAR", "writer": "VARCHAR", "seq": "INTEGER", "time": "TIMESTAMP", "type": "VARCHAR", "data": "JSON"
}]')) AS e)
WHERE e.id NOT IN (SELECT id FROM internal.events)
"""


@dataclass(frozen=True)
class _Mark:
    """How far a journal has been taken in, and a checksum of that part."""

    size: int = 0
    crc: int = 0
    count: int = 0
    seq: int = 0


def catch_up(db: duckdb.DuckDBPyConnection, folder: Path) -> None:
    """All or nothing. If a journal has gone or changed in its past, everything is taken in afresh."""
    withdrawn = ledger.withdrawn_sessions(folder)
    sessions = [path for path in layout.session_journals(folder) if path.parent.name not in withdrawn]
    paths = {path.relative_to(folder).as_posix(): path for path in [*sessions, *layout.log_journals(folder)]}
    db.begin()
    marks = _marks(db)
    if marks is None or not all(name in paths and _holds(paths[name], mark) for name, mark in marks.items()):
        db.execute(_TABLES + _views())
        db.execute("INSERT INTO internal.format VALUES (?, ?)", [FORMAT, _layout()])
        marks = {}
    batch: list[bytes] = []
    size = 0
    for line in _new_lines(db, paths, marks):
        batch.append(line)
        size += len(line)
        if size > BATCH_BYTES:
            _insert(db, batch)
            batch, size = [], 0
    _insert(db, batch)
    db.commit()


def damage(db: duckdb.DuckDBPyConnection) -> list[str]:
    return [message for (message,) in db.execute("SELECT message FROM internal.damage").fetchall()]


def _new_lines(
    db: duckdb.DuckDBPyConnection, paths: dict[str, Path], marks: dict[str, _Mark]
) -> Iterator[bytes]:
    for name, path in paths.items():
        mark = marks.get(name, _Mark())
        if path.stat().st_size == mark.size:
            continue
        with path.open("rb") as file:
            file.seek(mark.size)
            data = file.read()
        found = split_lines(data, Path(name), count=mark.count, seq=mark.seq)
        if found.size:
            yield from found.lines
            mark = _Mark(
                mark.size + found.size, zlib.crc32(data[: found.size], mark.crc), found.count, found.seq
            )
            db.execute("DELETE FROM internal.journals WHERE path = ?", [name])
            db.execute("INSERT INTO internal.journals VALUES (?, ?, ?, ?, ?)", [name, *astuple(mark)])
            for message in found.damage:
                db.execute("INSERT INTO internal.damage VALUES (?)", [message])


def _insert(db: duckdb.DuckDBPyConnection, lines: list[bytes]) -> None:
    if lines:
        db.execute(_INSERT, [f"[{b','.join(lines).decode()}]"])


def _marks(db: duckdb.DuckDBPyConnection) -> dict[str, _Mark] | None:
    """None if the database is new, or was laid out by another release."""
    tables = db.execute("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'internal'").fetchall()
    if not {("format",), ("events",), ("journals",), ("damage",)} <= set(tables):
        return None
    version, made_with = db.execute("SELECT version, layout FROM internal.format").fetchone() or (0, "")
    if version > FORMAT:
        raise StudyError(f"{layout.DATABASE} was written by a newer Talkbooth. Update Talkbooth to open it.")
    if made_with != _layout():
        return None
    return {path: _Mark(*rest) for path, *rest in db.execute("SELECT * FROM internal.journals").fetchall()}


def _holds(path: Path, mark: _Mark) -> bool:
    with path.open("rb") as file:
        data = file.read(mark.size)
    return len(data) == mark.size and zlib.crc32(data) == mark.crc


@functools.cache
def _views() -> str:
    return files("talkbooth.study.record").joinpath("views.sql").read_text(encoding="utf-8")


def _layout() -> str:
    return hashlib.sha256((_TABLES + _views()).encode()).hexdigest()
