"""Making a study folder, and opening one."""

import secrets
from importlib.resources import files
from pathlib import Path

from talkbooth.study.design.study import Study, load_study
from talkbooth.study.design.study_file import FILE_NAME, study_folder
from talkbooth.study.errors import StudyError
from talkbooth.study.record import durable
from talkbooth.study.record.intake import finish_intake
from talkbooth.study.withdrawal import finish_erasures

_TEMPLATES = files("talkbooth.resources").joinpath("templates")


def template_names() -> list[str]:
    return sorted(
        each.name.removesuffix(".toml") for each in _TEMPLATES.iterdir() if each.name.endswith(".toml")
    )


def create_study(folder: Path, template: str) -> None:
    """Each new study gets a seed of its own, so that no two share a schedule."""
    if template not in template_names():
        raise StudyError(f"There is no template {template!r}. Choose from: {', '.join(template_names())}.")
    if (folder / FILE_NAME).exists():
        raise StudyError(f"{folder} is a study already. Choose another folder.")
    if folder.exists() and not folder.is_dir():
        raise StudyError(f"{folder} is a file. Name a folder for the study.")
    text = _TEMPLATES.joinpath(f"{template}.toml").read_text(encoding="utf-8")
    starter = 'items = "items"' in text
    if starter and (folder / "items").exists():
        raise StudyError(
            f"This template brings its own {folder / 'items'}. Move yours aside, or choose another folder."
        )
    durable.make_folder(folder.absolute())
    if starter:
        durable.make_folder(folder.absolute() / "items")
        for each in files("talkbooth.resources").joinpath("starter").iterdir():
            durable.write_file(folder / "items" / each.name, each.read_bytes())
    durable.write_file(
        folder / FILE_NAME, text.replace("seed = 0", f"seed = {secrets.randbelow(10**6)}").encode()
    )


def open_folder(path: Path) -> Path:
    """Every command starts here, so that a merge or a withdrawal which a crash cut short is finished first."""
    folder = study_folder(path)
    finish_intake(folder)
    finish_erasures(folder)
    return folder


def open_study(path: Path) -> Study:
    return load_study(open_folder(path))
