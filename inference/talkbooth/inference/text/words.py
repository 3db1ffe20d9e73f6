"""What is known of each language: its words for signs, its months, and how it writes ordinals."""

import functools
import tomllib
from collections.abc import Mapping
from importlib.resources import files

from babel import Locale, UnknownLocaleError

# In these, "3." is "third".
DOTTED_ORDINALS = frozenset("bs cs da de et eu fi fo hr hu is lb lv nn no pl sk sl sr tr".split())  # noqa: SIM905


def language_of(voice_code: str) -> str:
    """Whisper's code for the language of a voice, such as en-us or zh_CN."""
    language = voice_code.replace("-", "_").split("_")[0].lower()
    return {"cmn": "zh", "nb": "no", "jv": "jw"}.get(language, language)


@functools.cache
def words_for_signs(language: str) -> Mapping[str, str]:
    text = files("talkbooth.resources").joinpath("signs.toml").read_text(encoding="utf-8")
    return dict(tomllib.loads(text).get(language, {}))


@functools.cache
def months(language: str, width: str = "wide") -> frozenset[str]:
    """In lower case, in each of their forms, and without a full stop. `width` can be "abbreviated"."""
    try:
        forms = Locale(language).months
    except UnknownLocaleError:
        return frozenset()
    names = (name for context in ("format", "stand-alone") for name in forms[context][width].values())
    return frozenset(name.casefold().rstrip(".") for name in names)


def is_month(word: str, language: str) -> bool:
    return word.casefold().strip("*_.,;:!?)") in months(language) | months(language, "abbreviated")
