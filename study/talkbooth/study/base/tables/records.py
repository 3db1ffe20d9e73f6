"""JSON and JSON Lines."""

import json
import re
import sys
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables.limits import refuse_too_many, refuse_too_sparse
from talkbooth.study.base.tables.table import Table, assemble, cell_text, normalise

_SPACE = re.compile(r"[\s\ufeff]*")
_TOO_DEEP = "the JSON is too deep or large. Export it again."


def read_json(path: Path, text: str, expect: frozenset[str]) -> Table:
    """Read one document that holds records, or a series of documents that each are one."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    documents = _documents(path, text)
    opening = list(islice(documents, 2))
    found = _records(path, opening[0][1], expect) if len(opening) == 1 else None
    numbered, unit = (chain(opening, documents), "line") if found is None else (enumerate(found, 1), "record")
    if found is None and opening and isinstance(opening[0][1], list):
        # JATOS joins its participants' results, each of which is a list.
        lists = (each if isinstance(each, list) else [each] for _, each in numbered)
        numbered, unit = enumerate(chain.from_iterable(lists), 1), "record"

    headers: dict[str, str] = {}
    shapes: dict[tuple[str, ...], tuple[str, ...]] = {}
    rows: list[tuple[int, tuple[str, ...], tuple[str, ...]]] = []
    given = 0
    for number, record in numbered:
        if not isinstance(record, dict):
            raise StudyError(
                f'{path}, {unit} {number}: expected an object with named fields, as in {{"name": "value"}}.'
            )
        keys = tuple(record)
        if keys not in shapes:
            refuse_too_many(path, len(rows), max(len(keys), len(headers)))
            shapes[keys] = tuple(map(normalise, keys))
            if len(set(shapes[keys])) < len(keys):
                raise StudyError(
                    f"{path}, {unit} {number}: two fields have the same name. Rename or delete one."
                )
            for column, key in zip(shapes[keys], keys, strict=True):
                headers.setdefault(column, key)
        try:
            rows.append((number, shapes[keys], tuple(map(_cell, record.values()))))
        except RecursionError as error:
            raise StudyError(f"{path}, {unit} {number}: {_TOO_DEEP}") from error
        given += len(keys)
        refuse_too_sparse(path, len(rows), len(headers), given)
    if not rows:
        return Table(path, (), (), [], [], unit)
    columns = tuple(headers)

    def in_order(shape: tuple[str, ...], cells: tuple[str, ...]) -> list[str]:
        named = dict(zip(shape, cells, strict=True))
        return [named.get(column, "") for column in columns]

    body = ((number, cells if shape == columns else in_order(shape, cells)) for number, shape, cells in rows)
    return assemble(path, list(headers.values()), body, unit, expect)


def _cell(value: object) -> str:
    text = value if type(value) is str else cell_text(value)
    if text.isascii():
        # Equal names share their memory. Longer text is seldom repeated.
        return sys.intern(text) if len(text) < 100 else text
    # JSON can spell half of an emoji, which nothing downstream could print or store.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _documents(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(strict=False)
    line, previous, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        line += text.count("\n", previous, start)
        previous = start
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            begun = f" The entry begins on line {line}." if 1 < line < error.lineno else ""
            raise StudyError(
                f"{path}, line {error.lineno}, column {error.colno}: this is not valid JSON ({error.msg})."
                f"{begun} Correct it, or export the file again."
            ) from error
        except (RecursionError, ValueError) as error:
            raise StudyError(f"{path}, line {line}: {_TOO_DEEP}") from error
        yield line, document


def _records(path: Path, document: Any, expect: frozenset[str]) -> list[Any] | None:
    """The records inside a document, or None if the document is itself one."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        return None
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        names = [str(name) for name in document["columns"]]
        if all(isinstance(row, list) and len(row) == len(names) for row in document["data"]):
            return [dict(zip(names, row, strict=True)) for row in document["data"]]

    values = list(document.values())
    named = not expect.isdisjoint(map(normalise, document))
    lists, objects = (all(isinstance(value, kind) for value in values) for kind in (list, dict))
    inner = [list(value.values()) if isinstance(value, dict) else value for value in values]
    tables = [rows for rows in inner if isinstance(rows, list) and rows and isinstance(rows[0], dict)]
    fitting = [rows for rows in tables if not expect or not expect.isdisjoint(map(normalise, rows[0]))]
    if objects and not named and any(not expect.isdisjoint(map(normalise, value)) for value in values):
        return values
    if len(fitting) > 1:
        raise StudyError(f"{path} holds several lists of records. Save the one to use in a file of its own.")
    if fitting:
        return fitting[0]
    if lists and values:
        if len({len(value) for value in values}) > 1:
            raise StudyError(f"{path} holds columns of different lengths. Give each one value per row.")
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if objects and named:
        # pandas' default: one object per column, keyed by row.
        keys = dict.fromkeys(key for value in values for key in value)
        refuse_too_sparse(path, len(keys), len(values), sum(map(len, values)))
        return [{name: value.get(key) for name, value in document.items()} for key in keys]
    if len(tables) == 1:
        return tables[0]
    return values if objects else None
