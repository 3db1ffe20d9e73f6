"""Numbers and lists as a report prints them."""

from collections.abc import Sequence


def number(value: float, digits: int = 2) -> str:
    return f"{value:z.{digits}f}".replace("-", "−")


def interval(low: float, high: float) -> str:
    """An end that rounds to zero keeps its sign, since it says whether the interval holds zero."""
    return f"{low:.2f} to {high:.2f}".replace("-", "−")


def some(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def part_of(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({100 * count / total:.{1 if total >= 200 else 0}f}%)" if total else "–"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
