"""Parsing a user's TOML within limits, and finding the line of a key."""

import itertools
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from talkbooth.resources.errors import Problem
from talkbooth.study.base.errors import StudyError

MOST_BYTES = 1_000_000
MOST_VALUES = 10_000
MOST_DEPTH = 30
MOST_DIGITS = 100
MOST_ERRORS = 8

# Longer than any key or text's name. Such a word may be an API key that was pasted in the wrong place.
LONGEST_NAME = 28

Key = tuple[str | int, ...]

# The parser's time and memory grow with the square of a dotted key's parts.
_LONG_KEY = re.compile(
    rf"""(?:(?:(?<![\w-])[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){{{10 * MOST_DEPTH}}}"""
)
_TOO_DEEP = f"is nested more than {MOST_DEPTH} deep. Look for brackets or dots that do not belong."
_TOO_LONG = f"has a number of more than {MOST_DIGITS} digits. Shorten it."


@dataclass(frozen=True, kw_only=True)
class Fault(Problem):
    """A problem at one place in a file. `reason` is its text without the place, for an editor that can point there."""

    reason: str
    line: int | None
    key: Key = ()


def parse_toml(path: Path, text: str) -> dict[str, Any]:
    if len(text) > MOST_BYTES:
        raise too_large(path)
    if _LONG_KEY.search(text):
        raise StudyError(f"{path} {_TOO_DEEP}")
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise StudyError.listing([_syntax_error(path, text, str(error))]) from None
    except RecursionError:
        raise StudyError(f"{path} {_TOO_DEEP}") from None
    except ValueError:
        # Python refuses to read a number of thousands of digits.
        raise StudyError(f"{path} {_TOO_LONG}") from None
    for count, (key, value) in enumerate(_values(document, ())):
        if count > MOST_VALUES:
            raise StudyError(
                f"{path} has more than {MOST_VALUES:,} values. Long lists belong in an item set."
            )
        if len(key) > MOST_DEPTH:
            raise StudyError.listing([fault_at(path, text, key[:1], f"it {_TOO_DEEP}")])
        if isinstance(value, int) and abs(value) >= 10**MOST_DIGITS:
            raise StudyError.listing([fault_at(path, text, key, f"it {_TOO_LONG}")])
    return document


def too_large(path: Path) -> StudyError:
    return StudyError(f"{path} is larger than {MOST_BYTES // 10**6} MB. Check that it is the right file.")


def first_faults(faults: Iterable[Problem], total: int | None = None) -> list[Problem]:
    """As many as are worth reading. The rest are never worded."""
    first = list(itertools.islice(faults, MOST_ERRORS + 1))
    more = f"{total - MOST_ERRORS} more" if total else "More"
    return (
        [*first[:MOST_ERRORS], Problem(f"{more} faults follow these.")] if len(first) > MOST_ERRORS else first
    )


def _values(value: object, key: Key) -> Iterator[tuple[Key, object]]:
    yield key, value
    if isinstance(value, dict | list):
        for name, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _values(part, (*key, name))


def fault_at(path: Path, text: str, key: Key, reason: str) -> Fault:
    """Its place reads like "study.toml, line 12, systems[2].model", with tables counted from 1."""
    best, number = 0, None
    for line, found in keys_by_line(text):
        depth = min(len(found), len(key))
        if found[:depth] == key[:depth] and depth > best:
            best, number = depth, line
    name = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{_safe(part)}" for part in key).lstrip(
        "."
    )
    place = ", ".join(filter(None, [str(path), f"line {number}" if number else "", name]))
    space = "" if reason.startswith("\n") else " "
    return Fault(f"{place}:{space}{reason}", reason=reason, line=number, key=key)


def _safe(name: str) -> str:
    return "…" if len(name) > LONGEST_NAME or name.startswith("sk-") else name


def plain_lines(text: str) -> Iterator[tuple[int, str]]:
    """Those that do not begin inside a text of several lines."""
    inside = None
    for number, line in enumerate(text.split("\n"), start=1):
        if inside is None:
            yield number, line
            if line.lstrip().startswith("#"):
                continue
        for quotes in re.findall("\"{3}|'{3}", line):
            inside = None if inside == quotes else inside or quotes


def keys_by_line(text: str) -> Iterator[tuple[int, Key]]:
    table: Key = ()
    counts: dict[Key, int] = {}
    for number, line in plain_lines(text):
        if header := re.match(r"\s*(\[\[?)\s*([\w.]+)\s*\]", line):
            table, parts = (), header[2].split(".")
            for depth, part in enumerate(parts, start=1):
                table += (part,)
                if header[1] == "[[" and depth == len(parts):
                    counts[table] = counts.get(table, -1) + 1
                table += (counts[table],) if table in counts else ()
            yield number, table
        elif key := re.match(r"""\s*["']?([\w.-]+)["']?\s*=""", line):
            yield number, (*table, *key[1].split("."))


def _syntax_error(path: Path, text: str, message: str) -> Fault:
    """The line itself is left out, since it could hold a key pasted by mistake."""
    found = re.fullmatch(r"(.*) \(at (?:line (\d+), column (\d+)|end of document)\)", message, re.DOTALL)
    problem = found[1] if found else message
    problem = re.sub(r"[\w-]{2,}", lambda word: _safe(word[0]), problem)
    last = max((n for n, line in plain_lines(text) if line.strip()), default=1)
    number = int(found[2]) if found and found[2] else last
    line = text.split("\n")[number - 1]
    column = int(found[3]) if found and found[3] else 0
    advice = "Text needs straight double quotes around it, and true and false are in lower case."
    if re.search("overwrite|twice|Duplicate", problem):
        advice = "This key or table stands twice. Keep one."
    elif line[column - 1 : column].isspace() and not line[column - 1].isascii():
        advice = "It has a space of the kind that word processors make. Type an ordinary one."
    elif re.search("[“”„‘’«»]", line):
        advice = 'Use straight quotes ("), not curly ones.'
    elif "\\" in line and re.search("hex|escape", problem, re.IGNORECASE):
        advice = "Write paths with / in place of \\."
    elif re.search(r"Unterminated|Unclosed|Illegal character '\\n'", problem):
        advice = "Look here, or just above, for a missing quote, bracket or comma."
    elif re.search(r"=\s*\d+,\d+\s*(#|$)", line):
        advice = "Write a decimal point, as in 0.5, and no comma."
    reason = f"{problem}. {advice}"
    return Fault(f"{path}, line {number}: {reason}", reason=reason, line=number)
