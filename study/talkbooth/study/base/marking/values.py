"""The values in a task's state, read and compared as people say them: "7 pm" is 19:00, and "six" is 6."""

import re
from fractions import Fraction
from typing import Literal

from talkbooth.study.base.marking.marks import answer
from talkbooth.study.base.marking.terms import terms_of

FieldType = Literal["text", "number", "time", "boolean"]
Value = bool | int | float | str

MOST_CHARACTERS = 200
LARGEST = 10**12
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_NAMED_TIMES = {"noon": "12:00", "midday": "12:00", "midnight": "0:00"}
_HALVES = {"am": 0, "morning": 0, "pm": 12, "afternoon": 12, "evening": 12, "night": 12, "tonight": 12}
_DIGITAL = re.compile(r"(?<![\d.])(\d\d?)[:.h]?(\d\d)(?::00)?(?!\d)")
_NEAR_AN_HOUR = re.compile(r"(.+?) (?:minutes )?(past|after|to|before) (.+)")


def read_value(value: object, kind: FieldType | tuple[str, ...], language: str) -> Value:
    """As the state keeps it. `kind` can be a list of choices. Raises `ValueError` with what it should be."""
    text = " ".join(str(value).encode(errors="replace").decode().split())
    if not isinstance(value, Value) or not 0 < len(text) <= MOST_CHARACTERS:
        raise ValueError(f"should be one value, of up to {MOST_CHARACTERS} characters")
    found: Value | None
    match kind:
        case "text":
            return text
        case "number":
            found, wanted = _number(text, language), "a number"
        case "time":
            found, wanted = _time(text.casefold(), language), "a time such as 19:00"
        case "boolean":
            found, wanted = _TRUTHS.get(text.casefold()), "true or false"
        case _:
            named = [each for each in kind if each.casefold() == text.casefold()]
            named = named or [each for each in kind if holds(text, each, language)]
            found, wanted = named[0] if len(named) == 1 else None, f"one of {', '.join(kind)}"
    if found is None:
        raise ValueError(f"should be {wanted}")
    return found


def holds(text: str, wanted: str, language: str) -> bool:
    """Whether the text has these words, or any of those between bars: "Dentist's visit" has "dentist"."""
    if language == "en":
        text, wanted = _singular(text), _singular(wanted)
    return bool(answer(text, wanted, language).score)


def _singular(text: str) -> str:
    """Alike for "tomato" and "tomatoes", and for "battery" and "batteries". Numbers stay as they are."""
    text = re.sub(r"(?i)(?<=\w\w)(?:['’]s|(?<=[^s])s|(?<=[sxo])es?|(?<=[cs]h)es?)\b", "", text)
    return re.sub(r"(?i)(?<=\w\w)ie\b", "y", text)


def _number(text: str, language: str) -> int | float | None:
    # A JSON number has a decimal point in every language.
    plain = re.fullmatch(r"-?\d+(\.\d+)?", text)
    keys = [text] if plain else [x.keys[0] for x in terms_of(text, language) if x.is_number]
    if len(keys) != 1 or not re.fullmatch(r"-?\d+([./]\d+)?", keys[0]) or abs(Fraction(keys[0])) > LARGEST:
        return None
    number = Fraction(keys[0])
    return int(number) if number.denominator == 1 else float(number)


def _time(text: str, language: str) -> str | None:
    text = _DIGITAL.sub(r"\1:\2", text)
    for name, time in _NAMED_TIMES.items():
        text = re.sub(rf"(12 |twelve )?\b{name}", time, text)
    offset = 0
    if near := _NEAR_AN_HOUR.fullmatch(text):
        minutes = 30 if "half" in near[1] else 15 if "quarter" in near[1] else _number(near[1], language)
        if not isinstance(minutes, int):
            return None
        offset, text = minutes if near[2] in ("past", "after") else -minutes, near[3]
    terms = terms_of(text, language)
    numbers = [term for term in terms if term.is_number]
    keys = sorted(numbers[0].keys, key=lambda key: ":" not in key) if len(numbers) == 1 else [""]
    if not (found := re.fullmatch(r"([01]?\d|2[0-3])(?::([0-5]\d))?", keys[0])):
        return None
    hours = int(found[1])
    if (
        hours <= 12
        and (half := next((_HALVES[x.keys[0]] for x in terms if x.keys[0] in _HALVES), None)) is not None
    ):
        hours = hours % 12 + half
    return "{:02}:{:02}".format(*divmod((60 * hours + int(found[2] or 0) + offset) % (24 * 60), 60))
