"""Bringing a database level with the journals. Live logging, recovery and rebuilding are all this."""

import functools
import hashlib
import itertools
import json
import logging
import re
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path

import duckdb

from talkbooth.study.record import conversation_timing, derived, layout, stored_marks, study_log
from talkbooth.study.record.journal import split_lines, too_new

logger = logging.getLogger(__name__)

FORMAT = 1
BATCH_BYTES = 2_000_000
FRUGAL_BATCH_BYTES = 1_000_000
FRUGAL_MEMORY = "48MB"

# Every release must be able to read `internal.format.version`.
_TABLES = """
CREATE SCHEMA IF NOT EXISTS internal;
CREATE OR REPLACE TABLE internal.format (version INTEGER, layout VARCHAR, rows UBIGINT);
CREATE OR REPLACE TABLE internal.events (
    id VARCHAR, writer VARCHAR, seq INTEGER, time TIMESTAMP, type VARCHAR, trial INTEGER, attempt INTEGER,
    data JSON
);
CREATE OR REPLACE TABLE internal.journals (path VARCHAR, size BIGINT, crc BIGINT, count INTEGER, seq INTEGER);
CREATE OR REPLACE TABLE internal.damage (message VARCHAR);
CREATE OR REPLACE TABLE internal.derived (basis BIGINT, data JSON);
CREATE OR REPLACE TABLE internal.marks (id VARCHAR, basis VARCHAR, mark JSON);
CREATE OR REPLACE TABLE internal.timing (session VARCHAR, trial INTEGER, attempt INTEGER, events JSON);
"""
# A view that someone replaces loses this comment.
STAMP = "Made by Talkbooth, which puts it back if it is changed."
# Hashed twice, or else the same edit to two rows would cancel out.
_HASH = "hash(hash(id, writer, seq, time, type, trial, attempt, data))"
# A session folder that was copied within the study holds the same events, which count once.
_INSERT = f"""
INSERT INTO internal.events
SELECT DISTINCT ON (e.id) e.id, e.writer, e.seq, e.time, e.type, e.data ->> 'trial', e.data ->> 'attempt', e.data
FROM (SELECT unnest(from_json(?, '[{{
    "id": "VARCHAR", "writer": "VARCHAR", "seq": "INTEGER", "time": "TIMESTAMP", "type": "VARCHAR", "data": "JSON"
}}]')) AS e)
WHERE e.id NOT IN (SELECT id FROM internal.events)
RETURNING {_HASH}
"""
_MARKS = """SELECT unnest(from_json(?, '[{
    "path": "VARCHAR", "size": "BIGINT", "crc": "BIGINT", "count": "INTEGER", "seq": "INTEGER"
}]'), recursive := true)"""


class HoldsWithdrawnError(Exception):
    """The database is from before a withdrawal, as one restored from a backup may be."""


@dataclass(frozen=True)
class _Mark:
    """How far a journal has been taken in, and a checksum of that part."""

    size: int = 0
    crc: int = 0
    count: int = 0
    seq: int = 0


def catch_up(
    db: duckdb.DuckDBPyConnection, folder: Path, *, verify: bool = True, frugal: bool = False
) -> None:
    """All or nothing. If a journal has gone or changed in its past, everything is taken in afresh.

    With `verify`, every journal and every row is read, so that damage to the database and edits by other
    programs show here and not in someone's query. Without it, only journals that have grown are read.
    With `frugal` it is slower, and whatever does not fit in a little memory goes through the disk.
    """
    if frugal:
        db.execute(f"SET memory_limit = '{FRUGAL_MEMORY}'")
    withdrawn = study_log.withdrawn_sessions(folder)
    sessions = [path for path in layout.session_journals(folder) if layout.session_of(path) not in withdrawn]
    erased = layout.runs_about(folder, withdrawn)
    runs = [path for path in layout.run_journals(folder) if path.parent not in erased]
    journals = [*sessions, *layout.log_journals(folder), *runs]
    paths = {path.relative_to(folder).as_posix(): path for path in journals}
    db.begin()
    marks = _marks(db, folder)
    if withdrawn and _has_events_of(db, withdrawn):
        raise HoldsWithdrawnError
    if (
        marks is None
        or (verify and not _is_as_left(db))
        or not all(name in paths and _holds(paths[name], mark, verify) for name, mark in marks.items())
    ):
        _make_way(db)
        db.execute(_TABLES + view_definitions())
        db.execute("".join(f"COMMENT ON VIEW {name} IS '{STAMP}';" for name in names_of("view")))
        db.execute("INSERT INTO internal.format VALUES (?, ?, 0)", [FORMAT, _layout()])
        marks = {}
    batch: list[bytes] = []
    size = 0
    for line in _new_lines(db, paths, marks):
        batch.append(line)
        size += len(line)
        if size > (FRUGAL_BATCH_BYTES if frugal else BATCH_BYTES):
            _insert(db, batch)
            batch, size = [], 0
    _insert(db, batch)
    derived.refresh(db, verify=verify)
    stored_marks.refresh(db, folder)
    conversation_timing.refresh(db)
    db.commit()


def damage(db: duckdb.DuckDBPyConnection) -> list[str]:
    """What is wrong with the journals, in sentences."""
    messages = [message for (message,) in db.execute("SELECT message FROM internal.damage").fetchall()]
    if messages:
        lost = db.execute(
            "SELECT writer, count(DISTINCT (trial, attempt)) FROM internal.events e "
            "WHERE type = 'voted' AND NOT EXISTS ("
            "FROM votes v WHERE (v.session, v.trial, v.attempt) = (e.writer, e.trial, e.attempt)"
            ") GROUP BY ALL ORDER BY ALL"
        ).fetchall()
        messages += [
            f"Votes left out, as session {session} has lost the line that says what they were about: {count}."
            for session, count in lost
        ]
    return messages


def _new_lines(
    db: duckdb.DuckDBPyConnection, paths: dict[str, Path], marks: dict[str, _Mark]
) -> Iterator[bytes]:
    moved: dict[str, _Mark] = {}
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
            moved[name] = mark
            for message in found.damage:
                db.execute("INSERT INTO internal.damage VALUES (?)", [message])
    if moved:
        rows = json.dumps([{"path": name, **asdict(mark)} for name, mark in moved.items()])
        db.execute(f"DELETE FROM internal.journals WHERE path IN (SELECT path FROM ({_MARKS}))", [rows])
        db.execute(f"INSERT INTO internal.journals {_MARKS}", [rows])


def _insert(db: duckdb.DuckDBPyConnection, lines: list[bytes]) -> None:
    if lines:
        rows = 0
        for (row,) in db.execute(_INSERT, [f"[{b','.join(lines).decode()}]"]).fetchall():
            rows ^= row
        db.execute("UPDATE internal.format SET rows = xor(rows, ?::UBIGINT)", [rows])


def _marks(db: duckdb.DuckDBPyConnection, folder: Path) -> dict[str, _Mark] | None:
    """None if the database is new, or was laid out by another release."""
    tables = db.execute("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'internal'").fetchall()
    if ("format",) not in tables:
        return None
    version, *rest = db.execute("SELECT * FROM internal.format").fetchone() or (0,)
    if version > FORMAT:
        raise too_new(folder / layout.DATABASE)
    if rest[:1] != [_layout()] or not set(names_of("table")) <= {f"internal.{x}" for (x,) in tables}:
        return None
    return {path: _Mark(*rest) for path, *rest in db.execute("SELECT * FROM internal.journals").fetchall()}


def _has_events_of(db: duckdb.DuckDBPyConnection, sessions: set[str]) -> bool:
    """Whichever release laid it out."""
    columns = "FROM duckdb_columns() WHERE (schema_name, table_name, column_name) = ('internal', 'events', 'writer')"
    events = "SELECT 1 FROM internal.events WHERE writer IN (SELECT unnest(?)) LIMIT 1"
    return bool(db.execute(columns).fetchall() and db.execute(events, [list(sessions)]).fetchall())


def _make_way(db: duckdb.DuckDBPyConnection) -> None:
    """Drops our views, and renames any table or view of the researcher's that has the name of one of them."""
    found = db.execute(
        "SELECT 'VIEW', schema_name, view_name, comment FROM duckdb_views() WHERE NOT internal "
        "UNION ALL SELECT 'TABLE', schema_name, table_name, NULL FROM duckdb_tables()"
    ).fetchall()
    taken = {name.lower() for _, _, name, _ in found}
    for kind, schema, name, comment in found:
        if comment == STAMP:
            db.execute(f"DROP VIEW {quoted(schema, name)}")
        elif f"{schema}.{name}".lower() in names_of("view"):
            new = next(x for n in itertools.count(1) if (x := f"{name}_own{n}").lower() not in taken)
            db.execute(f"ALTER {kind} {quoted(schema, name)} RENAME TO {quoted(new)}")
            logger.warning("Talkbooth needs the name %s, so your %s is now %s.", name, kind.lower(), new)


def _is_as_left(db: duckdb.DuckDBPyConnection) -> bool:
    """Tables and views that a researcher has added make no difference."""
    views = "(SELECT count(*) FROM duckdb_views() WHERE comment = ?)"
    rows = f"(SELECT coalesce(bit_xor({_HASH}), 0) FROM internal.events)"
    found = db.execute(f"SELECT {views}, rows = {rows} FROM internal.format", [STAMP]).fetchone()
    return found == (len(names_of("view")), True)


def _holds(path: Path, mark: _Mark, verify: bool) -> bool:
    if not verify and path.stat().st_size == mark.size:
        return True
    with path.open("rb") as file:
        data = file.read(mark.size)
    return len(data) == mark.size and zlib.crc32(data) == mark.crc


@functools.cache
def view_definitions() -> str:
    folder = files("talkbooth.study.record")
    return "".join(
        folder.joinpath(x).read_text(encoding="utf-8")
        for x in ("views.sql", "conversation_views.sql", "questionnaire_views.sql")
    )


def names_of(kind: str) -> list[str]:
    """Of our tables, views or macros, each with its schema."""
    return re.findall(rf"REPLACE {kind.upper()} ([\w.]+)", _TABLES + view_definitions())


def quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def _layout() -> str:
    return hashlib.sha256(f"{_TABLES}{view_definitions()}{conversation_timing.RULES}".encode()).hexdigest()
