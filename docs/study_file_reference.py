"""Writes docs/study-file.md from the models that read study.toml. Run it after changing a key."""

import datetime
import json
import typing
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from talkbooth.inference.conversation.turn_taking import TurnTaking
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.questionnaires import Questionnaire
from talkbooth.study.design.settings import Benchmark, Settings
from talkbooth.study.design.study_file import kinds_of, models_in
from talkbooth.study.design.tool_tasks import ToolTask

PAGE = Path(__file__).with_name("study-file.md")
NESTING: dict[str, type[BaseModel]] = {
    "tasks": ToolTask,
    "questionnaires": Questionnaire,
    "benchmarks": Benchmark,
}
TYPES = {bool: "boolean", int: "integer", float: "number", str: "text", datetime.date: "date"}

INTRODUCTION = """\
# The study file

<!-- Written by docs/study_file_reference.py. Change the models or that script, and run it. -->

This page lists every key of `study.toml`, the file that describes a study. `talkbooth new STUDY --template arena`
writes a commented one, and `talkbooth check STUDY` validates it. The smallest study is:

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

Paths are relative to the study's folder. A key of type *prompt* takes either text, or text with a recording for
people who do not read:
`{ text = "Ask a question.", audio = "prompts/ask.wav" }`.

An unknown key is an error. The file is limited to 1 MB, 10,000 values, 200 blocks, 30 levels of nesting and numbers
of 100 digits. Once the study has begun, most changes need an [amendment](protocol.md#freezing-and-amendments).
"""

JUDGES = """\
## `[[judges]]`

Models that [judge stored trials](judges.md) and do not compete. The keys are those of a `cascade`, `audio` or
`server` system, but `temperature` is 0 unless it is set, and `prompt` says what the judge should value.
"""

TEXTS = """\
## `[texts]`

To reword or translate a screen, paste its lines from `talkbooth texts` here and edit them. Talkbooth fills in the
words in `{braces}`. A text that you leave out is that of the study's [language](languages.md).

Each is a *prompt*. Recordings are played for the consent choices, `sound_check`, `sound_check_heard`,
`sound_check_again`, the `ask` and `item` headings, `no_speech`, `failed`, `skipped`, `vote`, `vote_dialogue`,
`reason`, `break`, `recognition`, `finished`, `not_needed` and the reasons for a pause, except
`paused_speakers` and `paused_disk`.
"""


def reference() -> str:
    parts = [INTRODUCTION, "## Before the first table\n", _keys([Settings])]
    for name, field in Settings.model_fields.items():
        heading = f"`[[{name}]]`" if typing.get_origin(field.annotation) is tuple else f"`[{name}]`"
        if name == "judges":
            parts.append(JUDGES)
        elif models := _tables_in(field):
            parts += [f"## {heading}\n", _purpose(models), _keys(models)]
        for part, inner in NESTING[name].model_fields.items() if name in NESTING else ():
            if models := _tables_in(inner):
                parts += [f"### `[[{name}.{part}]]`\n", _purpose(models), _keys(models)]
    return "\n".join([*parts, TEXTS])


def _tables_in(field: FieldInfo) -> list[type[BaseModel]]:
    return [model for model in models_in(field.annotation) if model is not Prompt]


def _purpose(models: list[type[BaseModel]]) -> str:
    if len(models) == 1:
        return f"{models[0].__doc__}\n"
    lines = ["| `kind` | Meaning |", "|---|---|"]
    for model in models:
        usual = "" if model.model_fields["kind"].is_required() else ", the default"
        lines.append(f'| `"{kinds_of(model)[0]}"`{usual} | {model.__doc__} |')
    return "\n".join([*lines, ""])


def _keys(models: list[type[BaseModel]]) -> str:
    """One table for all kinds, in which a key that means the same for several has one row."""
    rows: dict[tuple[str, str], list[str]] = {}
    for model in models:
        for name, field in model.model_fields.items():
            if name not in ("kind", "texts") and not (
                model in (Settings, *NESTING.values()) and _tables_in(field)
            ):
                about = f"{_type(field.annotation)}{_range(field)} | {_default(field)} | {field.description}"
                rows.setdefault((name, about), []).extend(kinds_of(model))
    if len(models) == 1:
        lines = ["| Key | Type | Default | Meaning |", "|---|---|---|---|"]
        lines += [f"| `{name}` | {about} |" for name, about in rows]
    else:
        lines = ["| Key | Kinds | Type | Default | Meaning |", "|---|---|---|---|---|"]
        for (name, about), kinds in rows.items():
            lines.append(
                f"| `{name}` | {'all' if len(kinds) == len(models) else ', '.join(kinds)} | {about} |"
            )
    return "\n".join([*lines, ""])


def _type(annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Literal:
        return " or ".join(f"`{json.dumps(value)}`" for value in arguments)
    if origin is tuple:
        return f"list of {_type(arguments[0])}s"
    if origin is dict or annotation is TurnTaking:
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
    if bounds.keys() == {"ge", "le"}:
        return f", {bounds['ge']}–{bounds['le']}"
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
