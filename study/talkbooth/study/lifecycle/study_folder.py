"""Making a study folder, and opening one."""

import datetime
import re
import secrets
import tomllib
from importlib.resources import files
from pathlib import Path

from talkbooth.inference.store import home_folder
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables.writing import csv_bytes
from talkbooth.study.design.languages import in_language, language, language_code
from talkbooth.study.design.loading import load_study
from talkbooth.study.design.study import Study
from talkbooth.study.design.study_file import FILE_NAME, study_folder
from talkbooth.study.design.toml_edits import set_value
from talkbooth.study.lifecycle.withdrawal import finish_erasures
from talkbooth.study.record import durable
from talkbooth.study.record.merge_transaction import finish_merge

LONGEST_NAME = 50
_TEMPLATES = files("talkbooth.resources").joinpath("templates")


def template_names() -> list[str]:
    return sorted(
        each.name.removesuffix(".toml") for each in _TEMPLATES.iterdir() if each.name.endswith(".toml")
    )


def template_descriptions() -> dict[str, list[str]]:
    """Each one's title and what it is for."""
    return tomllib.loads(files("talkbooth.resources").joinpath("templates.toml").read_text(encoding="utf-8"))


def open_demo(folder: Path | None = None) -> Study:
    """By default it lies beside the models."""
    folder = folder or home_folder() / "demo"
    if not (folder / FILE_NAME).exists():
        create_study(folder, "demo")
    return open_study(folder)


def folder_for_title(place: Path, title: str) -> Path:
    """A new folder in `place`, with a name that any drive can hold."""
    stem = "-".join(re.findall(r"\w+", title.casefold()))[:LONGEST_NAME] or "study"
    return durable.unused(place / stem)


def create_study(folder: Path, template: str, title: str | None = None, code: str = "en") -> None:
    """Each new study gets a seed of its own, so that no two share a schedule."""
    if template not in template_names():
        raise StudyError(f"There is no template {template!r}. Choose from: {', '.join(template_names())}.")
    if (folder / FILE_NAME).exists():
        raise StudyError(f"{folder} is a study already. Choose another folder.")
    if folder.exists() and not folder.is_dir():
        raise StudyError(f"{folder} is a file. Name a folder for the study.")
    text = _TEMPLATES.joinpath(f"{template}.toml").read_text(encoding="utf-8")
    text = set_value(text, ("title",), title) if title else text
    text = set_value(text, ("responses", "date"), datetime.date.today())
    text = text if code == "en" else in_language(text, language_code(code))
    starter = {
        each.name: each.read_bytes() for each in files("talkbooth.resources").joinpath("starter").iterdir()
    }
    rows = ((f"sentence-{n:02}", x) for n, x in enumerate(language(language_code(code)).sentences, start=1))
    sets = {"items": starter, "sentences": {"metadata.csv": csv_bytes([("item", "text"), *rows])}}
    sets = {name: own for name, own in sets.items() if f'items = "{name}"' in text}
    if taken := [folder / name for name in sets if (folder / name).exists()]:
        raise StudyError(
            f"This template brings its own {taken[0]}. Move yours aside, or choose another folder."
        )
    durable.make_folder(folder.absolute())
    for name, own in sets.items():
        durable.make_folder(folder.absolute() / name)
        for file, data in own.items():
            durable.write_file(folder / name / file, data)
    durable.write_file(
        folder / FILE_NAME, text.replace("seed = 0", f"seed = {secrets.randbelow(10**6)}").encode()
    )


def open_folder(path: Path) -> Path:
    """Every command starts here, so that a merge or a withdrawal which a crash cut short is finished first."""
    folder = study_folder(path)
    finish_merge(folder)
    finish_erasures(folder)
    return folder


def open_study(path: Path) -> Study:
    """To start, freeze or pack its systems. Unlike `load_study`, it imports the kinds that packages add."""
    return load_study(open_folder(path), runs_plug_ins=True)
