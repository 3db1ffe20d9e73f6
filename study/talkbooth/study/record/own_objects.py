"""What a researcher has added to study.duckdb: finding it, and copying it into a file with nothing of ours."""

import contextlib
import shutil
from dataclasses import dataclass
from pathlib import Path

import duckdb

from talkbooth.resources.drives import writing_to
from talkbooth.study.record import connection, ingest, layout

_OBJECTS = """
SELECT DISTINCT kind, schema_name, name FROM (
    SELECT 'table' AS kind, schema_name, table_name AS name, database_name FROM duckdb_tables()
    UNION ALL SELECT 'view', schema_name, view_name, database_name FROM duckdb_views()
        WHERE NOT internal AND comment IS DISTINCT FROM ?
    UNION ALL SELECT 'macro', schema_name, function_name, database_name FROM duckdb_functions() WHERE NOT internal
    UNION ALL SELECT 'type', schema_name, type_name, database_name FROM duckdb_types() WHERE NOT internal
    UNION ALL SELECT 'sequence', schema_name, sequence_name, database_name FROM duckdb_sequences()
    UNION ALL SELECT 'schema', 'main', schema_name, database_name FROM duckdb_schemas()
        WHERE schema_name NOT IN ('main', 'internal')
) WHERE database_name = current_database() ORDER BY ALL
"""


@dataclass(frozen=True)
class OwnObject:
    kind: str
    schema: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name if self.schema == 'main' else f'{self.schema}.{self.name}'}"


@dataclass(frozen=True)
class Rescue:
    """`file` holds the `saved` objects and not a byte of our rows. The others could not be copied."""

    file: Path | None = None
    saved: tuple[OwnObject, ...] = ()
    damaged: tuple[OwnObject, ...] = ()
    stuck: tuple[OwnObject, ...] = ()
    """These can be read, but only in the file that they are in."""


def own_objects(db: duckdb.DuckDBPyConnection) -> list[OwnObject]:
    ours = {(kind, name) for kind in ("table", "macro") for name in ingest.names_of(kind)}
    found = (OwnObject(*row) for row in db.execute(_OBJECTS, [ingest.STAMP]).fetchall())
    return [each for each in found if (each.kind, f"{each.schema}.{each.name}") not in ours]


def rescue(source: Path, scratch: Path) -> Rescue:
    """Works on a copy in the empty folder `scratch`, so `source` may be damaged or open in another program."""
    copy = scratch / layout.DATABASE
    # If the WAL is what is damaged, the file is read without it.
    for suffixes in (("", ".wal"), ("",)):
        Path(f"{copy}.wal").unlink(missing_ok=True)
        for suffix in suffixes:
            with writing_to(copy), contextlib.suppress(FileNotFoundError):
                shutil.copyfile(f"{source}{suffix}", f"{copy}{suffix}")
        try:
            with connection.connect(copy) as db:
                db.execute("PRAGMA disable_checkpoint_on_shutdown")
                found = own_objects(db)
                return _copy(db, found, scratch / "rescued.duckdb") if found else Rescue()
        except connection.FAULTS as error:
            connection.raise_unless_damage(error, copy)
    return Rescue()


def _copy(db: duckdb.DuckDBPyConnection, found: list[OwnObject], target: Path) -> Rescue:
    damaged = tuple(each for each in found if each.kind == "table" and not _can_be_read(db, each, target))
    rest = tuple(each for each in found if each not in damaged)
    try:
        db.execute("ATTACH '{}' AS rescued".format(str(target).replace("'", "''")))
        for name in (*ingest.names_of("table"), *(ingest.quoted(x.schema, x.name) for x in damaged)):
            db.execute(f"DROP TABLE IF EXISTS {name}")
        db.execute(f"COPY FROM DATABASE {Path(layout.DATABASE).stem} TO rescued; CHECKPOINT rescued")
    except connection.FAULTS as error:
        connection.raise_unless_damage(error, target)
        return Rescue(damaged=damaged, stuck=rest)
    return Rescue(target, rest, damaged)


def _can_be_read(db: duckdb.DuckDBPyConnection, table: OwnObject, beside: Path) -> bool:
    try:
        db.execute(f"SELECT max(hash(COLUMNS(*))) FROM {ingest.quoted(table.schema, table.name)}").fetchall()
    except connection.FAULTS as error:
        connection.raise_unless_damage(error, beside)
        return False
    return True
