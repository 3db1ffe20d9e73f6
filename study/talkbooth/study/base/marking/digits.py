"""The value of a number that is written in digits."""

import functools
import re
from fractions import Fraction

from babel import UnknownLocaleError
from babel.numbers import get_decimal_symbol

MOST_DIGITS = 60
POWER = re.compile(r"(.+?)(e| ?[x×*] ?10\^|\^)([-−+]?\d{1,2})")
MIXED = re.compile(r"(?:(\d+) )?([\d.,]+) ?/ ?([\d.,]+)")
# By decimal mark. The other groups thousands, or lakhs.
_GROUPED = {
    mark: re.compile(rf"[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}(?:[{mark}]\d+)?")
    for mark, group in (".,", ",.")
}


def value_of(text: str, language: str) -> Fraction | None:
    """None for what is no one number, such as a time, a date or a version."""
    if len(text) > MOST_DIGITS:
        return None
    if power := POWER.fullmatch(text):
        base, exponent = value_of(power[1], language), int(power[3].replace("−", "-"))
        return base and (base**exponent if power[2] == "^" else base * Fraction(10) ** exponent)
    if mixed := MIXED.fullmatch(text):
        above, below = value_of(mixed[2], language), value_of(mixed[3], language)
        return int(mixed[1] or 0) + above / below if above is not None and below else None
    return Fraction(plain) if (plain := with_point(text, language)) else None


def with_point(text: str, language: str) -> str | None:
    """As Python writes it. The language's own marks come first, so 1.500 is 1500 in German and 1.5 in English."""
    text, own = re.sub("[ ']", "", text), _decimal_mark(language)
    if not _GROUPED[own].fullmatch(text) and re.fullmatch(r"\d*[.,]?\d+", text):
        return text.replace(",", ".")
    for mark in (own, *_GROUPED):
        if _GROUPED[mark].fullmatch(text):
            return re.sub(rf"[^\d{mark}]", "", text).replace(",", ".")
    return None


def with_lists_apart(text: str, language: str) -> str:
    """Commas that mark neither thousands nor decimals, as in 2,3,5, get a space."""

    def apart(found: re.Match[str]) -> str:
        decimal = _decimal_mark(language) == "," and found[0].count(",") == 1
        grouped = any(pattern.fullmatch(found[0]) for pattern in _GROUPED.values())
        return found[0] if decimal or grouped else found[0].replace(",", ", ")

    return re.sub(r"\d+(?:[.,]\d+)*", apart, text)


@functools.cache
def _decimal_mark(language: str) -> str:
    try:
        return "," if get_decimal_symbol(language) == "," else "."
    except UnknownLocaleError:
        return "."
