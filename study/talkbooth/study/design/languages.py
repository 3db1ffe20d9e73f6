"""The languages that Talkbooth has words for, and putting a study into one of them."""

import functools
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from talkbooth.inference.systems.shared_settings import language_name
from talkbooth.inference.text.words import language_of
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.settings import Blinding, Responses
from talkbooth.study.design.toml_edits import set_value, value_at
from talkbooth.study.design.toml_text import Key

_FOLDER = files("talkbooth.resources").joinpath("languages")
_MODERATOR = "moderator"
_WHISPERS = (
    "af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr "
    "ht hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc "
    "pa pl ps pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo yue "
    "zh "
)
_SCALES = ("use", "degrees", "grades", "agreement")
# These name things, even where they read like a phrase.
_NAMES = {"id", "name", "title", "texts", "scales", "subscales", "reversed", "questionnaire"}


@dataclass(frozen=True)
class Language:
    voices: list[str]
    identity_questions: list[str]
    sentences: list[str]
    texts: dict[str, str]
    phrases: dict[str, str | list[str]]

    @property
    def all_phrases(self) -> list[str]:
        """In the order that every language has."""
        return [x for each in self.phrases.values() for x in ([each] if isinstance(each, str) else each)]


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(_FOLDER.joinpath(f"{name}.toml").read_text(encoding="utf-8"))


def shipped() -> list[str]:
    return sorted({each.name.removesuffix(".toml") for each in _FOLDER.iterdir()} - {_MODERATOR})


@functools.cache
def language(code: str) -> Language:
    """English stands in for one that is not shipped."""
    return Language(**_read(code if code in shipped() else "en"))


@functools.cache
def moderator_texts() -> dict[str, str]:
    texts: dict[str, str] = _read(_MODERATOR)["texts"]
    return texts


def spoken_languages() -> dict[str, str]:
    """Whisper's, by code, with their English names. Those that have texts come first."""
    return {
        x: language_name(x)
        for x in sorted(_WHISPERS.split(), key=lambda x: (x not in shipped(), language_name(x)))
    }


def language_code(given: str) -> str:
    """From a code such as de or pt-BR, or an English name."""
    wanted = language_of(given.strip()).casefold()
    for code, name in spoken_languages().items():
        if wanted in (code, name.casefold()):
            return code
    raise StudyError(
        f"There is no language {given!r}. Give Whisper's code for it. "
        f"These have texts: {', '.join(shipped())}."
    )


def runs_right_to_left(code: str) -> bool:
    from babel import Locale, localedata

    return localedata.exists(code) and Locale(code).text_direction == "rtl"


def is_a_scale(choices: Sequence[str]) -> bool:
    """Whether both ends are points of a scale that is shipped, such as “Never” and “Daily”."""
    groups = (language(code).phrases[name] for code in shipped() for name in _SCALES)
    points = {each.casefold() for group in groups for each in group}
    return len(choices) > 2 and {choices[0].casefold(), choices[-1].casefold()} <= points


def in_language(source: str, code: str) -> str:
    """The text of study.toml with this language, and with its phrases and voices for those of any other.

    What the investigator wrote themselves stays as it is.
    """
    document, wanted = tomllib.loads(source), language(code)
    others = [language(each) for each in shipped()]
    # A word that two languages share is read as that of the study's own.
    others.append(language(str(document.get("language", "en"))))
    swaps = {
        theirs: ours
        for other in others
        for theirs, ours in zip(
            [*other.all_phrases, *other.voices], [*wanted.all_phrases, *wanted.voices], strict=True
        )
    }

    def swapped(value: Any) -> Any:
        if isinstance(value, dict):
            return {swapped(key): swapped(each) for key, each in value.items()}
        return list(map(swapped, value)) if isinstance(value, list) else swaps.get(value, value)

    text = set_value(source, ("language",), code)
    for key, value in values_in(document):
        if swapped(value) != value:
            text = set_value(text, key, swapped(value))
    if value_at(document, ("responses", "prompt")) is None and code != "en":
        text = set_value(text, ("responses", "prompt"), swapped(Responses().prompt))

    key, usual = ("blinding", "identity_questions"), list(Blinding().identity_questions)
    theirs = {each for other in others for each in other.identity_questions}
    asked = [
        *(each for each in value_at(document, key) or usual if each not in theirs),
        *wanted.identity_questions,
    ]
    return set_value(text, key, None if asked == usual else asked)


def values_in(table: Mapping[str, Any], at: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Each key that can hold a phrase, with its value."""
    for name, value in table.items():
        key = (*at, name)
        if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            for place, each in enumerate(value):
                yield from values_in(each, (*key, place))
        elif name in _NAMES:
            continue
        elif isinstance(value, dict) and name != "quota":
            yield from values_in(value, key)
        else:
            yield key, value
