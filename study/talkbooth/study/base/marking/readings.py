"""The ways in which a number can be said. The usual one comes first."""

import itertools
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction

from talkbooth.study.base.marking import digits
from talkbooth.study.base.marking.number_words import NumberWords
from talkbooth.study.base.marking.tokens import Words

Readings = Sequence[Words]

_MOST = 200
_PARTS = {2: ("half", "halves"), 4: ("quarter", "quarters")}


def either(*phrases: str) -> list[Words]:
    return [tuple(phrase.split()) for phrase in phrases]


def in_turn(*parts: Iterable[Words]) -> list[Words]:
    return [tuple(itertools.chain(*chosen)) for chosen in itertools.islice(itertools.product(*parts), _MOST)]


def of_value(value: Fraction, words: NumberWords) -> list[Words]:
    """Of a number that is not negative, however it was written."""
    whole, part = divmod(value, 1)
    if not part:
        return _cardinal(whole, words)
    places = next((count for count in range(1, 30) if (part * 10**count).denominator == 1), 0)
    decimal = _decimal(f"{whole}.{int(part * 10**places):0{places}}", words) if places else []
    return [*decimal, *_fraction(whole, part.numerator, part.denominator, words)]


def of_digits(text: str, words: NumberWords) -> list[Words]:
    english, value = words.language == "en", digits.value_of(text, words.language)
    if len(text) > digits.MOST_DIGITS:
        return [(text,)]
    if value is not None and (plain := digits.with_point(text, words.language)):
        whole, _, decimals = plain.partition(".")
        if decimals:
            as_price = (
                _pair(int(whole), int(decimals), words) if len(decimals) == 2 and 1 <= value < 100 else []
            )
            return [*of_value(value, words), *_decimal(plain, words), *as_price]
        as_year = _pair(*divmod(int(whole), 100), words) if english and len(text) in (3, 4) else []
        return [*of_value(value, words), *as_year, *(_one_by_one(whole, words) if len(whole) > 2 else [])]
    numbers = [int(each) for each in re.findall(r"\d+", text)]
    bare = in_turn(*([words.spelling(each)] for each in numbers))
    if not english:
        return bare
    if value is not None and re.fullmatch(r"(\d+ )?\d+ ?/ ?\d+", text):
        whole_part, above, below = [0, *numbers][-3:]
        said = in_turn([words.spelling(above)], either("over", "out of", "slash"), [words.spelling(below)])
        # Such as 24/7. But "twenty five" is not 20/5.
        others = [*said, *(bare if above % 10 else [])] if not whole_part else []
        return [*_fraction(whole_part, above, below, words), *others]
    if value is not None and (power := digits.POWER.fullmatch(text)):
        exponent = int(power[3].replace("−", "-"))
        raised = in_turn(
            either("to the power of", "to the"),
            either("minus", "negative") if exponent < 0 else [()],
            [words.spelling(abs(exponent)), *words.spellings(abs(exponent), ordinal=True)],
        )
        raised += either(*{2: ["squared"], 3: ["cubed"]}.get(exponent, []))
        return in_turn(of_digits(power[1], words)[:1], either("" if power[2] == "^" else "times ten"), raised)
    if re.fullmatch(r"\d\d?:\d\d", text):
        hours, minutes = numbers
        on_the_hour = in_turn([words.spelling(hours)], either("oclock", "", "hundred"))
        return _pair(hours, minutes, words) if minutes else on_the_hour
    marks = [either("", "to" if ":" in text else "point", "dot") for _ in numbers]
    parts = [
        each for number, mark in zip(numbers, marks, strict=True) for each in (mark, [words.spelling(number)])
    ]
    return in_turn(*parts[1:])


def _cardinal(number: int, words: NumberWords) -> list[Words]:
    spelt = words.spellings(number)
    if words.language != "en":
        return spelt
    usual = " ".join(spelt[0])
    with_and = re.sub(
        r"(hundred|(?:thousand|illion)(?!.*(?:hundred|thousand|illion))) (?!thousand|\w+illion)",
        r"\1 and ",
        usual,
    )
    said = [usual, with_and, *(re.sub("^one (?=.)", "a ", each) for each in (usual, with_and))]
    return either(*dict.fromkeys(said), *(["oh", "nought"] if number == 0 else []))


def _one_by_one(figures: str, words: NumberWords) -> list[Words]:
    said = tuple(word for each in figures for word in words.spelling(int(each)))
    return [said, tuple("oh" if word == "zero" else word for word in said)]


def _pair(first: int, second: int, words: NumberWords) -> list[Words]:
    """As a year, a time or a price is said: "nineteen ninety", "eight oh five"."""
    if not second:
        return in_turn([words.spelling(first)], either("hundred")) if first % 10 and first > 10 else []
    rest = _one_by_one(f"0{second}", words)[::-1] if second < 10 else [words.spelling(second)]
    return in_turn([words.spelling(first)], rest)


def _decimal(plain: str, words: NumberWords) -> list[Words]:
    whole, _, decimals = plain.partition(".")
    before = [*_cardinal(int(whole or 0), words), *([] if int(whole or 0) else [()])]
    after = [
        *_one_by_one(decimals, words),
        *([] if decimals.startswith("0") else [words.spelling(int(decimals))]),
    ]
    return in_turn(before, [words.point, *words.points], after)


def _fraction(whole: int, above: int, below: int, words: NumberWords) -> list[Words]:
    if words.language != "en":
        return [(f"{whole * below + above}/{below}",)]
    ordinal = " ".join(words.spellings(below, ordinal=True)[0]).removeprefix("one ")
    names = [_PARTS[below][above != 1]] if below in _PARTS else []
    names += [] if below == 2 else [ordinal if above == 1 else f"{ordinal}s"]
    said = in_turn(either("one", "a", "an") if above == 1 else _cardinal(above, words), either(*names))
    if whole:
        return in_turn(_cardinal(whole, words), either("and"), said)
    return [*said, *(either("half") if (above, below) == (1, 2) else [])]
