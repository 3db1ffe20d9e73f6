"""What a voice is given to say, so that "$5.50" sounds the same as "five dollars and fifty cents".

eSpeak reads plain numbers well, so they stay digits. It leaves out signs, and reads money, ranges, fractions
and times mark by mark. The libraries that expand such forms guess, and a wrong guess changes the reply:
spokenform says "two inches ten" for "2 in 10", and wetext "seven to two" for "7 - 2". So a rule here applies
only where the reading is clear, and anything else stays as written.
"""

import re

from talkbooth.inference.text.latex import without_latex
from talkbooth.inference.text.spoken import dates, quantities, signs
from talkbooth.inference.text.words import words_for_signs

_ADDRESS = re.compile(r"((?:https?://|www\.)\S+|[\w.+-]+@[\w-]+\.[\w.]+)")


def spoken_form(text: str, language: str) -> str:
    """A language other than English gets the words of `signs.toml`, and never an English one."""
    parts = _ADDRESS.split(without_latex(text))
    parts[::2] = [_english(part) if language == "en" else _other(part, language) for part in parts[::2]]
    return re.sub(r" (?=[,.](?:\s|\Z))", "", " ".join("".join(parts).split()))


def _english(text: str) -> str:
    text = dates.calendar(quantities.codes(signs.tidy(text)))
    text = dates.clock(dates.years(signs.dashes(dates.abbreviations(text), "en")))
    text = quantities.fractions(quantities.units(quantities.money(text)))
    return signs.in_words(signs.english_only(text), "en")


def _other(text: str, language: str) -> str:
    if not words_for_signs(language):
        return text
    # eSpeak has a word for m² in some languages, and the table has none.
    text = "".join(
        part if odd % 2 else signs.tidy(part) for odd, part in enumerate(re.split(r"(m[²³])", text))
    )
    text = signs.dashes(text, language)
    text = quantities.currency_last(dates.german(text) if language == "de" else text)
    return signs.in_words(text, language)
