"""Counts and lists, as verdicts and warnings give them."""

from collections.abc import Iterable, Sequence

MOST_NAMED = 6
_MOST_QUOTED = 8


def some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], joint: str = "and") -> str:
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} others"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {joint} {names[-1]}"


def quoted(names: Iterable[str]) -> str:
    """For names from someone's file, which may be many and long."""
    shown = [repr(name[:60]) for name in names]
    more = f" and {len(shown) - _MOST_QUOTED:,} more" if len(shown) > _MOST_QUOTED else ""
    return ", ".join(shown[:_MOST_QUOTED]) + more
