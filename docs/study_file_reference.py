"""Writes docs/study-file.md from the models that read study.toml. Run it after changing a key."""

import datetime
import json
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from talkbooth.study.design.settings import Prompt, Settings
from talkbooth.study.design.study_file import kinds_of, models_in

PAGE = Path(__file__).with_name("study-file.md")
TYPES = {bool: "true or false", int: "whole number", float: "number", str: "text", datetime.date: "date"}

INTRODUCTION = """\
# The study file

<!-- Written by docs/study_file_reference.py. Change the models or that script, and run it. -->

A study is a folder with a `study.toml`. `talkbooth new STUDY --template arena` writes a commented one, and
`talkbooth check STUDY` validates it. An unknown key is an error. Paths are relative to the study's folder.
The smallest study is:

```toml
format = 1
title = "Two small models"

[questions]
whisper = "whisper-base"

[responses]
voice = "piper-ljspeech"

[[blocks]]
trials = 5

[[systems]]
name = "Small"
model = "smollm2-135m"

[[systems]]
name = "Larger"
model = "smollm2-360m"
```

A session runs in this order: consent, screening, sound check, instructions, the blocks, closing questions,
debrief. A key of type *prompt* takes a string, or a string with a recording for people who do not read:
`{ text = "Ask a question.", audio = "prompts/ask.wav" }`.

The file can hold 1 MB, 10,000 values and 200 blocks, nested at most 30 deep, and no number of more than 100 digits.
"""

JUDGES = """\
## `[[judges]]`

Models that [judge stored trials](judges.md) and do not compete. The keys are those of a `cascade`, `audio` or
`server` system, but `temperature` is 0 unless it is set, and `prompt` says what the judge should value.
"""

TOPICS = """\
## `[texts]`

Every text of the participant's and the moderator's screens has a name. `talkbooth texts` prints them all, to
paste here and translate. Words in `{braces}` are filled in, and a text that is left out stays in English.

Each is a *prompt*. Recordings are played for the consent choices, `sound_check`, `sound_check_heard`,
`sound_check_again`, the `ask` and `item` headings, `no_speech`, `failed`, `skipped`, `vote`, `vote_dialogue`,
`reason`, `break`, `recognition`, `finished`, `not_needed` and the reasons for a pause, except
`paused_speakers` and `paused_disk`.

## The schedule

Each participant who passes consent, screening and the quotas takes the lowest free slot. A slot's trials
depend only on the study and the slot's number. A dropout, an exclusion or a withdrawal frees the slot and the
place in a quota, so the next participant gets the same trials. Pilots, rehearsals and each
[field station](field-sites.md#several-stations) have slots of their own. Pilots and rehearsals are shuffled apart
from the real sessions, so reading their trials does not tell who answers a participant.

| What | How even, for one participant and after any number of slots |
|---|---|
| Pairs, and each pair's two orders | Equally often, to within one. With `one_pair`, pairs take participants in turn |
| A block's tasks or items | Equally often, to within one. None comes twice before all have come once |
| Systems rated alone | In each place, and after each other, equally often over the rows of a Williams square |
| A pair's blocks, positions, tasks and items | Each slot takes what the slots before it used least with that pair |

Practice and attention checks come on top of this. Skipped trials are not made up for.

## Freezing and amendments

The first real session or kit freezes the study with a fingerprint of this file, its recordings, its item sets and its
systems. `title`, `participants`, `[machine]`, comments, `[[benchmarks]]` and `[[judges]]` stay free, except for
whether any judge of live questions is on a server. After any other change no real session starts
until **Record an amendment**, or `talkbooth amend STUDY --reason "why"`, has recorded a numbered
amendment, with a copy of the whole file. An unfinished session resumes only under the protocol that it began with.

- **A renamed system stays one competitor**, under its latest name, even if two swap names. It is known by its weights,
  prompt and decoding, and among equals by its name and then its place. With a new name and another model, it is
  another system.
- **So do systems that an amendment changes alike**: `max_words`, the study's prompt, voice or Whisper, or the same new
  `temperature` in place of the same old one. A kind without that setting is no obstacle, but a system that keeps its
  own value is. Adding items, with rows for them in every table of recorded replies, is such a change.
- **Any other change to a system's weights, prompt or decoding** makes a new competitor, `name@fingerprint`. A version
  that comes back is known again.

The results name each amendment that their sessions span, and `talkbooth rank --by amendment` ranks them apart.
Pilot sessions freeze nothing and never count.
"""


def reference() -> str:
    parts = [INTRODUCTION, *_section("Before the first table", Settings)]
    for name, field in Settings.model_fields.items():
        heading = f"`[[{name}]]`" if typing.get_origin(field.annotation) is tuple else f"`[{name}]`"
        if name == "judges":
            parts.append(JUDGES)
            continue
        for model in _tables_in(field):
            parts += _section(
                heading + "".join(f' with `kind = "{kind}"`' for kind in kinds_of(model)), model
            )
    return "\n".join([*parts, TOPICS])


def _tables_in(field: FieldInfo) -> list[type[BaseModel]]:
    return [model for model in models_in(field.annotation) if model is not Prompt]


def _section(heading: str, model: type[BaseModel]) -> Iterator[str]:
    usual = kinds_of(model) and not model.model_fields["kind"].is_required()
    yield f"## {heading}\n"
    if model is not Settings:
        yield f"{model.__doc__}{' This is the kind when none is given.' if usual else ''}\n"
    rows = ["| Key | Type | Default | Meaning |", "|---|---|---|---|"]
    for name, field in model.model_fields.items():
        if name not in ("kind", "texts") and not _tables_in(field):
            rows.append(
                f"| `{name}` | {_type(field.annotation)}{_range(field)} | {_default(field)} | {field.description} |"
            )
    yield "\n".join([*rows, ""])


def _type(annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Literal:
        return " or ".join(f"`{json.dumps(value)}`" for value in arguments)
    if origin is tuple:
        return f"list of {_type(arguments[0])}s"
    if origin is dict:
        return "table"
    if arguments:
        return _type(arguments[0])
    return "prompt" if annotation is Prompt else TYPES[annotation]


def _range(field: FieldInfo) -> str:
    bounds = {
        name: getattr(rule, name)
        for rule in field.metadata
        for name in ("ge", "gt", "le")
        if hasattr(rule, name)
    }
    words = {"ge": "from", "gt": "above", "le": "up to"}
    return "".join(f" {words[name]} {value}" for name, value in bounds.items())


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if isinstance(field.default, datetime.date):
        return f"`{field.default}`"
    return "none" if field.default in (None, (), {}) else f"`{json.dumps(field.default, ensure_ascii=False)}`"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
