"""Numbers and lists as a report or an export prints them."""

import re
from collections.abc import Sequence


def number(value: float, digits: int = 2) -> str:
    return f"{value:z.{digits}f}".replace("-", "−")


def interval(low: float, high: float, digits: int = 2) -> str:
    """An end that rounds to zero keeps its sign, since it says whether the interval holds zero."""
    return f"{low:.{digits}f} to {high:.{digits}f}".replace("-", "−")


def some(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def minutes(seconds: float) -> str:
    whole, rest = divmod(round(seconds), 60)
    return f"{whole} min {rest} s" if whole else f"{rest} s"


def part_of(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({100 * count / total:.{1 if total >= 200 else 0}f}%)" if total else "–"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def slug(*words: str) -> str:
    """A name for a file, whatever the words hold."""
    return "-".join(re.findall("[a-z0-9]+", " ".join(words).lower()))[:40]


def number_or_dash(value: float | None) -> str:
    return "–" if value is None else number(value)
