"""Reading study.toml, with errors that name the line and the key."""

import difflib
import logging
import re
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from talkbooth.inference.systems.kinds import KINDS, USUAL_KIND, AddedKinds, spec_class
from talkbooth.inference.systems.specs import SystemSpec
from talkbooth.resources.errors import Cause
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables.encoding import decode
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.settings import FORMAT, Settings, SystemEntry
from talkbooth.study.design.toml_text import (
    MOST_BYTES,
    Fault,
    Key,
    fault_at,
    first_faults,
    parse_toml,
    too_large,
)

FILE_NAME = "study.toml"


def study_folder(path: Path) -> Path:
    """The folder of a study, given it or its study.toml."""
    folder = path.parent if path.name == FILE_NAME else path
    if (folder / FILE_NAME).is_file():
        return folder
    if (folder / f"{FILE_NAME}.txt").is_file():
        raise StudyError(f"The study file in {folder} was saved as {FILE_NAME}.txt. Rename it {FILE_NAME}.")
    lack = (
        f"has no {FILE_NAME}"
        if folder.is_dir()
        else "is not a folder"
        if folder.exists()
        else "does not exist"
    )
    raise StudyError(
        f"{folder} {lack}.", Cause.NOT_A_STUDY, "Make a study with: talkbooth new STUDY --template demo"
    )


def read_text(folder: Path, name: str = FILE_NAME) -> str:
    path = folder / name
    # UTF-32 takes four bytes for a character.
    if path.stat().st_size > 4 * MOST_BYTES:
        raise too_large(path)
    try:
        text, guesses = decode(path, path.read_bytes())
    except StudyError as error:
        raise StudyError(f"{path} is not plain text. Save it as UTF-8.") from error
    for guess in guesses:
        logging.getLogger(__name__).warning("%s", guess)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_settings(text: str, path: Path, added_kinds: AddedKinds = "any") -> Settings:
    document = parse_toml(path, text)
    version = document.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise StudyError(f"{path} has format {version}, from a newer Talkbooth. Update Talkbooth to open it.")
    try:
        return Settings.model_validate(document, context=added_kinds)
    except ValidationError as error:
        causes = _causes(error.errors())
        problems = first_faults((_explain(path, text, document, each) for each in causes), len(causes))
    # Not chained, since pydantic's own error repeats every value.
    raise StudyError.listing(problems)


def settings_in(folder: Path | None) -> Settings | None:
    """None if they cannot be read."""
    try:
        return parse_settings(read_text(folder), folder / FILE_NAME) if folder else None
    except (StudyError, OSError):
        return None


def _causes(errors: list[ErrorDetails]) -> list[ErrorDetails]:
    """Without the complaints that only follow from others, such as a list left short by a bad entry."""
    parents = {error["loc"][:depth] for error in errors for depth in range(len(error["loc"]))}
    return [error for error in errors if error["type"] != "too_short" or error["loc"] not in parents]


def _explain(path: Path, text: str, document: dict[str, Any], error: ErrorDetails) -> Fault:
    location, context = error["loc"], error.get("ctx", {})
    tag = None
    if location[:1] == ("blocks",) and len(location) > 2:
        tag, location = location[2], location[:2] + location[3:]
    elif location[:1] == ("questionnaires",) and location[2:3] == ("items",) and len(location) > 4:
        tag, location = location[4], location[:4] + location[5:]
    elif location[:1] in (("systems",), ("judges",)) and len(location) > 2:
        tag = document[str(location[0])][location[1]].get("kind", USUAL_KIND)
    location = tuple(part for part in location if part != "[key]") + context.get("within", ())
    match error["type"]:
        case "extra_forbidden":
            problem = f"unknown key. {_advice_on(str(location[-1]), _model_at(location[:-1], tag))}"
        case "missing" | "literal_error" if location == ("format",):
            problem = f"write format = {FORMAT} before the first table."
        case "missing":
            problem = "this is required. Add it."
        case "union_tag_invalid":
            location += ("kind",)
            problem = f"there is no such kind. Choose from {context['expected_tags']}."
        case "too_short":
            problem = f"there should be at least {context['min_length']}."
        case "too_long":
            problem = f"there should be at most {context['max_length']}."
        case "string_too_short":
            problem = "this is empty. Fill it in."
        case "string_pattern_mismatch":
            problem = 'should be a code of two or three small letters, such as "en" or "de".'
        case "tuple_type" if len(location) == 1:
            problem = f"write [[{location[0]}]] with two brackets, once for each entry."
        case "tuple_type" if "success" in location or location[-1] == "records":
            problem = 'should be a list of records, as in [{ item = "milk" }].'
        case "tuple_type":
            problem = 'should be a list, as in ["a", "b"].'
        case "model_type" | "dict_type" if len(location) == 1:
            problem = f"should be a table. Write [{location[0]}] with one bracket, and its keys below."
        case "model_type" | "dict_type" if location[0] == "tasks" and len(location) > 2:
            problem = "should be a table, as in { key = value }."
        case "model_type" if _model_at(location, tag) is not Prompt:
            heading = ".".join(part for part in location if isinstance(part, str))
            problem = f"should be a table. Write [[{heading}]], and its keys below."
        case "model_type" | "string_type":
            problem = "should be text. Put it in double quotes."
        case "int_type" | "int_parsing" | "int_from_float":
            problem = "should be a whole number, such as 5."
        case "float_type" | "float_parsing":
            problem = "should be a number with no unit, such as 1.5."
        case "bool_type" | "bool_parsing":
            problem = "should be true or false."
        case _:
            problem = re.sub("^(Value error, |Input )", "", error["msg"]) + "."
            # Python's own words for an address that it cannot split quote a part of it.
            problem = re.sub(" as '.*'", "", problem)
    return fault_at(path, text, location, problem)


def _advice_on(key: str, model: type[BaseModel]) -> str:
    if re.fullmatch("(api_?)?key|token|password|secret", key.lower()):
        return "A secret never goes in this file. Put it in an environment variable, named by key_variable."
    inner = model not in (other for _, other in tables())
    if not inner and (homes := [heading for heading, other in tables() if key in other.model_fields]):
        return f"It belongs {' or '.join(homes[:3])}."
    near = difflib.get_close_matches(key.lower(), model.model_fields, n=1)
    return f"Did you mean {near[0]}?" if near else f"Known here: {', '.join(model.model_fields)}."


def _model_at(location: Key, tag: str | int | None) -> type[BaseModel]:
    model: type[BaseModel] = Settings
    for part in location:
        field = model.model_fields.get(str(part)) if model is not Prompt else None
        if field and field.annotation == tuple[SystemEntry, ...]:
            # The error is its own, so it has been imported.
            model = spec_class(str(tag or USUAL_KIND), "imported")
        elif models := list(models_in(field.annotation)) if field else None:
            model = next((each for each in models if tag in kinds_of(each)), models[0])
    return model


def tables() -> Iterator[tuple[str, type[BaseModel]]]:
    """Each table of the file, with where it stands."""
    yield "before the first table", Settings
    for name, field in Settings.model_fields.items():
        heading = f"[[{name}]]" if typing.get_origin(field.annotation) is tuple else f"[{name}]"
        for model in models_in(field.annotation) if name != "texts" else ():
            if name == "judges" and not getattr(model, "can_judge", False):
                continue
            yield f"under {heading}" + "".join(f' with kind = "{kind}"' for kind in kinds_of(model)), model


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The tables that a key's type allows."""
    if annotation is SystemSpec:
        yield from map(spec_class, KINDS.built_in)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from models_in(argument)


def kinds_of(model: type[BaseModel]) -> tuple[str, ...]:
    return typing.get_args(model.model_fields["kind"].annotation) if "kind" in model.model_fields else ()
