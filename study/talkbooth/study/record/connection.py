"""Opening a DuckDB file, and telling what its errors mean."""

import re
from pathlib import Path

import duckdb

from talkbooth.study.record.journal import too_new

OFFLINE: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    # So that older clients, such as a lab's R, can open the file. views.sql keeps to this version too.
    "storage_compatibility_version": "v1.2.0",
    # The engines need the cores more.
    "threads": 1,
}
# DuckDB raises the second for a damaged header.
FAULTS = (duckdb.Error, UnicodeDecodeError)
# The file is sound, and cannot be used just now. These are DuckDB's own words: the system's are translated.
_OUT_OF_REACH = re.compile(
    "Could not (set lock|write|f?sync|truncate|remove|rename|move)|Cannot open file|Failed to create|already open"
    "|different configuration|Unique file handle|Out of Memory|failed to allocate|INTERRUPT",
    re.IGNORECASE,
)


def connect(path: Path) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(str(path), config=OFFLINE)


def in_memory() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config=OFFLINE | {"temp_directory": ""})


def raise_unless_damage(error: Exception, path: Path) -> None:
    """DuckDB has one type for a damaged file, a busy one and a full disk, so only its words tell them apart."""
    message = str(error).replace(str(path.parent), "")
    if "newer version of DuckDB" in message:
        raise too_new(path) from error
    if _OUT_OF_REACH.search(message):
        raise error
