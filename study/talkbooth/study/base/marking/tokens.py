"""Cutting a text into words, numbers in digits, and the symbols that are spoken."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

Words = tuple[str, ...]

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Chinese characters, which are written without spaces.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3007\u3040-\u30ff\u3400-\u9fff]")
# Soft hyphens and spaces of no width stand inside spelt numbers in some languages.
_ALIKE = str.maketrans("’ʼ⁄∕‐‑♯٫٬", "''//--#.,", "\u00ad\u200b\u200c\u200d\u2060\ufeff")
_PLAIN = r"(?:[1-9]\d{0,2}(?:[ ']\d{3})+(?!\d)|\d+|(?<![a-zA-Z\d.)])(?=\.\d))(?:[.,]\d+)*"
_POWER = r"(?:[eE]| ?[x×*] ?10\^|\^)[-−+]?\d+"
_DIGITS = rf"(?:\d{{1,3}} (?=\d+/\d))?{_PLAIN}(?:(?: ?/ ?{_PLAIN})+|(?::\d+)+|{_POWER})?"
_WORD = r"字|[a-zA-Z](?:\.[a-zA-Z])+\b|[a-zA-Z]+(?:'[a-zA-Z]+)*"
_TOKEN = re.compile(
    rf"(?P<digits>{_DIGITS})|(?P<word>{_WORD})|[$£€¥₹¢%&°+=×÷@√±≠≤≥]|[<>](?= ?[-−$£€.]?\d|= ?\d)|(?<=\w )[<>](?= \w)"
)


@dataclass(frozen=True)
class Token:
    """`text` is in lower case, and `gap` is the space and punctuation before it."""

    text: str
    written: str
    gap: str
    kind: Literal["word", "digits", "symbol", "end"]

    @property
    def follows_on(self) -> bool:
        """No punctuation parts it from the token before."""
        return self.gap == "-" or not self.gap.strip(" ")


def tokens_of(text: str) -> list[Token]:
    """The last is an empty one, which holds the closing punctuation."""
    # NFKC alone would make 102 of 10², and 11/2 of 1½.
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", r"^\g<0>", text)
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text)
    text = unicodedata.normalize("NFKC", text).translate(_ALIKE)
    text = re.sub(r"(?<=\d)( ?)\*(?=\1\d)", r"\1×", text)
    text = re.sub(r"\d", lambda found: str(unicodedata.digit(found[0])), text)
    shapes = text.translate({ord(each): _shape(each) for each in set(text) if not each.isascii()})
    tokens, end = [], 0
    for found in _TOKEN.finditer(shapes):
        written = text[found.start() : found.end()]
        kind: Literal["word", "digits", "symbol"] = (
            "word" if found["word"] else "digits" if found["digits"] else "symbol"
        )
        tokens.append(Token(written.casefold(), written, text[end : found.start()], kind))
        end = found.end()
    return [*tokens, Token("", "", text[end:], "end")]


def words_in(text: str) -> Words:
    return tuple(token.text.replace("'", "") for token in tokens_of(text)[:-1])


def _shape(character: str) -> str:
    """One stand-in for the letters of scripts with spaces, and another for those without."""
    if unicodedata.category(character)[0] not in "LMN":
        return character
    return "字" if _UNSPACED.match(character) else "z"
