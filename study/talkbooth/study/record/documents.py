"""Small JSON files that carry a format version."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from talkbooth.study.errors import StudyError
from talkbooth.study.record.journal import too_new

M = TypeVar("M", bound=BaseModel)


def parse_document(data: bytes, path: Path, model: type[M], newest: int, remedy: str) -> M:
    try:
        document = json.loads(data)
        if document["format"] > newest:
            raise too_new(path)
        return model.model_validate(document)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise StudyError(f"{path} is damaged. {remedy}") from None


def read_document(path: Path, model: type[M], newest: int, remedy: str) -> M:
    return parse_document(path.read_bytes(), path, model, newest, remedy)
