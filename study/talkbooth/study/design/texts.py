"""The words on the participant's and the moderator's screens, which a study can replace one by one."""

import functools
import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files

from talkbooth.study.design.prompt import Prompt

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def english_source() -> str:
    return files("talkbooth.resources").joinpath("texts.toml").read_text(encoding="utf-8")


@functools.cache
def english() -> dict[str, str]:
    texts: dict[str, str] = tomllib.loads(english_source())["texts"]
    return texts


class Texts:
    def __init__(self, own: Mapping[str, Prompt]) -> None:
        self._own = own

    def __call__(self, key: str, **values: object) -> str:
        # Not str.format, which would trip on a stray brace in a translation.
        return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), self.prompt(key).text)

    def name(self, key: str) -> str:
        """A speaker's, which a translation may end with a colon."""
        return self(key).rstrip(" :\N{FULLWIDTH COLON}")

    def prompt(self, key: str) -> Prompt:
        return self._own.get(key) or Prompt(text=english()[key])
