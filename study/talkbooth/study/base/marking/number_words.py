"""A language's words for whole numbers, both ways. They are spelt by CLDR's rules, and learnt from those spellings."""

import contextlib
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction

from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from talkbooth.study.base.marking import digits
from talkbooth.study.base.marking.tokens import Token, Words, tokens_of, words_in

LARGEST = 10**15
_SCALES = (100, 1000, 10**4, 10**5, 10**6, 10**7, 10**8, 10**9, 10**12)
# What people say and the rules do not spell.
_OTHER_WORDS = {
    "en": {"nought": 0, "naught": 0},
    "zh": {"两": 2, "零": 0, **{f"一十{x}": 10 + n for n, x in enumerate(["", *"一二三四五六七八九"])}},
}
_OTHER_JOINTS = {"en": "and", "de": "und", "nl": "en"}
_OTHER_POINTS = {"ja": "点", "es": "punto", "pt": "ponto"}


@dataclass(frozen=True)
class NumberPart:
    """A number, or a part of one. Any part less than its `unit` can follow: 100 for "two hundred", 0 for "two"."""

    value: Fraction
    unit: int = 0
    multiplies: bool = False
    ordinal: bool = False
    # It begins with a word such as "and", so it can only follow another part.
    joins: bool = False
    # The place of the token after it.
    end: int = 0


class NumberWords:
    def __init__(self, language: str) -> None:
        self.language = language
        known = language in RbnfEngine.get_supported_languages()
        self._engine = RbnfEngine.for_language(language) if known else None
        self._parts: dict[str, NumberPart] = {}
        self._beginnings: set[str] = set()
        self._spelt: dict[tuple[int, bool], list[Words]] = {}
        self.minus: Words = ("-",)
        self.point: Words = (".",)
        if self._engine:
            self._learn(self._engine)
        self.points = {self.point, words_in(_OTHER_POINTS.get(language, ""))} - {()}

    def spellings(self, number: int, *, ordinal: bool = False) -> list[Words]:
        """The usual one, then those of other genders and cases. Its digits, where there are no rules for it."""
        if (number, ordinal) not in self._spelt:
            texts = []
            if self._engine and number < LARGEST:
                with contextlib.suppress(RbnfError, ValueError):
                    purpose = FormatPurpose.ORDINAL if ordinal else FormatPurpose.CARDINAL
                    found = self._engine.format_number(number, purpose)
                    texts = [found.text, *found.text_by_ruleset.values()]
            spelt = dict.fromkeys(filter(None, map(words_in, dict.fromkeys(texts))))
            self._spelt[number, ordinal] = list(spelt) or [(str(number),)]
        return self._spelt[number, ordinal]

    def spelling(self, number: int) -> Words:
        return self.spellings(number)[0]

    def whole_at(self, tokens: Sequence[Token], start: int) -> NumberPart | None:
        """The longest number that begins here, in words or as in "2.5 million"."""
        parts: list[NumberPart] = []
        while not (parts and parts[-1].ordinal) and (part := self._next(tokens, start, parts)):
            kept = parts
            if part.multiplies and not part.joins:
                kept = [each for each in parts if each.value >= part.value]
                factor = sum(each.value for each in parts[len(kept) :]) if len(kept) < len(parts) else 1
                part = replace(part, value=factor * part.value)
            if kept and not 0 < part.value < kept[-1].unit:
                # In "one hundred and two hundred", the two begins another number.
                parts = kept
                break
            parts = [*kept, part]
        return replace(parts[-1], value=Fraction(sum(each.value for each in parts))) if parts else None

    def part_at(self, tokens: Sequence[Token], start: int, *, joining: bool = False) -> NumberPart | None:
        """The longest run of tokens that spells one part."""
        first = tokens[start]
        if first.kind == "digits":
            value = digits.value_of(first.text, self.language)
            return None if value is None else NumberPart(value, end=start + 1)
        text, found = "", None
        for place in range(start, len(tokens)):
            text += tokens[place].text.replace("'", "")
            if tokens[place].kind != "word" or text not in self._beginnings:
                break
            if place > start and not tokens[place].follows_on:
                break
            if (part := self._parts.get(text)) and (joining or not part.joins):
                found = replace(part, end=place + 1)
        return found or self._compound(first.text, start)

    def _next(self, tokens: Sequence[Token], start: int, parts: Sequence[NumberPart]) -> NumberPart | None:
        if not parts:
            return self.part_at(tokens, start)
        place, unit = parts[-1].end, parts[-1].unit
        after_comma = unit >= 1000 and tokens[place].gap == ", " and tokens[place].kind == "word"
        return (
            self.part_at(tokens, place, joining=unit >= 100)
            if tokens[place].follows_on or after_comma
            else None
        )

    def _compound(self, word: str, start: int) -> NumberPart | None:
        """Several parts in one word, as German writes them."""
        if (
            len(word) < 2
            or word in self._parts
            or (word[:2] not in self._beginnings and word[0] not in self._parts)
        ):
            return None
        letters = [*(Token(each, each, "", "word") for each in word[:200]), Token("", "", "", "end")]
        found = self.whole_at(letters, 0)
        if not found or found.end < len(word):
            return None
        return replace(found, multiplies=False, end=start + 1)

    def _add(self, text: str, part: NumberPart) -> None:
        if text:
            self._parts.setdefault(text, part)
            self._beginnings.update(text[:end] for end in range(1, len(text) + 1))

    def _joined(self, number: int) -> list[str]:
        return ["".join(words) for words in self.spellings(number)]

    def _learn(self, engine: RbnfEngine) -> None:
        for number in range(100):
            for text in self._joined(number):
                self._add(text, NumberPart(Fraction(number)))
        for text, number in _OTHER_WORDS.get(self.language, {}).items():
            self._add(text, NumberPart(Fraction(number)))
        joints = self._joints()
        for scale in _SCALES:
            if not self._reads(2 * scale):
                self._learn_scale(scale, joints)
        five = self.spelling(5)
        with contextlib.suppress(RbnfError, ValueError):
            self.minus = words_in(engine.format_number(-5).text)[: -len(five)] or self.minus
            said = words_in(engine.format_number(Decimal("5.5")).text)
            if said[: len(five)] == said[-len(five) :] == five:
                self.point = said[len(five) : -len(five)] or self.point
        if self.language == "en":
            self._add("dozen", NumberPart(Fraction(12), multiplies=True))
            for number in (*range(1, 100), 100, 1000, 10**6, 10**9):
                text = "".join(self.spellings(number, ordinal=True)[0])
                if number < 100:
                    self._add(text, NumberPart(Fraction(number), ordinal=True))
                else:
                    self._add(
                        text.removeprefix("one"), NumberPart(Fraction(number), number, True, ordinal=True)
                    )
        for text, part in list(self._parts.items()):
            for joint in joints:
                self._add(joint + text, replace(part, joins=True))

    def _joints(self) -> list[str]:
        """What stands between "two hundred" and "seven"."""
        joints = {_OTHER_JOINTS.get(self.language, "")}
        for round_number in (200, 2000):
            pattern = f"{self._any_of(round_number)}(.*?){self._any_of(7)}"
            joints |= {x[1] for text in self._joined(round_number + 7) if (x := re.fullmatch(pattern, text))}
        return sorted(joints - {""})

    def _any_of(self, number: int) -> str:
        return f"(?:{'|'.join(map(re.escape, sorted(self._joined(number), key=len, reverse=True)))})"

    def _learn_scale(self, scale: int, joints: Sequence[str]) -> None:
        """Its forms alone and before a further part, as in Spanish "cien", "ciento uno" and "quinientos"."""
        rest = re.compile(f"(?:{'|'.join(map(re.escape, joints))})?{self._any_of(7)}$")
        for factor in range(1, 10):
            before_more = [rest.sub("", x) for x in self._joined(factor * scale + 7) if rest.search(x)]
            for text in (*self._joined(factor * scale), *before_more):
                bare = re.sub(f"^{self._any_of(factor)}", "", text)
                if bare != text or factor == 1:
                    self._add(bare, NumberPart(Fraction(scale), scale, multiplies=True))
                if bare == text or scale == 100:
                    self._add(text, NumberPart(Fraction(factor * scale), scale))

    def _reads(self, number: int) -> bool:
        tokens = tokens_of(" ".join(self.spelling(number)))
        found = self.whole_at(tokens, 0)
        return found is not None and found.value == number and found.end == len(tokens) - 1


@functools.cache
def number_words(language: str) -> NumberWords:
    return NumberWords(language)
