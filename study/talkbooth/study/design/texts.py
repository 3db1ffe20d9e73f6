"""The words on the participant's and the moderator's screens, which a study can replace one by one."""

import re
from collections.abc import Mapping
from typing import Self

from talkbooth.study.design.languages import language, moderator_texts
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.settings import Settings

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def usual_texts(code: str = "en") -> dict[str, str]:
    """The participant's in this language, and the moderator's."""
    return language(code).texts | moderator_texts()


class Texts:
    def __init__(self, own: Mapping[str, Prompt], code: str = "en", *, of_voices: bool = False) -> None:
        self.code = code
        self._own = own
        self._usual = usual_texts(code)
        self._prefix = "voice_" if of_voices else ""

    @classmethod
    def of(cls, settings: Settings | None) -> Self:
        return (
            cls(settings.texts, settings.language, of_voices=settings.compares_voices)
            if settings
            else cls({})
        )

    def __call__(self, key: str, **values: object) -> str:
        # Not str.format, which would trip on a stray brace in a translation.
        return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), self.prompt(key).text)

    def name(self, key: str) -> str:
        """A speaker's, which a translation may end with a colon."""
        return self(key).rstrip(" :\N{FULLWIDTH COLON}")

    def prompt(self, key: str) -> Prompt:
        special = self._prefix + key
        own = self._own.get(special) or self._own.get(key)
        return own or Prompt(text=self._usual.get(special) or self._usual[key])
