"""codebook.toml: the codes that reasons can be given. This is a stored format."""

from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError, field_validator

from talkbooth.inference.systems.specs import Name, StudyFileTable
from talkbooth.resources.errors import Problem
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.study_file import read_text
from talkbooth.study.design.toml_text import fault_at, first_faults, parse_toml
from talkbooth.study.record import durable
from talkbooth.study.record.journal import too_new

FILE_NAME = "codebook.toml"
FORMAT = 1
# What `--codes` takes for a reason that has none.
NO_CODE = "none"
_STARTING = files("talkbooth.resources").joinpath(FILE_NAME)


class Code(StudyFileTable):
    id: Name
    meaning: Name
    examples: tuple[Name, ...] = ()


class Codebook(StudyFileTable):
    format: Literal[1]
    codes: tuple[Code, ...] = Field(min_length=1)

    @field_validator("codes")
    @classmethod
    def _ids_can_be_typed(cls, codes: tuple[Code, ...]) -> tuple[Code, ...]:
        ids = [code.id.casefold() for code in codes]
        for name in ids:
            if ids.count(name) > 1 or "," in name or name == NO_CODE:
                raise ValueError(f"the id {name!r} must stand once, hold no comma, and not be {NO_CODE!r}")
        return codes


def open_codebook(folder: Path) -> Codebook:
    """The study's own. One that has none is given the starting one."""
    if not (folder / FILE_NAME).exists():
        durable.write_file(folder / FILE_NAME, _STARTING.read_bytes())
    return read_codebook(folder)


def read_codebook(folder: Path) -> Codebook:
    """The study's own or the starting one. Nothing is written."""
    path = folder / FILE_NAME
    text = read_text(folder, FILE_NAME) if path.exists() else _STARTING.read_text(encoding="utf-8")
    try:
        document = parse_toml(path, text)
        if isinstance(version := document.get("format"), int) and version > FORMAT:
            raise too_new(path)
        return Codebook.model_validate(document)
    except ValidationError as error:
        faults = first_faults(
            fault_at(path, text, x["loc"], f"{x['msg'].removeprefix('Value error, ')}.")
            for x in error.errors()
        )
        advice = "It needs format = 1, and [[codes]] tables with an id, a meaning and any examples."
        raise StudyError.listing([*faults, Problem(advice)]) from None
