"""Scoring a reply against the right answer."""

import functools
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import jiwer
from babel import UnknownLocaleError
from babel.numbers import NumberFormatError, parse_decimal
from unicode_rbnf import FormatPurpose, RbnfEngine

from talkbooth.study.benchmark.names import with_numbers_apart

# Part of each case's key. Raise it with any change that could move a score, so that old ones are made again.
VERSION = 1

# A model opens with words such as "I" or "The", which would favour the labels that begin like them.
LEAD_IN = "Answer: "

_ENGLISH = {"mr": "mister", "mrs": "missus", "dr": "doctor", "ok": "okay", "cannot": "can not"}
_ARTICLES = {"a", "an", "the"}
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Chinese characters, which are written without spaces.
_UNSPACED = re.compile("([\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff])")
_MOST_DIGITS = 12


@dataclass(frozen=True)
class Mark:
    """`score` runs from 0 to 1, and higher is better in every task."""

    score: float
    prediction: str | None = None
    f1: float | None = None
    word_errors: int | None = None
    words: int | None = None


def transcription(reply: str, reference: str, language: str) -> Mark:
    said, heard = words_of(reference, language), words_of(reply, language)
    found = jiwer.process_words(" ".join(said), " ".join(heard))
    errors = found.substitutions + found.deletions + found.insertions
    return Mark(max(0.0, 1 - errors / len(said)), " ".join(heard), word_errors=errors, words=len(said))


def classification(reply: str, reference: str, labels: Sequence[str]) -> Mark:
    prediction = label_in(reply, labels)
    return Mark(float(prediction == reference), prediction)


def label_in(reply: str, labels: Sequence[str]) -> str | None:
    """None if it names no label, or several. "Iced coffee" does not also name "coffee"."""
    named = [label for label in labels if label_key(label) == label_key(reply)]
    if not named:
        rest = f" {' '.join(_tokens(reply))} "
        for label in sorted(labels, key=len, reverse=True):
            if _tokens(label) and (phrase := f" {' '.join(_tokens(label))} ") in rest:
                named.append(label)
                rest = re.sub(f"(?<= ){re.escape(phrase.strip())}(?= )", "|", rest)
    return named[0] if len(named) == 1 else None


def answer(reply: str, reference: str, language: str) -> Mark:
    """A match is a reply that holds any of the answers between bars, since assistants speak in sentences."""

    def content(text: str) -> list[str]:
        words = words_of(text, language)
        return [word for word in words if language != "en" or word not in _ARTICLES] or words

    given = content(reply)
    rights = list(filter(None, map(content, reference.split("|"))))
    match = any(f" {' '.join(right)} " in f" {' '.join(given)} " for right in rights)
    f1 = max(2 * (Counter(right) & Counter(given)).total() / (len(right) + len(given)) for right in rights)
    return Mark(float(match), f1=f1)


def label_key(label: str) -> str:
    """Alike for spellings that differ in case, spacing or punctuation. A sign is kept, as in -1 or A+."""
    text = label.strip().rstrip(".!")
    return (
        "-" * text.startswith("-")
        + with_numbers_apart(text)
        + re.sub(r".*?([-+#]*)$", r"\1", text, count=1, flags=re.DOTALL)
    )


def grammar_for(labels: Sequence[str]) -> str:
    choices = " | ".join(json.dumps(label, ensure_ascii=False) for label in labels)
    return f"root ::= {json.dumps(LEAD_IN)} ({choices})"


def words_of(text: str, language: str) -> list[str]:
    """In lower case, without punctuation, and with numbers and English contractions spelt out."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    ordinal = r"(st\b|nd\b|rd\b|th\b)?" if language == "en" else "()"
    text = re.sub(rf"(\d+(?:[.,]\d+)*){ordinal}", lambda x: f" {_spelt(x[1], bool(x[2]), language)} ", text)
    if language != "en":
        return _tokens(text)
    text = jiwer.ExpandCommonEnglishContractions()(text.replace("%", " percent").replace("&", " and "))
    return " ".join(_ENGLISH.get(word, word) for word in _tokens(text)).split()


def _tokens(text: str) -> list[str]:
    # Soft hyphens stand inside spelt numbers in some languages.
    joined = unicodedata.normalize("NFKC", text).casefold().translate(dict.fromkeys(map(ord, "'’\u00ad")))
    letters = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in joined)
    return _UNSPACED.sub(r" \1 ", letters).split()


def _spelt(digits: str, ordinal: bool, language: str) -> str:
    engine = _speller(language)
    if engine is None or len(digits) > _MOST_DIGITS:
        return digits
    try:
        number = parse_decimal(digits, language, strict=True)
    except (NumberFormatError, UnknownLocaleError):
        parts = re.split("[.,]", digits)
        return " ".join(engine.format_number(int(part)).text for part in parts)
    purpose = FormatPurpose.ORDINAL if ordinal else FormatPurpose.CARDINAL
    return engine.format_number(int(number) if number == int(number) else number, purpose).text


@functools.cache
def _speller(language: str) -> RbnfEngine | None:
    return RbnfEngine.for_language(language) if language in RbnfEngine.get_supported_languages() else None
