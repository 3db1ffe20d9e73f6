"""Reading study.toml, with errors that name the line and the key."""

import difflib
import logging
import re
import tomllib
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from talkbooth.resources.errors import Cause
from talkbooth.study.design.settings import FORMAT, Prompt, Settings
from talkbooth.study.errors import StudyError
from talkbooth.study.tables.encoding import decode

FILE_NAME = "study.toml"
MOST_ERRORS = 8

# Longer than any key or text's name. Such a word may be an API key that was pasted in the wrong place.
LONGEST_NAME = 28

Key = tuple[str | int, ...]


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
    try:
        text, guesses = decode(path, path.read_bytes())
    except StudyError as error:
        raise StudyError(f"{path} is not plain text. Save it as UTF-8.") from error
    for guess in guesses:
        logging.getLogger(__name__).warning("%s", guess)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_settings(text: str, path: Path) -> Settings:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise StudyError(syntax_error(path, text, str(error))) from None
    version = document.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise StudyError(f"{path} has format {version}, from a newer Talkbooth. Update Talkbooth to open it.")
    try:
        return Settings.model_validate(document)
    except ValidationError as error:
        problems = [_explain(path, text, each) for each in _causes(error.errors())]
    if len(problems) > MOST_ERRORS:
        problems[MOST_ERRORS:] = [f"{len(problems) - MOST_ERRORS} more faults follow these."]
    # Not chained, since pydantic's own error repeats every value.
    raise StudyError("\n".join(problems))


def settings_in(folder: Path | None) -> Settings | None:
    """None if they cannot be read."""
    try:
        return parse_settings(read_text(folder), folder / FILE_NAME) if folder else None
    except (StudyError, OSError):
        return None


def locate(path: Path, text: str, key: Key) -> str:
    """Reads like "study.toml, line 12, systems[2].model", with tables counted from 1."""
    best, number = 0, None
    for line, found in keys_by_line(text):
        depth = min(len(found), len(key))
        if found[:depth] == key[:depth] and depth > best:
            best, number = depth, line
    name = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{_safe(part)}" for part in key).lstrip(
        "."
    )
    return ", ".join(filter(None, [str(path), f"line {number}" if number else "", name]))


def _safe(name: str) -> str:
    return "…" if len(name) > LONGEST_NAME or name.startswith("sk-") else name


def plain_lines(text: str) -> Iterator[tuple[int, str]]:
    """Those that do not begin inside a text of several lines."""
    inside = None
    for number, line in enumerate(text.split("\n"), start=1):
        if inside is None:
            yield number, line
            if line.lstrip().startswith("#"):
                continue
        for quotes in re.findall("\"{3}|'{3}", line):
            inside = None if inside == quotes else inside or quotes


def keys_by_line(text: str) -> Iterator[tuple[int, Key]]:
    table: Key = ()
    counts: dict[Key, int] = {}
    for number, line in plain_lines(text):
        if header := re.match(r"\s*(\[\[?)\s*([\w.]+)\s*\]", line):
            table, parts = (), header[2].split(".")
            for depth, part in enumerate(parts, start=1):
                table += (part,)
                if header[1] == "[[" and depth == len(parts):
                    counts[table] = counts.get(table, -1) + 1
                table += (counts[table],) if table in counts else ()
            yield number, table
        elif key := re.match(r"""\s*["']?([\w.-]+)["']?\s*=""", line):
            yield number, (*table, *key[1].split("."))


def syntax_error(path: Path, text: str, message: str) -> str:
    """The line itself is left out, since it could hold a key pasted by mistake."""
    found = re.fullmatch(r"(.*) \(at (?:line (\d+), column (\d+)|end of document)\)", message, re.DOTALL)
    problem = found[1] if found else message
    problem = re.sub(r"[\w-]{2,}", lambda word: _safe(word[0]), problem)
    last = max((n for n, line in plain_lines(text) if line.strip()), default=1)
    number = int(found[2]) if found and found[2] else last
    line = text.split("\n")[number - 1]
    column = int(found[3]) if found and found[3] else 0
    advice = "Text needs straight double quotes around it, and true and false are in lower case."
    if re.search("overwrite|twice|Duplicate", problem):
        advice = "This key or table stands twice. Keep one."
    elif line[column - 1 : column].isspace() and not line[column - 1].isascii():
        advice = "It has a space of the kind that word processors make. Type an ordinary one."
    elif re.search("[“”„‘’«»]", line):
        advice = 'Use straight quotes ("), not curly ones.'
    elif "\\" in line and re.search("hex|escape", problem, re.IGNORECASE):
        advice = "Write paths with / in place of \\."
    elif re.search(r"Unterminated|Unclosed|Illegal character '\\n'", problem):
        advice = "Look here, or just above, for a missing quote, bracket or comma."
    elif re.search(r"=\s*\d+,\d+\s*(#|$)", line):
        advice = "Write a decimal point, as in 0.5, and no comma."
    return f"{path}, line {number}: {problem}. {advice}"


def _causes(errors: list[ErrorDetails]) -> list[ErrorDetails]:
    """Without the complaints that only follow from others, such as a list left short by a bad entry."""
    parents = {error["loc"][:depth] for error in errors for depth in range(len(error["loc"]))}
    return [error for error in errors if error["type"] != "too_short" or error["loc"] not in parents]


def _explain(path: Path, text: str, error: ErrorDetails) -> str:
    location, context = error["loc"], error.get("ctx", {})
    tag = None
    if location[:1] in (("systems",), ("judges",), ("blocks",)) and len(location) > 2:
        tag, location = location[2], location[:2] + location[3:]
    location += context.get("within", ())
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
        case "tuple_type":
            problem = 'should be a list, as in ["a", "b"].'
        case "model_type" | "dict_type" if len(location) == 1:
            problem = f"should be a table. Write [{location[0]}] with one bracket, and its keys below."
        case "model_type" if _model_at(location, tag) is not Prompt:
            problem = f"should be a table. Write [[{location[0]}]], and its keys below."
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
    return f"{locate(path, text, location)}: {problem}"


def _advice_on(key: str, model: type[BaseModel]) -> str:
    if re.fullmatch("(api_?)?key|token|password|secret", key.lower()):
        return "A secret never goes in this file. Put it in an environment variable, named by key_variable."
    if homes := [heading for heading, other in tables() if key in other.model_fields]:
        return f"It belongs {' or '.join(homes[:3])}."
    near = difflib.get_close_matches(key.lower(), model.model_fields, n=1)
    return f"Did you mean {near[0]}?" if near else f"Known here: {', '.join(model.model_fields)}."


def _model_at(location: Key, tag: str | int | None) -> type[BaseModel]:
    model: type[BaseModel] = Settings
    for part in location:
        field = model.model_fields.get(str(part)) if model is not Prompt else None
        if models := list(models_in(field.annotation)) if field else None:
            model = next((each for each in models if tag in kinds_of(each)), models[0])
    return model


def tables() -> Iterator[tuple[str, type[BaseModel]]]:
    """Each table of the file, with where it stands."""
    yield "before the first table", Settings
    for name, field in Settings.model_fields.items():
        heading = f"[[{name}]]" if typing.get_origin(field.annotation) is tuple else f"[{name}]"
        for model in models_in(field.annotation) if name != "texts" else ():
            yield f"under {heading}" + "".join(f' with kind = "{kind}"' for kind in kinds_of(model)), model


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The tables that a key's type allows."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from models_in(argument)


def kinds_of(model: type[BaseModel]) -> tuple[str, ...]:
    return typing.get_args(model.model_fields["kind"].annotation) if "kind" in model.model_fields else ()
