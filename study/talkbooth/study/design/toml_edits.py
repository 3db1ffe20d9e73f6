"""Edits to the text of study.toml that leave its comments and its layout as they are.

tomlkit changes a value in place. It files a comment under the table before it, though, so it would put a new key
below the next table's comment, and delete that comment with a table. Lines are therefore added and removed here.
"""

import contextlib
import itertools
import tomllib
from collections.abc import Callable, Mapping
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from talkbooth.study.design.toml_text import Key, keys_by_line, plain_lines

LONG_TEXT = 90

Form = Callable[[Any], Any]
"""Makes a value fit to be stored in a document."""
Edit = Callable[[Any, Form], None]


def value_at(document: Any, key: Key) -> Any:
    """None if it is not there."""
    for part in key:
        try:
            document = document[part]
        except (KeyError, IndexError, TypeError):
            return None
    return document


def set_value(text: str, key: Key, value: object) -> str:
    """None removes the key, the entry or the table. A table that is missing is added."""
    before = tomllib.loads(text)
    present = value_at(before, key) is not None
    if value is None and not present:
        return text
    if len(key) > 2 and isinstance(key[-2], str) and value_at(before, key[:-1]) is None:
        return set_value(text, key[:-1], {key[-1]: value})

    # A list goes with its last entry.
    own = (
        key[:-1]
        if value is None and isinstance(key[-1], int) and len(value_at(before, key[:-1])) == 1
        else key
    )

    def edit(document: Any, form: Form) -> None:
        for part in own[:-1]:
            document = document[part] if isinstance(part, int) else document.setdefault(part, {})
        if value is not None:
            document[own[-1]] = form(value)
        else:
            del document[own[-1]]

    lines, span = text.split("\n"), _span(text, key if value is None else key[:-1])
    if value is None and span:
        lines[span.start : span.stop + (span.stop < len(lines) and not lines[span.stop].strip())] = []
    elif value is not None and not present:
        place, heading = (_own_end(text, span), []) if span else (_end(lines), ["", f"[{key[0]}]"])
        lines[place:place] = [*heading, _line(key[-1], value)]
    return _agreeing("\n".join(lines), text, edit)


def add_entry(text: str, key: Key, value: object, at: int | None = None) -> str:
    """Another entry of a list, by default at its end. In a list of the top level it is a [[table]]."""
    entries = value_at(tomllib.loads(text), key) or []
    at = len(entries) if at is None else at
    wanted = [*entries[:at], value, *entries[at:]]
    if not isinstance(value, Mapping) or (len(key) > 1 and not _span(text, (*key, 0))):
        return set_value(text, key, wanted)
    lines, earlier = text.split("\n"), _span(text, (*key, at - 1))
    place = earlier.stop if earlier else _end(lines)
    heading = ".".join(part for part in key if isinstance(part, str))
    lines[place:place] = ["", f"[[{heading}]]", *(_line(name, each) for name, each in value.items())]
    return _agreeing("\n".join(lines), text, _replacing(key, wanted))


def swap_entries(text: str, key: Key, at: int) -> str:
    """The entry at this place of a list changes places with the next."""
    entries = list(value_at(tomllib.loads(text), key))
    entries[at : at + 2] = entries[at + 1], entries[at]
    lines, first, second = text.split("\n"), _span(text, (*key, at)), _span(text, (*key, at + 1))
    if first and second:
        one, gap, other = (
            lines[a:b] for a, b in itertools.pairwise((first.start, first.stop, second.start, second.stop))
        )
        lines[first.start : second.stop] = [*other, *gap, *one]
    return _agreeing("\n".join(lines), text, _replacing(key, entries))


def _replacing(key: Key, entries: list[Any]) -> Edit:
    def edit(document: Any, form: Form) -> None:
        value_at(document, key[:-1])[key[-1]] = form(entries) if key[1:] else entries

    return edit


def _line(name: str | int, value: object) -> str:
    return f"{tomlkit.key(str(name)).as_string()} = {_item(value).as_string()}"


def _item(value: Any, *, within: bool = False) -> Any:
    """On one line, or else with a line for each entry of a list."""
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({name: _item(each, within=True) for name, each in value.items()})
        return table
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(_item(each, within=True) for each in value)
        return array.multiline(not within and len(array.as_string()) > LONG_TEXT)
    long = isinstance(value, str) and ("\n" in value or len(value) > LONG_TEXT) and not within
    if long and value[0] != "\n" and "\r" not in value:
        return tomlkit.string(value, multiline=True)
    return tomlkit.item(value)


def _agreeing(by_lines: str, text: str, edit: Edit) -> str:
    """The first that reads back as it should: the lines, tomlkit's own edit, or the file written anew."""
    wanted = tomllib.loads(text)
    edit(wanted, lambda value: value)

    def by_tomlkit() -> str:
        document = tomlkit.parse(text)
        edit(document, _item)
        return tomlkit.dumps(document)

    makers: tuple[Callable[[], str], ...] = (lambda: by_lines, by_tomlkit)
    for make in makers:
        with contextlib.suppress(ValueError, TOMLKitError):
            if tomllib.loads(made := make()) == wanted:
                return made
    return tomlkit.dumps(wanted)


def _own_end(text: str, span: range) -> int:
    """Where a table's own keys end, before any table within it."""
    lines = text.split("\n")
    inner = (
        n - 1 for n, _ in keys_by_line(text) if n - 1 in span[1:] and lines[n - 1].lstrip().startswith("[")
    )
    return _end(lines[: next(inner, span.stop)])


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
