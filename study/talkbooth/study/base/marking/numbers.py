"""Reading one whole number from a text: its sign, its digits or words, any fraction, and any currency."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from talkbooth.inference.text.spoken.quantities import MONEY
from talkbooth.inference.text.words import months
from talkbooth.study.base.marking import readings as say
from talkbooth.study.base.marking.number_words import NumberPart, NumberWords
from talkbooth.study.base.marking.readings import Readings, either, in_turn
from talkbooth.study.base.marking.tokens import Token, Words

_BY_NAME = {name: symbol for symbol, names in MONEY.items() for name in names[1:3]}
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9}
_DENOMINATORS = {"half": 2, "halves": 2, "quarter": 4, "quarters": 4}
_DETERMINERS = {"the", "this", "that", "which", "no", "any", "each", "every", "some", "another"}
# After these, the word for minus is part of "at least", as in "au moins cinq".
_AT_LEAST = {"au", "du", "al", "lo", "pelo", "ao"}


@dataclass(frozen=True)
class Number:
    """`other_keys` are what else it can stand for: "eight thirty" is a time too. `end` is the next token's place."""

    value: Fraction | None
    readings: Readings
    end: int
    other_keys: tuple[str, ...] = ()
    currency: str | None = None

    @property
    def keys(self) -> tuple[str, ...]:
        return self.other_keys if self.value is None else (str(self.value), *self.other_keys)


def number_at(
    tokens: Sequence[Token], start: int, words: NumberWords, *, after_number: bool
) -> Number | None:
    """After another number, a minus is an operator or the dash of a range, and no sign."""
    place, first = start, tokens[start]
    before = tokens[start - 1].text if start else ""
    minus = [words.minus, *(either("negative") if words.language == "en" else [])]
    said = next((each for each in minus if _says(tokens, start, each)), ())
    if said and not (after_number and first.follows_on) and before not in _AT_LEAST:
        place += len(said)
        if not tokens[place].follows_on:
            return None
    number = _amount(tokens, place, words)
    if number is None or number.value is None:
        return number if place == start else None
    by_symbol = first.text in MONEY and tokens[start + 1].gap in ("-", "−")
    if place == start and not by_symbol and not _has_sign(tokens, start, after_number):
        return number
    signs = dict.fromkeys([said or words.minus, *minus])
    return replace(number, value=-number.value, readings=in_turn(signs, number.readings), other_keys=())


def _has_sign(tokens: Sequence[Token], place: int, after_number: bool) -> bool:
    """A hyphen is a sign where it touches the number and joins it to nothing."""
    token, before = tokens[place], tokens[place - 1].text[-1:] if place else ""
    if token.kind == "word":
        return False
    if token.gap in ("-", "–", "−") and (after_number or before in ("%", "°") or before.upper() != before):
        return False
    return (
        re.search(r"(?<![-–)\]])[-–]$" if after_number else r"(?<![-–)\]])[-–]$|− ?$", token.gap) is not None
    )


def _says(tokens: Sequence[Token], place: int, words: Words) -> bool:
    return tuple(token.text for token in tokens[place : place + len(words)]) == words


def _next_word(tokens: Sequence[Token], place: int) -> str:
    return tokens[place].text if place < len(tokens) and tokens[place].follows_on else ""


def _as_written(tokens: Sequence[Token], words: NumberWords) -> list[Words]:
    return in_turn(
        *(
            say.of_digits(x.text, words) if x.kind == "digits" else [(x.text.replace("'", ""),)]
            for x in tokens
        )
    )


def _amount(tokens: Sequence[Token], start: int, words: NumberWords) -> Number | None:
    """A number with the currency that stands before or after it, and with its cents."""
    symbol = tokens[start].text if tokens[start].text in MONEY else None
    if symbol and tokens[start + 1].kind != "digits":
        return None
    number = _unsigned(tokens, start + bool(symbol), words, money=bool(symbol))
    if number is None or number.value is None:
        return None if symbol else number
    after = _next_word(tokens, number.end)
    if not symbol and after in MONEY and _next_word(tokens, number.end + 1)[:1] not in list("0123456789"):
        symbol, number = after, replace(number, end=number.end + 1)
    if words.language != "en":
        return replace(number, currency=symbol)
    if symbol:
        return replace(number, readings=_price(number, symbol, words), currency=symbol)
    if after in _BY_NAME:
        place = number.end + 1 + (_next_word(tokens, number.end + 1) == "and")
        cents = words.part_at(tokens, place) if _next_word(tokens, place) else None
        if cents and cents.value < 100 and not cents.ordinal:
            named = _next_word(tokens, cents.end) in MONEY[_BY_NAME[after]][3:]
            # "Five dollars fifty", but not "five dollars two days ago" or "five dollars and ten".
            if named or (place == number.end + 1 and not _next_word(tokens, cents.end)):
                end, value = cents.end + named, (number.value or 0) + cents.value / 100
                return Number(value, _as_written(tokens[start:end], words), end, currency=_BY_NAME[after])
    return number


def _price(number: Number, symbol: str, words: NumberWords) -> list[Words]:
    _, one, several, cent, cents = MONEY[symbol]
    whole, part = divmod(100 * (number.value or Fraction()), 100)
    plain = in_turn([*number.readings, *(either("a") if whole == 1 else [])], either(several, one))
    if not part or part.denominator > 1:
        return [("one", one), *plain] if number.value == 1 else plain
    small = [words.spelling(int(part))]
    large = in_turn(say.of_value(Fraction(whole), words), either(one if whole == 1 else several))
    large += either(f"a {one}") if whole == 1 else []
    named = in_turn(small, either(cent if part == 1 else cents, "p"))
    if not whole:
        return [*named, *plain]
    return [*in_turn(large, either("and", ""), named), *in_turn(large, small), *plain, *number.readings]


def _unsigned(tokens: Sequence[Token], start: int, words: NumberWords, *, money: bool) -> Number | None:
    first, english = tokens[start], words.language == "en"
    before = tokens[start - 1].text if start and first.follows_on else ""
    following = words.part_at(tokens, start + 1) if english and first.text == "a" else None
    article = bool(
        following and following.multiplies and not following.ordinal and tokens[start + 1].gap == " "
    )
    whole = words.whole_at(tokens, start + article)
    if whole is None and first.kind == "digits":
        time = re.fullmatch(r"0?(\d\d?):(\d\d)", first.text)
        keys = (f"{time[1]}:{time[2]}", *([time[1]] if time[2] == "00" else [])) if time else (first.text,)
        return Number(None, say.of_digits(first.text, words), start + 1, keys)
    if (
        english
        and first.kind == "digits"
        and whole
        and (number := _suffixed(tokens, whole, words, money, before))
    ):
        return number
    found = _with_decimals(tokens, whole, words) if whole else None
    if english and not found:
        if first.text == "point" and before not in _DETERMINERS:
            found = _with_decimals(tokens, NumberPart(Fraction(), end=start), words)
        found = found or _with_fraction(tokens, start, whole, words)
    if english and whole and not found and (number := _run_together(tokens, start, whole, words)):
        return number
    if not (found := found or whole):
        return None
    written = _as_written(tokens[start : found.end], words)
    if found.ordinal:
        return _ordinal(int(found.value), written, found.end, words, before)
    if found.end == start + 1 and first.kind == "digits":
        day = words.spellings(int(found.value), ordinal=True) if _may_be_day(tokens, start, english) else []
        return Number(found.value, [*written, *day], found.end)
    if found.value == 1 and found.end == start + 1 and _is_no_count(tokens, start, words):
        return None
    return Number(found.value, [*written, *say.of_value(found.value, words)[:1]], found.end)


def _may_be_day(tokens: Sequence[Token], place: int, english: bool) -> bool:
    """As in "May 5", or the German "5. Mai"."""
    dated = tokens[place - 1].text in months("en") if english else tokens[place + 1].gap == ". "
    return dated and tokens[place].text.isdigit()


def _is_no_count(tokens: Sequence[Token], place: int, words: NumberWords) -> bool:
    """The "one" of "no one" and "a hard one", or an article such as the German "eine"."""
    if words.language != "en":
        return (tokens[place].text,) != words.spelling(1)
    before = [token.text for token in tokens[max(0, place - 2) : place]] if tokens[place].follows_on else []
    after = _next_word(tokens, place + 1)
    described = before[:1] in (["a"], ["an"]) and len(before) == 2 and before[1] not in ("is", "number", "of")
    return after in ("of", "another") or (not after and described) or bool(_DETERMINERS & set(before[-1:]))


def _ordinal(value: int, written: Readings, end: int, words: NumberWords, before: str) -> Number:
    keys = (f"{value}th", *([str(value)] if before in months("en") else []))
    return Number(None, [*written, *words.spellings(value, ordinal=True)], end, keys)


def _suffixed(
    tokens: Sequence[Token], whole: NumberPart, words: NumberWords, money: bool, before: str
) -> Number | None:
    """21st, the 1990s, 5k or $2m."""
    digits, suffix, end = tokens[whole.end - 1].text, tokens[whole.end], whole.end + 1
    if suffix.gap or tokens[whole.end - 1].kind != "digits":
        return None
    if suffix.text in ("st", "nd", "rd", "th") and whole.value.denominator == 1:
        usual = words.spellings(int(whole.value), ordinal=True)[0]
        with_and = [(*each[:-1], usual[-1]) for each in say.of_value(whole.value, words)]
        return _ordinal(int(whole.value), with_and, end, words, before)
    if suffix.text == "s" and re.fullmatch(r"[12]\d\d0", digits):
        plurals = [re.sub("y$", "ie", " ".join(each)) + "s" for each in say.of_digits(digits, words)]
        return Number(None, either(*plurals), end, (f"{digits}s",))
    if suffix.text in _SHORT_SCALES and (money or suffix.written in ("k", "bn")):
        scale = _SHORT_SCALES[suffix.text]
        short = in_turn(say.of_digits(digits, words), [words.spelling(scale)[1:], (suffix.text,)])
        return Number(whole.value * scale, [*say.of_value(whole.value * scale, words), *short], end)
    return None


def _figures(tokens: Sequence[Token], place: int, words: NumberWords) -> list[NumberPart]:
    """The small numbers that are said one after another from here, with "oh" for a zero."""
    found: list[NumberPart] = []
    while (word := _next_word(tokens, place)) and tokens[place].kind == "word":
        oh = word in ("oh", "o") and words.language == "en"
        part = NumberPart(Fraction(), end=place + 1) if oh else words.part_at(tokens, place)
        if not part or part.multiplies or part.ordinal or len(found) == 30:
            break
        found.append(part)
        place = part.end
    return found


def _with_decimals(tokens: Sequence[Token], whole: NumberPart, words: NumberWords) -> NumberPart | None:
    point = next((each for each in words.points if _says(tokens, whole.end, each)), ())
    if not point or (whole.value and not tokens[whole.end].follows_on):
        return None
    if not (figures := _figures(tokens, whole.end + len(point), words)):
        return None
    value = whole.value + Fraction("0." + "".join(str(each.value) for each in figures))
    return _scaled(tokens, NumberPart(value, end=figures[-1].end), words)


def _scaled(tokens: Sequence[Token], part: NumberPart, words: NumberWords) -> NumberPart:
    """With any "million" that follows."""
    place = part.end
    while (words.language, _next_word(tokens, place)) in (("en", "of"), ("en", "a")) and part.value < 1:
        place += 1
    scale = words.part_at(tokens, place) if _next_word(tokens, place) else None
    if not scale or not scale.multiplies or scale.ordinal:
        return part
    return NumberPart(part.value * scale.value, end=scale.end)


def _with_fraction(
    tokens: Sequence[Token], start: int, whole: NumberPart | None, words: NumberWords
) -> NumberPart | None:
    """As in "two thirds", "one over two" or "two and a half"."""
    found = _fraction(tokens, start, words)
    if whole and not found and _next_word(tokens, whole.end) == "and":
        part = _fraction(tokens, whole.end + 1, words)
        found = replace(part, value=whole.value + part.value) if part and part.value < 1 else None
    return _scaled(tokens, found, words) if found else None


def _fraction(tokens: Sequence[Token], start: int, words: NumberWords) -> NumberPart | None:
    first = tokens[start].text
    if first == "half":
        return NumberPart(Fraction(1, 2), end=start + 1)
    article = first in ("a", "an")
    above = NumberPart(Fraction(1), end=start + 1) if article else words.whole_at(tokens, start)
    if not above or above.ordinal or not (word := _next_word(tokens, above.end)):
        return None
    if word == "over" and not article and (below := words.whole_at(tokens, above.end + 1)) and below.value:
        return NumberPart(above.value / below.value, end=below.end)
    # "Four quarters" and "two halves" are counts.
    if above.value < _DENOMINATORS.get(word, 0) and (above.value == 1) != word.endswith("s"):
        return NumberPart(above.value / _DENOMINATORS[word], end=above.end + 1)
    # "Thirds" and "twenty-fifths" are ordinals with an s.
    rest = tokens[above.end : above.end + 4]
    plural = above.value != 1
    singular = [replace(x, text=x.text.removesuffix("s")) if plural else x for x in rest]
    below = words.whole_at([*singular, Token("", "", "", "end")], 0)
    if not below or not below.ordinal or below.value < 3 or rest[below.end - 1].text.endswith("s") != plural:
        return None
    # "A third of it" is a fraction, and "a third time" is not.
    if article and _next_word(tokens, above.end + below.end) not in ("", "of"):
        return None
    return NumberPart(above.value / below.value, end=above.end + below.end)


def _run_together(
    tokens: Sequence[Token], start: int, whole: NumberPart, words: NumberWords
) -> Number | None:
    """A year, a time or a code: "nineteen ninety", "eight oh five", "nine one one"."""
    if tokens[start].kind != "word" or whole.ordinal or whole.value >= 100:
        return None
    figures = _figures(tokens, whole.end, words)
    # As in "ten ten-dollar bills".
    if figures and tokens[figures[-1].end].gap == "-" and tokens[whole.end].gap != "-":
        return None
    rest = "".join(str(each.value) for each in figures)
    pair = len(rest) == 2 and (len(figures) == 1 or rest[0] == "0")
    if not pair and not (len(figures) == len(rest) > 1 and whole.value < 10):
        return None
    end, time = figures[-1].end, (f"{whole.value}:{rest}",) if pair else ()
    return Number(Fraction(f"{whole.value}{rest}"), _as_written(tokens[start:end], words), end, time)
