"""A text as the terms that marking compares. A number is one term, however many words it takes."""

import contextlib
import functools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from babel import UnknownLocaleError
from babel.numbers import get_currency_name
from babel.units import format_unit

from talkbooth.inference.text.latex import without_latex
from talkbooth.inference.text.spoken.quantities import MONEY, unit_names
from talkbooth.study.base.marking.digits import with_lists_apart
from talkbooth.study.base.marking.number_words import number_words
from talkbooth.study.base.marking.numbers import Number, number_at
from talkbooth.study.base.marking.readings import Readings, either, in_turn
from talkbooth.study.base.marking.tokens import Token, Words, tokens_of, words_in

_ENGLISH = {
    **{"mr": ["mister"], "mrs": ["missus"], "dr": ["doctor", "drive"], "ok": ["okay"], "cannot": ["can not"]},
    **{"st": ["saint", "street"], "prof": ["professor"], "vs": ["versus"]},
    **{
        "won't": ["will not", "wont"],
        "can't": ["can not", "cant"],
        "shan't": ["shall not"],
        "let's": ["let us", "lets"],
    },
    **{"%": ["percent", "per cent"], "&": ["and"], "¢": ["cents"]},
}
_ENDINGS = {
    "n't": ["not"],
    "'re": ["are"],
    "'ve": ["have"],
    "'ll": ["will"],
    "'m": ["am"],
    "'d": ["would", "had"],
    "'s": ["is", "has"],
}
_PRONOUNS = {"it", "he", "she", "that", "there", "here", "what", "who", "where", "when", "why", "how"}
# A transcript may leave these unsaid.
_SYMBOLS = {
    "°": ["degrees", "degree"],
    "+": ["plus"],
    "=": ["equals", "is"],
    "×": ["times", "by", "x"],
    "@": ["at"],
    "÷": ["divided by", "divided", "over"],
    "√": ["square root of", "root"],
    "<": ["less than", "less", "fewer", "under", "below"],
    ">": ["more than", "more", "greater", "over", "above"],
    "≤": ["at most", "most"],
    "≥": ["at least", "least"],
}
# An answer is right without any other symbol, and without a plus that adds to nothing.
_OPERATORS = "+×÷√±≠<>≤≥"
_TEMPERATURES = {"c": "celsius", "f": "fahrenheit"}
# What makes another name of a letter: a note, a grade, a blood group or a language.
_SIGNS = {
    "++": ["plus plus"],
    "+": ["plus", "positive"],
    "-": ["minus", "negative"],
    "#": ["sharp"],
    "♭": ["flat"],
}
_SIGN_WORDS = {word for words in _SIGNS.values() for word in words} | {"major", "minor"}
# Letters that are words too, and what follows them only when they are letters.
_ONE_LETTER_WORDS = {"en": "ai", "es": "aeoy", "pt": "aeo", "it": "aeio", "fr": "ay", "ca": "aio", "hu": "as"}
_AFTER_A_LETTER = (
    "is and or nor because since as but if so with for in of to es é è est és y e et o ou porque parce perché"
)
_AFTER_LETTER_A = (
    "was would should could must might has does seems looks sounds appears fits matches describes best then "
    "which it the here"
)


@dataclass(frozen=True)
class Term:
    """Two terms mean the same if they share a key. `readings` are the ways to say it, the usual one first.

    An `optional` one is an article or a symbol, which an answer does not need. A `bound` one names nothing
    by itself, as the article "a" is no option A and the 2 of H2O is no number 2.
    """

    keys: tuple[str, ...]
    readings: Readings
    kind: Literal["word", "number", "digits", "currency", "operator"] = "word"
    optional: bool = False
    bound: bool = False
    follows_on: bool = True

    @property
    def is_number(self) -> bool:
        return self.kind in ("number", "digits")


@functools.lru_cache(maxsize=1024)
def terms_of(text: str, language: str) -> tuple[Term, ...]:
    text = with_lists_apart(without_latex(text), language)
    if language == "en":
        # English writes a foreign name with its accents or without.
        text = re.sub("(?<=[a-zA-Z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", text))
    tokens, words = tokens_of(text), number_words(language)
    terms: list[Term] = []
    place = 0
    while tokens[place].kind != "end":
        after_number = bool(terms) and (terms[-1].is_number or terms[-1].kind == "currency")
        if number := number_at(tokens, place, words, after_number=after_number):
            found, end = _of_number(tokens, place, number, language, after_number), number.end
        else:
            found, end = (
                (after_number and language == "en" and _unit(tokens, place))
                or _signed_letter(tokens, place, language)
                or _of_word(tokens, place, language)
            )
        terms += [replace(found[0], follows_on=tokens[place].follows_on), *found[1:]]
        place = end
    return tuple(terms)


def _of_number(
    tokens: Sequence[Token], place: int, number: Number, language: str, after_number: bool
) -> list[Term]:
    first, readings = tokens[place], number.readings
    in_digits = any(token.kind == "digits" for token in tokens[place : number.end])
    if after_number and language == "en" and first.gap.strip() in ("-", "–", "−"):
        readings = in_turn(either("", "to", "minus"), readings)
    in_name = place > 0 and first.gap in ("", "^") and re.search("[a-z]$", tokens[place - 1].text) is not None
    in_name |= tokens[place - 1].text in ("√", "±") or tokens[number.end].text == "π"
    # So that a word which is taken for a number in one place and not in another still finds itself.
    by_word = number.end == place + 1 and (not in_digits or (language != "en" and first.text.isdigit()))
    literal = ("".join(readings[0]),) if by_word else ()
    terms = [Term((*number.keys, *literal), readings, "digits" if in_digits else "number", bound=in_name)]
    if number.currency:
        names = _currency_names(number.currency, language)
        unsaid = [()] if language == "en" else [(), *names]
        terms.append(Term(tuple(map(" ".join, names)), unsaid, "currency", optional=in_digits))
    return terms


def _unit(tokens: Sequence[Token], place: int) -> tuple[list[Term], int] | None:
    """The symbol of a unit after a number, which is said and matched as its name."""
    token = tokens[place]
    names = unit_names(token.written) if token.kind == "word" and token.follows_on else ()
    said = [token.text, *names, *(re.sub("(met|lit)er", r"\1re", name) for name in names)]
    return ([Term(tuple(said), either(*said))], place + 1) if names else None


def _signed_letter(tokens: Sequence[Token], place: int, language: str) -> tuple[list[Term], int] | None:
    """C#, C++ or O-, also as "C sharp". The signs of "a+b" and "X-ray" belong to no letter."""
    letter, after = tokens[place], tokens[place + 1 : place + 4]
    if letter.kind != "word" or not re.fullmatch("[a-z]{1,2}", letter.text):
        return None
    written = re.match(r"\+\+|[#♭]|[-+−–](?![-\w])", "".join(x.gap + x.text for x in after))
    if written and (letter.written[0].isupper() or len(letter.text) == 1):
        sign = re.sub("[−–]", "-", written[0])
        readings = in_turn([(letter.text,)], either(*_SIGNS[sign], "") if language == "en" else [()])
        return [Term((letter.text + sign,), readings)], place + 1 + sign.count("+")
    if language == "en" and re.fullmatch("[a-go]|ab", letter.text) and not _is_word(tokens, place, language):
        for sign, said in ((sign, tuple(x.split())) for sign, each in _SIGNS.items() for x in each):
            if tuple(x.text for x in after[: len(said)] if x.follows_on) == said:
                return [Term((letter.text + sign,), [(letter.text, *said)])], place + 1 + len(said)
    return None


def _is_word(tokens: Sequence[Token], place: int, language: str) -> bool:
    """Whether a lone letter is a word such as "a" or "I", by its case and by what follows it."""
    letter, after = tokens[place], tokens[place + 1]
    if len(letter.text) > 1 or letter.text not in _ONE_LETTER_WORDS.get(language, ""):
        return False
    if after.kind == "end" or not re.fullmatch(r" +[\"“‘'*_]*", after.gap):
        return False
    beyond = tokens[place + 2]
    following = "" if beyond.gap == "-" else after.text
    if following in _AFTER_A_LETTER.split():
        return False
    if (language, letter.text) == ("en", "i"):
        return True
    closes = not beyond.follows_on or beyond.kind == "end"
    if following in _AFTER_LETTER_A.split() or (following in _SIGN_WORDS and closes):
        return False
    opens = place == 0 or bool(letter.gap.strip(" ,"))
    return letter.written.islower() or opens or (after.written.isupper() and len(after.text) > 1)


def _of_word(tokens: Sequence[Token], place: int, language: str) -> tuple[list[Term], int]:
    token, after, end = tokens[place], tokens[place + 1], place + 1
    text, english = token.text, language == "en"
    if english and (text, after.text) == ("per", "cent"):
        return [Term(("percent",), either("per cent", "percent"))], end + 1
    if english and (text in _ENGLISH or text.endswith(tuple(_ENDINGS))):
        return _expanded(text), end
    if token.kind == "symbol":
        needed = text in _OPERATORS and (text != "+" or (place > 0 and after.kind != "end"))
        return [_of_symbol(text, language, optional=not needed)], end
    if "'" in text and not english:
        # The article of "l'eau" or the ending of "Ankara'da" is part of one spoken word.
        first, *rest = text.split("'")
        return [
            Term((first,), [("".join((first, *rest)),)], bound=True),
            *(Term((x,), [()]) for x in rest),
        ], end
    joined = re.sub("[.']", "", text)
    readings = [tuple(text.split(".")), (joined,)] if "." in text else [(joined,)]
    if english and place and tokens[place - 1].text == "°" and text in _TEMPERATURES:
        return [Term((text, _TEMPERATURES[text]), either(text, _TEMPERATURES[text]))], end
    for symbol, (_, *names) in MONEY.items() if english else ():
        if text in names[:2]:
            return [Term(tuple(map(" ".join, _currency_names(symbol, language))), readings, "currency")], end
    is_word = _is_word(tokens, place, language)
    # As in "X-ray", "B12" and "CO2".
    attached = (after.gap == "-" and len(after.text) > 1) or (after.kind == "digits" and not after.gap)
    in_name = (len(text) == 1 or (len(text) == 2 and not after.gap)) and text.isascii() and attached
    optional = english and (text in ("an", "the", "o'clock", "than") or (text == "a" and is_word))
    return [Term((joined,), readings, optional=optional, bound=is_word or in_name)], end


def _expanded(word: str) -> list[Term]:
    """An abbreviation, or a word with a contraction for its ending. The first term holds all that is said."""
    if word in _ENGLISH:
        readings = either(*_ENGLISH[word])
        keys = readings[0]
    else:
        ending = next(each for each in _ENDINGS if word.endswith(each))
        stem = (
            _expanded(rest)[0].readings[0]
            if (rest := word.removesuffix(ending)).endswith(tuple(_ENDINGS))
            else (rest.replace("'", ""),)
        )
        readings = in_turn([stem], either(*_ENDINGS[ending]))
        keys, joined = readings[0], (word.replace("'", ""),)
        if ending == "'s" and rest not in _PRONOUNS:
            readings.insert(0, joined)
        elif ending not in ("'re", "'ll", "'d"):
            # Without its apostrophe, "we'll" is another word, and "don't" is not.
            readings.append(joined)
    return [Term(keys[:1], readings, bound=keys[0] == "i"), *(Term((key,), [()]) for key in keys[1:])]


def _of_symbol(symbol: str, language: str, *, optional: bool) -> Term:
    names = either(*_SYMBOLS.get(symbol, [])) if language == "en" else []
    if symbol in MONEY:
        names = _currency_names(symbol, language)
    elif symbol == "%":
        with contextlib.suppress(UnknownLocaleError):
            names = [words_in(re.sub(r"[\d%]", "", format_unit(5, "percent", "long", locale=language)))]
    keys = (*map(" ".join, names), symbol)
    return Term(keys, [(), *names], "word" if optional else "operator", optional=optional)


@functools.cache
def _currency_names(symbol: str, language: str) -> list[Words]:
    """CLDR names the country too, as in "US-Dollar", so each word counts."""
    code, *names = MONEY[symbol][:3]
    if language != "en":
        with contextlib.suppress(UnknownLocaleError):
            full = [words_in(get_currency_name(code, count, language)) for count in (5, 2, 1)]
            return list(dict.fromkeys([*full, *((word,) for each in full for word in each if len(word) > 2)]))
    return either(*names)
