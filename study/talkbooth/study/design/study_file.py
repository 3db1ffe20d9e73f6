"""Reading study.toml, with errors that name the line and the key."""

import difflib
import re
import tomllib
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from talkbooth.study.design.settings import FORMAT, Settings
from talkbooth.study.errors import StudyError
from talkbooth.study.tables.encoding import decode

FILE_NAME = "study.toml"
MOST_ERRORS = 8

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
    raise StudyError(f"{folder} {lack}. Make a study with: talkbooth new STUDY --template demo")


def read_text(folder: Path) -> str:
    path = folder / FILE_NAME
    try:
        text = decode(path, path.read_bytes())[0]
    except StudyError as error:
        raise StudyError(f"{path} is not plain text. Save it as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_settings(text: str, path: Path) -> Settings:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise StudyError(_syntax_error(path, text, str(error))) from error
    version = document.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise StudyError(f"{path} has format {version}, from a newer Talkbooth. Update Talkbooth to open it.")
    try:
        return Settings.model_validate(document)
    except ValidationError as error:
        problems = [_explain(path, text, document, each) for each in _causes(error.errors())]
        raise StudyError("\n".join(problems[:MOST_ERRORS])) from error


def locate(path: Path, text: str, key: Key) -> str:
    """Reads like "study.toml, line 12, systems[2].model", with tables counted from 1."""
    best, number = 0, None
    for line, found in _keys(text):
        if found == key[: len(found)] and len(found) > best:
            best, number = len(found), line
    name = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
    return ", ".join(filter(None, [str(path), f"line {number}" if number else "", name]))


def _keys(text: str) -> Iterator[tuple[int, Key]]:
    table: Key = ()
    counts: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), start=1):
        if header := re.match(r"\s*(\[\[?)\s*([\w.]+)\s*\]", line):
            table = tuple(header[2].split("."))
            if header[1] == "[[":
                counts[header[2]] = counts.get(header[2], -1) + 1
                table += (counts[header[2]],)
            yield number, table
        elif key := re.match(r"""\s*["']?([\w-]+)["']?\s*=""", line):
            yield number, (*table, key[1])


def _syntax_error(path: Path, text: str, message: str) -> str:
    found = re.fullmatch(r"(.*) \(at line (\d+), column \d+\)", message)
    if not found:
        return f"{path}: {message}. Look for a quote or a bracket that is never closed."
    line = text.split("\n")[int(found[2]) - 1].strip()
    advice = "Text needs straight double quotes around it, and true and false are in lower case."
    if re.search("[“”‘’]", line):
        advice = 'Use straight quotes ("), not curly ones.'
    elif "\\" in line:
        advice = "Write paths with / in place of \\."
    elif re.search("overwrite|twice", found[1]):
        advice = "This key or table stands twice. Keep one."
    # The line itself is left out, since it could hold a key pasted by mistake.
    return f"{path}, line {found[2]}: {found[1]}. {advice}"


def _causes(errors: list[ErrorDetails]) -> list[ErrorDetails]:
    """Without the complaints that only follow from others, such as a list left short by a bad entry."""
    parents = {error["loc"][:depth] for error in errors for depth in range(len(error["loc"]))}
    return [error for error in errors if error["type"] != "too_short" or error["loc"] not in parents]


def _explain(path: Path, text: str, document: dict[str, Any], error: ErrorDetails) -> str:
    location = error["loc"]
    tag = None
    if location[:1] in (("systems",), ("blocks",)) and len(location) > 2:
        tag, location = location[2], location[:2] + location[3:]
    match error["type"]:
        case "extra_forbidden":
            known = _known_keys(location[:-1], tag)
            near = difflib.get_close_matches(str(location[-1]).lower(), known, n=1)
            problem = "unknown key. " + (
                f"Did you mean {near[0]}?" if near else f"Known here: {', '.join(known)}."
            )
        case "missing":
            problem = "this is required. Add it."
        case "union_tag_invalid":
            context = error.get("ctx", {})
            location += ("kind",)
            problem = f"{context['tag']!r} is no kind. Choose from {context['expected_tags']}."
        case "too_short":
            problem = f"there should be at least {error.get('ctx', {})['min_length']}."
        case "tuple_type":
            single = isinstance(document.get(str(location[0])), dict) and len(location) == 1
            problem = (
                f"write [[{location[0]}]] with two brackets."
                if single
                else 'should be a list, as in ["a", "b"].'
            )
        case "model_type":
            problem = "should be a table."
        case _:
            problem = re.sub("^(Value error, |Input |String |Tuple )", "", error["msg"]) + "."
    return f"{locate(path, text, location)}: {problem}"


def _known_keys(location: Key, tag: str | int | None) -> list[str]:
    model: type[BaseModel] = Settings
    for part in location:
        if part in model.model_fields:
            models = list(models_in(model.model_fields[str(part)].annotation))
            model = next((each for each in models if tag in kinds_of(each)), models[0])
    return list(model.model_fields)


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The tables that a key's type allows."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from models_in(argument)


def kinds_of(model: type[BaseModel]) -> tuple[str, ...]:
    return typing.get_args(model.model_fields["kind"].annotation) if "kind" in model.model_fields else ()
