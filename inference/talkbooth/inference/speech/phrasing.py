"""Groups words into phrases that can be spoken on their own.

The breaks depend on the words alone and never on timing, so a slow system is phrased like a fast one.
"""

import re

_SENTENCE_END = re.compile(r"[.!?…。！？।؟][\"'”’)»]*$")
_CLAUSE_END = re.compile(r"[,;:—，、；：،][\"'”’)»]*$")
_ABBREVIATION = re.compile(r"\W*(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|vs|approx|[A-Z]|(?:[^\W\d]\.)+[^\W\d])\.")
# Scripts written without spaces, in which a word is about two characters.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")

# English words before which a speaker can draw breath.
_CONJUNCTIONS = frozenset(
    {"although", "and", "because", "but", "if", "or", "since", "unless", "when", "where", "which", "while"}
)
_PREPOSITIONS = frozenset({"about", "by", "for", "from", "in", "including", "that", "with", "without"})

# The least number of words before a break at a comma, a conjunction, a preposition, and anywhere.
# The first phrases are short so that speech starts early. Later ones are mostly whole sentences.
_OPENING = (3, 7, 11, 24)
_LATER = (10, 18, 24, 40)
_OPENING_WORDS = 16


def count_words(text: str) -> int:
    unspaced = len(_UNSPACED.findall(text))
    spaced = sum(any(c.isalnum() for c in word) for word in _UNSPACED.sub(" ", text).split())
    return spaced + (unspaced + 1) // 2


def ends_sentence(text: str) -> bool:
    last = "".join(text.split()[-1:])
    return bool(_SENTENCE_END.search(last)) and not _ABBREVIATION.fullmatch(last)


class Phraser:
    """The phrases, joined as they are, give back the words that went in."""

    def __init__(self) -> None:
        self._text = ""
        self._count = 0
        self.words_out = 0

    def feed(self, word: str) -> list[str]:
        comma, conjunction, preposition, anywhere = _OPENING if self.words_out < _OPENING_WORDS else _LATER
        bare = word.strip()
        phrases = []
        if bare[:1].isalnum() and (
            self._count >= anywhere
            or (self._count >= conjunction and bare in _CONJUNCTIONS)
            or (self._count >= preposition and bare in _PREPOSITIONS)
        ):
            phrases += self.finish()
        self._text += word
        self._count += count_words(word)
        if self._count and (ends_sentence(self._text) or (self._count >= comma and _CLAUSE_END.search(word))):
            phrases += self.finish()
        return phrases

    def finish(self) -> list[str]:
        text, self._text = self._text, ""
        self.words_out += self._count
        self._count = 0
        return [text] if text else []
