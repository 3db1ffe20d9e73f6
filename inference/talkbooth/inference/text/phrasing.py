"""Groups words into phrases that can be spoken on their own.

The breaks depend on the words alone and never on timing, so a slow system is phrased like a fast one.
"""

import re

from talkbooth.inference.text.words import DOTTED_ORDINALS, is_month, months

_CLOSING = r"[\"'”“’)»\]」）]*"
_FINAL_MARK = re.compile(rf"[.!?…。！？।؟]\s?{_CLOSING}$")
_CLAUSE_END = re.compile(rf"[,;:—，、；：،]{_CLOSING}$")
# Scripts written without spaces, in which a word is about two characters.
UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")

# Abbreviations, by what must follow for the full stop to end a sentence too. After these, nothing will do.
_LEADS_ON = re.compile(
    r"Mr|Mrs|Ms|Mx|Prof|Mt|Ft|Rev|Pres|Gen|Gov|Sen|Capt|Lt|Sgt|Col|vs|[Aa]pprox|cf|[Ee]\.g|[Ii]\.e|incl|viz"
    r"|bzw|ca|vgl|ggf|evtl|inkl|sog|[zZ]\.B|d\.h|Hr|Mme|Mlle|Sra|Srta|Dra|Dott|Sig|np|tzw|т\.е"
)
# A word that commonly opens a sentence, since a name may follow these.
_BEFORE_A_NAME = re.compile(r"Dr|St|Jr|Sr|[^\W\d]|(?:[^\W\d]{1,2}\.)+[^\W\d]")
_OPENERS = re.compile(
    r"The|This|That|These|Those|There|Then|They|It|Its|He|She|We|You|Your|I|If|In|On|For|But|And|So|However"
    r"|Der|Die|Das|Es|Er|Sie|Ich|Wir|Dann|Danach"
)
# Anything but a number.
_BEFORE_A_NUMBER = re.compile(
    r"nos?|nr|núm|figs?|abb|vols?|pp?|pg|ch|chap|kap|art|abs|sec|sect|eq|tab|ex|ext|op|apt|ste|rte|tel|est|ed"
    r"|ver|ref|para|max|min|sept|mon|tues?|wed|thu|thurs|fri|стр|рис",
    re.IGNORECASE,
)
# A capital letter. A word with no vowel is one of these too.
_SHORTENED = re.compile(
    r"etc|[ap]\.m|inc|co|corp|ave|dept|oz|sq|fl|mi|gal|al|misc|usw|env|ecc|[bcdfghjklmnpqrstvwxz]{2,4}",
    re.IGNORECASE,
)
# German writes nouns with a capital, so the word before the number shows that it is an ordinal.
_BEFORE_AN_ORDINAL = re.compile(
    r"am|im|vom|zum|zur|beim|ins|ans|de[rmns]|die|das|(?:jed|ihr|unser|[msd]?ein)(?:e[rmns]?)?|als",
    re.IGNORECASE,
)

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
# How many words later such a break may come, so as not to part a number from its sign or its unit.
_EXPRESSION_WORDS = 12


def count_words(text: str) -> int:
    unspaced = len(UNSPACED.findall(text))
    spaced = sum(any(c.isalnum() for c in word) for word in UNSPACED.sub(" ", text).split())
    return spaced + (unspaced + 1) // 2


def has_final_mark(text: str) -> bool:
    return bool(_FINAL_MARK.search(text[-12:]))


def ends_sentence(text: str, following: str | None = None, language: str = "en") -> bool:
    """Without the `following` word, it is false wherever that word would have to decide."""
    if not has_final_mark(text):
        return False
    *_, earlier, last = ["", "", *text[-80:].split()]
    ahead = (following or "").strip().lstrip("\"'“‘(¿¡«„")
    goes_on = following is None or ahead.islower()
    if not last.endswith(".") or last.endswith(".."):
        # "Stop!" she said.
        return not (goes_on and last[-1] in "\"'”“’)».…")
    word = re.sub(r"\A\W+", "", last[:-1])
    if language in DOTTED_ORDINALS and re.search(r"(?<![\d,])\d{1,3}\Z", word):
        ordinal = not earlier or has_final_mark(earlier) or _BEFORE_AN_ORDINAL.fullmatch(earlier)
        if goes_on or ahead[:1].isdigit() or is_month(ahead, language):
            return False
        return not ordinal or bool(_OPENERS.fullmatch(ahead))
    if _LEADS_ON.fullmatch(word):
        return False
    if _SHORTENED.fullmatch(word) and word not in ("Dr", "St", "Jr", "Sr") and not word.isupper():
        return not (goes_on or ahead[:1].isdigit())
    if word.lower() == "no" and (not earlier or has_final_mark(earlier) or _answers(earlier, word)):
        return True
    # As in "Hwy. 101". A sentence that runs on does less harm than one that is cut.
    short = len(word) == 3 and word.isalpha() and word.istitle() and earlier and not has_final_mark(earlier)
    if short or _BEFORE_A_NUMBER.fullmatch(word) or word.casefold() in _short_months(language):
        return not (goes_on or re.match(r"#?\d|[IVX]{2,}\b|[A-Z]\d", ahead))
    if _BEFORE_A_NAME.fullmatch(word) and not (word.islower() and len(word) == 1 and language == "en"):
        return bool(_OPENERS.fullmatch(ahead.rstrip(",")))
    # An abbreviation that no list has. A reply all in lower case tells nothing by its case.
    return following is None or not (ahead.islower() and ahead.isascii() and text != text.lower())


def _answers(earlier: str, word: str) -> bool:
    """Whether "no." is the opposite of yes here, and not "number"."""
    return earlier[-1] in ",:" or (word == "no" and earlier in ("is", "was", "or", "say", "says", "said"))


def _short_months(language: str) -> frozenset[str]:
    return months(language, "abbreviated") - months(language)


class Phraser:
    """The phrases, joined as they are, give back the words that went in."""

    def __init__(self, language: str = "en") -> None:
        self._language = language
        self._text = ""
        self._recent = ""
        self._count = 0
        self.words_out = 0

    @property
    def waiting(self) -> str:
        """The words that are in no phrase yet."""
        return self._text

    def is_full(self, limit: int, grace: int, word: str) -> bool:
        """Whether `word` would open a sentence past the limit, or a phrase `grace` words past it."""
        if self.words_out >= limit + grace or self.words_out + self._count < limit:
            return self.words_out >= limit + grace
        # A sign that opens the next sentence, such as a dash, may have come in already.
        return ends_sentence(re.sub(r"(?: [^\w\s.!?…»]+)+\Z", "", self._recent), word, self._language)

    def feed(self, word: str) -> list[str]:
        comma, conjunction, preposition, anywhere = _OPENING if self.words_out < _OPENING_WORDS else _LATER
        bare = word.strip()
        # Next to a number or a sign, a break would change how it is read.
        plain = re.search(r"[^\W\d_]{2}\Z", self._text) and bare[:2].isalpha()
        breathes = (
            self._count >= anywhere + (0 if plain else _EXPRESSION_WORDS)
            or (self._count >= conjunction and bare in _CONJUNCTIONS)
            or (self._count >= preposition and bare in _PREPOSITIONS)
        )
        phrases = []
        if (
            self._count
            and (
                (bare[:1].isalnum() and breathes)
                # Or a reply in which every word opens with a sign would never reach the word limit.
                or (word[:1].isspace() and self._count >= 2 * (anywhere + _EXPRESSION_WORDS))
                or (word[:1].isspace() and ends_sentence(self._recent, word, self._language))
            )
        ):
            phrases += self.finish()
        self._text += word
        self._recent = (self._recent + word)[-200:]
        self._count += count_words(word)
        if self._count and (
            ends_sentence(self._recent, None, self._language)
            or (self._count >= comma and _CLAUSE_END.search(word) and bare != ":")
        ):
            phrases += self.finish()
        return phrases

    def finish(self) -> list[str]:
        text, self._text = self._text, ""
        self.words_out += self._count
        self._count = 0
        return [text] if text else []
