"""Parquet, which may hold whole files in its cells."""

import dataclasses
import glob
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb

from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables.limits import MAX_BYTES, refuse_too_large, refuse_too_many
from talkbooth.study.base.tables.table import Table, assemble

_SOURCE = "read_parquet($path, hive_partitioning = false)"
_COUNTS = """
SELECT num_rows, (SELECT count(*) FROM parquet_schema($path) WHERE type IS NOT NULL)
FROM parquet_file_metadata($path)
"""
_SIZE = """
SELECT sum(total_compressed_size) FROM parquet_metadata($path)
WHERE split_part(path_in_schema, ', ', 1) NOT IN $embedding
"""
# Fewer bytes than this are an id or a checksum.
_SMALLEST_FILE = 65


def read_parquet(path: Path, expect: frozenset[str]) -> Table:
    """The bytes of embedded files are not read. Their cells hold a file's name, or else the row's number."""
    with _opened(path) as (database, given):
        counts = database.execute(_COUNTS, given).fetchall()[0]
        refuse_too_many(path, *counts)
        columns = database.execute(f"FROM {_SOURCE} LIMIT 0", given).description
        headers = [column[0] for column in columns]
        names = {
            place: name
            for place, column in enumerate(columns)
            if (name := _embedded_name(database, given, f"#{place + 1}", column[1]))
        }
        embedding = {"embedding": ["", *(headers[x] for x in names)]}
        size = database.execute(_SIZE, given | embedding).fetchall()[0][0]
        refuse_too_large(path, size or 0, MAX_BYTES, "a table")
        cells = (f"coalesce({names.get(x, f'#{x + 1}')}::VARCHAR, '')" for x in range(len(columns)))
        result = database.execute(f"SELECT {', '.join(cells)} FROM {_SOURCE}", given)
        rows: Iterator[Sequence[str]] = chain.from_iterable(iter(lambda: result.fetchmany(500), []))
        if names:
            rows = (
                [cell or (str(number) if x in names else "") for x, cell in enumerate(row)]
                for number, row in enumerate(rows, 1)
            )
        table = assemble(path, headers, enumerate(rows, 1), "row", frozenset() if names else expect)
    held = {headers[x].strip() for x in names}
    embedded = (column for column, header in zip(table.columns, table.headers, strict=True) if header in held)
    return dataclasses.replace(table, embedded=tuple(embedded))


def embedded_files(path: Path, header: str) -> Iterator[Any]:
    """What is in each row of a column, in order. About one row group is in memory at a time."""
    place = [name.strip() for name in parquet_columns(path)].index(header) + 1
    with _opened(path) as (database, given):
        result = database.execute(f"SELECT #{place} FROM {_SOURCE}", given)
        while row := result.fetchone():
            yield row[0]


def parquet_columns(path: Path) -> list[str]:
    with _opened(path) as (database, given):
        return [column[0] for column in database.execute(f"FROM {_SOURCE} LIMIT 0", given).description]


def parquet_length(path: Path) -> int:
    with _opened(path) as (database, given):
        return int(database.execute(_COUNTS, given).fetchall()[0][0])


def parquet_rows(path: Path) -> Iterator[dict[str, Any]]:
    """With their lists, structs and bytes as they are. About one row group is in memory at a time."""
    with _opened(path) as (database, given):
        # Otherwise it reads ahead, and keeps what it has freed.
        database.execute("SET disable_parquet_prefetching = true; SET allocator_flush_threshold = '1MB'")
        database.execute("SET allocator_bulk_deallocation_flush_threshold = '1MB'")
        result = database.execute(f"FROM {_SOURCE}", given)
        names = [column[0] for column in result.description]
        while row := result.fetchone():
            yield dict(zip(names, row, strict=True))


def _embedded_name(
    database: duckdb.DuckDBPyConnection,
    given: dict[str, str],
    column: str,
    kind: duckdb.sqltypes.DuckDBPyType,
) -> str | None:
    """The SQL for the names of a column's files, if it holds files. Hugging Face stores `bytes` and `path`."""
    one = kind.child if kind.id == "list" else kind
    fields = {name for name, _ in one.children} if one.id == "struct" else set()
    if fields & {"bytes", "sampling_rate"}:
        return f"({column}).path" if "path" in fields and one is kind else "NULL"
    if kind.id == "blob":
        # Older writers store text as bytes too.
        first = f"SELECT {column} FROM {_SOURCE} WHERE {column} IS NOT NULL LIMIT 1"
        if any(len(x) >= _SMALLEST_FILE and 0 in x for (x,) in database.execute(first, given).fetchall()):
            return "NULL"
    return None


@contextmanager
def _opened(path: Path) -> Iterator[tuple[duckdb.DuckDBPyConnection, dict[str, str]]]:
    off = ("autoinstall_known_extensions", "autoload_known_extensions", "enable_external_file_cache")
    try:
        with duckdb.connect(
            config={**dict.fromkeys(off, False), "threads": 1, "temp_directory": ""}
        ) as database:
            database.execute("SET enable_progress_bar = false")
            # DuckDB takes brackets and stars in a path as a pattern.
            yield database, {"path": glob.escape(str(path.absolute()))}
    except duckdb.Error as error:
        raise StudyError(f"{path} is not a whole Parquet file. Export or copy it again.") from error
