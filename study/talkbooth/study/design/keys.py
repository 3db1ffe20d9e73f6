"""What the tables of study.toml share."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BeforeValidator, Discriminator, Field

from talkbooth.study.design.prompt import Prompt

Words = Annotated[Prompt, BeforeValidator(lambda value: {"text": value} if isinstance(value, str) else value)]


def unrecorded(default: object, description: str = "", **limits: Any) -> Any:
    """A key that is left out of the record until it is set, so that earlier releases can read the settings."""
    return Field(default, description=description, exclude_if=lambda value: value == default, **limits)


def by_kind(default: str) -> Discriminator:
    def kind_of(value: Any) -> str:
        return str(value.get("kind", default) if isinstance(value, dict) else getattr(value, "kind", default))

    return Discriminator(kind_of)


def refuse_repeats(names: Iterable[str], what: str) -> None:
    for name, times in Counter(name.casefold() for name in names).items():
        if times > 1:
            raise ValueError(f"{what} {name!r} is used more than once")
