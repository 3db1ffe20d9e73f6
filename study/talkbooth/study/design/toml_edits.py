"""Edits to the text of study.toml that leave its comments and its layout as they are.

tomlkit changes a value in place. It files a comment under the table before it, though, so it would put a new key
below the next table's comment, and delete that comment with a table. Lines are therefore added and removed here.
"""

import tomllib
from collections.abc import Callable, Mapping
from typing import Any

import tomlkit

from talkbooth.study.design.toml_text import Key, keys_by_line, plain_lines

LONG_TEXT = 90


def value_at(document: Any, key: Key) -> Any:
    """None if it is not there."""
    for part in key:
        try:
            document = document[part]
        except (KeyError, IndexError, TypeError):
            return None
    return document


def set_value(text: str, key: Key, value: object) -> str:
    """None removes the key, or the table. A table that is missing is added."""
    before = tomllib.loads(text)
    present = value_at(before, key) is not None
    if value is None and not present:
        return text
    if len(key) > 2 and isinstance(key[-2], str) and value_at(before, key[:-1]) is None:
        inner = tomlkit.inline_table()
        inner[str(key[-1])] = value
        return set_value(text, key[:-1], inner)

    def edit(document: Any) -> None:
        for part in key[:-1]:
            document = document[part] if isinstance(part, int) else document.setdefault(part, {})
        if value is not None:
            document[key[-1]] = _item(value)
        else:
            del document[key[-1]]

    lines, span = text.split("\n"), _span(text, key if value is None else key[:-1])
    if value is None and span:
        lines[span.start : span.stop + (span.stop < len(lines) and not lines[span.stop].strip())] = []
    elif value is not None and not present:
        line = f"{key[-1]} = {_item(value).as_string()}"
        place, heading = span.stop if span else _end(lines), [] if span else ["", f"[{key[0]}]"]
        lines[place:place] = [*heading, line]
    return _agreeing("\n".join(lines), text, edit)


def add_table(text: str, name: str, values: Mapping[str, object]) -> str:
    """Another [[name]], after the last."""
    lines = text.split("\n")
    last = _span(text, (name, len(tomllib.loads(text).get(name, ())) - 1))
    place = last.stop if last else _end(lines)
    lines[place:place] = [
        "",
        f"[[{name}]]",
        *(f"{key} = {_item(x).as_string()}" for key, x in values.items()),
    ]
    return _agreeing("\n".join(lines), text, lambda x: x.setdefault(name, tomlkit.aot()).append(dict(values)))


def _item(value: Any) -> Any:
    if (
        isinstance(value, str)
        and ("\n" in value or len(value) > LONG_TEXT)
        and value[0] != "\n"
        and "\r" not in value
    ):
        return tomlkit.string(value, multiline=True)
    return tomlkit.item(value)


def _agreeing(by_lines: str, text: str, edit: Callable[[Any], object]) -> str:
    """tomlkit's own edit stands in wherever the lines did not come to the same, as with an inline table."""
    document = tomlkit.parse(text)
    edit(document)
    try:
        if tomllib.loads(by_lines) == document.unwrap():
            return by_lines
    except tomllib.TOMLDecodeError:
        pass
    return tomlkit.dumps(document)


def _end(lines: list[str]) -> int:
    return max((number for number, line in enumerate(lines, start=1) if line.strip()), default=0)


def _span(text: str, table: Key) -> range | None:
    """The lines of a table from its header to its last value, counted from 0."""
    lines = text.split("\n")
    headers = {
        number - 1: key for number, key in keys_by_line(text) if lines[number - 1].lstrip().startswith("[")
    }
    start = next((number for number, key in headers.items() if key == table), None if table else -1)
    if start is None:
        return None
    others = (n for n, key in headers.items() if n > start and not (table and key[: len(table)] == table))
    stop = next(others, len(lines))
    idle = {number - 1 for number, line in plain_lines(text) if line.strip()[:1] in ("", "#")}
    while stop - 1 in idle:
        stop -= 1
    return range(max(start, 0), stop)
