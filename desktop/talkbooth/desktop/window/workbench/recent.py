"""The studies that were opened last."""

import json
from pathlib import Path

from talkbooth.desktop.window.preferences import recall, remember
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.study_file import FILE_NAME, read_text
from talkbooth.study.design.toml_text import parse_toml

MOST = 12


def studies() -> list[Path]:
    """Those that can be reached now. One on a drive that is unplugged comes back with it."""
    return [folder for folder in _all() if (folder / FILE_NAME).is_file()]


def note(folder: Path) -> None:
    remember("studies/recent", json.dumps([str(each) for each in dict.fromkeys([folder, *_all()])][:MOST]))


def title_of(folder: Path) -> str:
    try:
        return str(parse_toml(folder, read_text(folder)).get("title") or folder.name)
    except (StudyError, OSError):
        return folder.name


def _all() -> list[Path]:
    try:
        return [Path(each) for each in json.loads(recall("studies/recent"))]
    except (ValueError, TypeError):
        return []
