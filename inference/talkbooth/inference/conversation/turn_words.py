"""What a transcript says about whose turn it is, by the lists of its own language and by its punctuation."""

import re
import tomllib
from importlib.resources import files

from talkbooth.inference.text.phrasing import UNSPACED

# How recognisers spell a hum in any language with Latin letters. With an h in its middle it agrees.
_HUM = re.compile(r"\b(?=[mh]*m)[mh]+(?: [mh]+)*\b")
_AGREEING = re.compile(r"m ?h")
_BREAKS_OFF = re.compile(r"(?:\.\.|[…,;:\-–—，、،])\W*\Z")
_QUESTION_MARK = re.compile("[?？؟]")


def plain(text: str) -> str:
    """Words in lower case, with one space between them and nothing else."""
    return " ".join(
        re.sub(r"[^\w']+", " ", UNSPACED.sub(r" \g<0> ", text.casefold().replace("’", "'"))).split()
    )


def has_question(text: str) -> bool:
    return bool(_QUESTION_MARK.search(text))


class TurnWords:
    def __init__(self, language: str) -> None:
        text = files("talkbooth.resources").joinpath("turn_words.toml").read_text(encoding="utf-8")
        lists: dict[str, str] = tomllib.loads(text).get(language, {})

        def any_of(*keys: str, then: str = "") -> re.Pattern[str]:
            phrases = {plain(phrase) for key in keys for phrase in lists.get(key, "").split(",")} - {""}
            choices = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True))) or "(?!)"
            return re.compile(rf"(?<!\S)(?:{choices})(?!\S){then}")

        self.listed = bool(lists)
        self.expected = lists.get("expected", "")
        self._passive = any_of("backchannels", "fillers")
        self._backchannel = any_of("backchannels")
        self._interruption = any_of("interruptions")
        self._unfinished = any_of("unfinished", "fillers", then=r"\Z")

    def interrupts(self, text: str) -> bool:
        return bool(self._interruption.search(plain(text)))

    def is_backchannel(self, text: str) -> bool:
        """It holds nothing but backchannels, fillers and hums."""
        return not self._passive.sub("", _HUM.sub("", plain(text))).strip() and not self.interrupts(text)

    def is_filler(self, text: str) -> bool:
        """It holds nothing that could answer a question."""
        agrees = self._backchannel.search(plain(text)) or _AGREEING.search(plain(text))
        return self.is_backchannel(text) and not agrees

    def finishes(self, text: str) -> bool | None:
        """Whether the sentence is finished. None if only its sound can tell."""
        words = plain(text)
        if self.is_backchannel(text):
            return not self.is_filler(text)
        if _BREAKS_OFF.search(text) or self._unfinished.search(words) or _HUM.fullmatch(words.split()[-1]):
            return False
        # Whisper puts a full stop after most things, so that proves nothing.
        return True if self._interruption.fullmatch(words) else None
